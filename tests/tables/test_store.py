from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from time import sleep
from uuid import UUID

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prefect_digest.tools.errors import TimedOut, ToolError
from prefect_digest.tools.tables.store import connect, save_rows


def stored(bench, rows):
    return bench.rows(bench.output(rows).table)


@pytest.mark.parametrize(
    "value",
    [
        *("007", "2027-01-02", "12:30", "true", "", "a\0b", "华东", True, -(2**63), 0.1, float("inf")),
        *(Decimal("19.90"), Decimal("-12345678901234567890.123456789"), date(2027, 1, 2), time(9, 30, 0, 5)),
        *(datetime.fromisoformat("2027-01-02T03:04:05.000006"), datetime(2027, 1, 2, 3, tzinfo=UTC)),
        *(timedelta(hours=36, milliseconds=5), UUID(int=7), b"\x00\xff", ["007", None]),
        {"zip": "007", "day": date(2027, 1, 2), "lines": [{"price": Decimal("1.50")}]},
    ],
    ids=repr,
)
def test_a_value_keeps_its_type(bench, value):
    first, second = stored(bench, [{"it": None}, {"it": value}])
    assert (first["it"], second["it"], type(second["it"])) == (None, value, type(value))


@pytest.mark.parametrize(
    ("values", "kept"),
    [
        ([1, 2.5], [1.0, 2.5]),
        ([1, Decimal("2.55"), Decimal("1E+3")], [1, Decimal("2.55"), 1000]),
        ([1, 2**70 + 1], [1, 2**70 + 1]),
        ([10**40 + 1], [str(10**40 + 1)]),
        ([1, "x", True, date(2027, 1, 2), 2.5], ["1", "x", "true", "2027-01-02", "2.5"]),
        ([[1], "x", {"a": 1}], ["[1]", '"x"', '{"a":1}']),
        ([{"a": 1, "A": 2}, {}], ['{"a":1,"A":2}', "{}"]),
        ([timedelta(seconds=-90)], [-90.0]),
    ],
)
def test_a_mixed_column_loses_nothing(bench, values, kept):
    assert [row["it"] for row in stored(bench, [{"it": value} for value in values])] == kept


def test_keys_and_types_may_change_late(bench):
    rows = stored(bench, [*({"id": each} for each in range(5000)), {"id": "x", "ID": 1, "": 2, "a\"'b": 3}])
    assert rows[0] == {"id": "0", "ID_2": None, "column": None, "a\"'b": None}
    assert list(rows[-1].values()) == ["x", 1, 2, 3]


def test_with_no_rows_the_columns_are_those_given_or_the_last_runs(bench):
    assert (bench.output([]).table.columns, stored(bench, [])) == ({}, [])
    named = save_rows(bench.context(), [], ["amount"])
    remembered = save_rows(bench.context(previous=bench.output([{"amount": 1}])), [])
    for table in (named, remembered):
        empty = bench.output([]).model_copy(update={"table": table})
        query = "select count(*) as n, sum(amount) as total from t where amount > 0"
        assert bench.run("sql", {"query": query}, inputs={"t": empty}).values == {"n": 0, "total": None}


def test_endless_rows_stop_at_the_deadline_and_leave_no_file(bench, home):
    with pytest.raises(TimedOut):
        save_rows(bench.context(timeout=timedelta(seconds=0.1)), iter(lambda: {"a": 1}, None))
    assert not list(home.rglob("*.json"))


def test_a_statement_that_starts_after_the_deadline_is_stopped_too(bench):
    with pytest.raises(TimedOut), connect(bench.context(timeout=timedelta(seconds=0.1))) as connection:
        sleep(0.2)
        connection.execute("select sum(hash(range)) from range(1e13::bigint)").fetchall()


def test_connections_side_by_side_see_only_their_own_inputs(bench):
    with connect(bench.context({"t": [{"a": 1}]})) as one, connect(bench.context({"t": [{"a": 2}]})) as two:
        assert (one.sql("from t").fetchall(), two.sql("from t").fetchall()) == ([(1,)], [(2,)])
    with pytest.raises(ToolError, match="t does not exist"), connect(bench.context()) as connection:
        connection.sql("from t").fetchall()


def test_the_state_folder_may_have_any_name(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_DIGEST_HOME", str(tmp_path / "it's [a]=b*"))
    assert bench.run("sql", {"query": "from t"}, inputs={"t": [{"a": 1}]}).values == {"a": 1}


COLUMNS = st.sampled_from(
    [
        st.text(),
        st.integers(-(10**30), 10**30),
        st.floats(allow_nan=False),
        st.decimals(-(10**20), 10**20, places=4),
        st.dates(),
        st.datetimes(),
        st.binary(),
        st.lists(st.text()),
    ]
)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_any_rows_come_back_as_they_were(bench, data):
    row = st.fixed_dictionaries({name: st.none() | data.draw(COLUMNS) for name in "abc"})
    rows = data.draw(st.lists(row, max_size=5))
    assert stored(bench, rows) == rows
