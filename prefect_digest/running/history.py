"""Past runs, as they stand now: a report may have been decided or sent since its run ended."""

from datetime import datetime

from prefect_digest.errors import NotFound
from prefect_digest.ledger import Ledger, drafts, jobs, runs
from prefect_digest.ledger.drafts import Decision
from prefect_digest.ledger.runs import RunEntry
from prefect_digest.records import Record
from prefect_digest.running.results import ReportFile, standing_of
from prefect_digest.trace import Event


class PastRun(Record):
    run_id: str
    job: str
    started: datetime
    finished: datetime | None
    status: str
    summary: str
    report: ReportFile | None = None
    decision: Decision | None = None


def _as_it_stands(ledger: Ledger, entry: RunEntry) -> PastRun:
    run = PastRun(
        run_id=entry.id, **entry.model_dump(include={"job", "started", "finished", "status", "summary"})
    )
    with ledger.reading() as connection:
        own = drafts.all_of_run(connection, entry.id)
    result = standing_of(ledger, entry.id) if own and entry.status != "running" else None
    if result is None:
        return run
    now = {"status": result.status, "summary": result.summary_with_failures()}
    return run.model_copy(update=now | {"report": result.report, "decision": own[-1].decision})


def _name_of(ledger: Ledger, job: str) -> str:
    with ledger.reading() as connection:
        if jobs.registration(connection, job):
            return job
    from prefect_digest.jobs.registry import find_name  # It imports all that a job file can hold.

    return find_name(ledger, job)


def past_runs(ledger: Ledger, job: str | None, limit: int) -> list[PastRun]:
    """One job's latest runs, or else the last run of each job."""
    name = _name_of(ledger, job) if job else None
    with ledger.reading() as connection:
        if name:
            entries = runs.latest(connection, name, limit)
        else:
            entries = [
                last
                for each in jobs.registrations(connection)
                for last in runs.latest(connection, each.job, 1)
            ]
    return [_as_it_stands(ledger, entry) for entry in entries]


def timeline_of(ledger: Ledger, run_or_report: str) -> tuple[PastRun, list[Event]]:
    with ledger.reading() as connection:
        draft = drafts.get(connection, run_or_report)
        matches = runs.starting_with(connection, draft.run_id if draft else run_or_report)
        if len(matches) != 1:
            problem = "more than one run starts with" if matches else "there is no run"
            raise NotFound(f"{problem} '{run_or_report}'; `prefect-digest history JOB` lists them")
        events = runs.timeline(connection, matches[0].id)
    return _as_it_stands(ledger, matches[0]), events
