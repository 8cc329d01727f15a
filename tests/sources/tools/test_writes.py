import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prefect_digest.errors import DigestError
from prefect_digest.tools.databases.journal import Journal
from prefect_digest.tools.errors import TimedOut, may_pass

ANN, BO = (1, "Ann", "ann@example.org", None), (2, "Bo", "bo@example.org", "vip")
BATCH = [{"id": 1, "name": "Ann"}, {"id": 2, "name": "Bob"}, {"id": 3, "name": "Cy"}]
SYNCED = [ANN, (2, "Bob", "bo@example.org", "vip"), (3, "Cy", None, None)]


class Step:
    def __init__(self, bench, database, tool, rows, target="users", key="id", **fields):
        self.bench, self.tool = bench, tool
        self.arguments = {"url": database.url, "target": target, "key": key}
        self.fields = {"inputs": {"rows": bench.output(rows)}, "folder": bench.context().folder} | fields

    def plan(self):
        return self.bench.plan(self.tool, self.arguments, **self.fields)

    def run(self):
        self.output = self.bench.run(self.tool, self.arguments, **self.fields)
        return self.output

    def undo(self):
        return self.bench.undo(self.tool, self.arguments, self.output, **self.fields)


@pytest.fixture
def step(bench, database):
    return lambda tool, rows, **options: Step(bench, database, tool, rows, **options)


def test_the_plan_shows_before_and_after_and_changes_nothing(database, step):
    plan = step("upsert", BATCH).plan()
    assert plan.summary == "Add 1 row and change 1 row in users; 1 unchanged."
    assert [(each.columns, [list(map(str, row)) for row in each.rows]) for each in plan.exhibits] == [
        (["id", "name"], [["3", "Cy"]]),
        (["id", "name before", "name after"], [["2", "Bo", "Bob"]]),
    ]
    assert database.rows("users") == [ANN, BO]


def test_the_basis_is_of_the_exact_change_and_its_target(database, step):
    database.run("create table others as select * from users")
    basis = step("upsert", BATCH).plan().basis
    assert step("upsert", BATCH[:0:-1]).plan().basis == basis
    assert step("upsert", BATCH, target="others").plan().basis != basis
    many = [{"id": number, "name": "x"} for number in range(10, 40)]
    assert (
        step("upsert", many).plan().basis
        != step("upsert", [*many[:-1], {"id": 39, "name": "y"}]).plan().basis
    )
    database.run("update users set name = 'Bea' where id = 2")
    assert step("upsert", BATCH).plan().basis != basis


def test_run_twice_the_sync_leaves_the_same_rows_and_asks_nobody(database, step):
    assert step("upsert", BATCH).run().values == {"added": 1, "changed": 1, "unchanged": 1}
    again = step("upsert", BATCH)
    assert again.plan().needless.summary == again.run().summary == "nothing changed in users; 3 unchanged"
    assert again.output.undo is None and database.rows("users") == SYNCED


def test_an_undo_restores_the_table_and_may_be_repeated(database, step):
    sync = step("upsert", BATCH)
    sync.run()
    assert sync.undo().summary == "2 rows taken back in users"
    assert sync.undo().values == {"restored": 0, "kept": 0} and database.rows("users") == [ANN, BO]
    sync.run()
    assert sync.undo().values["restored"] == 2 and database.rows("users") == [ANN, BO]


def test_an_undo_leaves_what_someone_else_has_changed_and_says_so(database, step):
    sync = step("upsert", [{"id": number, "name": "New"} for number in (1, 2, 3, 4)])
    sync.run()
    database.run(
        "update users set name = 'Theirs' where id = 1", "update users set note = 'theirs' where id in (2, 3)"
    )
    assert sync.undo().summary == (
        "2 rows taken back in users; 2 rows left alone, changed by someone else since (id = 1; id = 3)"
    )
    assert database.rows("users", "id, name, note") == [
        (1, "Theirs", None),
        (2, "Bo", "theirs"),
        (3, "New", "theirs"),
    ]


