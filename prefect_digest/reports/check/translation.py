"""What can be compared between a claim and evidence in another language."""

import re
from collections.abc import Iterator
from itertools import combinations

from prefect_digest.reports.check import dictionary, grammar, vocabulary
from prefect_digest.reports.check.names import BRACKETED, bracketed_names
from prefect_digest.reports.check.omissions import HEDGES, NARROWERS, hedges_in
from prefect_digest.reports.check.outline import Outline
from prefect_digest.reports.check.senses import base, bases, senses
from prefect_digest.reports.check.terms import FUTURE, Term, is_slight, links

_LONGEST_WORD, _MOST_GLOSSES = 4, 3
_TRANSLATORS_WORDS = bases(grammar.TRANSLATORS_WORDS)
_GRAVE = bases(vocabulary.GRAVE)
_COMPOUND = re.compile(r"(super|smart|micro|cyber)(\w{3,})")
_TURNED = {"被", "by", "from"}


def strange_words(claim: Outline, evidence: Outline) -> list[str]:
    """The claim's words that nothing ties to the evidence's. For Chinese and English.

    A few that the dictionary lacks may carry the evidence's word in brackets, as names do.
    """
    unknown = _unknown(claim, evidence)
    glossed = {term.text for term in unknown if _is_glossed(term, claim, evidence)}
    excused = glossed if _may_be_glossed(claim, unknown) else set()
    return list(dict.fromkeys(term.text for term in unknown if term.text not in excused))


def wanting_a_gloss(claim: Outline, evidence: Outline) -> list[str]:
    """The strange words, if brackets after them could mend that."""
    return strange_words(claim, evidence) if _may_be_glossed(claim, _unknown(claim, evidence)) else []


def untranslated(claim: Outline, evidence: Outline) -> list[Term]:
    return [
        each
        for each in evidence.terms
        if each.role in ("noun", "verb", "adverb") and not _translates(claim, each)
    ]


