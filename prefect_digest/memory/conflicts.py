"""Why two articles that read alike are nevertheless on different events."""

import re
from functools import cached_property
from itertools import product

from prefect_digest.memory import profiles, words
from prefect_digest.memory.alignment import Swap, pieces, substitutions
from prefect_digest.memory.events import Events, events_in
from prefect_digest.memory.figures import Figure, figures_in, unmatched
from prefect_digest.memory.times import name_other_times, times_in
from prefect_digest.records import Item

_ALIKE_HEADLINES, _ALIKE_BODIES = 0.6, 0.6
_PRERELEASE = re.compile(r"\d[ .-]?(?:rc|beta|alpha|preview|release candidate|测试版|预览版)", re.IGNORECASE)
_STOCK_WORDS = re.compile(
    "宣布|正式|表示|公布|发布|推出|今[日天]|昨[日天]|日前|近日|已经|即将|记者|[将已称为达其的了]"
)
_PRICES = re.compile(
    r"\b(?:prices?|closes?[ds]?|settle[sd]|index|stocks?|shares|futures|trad\w+|forecast|weather)\b|价|收盘|收报|指数|汇率|天气",
    re.IGNORECASE,
)


class Reading:
    """What an article says, worked out as far as it is needed."""

    def __init__(self, item: Item) -> None:
        self.item = item
        self.headline = profiles.headline(item)
        self.body = item.body

    @cached_property
    def lead(self) -> list[str]:
        """Its opening sentences."""
        whole = words.sentences(self.body[:2000])
        return [sentence for sentence in whole[:4] if sentence != self.item.title][:3]

    @cached_property
    def statement(self) -> str:
        """The opening sentence that bears out its headline, past captions, credits and the headline again."""
        headline = set(words.terms(self.headline))
        opening = [each for each in words.sentences(self.body[:2000])[:6] if self.item.title not in each]
        shared = [len(headline.intersection(words.terms(each))) for each in opening]
        return next(
            (each for each, count in zip(opening, shared, strict=True) if 2 * count >= max(shared)), ""
        )

    @cached_property
    def figures(self) -> list[Figure]:
        return figures_in(self.headline)

    @cached_property
    def lead_figures(self) -> list[Figure]:
        return [figure for sentence in self.lead for figure in figures_in(sentence)]

    @cached_property
    def events(self) -> Events:
        return events_in(self.headline)

    @cached_property
    def names(self) -> set[str]:
        return profiles.names_in(self.headline, self.body[:1500])

    @cached_property
    def text(self) -> str:
        return words.normal(f"{self.headline}\n{self.body[:4000]}").lower()

    @cached_property
    def is_chinese(self) -> bool:
        return words.is_chinese(self.text[:800])

    @cached_property
    def terms(self) -> set[str]:
        return set(words.terms(self.text))

    @cached_property
    def headline_pieces(self) -> list[str]:
        return pieces(self.headline)

    @cached_property
    def body_pieces(self) -> list[str]:
        return pieces(self.body)


def conflict(one: Reading, other: Reading, *, same_run: bool) -> str | None:
    """What sets them apart. Between runs, a changed figure or decision is left to become an update."""
    in_headline = substitutions(one.headline_pieces, other.headline_pieces, _ALIKE_HEADLINES)
    in_body = substitutions(one.body_pieces, other.body_pieces, _ALIKE_BODIES)
    alike = in_headline is not None or in_body is not None
    if labels := _other_label(one, other):
        return f"one is about {labels[0]} and the other about {labels[1]}"
    if _other_time(one, other, alike):
        return "they are about different days"
    if subjects := _other_subject(one, other, in_headline or [], in_body or []):
        return f'one has "{subjects[0]}" where the other has "{subjects[1]}"'
    if in_body is not None and _is_strange_to(one, other) and _is_strange_to(other, one):
        return "they share only boilerplate"
    if not same_run:
        return None
    if one.events.contradicts(other.events) and (alike or _mostly_shared(one, other)):
        return "they report opposite outcomes"
    templated = in_headline is not None and (in_body is not None or not (one.body and other.body))
    if (templated and _other_figure(one.figures, other.figures)) or (
        in_body is not None and _other_figure(one.lead_figures, other.lead_figures)
    ):
        return "they are worded alike but give different figures"
    return None


def _mostly_shared(one: Reading, other: Reading) -> bool:
    """Whether the headlines have the same subject, so that their verbs are about the same thing."""
    ours, theirs = set(words.terms(one.headline)), set(words.terms(other.headline))
    return len(ours & theirs) >= 0.5 * min(len(ours), len(theirs))


def _is_strange_to(one: Reading, other: Reading) -> bool:
    """Whether the other article, body and all, has next to nothing of this one's headline."""
    headline = set(words.terms(one.headline))
    return len(headline & other.terms) < 0.3 * len(headline)


