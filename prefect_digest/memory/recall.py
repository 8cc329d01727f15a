"""Exact ranking by similarity times decay.

Two lists are read side by side: the ledger from the newest memory back, and Chroma from the nearest out. A
memory in neither part read so far is at least as old as the end of the first and as far as the end of the
second. Once the worst result beats that bound, nothing unread can.
"""

import logging
import math
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from pydantic import AwareDatetime
from sqlalchemy import Connection, select

from prefect_digest.ledger import Ledger
from prefect_digest.ledger.memories import memories
from prefect_digest.ledger.store import rows_among
from prefect_digest.memory.chroma import IndexUnavailable
from prefect_digest.memory.embedding import unpack
from prefect_digest.memory.index import Index
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.records import Record

logger = logging.getLogger(__name__)

# Reading this many from the ledger is quicker than importing Chroma, and they are the likeliest results.
_NEWEST = 2000
_NEAREST = 400
# Thousands of rows held at once set off a full garbage collection, which outlasts the search.
_ROWS_HELD = 100
_MOST_NEAREST = 12_800


class Recalled(Record):
    """A conclusion, and how well it answers a query."""

    id: str
    title: str
    text: str
    source: str
    at: AwareDatetime
    confidence: float
    similarity: float
    score: float
    """Similarity times decay."""


def decay(age: timedelta, half_life: timedelta) -> float:
    return float(0.5 ** max(age / half_life, 0))


class _Ranking:
    """Scores are kept as logarithms: decay rounds to nothing after a thousand half-lives."""

    def __init__(self, now: datetime, half_life: timedelta, least_similarity: float) -> None:
        self._now, self._half_life = now.timestamp(), half_life.total_seconds()
        self.least_similarity = max(least_similarity, 1e-6)
        self._keys: dict[int, float] = {}
        self._similarities: dict[int, float] = {}

    def key(self, similarity: float, seconds: float) -> float:
        if similarity < self.least_similarity:
            return -math.inf
        return math.log2(similarity) - max(self._now - seconds, 0) / self._half_life

    def add(self, numbers: list[int], similarities: list[float], seconds: list[Any]) -> None:
        for number, similarity, time in zip(numbers, similarities, seconds, strict=True):
            if similarity >= self.least_similarity:
                self._keys[number], self._similarities[number] = self.key(similarity, time), similarity

    def above(self, bound: float) -> dict[int, float]:
        """The similarity of each memory that scores at least `bound`, best first."""
        sure = [number for number, key in self._keys.items() if key >= bound]
        sure.sort(key=self._keys.__getitem__, reverse=True)
        return {number: self._similarities[number] for number in sure}


def recall(
    ledger: Ledger,
    space: Any,
    query: Vectors,
    *,
    count: int,
    now: datetime,
    half_life: timedelta,
    least_similarity: float = 0.0,
    accepts: Callable[[str], bool] = lambda text: True,
) -> list[Recalled]:
    """The best `count` memories of a space whose text `accepts` passes. All must have their vectors."""
    ranking = _Ranking(now, half_life, least_similarity)
    found: list[Recalled] = []
    with ledger.reading() as connection:
        for bound in _bounds(connection, Index(ledger, space), space, query, ranking):
            found = []
            for row, similarity in _rows(connection, space, ranking.above(bound)):
                if accepts(f"{row.title}\n{row.text}"):
                    score = similarity * decay(now - row.at, half_life)
                    found.append(Recalled(**row._mapping, similarity=similarity, score=score))
                    if len(found) == count:
                        return found
    return found


def _read_on(scan: Any, count: int, query: Vectors, ranking: _Ranking) -> float | None:
    """Rank `count` more rows. Returns the time of the last, or None if there were no more."""
    for _ in range(0, count, _ROWS_HELD):
        if not (rows := scan.fetchmany(_ROWS_HELD)):
            return None
        numbers, times, vectors = zip(*rows, strict=True)
        seconds = [time.timestamp() for time in times]
        ranking.add(list(numbers), np.minimum(unpack(vectors) @ query, 1).tolist(), seconds)
    return float(seconds[-1])


def _bounds(
    connection: Connection, index: Index, space: Any, query: Vectors, ranking: _Ranking
) -> Iterator[float]:
    """Read further and further into `ranking`, each time yielding the most that anything unread can score."""
    by_age = select(memories.c.number, memories.c.at, memories.c.vector).where(
        memories.c.space == space.id, memories.c.model == space.model
    )
    newest, nearest, closest_unread = _NEWEST, _NEAREST, 1.0
    with connection.execute(
        by_age.order_by(memories.c.at.desc()).execution_options(stream_results=True)
    ) as scan:
        while (oldest := _read_on(scan, newest, query, ranking)) is not None:
            yield ranking.key(closest_unread, oldest)
            if nearest <= _MOST_NEAREST:
                try:
                    (near,) = index.nearest(query[None], nearest)
                except IndexUnavailable as error:
                    logger.warning("Searching the ledger alone, which is slower: %s", error)
                    nearest = _MOST_NEAREST
                else:
                    ranking.add(near.numbers, near.similarities, near.seconds)
                    closest_unread = near.similarities[-1] if near.numbers else 1.0
                    if closest_unread < ranking.least_similarity:
                        break
                    yield ranking.key(closest_unread, oldest)
            newest, nearest = min(2 * newest, 16_000), 2 * nearest
    yield -math.inf


def _rows(connection: Connection, space: Any, ranked: dict[int, float]) -> Iterator[tuple[Any, float]]:
    columns = (memories.c[name] for name in ("number", "id", "title", "text", "source", "at", "confidence"))
    wanted, numbers = select(*columns).where(memories.c.space == space.id), list(ranked)
    for start in range(0, len(numbers), 50):
        batch = numbers[start : start + 50]
        rows = {row.number: row for row in rows_among(connection, wanted, memories.c.number, batch)}
        yield from ((rows[number], ranked[number]) for number in batch if number in rows)
