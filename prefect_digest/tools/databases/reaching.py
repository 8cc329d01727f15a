"""The arguments that name a database, and a connection to it that ends at the deadline."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from prefect_digest.jobs.blocks import BlockName
from prefect_digest.jobs.fields import Secret
from prefect_digest.jobs.spec import Spec
from prefect_digest.tools.context import Context

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

DATABASE = ("url", "connector")
STOPPABLE = {"sqlite", "postgresql"}
"""The databases whose work can be ended from outside."""


def _with_block_type(written: Any) -> Any:
    return f"sqlalchemy-connector/{written}" if isinstance(written, str) and "/" not in written else written


class InDatabase(Spec):
    url: Secret | None = None
    """A SQLAlchemy URL, such as sqlite:///shop.db or ${DATABASE_URL}."""
    connector: Annotated[BlockName, BeforeValidator(_with_block_type)] | None = None
    """In place of a URL, the name of a SQLAlchemy Connector block."""

    @model_validator(mode="after")
    def _has_one_database(self) -> Self:
        if bool(self.url) == bool(self.connector):
            raise ValueError("give either a 'url' or a 'connector'")
        return self

    def engine(self, context: Context) -> "Engine":
        from prefect_digest.sources.database import engine_for

        url = self.url.get_secret_value() if self.url else None
        return engine_for(url, self.connector, context.seconds_left(), context.job.folder)


@contextmanager
def opened(context: Context, engine: "Engine") -> Iterator["Connection"]:
    from prefect_digest.sources.database import connected, limit_time

    with connected(engine) as connection:
        driver: Any = connection.connection.driver_connection

        def hang_up() -> None:
            """Works on a server that has frozen too. One that has not ends the statement by its own limit."""
            if engine.dialect.name == "postgresql":
                with (
                    suppress(OSError, engine.dialect.loaded_dbapi.Error),
                    socket.socket(fileno=os.dup(driver.fileno())) as line,
                ):
                    line.shutdown(socket.SHUT_RDWR)

        with context.stopping(hang_up):
            limit_time(connection, context.seconds_left())
            yield connection
