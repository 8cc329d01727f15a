"""Long-term memory: conclusions, feedback and stated preferences, by job and reader."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Float,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    func,
    select,
)

from prefect_digest.ledger.schema import UtcTime, metadata
from prefect_digest.ledger.store import dialect_insert, insert_missing, rows_among, upsert

shares = Table(
    "memory_shares",
    metadata,
    Column("job", Text, primary_key=True),
    Column("share", Text, nullable=False),
)

# One for each job and reader; the reader "" is the job as a whole. Each has an index of its own.
spaces = Table(
    "memory_spaces",
    metadata,
    Column("id", Text, primary_key=True),
    Column("job", Text, nullable=False),
    Column("reader", Text, nullable=False),
    # The number last given to a memory. Its row lock makes numbers appear in order, on any database.
    Column("last", BigInteger, nullable=False, default=0),
    # Memories up to this number have vectors from this model.
    Column("embedded", BigInteger, nullable=False, default=0),
    Column("model", Text, nullable=False, default=""),
    # Names the index. A new edition is built from nothing.
    Column("edition", Text, nullable=False),
    Column("removed", BigInteger, nullable=False, default=0),
    UniqueConstraint("job", "reader"),
)

memories = Table(
    "memories",
    metadata,
    Column("space", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("id", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("model", Text, nullable=False, default=""),
    Column("vector", LargeBinary),
    Column("title", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("confidence", Float, nullable=False),
    Column("story", Text),
    UniqueConstraint("space", "id"),
    Index(None, "space", "at"),
)

feedback = Table(
    "memory_feedback",
    metadata,
    Column("job", Text, primary_key=True),
    Column("reader", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("liking", Integer, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("model", Text, nullable=False, default=""),
    Column("vector", LargeBinary),
)

preferences = Table(
    "memory_preferences",
    metadata,
    Column("job", Text, primary_key=True),
    Column("reader", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
)


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def join_pool(connection: Connection, job: str, share: str) -> None:
    upsert(connection, shares, [{"job": job, "share": share}])


def pool(connection: Connection, job: str, share: str) -> list[str]:
    """The jobs whose memory this one may use: itself, and those that gave the same `share`."""
    sharing = select(shares.c.job).where(shares.c.share == share, shares.c.job != job)
    return [job, *connection.scalars(sharing)] if share else [job]


def locked_space(connection: Connection, job: str, reader: str) -> Any:
    """The space's row, created if need be, and ours alone until the transaction ends."""
    insert_missing(connection, spaces, [{"id": new_id(), "job": job, "reader": reader, "edition": new_id()}])
    mine = select(spaces).where(spaces.c.job == job, spaces.c.reader == reader)
    return connection.execute(mine.with_for_update()).one()


def add_memories(connection: Connection, job: str, reader: str, rows: Sequence[Mapping[str, Any]]) -> int:
    """Store those rows whose ids are new to the space, and return how many that is."""
    if not rows:
        return 0
    space = locked_space(connection, job, reader)
    fresh = {row["id"]: row for row in rows}
    stored = select(memories.c.id).where(memories.c.space == space.id)
    for row in rows_among(connection, stored, memories.c.id, list(fresh)):
        del fresh[row.id]
    numbered = [
        {"model": "", "vector": None, "story": None, **row, "space": space.id, "number": number}
        for number, row in enumerate(fresh.values(), space.last + 1)
    ]
    if numbered:
        connection.execute(memories.insert(), numbered)
        connection.execute(
            spaces.update().where(spaces.c.id == space.id).values(last=space.last + len(fresh))
        )
    return len(numbered)


def count_memories(connection: Connection, space_id: str) -> int:
    return connection.scalar(select(func.count()).where(memories.c.space == space_id)) or 0


def keep_newest(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows, each replacing the one with its key unless that is newer."""
    keys = [column.name for column in table.primary_key]
    for row in rows:
        statement = dialect_insert(connection, table).values(row)
        newer = table.c.at <= statement.excluded.at
        connection.execute(statement.on_conflict_do_update(index_elements=keys, set_=dict(row), where=newer))
