"""Putting fetched text and links into Markdown so that they stay text and links."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby
from urllib.parse import urlsplit

from prefect_digest.text import one_line

_ENTITY = re.compile(r"&(?=[#]?\w{1,40};)")
_MARKUP = re.compile(
    rf"""
      [\\`*\[\]~|] | <(?!\ ) | {_ENTITY.pattern}
    | (?<![^\W_])_ | _(?![^\W_])    # Inside a word, an underscore is only an underscore.
    | ^[#>+=-](?![0-9]) | ^>        # What would open a block.
    | (?<=\ )\#(?=\#{{0,9}}$)       # What would close a heading.
    | !$                            # Before a link, it would make an image.
    """,
    re.VERBOSE,
)
# Entities, since not every renderer honours a backslash before these two.
_ENTITIES = {"<": "&lt;", "&": "&amp;"}
_LIST_NUMBER = re.compile(r"^(\d{1,9})([.)])(?= |$)")
_ADDRESS_LIKE = re.compile(r"[A-Za-z0-9:/?#@%&=+._~-]+")
_WOULD_BE_LINKED = re.compile(r"(?i)://|www\.|.@[\w-]+\.\w")
_UNSAFE_IN_URL = re.compile(r"""[\s<>()\[\]"'`\\|*{}]""")
_HIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Co", "Zl", "Zp")
# Fillers and variation selectors, but for the one that emoji use.
_BLANK = re.compile(r"[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0e\ufffe\uffff\U000e0100-\U000e01ef]")
_DEEPEST_INDENT = 16

IMAGE = re.compile(
    r"!\[(?P<words>[^\[\]\n]*+)\]\(data:image/png;base64,(?P<png>iVBORw0KGgo[A-Za-z0-9+/]++={0,2})\)"
)
"""The only kind of image that a report holds. Escaped text cannot spell it."""
CHART = re.compile(f"(?m)^{IMAGE.pattern}")
"""One that opens a line. Code on an approver's page may spell an image, but never there."""


def escape_markdown(text: str) -> str:
    """One line of Markdown that shows exactly this text."""
    line = one_line(text)
    spelt = list(line)
    for mark in _MARKUP.finditer(line):
        spelt[mark.start()] = _ENTITIES.get(mark[0], f"\\{mark[0]}")
    # The Prefect UI links a bare address however it is escaped, but leaves code alone.
    for run in _ADDRESS_LIKE.finditer(line):
        if _WOULD_BE_LINKED.search(run[0]):
            address = run[0].rstrip(".:?")
            spelt[run.start() : run.start() + len(address)] = [f"`{address}`", *[""] * (len(address) - 1)]
    return _LIST_NUMBER.sub(r"\1\\\2", "".join(spelt))


def passage(text: str) -> str:
    """Markdown that shows this text with its paragraphs, line breaks and indentation."""
    return "\n\n".join("  \n".join(map(_indented, lines)) for lines in paragraphs(text))


def paragraphs(text: str) -> list[list[str]]:
    runs = groupby(text.splitlines(), key=lambda line: bool(one_line(line)))
    return [list(lines) for has_text, lines in runs if has_text]


def _indented(line: str) -> str:
    spaced = line.expandtabs(4)
    return "&nbsp;" * min(len(spaced) - len(spaced.lstrip(" ")), _DEEPEST_INDENT) + escape_markdown(line)


def visible(text: str) -> str:
    """With each character that would not show, other than a line break or tab, given by its number."""

    def shown(found: re.Match[str]) -> str:
        is_hidden = unicodedata.category(found[0]) in _HIDDEN_CATEGORIES or _BLANK.match(found[0])
        return f"⟨U+{ord(found[0]):04X}⟩" if is_hidden else found[0]

    return re.sub(r"[^\n\t -~]", shown, text.replace("\r\n", "\n"))


def code(text: str) -> str:
    """Markdown for exactly this text as code: a block if it has several lines."""
    shown = visible(text)
    ticks = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    if "\n" in shown:
        return f"``{ticks}\n{shown.removesuffix(chr(10))}\n``{ticks}"
    gap = " " * ("`" in shown or not shown)
    return f"{ticks}{gap}{shown}{gap}{ticks}"


def image(png: str, description: str) -> str:
    """Markdown for a PNG in base64, which loads nothing. Anything else gives way to its description."""
    words = escape_markdown(description.replace("[", "(").replace("]", ")"))
    markdown = f"![{words}](data:image/png;base64,{png})"
    found = IMAGE.fullmatch(markdown)
    return markdown if found and found["png"] == png and len(png) % 4 == 0 else words


def without_images(markdown: str) -> str:
    """For a terminal: each chart gives way to its description."""
    return CHART.sub(r"[\g<words>]", markdown)


def without_login(url: str) -> str:
    """The address as it may be shown to readers; empty unless it is HTTP(S)."""
    try:
        parts = urlsplit(one_line(url))
    except ValueError:
        return ""
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return ""
    return one_line(url).replace(parts.netloc, parts.netloc.rpartition("@")[2], 1)


@lru_cache(maxsize=64)  # A story's view spells each of its links many times.
def web_address(url: str) -> str:
    """As `without_login`, spelt to be the target of a Markdown link."""
    address = without_login(url)
    encoded = _UNSAFE_IN_URL.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", address)
    if re.match(r"\w+://\[[0-9a-fA-F:.]+\]", address):  # An IPv6 host keeps its brackets.
        encoded = encoded.replace("%5B", "[", 1).replace("%5D", "]", 1)
    return _ENTITY.sub("&amp;", encoded)


def link(text: str, url: str | None) -> str:
    """A Markdown link, or just the text if the address is not one that a reader can safely follow."""
    target = web_address(url or "")
    return f"[{escape_markdown(text)}]({target})" if target else escape_markdown(text)
