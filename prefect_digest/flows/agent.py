"""The agent as a flow: each call a task, and each wait a flow run that Prefect starts later."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Scheduled

from prefect_digest.agents.recording import RunStage
from prefect_digest.agents.starting import fallback_call
from prefect_digest.agents.waking import wakes_at
from prefect_digest.errors import JobError
from prefect_digest.flows.calls import as_task
from prefect_digest.flows.context import current_flow_run
from prefect_digest.flows.follow_up import resume_after_crash
from prefect_digest.flows.gating import conclude
from prefect_digest.flows.launching import run_here
from prefect_digest.flows.opening import SlotCovered, name_after, open_run
from prefect_digest.flows.parameters import FileName, PlainFlow
from prefect_digest.flows.states import skipped, state_of
from prefect_digest.jobs.agent import Agent
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import load_job
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.records import Failure
from prefect_digest.running.calls import Call
from prefect_digest.running.run import Run
from prefect_digest.server import configured_url
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.isolation import run_apart
from prefect_digest.tools.output import Output

_UNFINISHED = {"waiting": "Sleeping", "superseded": "Superseded"}


@partial(PlainFlow, persist_result=False, on_crashed=[resume_after_crash])
def agent(
    file: FileName = "", as_of: datetime | None = None, continues: str = "", woken_by: str = ""
) -> State[Any]:
    """Have a model work towards a job's goal with the job's tools.

    Args:
        file: The job file.
        as_of: Run as if it were this time.
        continues: The id of an earlier run to go on with. Leave it empty.
        woken_by: The call in another run that set this one. Leave it empty.
    """
    if not (file or continues):
        raise JobError("name the agent's job file")
    if woken_by and _is_paused(current_flow_run()):
        return Cancelled(name="Skipped", message="The job is paused.")
    try:
        with open_run(file, as_of=as_of, kind="agent", skip_if_covered=True, continues=continues) as run:
            name_after(run)
            carry_on(run, woken_by)
            conclude(run)
    except SlotCovered:
        return skipped()
    # These names are not among the successes, so a job that comes `after` this one does not start yet.
    return state_of(run.result(), _UNFINISHED.get(run.outcome))


def carry_on(run: Run[Agent], woken_by: str = "", why: str = "") -> None:
    """Let an open run's agent work until it ends or has to wait. `conclude(run)` comes next."""
    from prefect_digest.agents import concluding, working

    stage = FlowStage(run)
    session = working.work(stage, why or _why(run, stage.flow_run), woken_by)
    concluding.settle(run, session)
    if session.halt and session.halt.kind == "limit" and run.job.fallback:
        run.working_since = time.monotonic()  # The deadline may be the limit that was hit.
        entry = stage.perform(fallback_call(session))
        if entry.status == "failed":
            run.failures.append(Failure(source=entry.key, error=entry.note))


def _why(run: Run[Agent], flow_run: FlowRun) -> str:
    if flow_run.auto_scheduled:
        return "its schedule"
    if run.job.after and flow_run.created_by and flow_run.created_by.type == "AUTOMATION":
        return f"the job {run.job.after} has finished"
    return "someone started it"


def _is_paused(flow_run: FlowRun) -> bool:
    """Pausing a deployment stops its schedule, and must stop the runs that agents set too."""
    if not flow_run.deployment_id or flow_run.run_count > 1:
        return False
    return get_client(sync_client=True).read_deployment(flow_run.deployment_id).paused


def _deployment_of(job: Job, file: Path | None) -> DeploymentResponse | None:
    try:
        found = get_client(sync_client=True).read_deployment_by_name(f"{job.kind}/{job.name}")
    except ObjectNotFound:
        return None
    is_same_file = file is None or Path(found.parameters.get("file", "")).name == file.name
    return found if is_same_file and not found.paused else None


class FlowStage(RunStage):
    def __init__(self, run: Run[Agent]) -> None:
        super().__init__(run)
        self.flow_run = current_flow_run()
        self.client = get_client(sync_client=True)
        # A temporary server may know the deployments of an `up` that is gone, and nothing would start them.
        self.is_served = configured_url() is not None
        wakes = any(entry.tool in ("wait", "check_again") for entry in run.job.tools)
        self.deployment = self.flow_run.deployment_id
        if wakes and self.is_served and not self.deployment and (found := _deployment_of(run.job, None)):
            self.deployment = found.id
        self.can_wake = self.deployment is not None
        self.scheduled: set[str] = set()

    def attempt(self, call: Call) -> CallEntry:
        return as_task(self.run, call)()

    def wake(self, at: datetime, key: str, *, anew: bool) -> str:
        assert self.deployment
        address = f"{self.id}/{key}"
        parameters = {"woken_by": address, "continues": "" if anew else self.id}
        return self._schedule(
            self.deployment,
            address,
            parameters | {"as_of": self.run.as_of and at.isoformat()},
            name=f"{self.job.name}: {'check again' if anew else 'after a wait'}",
            state=Scheduled(scheduled_time=datetime.now(UTC) + (at - self.clock()) if self.run.as_of else at),
        )

    def _schedule(self, deployment: UUID, key: str, parameters: dict[str, Any], **rest: Any) -> str:
        made = self.client.create_flow_run_from_deployment(
            deployment, parameters=parameters, idempotency_key=key, **rest
        )
        self.scheduled.add(str(made.id))
        return str(made.id)

    def call_off(self, flow_run: str) -> None:
        with suppress(ObjectNotFound):
            state = self.client.read_flow_run(UUID(flow_run)).state
            if state and state.is_scheduled() and flow_run != self.run.flow_run:
                replaced: State[Any] = Cancelled(name="Replaced", message="The agent has set another time.")
                self.client.set_flow_run_state(UUID(flow_run), replaced)

    def is_woken(self, wait: CallEntry) -> bool:
        assert wait.output
        waker, until = str(wait.output.values["flow_run"]), wakes_at(wait)
        if waker == self.run.flow_run:
            return True
        if waker in self.scheduled or (until and self.clock() < until):
            return False
        self.call_off(waker)  # This flow run has taken over its work.
        return True

    def start(self, context: Context, file: Path) -> Output:
        job, address = load_job(file), f"{self.id}/{context.step}"
        parameters: dict[str, Any] = {"woken_by": address} if job.kind == "agent" else {}
        parameters["as_of"] = self.run.as_of and self.run.as_of.isoformat()
        if self.is_served and (deployment := _deployment_of(job, file)):
            # Waiting for it here could take the last of a worker's slots, which it needs to start.
            flow_run = self._schedule(deployment.id, address, parameters)
            return Output(
                summary=f"{job.name} was started, and runs by itself", values={"flow_run": flow_run}
            )
        url = str(self.client.api_url).rstrip("/")
        output: Output = run_apart(context, _run_to_its_end, url, parameters | {"file": str(file)})
        return output


def _run_to_its_end(context: Context, url: str, parameters: dict[str, Any]) -> Output:
    """In a process of its own, on the server of the run that started it."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    job = load_job(parameters["file"])
    with temporary_settings({PREFECT_API_URL: url}):
        result = run_here(job, parameters)
    if not result.ok:
        raise ToolError(f"{job.name}: {result.summary_with_failures()}")
    return Output(summary=f"{job.name}: {result.summary_with_failures()}", values={"status": result.status})
