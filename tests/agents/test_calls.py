"""Tool calls: their arguments, their results, and the record that a resumed run goes on from."""

import json
import sqlite3
import urllib.error
from contextlib import closing
from pathlib import Path

import pytest

from prefect_digest.errors import MissingSecret
from prefect_digest.ledger import agent_turns, open_ledger
from prefect_digest.memory import Memory
from prefect_digest.tools.errors import may_pass
from tests.support.agents import DEGRADED, DirectStage, answer, page, play
from tests.support.openai_server import Finish, call, error, finish, together
from tests.support.web import Reply

SECRET = "s3cr3t-t0ken-value"


def test_a_gated_call_runs_once_on_approval_and_those_after_it_wait_with_it(project):
    batch = together(
        call("stock", item="nuts"), call("order", item="nuts", count=5), call("stock", item="bolts")
    )
    file = project.shop(batch, finish())
    waiting = play(file)
    assert (waiting["status"], project.calls()) == ("awaiting_approval", ["stock nuts"])
    assert play(file, waiting["run_id"])["report"] == waiting["report"]

    done = answer(file, waiting)
    assert (done["status"], done["outcome"]) == ("delivered", "success")
    assert play(file, waiting["run_id"]) == done
    assert project.calls() == ["stock nuts", "order nuts 5", "stock bolts"]
    assert len(project.model.requests) == 2


def test_the_approver_sees_the_exact_call_and_the_reason(project):
    waiting = play(
        project.shop(call("order", saying="<think>hm</think>We are out of nuts.", item="nuts", count=512))
    )
    shown = Path(waiting["report"]["path"]).read_text()
    assert all(part in shown for part in ("order", "nuts", "512", "We are out of nuts."))
    assert "hm" not in shown.split()


@pytest.mark.parametrize("id", ["same", "", None])
def test_a_model_may_reuse_or_omit_call_ids(project, id):
    nuts, bolts, nails = (call("stock", call_id=id, item=item) for item in ("nuts", "bolts", "nails"))
    result = play(project.shop(together(nuts, bolts), nails, finish()))
    assert result["outcome"] == "success"
    assert [text.split()[-1] for text in project.model.results] == ["nuts.", "bolts.", "nails."]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("writes", range(1, 8))
def test_a_run_stopped_at_any_checkpoint_repeats_no_model_call_and_no_effect(project, writes):
    class Dying(DirectStage):
        def store(self, number, message):
            # Just after a model's turn is recorded, and just before a call's result is.
            if number == writes and message["type"] == "tool":
                raise Killed
            super().store(number, message)
            if number == writes:
                raise Killed

    orders = together(call("order", item="nuts"), call("order", item="bolts"))
    file = project.shop(call("stock", item="nuts"), orders, finish(), approval="never")
    with pytest.raises(Killed):
        play(file, "the-run", Dying)
    assert play(file, "the-run")["outcome"] == "success"
    assert project.calls() == ["stock nuts", "order nuts 1", "order bolts 1"]
    assert len(project.model.requests) == 3


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        (call("stok", item="nuts"), "unknown tool 'stok'; did you mean 'stock'?"),
        (call("stock"), "item: this key is required"),
        (call("stock", thing="nuts"), "unknown argument 'thing'"),
        (call("stock", item="unknown"), "Failed: there is no such item. Change the call"),
        (Finish(None, "tool_calls", calls=[("stock", '{"item": nuts', ...)]), "not a JSON object"),
        (Finish(None, "tool_calls", calls=[("st\0ck", '{"\\ud800\\u0000": 1}', ...)]), "unknown tool"),
    ],
)
def test_a_wrong_call_comes_back_as_short_advice(project, wrong, advice):
    result = play(project.shop(wrong, call("stock", item="nuts"), finish()))
    assert advice in project.model.results[0] and len(project.model.results[0]) < 200
    assert [step["status"] for step in result["steps"]] == ["failed", "completed"]
    assert (result["outcome"], result["failures"]) == ("success", [])


def test_an_answer_that_langchain_cannot_hold_is_asked_for_again(project):
    listed = Finish(None, "tool_calls", calls=[("stock", '["nuts"]', ...)])
    assert play(project.shop(listed, call("stock", item="nuts"), finish()))["outcome"] == "success"


