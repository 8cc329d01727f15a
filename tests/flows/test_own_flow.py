"""A flow of the user's own, with no job file."""

import pytest
from prefect import flow

from prefect_digest import call_tool, open_run, state_of, tool
from prefect_digest.tools import tool as registry


class Killed(BaseException):
    pass


@pytest.fixture
def paid(api):
    """The amounts that the tool `pay` was called with."""
    amounts = []

    @tool(risk="external_effect", stops_itself=True)
    def pay(amount: int):
        amounts.append(amount)

    yield amounts
    del registry._defined["pay"]


@pytest.mark.parametrize(("second", "payments"), [(5, [5]), (7, [5, 7])])
def test_a_killed_run_is_taken_over_only_by_one_with_its_parameters(paid, second, payments):
    kills = [Killed()]

    @flow
    def paying(amount: int):
        with open_run(name="paying", approval="never") as run:
            call_tool(run, "pay", {"amount": amount})
            if kills:
                raise kills.pop()

    with pytest.raises(Killed):
        paying(5)
    paying(second)

    assert paid == payments


def test_an_approval_goes_on_with_the_parameters_of_its_own_run(paid, cli):
    @flow
    def paying(amount: int):
        with open_run(name="paying") as run:
            if amount:
                call_tool(run, "pay", {"amount": amount})
        return state_of(run.result())

    waiting = paying(5)
    assert paying(0).status == "nothing_new"

    assert (cli("approve", waiting.report.id).code, paid) == (0, [5])


def test_doctor_checks_it_by_its_name(api, cli):
    @flow
    def quiet():
        with open_run(name="quiet", deliver=[{"type": "webhook", "url": "${NO_SUCH_HOOK}"}]):
            pass

    quiet()
    findings = cli("doctor", "quiet", "--json").json

    (problem,) = (finding for finding in findings if finding["verdict"] == "problem")
    assert problem["subject"].startswith("quiet: channel") and "NO_SUCH_HOOK" in problem["detail"]
