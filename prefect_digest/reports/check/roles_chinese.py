"""Whether a Chinese claim gives each word the part that it has in the evidence."""

from prefect_digest.reports.check.route import Route
from prefect_digest.reports.check.terms import FUTURE, Term, links

# They say who does what to whom, so they may be neither added nor lost.
_ROLES = {"被", "对", "by", "把", "with", "from", "than"}
_OPEN_A_CLAUSE = {"because", "despite"}
_DONE = {"已", "已经", "曾"}


def are_kept(route: Route) -> bool:
    """Whether the route's last step keeps them."""
    term, end = route.term, route.places[-1].first
    reached = route.given[end]
    clause = [each for each in route.given[: end + 1] if each.segment == reached.segment]
    own = [each for each in route.own[: len(route.places)] if each.segment == term.segment]
    if "被" in links(term.before) - links(_words(route.given)) and "被" not in reached.text:
        return False
    if term.role == "verb" and not _same_tense(own, clause):
        return False
    if links(term.before) - {"in", "for", "被"} - links(_words(route.given)):
        return False
    if len(route.places) == 1:
        return _opens(term, clause)
    start = route.step[0]
    if route.places[-2].first <= end <= start + 1:
        stated, theirs = (links(each.before) & _ROLES for each in (term, reached))
        # 案被延期三个月 loses nothing without its 被: the verb has no object to be mistaken.
        unmarked = (
            theirs == {"被"} and not stated and [t.role for t in route.own[len(route.places) :]] == ["number"]
        )
        return end <= start or stated == theirs or unmarked
    if "," in term.before or route.previous.says:
        return _opens(term, clause) and (end > start or term.role != "verb")
    if "because" in links(term.before) and end > start:
        return "because" in links(_words(clause))
    if end < start:
        between = route.given[end : start + 1]
        if route.previous.role == "verb" and {"将", "把"} & set(_words(clause)) and term.role != "verb":
            return between[0].segment == between[-1].segment  # An object that the evidence puts first.
        if links(term.before) & links(_words(clause)) - _ROLES and "在" not in term.before:
            return True  # A cause or a topic, which the evidence gives first.
        return all(each.role != "verb" and not links(each.before) & _ROLES for each in between[1:]) and (
            between[0].segment == between[-1].segment and len(between) <= 3
        )
    return _may_skip(route)


def _words(terms: list[Term]) -> tuple[str, ...]:
    return tuple(word for each in terms for word in each.before)


def _same_tense(own: list[Term], given: list[Term]) -> bool:
    stated, theirs = set(_words(own)), set(_words(given))
    if theirs & FUTURE:
        ahead = "将" in theirs and (stated & _DONE or given[-1].before[-1:] in (("将",), ("被",)))
        return bool(stated & FUTURE) or not ahead
    return not (stated & FUTURE and theirs & _DONE)


def _opens(term: Term, clause: list[Term]) -> bool:
    """Whether a clause may start here: not with the B of "A 被 B" or "A 向 B"."""
    for each in reversed(clause):
        if marks := links(each.before) & _ROLES:
            return marks <= links(term.before)
        if "的" in each.before or (each.role == "verb" and each is not clause[-1]):
            break
    return not links(term.before) & _ROLES


def _may_skip(route: Route) -> bool:
    term, (start, end) = route.term, route.step
    left, reached = route.given[start], route.given[end]
    tail, middle, head = route.skipped()
    crosses = left.segment != reached.segment
    near = head if crosses else tail
    # What stands before 的 only describes what follows.
    described = max((n for n, each in enumerate([*near, reached]) if "的" in each.before), default=0)
    opening, near = near[:1], near[described:]
    marks = links(term.before) & _ROLES
    last_verb = max((n for n, each in enumerate(near) if each.role == "verb"), default=-1)
    theirs = links(_words([*near[last_verb + 1 :], reached])) & _ROLES
    if not marks <= theirs | links(_words(opening)) or (
        theirs - marks and (term.role != "verb" or "被" in theirs) and "被" not in term.text
    ):
        return False
    if tail and "的" in tail[0].before and left.role != "verb" and term.role == "verb":
        return False  # It is A's father who acts, not A.
    if crosses:
        if left.role == "verb" and tail and term.role != "verb":
            return False  # Its own object is left out.
        subjects = [
            each
            for each in near[:1]
            if each.role in ("name", "noun", "number") and links(each.before) <= _OPEN_A_CLAUSE
        ]
        others = [each for each in middle if each.role == "name" and each.before == (",",)]
        in_the_subject = term.role not in ("verb", "adverb") and last_verb < 0 and not term.before
        in_the_subject &= not (tail and any(each.role == "number" for each in head))
        return in_the_subject or not (subjects or others)
    if last_verb < 0:
        return not (term.role == "verb" and left.role == "verb" and any(each.role == "name" for each in near))
    has_object = last_verb < len(near) - 1
    if term.role == "verb":
        return not has_object or any(links(each.before) for each in opening) or bool(links(term.before))
    return (
        bool(links(term.before))
        or left.role != "verb"
        or all(len(each.text) == 1 for each in near if each.role == "verb")
    )
