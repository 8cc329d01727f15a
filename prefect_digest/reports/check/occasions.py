"""Whether a claim gives each day and hour to the event that has it in the evidence."""

import re
from collections.abc import Iterator

from prefect_digest.reports.check.outline import Outline
from prefect_digest.reports.check.route import Route
from prefect_digest.reports.check.terms import Term, links

_BOUNDS = {"since", "until", "before", "after", "by", "from"}
_RANGE = re.compile(r"\W*(?:to\b|through|and\b|[至到–-])")


def misplaced_times(claim: Outline, evidence: Outline, route: Route) -> Iterator[str]:
    for time in claim.times:
        if candidates := [given for given in evidence.times if time.stands_for(given)]:
            if not any(
                _same_bound(time, each) and _same_event(time, each, evidence, route) for each in candidates
            ):
                yield time.text
        elif not (time.quantities or evidence.times or time.text.lower() in evidence.sentence.lower):
            yield time.text


def _same_bound(time: Term, given: Term) -> bool:
    """Not so "until May" for "in May"."""
    own, theirs = (links(each.before[-2:]) & _BOUNDS for each in (time, given))
    return own == theirs or own | theirs <= {"from", "since"} or not time.text.isascii()


def _same_event(time: Term, given: Term, evidence: Outline, route: Route) -> bool:
    passed = sum(each.start < time.start for each in route.own)
    verbs = [n for n, each in enumerate(route.own) if each.asserts]
    # An English time follows its verb unless it opens the sentence. A Chinese one comes first.
    earlier = [n for n in verbs if n < passed and time.text.isascii()]
    deed = next(iter(earlier[-1:] + [n for n in verbs if n >= passed]), max(passed - 1, 0))
    if _reaches(given, route.source(deed), evidence):
        return True
    neighbours = (route.source(n) for n in (passed - 1, passed) if 0 <= n < len(route.own))
    return any(
        abs(each.start - given.end) < 2 or 0 <= given.start - each.end < 5
        for each in neighbours
        if each.segment == given.segment and each.role != "verb"
    )


def _reaches(time: Term, deed: Term, evidence: Outline) -> bool:
    low, high = sorted((time.start, deed.start))
    kinds = {each.dimension for each in time.quantities[:1]}
    for rival in evidence.times:
        alike = rival.quantities and rival.quantities[0].dimension in kinds and not rival.aside
        in_a_range = _RANGE.match(evidence.sentence.text, min(time.end, rival.end))
        if alike and low < rival.start < high and not in_a_range:
            return False
    if time.start > deed.start:
        return time.segment == deed.segment or not any(
            low < t.start < high and t.asserts for t in evidence.terms
        )
    # In "said on Monday that fares will rise", it is the saying that has a day.
    nearest = next((each for each in reversed(evidence.terms) if each.start < time.start), None)
    return not (nearest and nearest.says and nearest.segment == time.segment and time.text.isascii())
