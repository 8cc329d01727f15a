import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefect_digest.ledger import Ledger, fetches
from prefect_digest.ledger.schema import metadata
from prefect_digest.records import Item
from prefect_digest.sources import collect
from prefect_digest.sources.coverage import Cursor, sift
from tests.support.documents import pdf
from tests.support.feeds import BODY, DAY, HOUR, NOW, Reader, conditional, dated, entry, page, rss
from tests.support.web import Reply


@pytest.fixture
def feed(web):
    return web.add("/feed", conditional(rss(entry("Bridge", web.add("/a/1", page()), summary="In short."))))


def test_the_same_feed_read_twice_or_across_midnight_gives_nothing_new(web, reader, feed):
    job = reader(feed)
    (item,) = job.run()
    assert (item.title, item.text, item.outlet, item.published) == (
        "Bridge",
        BODY,
        "Harbour Post",
        NOW - HOUR,
    )
    assert job.titles() == job.titles(NOW + DAY) == []
    assert ["If-None-Match" in request.headers for request in web.hits("/feed")] == [False, True, True]
    assert len(web.hits("/a/")) == 1


def test_a_preview_or_another_job_hides_nothing_and_shares_its_articles(web, reader, feed):
    assert reader(feed, name="other").titles() == reader(feed).titles(record=False) == ["Bridge"]
    assert reader(feed).titles() == ["Bridge"]
    assert len(web.hits("/a/")) == 1
    assert reader(feed, name="later").titles(NOW + 2 * HOUR) == ["Bridge"]
    assert len(web.hits("/a/")) == 2


def test_one_article_through_two_feeds_or_with_tracking_parameters_is_one_item(web, reader, feed):
    copy = entry("Bridge!", web.url("/a/1?utm_source=b"))
    job = reader(feed, {"type": "feed", "url": web.add("/second", rss(copy)), "weight": 2})
    assert [item.weight for item in job.run()] == [2]
    web.add("/second", rss(entry("Ferry", web.add("/ferry", page())), copy))
    assert job.titles(NOW + DAY) == ["Ferry"]
    assert len(web.hits("/a/")) == 1


def test_one_feed_listing_an_article_under_two_tracking_links_gives_one_item(web, reader, feed):
    web.add("/feed", rss(*(entry(f"Bridge {n}", web.url(f"/a/1?utm_medium={n}")) for n in "ab")))
    assert [item.text for item in reader(feed).run()] == [BODY]


def test_unreliable_ids_keep_distinct_articles_distinct(web, reader):
    def serve(*guids):
        web.add("/feed", rss(*(entry(f"T{n}", web.url(f"/{n}"), guid=guid) for n, guid in enumerate(guids))))

    job = reader(web.url("/feed"))
    serve("same", "same")
    assert job.titles() == ["T0", "T1"]
    serve("new", "random")
    assert job.titles() == []


def test_entries_that_share_a_link_or_have_none_speak_for_themselves(web, reader):
    log = web.add("/log", page("The whole log."))
    listed = [entry("v1", f"{log}#1", summary="First."), entry("v2", f"{log}#2"), entry("A"), entry("B")]
    items = reader(web.add("/feed", rss(*listed))).run()
    assert [item.text for item in items] == ["First.", "v2", "A", "B"]
    assert not web.hits("/log")


def test_an_edited_entry_is_read_again_even_past_the_lookback(web, reader, feed):
    job = reader(feed, lookback="2h")
    (before,) = job.run()
    for minutes, text in ((10, "It costs 5 million."), (600, "It costs 6 million.")):
        assert job.titles(NOW + minutes * HOUR / 60) == []
        web.add("/feed", rss(entry("Bridge", web.add("/a/1", page(text)), summary=text[3:])))
        (after,) = job.run(NOW + minutes * HOUR / 60)
        assert (after.key, after.text) == (before.key, text) and after.revision != before.revision


@pytest.mark.parametrize(("status", "later"), [(503, ["It costs 6 million."]), (403, [])])
def test_a_correction_whose_page_fails_for_now_stays_owed(web, reader, feed, status, later):
    job = reader(feed)
    job.run()
    edited = entry("Bridge", web.add("/a/1", Reply("", status)), NOW, summary="In short.")
    web.add("/feed", conditional(rss(edited)))
    (meanwhile,) = job.run()
    assert meanwhile.text == "In short."
    web.add("/a/1", page("It costs 6 million."))
    assert [item.text for item in job.run() if item.revision != meanwhile.revision] == later
    assert job.titles() == []


def test_a_first_run_reports_the_lookback_and_never_a_future_time(web, reader):
    listed = [
        entry("Soon", date=NOW + DAY),
        entry("Recent", date=NOW - 6 * DAY),
        entry("Old", date=NOW - 8 * DAY),
    ]
    items = reader(web.add("/feed", conditional(rss(*listed)))).run()
    assert [(item.title, item.published) for item in items] == [("Soon", NOW), ("Recent", NOW - 6 * DAY)]
    assert reader(web.url("/feed"), lookback="30d").titles() == ["Old"]


