"""The search and read steps of a brief."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from prefect_digest import chores, trace
from prefect_digest.records import Item
from prefect_digest.sources import workers
from prefect_digest.sources.asking import Found as Found
from prefect_digest.sources.asking import Listed, Round, cursors_of, roster_of
from prefect_digest.sources.coverage import Cursor
from prefect_digest.sources.settings import SourceSettings
from prefect_digest.sources.threads import run_to_end

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from prefect_digest.ledger import Ledger
    from prefect_digest.sources.visit import Visit

logger = logging.getLogger(__name__)
_PROGRESS_EVERY = 50


@dataclass(frozen=True)
class _HeadStart:
    job: SourceSettings
    round: Round
    timeline: list[trace.Event]


_head_start: ContextVar[_HeadStart | None] = ContextVar("head_start", default=None)


@contextmanager
def head_start(job: SourceSettings, ledger: "Ledger", now: datetime) -> Iterator[None]:
    """Begin on the feeds and pages, for a `search` in this block. Other sources may need Prefect."""
    everyone = roster_of(job, cursors_of(job, ledger))
    roster = [listed for listed in everyone if listed.source.only_fetches]
    others = {origin for each in everyone if not each.source.only_fetches for origin in each.source.origins}
    if any(listed.source.origins & others for listed in roster):
        roster = []  # Each round has a client of its own, and a host's limit would hold for each alone.
    timeline: list[trace.Event] = []
    with trace.listening(timeline.append):
        early = _HeadStart(job, Round(job, ledger, now, roster), timeline) if roster else None
    token = _head_start.set(early)
    try:
        yield
    finally:
        _head_start.reset(token)
        if early:
            early.round.abandon()


def _answers(job: SourceSettings, ledger: "Ledger", now: datetime, roster: list[Listed]) -> list[Found]:
    """A head start counts unless the job was edited, or a run was recorded, since it began."""
    early = _head_start.get()
    fetched = [listed for listed in roster if listed.source.only_fetches]
    if early and (early.job != job or early.round.roster != fetched or early.round.is_abandoned):
        early.round.abandon()
        early = None
    if not early:
        return list(Round(job, ledger, now, roster).answers().values())
    rest = [listed for listed in roster if not listed.source.only_fetches]
    answers = Round(job, ledger, now, rest).answers() if rest else {}
    answers |= early.round.answers()
    for event in early.timeline:
        trace.add(event)
    return [answers[listed.id] for listed in roster]


def search(job: SourceSettings, ledger: "Ledger", now: datetime) -> Found:
    """Ask every source what it has that this job has not been offered."""
    results = _answers(job, ledger, now, roster_of(job, cursors_of(job, ledger)))
    items: dict[str, Item] = {}
    for item in (item for result in results for item in result.items):
        # Rows of two databases may share an id.
        same = f"{item.key} {item.revision}" if item.standalone else item.key
        # Of one article's listings, keep the weightiest, and then one that saves a fetch.
        rival = items.get(same)
        if not rival or (item.weight, bool(item.text)) > (rival.weight, bool(rival.text)):
            items[same] = item
    found = Found(
        items=list(items.values()),
        failures=[failure for result in results for failure in result.failures],
        sources=[label for result in results for label in result.sources],
        cursors={id: cursor for result in results for id, cursor in result.cursors.items()},
    )
    for failure in found.failures:
        logger.warning("%s: %s", failure.source, failure.error)
    logger.info("Sources read: %d of %d; items: %d", len(found.cursors), len(results), len(items))
    return found


def read(job: SourceSettings, ledger: "Ledger", items: Sequence[Item], now: datetime) -> list[Item]:
    """Give each item its text, and leave out the undated ones whose pages prove too old."""
    articles = list(items) if all(item.text for item in items) else _complete(job, ledger, items, now)
    if len(articles) >= chores.MANY:
        workers.retire_idle()  # What follows needs their memory.
    return articles


def _complete(job: SourceSettings, ledger: "Ledger", items: Sequence[Item], now: datetime) -> list[Item]:
    from prefect_digest.sources.session import open_session

    wanted = sum(not item.text for item in items)
    roster = {listed.label: listed for listed in roster_of(job, cursors_of(job, ledger))}
    done = 0
    only_parsing: Future[None] = Future()

    async def complete(item: Item, visits: dict[str, "Visit"]) -> Item | None:
        nonlocal done
        if item.text:
            return item
        visit = visits[item.source]
        article = await visit.articles.completed(item, visit)
        done += 1
        if done == 1 and wanted >= chores.MANY:
            only_parsing.set_result(None)
        if done % _PROGRESS_EVERY == 0 or done == wanted:
            logger.info("Articles read: %d of %d", done, wanted)
        return article

    async def complete_all() -> list[Item | None]:
        async with open_session(job, ledger, now) as session:
            visits = {
                label: session.visit(roster[label].source.resolved(), roster[label].cursor)
                if label in roster
                else session.visit(None, Cursor())
                for label in {item.source for item in items if not item.text}
            }
            return await asyncio.gather(*(complete(item, visits) for item in items))

    return [item for item in run_to_end(complete_all(), only_parsing) if item]


def record(connection: "Connection", job_name: str, found: Found) -> None:
    """Move the job's cursors. Until this is committed, the same items are found again."""
    from prefect_digest.ledger import fetches

    fetches.save_cursors(
        connection, job_name, {id: each.model_dump_json() for id, each in found.cursors.items()}
    )


def forget(connection: "Connection", job_name: str) -> None:
    """Have the job's next run read each source as if for the first time."""
    from prefect_digest.ledger import fetches

    fetches.delete_cursors(connection, job_name)


def check(job: SourceSettings, ledger: "Ledger", now: datetime) -> list[tuple[str, str | None]]:
    """Each source's label, and what is wrong with it if anything. Changes no job's state."""
    without_model = job.model_copy(update={"model": []})
    return [
        (result.sources[0], "; ".join(failure.error for failure in result.failures) or None)
        for result in Round(without_model, ledger, now, roster_of(job, {})).answers().values()
    ]
