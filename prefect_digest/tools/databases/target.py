"""One table of SQLite or PostgreSQL, within a transaction.

Rows are first staged in a temporary table with the target's own column types. So the database converts,
rounds and compares each value just as it would store it. Names are quoted, and values are always bound.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from sqlalchemy import Connection, CursorResult, Float, Numeric, inspect
from sqlalchemy.exc import SAWarning
from sqlalchemy.types import NullType

from prefect_digest.batching import batches
from prefect_digest.secrets import redact
from prefect_digest.sources.database import forbid_writes, limit_time, spelling_of
from prefect_digest.tools.context import Context
from prefect_digest.tools.databases.reaching import STOPPABLE, InDatabase, opened
from prefect_digest.tools.databases.values import converter_for
from prefect_digest.tools.errors import ToolError

Purpose = Literal["read", "plan", "add", "change"]
BATCH_ROWS = 2000
_ROWID = "rowid"


@contextmanager
def open_target(context: Context, database: InDatabase, name: str, purpose: Purpose) -> Iterator["Target"]:
    """Nothing is kept unless the caller commits."""
    engine = database.engine(context)
    if engine.dialect.name not in STOPPABLE:
        raise ToolError(f"it works on SQLite and PostgreSQL, not {engine.dialect.name}; `query` reads any")
    with opened(context, engine) as connection:
        yield Target(context, connection, name, purpose)


class Target:
    def __init__(self, context: Context, connection: Connection, name: str, purpose: Purpose) -> None:
        self.context, self.connection, self.label = context, connection, name
        self.is_sqlite = connection.dialect.name == "sqlite"
        self.placeholder = "?" if self.is_sqlite else "%s"
        self._prefix, self._numbers = f"digest_{uuid4().hex[:8]}", count()
        with warnings.catch_warnings(action="ignore", category=SAWarning):  # Of types that it does not know.
            self._reflect(name, purpose)
        self._begin(purpose)

    def _reflect(self, typed: str, purpose: Purpose) -> None:
        inspector = self._inspector = inspect(self.connection)

        def names_in(schema: str | None) -> list[str]:
            names = inspector.get_table_names(schema)
            if purpose == "read":
                names = names + inspector.get_view_names(schema)
                names += [] if self.is_sqlite else inspector.get_materialized_view_names(schema)
            return names

        self.schema, names = None, names_in(None)
        if "." in typed and typed not in names:
            schema, _, typed = typed.partition(".")
            self.schema = spelling_of("schema", schema, inspector.get_schema_names())
            names = names_in(self.schema)
        if not names:
            raise ToolError(f"there is no table '{typed}', nor any other; create it first")
        self.name = spelling_of("table", typed, names)
        self.sql = self.qualified(self.schema, self.name)
        self.columns = {each["name"]: each for each in inspector.get_columns(self.name, self.schema)}
        self.writable = [name for name, column in self.columns.items() if "computed" not in column]
        self.primary_key = inspector.get_pk_constraint(self.name, self.schema)["constrained_columns"]

    def _begin(self, purpose: Purpose) -> None:
        self.connection.rollback()
        limit_time(self.connection, self.context.seconds_left())
        if purpose == "read":
            forbid_writes(self.connection)
        elif self.is_sqlite:
            self.run("PRAGMA foreign_keys = ON")
            self.run("BEGIN" if purpose == "plan" else "BEGIN IMMEDIATE")
        elif purpose == "change":
            # Our writers take turns. Others are not held up; one who changes the same row makes us retry.
            self.run(f"LOCK TABLE {self.sql} IN SHARE UPDATE EXCLUSIVE MODE")

    @property
    def address(self) -> list[Any]:
        """Which table of which database, without credentials."""
        url = self.connection.engine.url
        return [url.host, url.port, url.query.get("host"), url.database, self.schema, self.name]

    @property
    def database(self) -> str:
        """For the approver, to whom its URL is masked."""
        url = self.connection.engine.url
        return redact(
            Path(url.database or "").name
            if self.is_sqlite
            else f"{url.database} at {url.host or 'localhost'}"
        )

    @property
    def identity(self) -> list[str]:
        """The columns that tell one row from every other."""
        if not (self.primary_key or self.is_sqlite):
            raise ToolError(f"the table {self.label} has no primary key, so its rows cannot be told apart")
        return self.primary_key or [_ROWID]

    def named(self, typed: Iterable[str]) -> list[str]:
        names = [spelling_of(f"column of {self.label}", each, self.columns) for each in typed]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ToolError(f"the column '{repeated[0]}' is given twice")
        return names

    def settable(self, typed: Iterable[str]) -> list[str]:
        names = self.named(typed)
        if computed := [name for name in names if name not in self.writable]:
            raise ToolError(f"the database computes the column '{computed[0]}'; leave it out")
        return names

    def type_of(self, name: str) -> Any:
        return self.columns[name]["type"] if name in self.columns else NullType()

    def converted(self, names: Sequence[str], rows: Iterable[Iterable[Any]]) -> Iterator[list[Any]]:
        converters = [converter_for(self.type_of(name), self.is_sqlite) for name in names]
        return ([convert(value) for convert, value in zip(converters, row, strict=True)] for row in rows)

    def referrers(self) -> Iterator[tuple[str, str, Any]]:
        """Each foreign key to this table: the name and SQL of the table that has it, and the key."""
        default = self._inspector.default_schema_name
        for schema in [None] if self.is_sqlite else self._inspector.get_schema_names():
            for (_, table), keys in self._inspector.get_multi_foreign_keys(schema).items():
                for key in keys:
                    is_same = (
                        key["referred_table"].lower() == self.name.lower()
                        if self.is_sqlite
                        else (
                            (key["referred_schema"] or default, key["referred_table"])
                            == (self.schema or default, self.name)
                        )
                    )
                    if is_same:
                        yield table, self.qualified(schema, table), key

    # Pieces of SQL. The target is always `t`.

    def quoted(self, name: str) -> str:
        return self.connection.dialect.identifier_preparer.quote_identifier(name)

    def qualified(self, schema: str | None, name: str) -> str:
        return ".".join(map(self.quoted, filter(None, [schema, name])))

    def listed(self, names: Iterable[str], alias: str = "") -> str:
        return ", ".join(f"{alias}{'.' if alias else ''}{self.quoted(name)}" for name in names)

    def selected(self, names: Iterable[str], alias: str = "t") -> str:
        return ", ".join(f"{alias}.{name} AS {name}" for name in map(self.quoted, names))

    def exact(self, names: Iterable[str], alias: str) -> str:
        """Values in a form that the database reads back unchanged, whatever their type."""
        cast = "" if self.is_sqlite else "::text"
        return ", ".join(f"{alias}.{self.quoted(name)}{cast}" for name in names)

    def matching(self, key: Iterable[str], one: str, other: str) -> str:
        return " AND ".join(f"{one}.{name} = {other}.{name}" for name in map(self.quoted, key))

    def differing(self, names: Iterable[str], one: str, other: str) -> str:
        def test(name: str) -> str:
            left, right = f"{one}.{self.quoted(name)}", f"{other}.{self.quoted(name)}"
            if self.is_sqlite:
                return f"{left} IS NOT {right} COLLATE BINARY"
            # Some types, such as json, have no equality, and that of others ignores case.
            cast = "" if isinstance(self.type_of(name), Numeric | Float) else "::text"
            return f"{left}{cast} IS DISTINCT FROM {right}{cast}"

        return f"({' OR '.join(map(test, names)) or '1 = 0'})"

    def verb(self, verb: Literal["INSERT", "UPDATE"]) -> str:
        """A SQLite table may be declared to settle a conflict by deleting or ignoring rows."""
        return f"{verb} OR ABORT" if self.is_sqlite else verb

    # Statements.

    def run(self, sql: str, values: Sequence[Any] = ()) -> CursorResult[Any]:
        self.context.seconds_left()
        return self.connection.exec_driver_sql(sql, tuple(values))

    def count(self, source: str, values: Sequence[Any] = ()) -> int:
        return int(self.run(f"SELECT count(*) FROM {source}", values).scalar_one())

    def batches(self, select: str) -> Iterator[list[list[Any]]]:
        options = {"stream_results": True}
        with self.connection.exec_driver_sql(select, execution_options=options) as result:
            for batch in result.partitions(BATCH_ROWS):
                self.context.seconds_left()
                yield list(map(list, batch))

    def keep(self, select: str, key: Sequence[str] = (), values: Sequence[Any] = ()) -> str:
        """The name of a temporary table of these rows."""
        name = f"{self._prefix}_{next(self._numbers)}"
        ending = "" if self.is_sqlite else "ON COMMIT DROP"
        self.run(f"CREATE TEMPORARY TABLE {name} {ending} AS {select}", values)
        self._prepare(name, key)
        return name

    def stage(self, names: Sequence[str], key: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
        """The name of a temporary table of these rows, which are ready for the driver."""
        name = self.keep(f"SELECT {self.selected(names)} FROM {self.sql} t WHERE 1 = 0")
        if self.connection.dialect.driver == "psycopg":
            driver: Any = self.connection.connection.driver_connection
            with driver.cursor() as cursor, cursor.copy(f"COPY {name} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            insert = f"INSERT INTO {name} VALUES ({', '.join([self.placeholder] * len(names))})"
            for batch in batches(map(tuple, rows), BATCH_ROWS):
                self.context.seconds_left()
                self.connection.exec_driver_sql(insert, batch)
        self._prepare(name, key)
        return name

    def _prepare(self, name: str, key: Sequence[str]) -> None:
        """So that a join on the key stays linear, whatever plan the database picks."""
        if key:
            self.run(f"CREATE INDEX {name}_key ON {name} ({self.listed(key)})")
        if key and not self.is_sqlite:
            self.run(f"ANALYZE {name} ({self.listed(key)})")

    def update_from(self, source: str, key: Sequence[str], names: Sequence[str]) -> int:
        """Copy columns from the rows of `source` that have the same key."""
        changes = ", ".join(f"{name} = s.{name}" for name in map(self.quoted, names))
        return self.run(
            f"{self.verb('UPDATE')} {self.sql} AS t SET {changes} FROM {source} s"
            f" WHERE {self.matching(key, 't', 's')}"
        ).rowcount

    def among(self, source: str, key: Sequence[str]) -> str:
        return f"({self.listed(key, 't')}) IN (SELECT {self.listed(key, 's')} FROM {source} s)"

    def rows_among(self, source: str, key: Sequence[str]) -> str:
        return f"{self.sql} AS t WHERE {self.among(source, key)}"
