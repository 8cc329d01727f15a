"""Copying one ledger into another, on either database, as it stood at one moment."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, func, select

from prefect_digest.ledger.fetches import fetch_cache
from prefect_digest.ledger.files import stored_files
from prefect_digest.ledger.store import Ledger
from prefect_digest.ledger.tables import all_tables

_BATCH = 200


@contextmanager
def snapshot(ledger: Ledger) -> Iterator[Connection]:
    """A connection that sees nothing committed after its first read, and holds no writer up."""
    with ledger.reading() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield connection


def copy_rows(source: Connection, target: Connection) -> None:
    """Replace the target's rows. Fetched pages can be fetched again, and its files are its own affair."""
    tables = [table for table in all_tables().sorted_tables if table not in (fetch_cache, stored_files)]
    for table in reversed(tables):
        target.execute(table.delete())
    for table in tables:
        rows = source.execute(select(table), execution_options={"yield_per": _BATCH})
        for batch in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in batch])
        counter = table.autoincrement_column
        if counter is not None and target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, counter.name)
            target.execute(select(func.setval(sequence, func.coalesce(func.max(counter), 0) + 1, False)))
