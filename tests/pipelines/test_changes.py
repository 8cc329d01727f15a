from datetime import UTC, datetime

import pytest

from prefect_digest.delivery.gate import waiting
from prefect_digest.flows.pipeline import pipeline
from tests.support.pipelines import card, statuses
from tests.support.prefect_server import eventually


def decide(cli, command, result):
    return cli(command, result["report"]["id"], "--json").json


def test_changes_are_undone_latest_first_even_those_made_before_a_wait(plant, run, cli):
    plant.broken = {"check", "optional"}
    job = plant.job(
        card("second", "change", "first"),
        card("first", "change"),
        card("optional", on_failure="skip", retries=1),
        card("check", "emit", "second"),
    )
    held = run(job)
    assert (held["status"], plant.changed) == ("awaiting_approval", [])

    result = decide(cli, "approve", decide(cli, "approve", held))

    assert (result["status"], plant.changed, plant.undone) == (
        "failed",
        ["first", "second"],
        ["second", "first"],
    )
    assert statuses(result) == {
        "second": "undone",
        "first": "undone",
        "optional": "skipped",
        "check": "failed",
    }
    assert plant.ran.count("optional") == 2


def test_an_undo_that_fails_is_reported_and_the_others_go_on(plant, run):
    plant.broken = {"undo b"}
    steps = card("a", "change"), card("b", "change", "a"), card("c", "change", "b", expect="value > 1")

    result = run(plant.job(*steps, approval="never"))

    assert plant.undone == ["c", "a"]
    assert statuses(result) == {"a": "undone", "b": "completed", "c": "failed"}
    assert {"source": "b", "error": "its change could not be undone: the table is locked"} in result[
        "failures"
    ]


def test_a_change_that_is_skipped_for_its_result_is_taken_back_alone(plant, run):
    steps = card("a", "change"), card("b", "change", "a", expect="value > 1", on_failure="skip")

    result = run(plant.job(*steps, approval="never"))

    assert (result["status"], plant.undone) == ("delivered", ["b"])


def test_a_rejected_action_ends_the_run_and_what_was_approved_stays(plant, run, cli):
    job = plant.job(
        card("a", "change"), card("b", "change", "a"), card("c", "change", "b"), deliver=[plant.hook]
    )

    result = decide(cli, "reject", decide(cli, "approve", run(job)))

    assert (result["status"], statuses(result)) == (
        "rejected",
        {"a": "completed", "b": "rejected", "c": "skipped"},
    )
    assert (plant.changed, plant.undone, plant.messages()) == (["a"], [], [])
    assert not cli("pending", "--json").json["drafts"]


def test_a_later_run_leaves_the_same_action_replaces_another_and_withdraws_a_needless_one(plant, run, cli):
    job = plant.job(card("a"), card("b", "change", "a", value="{{ value }}", when="value > 0"))
    first = run(job)["report"]["id"]
    assert run(job)["report"]["id"] == first
    plant.values["a"] = 2
    assert run(job)["report"]["id"] != first
    plant.values["a"] = 0

    assert run(job)["status"] == "nothing_new"
    assert not cli("pending", "--json").json["drafts"] and not plant.changed


def test_a_run_that_fails_leaves_no_action_waiting(plant, run, cli, ledger):
    plant.broken = {"b"}
    plant.during["b"] = lambda: eventually(lambda: waiting(ledger, "plant"))

    assert run(plant.job(card("a", "change"), card("b")))["status"] == "failed"
    assert not cli("pending", "--json").json["drafts"]


def test_a_run_stopped_while_undoing_goes_on_undoing_and_repeats_nothing(plant, run, monkeypatch):
    plant.broken = {"check"}
    job = plant.job(
        card("a", "change"), card("b", "change", "a"), card("check", "emit", "b"), approval="never"
    )

    class Undone(list):
        def append(self, step):
            if self and not plant.values:
                plant.values["stopped"] = True
                raise KeyboardInterrupt
            super().append(step)

    plant.undone = Undone()
    with pytest.raises(KeyboardInterrupt):
        pipeline(str(job))
    plant.broken = set()

    assert run(job)["status"] == "failed"
    assert (plant.ran, plant.undone) == (["a", "b", "check"], ["b", "a"])


def test_a_preview_shows_what_would_change_and_does_none_of_it(plant, home):
    job = plant.sending(
        card("n", "sql", query="select 7 as n"),
        card("out", "export", "n", path="n.csv"),
        card("write", "change", "n", value="{{ n.n }}"),
        card("tell", "send_message", text="Seven it is"),
        card("after", "emit", "write"),
    )

    shown = plant.preview(job, datetime.now(UTC))

    assert (
        shown.result.status == "draft"
        and "would set write to 7" in shown.markdown
        and "Seven" in shown.markdown
    )
    assert not (plant.ran or plant.messages() or (plant.folder / "n.csv").exists())
    assert not list(home.glob("outputs/*"))


def test_approval_needs_the_secrets_of_only_the_steps_that_remain(plant, run, cli, monkeypatch):
    for name in ("READ_KEY", "WRITE_KEY"):
        monkeypatch.setenv(name, f"{name.lower()}-value")
    held = run(plant.job(card("a", value="${READ_KEY}"), card("b", "change", "a", value="${WRITE_KEY}")))
    monkeypatch.delenv("READ_KEY")
    monkeypatch.delenv("WRITE_KEY")

    refused = decide(cli, "approve", held)
    assert refused["status"] == "awaiting_approval" and "WRITE_KEY" in refused["failures"][0]["error"]
    monkeypatch.setenv("WRITE_KEY", "write_key-value")

    assert (decide(cli, "approve", held)["status"], plant.ran) == ("delivered", ["a", "b"])