def test_a_401_is_tried_again_neither_by_us_nor_for_the_model(project, web):
    locked = web.add("/locked", Reply("No", 401))
    fetch = call("fetch_page", url=locked)
    result = play(project.job(fetch, call("now"), fetch, finish("nothing_to_report")))
    assert "do not try it again" in project.model.results[0]
    assert len(web.hits("/locked")) == 1
    assert result["status"] == "failed"
    assert not may_pass(urllib.error.HTTPError(locked, 401, "No", {}, None))
    assert may_pass(urllib.error.HTTPError(locked, 503, "Busy", {}, None))


def test_only_the_job_s_arguments_are_filled_in_and_no_secret_is_kept(project, monkeypatch, home):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    monkeypatch.setenv("OTHER_TOKEN", "another-secret")
    plugin = """
        @tool(risk="read", stops_itself=True, reserved=("token",))
        def echo(text: str, token: str, times: int = 1) -> str:
            return f"{text} {token} {token[::-1]} " * times
    """
    answers = [
        call("echo", text="${OTHER_TOKEN}"),
        call("echo", text="x", token="mine"),
        call("echo", text="y", times=900),
    ]
    tools = [{"tool": "echo", "with": {"token": "${SHOP_TOKEN}"}}]
    play(project.job(*answers, finish(), plugin=plugin, tools=tools))

    assert project.model.results[0] == f"[echo_1] ${{OTHER_TOKEN}} ${{SHOP_TOKEN}} {SECRET[::-1]} "
    assert "unknown argument 'token'" in project.model.results[1]
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    for secret in (SECRET, "another-secret", project.model.key):
        assert secret.encode() not in kept and secret not in json.dumps(project.model.requests)


def test_a_missing_secret_does_not_use_up_an_approval(project, monkeypatch):
    monkeypatch.setenv("ITEM", "nuts")
    file = project.shop(call("order"), finish(), tools=[{"tool": "order", "with": {"item": "${ITEM}"}}])
    waiting = play(file)
    monkeypatch.delenv("ITEM")
    with pytest.raises(MissingSecret, match="ITEM"):
        answer(file, waiting)
    monkeypatch.setenv("ITEM", "nuts")
    assert play(file, waiting["run_id"])["outcome"] == "success"
    assert project.calls() == ["order nuts 1"]


def test_a_large_result_stays_on_disk_and_can_be_read_on_searched_and_cited(project, web, ledger):
    filler = [f"Paragraph {number} describes how a service usually runs." for number in range(900)]
    web.add("/status", page(*filler, DEGRADED))
    file = project.job(
        call("fetch_page", url=project.status),
        call("read_result", id="fetch_page_1", find="PAYMENTS"),
        finish("success", (DEGRADED, "fetch_page_1", DEGRADED)),
        tools=["fetch_page"],
    )
    result = play(file)
    first, found = project.model.results
    assert len(first) < 7000 and DEGRADED not in first and DEGRADED in found
    assert result["stories"][0]["claims"][0]["url"] == project.status
    with ledger.reading() as connection:
        assert connection.exec_driver_sql("select max(length(output)) from calls").scalar() < 2000


def test_a_table_is_summarised_paged_and_used_by_later_calls(project):
    rows = "".join(f"{number},{'north' if number % 2 else 'south'},{number}\n" for number in range(1, 5001))
    (project.folder / "orders.csv").write_text(f"id,region,amount\n{rows}")
    orders = {"tool": "read_table", "name": "orders", "with": {"path": "orders.csv"}}
    file = project.job(
        call("orders"),
        call("read_result", id="orders_1", start=100_000),
        call("sql", query="select region, sum(amount) as total from orders_1 group by 1 order by 1"),
        call("chart"),
        finish("success", ("The total in the north region is 6,250,000.", "sql_3"), tables=["sql_3"]),
        tools=[orders, "sql", "chart"],
        approval="never",
    )
    result = play(file)
    summary, more, totals, _ = project.model.results
    assert "5,000" in summary and 'read_result(id="orders_1"' in summary and len(summary) < 7000
    assert "id: 2800, region: south" in more
    assert "region: north, total: 6250000" in totals
    assert result["outcome"] == "success"
    assert "6,250,000." in project.sent[0] and "6,252,500" in project.sent[0] and "![" in project.sent[0]


