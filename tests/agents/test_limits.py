"""Limits, loops, and a prompt that stops growing."""

import re
import time
from itertools import count, cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefect_digest.agents.compression import MOST_FIGURES, figures_of, gist_of
from tests.support.agents import METER, play, reading_of
from tests.support.openai_server import call, finish, together


def endless(make):
    numbers = count(1)
    return lambda body: make(next(numbers))


def assert_stopped(result, reason):
    assert (result["status"], result["outcome"], result["report"]) == ("failed", "failure", None)
    assert result["failures"][0]["source"] == "limit" and reason in result["failures"][0]["error"]


def test_max_steps_ends_the_run_as_a_failure_with_no_report(project):
    file = project.shop(
        endless(lambda number: call("stock", item=f"part {number}")), max_steps=5, approval="never"
    )
    assert_stopped(play(file), "max_steps (5)")
    assert (len(project.model.requests), len(project.calls()), project.sent) == (5, 5, [])
    assert "one step left" in project.model.results[-1]


def test_calls_made_together_each_count_as_a_step(project):
    flood = together(*(call("stock", item=f"part {number}") for number in range(40)))
    assert_stopped(play(project.shop(flood, max_steps=6)), "max_steps (6)")
    assert project.calls() == [f"stock part {number}" for number in range(6)]


@pytest.mark.parametrize("period", ["run", "month"])
def test_a_call_that_could_pass_the_token_budget_is_not_made(project, period):
    file = project.shop(
        endless(lambda number: call("stock", item=f"part {number}")), token_budget={period: 5000}
    )
    result = play(file)
    assert_stopped(result, f"token_budget.{period}")
    assert 2000 < result["usage"]["input_tokens"] + result["usage"]["output_tokens"] <= 5000


def test_the_deadline_stops_a_model_that_does_not_answer(project):
    assert_stopped(play(project.shop(lambda body: time.sleep(30), deadline="500ms")), "deadline of 500ms")


def test_a_third_identical_call_stops_the_run(project):
    file = project.shop(endless(lambda number: call("stock", item="nuts", reason=f"Try {number}")))
    assert_stopped(play(file), "the same call to stock 3 times")
    assert len(project.calls()) == 2
    assert "You had this result before" in project.model.results[-1]


def test_rounds_that_bring_the_same_results_stop_the_run(project):
    items = cycle(["nuts", "bolts"])
    assert_stopped(
        play(project.shop(lambda body: call("stock", item=next(items)))), "results that it had before"
    )
    assert len(project.calls()) == 6


def test_different_changes_are_progress_though_each_says_the_same(project):
    orders = [call("order", item=f"part {number}") for number in range(7)]
    assert play(project.shop(*orders, finish(), approval="never"))["outcome"] == "success"


def test_a_wait_between_calls_resets_the_count(project):
    poll = [call("stock", item="nuts"), call("stock", item="nuts"), call("wait", duration="1ms")]
    result = play(project.shop(*poll * 4, finish(), tools=["stock", "wait"], min_interval="1ms"))
    assert (result["outcome"], len(project.calls())) == ("success", 8)


def test_wake_ups_are_capped(project):
    file = project.shop(call("wait", duration="1ms"), tools=["wait"], min_interval="1ms", max_wakeups=4)
    result = play(file)
    assert_stopped(result, "max_wakeups (4)")
    assert [step["status"] for step in result["steps"]] == ["completed"] * 4 + ["failed"]


@pytest.mark.parametrize("asked", [call("wait", duration="2h"), call("check_again", at="2h")])
def test_with_no_deployment_a_long_wait_is_refused_and_the_result_says_so(project, asked):
    result = play(
        project.shop(call("stock", item="nuts"), asked, finish(), tools=["stock", "wait", "check_again"])
    )
    assert "not served by `prefect-digest up`" in project.model.results[1]
    assert result["outcome"] == "partial" and "prefect-digest up" in result["failures"][0]["error"]


def test_the_prompt_at_step_100_is_at_most_one_and_a_half_times_that_at_step_20(project, ledger):
    steps = [call("meter", number=number) for number in range(1, 101)]
    tools = [{"tool": "meter", "with": {"sentences": 3}}]
    file = project.job(
        *steps, finish(), plugin=METER, tools=tools, max_steps=120, token_budget={"run": 10**6}
    )
    assert play(file)["outcome"] == "success"

    prompts = project.model.prompts
    assert len(prompts[99]) <= 1.5 * len(prompts[19])
    assert all(str(reading_of(number)) in prompts[100] for number in range(1, 101))
    with ledger.reading() as connection:
        sizes = (
            connection.exec_driver_sql("select length(message) from agent_turns order by number")
            .scalars()
            .all()
        )
    assert sum(sizes[160:200]) < 1.1 * sum(sizes[2:42])


@given(st.lists(st.tuples(st.integers(0, 10**9), st.integers(0, 30)), max_size=MOST_FIGURES))
def test_a_gist_is_short_and_keeps_the_numbers(readings):
    text = " ".join(f"{'Quite ordinary words. ' * filler}It was {value:,}." for value, filler in readings)
    gist = gist_of(text)
    assert len(gist) < 700
    assert {f"{value:,}" for value, _ in readings} <= set(re.findall(r"\d+(?:,\d+)*", gist))


def test_numbers_that_only_echo_the_call_are_kept_last():
    assert figures_of("Host 7 (eu-2) 用了 93.5% at 08:15", {"host": 7})[-3:] == ["93.5%", "08:15", "7"]
