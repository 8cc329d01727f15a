"""Asking a job's sources what they have, side by side."""

import asyncio
import json
from collections import Counter
from concurrent.futures import Future, wait
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from prefect_digest import chores
from prefect_digest.errors import AllSourcesFailed, DigestError
from prefect_digest.records import Failure, Item, Record
from prefect_digest.secrets import redact
from prefect_digest.sources import links, workers
from prefect_digest.sources.coverage import Cursor, rescoped, sift, window_start
from prefect_digest.sources.scrubbing import identified, scrubbed
from prefect_digest.sources.settings import SourceSettings
from prefect_digest.sources.source import Source
from prefect_digest.sources.threads import on_own_loop, waited_for
from prefect_digest.text import one_line, shorten

if TYPE_CHECKING:
    from prefect_digest.ledger import Ledger
    from prefect_digest.sources.session import Session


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
class Listed:
    """One of a job's sources, with a label and an id that no other of them has."""

    source: Source
    label: str
    id: str
    cursor: Cursor


def cursors_of(job: SourceSettings, ledger: "Ledger") -> dict[str, str]:
    from prefect_digest.ledger import fetches

    with ledger.reading() as connection:
        return fetches.load_cursors(connection, job.name)


def roster_of(job: SourceSettings, cursors: dict[str, str]) -> list[Listed]:
    taken: Counter[str] = Counter()

    def unique(name: str) -> str:
        taken[name] += 1
        return name if taken[name] == 1 else unique(f"{name} ({taken[name]})")

    roster = []
    for source in (each for typed in job.sources_or_default() for each in typed.expand()):
        id = unique(source.identity)
        cursor = Cursor.model_validate_json(cursors[id]) if id in cursors else Cursor()
        roster.append(Listed(source, unique(one_line(source.label)), id, cursor))
    return roster


class Round:
    """Sources that are being asked, on a thread of their own, from the moment that this is made."""

    def __init__(self, job: SourceSettings, ledger: "Ledger", now: datetime, roster: list[Listed]) -> None:
        from prefect_digest.sources.session import open_session

        self.roster = roster
        self._may_import = {listed.id for listed in roster if not listed.source.only_fetches}
        self._items = 0
        self._only_parsing: Future[None] = Future()
        self._abandoned: Future[None] = Future()
        self._outcome = on_own_loop(self._ask_all(open_session(job, ledger, now)))
        workers.get_ready(sum(each.source.only_fetches and not each.cursor.validators for each in roster))

    def answers(self) -> dict[str, Found]:
        """Wait for them all. By each source's id."""
        return waited_for(self._outcome, self._only_parsing)

    @property
    def is_abandoned(self) -> bool:
        return self._abandoned.cancelled()

    def abandon(self) -> None:
        """Make no more requests."""
        self._abandoned.cancel()
        wait([self._outcome])

    async def _ask_all(self, opened: AbstractAsyncContextManager["Session"]) -> dict[str, Found]:
        async with opened as session:
            asked = asyncio.gather(*(self._ask_one(session, listed) for listed in self.roster))
            asyncio.wrap_future(self._abandoned).add_done_callback(lambda _: asked.cancel())
            return dict(zip((listed.id for listed in self.roster), await asked, strict=True))

    async def _ask_one(self, session: "Session", listed: Listed) -> Found:
        found = await _ask_safely(session, listed)
        self._may_import.discard(listed.id)
        self._items += len(found.items)
        if self._items >= chores.MANY and not self._may_import and not self._only_parsing.done():
            self._only_parsing.set_result(None)
        return found


async def _ask_safely(session: "Session", listed: Listed) -> Found:
    try:
        return await _ask(session, listed)
    except DigestError as error:
        reason = str(error)
    except Exception as error:  # noqa: BLE001 - a source may be anyone's code, and must not stop the others
        reason = f"{type(error).__name__}: {error}"
    return Found(sources=[listed.label], failures=[_failure(listed, reason)])


def _failure(listed: Listed, reason: str) -> Failure:
    return Failure(source=listed.label, error=shorten(one_line(redact(reason)), 400))


async def _ask(session: "Session", listed: Listed) -> Found:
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
