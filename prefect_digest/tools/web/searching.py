"""`web_search`: the providers that briefs use."""

import os
from dataclasses import replace
from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from prefect_digest.jobs.blocks import BlockName
from prefect_digest.jobs.fields import Duration, Secret
from prefect_digest.jobs.spec import Spec
from prefect_digest.records import Item
from prefect_digest.secrets import expand
from prefect_digest.sources.coverage import Cursor
from prefect_digest.sources.scrubbing import identified, scrubbed
from prefect_digest.sources.source import WebAddress
from prefect_digest.sources.types.search import ProviderName, SearchSource
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tool import tool
from prefect_digest.tools.web.requesting import in_time, pacer, session_for

_PROVIDER = ("provider", "url", "key", "block")
_TYPES = {"title": "VARCHAR", "url": "VARCHAR", "published": "TIMESTAMPTZ", "snippet": "VARCHAR"}
_ANY_AGE = timedelta(days=36_500)


class WebSearch(Spec):
    query: str = Field(min_length=1, max_length=400)
    """What to search for."""
    max_results: int = Field(default=8, ge=1, le=50)
    within: Duration | None = None
    """Leave out what is known to be older than this, such as 1d or 30d."""
    provider: ProviderName | None = None
    """Left out: SearXNG if `url` or SEARXNG_URL is set, and else DuckDuckGo."""
    url: WebAddress | None = None
    """The provider's address, if it is not the public one."""
    key: Secret | None = None
    """Its API key, written as ${NAME}."""
    block: BlockName | None = None
    """A block that holds the key, as search-key/NAME or secret/NAME."""

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.provider == "searxng" and not (self.url or os.environ.get("SEARXNG_URL")):
            raise ValueError("SearXNG needs the 'url' of your instance")
        return self

    def source(self) -> SearchSource:
        given = {name: value for name, value in self if value is not None and name != "within"}
        if self.provider in (None, "searxng") and not self.url and os.environ.get("SEARXNG_URL"):
            given["url"] = expand("${SEARXNG_URL}")
        return SearchSource(**given)


@tool(risk="read", stops_itself=True, timeout="2m", retries=1, reserved=_PROVIDER, values=())
def web_search(context: Context, arguments: WebSearch) -> Output:
    """Search the web. Gives each result's title, address and snippet."""
    from prefect_digest.tools.tables.store import save_rows

    items, problems = in_time(context, _search(context, arguments))
    rows = (
        dict(zip(_TYPES, (each.title, each.url, each.published, each.summary), strict=True)) for each in items
    )
    return Output(
        summary="; ".join([counted(len(items), "result"), *problems]),
        table=save_rows(context, rows, _TYPES),
        items=items,
    )


async def _search(context: Context, arguments: WebSearch) -> tuple[list[Item], list[str]]:
    source = arguments.source()
    async with session_for(context, lookback=arguments.within or _ANY_AGE) as session:
        visit = session.visit(source, Cursor())
        visit.access = replace(visit.access, pace=pacer(context))
        found = await source.items(visit)
    label = source.describe().partition(":")[0]
    items = [
        scrubbed(
            identified(item.model_copy(update={"text": item.summary or item.title}), label, 1.0, context.now)
        )
        for item in found
        if not item.published or item.published >= visit.since
    ]
    return items, visit.problems