def _may_be_glossed(claim: Outline, unknown: list[Term]) -> bool:
    most = min(_MOST_GLOSSES, sum(not term.aside for term in claim.terms) // 2)
    return len({term.text for term in unknown}) <= most and not any(term.key in _GRAVE for term in unknown)


def _is_glossed(term: Term, claim: Outline, evidence: Outline) -> bool:
    gloss = BRACKETED.match(claim.sentence.text, term.end)
    return gloss is not None and gloss[1].lower() in {each.text.lower() for each in evidence.terms}


def _unknown(claim: Outline, evidence: Outline) -> list[Term]:
    """Those that the dictionary ties to none of the evidence's, names aside."""
    source = evidence.sentence
    named = [
        span
        for span, spelling in bracketed_names(claim.sentence)
        if spelling.lower() in source.lower and not spelling.islower()
    ]
    hedges = hedges_in(evidence)
    words = [
        term
        for term in claim.terms
        if not (term.quantities or term.aside or term.key == "at least" or term.key in _TRANSLATORS_WORDS)
        and not any(term.start in span or term.end - 1 in span for span in named)
        and not any(term.stands_for(given) for given in evidence.terms)
        and hedges.isdisjoint(HEDGES.get(term.key, ()))
        and not any(
            NARROWERS.get(term.key, set()) & NARROWERS.get(each.key, set()) for each in evidence.terms
        )
    ]
    if claim.sentence.language == "zh":
        english = [base(word.text) for word in source.words]
        # The dictionary has 开放 for "open" and 重新 for "again", but no word for "reopen".
        english += [word.removeprefix("re") for word in english if "重新" in claim.sentence.text]
        english += [
            part for word in english if (joined := _COMPOUND.fullmatch(word)) for part in joined.groups()
        ]
        given = frozenset().union(*map(senses, english), *(dictionary.family(w.text) for w in source.words))
        strange = [term for term in words if not _is_meant(term, claim.sentence.text, given)]
    else:
        sizes = range(1, _LONGEST_WORD + 1)
        parts = {source.text[at : at + size] for at in range(len(source.text)) for size in sizes}
        given = frozenset().union(*map(dictionary.meanings, parts))
        strange = [
            term
            for term in words
            if term.role != "name"
            and term.text.lower() not in source.lower
            and given.isdisjoint(senses(term.key) | dictionary.family(term.text))
        ]
    # A word that the dictionary does not give may still render one that is otherwise left untranslated.
    left = untranslated(claim, evidence) if strange else []
    return [term for term in strange if not any(_is_spelt_with(term, each) for each in left)]


def _is_spelt_with(one: Term, other: Term) -> bool:
    chinese, english = (other, one) if one.text.isascii() else (one, other)
    return dictionary.is_spelt_with(chinese.text, english.text)


def _is_meant(term: Term, text: str, given: frozenset[str]) -> bool:
    """By itself, as part of a longer word that the segmenter missed, or by its parts."""
    if term.text.isascii():
        return not given.isdisjoint(senses(term.key))
    around = {
        text[start:end]
        for start in range(max(term.start - 2, 0), term.start + 1)
        for end in range(term.end, term.end + 3)
    }
    if any(not given.isdisjoint(dictionary.meanings(each)) for each in around):
        return True
    return len(term.text) <= 2 * _LONGEST_WORD and _by_parts(term.text, given)


def _by_parts(word: str, given: frozenset[str]) -> bool:
    if is_slight(word) or word in _TRANSLATORS_WORDS or not given.isdisjoint(dictionary.meanings(word)):
        return True
    return any(_by_parts(word[:cut], given) and _by_parts(word[cut:], given) for cut in range(1, len(word)))


def grave_words(claim: Outline, evidence: Outline) -> list[str]:
    return [
        term.text
        for term in claim.terms
        if term.key in _GRAVE and not any(term.stands_for(given) for given in evidence.terms)
    ]


def dropped_hedges(claim: Outline, evidence: Outline) -> Iterator[str]:
    """Hedges on a verb that the claim gives with none, and a future that it gives as past."""
    stated = hedges_in(claim)
    own = {word for term in claim.terms for word in term.before}
    for at, term in enumerate(evidence.terms):
        governed = next(
            (each for each in evidence.terms[at:] if each.role == "verb" and each is not term), None
        )
        if term.role == "verb" and not stated and _translates(claim, term):
            yield from (word for word in term.before if base(word) in HEDGES)
            ahead = "will" in term.before or evidence.sentence.text.endswith(("将", "将被"), 0, term.start)
            if ahead and not own & FUTURE and own & {"已", "已经", "了", "has", "have"}:
                yield "will" if term.text.isascii() else "将"
        near = governed and governed.segment == term.segment and evidence.terms.index(governed) <= at + 2
        is_lost = term.key in HEDGES and term.role != "name" and not stated and not _translates(claim, term)
        is_lost &= not evidence.sentence.lower.startswith("in order to", max(term.start - 3, 0))
        if (
            is_lost
            and governed
            and near
            and any(_translates(claim, each) for each in evidence.terms[at + 1 : at + 4])
        ):
            yield term.text


def _translates(claim: Outline, given: Term) -> bool:
    return any(_alike(term, given) for term in claim.terms)


def _alike(one: Term, other: Term) -> bool:
    if one.stands_for(other) or one.quantities or other.quantities:
        return one.stands_for(other)
    return dictionary.translates(one.text, other.text)


def _names(claim: Outline, evidence: Outline) -> list[tuple[Term, Term]]:
    """Each name of the claim that the evidence has just once, with its place there."""
    pairs = []
    for term in claim.terms:
        if term.role == "name" or term.aside:
            spelt = [match.start() for match in re.finditer(re.escape(term.text), evidence.sentence.text)]
            places = [
                given
                for given in evidence.terms
                if (term.role == "name" and term.stands_for(given))
                or any(given.start <= at < given.end for at in spelt)
            ]
            pairs += [(term, places[0])] if len(places) == 1 else []
    return pairs


def _marks(sentence: Outline, one: Term, other: Term) -> set[str]:
    low, high = sorted((one.start, other.start))
    return {link for each in sentence.terms if low < each.start <= high for link in links(each.before)}


def _acts(sentence: Outline, doer: Term, other: Term) -> bool:
    """Whether the first name is a subject, and the second comes in what it does."""
    between = [each for each in sentence.terms if doer.start < each.start <= other.start]
    own = next(
        (each for each in reversed(sentence.terms) if each.start <= doer.start and not each.aside), doer
    )
    clause = [each for each in sentence.terms if each.segment == doer.segment and each.start < own.start]
    return (
        not any(each.role == "verb" and not each.says for each in clause)
        and not links(own.lead[-1:])
        and any((each.role == "verb" and not each.says) or "对" in links(each.before) for each in between)
        and not any(each.says for each in between)
    )


def swapped(claim: Outline, evidence: Outline) -> Iterator[str]:
    """Two names that have changed places, or a number given to another name."""
    names = _names(claim, evidence)
    for (first, its), (second, other) in combinations(names, 2):
        turned = bool(_marks(claim, first, second) & _TURNED) != bool(_marks(evidence, its, other) & _TURNED)
        if (
            other.start < its.start
            and not turned
            and _acts(evidence, other, its)
            and _acts(claim, first, second)
        ):
            yield f"{first.text}, {second.text}"
    for number in (term for term in claim.terms if term.role == "number"):
        places = [given for given in evidence.terms if number.stands_for(given)]
        own = [given for term, given in names if term.segment == number.segment and term.start < number.start]
        elsewhere = [given for term, given in names if term.segment != number.segment]
        if len(places) == 1 and own:
            segment = places[0].segment
            if segment not in {each.segment for each in own} and segment in {
                each.segment for each in elsewhere
            }:
                yield number.text
