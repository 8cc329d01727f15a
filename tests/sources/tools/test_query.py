import socket
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest
from pydantic import ValidationError

from prefect_digest.errors import DigestError
from prefect_digest.tools.errors import TimedOut, may_pass
from prefect_digest.tools.output import Output
from tests.support.ports import free_port


@pytest.fixture
def ask(bench):
    def rows(database, query, **arguments):
        return bench.rows(bench.run("query", {"url": database.url, "query": query, **arguments}).table)

    return rows


def test_values_are_bound_and_never_become_sql(database, ask):
    query = "select id from users where name = :name"
    assert ask(database, query, params={"name": "Bo"}) == [{"id": 2}]
    assert ask(database, query, params={"name": "x' or '1'='1"}) == []


@pytest.mark.parametrize("written", ["in :ids", "in (:ids)"])
def test_a_list_serves_in(database, ask, written):
    assert ask(database, f"select id from users where id {written}", params={"ids": [2, 9]}) == [{"id": 2}]
    assert ask(database, f"select id from users where id {written}", params={"ids": []}) == []


def test_colons_semicolons_and_percents_in_text_and_comments_stay(database, ask):
    query = "-- it's :one;\nselect ' :a; 100%' as t /* :b */ from users where id = :id; -- done"
    assert ask(database, query, params={"id": 1}) == [{"t": " :a; 100%"}]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"query": "delete from users"}, "only reads"),
        ({"query": "select 1; delete from users"}, "only reads"),
        ({"query": "select :day"}, ":day, which is not in 'params'"),
        ({"query": "select ':day'", "params": {"day": 1}}, "without quotes"),
        ({"query": "select 1", "connector": "shop"}, "either"),
        ({"query": "select 1", "start": 5}, "needs a 'cursor'"),
    ],
)
def test_a_wrong_card_is_refused_before_it_runs(bench, arguments, complaint):
    with pytest.raises(ValidationError, match=complaint):
        bench.run("query", {"url": "sqlite:///shop.db"} | arguments)


def test_a_write_behind_a_with_changes_nothing(database, ask):
    for query in (
        "with gone as (delete from users returning *) select * from gone",
        "with x as (select 1) delete from users",
    ):
        with pytest.raises(DigestError):
            ask(database, query)
    assert len(database.rows("users")) == 2


def test_postgresql_itself_refuses_a_function_that_writes(postgresql, bench, api):
    from prefect_sqlalchemy import SqlAlchemyConnector

    postgresql.run(
        "create table t (n int)",
        "create function sneak() returns int language sql as 'insert into t values (1) returning n'",
    )
    SqlAlchemyConnector(connection_info=postgresql.url).save("plain", overwrite=True)
    for place in ({"url": postgresql.url}, {"connector": "plain"}):
        with pytest.raises(DigestError, match="read-only transaction"):
            bench.run("query", place | {"query": "select sneak()"})
    assert postgresql.rows("t") == []


def test_postgresql_types_are_kept_with_rows_and_without(postgresql, bench):
    query = """select '007'::text as code, 9007199254740993 as big, 19.90::numeric(10,2) as price,
        true as paid, :day::date as day, '2027-03-01 09:00+02'::timestamptz as at, '\\x00ff'::bytea as raw,
        0.5::float8 as share, '00000000-0000-0000-0000-000000000001'::uuid as uid where :wanted"""
    full, empty = (
        bench.run(
            "query",
            {"url": postgresql.url, "query": query, "params": {"day": "2027-03-01", "wanted": wanted}},
        )
        for wanted in (True, False)
    )
    assert list(bench.rows(full.table)[0].values()) == [
        *("007", 9007199254740993, Decimal("19.90"), True, date(2027, 3, 1)),
        *(datetime(2027, 3, 1, 7, tzinfo=UTC), b"\x00\xff", 0.5, UUID(int=1)),
    ]
    assert empty.table.rows == 0
    assert empty.table.columns == full.table.columns | {"price": "DECIMAL(10,2)"}


def test_text_that_looks_like_a_number_or_date_stays_text(database, ask):
    assert ask(database, "select '007' as a, '2027-03-01' as b") == [{"a": "007", "b": "2027-03-01"}]


def test_a_sqlite_column_that_changes_type_late_loses_nothing(sqlite, ask):
    rows = ask(
        sqlite,
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000)"
        " select iif(i = 5000, 0.5, i) as number, iif(i = 5000, 'n/a', i) as mixed from n",
    )
    assert (rows[0], rows[-1]) == ({"number": 1.0, "mixed": "1"}, {"number": 0.5, "mixed": "n/a"})


def test_the_order_of_the_query_is_kept(database, ask):
    assert ask(database, "select id from users order by id desc") == [{"id": 2}, {"id": 1}]


def test_two_columns_of_one_name_are_refused(database, ask):
    with pytest.raises(DigestError, match="2 columns called 'id'"):
        ask(database, "select a.id, b.id from users a, users b")


