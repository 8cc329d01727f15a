"""Running a job's flow in this process."""

import logging
from importlib import import_module
from typing import Any

from prefect import Flow, tags

from prefect_digest import server
from prefect_digest.flows.outages import server_loss_explained
from prefect_digest.flows.states import job_tag, result_in
from prefect_digest.jobs.job import Job
from prefect_digest.running.results import Result

logger = logging.getLogger(__name__)


def flow_of(kind: str) -> Flow[..., Any]:
    return getattr(import_module(f"prefect_digest.flows.{kind}"), kind)  # type: ignore[no-any-return]


def reach_server() -> None:
    """Check the configured Prefect server, or else start a temporary one."""
    if server.configured_url():
        server.check_reachable()
    else:
        logger.info(
            "Starting a temporary Prefect server. With `prefect-digest up` running, runs start faster."
        )
        server.start_temporary_server()


def run_here(job: Job, parameters: dict[str, Any]) -> Result:
    reach_server()
    with tags(job_tag(job.name)), server_loss_explained():
        return result_in(flow_of(job.kind)(**parameters, return_state=True))
