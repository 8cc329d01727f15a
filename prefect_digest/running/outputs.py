"""Removing what old runs' steps left, so that a job's use of the disk stays flat."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from sqlalchemy import select

from prefect_digest import storage
from prefect_digest.home import storage_block
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.calls import calls, where
from prefect_digest.ledger.drafts import drafts
from prefect_digest.ledger.runs import runs
from prefect_digest.running.calls import folder_of
from prefect_digest.tools.output import Output

RUNS_WITH_FILES = 3
RUNS_WITH_CALLS = 100
NOT_UNDONE = "its change could not be undone"


def _step_folders(ledger: Ledger) -> dict[str, set[str]]:
    """Of all jobs, by the run's id."""
    here = [path.parts[-2:] for path in (ledger.folder / folder_of("")).glob("*/*")]
    shared = storage.names(ledger, folder_of("").rstrip("/")) if storage_block() else []
    folders = defaultdict(set)
    for run_id, step in [*here, *(PurePosixPath(name).parts[1:3] for name in shared)]:
        folders[run_id].add(step)
    return folders


def prune(ledger: Ledger, job: str, keep: Iterable[Output] = (), recent: int = RUNS_WITH_FILES) -> None:
    """Keep the files of these outputs, of the latest runs, and of runs with an open draft or a failed undo.

    The caller holds the job's lock.
    """
    folders = _step_folders(ledger)
    latest = select(runs.c.id).where(runs.c.job == job).order_by(runs.c.started.desc())
    undecided = select(drafts.c.run_id).where(
        drafts.c.job == job, drafts.c.state.in_(["waiting", "approved"])
    )
    not_undone = select(calls.c.run_id).where(calls.c.job == job, calls.c.note.contains(NOT_UNDONE))
    with ledger.writing() as connection:
        live = {
            id for query in (latest.limit(recent), undecided, not_undone) for id in connection.scalars(query)
        }
        spent = set(connection.scalars(latest.where(runs.c.id.in_(folders)))) - live
        # A stale step's files are in an earlier run's folder.
        borrowed = [
            entry.output for entry in where(connection, calls.c.run_id.in_(live), calls.c.status == "stale")
        ]
        remembered = live.union(connection.scalars(latest.limit(RUNS_WITH_CALLS)))
        connection.execute(calls.delete().where(calls.c.job == job, calls.c.run_id.not_in(remembered)))
    needed = {
        PurePosixPath(file).parts[1:3] for each in (*keep, *borrowed) if each for file in each.all_files
    }
    for run_id in spent:
        steps = {step for step in folders[run_id] if (run_id, step) not in needed}
        for step in [""] if steps == folders[run_id] else steps:
            storage.remove(ledger, f"{folder_of(run_id)}/{step}".rstrip("/"))
