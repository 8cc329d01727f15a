import json
import re
from base64 import b64decode, b64encode
from datetime import timedelta
from decimal import Decimal
from io import BytesIO
from pathlib import Path

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from prefect_digest.errors import DigestError
from prefect_digest.jobs.loading import load_job
from prefect_digest.ledger import open_ledger
from prefect_digest.records import Action, Exhibit, Failure, Report
from prefect_digest.reports import archive
from prefect_digest.reports.cells import write_column
from prefect_digest.reports.markup import without_images
from prefect_digest.reports.rendering import render
from prefect_digest.reports.wording import Wording
from prefect_digest.text import one_line
from prefect_digest.tools.exhibits import exhibit_of
from prefect_digest.tools.tables.store import connect, save
from tests.support import chat
from tests.support.mail import MailServer
from tests.support.messages import channel, send
from tests.support.stories import every_form, fares
from tests.support.tools import NOW, Bench

PERMISSIVE = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_file = BytesIO()
Image.new("RGB", (4, 4)).save(_file, "PNG")
PNG = b64encode(_file.getvalue()).decode()
HOSTILE = [
    "a | b \\| c\n| d |\\",
    "<script>alert(1)</script><img src=https://evil.example/a.png>",
    f"![x](https://evil.example/a.png) ![y](data:image/png;base64,{PNG})",
    "{{ 7 * 7 }} {% raw %} **bold** `code` ~~gone~~",
    "<!channel> @everyone <@U1>\r\n## Heading\x1e9",
]
TOTALS = Exhibit(
    title="Totals", step="totals", columns=["region", "total"], rows=[["North", 1200.5], ["South", 90]]
)
CHART = Exhibit(title="Trend", step="trend", image=PNG, image_text="total — North: 1,200.50")


@pytest.fixture
def shown(tmp_path):
    def rendered(*exhibits, language="en", **fields):
        report = Report(id="r", job="bench", created=NOW, **{"stories": []} | fields, exhibits=list(exhibits))
        return render(Bench(tmp_path, language=language, timezone="Asia/Shanghai").job, report)

    return rendered


def page_of(markdown):
    return lxml.html.fragment_fromstring(PERMISSIVE.render(markdown), create_parent=True)


@pytest.mark.parametrize(
    ("name", "values", "written"),
    [
        ("revenue", [1234567.5, 0.1 + 0.2, None], "1,234,567.50 0.30 –"),
        ("orders", [2024, 1999], "2,024 1,999"),
        ("revenue_last_year", [12000, 15000], "12,000 15,000"),
        ("year", [2024, 2025], "2024 2025"),
        ("customerId", [1234567, 12], "1234567 12"),
        ("订单号", [20270301001.0], "20270301001"),
        ("takings_de", [103228377, 108980493], "103,228,377 108,980,493"),
        ("holder", [100234, 100871], "100234 100871"),
        ("x", [20270301], "20270301"),
        ("zip", ["01067"], "01067"),
        ("rate", [1.0825, 0.5], "1.0825 0.5000"),
        ("uptime", [100 - 1 / 3000, 200 / 3], "99.9997 66.67"),
        ("errors", [1 / 30000, 100 / 3, -1 / 3000], "0.000033 33.33 -0.00033"),
        ("mean", [1 + 1 / 300, 1 + 1 / 700, 5], "1.003 1.001 5.000"),
        ("size", [2**70, -0.0], "1,180,591,620,717,411,303,424 0"),
        ("p", [1e-300, 1e300], "1e-300 1e+300"),
        ("ok", [True, False], "yes no"),
    ],
)
def test_a_column_is_written_as_a_reader_expects(name, values, written):
    assert write_column(name, values, Wording("en")).cells == written.split()


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
def test_rounding_keeps_sign_and_size(values):
    for value, cell in zip(values, write_column("value", values, Wording("en")).cells, strict=True):
        assert abs(Decimal(cell.replace(",", "")) - Decimal(value)) <= abs(Decimal(value)) / 20


def test_a_table_on_disk_is_shown_by_its_first_rows_and_their_types(tmp_path, shown):
    context = Bench(tmp_path, timezone="Asia/Shanghai").context()
    query = """SELECT i AS id, 1500::DECIMAL(9,2) AS due, 12345678901234567890.25::DECIMAL(38,2) AS sum,
        timestamptz '2027-03-01 00:30Z' AS seen, 'nan'::DOUBLE AS odd, repeat('x', 2500) AS long
        FROM range(1000, 21000) t(i)"""
    with connect(context) as connection:
        exhibit = exhibit_of(context, save(context, connection.sql(query)), "Orders")
    assert Exhibit.model_validate_json(exhibit.model_dump_json()) == exhibit
    message = shown(exhibit)
    assert "| 1000 | 1,500.00 | 12,345,678,901,234,567,890.25 | 2027-03-01 08:30 | nan |" in message.markdown
    assert "|:--|--:|--:|:--|--:|:--|" in message.markdown and "(500 more characters)" in message.markdown
    assert ["first 50 of 20,000" in form for form in (message.markdown, message.html, message.text)] == [
        True
    ] * 3
    assert "The first 10 of 20,000 rows." in str(message.sections)


