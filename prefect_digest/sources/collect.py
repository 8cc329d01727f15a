"""The search and read steps of a brief."""

import asyncio
import json
import logging
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from prefect_digest import chores
from prefect_digest.errors import AllSourcesFailed, DigestError
from prefect_digest.records import Failure, Item, Record
from prefect_digest.secrets import redact
from prefect_digest.sources import links, workers
from prefect_digest.sources.coverage import Cursor, rescoped, sift, window_start
from prefect_digest.sources.parsing.text import one_line, opening
from prefect_digest.sources.scrubbing import identified, scrubbed
from prefect_digest.sources.settings import SourceSettings
from prefect_digest.sources.source import Source
from prefect_digest.sources.threads import run_to_end

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from prefect_digest.ledger import Ledger
    from prefect_digest.sources.session import Session
    from prefect_digest.sources.visit import Visit

logger = logging.getLogger(__name__)
_PROGRESS_EVERY = 50


class Found(Record):
    items: list[Item] = []
    failures: list[Failure] = []
    """A source may be here and still have given items, such as a folder with one damaged file."""
    sources: list[str] = []
    """The label of each source."""
    cursors: dict[str, Cursor] = {}
    """Where each source that could be read will stand once this is recorded."""

    @property
    def all_failed(self) -> bool:
        return bool(self.failures) and not self.cursors

    def check_some_answered(self) -> None:
        if self.all_failed:
            raise AllSourcesFailed(self.failures)


@dataclass(frozen=True)
class _Listed:
    """One of a job's sources, with a label and an id that no other of them has."""

    source: Source
    label: str
    id: str
    cursor: Cursor


def search(job: SourceSettings, ledger: "Ledger", now: datetime) -> Found:
    """Ask every source what it has that this job has not been offered."""
    results = _ask_all(job, ledger, now, _roster(job, _cursors(job, ledger)))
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
    roster = {listed.label: listed for listed in _roster(job, _cursors(job, ledger))}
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
        for result in _ask_all(without_model, ledger, now, _roster(job, {}))
    ]


def _cursors(job: SourceSettings, ledger: "Ledger") -> dict[str, str]:
    from prefect_digest.ledger import fetches

    with ledger.reading() as connection:
        return fetches.load_cursors(connection, job.name)


def _roster(job: SourceSettings, cursors: dict[str, str]) -> list[_Listed]:
    taken: Counter[str] = Counter()

    def unique(name: str) -> str:
        taken[name] += 1
        return name if taken[name] == 1 else unique(f"{name} ({taken[name]})")

    roster = []
    for source in (each for typed in job.sources_or_default() for each in typed.expand()):
        id = unique(source.identity)
        cursor = Cursor.model_validate_json(cursors[id]) if id in cursors else Cursor()
        roster.append(_Listed(source, unique(one_line(source.label)), id, cursor))
    return roster


def _ask_all(job: SourceSettings, ledger: "Ledger", now: datetime, roster: list[_Listed]) -> list[Found]:
    from prefect_digest.sources.session import open_session

    only_parsing: Future[None] = Future()
    may_import = {listed.id for listed in roster if not listed.source.only_fetches}
    items = 0

    async def ask(session: "Session", listed: _Listed) -> Found:
        nonlocal items
        found = await _ask_safely(session, listed)
        may_import.discard(listed.id)
        items += len(found.items)
        if items >= chores.MANY and not may_import and not only_parsing.done():
            only_parsing.set_result(None)
        return found

    async def ask_all() -> list[Found]:
        async with open_session(job, ledger, now) as session:
            return await asyncio.gather(*(ask(session, listed) for listed in roster))

    return run_to_end(ask_all(), only_parsing)


async def _ask_safely(session: "Session", listed: _Listed) -> Found:
    try:
        return await _ask(session, listed)
    except DigestError as error:
        reason = str(error)
    except Exception as error:  # noqa: BLE001 - a source may be anyone's code, and must not stop the others
        reason = f"{type(error).__name__}: {error}"
    return Found(sources=[listed.label], failures=[_failure(listed, reason)])


def _failure(listed: _Listed, reason: str) -> Failure:
    failure = Failure(source=listed.label, error=opening(one_line(redact(reason)), 400))
    logger.warning("%s: %s", failure.source, failure.error)
    return failure


async def _ask(session: "Session", listed: _Listed) -> Found:
    from prefect_digest.sources.session import listing

    job, now, source = session.job, session.now, listed.source.resolved()
    scope = links.digest(job.topic, job.allow_domains, job.deny_domains)
    cursor = rescoped(listed.cursor, scope, window_start(listed.cursor, now, job.lookback))
    visit = session.visit(source, cursor)
    items = [
        identified(item, listed.label, source.weight, now)
        for item in await listing(source, visit)
        if not source.follows_links or job.allows(item.url)
    ]
    since = None if visit.any_age else visit.since
    offered, known = sift(items, cursor, since, source.lateness, source.first_undated)

    async def fit_to_store(item: Item) -> Item | None:
        """The read step will not have a link's secret, and comes too late to hold the cursor back."""
        place = links.digest(item.key)
        before = cursor.known.get(place)
        if item.text or (not before and links.shown(item.url) == item.url):
            return scrubbed(item)
        article = await visit.articles.completed(item, visit)
        if article and before and item.key in visit.unreached:
            # The page may hold a correction, so the edit stays owed. Its summary serves meanwhile.
            known[place], visit.validators = before, {}
            article = article.model_copy(update={"revision": links.digest(item.revision, "summary")})
        return article and scrubbed(article)

    stored = [item for item in await asyncio.gather(*map(fit_to_store, offered)) if item]
    moved = Cursor(
        read_at=visit.since if visit.problems else now,
        since=visit.since,
        scope=scope,
        validators={name: one_line(value) for name, value in visit.validators.items()},
        known=known,
        state=json.loads(json.dumps(visit.state)),
    )
    return Found(
        items=stored,
        failures=[_failure(listed, problem) for problem in visit.problems],
        sources=[listed.label],
        cursors={listed.id: moved},
    )
