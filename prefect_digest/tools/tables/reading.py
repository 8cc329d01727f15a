"""`read_table`: a file as people save it, as a table with types. What is not certain is an error."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator

from prefect_digest.batching import batches
from prefect_digest.jobs.fields import JobPath
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import CutOff, PassingError, TimedOut, ToolError
from prefect_digest.tools.isolation import run_apart
from prefect_digest.tools.output import Output, Table
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tables import (
    converting,
    delimited,
    engine,
    interpreting,
    layout,
    shapes,
    staging,
    store,
    totals,
)
from prefect_digest.tools.tables.fields import Format, filled_in, format_of
from prefect_digest.tools.tables.interpreting import Column
from prefect_digest.tools.tables.names import column_named
from prefect_digest.tools.tables.numbers import LONGEST_EXACT_FRACTION
from prefect_digest.tools.tool import tool

_SIGNATURES = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1": "parquet"}


def _no_address(written: Any) -> Any:
    if re.match(r"\w{2,}://", str(written)):
        raise ValueError("this is an address, and only files are read; fetch_json reads an API")
    return written


class ReadTable(converting.Typing, layout.Layout, delimited.Dialect):
    mistaken: ClassVar = {
        **dict.fromkeys(("skip_rows", "skiprows", "skip"), "header_row"),
        **{"file": "path", "sep": "delimiter", "separator": "delimiter", "thousands": "decimal"},
        **{"dayfirst": "dates", "day_first": "dates"},
    }

    path: Annotated[JobPath, BeforeValidator(_no_address)]
    """A CSV, TSV, Excel, JSON, JSON-lines or Parquet file."""
    format: Format | None = None
    """Left out: by the file's ending."""
    sheet: str | None = None
    """The name or number of a workbook's sheet, if it has several."""
    records: str | None = None
    """Where a JSON file has its list of rows, such as data.orders, if it has several lists."""


def _format(path: Path, arguments: ReadTable) -> str:
    with path.open("rb") as stream:
        signed = _SIGNATURES.get(stream.read(4))
    named = format_of(path)
    # Many programs give a text file the ending .xls, so that Excel opens it.
    return arguments.format or signed or (named if named and path.suffix.lower() != ".xls" else "csv")


def _stage(context: Context, path: Path, arguments: ReadTable, is_workbook: bool, file: Path) -> layout.Grid:
    grid = layout.Grid()
    if is_workbook:
        from prefect_digest.tools.tables import excel_reading

        numbered = excel_reading.numbered_rows(path, arguments.sheet, arguments, grid)
    else:
        numbered = delimited.numbered_rows(path, arguments, grid)
    rows = layout.body(layout.filled_rows(numbered), arguments, grid)
    grid.longest = staging.write_array(file, (part for part in batches(rows) if context.seconds_left()))
    return grid


def _stage_workbook(context: Context, path: Path, arguments: ReadTable, file: Path) -> layout.Grid:
    """Loading a sheet cannot be interrupted, and one that does not fit in memory ends its process."""
    try:
        grid: layout.Grid = run_apart(context, _stage, path, arguments, True, file)
    except TimedOut:
        raise
    except CutOff:
        raise ToolError("the sheet does not fit in memory; clear any cells far from the table") from None
    return grid


@contextmanager
def _discarding(context: Context, table: Table) -> Iterator[Table]:
    try:
        yield table
    finally:
        context.path(table.file).unlink(missing_ok=True)


def _text_cells(context: Context, grid: layout.Grid, file: Path) -> Table:
    def unguarded(cell: str) -> str:
        """="007" is how a program keeps a spreadsheet from dropping the zeros."""
        return f"""if(starts_with({cell}, '="') AND ends_with({cell}, '"'), {cell}[3:-2], {cell})"""

    places = range(len(grid.names))
    source = staging.scan_array(file, {"r": "VARCHAR[]"}, grid.longest, records=False)
    split = ", ".join(f"r[{place + 3}] AS r{place}" for place in places)
    cells = ", ".join(f"nullif({unguarded(f'r{place}')}, '') AS c{place}" for place in places)
    parts = f"SELECT r[1]::BIGINT AS line, r[2] AS fault, {split} FROM {source}"
    query = f"SELECT line, fault, {cells} FROM ({parts})"
    with store.connect(context, {}) as connection:
        return store.save(context, connection.sql(query), file.stat().st_size / (grid.rows or 1))


def _kinds(arguments: ReadTable, names: list[str]) -> dict[str, str]:
    return {column_named(name, names): kind for name, kind in arguments.types.items()}


def _from_grid(context: Context, arguments: ReadTable, grid: layout.Grid, cells: Table) -> Output:
    with store.connect(context, {"staged": cells}) as connection:
        places = [
            place
            for place, name in enumerate(grid.names)
            if name
            or len(arguments.columns) == len(grid.names)
            or connection.execute(f"SELECT 1 FROM staged WHERE c{place} NOT NULL LIMIT 1").fetchall()
        ]
        names = grid.final_names(places, arguments.columns)
        kinds = _kinds(arguments, names)
        columns = [
            Column(name, f"c{place}", kinds.get(name), grid.marks.get(place))
            for name, place in zip(names, places, strict=True)
        ]
        connection.execute(
            "CREATE TEMP VIEW cells AS FROM staged WHERE fault IS NULL;"
            "CREATE TEMP VIEW ragged AS FROM staged WHERE fault NOT NULL"
        )
        note = totals.leave_out(connection, columns, arguments)
        read = interpreting.settle(connection, "data", columns, arguments, point_is_usual=grid.point_is_usual)
        sources = {column.name: column.cell for column in columns}
        notes = [*grid.notes, note]
        return converting.finish(
            context,
            connection,
            sources,
            read,
            arguments,
            notes,
            row_bytes=store.bytes_a_row(context, [cells]),
            is_ragged=bool(grid.first_bad),
        )


