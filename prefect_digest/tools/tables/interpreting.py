"""How a column of text is to be read, judged by all of its values. Where two ways fit, the job must say."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from prefect_digest.jobs.spec import Spec, key_of
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.phrases import shown
from prefect_digest.tools.tables import dates, numbers
from prefect_digest.tools.tables.names import UNTYPED, literal
from prefect_digest.tools.tables.shapes import (
    BOOLEANS,
    Census,
    has_value,
    is_numeral,
    is_typed,
    shape_of,
    take_census,
)
from prefect_digest.tools.tables.store import Connection

_TRUE = ("true", "wahr", "yes", "y", "t", "1", "ja", "是")
_FALSE = ("false", "falsch", "no", "n", "f", "0", "nein", "否")
_NAMES_A_DAY = re.compile(r"(?i)(^|(?<![\W_]to)[\W_])date($|[\W_])|^day$|datum|日期")  # Not "sales to date".
_SAMPLE = 500
_ALIASES = {"str": "text", "string": "text", "varchar": "text", "int": "integer", "bigint": "integer"}
_ALIASES |= {"float": "number", "double": "number", "decimal": "number", "numeric": "number"}
_ALIASES |= {"bool": "boolean", "timestamp": "datetime", "point": ".", "dot": ".", "comma": ","}
_ALIASES |= {"dmy": "day_first", "mdy": "month_first", "ymd": "year_first"}


def keyword(written: Any) -> Any:
    return _ALIASES.get(key_of(written), key_of(written))


Kind = Annotated[
    Literal["text", "integer", "number", "boolean", "date", "datetime"], BeforeValidator(keyword)
]
_NOUNS = {"integer": "a whole number", "boolean": "true or false", "datetime": "a date and time"}


def _strptime(written: str) -> str:
    if "%" not in written:
        raise ValueError(f"'{written}' is not as strptime takes it; DD.MM.YYYY is %d.%m.%Y")
    return written


class Conventions(Spec):
    decimal: Annotated[Literal[".", ","], BeforeValidator(keyword)] | None = None
    """The decimal mark, where the values leave it open, as 1.234 does."""
    dates: Annotated[Literal["day_first", "month_first", "year_first"], BeforeValidator(keyword)] | None = (
        None
    )
    """The order of a date's parts, where the values leave it open, as 01/02/2027 does."""
    date_format: Annotated[str, AfterValidator(_strptime)] | None = None
    """One more spelling of dates, as strptime takes it, such as %d%b%Y."""


@dataclass(frozen=True)
class Reading:
    cell: str
    """SQL for the text, which is trimmed and never empty."""
    value: str
    """SQL for its value, which is null if it does not fit."""
    kind: str = "text"
    misfits: int = 0
    unit: str = ""
    remark: str = ""

    @property
    def holds_numbers(self) -> bool:
        return self.kind in ("number", "integer")

    @property
    def is_misfit(self) -> str:
        return f"({self.value} IS NULL AND {has_value(self.cell)})"

    @property
    def noun(self) -> str:
        plain = _NOUNS.get(self.kind, f"a {self.kind}")
        return {"": plain, "%": "a percentage"}.get(self.unit, f"an amount in {self.unit}")


@dataclass(frozen=True)
class Column:
    name: str
    cell: str
    kind: str | None = None
    """What the job says that it holds."""
    mark: str | None = None
    """Its decimal mark, if the file's format settles that."""
    only_dates: bool = False
    """Whether the file's format would have marked a number as one."""


