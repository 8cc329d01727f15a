"""Whether an article on a known story holds a new fact, and in which sentence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from prefect_digest.memory import profiles, words
from prefect_digest.memory.alignment import pieces, substitutions
from prefect_digest.memory.conflicts import Reading
from prefect_digest.memory.developments import Comparison, chance_of_development, units_of
from prefect_digest.memory.embedding import Embedder
from prefect_digest.memory.events import Events, events_in
from prefect_digest.memory.figures import Figure, figures_in
from prefect_digest.memory.times import times_in
from prefect_digest.records import Item

# Steps that no outlet would leave out of its story, so that they are news in a lead as in a headline.
_DECISIVE = {"acquit", "arrest", "cancel", "convict", "delay", "end", "fix", "rescue", "resume", "reverse"}
_REPLACING = re.compile(r"\b(?:instead of|in place of|succeed(?:s|ing)|replac(?:es?|ing)|appoint(?:s|ed))\b")
_SHORT_ARTICLE_BYTES = 800
_SAME_NAME = 0.75
_MOST_WEIGHED = 4
_MOST_CHARACTERS = 40_000
_MOST_CHANGED_SENTENCES = 60
_CORRECTION = re.compile(r"(?:correction|clarification|update|更正|更新)\s?[:：]", re.IGNORECASE)
_REVISION = re.compile("revis|lower|correct|down to|修正|下调|更正|核实", re.IGNORECASE)
_NOT = re.compile(r"\b(?:not|no|never)\b|n['’]t\b|[不未]|没有")


@dataclass(frozen=True)
class Fact:
    sentence: str
    """As the article has it."""
    reason: str
    about: frozenset[object]
    """Equal for two outlets' sentences on one fact."""


