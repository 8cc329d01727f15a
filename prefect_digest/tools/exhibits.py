"""A table's first rows, as a report or an approver's page shows them."""

import json
import math
from datetime import date, datetime, time, tzinfo
from decimal import Decimal

from prefect_digest.records import Cell, Exhibit
from prefect_digest.reports.wording import Wording
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Table

SHOWN_ROWS = 50
_LONGEST_CELL = 2000


def exhibit_of(context: Context, table: Table, title: str, rows: int = SHOWN_ROWS) -> Exhibit:
    from prefect_digest.tools.tables.store import connect

    first = []
    if table.rows and table.columns:
        with connect(context, {"shown": table}) as connection:
            first = connection.execute(f"FROM shown LIMIT {rows:d}").fetchall()
    zone, words = context.job.zone, Wording(context.job.language)
    return Exhibit(
        title=title,
        step=context.step,
        columns=list(table.columns),
        types=list(table.columns.values()),
        rows=[[_bounded(as_cell(value, zone), words) for value in row] for row in first],
        total_rows=table.rows,
    )


def as_cell(value: object, zone: tzinfo) -> Cell:
    """A value that JSON can carry unchanged. Times are ISO 8601; a number too long for a float is text."""
    match value:
        case float() if not math.isfinite(value):
            return str(value)
        case None | bool() | int() | float() | str():
            return value
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else format(value, "f")
        case datetime() if value.tzinfo and 1 < value.year < 9999:
            return value.astimezone(zone).isoformat()
        case date() | time():
            return value.isoformat()
        case bytes():
            return f"0x{value.hex()}"
        case list() | tuple():
            return json.dumps(value, ensure_ascii=False, default=str)
        case dict():
            return json.dumps(
                {str(key): each for key, each in value.items()}, ensure_ascii=False, default=str
            )
    return str(value)


def _bounded(cell: Cell, words: Wording) -> Cell:
    if isinstance(cell, str) and len(cell) > _LONGEST_CELL:
        return cell[:_LONGEST_CELL] + words.say("cut", count=len(cell) - _LONGEST_CELL)
    return cell
