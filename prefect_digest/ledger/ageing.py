"""Deleting the history that is older than a job's retention."""

from datetime import datetime

from sqlalchemy import Connection, select

from prefect_digest.ledger.calls import calls
from prefect_digest.ledger.drafts import drafts
from prefect_digest.ledger.model_calls import model_calls
from prefect_digest.ledger.parts import outbox
from prefect_digest.ledger.progress import progress
from prefect_digest.ledger.runs import runs
from prefect_digest.ledger.tables import all_tables

# Each run does a little, so that none pays for a backlog.
_RUNS_AT_ONCE = 50
_SETTLED = ("sent", "cancelled")


def drop_old_runs(connection: Connection, job: str, horizon: datetime) -> None:
    """A run goes with all its rows, unless something of it is unsettled, or a later run may use a step."""
    of_run = drafts.c.run_id == runs.c.id
    undecided = drafts.c.state.in_(["waiting", "approved"]) | drafts.c.form_key.is_not(None)
    unsent = (outbox.c.message_id == drafts.c.id, outbox.c.state.not_in([*_SETTLED, "refused"]))
    old = select(runs.c.id).where(
        runs.c.job == job,
        runs.c.started < horizon,
        ~select(drafts.c.id).where(of_run, undecided).exists(),
        ~select(drafts.c.id).where(of_run, *unsent).exists(),
        ~select(calls.c.key).where(calls.c.run_id == runs.c.id, calls.c.output.is_not(None)).exists(),
        runs.c.id.not_in(select(progress.c.run_id).where(progress.c.job == job)),
    )
    if not (ids := list(connection.scalars(old.order_by(runs.c.started).limit(_RUNS_AT_ONCE)))):
        return
    reports = select(drafts.c.id).where(drafts.c.run_id.in_(ids))
    connection.execute(outbox.delete().where(outbox.c.message_id.in_(reports)))
    notices = (outbox.c.job == job, outbox.c.purpose == "notice", outbox.c.queued_at < horizon)
    connection.execute(outbox.delete().where(*notices, outbox.c.state.in_([*_SETTLED, "refused"])))
    connection.execute(model_calls.delete().where(model_calls.c.job == job, model_calls.c.run_at < horizon))
    for table in reversed(all_tables().sorted_tables):
        if "run_id" in table.c:
            connection.execute(table.delete().where(table.c.run_id.in_(ids)))
    connection.execute(runs.delete().where(runs.c.id.in_(ids)))
