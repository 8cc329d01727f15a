"""Agents through the commands, on a real Prefect server."""

from tests.support.agents import DEGRADED
from tests.support.openai_server import call, finish


def test_a_message_waits_for_approval_and_is_then_sent_once(project, run, cli):
    file = project.job(
        call("now"),
        call("fetch_page", url=project.status),
        call("send_message", text="Payments are degraded.", reason="The status page says so."),
        finish("success", DEGRADED),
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
    assert [step["id"] for step in done["steps"]] == ["now_1", "fetch_page_2", "send_message_3"]
