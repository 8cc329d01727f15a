"""What an agent needs of Prefect: a task for each call, and a flow run for each wake-up or job started."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import State
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Scheduled

from prefect_digest.agents.recording import RunStage
from prefect_digest.agents.waking import wakes_at
from prefect_digest.flows.calls import as_task
from prefect_digest.flows.context import current_flow_run
from prefect_digest.flows.launching import run_here
from prefect_digest.flows.queries import find_deployment
from prefect_digest.jobs.agent import Agent
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import load_job
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.running.calls import Call
from prefect_digest.running.run import Run
from prefect_digest.server import configured_url
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.isolation import run_apart
from prefect_digest.tools.output import Output


class FlowStage(RunStage):
    def __init__(self, run: Run[Agent]) -> None:
        super().__init__(run)
        self.flow_run = current_flow_run()
        self.client = get_client(sync_client=True)
        # A temporary server may know the deployments of an `up` that is gone, and nothing would start them.
        self.is_served = configured_url() is not None
        wakes = any(entry.tool in ("wait", "check_again") for entry in run.job.tools)
        self.deployment = self.flow_run.deployment_id
        if wakes and self.is_served and not self.deployment and (found := self._active_deployment(run.job)):
            self.deployment = found.id
        self.can_wake = self.deployment is not None
        self.scheduled: set[str] = set()

    def _active_deployment(self, job: Job, file: Path | None = None) -> DeploymentResponse | None:
        found = find_deployment(self.client, job)
        if found is None or found.paused:
            return None
        return found if file is None or Path(found.parameters.get("file", "")).name == file.name else None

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
        if self.is_served and (deployment := self._active_deployment(job, file)):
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
