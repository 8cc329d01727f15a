import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefect_digest.sources.parsing.changes import Reading, describe_changes
from tests.support.feeds import DAY, NOW, conditional, page
from tests.support.programs import missing
from tests.support.web import Reply


def pricing(price=20, extra=""):
    plans = f"<main id='plans'><h2>Pro</h2><p>${price} a month</p></main>"
    return f"<html><head><title>Pricing</title></head><body>{plans}{extra}</body></html>"


def changes(before, after, language="en"):
    return describe_changes(Reading(before, NOW), Reading(after, NOW + DAY), [], language)


@pytest.fixture
def watch(web, reader):
    return lambda **keys: reader({"type": "watch", "url": web.url("/pricing"), **keys})


def test_the_first_run_records_and_each_later_change_is_told_in_words(web, watch):
    items = []
    for price in (20, 20, 25, 20, 25):
        web.add("/pricing", conditional(pricing(price)))
        previewed, told = watch().run(record=False), watch().run()
        assert previewed == told
        items += told
    assert (items[0].title, items[0].text) == (
        "Pricing has changed",
        "Pro: “$20 a month” is now “$25 a month”",
    )
    assert len({item.key for item in items}) == len(items) == 3 and all(item.standalone for item in items)
    assert "If-None-Match" in web.requests[2].headers


def test_a_page_that_fails_for_a_while_has_not_changed(web, watch):
    terms = "<p>Cancel at any time.</p>"
    web.add("/pricing", pricing(extra=terms))
    watch().run()
    web.add("/pricing", "<p>Error establishing a database connection</p>")
    assert "in place of its content" in watch().error()
    for fault in (Reply("", 503), page("Please try again later.", "Service Unavailable"), "<html></html>"):
        web.add("/pricing", fault)
        assert watch().error()
    web.add("/pricing", pricing(extra=f"{terms}<!-- back -->"))
    assert watch().titles() == []


def test_ads_and_clocks_are_not_changes(web, watch):
    for day in (0, 1):
        now = NOW + day * DAY * 1.01
        noise = (
            f"<div class='ad-slot'>Buy thing {day}</div><p>Advertisement: offer {day}</p><p>{now:%H:%M}</p>"
            f"<p>Last updated: {now:%B %d, %Y %I:%M %p} UTC</p><p>{now:%Y-%m-%d}</p>"
            f"<p>Posted {day + 2} hours ago</p><script>x={day}</script>"
            f"<p>Served {now:%Y-%m-%dT%H:%M:%SZ}</p><p>更新时间：{now:%Y年%m月%d日 %H:%M}</p>"
        )
        web.add("/pricing", pricing(extra=noise))
        assert watch().titles(now) == []


def test_a_selector_narrows_the_watch(web, watch):
    for price, extra in ((20, "One"), (20, "Two")):
        web.add("/pricing", pricing(price, f"<p id='tip'>{extra}</p>"))
        assert watch(selector="#plans").titles() == watch(ignore="#tip").titles() == []
    assert "matches nothing" in watch(selector="#gone").error()


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (["Opens at 9:00"], ["Opens at 10:00"], ["“Opens at 9:00” is now “Opens at 10:00”"]),
        (
            ["Deadline", "2027-06-01"],
            ["Deadline", "2027-07-01"],
            ["Deadline: “2027-06-01” is now “2027-07-01”"],
        ),
        (["Starts", "9:00"], ["Starts", "10:00"], ["Starts: “9:00” is now “10:00”"]),
        (["API", "Up", "Web", "Up"], ["API", "Up", "Web", "Down"], ["Web: “Up” is now “Down”"]),
        (["One stays. Fees are 2%."], ["One stays. Fees are 3%."], ["“Fees are 2%.” is now “Fees are 3%.”"]),
        (["Kept.", "We ship to Spain."], ["Kept."], ["Removed: We ship to Spain."]),
        (["Kept."], ["We now ship to Peru.", "Kept."], ["Added: We now ship to Peru."]),
        (["a" * 50, "b" * 50], ["b" * 50, "a" * 50], []),
    ],
)
def test_real_changes_are_told(before, after, said):
    assert changes(before, after) == said


def test_changes_in_chinese():
    assert changes(["每月20元"], ["每月25元"], "zh") == ["“每月20元”改为“每月25元”"]


LINES = st.lists(st.text("abc", min_size=1, max_size=60), max_size=8)


@given(LINES, LINES)
def test_every_new_line_is_told_and_nothing_else_is(before, after):
    said = "\n".join(changes(before, after))
    assert all(line in said for line in set(after) ^ set(before))
    assert changes(after, after) == []


def test_a_page_that_needs_javascript_is_run_behind_the_guard(web, other, watch):
    if not shutil.which("chromium"):
        missing("Chromium")
    script = f"""fetch("{other.url("/private")}").catch(() => 0);
        new WebSocket("ws{other.url("/socket")[4:]}");
        fetch("/price").then(reply => reply.text()).then(text => document.body.innerText = text)"""
    web.add("/pricing", f"<html><body><script>{script}</script></body></html>")
    assert "browser: true" in watch().error()
    web.add("/price", "Pro costs $20.")
    assert watch(browser=True).titles() == []
    web.add("/price", "Pro costs $25.")
    assert [item.text for item in watch(browser=True).run()] == ["“Pro costs $20.” is now “Pro costs $25.”"]
    assert other.requests == []
