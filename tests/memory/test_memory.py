"""Long-term memory through the Python class."""

import json
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prefect_digest.errors import DigestError, NotFound
from prefect_digest.ledger.memories import add_memories, new_id
from prefect_digest.memory import Memory, recall
from prefect_digest.memory.embedding import embedder_for, pack, unit, unpack
from prefect_digest.memory.settings import DEFAULT_MODEL, MemorySettings
from tests.support.desk import START, Desk, article

QUAKE = "An earthquake in northern Chile has killed 12 people."


def texts(memory, query, **options):
    return [each.text for each in memory.recall(query, now=START, **options)]


def test_a_told_claim_is_recalled_with_its_time_source_and_confidence(desk):
    item = article("Chile earthquake kills 12", QUAKE)
    desk.run([item, article("Choir wins national prize")])
    (found,) = Memory("news").recall("tremors in South America", now=desk.now + timedelta(days=30))
    assert (found.text, found.source, found.at, found.confidence) == (QUAKE, item.url, desk.now, 0.75)
    assert found.score == pytest.approx(found.similarity / 2)


def test_a_draft_is_not_a_memory(desk):
    desk.draft([article("Chile earthquake kills 12", QUAKE)])
    assert Memory("news").recall("earthquake") == Memory("news").told() == []


def test_told_gives_the_stories_of_a_period(desk):
    for headline in ("Choir wins national prize", "Museum buys a rare map", "Comet seen"):
        desk.run([article(headline, "A body.")])
    (told,) = Memory("news").told(START + timedelta(days=1), START + timedelta(days=2))
    assert (told.story.title, told.story.items[0].text) == ("Museum buys a rare map", "A body.")


def test_chinese_is_recalled_on_a_plain_install(ledger):
    memory = Memory("news")
    for text in ("央行今日宣布下调贷款利率", "临江队夺得联赛冠军", "Orbit发布新款手机"):
        memory.remember(text)
    assert texts(memory, "利率怎么样了") == ["央行今日宣布下调贷款利率"]
    assert texts(memory, "Orbit") == ["Orbit发布新款手机"]
    assert texts(memory, "火山喷发") == []


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1000), st.sampled_from([1, 7, 30, 3650]))
def test_the_ranking_is_that_of_brute_force(ledger, monkeypatch, seed, half_life):
    monkeypatch.setattr(recall, "_NEWEST", 8)
    monkeypatch.setattr(recall, "_NEAREST", 8)
    random, embedder = np.random.default_rng(seed), embedder_for(DEFAULT_MODEL)
    query = embedder.embed(["a query"])[0]
    packed = list(map(pack, unit(random.normal(0, 0.05, (300, 384)) + random.random((300, 1)) * query)))
    ages = random.integers(0, 400, 300)
    job = MemorySettings(name=new_id(), memory={"half_life": f"{half_life}d"})
    same = {"title": "", "text": "a", "source": "", "confidence": 1, "model": embedder.signature}
    rows = [
        same | {"id": str(at), "at": START - timedelta(days=int(ages[at])), "vector": packed[at]}
        for at in range(300)
    ]
    with ledger.writing() as connection:
        add_memories(connection, job.name, "", rows)
    best = np.argsort(-(unpack(packed) @ query) * 0.5 ** (ages / half_life))[:10]
    assert [
        int(each.id) for each in Memory(job).recall("a query", now=START, least_similarity=0)
    ] == best.tolist()


def test_jobs_and_readers_do_not_leak(ledger):
    Memory("news").remember("The bridge is closed")
    Memory("news", reader="a").remember("The bridge is on my way to work")
    Memory("news", reader="a").prefer("style", "short")
    assert len(texts(Memory("news", reader="a"), "bridge")) == 2
    for other in (Memory("news"), Memory("news", reader="b")):
        assert (texts(other, "bridge"), other.preferences()) == (["The bridge is closed"], {})
    assert texts(Memory("sport", reader="a"), "bridge") == []


