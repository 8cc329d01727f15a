"""The odds that an article with no new figure or known turn moves its story on, and does not just retell it.

A retelling swaps words for others that play the same part, keeps the details and introduces the event afresh.
A development leaves words without a counterpart, takes the event as given, and often turns its fortunes.
"""

import re
from collections.abc import Sequence
from datetime import timedelta
from functools import cache, lru_cache
from itertools import chain, product, takewhile

import numpy as np

from prefect_digest.memory import network, words
from prefect_digest.memory.conflicts import Reading
from prefect_digest.memory.embedding import Embedder, unit
from prefect_digest.memory.events import events_in
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.memory.times import times_in

# Below one half, since a hidden development is worse than a repeat.
LIKELY = 0.45

_FEW_NEW_WORDS = 0.25
_COMPARED, _MOST_WORDS = 3, 70
# Nothing written before a story can be its next step, and retellings come within two days or so.
_ODDS_BY_DAYS_LATER = [-1, 0, 2, 4], [-2, 0, 0, 1]
_CHANGE = re.compile(
    r"\b(?:again|once more|no longer|any ?more|after all|instead|back|now|finally|at last)\b"
    r"|不再|重[新返回]|再[次度]|又|改[为用口]|转[为而向]|终于|最终|成功|回|不.{1,3}了"
)
_COMMENT = re.compile(
    r"^(?:why|how|what|who|opinion|editorial|analysis|explainer)\b|\bhere's\b|\bto know\b|[?]|"
    r"为何|为什么|如何|评论|解读|盘点"
)
_PHRASE = re.compile(r"\b(the|an?) (?=((?:[\w-]+ ?){1,3}))")
_CLASSIFIED = re.compile("([一这该])[头具名位座件只艘起家枚批项](?=(.{2,6}))")
# The two ends of a scale of fortune.
_WELL = """rescued freed saved recovered restored safe survives succeeds wins allowed approved continues keeps
stays returns reopens resumes repaired healthy free peace agreement supports found"""
_BADLY = """trapped stuck destroyed injured broken dangerous dies fails loses banned rejected stops quits
leaves disappears closes cancelled damaged ill costly fighting dispute opposes lost"""


def units_of(text: str) -> set[str]:
    """Stems, and single characters: reworded Chinese keeps those, but few of their pairs."""
    stems = words.terms(words.UNSPACED_RUN.sub(" ", text))
    return {*(stem for stem in stems if not stem[0].isdigit()), *words.characters(text)}


def _share_missing(units: set[str], among: set[str]) -> float:
    return len(units - among) / (len(units) + 0.5)


def _mentions(text: str) -> tuple[set[str], set[str]]:
    """What it introduces, as in `a whale`, and what it takes as given, as in `the whale`."""
    introduced: set[str] = set()
    given: set[str] = set()
    for article, phrase in _PHRASE.findall(text):
        nouns = takewhile(lambda word: word not in words.STOP_WORDS, phrase.split())
        (given if article == "the" else introduced).update(map(words.stem, nouns))
    for determiner, phrase in _CLASSIFIED.findall(text):
        (introduced if determiner == "一" else given).update(words.terms(phrase))
    return introduced, given


