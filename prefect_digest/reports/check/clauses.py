"""Who does what to whom in an English sentence, as far as word order and small words tell.

Where a sentence can be read in two ways, a verb gets both subjects.
"""

from dataclasses import dataclass, field

from prefect_digest.reports.check import grammar
from prefect_digest.reports.check.senses import IRREGULAR, bases
from prefect_digest.reports.check.terms import AUXILIARIES, BE, PRONOUNS, Term, links

CONTAINERS = bases(grammar.CONTAINERS)
RELATIVES = {"who", "which", "that"}
_CONJUNCTIONS = {"after", "before", "since", "until", "because", "despite"}
_BEFALL = bases("die dead perish lose_their_life")


@dataclass(eq=False)
class Phrase:
    """A verb, or a noun with the words that describe it."""

    terms: list[Term]
    indexes: range
    owner: "Phrase | None" = None
    """The verb that it follows, or that of the clause that it opens."""
    mate: "Phrase | None" = None
    """The phrase whose part it shares: the A of "A and B", "A, the B" or "a total of B"."""
    subjects: list["Phrase"] = field(default_factory=list)
    passive: bool = False
    subordinate: bool = False

    @property
    def lead(self) -> tuple[str, ...]:
        return self.terms[0].before

    @property
    def links(self) -> set[str]:
        return links(self.lead)

    @property
    def is_verb(self) -> bool:
        return self.terms[-1].role == "verb"

    @property
    def asserts(self) -> bool:
        """It is a verb, or follows "is" or "has"."""
        return self.is_verb or not AUXILIARIES.isdisjoint(self.lead)

    @property
    def counts(self) -> bool:
        return any(term.role == "number" for term in self.terms[:2])

    @property
    def opens(self) -> bool:
        """It starts a clause."""
        lead = set(self.lead)
        return (
            bool(self.links & _CONJUNCTIONS or lead & {"as", "when", "that", "where"})
            or {",", "with"} <= lead
        )

    @property
    def head(self) -> int:
        return self.indexes[-1]

    @property
    def mates(self) -> list["Phrase"]:
        """Itself, and those whose part it shares."""
        return [self, *(self.mate.mates if self.mate else [])]

    @property
    def is_participle(self) -> bool:
        word = self.terms[-1].text.lower().split()[0]
        return self.is_verb and (
            word.endswith("ed") or word in IRREGULAR or word in ("cut", "hit", "hurt", "dead")
        )


def phrases(terms: list[Term]) -> list[Phrase]:
    found: list[Phrase] = []
    for at, term in enumerate(terms):
        if at and term.phrase == terms[at - 1].phrase:
            found[-1].terms.append(term)
            found[-1].indexes = range(found[-1].indexes[0], at + 1)
        else:
            found.append(Phrase([term], range(at, at + 1)))
    for at, phrase in enumerate(found):
        earlier = found[:at]
        phrase.owner = next((each for each in reversed(earlier) if each.asserts), None)
        if phrase.asserts:
            _read_verb(phrase, earlier, found[at + 1 : at + 2])
            opening = next(
                (each for each in phrase.subjects if each.opens and each.owner is phrase.owner), None
            )
            for each in earlier[earlier.index(opening) :] if opening else ():
                each.owner = each.owner if each.asserts else phrase
        elif earlier and _shares_a_part(phrase, earlier):
            phrase.mate = earlier[-1]
    return found


def _shares_a_part(phrase: Phrase, earlier: list[Phrase]) -> bool:
    if earlier[-1].is_verb:
        return False
    if phrase.lead[:1] in (("of",), ("off",)):
        last = earlier[-1].terms[-1]
        return last.key in CONTAINERS or (last.role == "number" and phrase.terms[0].role != "number")
    lead = set(phrase.lead)
    return bool({"and", "or", ",", "("} & lead) and not (phrase.links - {"or"} or lead & {"where", "when"})


def _read_verb(verb: Phrase, earlier: list[Phrase], following: list[Phrase]) -> None:
    lead, owner = set(verb.lead), verb.owner
    by = bool(following) and following[0].lead[:1] == ("by",) and not following[0].counts
    verb.passive = verb.terms[-1].key in _BEFALL or (verb.is_participle and (by or bool(lead & BE)))
    if not earlier or "there" in lead:
        return
    inherited = owner.subjects if owner else []
    nearest = [] if earlier[-1].is_verb else [earlier[-1]]
    finite = bool(lead & AUXILIARIES - {"be", "being"})
    if lead & PRONOUNS:
        verb.subjects = [each for other in earlier for each in other.subjects] or _subject(earlier)
        verb.subjects = verb.subjects + (nearest if lead & RELATIVES else [])
    elif lead & RELATIVES and nearest:
        verb.subjects, verb.subordinate = nearest + _noun_group(earlier)[:1], True
    elif lead & {"and", "or", "but"} and owner:
        verb.subjects = [each for other in _owners(verb) for each in other.subjects]
    elif not nearest or (not finite and (verb.links or verb.terms[-1].text.endswith("ing"))):
        verb.subjects = (inherited or _subject(earlier)) + ([] if "," in lead else nearest)
        verb.subordinate = bool(owner and owner.subordinate) or (not owner and "to" not in lead)
    else:
        verb.subjects = _subject(earlier)
        for each in verb.subjects if not ("," in lead or by) else ():
            each.mate = each.mate if each.mate in verb.subjects else None
        has_object = bool(following) and not following[0].links
        verb.subordinate = not finite and verb.is_participle and not (has_object and verb.subjects)
        outer = [each for other in _owners(verb) if other.subordinate for each in other.subjects]
        if not verb.subjects:  # The nouns before it belong to an earlier verb.
            verb.subjects = (outer if finite or "," in lead else outer + nearest) or inherited + nearest
        else:
            verb.subjects = (
                verb.subjects + nearest * (verb.subordinate and by) + outer * (finite or "," in lead)
            )


def _owners(phrase: Phrase) -> list[Phrase]:
    return [phrase.owner, *_owners(phrase.owner)] if phrase.owner else []


def _noun_group(earlier: list[Phrase]) -> list[Phrase]:
    """The last noun with the phrases that hang on it."""
    first = len(earlier) - 1
    while first and earlier[first].links and not earlier[first - 1].is_verb and not earlier[first].opens:
        first -= 1
    return earlier[first:]


def _subject(earlier: list[Phrase]) -> list[Phrase]:
    """The nouns that open the clause in which the phrases end."""
    first = len(earlier)
    while first and not earlier[first - 1].asserts:
        first -= 1
    nouns = [each for each in earlier[first:] if each.terms[-1].role != "adverb"]
    verb = earlier[first - 1] if first else None
    reported = not verb or verb.terms[-1].says or verb.terms[-1].key in ("if", "unless")
    starts = [
        at
        for at, each in enumerate(nouns)
        if each.opens
        or any(term.key in ("if", "unless") for term in each.terms)
        or (not each.links and (reported if at == 0 else bool({",", "and"} & set(each.lead))))
        or (not each.links and at == 0 and "," in each.lead)
        or (not each.links and at and not {"(", "or", "and"} & set(each.lead))
    ]
    if not starts:
        return []
    last_opening = max((at for at in starts if nouns[at].opens), default=starts[0])
    return [nouns[at] for at in starts if at >= last_opening]
