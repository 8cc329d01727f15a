"""A draft's stories from held to told, released or discarded. Each step runs in the caller's transaction."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from prefect_digest.ledger import stories as tables
from prefect_digest.ledger import upsert
from prefect_digest.ledger.memories import add_memories, feedback
from prefect_digest.ledger.store import rows_among
from prefect_digest.ledger.stories import UNTOLD, articles, entries
from prefect_digest.memory.identity import article_id, storable, text_id
from prefect_digest.records import Claim, Report, Story


def entry_row(job: str, report_id: str, story: Story, now: datetime) -> dict[str, Any]:
    body = tables.entry_body(story, [article_id(item) for item in story.items])
    return {"job": job, "story": story.id, "report": report_id, "changed_at": now, "body": body}


def _move(
    connection: Connection, report_id: str, sources: Collection[str], *only: Any, **values: Any
) -> None:
    movable = entries.update().where(entries.c.report == report_id, entries.c.state.in_(sources), *only)
    connection.execute(movable.values(**values))


def approve(
    connection: Connection, report_id: str, dropped_story_ids: Collection[str], now: datetime
) -> None:
    """Dropped stories are discarded for good and count against their like; the rest are on their way."""
    dropped = entries.c.story.in_(list(dropped_story_ids))
    for entry in tables.entries_where(connection, entries.c.report == report_id, dropped):
        vector = _lead_vectors(connection, entry.job, [entry.story]).get(entry.story.id, {})
        dislike = {"job": entry.job, "reader": "", "id": entry.story.id, "liking": -1, "at": now}
        upsert(connection, feedback, [dislike | vector | {"text": storable(entry.story.title)}])
    _move(connection, report_id, (*UNTOLD, "approved"), dropped, state="discarded", changed_at=now)
    _move(connection, report_id, UNTOLD, state="approved", changed_at=now)


def release(connection: Connection, report_id: str) -> None:
    """Hand the report's untold stories to the next one."""
    _move(connection, report_id, ("held", "approved"), state="released")


def discard(connection: Connection, report_id: str, now: datetime) -> None:
    """Give up the report's untold stories for good."""
    _move(connection, report_id, (*UNTOLD, "approved"), state="discarded", changed_at=now)


def tell(connection: Connection, report: Report, now: datetime) -> None:
    """A channel has the report: its stories are told, and its claims become memories. Safe to repeat."""
    told = select(entries.c.story).where(entries.c.report == report.id, entries.c.state == "told")
    already = set(connection.scalars(told))
    stories = [story for story in report.stories if story.id not in already]
    release(connection, report.id)  # Whatever it held and does not say.
    upsert(
        connection,
        entries,
        [entry_row(report.job, report.id, story, now) | {"state": "told"} for story in stories],
    )
    vectors = _lead_vectors(connection, report.job, [story for story in stories if _is_only_listed(story)])
    conclusions = [
        conclusion | vectors.get(story.id, {})
        for story in stories
        for conclusion in _conclusions(story, report, now)
    ]
    add_memories(connection, report.job, "", conclusions)


def _is_only_listed(story: Story) -> bool:
    """Such a story is remembered by its headline, under the vector that its lead article already has."""
    return story.kind == "new" and not story.featured and len(story.claims) <= 1


def _conclusions(story: Story, report: Report, now: datetime) -> list[dict[str, Any]]:
    headline = Claim(text=story.title, quote=story.title, url=story.items[0].url if story.items else "")
    # Each further outlet halves the doubt, and a claim that sources dispute is as likely wrong as right.
    confidence = 1 - 0.5 ** (1 + max(len({item.outlet or item.source for item in story.items}), 1))
    return [
        {
            "id": text_id(report.id, story.id, claim.text),
            "at": now,
            "title": storable(story.title),
            "text": storable(claim.text),
            "source": storable(claim.url),
            "confidence": 0.5 if claim.disputed else confidence,
            "story": story.id,
        }
        for claim in story.claims or story.new_facts or [headline]
    ]


def _lead_vectors(connection: Connection, job: str, stories: list[Story]) -> dict[str, dict[str, Any]]:
    leads = {article_id(story.items[0]): story.id for story in stories if story.items}
    stored = select(articles.c.id, articles.c.model, articles.c.vector).where(articles.c.job == job)
    rows = rows_among(connection, stored, articles.c.id, leads)
    return {leads[row.id]: {"model": row.model, "vector": row.vector} for row in rows}
