from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefect_digest import ToolError
from prefect_digest.pipelines.arguments import bind, check
from prefect_digest.pipelines.expressions import NoValue, evaluate, names_in
from prefect_digest.tools.tool import find_tool
from tests.support.pipelines import card

NOW = datetime(2027, 3, 1, 23, 30, tzinfo=UTC)
VALUES = {"rows": 4, "word": "ok", "none": None, "now": NOW, "raw_orders.rows": 9, "a.Total (EUR)": 2}
TEXT = st.text(st.sampled_from("ab./\\~?#&=%@:${}* '\n") | st.characters(codec="utf-8"), max_size=12)


def value_of(text):
    def look_up(name):
        if name[0] == "gone":
            raise NoValue("gone")
        return VALUES[".".join(name)]

    return evaluate(text, look_up, ZoneInfo("Asia/Shanghai"))[0]


@pytest.mark.parametrize(
    "text",
    [
        "0 < rows <= 4 and word in ['ok', 'fine'] and not false",
        "none == null and (none or 3) * 2 == 6",
        "raw-orders.rows - rows == 5 and rows-1 == 3 and 'raw-orders.rows' != 'raw_orders.rows'",
        "a['Total (EUR)'] == 2",
        "str(date(now)) == '2027-03-02' and strftime(now - duration('1d'), '%d %H') == '01 07'",
        "timestamp('1970-01-01T08:00:01') == 1",
        "round(1, -999999999) == 0 and round(2.567, 1) == 2.6",
        "gone.rows > 0 or rows > 0",
        "not (gone.rows > 0 and rows > 9)",
    ],
)
def test_expressions_that_hold(text):
    assert value_of(text) is True


@pytest.mark.parametrize(
    "text",
    [
        "9 ** 9 ** 9",
        "1 << 99999",
        "[x for x in [1]]",
        "word.upper()",
        "open('job.yaml')",
        "(lambda: 1)()",
        "f'{rows:999999999}'",
        "rows = 1",
        "().count",
        "1 + " * 200 + "1",
        "-" * 400 + "1",
        "(" * 240 + "1" + ")" * 240,
    ],
)
def test_what_is_not_in_the_language_is_refused_unevaluated(text):
    with pytest.raises(ValueError):
        names_in(text)


@pytest.mark.parametrize(
    "text", ["'a' * 999999999", "'%999999999d' % 1", "rows / 0", "none > 1", "gone.rows or 0"]
)
def test_an_expression_that_cannot_be_worked_out_is_a_clear_error(text):
    with pytest.raises(ToolError):
        value_of(text)


def bound(tool, value, **written):
    return bind(find_tool(tool), written, Path("/jobs"), lambda _: value)


@given(TEXT)
def test_a_value_never_changes_the_structure_of_an_address(value):
    with suppress(ToolError):
        url = urlsplit(bound("fetch_json", value, url="http://shop.test/a/{{ x }}?q={{ x }}&n=1")[0].url)
        assert (url.netloc, url.fragment) == ("shop.test", "")
        assert [unquote(part) for part in url.path.split("/")] == ["", "a", value] and value not in (
            ".",
            "..",
        )
        assert parse_qsl(url.query, keep_blank_values=True) == [("q", value), ("n", "1")]


def test_a_value_in_any_pattern_is_matched_literally():
    scan, _ = bound("scan_log", ".*", path="a.log", patterns="^{{ x }}", ignore="{{ x }}")
    rules, _ = bound("validate", ".*", columns={"pattern": {"pattern": "{{ x }}+", "allowed": "{{ x }}"}})
    rule = rules.columns["pattern"]
    assert (scan.patterns, scan.ignore) == ([r"^\.\*"], [r"\.\*"])
    assert (rule.pattern, rule.allowed) == (r"\.\*+", [".*"])


def test_a_value_can_be_searched_for_but_cannot_say_where_the_key_goes():
    search = find_tool("web_search")
    check(search, {"query": "{{ x }}"}, None)
    with pytest.raises(ValueError, match="only in the path or query"):
        check(search, {"query": "tides", "url": "{{ x }}", "key": "${KEY}"}, None)


@given(TEXT)
def test_a_value_never_leads_out_of_its_folder(value):
    with suppress(ToolError):
        assert bound("export", value, path="out/{{ x }}/a.csv")[0].path.resolve().parents[1] == Path(
            "/jobs/out"
        )


@pytest.mark.parametrize(
    ("written", "value", "meant"),
    [
        ("{{ x }}", "${TOKEN}", "${TOKEN}"),
        ("${TOKEN} {{ x }}", "a ${TOKEN}", "s3cr3t-value a ${TOKEN}"),
        ("${{ x }}", "{TOKEN}", "${TOKEN}"),
        ("{{ x }}{TOKEN}", "$", "${TOKEN}"),
        ("{{ x }}", "{{ y }}", "{{ y }}"),
        ("{{ '{{' }} a }}", "{{", "{{ a }}"),
        ("{{ x }}", 7, 7),
        ("{{ x }}", None, None),
        ("{{ x }}", NOW, "2027-03-01T23:30:00Z"),
    ],
)
def test_a_value_stays_what_it_is_and_never_names_a_secret(monkeypatch, written, value, meant):
    monkeypatch.setenv("TOKEN", "s3cr3t-value")
    arguments, shown = bound("sql", value, query="select $a", params={"a": written})

    assert arguments.params == {"a": meant}
    assert "s3cr3t" not in str(shown)


def test_a_value_reaches_sql_only_as_a_bound_parameter(plant):
    hostile = "'; select 1 --"
    echo = card("echo", "sql", "a", query="select $said as said", params={"said": "{{ a.value }}"})
    job = plant.job(card("a", value=hostile), echo | {"expect": "said == a.value"})

    assert plant.preview(job, NOW).result.status == "draft"


def test_a_value_that_does_not_fit_its_argument_fails_that_step(plant):
    result = plant.preview(
        plant.job(card("a", value="x"), card("b", "emit", "a", count="{{ value }}")), NOW
    ).result

    assert (result.status, result.failures[0].source) == ("failed", "b")
    assert "count: should be a valid integer" in result.failures[0].error
