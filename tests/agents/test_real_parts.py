"""An agent with a real model, which is small and poor, and with its ledger in PostgreSQL."""

from unittest.mock import Mock

import pytest

from prefect_digest.agents import thinking
from prefect_digest.ledger import open_ledger
from tests.support import small_model
from tests.support.agents import answer, play
from tests.support.openai_server import call, finish
from tests.support.postgres import postgres


@pytest.fixture
def smol(project, monkeypatch):
    monkeypatch.setattr("prefect_digest.agents.thinking.ANSWER_TOKENS", 80)
    with small_model.serving(*small_model.WITH_TOOLS) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        yield lambda name, goal, **keys: project.shop(
            name=name, goal=goal, model="openai:smollm2", model_timeout="10m", **keys
        )


def test_a_real_model_s_calls_work_and_its_limits_hold(project, smol, monkeypatch):
    estimate = Mock(wraps=thinking.prompt_tokens)
    monkeypatch.setattr(thinking, "prompt_tokens", estimate)
    look_up = "Use the tool stock to look up the item nuts."
    result = play(smol("reading", look_up, max_steps=3))
    assert project.calls()[0] == "stock nuts" and result["usage"]["model_calls"] <= 3
    quotes = {claim["quote"] for story in result["stories"] for claim in story["claims"]}
    assert quotes <= {"The warehouse holds 3206 units of nuts."}

    file = smol("ordering", "Use the tool order to buy the item nuts.", max_steps=1)
    waiting = play(file)
    assert (waiting["status"], project.calls("order")) == ("awaiting_approval", [])
    result = answer(file, waiting)
    assert project.calls("order") == ["order nuts 1"]
    assert (result["status"], result["usage"]["model_calls"]) == ("failed", 1)
    assert "max_steps (1)" in result["failures"][0]["error"]

    one_call = thinking.prompt_tokens(*estimate.call_args_list[0].args) + 200
    result = play(smol("thrifty", look_up, token_budget={"run": one_call}))
    assert result["status"] == "failed" and "token_budget.run" in result["failures"][0]["error"]
    assert 0 < result["usage"]["input_tokens"] + result["usage"]["output_tokens"] <= one_call
    assert project.sent == []


def test_a_run_goes_on_from_its_record_in_postgresql(project, monkeypatch, home):
    file = project.shop(call("stock", item="螺母\0"), call("order", item="nuts", reason="缺货\0"), finish())
    with postgres() as url:
        monkeypatch.setenv("PREFECT_DIGEST_LEDGER", url)
        assert answer(file, play(file))["outcome"] == "success"
        open_ledger().engine.dispose()
    assert (project.calls(), len(project.model.requests)) == (["stock 螺母", "order nuts 1"], 3)
    assert not (home / "ledger.db").exists()
