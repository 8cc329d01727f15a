import shutil
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prefect_digest.tools.errors import ToolError


def totals(**by_region):
    return [{"region": region, "total": total} for region, total in by_region.items()]


@pytest.fixture
def between(bench):
    def between(old, new, **arguments):
        output = bench.run("compare", {"against": "old"} | arguments, inputs={"old": old, "new": new})
        return bench.rows(output.table), output

    return between


def test_a_run_is_compared_with_the_last_whose_input_may_be_gone(bench, home):
    yesterday = bench.output(totals(north=Decimal("100.10"), south=50, west=8, east=1))
    first = bench.run("compare", inputs={"totals": yesterday})
    assert first.summary == "4 rows; no earlier run to compare with"
    assert first.values == {
        "added": 0,
        "removed": 0,
        "changed": 0,
        "unchanged": 0,
        "anomalies": 0,
        "first_run": True,
    }
    shutil.rmtree((home / yesterday.table.file).parent)

    today = totals(south=20, north=Decimal("110.11"), east=1, isles=5)
    second = bench.run("compare", inputs={"totals": today}, previous=first)
    assert second.summary == "1 added, 1 removed, 2 changed, 1 unchanged; 2 anomalies"
    assert first.table.columns.keys() == second.table.columns.keys()
    assert list(second.table.columns)[1:] == [
        "total",
        "total_before",
        "total_change",
        "total_percent",
        "status",
        "anomaly",
    ]
    assert [tuple(row.values()) for row in bench.rows(second.table)] == [
        ("south", 20, 50, -30, -60, "changed", True),
        ("north", Decimal("110.11"), Decimal("100.10"), Decimal("10.01"), 10, "changed", False),
        ("east", 1, 1, 0, 0, "unchanged", False),
        ("isles", 5, None, 5, None, "added", False),
        ("west", None, 8, -8, -100, "removed", True),
    ]
    third = bench.run("compare", {"only_changes": True}, inputs={"totals": today}, previous=second)
    assert (third.table.rows, third.values["unchanged"]) == (0, 4)


@pytest.mark.parametrize(
    ("old", "new", "arguments", "status", "anomaly"),
    [
        (100, 120, {"threshold": "20%"}, "changed", False),
        (100, 121, {"threshold": "20%"}, "changed", True),
        (100, 350, {"threshold": "300%"}, "changed", False),
        (1, 3, {"min_change": 10}, "changed", False),
        (0, 5, {}, "changed", True),
        (0, 0, {}, "unchanged", False),
        (5, None, {}, "changed", True),
        (-10, -30, {}, "changed", True),
        (0.1 + 0.2, 0.3, {}, "unchanged", False),
        (7, "7", {}, "unchanged", False),
        (7, "007", {}, "changed", False),
    ],
)
def test_one_row_needs_no_key(between, old, new, arguments, status, anomaly):
    [row], _ = between([{"n": old}], [{"n": new}], **arguments)
    assert (row["status"], row["anomaly"]) == (status, anomaly)


def test_text_changes_chosen_columns_and_clashing_names(between):
    old = [{"id": 1, "status": "open", "seen": 1}, {"id": 2, "status": "open", "seen": 1}]
    new = [
        {"ID": 1, "status": "shut", "seen": 2, "tag": "x"},
        {"ID": 2, "status": "open", "seen": 2, "tag": "y"},
    ]
    rows, output = between(old, new, key="id", columns="status")
    assert [(row["status"], row["status_before"], row["status_2"]) for row in rows] == [
        ("shut", "open", "changed"),
        ("open", "open", "unchanged"),
    ]
    assert output.summary.endswith("not compared: tag")


def test_an_empty_side(between):
    assert between([], totals(a=1, b=2))[1].values["added"] == 2
    assert between(totals(a=1, b=2), [])[1].values["removed"] == 2
    assert between([], [], key="region")[1].values["changed"] == 0


def test_a_key_must_tell_rows_apart(between):
    with pytest.raises(ToolError, match="2 old rows have region 'a'; give a `key`"):
        between(totals(a=1) * 2, totals(a=1))
    with pytest.raises(ToolError, match="give `key`"):
        between([{"id": 1}, {"id": 2}], [{"id": 1}])


def test_a_changed_key_starts_afresh(bench):
    first = bench.run("compare", inputs={"t": totals(a=1, b=2)})
    second = bench.run("compare", {"key": "shop"}, inputs={"t": [{"shop": "x", "total": 1}]}, previous=first)
    assert (second.summary, second.values["first_run"]) == (
        "1 row; the last run's rows do not have this key",
        True,
    )


SIDE = st.dictionaries(st.none() | st.integers(0, 5), st.none() | st.integers(0, 2), min_size=1)


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(SIDE, SIDE)
def test_the_statuses_are_those_of_comparing_two_mappings(between, old, new):
    rows, _ = between(*([{"k": k, "v": v} for k, v in side.items()] for side in (old, new)), key="k")
    assert {row["k"]: row["status"] for row in rows} == {
        **dict.fromkeys(old, "removed"),
        **dict.fromkeys(new, "added"),
        **{k: "unchanged" if old[k] == new[k] else "changed" for k in old.keys() & new.keys()},
    }


def test_a_result_too_wide_for_a_table_is_refused_with_the_remedy(bench):
    wide = {"t": [{f"c{place}": place for place in range(500)}]}
    with pytest.raises(ToolError, match=r"would have 2,002 columns.*name those to compare in `columns`"):
        bench.run("compare", inputs=wide)
    assert bench.run("compare", {"columns": "c7"}, inputs=wide).table.rows == 1
