"""Finding runs that were killed, and having Prefect run them again."""

import logging
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import dropwhile
from typing import Any, Literal

import httpx
from prefect import get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.exceptions import Abort
from prefect.states import Cancelled, Crashed, Scheduled
from prefect.utilities.urls import url_for

from prefect_digest.delivery import alerts
from prefect_digest.errors import LedgerUnavailable
from prefect_digest.flows.context import attempt_of, current_flow_run
from prefect_digest.flows.queries import find_flow_run, in_pool, in_state
from prefect_digest.flows.states import job_tag
from prefect_digest.jobs.custom import Custom
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.registry import find_job, job_lock
from prefect_digest.ledger import Ledger, drafts, runs

logger = logging.getLogger(__name__)

MOST_CRASHES = 3
# After this, what a killed run had read is too old to report as current.
TAKE_OVER_WITHIN = timedelta(hours=6)
HEARTBEAT = timedelta(seconds=30)  # The shortest that Prefect allows.
SILENCE = 3 * HEARTBEAT
_PAGE = 200


def _was_cut_off(state: State[Any]) -> bool:
    """It was killed, or lost its ledger. Either way it could not record how it ended."""
    return state.is_crashed() or (state.is_failed() and LedgerUnavailable.__name__ in (state.message or ""))


def _history(client: SyncPrefectClient, flow_run: FlowRun) -> list[State[Any]]:
    return sorted(client.read_flow_run_states(flow_run.id), key=lambda state: state.timestamp)


def resume(client: SyncPrefectClient, ledger: Ledger, flow_run: FlowRun) -> bool:
    """Have a crashed run start again under the same id. If it keeps dying, tell the job's owner instead."""
    history = _history(client, flow_run)
    if not _was_cut_off(history[-1]):
        return False
    cause = history[-1].message or ""
    if sum(map(_was_cut_off, history)) <= MOST_CRASHES:
        client.set_flow_run_state(flow_run.id, Scheduled(name="Recovering", message=cause))
        return True
    error = f"the run was cut off {MOST_CRASHES + 1} times, and is not tried again. {cause}"
    with ledger.writing() as connection:
        if entry := runs.of_flow_run(connection, str(flow_run.id)):
            runs.update(connection, entry.id, status="failed", summary=f"Failed: {error}")
    # One that never started is in no ledger.
    if name := entry.job if entry else _tagged_job(flow_run):
        job, run_id = find_job(ledger, name), entry.id if entry else str(flow_run.id)
        alerts.watch(ledger, job, run_id, {alerts.RUN: error}, datetime.now(UTC), url_for(flow_run))
    return False


def check_on(
    client: SyncPrefectClient, ledger: Ledger, flow_run: FlowRun, now: datetime
) -> Literal["Resumed", "NotResumed", "StillWorking"]:
    """Resume a run that has gone silent, unless it may be alive: only a dead run gives up its job's lock."""
    state = flow_run.state
    if not (state and (state.is_pending() or state.is_running())):
        return "Resumed" if resume(client, ledger, flow_run) else "NotResumed"
    if now - state.timestamp < SILENCE / 2:
        return "StillWorking"  # It has moved on since the alarm, and may not have its lock yet.
    with ExitStack() as held:
        job = _job_of(ledger, flow_run) if state.is_running() else None
        if job and not held.enter_context(job_lock(ledger, job, wait=False)):
            return "StillWorking"
        if client.read_flow_run(flow_run.id).state_id != flow_run.state_id:
            return "NotResumed"
        client.set_flow_run_state(flow_run.id, Crashed(message="Its worker has gone."))
    return "Resumed" if resume(client, ledger, flow_run) else "NotResumed"


def stand_down_if_cut_off(client: SyncPrefectClient, flow_run: FlowRun) -> None:
    """End this attempt with no state, if its machine has been off the network.

    Another worker resumes the run under the same id, and a failure that came late would overwrite its state.
    """
    try:
        since = dropwhile(lambda state: state.id != flow_run.state_id, _history(client, flow_run))
        if not any(state.is_crashed() for state in since):
            return
        reason = "This attempt was given up for dead, and leaves the run to the next."
    except httpx.TransportError:
        reason = "This attempt can reach neither the ledger nor Prefect, and leaves the run to the next."
    get_run_logger().warning(reason)
    raise Abort(reason)


def _job_of(ledger: Ledger, flow_run: FlowRun) -> str | None:
    with ledger.reading() as connection:
        known = runs.of_flow_run(connection, str(flow_run.id))
        draft = drafts.get(connection, flow_run.parameters.get("report", ""))  # As a follow-up has.
    return known.job if known else draft.job if draft else _tagged_job(flow_run)


