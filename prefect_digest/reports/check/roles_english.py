"""Whether an English claim gives each word the part that it has in the evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from prefect_digest.reports.check import grammar
from prefect_digest.reports.check.clauses import CONTAINERS, Phrase, phrases
from prefect_digest.reports.check.route import Route
from prefect_digest.reports.check.senses import bases, senses
from prefect_digest.reports.check.terms import AUXILIARIES, FUTURE, MODALS, Term

_LOOSE = {"in", "despite"}
_DESCRIBING = {"in", "for", "by", "from", "with", "or", "off"}
_DISTANCES, _IMPLYING = bases(grammar.DISTANCES), bases(grammar.IMPLYING)
_CHANGES = frozenset().union(*map(senses, bases(grammar.CHANGES)))


@dataclass(frozen=True)
class _Demand:
    terms: tuple[int, ...]
    """Of the claim."""
    holds: Callable[..., bool]
    """Given where they are in the evidence."""


class Roles:
    def __init__(self, own: list[Term], given: list[Term], used: frozenset[int]) -> None:
        self.given, self.used = given, used
        self.phrases = phrases(given)
        self.at = {index: phrase for phrase in self.phrases for index in phrase.indexes}
        self.demands = list(self._demands(own))
        # Where the evidence would fail against itself it is misread, and so is a claim that copies it.
        self.misread = {each.terms for each in self._demands(given) if not each.holds(*each.terms)}

    def are_kept(self, route: Route) -> bool:
        """Whether all holds that can be told once the route has come this far."""
        last = len(route.places) - 1
        due = (
            (demand, tuple(route.places[each].last for each in demand.terms))
            for demand in self.demands
            if max(demand.terms) == last
        )
        return all(
            demand.holds(*places) or (len(places) > 1 and places in self.misread) for demand, places in due
        )

    def _demands(self, own: list[Term]) -> Iterator[_Demand]:
        claim = phrases(own)
        subjects = [subject for phrase in claim for subject in phrase.subjects]
        for earlier, phrase in zip([None, *claim], claim, strict=False):
            head = phrase.head
            words = [n for n in phrase.indexes if own[n].role != "adverb"]
            # In "former Orbis and Tallow staff", both names describe the staff.
            joint = next((each for each in claim if each.mate is phrase and "and" in each.lead), phrase)
            if own[head].role == joint.terms[0].role == "name" and joint.terms[-1].role == "noun":
                words += [joint.head] * any(own[n].role == "noun" for n in words)
            yield from (_Demand((n, words[-1]), self._describes) for n in words[:-1])
            if phrase.asserts:
                yield _Demand((head,), partial(self._same_standing, phrase))
                has_object = any(
                    each.owner is phrase and not each.links and not each.opens and each.terms[0].key != "if"
                    for each in claim[claim.index(phrase) + 1 :][:1]
                )
                if phrase.subjects:
                    yield from self._subject_demands(phrase, has_object)
                if (
                    phrase.owner
                    and earlier
                    and (earlier is phrase.owner or phrase.links or phrase.owner.terms[-1].says)
                ):
                    yield _Demand((phrase.owner.head, head), partial(self._continues, phrase))
            if phrase.is_verb:
                continue
            yield _Demand((head,), partial(self._keeps_its_noun, own[head]))
            first = phrase.mates[-1]
            before = claim[claim.index(first) - 1] if first is not claim[0] else None
            if phrase.mate and "of" in phrase.lead:
                yield _Demand((head, phrase.mate.head), self._describes)
            elif phrase.asserts:
                continue
            elif any(each in subjects for each in phrase.mates) and (
                first.opens or "," in first.lead or not before or not before.is_verb or before.terms[-1].says
            ):
                yield _Demand((head,), partial(self._opens_alike, first))
            elif before is None:
                verb = next((each for each in claim if each.asserts), phrase)
                yield _Demand((head, verb.head, verb.head), partial(self._hangs, first))
            elif before.is_verb and not first.links and phrase.terms[-1].key != "if":
                yield _Demand((head, before.head), partial(self._is_object, before))
            else:
                verb = first.owner or next((each for each in claim if each.asserts), before)
                yield _Demand((head, before.head, verb.head), partial(self._hangs, first))

    def _subject_demands(self, verb: Phrase, has_object: bool) -> Iterator[_Demand]:
        """If the claim can be read in two ways, one of them must hold; "A and B" must hold for both."""
        heads = tuple(each.head for each in verb.subjects)
        joint = any(each.mate in verb.subjects and "and" in each.lead for each in verb.subjects)

        def holds(at: int, *subjects: int) -> bool:
            fits = [self._is_subject(verb, has_object, each, at) for each in subjects]
            # In "A and B staff", A is no subject but says whose.
            whose = (
                joint
                and fits[-1]
                and all(each > subjects[-1] and self._describes(each, subjects[-1]) for each in subjects[:-1])
            )
            return (all(fits) or whose) if joint else any(fits)

        yield _Demand((verb.head, *heads), holds)

    def _between(self, one: int, other: int) -> list[Phrase]:
        low, high = sorted((one, other))
        return [each for each in self.phrases if low < each.indexes[0] <= high]

    def _near(self, one: int, other: int) -> bool:
        return (
            not any(each.is_verb for each in self._between(one, other))
            and not self.at[min(one, other)].is_verb
        )

    def _describes(self, one: int, other: int) -> bool:
        """Whether the first term can describe the second, as "Texas" does in "a Texas law"."""
        if self.at[one] is self.at[other]:
            return True
        if self.at[one].is_verb or self.at[other].is_verb:
            noun, verb = (one, other) if self.at[other].is_verb else (other, one)
            return self._in_clause(noun, verb)
        between = self._between(one, other)
        theirs = {"its", "his", "her", "their"} & set(self.at[other].lead)
        if theirs and any(self._plays(one, each.subjects) for each in self.phrases if each.head < other):
            return True
        if one > other and self._describes_by_a_verb(between):
            return True
        listed = self.at[other] in self.at[one].mates and bool({"and", "or"} & set(self.at[one].lead))
        crossed = {link for each in between for link in each.links} - _DESCRIBING
        apart = any(each.asserts for each in between[:-1]) or not self._near(one, other)
        hangs_on_it = one > other or self.at[one] in self.at[other].mates or self.given[one].role == "number"
        return hangs_on_it and not (apart or crossed or listed)

    @staticmethod
    def _describes_by_a_verb(between: list[Phrase]) -> bool:
        """As "a barge carrying fireworks" is "a fireworks barge"."""
        verb, *rest = between
        hangs = verb.terms[-1].text.endswith("ing") or {"to", "that"} & set(verb.lead)
        plain = all(not each.asserts and each.links <= {"in", "to"} and "," not in each.lead for each in rest)
        return verb.is_verb and bool(hangs) and "," not in verb.lead and plain

    def _keeps_its_noun(self, term: Term, at: int) -> bool:
        """Not so "vaccines" for "vaccine mandates", nor "hospitals" for "the largest hospital"."""
        given, phrase = self.given[at], self.at[at]
        if given.role in ("verb", "adverb", "number"):
            return True
        if term.text.lower() == given.text.lower() + "s" and any(
            each.text.endswith("est") for each in phrase.terms
        ):
            return False
        rest = [n for n in phrase.indexes if n > at and self.given[n].role in ("noun", "name")]
        return not rest or not self.used.isdisjoint(rest) or self._is_slight(self.given[rest[0]])

    @staticmethod
    def _is_slight(term: Term) -> bool:
        return term.key in CONTAINERS or term.text.endswith(("ed", "able", "ible", "iar"))

    def _same_standing(self, own: Phrase, at: int) -> bool:
        """What will, may or is meant to happen has not happened, and the other way round."""
        given = self.at[at]
        if not given.asserts:
            return True
        stated, theirs = set(own.lead), set(given.lead)
        for mine, words in ((own, stated), (given, theirs)):
            if words & {"and", "or"} and not words & AUXILIARIES and mine.owner:
                words |= set(mine.owner.lead)
        governor = given.owner
        depends = "to" in theirs or (given.terms[-1].text.endswith("ing") and not theirs)
        if governor and depends and ("to" in theirs or governor.head == given.indexes[0] - 1):
            if governor.head in self.used:
                return (
                    bool(own.owner) or governor.terms[-1].key in _IMPLYING or bool(stated & (FUTURE | MODALS))
                )
            if governor.terms[-1].key in _IMPLYING:
                return self._same_standing(own, governor.head) if not own.owner else True
            return bool(stated & (FUTURE | MODALS)) and "to" in theirs
        if stated & (FUTURE - {"to"} | MODALS) or ("to" in stated and not own.owner):
            return bool(theirs & (FUTURE | MODALS)) or given.terms[-1].text.endswith("ing")
        return not theirs & (FUTURE | MODALS) or bool(stated & FUTURE) or own.terms[-1].text.endswith("ing")

    def _plays(self, at: int, parts: list[Phrase]) -> bool:
        phrase = self.at[at]
        renamed = any(
            each.mate is phrase and each.lead[:1] == (",",) and "and" not in each.lead for each in parts
        )
        return renamed or any(each in parts for each in phrase.mates)

    def _objects(self, verb: Phrase, link: str | None = None) -> list[Phrase]:
        following = [
            each for each in self.phrases if each.owner is verb and each.head > verb.head and not each.is_verb
        ]
        if link:
            return [each for each in following if link in each.links]
        return [each for each in following[:1] if not each.links - {"in", "with", "out"} or each.counts]

    def _agents(self, verb: Phrase) -> list[Phrase]:
        return self._objects(verb, "by") if verb.passive else verb.subjects

    def _patients(self, verb: Phrase) -> list[Phrase]:
        either_way = verb.passive or (verb.is_participle and not self._objects(verb))
        return self._objects(verb) + (verb.subjects if either_way else [])

    def _is_subject(self, own: Phrase, has_object: bool, at: int, verb_at: int) -> bool:
        verb = self.at[verb_at]
        if not any(each.asserts for each in verb.mates) or (not own.is_verb and verb.is_verb):
            # The evidence has a noun for it: "a test by A" for "A tested".
            owner = verb if verb.is_verb else verb.owner
            return self._describes(at, verb_at) or bool(owner and self._plays(at, owner.subjects))
        if not verb.is_verb:
            return any(self._plays(at, each.subjects) for each in verb.mates) or self.at[at] is verb
        if own.passive:
            return self._plays(at, self._patients(verb))
        changes = not _CHANGES.isdisjoint(senses(own.terms[-1].key))
        either_way = not has_object and (changes or (own.is_participle and AUXILIARIES.isdisjoint(own.lead)))
        return self._plays(at, self._agents(verb) + (self._patients(verb) if either_way else []))

    def _is_object(self, own: Phrase, at: int, verb_at: int) -> bool:
        verb, phrase = self.at[verb_at], self.at[at]
        if not verb.is_verb:
            return self._near(at, verb_at)
        if phrase.is_verb:
            return phrase.owner is verb
        if own.terms[-1].says:
            return phrase.owner is verb or (phrase.owner is None and self._is_said(verb, at))
        changes = not _CHANGES.isdisjoint(senses(own.terms[-1].key)) and not self._objects(verb)
        measure = self.given[at].role == "number" and phrase.owner is verb and phrase.links <= {"by"}
        return measure or self._plays(at, self._patients(verb) + (verb.subjects if changes else []))

    def _is_said(self, verb: Phrase, at: int) -> bool:
        if any(
            self.given[n].says and n not in self.used and "and" in self.given[n].before
            for n in range(verb.head + 1, at)
        ):
            return False  # In "denied A and said B", B is not denied.
        following = self.given[verb.head + 1 : verb.head + 2]
        reports_what_follows = following and following[0].segment == verb.terms[-1].segment
        return at > verb.head or not reports_what_follows or bool(self.at[verb.head + 1].links)

    def _continues(self, own: Phrase, verb_at: int, at: int) -> bool:
        """Whether the second verb depends on the first, by the same link."""
        verb, phrase = self.at[verb_at], self.at[at]
        firm = own.links - _LOOSE - {"to"}
        theirs = phrase.links | (phrase.owner.links if phrase.owner and "and" in phrase.lead else set())
        if verb.terms[-1].says:
            return self._is_said(verb, at)
        return firm <= theirs and (at > verb_at or bool(firm) or bool({",", "and"} & set(own.lead)))

    def _opens_alike(self, own: Phrase, at: int) -> bool:
        return any(own.links - _LOOSE - {"with"} <= each.links for each in self.at[at].mates)

    def _in_clause(self, at: int, verb_at: int) -> bool:
        phrase, verb = self.at[at], self.at[verb_at]
        with_subject = any(self._near(at, each.head) for each in verb.subjects)
        return phrase.owner is verb or phrase is verb or with_subject or phrase.owner is None

    def _hangs(self, own: Phrase, at: int, noun_at: int, verb_at: int) -> bool:
        """Whether a phrase such as "in Paris" hangs on that noun or that verb, by the same link."""
        phrase, verb = self.at[at], self.at[verb_at]
        if phrase is self.at[noun_at]:
            return not own.links - {"in", "for", "from", "by", "with"} or at == noun_at
        if (
            verb.is_verb
            and "by" in own.links
            and own.owner
            and own.owner.passive
            and self.given[at].role != "number"
        ):
            return self._plays(at, self._agents(verb))
        if at < noun_at and own.links and not any(each.links for each in phrase.mates):
            return False
        if not any(self._same_link(own, each) for each in phrase.mates):
            return False
        if at > noun_at and any(
            term.key in _DISTANCES and n not in self.used
            for n, term in enumerate(self.given[:at])
            if n > noun_at
        ):
            return False
        if self._near(at, noun_at) or phrase.is_verb or self.at[noun_at] in phrase.mates:
            return True
        owner = phrase.owner
        if owner and owner.is_participle and owner.head == phrase.indexes[0] - 1 == self.at[noun_at].head + 1:
            return True  # "A rate at 4%" for "a rate unchanged at 4%".
        if not verb.asserts:
            return bool(owner and (self._in_clause(noun_at, owner.head) or owner.owner is verb.owner))
        # What is said of "began distributing" is said of either verb.
        chain = phrase.owner
        while (
            chain and chain is not verb and not chain.subordinate and set(chain.subjects) & set(verb.subjects)
        ):
            chain = chain.owner
        whole_clause = bool(own.links & {"after", "before", "because", "despite", "with"})
        return (
            self._in_clause(at, verb_at)
            or (chain is verb and not own.links - _LOOSE - {"near"})
            or whole_clause
        )

    @staticmethod
    def _same_link(own: Phrase, given: Phrase) -> bool:
        """Not so "for" for "against", nor "to 5" for "from 5"."""
        stated, theirs = own.links - _LOOSE, given.links - _LOOSE
        if given.lead[:1] == ("out",) and len(given.links) > 1:  # "Out at sea" is "at sea".
            theirs -= {"out"} - stated
        if given.counts:
            stated, theirs = stated - {"by"}, theirs - {"by"}
        vague = stated | theirs <= {"for"} or stated | theirs <= {"with"}
        return (
            stated == theirs
            or bool(stated and stated <= theirs)
            or (vague and bool(own.links and given.links))
        )
