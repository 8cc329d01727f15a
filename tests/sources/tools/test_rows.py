import pytest
from pydantic import ValidationError

from prefect_digest.errors import DigestError
from prefect_digest.tools.tool import find_tool


@pytest.fixture
def given(database):
    return {"url": database.url, "tables": ["users", "notes"], "table": "users"}


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({}, [1, 2]),
        ({"id": "2"}, [2]),
        ({"id": [1, 7]}, [1]),
        ({"note": None}, [1]),
        ({"note": {"!=": "vip"}}, [1]),
        ({"note": {"!=": None}}, [2]),
        ({"note": [None, "vip"], "ID": {">": 0, "<=": 1}}, [1]),
        ({"email": {"contains": "BO@"}}, [2]),
        ({"email": {"contains": "%"}}, []),
        ({"name": "x' or '1'='1"}, []),
    ],
)
def test_filters(bench, given, where, ids):
    assert [row["id"] for row in bench.rows(bench.run("read_rows", given | {"where": where}).table)] == ids


def test_a_read_that_is_cut_says_how_many_there_are(bench, given):
    output = bench.run(
        "read_rows", given | {"columns": "name", "order_by": "name", "descending": True, "limit": 1}
    )
    assert (output.summary, bench.rows(output.table)) == ("the first 1 of 2 rows of users", [{"name": "Bo"}])


def test_a_model_cannot_choose_the_database_or_a_table_that_the_job_does_not_name(bench):
    for name in ("create_row", "read_rows", "update_rows", "delete_row"):
        assert {"url", "connector", "tables"} <= find_tool(name).reserved
    for table in ("salaries", "main.users", "users, salaries"):
        with pytest.raises(ValidationError, match="the job allows users"):
            bench.run("read_rows", {"url": "sqlite:///shop.db", "tables": "users", "table": table})


@pytest.mark.parametrize("where", [None, {}, {"id": {}}, {"id": {"!=": []}}, {"name": {"contains": ""}}])
def test_a_change_with_no_filter_is_refused(bench, where):
    given = {"url": "sqlite:///shop.db", "tables": "users", "table": "users", "where": where}
    for name, rest in (("update_rows", {"values": {"note": "x"}}), ("delete_row", {})):
        with pytest.raises(ValidationError, match="where"):
            bench.plan(name, given | rest)


def test_a_created_row_is_named_by_its_new_key_and_can_be_taken_back(bench, database, given):
    database.run(f"create table notes (id {database.serial}, text text, state text default 'open')")
    call = given | {"table": "Notes", "values": {"text": "Call Bo"}}
    plan = bench.plan("create_row", call)
    assert (plan.summary, plan.exhibits[0].rows) == ("Add 1 row in notes.", [["Call Bo"]])
    output = bench.run("create_row", call)
    assert output.summary == "1 row added in notes (id = 1)"
    assert database.rows("notes") == [(1, "Call Bo", "open")]
    assert bench.undo("create_row", call, output).values["restored"] == 1 and database.rows("notes") == []


@pytest.mark.parametrize(
    ("name", "call", "summary", "after"),
    [
        (
            "update_rows",
            {"where": {"id": {">": 0}}, "values": {"note": "vip"}},
            "Change 1 row in users; 1 unchanged.",
            [(1, "vip"), (2, "vip")],
        ),
        ("delete_row", {"where": {"name": "Bo"}}, "Delete 1 row in users.", [(1, None)]),
    ],
)
def test_a_change_is_planned_made_once_and_taken_back(bench, database, given, name, call, summary, after):
    before = database.rows("users")
    assert bench.plan(name, given | call).summary == summary and database.rows("users") == before
    output = bench.run(name, given | call)
    assert database.rows("users", "id, note") == after and bench.plan(name, given | call).needless
    bench.undo(name, given | call, output)
    assert database.rows("users") == before


@pytest.mark.parametrize(
    ("name", "call", "complaint"),
    [
        ("delete_row", {"where": {"id": [1, 2]}}, "2 rows match, so none was deleted"),
        ("delete_row", {"where": {"nmae": "nmae"}}, "did you mean 'name'"),
        ("update_rows", {"where": {"id": 1}, "values": {"id": 5}}, "identifies a row"),
        ("update_rows", {"where": {"id": 1}, "values": {"name = 'x' --": 5}}, "unknown column"),
        ("create_row", {"values": {"id": 1, "name": "Again"}}, "already has a row"),
        ("create_row", {"values": {"id": 5}}, "needs a value for 'name'"),
    ],
)
def test_a_wrong_call_gets_advice_and_changes_nothing(bench, database, given, name, call, complaint):
    before = database.rows("users")
    for attempt in (bench.plan, bench.run):
        with pytest.raises(DigestError, match=complaint):
            attempt(name, given | call)
    assert database.rows("users") == before


def test_a_table_with_no_primary_key(bench, database, given):
    database.run("create table notes (text text)", "insert into notes values ('a'), ('b')")
    calls = {
        "create_row": {"values": {"text": "a"}},
        "update_rows": {"where": {"text": "a"}, "values": {"text": "c"}},
        "delete_row": {"where": {"text": "b"}},
    }
    for name, call in calls.items():
        call |= given | {"table": "notes"}
        if database.is_sqlite:
            output = bench.run(name, call)
            assert database.rows("notes") != [("a",), ("b",)]
            assert bench.undo(name, call, output).values == {"restored": 1, "kept": 0}
        else:
            with pytest.raises(DigestError, match="no primary key"):
                bench.plan(name, call)
        assert database.rows("notes") == [("a",), ("b",)]
