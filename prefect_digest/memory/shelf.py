"""The articles on file that a run's articles are compared with."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import bindparam, select

from prefect_digest.ledger import Ledger
from prefect_digest.ledger.memories import memories
from prefect_digest.ledger.store import rows_among
from prefect_digest.ledger.stories import articles, marks, unpack_item
from prefect_digest.memory import identity, profiles
from prefect_digest.memory.chroma import IndexUnavailable
from prefect_digest.memory.conflicts import Reading
from prefect_digest.memory.embedding import Embedder, pack
from prefect_digest.memory.index import Index
from prefect_digest.memory.profiles import PROFILE, Profile
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.memory.vectors import searchable_spaces
from prefect_digest.records import Item

logger = logging.getLogger(__name__)

# So many are always compared. Older ones are found through Chroma, so that a run's cost does not grow.
RECENT = 1500
_RECALLED, _LEAST_RECALLED_SIMILARITY = 3, 0.55


@dataclass
class Article:
    vector: Vectors
    profile: Profile
    source: Item | bytes
    """Packed, for one on file: few of those are ever read."""
    published: datetime | None = None
    story: str | None = None
    news_at: datetime | None = None
    _reading: Reading | None = field(default=None, repr=False)

    @property
    def reading(self) -> Reading:
        if self._reading is None:
            self._reading = Reading(
                self.source if isinstance(self.source, Item) else unpack_item(self.source)
            )
        return self._reading

    @property
    def item(self) -> Item:
        return self.reading.item


@dataclass(frozen=True)
class Sighting:
    """An earlier version or copy of an item."""

    story: str
    at: datetime
    same_body: bool


def sightings(ledger: Ledger, jobs: Collection[str], items: Sequence[Item]) -> list[Sighting | None]:
    """For each item, the latest one with its key, or else with its body, that joined a story."""
    hashes = [(identity.mark(item)[0], identity.body_hash(item)) for item in items]
    in_story = select(marks).where(marks.c.job.in_(jobs), marks.c.story.is_not(None))
    with ledger.reading() as connection:
        by_key, by_body = (
            {
                getattr(row, column.name): row
                for row in sorted(
                    rows_among(connection, in_story, column, {each[at] for each in hashes}),
                    key=lambda row: row.seen_at,
                )
            }
            for at, column in enumerate((marks.c.key, marks.c.body))
        )
    rows = [by_key.get(key) or by_body.get(body) for key, body in hashes]
    return [
        row and Sighting(row.story, row.seen_at, row.body == body)
        for row, (_, body) in zip(rows, hashes, strict=True)
    ]


def on_file(
    job: MemorySettings,
    ledger: Ledger,
    jobs: Collection[str],
    embedder: Embedder,
    new: Vectors,
    stories: set[str],
) -> list[Article]:
    """The recent articles, those of `stories`, and those of older stories that are like the `new` vectors."""
    matchable = select(articles).where(articles.c.job.in_(jobs), articles.c.news_at.is_not(None))
    with ledger.reading() as connection:
        recent = connection.execute(matchable.order_by(articles.c.seen_at.desc()).limit(RECENT)).all()
    if len(recent) == RECENT:
        stories = stories | _recalled_stories(job, ledger, new)
    with ledger.reading() as connection:
        older = rows_among(connection, matchable, articles.c.story, stories)
    rows = sorted({row.id: row for row in (*older, *recent)}.values(), key=lambda row: (row.seen_at, row.id))
    if not rows:
        return []
    vectors = embedder.refreshed(rows, lambda row: profiles.gist_of(unpack_item(row.item)))
    _keep_refreshed(ledger, job.name, embedder, rows, vectors)
    return [
        Article(
            vector, np.frombuffer(row.profile, dtype=PROFILE), row.item, row.seen_at, row.story, row.news_at
        )
        for row, vector in zip(rows, vectors, strict=True)
    ]


def _keep_refreshed(
    ledger: Ledger, job: str, embedder: Embedder, rows: Sequence[Any], vectors: Vectors
) -> None:
    """After a change of model. Vectors are a cache, so even a preview may write them."""
    stale = [
        {"article": row.id, "vector": pack(vector)}
        for row, vector in zip(rows, vectors, strict=True)
        if row.model != embedder.signature and row.job == job
    ]
    if stale:
        one = articles.update().where(articles.c.job == job, articles.c.id == bindparam("article"))
        with ledger.writing() as connection:
            connection.execute(one.values(model=embedder.signature), stale)


def _recalled_stories(job: MemorySettings, ledger: Ledger, new: Vectors) -> set[str]:
    stories: set[str] = set()
    for space in searchable_spaces(ledger, job, reader=""):
        try:
            neighbours = Index(ledger, space).nearest(new, _RECALLED)
        except IndexUnavailable as error:
            logger.warning("Only recent stories and exact copies are recognised in this run: %s", error)
            continue
        numbers = {
            number
            for near in neighbours
            for number, similarity in zip(near.numbers, near.similarities, strict=True)
            if similarity >= _LEAST_RECALLED_SIMILARITY
        }
        told = select(memories.c.story).where(memories.c.space == space.id, memories.c.story.is_not(None))
        with ledger.reading() as connection:
            stories |= {row.story for row in rows_among(connection, told, memories.c.number, numbers)}
    return stories
