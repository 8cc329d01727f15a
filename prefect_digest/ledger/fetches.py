"""Where each job stands in each of its sources, and the cache that all jobs share."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Column, Connection, Integer, Table, Text, delete, func, select

from prefect_digest.ledger.schema import UtcTime, metadata
from prefect_digest.ledger.store import rows_among, upsert

CACHE_BYTES = 200 * 2**20
CACHE_AGE = timedelta(days=90)

source_cursors = Table(
    "source_cursors",
    metadata,
    Column("job", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("cursor", Text, nullable=False),
)

fetch_cache = Table(
    "fetch_cache",
    metadata,
    Column("key", Text, primary_key=True),
    Column("stored", UtcTime, nullable=False),
    Column("size", Integer, nullable=False),
    Column("value", Text, nullable=False),
)


def load_cursors(connection: Connection, job: str) -> dict[str, str]:
    query = select(source_cursors.c.source, source_cursors.c.cursor).where(source_cursors.c.job == job)
    return {row.source: row.cursor for row in connection.execute(query)}


def save_cursors(connection: Connection, job: str, cursors: Mapping[str, str]) -> None:
    rows = [{"job": job, "source": source, "cursor": cursor} for source, cursor in cursors.items()]
    upsert(connection, source_cursors, rows)


def delete_cursors(connection: Connection, job: str) -> None:
    connection.execute(delete(source_cursors).where(source_cursors.c.job == job))


def load_cached(connection: Connection, key: str) -> Any:
    value = connection.scalar(select(fetch_cache.c.value).where(fetch_cache.c.key == key))
    return value and json.loads(value)


def load_all_cached(connection: Connection, keys: Iterable[str]) -> dict[str, Any]:
    rows = rows_among(connection, select(fetch_cache.c.key, fetch_cache.c.value), fetch_cache.c.key, keys)
    return {row.key: json.loads(row.value) for row in rows}


def save_cached(connection: Connection, values: Mapping[str, Any]) -> None:
    rows = []
    for key, value in values.items():
        written = json.dumps(value, ensure_ascii=False)
        rows.append(
            {"key": key, "stored": datetime.now(UTC), "size": len(written.encode()), "value": written}
        )
    upsert(connection, fetch_cache, rows)


def prune_cache(connection: Connection) -> None:
    """Drop what is old, then the oldest of the rest until it fits."""
    newer_bytes = func.sum(fetch_cache.c.size).over(order_by=fetch_cache.c.stored.desc())
    ranked = select(fetch_cache.c.key, newer_bytes.label("bytes")).subquery()
    excess = fetch_cache.c.key.in_(select(ranked.c.key).where(ranked.c.bytes > CACHE_BYTES))
    connection.execute(
        delete(fetch_cache).where(excess | (fetch_cache.c.stored < datetime.now(UTC) - CACHE_AGE))
    )
