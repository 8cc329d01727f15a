"""Whether an article is on a job's topic."""

import re
from collections.abc import Sequence

import numpy as np

from prefect_digest.memory import network, profiles, themes, words
from prefect_digest.memory.embedding import Embedder, unit
from prefect_digest.memory.glossary import glossed
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.records import Item

ON_TOPIC = 0.5

_SEPARATORS = re.compile(r"[,;:/()，；：、（）]| (?:and|or|&|such as|like|including) |[和与及或]")
_FILLER = frozenset(
    words.terms(
        "news latest recent updates developments stories articles reports anything everything related "
        "competitors"
    )
)
_CHINESE_FILLER = re.compile("新闻|资讯|动态|最新|相关|消息|进展|行业|领域|方面|关于|有关")
_BENEFIT_OF_DOUBT = 0.85
_NEIGHBOURS, _ONE_EVENT = 10, 0.5
_GLOSSED_CHARACTERS, _LOST_IN_GLOSS = 400, 0.1
_MOST_SUBJECTS = 12


def _subjects(topic: str) -> list[str]:
    """The topic and each subject that it lists, without words such as `latest news`."""
    subjects = []
    for part in (topic, *_SEPARATORS.split(topic)):
        said = _CHINESE_FILLER.sub("", part).split()
        subject = " ".join(word for word in said if words.stem(word.lower()) not in _FILLER)
        subjects += [subject] if words.terms(subject) or words.is_unspaced(subject) else []
    return list(dict.fromkeys(subjects))[:_MOST_SUBJECTS] or [topic]


def _coverage(subjects: list[str], items: Sequence[Item]) -> Vectors:
    """The greatest share of a subject's terms that each headline has, each opening, and each whole text."""
    wanted = [set(words.terms(subject)) or {subject} for subject in subjects]
    covered = []
    for item in items:
        found: set[str] = set()
        row = []
        for place in (item.title, *(profiles.first_bytes(item.body, size) for size in (700, 6000))):
            found |= {*words.terms(place), *place}
            row.append(max(len(terms & found) / len(terms) for terms in wanted))
        covered.append(row)
    return np.array(covered, dtype=np.float32)


def _fully(naming: Vectors) -> Vectors:
    """1 where the topic is the name of a field, 0 where it is only near one, as baseball is near sports."""
    return np.clip((naming - 0.78) / 0.1, 0, 1).astype(np.float32)


def topic_evidence(topic: str, items: Sequence[Item], vectors: Vectors, embedder: Embedder) -> Vectors:
    """A row for each item: how near it is to the topic, to rival themes, and how near its like are."""
    subjects = _subjects(topic)
    asked = embedder.embed([f"News about {topic}", *subjects])
    direct, coverage = vectors @ asked.T, _coverage(subjects, items)
    naming, near = themes.naming(subjects, embedder), (asked @ themes.vectors(embedder).T).max(axis=0)
    to_theme = vectors @ themes.vectors(embedder).T
    belonging = themes.belonging(to_theme, themes.hits(items))
    best, in_field, in_words = direct.max(axis=1), belonging @ _fully(naming), coverage[:, 1] ** 2
    own = np.column_stack([direct[:, :2], best, in_field, belonging @ (near - near.max()), in_words])
    alike = vectors @ vectors.T
    least = np.sort(alike, axis=1)[:, -min(_NEIGHBOURS, len(items))][:, None]
    company = np.where(alike >= least, np.clip(alike - 0.2, 0, 0.4), 0) + 1e-6 * np.eye(len(items))
    of_company = company @ own / company.sum(axis=1, keepdims=True)
    # The clearest matches show what the topic looks like in the words of these sources.
    clearness = np.clip(best + 0.15 * in_words - 0.3, 0, None) ** 2
    expanded = vectors @ unit(clearness @ vectors + 0.05 * asked[1])
    breadth = np.full(len(items), _fully(naming).max())
    length = np.log1p([min(len(item.title) + len(item.body), 600) for item in items])
    columns = [
        own,
        of_company,
        coverage[:, :2],
        expanded,
        best - to_theme.max(axis=1),
        belonging @ near,
        breadth,
        length,
    ]
    return np.column_stack(columns).astype(np.float32)


