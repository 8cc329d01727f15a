"""The agent as a flow: each call a task, and each wait a flow run that Prefect starts later."""

import time
from datetime import datetime
from functools import partial
from typing import Any

from prefect import get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Cancelled

from prefect_digest.agents.starting import fallback_call
from prefect_digest.errors import JobError
from prefect_digest.flows.agent_stage import FlowStage
from prefect_digest.flows.context import current_flow_run
from prefect_digest.flows.follow_up import resume_after_crash
from prefect_digest.flows.gating import conclude
from prefect_digest.flows.opening import SlotCovered, name_after, open_run
from prefect_digest.flows.parameters import FileName, PlainFlow
from prefect_digest.flows.states import skipped, state_of
from prefect_digest.jobs.agent import Agent
from prefect_digest.records import Failure
from prefect_digest.running.run import Run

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
