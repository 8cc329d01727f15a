"""What a Chinese word means in English, from CC-CEDICT."""

import re
from functools import lru_cache

from prefect_digest.memory import cedict
from prefect_digest.memory.words import STOP_WORDS
from prefect_digest.reports.check.senses import base, senses

# Notes on use, measure words, and the sounds of the words that an entry points to.
_NOTES = re.compile(r"\([^)]*\)|CL:[^/]*|\[[^\]]*\]|\b(?:sb|sth|abbr|variant|surname|lit|fig)\b")
_ENDING = re.compile(r"(?<=\w{5})(?:er|or|ial|ity|iv|i?est|ous)$")
_KIND_OF_PLACE = re.compile(r",| (?:sub-?provincial|prefecture|province|county)\b")
_EMPTY = STOP_WORDS - {"new", "all", "more", "most", "only", "some", "many", "few", "again", "other", "make"}


def _glosses(word: str) -> list[str]:
    return _NOTES.sub("", "".join(cedict.entries(word))).lower().split("/")


@lru_cache(maxsize=5000)
def meanings(word: str) -> frozenset[str]:
    """The senses of each English word in its entry."""
    english = [each for each in re.findall("[a-z]{2,}", " ".join(_glosses(word))) if each not in _EMPTY]
    return senses(word).union(*map(family, english))


def family(english: str) -> frozenset[str]:
    """Its senses and its root. Chinese has one word for "research" and "researcher"."""
    key = base(english)
    return senses(key) | {_ENDING.sub("", key).removesuffix("e")}


def covers(*languages: str | None) -> bool:
    return {language or "en" for language in languages} == {"en", "zh"}


def translates(one: str, other: str) -> bool:
    chinese, english = (other, one) if one.isascii() else (one, other)
    return not meanings(chinese).isdisjoint(family(english))


def is_common_noun(chinese: str) -> bool:
    """The segmenter takes 海滩, a beach, for a place. The dictionary gives names a capital."""
    entries = cedict.entries(chinese)
    return bool(entries) and all(entry.partition("/")[0].islower() for entry in entries)


def is_named(chinese: str, english: str) -> bool:
    """Whether an entry gives just that name, as in "Panama" or "Vermont, US state"."""
    return any(_KIND_OF_PLACE.split(gloss)[0].strip() == english.lower() for gloss in _glosses(chinese))


def is_spelt_with(chinese: str, english: str) -> bool:
    """Whether one of its characters means just that, as 探 in 探测 means "to explore"."""
    words = (gloss.strip().removeprefix("to ") for character in chinese for gloss in _glosses(character))
    return any(not senses(base(word)).isdisjoint(senses(base(english))) for word in words if word)
