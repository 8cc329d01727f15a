"""How a column of text is to be read, judged by all of its values. Where two ways fit, the job must say."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from prefect_digest.jobs.spec import Spec, key_of
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.tables import dates, numbers
from prefect_digest.tools.tables.names import UNTYPED, literal, shown
from prefect_digest.tools.tables.store import Connection

NO_VALUE = ("na", "n/a", "n.a.", "#n/a", "null", "none", "nan", "nat", "nil", "-", "--", "–", "—", "\\n")
"""What stands for a missing number or date. In a column of text these are words like any other."""
_TRUE, _FALSE = ("true", "yes", "y", "t", "1", "是"), ("false", "no", "n", "f", "0", "否")
_SAMPLE = 1000
_SPACES = "' ' || chr(9) || chr(10) || chr(13) || chr(160) || chr(12288)"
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


class Conventions(Spec):
    decimal: Annotated[Literal[".", ","], BeforeValidator(keyword)] | None = None
    """The decimal mark, where the values leave it open, as 1.234 does."""
    dates: Annotated[Literal["day_first", "month_first", "year_first"], BeforeValidator(keyword)] | None = (
        None
    )
    """The order of a date's parts, where the values leave it open, as 01/02/2027 does."""
    date_format: str | None = None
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

    @property
    def is_misfit(self) -> str:
        return f"({self.value} IS NULL AND {_has_value(self.cell)})"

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


def text_of(cell: str) -> str:
    return f"nullif(trim({cell}::VARCHAR, {_SPACES}), '')"


def _has_value(cell: str) -> str:
    return f"coalesce(lower({cell}) NOT IN ({', '.join(map(literal, NO_VALUE))}), false)"


def _shape(cell: str) -> str:
    nines = f"translate({cell}, '012345678', '999999999')"
    return f"if(regexp_matches({cell}, '^\\D*0'), regexp_replace({nines}, '9', '0'), {nines})"


class _Values:
    """The ways to read one column, each by the convention that it takes."""

    def __init__(self, connection: Connection, source: str, column: Column, limit: int | None = None) -> None:
        self.connection, self.source, self.column = connection, source, column
        cells = (
            f"SELECT {column.cell} AS v FROM {source} WHERE v NOT NULL {f'LIMIT {limit}' if limit else ''}"
        )
        found = connection.execute(
            f"SELECT if(strlen(v) > 64, '…', {_shape('v')}) AS shape, count(*), sum(count(*)) OVER () "
            f"FROM ({cells}) GROUP BY shape ORDER BY shape != '…', length(shape), shape LIMIT 20000"
        ).fetchall()
        self.shapes: dict[str, int] = {shape: n for shape, n, _ in found if shape.lower() not in NO_VALUE}
        self.filled: int = found[0][2] if found else 0
        self.count: int = self.filled - sum(n for shape, n, _ in found if shape not in self.shapes)

    def _only(self, shapes: Collection[str], value: str) -> str:
        if sum(self.shapes[shape] for shape in shapes) == self.filled:
            return value
        listing = ", ".join(map(literal, shapes)) or "NULL"
        return f"if({_shape(self.column.cell)} IN ({listing}), {value}, NULL)"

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
        cell, words = self.column.cell, None if self.column.kind else 1
        true, false = (", ".join(map(literal, each[:words])) for each in (_TRUE, _FALSE))
        value = (
            f"(CASE WHEN lower({cell}) IN ({true}) THEN true WHEN lower({cell}) IN ({false}) THEN false END)"
        )
        return {"": self._tried(value, "boolean")}

    def looks_typed(self) -> bool:
        typed = sum(count for shape, count in self.shapes.items() if is_typed(shape))
        return typed * 4 >= self.count

    def ways(self, conventions: Conventions) -> dict[str, Reading]:
        """Those that fit best. None, if it is text."""
        column, mark = self.column, self.column.mark or conventions.decimal
        if column.kind in ("integer", "number"):
            return _best(self.as_numbers(mark))
        if column.kind:
            return _best(self.as_booleans() if column.kind == "boolean" else self.as_dates(conventions))
        if not self.count:
            return {}
        if not column.only_dates and {shape.lower() for shape in self.shapes} <= {"true", "false"}:
            return self.as_booleans()
        ways = self._most(self.as_dates(conventions))
        if ways or column.only_dates:
            return ways
        if not column.mark:
            self._refuse_shortened_ids()
        return {} if numbers.are_codes(self.shapes) else self._most(self.as_numbers(mark))

    def _most(self, ways: dict[str, Reading]) -> dict[str, Reading]:
        """With values of both conventions, neither way may fit most of them, and yet they are not text."""
        fits = [self.count - way.misfits for way in ways.values()]
        return _best(ways) if max(fits, default=0) * 2 >= self.count else {}

    def _refuse_shortened_ids(self) -> None:
        shortened = [shape for shape in self.shapes if numbers.is_shortened_id(shape)]
        if shortened and all(shape.isdigit() for shape in self.shapes.keys() - set(shortened)):
            value = self.example(
                f"{self._only(shortened, self.column.cell)} NOT NULL AND {self.column.cell} SIMILAR TO '.*E\\+[1-9].'"
            )
            if value:
                raise ToolError(
                    f"{value} looks like a long id whose last digits a spreadsheet has dropped; save the "
                    f"column as text, or accept it with `types: {{{self.column.name}: number}}`"
                )

    def example(self, condition: str) -> str:
        query = f"SELECT {self.column.cell}, line FROM {self.source} WHERE {condition} LIMIT 1"
        found = self.connection.execute(query).fetchone()
        return f"{shown(found[0])} in column {shown(self.column.name)}, row {found[1]}," if found else ""


def is_typed(text: str) -> bool:
    """Whether a value or a shape could be a number, a date or a boolean."""
    if len(text) > 64:
        return False
    shape = text.translate(_NINES)
    is_number = any(numbers.parse(shape, mark) for mark in numbers.MARKS)
    return is_number or bool(dates.parse(shape, "day_first")) or text.lower() in ("true", "false")


_NINES = str.maketrans("012345678", "9" * 9)


def _best(ways: dict[str, Reading]) -> dict[str, Reading]:
    fewest = min(way.misfits for way in ways.values())
    return {convention: way for convention, way in ways.items() if way.misfits == fewest}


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
    for column in columns:
        if column.kind == "text":
            continue
        values = _Values(connection, source, column, _SAMPLE)
        if not values.filled and not column.kind:
            readings[column.name] = Reading(column.cell, f"NULL::{UNTYPED}")
        elif column.kind or conventions.date_format or values.looks_typed():
            values = _Values(connection, source, column) if values.filled == _SAMPLE else values
            if ways := values.ways(conventions):
                found.append((values, ways))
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
    if first.kind in ("number", "integer"):
        raise ToolError(
            f'{value} could have a decimal mark or a thousands mark; say `decimal: "."` or `decimal: ","`'
        )
    choices = " or ".join(f"`dates: {order}`" for order in ways if order)
    raise ToolError(f"{value} could be more than one day; say {choices}")
