"""Telling an English verb from a noun by its ending and its neighbours."""

import re

from prefect_digest.reports.check import grammar
from prefect_digest.reports.check.senses import IRREGULAR, base, senses
from prefect_digest.reports.check.terms import (
    AUXILIARIES,
    BE,
    DETERMINERS,
    JOINERS,
    PRONOUNS,
    Role,
    Term,
    links,
)
from prefect_digest.reports.check.vocabulary import entries

_VERBS = {*IRREGULAR.values(), *f"{grammar.VERBS} {grammar.SAYING} {grammar.SPEAKING}".split()}
_ADVERBS = frozenset(entries(grammar.ADVERBS))
_SAME_IN_THE_PAST = {"cut", "hit", "hurt", "let", "put", "quit", "set", "shed", "shut", "spread", "beat"}
_NOUNS_IN_ING = {"building", "ceiling", "meeting", "hearing", "funding", "spending", "housing", "training"}
_BEFORE_A_VERB = AUXILIARIES - BE - {"has", "have", "had"} | PRONOUNS | {"who", "which"}
_ADVERB = re.compile(r"\w{4,}(?<!p)(?<!mi)(?<!mb)(?<!dead)ly")
_PARTICIPLE = re.compile(r"\w{2,}[^e]ed|[^aeiouy]*[aeiouy]\w*(?<!th)ing")
_PLURAL = re.compile("(?i)(?:[^sui]s|police|staff|men|children|media)$")
_OBJECT = re.compile(r" (?:an?|the|its|that|his|her|their) ")


def english_role(term: Term, previous: Term | None, text: str, verbs: frozenset[str]) -> Role:
    """`text` is the sentence in lower case. `verbs` are verbs here, though they look like nouns."""
    word, last = term.text.lower().split()[0], term.before[-1] if term.before else ""
    adjoining = None if term.before else previous
    if term.text.lower() in _ADVERBS or _ADVERB.fullmatch(word):
        return "adverb"
    if term.key == "accord to" or (word in ("dead", "hurt") and previous and previous.role == "number"):
        return "verb"
    if last in DETERMINERS or "-" in (text[term.start - 1 : term.start], text[term.end : term.end + 1]):
        return "noun"
    if word in IRREGULAR or _PARTICIPLE.fullmatch(word):
        return "noun" if _only_describes(term, adjoining, text) else "verb"
    if last in _BEFORE_A_VERB or (adjoining and adjoining.key == "help"):
        return "verb"
    if last == "to":
        return "noun" if re.search("(?:[^s]s|er|ic|al)$", word) and word not in _VERBS else "verb"
    follows_a_subject = previous and previous.role not in ("verb", "number") and not links(term.before)
    listed = not _VERBS.isdisjoint({word, word.removesuffix("s"), word.removesuffix("es"), word[:-3] + "y"})
    known = listed or any(not senses(base(word)).isdisjoint(senses(verb)) for verb in verbs)
    agrees = previous and word.endswith("s") != bool(_PLURAL.search(previous.text) or "and" in previous.lead)
    is_verb = (
        (known and (agrees or (previous and previous.role == "name" and word.endswith("s"))))
        or (listed and term.before)
        or (word.endswith("s") and _OBJECT.match(text, term.end))
        or word in _SAME_IN_THE_PAST
    )
    return "verb" if is_verb and (follows_a_subject or last in AUXILIARIES) else "noun"


def _only_describes(term: Term, adjoining: Term | None, text: str) -> bool:
    """As in "two armed men" and "of armed men", but not in "26 wounded" or "after pleading"."""
    if adjoining and adjoining.role == "noun" and term.text in _NOUNS_IN_ING:
        return True
    following = re.match(" ([a-z]+)", text[term.end :])
    if not following or following[1] in JOINERS:
        return False
    if adjoining and adjoining.role == "number":
        return True
    has_degree = adjoining is not None and adjoining.key in ("most", "many", "several")
    return term.text.endswith("ed") and (has_degree or bool(links(term.before[-1:])))