def test_jobs_share_memory_and_stories_only_when_told_to(ledger):
    def quake():
        return [article("Chile earthquake kills 12", QUAKE)]

    Desk(ledger, "morning", memory={"share": "daily"}).run(quake())
    evening = Desk(ledger, "evening", memory={"share": "daily"})
    assert evening.run(quake()) == []
    assert texts(Memory(evening.job), "earthquake") == [QUAKE]
    assert (
        len(Desk(ledger, "other").run(quake()))
        == len(Desk(ledger, "third", memory={"share": "x"}).run(quake()))
        == 1
    )


def test_a_stated_preference_is_replaced_by_a_newer_one_only(ledger):
    memory = Memory("news")
    memory.prefer("style", "long", at=START)
    memory.prefer("Style", "short", at=START + timedelta(days=1))
    memory.prefer("style", "stale", at=START)
    assert memory.preferences() == {"style": "short"}
    memory.prefer("style", "", at=START + timedelta(days=2))
    assert memory.preferences() == {}


def test_it_is_a_langchain_retriever(ledger):
    memory = Memory("news")
    memory.remember(QUAKE, source="https://example.org/quake")
    (document,) = memory.as_retriever().invoke("earthquake")
    assert (document.page_content, document.metadata["source"]) == (QUAKE, "https://example.org/quake")


def test_forgetting_one_conclusion_or_one_reader_leaves_the_rest(ledger):
    memory, reader = Memory("news"), Memory("news", reader="a")
    gone = memory.remember("The bridge is closed")
    memory.remember("The bridge is old")
    reader.remember("The bridge is on my way")
    memory.forget(gone)
    memory.forget(reader="a")
    assert texts(reader, "bridge") == ["The bridge is old"]
    with pytest.raises(NotFound):
        memory.forget(gone)


def test_a_readers_memory_exports_and_forgets_only_their_own(ledger):
    Memory("news").remember("The bridge is old")
    Memory("news", reader="b").remember("The bridge is ugly")
    reader = Memory("news", reader="a")
    reader.remember("The bridge is on my way")
    assert [json.loads(line)["text"] for line in reader.export()] == ["The bridge is on my way"]
    reader.forget()
    assert texts(reader, "bridge") == ["The bridge is old"]
    assert Memory("news").stats().readers == ["b"]


def test_an_exported_memory_carries_on_in_another_job(desk):
    first = article("Chile earthquake kills 12", QUAKE)
    desk.run([first])
    desk.draft([article("Choir wins national prize")])
    Memory("news", reader="a").prefer("style", "short")
    lines, copy = list(Memory("news").export()), Memory("copy", reader="a")
    copy.import_lines(lines)
    copy.import_lines(lines)
    assert (texts(copy, "earthquake"), copy.preferences()) == ([QUAKE], {"style": "short"})
    stories = Desk(desk.ledger, "copy").run(
        [first, article("Chile earthquake kills 30", QUAKE.replace("12", "30"))], days=3
    )
    assert {(story.kind, story.title) for story in stories} == {
        ("new", "Choir wins national prize"),
        ("update", "Chile earthquake kills 30"),
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "line 2: Invalid JSON"),
        ('{"txt": "a"}', "line 2: te?xt"),
        ('{"text": "a", "confidence": 7}', "confidence"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(ledger, line, message):
    with pytest.raises(DigestError, match=message):
        Memory("news").import_lines([json.dumps({"text": QUAKE}), line])
    assert Memory("news").stats().conclusions == 0


def test_half_of_a_surrogate_pair_is_dropped_wherever_python_hands_one_in(desk, ledger):
    [story] = desk.run([article("Bridge\ud83d opens", "The bridge\udc00 opened on Monday after two years.")])
    assert story.title == "Bridge opens"
    memory = Memory(desk.job, ledger=ledger)
    memory.remember("The ferry\ud83d runs hourly.")
    memory.prefer("style", "short\ud83d")
    assert memory.feedback("more", "ferries\ud83d") == "ferries"
    assert memory.recall("ferry\ud83d")[0].text == "The ferry runs hourly."
    assert memory.preferences() == {"style": "short"}
