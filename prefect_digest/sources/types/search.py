"""Web search."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from prefect_digest.errors import MissingSecret
from prefect_digest.jobs.fields import folded
from prefect_digest.records import Item
from prefect_digest.sources import links
from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.providers.bocha import BOCHA
from prefect_digest.sources.providers.brave import BRAVE
from prefect_digest.sources.providers.duckduckgo import DUCKDUCKGO
from prefect_digest.sources.providers.provider import Provider, Question
from prefect_digest.sources.providers.searxng import SEARXNG
from prefect_digest.sources.providers.tavily import TAVILY
from prefect_digest.sources.queries import further_queries
from prefect_digest.sources.service import KeyedSource, QuerySource, explaining
from prefect_digest.sources.visit import Visit

_PROVIDERS = {provider.name.lower(): provider for provider in (BOCHA, BRAVE, DUCKDUCKGO, SEARXNG, TAVILY)}
_THIN = 5
ProviderName = Annotated[
    Literal["duckduckgo", "searxng", "tavily", "brave", "bocha"], BeforeValidator(folded)
]


class SearchSource(QuerySource, KeyedSource):
    """A web search for a query or for the job's topic."""

    type: Literal["search"] = "search"
    provider: ProviderName = "duckduckgo"
    """Which service. SearXNG needs a `url`; Tavily, Brave and Bocha need a key."""
    max_results: int = Field(default=20, ge=1, le=200)
    """The most to take for each query."""

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.url and "provider" not in self.model_fields_set:
            self.provider = "searxng"
        if self.provider == "searxng" and not self.url:
            raise ValueError("SearXNG needs the 'url' of your instance")
        return self

    def describe(self) -> str:
        return self.titled(_PROVIDERS[self.provider].name)

    async def items(self, visit: Visit) -> list[Item]:
        provider = _PROVIDERS[self.provider]
        key = await self.api_key(provider.key_variable)
        if provider.key_variable and not key:
            raise MissingSecret(f"it needs a key: set {provider.key_variable}, or give the source a 'block'")
        endpoint = self.endpoint(provider.address, provider.path)
        found: dict[str, Item] = {}
        tried: list[str] = []

        async def look_for(queries: list[str]) -> None:
            for words in queries:
                tried.append(words)
                await _gather(provider, Question(visit, endpoint, key, words, self.max_results), found)

        try:
            await look_for([self.words(visit)])
            if not self.query:
                await look_for(await further_queries(visit, tried))
                recent = sum(not item.published or item.published >= visit.since for item in found.values())
                if recent < _THIN and len(tried) > 1:
                    await look_for(await further_queries(visit, tried))
        except SourceError as error:
            if not found:
                raise
            visit.problems.append(f"only part of the search was done: {error}")
        return list(found.values())


async def _gather(provider: Provider, question: Question, found: dict[str, Item]) -> None:
    """Add one query's results to `found` as they come, so that a later refusal loses none."""
    seen: set[str] = set()
    with explaining(provider.remedies):
        async for page in provider.pages(question):
            fresh = {links.canonical(item.url): item for item in page if links.is_web(item.url)}
            keys = [key for key in fresh if key not in seen][: question.count - len(seen)]
            for key in keys:
                found.setdefault(key, fresh[key])
            seen.update(keys)
            if not keys or len(seen) >= question.count:
                return
