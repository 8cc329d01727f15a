import re
from datetime import UTC, datetime
from pathlib import Path

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pydantic import ValidationError

from prefect_digest.errors import DigestError
from prefect_digest.records import Claim, Earlier, Failure, Line, Span
from prefect_digest.reports.markup import escape_markdown, link
from prefect_digest.reports.rendering import notice, render
from prefect_digest.reports.writing import write
from prefect_digest.text import one_line
from tests.support.stories import FARES, NOW, PASSES, every_form, fares, item, job, many, storm, story

PERMISSIVE = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = [
    "<script>alert(1)</script><img src=https://evil.example/a.png>",
    "![pixel](https://evil.example/a.png) [click](javascript:alert(1))",
    "{{ 7 * 7 }} {% include 'parts.md.j2' %} {count} %s",
    "# **Bold** `code` ~~gone~~ _it_ | cell &amp; <https://evil.example> \\",
    "<!channel> @everyone\r\n## Second line\x1e9",
]


def rendered(stories, failures=(), **keys):
    return render(job(**keys), write(job(**keys), None, "r1", stories, list(failures), NOW))


def test_a_digest_cites_each_claim_in_the_jobs_zone_and_names_failed_sources():
    dead = Failure(source="https://dead.example/feed", error="HTTP 503")
    message = rendered([fares()], [dead], timezone="Asia/Shanghai")
    assert message.title == "Harbour news · 10 Mar 2027"
    assert f"- {FARES} *[Harbour Post](https://news.example/fares), 10 Mar 13:25*\n" in message.markdown
    assert "Harbour Post <https://news.example/fares>, 10 Mar 13:25" in message.text
    assert all(dead.source in form and dead.error in form for form in every_form(message))
    assert [section.stories for section in message.sections] == [0, 1, 0, 0]


def test_a_webhook_gets_the_stories_without_logins_or_local_folders():
    urls = ["https://me:pw@a.example/x_(y)", "file:///home/me/inbox/a.txt"]
    data = rendered([story(item("a", "Fares", FARES, url=url)) for url in urls]).data
    assert (data["report_id"], data["job"], data["failures"]) == ("r1", "harbour-news", [])
    assert [each["claims"][0]["url"] for each in data["stories"]] == ["https://a.example/x_(y)", "a.txt"]
    assert "me:pw" not in str(data) and "/home/me" not in str(data)


def test_chinese_wording():
    message = rendered(many(8), language="zh", max_stories=1, title="港口早报")
    assert message.title == "港口早报 · 2027年3月10日"
    assert "8 条新消息" in message.text and "另有 2 条" in message.text and "3月10日 05:25" in message.text
    assert message.omitted.format(count=3) == "另有 3 条，见完整报告。"


def test_a_date_without_a_time_keeps_its_day_in_any_zone():
    dated = story(item("a", "Fares", FARES, published=datetime(2026, 12, 31, tzinfo=UTC)))
    assert ", 31 Dec 2026*" in rendered([dated], timezone="America/Denver").markdown


def test_the_file_lists_every_story_and_messages_a_few_and_a_count():
    message = rendered(many(30), max_stories=2, archive_url="https://reports.example/harbour")
    assert all(f"pier-{n})" in message.markdown for n in range(30))
    for form in every_form(message)[1:]:
        assert "Pier 6 " in form and "Pier 7 " not in form and "23 more" in form
    assert sum(section.stories for section in message.sections) == 30
    assert "https://reports.example/harbour/2027-03-10-0700-r1.html" in message.html


def test_a_dropped_story_leaves_no_trace_and_the_note_is_shown():
    report = write(job(max_stories=2), None, "r1", [storm(), fares(), *many(1)], [], NOW)
    stories = [each.model_copy(update={"summary": each.claims[0]}) for each in report.stories]
    message = render(
        job(max_stories=2), report.model_copy(update={"stories": stories[1:], "note": "Back\non Monday."})
    )
    for form in every_form(message):
        assert "Valdera" not in form and "on Monday." in form
    assert "## Pier" not in message.markdown


def test_an_update_is_marked_and_recalls_what_was_told():
    fact = Claim(text=PASSES, quote=PASSES, url="https://news.example/fares")
    update = story(
        *fares().items, kind="update", new_facts=[fact], earlier=Earlier(text="Fares go up.", told_at=NOW)
    )
    assert "## Update: Ferry" in rendered([update]).markdown
    assert "Earlier, 10 Mar: Fares go up." in rendered([update]).text
    assert PASSES in rendered([storm(), update], max_stories=1).markdown


def test_an_alert_is_short_and_leads_with_the_headline():
    message = rendered([fares()], template="alert")
    assert message.title == "Harbour news: Ferry fares to rise in April"
    assert FARES in message.text and PASSES not in message.text


@pytest.mark.parametrize("template", ["digest", "alert", "own"])
@pytest.mark.parametrize("headline", HOSTILE)
def test_a_hostile_headline_stays_text_in_every_output(headline, template, tmp_path):
    if template == "own":
        template = str(tmp_path / "own.md.j2")
        (tmp_path / "own.md.j2").write_text(
            "{% for s in stories %}\n## {{ s.link ~ s.title | safe }}\n{% endfor %}"
        )
    stories = [story(item(slug, headline, FARES, outlet=headline)) for slug in "abc"]
    message = rendered(stories, [Failure(source=headline, error=headline)], max_stories=2, template=template)
    for html in (message.html, PERMISSIVE.render(message.markdown)):
        page = lxml.html.fromstring(html)
        assert one_line(headline) in page.text_content()
        assert not page.xpath("//script | //img | //s | //*[@src]")
        assert all(href.startswith("https://news.example/") for href in page.xpath("//@href"))
    assert one_line(headline) in message.text and one_line(headline) in every_form(message)[3]


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "file:///home/me/inbox/a.txt", "sql:orders#4", "http://["]
)
def test_only_web_addresses_become_links(url):
    message = rendered([story(item("a", "Fares", FARES, url=url), id="a")])
    assert "href" not in message.html and "](" not in message.markdown
    assert not any("/home/me" in form or "javascript" in form for form in every_form(message))


