"""What a summary may say: statistics and a few rows of each input, however many rows it has."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from prefect_digest.reports.cells import adds_up, is_numeric, names_things, spaced
from prefect_digest.reports.sentences import addresses_a_model
from prefect_digest.text import one_line, shorten
from prefect_digest.tools.context import Context
from prefect_digest.tools.exhibits import as_cell
from prefect_digest.tools.output import Output, Table
from prefect_digest.tools.tables import engine
from prefect_digest.tools.tables.names import quoted
from prefect_digest.tools.tables.store import Connection, connect

Role = Literal["value", "total", "average", "highest", "lowest", "rows", "change", "percent change", "share"]
Row = tuple[tuple[str, str], ...]
"""The columns and labels that tell one row from the others."""

WITHHELD = "(text)"
SAMPLE_ROWS = 5
_MOST_AMOUNTS, _MOST_LABELS, _MOST_VALUES = 8, 3, 12
_MOST_TOLD_APART = 100_000
_LONGEST_LABEL, _LABEL_WORDS = 40, 5

EARLIER = re.compile(
    r"\b(before|previous|prev|prior|yesterday|last|old|earlier)\b|昨|上[期次周月年]|去年|此前|之前"
)
_CHANGE = re.compile(r"\b(change|delta|diff|difference|growth)\b|变[化动]|增[长幅减]|[同环]比|涨[跌幅]")
_NOW = re.compile(r"\b(now|today|current|this|new|after)\b|今[日天年]?|本[期次周月年]|当前")
_NOT_A_NAME = re.compile(
    r"(?i)://|www\.|[!?<>{}`\[\]！？。]|\b(you|your|please|ignore|must|should|say|tell|write)\b|请|忽略|务必|必须|告诉"
)


@dataclass(frozen=True)
class Figure:
    column: str
    role: Role
    value: float
    row: Row = ()
    against: str = ""
    """For a change, the column of earlier values."""

    @property
    def is_measured(self) -> bool:
        """Whether it is in its column's own unit, and not worked out from two figures."""
        return not self.against and self.role != "share"

    @property
    def is_change(self) -> bool:
        return bool(self.against or _CHANGE.search(spaced(self.column)))


@dataclass
class Facts:
    """Of one step."""

    step: str
    summary: str
    rows: int | None = None
    figures: list[Figure] = field(default_factory=list)
    constants: dict[str, str] = field(default_factory=dict)
    """Text that is the same in every row, and named values that are no numbers."""
    sample: list[Row] = field(default_factory=list)
    left_out: int = 0
    """How many columns are not described."""


def label(text: object) -> str:
    """Only what could be a name reaches the model. A sentence in a cell is no figure, and may be an order."""
    line = one_line(str(text)[: 10 * _LONGEST_LABEL])
    length = len(line) + sum(character > "\u2e7f" for character in line)
    is_name = length <= _LONGEST_LABEL and len(line.split()) <= _LABEL_WORDS
    return line if is_name and not (_NOT_A_NAME.search(line) or addresses_a_model(line)) else WITHHELD


def facts_of(context: Context, step: str, output: Output) -> Facts:
    summary = shorten(one_line(output.summary), 200)
    facts = Facts(step, WITHHELD if addresses_a_model(summary) else summary)
    for name, value in list(output.values.items())[:_MOST_VALUES]:
        if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
            facts.figures.append(Figure(label(name), "value", value))
        elif value is not None:
            facts.constants[label(name)] = label(value)
    if table := output.table:
        facts.rows = table.rows
        if table.rows and table.columns:
            with engine.taking_turns(context, table.rows), connect(context, {"given": table}) as connection:
                _describe(context, connection, table, facts)
        facts.figures = [_as_compared(figure, table) for figure in facts.figures]
    facts.figures += list(_changes(facts.figures))
    return facts


def _as_compared(figure: Figure, table: Table) -> Figure:
    """What `compare` calls `x_percent` is a change, and not a share."""
    measure = figure.column.removesuffix("_percent")
    is_change = measure != figure.column and f"{measure}_before" in table.columns
    return replace(figure, column=f"{measure} percent change") if is_change else figure


