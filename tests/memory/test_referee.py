"""A model settles the closest calls, and is never needed."""

import pytest

from tests.support.desk import Desk, article
from tests.support.openai_server import StandInModel, error, rough_tokens

SPILL = (
    "Oil spill fouls beaches near Vigo",
    "Oil from a damaged tanker washed onto beaches near Vigo on Monday.",
)
TOWED = (
    "Navy tows leaking Vigo tanker out to deep water",
    "Tugs hauled the tanker behind the Vigo oil spill away.",
)


@pytest.fixture
def model(web, monkeypatch):
    return StandInModel(web, monkeypatch)


@pytest.fixture
def desk(ledger, model):
    desk = Desk(ledger, model="openai:stand-in")
    desk.run([article(*SPILL)])
    return desk


@pytest.mark.parametrize(
    ("ruling", "kinds"), [("same", []), ("development", ["update"]), ("different", ["new"])]
)
def test_it_settles_a_borderline_case_in_one_short_call(desk, model, ruling, kinds):
    model.answers = [{"rulings": [ruling]}]
    assert [story.kind for story in desk.run([article(*TOWED)])] == kinds
    (prompt,) = model.prompts
    assert rough_tokens(prompt) < 300


def test_it_is_asked_about_a_doubtful_turn_in_a_story_that_is_not_in_doubt(desk, model):
    desk.run([article("Kite app is free for students", "Kite has made its app free for students.")])
    model.answers = [{"rulings": ["development"]}]
    charging = "Kite said students will have to pay for its app from May."
    (update,) = desk.run([article("Kite app will cost students", charging)])
    assert [fact.text for fact in update.new_facts] == [charging]
    assert "the model judged" in desk.selection.verdicts[0].reason


def test_clear_cases_cost_no_call(desk, model):
    assert len(desk.run([article(*SPILL), article("Choir wins national prize")])) == 1
    assert model.requests == []


@pytest.mark.parametrize("answer", [error(400), {"rulings": ["different"] * 3}])
def test_the_run_goes_on_when_it_fails(desk, model, answer):
    model.answers = [answer]
    stories = desk.run([article(*TOWED), article("Comet seen")])
    assert {story.title: story.kind for story in stories} == {TOWED[0]: "update", "Comet seen": "new"}
    assert model.requests
