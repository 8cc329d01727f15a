"""The files in the storage block, which itself can only read and write."""

from collections.abc import Iterable

from sqlalchemy import Column, ColumnElement, Connection, Table, Text, select

from prefect_digest.ledger.schema import metadata
from prefect_digest.ledger.store import upsert

stored_files = Table(
    "stored_files",
    metadata,
    # The first two parts of its name, such as reports/JOB or outputs/RUN, so that a listing uses the index.
    Column("folder", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
)


def _folder_of(name: str) -> str:
    return "/".join(name.split("/")[:2])


def _named(name: str) -> ColumnElement[bool]:
    return (stored_files.c.folder == _folder_of(name)) & (stored_files.c.name == name)


def digest_of(connection: Connection, name: str) -> str | None:
    digest: str | None = connection.scalar(select(stored_files.c.digest).where(_named(name)))
    return digest


def under(connection: Connection, folder: str) -> list[str]:
    """The names at any depth in a folder."""
    query = select(stored_files.c.name).where(stored_files.c.name.startswith(f"{folder}/", autoescape=True))
    if "/" in folder:
        query = query.where(stored_files.c.folder == _folder_of(folder))
    return list(connection.scalars(query))


def add(connection: Connection, name: str, digest: str) -> None:
    upsert(connection, stored_files, [{"folder": _folder_of(name), "name": name, "digest": digest}])


def drop(connection: Connection, names: Iterable[str]) -> None:
    for name in names:
        connection.execute(stored_files.delete().where(_named(name)))
