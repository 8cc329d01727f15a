"""`export`: a table as a file for people or other programs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, Self
from uuid import uuid4

from pydantic import BeforeValidator, Field, model_validator

from prefect_digest.jobs.fields import JobPath
from prefect_digest.reports.cells import is_numeric
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.inputs import TakesTables
from prefect_digest.tools.output import Output, Plan, Table
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tables import engine, store
from prefect_digest.tools.tables.fields import Delimiter, Format, delimiter_of, filled_in, format_of
from prefect_digest.tools.tables.interpreting import keyword
from prefect_digest.tools.tables.names import literal, quoted
from prefect_digest.tools.tool import tool

_SIGNED_NUMBER = r"[-+]?[0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?%?|-"


class Export(TakesTables):
    path: JobPath
    """The file to write. It ends in .csv, .tsv, .xlsx, .json, .jsonl or .parquet."""
    table: str | None = None
    """The step whose rows to write, if it needs more than one."""
    aside: bool = False
    """Whether to write the rows that the step set aside, in place of those that it kept."""
    format: Format | None = None
    """Left out: by the file's ending."""
    sheet: Annotated[str, Field(pattern=r"^[^\[\]:*?/\\']{1,31}$")] = "Sheet1"
    """For Excel, the sheet's name."""
    delimiter: Delimiter | None = None
    """For CSV: comma, semicolon, tab or pipe."""
    decimal: Annotated[Literal[".", ","], BeforeValidator(keyword)] = "."
    """For CSV, the decimal mark."""
    bom: bool = True
    """For CSV, whether to start with the mark by which Excel knows UTF-8."""

    @model_validator(mode="after")
    def _has_format(self) -> Self:
        ending = self.path.suffix.lower()
        if not self.format and (
            not format_of(self.path) or ending in (".xls", ".xlsb", ".xlsm", ".ods", ".gz")
        ):
            raise ValueError(
                "`path` must end in .csv, .tsv, .xlsx, .json, .jsonl or .parquet, or give `format`"
            )
        return self


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A reader sees the old file or the new one, never half."""
    path = path.resolve()
    unfinished = path.with_name(f".{uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.touch()
        try:
            if path.is_file():
                shutil.copymode(path, unfinished)
            yield unfinished
            with unfinished.open("rb") as written:
                os.fsync(written.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise ToolError(f"{path} cannot be written: {error.strerror}") from None


def _never_a_formula(text: str, delimiter: str) -> str:
    # A spreadsheet may split lines at another mark than the file's, as a German Excel does. Then a
    # cell starts after that mark too.
    other_marks = ",;\t\r\n".replace(delimiter, "")
    formula = rf'(^[\s\p{{Z}}"]*|[{other_marks}]"*)([=+\-@＝＋－＠])'
    guarded = f"regexp_replace({text}, {literal(formula)}, '\\1''\\2', 'g')"
    return f"if(regexp_full_match({text}, {literal(_SIGNED_NUMBER)}), {text}, {guarded})"


def _as_text(name: str, sql_type: str, decimal: str, delimiter: str) -> str:
    cell = quoted(name)
    if is_numeric(sql_type):
        return f"replace({cell}::VARCHAR, '.', '{decimal}')"
    if sql_type in ("BOOLEAN", "DATE") or sql_type.startswith("TIME"):
        return f"{cell}::VARCHAR"
    is_nested = sql_type.endswith(("]", ")"))
    return _never_a_formula(f"to_json({cell})::VARCHAR" if is_nested else f"{cell}::VARCHAR", delimiter)


def _write_csv(connection: store.Connection, table: Table, arguments: Export, file: Path) -> None:
    usual = (
        "tab"
        if arguments.path.suffix.lower() == ".tsv"
        else "semicolon"
        if arguments.decimal == ","
        else "comma"
    )
    delimiter = delimiter_of(arguments.delimiter or usual)
    names = f"SELECT {_never_a_formula('name', delimiter)} FROM unnest(?::VARCHAR[]) AS t(name)"
    header = [name for (name,) in connection.execute(names, [list(table.columns)]).fetchall()]
    cells = (
        f"{_as_text(name, sql_type, arguments.decimal, delimiter)} AS {quoted(title)}"
        for title, (name, sql_type) in zip(header, table.columns.items(), strict=True)
    )
    body = file.with_suffix(".rows")
    try:
        connection.execute(
            f"COPY (SELECT {', '.join(cells)} FROM rows) TO {literal(body)} "
            f"(FORMAT csv, DELIMITER {literal(delimiter)})"
        )
        with body.open("rb") as rows, file.open("wb") as whole:
            whole.write("\ufeff".encode() if arguments.bom else b"")
            shutil.copyfileobj(rows, whole)
    finally:
        body.unlink(missing_ok=True)


def _write_json(connection: store.Connection, table: Table, file: Path, *, as_lines: bool) -> None:
    def value(name: str, sql_type: str) -> str:
        if sql_type in ("FLOAT", "DOUBLE"):  # JSON has no infinity.
            return f"to_json(if(isfinite({quoted(name)}), {quoted(name)}, NULL))"
        if is_numeric(sql_type):  # With all its digits.
            return f"{quoted(name)}::VARCHAR"
        if sql_type.startswith("TIMESTAMP"):
            iso = f"regexp_replace(replace({quoted(name)}::VARCHAR, ' ', 'T'), '(T.*[-+]\\d\\d)$', '\\1:00')"
            return f"to_json({iso})"
        return f"to_json({quoted(name)})"

    pairs = ", ".join(
        f"to_json({literal(name)})::VARCHAR || ': ' || coalesce({value(name, sql_type)}::VARCHAR, 'null')"
        for name, sql_type in table.columns.items()
    )
    connection.execute(f"SELECT '{{' || concat_ws(', ', {pairs}) || '}}' FROM rows")
    start, between, end = ("", "\n", "\n" * bool(table.rows)) if as_lines else ("[\n", ",\n", "\n]\n")
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.write(start)
        before = ""
        while batch := connection.fetchmany(2048):
            stream.write(before + between.join(line for (line,) in batch))
            before = between
        stream.write(end)


def _chosen(context: Context, arguments: Export) -> Table:
    table = context.table(arguments.table)
    if not arguments.aside:
        return table
    aside = context.inputs[arguments.table or next(iter(context.tables))].aside
    return aside or store.save_rows(context, [], {**table.columns, "reason": "VARCHAR"})


@tool(risk="local_write", stops_itself=True, idempotent=True, reserved=("path",), values=("path", "written"))
def export(context: Context, arguments: Export) -> Output:
    """Write a table to a CSV, Excel, JSON or Parquet file."""
    table, path = _chosen(context, arguments), filled_in(arguments.path)
    kind = arguments.format or format_of(path)
    with (
        engine.taking_turns(context),
        store.connect(context, {"rows": table}) as connection,
        _replacing(path) as file,
    ):
        if kind == "parquet":
            shutil.copyfile(store.file_of(context, table), file)
        elif kind == "excel":
            from prefect_digest.tools.tables.excel_writing import write_workbook

            write_workbook(context, table, file, arguments.sheet)
        elif not table.columns:
            file.write_text("[]\n" if kind == "json" else "")
        elif kind == "csv":
            _write_csv(connection, table, arguments, file)
        else:
            _write_json(connection, table, file, as_lines=kind == "jsonl")
        context.seconds_left()
    return Output(
        summary=f"{counted(table.rows)} written to {path}", values={"path": str(path), "written": table.rows}
    )


@export.plan
def _plan(context: Context, arguments: Export) -> Plan:
    path = filled_in(arguments.path)
    rows = counted(_chosen(context, arguments).rows)
    return Plan(summary=f"replace {path} with {rows}" if path.exists() else f"write {rows} to {path}")
