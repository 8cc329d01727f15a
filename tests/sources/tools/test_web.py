import threading
import time
from datetime import timedelta

import pytest

from prefect_digest.errors import DigestError
from prefect_digest.sources import guard, limits
from prefect_digest.tools.errors import TimedOut
from prefect_digest.tools.web.trust import typed_origins
from tests.support import search_services
from tests.support.feeds import entry, rss
from tests.support.ports import free_port
from tests.support.search_services import Hit
from tests.support.tools import NOW, Bench
from tests.support.web import Reply

CHOSEN = {"from_model": frozenset({"url", "urls"})}


def test_a_service_that_is_down_is_a_result(bench, web):
    over = threading.Event()
    urls = [
        web.add("/up", "fine") + "?token=abcdef&v=1",
        web.add("/moved", Reply("", 302, {"Location": "/up"})),
        web.add("/busy", Reply("", 503, {"Retry-After": "3600"})),
        web.add("/hangs", lambda _: over.wait(60) and None),
        f"http://127.0.0.1:{free_port()}/",
    ]
    output = bench.run("check_http", {"urls": urls, "attempts": 1}, timeout=timedelta(seconds=4))
    over.set()
    rows = bench.rows(output.table)
    assert [(row["ok"], row["status"], (row["error"] or "")[:14]) for row in rows] == [
        (True, 200, ""),
        (True, 200, ""),
        (False, 503, "HTTP 503 Servi"),
        (False, None, "timed out afte"),
        (False, None, "cannot connect"),
    ]
    assert rows[0]["url"] == web.url("/up?v=1")
    assert [output.values[name] for name in ("ok", "up", "down", "failing")] == [
        False,
        2,
        3,
        ", ".join(urls[2:]),
    ]


@pytest.mark.parametrize("is_redirected", [False, True])
def test_a_service_that_hangs_is_down_however_short_the_steps_timeout(bench, web, is_redirected):
    over = threading.Event()
    onward = Reply("", 302, {"Location": "/hangs"})
    url = web.add("/hangs", lambda _: onward if not over.wait(0.08 if is_redirected else 60) else None)
    output = bench.run("check_http", {"url": url, "attempts": 5}, timeout=timedelta(seconds=0.3))
    over.set()
    assert (output.values["down"], bench.rows(output.table)[0]["error"][:15]) == (1, "timed out after")


def test_an_address_that_there_was_no_time_to_ask_is_not_called_down(bench, web):
    urls = [web.add(f"/{number}", "fine") for number in range(2)]
    with pytest.raises(TimedOut):
        bench.run("check_http", {"urls": urls}, timeout=timedelta(seconds=0.3), pace=lambda: time.sleep(2))


def test_one_blip_is_not_down(bench, web):
    url = web.add("/", lambda _: Reply("", 502) if len(web.requests) == 1 else "fine")
    assert bench.run("check_http", {"url": url}).values["ok"] is True


@pytest.mark.parametrize(
    ("route", "arguments", "error"),
    [
        (Reply("", 401), {"status": [200, 401]}, None),
        ("fine", {"status": 204}, "HTTP 200, not 204"),
        ("一切正常", {"contains": "正常"}, None),
        ("Maintenance", {"contains": "fine"}, "the reply lacks 'fine'"),
        (lambda _: time.sleep(0.05) or "fine", {"slower_than": "10ms"}, "slower than 10ms"),
        (Reply("", headers={"Content-Length": limits.BODY_BYTES + 1}), {}, None),
    ],
)
def test_what_counts_as_up(bench, web, route, arguments, error):
    output = bench.run("check_http", {"urls": web.add("/", route)} | arguments)
    assert bench.rows(output.table)[0]["error"] == error


def test_under_a_limit_checks_go_one_at_a_time(bench, web):
    turns = []
    urls = [web.add(f"/{number}", "fine") for number in range(4)]
    bench.run("check_http", {"urls": urls}, pace=lambda: turns.append(len(web.requests)))
    assert turns == [1, 2, 3]


@pytest.mark.parametrize("tool", ["fetch_page", "fetch_json", "check_http"])
def test_a_model_reaches_only_the_private_addresses_that_the_job_names(tool, web, other, tmp_path):
    bench = Bench(tmp_path, topic=f"Watch {web.url('/status')}.")
    assert bench.run(tool, {"url": web.add("/more", [{"id": 1}])}, **CHOSEN).summary
    with pytest.raises(DigestError, match="private address"):
        bench.run(tool, {"url": other.add("/admin", [])}, **CHOSEN)
    with pytest.raises(DigestError, match="private address"):
        bench.run(tool, {"url": web.add("/hop", Reply("", 302, {"Location": other.url("/admin")}))}, **CHOSEN)
    assert not other.requests
    Bench(tmp_path, trusted_hosts="127.0.0.1").run(tool, {"url": other.url("/admin")}, **CHOSEN)
    assert other.requests


@pytest.mark.parametrize(
    ("text", "origins"),
    [
        ("See (https://Wiki.test/a?to=b), then stop.", {"wiki.test:443"}),
        ("查看http://wiki.test:8080的状态", {"wiki.test:8080"}),
        ("Read http://wiki.test.", {"wiki.test:80", "wiki.test:443"}),
        ("Poll localhost:9000/health at 10:30", {"localhost:9000"}),
        ("http://me:pw@[::1]:81/", {"::1:81"}),
        ("${STATUS}/health ${UNSET}", {"status.test:82"}),
        ("postgresql://me@db.test:5432/shop and redis://cache.test:6379", set()),
    ],
)
def test_addresses_are_found_in_prose(tmp_path, monkeypatch, text, origins):
    monkeypatch.setenv("STATUS", "http://status.test:82")
    assert typed_origins(Bench(tmp_path, topic=text).job) == origins