def test_row_tools_reach_only_the_named_tables_and_writes_wait(project):
    path = project.folder / "shop.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "create table tickets (id integer primary key, state text);"
            "insert into tickets values (1, 'open');"
            "create table salaries (id integer primary key);"
        )
        file = project.job(
            call("read_rows", table="salaries"),
            call("read_rows", table="tickets", url="sqlite:///other.db"),
            call("read_rows", table="tickets"),
            call("update_rows", table="tickets", where={"id": 1}, values={"state": "closed"}),
            finish(),
            tools=["read_rows", "update_rows"],
            database={"url": f"sqlite:///{path}", "tables": ["tickets"]},
        )
        waiting = play(file)
        assert ["Not done" in text for text in project.model.results] == [True, True, False]
        assert database.execute("select state from tickets").fetchall() == [("open",)]
        assert answer(file, waiting)["outcome"] == "success"
        assert database.execute("select state from tickets").fetchall() == [("closed",)]


def test_a_langchain_tool_is_an_external_effect_unless_the_job_gives_its_risk(project):
    plugin = """
        from langchain_core.tools import BaseTool, tool as langchain_tool

        @langchain_tool
        def double(someNumber: int) -> str:
            "Double a number."
            return f"Twice that is {2 * someNumber}."

        class Greeter(BaseTool):
            name: str = "greet"
            description: str = "Greet someone."
            word: str

            def _run(self, who: str) -> str:
                return f"{self.word}, {who}."
    """
    tools = ["double", {"tool": "own.py:Greeter", "options": {"word": "Hello"}, "risk": "read"}]
    answers = [call("greet", who="${HOME}"), call("double", someNumber="x"), call("double", someNumber=21)]
    file = project.job(*answers, finish(), plugin=plugin, tools=tools)
    waiting = play(file)
    assert waiting["status"] == "awaiting_approval"
    assert answer(file, waiting)["outcome"] == "success"
    greeting, refusal, doubled = project.model.results
    assert (greeting, doubled) == ("[greet_1] Hello, ${HOME}.", "[double_3] Twice that is 42.")
    assert "someNumber: should be a valid integer" in refusal


def test_the_agent_knows_its_goal_the_time_its_last_runs_and_its_memory(project):
    file = project.shop(
        call("order", item="nuts"), finish(note="Bolts are next."), approval="never", timezone="Asia/Shanghai"
    )
    play(file)
    Memory(file).remember("The stock of bolts must be kept above 300.")
    project.model.answers = [finish("nothing_to_report")]
    play(file)
    opening = project.model.requests[-1]["messages"][1]["content"]
    for part in (
        "Keep stock.",
        "(Asia/Shanghai)",
        "woken: a test",
        ": success.",
        "nuts",
        "Bolts are next.",
        "above 300",
    ):
        assert part in opening


def test_the_next_model_is_used_and_a_refused_key_is_not_tried_again(project):
    script = iter([error(503), call("stock", item="nuts"), finish()])
    file = project.shop(
        lambda body: error(401) if body["model"] == "stand-in" else next(script),
        model=["openai:stand-in", "openai:spare"],
    )
    result = play(file)
    assert [body["model"] for body in project.model.requests] == ["stand-in", "spare", "spare", "spare"]
    assert result["outcome"] == "success"
    assert [failure["source"] for failure in result["failures"]] == ["openai:stand-in"]


def test_when_no_model_answers_the_run_fails(project):
    result = play(project.shop(error(500)))
    assert (result["status"], result["report"], len(project.model.requests)) == ("failed", None, 3)


def test_only_recent_runs_keep_their_conversation(project, monkeypatch):
    monkeypatch.setattr(agent_turns, "RUNS_KEPT", 2)
    file = project.shop(finish("nothing_to_report"))
    ids = [play(file)["run_id"] for _ in range(4)]
    with open_ledger().reading() as connection:
        assert [bool(agent_turns.of_run(connection, id)) for id in ids] == [False, False, True, True]
