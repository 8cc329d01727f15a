"""An effect happens once for each approval, whatever cuts it off."""

import sqlite3
from contextlib import closing

import pytest

from prefect_digest import tool
from prefect_digest.tools import tool as registry
from prefect_digest.tools.errors import CutOff
from tests.support.pipelines import card, statuses


class Killed(BaseException):
    pass


@pytest.fixture
def till(plant):
    """`charge` notes its amount, and then meets the next of `troubles`."""
    plant.charged, plant.troubles = [], []

    @tool(risk="external_effect", stops_itself=True)
    def charge(amount: int = 5):
        plant.charged.append(amount)
        if plant.troubles:
            raise plant.troubles.pop()

    yield plant
    del registry._defined["charge"]


def decide(cli, choice, waiting):
    return cli(choice, waiting["report"]["id"], "--json").json


@pytest.mark.parametrize(
    ("choice", "charges", "status"), [("reject", 1, "rejected"), ("approve", 2, "delivered")]
)
def test_an_effect_that_was_cut_off_is_put_to_a_person_even_where_none_approves(
    till, run, cli, choice, charges, status
):
    till.troubles = [CutOff("timed out")]
    asked = run(till.job(card("pay", "charge", retries=3), approval="never"))
    assert (asked["status"], till.charged) == ("awaiting_approval", [5])
    assert "may have been done already" in cli("pending").out
    assert (decide(cli, choice, asked)["status"], len(till.charged)) == (status, charges)


def test_an_approval_is_used_up_by_a_run_that_was_killed_in_the_effect(till, run, cli, ledger, monkeypatch):
    from prefect_digest.running import calls

    file = till.job(card("pay", "charge"))
    first = run(file)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(calls._Attempt, "_complete", lambda *_: (_ for _ in ()).throw(Killed()))
        decide(cli, "approve", first)
    again = run(file)
    assert (again["status"], again["run_id"], till.charged) == ("awaiting_approval", first["run_id"], [5])
    assert again["report"]["id"] != first["report"]["id"]
    assert cli("approve", first["report"]["id"]).code == 1
    assert till.charged == [5]


def test_an_approval_does_not_hold_for_a_call_that_was_edited_since(till, run, cli):
    first = run(till.job(card("pay", "charge", amount=5)))
    till.job(card("pay", "charge", amount=500))
    second = decide(cli, "approve", first)
    assert (second["status"], till.charged) == ("awaiting_approval", [])
    assert (statuses(decide(cli, "approve", second)), till.charged) == ({"pay": "completed"}, [500])
    assert cli("approve", second["report"]["id"]).code == 1
    assert till.charged == [500]


def test_a_write_that_is_cut_off_just_after_its_commit_is_undone(plant, run, monkeypatch):
    from prefect_digest.tools import calling

    def cut_off(tool, context, arguments, real=calling.run):
        output = real(tool, context, arguments)
        if tool.name == "upsert":
            raise CutOff("timed out")
        return output

    monkeypatch.setattr(calling, "run", cut_off)
    with closing(sqlite3.connect(plant.folder / "shop.db")) as shop:
        shop.execute("create table users (id integer primary key)")
        write = card("write", "upsert", "rows", url="sqlite:///shop.db", target="users", key="id", retries=0)
        result = run(plant.job(card("rows", "sql", query="select 1 as id"), write, approval="never"))
        assert "1 row taken back" in result["steps"][1]["summary"]
        assert (result["status"], shop.execute("select * from users").fetchall()) == ("failed", [])


def test_an_expired_action_is_never_done(till, run, cli):
    waiting = run(till.job(card("pay", "charge"), expires="1ms"))
    assert (decide(cli, "approve", waiting)["status"], till.charged) == ("expired", [])


def test_a_message_goes_only_to_the_recipients_that_were_approved(plant, run, cli):
    steps = [card("say", "send_message", text="Hello")]
    waiting = run(plant.job(*steps, deliver=[plant.hook]))
    plant.job(*steps, deliver=[plant.owner])
    assert "recipients have changed" in cli("approve", waiting["report"]["id"]).err
    assert plant.messages() == plant.messages("owner") == []


def test_doctor_checks_each_steps_secrets_and_database(plant, cli):
    with closing(sqlite3.connect(plant.folder / "shop.db")) as shop:
        shop.execute("create table orders (id)")
    file = plant.job(
        card("there", "query", url="sqlite:///shop.db", query="select 1"),
        card("gone", "query", url="sqlite:///gone.db", query="select 1"),
        card("api", "fetch_json", url="${NO_SUCH_ADDRESS}"),
    )
    verdicts = {each["subject"]: each["verdict"] for each in cli("doctor", file, "--json").json}
    assert [verdicts[f"plant: step {id}"] for id in ("there", "gone", "api")] == ["ok", "problem", "problem"]


def test_a_job_that_has_forgotten_does_not_go_on_with_a_killed_run(plant, run, cli, monkeypatch):
    file = plant.job(card("read"))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr("prefect_digest.pipelines.ending.end", lambda *_: (_ for _ in ()).throw(Killed()))
        run(file)
    cli("memory", "forget", "plant")
    assert (run(file)["status"], plant.ran) == ("delivered", ["read", "read"])