def _other_label(one: Reading, other: Reading) -> Swap | None:
    """Another version of one thing, or a version of another."""
    ours, theirs = ([figure for figure in each.figures if figure.kind == "label"] for each in (one, other))
    for this, that in product(unmatched(ours, other.figures), unmatched(theirs, one.figures)):
        if this.of == that.of or ("." in this.written and "." in that.written):
            return this.written, that.written
    for this, that in product(ours, theirs):
        if "." in this.written and "." in that.written:
            if bool(_PRERELEASE.search(one.headline)) != bool(_PRERELEASE.search(other.headline)):
                return "a trial version", "the release"
            subjects = one.headline_pieces[0], other.headline_pieces[0]
            leading = all(piece[:1].isdigit() for each in (one, other) for piece in each.headline_pieces[1:2])
            if leading and _absent(subjects[0], other) and _absent(subjects[1], one):
                return subjects
    return None


def _other_figure(ours: list[Figure], theirs: list[Figure]) -> bool:
    # Outlets often differ on a toll while it is being counted.
    kinds = [
        {figure.kind for figure in unmatched(these, those) if not figure.is_toll}
        for these, those in ((ours, theirs), (theirs, ours))
    ]
    return bool(kinds[0] & kinds[1])


def _other_time(one: Reading, other: Reading, alike: bool) -> bool:
    prices = _PRICES.search(one.headline) and _PRICES.search(other.headline)
    if not (alike or prices):
        return False
    if prices and alike and not (times_in(one.headline) and times_in(other.headline)):
        return name_other_times(" ".join(one.lead[:1]), " ".join(other.lead[:1]))
    return name_other_times(one.headline, other.headline)


def _other_subject(one: Reading, other: Reading, in_headline: list[Swap], in_body: list[Swap]) -> Swap | None:
    """Words that fill the same slot of a template, each of which the other article never uses."""
    few_changes = len(in_headline) <= 2
    for place, (ours, theirs) in enumerate([*in_headline, *in_body]):
        only_ours, only_theirs = _absent(ours, other), _absent(theirs, one)
        if not (only_ours and only_theirs) or _abbreviates(ours, theirs) or _are_turns(ours, theirs):
            continue
        if place < len(in_headline):
            is_subject = (
                (few_changes or not words.is_unspaced(ours))
                and _are_names(only_ours, one)
                and _are_names(only_theirs, other)
            ) or _is_all_that_differs(ours, theirs, one, other)
        else:
            # What fills a slot of the body and is in the headline too is the subject, whatever the word.
            headlined = _in_headline(only_ours, one) and _in_headline(only_theirs, other)
            named = place < len(in_headline) + 3 and bool(only_ours & one.names and only_theirs & other.names)
            is_subject = headlined or (named and not _is_credit(one, ours))
        if is_subject:
            return ours, theirs
    return None


def _is_all_that_differs(ours: str, theirs: str, one: Reading, other: Reading) -> bool:
    """Whether articles that open in the same words, as one publisher's do, have one headline but for this."""
    same_opening = len(one.body_pieces) > 4 and one.body_pieces[:4] == other.body_pieces[:4]
    is_copy = substitutions(one.body_pieces, other.body_pieces, _ALIKE_BODIES) is not None
    is_turn = one.events != other.events
    return same_opening and not (is_copy or is_turn) and one.headline.replace(ours, theirs) == other.headline


def _in_headline(terms: set[str], reading: Reading) -> bool:
    return bool(terms & {*words.terms(reading.headline), *reading.headline_pieces}) or any(
        words.is_unspaced(term) and term in reading.headline for term in terms
    )


def _are_turns(one: str, other: str) -> bool:
    """Verbs, which are for updates to judge."""
    return (one.endswith("ed") and other.endswith("ed")) or bool(
        events_in(one).done and events_in(other).done
    )


def _absent(span: str, reading: Reading) -> set[str]:
    """The words of `span` that the article does not have. A lone letter counts: `Plan A` is not `Plan B`."""
    if words.is_unspaced(span):
        span = _STOCK_WORDS.sub("", span)
        return {span} if len(span) == 1 or span.lower() not in reading.text else set()
    if len(span) == 1 and span.isupper():
        return {span}
    return {
        term
        for term in words.terms(span)
        if term not in reading.terms and not term[0].isdigit() and not term.endswith("day")
    }


def _are_names(terms: set[str], reading: Reading) -> bool:
    for term in terms:
        if words.is_unspaced(term):
            # Chinese has no capitals, but the subject leads the headline and recurs in the body.
            return 0 <= reading.headline.find(term) <= 2 or (len(term) > 1 and term in reading.body)
    return any(term in reading.names or term.isupper() for term in terms)


def _abbreviates(one: str, other: str) -> bool:
    short, long = sorted((one.lower(), other.lower()), key=len)
    if words.is_unspaced(short):
        return len(short) == 1 < len(long) - 1
    initials = "".join(word[0] for word in long.split())
    return len(short) > 1 and (short == initials or (len(short) > 2 and long.startswith(short[:5])))


def _is_credit(reading: Reading, span: str) -> bool:
    """A dateline or byline, which each outlet puts on the same wire copy."""
    start = reading.body[:80]
    return span.split()[0] in start and bool(re.match(r"By |[^.]{0,60}(?:\) ?[-–—:]| [-–—]{1,2} )", start))
