from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from pydantic import ValidationError

from prefect_digest.tools.errors import TimedOut, ToolError
from prefect_digest.tools.tool import find_tool

ORDERS = [
    {"region": "north", "units": 2**53, "amount": Decimal("0.10")},
    {"region": "north", "units": 1, "amount": Decimal("0.20")},
    {"region": "south", "units": 2, "amount": Decimal("5.00")},
]


@pytest.fixture
def sql(bench):
    inputs = {"orders": bench.output(ORDERS)}
    return lambda query, params=None, **fields: bench.run(
        "sql", {"query": query, "params": params}, **{"inputs": inputs} | fields
    )


def test_sums_are_exact(bench, sql):
    output = sql(
        "select region, sum(units) units, sum(amount) total from orders "
        "where region != 'é;' group by 1 order by 1; -- end"
    )
    assert bench.rows(output.table)[0] == {"region": "north", "units": 2**53 + 1, "total": Decimal("0.30")}
    assert (output.summary, output.values) == ("2 rows", {})
    assert sql("select sum(units) * 4096 + 1 as big from orders").values == {"big": (2**53 + 3) * 4096 + 1}


def test_one_row_gives_values(sql):
    output = sql("select sum(amount) total, count(*) n, date '2027-01-02' as day, 0 / 0 as rate from orders")
    assert output.values == {"total": 5.3, "n": 3, "day": "2027-01-02", "rate": None}


def test_params_are_values(sql):
    query = "select count(*) n, sum(units) u from orders where region = $region or region in $others"
    assert sql(query, {"Region": "x' or '1'='1", "others": ["south"], "spare": 1}).values == {"n": 1, "u": 2}


def test_pivots_twin_names_and_dashed_ids(bench, sql):
    assert sql("pivot (select region, amount from orders) on region using sum(amount);").values["south"] == 5
    twins = sql('select a, a, sum(a) a from "raw-rows" group by 1', inputs={"raw-rows": [{"a": 1}]})
    assert list(twins.values.values()) == [1, 1, 1]


def test_the_clock_is_the_runs_and_the_zone_is_the_jobs(sql):
    query = "select current_date d, today() t, now() n, current_timestamp c, localtimestamp l, localtime k"
    assert list(sql(query, now=datetime(2020, 1, 1, 20, tzinfo=UTC)).values.values()) == [
        *["2020-01-02"] * 2,
        *["2020-01-02T04:00:00+08:00"] * 2,
        *["2020-01-02T04:00:00", "04:00:00"],
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select 1\nfrom from", "syntax error .* in line 2"),
        ("select 1; select 2", "one statement"),
        ("-- nothing", "one statement"),
        ("delete from orders", "must be a SELECT"),
        ("copy orders to 'out.csv'", "must be a SELECT"),
        ("set enable_external_access = true", "must be a SELECT"),
        ("attach 'other.db'", "must be a SELECT"),
        ("create table t as pivot orders on region", "must be a SELECT"),
        ("select $start", r"no value for \$start"),
        ("select ?", "name each value"),
    ],
)
def test_a_wrong_query_is_refused_when_the_job_loads(query, message):
    with pytest.raises(ValidationError, match=message):
        find_tool("sql").arguments.model_validate({"query": query})


def test_no_other_file_can_be_read(bench, sql, tmp_path, web):
    (tmp_path / "other.csv").write_text("a\n1\n")
    unneeded = bench.context().path(bench.output([{"a": 1}]).table.file)
    for query in (
        f"from '{tmp_path}/other.csv'",
        f"from read_text('{tmp_path}/other.csv')",
        f"from glob('{tmp_path}/*')",
        f"from read_parquet('{unneeded}')",
        f"from read_csv('{web.url}/other.csv')",
    ):
        with pytest.raises(ToolError, match="`needs`"):
            sql(query)


def test_a_models_query_is_bounded_and_changes_no_setting(sql, monkeypatch, capfd):
    monkeypatch.setattr("prefect_digest.tools.tables.querying.MOST_ROWS_FOR_A_MODEL", 5)
    chosen = frozenset({"query"})
    with pytest.raises(ToolError, match="more than 5 rows"):
        sql("from orders a, orders b", from_model=chosen)
    for query in ("from enable_logging(storage = 'stdout', level = 'trace')", "from enable_profiling()"):
        with pytest.raises(ToolError):
            sql(query, from_model=chosen)
    assert capfd.readouterr() == ("", "")


def test_a_query_sees_nothing_of_the_one_before(sql):
    sql("from orders")
    with pytest.raises(ToolError, match=r"no table .*orders.*`needs`: other"):
        sql("from orders", inputs={"other": [{"a": 1}]})


@pytest.mark.parametrize(
    ("query", "message"),
    [("select amont from orders", "amont.*amount"), ("select region::int from orders", "north")],
)
def test_an_error_is_one_line_that_names_the_cause(sql, query, message):
    with pytest.raises(ToolError, match=message) as raised:
        sql(query)
    assert "\n" not in str(raised.value)


def test_a_long_query_stops_at_the_deadline_and_others_go_on(sql, home):
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(
            sql, "select sum(hash(range)) from range(1e13::bigint)", timeout=timedelta(seconds=0.3)
        )
        quick = pool.map(
            lambda each: sql("select $n n from orders limit 1", {"n": each}).values["n"], range(6)
        )
        assert list(quick) == list(range(6))
        assert isinstance(slow.exception(), TimedOut)
    assert not list((home / "scratch").iterdir())
