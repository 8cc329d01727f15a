"""Runs, their timelines, and the output of their finished steps."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    Float,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    select,
)

from prefect_digest.ledger.schema import UtcTime, metadata
from prefect_digest.ledger.store import upsert
from prefect_digest.records import Record
from prefect_digest.trace import Event

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("job", Text, nullable=False),
    Column("started", UtcTime, nullable=False),
    Column("attempt", Text, nullable=False),
    Column("as_of", UtcTime, nullable=False),
    Column("finished", UtcTime),
    Column("status", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("flow_run", Text, nullable=False, server_default="", index=True),
    Column("result", JSON(none_as_null=True)),
    Index(None, "job", "started"),
)

events = Table(
    "events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("run_id", Text, nullable=False, index=True),
    Column("at", UtcTime, nullable=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("retries", Integer, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("job", Text, primary_key=True),
    Column("step", Text, primary_key=True),
    Column("basis", Text, nullable=False),
    Column("output", LargeBinary, nullable=False),
)

RUNS_WITH_FETCHES = 100


class RunEntry(Record):
    id: str
    job: str
    started: datetime
    attempt: str = ""
    """Names the start of its flow run that last took the job's lock."""
    as_of: datetime
    """The time that its steps take as now. It stays the same when the run is resumed."""
    finished: datetime | None = None
    status: str = "running"
    summary: str = ""
    flow_run: str = ""
    """The flow run that last worked on it. The first one gave it its id."""
    result: dict[str, Any] | None = None
    """How it ended, if it has no report to say so."""


def save(connection: Connection, run: RunEntry) -> None:
    upsert(connection, runs, [run.model_dump()])


def update(connection: Connection, run_id: str, **values: Any) -> None:
    connection.execute(runs.update().where(runs.c.id == run_id).values(values))


def starting_with(connection: Connection, prefix: str) -> list[RunEntry]:
    query = select(runs).where(runs.c.id.startswith(prefix, autoescape=True)).limit(2)
    return [RunEntry(**row) for row in connection.execute(query).mappings()]


def get(connection: Connection, run_id: str) -> RunEntry | None:
    row = connection.execute(select(runs).where(runs.c.id == run_id)).mappings().first()
    return RunEntry(**row) if row else None


def of_flow_run(connection: Connection, flow_run: str) -> RunEntry | None:
    """The run that this flow run began or went on with."""
    query = select(runs).where((runs.c.id == flow_run) | (runs.c.flow_run == flow_run))
    row = connection.execute(query).mappings().first()
    return RunEntry(**row) if row else None


def latest(connection: Connection, job: str, limit: int, status: str | None = None) -> list[RunEntry]:
    query = select(runs).where(runs.c.job == job).order_by(runs.c.started.desc()).limit(limit)
    if status:
        query = query.where(runs.c.status == status)
    return [RunEntry(**row) for row in connection.execute(query).mappings()]


def add_events(connection: Connection, run_id: str, timeline: Sequence[Event]) -> None:
    if timeline:
        connection.execute(events.insert(), [asdict(event) | {"run_id": run_id} for event in timeline])


def timeline(connection: Connection, run_id: str, kind: str | None = None) -> list[Event]:
    columns = [column for column in events.c if column.name not in ("id", "run_id")]
    query = select(*columns).where(events.c.run_id == run_id).order_by(events.c.at, events.c.id)
    if kind:
        query = query.where(events.c.kind == kind)
    return [Event(**row) for row in connection.execute(query).mappings()]


def drop_old_fetches(connection: Connection, job: str) -> None:
    """Fetches are the bulk of a timeline, so only recent runs keep theirs."""
    older = select(runs.c.id).where(runs.c.job == job).order_by(runs.c.started.desc())
    just_aged = older.offset(RUNS_WITH_FETCHES).limit(10)
    connection.execute(events.delete().where(events.c.kind == "fetch", events.c.run_id.in_(just_aged)))


def save_checkpoint(connection: Connection, job: str, step: str, basis: str, output: bytes) -> None:
    upsert(
        connection,
        checkpoints,
        [{"job": job, "step": step, "basis": basis, "output": zlib.compress(output, 1)}],
    )


def checkpoint(connection: Connection, job: str, step: str, basis: str) -> bytes | None:
    """The step's saved output, if it was made on the same basis."""
    where = (checkpoints.c.job == job, checkpoints.c.step == step, checkpoints.c.basis == basis)
    output = connection.scalar(select(checkpoints.c.output).where(*where))
    return zlib.decompress(output) if output else None


def drop_checkpoints(connection: Connection, job: str) -> None:
    connection.execute(checkpoints.delete().where(checkpoints.c.job == job))