def test_a_model_cannot_send_the_credentials_to_an_address_of_its_choice(web, other, tmp_path):
    bench, given = Bench(tmp_path, trusted_hosts="127.0.0.1"), {"auth": {"bearer": "stand-in-token"}}
    with pytest.raises(DigestError, match="no `site`"):
        bench.run("fetch_page", given | {"url": other.add("/", [1])}, **CHOSEN)
    for url in (web.add("/", [1]), other.url("/")):
        bench.run("fetch_page", given | {"url": url, "site": web.url()}, **CHOSEN)
    assert ["Authorization" in each.headers for each in web.requests + other.requests] == [True, False]


def test_robots_govern_what_a_model_found_and_not_what_was_typed(bench, web, monkeypatch):
    monkeypatch.setattr(guard, "is_public", lambda _: True)
    web.add("/robots.txt", "User-agent: *\nDisallow: /closed")
    url = web.add("/closed", [1])
    with pytest.raises(DigestError, match=r"robots\.txt forbids"):
        bench.run("fetch_page", {"url": url}, **CHOSEN)
    assert bench.run("fetch_page", {"url": url}).text == "[1]"


@pytest.mark.parametrize(
    ("route", "text"),
    [
        ("<title>Status</title><table><tr><td>API<td>degraded</table><script>x()</script>", "API | degraded"),
        ("<title>Error</title><h1>Service unavailable</h1>", "Service unavailable"),
        (
            Reply('{"city": "\\u5317\\u4eac", "n": 1.10}', headers={"Content-Type": "application/json"}),
            '{"city": "北京", "n": 1.10}',
        ),
        (Reply("a" * 50 + "\nb <div> c", headers={"Content-Type": "text/plain"}), "a" * 50 + "\nb <div> c"),
    ],
)
def test_a_page_json_or_plain_text_can_be_read_and_cited(bench, web, route, text):
    output = bench.run("fetch_page", {"url": web.add("/", route)})
    assert output.text == text and [(item.url, item.text) for item in output.items] == [(web.url("/"), text)]


def test_a_feed_gives_its_entries(bench, web):
    output = bench.run("fetch_page", {"url": web.add("/", rss(entry("One"), entry("Two")))})
    assert [item.title for item in output.items] == ["One", "Two"]


def test_a_long_text_is_shown_in_parts_and_a_page_is_never_stale(bench, web):
    url = web.add("/", ["x" * 7000])
    assert bench.run("fetch_page", {"url": url}).text.endswith("read on with start=6000]")
    web.add("/", ["y" * 7000])
    assert bench.run("fetch_page", {"url": url, "start": 7000}).text == 'yy"]'


@pytest.mark.parametrize("name", ["SearXNG", "Tavily", "Brave", "Bocha", "DuckDuckGo"])
def test_each_provider_searches(bench, web, name):
    hits = [Hit(f"https://news.test/{number}", f"Title {number}") for number in range(5)]
    source = getattr(search_services, name)(web, hits).source
    source.pop("type")
    output = bench.run("web_search", source | {"query": "batteries", "max_results": 3})
    assert [(item.url, item.text) for item in output.items] == [(hit.url, "A snippet.") for hit in hits[:3]]
    assert [row["title"] for row in bench.rows(output.table)] == ["Title 0", "Title 1", "Title 2"]


def test_a_search_leaves_out_old_results_on_request_and_never_hides_a_failure(bench, web, monkeypatch):
    hits = [Hit(f"https://news.test/{days}", "Title", NOW - timedelta(days=days)) for days in (1, 400)]
    service = search_services.SearXNG(web, hits)
    monkeypatch.setenv("SEARXNG_URL", web.url())
    assert bench.run("web_search", {"query": "x"}).summary == "2 results"
    assert bench.run("web_search", {"query": "x", "within": "7d"}).summary == "1 result"
    service.fault = service.error_in_200
    with pytest.raises(DigestError, match="CAPTCHA"):
        bench.run("web_search", {"query": "x"})


def test_a_providers_own_host_is_trusted_for_its_results(web, tmp_path, monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", web.url())
    bench = Bench(tmp_path, topic="web_search")
    assert bench.run("fetch_page", {"url": web.add("/cached", [1])}, **CHOSEN).text == "[1]"


def test_now_is_in_the_jobs_zone_or_the_one_asked_for(tmp_path):
    bench = Bench(tmp_path, timezone="Asia/Shanghai")
    assert bench.run("now").text == "Monday 2027-03-01 17:00:00+08:00 (Asia/Shanghai)"
    assert bench.run("now", {"timezone": "America/Adak"}).values["date"] == "2027-02-28"


def test_what_is_remembered_is_recalled_once_with_its_source(bench):
    assert bench.run("recall", {"query": "disk"}).summary == "nothing recalled"
    note = {"text": "The backup disk was 91% full on Monday.", "source": "https://status.test/disk"}
    for each in (note, note, {"text": "Ann prefers reports in French."}):
        bench.run("remember", each)
    output = bench.run("recall", {"query": "how full is the backup disk?"})
    assert [(item.text, item.url, item.published) for item in output.items] == [(*note.values(), NOW)]
