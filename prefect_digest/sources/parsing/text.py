"""Plain text from markup."""

import html
import re
from typing import TYPE_CHECKING

from prefect_digest.text import UNPRINTABLE, shorten
from prefect_digest.text import one_line as one_line

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_WIDE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|em|strong|span|font|code|mark|sub|sup|br|p)(?:\s[^<>]*)?/?>", re.I)
_ENTITY = re.compile(r"&#?\w{1,32};")
_UNSEEN = {"script", "style", "template", "noscript", "head", "svg", "iframe", "rt"}
_BLOCKS = {
    *("p", "div", "br", "hr", "li", "ul", "ol", "dl", "dt", "dd", "tr", "table", "caption", "pre"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "figure", "figcaption", "summary", "option"),
    *("section", "article", "header", "footer", "main", "aside", "nav"),
}
_BREAK = "\u2029"


def paragraphs(text: str) -> str:
    """A paragraph a line, with nothing that a database or terminal would choke on."""
    return "\n".join(filter(None, map(one_line, text.splitlines())))


def width(text: str) -> int:
    """Length, with a Chinese, Japanese or Korean character counted as two."""
    return len(text) + (0 if text.isascii() else len(_WIDE.findall(text)))


def headline(written: str) -> str:
    """A title that may or may not be HTML. `Vec<T>` and `R&D` are text; `<b>` and `&amp;` are not."""
    untagged = _INLINE_TAG.sub("", written) if "</" in written else written
    return one_line(_ENTITY.sub(lambda entity: html.unescape(entity[0]), untagged))


def opening(text: str, length: int = 100) -> str:
    """A title for what has none."""
    return shorten(text.partition("\n")[0], length)


def html_tree(markup: str) -> "HtmlElement":
    from lxml import etree
    from lxml.html import Element, HtmlElement

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False)
    # `lxml.html`'s own parser would call back into Python to choose each element's class.
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(element=HtmlElement))
    tree = etree.fromstring(UNPRINTABLE.sub("", markup).encode() or b" ", parser)
    return Element("html") if tree is None else tree


def visible_text(element: "HtmlElement") -> str:
    """What a browser would show, a block or table row a line."""
    from lxml import etree

    pieces = []
    walk = etree.iterwalk(element, events=("start", "end"))
    for event, node in walk:
        if node.tag in _BLOCKS:
            pieces.append(_BREAK)
        if event == "end":
            if node.tag in ("td", "th") and node.getnext() is not None:
                pieces.append(" | ")
            pieces.append("" if node is element else node.tail or "")
        elif node.tag in _UNSEEN:
            walk.skip_subtree()
        else:
            pieces.append(
                node.text.replace("\n", _BREAK) if node.tag == "pre" and node.text else node.text or ""
            )
    return "\n".join(filter(None, map(one_line, "".join(pieces).split(_BREAK))))


def from_html(markup: str) -> str:
    return visible_text(html_tree(markup)) if "<" in markup else paragraphs(html.unescape(markup))


def from_markdown(markdown: str) -> str:
    from markdown_it import MarkdownIt

    return from_html(MarkdownIt().enable("table").render(markdown))
