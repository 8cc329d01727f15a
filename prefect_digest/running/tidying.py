"""What each run clears away, so that a job costs no more in its tenth year than in its second."""

from datetime import UTC, datetime, timedelta

from prefect_digest import storage
from prefect_digest.jobs.job import Job
from prefect_digest.ledger import Ledger, ageing

# However short the memory, budgets count a month of model calls, and a fault is worth looking back on.
SHORTEST_HISTORY = timedelta(days=45)


def tidy(ledger: Ledger, job: Job) -> None:
    """By the real clock: a run `--as-of` some later year must not delete today's history."""
    horizon = datetime.now(UTC) - max(job.memory.retention, SHORTEST_HISTORY)
    with ledger.writing() as connection:
        ageing.drop_old_runs(connection, job.name, horizon)
    storage.drop_old_copies(ledger)
