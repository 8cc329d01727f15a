"""A table as an Excel workbook, in which text is always text."""

import math
from datetime import date, datetime, tzinfo
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unicodedata import east_asian_width

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.exhibits import as_cell
from prefect_digest.tools.output import Table
from prefect_digest.tools.phrases import counted, shown
from prefect_digest.tools.tables.store import read_rows

_MOST_ROWS = 1_048_575
_LONGEST_TEXT = 32_767
_MOST_DIGITS = 15


def _storable(value: object, zone: tzinfo) -> bool | float | date | str:
    """What Excel would round or misdate goes in as text."""
    match value:
        case bool() | str():
            return value
        case int() | Decimal():
            return (
                float(value)
                if Decimal(f"{value:.{_MOST_DIGITS - 1}e}") == value and -1e15 < value < 1e15
                else str(value)
            )
        case float() if math.isfinite(value):
            return value
        case datetime() if 1900 < value.year < 9999:
            return value.astimezone(zone).replace(tzinfo=None) if value.tzinfo else value
        case date() if value.year > 1900 and not isinstance(value, datetime):
            return value
    return str(as_cell(value, zone))


def _number_format(sql_type: str) -> str:
    if sql_type.startswith("DECIMAL") and not sql_type.endswith("]"):
        return f"0.{'0' * int(sql_type[:-1].partition(',')[2])}".rstrip(".")
    if sql_type.startswith("TIMESTAMP"):
        return "yyyy-mm-dd hh:mm:ss"
    return "yyyy-mm-dd" if sql_type == "DATE" else "0" if "INT" in sql_type else "General"


def _width(value: object) -> int:
    return sum(2 if east_asian_width(each) in "WF" else 1 for each in str(value)[:50])


def write_workbook(context: Context, table: Table, file: Path, sheet_name: str) -> None:
    if table.rows > _MOST_ROWS:
        raise ToolError(f"a sheet holds {counted(_MOST_ROWS)}, not {table.rows:,}; export CSV or Parquet")
    try:
        with (
            TemporaryDirectory(dir=context.root) as scratch,
            Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as workbook,
        ):
            _fill(context, table, workbook, workbook.add_worksheet(sheet_name))
    except FileCreateError as error:
        raise error.args[0] from None


def _fill(context: Context, table: Table, workbook: Any, sheet: Any) -> None:
    zone, rows = context.job.zone, read_rows(context, table)
    first = list(islice(rows, 100))
    formats = [workbook.add_format({"num_format": _number_format(each)}) for each in table.columns.values()]
    bold = workbook.add_format({"bold": True})
    for place, name in enumerate(table.columns):
        sheet.set_column(place, place, 2 + max(map(_width, [name, *(row[name] for row in first)])))
        _write_text(sheet, 0, place, name, bold)
    sheet.freeze_panes(1, 0)
    for line, row in enumerate(chain(first, rows), 1):
        for place, (name, value) in enumerate(row.items()):
            if value is None:
                continue
            match cell := _storable(value, zone):
                case str():
                    if len(cell) > _LONGEST_TEXT:
                        raise ToolError(
                            f"row {line} has {len(cell):,} characters in {shown(name)}, and a cell holds "
                            f"{_LONGEST_TEXT:,}; shorten it, or export CSV"
                        )
                    _write_text(sheet, line, place, cell)
                case bool():
                    sheet.write_boolean(line, place, cell)
                case date():
                    sheet.write_datetime(line, place, cell, formats[place])
                case _:
                    sheet.write_number(line, place, cell, formats[place])


def _write_text(sheet: Any, line: int, place: int, text: str, style: Any = None) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup.
        sheet.write_rich_string(line, place, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(line, place, text, style)
