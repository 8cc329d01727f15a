"""The units that the check compares: a word or set phrase, with its part of speech."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from prefect_digest.reports.check import grammar, synonyms
from prefect_digest.reports.check.quantities import CALENDAR, Quantity, supports
from prefect_digest.reports.check.reading import Sentence, Word
from prefect_digest.reports.check.senses import base, bases, grouped, senses, senses_implied_by
from prefect_digest.reports.check.vocabulary import entries

Role = Literal["noun", "name", "number", "time", "verb", "adverb"]

LINKS = grouped(grammar.LINKS, str.lower)
SAYING, SPEAKING = bases(grammar.SAYING), bases(grammar.SPEAKING)
FUTURE = frozenset(grammar.FUTURE.split())
MODALS = frozenset({"may", "might", "could", "can", "should", "must"})
BE = frozenset({"be", "is", "are", "was", "were", "been", "being"})
AUXILIARIES = BE | MODALS | {"has", "have", "had", "do", "does", "did", "will", "would"}
DETERMINERS = frozenset({"a", "an", "the", "its", "his", "her", "their", "our", "my", "'s"})
PRONOUNS = frozenset({"it", "he", "she", "they", "we", "i", "you"})
JOINERS = frozenset(grammar.JOINERS.split()) | FUTURE | MODALS | LINKS.keys()
HARMLESS = frozenset(entries(grammar.HARMLESS))

_DAY_PARTS = frozenset(entries(grammar.DAY_PARTS))
_NAMES = grouped(synonyms.SAME_NAMES)
_LISTINGS = [
    *(synonyms.ALIKE, synonyms.SAME_NAMES, grammar.LINKS, grammar.HARMLESS, grammar.JOINERS, grammar.HEDGES),
    *(grammar.NARROWERS, grammar.AT_LEAST, grammar.SAYING, grammar.DAY_PARTS, grammar.TRANSLATORS_WORDS),
]
_SET_PHRASES = bases(" ".join(_LISTINGS).replace(";", " "))
_LONGEST_PHRASE = 4


@dataclass(frozen=True)
class Term:
    text: str
    start: int
    end: int
    role: Role
    key: str
    """Its base form."""
    before: tuple[str, ...] = ()
    """The joiners, links and marks since the term before."""
    segment: int = 0
    """The same for all terms between two commas."""
    phrase: int = 0
    """The same for a noun and the words that describe it."""
    lead: tuple[str, ...] = ()
    """What stands before its phrase."""
    aside: bool = False
    """It is in brackets."""
    quantities: tuple[Quantity, ...] = field(default=(), compare=False)

    @property
    def says(self) -> bool:
        return self.role == "verb" and (self.key in SAYING or self.key in SPEAKING)

    @property
    def asserts(self) -> bool:
        """It starts what is said of a subject."""
        return self.role == "verb" or not AUXILIARIES.isdisjoint(self.before)

    def stands_for(self, given: "Term") -> bool:
        """Whether a claim may have this where its evidence has that."""
        if self.quantities or given.quantities:
            return any(supports(one, own) for one in given.quantities for own in self.quantities[:1])
        if self.key in SAYING and self.role == "verb" and (given.key in SAYING or given.key in SPEAKING):
            return True
        if self.key in _NAMES and given.key in _NAMES:
            return bool(_NAMES[self.key] & _NAMES[given.key])
        return not senses(self.key).isdisjoint(senses_implied_by(given.key))


def links(words: tuple[str, ...]) -> set[str]:
    """The groups of the links among the words."""
    return {group for word in words for group in LINKS.get(word, ())}


def is_slight(word: str) -> bool:
    """Whether it carries no news."""
    return word in JOINERS or word in HARMLESS


def pieces(sentence: Sentence) -> Iterator[Term]:
    """All its words, with those of a set phrase as one. An English verb is still taken for a noun."""
    words, at = sentence.words, 0
    while at < len(words):
        runs = (words[at : at + size] for size in range(_LONGEST_PHRASE, 1, -1))
        run = next((each for each in runs if _key(each) in _SET_PHRASES), words[at : at + 1])
        at += len(run)
        first, key = run[0], _key(run)
        term = Term(sentence.text[first.start : run[-1].end], first.start, run[-1].end, "noun", key)
        if first.kind == "negation" and len(run) == 1:
            yield from _left_of_a_negation(term)
        elif first.kind == "number" and len(run) == 1:
            own = tuple(each for each in sentence.quantities if each.start == first.start)
            is_year = not own[0].dimension and re.fullmatch(r"(?:19|20)\d\d年?", term.text)
            role: Role = "time" if is_year or own[0].dimension in CALENDAR else "number"
            yield replace(term, role=role, quantities=own)
        else:
            yield replace(term, role=_role(first, term, sentence.titled))


def _left_of_a_negation(term: Term) -> Iterator[Term]:
    """Negation is checked apart, but "won't" is also "will", and "unless" a condition."""
    if term.key == "unless":
        yield replace(term, key="if")
    elif term.key in ("deny", "否认"):
        yield replace(term, role="verb")
    elif auxiliary := re.fullmatch(r"(\w+)n't|(can)not", term.text.lower()):
        yield replace(term, text={"wo": "will", "ca": "can"}.get(auxiliary[1], auxiliary[1] or "can"))
    elif term.text == "不会":
        yield replace(term, text="会")


def _key(run: list[Word]) -> str:
    return base(("" if run[0].chinese else " ").join(word.text for word in run))


def _role(word: Word, term: Term, titled: bool) -> Role:
    if term.text.lower() in _DAY_PARTS:
        return "time"
    if word.chinese:
        if term.key in SAYING | SPEAKING or (word.tag.startswith("v") and word.tag != "vn"):
            return "verb"
        return "name" if word.kind == "name" else "adverb" if word.tag in ("d", "ad") else "noun"
    capital_says_nothing = (titled or word.opens) and word.text.istitle()
    return "name" if term.key in _NAMES or (word.kind == "name" and not capital_says_nothing) else "noun"