class Comparison:
    """An article's opening beside those of the told articles that are most like it."""

    def __init__(self, article: Reading, told: Sequence[Reading], told_units: set[str]) -> None:
        self.article, self.told_units = article, told_units
        self.is_bare = not (article.statement and any(each.statement for each in told))
        self.new = self._opening(article)
        own = set(words.terms(self.new))
        self.told = sorted(told, key=lambda each: -len(own & set(words.terms(each.headline))))[:_COMPARED]
        self.old = [self._opening(each) for each in self.told]

    def _opening(self, reading: Reading) -> str:
        gist = words.gist(reading.headline, "" if self.is_bare else reading.statement)
        return words.normal(gist).lower()[:600]

    def in_words(self) -> list[float]:
        article, old = self.article, " ".join(self.old)
        lead = "" if self.is_bare else article.statement
        said, headline = units_of(article.text), units_of(article.headline)
        told = self.told_units
        # What both headline and lead say is the article's point.
        point = (headline & units_of(lead)) - told
        details = (
            units_of(text) - units_of(each.headline) for text, each in zip(self.old, self.told, strict=True)
        )
        (introduced, given), (once_introduced, once_given) = _mentions(self.new), _mentions(old)
        days, told_days = (times_in(text).get("weekday", set()) for text in (self.new, old))
        turns, told_turns = (each.done | each.expected for each in map(events_in, (self.new, old)))
        return [
            min(len(point), 3),
            min(_share_missing(each, said) for each in details),
            bool((given - once_given) & once_introduced) - bool(introduced & once_introduced),
            bool(set(_CHANGE.findall(self.new)) - set(_CHANGE.findall(old))),
            bool(told_days and days - told_days) - bool(days & told_days),
            bool(turns & told_turns) - bool(turns - told_turns),
            bool(_COMMENT.search(words.normal(article.headline).lower())),
            self.is_bare,
        ]

    def in_meaning(self, embedder: Embedder) -> list[float]:
        (own, vectors, whole), olds = _read(self.new, embedder), [_read(old, embedder) for old in self.old]
        old_vectors, wholes = np.concatenate([old[1] for old in olds]), np.array([old[2] for old in olds])
        fresh = [at for at, word in enumerate(own) if set(words.terms(word)) - self.told_units]
        counterparts = (vectors[fresh] @ old_vectors.T).max(axis=1).mean() if fresh else 0.7
        kept = set(words.terms(self.new))
        dropped = dict.fromkeys(word for old in olds for word in old[0] if set(words.terms(word)) - kept)
        echo = embedder.embed([" ".join(dropped)])[0] @ whole if dropped else 0.5
        turn = abs((wholes - whole) @ _fortune(embedder)).min()
        return [counterparts, echo, turn, (wholes @ whole).max()]

    def leads_with_a_told_figure(self) -> bool:
        """One from an opening, in a headline now or then. A development has something else to lead with."""
        article = self.article
        pairs = chain.from_iterable(
            (
                *product(article.figures, (*told.figures, *told.lead_figures)),
                *product(article.lead_figures if self._adds_few_words() else (), told.figures),
            )
            for told in self.told
        )
        return any(
            ours.kind in ("money", "percent", "count") and ours.agrees_with(old) for ours, old in pairs
        )

    def _adds_few_words(self) -> bool:
        return _share_missing(units_of(self.article.text), self.told_units) < _FEW_NEW_WORDS

    def days_later(self) -> float:
        times = [each.item.published for each in self.told if each.item.published]
        published = self.article.item.published
        return (published - max(times)) / timedelta(days=1) if published and times else 0


@lru_cache(maxsize=8)
def _read(text: str, embedder: Embedder) -> tuple[list[str], Vectors, Vectors]:
    """Its words, what each means there apart from the subject of the whole, and what the whole means."""
    own = [word for word in words.TOKEN.findall(text) if not word[0].isdigit()][:_MOST_WORDS] or ["news"]
    vectors = embedder.in_context(own)
    return own, unit(vectors - vectors.mean(axis=0) / 2), unit(vectors.mean(axis=0))


@cache
def _fortune(embedder: Embedder) -> Vectors:
    well, badly = (embedder.embed(end.split()).mean(axis=0) for end in (_WELL, _BADLY))
    return unit(well - badly)


def chance_of_development(comparison: Comparison, embedder: Embedder, articles: int = 1) -> float:
    """Among many new `articles` on one story, one will read so by chance."""
    evidence, fit = comparison.in_words(), "developments_in_words"
    if embedder.reads_in_context and words.is_english(comparison.new):
        evidence, fit = evidence + comparison.in_meaning(embedder), "developments"
    odds = network.log_odds(fit, np.array([evidence], dtype=np.float32)) - np.log(articles) / 2
    # The cases that the odds were fitted on are all a day apart, and few have figures.
    odds -= 2 * comparison.leads_with_a_told_figure()
    odds += np.interp(comparison.days_later(), *_ODDS_BY_DAYS_LATER)
    return float(network.chance(odds)[0])
