"""Fits the odds that an article moves its story on, and writes the weights to the package.

    python -m benchmarks.fit_developments DATA

Developments are the tests' model-labelled cases, whole and as bare headlines. Retellings are those of the
tests, and real articles on one event. The held-out cases and stories are never shown to it.
"""

import sys

import numpy as np

from benchmarks import fitting, news
from prefect_digest.memory import words
from prefect_digest.memory.conflicts import Reading
from prefect_digest.memory.developments import Comparison
from prefect_digest.memory.embedding import embedder_for
from prefect_digest.memory.settings import DEFAULT_MODEL
from prefect_digest.memory.updates import Known, new_facts
from tests.support.developments import cases_in, pairs, parsed

SHARE_OF_REAL = {"excerpts": 0.6, "fulltext": 0.3, "headlines": 0.3}
MOST_REAL = 300


def invented():
    ruled = [
        (case["told"], case["then"], case["is"] != "repeat")
        for case in cases_in("novelty")["later"]
        if case["is"] in ("repeat", "update", "update or new")
    ]
    for told, later, is_news in pairs("fitted") + ruled:
        facts = new_facts(Reading(parsed(later)), Known([parsed(told)]))
        if not any("figure" in fact.reason for fact in facts):
            yield parsed(told), parsed(later), is_news, 1
            # Bare headlines say so little that the odds must rest on retellings being the commoner.
            bare = (parsed(each.partition(" // ")[0]) for each in (told, later))
            yield *bare, is_news, 0.2 if is_news else 0.5


def real(data, name, cases):
    first, found = {}, []
    for row in sorted(news.fitted_stories(data, name), key=lambda row: row["day"]):
        item = news.as_item(row)
        told = first.setdefault(row["story"], item)
        if told is not item and not new_facts(Reading(item), Known([told])):
            found.append((told, item))
    found = found[:MOST_REAL]
    return [(told, item, False, SHARE_OF_REAL[name] * cases / len(found)) for told, item in found]


def training_sets(data):
    examples, embedder = list(invented()), embedder_for(DEFAULT_MODEL)
    cases = sum(weight for _, _, is_news, weight in examples if not is_news) / 2
    examples += [each for name in SHARE_OF_REAL for each in real(data, name, cases)]
    sets = {"developments": [], "developments_in_words": []}
    for told, later, is_news, weight in examples:
        comparison = Comparison(Reading(later), [Reading(told)], Known([told]).units)
        evidence, in_english = comparison.in_words(), words.is_english(comparison.new)
        if in_english:
            sets["developments"].append((evidence + comparison.in_meaning(embedder), is_news, weight))
        # Words alone serve English only under another model, so it is Chinese that they must get right.
        sets["developments_in_words"].append((evidence, is_news, weight * (0.1 if in_english else 1)))
    return {
        name: [np.array(part, dtype=float) for part in zip(*rows, strict=True)] for name, rows in sets.items()
    }


if __name__ == "__main__":
    for name, examples in training_sets(sys.argv[1]).items():
        news.write_fitted(name, fitting.fit(*examples, hidden=0, decay=0.003))
