"""Results as Prefect states, so that a list of runs says what each came to."""

from typing import Any

from prefect.client.schemas.objects import State
from prefect.states import Cancelled, Completed, Failed

from prefect_digest.errors import DigestError, JobError
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.drafts import Draft
from prefect_digest.running.results import Result, failed, result_of

SUCCESSES = ("Delivered", "DeliveredWithFailures", "NothingNew", "NothingNewWithFailures")


class RunFailed(DigestError):
    """Raised to whoever called a flow that ended `failed` or `delivery_unknown`."""

    result: Result


def state_of(result: Result, name: str | None = None) -> State[Any]:
    message = result.summary_with_failures()
    if result.failures and result.status == "nothing_new":
        name = "NothingNewWithFailures"
    elif result.failures and result.status == "delivered":
        name = "DeliveredWithFailures"
    name = name or result.status.title().replace("_", "")
    if result.ok:
        return Completed(name=name, message=message, data=result)
    error = RunFailed(message)
    error.result = result
    return Failed(name=name, message=message, data=error)


def skipped() -> State[Any]:
    return Cancelled(name="Skipped", message="Another run of this job covers this slot.")


def result_in(state: State[Any]) -> Result:
    """The result of a flow run that has ended in this process. An error that is a bug is raised again."""
    outcome = state.result(raise_on_failure=False)
    if isinstance(outcome, RunFailed):
        return outcome.result
    if isinstance(outcome, DigestError) and not isinstance(outcome, JobError):
        return failed(outcome, str(state.state_details.flow_run_id))
    if isinstance(outcome, BaseException):
        raise outcome
    assert isinstance(outcome, Result)
    return outcome


def state_of_draft(ledger: Ledger, draft: Draft) -> State[Any]:
    name = {"replaced": "Replaced", "put_off": "PutOff"}.get(draft.state)
    return state_of(result_of(ledger, draft), name).model_copy(update={"data": None})


def job_tag(name: str) -> str:
    """The tag of a job's runs, by which a job that comes `after` it knows them."""
    return f"job:{name}"
