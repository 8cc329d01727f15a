"""A job's schedule as Prefect has it, and the life of a job that fires once."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import PrefectClient, SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.schedules import SCHEDULE_TYPES, CronSchedule, IntervalSchedule, RRuleSchedule

from prefect_digest.flows.queries import in_state, of_deployment
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.schedule import in_zone
from prefect_digest.ledger import Ledger, runs

logger = logging.getLogger(__name__)

_RETIRED = "Retired: it has run at its one time."
# A job that `ask` was told of in time may be confirmed a little after it.
_CONFIRMED_WITHIN = timedelta(minutes=10)


def schedules_of(job: Job) -> list[SCHEDULE_TYPES]:
    if moment := moment_of(job):
        return [
            RRuleSchedule(rrule=f"DTSTART:{moment:%Y%m%dT%H%M%SZ}\nRRULE:FREQ=DAILY;COUNT=1", timezone="UTC")
        ]
    if job.schedule and job.schedule.every:
        # With no anchor, the slots would shift each time that the job is deployed.
        anchor = datetime(2024, 1, 1, tzinfo=job.zone)
        return [IntervalSchedule(interval=job.schedule.every, anchor_date=anchor, timezone=job.timezone)]
    if job.schedule and job.schedule.cron:
        return [CronSchedule(cron=job.schedule.cron, timezone=job.timezone)]
    return []


def next_times(schedules: Sequence[SCHEDULE_TYPES], now: datetime, count: int = 3) -> list[datetime]:
    """By the code of Prefect's own scheduler."""
    from prefect.server.schemas import schedules as server

    theirs = (getattr(server, type(each).__name__).model_validate(each.model_dump()) for each in schedules)
    return sorted(at for each in theirs for at in asyncio.run(each.get_dates(n=count, start=now)))[:count]


def moment_of(job: Job) -> datetime | None:
    """The one time of a job that fires once."""
    at = job.schedule and job.schedule.at
    return in_zone(at, job.zone).replace(microsecond=0) if at else None


def has_fired(ledger: Ledger, job: Job) -> bool:
    with ledger.reading() as connection:
        last = runs.latest(connection, job.name, 1)
    return bool((moment := moment_of(job)) and last and last[0].started >= moment)


def is_too_late(job: Job, written: datetime) -> bool:
    moment = moment_of(job)
    return moment is not None and written > moment + _CONFIRMED_WITHIN


async def set_once(client: PrefectClient, ledger: Ledger, deployment: UUID, file: Path, job: Job) -> bool:
    """Have the run of a job that fires once stored now. False if its time was past when it was written.

    The scheduler looks only ahead, so it would miss a time that passed while it was not running.
    """
    moment = moment_of(job)
    if moment is None or has_fired(ledger, job):
        return True
    if is_too_late(job, datetime.fromtimestamp(file.stat().st_mtime, UTC)):
        return False
    span = {"start_time": moment - timedelta(seconds=1), "end_time": moment + timedelta(seconds=1)}
    await client.request(
        "POST",
        "/deployments/{id}/schedule",
        path_params={"id": deployment},
        json={key: at.isoformat() for key, at in span.items()},
    )
    return True


def drop_slots(client: SyncPrefectClient, deployment: UUID, keep: datetime | None) -> None:
    """Delete its scheduled runs, but for one. A pause or a new schedule leaves those that are overdue."""
    unstarted = filters.FlowRunFilterState(name=filters.FlowRunFilterStateName(any_=["Scheduled", "Late"]))
    for run in client.read_flow_runs(
        deployment_filter=of_deployment(deployment),
        flow_run_filter=filters.FlowRunFilter(state=unstarted),
    ):
        if run.auto_scheduled and not run.run_count and run.expected_start_time != keep:
            client.delete_flow_run(run.id)


def retire_if_spent(client: SyncPrefectClient, ledger: Ledger, job: Job, deployment: UUID) -> None:
    """Pause the deployment of a job that has fired, unless another of its runs or schedules is to come."""
    if job.after or not has_fired(ledger, job):
        return
    if not client.read_flow_runs(
        deployment_filter=of_deployment(deployment), flow_run_filter=in_state(StateType.SCHEDULED), limit=1
    ):
        client.update_deployment(deployment, DeploymentUpdate(paused=True, description=_RETIRED))