def test_a_link_cannot_break_out_or_carry_a_login():
    assert (
        link("a", "https://me:pw@a.example/x) ![i](y?a=1&b=2")
        == "[a](https://a.example/x%29%20!%5Bi%5D%28y?a=1&b=2)"
    )


def test_ordinary_text_is_not_escaped():
    text = "AT&T's snake_case #1 (Q3): -5% < 3.5 > 2, a-b + c! Really."
    assert escape_markdown(text) == text


def test_a_bare_address_is_code_so_that_no_renderer_links_it():
    assert escape_markdown("See www.a.example, b@a.example or http://a.example/x_.") == (
        "See `www.a.example`, `b@a.example` or `http://a.example/x_`."
    )


@given(
    st.lists(st.sampled_from([*"`\\*|<&; .#", "www.", "a://", "a@b.c"])).map("".join)
    | st.text("\\`*_[]()<>!#&;:/|~-+=1.aw 中“")
    | st.text()
)
def test_escaped_text_reads_back_exactly(text):
    for frame in ("{}", "## {}", "- {}"):
        tokens = PERMISSIVE.parse(frame.format(escape_markdown(text)))
        children = [child for token in tokens for child in token.children or []]
        assert {child.type for child in children} <= {"text", "code_inline"}
        assert "".join(child.content for child in children) == one_line(text)


def test_a_notice_keeps_its_text_links_and_emphasis():
    lines = [
        Line(spans=[Span(text="原因：", strong=True), Span(text="<b>down</b>")]),
        Line(
            spans=[Span(text="Open ", strong=True), Span(text="the run", url="http://127.0.0.1:4200/r")],
            bullet=True,
        ),
    ]
    message = notice("Job *x*\nfailed", lines)
    assert message.title == "Job *x* failed"
    assert message.text == "Job *x* failed\n\n原因： <b>down</b>\n- Open the run <http://127.0.0.1:4200/r>\n"
    assert "<strong>原因：</strong> &lt;b&gt;" in message.html


def own(tmp_path, source):
    (tmp_path / "own.j2").write_text(source, "utf-8")
    return str(tmp_path / "own.j2")


def test_a_users_template_shapes_every_form_and_loads_nothing(tmp_path):
    source = (
        '\ufeff{% import "parts.md.j2" as parts with context %}'
        "# Ahoy\n\n![x](https://a.example/x.png) <img src=x>\n\n"
        "{% for story in stories %}{% set lead = story.claims[0] %}- {{ parts.cited(lead) }}\n{% endfor %}"
    )
    message = rendered([fares()], template=own(tmp_path, source))
    assert message.title == "Ahoy"
    assert all(FARES in form for form in every_form(message))
    assert "<img" not in message.html


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("ok\n{% for %}", "line 2"),
        ("{% if false %}{{ storys }}{% endif %}", "did you mean 'stories'"),
        ("\n\n{{ stories[0].titel }}", "line 3: 'Story' has no attribute 'titel'"),
        ("{{ title.__class__.__mro__ }}", "unsafe"),
        ("{{ say.__func__.__globals__ }}", "unsafe"),
        ("{{ stories.clear() }}", "unsafe"),
        ("{% include '../settings.py' %}", "TemplateNotFound"),
    ],
)
def test_a_faulty_template_is_refused_when_the_job_is_read(tmp_path, source, cause):
    with pytest.raises(ValidationError, match=re.escape(cause)):
        job(template=own(tmp_path, source))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"template": "digets"}, "did you mean 'digest'"),
        ({"template": "absent.j2"}, "cannot be read"),
        ({"template": "weekly"}, "needs 'review'"),
        ({"review": "harbour-news"}, "itself"),
        ({"archive_url": "reports.example"}, "starts with http"),
    ],
)
def test_wrong_settings_name_the_cause(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        job(**keys)


def test_the_manuals_template_works(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "reports.md").read_text("utf-8")
    message = rendered([fares()], template=own(tmp_path, re.search(r"(?s)```jinja\n(.*?)```", manual)[1]))
    assert FARES in message.text and [section.stories for section in message.sections] == [1, 0]


def test_a_template_that_fails_only_on_real_data_gives_a_clear_error(tmp_path):
    with pytest.raises(DigestError, match=r"own\.j2, line 1"):
        rendered([fares()], template=own(tmp_path, "{{ stories[5].title }}"))


@pytest.mark.parametrize("max_stories", [1, 2])
def test_an_update_loses_no_fact_for_being_short_or_only_listed(max_stories):
    facts = [Claim(text=text, quote=text, url="https://news.example/a") for text in (FARES, PASSES)]
    update = story(item("a", "Fares", FARES, PASSES), kind="update", new_facts=facts)
    markdown = rendered([storm(), update], length="short", max_stories=max_stories).markdown
    assert FARES in markdown and PASSES in markdown
