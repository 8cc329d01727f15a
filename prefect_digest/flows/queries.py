"""Looking up runs and deployments on the Prefect server."""

from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound

from prefect_digest.jobs.job import Job


def find_flow_run(client: SyncPrefectClient, id: str) -> FlowRun | None:
    """None if it was deleted, or ran on another server."""
    try:
        return client.read_flow_run(UUID(id))
    except ObjectNotFound:
        return None


def deployment_name(job: Job) -> str:
    return f"{job.kind}/{job.name}"


def find_deployment(client: SyncPrefectClient, job: Job) -> DeploymentResponse | None:
    try:
        return client.read_deployment_by_name(deployment_name(job))
    except ObjectNotFound:
        return None


def in_pool(pool: str) -> filters.WorkPoolFilter:
    return filters.WorkPoolFilter(name=filters.WorkPoolFilterName(any_=[pool]))


def of_deployment(deployment: UUID) -> filters.DeploymentFilter:
    return filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[deployment]))


def in_state(*types: StateType) -> filters.FlowRunFilter:
    return filters.FlowRunFilter(
        state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=list(types)))
    )
