"""RSS, Atom and JSON Feed."""

import io
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from prefect_digest.records import Item
from prefect_digest.sources import limits, links
from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.parsing import text
from prefect_digest.sources.parsing.dates import parse_date
from prefect_digest.sources.response import Response

FULL_ARTICLE_WIDTH = 400
_FIRST_TAG = re.compile(r"<(?![?!])(?:\w+:)?(\w+)")
_ENTRY_TAG = re.compile(r"<(?:item|entry)[\s>]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Left to itself, feedparser makes `R&D;` of `R&D`.
_CDATA_OR_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w{1,32};)", re.S)
_SIGN_OFF = re.compile(r"\nThe post [^\n]{1,400} (?:appeared first|first appeared) on [^\n]{1,200}$")
_TEASER_END = re.compile(
    r"(?:…|\.\.\.)[\])]?$|(?:read more|continue reading|keep reading|read the (?:full|rest|whole)|weiterlesen"
    r"|lire la suite|leer más|阅读全文|查看全文|閱讀全文|阅读更多|続きを読む)[^\n]{0,120}$",
    re.I,
)


@dataclass(frozen=True)
class _Entry:
    link: str
    title: str
    summary: str
    content: str
    published: str
    updated: str


@dataclass(frozen=True)
class Feed:
    site: str
    items: list[Item]
    """An item has text if the feed carries the whole article."""


def parse_feed(response: Response, zone: tzinfo) -> Feed | None:
    """None if it is some other kind of file."""
    if response.is_document:
        return None
    written = response.text.lstrip()
    if written.startswith("{"):
        title, site, language, entries = _json_feed(written)
    elif _is_xml_feed(written):
        title, site, language, entries = _xml_feed(written)
    else:
        return None
    if len(entries) > limits.ENTRIES:
        raise SourceError(limits.TOO_MANY_ENTRIES)
    if re.search("[\u4e00-\u9fff]", title + "".join(entry.title for entry in entries[:5])):
        language = "zh"  # Publishing tools write en-us unless told otherwise.
    base = response.url if links.is_web(response.url) else ""
    items = [_item(entry, title, base, zone, language) for entry in entries]
    return Feed(links.joined(base, site), [item for item in items if item.title or item.url])


def _is_xml_feed(written: str) -> bool:
    start = written[:20_000]
    tag = _FIRST_TAG.search(start)
    if tag and tag[1].lower() in ("rss", "feed", "rdf"):
        return True
    # A comment or a server's warning may come first.
    return bool(re.search(r"<(rss|feed|rdf:RDF)\s", start)) and not re.search(
        r"<html|<!doctype html", start, re.I
    )


def _xml_feed(written: str) -> tuple[str, str, str, list[_Entry]]:
    import feedparser

    if len(_ENTRY_TAG.findall(written)) > limits.ENTRIES:
        raise SourceError(limits.TOO_MANY_ENTRIES)
    repaired = _CDATA_OR_AMPERSAND.sub(lambda found: found[1] or "&amp;", _NOT_IN_XML.sub("", written))
    parsed = feedparser.parse(
        io.BytesIO(repaired.encode()),  # Given bytes that spell a path, it opens that.
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if not re.search(r"</(\w+:)?(rss|feed|rdf)\s*>|<feed[^<>]*/>", written, re.I):
        # Half an entry would be told as if it were whole.
        del parsed.entries[len(re.findall(r"</(?:\w+:)?(?:item|entry)\s*>", written)) :]
        if not parsed.entries:
            raise SourceError("the feed is cut short")

    def plain(detail: Any) -> str:
        value = detail.get("value", "") if detail else ""
        return (
            text.paragraphs(value)
            if value and detail["type"] == "text/plain" and "</" not in value
            else text.from_html(value)
        )

    entries = [
        _Entry(
            link=_link(entry),
            title=text.headline(entry.get("title", "")),
            summary=plain(entry.get("summary_detail")),
            content=max(map(plain, entry.get("content", [])), key=len, default=""),
            published=entry.get("published") or entry.get("created", ""),
            updated=dict(entry).get("updated", ""),
        )
        for entry in parsed.entries
    ]
    feed = parsed.feed
    return text.headline(feed.get("title", "")), feed.get("link", ""), feed.get("language", ""), entries


def _link(entry: Any) -> str:
    link: str = entry.get("link", "")
    # feedparser takes any id for a link when there is no other.
    if entry.get("guidislink") and link == entry.get("id") and not links.is_web(link):
        link = ""
    return link or next((each.get("href", "") for each in entry.get("enclosures", [])), "")


def _json_feed(written: str) -> tuple[str, str, str, list[_Entry]]:
    try:
        feed = json.loads(written, strict=False)
    except ValueError as error:
        raise SourceError(f"the feed is not valid JSON: {error}") from None
    if not isinstance(feed.get("items"), list):
        raise SourceError("the reply is JSON, but not a JSON Feed")

    def first(mapping: dict[str, Any], *keys: str) -> str:
        return next((mapping[key] for key in keys if mapping.get(key) and isinstance(mapping[key], str)), "")

    entries = [
        _Entry(
            link=first(entry, "url", "external_url") or first(entry, "id") * links.is_web(first(entry, "id")),
            title=text.headline(first(entry, "title")),
            summary=text.paragraphs(first(entry, "summary")),
            content=text.from_html(first(entry, "content_html"))
            or text.paragraphs(first(entry, "content_text")),
            published=first(entry, "date_published"),
            updated=first(entry, "date_modified"),
        )
        for entry in feed["items"]
        if isinstance(entry, dict)
    ]
    return text.headline(first(feed, "title")), first(feed, "home_page_url"), first(feed, "language"), entries


def _item(entry: _Entry, outlet: str, base: str, zone: tzinfo, language: str) -> Item:
    content, summary = (_SIGN_OFF.sub("", each) for each in (entry.content, entry.summary))
    is_whole = text.width(content) >= FULL_ARTICLE_WIDTH and not _TEASER_END.search(content[-200:])
    url = links.joined(base, entry.link)
    return Item(
        url=url,
        title=entry.title or text.opening(summary or content) or url,
        published=parse_date(entry.published, zone, language) or parse_date(entry.updated, zone, language),
        summary=summary if is_whole else max(summary, content, key=len),
        text=content if is_whole else "",
        outlet=outlet,
        revision=links.digest(entry.title, summary, content, entry.updated or entry.published),
    )


def distinct_items(feed: Feed, location: str) -> list[Item]:
    """Give each entry a link and a key. A feed's own ids play no part: too many are reused or random."""
    home = feed.site if links.is_web(feed.site) else location
    listings = defaultdict(set)
    linked = []
    for item in feed.items:
        url = item.url if links.is_web(item.url) else links.joined(home, item.url)
        url = url if links.is_web(url) else home
        listings[url.partition("#")[0]].add((item.title, item.summary, item.text))
        linked.append((item, url, links.canonical(url)))
    homes = {links.canonical(home), links.canonical(location)}
    items = []
    for item, url, key in linked:
        update = {"url": url, "key": key}
        if key in homes or len(listings[url.partition("#")[0]]) > 1:
            # The page at a shared link is not this entry's, so the entry speaks for itself.
            own = links.digest(item.title, item.published or item.summary, url.partition("#")[2])
            place = key if links.is_web(url) else url.rpartition("/")[2]
            update |= {"key": f"{place}#{own}", "text": item.body or item.title}
        items.append(item.model_copy(update=update))
    return items
