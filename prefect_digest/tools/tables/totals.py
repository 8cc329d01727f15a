"""Rows of totals, which would be counted twice if they were read as data."""

from collections.abc import Sequence

from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.tables import readings
from prefect_digest.tools.tables.converting import Typing
from prefect_digest.tools.tables.names import counted, literal, shown
from prefect_digest.tools.tables.readings import Column, Reading
from prefect_digest.tools.tables.store import Connection

_WORD = (
    r"(?i)(((grand|sub)[- ]?)?totals?|sum|(zwischen|gesamt)?summe|(ins)?gesamt(ergebnis)?|totale|totaal"
    r"|total général|[合总總小]\s*[计計])\s*[:：]?"
)
# As a spreadsheet labels its subtotals. A name may look the same, so these alone raise no doubt.
_OF_A_GROUP = r"(?i).+( (sub)?total| ergebnis|汇总|小计|合计)"


def _keep(connection: Connection, condition: str) -> None:
    connection.execute(f"CREATE OR REPLACE TEMP VIEW data AS FROM cells WHERE {condition}")


def leave_out(connection: Connection, columns: Sequence[Column], options: Typing) -> str:
    """Makes the view `data` from the view `cells`. Returns a note of what it left out."""
    _keep(connection, "true")
    if options.totals == "keep" or len(columns) < 2:
        return ""
    label = f"coalesce({', '.join(column.cell for column in columns)}, '')"
    pattern = f"{_WORD}|{_OF_A_GROUP}" if options.totals == "drop" else _WORD
    is_total = f"regexp_full_match({label}, {literal(pattern)})"
    [(count, first, word, last, last_label)] = connection.execute(
        "SELECT count(*) FILTER (is_total), min(line) FILTER (is_total), "
        f"arg_min(label, line) FILTER (is_total), max(line), arg_max_null({columns[0].cell}, line) "
        f"FROM (SELECT *, {label} AS label, {is_total} AS is_total FROM cells)"
    ).fetchall()
    if count and options.totals == "drop":
        _keep(connection, f"NOT {is_total}")
        return f"left out {counted(count)} of totals"
    is_suspect = first == last if count else not last_label or "total" in last_label.lower()
    if last and is_suspect and _adds_up(connection, columns, options, last, is_labelled=bool(count)):
        _keep(connection, f"line < {last}")
        return f"left out the totals in row {last}"
    if count:
        raise ToolError(
            f"row {first} is labelled {shown(word)}, and would be counted twice if it adds up others; "
            "give `totals: drop` or `totals: keep`"
        )
    return ""


def _agrees(column: Reading, line: int, fewest: int) -> str:
    """SQL for whether the row's cell is the sum of at least so many above it. Null if it is empty."""
    value = column.value
    total = f"max({value}) FILTER (line = {line})"
    is_sum = (
        f"abs(sum({value}) FILTER (line < {line}) - {total}) < 0.005 AND {total} != 0 "
        f"AND count(nullif({value}, 0)) > {fewest}"
    )
    verdict = f"coalesce({is_sum}, false)" if column.kind in ("number", "integer") else "false"
    return f"if(count({column.cell}) FILTER (line = {line}) = 1, {verdict}, NULL)"


def _adds_up(
    connection: Connection, columns: Sequence[Column], options: Typing, line: int, *, is_labelled: bool
) -> bool:
    """One sum bears out a plain label. Without one, every other cell must be a sum, and of several rows."""
    read = list(readings.settle(connection, "cells", columns, options, guess=True).values())
    tests = ", ".join(_agrees(column, line, 1 if is_labelled else 2) for column in read[1:])
    [found] = connection.execute(f"SELECT {tests} FROM cells").fetchall()
    return any(found) and (is_labelled or False not in found)
