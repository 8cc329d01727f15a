"""The items in a file of unknown kind."""

from datetime import tzinfo

from prefect_digest.records import Item
from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.parsing import text
from prefect_digest.sources.parsing.documents import parse_document
from prefect_digest.sources.parsing.feeds import parse_feed
from prefect_digest.sources.response import Response

_SHORT_ARTICLE = 1000


def parse_contents(response: Response, zone: tzinfo) -> list[Item]:
    if feed := parse_feed(response, zone):
        return [item.model_copy(update={"text": item.body}) for item in feed.items]
    return [parse_document(response).item(response.url, zone)]


def parse_any(response: Response, zone: tzinfo) -> list[Item]:
    """As `parse_contents`, but a page with hardly an article, such as a status page, gives all it shows."""
    if "html" not in response.media_type or response.is_document:
        return parse_contents(response, zone)
    tree = text.html_tree(response.text)
    shown = text.visible_text(tree)
    try:
        items = parse_contents(response, zone)
    except SourceError:
        if not shown:
            raise
        items = [Item(url=response.url, title=text.one_line(tree.findtext(".//title") or ""))]
    if len(items) == 1 and items[0].url == response.url and len(items[0].text) < _SHORT_ARTICLE:
        return [items[0].model_copy(update={"text": shown or items[0].text})]
    return items
