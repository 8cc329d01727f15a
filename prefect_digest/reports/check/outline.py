"""A sentence as a row of terms, each with the small words that tie it to the one before."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from prefect_digest.reports.check import grammar
from prefect_digest.reports.check.reading import Sentence
from prefect_digest.reports.check.senses import bases
from prefect_digest.reports.check.terms import DETERMINERS, HARMLESS, JOINERS, LINKS, Term, pieces
from prefect_digest.reports.check.verbs import english_role

_AT_LEAST = bases(grammar.AT_LEAST)
_ONE_OF = re.compile("[一这那该][艘枚场辆架台所座只支条篇次起件个家名位份项种批]")
_BREAK = re.compile(r"[,;:。!?—]|\s-+\s")
_BEFORE_A_NUMBER = {"another", "additional", "further", "extra", "top", "last", "next", "past", "all"}
_OPENS_A_CLAUSE = {"but", "while", "although", "though", "whereas"}


@dataclass(frozen=True)
class Outline:
    sentence: Sentence
    terms: list[Term]
    times: list[Term]
    """Kept apart, since a writer may put them anywhere in their clause."""


def outline(sentence: Sentence, verbs: frozenset[str] = frozenset()) -> Outline:
    """`verbs` are words known to be verbs here, though they look like nouns."""
    terms: list[Term] = []
    times: list[Term] = []
    carried: tuple[str, ...] = ()
    for term in _telling(sentence):
        term = replace(term, before=carried + term.before)
        carried = ()
        if term.role == "time":
            times.append(term)
            describes = bool(term.quantities) and not DETERMINERS.isdisjoint(term.before[-1:])
            carried = tuple(w for w in term.before if describes or not (w in LINKS or w in DETERMINERS))
            continue
        previous = terms[-1] if terms else None
        if term.role == "noun" and term.text.isascii():
            term = replace(term, role=english_role(term, previous, sentence.lower, verbs))
        interrupted = previous and times and times[-1].start > previous.start
        if previous and not interrupted and _goes_on(terms, term):
            terms.append(replace(term, phrase=previous.phrase, lead=previous.lead))
        else:
            terms.append(replace(term, phrase=len(terms), lead=term.before))
    return Outline(sentence, _speakers_first(terms), times)


def _telling(sentence: Sentence) -> Iterator[Term]:
    """The pieces that carry news, each with the joiners and marks before it."""
    text, pending = sentence.text, []
    segment = position = 0
    every = list(pieces(sentence))
    for piece, following in zip(every, [*every[1:], None], strict=False):
        if piece.start < position:
            continue
        gap, position, word = text[position : piece.start], piece.end, piece.text.lower()
        breaks = bool(_BREAK.search(gap)) or word in _OPENS_A_CLAUSE
        marks = {",": breaks, "'s": gap.startswith("'s"), "and": "、" in gap, "(": "(" in gap}
        pending += [mark for mark, present in marks.items() if present]
        segment += breaks
        next_role = following.role if following else None
        if next_role == "number" and (word == "over" or piece.key in _AT_LEAST):
            piece = replace(piece, key="at least", role="adverb")
        elif (next_role == "number" and word in ("about", "some", "around")) or _only_describes(piece, text):
            continue
        elif word in JOINERS and not piece.quantities and not (piece.text.isupper() and word not in "ai"):
            pending.append(word)  # In capitals, US and WHO are no pronouns.
            continue
        elif word in HARMLESS and piece.role != "name" and (piece.text, next_role) != ("New", "name"):
            position += 3 * text.startswith(" of ", position)  # "The number of" owns nothing.
            continue
        aside = text.rfind("(", 0, piece.start) > text.rfind(")", 0, piece.start)
        yield replace(piece, before=tuple(pending), segment=segment, aside=aside)
        pending = []


def _only_describes(piece: Term, text: str) -> bool:
    """A Chinese article, or a part of "would-be", which is no verb."""
    if piece.text in ("would", "be"):
        return "would-be" in text[max(piece.start - 6, 0) : piece.end + 3]
    return not piece.quantities and bool(_ONE_OF.fullmatch(piece.text))


def _goes_on(terms: list[Term], term: Term) -> bool:
    """Whether the term is in the phrase of the one before."""
    previous = terms[-1]
    if set(term.before) - {"'s", "的"} or previous.role == "verb" or "if" in (previous.key, term.key):
        return False
    if term.role == "verb":
        return previous.role == "adverb" and (len(terms) == 1 or terms[-2].phrase != previous.phrase)
    if term.role == "adverb":
        return previous.role == "adverb" or not term.text.isascii()
    follows_a_noun = previous.role == "noun" and previous.text.islower() and term.start > previous.end
    return not (term.role == "number" and follows_a_noun and previous.text not in _BEFORE_A_NUMBER)


def _speakers_first(terms: list[Term]) -> list[Term]:
    """With "according to X" and ", said X" turned into "X said"."""
    ordered = list(terms)
    for at, term in enumerate(terms):
        speaker = [each for each in terms[at + 1 :] if each.segment == term.segment]
        is_a_clause = any(each.asserts or {"that", "there"} & set(each.before) for each in speaker)
        inverted = term.key in ("say", "stat") and term.before == (",",) and not is_a_clause
        if speaker and (term.key == "accord to" or inverted):
            moved = [
                replace(each, lead=(",",)) if each.phrase == speaker[0].phrase else each for each in speaker
            ]
            moved[0] = replace(moved[0], before=(",",))
            ordered[at : at + len(speaker) + 1] = [*moved, replace(term, before=(), lead=())]
    return ordered
