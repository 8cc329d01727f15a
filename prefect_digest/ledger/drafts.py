"""Reports from the moment that they are drafted, with what was decided about each."""

import hashlib
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic_core import to_jsonable_python
from sqlalchemy import JSON, Column, ColumnElement, Connection, Float, Index, Table, Text, func, select

from prefect_digest.ledger.schema import UtcTime, metadata
from prefect_digest.records import Message, Record, Report

drafts = Table(
    "drafts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("job", Text, nullable=False),
    Column("run_id", Text, nullable=False, index=True),
    Column("state", Text, nullable=False),
    Column("drafted_at", UtcTime, nullable=False),
    Column("clock_offset", Float, nullable=False),
    Column("expires_at", UtcTime, nullable=False),
    Column("path", Text, nullable=False),
    Column("form_key", Text, index=True),
    Column("report", JSON, nullable=False),
    Column("message", JSON, nullable=False),
    Column("recipients", JSON, nullable=False),
    Column("confidence", JSON, nullable=False),
    Column("decision", JSON(none_as_null=True)),
    Column("key", Text, nullable=False, server_default=""),
    Column("basis", Text, nullable=False, server_default=""),
    Column("flow_run", Text, nullable=False, server_default=""),
    Index(None, "state", "job"),
    Index(None, "job", "drafted_at"),
)

State = Literal["waiting", "approved", "delivered", "failed", "rejected", "put_off", "expired", "replaced"]


class Recipient(Record):
    """A channel as an approver sees it, and hashes by which to know it again without storing its secrets."""

    type: str
    label: str
    written: str
    """A hash of the channel as the job has it."""
    destination: str | None
    """A hash of where it leads. None while its secret is missing."""


class Confidence(Record):
    value: float
    reasons: list[str]

    def __str__(self) -> str:
        return f"{self.value:.2f}: {'; '.join(self.reasons)}"


class Decision(Record):
    LONGEST_NOTE: ClassVar[int] = 2000

    choice: Literal["approve", "reject", "later"]
    by: str
    at: datetime
    dropped: list[str] = []
    """The ids of stories to leave out for good."""
    note: str = ""
    content_hash: str = ""
    """Of the draft and recipients that the decision was about."""


class Draft(Record):
    id: str
    job: str
    run_id: str
    flow_run: str = ""
    """The flow run that shows its form."""
    key: str = ""
    """The call that it asks approval for. Empty for its run's report."""
    basis: str = ""
    """Stands for what it says, leaving out the time."""
    state: State = "waiting"
    """An action is `delivered` once its approval is used."""
    drafted_at: datetime
    clock_offset: float
    """Seconds from the real clock to its run's, which differ under `--as-of`."""
    expires_at: datetime
    """By its run's clock."""
    path: str = ""
    form_key: str | None = None
    """Set while its run may be suspended on an approval form."""
    report: Report
    message: Message
    recipients: list[Recipient]
    confidence: Confidence
    decision: Decision | None = None

    @property
    def is_for_its_run(self) -> bool:
        """Whether, once it is approved, its run carries it out and not the outbox."""
        return bool(self.report.action and not self.report.action.outgoing)

    @property
    def content_hash(self) -> str:
        parts = [self.message.markdown, *(each.destination or each.written for each in self.recipients)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]

    def clock(self, real_time: datetime | None = None) -> datetime:
        """A real time, by default now, by its run's clock."""
        return (real_time or datetime.now(UTC)) + timedelta(seconds=self.clock_offset)


def _stored(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: to_jsonable_python(value) if isinstance(drafts.c[name].type, JSON) else value
        for name, value in values.items()
    }


def add(connection: Connection, draft: Draft) -> None:
    connection.execute(drafts.insert().values(_stored(dict(draft))))


def change(connection: Connection, report_id: str, *, only_if: State | None = None, **values: Any) -> bool:
    """Set columns, and say whether it happened. Of several who race from one state, one does."""
    statement = drafts.update().where(drafts.c.id == report_id).values(_stored(values))
    if only_if:
        statement = statement.where(drafts.c.state == only_if)
    return connection.execute(statement).rowcount == 1


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Draft]:
    query = select(drafts).where(*conditions).order_by(drafts.c.drafted_at)
    rows = connection.execute(query).mappings()
    # The job may have been renamed since the report was written.
    return [Draft(**{**row, "report": row["report"] | {"job": row["job"]}}) for row in rows]


def get(connection: Connection, report_id: str) -> Draft | None:
    return next(iter(_where(connection, drafts.c.id == report_id)), None)


def of_run(connection: Connection, run_id: str) -> Draft | None:
    """The run's report."""
    return next(iter(_where(connection, drafts.c.run_id == run_id, drafts.c.key == "")), None)


def all_of_run(connection: Connection, run_id: str) -> list[Draft]:
    """The run's actions and its report, oldest first."""
    return _where(connection, drafts.c.run_id == run_id)


def settle_action(connection: Connection, run_id: str, key: str, state: State) -> None:
    approved = (drafts.c.run_id == run_id, drafts.c.key == key, drafts.c.state == "approved")
    connection.execute(drafts.update().where(*approved).values(state=state))


def in_state(connection: Connection, state: State, job: str | None = None) -> list[Draft]:
    return _where(connection, drafts.c.state == state, *([drafts.c.job == job] if job else []))


def with_stale_form(connection: Connection) -> list[Draft]:
    """Drafts that were settled elsewhere while their run may still show a form."""
    return _where(connection, drafts.c.form_key.is_not(None), drafts.c.state.not_in(["waiting", "approved"]))


def open_states(connection: Connection, job: str) -> list[tuple[str, str]]:
    query = select(drafts.c.id, drafts.c.state).where(
        drafts.c.state.in_(["waiting", "approved"]), drafts.c.job == job
    )
    return sorted((row.id, row.state) for row in connection.execute(query))


def move_files(connection: Connection, job: str, old_folder: Path, new_folder: Path) -> None:
    moved = func.replace(drafts.c.path, str(old_folder), str(new_folder))
    connection.execute(drafts.update().where(drafts.c.job == job).values(path=moved))
