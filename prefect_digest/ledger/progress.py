"""What a pipeline's runs leave for later ones: each step's output, and whether readers have had it."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from pydantic import Field
from sqlalchemy import JSON, Column, Connection, Table, Text, exists, select

from prefect_digest.ledger.drafts import State, drafts
from prefect_digest.ledger.schema import UtcTime, metadata
from prefect_digest.ledger.store import upsert
from prefect_digest.records import Record
from prefect_digest.tools.output import Output

progress = Table(
    "progress",
    metadata,
    Column("job", Text, primary_key=True),
    Column("run_id", Text, primary_key=True),
    Column("step", Text, primary_key=True),
    Column("tool", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("recorded", UtcTime, nullable=False),
    Column("report", Text),
    Column("output", JSON, nullable=False),
)


class Mark(Record):
    job: str
    run_id: str
    step: str
    tool: str = ""
    at: datetime
    """By its run's clock."""
    recorded: datetime = Field(default_factory=lambda: datetime.now(UTC))
    report: str | None
    """The report whose delivery makes it count. Empty if there was nothing to send; None if it never will."""
    output: Output
    state: State | None = None
    """That report's, when this was read."""

    @property
    def counts(self) -> bool:
        return self.report == "" or self.state == "delivered"


def save(connection: Connection, marks: Sequence[Mark]) -> None:
    rows = [
        mark.model_dump(exclude={"state"}) | {"output": mark.output.model_dump(mode="json")} for mark in marks
    ]
    upsert(connection, progress, rows)


def of_job(connection: Connection, job: str) -> list[Mark]:
    """Newest first."""
    query = (
        select(progress, drafts.c.state)
        .outerjoin(drafts, drafts.c.id == progress.c.report)
        .where(progress.c.job == job)
        .order_by(progress.c.at.desc(), progress.c.recorded.desc())
    )
    return [Mark(**row) for row in connection.execute(query).mappings()]


def note_delivered(connection: Connection, job: str) -> None:
    """Make marks count by themselves, as they may outlive their report's row."""
    delivered = exists().where(drafts.c.id == progress.c.report, drafts.c.state == "delivered")
    connection.execute(progress.update().where(progress.c.job == job, delivered).values(report=""))


def delete(connection: Connection, marks: Iterable[Mark]) -> None:
    steps: dict[tuple[str, str], list[str]] = {}
    for mark in marks:
        steps.setdefault((mark.job, mark.run_id), []).append(mark.step)
    for (job, run_id), ids in steps.items():
        of_run = (progress.c.job == job, progress.c.run_id == run_id)
        connection.execute(progress.delete().where(*of_run, progress.c.step.in_(ids)))


def forget(connection: Connection, job: str) -> None:
    connection.execute(progress.delete().where(progress.c.job == job))
