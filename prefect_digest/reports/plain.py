"""The writer that needs no model: it picks each story's key sentences."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice

from prefect_digest.chores import Chore
from prefect_digest.memory.words import is_mostly_unspaced
from prefect_digest.records import Claim, Item, Story, quoting
from prefect_digest.reports.sentences import (
    addresses_a_model,
    dangles,
    is_chat,
    is_personal,
    is_whole,
    length_in_letters,
    overlap,
    prose,
    terms,
)

_ARTICLES_READ = 6
_SENTENCES_READ = 20
_SENTENCES_FOR_A_LEAD = 5
_MOST_CHANGES = 50
_OPENINGS_KEPT = 512
_SAME_POINT = 0.5
_SHORTEST_NOTE, _LONGEST_FALLBACK = 8, 300
_SCALES = {"million", "billion", "trillion"}
_YEAR = re.compile(r"(?:19|20)\d\d")
_PARTICULAR = re.compile(r"\d|(?<=[a-z,] )[A-Z]|^\w+ [A-Z]|[^\x00-\u2fff]")
_THE_THING = re.compile(r"The (?:[A-Z]\w+ )?([a-z]+)\b(?! of\b)")


@dataclass(frozen=True)
class _Candidate:
    claim: Claim
    terms: frozenset[str]
    score: float
    place: tuple[int, int]
    """Which article it is in, and which sentence there."""
    needs_context: bool
    """It opens with something like "The agency", which only its own article has introduced."""


def key_claims(story: Story, count: int, language: str) -> list[Claim]:
    """Up to `count` sentences that tell the story, the lead first. An update gives all that is new."""
    if changes := _changes(story):
        return changes
    if facts := [fact for fact in story.new_facts if not addresses_a_model(fact.text)]:
        return without_repeats(facts)  # Any that were cut would count as told.
    articles, depth = (_ARTICLES_READ, _SENTENCES_READ) if count > 1 else (1, _SENTENCES_FOR_A_LEAD)
    items = story.items[:articles]
    candidates = _candidates(story.title, items, language, depth) if story.kind == "new" else []
    return _choose(candidates, count) or [_last_resort(item, story) for item in items[:1]]


def leads_read_ahead(items: Sequence[Item]) -> Iterator[Chore]:
    """Most articles end up listed with one sentence, which can be looked for before they are judged."""
    for item in items[: _OPENINGS_KEPT // 2]:
        yield partial(_opening, item.body, _SENTENCES_FOR_A_LEAD)


def quotable(story: Story, language: str) -> list[Claim]:
    """Every sentence that `key_claims` chooses a new story's from."""
    return [each.claim for each in _candidates(story.title, story.items[:_ARTICLES_READ], language)]


def is_change(story: Story) -> bool:
    """Whether it is a watched page's change or a row, of which every line matters."""
    return any(item.standalone for item in story.items)


def _changes(story: Story) -> list[Claim]:
    lines = (
        (item, line.strip()) for item in story.items if item.standalone for line in item.text.splitlines()
    )
    return [quoting(item, line) for item, line in islice(lines, _MOST_CHANGES) if line]


def _figures(among: frozenset[str]) -> frozenset[str]:
    return frozenset(term for term in among if term[0].isdigit())


def without_repeats(claims: Iterable[Claim]) -> list[Claim]:
    """The first of those that say the same. A different figure is no repeat."""
    kept: list[tuple[Claim, frozenset[str]]] = []
    for claim in claims:
        own = terms(claim.text)
        if not any(overlap(own, other) > 0.8 and not _figures(own - other) for _, other in kept):
            kept.append((claim, own))
    return [claim for claim, _ in kept]


@lru_cache(maxsize=_OPENINGS_KEPT)
def _opening(text: str, depth: int) -> list[tuple[str, frozenset[str]]]:
    """Its first sentences with their terms. For a model's evidence, a story is read up to three times."""
    return [(sentence, terms(sentence)) for sentence in islice(prose(text), depth)]


