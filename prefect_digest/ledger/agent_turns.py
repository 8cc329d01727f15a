"""An agent's conversation, a message a row. Rows are only added, so a run's state grows with its length."""

from typing import Any

from sqlalchemy import JSON, Column, Connection, Integer, Table, Text, select

from prefect_digest.ledger.runs import runs
from prefect_digest.ledger.schema import metadata

RUNS_KEPT = 100

agent_turns = Table(
    "agent_turns",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("job", Text, nullable=False),
    Column("message", JSON, nullable=False),
)


def add(connection: Connection, job: str, run_id: str, number: int, message: dict[str, Any]) -> None:
    connection.execute(agent_turns.insert().values(run_id=run_id, number=number, job=job, message=message))


def of_run(connection: Connection, run_id: str) -> list[dict[str, Any]]:
    query = select(agent_turns.c.message).where(agent_turns.c.run_id == run_id)
    return list(connection.scalars(query.order_by(agent_turns.c.number)))


def drop_old(connection: Connection, job: str, open_runs: list[str]) -> None:
    """Only recent runs keep their conversation, and those that are still to go on."""
    older = select(runs.c.id).where(runs.c.job == job).order_by(runs.c.started.desc()).offset(RUNS_KEPT)
    aged = agent_turns.c.run_id.in_(older.limit(RUNS_KEPT)), agent_turns.c.run_id.not_in(open_runs)
    connection.execute(agent_turns.delete().where(*aged))