def _read_cells(context: Context, path: Path, arguments: ReadTable, *, is_workbook: bool) -> Output:
    with store.scratch_file(context, ".json") as file:
        grid = (
            _stage_workbook(context, path, arguments, file)
            if is_workbook
            else _stage(context, path, arguments, False, file)
        )
        if grid.first_bad and arguments.bad_rows == "fail":
            raise ToolError(grid.first_bad)
        if not grid.names:
            return Output(summary=counted(0), table=store.save_rows(context, []), values={"dropped": 0})
        with (
            engine.taking_turns(context, grid.rows),
            _discarding(context, _text_cells(context, grid, file)) as cells,
        ):
            return _from_grid(context, arguments, grid, cells)


def _as_floats(connection: store.Connection, cell: str, sql_type: str) -> str:
    """JSON's numbers are read exactly, but a program's floats should stay floats."""
    scale = re.fullmatch(r"DECIMAL\(\d+,(\d+)\)", sql_type)
    if not scale or int(scale[1]) <= LONGEST_EXACT_FRACTION:
        return cell
    value = f"{cell}::VARCHAR::DOUBLE"
    loses = f"SELECT 1 FROM data WHERE try_cast({value}::VARCHAR AS {sql_type}) != {cell} LIMIT 1"
    return cell if connection.execute(loses).fetchall() else value


def _retyped(context: Context, arguments: ReadTable, table: Table, stage: staging.Stage | None) -> Output:
    """The file has types of its own. Those change that the job names, and what JSON cannot tell from text."""
    if not table.columns:
        return Output(summary=counted(table.rows), table=store.adopt(context, table), values={"dropped": 0})
    grid = layout.Grid(names=[" ".join(name.split()) for name in table.columns])
    names = grid.final_names(range(len(grid.names)), arguments.columns)
    kinds = _kinds(arguments, names)
    held = [column.kinds for column in stage.columns.values()] if stage and stage.rows else None
    cells = [f"c{place}" for place in range(len(names))]
    with engine.taking_turns(context, table.rows), store.connect(context, {"file": table}) as connection:
        connection.execute(
            "CREATE TEMP VIEW data AS SELECT *, row_number() OVER () AS line "
            f"FROM file AS t({', '.join(cells)})"
        )
        sources, columns = dict(zip(names, cells, strict=True)), []
        for place, (name, cell, sql_type) in enumerate(
            zip(names, cells, table.columns.values(), strict=True)
        ):
            is_text = held[place] == {"VARCHAR"} if held else sql_type == "VARCHAR"
            if kinds.get(name) == "text":
                sources[name] = f"{cell}::VARCHAR"
            elif name in kinds or (held and sql_type == "VARCHAR"):
                mark = None if is_text else "."
                columns.append(Column(name, shapes.text_of(cell), kinds.get(name), mark, only_dates=is_text))
            elif held:
                sources[name] = _as_floats(connection, cell, sql_type)
        found = interpreting.settle(connection, "data", columns, arguments)
        read = {name: reading for name, reading in found.items() if reading.kind != "text"}
        return converting.finish(
            context, connection, sources, read, arguments, [], row_bytes=store.bytes_a_row(context, [table])
        )


def _read_json(context: Context, path: Path, arguments: ReadTable, *, as_lines: bool) -> Output:
    from prefect_digest.tools.tables import json_reading

    rows = json_reading.rows(
        path, arguments.encoding, arguments.records, context.seconds_left, as_lines=as_lines
    )
    with store.scratch_file(context, ".json") as file:
        stage = staging.Stage(file)
        table = store.save_staged(context, stage, rows)
    with _discarding(context, table):
        return _retyped(context, arguments, table, stage)


def _read_parquet(context: Context, path: Path, arguments: ReadTable) -> Output:
    with store.connect(context, {}) as connection:
        relation = connection.sql(f"FROM {store.scan(path)}")
        rows = len(relation)
        with engine.taking_turns(context, rows):
            table = store.save(context, relation, 4 * path.stat().st_size / (rows or 1))
    if not (arguments.types or arguments.columns):
        return Output(summary=counted(table.rows), table=table, values={"dropped": 0})
    with _discarding(context, table):
        return _retyped(context, arguments, table, None)


def _read(context: Context, path: Path, arguments: ReadTable) -> Output:
    match kind := _format(path, arguments):
        case "csv" | "excel":
            return _read_cells(context, path, arguments, is_workbook=kind == "excel")
        case "parquet":
            return _read_parquet(context, path, arguments)
    return _read_json(context, path, arguments, as_lines=kind == "jsonl")


@tool(risk="read", stops_itself=True, reserved=("path",), values=("dropped",))
def read_table(context: Context, arguments: ReadTable) -> Output:
    """Read a CSV, Excel, JSON or Parquet file as a table."""
    path = filled_in(arguments.path)
    try:
        if not path.is_file():
            raise (ToolError if path.exists() else PassingError)(f"there is no such file in {path.parent}")
        return _read(context, path, arguments)
    except OSError as error:
        raise PassingError(f"{path} cannot be read: {error.strerror}") from None
    except TimedOut:
        raise
    except ToolError as error:
        raise type(error)(f"{path.name}: {error}") from None
