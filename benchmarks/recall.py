"""Decayed recall against brute force, and the cost of a run, on 1,000 and on 100,000 memories.

    python -m benchmarks.recall DATA

Each memory's vector blends those of two real headlines, and its time falls anywhere in the last year. Each
has an article, a mark and a report entry behind it, as if it had been told. A run is a whole
`prefect-digest run` of 200 articles, served on loopback with no delay, on a running Prefect server.
"""

import json
import os
import sys
import time
from datetime import UTC, datetime, timedelta
from html import escape
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import news
from benchmarks.measuring import cost_of, show
from prefect_digest.batching import batches
from prefect_digest.ledger import stories as tables
from prefect_digest.ledger.memories import add_memories
from prefect_digest.memory import Memory, selection
from prefect_digest.memory.embedding import embedder_for, pack, unit, unpack
from prefect_digest.memory.profiles import profile_of
from prefect_digest.memory.settings import DEFAULT_MODEL, MemorySettings
from prefect_digest.records import Story
from tests.support.feeds import entry, page, rss
from tests.support.prefect_server import COMMAND, prefect_server
from tests.support.web import Web

RUNS, RUN_SIZE, QUERIES = 3, 200, 100
NOW = datetime.now(UTC)


def fill(ledger, rows, real, size):
    """Returns the vector and age in days of each memory, as stored."""
    random, model = np.random.default_rng(0), embedder_for(DEFAULT_MODEL).signature
    main, other = random.integers(len(real), size=(2, size))
    packed = [pack(vector) for vector in unit(real[main] + random.uniform(0.3, 1, (size, 1)) * real[other])]
    ages = random.integers(0, 360 * 86400, size) / 86400
    items = [news.as_item(row) for row in rows]
    profiles = [profile_of(item).tobytes() for item in items]
    for batch in batches(range(size), 10_000):
        conclusions, articles, entries, marks = [], [], [], []
        for number in batch:
            item, id, at = items[main[number]], str(number), NOW - timedelta(days=ages[number])
            embedded, owned = {"model": model, "vector": packed[number]}, {"job": "news", "story": id}
            said = {"title": "", "text": item.title, "source": item.url, "confidence": 1}
            kept = {"profile": profiles[main[number]], "item": tables.pack_item(item)}
            body = tables.entry_body(Story(id=id, title=item.title, items=[]), [id])
            conclusions.append(embedded | said | {"id": id, "at": at, "story": id})
            articles.append(embedded | owned | kept | {"id": id, "seen_at": at, "news_at": at})
            entries.append(owned | {"report": id, "state": "told", "changed_at": at, "body": body})
            marks.append(owned | {"key": number, "revision": 0, "body": number, "seen_at": at})
        with ledger.writing() as connection:
            add_memories(connection, "news", "", conclusions)
            for table, new in ((tables.articles, articles), (tables.entries, entries), (tables.marks, marks)):
                connection.execute(table.insert(), new)
    return unpack(packed), ages


def measure_recall(ledger, vectors, ages, queries):
    def search(query, days):
        memory = Memory(MemorySettings(name="news", memory={"half_life": f"{days}d"}), ledger=ledger)
        started = time.perf_counter()
        return memory.recall(query, 10, now=NOW, least_similarity=0), time.perf_counter() - started

    print(f"  a first search, which opens the index: {1000 * search('weather', 365)[1]:.0f} ms")
    for days in (7, 30, 365):
        shares, seconds = [], []
        for query, asked in zip(queries, embedder_for(DEFAULT_MODEL).embed(queries), strict=True):
            found, took = search(query, days)
            seconds.append(took)
            best = np.argsort(-(vectors @ asked) * 0.5 ** (ages / days))[:10]
            shares.append(len({int(each.id) for each in found} & set(best.tolist())) / 10)
        print(
            f"  half-life {days} days: recall@10 {np.mean(shares):.3f}, "
            f"median {1000 * median(seconds):.0f} ms, "
            f"95th percentile {1000 * np.percentile(seconds, 95):.0f} ms, "
            f"slowest {1000 * max(seconds):.0f} ms",
            flush=True,
        )


def costs_of_runs(data, folder):
    """Each run finds a feed of 200 new entries, and reads a page for each."""
    rows, job, costs = news.rows_of(data, "topics-english"), folder / "news.yaml", []
    with Web() as web:
        for number, batch in enumerate(islice(batches(rows, RUN_SIZE), RUNS)):
            pages = ((row, page(escape(row["text"]), escape(row["title"]))) for row in batch)
            entries = [
                entry(row["title"], web.add(f"/{row['id']}", html), NOW, row["text"]) for row, html in pages
            ]
            job.write_text(
                json.dumps({"name": "news", "sources": [web.add(f"/{number}.xml", rss(*entries))]})
            )
            costs.append(cost_of([*COMMAND, "run", str(job), "--json"]))
            result = json.loads(costs[-1].output)
            assert (result["status"], result["failures"]) == ("delivered", []), result
    return costs


def main(data):
    rows = news.rows_of(data, "stories-headlines")
    queries, rows = [row["title"] for row in rows[:: len(rows) // QUERIES]][:QUERIES], rows[1::2]
    real, medians = embedder_for(DEFAULT_MODEL).embed([row["title"] for row in rows]), []
    with TemporaryDirectory() as folder, prefect_server(Path(folder)) as api_url:
        os.environ.update(PREFECT_HOME=folder, DO_NOT_TRACK="1", PREFECT_API_URL=api_url)
        for size in (1_000, 100_000):
            with news.empty_ledger() as ledger:
                vectors, ages = fill(ledger, rows, real, size)
                started = time.perf_counter()
                selection.update_index(MemorySettings(name="news"), ledger)
                print(f"{size} memories: indexed in {time.perf_counter() - started:.0f} s", flush=True)
                measure_recall(ledger, vectors, ages, queries)
                medians.append(show(f"  a run of {RUN_SIZE} articles", costs_of_runs(data, Path(folder))))
    wall, cpu = (large / small for small, large in zip(*medians, strict=True))
    print(f"A run with 100,000 memories takes {wall:.2f} times one with 1,000, and {cpu:.2f} times the CPU")


if __name__ == "__main__":
    main(sys.argv[1])
