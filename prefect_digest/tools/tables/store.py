"""Tables on disk as Parquet, and the DuckDB connection that works on them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import duckdb

from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Table


@contextmanager
def connect(context: Context) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection of bounded memory, interrupted at the deadline, with each input table as a view."""
    settings: dict[str, Any] = {
        "memory_limit": "400MB",
        "temp_directory": str(context.path(context.new_file(".spill"))),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    with duckdb.connect(config=settings) as connection, context.stopping(connection.interrupt):
        for name, table in context.tables.items():
            connection.read_parquet(str(context.path(table.file))).create_view(name)
        yield connection


def save(context: Context, relation: duckdb.DuckDBPyRelation) -> Table:
    file = context.new_file(".parquet")
    relation.write_parquet(str(context.path(file)))
    with duckdb.connect() as connection:
        rows = len(connection.read_parquet(str(context.path(file))))
    return Table(
        file=file, rows=rows, columns=dict(zip(relation.columns, map(str, relation.types), strict=True))
    )


def save_rows(context: Context, rows: Iterable[Mapping[str, Any]]) -> Table:
    """Python rows as a table, without holding them all in memory."""
    lines = context.path(context.new_file(".jsonl"))
    try:
        with lines.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(dict(row), default=str) + "\n" for row in rows)
        with connect(context) as connection:
            return save(context, connection.read_json(str(lines), sample_size=-1))
    finally:
        lines.unlink(missing_ok=True)


def read_rows(context: Context, table: Table) -> Iterator[dict[str, Any]]:
    with connect(context) as connection:
        relation = connection.read_parquet(str(context.path(table.file)))
        names = relation.columns
        yield from (dict(zip(names, row, strict=True)) for row in relation.iter_rows())
