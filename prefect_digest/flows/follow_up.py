"""What may be needed after a run has ended: resuming it, another attempt to send, or a person's word."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect import Flow, flow, get_client, suspend_flow_run
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.input import RunInput
from prefect.states import Completed, Scheduled
from prefect.utilities.urls import url_for
from pydantic import Field

from prefect_digest.delivery import dispatch, gate
from prefect_digest.errors import LedgerUnavailable
from prefect_digest.flows import recovery
from prefect_digest.flows.context import attempt_of, current_flow_run, run_logging
from prefect_digest.flows.queries import in_pool, in_state
from prefect_digest.flows.states import state_of
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.registry import find_job, job_lock
from prefect_digest.ledger import Ledger, open_ledger, parts
from prefect_digest.ledger.drafts import Draft
from prefect_digest.ledger.parts import Part
from prefect_digest.reports.markup import escape_markdown
from prefect_digest.running.health import ask_about_unknown, report_sending
from prefect_digest.running.results import result_of

# After these, the job's own runs go on trying.
RETRY_DELAYS = (timedelta(minutes=1), timedelta(minutes=5), timedelta(minutes=30), timedelta(hours=3))
_FOLLOW_UPS = filters.FlowFilter(name=filters.FlowFilterName(any_=["follow-up"]))


class Arrival(RunInput):
    answer: dispatch.Answer
    by: str = Field(default="", title="Your name", max_length=100)


@flow(name="follow-up", persist_result=False)
def follow_up(
    report: str = "", doubt: str = "", retry: int = 0, crashed: str = "", silent: str = ""
) -> State[Any]:
    """Finish what a run could not. Briefs start this by themselves.

    Args:
        report: The id of a report that a channel still lacks.
        doubt: The attempt at sending it to ask a person about first.
        retry: How many later attempts there have been, counting this one.
        crashed: Instead of a report, the id of a crashed run to resume.
        silent: Or the id of a run whose heartbeats have stopped.
    """
    with resumed_if_ledger_fails():
        return _follow_up(report, doubt, retry, crashed, silent)


def _follow_up(report: str, doubt: str, retry: int, crashed: str, silent: str) -> State[Any]:
    ledger, client = open_ledger(), get_client(sync_client=True)
    if silent:
        flow_run, now = client.read_flow_run(UUID(silent)), datetime.now(UTC)
        verdict = recovery.check_on(client, ledger, flow_run, now)
        if verdict == "StillWorking":
            key = f"silent {current_flow_run().id}"
            _start(flow_run, f"check on {flow_run.name}", now + recovery.SILENCE, key, silent=silent)
        return Completed(name=verdict)
    if crashed:
        resumed = recovery.resume(client, ledger, client.read_flow_run(UUID(crashed)))
        return Completed(name="Resumed" if resumed else "NotResumed")
    with run_logging():
        draft = gate.reload(ledger, report)
        if part := next(
            (each for each in dispatch.in_doubt(ledger, draft.job) if each.doubt_id == doubt), None
        ):
            said = suspend_flow_run(wait_for_input=_question(draft, part), key=doubt)
            assert isinstance(said, Arrival)
            dispatch.answer(ledger, part, said.answer, said.by or "someone in the Prefect UI")
        job = find_job(ledger, draft.job)
        with job_lock(ledger, job.name):
            dispatch.deliver(ledger, job, draft.run_id, draft.id)
            draft = gate.reload(ledger, report)
            report_sending(ledger, job, draft, url_for(current_flow_run()))
            follow_up_on(ledger, job, draft, retry + 1)
    return state_of(result_of(ledger, draft))


def _question(draft: Draft, part: Part) -> type[Arrival]:
    return Arrival.with_initial_data(
        description=f"Did **{escape_markdown(draft.message.title)}** reach "
        f"**{escape_markdown(part.label)}**?\n\n"
        f"It was sent at {part.quiet_until or part.queued_at:%Y-%m-%d %H:%M} UTC, and then: "
        f"{escape_markdown(part.error)}. Look there first: sending again may give readers a second copy."
    )


def _start(beside: FlowRun, name: str, at: datetime, key: str, **parameters: object) -> FlowRun | None:
    """Schedule a follow-up in this run's work pool, once for each key. None if the pool has none."""
    if not beside.work_pool_name:
        return None
    client = get_client(sync_client=True)
    deployments = client.read_deployments(
        flow_filter=_FOLLOW_UPS, work_pool_filter=in_pool(beside.work_pool_name)
    )
    if not deployments:
        return None
    return client.create_flow_run_from_deployment(
        deployments[0].id,
        name=name,
        parameters=parameters,
        state=Scheduled(scheduled_time=at),
        idempotency_key=key,
    )


@follow_up.on_crashed
def resume_after_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """An `on_crashed` hook that has a deployment's run resumed, under the same id."""
    if not flow_run.deployment_id:
        return
    client = get_client(sync_client=True)
    flow_run = client.read_flow_run(flow_run.id)  # A worker's copy does not name its pool.
    # A worker reports the crash once more after this hook, which would undo a rescheduling made here.
    soon = datetime.now(UTC) + timedelta(seconds=1)
    if not _start(flow_run, f"resume {flow_run.name}", soon, f"crash {state.id}", crashed=str(flow_run.id)):
        recovery.resume(client, open_ledger(), flow_run)


@contextmanager
def resumed_if_ledger_fails() -> Iterator[None]:
    """Such a run can tell nobody, since notices go through the ledger. So a deployment's is tried again."""
    try:
        yield
    except LedgerUnavailable:
        flow_run, later = current_flow_run(), datetime.now(UTC) + RETRY_DELAYS[0]
        if flow_run.deployment_id:
            recovery.stand_down_if_cut_off(get_client(sync_client=True), flow_run)
        key = f"ledger {attempt_of(flow_run)}"
        _start(flow_run, f"resume {flow_run.name}", later, key, crashed=str(flow_run.id))
        raise


def follow_up_on(ledger: Ledger, job: Job, draft: Draft, retry: int | None) -> None:
    """Ask about each unknown part of a report, and schedule the numbered retry of those that are owed."""
    flow_run, now = current_flow_run(), datetime.now(UTC)

    def link_to_question(part: Part) -> str | None:
        name = f"{job.name}: did it arrive?"
        asking = _start(flow_run, name, now, part.doubt_id, report=draft.id, doubt=part.doubt_id)
        return url_for(asking) if asking else None

    ask_about_unknown(ledger, job, draft, link_to_question)
    with ledger.reading() as connection:
        failing = [
            part for part in parts.of_message(connection, draft.id) if part.state == "owed" and part.error
        ]
    if failing and retry and retry <= len(RETRY_DELAYS):
        at = max(now + RETRY_DELAYS[retry - 1], min(part.quiet_until or now for part in failing))
        _start(
            flow_run, f"{job.name}: retry {retry}", at, f"{draft.id} {retry}", report=draft.id, retry=retry
        )


def close_answered(client: SyncPrefectClient, ledger: Ledger, report_id: str) -> None:
    """End the runs that still ask about this report what was answered in a terminal."""
    open_doubts = {part.doubt_id for part in dispatch.in_doubt(ledger)}
    for asking in client.read_flow_runs(flow_filter=_FOLLOW_UPS, flow_run_filter=in_state(StateType.PAUSED)):
        if asking.parameters.get("report") == report_id and asking.parameters.get("doubt") not in open_doubts:
            client.set_flow_run_state(
                asking.id, Completed(name="Answered", message="Answered in a terminal.")
            )
