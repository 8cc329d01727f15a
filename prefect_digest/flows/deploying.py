"""Job files as Prefect deployments on a process work pool."""

import hashlib
import logging
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from prefect_digest.flows import triggers
from prefect_digest.flows.ask import ask
from prefect_digest.flows.brief import brief
from prefect_digest.flows.follow_up import follow_up
from prefect_digest.flows.launching import flow_of
from prefect_digest.flows.queries import deployment_name, in_pool
from prefect_digest.flows.recovery import HEARTBEAT
from prefect_digest.flows.schedules import moment_of, schedules_of, set_once
from prefect_digest.flows.states import job_tag
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.registry import FORM_DEPLOYMENT
from prefect_digest.ledger import open_ledger

logger = logging.getLogger(__name__)

QUEUES = {"urgent": "urgent", "normal": "default"}
_ABOUT_THE_FORM = "A brief with no job file: choose Run, Custom run, and give a name with a topic or sources."


async def _prepare_pool(client: PrefectClient, pool: str) -> None:
    """Make the process pool, with a queue for urgent jobs ahead of the default one."""
    with suppress(ObjectAlreadyExists):
        template = ProcessWorker.get_default_base_job_template()
        await client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
    with suppress(ObjectAlreadyExists):
        await client.create_work_queue(QUEUES["urgent"], priority=1, work_pool_name=pool)


async def deploy(
    pool: str,
    jobs: dict[Path, Job],
    variables: dict[str, Any],
    watch: bool = False,
    folder: Path | None = None,
) -> None:
    """Deploy these jobs, the form for new briefs and the follow-up flow.

    With `watch`, a run whose worker dies is noticed, and resumed by another.
    With the jobs' `folder`, `ask` is deployed too.
    """
    if watch:
        beat = {"PREFECT_FLOWS_HEARTBEAT_FREQUENCY": str(HEARTBEAT.seconds)}
        variables = variables | {"env": beat | variables.get("env", {})}
    async with get_client() as client:
        await _prepare_pool(client, pool)
        common = {"work_pool_name": pool, "job_variables": variables}
        tags = [triggers.pool_tag(pool)] if watch else []
        await _apply(
            client,
            follow_up,
            pool,
            "2, watching" if watch else "2",
            **common,
            work_queue_name=QUEUES["urgent"],
            tags=tags,
            triggers=[triggers.on_failure_to_start(pool), *([triggers.on_silence(pool)] if watch else [])],
        )
        await _apply(client, brief, FORM_DEPLOYMENT, "1", **common, description=_ABOUT_THE_FORM, tags=tags)
        if folder:
            parameters = {"folder": str(folder)}
            version = hashlib.sha256(bytes(folder)).hexdigest()[:12]
            await _apply(client, ask, f"ask-{pool}", version, **common, parameters=parameters, tags=tags)
        for file, job in jobs.items():
            await _deploy_job(client, file, job, common, tags)


async def _deploy_job(
    client: PrefectClient, file: Path, job: Job, common: dict[str, Any], tags: list[str]
) -> None:
    changed = await _apply(
        client,
        flow_of(job.kind),
        job.name,
        hashlib.sha256(bytes(file) + file.read_bytes()).hexdigest()[:12],
        **common,
        work_queue_name=QUEUES[job.priority],
        parameters={"file": str(file)},
        schedules=schedules_of(job),
        triggers=triggers.of_job(job),
        tags=[job_tag(job.name), *tags],
        paused=False,
    )
    if moment_of(job):
        deployment = await client.read_deployment_by_name(deployment_name(job))
        is_past = not (deployment.paused or await set_once(client, open_ledger(), deployment.id, file, job))
        if is_past and changed:
            logger.warning("%s: schedule.at is in the past, so %s will not run by itself", file, job.name)


async def deploy_one(pool: str, file: Path, job: Job, paused: bool) -> None:
    """Deploy one job as the pool's others were."""
    async with get_client() as client:
        try:
            sibling = await client.read_deployment_by_name(f"{follow_up.name}/{pool}")
            variables, tags = sibling.job_variables, sibling.tags
        except ObjectNotFound:
            await _prepare_pool(client, pool)
            variables, tags = {}, []
        common = {"work_pool_name": pool, "job_variables": variables}
        await _deploy_job(client, file, job, common, tags)
        deployment = await client.read_deployment_by_name(deployment_name(job))
        if deployment.paused != paused:
            await (client.pause_deployment if paused else client.resume_deployment)(deployment.id)
            # A pause takes away the run of a job that fires once.
            await _deploy_job(client, file, job, common, tags)


async def _apply(
    client: PrefectClient, flow: Flow[..., Any], name: str, version: str, **settings: Any
) -> bool:
    """Deploy, and say whether this version is new. If it is not, edits made in the UI are kept."""
    deployment = RunnerDeployment.from_flow(
        flow, name=name, version=version, entrypoint_type=EntrypointType.MODULE_PATH, **settings
    )
    try:
        existing = await client.read_deployment_by_name(deployment.full_name)
    except ObjectNotFound:
        await deployment.aapply()
        return True
    if existing.version != version:
        # An update leaves in place the schedules that it does not mention.
        for schedule in existing.schedules:
            await client.delete_deployment_schedule(existing.id, schedule.id)
        await deployment.aapply()
        return True
    variables = existing.job_variables | deployment.job_variables
    if "env" in deployment.job_variables:
        variables["env"] = existing.job_variables.get("env", {}) | variables["env"]
    current = DeploymentUpdate(
        tags=list(dict.fromkeys([*existing.tags, *deployment.tags])),
        entrypoint=deployment.entrypoint,
        work_pool_name=deployment.work_pool_name,
        work_queue_name=existing.work_queue_name,
        job_variables=variables,
        parameter_openapi_schema=flow.parameters.model_dump(exclude_unset=True),
    )
    if any(getattr(existing, field) != getattr(current, field) for field in current.model_fields_set):
        await client.update_deployment(existing.id, current)
    return False


async def retire(client: PrefectClient, pool: str, jobs: dict[Path, Job], broken: Container[Path]) -> None:
    """Pause the jobs that are no longer served. A broken one runs on, so that it works once mended."""
    served = {(job.name, f"prefect_digest.flows.{job.kind}.{job.kind}") for job in jobs.values()}
    for deployment in await client.read_deployments(work_pool_filter=in_pool(pool)):
        is_ours = job_tag(deployment.name) in deployment.tags and not deployment.paused
        if (
            is_ours
            and (deployment.name, deployment.entrypoint) not in served
            and Path(deployment.parameters.get("file", "")) not in broken
        ):
            logger.warning("Paused %s: no file in the served folder has that name", deployment.name)
            # Should the job come back, it counts as changed, and so is deployed and unpaused.
            await client.update_deployment(deployment.id, DeploymentUpdate(paused=True, version="retired"))
