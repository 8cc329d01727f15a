"""Finding the ledger's database, and bringing it to this version's format."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from prefect_digest.errors import DigestError, MissingExtra
from prefect_digest.home import home
from prefect_digest.jobs.blocks import load_block
from prefect_digest.ledger.store import Ledger
from prefect_digest.secrets import conceal

# Not Alembic's default, which Prefect's own tables in the same database would use.
VERSION_TABLE = "digest_version"
_MIGRATIONS = Path(__file__).with_name("migrations")
# By default, a database whose machine has gone is waited for without end.
_PATIENCE = {"connect_timeout": 20, "keepalives_idle": 20, "keepalives_interval": 10, "keepalives_count": 3}


def open_ledger() -> Ledger:
    """The ledger that `PREFECT_DIGEST_LEDGER` names, or else the SQLite file in the state folder."""
    return _open(home(), os.environ.get("PREFECT_DIGEST_LEDGER", "").strip())


def open_file(path: Path) -> Ledger:
    """A SQLite ledger that is not this machine's own, such as the one in a backup."""
    return _up_to_date(Ledger(_sqlite(path), path.parent))


@cache
def _open(folder: Path, named: str) -> Ledger:
    from prefect_digest import storage

    ledger = _up_to_date(Ledger(_postgres(named) if named else _sqlite(folder / "ledger.db"), folder))
    storage.attach(ledger)
    return ledger


def _up_to_date(ledger: Ledger) -> Ledger:
    try:
        if _version(ledger) != _versions()[-1]:
            _migrate(ledger)
    except DBAPIError as error:
        is_file = ledger.engine.dialect.name == "sqlite"
        place = ledger.engine.url.database if is_file else "that PREFECT_DIGEST_LEDGER names"
        reason = str(error.orig).partition("\n")[0]
        remedy = "; give it a database of its own" if "already exists" in reason else ""
        raise DigestError(f"the ledger {place} cannot be opened: {reason}{remedy}") from None
    return ledger


def _sqlite(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)), connect_args={"timeout": 60}, max_overflow=-1
    )
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA foreign_keys=ON"))
    return engine


def _postgres(url_or_block: str) -> Engine:
    url, options = _connector(url_or_block) if "://" not in url_or_block else (url_or_block, {})
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise DigestError("PREFECT_DIGEST_LEDGER holds a malformed URL") from None
    if parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise DigestError("PREFECT_DIGEST_LEDGER must name a PostgreSQL database; unset it for SQLite")
    conceal(parsed.password or "")
    try:
        # Each lock that is held keeps a connection, so the pool must not be what a run waits for.
        return create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            connect_args={name: value for name, value in _PATIENCE.items() if name not in parsed.query}
            | options,
            max_overflow=-1,
            pool_pre_ping=True,
        )
    except ImportError:
        raise MissingExtra("A ledger in PostgreSQL", "postgres") from None


def _connector(name: str) -> tuple[URL | str, dict[str, Any]]:
    from prefect_sqlalchemy import ConnectionComponents, SqlAlchemyConnector

    block = load_block(name if "/" in name else f"sqlalchemy-connector/{name}")
    if not isinstance(block, SqlAlchemyConnector):
        raise DigestError(f"PREFECT_DIGEST_LEDGER: {name} is not a SQLAlchemy Connector block")
    info = block.connection_info
    url = info.create_url() if isinstance(info, ConnectionComponents) else str(info)
    return url, block.connect_args or {}


def _versions() -> list[str]:
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def _version(ledger: Ledger) -> str | None:
    with ledger.reading() as connection:
        if not inspect(connection).has_table(VERSION_TABLE):
            return None
        version: str | None = connection.scalar(text(f"select version_num from {VERSION_TABLE}"))
    if version and version not in _versions():
        raise DigestError(
            f"the ledger was written by a newer prefect-digest (format {version}); upgrade this one"
        )
    return version


def _migrate(ledger: Ledger) -> None:
    """In one transaction, so that a kill leaves the ledger as it was."""
    with ledger.lock("schema"):
        if ledger.engine.dialect.name == "sqlite":
            with ledger.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with ledger.writing() as connection:
            if inspect(connection).has_table(VERSION_TABLE):
                upgrade(connection)
            else:
                _create(connection)


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _create(connection: Connection) -> None:
    """What `upgrade` makes of an empty database, several times sooner."""
    from prefect_digest.ledger.identity import identity
    from prefect_digest.ledger.tables import all_tables

    all_tables().create_all(connection, checkfirst=False)
    connection.execute(identity.insert().values(id=uuid4().hex[:12], storage=""))
    connection.execute(text(f"create table {VERSION_TABLE} (version_num varchar(32) not null primary key)"))
    connection.execute(text(f"insert into {VERSION_TABLE} values (:last)"), {"last": _versions()[-1]})
