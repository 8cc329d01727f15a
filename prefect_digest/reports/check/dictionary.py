"""What a Chinese word means in English, from CC-CEDICT."""

import re
from functools import lru_cache

from prefect_digest.memory import cedict
from prefect_digest.memory.words import STOP_WORDS
from prefect_digest.reports.check.senses import base, senses

# Notes on use, measure words, and the sounds of the words that an entry points to.
_NOTES = re.compile(r"\([^)]*\)|CL:[^/]*|\[[^\]]*\]|\b(?:sb|sth|abbr|variant|surname|lit|fig)\b")
_EMPTY = STOP_WORDS - {"new", "all", "more", "most", "only", "some", "many", "few", "again", "other", "make"}


def _glosses(word: str) -> list[str]:
    return _NOTES.sub("", "".join(cedict.entries(word))).lower().split("/")


@lru_cache(maxsize=5000)
def meanings(word: str) -> frozenset[str]:
    """The senses of each English word in its entry."""
    english = [each for each in re.findall("[a-z]{2,}", " ".join(_glosses(word))) if each not in _EMPTY]
    return senses(word).union(*(senses(base(each)) for each in english))


def covers(*languages: str | None) -> bool:
    return {language or "en" for language in languages} == {"en", "zh"}


def translates(one: str, other: str) -> bool:
    chinese, english = (other, one) if one.isascii() else (one, other)
    return not meanings(chinese).isdisjoint(senses(base(english)))


def is_spelt_with(chinese: str, english: str) -> bool:
    """Whether one of its characters means just that, as 探 in 探测 means "to explore"."""
    words = (gloss.strip().removeprefix("to ") for character in chinese for gloss in _glosses(character))
    return any(not senses(base(word)).isdisjoint(senses(base(english))) for word in words if word)
