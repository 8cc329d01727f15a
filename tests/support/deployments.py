"""Doing a worker's part for a deployment's run, in this process."""

from datetime import UTC, datetime
from uuid import UUID

from prefect import get_client
from prefect.flow_engine import run_flow

from prefect_digest.flows import recovery
from prefect_digest.flows.brief import brief
from prefect_digest.flows.follow_up import follow_up
from prefect_digest.ledger import open_ledger


def in_deployment(api, run_id):
    """Do the run as a worker's process would. Returns its state."""
    flow_run = get_client(sync_client=True).read_flow_run(UUID(run_id))
    run_flow(brief if "file" in flow_run.parameters else follow_up, flow_run, return_type="state")
    return api.run(run_id)["state"]


def check_after_silence(client, run_id):
    """The verdict of the follow-up that is started when the run's heartbeats have stopped."""
    later = datetime.now(UTC) + recovery.SILENCE
    return recovery.check_on(client, open_ledger(), client.read_flow_run(UUID(run_id)), later)
