from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from prefect_digest.tools.errors import ToolError


@pytest.fixture
def check(bench):
    def check(rows, **arguments):
        output = bench.run("validate", {"max_bad": "100%"} | arguments, inputs={"users": rows})
        return bench.rows(output.table), bench.rows(output.aside) if output.aside else [], output

    return check


def test_bad_rows_are_set_aside_as_they_came_with_every_reason(check):
    kept, aside, output = check(
        [
            {"id": "1", "Email": "a@example.org", "age": " 30 ", "plan": "pro"},
            {"id": "2", "Email": " ", "age": "thirty", "plan": "pro"},
            {"id": "2", "Email": "b@example.org", "age": "n/a", "plan": None},
            {"id": "1", "Email": "c@example.org", "age": "31", "plan": "free"},
            {"id": "3", "Email": "no at", "age": "130", "plan": "gold"},
        ],
        columns={
            "id": {"type": "int", "unique": True},
            "email": {"required": True, "pattern": r"\S+@\S+"},
            "age": {"type": "integer", "min": 0, "max": 120},
            "plan": {"allowed": ["free", "pro"]},
        },
    )
    assert [(row["id"], row["age"]) for row in kept] == [(1, 30), (2, None)]
    assert [(row["age"], row["reason"]) for row in aside] == [
        ("thirty", "Email is missing; age is not a whole number"),
        ("31", "id seen before"),
        ("130", "Email does not match its pattern; age is above 120; plan is not one of free, pro"),
    ]
    assert output.summary.startswith("2 rows kept, 3 dropped: Email does not match its pattern (1), ")
    assert output.values == {"kept": 2, "dropped": 3, "bad_share": 0.6}


@pytest.mark.parametrize(
    ("rule", "values", "kept"),
    [
        ("integer", [1.0, 1.5, float("nan"), 1e30], [1, None]),
        ("integer", ["007", "12.0", "12.5", "1e"], [7, 12]),
        ("number", ["1,5", "1.234,5", "x"], [Decimal("1.5"), Decimal("1234.5")]),
        ("number", [1.5, float("inf")], [1.5]),
        ("number", ["x"], []),
        ("boolean", ["Yes", "0", "maybe"], [True, False]),
        (
            "date",
            ["2027-02-28", "2027-02-30", "20270301", "2027-03-02 10:00"],
            [date(2027, 2, 28), date(2027, 3, 1)],
        ),
        ("datetime", [date(2027, 1, 2)], [datetime.fromisoformat("2027-01-02")]),
        ("date", ["soon"], []),
        ("text", [7], ["7"]),
        ({"min": 0.5}, [0, 1], [1]),
        ({"max": 0}, [0, 1], [0]),
        ({"allowed": [1, 2]}, [Decimal("1.0"), Decimal("2.5")], [1]),
        ({"allowed": True}, [True, False], [True]),
        ({"allowed": "it's"}, ["it's", "its"], ["it's"]),
        (
            {"max": date(2027, 1, 2)},
            [datetime.fromisoformat(f"2027-01-0{day}T09:00") for day in (2, 3)],
            [datetime.fromisoformat("2027-01-02T09:00")],
        ),
        ({"unique": True}, [None, None, "", "", "a", "a"], [None, None, "", "", "a"]),
        ({"min": 1, "pattern": "a", "allowed": ["a"]}, [None], [None]),
    ],
)
def test_rules(check, rule, values, kept):
    assert [row["it"] for row in check([{"it": value} for value in values], columns={"it": rule})[0]] == kept


def test_a_key_of_several_columns_with_names_like_our_own(check):
    rows = [{"line": 3 - line, "reason": reason, "c0": 1} for line, reason in ((1, "a"), (2, "a"), (1, "a"))]
    kept, aside, _ = check(rows, unique=["line", "reason"])
    assert (kept, aside) == (rows[:2], [rows[2] | {"reason_2": "line and reason seen before"}])


def test_too_many_bad_rows_fail_the_step(bench):
    inputs = {"t": [{"id": 1}, {"id": None}, {"id": None}]}
    with pytest.raises(ToolError, match=r"2 of 3 rows are bad, and `max_bad` is 50%: id is missing \(2\)"):
        bench.run("validate", {"required": "id"}, inputs=inputs)


def test_no_rows_are_no_error(check):
    kept, _, output = check([], columns={"id": "integer"}, unique="id")
    assert (kept, output.summary, list(output.table.columns)) == ([], "0 rows kept, none dropped", ["id"])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, ValidationError, "nothing to check"),
        ({"required": "id", "max_bad": 5}, ValidationError, "write 5%"),
        ({"columns": {"id": {"pattern": "("}}}, ValidationError, "not valid"),
        ({"columns": {"id": {"min": 2, "max": 1}}}, ValidationError, "more than max"),
        ({"required": "name"}, ToolError, "no column 'name'; the table has id, day"),
        ({"columns": {"id": {"min": 2}}}, ToolError, "give it a `type`"),
        ({"columns": {"day": "date"}}, ToolError, "`dates: day_first` or `dates: month_first`"),
    ],
)
def test_wrong_rules_are_named(check, arguments, error, message):
    with pytest.raises(error, match=message):
        check([{"id": "10", "day": "01/02/2027"}], **arguments)


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.none() | st.integers(0, 4), st.integers(-2, 5)), min_size=1, max_size=12))
def test_every_row_is_kept_or_set_aside_in_order(check, pairs):
    rows = [{"place": place, "id": key, "n": n} for place, (key, n) in enumerate(pairs)]
    good = {}
    for row in rows:
        if row["id"] is not None and row["n"] >= 0:
            good.setdefault(row["id"], row)
    kept, aside, _ = check(rows, required="id", unique="id", columns={"n": {"min": 0}})
    assert kept == list(good.values())
    assert [row["place"] for row in aside] == [row["place"] for row in rows if row not in kept]


def test_rows_and_reasons_keep_their_order_in_a_long_table(bench):
    query = "select range as id, range % 1000 as n from range(300000)"
    given = bench.run("sql", {"query": query})
    output = bench.run("validate", {"columns": {"n": {"min": 1, "max": 998}}}, inputs={"t": given})
    ends = ((0, "n is below 1"), (999, "n is above 998"))
    assert [(row["id"], row["reason"]) for row in bench.rows(output.aside)] == [
        (start + n, reason) for start in range(0, 300_000, 1000) for n, reason in ends
    ]
    check = "select count(*) as n from (select id < lag(id) over () as back from t) where back"
    assert (output.table.rows, bench.run("sql", {"query": check}, inputs={"t": output}).values) == (
        299_400,
        {"n": 0},
    )