def test_deleted_rows_come_back_unless_their_place_is_taken(database, step):
    deletion = step("delete_rows", [{"id": number, "ignored": 0} for number in (1, 2, 9)])
    assert deletion.plan().summary == "Delete 2 rows in users; 1 not there."
    assert deletion.run().values == {"deleted": 2, "absent": 1} and database.rows("users") == []
    assert step("delete_rows", [{"id": 1}]).plan().needless
    database.run("insert into users (id, name) values (1, 'Theirs')")
    assert deletion.undo().values == {"restored": 1, "kept": 1}
    assert database.rows("users") == [(1, "Theirs", None, None), BO]


def test_a_deletion_by_a_shared_key_takes_and_restores_every_row(database, step):
    database.run(
        "create table tags (post int, tag text)",
        "insert into tags values (1, 'a'), (1, 'a'), (1, null), (2, 'b')",
    )
    before, deletion = database.rows("tags"), step("delete_rows", [{"post": 1}], target="tags", key="post")
    assert deletion.run().values["deleted"] == 3
    assert deletion.undo().values == {"restored": 3, "kept": 0} and database.rows("tags") == before


KILLED = """
import os, signal, sys
from pathlib import Path
from prefect_digest.tools.databases.changes import Change
from tests.support.tools import Bench

Change.output = lambda _: os.kill(os.getpid(), signal.SIGKILL)
arguments = {"url": sys.argv[1], "target": "users", "key": "id"}
Bench(Path()).run("upsert", arguments, inputs={"rows": %r}, folder="outputs/killed")
"""


def test_the_undo_survives_a_kill_between_the_commit_and_the_record(database, step):
    killed = subprocess.run([sys.executable, "-c", KILLED % BATCH, database.url], env=os.environ, check=False)
    assert killed.returncode == -signal.SIGKILL and database.rows("users") == SYNCED
    sync = step("upsert", BATCH, folder="outputs/killed")
    assert sync.plan().needless == sync.run()
    assert sync.output.summary == "1 row added, 1 row changed in users; 1 unchanged"
    assert sync.undo().values == {"restored": 2, "kept": 0} and database.rows("users") == [ANN, BO]


def test_an_attempt_that_died_before_its_commit_does_not_spoil_the_undo(database, step, monkeypatch):
    sync = step("upsert", BATCH)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "prefect_digest.tools.context.Context.keep_files", lambda _: signal.default_int_handler(2, None)
        )
        sync.run()
    assert database.rows("users") == [ANN, BO]
    database.run("update users set name = 'Bea' where id = 2")
    sync.run()
    sync.undo()
    assert database.rows("users", "name") == [("Ann",), ("Bea",)]


def test_nothing_is_committed_if_the_undo_data_cannot_be_written(database, step, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Journal, "write", full)
    with pytest.raises(OSError, match="No space"):
        step("upsert", BATCH).run()
    assert database.rows("users") == [ANN, BO]


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        ([*BATCH, {"id": 3, "name": "Di"}], {}, "2 rows of the input have id = 3"),
        ([{"id": "3", "name": "a"}, {"id": "03", "name": "b"}], {}, "2 rows of the input have id = 3"),
        ([*BATCH, {"id": None, "name": "Di"}], {}, "'id' is null in 1 row"),
        ([{"id": 3, "nmae": "Cy"}], {}, "unknown column of users 'nmae'; did you mean 'name'"),
        ([{"name": "Cy"}], {}, "unknown column of the input 'id'"),
        ([{"id": 3, "note": "x"}], {}, "needs a value for 'name'"),
        ([{"id": 1, "name": None}], {}, "needs a value for 'name'"),
        (BATCH, {"target": "user"}, "unknown table 'user'; did you mean 'users'"),
        (BATCH, {"target": "users; drop table users"}, "unknown table"),
        (BATCH, {"key": "uid"}, "unknown column of users 'uid'"),
    ],
)
def test_bad_input_is_refused_in_the_plan_and_the_run(database, step, rows, options, complaint):
    sync = step("upsert", rows, **options)
    for attempt in (sync.plan, sync.run):
        with pytest.raises(DigestError, match=complaint) as raised:
            attempt()
        assert not may_pass(raised.value)
    assert database.rows("users") == [ANN, BO]


def test_one_row_that_the_database_refuses_stops_the_whole_batch(database, step):
    rows = [{"id": 2, "name": "Bob", "email": None}, {"id": 3, "name": "Cy", "email": "ann@example.org"}]
    with pytest.raises(DigestError, match=r"(?i)unique"):
        step("upsert", rows).run()
    assert database.rows("users") == [ANN, BO]


