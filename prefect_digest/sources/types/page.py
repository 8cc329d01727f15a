"""One page or document."""

from typing import ClassVar, Literal

from prefect_digest.records import Item
from prefect_digest.sources.source import LocatedSource
from prefect_digest.sources.visit import Visit


class PageSource(LocatedSource):
    """A page or document that is read once, whatever its date."""

    type: Literal["page"] = "page"
    follows_links: ClassVar[bool] = False
    only_fetches: ClassVar[bool] = True

    async def items(self, visit: Visit) -> list[Item]:
        visit.any_age = True
        if visit.validators:
            return []
        visit.validators = {"read": "once"}
        return [await visit.articles.typed(self.url, visit)]
