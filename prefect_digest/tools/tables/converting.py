"""From a file's cells to a table with types, stopping at what does not fit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import counted, listed, shown
from prefect_digest.tools.tables import interpreting, store
from prefect_digest.tools.tables.interpreting import Reading
from prefect_digest.tools.tables.names import UNTYPED, literal, quoted, unused


class Typing(interpreting.Conventions):
    types: dict[str, interpreting.Kind] = {}
    """Columns' types, where their values would mislead: text, integer, number, boolean, date or datetime."""
    bad_rows: Literal["fail", "set_aside"] = "fail"
    """What to do about a row with too many or too few cells, or with a value that does not fit its column."""
    totals: Literal["drop", "keep"] | None = None
    """What to do with rows labelled Total. Left out: a last row that adds up the others is dropped."""


def _misfit(connection: store.Connection, name: str, reading: Reading) -> ToolError:
    query = f"SELECT line, {reading.cell} FROM data WHERE {reading.is_misfit} ORDER BY line LIMIT 1"
    [(line, value)] = connection.execute(query).fetchall()
    others = f" (the first of {reading.misfits:,})" if reading.misfits > 1 else ""
    spelling = "`date_format`, " if reading.kind.startswith("date") else ""
    if spelling and re.fullmatch(r"[3-5]\d{4}", value):
        spelling = f"`types: {{{name}: date}}` if it is a spreadsheet's serial, "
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
    row_bytes: float,
    is_ragged: bool = False,
) -> Output:
    """Save the view `data`. `sources` is SQL for each column as the file has it."""
    unfit = {name: reading for name, reading in read.items() if reading.misfits}
    if unfit and options.bad_rows == "fail":
        raise _misfit(connection, *next(iter(unfit.items())))
    last = store.last_types(context)
    read = {
        name: replace(each, value=f"NULL::{last.get(name, UNTYPED)}")
        if each.value == f"NULL::{UNTYPED}"
        else each
        for name, each in read.items()
    }
    values = ", ".join(
        f"{read[name].value if name in read else cell} AS {quoted(name)}" for name, cell in sources.items()
    )
    notes = [*filter(None, [*notes, *(reading.remark for reading in read.values())])]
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
    table = store.save(context, connection.sql(f"SELECT {values} FROM (FROM data {where})"), row_bytes)
    summary = "; ".join([counted(table.rows), *notes])
    return Output(summary=summary, table=table, aside=aside, values={"dropped": aside.rows if aside else 0})
