"""Adding a run's articles to the untold stories: screen, match, judge, rank."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial

import numpy as np

from prefect_digest import chores
from prefect_digest.batching import batches
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.memories import pool
from prefect_digest.ledger.stories import entries_of
from prefect_digest.memory import novelty, profiles, ranking, referee, relevance, shelf
from prefect_digest.memory.embedding import Embedder, embedder_for, pack
from prefect_digest.memory.identity import article_id
from prefect_digest.memory.matching import Match, match
from prefect_digest.memory.mentions import first_mentioned
from prefect_digest.memory.outcomes import Filing, Outcome, Selection, Verdict, verdict
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.memory.shelf import Article, Sighting
from prefect_digest.memory.taste import tastes
from prefect_digest.memory.vectors import embed_once
from prefect_digest.records import Item, Story

logger = logging.getLogger(__name__)

_BATCH = 1000


def extend(
    untold: Selection, job: MemorySettings, ledger: Ledger, items: Sequence[Item], now: datetime
) -> Selection:
    """The `untold` stories with what `items` add to them."""
    run = _Run(
        job, ledger, now, embedder_for(job.memory.embedding_model), {each.id: each for each in untold.stories}
    )
    unique = {article_id(item): item for item in items}
    with ledger.reading() as connection:
        jobs = pool(connection, job.name, job.memory.share)
    if wanted := run.within_terms(list(unique.values())):
        run.place(run.on_topic(wanted, shelf.sightings(ledger, jobs, wanted)), jobs)
    return untold.model_copy(
        update={
            "stories": run.ranked(),
            "has_more": untold.has_more or run.has_news,
            "verdicts": run.verdicts,
            "filings": run.filings,
            "model": run.embedder.signature,
        }
    )


@dataclass
class _Run:
    job: MemorySettings
    ledger: Ledger
    now: datetime
    embedder: Embedder
    stories: dict[str, Story]
    has_news: bool = False
    verdicts: list[Verdict] = field(default_factory=list)
    filings: list[Filing] = field(default_factory=list)
    vectors: dict[str, Vectors] = field(default_factory=dict)
    relevances: dict[str, float] = field(default_factory=dict)

    def _leave_out(self, item: Item, outcome: Outcome, reason: str, story: str | None = None) -> None:
        self.verdicts.append(verdict(item, outcome, reason, story))
        self.filings.append(Filing(item=item, story=story))

    def within_terms(self, items: list[Item]) -> list[Item]:
        wanted = []
        for item in items:
            if term := first_mentioned(self.job.exclude, item):
                self._leave_out(item, "excluded", f'it mentions "{term}", which is in exclude')
            elif self.job.include and not first_mentioned(self.job.include, item):
                self._leave_out(item, "excluded", "it mentions none of the terms in include")
            else:
                wanted.append(item)
        return wanted

    def _appraise(self, items: Sequence[Item]) -> None:
        """Work out the vector and relevance of each item that has none yet."""
        lacking = [item for item in items if article_id(item) not in self.vectors]
        for number, batch in enumerate(batches(lacking, _BATCH)):
            if len(lacking) > _BATCH:
                logger.info("Comparing articles: %d of %d", number * _BATCH, len(lacking))
            ids = list(map(article_id, batch))
            vectors = embed_once(self.ledger, self.embedder, list(map(profiles.gist_of, batch)))
            self.vectors.update(zip(ids, vectors, strict=True))
            if self.job.topic:
                chances = relevance.relevance(self.job.topic, batch, vectors, self.embedder)
                self.relevances.update(zip(ids, chances.tolist(), strict=True))

    def on_topic(
        self, items: list[Item], sightings: list[Sighting | None]
    ) -> list[tuple[Article, Sighting | None]]:
        profile_of = cache(profiles.profile_of)
        with chores.offered(partial(profile_of, item) for item in items):
            self._appraise(items)
        kept = []
        for item, sighting in zip(items, sightings, strict=True):
            chance = self.relevances.get(article_id(item), 1.0)
            # A correction is owed to readers, and a watched page or a query was asked for by name.
            if chance >= relevance.ON_TOPIC or sighting or item.standalone:
                article = Article(self.vectors[article_id(item)], profile_of(item), item, item.published)
                kept.append((article, sighting))
            else:
                self._leave_out(item, "off_topic", f'not about "{self.job.topic}" (relevance {chance:.2f})')
        return kept

    def place(self, articles: list[tuple[Article, Sighting | None]], jobs: list[str]) -> None:
        for article, _ in articles:
            if article.item.standalone:
                self._take([article], novelty.new_story(Match([article])), news_at=None)
        if not (articles := [each for each in articles if not each[0].item.standalone]):
            return
        vectors = np.array([article.vector for article, _ in articles])
        sighted = {sighting.story for _, sighting in articles if sighting}
        old = shelf.on_file(
            self.job, self.ledger, jobs, self.embedder, vectors, sighted | self.stories.keys()
        )
        filed: dict[str | None, list[Article]] = {}
        for article in old:
            filed.setdefault(article.story, []).append(article)
        new = [each for each in articles if not self._is_past_retention(*each, filed)]
        if new:
            stories = [sighting.story if sighting else None for _, sighting in new]
            multilingual = self.embedder.is_multilingual
            self._judge(
                match(old, [article for article, _ in new], stories, self.now, multilingual=multilingual),
                filed,
                jobs,
            )

    def _is_past_retention(
        self, article: Article, sighting: Sighting | None, filed: dict[str | None, list[Article]]
    ) -> bool:
        """Leaves out a copy or an edit of an article of which only the mark is left."""
        if sighting is None or sighting.story in filed:
            return False
        if not sighting.same_body and (article.item.published or sighting.at) > sighting.at:
            return False
        self._leave_out(article.item, "repeat", f"first read on {sighting.at.date()}", sighting.story)
        return True

    def _judge(self, matches: list[Match], filed: dict[str | None, list[Article]], jobs: list[str]) -> None:
        stories = {each.story or (each.nearest.story if each.nearest else None) for each in matches}
        with self.ledger.reading() as connection:
            histories = entries_of(connection, jobs, set(filter(None, stories)))
        guesses = {
            at: novelty.weigh(each, histories.get(each.story, []), filed[each.story], self.embedder)[1]
            for at, each in enumerate(matches)
            if each.story and self.job.model
        }
        rulings = referee.rulings(self.job, self.ledger, matches, guesses, self.now)
        for at, ruling in rulings.items():
            nearest = matches[at].nearest
            matches[at] = replace(
                matches[at], story=nearest.story if nearest and ruling != "different" else None
            )
        for at, each in enumerate(matches):
            if each.story is None:
                self._take(each.articles, novelty.new_story(each), self._time_of(each))
                continue
            judgement = novelty.continued(
                each,
                histories.get(each.story, []),
                self.stories.get(each.story),
                filed[each.story],
                self.job.zone,
                self.embedder,
                ruling=rulings.get(at),
            )
            last_news = max(article.news_at or self.now for article in filed[each.story])
            self._take(each.articles, judgement, self._time_of(each) if judgement.is_news else last_news)

    def _time_of(self, match: Match) -> datetime:
        return min(max(article.item.published or self.now for article in match.articles), self.now)

    def _take(self, articles: list[Article], judgement: novelty.Judgement, news_at: datetime | None) -> None:
        if judgement.story:
            self.stories[judgement.id] = judgement.story
        self.has_news |= judgement.is_news
        self.verdicts += judgement.verdicts
        self.filings += [
            Filing(
                item=each.item,
                story=judgement.id,
                news_at=news_at,
                vector=pack(each.vector),
                profile=each.profile.tobytes(),
            )
            for each in articles
        ]

    def ranked(self) -> list[Story]:
        stories = [story for story in self.stories.values() if story.items]
        if not (stories and self.has_news):
            return stories
        self._appraise([story.items[0] for story in stories])
        vectors = np.array([self.vectors[article_id(story.items[0])] for story in stories])
        likings = tastes(self.job, self.ledger, self.embedder, vectors, self.now).tolist()
        merits = [
            ranking.merit(story, self._relevance_of(story), liking, self.now)
            for story, liking in zip(stories, likings, strict=True)
        ]
        return ranking.ranked(stories, np.array(merits, dtype=np.float32), vectors)

    def _relevance_of(self, story: Story) -> float:
        known = [self.relevances[id] for id in map(article_id, story.items) if id in self.relevances]
        return max([*known, relevance.ON_TOPIC]) if known else 1.0
