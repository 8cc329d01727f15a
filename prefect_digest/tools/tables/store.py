"""Tables on disk as Parquet, and the DuckDB connection that works on them."""

import math
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from threading import Event
from typing import Any

import duckdb

from prefect_digest.records import Cell
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import TimedOut, ToolError
from prefect_digest.tools.exhibits import as_cell
from prefect_digest.tools.output import Table
from prefect_digest.tools.tables import engine
from prefect_digest.tools.tables.names import UNTYPED, literal, path_literal, quoted
from prefect_digest.tools.tables.staging import Stage

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation
_GROUP_BYTES = 8 * 2**20
_NO_COLUMNS = "(no columns)"  # Parquet needs one.


def scan(file: Path) -> str:
    """SQL for a Parquet file. Nothing in its path is a pattern or a partition."""
    return f"read_parquet({path_literal(file)}, hive_partitioning = false)"


@contextmanager
def _until_deadline(context: Context, connection: Connection) -> Iterator[None]:
    done = Event()

    def interrupt() -> None:
        # Again and again, because one that falls between two statements stops neither.
        with suppress(duckdb.ConnectionException):
            while not done.is_set():
                connection.interrupt()
                done.wait(0.05)

    try:
        with context.stopping(interrupt):
            yield
    finally:
        done.set()


@contextmanager
def session(context: Context, on: engine.Engine, views: Mapping[str, Path]) -> Iterator[Connection]:
    """A connection in the job's time zone that stops at the deadline, and fails with a `ToolError`."""
    setup = [f"SET TimeZone = {literal(context.job.timezone)}"]
    setup += [f"CREATE TEMP VIEW {quoted(name)} AS FROM {scan(file)}" for name, file in views.items()]
    try:
        with on.database.cursor() as connection, _until_deadline(context, connection):
            connection.execute(";".join(setup))
            yield connection
    except duckdb.InterruptException:
        raise TimedOut.after(context.timeout) from None
    except duckdb.Error as error:
        raise ToolError(engine.cause(error)) from None


@contextmanager
def connect(context: Context, tables: Mapping[str, Table] | None = None) -> Iterator[Connection]:
    """A `session` with each of `tables`, or else each input, as a view.

    Steps share the database behind it, so make only TEMP tables and change no global setting.
    """
    chosen = context.tables if tables is None else tables
    views = {name: file_of(context, table) for name, table in chosen.items()}
    with session(context, engine.shared(context.root), views) as connection:
        yield connection


def file_of(context: Context, table: Table) -> Path:
    if not (file := context.path(table.file)).is_file():
        raise ToolError(f"an earlier step's table is no longer at {file}")
    return file


def bytes_a_row(context: Context, tables: Iterable[Table]) -> float:
    """About how much memory a row made of theirs takes, were they packed to a quarter."""
    return sum(4 * file_of(context, table).stat().st_size / table.rows for table in tables if table.rows)


def write(relation: Relation, file: Path, row_bytes: float) -> None:
    # A group of rows is written from memory, so long rows go in smaller groups.
    size = min(122_880, max(2048, int(_GROUP_BYTES / (row_bytes or 1))))
    # A sum of integers is a HUGEINT, which Parquet would round to a float.
    if not any("HUGEINT" in str(each) for each in relation.types):
        return relation.write_parquet(str(file), row_group_size=size)
    try:
        return _narrowed(relation, "BIGINT").write_parquet(str(file), row_group_size=size)
    except duckdb.ConversionException:
        return _narrowed(relation, "DECIMAL(38,0)").write_parquet(str(file), row_group_size=size)


def _narrowed(relation: Relation, integer: str) -> Relation:
    casts = {"HUGEINT": f"::{integer}", "UHUGEINT": f"::{integer}"}
    return relation.project(
        ", ".join(
            f"#{place}{casts.get(str(sql_type), '')} AS {quoted(name)}"
            for place, (name, sql_type) in enumerate(zip(relation.columns, relation.types, strict=True), 1)
        )
    )


