"""What each job has seen, the articles under its stories, and where each story stands."""

import zlib
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    LargeBinary,
    Table,
    Text,
    select,
)

from prefect_digest.batching import batches
from prefect_digest.ledger.schema import UtcTime, metadata
from prefect_digest.ledger.store import MOST_BOUND, rows_among
from prefect_digest.records import Item, Record, Story

State = Literal["held", "released", "approved", "told", "discarded"]
UNTOLD = ("held", "released")

# These outlive retention, so that nothing comes back as new. They hold hashes, never text.
marks = Table(
    "seen_marks",
    metadata,
    Column("job", Text, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("body", BigInteger, nullable=False),
    # Either the story that it joined, or the topic and terms under which it was left out.
    Column("story", Text),
    Column("rules", BigInteger),
    Column("seen_at", UtcTime, nullable=False),
    Index(None, "job", "body"),
    sqlite_with_rowid=False,
)

articles = Table(
    "story_articles",
    metadata,
    Column("job", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("story", Text, nullable=False),
    Column("seen_at", UtcTime, nullable=False),
    # When its story was last news, as of this article. None for an item that is never matched with others.
    Column("news_at", UtcTime),
    Column("model", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    Column("profile", LargeBinary, nullable=False),
    Column("item", LargeBinary, nullable=False),
    Index(None, "job", "seen_at"),
    Index(None, "job", "story"),
)

entries = Table(
    "story_entries",
    metadata,
    Column("job", Text, primary_key=True),
    Column("story", Text, primary_key=True),
    Column("report", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("changed_at", UtcTime, nullable=False),
    Column("body", Text, nullable=False),
    Index(None, "report"),
    Index(None, "job", "state", "changed_at"),
)


class Entry(Record):
    """One appearance of a story in a report."""

    job: str
    report: str
    state: State
    changed_at: datetime
    story: Story


class EntryBody(Record):
    story: Story
    """Without its items, which are kept once, as articles."""
    articles: list[str]


def pack_item(item: Item) -> bytes:
    return zlib.compress(item.model_dump_json().encode())


def unpack_item(packed: bytes) -> Item:
    return Item.model_validate_json(zlib.decompress(packed))


def entry_body(story: Story, article_ids: list[str]) -> str:
    return EntryBody(story=story.model_copy(update={"items": []}), articles=article_ids).model_dump_json()


def items_by_id(connection: Connection, jobs: Collection[str], ids: Iterable[str]) -> dict[str, Item]:
    query = select(articles.c.id, articles.c.item).where(articles.c.job.in_(jobs))
    return {row.id: unpack_item(row.item) for row in rows_among(connection, query, articles.c.id, ids)}


def entries_where(connection: Connection, *conditions: Any) -> list[Entry]:
    """The entries that meet the conditions, oldest first, each story with its items."""
    rows = connection.execute(select(entries).where(*conditions).order_by(entries.c.changed_at)).all()
    bodies = [EntryBody.model_validate_json(row.body) for row in rows]
    items = items_by_id(
        connection, {row.job for row in rows}, {id for body in bodies for id in body.articles}
    )
    return [
        Entry(
            job=row.job,
            report=row.report,
            state=row.state,
            changed_at=row.changed_at,
            story=body.story.model_copy(update={"items": [items[id] for id in body.articles if id in items]}),
        )
        for row, body in zip(rows, bodies, strict=True)
    ]


def untold_entries(connection: Connection, job: str) -> list[Entry]:
    return entries_where(connection, entries.c.job == job, entries.c.state.in_(UNTOLD))


def entries_of(
    connection: Connection, jobs: Collection[str], stories: Iterable[str]
) -> dict[str, list[Entry]]:
    """Each story's entries, oldest first."""
    by_story: dict[str, list[Entry]] = {}
    for batch in batches(stories, MOST_BOUND):
        for entry in entries_where(connection, entries.c.job.in_(jobs), entries.c.story.in_(batch)):
            by_story.setdefault(entry.story.id, []).append(entry)
    return by_story
