"""Noticing a ledger that is not the one that a job's earlier runs had: its run would tell everything again.

The Prefect server outlives a worker's container, so a variable there says which ledger each job has.
"""

import hashlib
import shlex
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import VariableCreate, VariableUpdate
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from slugify import slugify

from prefect_digest import server
from prefect_digest.delivery import alerts
from prefect_digest.errors import DigestError
from prefect_digest.jobs.job import Job
from prefect_digest.ledger import Ledger, identity

# A variable's size is limited.
_MOST_PLACES = 8


def _variable(job: str) -> str:
    return f"digest-ledger-{slugify(job, max_length=60)}-{hashlib.sha256(job.encode()).hexdigest()[:6]}"


def _recorded(client: SyncPrefectClient, job: str) -> list[tuple[str, str]]:
    """Each place where the job has run, with the id of the ledger that it had there."""
    variable = client.read_variable_by_name(_variable(job))
    pairs: Any = variable.value if variable else []
    return [(place, id) for place, id in pairs]


def check_ledger(
    client: SyncPrefectClient, ledger: Ledger, job: Job, flow_run: FlowRun, link: str | None
) -> None:
    """Refuse a ledger if the job has run with another in this work pool, or at this state folder's path.

    Choosing another state folder outside the pool is taken as meant.
    """
    if not server.configured_url():
        return
    with ledger.reading() as connection:
        ours = identity.ledger_id(connection)
    places = [f"the work pool {flow_run.work_pool_name}"] if flow_run.work_pool_name else []
    places.append(f"the state folder {str(ledger.folder)[-200:]}")
    known = _recorded(client, job.name)
    if conflict := next((place for place, id in known if place in places and id != ours), None):
        error = (
            f"'{job.name}' has run with another ledger in {conflict}, so this run would repeat what was "
            "sent. Give every worker the same ledger: PostgreSQL in PREFECT_DIGEST_LEDGER, or a lasting "
            "volume in PREFECT_DIGEST_HOME. If the old one is lost, restore a backup, or else run: "
            + shlex.join(["prefect-digest", "start-afresh", job.name])
        )
        alerts.watch(ledger, job, str(flow_run.id), {alerts.RUN: error}, datetime.now(UTC), link)
        raise DigestError(error)
    if new := [(place, ours) for place in places if (place, ours) not in known]:
        # Pools come first, so that many passing folders never push one out.
        kept = sorted(new + known, key=lambda pair: "work pool" not in pair[0])[:_MOST_PLACES]
        name, value = _variable(job.name), [list(pair) for pair in kept]
        if known:
            client.update_variable(VariableUpdate(name=name, value=value))
            return
        try:
            client.create_variable(VariableCreate(name=name, value=value, tags=["prefect-digest"]))
        except ObjectAlreadyExists:  # Another worker came first.
            check_ledger(client, ledger, job, flow_run, link)


def forget_ledger(client: SyncPrefectClient, job: str) -> bool:
    """Let the job's next run use whichever ledger it has. False if the server knew of none."""
    with suppress(ObjectNotFound):
        client.delete_variable_by_name(_variable(job))
        return True
    return False
