"""The usual themes of news, and how far an article or a topic belongs to each."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from prefect_digest.memory import profiles, words
from prefect_digest.memory.embedding import Embedder, unit
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.records import Item

_PER_SIMILARITY, _PER_HIT = 20, 2.2
_THEMES = tomllib.loads((files(__package__) / "themes.toml").read_text(encoding="utf-8"))["theme"]
_FIELDS = [theme["fields"].split(", ") for theme in _THEMES]
_CHINESE_FIELDS = [theme["chinese_fields"].split() for theme in _THEMES]
_WORDS = [
    {*words.terms(theme["words"]), *theme["chinese_words"].split(), *theme["chinese_fields"].split()}
    for theme in _THEMES
]
_CHINESE_WORD = re.compile(
    "|".join(
        sorted(
            {word for own in _WORDS for word in own if not word.isascii()},
            key=lambda word: (-len(word), word),
        )
    )
)


@cache
def vectors(embedder: Embedder) -> Vectors:
    typical, listed = (embedder.embed([theme[key] for theme in _THEMES]) for key in ("typical", "words"))
    return unit(typical + listed)


@cache
def _field_vectors(embedder: Embedder) -> dict[str, Vectors]:
    fields = sorted({field for own in _FIELDS for field in own})
    return dict(zip(fields, embedder.embed(fields), strict=True))


def _words_in(text: str) -> list[str]:
    return [*words.terms(words.UNSPACED_RUN.sub(" ", text)), *_CHINESE_WORD.findall(text)]


def hits(items: Sequence[Item]) -> Vectors:
    """How much of each theme's vocabulary each item uses; a headline counts double."""
    rows = []
    for item in items:
        counts = Counter(2 * _words_in(item.title) + _words_in(profiles.first_bytes(item.body, 4000)))
        rows.append([sum(min(counts[word], 9) ** 0.5 for word in own & counts.keys()) for own in _WORDS])
    return np.array(rows, dtype=np.float32)


def belonging(similarities: Vectors, word_hits: Vectors) -> Vectors:
    """Each item's share in each theme, from its similarities to them and its `hits`."""
    odds = _PER_SIMILARITY * similarities + _PER_HIT * np.log1p(word_hits)
    shares: Vectors = np.exp(odds - odds.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def naming(subjects: Sequence[str], embedder: Embedder) -> Vectors:
    """For each theme, how near one of the subjects comes to the name of a field that takes it in."""
    asked, fields = embedder.embed(subjects), _field_vectors(embedder)
    near = [max(float((asked @ fields[field]).max()) for field in own) for own in _FIELDS]
    in_chinese = [
        any(not re.sub("|".join(own), "", subject.lower()) for subject in subjects) for own in _CHINESE_FIELDS
    ]
    return np.maximum(near, in_chinese).astype(np.float32)


def mentioning(topic: str) -> Vectors:
    """1 for each theme whose name or vocabulary is in the topic."""
    used = set(_words_in(topic))
    return np.array(
        [
            bool(own & used) or any(field in topic for field in fields if not field.isascii())
            for own, fields in zip(_WORDS, _CHINESE_FIELDS, strict=True)
        ],
        dtype=np.float32,
    )


def has_chinese_field(topic: str) -> bool:
    return any(field in topic for own in _CHINESE_FIELDS for field in own)