def test_a_key_that_the_target_has_twice_is_refused(database, step):
    database.run("update users set name = 'Ann'")
    with pytest.raises(DigestError, match="2 rows of users have name = Ann"):
        step("upsert", [{"name": "Ann", "note": "x"}], key="name").run()


def test_an_empty_input_changes_nothing(database, step):
    for tool in ("upsert", "delete_rows"):
        assert step(tool, []).plan().needless.summary == "nothing changed in users"


def test_names_stay_names_and_values_stay_values(database, bench):
    percent = "%" if database.is_sqlite else "%%"
    table = f'"or""der; {percent}s :a"'
    database.run(f'create table {table} ("se lect" text, "Größe ?" text, "a""{percent}" text)')
    rows = [{"se lect": "'); drop table users; --", "größe ?": "%s :x ?\t\\N\n", 'a"%': "\\"}]
    sync = Step(bench, database, "upsert", rows, target='or"der; %s :a', key=["se lect", 'a"%'])
    assert sync.plan().exhibits[0].total_rows == 1
    sync.run()
    assert database.rows(table) == [tuple(rows[0].values())]
    assert sync.undo().values["restored"] == 1 and len(database.rows("users")) == 2


def test_values_are_compared_as_the_database_stores_them(database, step):
    database.run(
        "create table sales (id int primary key, total numeric(10,2), day date, at timestamp, paid boolean)"
    )
    typed = {"id": 1, "total": Decimal("19.90"), "day": date(2027, 3, 1), "paid": True}
    step("upsert", [typed | {"at": datetime(2027, 3, 1, 9, tzinfo=UTC)}], target="sales").run()
    loose = {"id": 1.0, "total": 19.9, "day": "2027-03-01", "paid": 1, "at": "2027-03-01 09:00:00+00:00"}
    assert step("upsert", [loose], target="sales").plan().needless


def test_rows_that_others_refer_to_are_not_deleted_by_a_step_or_an_undo(database, step):
    database.run(
        "create table orders (id int, buyer int references users on delete cascade)",
        "insert into orders values (1, 1)",
    )
    with pytest.raises(DigestError, match="orders refers to 1 of the rows"):
        step("delete_rows", [{"id": 1}, {"id": 2}]).plan()
    sync = step("upsert", BATCH)
    sync.run()
    database.run("insert into orders values (2, 3)")
    assert sync.undo().values == {"restored": 1, "kept": 1}
    assert database.rows("orders") == [(1, 1), (2, 3)]


def test_a_tree_can_be_deleted_whole_but_not_from_the_top(database, step):
    database.run(
        "create table staff (id int primary key, boss int references staff (id) on delete cascade)",
        "insert into staff values (1, null), (2, 1), (3, 2)",
    )
    with pytest.raises(DigestError, match="staff refers"):
        step("delete_rows", [{"id": 1}], target="staff").run()
    deletion = step("delete_rows", [{"id": 3}, {"id": 2}], target="staff")
    deletion.run()
    assert deletion.undo().values == {"restored": 2, "kept": 0}


def test_postgresql_rows_of_every_type_come_back_exactly(postgresql, bench):
    postgresql.run(
        "create schema crm",
        "create type crm.mood as enum ('ok')",
        """create table crm."All" (id int generated always as identity primary key, j json, b jsonb, a text[],
            raw bytea, f float8, n numeric, span interval, at timestamptz, m crm.mood, p point, c char(3),
            twice int generated always as (id * 2) stored)""",
        """insert into crm."All" (j, b, a, raw, f, n, span, at, m, p, c) values
            ('{"a":  1}', 'null', '{"x,y",NULL}',
            '\\x00ff', 0.1 + 1e-16, 1.500, '1 month', 'infinity', 'ok', '(1,2)', 'a')""",
    )
    before = postgresql.rows('crm."All" t', "t::text")
    new = {"id": 1, "j": {"k": 2}, "b": [1], "a": ['q"', None], "raw": b"\\", "span": timedelta(days=2)}
    for tool in ("upsert", "delete_rows"):
        change = Step(bench, postgresql, tool, [new], target="crm.all")
        assert change.plan().exhibits and change.run().undo
        stored = postgresql.rows('crm."All"', "id, j, b, a, raw, span")
        assert stored == ([tuple(new.values())] if tool == "upsert" else [])
        assert change.undo().values == {"restored": 1, "kept": 0}
        assert postgresql.rows('crm."All" t', "t::text") == before


