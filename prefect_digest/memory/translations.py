"""Articles in English and in Chinese that are on one event, by what is written alike in both.

Shared names say only that two articles have one subject. The event is pinned by figures, or by a version and
what became of it, and they must be of the same days.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from prefect_digest.memory import words
from prefect_digest.memory.conflicts import Reading
from prefect_digest.memory.events import events_in
from prefect_digest.memory.figures import Figure, significant_digits, unmatched
from prefect_digest.memory.profiles import CHARACTER, CHINESE_SHARE
from prefect_digest.memory.shelf import Article
from prefect_digest.memory.times import name_other_times

_MOST_DAYS = 2.5
_ENOUGH_WITH_A_NAME, _ENOUGH_WITHOUT = 2, 4
# A figure that so many articles have tells nothing, and their pairs would be too many to weigh.
_MOST_HOLDERS = 40
# Chinese writes these in Latin letters too, but they name nobody.
_COMMON_NOUNS = frozenset(
    words.terms("ai api app ceo cfo cpi cpu cto etf ev gdp gpu ipo llm max pc pro suv tv us vr")
)


@dataclass
class _Marks:
    """What an article's opening has that needs no translating."""

    reading: Reading
    figures: list[Figure]

    @classmethod
    def of(cls, reading: Reading) -> "_Marks":
        figures = (each for each in (*reading.figures, *reading.lead_figures) if each.kind != "date")
        return cls(reading, list(figures))

    @property
    def opening(self) -> str:
        return "\n".join([self.reading.headline, *self.reading.lead[:2]])

    def rounded(self) -> set[str]:
        return {each.value if isinstance(each.value, str) else f"{each.value:.2g}" for each in self.figures}


def _weight(figure: Figure) -> float:
    """How unlikely another event is to have the same figure."""
    if isinstance(figure.value, str):
        return 1
    return min(0.5 * significant_digits(figure.value) + 0.5 + 0.5 * (figure.kind == "money"), 2)


def _are_one(ours: Figure, theirs: Figure) -> bool:
    # A number after a name may be taken for its version in one language and for a count in the other.
    same_kind = ours.kind == theirs.kind or ("." in ours.written and "label" in (ours.kind, theirs.kind))
    return same_kind and ours.agrees_with(theirs)


def _disagree(one: _Marks, other: _Marks) -> bool:
    """Whether each headline has a figure of one kind that the other lacks, or they name different days."""
    kinds = [
        {each.kind for each in unmatched(this.reading.figures, that.figures)}
        for this, that in ((one, other), (other, one))
    ]
    other_days = name_other_times(one.reading.headline, other.reading.headline)
    return bool(kinds[0] & kinds[1] - {"date"}) or other_days


def _shared_figures(one: _Marks, other: _Marks) -> list[float]:
    """The weight of each. Outside the headlines, a figure is often background that any article would give."""
    headlined = [*one.reading.figures, *other.reading.figures]
    pairs = [
        (
            min(_weight(ours), _weight(theirs)) / (1 if ours in headlined or theirs in headlined else 2),
            ours,
            theirs,
        )
        for ours, theirs in product(one.figures, other.figures)
        if _are_one(ours, theirs)
    ]
    weights: list[float] = []
    counted: list[Figure] = []
    for weight, ours, theirs in sorted(pairs, key=lambda pair: -pair[0]):
        if not any(each.agrees_with(ours) or each.agrees_with(theirs) for each in counted):
            weights.append(weight)
            counted += [ours, theirs]
    return weights


def _on_one_event(english: _Marks, chinese: _Marks) -> bool:
    weights = _shared_figures(english, chinese)
    if max(weights, default=0) < 1 or _disagree(english, chinese):
        return False
    turns = [
        (this.reading.events, events_in(that.opening))
        for this, that in ((english, chinese), (chinese, english))
    ]
    if any(headline.steps_beyond(other, other) for headline, other in turns):
        return False
    evidence = sum(weights) + all(headline.done & other.done for headline, other in turns)
    in_both = english.reading.names.intersection(words.terms(english.opening), words.terms(chinese.opening))
    in_a_headline = words.terms(f"{english.reading.headline} {chinese.reading.headline}")
    if in_both.intersection(in_a_headline) - _COMMON_NOUNS:
        return evidence >= _ENOUGH_WITH_A_NAME
    return len(weights) > 1 and evidence >= _ENOUGH_WITHOUT


def translated_pairs(
    articles: Sequence[Article], known: int, days: Sequence[float]
) -> Iterator[tuple[int, int]]:
    """A new article and an earlier one, by place. The first `known` are old, and `days` are their times."""
    in_chinese = [
        bool(np.mean(each.profile["kind"] == CHARACTER) > CHINESE_SHARE) if len(each.profile) else False
        for each in articles
    ]
    if len(set(in_chinese)) < 2:
        return
    sought = {not language for language in in_chinese[known:]}
    earliest = min(days[known:]) - _MOST_DAYS
    marks: dict[int, _Marks] = {}
    holders: dict[tuple[bool, str], list[int]] = {}
    for at, (article, language) in enumerate(zip(articles, in_chinese, strict=True)):
        if at < known and (language not in sought or days[at] < earliest):
            continue
        own = marks[at] = _Marks.of(article.reading)
        others = [holders.get((not language, key), []) for key in own.rounded()] if at >= known else []
        for other in sorted({each for some in others if len(some) <= _MOST_HOLDERS for each in some}):
            pair = (marks[other], own) if language else (own, marks[other])
            if abs(days[at] - days[other]) <= _MOST_DAYS and _on_one_event(*pair):
                yield at, other
        for key in own.rounded():
            holders.setdefault((language, key), []).append(at)
