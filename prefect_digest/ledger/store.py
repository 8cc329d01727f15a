"""The ledger's transactions and locks."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, Select, Table, func, select, text
from sqlalchemy.exc import DBAPIError, OperationalError

from prefect_digest.batching import batches
from prefect_digest.errors import LedgerUnavailable

MOST_BOUND = 500
"""How many values go into one `IN`."""
# SQLite's other operational errors, such as a missing column, are bugs.
_SQLITE_TROUBLES = ("FULL", "IOERR", "BUSY", "CANTOPEN", "READONLY", "CORRUPT")
_NEXT_TO_NOTHING = 2**20
# A machine that loses power closes no connection. With these, PostgreSQL frees its locks within a minute.
_LOCK_SETTINGS = {
    "tcp_keepalives_idle": "20",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "3",
    "idle_in_transaction_session_timeout": "0",
    "lock_timeout": "0",
    "statement_timeout": "0",
}
_HOLDERS = text("select pid, objid from pg_locks where locktype = 'advisory' and granted")


class Ledger:
    """SQLite or PostgreSQL, safe to use from several threads and processes."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine = engine
        self.folder = folder
        """Where this machine keeps the files that go with the ledger."""
        self._holders: list[tuple[int, int]] = []
        """Each lock that this process holds, as PostgreSQL lists it: its backend, and its key's low half."""

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction. Keep it short and never nest it: SQLite has one writer at a time."""
        with self._explained(), self.engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                # Waiting for the write lock up front avoids a failed upgrade from a read.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._check_locks(connection)
            yield connection

    def _check_locks(self, connection: Connection) -> None:
        """A restart of PostgreSQL frees every lock. Another run may have ours, so we must write no more."""
        if ours := set(self._holders):
            lost = ours - {(row.pid, row.objid) for row in connection.execute(_HOLDERS)}
            # Another thread may have released one meanwhile.
            if lost.intersection(self._holders):
                raise LedgerUnavailable(
                    "the ledger's database was restarted, or the connection to it was cut; run it again"
                )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            if self.engine.dialect.name != "sqlite":
                if isinstance(error, OperationalError) or error.connection_invalidated:
                    raise LedgerUnavailable(
                        f"the ledger's database failed ({reason}); try again once it is back"
                    ) from None
            elif any(name in getattr(error.orig, "sqlite_errorname", "") for name in _SQLITE_TROUBLES):
                is_full = shutil.disk_usage(self.folder).free < _NEXT_TO_NOTHING
                remedy = "its disk is full: make room and try again" if is_full else reason
                raise LedgerUnavailable(
                    f"the ledger {self.engine.url.database} cannot be used; {remedy}"
                ) from None
            raise

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        """Exclude all other users of this ledger. Yields whether it is held; a killed holder frees it."""
        digest = hashlib.sha256(name.encode()).digest()[:8]
        take = self._file_lock if self.engine.dialect.name == "sqlite" else self._advisory_lock
        with take(digest, wait) as held:
            yield held

    @contextmanager
    def _file_lock(self, digest: bytes, wait: bool) -> Iterator[bool]:
        lock = FileLock(self.folder / "locks" / digest.hex())
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    @contextmanager
    def _advisory_lock(self, digest: bytes, wait: bool) -> Iterator[bool]:
        key = int.from_bytes(digest, signed=True)
        take = func.pg_advisory_xact_lock if wait else func.pg_try_advisory_xact_lock
        settings = [func.set_config(name, value, True) for name, value in _LOCK_SETTINGS.items()]
        with ExitStack() as stack:
            with self._explained():
                connection = stack.enter_context(self.engine.connect())
                backend: int = connection.execute(select(func.pg_backend_pid(), *settings)).one()[0]
                held = connection.scalar(select(take(key))) is not False
            if not held:
                yield False
                return
            self._holders.append(holder := (backend, key % 2**32))
            try:
                yield True
            finally:
                self._holders.remove(holder)
                with suppress(DBAPIError):  # A lock that was lost needs no freeing.
                    connection.rollback()


def dialect_insert(connection: Connection, table: Table) -> Any:
    """An insert that can say what to do on a conflict."""
    return _insert(connection.dialect.name, table)


def _insert(dialect: str, table: Table) -> Any:
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows that all give the same columns, overwriting those columns where the key exists."""
    if rows:
        connection.execute(_upserting(connection.dialect.name, table, tuple(rows[0])), rows)


@cache
def _upserting(dialect: str, table: Table, columns: tuple[str, ...]) -> Any:
    statement = _insert(dialect, table)
    keys = [column.name for column in table.primary_key]
    if changes := {name: statement.excluded[name] for name in columns if name not in keys}:
        return statement.on_conflict_do_update(index_elements=keys, set_=changes)
    return statement.on_conflict_do_nothing()


def insert_missing(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(dialect_insert(connection, table).on_conflict_do_nothing(), rows)


def rows_among(connection: Connection, query: Select[Any], column: Any, values: Iterable[Any]) -> list[Any]:
    """The rows of `query` whose `column` is one of `values`, however many those are."""
    queries = (query.where(column.in_(batch)) for batch in batches(values, MOST_BOUND))
    return [row for each in queries for row in connection.execute(each)]
