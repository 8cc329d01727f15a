"""The keys of a job that say what to read."""

import os
from datetime import timedelta
from typing import Self

from pydantic import model_validator

from prefect_digest.jobs.fields import Duration
from prefect_digest.sources import links
from prefect_digest.sources.forms import FormSource
from prefect_digest.sources.source import Source, Sources
from prefect_digest.sources.trust import Domains, TrustSettings
from prefect_digest.sources.types import folder, loader, opml, sql  # noqa: F401 - they join the family
from prefect_digest.sources.types.hackernews import HackerNewsSource
from prefect_digest.sources.types.search import SearchSource

__all__ = ["FormSource", "SourceSettings"]


class SourceSettings(TrustSettings):
    sources: Sources = []
    """What to read. A bare URL or path is a feed. Left out: a web search for the topic."""
    lookback: Duration = timedelta(days=7)
    """Dated items older than this are not news."""
    allow_domains: Domains = []
    """If given, only links at these domains are reported and followed."""
    deny_domains: Domains = []
    """Links at these domains are neither reported nor followed."""
    cache_for: Duration = timedelta(hours=1)
    """How long an article that any job has read is reused."""

    @model_validator(mode="after")
    def _has_something_to_read(self) -> Self:
        if not self.sources and not self.topic:
            raise ValueError("give 'sources' to read, or a 'topic' to search for")
        for source in self.sources:
            source.check_job(self)
        return self

    def sources_or_default(self) -> list[Source]:
        if self.sources:
            return self.sources
        if os.environ.get("SEARXNG_URL"):
            return [SearchSource(provider="searxng", url="${SEARXNG_URL}")]
        # DuckDuckGo turns programs away at times, so it does not stand alone.
        return [SearchSource(), HackerNewsSource(max_results=30)]

    def allows(self, url: str) -> bool:
        if not (self.allow_domains or self.deny_domains) or not links.is_web(url):
            return True
        is_allowed = not self.allow_domains or links.within(url, self.allow_domains)
        return is_allowed and not links.within(url, self.deny_domains)
