"""`fetch_page`: the text at an address, as it is now."""

import json
import re

from pydantic import NonNegativeInt

from prefect_digest.records import Item
from prefect_digest.sources import limits, links, workers
from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.response import Response
from prefect_digest.sources.scrubbing import identified, scrubbed
from prefect_digest.sources.service import explaining
from prefect_digest.sources.source import WebAddress
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tool import tool
from prefect_digest.tools.web.requesting import CREDENTIALS, Requesting, in_time, session_for

_SHOWN_CHARACTERS = 6000
_MOST_ENTRIES = 50
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


class FetchPage(Requesting):
    url: WebAddress
    """The address of a page, document, feed, or JSON or text file."""
    start: NonNegativeInt = 0
    """To read on in a long text, the character to begin at."""


@tool(
    risk="read",
    stops_itself=True,
    timeout="2m",
    retries=1,
    reserved=(*CREDENTIALS, "request_timeout"),
    values=("title", "characters"),
)
def fetch_page(context: Context, arguments: FetchPage) -> Output:
    """Read the text of a web page, PDF, feed, or JSON or text file."""
    found = in_time(context, _read(context, arguments))
    label = links.site_of(arguments.url)
    items = [scrubbed(identified(item, label, 1.0, context.now)) for item in found[:_MOST_ENTRIES]]
    whole = "\n\n".join(
        item.text if len(found) == 1 else f"{item.title}\n{item.url}\n{item.text}" for item in items
    )
    end = arguments.start + _SHOWN_CHARACTERS
    rest = f"\n[{len(whole) - end:,} more characters; read on with start={end}]" if len(whole) > end else ""
    what = items[0].title if len(found) == 1 else f"a feed, {len(items):,} of {counted(len(found), 'item')}"
    return Output(
        summary=f"{what} ({counted(len(whole), 'character')})",
        text=whole[arguments.start : end] + rest,
        items=items,
        values={"title": what, "characters": len(whole)},
    )


async def _read(context: Context, arguments: FetchPage) -> list[Item]:
    """Never from the article cache: an agent that polls a page must see it change."""
    from prefect_digest.sources.parsing.contents import parse_any
    from prefect_digest.sources.robots import Robots

    access = arguments.access(context, "url", [arguments.url])
    async with session_for(context) as session:
        robots = Robots(session.client, session.cache, context.now)

        async def permit(hop: str) -> None:
            if not access.trusts(hop):
                await robots.permit(hop, access)

        with explaining():
            is_typed = access.trusts(arguments.url)
            response = await session.client.fetch(arguments.url, access, permit=None if is_typed else permit)
    items = _as_it_stands(response) or await workers.parse(parse_any, response, context.job.zone)
    # A claim cites the address that was asked for, wherever that led.
    return [
        item.model_copy(update={"url": arguments.url}) if item.url == response.url else item for item in items
    ]


def _as_it_stands(response: Response) -> list[Item]:
    """JSON and plain text need no parser, and their lines stay lines."""
    if response.is_document:
        return []
    text = response.text.strip()
    if not text:
        raise SourceError(f"the reply, HTTP {response.status}, is empty")
    is_json = "json" in response.media_type or (text[0], text[-1]) in (("{", "}"), ("[", "]"))
    is_plain = response.media_type in ("text/plain", "text/csv") and not text.startswith("<")
    if not (is_json or is_plain) or "jsonfeed.org" in text[:1000]:
        return []
    if is_json:  # Only the escapes are undone, so that each number stays as it was written.
        text = _JSON_STRING.sub(_unescaped, text[: limits.TEXT_CHARACTERS])
    return [Item(url=response.url, title=links.label_of(links.shown(response.url)), text=text)]


def _unescaped(string: re.Match[str]) -> str:
    try:
        return json.dumps(json.loads(string[0]), ensure_ascii=False)
    except ValueError:
        return string[0]