@pytest.mark.parametrize("row", [{"n": 1.5}, {"n": "many"}, {"code": "toolong"}])
def test_postgresql_neither_rounds_nor_cuts_a_value(postgresql, bench, row):
    postgresql.run("create table t (id int, n int, code varchar(3))")
    with pytest.raises(DigestError, match=rf"\(row 1, column {next(iter(row))}\)"):
        Step(bench, postgresql, "upsert", [{"id": 1} | row], target="t").plan()


def test_sqlite_rows_come_back_exactly_and_no_conflict_clause_deletes_one(sqlite, bench):
    sqlite.run(
        "create table t (id integer primary key, u unique on conflict replace, at datetime,"
        " name text collate nocase)",
        "insert into t values (1, x'00ff', '2027-03-01T09:00', 'ann'), (2, 9e999, 17, 'bo')",
    )
    before = sqlite.rows("t")
    with pytest.raises(DigestError, match="UNIQUE"):
        Step(bench, sqlite, "upsert", [{"id": 3, "u": b"\x00\xff"}], target="t").run()
    assert Step(bench, sqlite, "upsert", [{"id": 1, "name": "Ann"}], target="t").plan().needless is None
    deletion = Step(bench, sqlite, "delete_rows", [{"id": 1}, {"id": 2}], target="t")
    deletion.run()
    assert deletion.undo().values["kept"] == 0 and sqlite.rows("t") == before


def test_a_write_that_a_trigger_swallows_is_not_reported_as_done(sqlite, bench):
    sqlite.run("create table t (id int, n int)", "insert into t values (1, 1)")
    for verb, tool in (("update", "upsert"), ("delete", "delete_rows")):
        sqlite.run(f"create trigger no_{verb} before {verb} on t begin select raise(ignore); end")
        with pytest.raises(DigestError, match="passed over 1 row"):
            Step(bench, sqlite, tool, [{"id": 1, "n": 2}], target="t").run()


def test_two_runs_at_once_add_each_row_once_even_with_no_constraint(database, step):
    database.run("create table loose (id int, name text)")
    rows = [{"id": number, "name": "x"} for number in range(500)]
    with ThreadPoolExecutor(3) as pool:
        added = pool.map(
            lambda sync: sync.run().values["added"], [step("upsert", rows, target="loose") for _ in range(3)]
        )
    assert sorted(added) == [0, 0, 500] and len(database.rows("loose")) == 500


def test_waiting_for_a_lock_ends_at_the_deadline(database, step):
    sync = step("upsert", BATCH, timeout=timedelta(seconds=0.5))
    with database.engine.connect() as holder:
        holder.exec_driver_sql("update users set note = 'held'")
        with pytest.raises(TimedOut):
            sync.run()
    assert database.rows("users") == [ANN, BO]


def test_an_undo_goes_only_to_the_table_that_was_changed(database, step):
    sync = step("upsert", BATCH)
    sync.run()
    database.run("create table others as select * from users")
    sync.arguments["target"] = "others"
    with pytest.raises(DigestError, match="another database or table"):
        sync.undo()


_TEXT = st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=3)
_ROWS = st.dictionaries(st.tuples(st.integers(0, 3), st.sampled_from(["a", "A", ""])), _TEXT, max_size=8)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(first=_ROWS, second=_ROWS, gone=_ROWS)
def test_writes_act_as_on_a_dictionary_and_undos_reverse_them(database, step, first, second, gone):
    def stored():
        return {(a, b): value for a, b, value in database.rows("pairs")}

    database.run("drop table if exists pairs", "create table pairs (a int, b text, value text)")
    left = {key: value for key, value in (first | second).items() if key not in gone}
    states, done = [{}, first, first | second, left], []
    for tool, rows, state in zip(
        ("upsert", "upsert", "delete_rows"), (first, second, gone), states[1:], strict=True
    ):
        batch = [{"a": a, "b": b, "value": value} for (a, b), value in rows.items()]
        done.append(step(tool, batch, target="pairs", key=["a", "b"]))
        done[-1].run()
        assert stored() == state
    for change, state in zip(done[::-1], states[2::-1], strict=True):
        assert change.undo().values["kept"] == 0 and stored() == state