def test_an_outage_longer_than_the_lookback_leaves_no_gap(web, reader):
    job = reader(web.add("/feed", rss()), lookback="1d")
    job.run()
    web.add("/feed", Reply("", 500))
    assert job.error(NOW + 4 * DAY) == "HTTP 500 Internal Server Error"
    web.add("/feed", rss(entry("Missed", date=NOW + DAY), entry("Before", date=NOW - 2 * DAY)))
    assert job.titles(NOW + 9 * DAY) == ["Missed"]


def test_a_first_read_takes_only_the_newest_undated_entries(web, reader):
    listed = [entry(f"T{number}", date="") for number in range(30)]
    job = reader(web.add("/feed", rss(*listed[15:])))
    assert job.titles() == [f"T{number}" for number in range(15, 25)]
    web.add("/feed", rss(*listed))
    assert job.titles() == [f"T{number}" for number in range(15)]


@given(st.lists(st.lists(st.integers(0, 20)), max_size=6))
def test_each_dated_entry_is_offered_exactly_once(listings):
    cursor, offered = Cursor(), []
    for numbers in listings:
        listed = [Item(url="", title="", key=str(number), revision="r", published=NOW) for number in numbers]
        items, known = sift(listed, cursor, NOW - DAY, 0 * DAY, 3)
        cursor = Cursor(since=NOW - DAY, known=known)
        offered += [int(item.key) for item in items]
    assert sorted(offered) == sorted({number for numbers in listings for number in numbers})


@pytest.mark.parametrize(
    "answer",
    [
        page("We and our partners use cookies to personalise ads. Accept all", "Before you continue"),
        page("Sorry, the page you are looking for has gone.", "404 Not Found"),
        page("Checking your browser before accessing the site.", "Just a moment..."),
        page("抱歉，您访问的页面不存在。", "提示"),
        "<html><body><div id='root'></div><script>start()</script></body></html>",
        "<html><body><noscript>You need to enable JavaScript to run this app.</noscript></body></html>",
        "<body><nav><a href='/'>Home</a> Sport</nav><div></div><footer>Harbour Post Ltd</footer></body>",
        Reply(page(), 403),
        Reply("", 302, {"Location": "/"}),
    ],
    ids=["consent", "error", "challenge", "chinese", "shell", "noscript", "menus", "403", "front page"],
)
def test_a_consent_wall_error_or_empty_shell_is_not_quoted(web, reader, feed, answer):
    web.add("/", page("Today's front page."))
    web.add("/a/1", answer)
    assert [item.text for item in reader(feed).run()] == ["In short."]


def test_a_whole_article_in_the_feed_needs_no_fetch_and_a_linked_pdf_is_read(web, reader):
    listed = [
        entry("Whole", web.url("/a/1"), content=BODY * 5),
        entry("Paper", web.add("/paper", pdf("Findings."))),
    ]
    assert [item.text for item in reader(web.add("/feed", rss(*listed))).run()] == [BODY * 5, "Findings."]
    assert not web.hits("/a/")


def test_one_dead_source_stops_no_other_and_all_dead_is_failure(web, reader, feed):
    job = reader(feed, web.url("/gone"))
    assert job.error() == "HTTP 404 Not Found"
    assert len(job.found.items) == 1 and not job.found.all_failed
    job = reader(web.url("/gone"), "missing.xml", "http://nowhere.example/feed")
    job.run()
    assert job.found.all_failed
    assert [failure.error for failure in job.found.failures[1:]] == [
        "no such file",
        "the host nowhere.example was not found",
    ]


def test_a_feed_that_turns_into_a_page_is_a_failure(web, reader):
    job = reader(web.add("/news", rss()))
    job.run()
    web.add("/news", "<h2><a href='/buy'>This domain is for sale today</a></h2>")
    assert "not a feed" in job.error()


def test_a_page_at_a_feeds_address_is_a_failure_from_the_first_run(web, reader):
    assert "not a feed" in reader(web.add("/news.xml", page(BODY * 5, "We have moved"))).error()


def test_a_feed_that_is_cut_short_gives_its_whole_entries_and_later_the_rest(web, reader):
    whole = rss(entry("Bridge", web.url("/1")), entry("Ferry", web.url("/2")))
    job = reader(web.add("/feed", whole.partition("/2<")[0]))
    assert job.titles() == ["Bridge"]
    web.add("/feed", whole)
    assert job.titles() == ["Ferry"]


def test_a_typed_page_is_read_once_whatever_its_date(web, reader):
    url = web.add("/a/1", page(head=dated(NOW - 900 * DAY)))
    job = reader({"type": "page", "url": url})
    assert [(item.title, item.published) for item in job.run()] == [("Bridge to be rebuilt", NOW - 900 * DAY)]
    assert job.titles(NOW + DAY) == [] and len(web.requests) == 1
    assert "no article" in reader({"type": "page", "url": web.add("/shell", "<div></div>")}).error()


