"""What tells this ledger from any other, and where its files are."""

from sqlalchemy import Column, Connection, Table, Text, select

from prefect_digest.ledger.schema import metadata

# One row, made with the table.
identity = Table(
    "identity",
    metadata,
    Column("id", Text, primary_key=True),
    Column("storage", Text, nullable=False),
)


def ledger_id(connection: Connection) -> str:
    return str(connection.execute(select(identity.c.id)).scalar_one())


def block_of(connection: Connection) -> str:
    """The block that holds the reports and step outputs. Empty if the state folder does."""
    return str(connection.execute(select(identity.c.storage)).scalar_one())


def set_block(connection: Connection, name: str) -> None:
    connection.execute(identity.update().values(storage=name))
