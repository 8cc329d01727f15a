"""The events on which Prefect's automations start a deployment."""

from prefect.events import DeploymentEventTrigger, Posture

from prefect_digest.flows.recovery import SILENCE
from prefect_digest.flows.states import SUCCESSES, job_tag
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import KINDS

_RUN_ID = "{{ event.resource.id.split('.')[-1] }}"


def pool_tag(pool: str) -> str:
    """A heartbeat names its run's tags, but not its pool."""
    return f"pool:{pool}"


def on_silence(pool: str) -> DeploymentEventTrigger:
    """Fires for a run that was taken up and fell silent. Any later state ends the watch, Suspended too."""
    signs_of_work = ("Pending", "Submitting", "InfrastructurePending", "Running", "heartbeat")
    return DeploymentEventTrigger(
        name=f"Resume the runs of dead workers in {pool}",
        posture=Posture.Proactive,
        match={"prefect.resource.id": "prefect.flow-run.*"},
        match_related={"prefect.resource.id": f"prefect.tag.{pool_tag(pool)}"},
        after={f"prefect.flow-run.{name}" for name in signs_of_work},
        expect={"prefect.flow-run.*"},
        for_each={"prefect.resource.id"},
        within=SILENCE,
        parameters={"silent": _RUN_ID},
    )


def on_failure_to_start(pool: str) -> DeploymentEventTrigger:
    """Fires for a run that a worker took up and could not start, for which Prefect calls no hook.

    Not for a follow-up: a worker that can start nothing would be given one after another for ever.
    """
    return DeploymentEventTrigger(
        name=f"Start again the runs that could not be started in {pool}",
        expect={"prefect.flow-run.Crashed"},
        match={"prefect.state-message": ["Failed to submit*", "Flow run could not start*"]},
        match_related=[
            {"prefect.resource.role": "work-pool", "prefect.resource.name": pool},
            {"prefect.resource.role": "flow", "prefect.resource.name": [*KINDS, "ask"]},
        ],
        for_each={"prefect.resource.id"},
        parameters={"crashed": _RUN_ID},
    )


def of_job(job: Job) -> list[DeploymentEventTrigger]:
    if not job.after:
        return []
    return [
        DeploymentEventTrigger(
            name=f"{job.name} after {job.after}",
            expect={f"prefect.flow-run.{state}" for state in SUCCESSES},
            match_related={"prefect.resource.id": f"prefect.tag.{job_tag(job.after)}"},
        )
    ]
