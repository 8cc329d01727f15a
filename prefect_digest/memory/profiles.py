"""An article as it is compared with others: its terms, and where and how each is used."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from prefect_digest.memory import background, words
from prefect_digest.records import Item

PROFILE = np.dtype([("code", "<u4"), ("title", "u1"), ("lead", "u1"), ("body", "u1"), ("kind", "u1")])
WORD, NAME, NUMBER, CHARACTER, FOREIGN = range(5)
Profile = NDArray[np.void]
CHINESE_SHARE = 0.15
"""An article is in Chinese if more of its terms than this are single characters."""

_LEAD_BYTES, _BODY_BYTES = 400, 4000
_WIRE_SLUG = re.compile(r"^(?:(?:UPDATE|WRAPUP) \d+-|(?:REFILE|RPT|CORRECTED)-)+")
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z][^\W_]+")


def headline(item: Item) -> str:
    """Its title without a wire service's slug or the outlet's name."""
    title = _WIRE_SLUG.sub("", item.title[:300])
    for separator in (" - ", " | ", " – ", " — ", "_"):
        title = title.removesuffix(f"{separator}{item.outlet}") if item.outlet else title
    return title


def first_bytes(text: str, size: int) -> str:
    """Counted in bytes, Chinese and English say about as much."""
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def names_in(title: str, text: str) -> set[str]:
    """The stems of the words that are written as names."""
    title, text = words.normal(title), words.normal(text)
    capitals = {
        word for word in words.TOKEN.findall(f"{title} {text}") if not word.islower() and word[0].isalpha()
    }
    mid_sentence = set(_CAPITALISED.findall(text))
    lower_case = set(words.TOKEN.findall(text)) - capitals
    names = set()
    for word in capitals:
        lowered = word.lower()
        if lowered not in words.STOP_WORDS and not words.is_unspaced(word):
            stem = words.stem(lowered)
            if lowered not in lower_case and (word in mid_sentence or not background.is_ordinary(stem)):
                names.add(stem)
    return names


def _counted(text: str) -> Counter[str]:
    counts = Counter(words.terms(text))
    if not text.isascii():
        # Chinese shortens words to single characters, so a rewording may share those and few pairs.
        counts.update(words.characters(text))
    return counts


def profile_of(item: Item) -> Profile:
    title, text = headline(item), first_bytes(item.body, _BODY_BYTES)
    in_title, in_lead, in_body = map(_counted, (title, first_bytes(text, _LEAD_BYTES), text))
    names = names_in(title, text)

    def kind(term: str) -> int:
        if term[0].isdigit():
            return NUMBER
        if not term.isascii() and words.is_unspaced(term):
            return CHARACTER if len(term) == 1 else NAME
        return NAME if term in names else WORD

    foreign = words.is_foreign(f"{title} {text}")
    rows = [
        (background.code(term), term in in_title, term in in_lead, min(in_body[term], 255), kind(term))
        for term in in_title | in_body
        # With no list of a language's common words, its short ones are taken for them.
        if not (foreign and len(term) < 4 and kind(term) == WORD)
    ]
    if foreign:
        rows.append((0, False, False, 0, FOREIGN))  # A flag, of no weight.
    return np.array(rows, dtype=PROFILE)


def gist_of(item: Item) -> str:
    return words.gist(headline(item), first_bytes(item.body, 1000))
