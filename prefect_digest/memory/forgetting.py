"""Forgetting a conclusion, a reader or a whole job."""

from sqlalchemy import Connection, select

from prefect_digest.errors import NotFound
from prefect_digest.ledger import Ledger, progress, runs
from prefect_digest.ledger.memories import feedback, memories, preferences, shares, spaces
from prefect_digest.ledger.stories import articles, entries, marks
from prefect_digest.memory.index import remove_unused
from prefect_digest.memory.upkeep import note_removed


def forget_conclusion(ledger: Ledger, job: str, reader: str, id: str) -> None:
    visible = select(spaces.c.id).where(spaces.c.job == job, spaces.c.reader.in_(["", reader]))
    with ledger.writing() as connection:
        deleted = memories.delete().where(memories.c.space.in_(visible), memories.c.id == id)
        touched = connection.scalars(deleted.returning(memories.c.space)).all()
        if not touched:
            raise NotFound(f"the job {job} has no conclusion {id}; `memory search` shows their ids")
        for space in touched:
            note_removed(connection, space, 1)


def _delete_stored(connection: Connection, job: str, reader: str | None) -> int:
    deleted = 0
    for table in (feedback, preferences, spaces):
        owned = [table.c.job == job, *([] if reader is None else [table.c.reader == reader])]
        if table is spaces:
            connection.execute(
                memories.delete().where(memories.c.space.in_(select(spaces.c.id).where(*owned)))
            )
        deleted += connection.execute(table.delete().where(*owned)).rowcount
    return deleted


def forget_reader(ledger: Ledger, job: str, reader: str) -> None:
    with ledger.writing() as connection:
        if not (reader.strip() and _delete_stored(connection, job, reader.strip())):
            raise NotFound(f"the job {job} has no reader '{reader}'; `memory stats` lists its readers")
    remove_unused(ledger)


def forget_job(ledger: Ledger, job: str) -> None:
    """Its next run is as its first. Its history and report files stay."""
    from prefect_digest.delivery.gate import withdraw_waiting
    from prefect_digest.jobs.registry import job_lock
    from prefect_digest.sources.collect import forget as forget_cursors

    with job_lock(ledger, job):
        withdraw_waiting(ledger, job)
        with ledger.writing() as connection:
            _delete_stored(connection, job, None)
            for table in (marks, articles, entries, shares):
                connection.execute(table.delete().where(table.c.job == job))
            forget_cursors(connection, job)
            progress.forget(connection, job)
            # The next run would go on with a killed one, whose steps read from the forgotten cursors.
            for last in runs.latest(connection, job, 1):
                if last.status in ("running", "crashed"):
                    runs.update(connection, last.id, status="failed", summary="Stopped, and then forgotten.")
    remove_unused(ledger)
