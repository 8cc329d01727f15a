"""Writing lines in a chat service's markup, so that their text stays text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from prefect_digest.delivery.channels.splitting import ELLIPSIS, Page, Paragraph
from prefect_digest.records import Line, Message, Section, Span
from prefect_digest.text import one_line

ZERO_WIDTH = "\u200b"

# Line breaks, control characters, lone surrogates, and marks that reverse the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")
# A gap that nobody sees, put after these, stops a service from acting on them.
_TRIGGER = re.compile(
    r"""
      (?<![A-Za-z0-9])@(?!\ ) | @(?=everyone|here|channel|all)   # mentions
    | :(?=//) | :(?=[a-z][\w+-]{0,40}:)                          # addresses and emoji
    | \{(?=\{)                                                   # templates
    """,
    re.VERBOSE,
)
_ENTITY = re.compile(r"&(?=#?\w{1,40};)")
_FORMATTING = re.compile(r"[*`~\\]|\|(?=\|)|(?<![^\W_])_|_(?![^\W_])")
_BRACKETS = re.compile(r"[\[\]]|<(?! )")
_LOOK_ALIKES = dict(zip("*`~\\|_[]<", "∗ˋ∼＼∣＿［］＜", strict=True))
_OPENS_BLOCK = re.compile(r"[#>+=|-]|\d{1,9}[.)](?: |$)")
_HOST = re.compile(r"(?i)https?://(?:[^/?#]*@)?(\[[0-9a-f:.]+\])?")


def tidy(message: Message) -> Message:
    """The chat form of a message with each line on one line, and only links that are safe to follow."""

    def span(each: Span) -> Span:
        return Span(text=_UNPRINTABLE.sub(" ", each.text), url=_target(each.url or ""), strong=each.strong)

    def lines(section: Section) -> list[Line]:
        tidied = (
            Line(spans=[span(s) for s in line.spans if s.text], bullet=line.bullet) for line in section.lines
        )
        return [line for line in tidied if any(each.text.strip() for each in line.spans)]

    sections = [Section(lines=lines(section), stories=section.stories) for section in message.sections]
    title = one_line(message.title) or ELLIPSIS
    return message.model_copy(update={"title": title, "sections": sections})


def _target(url: str) -> str | None:
    """The address without its login and without any character that could end a link; None unless HTTP(S)."""
    if not (start := _HOST.match(url)):
        return None
    rest = quote(url[start.end() :], safe="%/:?#&=+,;@$!", errors="replace")
    return f"{url.partition(':')[0].lower()}://{start[1] or ''}{rest}"


def silenced(text: str) -> str:
    """Text that mentions nobody, links nowhere and fills in no template."""
    return _TRIGGER.sub(rf"\g<0>{ZERO_WIDTH}", text)


def unformatted(text: str) -> str:
    """Also without emphasis or code. Chat Markdown has no dependable escape, so look-alikes stand in."""
    return _FORMATTING.sub(lambda mark: _LOOK_ALIKES[mark[0]], silenced(text))


def inert(text: str) -> str:
    """Text that means nothing in any kind of Markdown, nor in the tags that services add to it."""
    text = _BRACKETS.sub(lambda mark: _LOOK_ALIKES[mark[0]], unformatted(text))
    return _ENTITY.sub(f"&{ZERO_WIDTH}", text)


@dataclass(frozen=True)
class Markup:
    """How one service writes text, links and emphasis."""

    escape: Callable[[str], str]
    link: str
    """A pattern with {text} and {url}."""
    strong: str
    """A pattern with {text}."""
    escape_url: Callable[[str], str] = str
    line_break: str = "\n"

    def page(self, page: Page) -> str:
        """A page with its title as the first line."""
        return self.body([[Line(spans=[Span(text=page.title, strong=True)])], *page.paragraphs])

    def body(self, paragraphs: list[Paragraph]) -> str:
        return "\n\n".join(self.line_break.join(map(self.line, lines)) for lines in paragraphs)

    def line(self, line: Line) -> str:
        written, after_strong = "", False
        for span in _joined(line.spans):
            # Stars count only at the edge of a word, and "!" before a link would make it an image.
            apart = span.strong or after_strong or (span.url and written.endswith("!"))
            if apart and written[-1:].strip() and span.text[:1].strip():
                written += " "
            written, after_strong = written + self._span(span), span.strong
        written = written.strip()
        if line.bullet:
            return f"• {written}"
        return ZERO_WIDTH + written if _OPENS_BLOCK.match(written) else written

    def _span(self, span: Span) -> str:
        words = span.text.strip()
        if not words:
            return span.text
        # Discord shows a link as its source if its words are an address.
        text = self.escape(re.sub("^https?://", "", words) if span.url else words)
        if span.url:
            text = self.link.format(text=text, url=self.escape_url(span.url))
        if span.strong:
            text = self.strong.format(text=text)
        return " " * span.text[0].isspace() + text + " " * span.text[-1].isspace()


def _joined(spans: list[Span]) -> list[Span]:
    """Neighbours of one style as one span, so that no mention can be made of two harmless halves."""
    joined: list[Span] = []
    for span in spans:
        if joined and (joined[-1].url, joined[-1].strong) == (span.url, span.strong):
            span = span.model_copy(update={"text": joined.pop().text + span.text})
        joined.append(span)
    return joined


MARKDOWN = Markup(inert, link="[{text}]({url})", strong="**{text}**")
PLAIN_TEXT = Markup(inert, link="{text} ( {url} )", strong="{text}")
