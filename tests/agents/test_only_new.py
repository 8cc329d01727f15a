"""What carries over from run to run: cursors, the rows to compare with, and what readers were told."""

import sqlite3
from contextlib import closing

import pytest

from prefect_digest.agents import carrying
from prefect_digest.ledger import progress
from tests.support.agents import DEGRADED, HEALTHY, answer, page, play
from tests.support.openai_server import call, finish
from tests.support.web import Reply

QUIET = finish("nothing_to_report")
SHOW = finish(tables=["scan_log_1"])


@pytest.fixture
def scan(project):
    """Adds a line to a log and plays a job that scans it. Gives the result, and the lines that it saw."""

    def add_and_play(line, *answers, asked=None, **keys):
        with (project.folder / "app.log").open("a") as log:
            print(f"ERROR {line}", file=log)
        tools = [{"tool": "scan_log", "with": {"path": "app.log"}}, *keys.pop("tools", [])]
        result = play(project.job(call("scan_log", **asked or {}), *answers, tools=tools, **keys))
        return result, [row.split()[-1] for row in project.model.results[0].splitlines() if "ERROR" in row]

    return add_and_play


def test_a_log_is_read_on_however_the_model_searches_it_but_not_past_a_failure(scan, cli):
    assert scan("one", QUIET)[1] == ["one"]
    assert scan("two", finish("failure"))[1] == ["two"]
    assert scan("three", finish("partial"))[1] == ["two", "three"]
    assert scan("four", QUIET, asked={"patterns": ["ERR"]})[1] == ["two", "three", "four"]
    result, seen = scan("five", QUIET)
    assert seen == ["five"]
    assert cli("trace", result["run_id"], "--replay", "--json").json["steps"][0]["result"] == "not run"


def test_a_preview_reads_on_and_moves_no_cursor(project, scan, cli):
    scan("one", QUIET)
    scan("two", finish("failure"))
    project.model.answers = [call("scan_log"), SHOW]
    shown = cli("preview", project.folder / "watch.yaml").out
    assert "ERROR two" in shown and "ERROR one" not in shown
    assert scan("three", QUIET)[1] == ["two", "three"]


def test_lines_count_as_read_only_once_their_report_is_approved(project, scan):
    scan("one", SHOW)
    assert scan("two", QUIET)[1] == ["one", "two"]
    waiting, seen = scan("three", SHOW)
    assert seen == ["one", "two", "three"]
    answer(project.folder / "watch.yaml", waiting)
    assert scan("four", QUIET)[1] == ["four"]


def test_lines_are_read_again_if_the_message_about_them_did_not_go(project, web, scan):
    answers, keys = [call("send_message", text="Look."), finish()], {"tools": ["send_message"]}
    answer(project.folder / "watch.yaml", scan("one", *answers, **keys)[0], "reject")
    web.add("/hook", Reply("No", 400))
    scan("two", *answers, approval="never", **keys)
    web.add("/hook", {})
    assert scan("three", *answers, approval="never", **keys)[1] == ["one", "two", "three"]
    assert scan("four", QUIET)[1] == ["four"]


def test_a_new_line_is_news_though_it_reads_as_the_last_did(project, scan):
    count = call("sql", query="select count(*) as errors from scan_log_1")
    for _ in range(2):
        scan("disk", count, finish(tables=["sql_2"]), tools=["sql"], approval="never")
    assert len(project.sent) == 2


def test_each_query_has_its_own_cursor_and_only_so_many_are_kept(project, ledger, monkeypatch):
    monkeypatch.setattr(carrying, "MOST_SUBJECTS", 2)
    path = project.folder / "shop.db"

    def rows(*conditions):
        asked = [
            call("query", query=f"select id from orders where {each}", cursor="id") for each in conditions
        ]
        play(project.job(*asked, QUIET, tools=[{"tool": "query", "with": {"url": f"sqlite:///{path}"}}]))
        return [[row for row in text.splitlines() if row.startswith("id:")] for text in project.model.results]

    with closing(sqlite3.connect(path)) as database:
        database.executescript("create table orders (id integer primary key); insert into orders values (1)")
        assert rows("id > 0") == [["id: 1"]]
        database.executescript("insert into orders values (2)")
    assert rows("id < 9", "id > 0") == [["id: 1", "id: 2"], ["id: 2"]]
    assert rows("id < 9", "id < 8")[0] == []
    with ledger.reading() as connection:
        assert len(progress.of_job(connection, "watch")) == 2


def test_compare_has_the_same_table_s_last_rows_whatever_path_the_model_takes(project):
    names = ("stock", "prices")
    tools = [
        "now",
        "compare",
        *({"tool": "read_table", "name": n, "with": {"path": f"{n}.csv"}} for n in names),
    ]
    (project.folder / "prices.csv").write_text("item,price\nnuts,2\n")
    (project.folder / "stock.csv").write_text("item,count\nnuts,5\n")
    play(project.job(call("stock"), call("compare"), call("prices"), call("compare"), QUIET, tools=tools))
    for _ in range(3):  # The files of older runs go, unless they are needed.
        play(project.job(QUIET, tools=tools))
    (project.folder / "stock.csv").write_text("item,count\nnuts,8\n")
    play(project.job(call("now"), call("stock"), call("compare", table="stock_2"), QUIET, tools=tools))
    assert "1 changed" in project.model.results[-1]


@pytest.fixture
def tell(project):
    def read_and_end(ending, **keys):
        keys = {"tools": ["fetch_page"], "approval": "never"} | keys
        return play(project.job(call("fetch_page", url=project.status), ending, **keys))

    return read_and_end


def test_a_report_with_nothing_new_is_not_sent_again(project, tell):
    tell(finish("success", DEGRADED))
    again = tell(finish("success", "The payments API is degraded."))
    assert (again["status"], again["outcome"], again["report"]) == ("nothing_new", "nothing_to_report", None)
    assert play(project.folder / "watch.yaml", again["run_id"])["status"] == "nothing_new"
    tell(QUIET)
    assert tell(finish("success", DEGRADED, HEALTHY))["status"] == "delivered"
    assert tell(finish("success", HEALTHY))["status"] == "nothing_new"
    assert tell(finish("success", HEALTHY), only_new=False)["status"] == "delivered"
    assert len(project.sent) == 3


def test_an_outage_that_returns_is_news_again(project, web, tell):
    tell(finish("success", DEGRADED))
    web.add("/status", page(HEALTHY))
    tell(QUIET)
    web.add("/status", page(DEGRADED))
    assert tell(finish("success", DEGRADED))["status"] == "delivered"


@pytest.mark.parametrize(("choice", "status"), [("later", "awaiting_approval"), ("reject", "nothing_new")])
def test_a_report_that_was_put_off_returns_and_a_rejected_one_does_not(project, tell, choice, status):
    answer(project.folder / "watch.yaml", tell(finish("success", DEGRADED), approval=None), choice)
    assert tell(finish("success", DEGRADED), approval=None)["status"] == status


def test_a_table_is_sent_again_only_when_it_has_changed(project):
    tools = [{"tool": "read_table", "with": {"path": "stock.csv"}}]
    for count in (5, 5, 8, 5):
        (project.folder / "stock.csv").write_text(f"item,count\nnuts,{count}\n")
        play(project.job(call("read_table"), finish(tables=["read_table_1"]), tools=tools, approval="never"))
    assert len(project.sent) == 3
