import subprocess
import sys
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageColor
from pydantic import ValidationError

from prefect_digest.errors import DigestError
from prefect_digest.reports.plots import fonts
from prefect_digest.reports.plots.drawing import COLOURS, draw
from prefect_digest.reports.plots.plot import Plot, Series
from prefect_digest.reports.plots.scales import WESTERN, Scale
from prefect_digest.reports.wording import Wording
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.tables.store import connect, save
from tests.support.tools import Bench

SALES = """SELECT 7000 + i AS order_id, date '2027-02-01' + (i // 2)::INT AS day,
    ['North', 'South'][i % 2 + 1] AS region, 100 * (i + 1) AS revenue, i AS items FROM range(6) t(i)"""
CHINESE = "SELECT * FROM (VALUES ('华东', 30000), ('华北', 10000)) t(地区, 销售额)"


@pytest.fixture
def chart(tmp_path):
    def drawn(query, language="en", **arguments):
        bench = Bench(tmp_path, language=language)
        with connect(context := bench.context()) as connection:
            given = Output(summary="", table=save(context, connection.sql(query)))
        return bench.run("chart", arguments, inputs={"given": given})

    return drawn


def areas(output):
    """How many pixels each series' colour covers."""
    colours = Image.open(BytesIO(b64decode(output.exhibits[0].image))).convert("RGB").getcolors()
    return [
        sum(count for count, seen in colours if all(abs(a - b) < 8 for a, b in zip(seen, own, strict=True)))
        for own in map(ImageColor.getrgb, COLOURS)
    ]


def test_with_no_arguments_it_draws_the_main_amount_over_time(chart):
    output = chart(SALES)
    (exhibit,) = output.exhibits
    assert (output.summary, exhibit.title) == ("line chart of 1 series by day", "revenue by day")
    assert exhibit.image_text == "revenue — 1 Feb: 300; 2 Feb: 700; 3 Feb: 1,100."
    assert exhibit.note == "Rows with the same day are added up."


@pytest.mark.parametrize(
    "arguments",
    [{"type": "bar", "by": "Region"}, {"type": "Stacked", "by": "region"}, {"type": "pie", "x": "region"}],
)
def test_areas_are_in_proportion_to_the_values(chart, arguments):
    north, south, *_ = areas(chart(SALES, **arguments))
    assert north / south == pytest.approx(900 / 1200, abs=0.02)


@pytest.mark.parametrize(
    ("query", "arguments", "rows"),
    [
        (SALES, {"x": "region", "combine": "count"}, [["North", 3], ["South", 3]]),
        (
            SALES,
            {"x": "region", "y": ["revenue", "items"], "combine": "mean"},
            [["North", 300, 2], ["South", 400, 3]],
        ),
        ("FROM (VALUES ('a', 10), ('a', 30)) t(host, latency_ms)", {}, [["a", 20]]),
        ("SELECT 5 AS today, 4 AS yesterday", {}, [["today", 5], ["yesterday", 4]]),
        ("FROM (VALUES ('2027-02', 2), ('2026-12', 1)) t(m, v)", {}, [["2026-12", 1], ["2027-02", 2]]),
        ("FROM (VALUES (9, 2025), (8, 2024)) t(v, year)", {}, [["2024", 8], ["2025", 9]]),
        (
            "FROM (VALUES ('a''\"', 'inf'::DOUBLE), (NULL, -2)) t(\"k'\"\"\", v)",
            {},
            [["a'\"", None], ["–", -2]],
        ),
    ],
)
def test_what_is_drawn(chart, query, arguments, rows):
    assert chart(query, **arguments).exhibits[0].rows == rows


def test_many_points_keep_their_spike(chart):
    query = """SELECT timestamp '2027-01-01' + to_minutes(i) AS t, 5 + (i = 4321)::INT * 90 AS v
        FROM range(20000) t(i)"""
    (exhibit,) = chart(query, type="bar").exhibits
    assert "highest 95 (4 Jan 00:01)" in exhibit.image_text and exhibit.total_rows < 400
    assert "20,000 bars would not fit" in exhibit.note


