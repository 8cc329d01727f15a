"""Putting together what a story has gathered while it waited to be told."""

from collections.abc import Iterable

from prefect_digest.ledger.stories import Entry
from prefect_digest.memory import words
from prefect_digest.memory.figures import figures_in
from prefect_digest.records import Claim, Item, Story, quoting


def first_versions(items: Iterable[Item]) -> list[Item]:
    first: dict[str, Item] = {}
    for item in items:
        first.setdefault(item.key or item.url, item)
    return list(first.values())


def _lead_claim(item: Item) -> Claim:
    """The sentence of its lead that best bears out its headline."""
    headline = set(words.terms(item.title))
    lead = words.sentences(item.body[:2000])[:3] or [item.title]
    return quoting(item, max(lead, key=lambda each: len(headline & set(words.terms(each)))))


def _as_it_stands(fact: Claim, items: list[Item]) -> Claim | None:
    """The fact in its article's present words, or None if an edit has taken it out."""
    texts = [(item.url, f"{item.title}\n{item.text}\n{item.summary}") for item in items]
    if any(fact.quote in text for _, text in texts):
        return fact
    terms = set(words.terms(fact.quote))
    sentences = [each for url, text in texts if url == fact.url for each in words.sentences(text)]
    shared, nearest = max(
        ((len(terms & set(words.terms(each))), each) for each in sentences), default=(0, "")
    )
    return fact.model_copy(update={"text": nearest, "quote": nearest}) if 2 * shared > len(terms) else None


def _is_overtaken(fact: Claim, later: list[Claim]) -> bool:
    """Whether a later fact says all that this one does, with other figures."""
    wording = {term for term in words.terms(fact.quote) if not term[0].isdigit()}
    count = len(figures_in(fact.quote))
    return any(
        0 < count <= len(figures_in(each.quote)) and wording <= set(words.terms(each.quote)) for each in later
    )


def with_development(story: Story, later: Story) -> Story:
    """One entry for an untold story and a later turn in it, led by the later turn."""
    items = first_versions([*later.items, *story.items])
    waiting = story.new_facts or [_lead_claim(item) for item in story.items[:1]]
    earlier = [fact for fact in waiting if not _is_overtaken(fact, later.new_facts)]
    facts = (_as_it_stands(fact, items) for fact in (*later.new_facts, *earlier))
    standing = list({fact.text: fact for fact in facts if fact}.values())
    # A new story is written from its lead article, which is enough unless another has a part of it.
    is_one_article = story.kind == "new" and len({fact.url for fact in standing}) < 2
    return story.model_copy(
        update={
            "title": later.title,
            "items": items,
            "score": max(story.score, later.score),
            "new_facts": [] if is_one_article else standing,
        }
    )


def combined(untold: Iterable[Entry]) -> list[Story]:
    """One unwritten story for each that has untold entries, best first. Entries come oldest first."""
    stories: dict[str, Story] = {}
    for entry in sorted(untold, key=lambda entry: entry.story.kind == "update"):
        headline = entry.story.items[0].title if entry.story.items else entry.story.title
        story = entry.story.model_copy(update={"title": headline, "featured": False, "claims": []})
        stories[story.id] = with_development(stories[story.id], story) if story.id in stories else story
    return sorted(stories.values(), key=lambda story: -story.score)
