"""Serving a folder of jobs with a Prefect worker in this process."""

import hashlib
import logging
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import anyio
from prefect import get_client
from prefect.utilities.processutils import command_to_string
from prefect.workers.process import ProcessWorker

from prefect_digest.flows import deploying, forms, recovery
from prefect_digest.jobs.job import Job
from prefect_digest.ledger import Ledger
from prefect_digest.running.health import report_broken_file
from prefect_digest.server import exit_within
from prefect_digest.warm import stand_in

_STOP_SECONDS = 120


def own_pool(ledger: Ledger) -> str:
    """A pool that no other worker serves, so that whatever is running in it when we start must be dead."""
    place = f"{socket.gethostname()} {ledger.folder}"
    return f"digest-{hashlib.sha256(place.encode()).hexdigest()[:6]}"


async def serve(
    ledger: Ledger,
    folder: Path,
    jobs: dict[Path, Job],
    broken: dict[Path, str],
    limit: int,
    on_ready: Callable[[], None],
) -> None:
    """Deploy the jobs and run them until SIGTERM or Ctrl-C. Runs in flight are resumed next time."""
    pool = own_pool(ledger)
    # Naming the command spares each run a second process, which would fetch code that is already installed.
    variables = {"command": command_to_string(stand_in.command("prefect.engine"))}
    await deploying.deploy(pool, jobs, variables, folder=folder)
    async with get_client() as client:
        await deploying.retire(client, pool, jobs, broken)
    with get_client(sync_client=True) as sync_client:
        recovery.recover_pool(sync_client, ledger, pool)
        forms.close_stale(sync_client, ledger)
    for file, error in broken.items():
        await anyio.to_thread.run_sync(report_broken_file, ledger, file, error, "", None)
    # Runs that were taken up before their time would hold slots that urgent ones need.
    worker = ProcessWorker(pool, limit=limit, prefetch_seconds=0)
    # This pool has one worker, so its label tells nothing. On SQLite that write often collides with others,
    # and the run then waits seconds in its slot, or is not started.
    worker._give_worker_labels_to_flow_run = lambda flow_run_id: anyio.sleep(0)  # type: ignore[method-assign]
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with anyio.create_task_group() as group:
            group.start_soon(lambda: worker.start(printer=lambda _: on_ready()))
            await anext(signals)
            logging.getLogger(__name__).info("Stopping")
            exit_within(_STOP_SECONDS, "the worker did not stop in time; the next `up` resumes its runs")
            group.cancel_scope.cancel()