def test_a_relative_sqlite_path_starts_at_the_job_file(sqlite, bench, monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP", "sqlite:///shop.db")
    for url in ("sqlite:///shop.db", "${SHOP}"):
        assert bench.run("query", {"url": url, "query": "select 1 as n"}).summary == "1 row"
    with pytest.raises(DigestError, match="no such database file"):
        bench.run("query", {"url": "sqlite:///shpo.db", "query": "select 1"})
    assert not (tmp_path / "shpo.db").exists()


class Follower:
    def __init__(self, bench, **arguments):
        self.bench, self.arguments, self.last = bench, arguments, None

    def ids(self):
        output = self.bench.run("query", self.arguments, previous=self.last)
        self.last = Output.model_validate_json(output.model_dump_json())
        return sorted(row["id"] for row in self.bench.rows(output.table))


def test_a_cursor_gives_each_row_once_even_one_that_ties_with_the_last(database, bench):
    database.run(
        "create table events (id int, at timestamp)", "insert into events values (1, '2027-03-01 09:00:00')"
    )
    job = Follower(bench, url=database.url, query="select * from events", cursor="at")
    assert (job.ids(), job.ids(), job.last.cursor) == ([1], [], "2027-03-01 09:00:00")
    database.run("insert into events values (2, '2027-03-01 09:00:00'), (3, null)")
    assert (job.ids(), job.ids()) == ([2], [])
    database.run("insert into events values (4, '2027-03-01 09:00:00'), (5, '2027-03-01 09:00:01')")
    assert (job.ids(), job.ids(), job.last.cursor) == ([4, 5], [], "2027-03-01 09:00:01")
    database.run("delete from events")
    assert (job.ids(), job.ids(), job.last.cursor) == ([], [], "2027-03-01 09:00:01")


def test_a_row_that_changes_under_its_id_is_not_new(database, bench):
    job = Follower(bench, url=database.url, query="select * from users", cursor="id")
    job.ids()
    database.run("update users set note = 'edited'")
    assert job.ids() == []


def test_a_query_may_place_the_cursor_itself(database, bench):
    query = "select id from users where id >= :cursor"
    job = Follower(bench, url=database.url, query=query, cursor="id", start=1)
    assert (job.ids(), job.ids(), job.last.cursor) == ([1, 2], [2], 2)


def test_a_cursor_begins_after_start_and_again_when_its_column_is_edited(database, bench):
    job = Follower(bench, url=database.url, query="select * from users", cursor="id", start=1)
    assert job.ids() == [2]
    job.arguments |= {"cursor": "name", "start": None}
    assert (job.ids(), job.last.cursor) == ([1, 2], "Bo")
    job.arguments["cursor"] = "nmae"
    with pytest.raises(DigestError, match="did you mean 'name'"):
        job.ids()


def test_a_cursor_that_a_run_without_one_passed_on_is_not_taken_for_another_columns(database, bench):
    job = Follower(bench, url=database.url, query="select *, id - 2 as place from users", cursor="id")
    assert job.ids() == [1, 2]
    job.arguments["cursor"] = None
    assert job.ids() == [1, 2]
    job.last = job.last.model_copy(update={"cursor": 2})  # As a pipeline keeps it.
    job.arguments["cursor"] = "place"
    assert job.ids() == [1, 2]


def test_an_endless_query_is_stopped(database, bench):
    query = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"
    with pytest.raises(TimedOut):
        bench.run("query", {"url": database.url, "query": query}, timeout=timedelta(seconds=0.3))


def test_a_server_that_never_answers_is_left(bench):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(TimedOut):
        url = f"postgresql://me@127.0.0.1:{silent.getsockname()[1]}/shop"
        bench.run("query", {"url": url, "query": "select 1"}, timeout=timedelta(seconds=0.3))


def test_a_database_that_cannot_be_interrupted_is_read_in_a_process(sqlite, ask, monkeypatch):
    monkeypatch.setattr("prefect_digest.tools.databases.querying.STOPPABLE", set())
    assert ask(sqlite, "select :n as n", params={"n": 1}) == [{"n": 1}]


def test_only_a_fault_that_may_pass_is_retried_and_none_shows_the_password(postgresql, bench):
    def failure(url, query="select 1"):
        with pytest.raises(DigestError) as raised:
            bench.run("query", {"url": url, "query": query})
        assert "hunter22" not in str(raised.value)
        return may_pass(raised.value)

    assert failure(f"postgresql://me:hunter22@127.0.0.1:{free_port()}/shop")
    assert not failure(postgresql.url.replace("digest@", "nobody:hunter22@"))
    assert not failure(postgresql.url, "select * from nowhere")


def test_one_row_gives_its_columns_to_conditions(database, bench):
    query = "select count(*) as n from users where id = 2"
    assert bench.run("query", {"url": database.url, "query": query}).values == {"n": 1}