class Known:
    """What the articles that were reported on a story say."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self._text = "\n".join(f"{item.title}\n{item.body[:_MOST_CHARACTERS]}" for item in items)

    @cached_property
    def figures(self) -> list[Figure]:
        return [figure for line in self._text.splitlines() for figure in figures_in(line)]

    @cached_property
    def headline_events(self) -> Events:
        return events_in("\n".join(item.title for item in self.items))

    @cached_property
    def events(self) -> Events:
        return events_in(self._text)

    @cached_property
    def terms(self) -> set[str]:
        return set(words.terms(self._text))

    @cached_property
    def units(self) -> set[str]:
        return units_of(self._text)

    @cached_property
    def has_bodies(self) -> bool:
        return any(item.body for item in self.items)

    @cached_property
    def readings(self) -> list[Reading]:
        return [Reading(item) for item in self.items]

    def has(self, sentence: str) -> bool:
        return sentence in self._text

    def has_body_of(self, article: Reading) -> bool:
        return len(article.body) > 60 and any(article.body == item.body for item in self.items)

    def lacks(self, figure: Figure) -> bool:
        return figure.kind != "date" and not any(figure.agrees_with(known) for known in self.figures)

    def changed(self, figure: Figure) -> bool:
        return self.lacks(figure) and any(figure.measures_the_same_as(known) for known in self.figures)

    def would_have_said(self, figure: Figure) -> bool:
        """Whether a figure fit for a headline is missing from whole articles, and so was not known."""
        if not (self.lacks(figure) and self.has_bodies):
            return False
        counts_too = any(each.kind == "count" for item in self.items for each in figures_in(item.title))
        return figure.kind != "count" or figure.is_toll or counts_too

    def has_outgrown(self, figure: Figure) -> bool:
        """A toll below a known one is from an outlet that wrote earlier."""
        tolls = (known.value for known in self.figures if known.is_toll and known.of == figure.of)
        return figure.is_toll and any(float(toll) > float(figure.value) for toll in tolls)


def new_facts(article: Reading, known: Known) -> list[Fact]:
    """What another article adds in its headline and lead. Further down, outlets merely differ."""
    facts = []
    revises = _REVISION.search(" ".join([article.headline, *article.lead[:1]]))

    def current(figures: list[Figure]) -> list[Figure]:
        return [figure for figure in figures if revises or not known.has_outgrown(figure)]

    for figure in current(article.figures):
        if known.changed(figure) or known.would_have_said(figure):
            facts.append(_figure_fact(_sentence_with(figure, article), figure))
    if known.has_body_of(article):
        return facts
    is_short = len(article.body.encode(errors="replace")) <= _SHORT_ARTICLE_BYTES
    for sentence in words.sentences(article.body) if is_short else article.lead[:2]:
        facts += [
            _figure_fact(sentence, figure)
            for figure in current(figures_in(sentence))
            if known.changed(figure)
        ]
    reversal = article.events.contradicts(known.headline_events)
    if reversal and not (reversal in known.events.done and reversal in ("rise", "fall", "raise", "lower")):
        facts.append(
            Fact(_sentence_on(reversal, article), "it reverses what was reported", frozenset([reversal]))
        )
    for step in sorted(article.events.steps_beyond(known.headline_events, known.events)):
        facts.append(Fact(_sentence_on(step, article), f"it reports a next step ({step})", frozenset([step])))
    return facts or _edits_of_a_copy(article, known) or _turns_in_the_lead(article, known)


def _turns_in_the_lead(article: Reading, known: Known) -> list[Fact]:
    """What the first sentence spells out and the headline only hints at: a decisive step, or a successor."""
    if not (article.lead and known.has_bodies):
        return []
    sentence = article.lead[0]
    if steps := (events_in(sentence).done & _DECISIVE) - known.events.done - known.events.expected:
        return [Fact(sentence, f"it reports a next step ({min(steps)})", frozenset(steps))]
    names = article.names.intersection(words.terms(article.headline), words.terms(sentence)) - known.terms
    if names and _REPLACING.search(sentence):
        return [Fact(sentence, "it names a replacement", frozenset(names))]
    return []


@dataclass(frozen=True)
class Guess:
    """A step or reversal that no rule knows."""

    item: Item
    sentence: str
    chance: float


def likeliest_turn(articles: Sequence[Reading], known: Known, embedder: Embedder) -> Guess | None:
    """Of articles in which the rules find nothing, the one that reads most like a development."""
    # Every word of another language is fresh, and tells nothing.
    languages = {each.is_chinese for each in known.readings}
    fresh = [
        (len(units_of(each.headline) - known.units), each)
        for each in articles
        if each.is_chinese in languages
    ]
    guesses = [
        Guess(
            article.item,
            article.statement if units_of(article.statement) - known.units else article.item.title,
            chance_of_development(Comparison(article, known.readings, known.units), embedder, len(articles)),
        )
        for count, article in sorted(fresh, key=lambda each: -each[0])[:_MOST_WEIGHED]
        if count and not known.has_body_of(article)
    ]
    return max(guesses, key=lambda guess: guess.chance, default=None)


def _edits_of_a_copy(article: Reading, known: Known) -> list[Fact]:
    """A corrected article may come under a new link."""
    for item in reversed(known.items):
        if substitutions(article.body_pieces, pieces(item.body), 0.85) is not None:
            return corrections(article, item, known)
    return []


def _figure_fact(sentence: str, figure: Figure) -> Fact:
    return Fact(sentence, f"it gives a new figure ({figure.written})", frozenset([figure.value]))


def _sentence_with(figure: Figure, article: Reading) -> str:
    stating = (
        each for each in article.lead if any(figure.value == other.value for other in figures_in(each))
    )
    return next(stating, article.item.title)


def _sentence_on(event: str, article: Reading) -> str:
    for sentence in article.lead:
        events = events_in(sentence)
        if event in events.done | events.expected | events.denied:
            return sentence
    return article.item.title


def _sentences_of(item: Item) -> list[str]:
    return [*words.sentences(item.body[:_MOST_CHARACTERS]), item.title]


def corrections(article: Reading, earlier: Item, known: Known) -> list[Fact]:
    """What an edit of `earlier` changed in substance, wherever in the text."""
    before, after = (dict.fromkeys(_sentences_of(item)) for item in (earlier, article.item))
    gone = [(each, pieces(each)) for each in before if each not in after][:_MOST_CHANGED_SENTENCES]
    in_place = article.item.key == earlier.key
    # An article that readers never had may only be catching up with what they were told.
    others = Known([]) if earlier in known.items and in_place else known
    facts = []
    for sentence in [each for each in after if each not in before and not others.has(each)][
        :_MOST_CHANGED_SENTENCES
    ]:
        mine = pieces(sentence)
        replaced = [old for old, theirs in gone if substitutions(mine, theirs, 0.6) is not None]
        old_figures = [figure for old in replaced for figure in figures_in(old)]
        for figure in figures_in(sentence):
            differs = figure.kind != "date" and all(figure.value != old.value for old in old_figures)
            swapped = any(figure.kind == old.kind for old in old_figures)
            if differs and (others.lacks(figure) if swapped else known.changed(figure)):
                facts.append(_figure_fact(sentence, figure))
        # Nobody polishes a file of their own for the sake of it: what they add, they mean.
        is_note = not replaced and article.item.url.startswith("file:") and in_place
        if reason := _changed_meaning(sentence, replaced, known, in_place) or (
            is_note and "the file has a new sentence"
        ):
            facts.append(Fact(sentence, reason, frozenset([sentence])))
    return facts


def _changed_meaning(sentence: str, replaced: list[str], known: Known, in_place: bool) -> str | None:
    if _CORRECTION.match(sentence) and not re.search("typo|spelling|错别字", sentence):
        return "the article carries a correction"
    events = events_in(sentence)
    if not replaced:
        steps = events.steps_beyond(known.headline_events, known.events) & events.done
        return f"it reports a next step ({min(steps)})" if steps else None
    if all(
        events.contradicts(events_in(old)) or bool(_NOT.search(old)) != bool(_NOT.search(sentence))
        for old in replaced
    ):
        return "it reverses what was reported"
    ours, theirs = times_in(sentence), times_in(" ".join(replaced))
    is_stamp = len(pieces(sentence)) < 6 or re.match(
        "(?i)(last )?(updated|published|posted)|发布|更新", sentence
    )
    if not is_stamp and any(ours[kind] - theirs[kind] for kind in ours.keys() & theirs.keys()):
        return "it gives another date"
    # A copy under another link has its own dateline and credits.
    if in_place and not is_stamp and _swaps_a_name(sentence, " ".join(replaced)):
        return "it gives another name"
    if steps := events.steps_beyond(known.headline_events, known.events) & events.done:
        return f"it reports a next step ({min(steps)})"
    return None


def _swaps_a_name(sentence: str, old: str) -> bool:
    """Whether each has a name that the other lacks, and not just in another spelling."""
    return not sentence.startswith(("By ", "Photo", "Image", "Related", "Read ")) and all(
        any(
            not get_close_matches(name, words.terms(other), 1, _SAME_NAME)
            for name in profiles.names_in("", one)
        )
        for one, other in ((sentence, old), (old, sentence))
    )