def _candidates(
    title: str, items: list[Item], language: str, depth: int = _SENTENCES_READ
) -> list[_Candidate]:
    read = [_opening(item.body, depth) for item in items]
    in_title, headlines = terms(title), terms(" ".join([title, *(item.title for item in items)]))
    articles_with = Counter(term for article in read for term in set().union(*(own for _, own in article)))
    sentences_with = Counter(term for article in read for _, own in article for term in own)
    candidates = []
    for rank, (item, article) in enumerate(zip(items, read, strict=True)):
        for position, (sentence, own) in enumerate(article):
            if not own or not is_whole(sentence) or dangles(sentence) or is_chat(sentence):
                continue
            shared = sum(articles_with[term] - 1 for term in own) / len(own) / max(1, len(items) - 1)
            recurring = sum(sentences_with[term] > 1 for term in own) / len(own)
            score = (
                1.2 / (1 + position / 2)
                + 1.5 * overlap(own, in_title)
                + 0.5 * overlap(own, headlines)
                + 0.8 * shared
                + 0.5 * recurring
                + 0.2 * bool(_figures(own))
                - 0.05 * rank
                - 0.25 * (rank > 0)
                - 0.8 * is_personal(sentence)
                - 0.5 * (not _PARTICULAR.search(sentence))
                - 0.5 * (sentence[0] in '“"')
                - 0.4 * (not 70 <= length_in_letters(sentence) <= 300)
                - 0.7 * (len(own - in_title) < 3)
            )
            thing = _THE_THING.match(sentence)
            needs_context = bool(position and thing and not terms(thing[1]) <= headlines)
            candidates.append(
                _Candidate(quoting(item, sentence), own, score, (rank, position), needs_context)
            )
    chinese = language.startswith(("zh", "ja"))
    return [each for each in candidates if is_mostly_unspaced(each.claim.text) == chinese] or candidates


def _choose(candidates: list[_Candidate], count: int) -> list[Claim]:
    """The best sentence, then those that add the most to it."""
    chosen: list[_Candidate] = []
    told: frozenset[str] = frozenset()

    def worth(each: _Candidate) -> float:
        # The headline is the first article's, and another's opening may tell a different turn of the story.
        under_the_headline = not chosen and each.claim.url == candidates[0].claim.url
        adrift = each.needs_context and not any(
            other.place < each.place <= (other.place[0], _SENTENCES_READ) for other in chosen
        )
        return (
            each.score
            + 0.4 * under_the_headline
            - 0.8 * adrift
            - 2 * len(each.terms & told) / len(each.terms)
        )

    while candidates and len(chosen) < count:
        best = max(candidates, key=worth)
        if chosen and best.score < 0.5:
            break
        chosen.append(best)
        told |= best.terms
        candidates = [each for each in candidates if len(each.terms - told) >= 3 and not _repeats(each, best)]
    # After the lead, in the order of their articles, so that a name comes before its short form.
    return [each.claim for each in [*chosen[:1], *sorted(chosen[1:], key=lambda each: each.place)]]


def _repeats(candidate: _Candidate, chosen: _Candidate) -> bool:
    if overlap(candidate.terms, chosen.terms) >= _SAME_POINT:
        return True
    if candidate.claim.url == chosen.claim.url:
        return False
    # Each outlet opens by telling the same event in words of its own, and cites the same figures.
    shared = candidate.terms & chosen.terms
    same_figure = any(
        (len(figure) > 2 or shared & _SCALES) and not _YEAR.fullmatch(figure) for figure in _figures(shared)
    )
    return same_figure or (candidate.place[1] == 0 and len(shared) >= 2)


def _last_resort(item: Item, story: Story) -> Claim:
    """With no full-length sentence to quote: a line of a short note, such as a changelog, or the headline."""
    body = item.body
    if story.kind == "new" and len(body) <= _LONGEST_FALLBACK:
        for sentence in prose(body, shortest=_SHORTEST_NOTE):
            fit = is_whole(sentence) or (
                sentence[-1].isalnum() and not sentence[0].islower() and length_in_letters(sentence) >= 30
            )
            if fit and not dangles(sentence) and not terms(sentence) <= terms(item.title):
                return quoting(item, sentence)
    return quoting(item, item.title or body[:_LONGEST_FALLBACK])
