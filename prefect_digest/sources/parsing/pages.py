"""The article in a web page."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING

from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.parsing import text
from prefect_digest.sources.parsing.dates import parse_date
from prefect_digest.sources.parsing.walls import is_wall

if TYPE_CHECKING:
    from lxml.html import HtmlElement

    from prefect_digest.records import Item

_DATE_NAMES = (
    *("article:published_time", "datepublished", "og:published_time", "citation_publication_date"),
    *("parsely-pub-date", "pubdate", "publishdate", "publish_date", "dc.date.issued", "dc.date", "date"),
)
# Other stories' cards, which outweigh a short article.
_TEASERS = "//li[.//h3//a or .//h2//a] | //div[contains(@class, 'recommend')][not(.//h1 or .//article)]"
_MARGINS = "//nav | //footer | //noscript | //body/header[not(.//p)]"
_WORDLESS = ("style", "svg", "link", "meta", "select", "iframe", "input", "button", "template")
_NO_PROSE = (
    "//body//script[not(@type='application/ld+json')]",
    "//body//div[not(normalize-space())]",
    # Menus: a link in each entry, with no more than a date or a count beside it.
    "//body//*[self::ul or self::nav or self::footer][count(.//a) > 3][not(li[normalize-space()][not(.//a)])]"
    "[not(.//text()[not(ancestor::a)][string-length(normalize-space()) > 20])]",
)
_SHORT_ARTICLE = 500
_FURNITURE = re.compile(
    r"[-| ]*$|(read (more|also|next)|also read|see also|related( \w+)?|filed under|tags) ?:|advertisement$"
    r"|(subscribe|sign up) (to|for) (our|the) .*newsletter|follow us on |share this|(copyright )?©"
    r"|\W?(责任编辑|責任編輯|责编|版权所有|版权声明|免责声明|相关阅读|推荐阅读|扫一扫|分享到)",
    re.I,
)
_SITE_NAME = re.compile(
    r"(?<=.{12}) [|–—-] [A-Z][\w.]*( [A-Z][\w.]*){0,3}$|(?<=[^\x00-\x7f]|%)(_|--).{2,40}$|-\w{1,8}网$"
)
_LINKED_DATA_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{6,60})"')


@dataclass(frozen=True)
class Article:
    title: str
    text: str
    published: str = ""
    """As the page writes it: the zone of a date that names none is each reader's to say."""
    outlet: str = ""
    language: str = ""

    def date(self, zone: tzinfo) -> datetime | None:
        return parse_date(self.published, zone, self.language)

    def item(self, url: str, zone: tzinfo) -> "Item":
        from prefect_digest.records import Item  # A worker that only parses pages needs no pydantic.

        return Item(url=url, title=self.title, published=self.date(zone), text=self.text, outlet=self.outlet)


def meta_tags(tree: "HtmlElement") -> dict[str, str]:
    tags: dict[str, str] = {}
    for tag in tree.iter("meta"):
        name = tag.get("property") or tag.get("name") or tag.get("itemprop")
        if name and (content := text.one_line(tag.get("content", ""))):
            tags.setdefault(name.lower(), content)
    return tags


def parse_page(markup: str, url: str) -> Article:
    tree = text.html_tree(markup)
    meta = meta_tags(tree)
    title = _title(tree, meta)
    is_asian = text.width(title) > len(title) * 1.3
    date = _date(tree, meta, url)
    _thin(tree)
    body = _body(tree, title, careful=is_asian)
    if is_wall(title, body):
        raise SourceError("the page has no article: it is empty, an error or a consent wall")
    language = "zh" if is_asian else tree.get("lang", "")
    return Article(title or text.opening(body), body, date, meta.get("og:site_name", ""), language)


def _thin(tree: "HtmlElement") -> None:
    """Drop what cannot be the article. Extraction takes time for each element, and most are such."""
    from lxml.etree import strip_elements

    strip_elements(tree, *_WORDLESS, with_tail=False)
    for path in _NO_PROSE:
        for element in tree.xpath(path):
            element.drop_tree()


def _body(tree: "HtmlElement", title: str, *, careful: bool) -> str:
    from trafilatura import extract

    # Its quick rules go by English class names, and pad a short article with whatever else the page has.
    body = "" if careful else extract(tree, fast=True, include_comments=False) or ""
    if len(body) < _SHORT_ARTICLE:
        pruned = f"{_TEASERS} | {_MARGINS}" if careful else _MARGINS
        body = extract(tree, favor_precision=True, include_comments=False, prune_xpath=pruned) or ""
        body = body or extract(tree, fast=True, include_comments=False, prune_xpath=pruned) or ""
    lines = [line.removeprefix("- ").strip("| ") for line in text.paragraphs(body).splitlines()]
    kept = [line for line in lines if not (len(line) < 200 and _FURNITURE.match(line))]
    return "\n".join(kept[1:] if len(kept) > 1 and kept[0] == title else kept)


def _title(tree: "HtmlElement", meta: dict[str, str]) -> str:
    stated = text.headline(meta.get("og:title") or tree.findtext(".//title") or "")
    headings = [text.one_line(heading.text_content()) for heading in tree.iter("h1")]
    # The heading is the title without the site's name, unless it is the site's name.
    inside = [each for each in headings if each and each in stated and len(each) * 2.5 > len(stated)]
    if inside or not stated:
        return max(inside or headings, key=len, default="")
    return _SITE_NAME.sub("", stated[:400]) or stated


def _date(tree: "HtmlElement", meta: dict[str, str], url: str) -> str:
    from htmldate import find_date

    linked_data = " ".join(
        script.text or "" for script in tree.iterfind(".//script[@type='application/ld+json']")
    )
    stated = [
        meta.get(_DATE_NAMES[0]),
        *_LINKED_DATA_DATE.findall(linked_data)[:1],
        *map(meta.get, _DATE_NAMES[1:]),
        *(time.get("datetime") for time in tree.xpath("(//article//time[@datetime])[1]")),
    ]
    written = next((date for date in stated if parse_date(date, UTC)), None)
    # The extensive search takes a copyright year for a date.
    return written or find_date(tree, url=url, original_date=True, extensive_search=False) or ""
