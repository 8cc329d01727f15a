"""Reaching a user's database, and running a query there so that it cannot write."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Connection,
    Engine,
    NullPool,
    bindparam,
    column,
    create_engine,
    event,
    literal_column,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from prefect_digest.errors import MissingExtra, MissingSecret
from prefect_digest.jobs.blocks import load_block
from prefect_digest.jobs.spec import unknown
from prefect_digest.secrets import conceal, redact
from prefect_digest.sources import limits
from prefect_digest.sources.errors import SourceError, Unavailable
from prefect_digest.sources.statements import with_other_colons_escaped
from prefect_digest.sources.threads import loading_blocks

# Lost connections, deadlocks and conflicts, a lack of resources, a lock not had, and a shutdown.
_PASSING_STATES = ("08", "40", "53", "55P03", "57P")
_FINAL_REFUSAL = re.compile(r"authentication|password|does not exist|pg_hba|permission denied|invalid")


def read_rows(
    url: str | None, block: str | None, query: str, cursor: str | None, after: Any, seconds: float
) -> list[dict[str, Any]]:
    """At most one row past the limit: up the cursor from `after`, or else down from the newest."""
    statement = as_subquery(query, {})
    with connected(engine_for(url, block, seconds)) as connection:
        limit_time(connection, seconds)
        forbid_writes(connection)
        if cursor:
            order = checked_column(connection, statement, {}, cursor)
            # Rows that tie with the last one read may have come after it.
            statement = (
                statement.where(order.is_not(None)).order_by(order.desc())
                if after is None
                else statement.where(order >= after).order_by(order)
            )
        return [dict(row) for row in connection.execute(statement.limit(limits.ENTRIES + 1)).mappings()]


def as_subquery(query: str, parameters: Mapping[str, Any]) -> Any:
    """There it can be nothing but one SELECT. The line break ends a trailing comment."""
    lists: list[Any] = [
        bindparam(name, expanding=True) for name, value in parameters.items() if isinstance(value, list)
    ]
    written = text(with_other_colons_escaped(query, set(parameters)) + "\n").bindparams(*lists)
    return select(literal_column("*")).select_from(written.columns().subquery("source_rows"))


def checked_column(connection: Connection, statement: Any, parameters: Mapping[str, Any], name: str) -> Any:
    """SQLite takes a quoted name that is no column for a string."""
    with connection.execute(statement.limit(0), parameters) as result:
        return column(spelling_of("column", name, list(result.keys())))


def spelling_of(what: str, typed: str, names: Iterable[str]) -> str:
    """The database's own spelling of a name that was typed in any case."""
    names = list(names)
    alike = [typed] if typed in names else [name for name in names if name.lower() == typed.lower()]
    if len(alike) != 1:
        raise SourceError(unknown(what, typed, names))
    return alike[0]


def engine_for(url: str | None, block: str | None, seconds: float, folder: Path | None = None) -> Engine:
    """`folder` is where a relative SQLite path starts."""
    engine = _from_block(block) if block else _from_url(url or "")
    if engine.url.password:
        conceal(engine.url.password)
    if engine.dialect.driver.startswith("psycopg"):

        @event.listens_for(engine, "do_connect")
        def limit_waiting(_dialect: Any, _record: Any, _arguments: Any, options: dict[str, Any]) -> None:
            options.setdefault("connect_timeout", math.ceil(min(seconds, 30)))

    if engine.dialect.name == "sqlite":
        path = (folder or Path()) / Path(engine.url.database or "").expanduser()
        if not path.is_file():
            raise SourceError(f"no such database file: {path.name}")
        if str(path) != engine.url.database:
            return create_engine(engine.url.set(database=str(path)), poolclass=NullPool)
    return engine


@contextmanager
def connected(engine: Engine) -> Iterator[Connection]:
    """Commits nothing unasked, and raises the database's complaints as `SourceError`."""
    try:
        with engine.connect() as connection:
            if engine.dialect.name == "postgresql":  # A connector may be set to commit each statement.
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
    except (DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
        raise _explained(getattr(error, "orig", error)) from None
    finally:
        engine.dispose()


def _explained(error: Exception) -> SourceError:
    message = redact(str(error).partition("\n")[0])
    diagnosis = getattr(error, "diag", None)
    if place := re.match(r"COPY \S+, line (\d+), column ([^:]+)", getattr(diagnosis, "context", None) or ""):
        message += f" (row {place[1]}, column {place[2]})"
    if state := getattr(diagnosis, "sqlstate", None):
        may_pass = state.startswith(_PASSING_STATES)
    elif hasattr(error, "sqlite_errorname"):
        may_pass = error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
    else:
        may_pass = "connect" in message.lower() and not _FINAL_REFUSAL.search(message)
    return Unavailable(message) if may_pass else SourceError(message)


def _from_url(written: str) -> Engine:
    try:
        url = make_url(written)
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, poolclass=NullPool)
    except (ArgumentError, ValueError):
        raise SourceError("its 'url' is not a database URL such as sqlite:///shop.db") from None
    except ModuleNotFoundError as error:
        if error.name == "psycopg":
            raise MissingExtra("PostgreSQL", "postgres") from None
        raise SourceError(f"the database driver {error.name} is not installed") from None


def _from_block(name: str) -> Engine:
    with loading_blocks:
        import prefect_sqlalchemy

        connector = load_block(name)
    if not isinstance(connector, prefect_sqlalchemy.SqlAlchemyConnector):
        raise MissingSecret(f"the block {name} is not a SQLAlchemy connector with a synchronous driver")
    engine: Engine = connector.get_engine()
    return engine


def limit_time(connection: Connection, seconds: float) -> None:
    """Have the database stop work that takes longer, waits for locks included."""
    milliseconds = min(math.ceil(seconds * 1000), 2**31 - 1)
    match connection.dialect.name:
        case "sqlite":
            deadline = time.monotonic() + seconds
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {min(milliseconds, 30_000)}")
            driver: Any = connection.connection.driver_connection
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        case "postgresql":
            connection.exec_driver_sql(f"SET LOCAL statement_timeout = {milliseconds}")


def forbid_writes(connection: Connection) -> None:
    match connection.dialect.name:
        case "sqlite":
            connection.exec_driver_sql("PRAGMA query_only = ON")
        case "postgresql" | "mysql" | "mariadb" | "oracle":
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
