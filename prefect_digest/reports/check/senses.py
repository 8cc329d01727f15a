"""What a word can mean, so that two words can be compared: its base form, its root and its synonyms."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from prefect_digest.memory.words import stem
from prefect_digest.reports.check import grammar, synonyms, vocabulary


def _forms(listing: str) -> dict[str, str]:
    pairs = (entry.split(":") for entry in listing.split())
    return {form: plain for plain, forms in pairs for form in forms.split(",")}


IRREGULAR = _forms(grammar.IRREGULAR)
_PLAIN = IRREGULAR | _forms(grammar.IRREGULAR_NOUNS)
_DEGREES = {
    "biggest": "largest",
    "最大": "largest",
    "最小": "smallest",
    "最高": "highest",
    "最低": "lowest",
    "bigger": "larger",
    "suspicion": "suspect",
    "pressur": "press",
}
_ADVERB = re.compile(r"(?<=bl)y$|(?<=\w{3})e?ly$")
# Endings that turn a word into another part of speech and leave its meaning.
_DERIVED = re.compile(r"(?<=\w{4})(?:ation|at|ion|ment|ally|al|ly|ness|anc|ens|ur)$")


def base(phrase: str) -> str:
    """One spelling for all inflections: "went up" and "goes up" give "go up"."""
    return " ".join(stem(_PLAIN.get(word, word)) for word in phrase.lower().split())


def bases(listing: str) -> frozenset[str]:
    return frozenset(map(base, vocabulary.entries(listing)))


def grouped(listing: str, spelling: Callable[[str], str] = base) -> dict[str, frozenset[str]]:
    """For each word, the groups that it is in, each known by its first word."""
    found: dict[str, frozenset[str]] = {}
    for group in vocabulary.groups(listing):
        for word in map(spelling, group):
            found[word] = found.get(word, frozenset()) | {group[0]}
    return found


@cache
def _kin() -> dict[str, set[str]]:
    alike: dict[str, set[str]] = {}
    for number, group in enumerate(vocabulary.groups(synonyms.ALIKE)):
        for word in group:
            alike.setdefault(base(word), set()).add(f"#{number}")
    return alike


_MILDER = grouped(synonyms.MILDER, base)


@lru_cache(maxsize=20_000)
def senses_implied_by(key: str) -> frozenset[str]:
    """Its own, and those of milder words: what has soared has risen."""
    return senses(key).union(*(senses(base(milder)) for milder in _MILDER.get(key, ())))


@lru_cache(maxsize=5000)
def synonyms_of(chinese: str) -> list[str]:
    """Those of two characters or more, to be looked for inside the longer words of a segmenter."""
    own = _kin().get(chinese, set())
    return [word for word, groups in _kin().items() if own & groups and len(word) > 1 and not word.isascii()]


@lru_cache(maxsize=20_000)
def senses(key: str) -> frozenset[str]:
    """Two base forms can replace each other if they share one of these."""
    key = _DEGREES.get(key, key)
    spelling = re.sub(
        "(?<=...)our$",
        "or",
        key.replace("iz", "is").replace("yz", "ys").replace("enc", "ens").replace(" ", ""),
    )
    return frozenset(
        {
            key,
            spelling,
            _ADVERB.sub("", key),
            _DERIVED.sub("", spelling).removesuffix("e"),
            *_kin().get(key, ()),
        }
    )