def test_a_bare_link_to_an_article_is_that_article(web, reader, feed):
    head = dated(NOW - 90 * DAY) + '<link rel="alternate" type="application/rss+xml" href="/feed">'
    assert reader(web.add("/story", page(BODY * 5, "Old story", head))).titles() == ["Old story"]


@pytest.mark.parametrize("head", ['<link rel="alternate" type="application/atom+xml" href="feed">', ""])
def test_a_sites_address_leads_to_its_feed(web, reader, feed, head):
    job = reader(web.add("/", page("Welcome.", head=head)))
    assert job.titles() == ["Bridge"]
    web.requests.clear()
    assert job.titles() == [] and [request.path for request in web.requests] == ["/feed"]


def test_a_listing_page_gives_its_new_article_links(web, reader):
    def listing(*numbers):
        cards = "".join(
            f"<h2><a href='/a/{n}'>Story {n}</a></h2><a href='/a/{n}'>Read more</a>" for n in numbers
        )
        rest = "<a href='/tag/harbour'>All about the harbour</a><a href='?page=2'>Older stories from us</a>"
        return f"<nav><a href='/jobs'>Come and work with us today</a></nav>{cards}{rest}"

    for number, age in ((1, 400), (2, 1), (3, 0)):
        web.add(f"/a/{number}", page(head=dated(NOW - age * DAY)))
    job = reader(web.add("/news", listing(2, 1)))
    assert job.titles() == ["Story 2"]
    web.add("/news", listing(3, 2, 1))
    assert [(item.title, item.text) for item in job.run()] == [("Story 3", BODY)]


def test_opml_gives_a_source_for_each_feed(web, reader, feed, tmp_path):
    (tmp_path / "private.xml").write_text(rss(entry("Private")))
    urls = {
        "Post": f"{feed}?a=1&copy=2",
        "Gone": web.url("/gone"),
        "File": "private.xml",
        "Env": f"{feed}?${{HOME}}",
    }
    outlines = "".join(f'<outline text="{name}" xmlUrl="{url}"/>' for name, url in urls.items())
    (tmp_path / "feeds.opml").write_text(
        f'<opml><body><outline text="News">{outlines}</outline></body></opml>'
    )
    job = reader("feeds.opml")
    assert [item.title for item in job.run()] == ["Bridge"]
    assert job.found.sources == ["Post", "Gone"] and job.found.failures[0].source == "Gone"
    assert web.hits("/feed")[0].query == {"a": "1", "copy": "2"}
    assert reader("missing.opml").error() == "no such file"


def test_domain_rules_and_a_sources_zone(web, reader):
    hosts = ["a.example", "news.a.example", "nota.example"]
    url = web.add("/feed", rss(*(entry(host, f"http://{host}/1", "2027-03-10 09:00") for host in hosts)))
    assert reader(url, name="deny", deny_domains="*.A.example").titles() == ["nota.example"]
    source = {"type": "feed", "url": url, "timezone": "Asia/Tokyo"}
    (item,) = reader(source, allow_domains=["https://a.example/"], deny_domains=["news.a.example"]).run()
    assert (item.title, item.published) == ("a.example", NOW - 12 * HOUR)


def test_check_changes_nothing_and_forget_starts_again(web, reader, feed, ledger):
    job = reader(
        {"type": "feed", "url": feed, "name": "Post"}, {"type": "feed", "url": "x.xml", "name": "Post"}
    )
    assert collect.check(job.job, ledger, NOW) == [("Post", None), ("Post (2)", "no such file")]
    assert len(job.run()) == 1
    with ledger.writing() as connection:
        collect.forget(connection, "job")
    assert len(job.run()) == 1


def test_it_works_inside_a_running_event_loop(reader, feed):
    async def flow():
        return reader(feed).titles()

    assert asyncio.run(flow()) == ["Bridge"]


def check_the_cache_is_bounded(ledger, monkeypatch):
    monkeypatch.setattr(fetches, "CACHE_BYTES", 250)
    with ledger.writing() as connection:
        for key in "abcd":
            fetches.save_cached(connection, {key: key * 100})
        fetches.prune_cache(connection)
        assert [key for key in "abcd" if fetches.load_cached(connection, key)] == ["c", "d"]


def test_the_cache_is_bounded(ledger, monkeypatch):
    check_the_cache_is_bounded(ledger, monkeypatch)


def test_on_postgresql(web, postgres_engine, tmp_path, monkeypatch):
    metadata.create_all(postgres_engine, [fetches.source_cursors, fetches.fetch_cache])
    ledger = Ledger(postgres_engine, tmp_path)
    job = Reader(ledger, web.add("/feed", rss(entry("Bridge", web.add("/a/1", page(f"{BODY}\x00"))))))
    assert [item.text for item in job.run()] == [BODY] and job.titles() == []
    check_the_cache_is_bounded(ledger, monkeypatch)
