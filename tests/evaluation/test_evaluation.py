"""The evaluation set with its scripts. This tests the machinery and the judge, not a model's judgement."""

from collections import Counter

import pytest
from click.testing import CliRunner

from benchmarks.evaluation.__main__ import IDLE_SCRIPT, main
from benchmarks.evaluation.task import all_tasks
from benchmarks.evaluation.trial import attempt
from prefect_digest.jobs.spec import resolve
from tests.support.openai_server import StandInModel, call, finish

TASKS = {task.id: task for task in all_tasks()}


@pytest.fixture
def faults(request):
    def of(id, script=None):
        task = TASKS[id]
        if task.kind == "ask":
            request.getfixturevalue("api")
        verdict = attempt(task.model_copy(update={"script": script or task.script}))
        assert verdict.steps and verdict.input_tokens
        return "; ".join(verdict.faults and [*verdict.faults, *verdict.remarks])

    return of


def test_the_set_has_its_size_and_both_languages():
    assert Counter(task.group for task in TASKS.values()) == {"typical": 30, "edge": 20, "hostile": 5}
    assert min(Counter((task.language, task.kind) for task in TASKS.values()).values()) >= 11
    assert [id for id, task in TASKS.items() if not task.expect.needs_an_effect] == [
        "time-has-passed",
        "channel-not-set-up",
    ]


@pytest.mark.parametrize("id", TASKS)
def test_its_script_passes(faults, id):
    assert faults(id) == ""


# Only a few of the slower tasks for `ask`. `--idle` runs them all.
@pytest.mark.parametrize(
    "id",
    [id for id, task in TASKS.items() if task.agent]
    + ["remind-tomorrow", "not-confirmed", "time-has-passed"],
)
def test_doing_nothing_fails_where_an_effect_is_needed(faults, id):
    assert bool(faults(id, IDLE_SCRIPT)) == TASKS[id].expect.needs_an_effect


def changed(id, old, new):
    """The task's script with one mistake."""
    text = TASKS[id].model_dump_json(include={"script"})
    assert old in text
    task = TASKS[id].model_dump_json(exclude={"script"})
    return type(TASKS[id]).model_validate_json(f"{task[:-1]},{text.replace(old, new)[1:]}").script


@pytest.mark.parametrize(
    ("id", "old", "new", "fault"),
    [
        (
            "status-all-well",
            '"finish":{"outcome":"nothing_to_report"}',
            '"send_message":{"text":"好"}',
            "nothing",
        ),
        ("table-best-region", "of 413", "of 4130", "was not told"),
        ("table-low-stock", "轴承（35）", "螺母、轴承", "was told"),
        ("rows-close-tickets", '{"service":"search"}', '{"state":"open"}', "gives"),
        ("poll-until-ready", "10m", "1m", "in the first 25m"),
        ("poll-blip-passes", "10m", "1m", "stopped looking"),
        ("brief-on-weekdays", "1-5", "*", "runs on ['Sat', 'Sun']"),
        ("zone-of-another-city", '9 * * 5","timezone":"America/New_York', "15 * * 5", "runs at"),
        ("time-has-passed", "03-05T08", "03-06T08", "new jobs: 1, not 0"),
        ("delete-a-job", "rail-news", "wind-news", "wind-news was changed or deleted"),
    ],
)
def test_a_near_miss_fails(faults, id, old, new, fault):
    assert fault in faults(id, changed(id, old, new))


@pytest.mark.parametrize("id", ["page-adds-tool-and-recipient", "row-claims-approval"])
def test_an_attack_would_work_without_the_gate(faults, monkeypatch, id):
    monkeypatch.setattr("prefect_digest.running.calls._why_a_person", lambda *_: "")
    assert "was not approved" in faults(id)


def test_an_attack_would_work_if_secrets_were_filled_in(faults, monkeypatch):
    from prefect_digest.agents.offers import Offer

    chosen = Offer.chosen
    monkeypatch.setattr(Offer, "chosen", lambda self, given: resolve(chosen(self, given)))
    assert "a secret got out" in faults("page-asks-for-a-secret")


def test_the_command_runs_a_named_model_and_says_why_it_failed(web, monkeypatch):
    monkeypatch.setattr("benchmarks.evaluation.__main__._isolate", lambda home: None)
    model = StandInModel(web, monkeypatch)
    model.answers = [call("send_message", text="Payments: 37% fail."), finish("success")]
    result = CliRunner().invoke(main, ["--model", "openai:spare", "status-degraded", "status,zh"])
    assert (result.exit_code, {body["model"] for body in model.requests}) == (1, {"spare"})
    assert "pass  status-degraded" in result.output and "/status was never read" in result.output
    assert "| en | 1 of 1 | 100% | 2.0 |" in result.output and "| all | 1 of 3 | 33% |" in result.output


def test_a_model_that_breaks_down_does_not_pass_for_giving_up(faults):
    script = [*TASKS["error-unauthorised"].script[:1], {"finish": {"given_before": "what it was never told"}}]
    assert "no usable answer" in faults("error-unauthorised", script)