def test_a_mail_of_many_tables_stays_short_enough_not_to_be_clipped(shown):
    table = Exhibit(title="T", columns=list("abcdefghij"), rows=[["2027-03-01", *[1234.5] * 9]] * 50)
    few, many = shown(*[table] * 4), shown(*[table] * 12)
    assert "The first" not in few.html + many.markdown and "The first 10 of 50 rows." in many.html
    assert max(len(few.html), len(many.html)) < 100_000


def test_empty_wide_and_single_row_tables(shown):
    names = [f"c{n}" for n in range(30)]
    wide = shown(Exhibit(title="Wide", columns=names, rows=[list(range(30))] * 2))
    assert "| c29 |" in wide.markdown and "The full report has 18 more columns: c12, c13" in wide.html
    assert "| c5 | 5 |" in shown(Exhibit(title="One", columns=names[:6], rows=[list(range(6))])).markdown
    assert all("No rows." in form for form in every_form(shown(Exhibit(title="None", columns=["a"]))))


@pytest.mark.parametrize(
    ("language", "subject", "phrases"),
    [
        ("en", "Alert: Bench · 1 Mar 2027", ["Last good at 28 Feb 17:00", "1 step failed", "Partly done"]),
        ("zh", "告警：Bench · 2027年3月1日", ["以下为 2月28日 17:00 的数据", "1 个步骤失败", "部分完成"]),
    ],
)
def test_all_that_qualifies_a_report_shows_in_every_form(shown, language, subject, phrases):
    stale = TOTALS.model_copy(update={"stale_since": NOW - timedelta(days=1)})
    fields = {"alert": "started", "condition": "down == 2", "outcome": "partial", "note": "See below"}
    failures = [Failure(source="orders", error="HTTP 503")]
    message = shown(stale, language=language, failures=failures, stories=[fares()], **fields)
    assert message.title == subject
    for form in every_form(message):
        assert all(
            each in form for each in [*phrases, "down == 2", "See below", "HTTP 503", "1,200.50", "Ferry"]
        )
    assert shown(alert="cleared").title.startswith("Cleared: ")


@pytest.mark.parametrize("text", HOSTILE)
def test_cells_titles_and_passages_stay_text(shown, text):
    message = shown(Exhibit(title=text, text=text, note=text, columns=[text, "n"], rows=[[text, 1], ["", 2]]))
    for page in (page_of(message.markdown), lxml.html.fromstring(message.html).find(".//div")):
        assert [cell.text_content() for cell in page.iter("th", "td")] == [
            one_line(text),
            "n",
            one_line(text),
            "1",
            "",
            "2",
        ]
        assert not list(page.iter("img", "script", "a", "strong", "s")) and len(list(page.iter("h2"))) == 1
    assert without_images(message.markdown) == message.markdown
    assert message.data["exhibits"][0]["rows"][0] == [text, 1]


@pytest.mark.parametrize("kind", chat.SERVICES, ids=lambda kind: kind.type)
def test_chat_gets_rows_as_lines_and_charts_as_words(web, shown, kind):
    hostile = Exhibit(title="Odd", columns=["a", "b"], rows=[[text, text] for text in HOSTILE] * 10)
    message = shown(TOTALS, CHART, *[hostile] * 6, failures=[Failure(source="orders", error="HTTP 503")])
    seconds = iter(range(0, 1000, 10))
    service = kind(web, clock=lambda: next(seconds))
    sender = channel(service.channel())
    assert {sender.send(part, str(n)).status for n, part in enumerate(sender.compose(message))} == {"sent"}
    text = "\n".join(each.text for each in service.shown)
    assert "North: total 1,200.50" in text and "Chart: total — North: 1,200.50" in text and "HTTP 503" in text
    assert not [effect for each in service.shown for effect in (*each.effects, *each.links)]


def test_a_chart_reaches_mail_the_file_and_the_archive_and_a_webhook_gets_data(web, tmp_path):
    job, report = (
        Bench(tmp_path).job,
        Report(id="r", job="bench", created=NOW, stories=[], exhibits=[TOTALS, CHART]),
    )
    message = render(job, report)
    with MailServer() as smtp:
        send(smtp.channel(), message)
    assert 'src="cid:' in smtp.received[0].html and "base64," not in smtp.received[0].html
    send({"type": "webhook", "url": web.add("/hook", "")}, message)
    assert web.requests[0].json["exhibits"][0]["rows"] == TOTALS.rows
    path = archive.publish(job, open_ledger(), report, message)
    (image,) = page_of(path.read_text("utf-8")).iter("img")
    assert (path.parent / image.get("src")).read_bytes() == b64decode(PNG)
    assert all(PNG in path.with_name(name).read_text("utf-8") for name in (f"{path.stem}.html", "feed.xml"))
    assert "[total — North: 1,200.50]\n" in without_images(message.markdown)