class _Values:
    """The ways to read one column, each by the convention that it takes."""

    def __init__(self, connection: Connection, source: str, column: Column, census: Census) -> None:
        self.connection, self.source, self.column = connection, source, column
        self.shapes, self.filled, self.count = census.shapes, census.filled, census.filled - census.missing

    def share(self, test: Callable[[str], object]) -> float:
        return sum(count for shape, count in self.shapes.items() if test(shape)) / (self.count or 1)

    def _only(self, shapes: Collection[str], value: str) -> str:
        if sum(self.shapes[shape] for shape in shapes) == self.filled:
            return value
        listing = ", ".join(map(literal, shapes)) or "NULL"
        return f"if({shape_of(self.column.cell)} IN ({listing}), {value}, NULL)"

    def _tried(self, value: str, kind: str) -> Reading:
        query = f"SELECT count({value}) FROM {self.source}"
        [(fits,)] = self.connection.execute(query).fetchall()
        return Reading(self.column.cell, value, kind, self.count - fits)

    def as_numbers(self, mark: str | None) -> dict[str, Reading]:
        cell, ways = self.column.cell, {}
        for each in [mark] if mark else numbers.MARKS:
            fitting = numbers.fitting(self.shapes, each)
            value = self._only(fitting, numbers.sql(cell, fitting, each))
            misfits = self.count - sum(self.shapes[shape] for shape in fitting)
            unit = max((number.unit for number in fitting.values()), default="")
            reading = Reading(cell, value, "number", misfits, unit)
            if self.column.kind == "integer" and numbers.sql_type(fitting) != "BIGINT":
                reading = self._tried(f"if({value} % 1 = 0, try_cast({value} AS BIGINT), NULL)", "integer")
            uses_mark = any("." in shape.replace(unit, "") or "," in shape for shape in fitting)
            ways[each if uses_mark else ""] = replace(reading, kind=self.column.kind or "number")
        return ways

    def as_dates(self, conventions: Conventions) -> dict[str, Reading]:
        cell, kind, ways = self.column.cell, self.column.kind, {}
        for order in [conventions.dates] if conventions.dates else dates.ORDERS:
            spellings = defaultdict(list)
            for shape in self.shapes:
                if spelling := dates.parse(shape, order, insisted=bool(kind)):
                    spellings[spelling].append(shape)
            values = {each: self._only(shapes, each.sql(cell)) for each, shapes in spellings.items()}
            if conventions.date_format:
                given = dates.given(conventions.date_format)
                values = {given: given.sql(cell)} | values
            if not values and not kind:
                continue
            types = [each.sql_type for each in values] + ["TIMESTAMP" if kind == "datetime" else "DATE"]
            widest = max(types, key=len)
            value = (
                f"coalesce({', '.join(f'{each}::{widest}' for each in values.values()) or f'NULL::{widest}'})"
            )
            if kind == "date" and widest != "DATE":
                value = f"if({value} = {value}::DATE, {value}::DATE, NULL)"
            is_open = any(each.is_open for each in values)
            ways[order if is_open else ""] = self._tried(value, kind or "date")
            if not is_open:
                break
        if "day_first" in ways and any(map(dates.is_day_first_by_custom, self.shapes)):
            return {"": ways["day_first"]} if not ways["day_first"].misfits else ways
        return ways

    def as_booleans(self) -> dict[str, Reading]:
        cell = self.column.cell
        true, false = (", ".join(map(literal, each)) for each in (_TRUE, _FALSE))
        value = (
            f"(CASE WHEN lower({cell}) IN ({true}) THEN true WHEN lower({cell}) IN ({false}) THEN false END)"
        )
        return {"": self._tried(value, "boolean")}

    def ways(self, conventions: Conventions) -> dict[str, Reading]:
        """Those that fit best. None, if it is text."""
        column, mark = self.column, self.column.mark or conventions.decimal
        if column.kind in ("integer", "number"):
            return _best(self.as_numbers(mark))
        if column.kind:
            return _best(self.as_booleans() if column.kind == "boolean" else self.as_dates(conventions))
        if not self.count:
            return {}
        if not column.only_dates and {shape.lower() for shape in self.shapes} <= BOOLEANS:
            return self.as_booleans()
        # If half of the values are dates or numbers, the rest are faults, and no sign of text.
        ways = self.as_dates(conventions)
        if any(way.misfits * 2 <= self.count for way in ways.values()) or (
            ways and self.share(dates.is_plain) >= 0.5
        ):
            return _best(ways)
        if column.only_dates or self.share(is_numeral) < 0.5:
            return {}
        self._refuse_serials()
        if not column.mark:
            self._refuse_shortened_ids()
        return {} if numbers.are_codes(self.shapes) else _best(self.as_numbers(mark))

    def _refuse_serials(self) -> None:
        name, cell = self.column.name, self.column.cell
        is_suspect = _NAMES_A_DAY.search(name) and all(map(dates.is_serial, self.shapes))
        if is_suspect and (value := self.example(f"{cell}[1] IN ('3', '4', '5')")):
            raise ToolError(
                f"{value} looks like a spreadsheet's serial for a date; give `types: {{{name}: date}}`, "
                "or `datetime` or `number`"
            )

    def _refuse_shortened_ids(self) -> None:
        others = [shape for shape in self.shapes if not numbers.is_shortened_id(shape)]
        if len(others) == len(self.shapes) or not all(map(str.isdigit, others)):
            return
        if value := self.example(f"{self.column.cell} SIMILAR TO '.*E\\+[1-9].'"):
            raise ToolError(
                f"{value} looks like a long id whose last digits a spreadsheet has dropped; save the "
                f"column as text, or accept it with `types: {{{self.column.name}: number}}`"
            )

    def as_text(self) -> Reading:
        """With a remark, if a few values keep what looks like a column of numbers from being one."""
        cell = self.column.cell
        if not self.filled:
            return Reading(cell, f"NULL::{UNTYPED}")
        if not self.column.only_dates and 0 < self.share(numbers.is_code) < 0.05 < self.share(is_numeral):
            codes = [shape for shape in self.shapes if numbers.is_code(shape)]
            return Reading(
                cell, cell, remark=f"{self.example(f'{self._only(codes, cell)} NOT NULL')} keeps it text"
            )
        return Reading(cell, cell)

    def example(self, condition: str) -> str:
        query = f"SELECT {self.column.cell}, line FROM {self.source} WHERE {condition} LIMIT 1"
        for value, line in self.connection.execute(query).fetchall():
            return f"{shown(value)} in column {shown(self.column.name)}, row {line},"
        return ""


