"""The evidence that two articles are on one event: meaning, words, names, numbers and their neighbourhood."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefect_digest.memory import background, network
from prefect_digest.memory.embedding import unit
from prefect_digest.memory.profiles import CHARACTER, CHINESE_SHARE, FOREIGN, NAME, NUMBER, Profile
from prefect_digest.memory.runtimes import Vectors

Indices = NDArray[np.intp]

# News at large weighs as much as this many of the job's own articles in saying how rare a term is.
_BACKGROUND_ARTICLES = 500
# A row of evidence starts with shares from 0 to 1, goes on with amounts, and ends with lengths and crowding.
SHARES, SIMILARITIES = 9, 12
_NAMES, _HEADLINE_NAMES = 4, 8
_CANDIDATES = 60
_LEAST_LIKENESS = 0.13


class Terms:
    """The terms of many articles, weighed by rarity and indexed for finding those that two share."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.count = len(profiles)
        sizes = np.array([len(profile) for profile in profiles])
        self._starts = np.concatenate([[0], np.cumsum(sizes)])
        self._article = np.repeat(np.arange(self.count), sizes)
        uses = np.concatenate(profiles)
        codes, self._term, self._holders = np.unique(uses["code"], return_inverse=True, return_counts=True)
        self._by_term = np.argsort(self._term, kind="stable")
        self._first_use = np.cumsum(self._holders) - self._holders

        self.is_chinese = self._sums(uses["kind"] == CHARACTER) > CHINESE_SHARE * sizes
        expected = self._holders + _BACKGROUND_ARTICLES * background.shares(codes)
        total = self.count + _BACKGROUND_ARTICLES
        rarity = (np.log(total / expected) / np.log(total))[self._term]
        rarity *= np.where(uses["kind"] == CHARACTER, 0.8, 1)
        in_head = uses["title"] | uses["lead"]
        stress = np.log1p(uses["body"] + uses["lead"] + 2.0 * uses["title"]) * rarity
        is_name = uses["kind"] == NAME
        whole, head, names = map(self._unit, (stress, in_head * stress, is_name * stress))
        title, title_names = self._unit(uses["title"] * rarity), self._unit(uses["title"] * is_name * rarity)
        # A Chinese word of two characters gives about three terms.
        amount = np.where(self.is_chinese[self._article], 1 / 3, 1)
        ones = np.ones(len(uses))
        # Each measure multiplies a weight from one article with a weight from the other.
        measures = [
            (whole, whole),
            (head, head),
            (title, title),
            (names, names),
            (title**2, ones),
            (ones, title**2),
            (title_names**2, ones),
            (ones, title_names**2),
            (in_head * rarity**2 * amount, in_head),
            (in_head * rarity**2 * (uses["kind"] == NUMBER), in_head),
            (rarity**4 * (stress > 0) * amount, ones),
        ]
        self._left, self._right = (np.array(side, dtype=np.float32) for side in zip(*measures, strict=True))
        self.length = np.log1p(self._sums(amount))
        self.has_title_names = self._sums(title_names) > 0

    def _sums(self, weights: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.bincount(self._article, weights, self.count).astype(np.float64)

    def _unit(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return weights / np.sqrt(self._sums(weights**2) + 1e-9)[self._article]

    def shared_with(self, article: int, first: int, measures: int | None = None) -> Vectors:
        """The leading `measures`, or all, between this article and each of the `first` so many."""
        own = np.arange(self._starts[article], self._starts[article + 1])
        holders = self._holders[self._term[own]]
        offsets = np.repeat(self._first_use[self._term[own]] - np.cumsum(holders) + holders, holders)
        theirs = self._by_term[offsets + np.arange(holders.sum())]
        wanted = theirs < self._starts[first]
        ours, theirs = np.repeat(own, holders)[wanted], theirs[wanted]
        products = self._left[:measures].take(ours, axis=1) * self._right[:measures].take(theirs, axis=1)
        others = self._article[theirs]
        return np.array([np.bincount(others, row, first) for row in products], dtype=np.float32)


def candidate_pairs(
    vectors: Vectors,
    profiles: Sequence[Profile],
    days: NDArray[np.float64],
    known: int,
    *,
    multilingual: bool = False,
) -> tuple[Indices, Indices, Vectors, NDArray[np.bool_]]:
    """Pairs that may be on one event, a row of evidence for each, and whether both are in English.

    The first `known` articles are old. The first of a pair is new, and the second comes before it.
    """
    terms = Terms(profiles)
    meaning = vectors @ vectors.T
    np.fill_diagonal(meaning, 0)
    foreign = np.array([FOREIGN in profile["kind"] for profile in profiles])
    if not multilingual:
        # Shared characters score lower than shared meaning does; this brings them to one scale.
        both = np.ix_(terms.is_chinese, terms.is_chinese)
        meaning[both] = np.maximum(meaning[both], 0) ** 0.7
        # An English model finds any two texts in another language alike, so their words must bear it out.
        for article in np.flatnonzero(foreign).tolist():
            (in_words,) = terms.shared_with(article, terms.count, measures=1)
            borne_out = np.minimum(meaning[article], np.sqrt(in_words))
            meaning[article] = meaning[:, article] = borne_out
    firsts, seconds, shared = [], [], []
    for article in range(known, len(vectors)):
        measures = terms.shared_with(article, article)
        likeness = (meaning[article, :article] + measures[0]) / 2
        near = np.argsort(-likeness, kind="stable")[:_CANDIDATES]
        near = near[likeness[near] >= _LEAST_LIKENESS]
        firsts.append(np.full(len(near), article))
        seconds.append(near)
        shared.append(measures[:, near])
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    whole, head, title, names, covered, covering, named, naming, *amounts = np.concatenate(shared, axis=1)
    named = np.where(terms.has_title_names[first], named, covered)
    naming = np.where(terms.has_title_names[second], naming, covering)

    cosine = meaning[first, second]
    nearest = -np.sort(np.partition(-np.pad(meaning, ((0, 0), (0, 20))), 20, axis=1)[:, :20], axis=1)
    crowds = [nearest[:, 0], nearest[:, 1], nearest[:, 2:5].mean(axis=1), nearest[:, 5:].mean(axis=1)]
    if multilingual:
        # Two languages share no words, so meaning stands in for them.
        translated = (terms.is_chinese[first] != terms.is_chinese[second]) | (
            foreign[first] != foreign[second]
        )
        for share in (whole, head, title, names, covered, covering, named, naming):
            share[translated] = np.maximum(share, 1.2 * (cosine - 0.5))[translated]
    lengths = terms.length[first], terms.length[second]
    columns = [
        cosine,
        whole,
        head,
        title,
        names,
        *_either_way((covered, covering), (named, naming)),
        *np.log1p(amounts),
    ]
    columns += _either_way(lengths, *((crowd[first], crowd[second]) for crowd in crowds))
    company = unit(np.maximum(meaning - 0.3, 0) + 0.5 * np.eye(len(meaning), dtype=np.float32))
    columns.append((company[known:] @ company.T)[first - known, second])
    columns.append(np.minimum(abs(days[first] - days[second]), 1))
    english = ~(foreign | terms.is_chinese)
    return first, second, np.array(columns, dtype=np.float32).T, english[first] & english[second]


def _either_way(*sides: tuple[Any, Any]) -> list[Any]:
    return [pick(one, other) for one, other in sides for pick in (np.minimum, np.maximum)]


def crowdedness(articles: int) -> float:
    """From 0 to 1: whether so many articles make a neighbourhood that says anything."""
    return float(np.interp(articles, [15, 60], [0, 1]))


def odds_of_one_event(evidence: Vectors, in_english: NDArray[np.bool_], articles: int) -> Vectors:
    """Log-odds for each row: by the pair alone among few articles, and mostly by its company among many."""
    crowd, alone = crowdedness(articles), network.log_odds("pairs", evidence[:, :SHARES])
    # Shared words alone may be a beat's vocabulary or a site's boilerplate: the meaning must agree too.
    unlike = np.maximum(np.where(in_english, 0.58, 0.4) - evidence[:, 0], 0)
    trust = 0.85 * crowd
    in_company = trust * network.log_odds("stories", evidence) + (1 - trust) * alone
    # The network knows only English. Among many articles, a given likeness is more often chance.
    odds = np.where(in_english, in_company, alone - crowd)
    # Each headline names someone, and the other article has not heard of them.
    strangers = (evidence[:, _HEADLINE_NAMES] == 0) & (evidence[:, _NAMES] == 0)
    return np.asarray(odds - (10 - 7 * crowd) * unlike - 1.5 * strangers, dtype=np.float32)
