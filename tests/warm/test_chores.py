from concurrent.futures import Future
from functools import partial

from prefect_digest import chores
from prefect_digest.memory.embedding import embedder_for
from prefect_digest.memory.settings import DEFAULT_MODEL
from prefect_digest.memory.vectors import embed_once


def test_a_wait_does_the_innermost_chores_first_and_stops_when_it_is_over():
    done, work = [], Future()
    outer = [partial(done.append, "outer"), partial(work.set_result, None), partial(done.append, "late")]
    with chores.offered(outer), chores.offered([partial(done.append, "inner")]):
        chores.do_until(work)
    assert done == ["inner", "outer"]


def test_a_chore_that_fails_is_passed_over_and_none_is_done_twice():
    done = []
    with chores.offered([partial(int, "no number"), partial(done.append, "next")]):
        chores.do_until(Future())
        chores.do_until(Future())
    assert done == ["next"]


def test_a_text_is_embedded_once_and_its_vector_comes_back_exactly(ledger, monkeypatch):
    embedder, asked = embedder_for(DEFAULT_MODEL), []
    texts = ["Rates rose.", "A storm closed the port.", "Rates rose."]
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts: asked.append(texts) or embed(texts))
    embed_once(ledger, embedder, texts[:1])
    assert (embed_once(ledger, embedder, texts) == embed(texts)).all()
    assert asked == [texts[:1], texts[1:2]]
