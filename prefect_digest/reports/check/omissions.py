"""What a claim may not leave out: a hedge, a condition, a speaker or a narrowing word."""

import re
from collections.abc import Iterator

from prefect_digest.reports.check import grammar
from prefect_digest.reports.check.outline import Outline
from prefect_digest.reports.check.route import Route
from prefect_digest.reports.check.senses import base, bases, grouped
from prefect_digest.reports.check.terms import Term, links

HEDGES, NARROWERS = grouped(grammar.HEDGES), grouped(grammar.NARROWERS)
_QUOTED = re.compile(r'“[^”]{25,}”|"[^"]{25,}"')
_OWN_WORD = bases("say tell write argue insist 表示 称 说")
_INTENTIONS = bases("plan set_to 计划 拟 定于")
_DOUBTING_ADJECTIVES = bases("alleged apparent possible potential suspected purported")
_STRONG = re.compile(r"\b(?:never|must|should)\b")
_PEOPLE = re.compile(
    r"(?:[eo]r|ist|[ae]nt|an|ee|ult|im|girl|boy|zen|ine|troop|staff)s?\b|men\b|child|dead|death"
)


def hedges_in(sentence: Outline) -> set[str]:
    """The groups of all its hedges."""
    words = {base(word) for term in sentence.terms for word in (term.key, *term.before)}
    # The segmenter joins a hedge of one character to its neighbour, as in 前须 or 或致.
    words |= set("须或拟") & set(sentence.sentence.text)
    return {group for word in words for group in HEDGES.get(word, ())}


def dropped(claim: Outline, evidence: Outline, route: Route) -> Iterator[str]:
    yield from _hedges(claim, route)
    yield from _narrowers(claim, route)
    yield from _negations(claim, evidence, route)
    if not any(term.says for term in claim.terms):
        yield from _speakers(claim, evidence, route)


def overstated(claim: Outline, evidence: Outline) -> Iterator[str]:
    """Small words that say more than the evidence does, though no term is new."""
    for word in _STRONG.findall(claim.sentence.lower):
        if word not in evidence.sentence.lower and hedges_in(evidence).isdisjoint(HEDGES.get(word, ())):
            yield word
    for number in (term for term in claim.terms if term.role == "number"):
        counted = [
            evidence.terms[at + 1]
            for at, given in enumerate(evidence.terms[:-1])
            if number.stands_for(given) and evidence.terms[at + 1].phrase == given.phrase
        ]
        of_people = (
            claim.sentence.lower.startswith(" people", number.end) and "people" not in evidence.sentence.lower
        )
        if (
            of_people
            and counted
            and not _PEOPLE.search(evidence.sentence.lower, counted[0].start, counted[0].end + 20)
        ):
            yield "people"


def _hedges(claim: Outline, route: Route) -> Iterator[str]:
    stated = hedges_in(claim)
    attributed = any(term.says for term in claim.terms)
    future = any(word in ("will", "to", "将") for term in claim.terms for word in term.before)

    def is_lost(word: str) -> bool:
        return word in HEDGES and stated.isdisjoint(HEDGES[word])

    for at, term in enumerate(route.given):
        yield from (word for word in term.before if is_lost(base(word)) and _asserts_from(route, at))
        excused = (attributed and term.says) or (future and term.key in _INTENTIONS) or term.role == "name"
        if at not in route.kept and is_lost(term.key) and not excused and _governs(route, at):
            yield term.text


def _scope(terms: list[Term], first: int) -> list[int]:
    """From that term to the end of its clause."""
    return [at for at in range(first, len(terms)) if terms[at].segment == terms[first].segment]


def _asserts_from(route: Route, first: int) -> bool:
    """Whether the claim has that term, or a verb of the rest of its clause."""
    scope = _scope(route.given, first)
    has_it = bool(scope) and first in route.kept and not links(route.given[first].before)
    return has_it or any(route.given[at].asserts and at in route.kept for at in scope)


def _governs(route: Route, at: int) -> bool:
    """Whether the claim gives what the hedge there only puts forward."""
    hedge, following = route.given[at], route.given[at + 1 : at + 2]
    if "if" in HEDGES[hedge.key] and hedge.key != "是否" and route.given[at - 1].key != "even":
        return any(route.given[n].asserts for n in route.kept)  # Neither half of a condition is a fact.
    if not following or (following[0].segment != hedge.segment and not hedge.says):
        return False
    takes_a_clause = hedge.key == "if" or not {"to", "that"}.isdisjoint(following[0].before)
    if hedge.role == "noun" and hedge.text.isascii() and not takes_a_clause:
        return at + 1 in route.kept and hedge.key in _DOUBTING_ADJECTIVES
    return _asserts_from(route, at + 1)


def _narrowers(claim: Outline, route: Route) -> Iterator[str]:
    stated = {group for term in claim.terms for group in NARROWERS.get(term.key, ())}
    for at, term in enumerate(route.given):
        if at not in route.kept and at + 1 in route.kept and NARROWERS.get(term.key, frozenset()) - stated:
            yield term.text


def _speakers(claim: Outline, evidence: Outline, route: Route) -> Iterator[str]:
    """What is only someone's word may not be given as fact."""
    for at, term in enumerate(route.given):
        if term.role == "verb" and term.key in _OWN_WORD and _is_hearsay(route, at):
            yield term.text
    kept = [route.given[at] for at in route.kept]
    for quotation in _QUOTED.finditer(evidence.sentence.text):
        all_inside = all(quotation.start() < each.start < quotation.end() for each in kept)
        if all_inside and any(each.asserts for each in kept) and not _QUOTED.search(claim.sentence.text):
            yield "speaker"


def _is_hearsay(route: Route, at: int) -> bool:
    """Whether the speaker is named, and does not speak of themselves."""
    verb, earlier = route.given[at], route.given[:at]
    speaker = [n for n, each in enumerate(earlier) if each.segment == verb.segment]
    if "who" in verb.before and earlier:
        speaker = [n for n, each in enumerate(earlier) if each.phrase == earlier[-1].phrase]
    speaker = speaker or [n for n, each in enumerate(earlier) if each.segment == 0]
    if (
        not speaker
        or not route.kept.isdisjoint(speaker)
        or (max(route.kept) < at and not verb.text.isascii())
    ):
        return False
    head = [earlier[n] for n in speaker if earlier[n].phrase == earlier[speaker[0]].phrase][-1]
    # A first word has a capital anyway, but with no article before it, only a name is in the singular.
    return head.role == "name" or (
        head.start == 0 and head.text.istitle() and not head.text.endswith(("s", "ice"))
    )


def _negations(claim: Outline, evidence: Outline, route: Route) -> Iterator[str]:
    """A "not" reaches further than its own verb, as in "does not expect that it will close"."""
    if any(word.kind == "negation" for word in claim.sentence.words):
        return
    for word in (each for each in evidence.sentence.words if each.kind == "negation" and not each.chinese):
        first = sum(each.start < word.end for each in route.given)
        for at in _scope(route.given, first)[1:]:
            before = route.given[at].before
            if {"and", "who", "which"} & set(before) or links(before) - {"to", "in"}:
                break
            if route.given[at].asserts and at in route.kept:
                yield word.text
