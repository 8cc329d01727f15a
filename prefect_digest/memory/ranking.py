"""The order of a report's stories."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import numpy as np

from prefect_digest.memory.identity import body_hash
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.records import Story

_FRESH_FOR = timedelta(days=2)
_VARIED_PLACES = 30
# A bare headline says as much in the list as it would featured.
_BARE_HEADLINE = 0.6
# A story starts to crowd another at the first similarity, and halves its score at the second.
_APART, _ALIKE = 0.35, 0.75


def independent_sources(story: Story) -> int:
    """Outlets that carry one wire copy count once, as do several articles of one outlet."""
    outlets = {
        body_hash(item): item.outlet or urlsplit(item.url).netloc or item.source for item in story.items
    }
    return max(len(set(outlets.values())), 1)


def merit(story: Story, relevance: float, liking: float, now: datetime) -> float:
    """`relevance` runs from 0 to 1, and `liking` from -1 to 1."""
    ages = [
        max(now - item.published, timedelta()) if item.published else _FRESH_FOR / 2 for item in story.items
    ]
    recency = 0.4 + 0.6 * 0.5 ** (min(ages, default=_FRESH_FOR) / _FRESH_FOR)
    weight = max((item.weight for item in story.items), default=1.0)
    corroboration = 1 + 0.7 * math.log2(independent_sources(story))
    has_text = any(item.body not in ("", item.title) for item in story.items)
    substance = 1.0 if has_text else _BARE_HEADLINE
    return float(relevance * corroboration * recency * weight * substance * 4**liking)


def ranked(stories: Sequence[Story], merits: Vectors, vectors: Vectors) -> list[Story]:
    """Best first, with scores. Near the top, a story loses merit for being like one above it."""
    scores, crowding = merits.astype(np.float64), np.zeros(len(stories))
    placed = np.zeros(len(stories), dtype=bool)
    for _ in range(min(_VARIED_PLACES, len(stories))):
        best = int(np.argmax(np.where(placed, -np.inf, scores)))
        placed[best] = True
        crowding = np.maximum(crowding, np.interp(vectors @ vectors[best], [_APART, _ALIKE], [0, 0.5]))
        scores = np.where(placed, scores, merits * (1 - crowding))
    order = np.argsort(-scores, kind="stable")
    return [stories[at].model_copy(update={"score": round(float(scores[at]), 4)}) for at in order]
