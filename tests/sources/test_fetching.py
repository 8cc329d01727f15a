import asyncio
import gzip
import os
import threading
import time

import psutil
import pytest

from prefect_digest import trace
from prefect_digest.sources import client, guard, limits, retries, workers
from prefect_digest.sources.errors import SourceError
from tests.support.feeds import BODY, HOUR, NOW, entry, in_turn, page, rss
from tests.support.prefect_server import eventually
from tests.support.web import Reply

FEED = rss(entry("Bridge"))


def redirect(to):
    return Reply("", 302, {"Location": to})


def linking(web, *urls):
    return web.add("/feed", rss(*(entry(f"T{n}", url, summary="In short.") for n, url in enumerate(urls))))


def texts(job):
    return [item.text for item in job.run()]


def test_the_guard_holds_through_redirects_and_names_that_resolve_to_loopback(web, other, reader):
    private, port = other.add("/private", page()), other.server_address[1]
    hosts = ["localhost", "intranet.test", "[::ffff:127.0.0.1]", "2130706433", "127.1"]
    urls = [private, web.add("/hop", redirect(private)), *(f"http://{host}:{port}/private" for host in hosts)]
    assert texts(reader(linking(web, *urls))) == ["In short."] * len(urls)
    assert "private address" in reader(web.url("/hop")).error()
    site = web.add("/site", f'<link rel="alternate" type="application/rss+xml" href="{private}">')
    assert "private address" in reader(site).error()
    assert other.requests == []


def test_what_one_job_read_on_trust_is_not_served_to_another(web, other, reader):
    private = other.add("/private", page())
    feed = linking(web, private, web.add("/hop", redirect(private)))
    assert texts(reader(feed, name="inside", trusted_hosts=["127.0.0.1"])) == [BODY, BODY]
    assert texts(reader(feed)) == ["In short."] * 2


@pytest.mark.parametrize(
    "address",
    [
        "10.0.0.1",
        "100.64.0.1",
        "169.254.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fc00::1",
        "64:ff9b::7f00:1",
        "2002:7f00:1::",
    ],
)
def test_which_addresses_are_private(address):
    assert not guard.is_public(address)
    assert guard.is_public("93.184.216.34") and guard.is_public("64:ff9b::5db8:d822")


def test_a_fetched_feed_cannot_make_us_read_a_local_file(web, reader, tmp_path):
    secret = tmp_path / "secret.xml"
    secret.write_text(rss(entry("Classified")))
    entity = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{secret.as_uri()}">]>' + rss(
        "<item><title>A &x;</title></item>"
    )
    job = reader(
        linking(web, secret.as_uri(), str(secret), web.add("/hop", redirect(secret.as_uri()))),
        web.add("/entity", entity),
        web.add("/path", str(secret)),
        web.add("/site", f'<link rel="alternate" type="application/rss+xml" href="{secret.as_uri()}">'),
    )
    items = job.run()
    assert len(items) == 4 and len(job.found.failures) == 2
    assert "Classified" not in repr(items) and not any(item.url.startswith("file:") for item in items)


def test_robots_txt_governs_discovered_links_only(web, reader):
    web.add("/robots.txt", "User-agent: *\nDisallow: /closed")
    closed = web.add("/closed", page())
    assert texts(
        reader(linking(web, closed, web.add("/hop", redirect(closed)), web.add("/open", page())))
    ) == [
        "In short.",
        "In short.",
        BODY,
    ]
    assert len(web.hits("/robots.txt")) == 1 and not web.hits("/closed")
    assert texts(reader({"type": "page", "url": closed})) == [BODY]


def test_headers_go_to_the_sources_own_host_only(web, other, reader):
    feed = linking(web, web.add("/hop", redirect(other.add("/a", page()))))
    source = {"type": "feed", "url": feed, "headers": {"Authorization": "Bearer abcdef", "X-Team": "council"}}
    assert texts(reader(source, trusted_hosts="127.0.0.1")) == [BODY]
    assert {request.headers["Authorization"] for request in web.requests} == {"Bearer abcdef"}
    assert {request.headers["Authorization"] for request in other.requests} == {None}