def test_many_categories_and_series_are_cut_to_the_largest_and_say_so(chart):
    query = "SELECT 'all' AS k, 'p' || i AS product, i AS units FROM range(1, 101) t(i)"
    (bars,) = chart(query, x="product").exhibits
    assert (bars.rows[0], bars.note) == (["p100", 100], "The 20 largest of 100.")
    (pie,) = chart(query, x="product", type="pie").exhibits
    assert pie.rows[-1][0] == "Other (93)" and sum(value for _, value in pie.rows) == 5050
    (stack,) = chart(query, by="product", type="stacked").exhibits
    assert stack.columns[-1] == "Other (93)" and sum(stack.rows[0][1:]) == 5050


def test_no_values_give_words_and_no_picture(chart):
    for query in (f"{SALES} WHERE false", "SELECT 'a' AS k, NULL::INT AS v"):
        (exhibit,) = chart(query).exhibits
        assert (exhibit.image, exhibit.text) == ("", "There are no values to draw.")


@pytest.mark.parametrize(
    ("query", "arguments", "error"),
    [
        (SALES, {"y": "profit"}, "no column 'profit'"),
        (SALES, {"y": "region"}, "not numbers"),
        ("SELECT 'a' AS k", {}, "no column of amounts"),
        ("SELECT 'a' AS k, -1 AS v", {"type": "pie"}, "negative"),
        (SALES, {"type": "pie", "by": "region"}, "one series"),
    ],
)
def test_what_cannot_be_drawn_is_named(chart, query, arguments, error):
    with pytest.raises((ToolError, ValidationError), match=error):
        chart(query, **arguments)


def test_labels_that_no_font_has_are_numbered_and_listed(chart, monkeypatch, caplog):
    monkeypatch.setattr(fonts, "INSTALLED", {})
    output = chart(CHINESE, "zh")
    assert output.exhibits[0].note.startswith("[1] 销售额；[2] 华东；[3] 华北。")
    assert "no installed font" in output.summary and "fonts-noto-cjk" in caplog.text
    numbered = chart("FROM (VALUES ('[2]', 30000), ('[3]', 10000)) t(k, \"[1]\")")
    assert output.exhibits[0].image == numbered.exhibits[0].image
    monkeypatch.setenv(fonts.FONT_VARIABLE, "missing.ttf")
    with pytest.raises(DigestError, match="cannot be read as a font"):
        chart(CHINESE)


@pytest.mark.skipif(not fonts.font_for("华"), reason="no Chinese font is installed")
def test_chinese_labels_are_drawn_where_there_is_a_font(chart):
    one, other = (chart(query, "zh").exhibits[0] for query in (CHINESE, CHINESE.replace("华东", "西南")))
    assert one.note == "" and one.image != other.image


def test_threads_draw_the_same_picture():
    plot = Plot("bar", ("a", "b"), (Series("v", (1, 2)),))
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(draw, [plot] * 6, [Wording("en")] * 6))) == 1


NUMBERS = st.floats(-1e30, 1e30, allow_subnormal=False)


@settings(max_examples=150, derandomize=True)
@given(st.lists(NUMBERS, min_size=1, max_size=4), st.booleans())
def test_an_axis_holds_every_value_and_its_labels_differ(values, from_zero):
    scale = Scale.over(values, from_zero=from_zero)
    assert all(-1e-6 <= scale.place(value, 0, 1) <= 1 + 1e-6 for value in values)
    assert 2 <= len(set(scale.labels(WESTERN))) == len(scale.ticks) <= 8


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.sampled_from(["line", "bar", "stacked"]),
    st.lists(st.tuples(st.text(), NUMBERS), min_size=1, max_size=4),
)
def test_any_labels_and_values_can_be_drawn(shape, points):
    labels, values = zip(*points, strict=True)
    picture = draw(Plot(shape, labels, (Series(labels[0], values),)), Wording("en"))
    assert Image.open(BytesIO(b64decode(picture.png))).width == 960


def test_naming_the_tools_imports_nothing_heavy():
    script = """
import sys, prefect_digest.reports.rendering
from prefect_digest.tools.tool import find_tool
find_tool("chart"), find_tool("summarize")
print([each for each in ("PIL", "duckdb", "langchain_core") if each in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