def _best(ways: dict[str, Reading]) -> dict[str, Reading]:
    fewest = min(way.misfits for way in ways.values())
    return {convention: way for convention, way in ways.items() if way.misfits == fewest}


def _worth_reading(
    connection: Connection, source: str, columns: Collection[Column], conventions: Conventions
) -> list[_Values]:
    """Without those whose first rows are plainly text, since free text has as many shapes as values."""

    def counted_in(rows: str, chosen: list[Column]) -> list[_Values]:
        censuses = take_census(connection, rows, [column.cell for column in chosen])
        return [_Values(connection, source, *pair) for pair in zip(chosen, censuses, strict=True)]

    first = counted_in(f"(FROM {source} LIMIT {_SAMPLE})", [each for each in columns if each.kind != "text"])
    likely = [
        each
        for each in first
        if each.column.kind or conventions.date_format or each.count < 10 or each.share(is_typed) >= 0.25
    ]
    if not likely or not connection.execute(f"SELECT 1 FROM {source} LIMIT 1 OFFSET {_SAMPLE}").fetchall():
        return likely
    return counted_in(source, [each.column for each in likely])


def settle(
    connection: Connection,
    source: str,
    columns: Collection[Column],
    conventions: Conventions,
    *,
    point_is_usual: bool = False,
    guess: bool = False,
) -> dict[str, Reading]:
    """A reading for each column of `source`, which also has a column `line`.

    One that could be read in two ways follows the others. `point_is_usual`: 1.234 alone is no thousand.
    `guess`: take the first way where there is still a doubt, for a trial whose values are not kept.
    """
    readings = {column.name: Reading(column.cell, column.cell) for column in columns}
    found = []
    for values in _worth_reading(connection, source, columns, conventions):
        if ways := values.ways(conventions):
            found.append((values, ways))
        else:
            readings[values.column.name] = values.as_text()
    shown_by_others = {
        next(iter(ways)) for values, ways in found if len(ways) == 1 and not values.column.mark
    }
    for values, ways in found:
        agreed = {convention: way for convention, way in ways.items() if convention in shown_by_others}
        if not agreed and point_is_usual and "." in ways and all("." in shape for shape in values.shapes):
            agreed = {".": ways["."]}
        readings[values.column.name] = (
            next(iter((agreed or ways).values())) if guess else _only_way(values, agreed or ways)
        )
    return readings


def _only_way(values: _Values, ways: Mapping[str, Reading]) -> Reading:
    first, *others = ways.values()
    differs = " OR ".join(f"{first.value} IS DISTINCT FROM {other.value}" for other in others)
    if not others or not (value := values.example(differs)):
        return first
    if first.holds_numbers:
        raise ToolError(
            f'{value} could have a decimal mark or a thousands mark; say `decimal: "."` or `decimal: ","`'
        )
    choices = " or ".join(f"`dates: {order}`" for order in ways if order)
    raise ToolError(f"{value} could be more than one day; say {choices}")
