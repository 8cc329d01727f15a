"""Agents through the commands and a real Prefect server, which also does their waiting."""

import json
import os
import signal
from datetime import UTC, datetime, timedelta

import anyio
import pytest

from prefect_digest.flows import deploying
from prefect_digest.jobs.loading import load_job
from tests.support.agents import DEGRADED, HEALTHY, page, play
from tests.support.openai_server import call, finish
from tests.support.prefect_server import Up, eventually, start

TRUE = "The payments API is degraded."


def test_it_is_a_flow_that_python_can_call(project, api):
    from prefect_digest import agent

    result = agent(file=str(project.job(call("fetch_page", url=project.status), finish("nothing_to_report"))))
    assert (result.status, result.outcome) == ("nothing_new", "nothing_to_report")
    assert DEGRADED in project.model.results[0]


def test_a_message_waits_for_approval_and_is_then_sent_once(project, api, run, cli):
    file = project.job(
        call("now"),
        call("fetch_page", url=project.status),
        call("send_message", text="Payments are degraded.", reason="The status page says so."),
        finish(),
    )
    waiting = run(file)
    assert (waiting["status"], project.sent) == ("awaiting_approval", [])
    assert DEGRADED in project.model.results[1]
    assert "The status page says so." in cli("pending").out

    done = cli("approve", waiting["report"]["id"], "--json").json
    assert (done["status"], done["outcome"], done["run_id"]) == ("delivered", "success", waiting["run_id"])
    assert len(project.sent) == 1 and "Payments are degraded." in project.sent[0]
    assert done["usage"]["model_calls"] == len(project.model.requests) == 4
    assert len(project.web.hits("/status")) == 1

    keys = ["now_1", "fetch_page_2", "send_message_3"]
    assert [step["id"] for step in done["steps"]] == keys
    assert all(key in cli("trace", done["run_id"]).out for key in keys)
    of_run = {"id": {"any_": [done["run_id"]]}}
    eventually(
        lambda: {task["name"] for task in api.post("/task_runs/filter", flow_runs=of_run)} >= set(keys)
    )


def test_a_killed_run_goes_on_from_its_last_call(project, run):
    def die(body):
        os.kill(process.pid, signal.SIGKILL)

    answers = [
        call("stock", item="nuts"),
        call("order", item="nuts"),
        die,
        call("order", item="bolts"),
        finish(),
    ]
    file = project.shop(*answers, approval="never")
    process = start("run", file)
    process.communicate(timeout=240)
    assert process.returncode == -signal.SIGKILL

    assert run(file)["outcome"] == "success"
    assert project.calls() == ["stock nuts", "order nuts 1", "order bolts 1"]
    assert project.model.requests[2] == project.model.requests[3] and len(project.model.requests) == 5


def test_a_run_sleeps_through_a_restart_of_up_suspends_at_the_gate_and_sets_the_next(project, home, api_url):
    file = project.shop(
        call("wait", duration="2h"),
        call("order", item="nuts", reason="The shelf is empty."),
        call("check_again", at="1ms", note="See whether the nuts came."),
        finish(),
        call("check_again", at="1s"),
        name="served",
        tools=["order", "wait", "check_again"],
        min_interval="1s",
        max_wakeups=2,
    )
    with Up(file.parent, home, api_url) as up:
        api = up.api
        deployment = api.http.get("/deployments/name/agent/served").json()["id"]
        first = api.post(f"/deployments/{deployment}/create_flow_run")["id"]
        assert api.settled(first)["name"] == "Sleeping"

    with Up(file.parent, home, api_url) as up:
        api = up.api
        _, (woken, state) = ((each["id"], each["state"]["name"]) for each in api.runs("served"))
        assert state == "Scheduled"
        api.set_state(woken, "SCHEDULED", state_details={"scheduled_time": datetime.now(UTC).isoformat()})
        assert api.settled(woken)["name"] == "Suspended"
        assert "The wait is over" in project.model.results[0]
        assert "The shelf is empty." in api.form(woken) and project.calls() == []
        assert api.resume(woken, decision="approve") == "ACCEPT"
        eventually(lambda: api.run(woken)["state"]["name"] == "Delivered")

        (checking,) = (each for each in api.runs("served") if each["id"] not in (first, woken))
        last = api.settled(checking["id"])
        assert last["name"] == "Failed" and "max_wakeups (2)" in last["message"]
        assert len(api.runs("served")) == 3

        api.post(f"/deployments/{deployment}/pause_deployment")
        again = api.post(f"/deployments/{deployment}/create_flow_run", parameters=checking["parameters"])
        assert api.settled(again["id"])["name"] == "Skipped"
    assert "shortest interval is 1s" in project.model.prompts[3]
    assert project.calls() == ["order nuts 1"] and len(project.model.requests) == 5
    assert "with the note: See whether the nuts came." in project.model.prompts[-1]


@pytest.fixture
def deploy(api):
    """Deploys jobs to a pool with no worker, so that what is scheduled stays so."""
    return lambda *files: anyio.run(deploying.deploy, "idle", {file: load_job(file) for file in files}, {})


