"""Following a claim through its evidence, term by term.

A claim is supported if each of its terms is one of the evidence's, and each step from one to the next skips
nothing that would change who did what.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from prefect_digest.reports.check import grammar, roles_chinese, roles_english
from prefect_digest.reports.check.outline import Outline, outline
from prefect_digest.reports.check.reading import Sentence
from prefect_digest.reports.check.route import Place, Route
from prefect_digest.reports.check.senses import bases, synonyms_of
from prefect_digest.reports.check.terms import Term, is_slight

_MOST_STEPS = 2000
_ROW = re.compile(r"[^:,.]{1,40}: (?:\S+|.*, [^:,]{1,40}: .*)(?<![.。])")
_LIGHT = bases(grammar.LIGHT)


@dataclass(frozen=True)
class Trace:
    claim: Outline
    strange: list[str]
    """The claim's words that are not the evidence's."""
    route: Route | None = None
    stuck: str = ""
    """Where no sound step was left."""


def trace(written: Sentence, evidence: Outline) -> Trace:
    claim = outline(written, frozenset(term.key for term in evidence.terms if term.role == "verb"))
    found = list(_with_places(claim, evidence))
    if strange := [term.text for term, places in found if not places]:
        return Trace(claim, strange)
    own = [term for term, _ in found]
    used = frozenset(at for _, places in found for first, last in places for at in range(first, last + 1))
    are_kept = _judge(own, evidence, used)
    waiting, furthest = [Route(own, evidence.terms, used)], 0
    for _ in range(_MOST_STEPS):
        if not waiting:
            break
        route = waiting.pop()
        done = len(route.places)
        if done == len(own):
            return Trace(claim, [], route)
        furthest = max(furthest, done)
        last = route.places[-1].last if route.places else -1
        # The nearest place ahead is tried first.
        for place in sorted(found[done][1], key=lambda each: (each.first <= last, each.first), reverse=True):
            if are_kept(longer := route.through(place)):
                waiting.append(longer)
    words = own[max(furthest - 2, 0) : furthest + 1]
    return Trace(claim, [], stuck=written.text[min(w.start for w in words) : max(w.end for w in words)])


def _judge(own: list[Term], evidence: Outline, used: frozenset[int]) -> Callable[[Route], bool]:
    if _ROW.fullmatch(evidence.sentence.text):
        return _keeps_the_cells
    if evidence.sentence.language in ("zh", "ja"):
        return roles_chinese.are_kept
    return roles_english.Roles(own, evidence.terms, used).are_kept


def _keeps_the_cells(route: Route) -> bool:
    """In a row such as "region: North, orders: 5" order is nothing, but a number must keep its label."""
    if len(route.places) < 2 or route.previous.role != "number" or route.term.before:
        return True
    number, label = route.step
    value = next((at for at, each in enumerate(route.given) if at > label and "," in each.before), number)
    return value == number or label == number + 1 or route.given[value].role != "number"


def _with_places(claim: Outline, evidence: Outline) -> Iterator[tuple[Term, list[Place]]]:
    carried: tuple[str, ...] = ()
    for term, following in zip(claim.terms, [*claim.terms[1:], None], strict=False):
        places = _places(term, evidence)
        if not places and following and term.key == "at least" and _is_rounded_down(following, evidence):
            carried = term.before
        elif not places and term.key in _LIGHT and following:
            carried = (*term.before, "is")
        elif not places and not term.text.isascii() and not term.quantities:
            yield from _in_parts(term, evidence)
        else:
            yield replace(term, before=carried + term.before), places
            carried = ()


def _places(term: Term, evidence: Outline) -> list[Place]:
    places = [Place(at, at) for at, given in enumerate(evidence.terms) if term.stands_for(given)]
    if not term.quantities:
        places += _initials(term, evidence) if term.text.isascii() else _characters(term, evidence)
    return list(dict.fromkeys(places))


def _in_parts(term: Term, evidence: Outline) -> list[tuple[Term, list[Place]]]:
    """The segmenter may join words that the evidence has apart, as 徐玉玉案 joins a name and 案."""
    if is_slight(term.text) or any(
        each in evidence.sentence.text for each in (term.text, *synonyms_of(term.text))
    ):
        return []
    for cut in range(len(term.text) - 1, 0, -1):
        first = replace(term, text=term.text[:cut], key=term.text[:cut])
        rest = replace(term, text=term.text[cut:], key=term.text[cut:], before=())
        parts = [(part, _places(part, evidence)) for part in (first, rest) if not is_slight(part.text)]
        if all(places for _, places in parts) and (len(term.text) > 2 or len(parts) < 2):
            return parts
    return [(term, [])]


def _is_rounded_down(number: Term, evidence: Outline) -> bool:
    return any(
        number.stands_for(given) and given.quantities[0].value > number.quantities[0].value
        for given in evidence.terms
    )


def _initials(term: Term, evidence: Outline) -> Iterator[Place]:
    """Where the evidence spells out an abbreviation, or writes a word in two parts."""
    for first in range(len(evidence.terms)):
        run = evidence.terms[first : first + len(term.text)]
        if len(run) > 1 and term.text == "".join(each.text[0] for each in run):
            yield Place(first, first + len(run) - 1)
        elif len(run) > 1 and term.key == run[0].text.lower() + run[1].key:
            yield Place(first, first + 1)


def _characters(term: Term, evidence: Outline) -> Iterator[Place]:
    """Where the evidence has a Chinese word, whole or with characters between, as 中级法院 has 中院."""
    between = "[^,。;、不未没无非]{0,2}?" if len(term.text) > 1 else ""
    pattern = "|".join([between.join(map(re.escape, term.text)), *synonyms_of(term.text)])
    for match in re.finditer(pattern, evidence.sentence.text):
        covered = [
            at
            for at, each in enumerate(evidence.terms)
            if each.start < match.end() and match.start() < each.end
        ]
        if covered:
            yield Place(covered[0], covered[-1])
