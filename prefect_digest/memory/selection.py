"""The extract step, and what becomes of its stories. Nothing heavy is imported until there is work for it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from importlib import import_module

from sqlalchemy import Connection
from sqlalchemy import select as query

from prefect_digest.batching import batches
from prefect_digest.chores import Chore
from prefect_digest.ledger import Ledger, upsert
from prefect_digest.ledger import stories as tables
from prefect_digest.ledger.memories import join_pool
from prefect_digest.ledger.store import MOST_BOUND, rows_among
from prefect_digest.ledger.stories import UNTOLD, entries, marks
from prefect_digest.memory import identity
from prefect_digest.memory.lifecycle import approve, discard, entry_row, release, tell
from prefect_digest.memory.mentions import first_mentioned
from prefect_digest.memory.outcomes import Selection, Verdict, verdict
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.memory.untold import combined
from prefect_digest.memory.upkeep import apply_retention, check_memory, update_index
from prefect_digest.records import Item, Report

__all__ = [
    "Selection",
    "Verdict",
    "approve",
    "check_memory",
    "discard",
    "entries_to_read",
    "explain_seen",
    "is_current",
    "preparations",
    "record",
    "release",
    "select",
    "tell",
    "unseen_items",
    "update_index",
]


def _settled(job: MemorySettings, ledger: Ledger, items: Sequence[Item]) -> dict[tuple[int, int], str | None]:
    """The story that each settled item joined, or None if the job's present rules left it out."""
    standing = query(marks).where(
        marks.c.job == job.name, marks.c.rules.is_(None) | (marks.c.rules == identity.rules_hash(job))
    )
    with ledger.reading() as connection:
        rows = rows_among(connection, standing, marks.c.key, {identity.mark(item)[0] for item in items})
    return {(row.key, row.revision): row.story for row in rows}


def unseen_items(job: MemorySettings, ledger: Ledger, items: Sequence[Item]) -> list[Item]:
    """Those items whose key and revision this job has not settled."""
    settled = _settled(job, ledger, items)
    return [item for item in items if identity.mark(item) not in settled]


def entries_to_read(job: MemorySettings, ledger: Ledger, items: Sequence[Item]) -> list[Item]:
    """The unseen items. One that `exclude` already rules out has its summary for text, to spare its fetch."""

    def is_ruled_out(item: Item) -> bool:
        # A title that is only the link gives way to the page's own.
        return not item.text and item.title != item.url and bool(first_mentioned(job.exclude, item))

    return [
        item.model_copy(update={"text": item.summary or item.title}) if is_ruled_out(item) else item
        for item in unseen_items(job, ledger, items)
    ]


def preparations(job: MemorySettings, *, with_embedder: bool = True) -> Iterator[Chore]:
    """What `select` needs, in the order that it needs it."""

    def load_embedder() -> None:
        from prefect_digest.memory.embedding import embedder_for

        embedder_for(job.memory.embedding_model).get_ready()

    yield partial(import_module, "prefect_digest.memory.extracting")
    if with_embedder:
        yield load_embedder


def explain_seen(job: MemorySettings, ledger: Ledger, items: Sequence[Item]) -> list[Verdict]:
    """A verdict for each of the items that `unseen_items` filters out."""
    from prefect_digest.memory.explaining import standing_of

    settled = _settled(job, ledger, items)
    with ledger.reading() as connection:
        history = tables.entries_of(connection, [job.name], set(filter(None, settled.values())))
    verdicts = []
    for item in items:
        if (mark := identity.mark(item)) in settled:
            story = settled[mark]
            then = (
                standing_of(history.get(story, []), job.zone) if story else "left out by the topic or terms"
            )
            verdicts.append(verdict(item, "seen", f"read by an earlier run; {then}", story))
    return verdicts


def select(job: MemorySettings, ledger: Ledger, articles: Sequence[Item], now: datetime) -> Selection:
    """Decide what is on topic, what belongs together and what is new. Changes nothing."""
    with ledger.reading() as connection:
        untold = tables.untold_entries(connection, job.name)
    selection = Selection(
        stories=combined(untold),
        has_more=any(entry.state == "released" for entry in untold),
        absorbs=[(entry.story.id, entry.report) for entry in untold],
    )
    if not articles:
        return selection
    from prefect_digest.memory.extracting import extend

    return extend(selection, job, ledger, articles, now)


def is_current(connection: Connection, job_name: str, selection: Selection) -> bool:
    """False if a draft was approved, rejected or made since `select`, which must then be run again."""
    untold = query(entries.c.story, entries.c.report).where(
        entries.c.job == job_name, entries.c.state.in_(UNTOLD)
    )
    return {tuple(row) for row in connection.execute(untold)} == set(selection.absorbs)


def record(
    connection: Connection, job: MemorySettings, selection: Selection, report: Report | None, now: datetime
) -> None:
    """Settle the run's items. With a report, its stories are now held by that draft."""
    join_pool(connection, job.name, job.memory.share)
    _file_articles(connection, job, selection, now)
    untold = (entries.c.job == job.name) & entries.c.state.in_(UNTOLD)
    holders = dict(
        connection.execute(
            query(entries.c.story, entries.c.report).where(untold, entries.c.state == "held")
        ).all()
    )
    for batch in batches((story.id for story in selection.stories), MOST_BOUND):
        connection.execute(entries.delete().where(untold, entries.c.story.in_(batch)))
    written = {story.id: story for story in report.stories} if report else {}
    if report:
        holders = dict.fromkeys(written, report.id)
    rows = [
        entry_row(job.name, holders.get(story.id, ""), written.get(story.id, story), now)
        | {"state": "held" if story.id in holders else "released"}
        for story in selection.stories
    ]
    upsert(connection, entries, rows)
    apply_retention(connection, job, now)


def _file_articles(connection: Connection, job: MemorySettings, selection: Selection, now: datetime) -> None:
    rules = identity.rules_hash(job)
    marked, filed = [], []
    for filing in selection.filings:
        key, revision = identity.mark(filing.item)
        shared = {"job": job.name, "story": filing.story, "seen_at": now}
        hashes = {"key": key, "revision": revision, "body": identity.body_hash(filing.item)}
        marked.append(shared | hashes | {"rules": None if filing.story else rules})
        if filing.story and filing.vector:
            content = {
                "news_at": filing.news_at,
                "vector": filing.vector,
                "profile": filing.profile,
                "item": tables.pack_item(filing.item),
            }
            filed.append(
                shared | content | {"id": identity.article_id(filing.item), "model": selection.model}
            )
    upsert(connection, marks, marked)
    upsert(connection, tables.articles, filed)
