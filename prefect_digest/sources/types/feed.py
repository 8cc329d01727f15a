"""A feed, or a site that has one, or a listing page that has none."""

from typing import ClassVar, Literal

from prefect_digest.records import Item
from prefect_digest.sources import links
from prefect_digest.sources.errors import SourceError, StatusError
from prefect_digest.sources.response import Response
from prefect_digest.sources.source import LocatedSource
from prefect_digest.sources.visit import Visit

_USUAL_PLACES = ("feed", "feed.xml", "rss.xml", "atom.xml", "index.xml")
_FEED_ENDINGS = (".xml", ".rss", ".atom", ".rdf", "/feed", "/feed/", "/rss")


class FeedSource(LocatedSource):
    """RSS, Atom or JSON Feed. Given a site, it finds the feed, or else follows new article links."""

    type: Literal["feed"] = "feed"
    only_fetches: ClassVar[bool] = True

    async def items(self, visit: Visit) -> list[Item]:
        if found := visit.state.get("found"):
            try:
                return await self._feed_at(found, visit)
            except StatusError as error:
                if error.status not in (404, 410):
                    raise
                visit.state.clear()  # The site has moved its feed.
        response = await visit.changed(self.url)
        if response is None:
            return []
        if (entries := await _entries(response, visit)) is not None:
            visit.state["is_feed"] = True
            return entries
        return await self._from_page(response, visit)

    async def _feed_at(self, url: str, visit: Visit) -> list[Item]:
        response = await visit.changed(url)
        entries = await _entries(response, visit) if response else []
        if entries is None:
            raise SourceError("the site's feed answers with something that is not a feed")
        return entries

    async def _from_page(self, response: Response, visit: Visit) -> list[Item]:
        from prefect_digest.sources import workers
        from prefect_digest.sources.parsing.documents import parse_document
        from prefect_digest.sources.parsing.listings import parse_listing

        listing = await workers.parse(parse_listing, response)
        is_feed = visit.state.get("is_feed") or self.url.partition("?")[0].lower().endswith(_FEED_ENDINGS)
        if listing.is_article and not is_feed and not visit.state.get("is_listing"):
            visit.any_age = True
            return [(await workers.parse(parse_document, response)).item(response.url, visit.zone)]
        candidates = listing.feeds
        if not candidates and not visit.state and links.is_web(response.url):
            guess = links.is_front_page(response.url) or (response.url.endswith("/") and not listing.items)
            candidates = [links.joined(response.url, place) for place in _USUAL_PLACES if guess]
        page_validators, faults = visit.validators, []
        for url in candidates:
            try:
                entries = await self._feed_at(url, visit)
            except SourceError as error:
                faults.append(error)
            else:
                if links.shown(url) == url:
                    visit.state["found"] = url
                return entries
        if is_feed:
            raise SourceError("it answers with something that is not a feed")
        if not listing.items:
            reason = (
                f"the feed that it names failed: {faults[0]}" if listing.feeds else "nor does it name one"
            )
            raise SourceError(f"it is not a feed and lists no articles; {reason}")
        visit.validators, visit.state["is_listing"] = page_validators, True
        return listing.items


async def _entries(response: Response, visit: Visit) -> list[Item] | None:
    from prefect_digest.sources import workers
    from prefect_digest.sources.parsing.feeds import distinct_items, parse_feed

    feed = await workers.parse(parse_feed, response, visit.zone)
    return distinct_items(feed, response.url) if feed else None
