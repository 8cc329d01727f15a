"""From a report's Markdown to HTML mail, chat lines and plain text."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from prefect_digest.records import Line, Span
from prefect_digest.reports.markup import IMAGE
from prefect_digest.reports.review_charts import EMPTY_MARK, NEW_BLOCK, UPDATE_BLOCK
from prefect_digest.reports.templating import environment
from prefect_digest.reports.wording import Wording

# Inline, because many mail programs drop style sheets.
STYLES = {
    "h1": "margin:0 0 6px;font-size:24px;line-height:1.25",
    "h2": "margin:22px 0 10px;padding-top:18px;border-top:1px solid #e4e1da;font-size:19px;line-height:1.3",
    "h3": "margin:18px 0 6px;font-size:17px;line-height:1.3",
    "p": "margin:0 0 10px",
    "ul": "margin:0 0 10px;padding-left:20px",
    "li": "margin:0 0 8px",
    "a": "color:#1f5f8b;text-decoration:none",
    "em": "display:inline-block;font-style:normal;font-size:13px;color:#666e76",
    "blockquote": "margin:12px 0;padding:10px 14px 1px;background:#f6f4ef;border-left:3px solid #1f5f8b",
    "code": "font-size:90%;font-family:Menlo,Consolas,'Liberation Mono',monospace;white-space:pre-wrap",
    "pre": "margin:6px 0;padding:8px 10px;background:#f6f4ef;white-space:pre-wrap",
    "img": "display:block;width:100%;max-width:600px;height:auto;border:0",
    "hr": "margin:22px 0 12px;border:0;border-top:1px solid #e4e1da",
    "table": "width:100%;margin:0 0 10px;border-collapse:collapse;font-size:14px;line-height:1.35",
    "th": "border-bottom:1px solid #a9adb2;font-weight:normal;font-size:13px;color:#666e76",
    "tr": "border-bottom:1px solid #eeece6;vertical-align:top",
}
_UNBROKEN_CELL = 16
_ONE_WORD = re.compile(r"-?[A-Za-z0-9.,]*")
_BAR_COLOURS = {NEW_BLOCK: "#1f5f8b", UPDATE_BLOCK: "#9cc3de"}
_BAR = re.compile(f"{NEW_BLOCK}+|{UPDATE_BLOCK}+")
_CELL = re.compile(r"(<t[dh]\b[^>]*>)([^<]*)")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _own_image(state: StateInline, silent: bool) -> bool:
    if not (found := IMAGE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("image", "img", 0)
        token.children = state.md.parseInline(found["words"])[0].children
        token.content = "".join(child.content for child in token.children or [])
        token.attrs = {"src": f"data:image/png;base64,{found['png']}", "alt": token.content, "width": 600}
        token.children = [Token("text", "", 0, content=token.content)]
    state.pos = found.end()
    return True


@cache
def _parser() -> MarkdownIt:
    """With no raw HTML and no image that would be fetched, whatever a template writes."""
    parser = _Parser("commonmark", {"html": False, "xhtmlOut": False}).enable("table")
    parser.inline.ruler.at("image", _own_image)
    return parser


def parse(markdown: str) -> list[Token]:
    return _parser().parse(markdown)


def _solid_bar(blocks: re.Match[str]) -> str:
    size = f"width:{10 * len(blocks[0])}px;height:14px"
    colour = _BAR_COLOURS[blocks[0][0]]
    return f'<span style="display:inline-block;vertical-align:middle;{size};background:{colour}"></span>'


def _dress_cell(cell: Token, text: str) -> None:
    """In few bytes, as Gmail clips a mail at about 100 kB. Short values stay on one line."""
    alignment = str(cell.attrs.pop("style", "left")).removeprefix("text-align:")
    if alignment != "left" or cell.tag == "th":
        cell.attrSet("align", alignment)
    if cell.tag == "th":
        cell.attrSet("style", STYLES["th"])
    elif (
        len(text) + sum(character > "\u2e7f" for character in text) > _UNBROKEN_CELL and alignment != "right"
    ):
        cell.attrSet("style", "min-width:9em;overflow-wrap:anywhere")
    elif not _ONE_WORD.fullmatch(text):
        cell.attrSet("nowrap", "")


def to_fragment(tokens: list[Token]) -> str:
    """Styled HTML for the body of a page."""
    for block, following in pairwise([*tokens, *tokens[:1]]):
        if block.type in ("td_open", "th_open"):
            _dress_cell(block, following.content)
            continue
        for token in (block, *(block.children or [])):
            if token.nesting >= 0 and token.tag in STYLES:
                token.attrSet("style", STYLES[token.tag])
    html: str = _parser().renderer.render(tokens, _parser().options, {})
    # A wide table scrolls, and leaves the page as wide as the screen.
    html = html.replace("<table ", '<div style="overflow-x:auto"><table cellpadding="5" ').replace(
        "</table>", "</table></div>"
    )
    html = html.replace("<pre>", f'<pre style="{STYLES["pre"]}">')
    return _CELL.sub(lambda cell: cell[1] + _BAR.sub(_solid_bar, cell[2]), html)


def to_page(title: str, fragment: str, language: str, feed: str = "") -> str:
    page = environment().get_template("page.html.j2")
    return page.render(title=title, body=fragment, language=language, feed=feed)


def _spans(inline: Token, strong: bool, words: Wording) -> list[list[Span]]:
    """Those of each line of a paragraph."""
    lines: list[list[Span]] = [[]]
    url, depth = None, int(strong)
    for token in inline.children or []:
        spans, text = lines[-1], " " if token.type == "softbreak" else token.content
        if token.type == "hardbreak":
            lines.append([])
        elif token.type == "image":
            text = words.say("chart") + words.say("colon") + text
        elif token.tag == "a":
            url = str(token.attrs["href"]) if token.nesting > 0 else None
        elif token.tag == "strong":
            depth += token.nesting
        elif token.type == "em_open" and spans:
            text = "— "  # Without small type, a citation needs setting off from its claim.
        if text:
            if spans and (spans[-1].url, spans[-1].strong) == (url, depth > 0):
                text = spans.pop().text + text
            spans.append(Span(text=text, url=url, strong=depth > 0))
    return [spans for spans in lines if spans]


def _row(names: list[str], cells: list[list[Span]], words: Wording) -> Line:
    """Chat has no columns, so each value after the first goes with its column's name."""
    first, *rest = cells
    if not rest:
        return Line(spans=first, bullet=True)
    # A bare number says nothing of what it is.
    is_named = any(character.isalpha() or character in "-:" for span in first for character in span.text[1:])
    is_named = is_named or (len(first) == 1 and first[0].text.isalpha())
    spans = [*first] if is_named else [Span(text=f"{names[0]} "), *first]
    gap = words.say("colon") if is_named else " · "
    for name, cell in zip(names[1:], rest, strict=True):
        if cell and cell[0].text != EMPTY_MARK:
            spans += [Span(text=gap + ("" if name == words.say("value") else f"{name} ")), *cell]
            gap = " · "
    return Line(spans=spans, bullet=True)