def go_on(flow_run):
    from prefect_digest.flows.agent import agent

    return agent(**flow_run["parameters"], return_state=True)


def test_a_wait_is_scheduled_once_and_gives_way_to_a_later_run(project, api, run, cli, deploy, monkeypatch):
    file = project.shop(
        call("wait", duration="2h"), finish("nothing_to_report"), name="sleeper", tools=["wait"]
    )
    deploy(file)
    asleep = run(file)
    assert (asleep["status"], asleep["outcome"]) == ("nothing_new", "waiting")
    assert "Waits until" in cli("history", "sleeper").out
    (later,) = api.runs("sleeper")
    due = datetime.fromisoformat(later["expected_start_time"])
    assert due == datetime.fromisoformat(asleep["wakes_at"]) > datetime.now(UTC) + timedelta(hours=1)

    assert go_on(later).name == "Sleeping"  # Started too early, by another flow run.
    assert (len(api.runs("sleeper")), len(project.model.requests)) == (1, 1)

    run(file)
    assert "This run takes its place." in project.model.prompts[-1]
    monkeypatch.setattr("prefect_digest.running.run.Run.clock", lambda self: due)
    assert go_on(later).name == "Superseded"
    assert len(project.model.requests) == 2


def test_only_the_latest_check_again_stands(project, api, run, deploy):
    file = project.shop(
        call("check_again", at="2001-01-01T09:00"),
        call("check_again", at="2h"),
        finish(),
        call("check_again", at=f"{datetime.now(UTC) + timedelta(days=2):%F} 09:00"),
        finish(),
        name="setter",
        tools=["check_again"],
        timezone="Asia/Shanghai",
    )
    deploy(file)
    run(file)
    assert "in the past" in project.model.results[0]
    run(file)
    runs = api.runs("setter")
    assert [each["state"]["name"] for each in runs] == ["Replaced", "Scheduled"]
    assert "T01:00:00" in runs[1]["expected_start_time"]


def test_run_job_waits_for_approval_and_starts_only_a_listed_job(project, api, run, cli, deploy):
    deploy(project.shop(name="restock"))
    project.shop(name="other")
    answers = [call("run_job", job="other"), call("run_job", job="restock"), finish()]
    waiting = run(project.shop(*answers, tools=["run_job"], jobs=["restock"]))
    assert "unknown job 'other'" in project.model.results[0] and api.runs("restock") == []

    assert cli("approve", waiting["report"]["id"], "--json").json["outcome"] == "success"
    (started,) = api.runs("restock")
    go_on(started)
    assert "Why you were woken: the job watch started it" in project.model.prompts[-1]


def test_a_limit_starts_the_fallback_job(project, run):
    steps = [{"id": "say", "tool": "send_message", "with": {"text": "The agent gave up."}}]
    spare = {
        "name": "spare",
        "steps": steps,
        "approval": "never",
        "deliver": [{"type": "webhook", "url": project.hook}],
    }
    (project.folder / "spare.yaml").write_text(json.dumps(spare))
    result = run(project.shop(call("stock", item="nuts"), fallback="spare"))
    assert (result["status"], result["report"]) == ("failed", None)
    assert result["steps"][-1]["id"] == "fallback" and "Sent" in result["steps"][-1]["summary"]
    assert len(project.sent) == 1 and "The agent gave up." in project.sent[0]


def test_a_preview_reads_and_changes_nothing(project, cli):
    file = project.shop(
        call("fetch_page", url=project.status),
        call("order", item="nuts"),
        call("send_message", text="Look."),
        call("wait", duration="1d"),
        finish("success", TRUE),
        goal=f"Check {project.status}",
        tools=["fetch_page", "order", "send_message", "wait"],
        approval="never",
    )
    shown = cli("preview", file).out
    assert all(part in shown for part in (TRUE, "not done in a preview", "nuts", "Look."))
    assert (project.calls(), project.sent, cli("history").out) == ([], [], "No runs yet.\n")


def test_a_replay_shows_what_differs_with_no_model_and_no_effect(project, web, cli):
    (project.folder / "stock.csv").write_text("item,count\nnuts,5\n")
    file = project.shop(
        call("now"),
        call("fetch_page", url=project.status),
        call("read_table"),
        call("sql", query="select sum(count) as total from read_table_3"),
        call("order", item="nuts"),
        finish(),
        goal=f"Check {project.status}",
        tools=["now", "fetch_page", {"tool": "read_table", "with": {"path": "stock.csv"}}, "sql", "order"],
        approval="never",
    )
    run_id = play(file)["run_id"]
    steps = cli("trace", run_id, "--replay", "--json").json["steps"]
    assert [step["result"] for step in steps] == ["same"] * 4 + ["not run"]

    web.add("/status", page(HEALTHY))
    (project.folder / "stock.csv").write_text("item,count\nnuts,8\n")
    shown = cli("trace", run_id[:8], "--replay").out
    assert all(
        part in shown for part in (f"- {DEGRADED}", "- total: 5", "+ total: 8", "Results that differ: 3.")
    )
    assert (project.calls(), len(project.model.requests)) == (["order nuts 1"], 6)