def pipeline(tmp_path, template):
    (tmp_path / "own.md.j2").write_text(template)
    steps = [
        {"id": step, "tool": "sql", "with": {"query": "select 1"}} for step in ("totals", "trend", "left-out")
    ]
    job = {"name": "sales", "kind": "pipeline", "template": "own.md.j2", "steps": steps}
    (tmp_path / "job.yaml").write_text(json.dumps(job))
    return load_job(tmp_path / "job.yaml")


def test_a_users_template_reaches_each_step_and_cannot_hide_an_alert(tmp_path):
    job = pipeline(
        tmp_path,
        "# Sales\n\n{{ steps.totals.table }}\n\n{{ steps.trend.chart }}\n\n{{ steps['left-out'].text }}\n\n"
        "{{ steps.totals.rows[0].region }} sold {{ steps.totals.rows[0].total }} of "
        "{{ number(steps.totals.data | sum(attribute='total')) }}; {{ steps.totals.values.items }} items",
    )
    exhibits = [TOTALS.model_copy(update={"values": {"items": 3}}), CHART]
    message = render(
        job, Report(id="r", job="sales", created=NOW, stories=[], exhibits=exhibits, alert="cleared")
    )
    assert message.title == "Cleared: Sales"
    assert "North sold 1,200.50 of 1,290.5; 3 items" in message.text and "<img " in message.html


@pytest.mark.parametrize(
    ("template", "error"),
    [
        ("{{ steps.total.table }}", "did you mean 'totals'"),
        ("{{ steps.totals.tabel }}", "no attribute 'tabel'"),
    ],
)
def test_a_wrong_step_in_a_template_is_refused_when_the_job_is_read(tmp_path, template, error):
    with pytest.raises(DigestError, match=error):
        pipeline(tmp_path, template)


def test_a_users_template_cannot_pass_stale_data_off_as_new(tmp_path):
    job, stale = pipeline(tmp_path, "# Sales\n{{ steps.totals.table }}"), {"stale_since": NOW}
    report = Report(id="r", job="sales", created=NOW, stories=[], exhibits=[TOTALS.model_copy(update=stale)])
    message = render(job, report)
    assert message.title == "Sales"
    assert all("under Totals. It goes back to 1 Mar 09:00." in form for form in every_form(message))


def test_the_manuals_pipeline_template_works(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text("utf-8")
    job = pipeline(tmp_path, re.findall(r"(?s)```jinja\n(.*?)```", manual)[1])
    message = render(job, Report(id="r", job="sales", created=NOW, stories=[], exhibits=[TOTALS, CHART]))
    assert message.title == "Sales: 1,290.5 on 1 Mar 2027" and "North leads with 1,200.50." in message.text


def action(**fields):
    usual = {"step": "sync", "tool": "upsert", "risk": "shared_write", "summary": "2 rows change"}
    return Action(**usual | {"why_a_person": "It changes data that others use."} | fields)


def test_an_approver_sees_the_whole_call_and_exact_values(shown):
    arguments = {
        "sql": "a\n\n\n```\nb",
        "keys": [{"id": 1}],
        "long": "x" * 30_000,
        "hidden": "a\u202eb\u200b",
    }
    arguments |= {f"hostile{n}": text for n, text in enumerate(HOSTILE[1:4])} | {"padded": " a "}
    rows = Exhibit(
        title="Changes",
        columns=[f"c{n}" for n in range(20)],
        rows=[[1 / 3, " a\nb", *range(18)]] * 2,
        total_rows=900,
    )
    message = shown(rows, action=action(arguments=arguments, reason="**Trust** me"))
    page = page_of(message.markdown)
    code = [each.text_content() for each in page.iter("code")][1::2]
    assert code == [
        "a\n\n\n```\nb\n",
        '[{"id": 1}]',
        "x" * 30_000,
        "a⟨U+202E⟩b⟨U+200B⟩",
        *HOSTILE[1:4],
        '" a "',
    ]
    said = [
        "2 rows change",
        "**Trust** me",
        "changes data that others use",
        "first 2 of 900",
        "c19",
        str(1 / 3),
        "␣a↵b",
    ]
    assert all(each in page.text_content() for each in said)
    assert not list(page.iter("img")) and without_images(message.markdown) == message.markdown
    assert "此操作会修改他人也在使用的数据" in shown(action=action(), language="zh").markdown


def test_a_message_keeps_its_lines_and_its_approver_reads_them(tmp_path, shown):
    text = "Disk is full:\n  db-1 at 98%\n- <b>db-2</b> @everyone\n\n# Act **now**"
    plan = Bench(tmp_path).plan("send_message", {"text": text, "title": "Disk"})
    sent = plan.message
    assert (sent.title, sent.text, sent.data) == ("Disk", f"Disk\n\n{text}\n", {"job": "bench", "text": text})
    assert [len(section.lines) for section in sent.sections] == [3, 1]
    asked = shown(action=action(tool="send_message", arguments={"text": text}, summary=text, outgoing=sent))
    for html in (sent.html, asked.html):
        words = re.sub(r"\n+", "\n", lxml.html.fromstring(html).text_content()).replace("\xa0", " ")
        assert words.count(text.replace("\n\n", "\n")) == 1 and html.count("<br>") == 2
