"""From a file's cells to a table with types, leaving out its totals and stopping at what does not fit."""

from collections.abc import Mapping, Sequence
from typing import Literal

from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.tables import readings, store
from prefect_digest.tools.tables.names import counted, listed, literal, quoted, shown, unused
from prefect_digest.tools.tables.readings import Column, Reading

_TOTAL = (
    r"(?i)((grand|sub)[- ]?)?totals?|sum|(zwischen|gesamt)?summe|gesamt|insgesamt|totale|totaal|total général"
    r"|合\s*计|总\s*计|小\s*计|合\s*計|總\s*計|小\s*計"
)


class Typing(readings.Conventions):
    types: dict[str, readings.Kind] = {}
    """Columns' types, where their values would mislead: text, integer, number, boolean, date or datetime."""
    bad_rows: Literal["fail", "set_aside"] = "fail"
    """What to do about a row with too many or too few cells, or with a value that does not fit its column."""
    totals: Literal["drop", "keep"] | None = None
    """What to do with rows labelled Total. Left out: a last row that adds up the others is dropped."""


def without_totals(connection: store.Connection, columns: Sequence[Column], options: Typing) -> str:
    """Makes the view `data` from the view `cells`. Returns a note of what it left out."""
    label = f"coalesce({', '.join(column.cell for column in columns)})"
    is_labelled = f"(strlen({label}) < 20 AND regexp_full_match(rtrim({label}, ':： '), {literal(_TOTAL)}))"
    connection.execute("CREATE TEMP VIEW data AS FROM cells")
    if options.totals == "keep" or len(columns) < 2:
        return ""
    [(count, first, word, last)] = connection.execute(
        f"SELECT count(*) FILTER ({is_labelled}), min(line) FILTER ({is_labelled}), "
        f"arg_min({label}, line) FILTER ({is_labelled}), max(line) FROM cells"
    ).fetchall()
    if options.totals == "drop" and count:
        connection.execute(f"CREATE OR REPLACE TEMP VIEW data AS FROM cells WHERE NOT {is_labelled}")
        return f"left out {counted(count)} of totals"
    has_no_label = f"SELECT 1 FROM cells WHERE line = {last or 0} AND {columns[0].cell} IS NULL"
    if first == last is not None or (not count and connection.execute(has_no_label).fetchall()):
        connection.execute(f"CREATE OR REPLACE TEMP VIEW data AS FROM cells WHERE line < {last}")
        if _adds_up(connection, columns, options, last, is_labelled=bool(count)):
            return f"left out the totals in row {last}"
        connection.execute("CREATE OR REPLACE TEMP VIEW data AS FROM cells")
    if count:
        raise ToolError(
            f"row {first} is labelled {shown(word)}, and would be counted twice if it adds up others; "
            "give `totals: drop` or `totals: keep`"
        )
    return ""


def _adds_up(
    connection: store.Connection, columns: Sequence[Column], options: Typing, line: int, *, is_labelled: bool
) -> bool:
    """One sum bears out a label. With no label, every cell must be a sum, and of several rows."""
    read = readings.settle(connection, "cells", columns, options, guess=True).values()
    agreements = []
    for each in read:
        total = f"max({each.value}) FILTER (line = {line})"
        is_sum = f"abs(sum({each.value}) FILTER (line < {line}) - {total}) < 0.005 AND {total} != 0"
        if not is_labelled:
            is_sum += f" AND count(nullif({each.value}, 0)) > 2"
        is_filled = f"count({each.cell}) FILTER (line = {line}) = 1"
        agreements.append(
            f"if({is_filled}, coalesce({is_sum if each.kind in ('number', 'integer') else 'false'}, false), NULL)"
        )
    [found] = connection.execute(f"SELECT {', '.join(agreements)} FROM cells").fetchall()
    return any(found) and (is_labelled or False not in found)


def _misfit(connection: store.Connection, name: str, reading: Reading) -> ToolError:
    query = f"SELECT line, {reading.cell} FROM data WHERE {reading.is_misfit} ORDER BY line LIMIT 1"
    [(line, value)] = connection.execute(query).fetchall()
    others = f" (nor are {reading.misfits - 1:,} more)" if reading.misfits > 1 else ""
    spelling = "`date_format`, " if reading.kind.startswith("date") else ""
    return ToolError(
        f"{shown(value)} in column {shown(name)}, row {line}, is not {reading.noun}{others}; "
        f"correct it, or give {spelling}`types: {{{name}: text}}` or `bad_rows: set_aside`"
    )


def finish(
    context: Context,
    connection: store.Connection,
    sources: Mapping[str, str],
    read: Mapping[str, Reading],
    options: Typing,
    notes: Sequence[str],
    *,
    is_ragged: bool = False,
) -> Output:
    """Save the view `data`. `sources` is SQL for each column as the file has it."""
    unfit = {name: reading for name, reading in read.items() if reading.misfits}
    if unfit and options.bad_rows == "fail":
        raise _misfit(connection, *next(iter(unfit.items())))
    values = ", ".join(
        f"{read[name].value if name in read else cell} AS {quoted(name)}" for name, cell in sources.items()
    )
    notes = [*filter(None, notes)]
    if percentages := [name for name, reading in read.items() if reading.unit == "%"]:
        notes.append(f"percentages as fractions in {listed(percentages, 5)}")
    aside, where = None, ""
    if unfit or is_ragged:
        cases = [
            f"if({each.is_misfit}, {literal(f'{name} is not {each.noun}')}, NULL)"
            for name, each in unfit.items()
        ]
        reason = f"nullif(concat_ws('; ', {', '.join(cases) or 'NULL'}), '')"
        given = ", ".join(f"{cell} AS {quoted(name)}" for name, cell in sources.items())
        bad = f"SELECT *, {reason} AS reason FROM data WHERE reason NOT NULL"
        bad += " UNION ALL SELECT *, fault FROM ragged" if is_ragged else ""
        own = f"line AS {quoted(unused('row', sources))}, reason AS {quoted(unused('reason', sources))}"
        connection.execute(f"CREATE TEMP VIEW bad AS {bad}")
        aside = store.save(context, connection.sql(f"SELECT {given}, {own} FROM bad ORDER BY bad.line"))
        why = connection.execute("SELECT reason, count(*) FROM bad GROUP BY 1 ORDER BY 2 DESC, 1").fetchall()
        notes.insert(
            0, f"{aside.rows:,} dropped: {listed((f'{text} ({count:,})' for text, count in why), 5)}"
        )
        where = f"WHERE {reason} IS NULL"
    table = store.save(context, connection.sql(f"SELECT {values} FROM (FROM data {where})"))
    summary = "; ".join([counted(table.rows), *notes])
    return Output(summary=summary, table=table, aside=aside, values={"dropped": aside.rows if aside else 0})
