"""Feeds and pages that are fetched before the run's search step has begun."""

import os
import threading
import time
from typing import Literal

from prefect_digest import trace
from prefect_digest.sources import collect
from prefect_digest.sources.client import REQUESTS_PER_HOST
from prefect_digest.sources.source import Source
from prefect_digest.sources.types.feed import FeedSource
from tests.support.feeds import BODY, HOUR, NOW, Reader, entry, page, rss
from tests.support.prefect_server import eventually
from tests.support.web import Reply, Web


def story(web, title):
    return entry(title, web.url(f"/{title}"), content=BODY * 10)


def test_the_search_takes_the_early_answers_and_their_trace_and_asks_only_the_rest(ledger, web, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/note.md").write_text(f"# Note\n\n{BODY}")
    os.utime(tmp_path / "notes/note.md", (NOW.timestamp(), NOW.timestamp()))
    sources = ({"type": "folder", "path": "notes"}, web.add("/feed", rss(story(web, "Bridge"))))
    reader, timeline = Reader(ledger, *sources, web.add("/gone", Reply("", 404)), folder=tmp_path), []

    with collect.head_start(reader.job, ledger, NOW):
        eventually(lambda: web.hits("/feed"))
        with trace.listening(timeline.append):
            titles = [item.title for item in reader.run()]

    assert titles == ["Note", "Bridge"]
    assert ["404" in failure.error for failure in reader.found.failures] == [True]
    assert [len(web.hits(path)) for path in ("/feed", "/gone")] == [1, 1]
    assert [event.kind for event in timeline] == ["fetch", "fetch"]


def test_what_another_run_recorded_meanwhile_is_not_offered_again(ledger, web):
    reader = Reader(ledger, {"type": "page", "url": web.add("/page", page())})

    with collect.head_start(reader.job, ledger, NOW):
        other = threading.Thread(target=reader.run)
        other.start()
        other.join()
        assert reader.titles(NOW + HOUR) == []


def test_a_job_edited_meanwhile_is_asked_as_it_now_stands(ledger, web):
    feed = web.add(
        "/feed", rss(story(web, "Bridge"), entry("Comet", "http://other.example/a", content=BODY * 10))
    )

    with collect.head_start(Reader(ledger, feed).job, ledger, NOW):
        assert Reader(ledger, feed, deny_domains=["other.example"]).titles() == ["Bridge"]


def test_a_run_that_ends_before_its_search_stops_fetching(ledger, web):
    release = threading.Event()
    pages = [web.add(f"/page/{number}", lambda _: release.wait(60) and page()) for number in range(30)]
    reader = Reader(ledger, *({"type": "page", "url": url, "timeout": "10m"} for url in pages))

    with collect.head_start(reader.job, ledger, NOW):
        eventually(lambda: web.hits("/page"))
    release.set()

    assert len(web.hits("/page")) < len(pages)
    assert len(reader.titles()) == len(pages)


def test_a_head_start_that_does_not_count_stops_fetching_at_the_search(ledger, web):
    release = threading.Event()
    pages = [web.add(f"/page/{number}", lambda _: release.wait(60) and page()) for number in range(30)]
    before = Reader(ledger, *({"type": "page", "url": url, "timeout": "10m"} for url in pages))
    edited = Reader(ledger, web.add("/feed", lambda _: release.set() or rss(story(web, "Bridge"))))

    with collect.head_start(before.job, ledger, NOW):
        eventually(lambda: web.hits("/page"))
        assert edited.titles() == ["Bridge"]
        assert len(web.hits("/page")) <= REQUESTS_PER_HOST
        assert len(before.titles()) == len(pages)


def test_a_users_own_kind_of_feed_waits_for_the_search(ledger, web, monkeypatch):
    monkeypatch.setattr(Source, "types", dict(Source.types))
    searching, began = threading.Event(), []

    class Private(FeedSource):
        type: Literal["private"] = "private"

        async def items(self, visit):
            began.append(searching.is_set())
            return await super().items(visit)

    with Web() as other:
        private = {"type": "private", "url": other.add("/private", rss(story(web, "Comet")))}
        reader = Reader(ledger, private, web.add("/feed", rss(story(web, "Bridge"))))

        with collect.head_start(reader.job, ledger, NOW):
            eventually(lambda: web.hits("/feed"))
            searching.set()
            assert reader.titles() == ["Comet", "Bridge"]

    assert began == [True]


def test_a_host_that_other_sources_ask_too_keeps_its_limit(ledger, web):
    waiting, most = [], []

    def slow(request):
        waiting.append(request)
        most.append(len(waiting))
        time.sleep(0.3)
        waiting.pop()
        return page()

    sources = [
        {"type": type, "url": web.add(f"/{type}/{number}", slow)}
        for type in ("page", "watch")
        for number in range(REQUESTS_PER_HOST)
    ]
    reader = Reader(ledger, *sources)

    with collect.head_start(reader.job, ledger, NOW):
        reader.run()

    assert len(most) == len(sources) and max(most) <= REQUESTS_PER_HOST
