"""The steps of pipelines and the tool calls of agents: what each came to."""

import time
from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Float,
    Index,
    Integer,
    Table,
    Text,
    select,
)

from prefect_digest.ledger.schema import UtcTime, metadata
from prefect_digest.ledger.store import upsert
from prefect_digest.records import Record
from prefect_digest.tools.output import Output

calls = Table(
    "calls",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("job", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("tool", Text, nullable=False),
    Column("arguments", JSON, nullable=False),
    Column("basis", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("in_doubt", Boolean, nullable=False),
    Column("output", JSON(none_as_null=True)),
    Column("failure", Text, nullable=False, server_default=""),
    Column("recorded", Float, nullable=False, server_default="0"),
    Index(None, "job", "key", "at"),
)

Status = Literal["running", "completed", "failed", "skipped", "stale", "waiting", "rejected", "undone"]


class CallEntry(Record):
    run_id: str
    key: str
    """A step's id, or whatever else tells a call from the others of its run."""
    job: str
    position: int
    at: datetime
    """By its run's clock."""
    tool: str
    arguments: dict[str, Any] = {}
    basis: str = ""
    """A hash of the tool, its arguments and its inputs."""
    status: Status
    note: str = ""
    """Why it has this status, unless it completed."""
    in_doubt: bool = False
    """An attempt at an effect that must not be repeated was cut off."""
    output: Output | None = None
    failure: str = ""
    """Why a step failed, once its attempts are over."""
    recorded: float = Field(default_factory=time.time)
    """By the real clock, which orders changes for their undo."""

    def to_json(self) -> dict[str, Any]:
        """The step as `--json` gives it."""
        table = self.output and self.output.table
        return {
            "id": self.key,
            "status": self.status,
            "rows": table.rows if table else self.output and self.output.values.get("rows"),
            "tool": self.tool,
            "summary": self.note or (self.output.summary if self.output else ""),
        }


def save(connection: Connection, *entries: CallEntry) -> None:
    upsert(connection, calls, [entry.model_dump(mode="json") | {"at": entry.at} for entry in entries])


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[CallEntry]:
    query = select(calls).where(*conditions).order_by(calls.c.position, calls.c.at)
    return [CallEntry(**row) for row in connection.execute(query).mappings()]


def of_run(connection: Connection, run_id: str) -> list[CallEntry]:
    return where(connection, calls.c.run_id == run_id)


def get(connection: Connection, run_id: str, key: str) -> CallEntry | None:
    return next(iter(where(connection, calls.c.run_id == run_id, calls.c.key == key)), None)


def last_completed(connection: Connection, job: str, tool: str) -> CallEntry | None:
    query = select(calls).where(calls.c.job == job, calls.c.tool == tool, calls.c.status == "completed")
    row = connection.execute(query.order_by(calls.c.recorded.desc()).limit(1)).mappings().first()
    return CallEntry(**row) if row else None
