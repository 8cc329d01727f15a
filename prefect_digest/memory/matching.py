"""Which story each of a run's articles belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from prefect_digest.memory import identity, network
from prefect_digest.memory.conflicts import conflict
from prefect_digest.memory.evidence import Indices, candidate_pairs, crowdedness, odds_of_one_event
from prefect_digest.memory.grouping import Group, cluster
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.memory.shelf import Article
from prefect_digest.memory.translations import translated_pairs

# A large run is compared a part at a time, each with what came just before, so that its cost stays linear.
_PART, _LOOKBACK = 500, 1500
_CHECKED_PAIRS = 5
_SURE, _TRANSLATED = 0.93, 0.9


@dataclass
class Match:
    """Those of a run's articles that are on one event."""

    articles: list[Article]
    story: str | None = None
    """The story on file that they continue."""
    nearest: Article | None = None
    """The article on file that they are most like."""
    chance: float = 0.0
    """That they are on the same event as `nearest`."""
    kept_apart: str = ""
    """Why they are not with an article that reads alike."""


def _least_chance(articles: int, pairs: int) -> float:
    """Among few articles a link must be strong, or one of several. Among many, the best of them will do."""
    among_few = 0.22 + 0.24 / pairs
    return among_few + (0.19 - among_few) * crowdedness(articles)


def _days(time: datetime | None, now: datetime) -> float:
    return ((time or now) - now) / timedelta(days=1)


def _chances(
    articles: Sequence[Article], known: int, now: datetime, multilingual: bool
) -> tuple[Indices, Indices, Vectors]:
    parts = []
    published = np.array([_days(each.published, now) for each in articles])
    for start in range(known, len(articles), _PART):
        chosen = np.r_[:known, max(known, start - _LOOKBACK) : min(start + _PART, len(articles))]
        first, second, evidence, in_english = candidate_pairs(
            np.array([articles[at].vector for at in chosen]),
            [articles[at].profile for at in chosen],
            published[chosen],
            int(np.sum(chosen < start)),
            multilingual=multilingual,
        )
        parts.append((chosen[first], chosen[second], odds_of_one_event(evidence, in_english, len(chosen))))
    first, second, odds = map(np.concatenate, zip(*parts, strict=True))
    days = np.array([_days(each.news_at if each.story else each.published, now) for each in articles])
    staleness = np.interp(abs(days[first] - days[second]), [2, 3], [0, 1])
    # An old story is far less likely to be this one if its like keeps happening, or there is only a headline.
    rivals: list[set[str | None]] = [set() for _ in articles]
    for one, other in zip(first[odds > -2].tolist(), second[odds > -2].tolist(), strict=True):
        rivals[one].add(articles[other].story)
    unsure = np.array(
        [len(own) > 1 or not each.profile["body"].any() for own, each in zip(rivals, articles, strict=True)]
    )
    doubt = 0.8 + crowdedness(len(articles)) * np.where(unsure[first], 2.7, 0.7)
    return first, second, network.chance(odds - staleness * doubt)


@dataclass
class _Matcher:
    articles: list[Article]
    known: int
    chances: dict[int, dict[int, float]] = field(default_factory=dict)
    """For each new article, the chance that it is on the same event as each earlier one."""
    kept_apart: dict[int, str] = field(default_factory=dict)

    def conflict(self, new: int, other: int) -> str | None:
        return conflict(
            self.articles[new].reading, self.articles[other].reading, same_run=other >= self.known
        )

    def strongest(self, one: Sequence[int], other: Sequence[int]) -> list[tuple[float, int, int]]:
        links = [
            (chance, new, earlier)
            for ours, theirs in ((one, set(other)), (other, set(one)))
            for new in ours
            for earlier, chance in self.chances.get(new, {}).items()
            if earlier in theirs
        ]
        return sorted(links, reverse=True)

    def may_join(self, one: Group, other: Group) -> bool:
        checked = self.strongest(one.members, other.members)[:_CHECKED_PAIRS]
        conflicts = [
            (new, earlier, reason) for _, new, earlier in checked if (reason := self.conflict(new, earlier))
        ]
        if 2 * len(conflicts) < max(len(checked), 1):
            return True
        for new, earlier, reason in conflicts:
            self.kept_apart[new] = f'not the same as "{self.articles[earlier].item.title}": {reason}'
        return False

    def sure_story(self, new: int, sighted: str | None) -> str | None:
        """The story of an earlier version or a near copy. An average over a long story would drown those."""
        article = self.articles[new]
        if sighted:
            for at in reversed(range(self.known)):
                earlier = self.articles[at]
                if earlier.story != sighted:
                    continue
                # A link may be used again for another article, and one body for many notices.
                if identity.mark(earlier.item)[0] == identity.mark(article.item)[0]:
                    if earlier.vector @ article.vector > 0.5:
                        return sighted
                elif identity.body_hash(earlier.item) == identity.body_hash(
                    article.item
                ) and not self.conflict(new, at):
                    return sighted
        for chance, _, at in self.strongest([new], range(self.known))[:1]:
            if chance >= _SURE and not self.conflict(new, at):
                return self.articles[at].story
        return None

    def described(self, members: list[int], story: str | None) -> Match:
        links = self.strongest(members, range(self.known))
        chance, _, at = next(
            (link for link in links if story in (None, self.articles[link[2]].story)), (0.0, 0, -1)
        )
        apart = next((self.kept_apart[member] for member in members if member in self.kept_apart), "")
        nearest = self.articles[at] if at >= 0 else None
        return Match([self.articles[member] for member in members], story, nearest, chance, apart)


def match(
    old: Sequence[Article],
    new: Sequence[Article],
    sighted: Sequence[str | None],
    now: datetime,
    *,
    multilingual: bool,
) -> list[Match]:
    """Group the `new` articles with each other and with the stories of the `old`.

    `sighted` gives for each new one the story of an earlier article with its key or body.
    """
    matcher = _Matcher([*old, *new], len(old))
    first, second, chances = _chances(matcher.articles, len(old), now, multilingual)
    for one, other, chance in zip(first.tolist(), second.tolist(), chances.tolist(), strict=True):
        if chance > 0.01:
            matcher.chances.setdefault(one, {})[other] = chance
    days = [_days(each.published, now) for each in matcher.articles]
    for one, other in translated_pairs(matcher.articles, len(old), days):
        matcher.chances.setdefault(one, {})[other] = _TRANSLATED
    copies: dict[int, int] = {}
    for at, article in enumerate(new, len(old)):
        if (original := copies.setdefault(identity.body_hash(article.item), at)) != at:
            matcher.chances.setdefault(at, {})[original] = 1.0
    stories = [each.story for each in old] + [
        matcher.sure_story(at, story) for at, story in enumerate(sighted, len(old))
    ]
    pairs = (
        (one, other, chance) for one, links in matcher.chances.items() for other, chance in links.items()
    )
    groups = cluster(stories, pairs, partial(_least_chance, len(stories)), matcher.may_join)
    members = ((sorted(at for at in group.members if at >= len(old)), group.story) for group in groups)
    return [matcher.described(own, story) for own, story in sorted(each for each in members if each[0])]