def test_secrets_reach_no_label_link_ledger_or_trace(web, reader, ledger, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cr3t-value")
    monkeypatch.setenv("WHOLE", web.add("/p/hidden-path", page()))
    article = web.add("/a", lambda request: page(f"{BODY} {request.query['t']}"))
    job = reader(
        linking(web, f"{article}?t=s3cr3t-value") + "?t=${TOKEN}",
        web.url("/gone?api_key=typed-in-full&page=${TOKEN}"),
        {"type": "page", "url": "${WHOLE}"},
        {"type": "watch", "url": article + "?t=${TOKEN}"},
    )
    events = []
    with trace.listening(events.append):
        items = job.run()
    assert [item.text for item in items] == [f"{BODY} ${{TOKEN}}", BODY] and events
    with ledger.reading() as connection:
        rows = [
            connection.exec_driver_sql(f"select * from {name}").all()
            for name in ("fetch_cache", "source_cursors")
        ]
    written = repr([items, job.found, events, [tuple(row) for table in rows for row in table]])
    assert not [secret for secret in ("s3cr3t", "hidden-path", "typed-in-full") if secret in written]
    assert reader("${NOT_SET}").error() == "the environment variable NOT_SET is not set"


def test_only_passing_faults_are_retried(web, reader):
    assert reader(web.add("/flaky", in_turn(Reply("", 503), None, FEED))).titles() == ["Bridge"]
    assert reader(web.add("/closed", Reply("", 403))).error() == "HTTP 403 Forbidden"
    assert len(web.hits("/closed")) == 1
    waits = {retries.backoff(2) for _ in range(20)}
    assert len(waits) > 1 and min(waits) >= retries.FIRST_BACKOFF_SECONDS


def test_retry_after_is_waited_for_unless_it_is_long(web, reader):
    started = time.monotonic()
    assert reader(web.add("/soon", in_turn(Reply("", 429, {"Retry-After": 1}), FEED))).titles() == ["Bridge"]
    assert time.monotonic() - started >= 1
    assert "another 60 min" in reader(web.add("/late", Reply("", 429, {"Retry-After": 3600}))).error()
    assert len(web.hits("/late")) == 1
    assert retries.asked_wait({"retry-after": "Wed, 10 Mar 2027 12:00:09 GMT"}, NOW) == 9


def test_a_long_retry_after_holds_for_later_runs_and_for_that_source_alone(web, reader):
    late = web.add("/late", in_turn(Reply("", 429, {"Retry-After": 3600}), FEED))
    reader(late).run()
    job = reader(late, web.add("/ok", rss(entry("Ferry"))), name="other")
    assert job.error(NOW + HOUR / 2) == "rate limited for another 30 min"
    assert len(web.hits("/late")) == len(job.found.items) == 1
    assert job.titles(NOW + HOUR) == ["Bridge"]


def test_jobs_that_meet_long_retry_afters_at_once_keep_both(web, reader):
    wait = Reply("", 429, {"Retry-After": 3600})
    inner = reader(web.add("/inner", wait), name="inner")
    outer = reader(web.add("/outer", lambda _: inner.run() or wait))
    outer.run()
    assert inner.error(NOW + HOUR / 2) == outer.error(NOW + HOUR / 2) == "rate limited for another 30 min"


def test_a_long_retry_after_for_one_article_pauses_its_hosts_others(web, reader):
    job = reader(linking(web, web.add("/a/1", Reply("", 429, {"Retry-After": 3600}))))
    job.run()
    linking(web, web.add("/a/2", page()))
    assert texts(job) == ["In short."] and not web.hits("/a/2")


def endless(chunk, pause):
    def answer(request):
        request.handler.send_response(200)
        request.handler.end_headers()
        while True:
            request.handler.wfile.write(chunk)
            time.sleep(pause)

    return answer


def test_a_slow_response_costs_one_timeout(web, reader):
    job = reader(
        {"type": "feed", "url": web.add("/slow", endless(b" ", 0.02)), "timeout": "300ms"},
        web.add("/ok", FEED),
    )
    assert job.error() == "timed out after 0.3 s"
    assert len(web.hits("/slow")) == len(job.found.items) == 1


def test_a_host_that_keeps_timing_out_is_left_alone(web, reader):
    feed = linking(web, *(web.add(f"/a/{number}", endless(b" ", 0.02)) for number in range(60)))
    assert texts(reader({"type": "feed", "url": feed, "timeout": "500ms"})) == ["In short."] * 60
    assert len(web.hits("/a/")) <= 2 * client.REQUESTS_PER_HOST


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (endless(b" " * 2**20, 0), "larger than the limit of 20 MB"),
        (
            Reply(gzip.compress(b" " * 21 * 2**20), headers={"Content-Encoding": "gzip"}),
            "20 MB once decompressed",
        ),
        (redirect("/big"), "10 redirects"),
        (rss("<item><title>x</title></item>" * 10_001), "10,000 entries"),
    ],
    ids=["body", "decompressed", "redirects", "entries"],
)
def test_passing_a_limit_fails_that_source_alone(web, reader, answer, cause):
    job = reader(web.add("/big", answer), web.add("/ok", FEED))
    assert job.error().endswith(cause) and len(job.found.items) == 1


def test_requests_to_one_host_overlap_up_to_the_limit(web, reader):
    together, active, peaks = threading.Barrier(client.REQUESTS_PER_HOST), [], []

    def answer(request):
        active.append(request)
        together.wait(10)
        peaks.append(len(active))
        active.remove(request)
        return page()

    assert texts(reader(linking(web, *(web.add(f"/a/{n}", answer) for n in range(24))))) == [BODY] * 24
    assert max(peaks) == client.REQUESTS_PER_HOST


def test_a_proxy_from_the_environment_is_used_and_the_guard_still_holds(web, other, reader, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", web.url())
    linking(web, "http://paper.example/a", other.url("/private"), "http://intranet.test/private")
    web.add("/a", page())
    assert texts(reader("http://news.example/feed")) == [BODY, "In short.", "In short."]
    assert {request.headers["Host"] for request in web.requests} == {"news.example", "paper.example"}
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert reader(other.add("/direct", FEED)).titles() == ["Bridge"]


def test_a_parser_that_hangs_or_crashes_costs_only_its_own_file(monkeypatch):
    with pytest.raises(SourceError, match="crashed"):
        asyncio.run(workers.parse(os._exit, 1))
    with monkeypatch.context() as patch, pytest.raises(SourceError, match="passed the limit"):
        patch.setattr(limits, "PARSE_SECONDS", 0.2)
        asyncio.run(workers.parse(time.sleep, 60))
    assert asyncio.run(workers.parse(abs, -1)) == 1


def test_a_parser_ends_once_it_is_idle_but_not_for_a_call_that_takes_longer(monkeypatch):
    monkeypatch.setattr(workers, "_IDLE_SECONDS", 0.3)
    asyncio.run(workers.parse(abs, -1))
    assert asyncio.run(workers.parse(time.sleep, 0.8)) is None
    parser = asyncio.run(workers.parse(os.getpid))
    eventually(lambda: not psutil.pid_exists(parser))
