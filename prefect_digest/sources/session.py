"""One step's reading: the client and caches that a job's sources share, and a visit to each."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import cast
from zoneinfo import ZoneInfo

from prefect_digest.ledger import Ledger
from prefect_digest.records import Item
from prefect_digest.sources import limits
from prefect_digest.sources.articles import Articles
from prefect_digest.sources.cache import Cache
from prefect_digest.sources.client import Access, Client
from prefect_digest.sources.coverage import Cursor, window_start
from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.retries import Pauses
from prefect_digest.sources.robots import Robots
from prefect_digest.sources.settings import SourceSettings
from prefect_digest.sources.source import Source
from prefect_digest.sources.threads import in_thread
from prefect_digest.sources.visit import Visit


@dataclass(frozen=True)
class Session:
    job: SourceSettings
    ledger: Ledger
    now: datetime
    client: Client
    cache: Cache
    articles: Articles

    def visit(self, source: Source | None, cursor: Cursor) -> Visit:
        """For a source that is already `resolved()`, or for links that came from none of the job's."""
        access = Access(trusted_hosts=tuple(self.job.trusted_hosts))
        if source:
            seconds = source.timeout.total_seconds()
            access = Access(frozenset(source.origins), access.trusted_hosts, source.request_headers, seconds)
        return Visit(
            job=self.job,
            ledger=self.ledger,
            client=self.client,
            cache=self.cache,
            articles=self.articles,
            access=access,
            now=self.now,
            since=window_start(cursor, self.now, self.job.lookback),
            zone=ZoneInfo((source and source.timezone) or self.job.timezone),
            first=cursor.since is None,
            state=deepcopy(cursor.state),
            validators=dict(cursor.validators),
        )


@asynccontextmanager
async def open_session(job: SourceSettings, ledger: Ledger, now: datetime) -> AsyncIterator[Session]:
    cache = Cache(ledger)
    known = await cache.get("pauses") or {}
    pauses = Pauses(now.timestamp(), dict(known))
    try:
        async with Client(pauses) as client:
            yield Session(job, ledger, now, client, cache, Articles(cache, Robots(client, cache, now)))
    finally:
        if pauses.spans != known:  # Another session may have stored some of its own meanwhile.
            await cache.put("pauses", pauses.merged(await cache.get("pauses") or {}))


async def listing(source: Source, visit: Visit) -> list[Item]:
    """A source's items, whether its method is plain or asynchronous."""

    def taken(items: object) -> list[Item]:
        return list(islice(cast(Iterable[Item], items), limits.ENTRIES + 1))

    if inspect.iscoroutinefunction(source.items):
        items = taken(await source.items(visit))
    else:
        try:
            items = await asyncio.wait_for(
                in_thread(lambda: taken(source.items(visit))), visit.access.timeout
            )
        except TimeoutError:
            raise SourceError(f"timed out after {visit.access.timeout:g} s") from None
    if len(items) > limits.ENTRIES:
        raise SourceError(limits.TOO_MANY_ENTRIES)
    return items