def describe(context: Context, file: str) -> Table:
    """The table in one of the step's files, as a later step will read it."""
    path = path_literal(context.path(file))
    with engine.shared(context.root).database.cursor() as connection:
        stored = connection.sql(f"FROM {scan(context.path(file))}")
        columns = dict(zip(stored.columns, map(str, stored.types), strict=True))
        columns.pop(_NO_COLUMNS, None)
        [(rows,)] = connection.execute(f"SELECT num_rows FROM parquet_file_metadata({path})").fetchall()
        return Table(file=file, rows=rows, columns=columns)


def save(context: Context, relation: Relation, row_bytes: float | None = None) -> Table:
    """`row_bytes` is about how long a row is. Left out: as long as the inputs' rows."""
    context.seconds_left()
    file = context.new_file(".parquet")
    if row_bytes is None:
        row_bytes = bytes_a_row(context, context.tables.values()) or 400
    write(relation, context.path(file), row_bytes)
    return describe(context, file)


def link(file: Path, to: Path) -> Path:
    try:
        to.hardlink_to(file)
    except OSError:  # Not every file system has links.
        shutil.copyfile(file, to)
    return to


def adopt(context: Context, table: Table) -> Table:
    """An input as this step's own, so that it lasts as long as this step's output does."""
    file = context.new_file(".parquet")
    link(file_of(context, table), context.path(file))
    return table.model_copy(update={"file": file})


@contextmanager
def scratch_file(context: Context, suffix: str) -> Iterator[Path]:
    file = context.path(context.new_file(suffix))
    try:
        yield file
    finally:
        file.unlink(missing_ok=True)


def last_types(context: Context) -> dict[str, str]:
    """For a column that has no value today to tell its type by."""
    return context.previous.table.columns if context.previous and context.previous.table else {}


def save_rows(context: Context, rows: Iterable[Mapping[str, Any]], columns: Collection[str] = ()) -> Table:
    """Python rows as a table, without holding them all in memory. Each value keeps its type.

    `columns` are there even if no row has them, and may map to the types that an empty table should have.
    With no rows and none given, the last run's columns stand, so that later steps still work.
    """
    with scratch_file(context, ".json") as file:
        return save_staged(context, Stage(file, columns), rows, columns)


def save_staged(
    context: Context, stage: Stage, rows: Iterable[Mapping[str, Any]], columns: Collection[str] = ()
) -> Table:
    """`save_rows`, for a caller that wants to ask the stage what the columns held."""
    stage.write(rows, context.seconds_left)
    last = last_types(context)
    if stage.columns and stage.rows:
        query = stage.query(last)
    else:
        last = {**last, **columns} if isinstance(columns, Mapping) else last
        types = {name: last.get(name, UNTYPED) for name in stage.names() or last} or {_NO_COLUMNS: UNTYPED}
        nulls = ", ".join(f"NULL::{sql_type} AS {quoted(name)}" for name, sql_type in types.items())
        query = f"SELECT {nulls} FROM range({stage.rows})"
    with engine.taking_turns(context, stage.rows), connect(context, {}) as connection:
        return save(context, connection.sql(query), stage.file.stat().st_size / (stage.rows or 1))


def read_rows(context: Context, table: Table) -> Iterator[dict[str, Any]]:
    with connect(context, {}) as connection:
        connection.execute(f"FROM {scan(file_of(context, table))}")
        while batch := connection.fetchmany(2048):
            context.seconds_left()
            yield from (dict(zip(table.columns, row, strict=False)) for row in batch)


def _as_value(value: object, context: Context) -> Cell:
    """For a condition, where a number must stay one."""
    match value:
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case float() if not math.isfinite(value):
            return None
    return as_cell(value, context.job.zone)


def values_of(context: Context, table: Table) -> dict[str, Cell]:
    """A table of one row gives its columns as names for conditions."""
    if table.rows != 1:
        return {}
    [row] = read_rows(context, table)
    return {name: _as_value(value, context) for name, value in row.items()}
