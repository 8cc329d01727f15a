"""How much a job's memory holds."""

from typing import Any

from pydantic import AwareDatetime
from sqlalchemy import Table, func, select

from prefect_digest.ledger import Ledger
from prefect_digest.ledger.memories import feedback, memories, pool, preferences, spaces
from prefect_digest.ledger.stories import articles, entries, marks
from prefect_digest.memory.index import Index
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.records import Record


class Stats(Record):
    items_seen: int
    articles: int
    stories: dict[str, int]
    """By where they stand: held, released, approved, told or discarded. Updates to one count once."""
    conclusions: int
    oldest: AwareDatetime | None
    newest: AwareDatetime | None
    feedback: int
    preferences: int
    readers: list[str]
    shared_with: list[str]
    embedding_model: str
    index_is_current: bool
    index_bytes: int
    """On this machine."""


def stats_of(job: MemorySettings, ledger: Ledger) -> Stats:
    with ledger.reading() as connection:

        def count(table: Table, *conditions: Any) -> int:
            return connection.scalar(select(func.count()).where(table.c.job == job.name, *conditions)) or 0

        own = connection.execute(select(spaces).where(spaces.c.job == job.name)).all()
        span = select(func.count(), func.min(memories.c.at), func.max(memories.c.at))
        conclusions, oldest, newest = connection.execute(
            span.where(memories.c.space.in_([each.id for each in own]))
        ).one()
        by_state = select(entries.c.state, func.count(entries.c.story.distinct())).group_by(entries.c.state)
        readers = (
            select(table.c.reader).where(table.c.job == job.name) for table in (spaces, feedback, preferences)
        )
        indexes = [Index(ledger, space) for space in own]
        return Stats(
            items_seen=count(marks),
            articles=count(articles),
            stories=dict(connection.execute(by_state.where(entries.c.job == job.name)).all()),
            conclusions=conclusions,
            oldest=oldest,
            newest=newest,
            feedback=count(feedback),
            preferences=count(preferences, preferences.c.value != ""),
            readers=sorted({reader for query in readers for reader in connection.scalars(query)} - {""}),
            shared_with=sorted(pool(connection, job.name, job.memory.share)[1:]),
            embedding_model=job.memory.embedding_model,
            index_is_current=all(index.is_level() for index in indexes),
            index_bytes=sum(index.size() for index in indexes),
        )