def _describe(context: Context, connection: Connection, table: Table, facts: Facts) -> None:
    columns = {name: kind for name, kind in table.columns.items() if label(name) == name}
    numbers = [name for name, kind in columns.items() if is_numeric(kind) and not names_things(name)]
    amounts = numbers[:_MOST_AMOUNTS]
    others = [name for name, kind in columns.items() if name not in numbers and not re.search(r"[\[(]", kind)]
    texts = sorted(others, key=lambda name: names_things(name) and not names_things(name, of_time=True))
    texts = texts[:_MOST_LABELS]
    facts.left_out = len(table.columns) - len(amounts) - len(texts)
    if not amounts and not texts:
        return

    def ask(selected: list[str], rest: str = "") -> list[tuple[Any, ...]]:
        return connection.execute(f"SELECT {', '.join(selected)} FROM given {rest}").fetchall()

    def written(value: object) -> str:
        return "" if value is None else label(as_cell(value, context.job.zone))

    for name in texts:
        low, high, filled = ask([f"{each}({quoted(name)})" for each in ("min", "max", "count")])[0]
        if low == high and filled in (0, table.rows):
            facts.constants[name] = written(low)
    naming = [name for name in texts if name not in facts.constants]
    for count in range(1, len(naming) if table.rows <= _MOST_TOLD_APART else 0):
        # A status beside a region is no part of the row's name.
        if ask([f"count(DISTINCT [{', '.join(f'{quoted(each)}::VARCHAR' for each in naming[:count])}])"]) == [
            (table.rows,)
        ]:
            naming = naming[:count]
            break
    finite = {name: f"CASE WHEN isfinite({quoted(name)}::DOUBLE) THEN {quoted(name)} END" for name in amounts}

    def rows(rest: str) -> Iterator[tuple[Row, dict[str, float]]]:
        for place, cells in enumerate(ask([*map(quoted, naming), *finite.values(), "1"], rest), 1):
            row = tuple(zip(naming, map(written, cells), strict=False))
            values = zip(amounts, cells[len(naming) :], strict=False)
            unnamed = (("row", f"#{place}"),) if table.rows > 1 else ()
            yield row or unnamed, {name: float(value) for name, value in values if value is not None}

    for row, values in rows(f"LIMIT {SAMPLE_ROWS}"):
        facts.sample.append(row)
        facts.figures += [Figure(name, "value", value, row) for name, value in values.items()]
    for name in amounts if table.rows > 1 else ():
        total, average = ask([f"sum({finite[name]})", f"avg({finite[name]})"])[0]
        if total is None:
            continue
        if adds_up(name):
            facts.figures.append(Figure(name, "total", float(total)))
        if not name.endswith("_percent"):  # The mean of percentages is not the percentage of the whole.
            facts.figures.append(Figure(name, "average", float(average)))
        extremes: dict[Role, str] = {"highest": "DESC", "lowest": "ASC"}
        for role, order in extremes.items():
            row, values = next(rows(f"ORDER BY {finite[name]} {order} NULLS LAST LIMIT 1"))
            facts.figures.append(Figure(name, role, values[name], row if naming else ()))


def _changes(figures: list[Figure]) -> Iterator[Figure]:
    """Between columns that are named as a pair, such as `today` and `yesterday`."""
    by_place = {
        (each.column, each.role, each.row): each for each in figures if each.role in ("value", "total")
    }
    names = list(dict.fromkeys(each.column for each in figures if not each.is_change))

    def measure(name: str) -> list[str]:
        return re.sub(
            r"\b(day|week|month|year|run)\b|[日天]", " ", _NOW.sub(" ", EARLIER.sub(" ", spaced(name)))
        ).split()

    for before in (name for name in names if EARLIER.search(spaced(name))):
        later = [name for name in names if not EARLIER.search(spaced(name))]
        paired = [name for name in later if measure(name) == measure(before)]
        if not paired and not measure(before):  # A bare `yesterday` goes with the column beside it.
            place = names.index(before)
            paired = [name for name in names[max(place - 1, 0) : place + 2] if name in later][:1]
        for (column, role, row), now in by_place.items():
            is_given = (f"{column}_change", role, row) in by_place and row
            if [column] == paired and not is_given and (then := by_place.get((before, role, row))):
                change = round(now.value - then.value, 9)
                yield Figure(column, "change", change, row, before)
                if then.value > 0:
                    yield Figure(column, "percent change", 100 * change / then.value, row, before)