def to_lines(tokens: list[Token], words: Wording) -> list[Line]:
    """A line for each heading, paragraph, list item and table row."""
    lines: list[Line] = []
    names: list[str] = []
    row: list[list[Span]] = []
    for index, token in enumerate(tokens):
        if token.type == "inline":
            parent = tokens[index - 1]
            found = _spans(token, parent.type == "heading_open", words)
            if parent.tag == "th":
                names.append("".join(span.text for spans in found for span in spans))
            elif parent.tag == "td":
                row.append([span for spans in found for span in spans])
            else:
                is_item = tokens[index - 2].type == "list_item_open"
                lines += [Line(spans=spans, bullet=is_item and not n) for n, spans in enumerate(found)]
        elif token.type == "table_open":
            names = []
        elif token.type == "tr_close" and row:
            lines += [_row(names, row, words)] if any(row) else []
            row = []
        elif token.type in ("fence", "code_block"):
            lines += [Line(spans=[Span(text=text)]) for text in token.content.splitlines() if text.strip()]
    return lines


def to_text(title: str, paragraphs: Iterable[list[Line]]) -> str:
    """Plain text, in which each address is spelt out."""

    def spelt(line: Line) -> str:
        parts = (f"{s.text} <{s.url}>" if s.url and s.url != s.text else s.text for s in line.spans)
        return "- " * line.bullet + "".join(parts)

    return "\n\n".join([title, *("\n".join(map(spelt, lines)) for lines in paragraphs)]) + "\n"