def _tagged_job(flow_run: FlowRun) -> str | None:
    return next((tag.removeprefix(job_tag("")) for tag in flow_run.tags if tag.startswith(job_tag(""))), None)


def bury_dead_runs(client: SyncPrefectClient, ledger: Ledger, job: str, living: str) -> None:
    """Close the job's other runs that seem to be working: the caller holds its lock, so they are dead."""
    with ledger.reading() as connection:
        dead = [entry for entry in runs.latest(connection, job, _PAGE, "running") if entry.id != living]
    for entry in dead:
        message = f"Its process was killed. Run {living} took over its work."
        with ledger.writing() as connection:
            runs.update(connection, entry.id, status="crashed", summary=message)
            draft = drafts.of_run(connection, entry.id)
        flow_run = _mark_crashed(client, entry, message)
        if flow_run and flow_run.deployment_id and draft and draft.state == "waiting":
            resume(client, ledger, flow_run)  # It has yet to show its form.


def _mark_crashed(client: SyncPrefectClient, entry: runs.RunEntry, message: str) -> FlowRun | None:
    flow_run = find_flow_run(client, entry.flow_run)
    if not (flow_run and flow_run.state):
        return None
    # One that was started again after its first kill may be waiting for this lock.
    if not (flow_run.state.is_running() and attempt_of(flow_run) == entry.attempt):
        return None
    client.set_flow_run_state(flow_run.id, Crashed(message=message))
    return flow_run


def run_to_take_over(
    client: SyncPrefectClient, ledger: Ledger, job: Job, as_of: datetime | None
) -> runs.RunEntry | None:
    """The pipeline's or agent's last run, if it was killed and is recent enough to go on with.

    The caller holds the job's lock.
    """
    if job.kind == "brief":  # Its checkpoints are the job's, and serve any run.
        return None
    with ledger.reading() as connection:
        last = next(iter(runs.latest(connection, job.name, 1)), None)
        own = drafts.all_of_run(connection, last.id) if last else []
    if last is None or last.status not in ("running", "crashed"):
        return None
    decided = [draft.decision.at for draft in own if draft.decision]
    is_same_moment = last.as_of == (as_of or last.started)
    if not is_same_moment or datetime.now(UTC) - max([last.started, *decided]) > TAKE_OVER_WITHIN:
        return None
    # A user's own flow does other work with other parameters, and must not be given these calls' results.
    killed = find_flow_run(client, last.flow_run) if isinstance(job, Custom) else None
    if killed and killed.parameters != current_flow_run().parameters:
        return None
    logger.info("Going on with run %s, which was stopped before it had finished", last.id)
    _mark_crashed(client, last, "Its process was killed. Another flow run went on with its work.")
    return last


def _runs_in(
    client: SyncPrefectClient, pool: str, *types: StateType, due: datetime | None = None
) -> list[FlowRun]:
    wanted = in_state(*types)
    if due:
        wanted.next_scheduled_start_time = filters.FlowRunFilterNextScheduledStartTime(before_=due)
    found: list[FlowRun] = []
    while True:
        page = client.read_flow_runs(
            work_pool_filter=in_pool(pool), flow_run_filter=wanted, offset=len(found), limit=_PAGE
        )
        found += page
        if len(page) < _PAGE:
            return found


def recover_pool(client: SyncPrefectClient, ledger: Ledger, pool: str) -> None:
    """Put a pool in order while its only worker is not running."""
    for flow_run in _runs_in(client, pool, StateType.PENDING, StateType.RUNNING):
        cause = "Its worker stopped while it was running."
        logger.info("Resuming the run %s. %s", flow_run.name, cause)
        client.set_flow_run_state(flow_run.id, Crashed(message=cause))
        resume(client, ledger, flow_run)
    slots = defaultdict(list)
    for flow_run in _runs_in(client, pool, StateType.SCHEDULED, due=datetime.now(UTC)):
        if flow_run.auto_scheduled and flow_run.run_count == 0:
            slots[flow_run.deployment_id, repr(flow_run.parameters)].append(flow_run)
    for missed in slots.values():
        missed.sort(key=lambda run: run.next_scheduled_start_time or datetime.now(UTC))
        for flow_run in missed[:-1]:
            client.set_flow_run_state(
                flow_run.id, Cancelled(name="Skipped", message="A later run covers this slot.")
            )
