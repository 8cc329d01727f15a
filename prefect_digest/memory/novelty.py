"""What a group of articles amounts to: a new story, more for an untold one, an update or a repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np

from prefect_digest.ledger.stories import Entry
from prefect_digest.memory import identity, words
from prefect_digest.memory.developments import LIKELY
from prefect_digest.memory.embedding import Embedder
from prefect_digest.memory.explaining import standing_of
from prefect_digest.memory.matching import Match
from prefect_digest.memory.outcomes import Verdict, verdict
from prefect_digest.memory.referee import Ruling
from prefect_digest.memory.shelf import Article
from prefect_digest.memory.untold import first_versions, with_development
from prefect_digest.memory.updates import Fact, Guess, Known, corrections, likeliest_turn, new_facts
from prefect_digest.records import Claim, Earlier, Item, Story, quoting

_MOST_FACTS, _LATEST_WEIGHED = 3, 3


@dataclass
class Judgement:
    id: str
    story: Story | None
    """The story's untold entry as it now stands, if it has one."""
    is_news: bool
    verdicts: list[Verdict]


def _by_standing(articles: Sequence[Article]) -> list[Article]:
    """The most representative first: close to the others, with a body, from a weighty source."""
    centre = np.mean([article.vector for article in articles], axis=0)

    def standing(article: Article) -> float:
        fullness = min(len(article.reading.body.encode(errors="replace")), 600) / 600
        return float(
            article.vector @ centre + 0.15 * fullness + 0.1 * np.log2(max(article.item.weight, 0.01))
        )

    ordered = sorted(articles, key=standing, reverse=True)
    if latest := _latest_turn(ordered):
        ordered.sort(key=lambda each: each is not latest)
    return ordered


def _latest_turn(ordered: Sequence[Article]) -> Article | None:
    """The newest article in which the story has moved on since the first of these was written."""
    dated = [(each.item.published, each) for each in ordered if each.item.published]
    if not dated:
        return None
    since = ordered[0].item.published or min(time for time, _ in dated)
    later = [each for time, each in sorted(dated, key=lambda pair: pair[0], reverse=True) if time > since]
    known = Known([each.item for each in ordered if (each.item.published or since) <= since])
    turns = [each for each in later[:_LATEST_WEIGHED] if new_facts(each.reading, known)]

    def goes_beyond_the_rest(turn: Article) -> bool:
        return bool(new_facts(turn.reading, Known([each.item for each in turns if each is not turn])))

    # Of several, one that only retells another gives way.
    return next(filter(goes_beyond_the_rest, turns), turns[0]) if turns[1:] else next(iter(turns), None)


def _shown(articles: Sequence[Article], id: str, reason: str) -> Judgement:
    lead, *others = (article.item for article in articles)
    verdicts = [verdict(lead, "shown", reason, id)]
    verdicts += [verdict(item, "merged", f'the same event as "{lead.title}"', id) for item in others]
    return Judgement(
        id, Story(id=id, title=lead.title, items=first_versions([lead, *others])), True, verdicts
    )


def new_story(match: Match) -> Judgement:
    ordered = _by_standing(match.articles)
    reason = f"a new story; {match.kept_apart}" if match.kept_apart else "a new story"
    return _shown(ordered, identity.article_id(ordered[0].item), reason)


def weigh(
    match: Match, history: Sequence[Entry], on_file: Sequence[Article], embedder: Embedder
) -> tuple[list[tuple[Item, Fact]], Guess | None]:
    """The new facts that the rules find or, failing those, the likeliest development."""
    versions = [article.item for article in on_file]
    known = Known([item for entry in history for item in entry.story.items] or versions)
    latest = {identity.mark(item)[0]: item for item in versions}
    found, others = [], []
    for article in _by_standing(match.articles):
        if earlier := latest.get(identity.mark(article.item)[0]):
            facts = corrections(article.reading, earlier, known)
        else:
            facts = new_facts(article.reading, known)
            others.append(article.reading)
        found += [(article.item, fact) for fact in facts]
    return found, None if found else likeliest_turn(others, known, embedder)


def _settled(guess: Guess | None, ruling: Ruling | None, lead: Item) -> list[tuple[Item, Fact]]:
    """A model's ruling stands above the odds."""
    item, sentence = (guess.item, guess.sentence) if guess else (lead, lead.title)
    if ruling == "development":
        return [(item, Fact(sentence, "the model judged it a development", frozenset([sentence])))]
    if ruling is None and guess and guess.chance >= LIKELY:
        return [(item, Fact(sentence, "it reads as a development", frozenset([sentence])))]
    return []


def _claims(found: Sequence[tuple[Item, Fact]]) -> list[Claim]:
    """One sentence for each fact, however many outlets have it."""
    claims: dict[str, Claim] = {}
    covered: set[object] = set()
    for item, fact in found:
        if not fact.about <= covered:
            claims.setdefault(fact.sentence, quoting(item, fact.sentence))
        covered |= fact.about
    return list(claims.values())[:_MOST_FACTS]


def _earlier(entry: Entry, fact: Claim) -> Earlier:
    """Of what readers were last told, the sentence that the new fact bears on."""
    about = set(words.terms(fact.text))
    said = [claim.text for claim in entry.story.claims or entry.story.new_facts] + [entry.story.title]
    return Earlier(
        text=max(said, key=lambda text: len(about & set(words.terms(text)))), told_at=entry.changed_at
    )


def continued(
    match: Match,
    history: Sequence[Entry],
    untold: Story | None,
    on_file: Sequence[Article],
    zone: ZoneInfo,
    embedder: Embedder,
    *,
    ruling: Ruling | None = None,
) -> Judgement:
    """Judge articles on a story with this `history`, whose earlier articles are `on_file`."""
    id, ordered = match.story or "", _by_standing(match.articles)
    found, guess = weigh(match, history, on_file, embedder)
    found = found or _settled(guess, ruling, ordered[0].item)
    items, standing = [article.item for article in ordered], standing_of(history, zone)
    if not found:
        if untold is None:
            return Judgement(
                id, None, False, [verdict(item, "repeat", f"no new fact; {standing}", id) for item in items]
            )
        grown = untold.model_copy(update={"items": first_versions([*untold.items, *items])})
        return Judgement(id, grown, False, [verdict(item, "merged", standing, id) for item in items])
    reasons = {identity.article_id(item): fact.reason for item, fact in reversed(found)}
    items = first_versions([*(item for item, _ in found), *items])
    claims = _claims(found)
    story = Story(id=id, title=items[0].title, items=items, new_facts=claims if untold else [])
    # Readers who never had the story get it whole.
    if heard := [entry for entry in history if entry.state in ("told", "approved")]:
        story = story.model_copy(
            update={"kind": "update", "new_facts": claims, "earlier": _earlier(heard[-1], claims[0])}
        )
    verdicts = [
        verdict(article.item, "update" if heard else "shown", f"{reason}; {standing}", id)
        if (reason := reasons.get(identity.article_id(article.item)))
        else verdict(article.item, "merged", f'the same event as "{story.title}"', id)
        for article in ordered
    ]
    return Judgement(id, with_development(untold, story) if untold else story, True, verdicts)