def _by_vocabulary(topic: str, items: Sequence[Item], vectors: Vectors, embedder: Embedder) -> Vectors:
    """Relevance where the topic or the items are in Chinese, which the model cannot read."""
    subjects, topic_is_chinese = _subjects(topic), words.is_chinese(topic)
    is_chinese = np.array([words.is_chinese(profiles.gist_of(item)) for item in items])
    hits = themes.hits(items)
    belonging = themes.belonging(vectors @ themes.vectors(embedder).T * ~is_chinese[:, None], 3 * hits)
    field, related = _fully(themes.naming(subjects, embedder)), themes.mentioning(topic)
    if not topic_is_chinese:
        near = themes.vectors(embedder) @ embedder.embed([topic])[0]
        related = np.maximum(related, near >= max(near.max() - 0.05, 0.25))
    coverage = _coverage(subjects, items)
    in_words = np.maximum(coverage[:, 1], 0.7 * coverage[:, 2])
    if latin := words.terms(words.UNSPACED_RUN.sub(" ", topic)):
        # A name in Latin letters is the same in both languages.
        named = [any(term in words.terms(profiles.gist_of(item)) for term in latin) for item in items]
        in_words = np.maximum(in_words, 0.6 * np.array(named))
    characters = set("".join(words.UNSPACED_RUN.findall("".join(subjects))))
    echoes = np.array([len(characters & set(profiles.gist_of(item))) >= 2 for item in items])
    translated = is_chinese != topic_is_chinese
    in_theme = np.sqrt(belonging @ related) * np.where(
        translated | echoes | themes.has_chinese_field(topic), 0.8, 0.3
    )
    scores = [np.sqrt(belonging @ field), in_theme + 0.6 * in_words, 0.95 * in_words]
    return np.asarray(np.minimum(np.max(scores, axis=0), 1), dtype=np.float32)


def _by_meaning(topic: str, items: Sequence[Item], vectors: Vectors, embedder: Embedder) -> Vectors:
    odds = network.log_odds("topics", topic_evidence(topic, items, vectors, embedder))
    # Articles on one event are on one topic, so each takes the mean of its near copies.
    nearness = np.clip((vectors @ vectors.T - _ONE_EVENT) / 0.25, 0, 1)
    odds = nearness @ odds / nearness.sum(axis=1)
    # A few articles give little to compare with, and one too many of them costs a reader little.
    return network.chance(odds + float(np.interp(len(items), [10, 40], [_BENEFIT_OF_DOUBT, 0])))


def _in_english(item: Item) -> Item:
    title, text = glossed(item.title[:300]), glossed(item.body[:_GLOSSED_CHARACTERS])
    return item.model_copy(update={"title": title, "text": text, "summary": ""})


def _through_glosses(topic: str, items: Sequence[Item], vectors: Vectors, embedder: Embedder) -> Vectors:
    """Relevance where the topic or some items are in Chinese, and the model reads only English."""
    in_chinese = np.array([words.is_chinese(profiles.gist_of(item)) for item in items])
    readable = [
        _in_english(item) if chinese else item for item, chinese in zip(items, in_chinese, strict=True)
    ]
    gists, read = np.array([profiles.gist_of(item) for item in readable], dtype=object), vectors.copy()
    if in_chinese.any():
        read[in_chinese] = embedder.embed(gists[in_chinese].tolist())
    asked = glossed(topic)
    by_meaning = _by_meaning(asked or topic, readable, read, embedder)
    by_vocabulary = _by_vocabulary(topic, items, vectors, embedder)
    translated = in_chinese != words.is_chinese(topic)
    # The vocabulary is sure of shared words and of broad fields. Otherwise it only seconds the gloss.
    is_sure = ~translated | bool(_fully(themes.naming(_subjects(topic), embedder)).max() > 0.5)
    share = np.where(is_sure, 0.5, 0.3)
    blend = share * by_vocabulary + (1 - share) * by_meaning + _LOST_IN_GLOSS
    chances = np.where(in_chinese | translated, np.clip(blend, by_vocabulary * is_sure, 1), by_meaning)
    # Across languages, what the dictionary cannot read gives no ground for leaving it out.
    unread = np.array([not (asked and words.terms(gist)) for gist in gists])
    return np.asarray(np.maximum(chances, ON_TOPIC * (unread & translated)), dtype=np.float32)


def relevance(topic: str, items: Sequence[Item], vectors: Vectors, embedder: Embedder) -> Vectors:
    """The chance that each item is on the topic."""
    gists = [profiles.gist_of(item) for item in items]
    chinese = np.array([words.is_chinese(topic) or words.is_chinese(gist) for gist in gists])
    foreign = np.array([words.is_foreign(gist) for gist in gists])
    if (chinese.any() or foreign.any()) and not embedder.is_multilingual:
        chances = (_through_glosses if chinese.any() else _by_meaning)(topic, items, vectors, embedder)
        return np.asarray(np.maximum(chances, ON_TOPIC * foreign), dtype=np.float32)
    chances = _by_meaning(topic, items, vectors, embedder)
    if not chinese.any():
        return chances
    return np.where(chinese, (chances + _by_vocabulary(topic, items, vectors, embedder)) / 2, chances)
