"""Fetched text made fit for one line."""

import re
from collections.abc import Iterator
from typing import Any

# Control characters, lone surrogates, and the marks that hide or reverse the direction of what follows.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)


def one_line(text: str) -> str:
    """The text with its white space folded and nothing unprintable."""
    return " ".join(UNPRINTABLE.sub("", text).split())


def encodable(text: str) -> str:
    """Without lone surrogates, which no tokenizer, database or file takes."""
    return text if text.isascii() else text.encode(errors="ignore").decode()


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut after a word where there are words."""
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit * 3 // 4, limit)
    return text[: space if space > 0 else limit - 1].rstrip(" ,;:") + "…"


def letters_of(text: str) -> str:
    """For comparing quotes whatever their case, spacing and punctuation."""
    return "".join(filter(str.isalnum, text.lower()))


def strings_in(value: Any) -> Iterator[str]:
    """Each string of a JSON value, keys aside."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)
