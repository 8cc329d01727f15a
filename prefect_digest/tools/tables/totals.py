"""Rows of totals, which would be counted twice if they were read as data."""

from collections.abc import Sequence

from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.phrases import counted, shown
from prefect_digest.tools.tables import interpreting
from prefect_digest.tools.tables.converting import Typing
from prefect_digest.tools.tables.interpreting import Column, Reading
from prefect_digest.tools.tables.names import literal
from prefect_digest.tools.tables.store import Connection

_WORD = (
    r"((grand|sub)[- ]?)?totals?|sum|(zwischen|gesamt|end)?summe|(ins)?gesamt(ergebnis|betrag)?|totale|totaal"
    r"|total général|[合总總小共]\s*[计計]|[总總]和"
)
_LABEL = rf"(?i)^({_WORD})\s*[:：]?$"
# A name may look like any of these, so they raise a doubt only where the numbers agree.
_OF_A_GROUP = r"(?i).( (sub)?total| ergebnis|汇总|小计|合计)$|^((sub)?total|(zwischen)?summe) (for|of|für) "
_MENTION = rf"(?i)(^|\s)({_WORD})([\s:：(（]|$)|{_OF_A_GROUP}"
_MEAN = r"(?i)^(average|avg|mean|mittelwert|durchschnitt|平均[值数]?)\s*[:：]?$"
_LABELLING_COLUMNS = 3


def _keep(connection: Connection, condition: str) -> None:
    connection.execute(f"CREATE OR REPLACE TEMP VIEW data AS FROM cells WHERE {condition}")


def _doubt(line: int, label: str) -> ToolError:
    return ToolError(
        f"row {line} is labelled {shown(label)}, and would be counted twice if it is made from others; "
        "give `totals: drop` or `totals: keep`"
    )


class _Labels:
    """SQL for what a row is called."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.first = f"coalesce({', '.join(column.cell for column in columns)}, '')"
        self._cells = [self.first, *(column.cell for column in columns[1:_LABELLING_COLUMNS])]

    def first_is(self, pattern: str) -> str:
        return f"regexp_matches({self.first}, {literal(pattern)})"

    def matching(self, pattern: str) -> str:
        """The first of the row's first cells that matches, or null."""
        cases = (f"WHEN regexp_matches({cell}, {literal(pattern)}) THEN {cell}" for cell in self._cells)
        return f"(CASE {' '.join(cases)} END)"


def leave_out(connection: Connection, columns: Sequence[Column], options: Typing) -> str:
    """Makes the view `data` from the view `cells`. Returns a note of what it left out."""
    _keep(connection, "true")
    if options.totals == "keep" or len(columns) < 2:
        return ""
    labels = _Labels(columns)
    mention = labels.matching(_MENTION)
    [(count, first, word, mentions, last)] = connection.execute(
        "SELECT count(*) FILTER (is_total), min(line) FILTER (is_total), "
        "arg_min(label, line) FILTER (is_total), count(mention), max(line) FROM (SELECT line, "
        f"{labels.first} AS label, {labels.first_is(_LABEL)} AS is_total, {mention} AS mention FROM cells)"
    ).fetchall()
    if not last:
        return ""
    if options.totals == "drop" and (dropped := _drop(connection, labels, last)):
        return f"left out {counted(dropped)} of totals"
    if count and first != last:
        raise _doubt(first, word)
    [(is_unnamed, last_mention, is_mean, last_label)] = connection.execute(
        f"SELECT {columns[0].cell} IS NULL, {mention}, {labels.first_is(_MEAN)}, {labels.first} "
        f"FROM cells WHERE line = {last}"
    ).fetchall()
    if not (mentions or is_unnamed or is_mean):
        return ""
    read = list(interpreting.settle(connection, "cells", columns, options, guess=True).values())[1:]
    if mentions > bool(last_mention):
        _refuse_subtotals(connection, read, mention)
    if is_mean and any(_verdicts(connection, read, last, "avg", 2)):
        raise _doubt(last, last_label)
    if last_mention or is_unnamed:
        sums = _verdicts(connection, read, last, "sum", 1 if count else 2)
        # One sum bears out a plain label. Without one, every other cell must be a sum, and of several rows.
        if any(sums) and (count or False not in sums):
            _keep(connection, f"line < {last}")
            return f"left out the totals in row {last}"
        if count or (last_mention and any(sums)):
            raise _doubt(last, last_mention)
    return ""


def _drop(connection: Connection, labels: _Labels, last: int) -> int:
    """Leave out the rows that are labelled as totals, and give their number."""
    at_the_end = f"line >= {last - 2} AND {labels.first_is(_MEAN)}"
    is_total = (
        f"({labels.matching(f'{_LABEL}|{_OF_A_GROUP}')} NOT NULL OR ({at_the_end}) "
        f"OR (line = {last} AND {labels.matching(_MENTION)} NOT NULL))"
    )
    _keep(connection, f"NOT {is_total}")
    [(count,)] = connection.execute(f"SELECT count(*) FROM cells WHERE {is_total}").fetchall()
    return int(count)


def _is_about(total: str, computed: str, rows: str) -> str:
    """A spreadsheet adds up values that it then saves rounded."""
    slack = f"greatest(0.0051, least(0.005 * {rows}, 0.001 * abs({total})))"
    return f"coalesce(abs({computed} - {total}) < {slack} AND {total} != 0, false)"


def _verdicts(
    connection: Connection, read: Sequence[Reading], line: int, function: str, fewest: int
) -> list[bool | None]:
    """Whether each of the row's cells is this function of at least so many above it. None if it is empty."""

    def verdict(column: Reading) -> str:
        value = column.value
        total, rows = f"max({value}) FILTER (line = {line})", f"count(nullif({value}, 0))"
        agrees = _is_about(total, f"{function}({value}) FILTER (line < {line})", rows)
        holds = f"{agrees} AND {rows} > {fewest}" if column.holds_numbers else "false"
        return f"if(count({column.cell}) FILTER (line = {line}) = 1, {holds}, NULL)"

    [found] = connection.execute(f"SELECT {', '.join(map(verdict, read))} FROM cells").fetchall()
    return list(found)


def _refuse_subtotals(connection: Connection, read: Sequence[Reading], mention: str) -> None:
    """If at least half of the rows that speak of a total add up the rows since the last such."""
    for column in [each for each in read if each.holds_numbers][:5]:
        parts = (
            f"SELECT *, count(label) OVER (ORDER BY line DESC) AS part "
            f"FROM (SELECT line, {mention} AS label, {column.value} AS n FROM cells)"
        )
        rows = "count(n) FILTER (label IS NULL)"
        adds_up = _is_about("max(n) FILTER (label NOT NULL)", "sum(n) FILTER (label IS NULL)", rows)
        groups = (
            f"SELECT max(line) AS line, max(label) AS label, {rows} AS size, {adds_up} AS adds_up "
            f"FROM ({parts}) WHERE part > 0 GROUP BY part"
        )
        for line, label in connection.execute(
            "SELECT min(line) FILTER (adds_up), arg_min(label, line) FILTER (adds_up) "
            f"FROM ({groups}) HAVING 2 * count_if(adds_up) >= count(*) AND bool_or(adds_up AND size > 1)"
        ).fetchall():
            raise _doubt(line, label)
