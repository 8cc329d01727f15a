"""Python rows on their way to DuckDB: a JSON file, and types that come from the values, not their looks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from itertools import chain
from numbers import Integral, Real
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic_core import PydanticSerializationError, to_json

from prefect_digest.batching import batches
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.tables.names import UNTYPED, literal, path_literal, quoted, unused

MOST_COLUMNS = 2000
_MOST_FIELDS = 200
_DEEPEST = 12
# In this order, because a bool is an int and a datetime is a date.
_KINDS: dict[str, Any] = {
    "VARCHAR": str,
    "BOOLEAN": bool,
    "BIGINT": Integral,
    "DOUBLE": Real,
    "DECIMAL": Decimal,
    "TIMESTAMP": datetime,
    "DATE": date,
    "TIME": time,
    "INTERVAL": timedelta,
    "UUID": UUID,
    "BLOB": bytes | bytearray | memoryview,
    "STRUCT": Mapping,
    "LIST": list | tuple | set | frozenset,
}
# How to get those that JSON carries as another type.
_CARRIED = {"BLOB": ("VARCHAR", "unhex({})"), "INTERVAL": ("DOUBLE", "to_microseconds(({} * 1e6)::BIGINT)")}


@cache
def _kind_of(python_type: type) -> str:
    return next((kind for kind, base in _KINDS.items() if issubclass(python_type, base)), "VARCHAR")


def decimal_type(whole_digits: int, scale: int) -> str:
    """A type that holds such numbers exactly, if there is one."""
    if whole_digits + scale > 38:
        return "DOUBLE"
    return f"DECIMAL({18 if whole_digits + scale <= 15 else 38},{scale})"


class Column:
    """What a column, or a part of a nested value, has held so far."""

    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self.kinds: set[str] = set()
        self.whole_digits = self.scale = 0
        self.parts: dict[str, Column] = {}

    def observe(self, values: Sequence[Any]) -> None:
        types = set(map(type, values))
        for python_type in types - {type(None)}:
            alike = values if len(types) == 1 else [each for each in values if type(each) is python_type]
            self.kinds.add(self._measured(_kind_of(python_type), alike))

    def _measured(self, kind: str, values: Sequence[Any]) -> str:
        if kind == "BIGINT":
            lowest, highest = int(min(values)), int(max(values))
            self.whole_digits = max(self.whole_digits, Decimal(max(-lowest, highest)).adjusted() + 1)
            return kind if -(2**63) <= lowest <= highest < 2**63 else "DECIMAL"
        if kind == "DECIMAL":
            if not all(map(Decimal.is_finite, values)):
                return "DOUBLE"
            self.whole_digits = max(self.whole_digits, max(map(Decimal.adjusted, values)) + 1)
            unlike = [values[0], *(each for each in values if not each.same_quantum(values[0]))]
            self.scale = max(self.scale, *(-each.as_tuple().exponent for each in unlike))
        if kind in ("TIMESTAMP", "TIME") and any(each.tzinfo for each in values):
            return f"{kind}TZ"
        if kind == "INTERVAL" and min(values) < timedelta(0):
            return "SECONDS"  # Parquet has no negative interval.
        if kind in ("STRUCT", "LIST"):
            return self._nested(kind, values)
        return kind

    def _nested(self, kind: str, values: Sequence[Any]) -> str:
        if "JSON" in self.kinds or self.depth >= _DEEPEST:
            return "JSON"
        if kind == "LIST":
            self.parts.setdefault("", Column(self.depth + 1)).observe(list(chain.from_iterable(values)))
            return kind
        keys = dict.fromkeys(chain.from_iterable(values))
        every = keys.keys() | self.parts.keys()
        can_be_fields = len({key.lower() for key in every if key and isinstance(key, str)}) == len(every)
        if len(every) > _MOST_FIELDS or not can_be_fields:
            return "JSON"
        for key in keys:
            self.parts.setdefault(key, Column(self.depth + 1)).observe([each.get(key) for each in values])
        return kind

    def sql_type(self) -> str:
        kinds = self.kinds
        if not kinds:
            return "VARCHAR" if self.depth else UNTYPED
        if kinds == {"LIST"}:
            return f"{self.parts[''].sql_type()}[]"
        if kinds == {"STRUCT"} and self.parts:
            return (
                f"STRUCT({', '.join(f'{quoted(key)} {part.sql_type()}' for key, part in self.parts.items())})"
            )
        if kinds & {"LIST", "STRUCT", "JSON"}:
            return "JSON"
        if "DECIMAL" in kinds and kinds <= {"BIGINT", "DECIMAL"}:
            exact = decimal_type(self.whole_digits, self.scale)
            return "VARCHAR" if exact == "DOUBLE" and not self.scale else exact
        if "SECONDS" in kinds and kinds <= {"SECONDS", "INTERVAL"}:
            return "DOUBLE"
        if len(kinds) == 1 and not (self.depth and kinds & _CARRIED.keys()):
            return next(iter(kinds))
        if kinds <= {"BIGINT", "DECIMAL", "DOUBLE"}:
            return "DOUBLE"
        if kinds <= {"DATE", "TIMESTAMP", "TIMESTAMPTZ"}:
            return max(kinds, key=len)
        return "VARCHAR"


def _plain(value: Any) -> Any:
    match value:
        case memoryview():
            return bytes(value)
        case Mapping():
            return dict(value)
        case Integral():
            return int(value)
        case Real():
            return float(value)
    return str(value)


def write_array(file: Path, parts: Iterable[list[Any]]) -> int:
    """Write the parts as one JSON array. Returns a length that no item exceeds."""
    longest = 0
    with file.open("wb") as stream:
        stream.write(b"[")
        for part in filter(None, parts):
            try:
                text = to_json(part, timedelta_mode="float", bytes_mode="hex", fallback=_plain)
            except PydanticSerializationError as error:
                raise ToolError(f"a row cannot be stored: {error}") from None
            stream.write((b"," if longest else b"") + text[1:-1])
            longest = max(longest, len(text))
        stream.write(b"]")
    return longest


def scan_array(file: Path, types: Mapping[str, str], longest: int, *, records: bool = True) -> str:
    """SQL for what `write_array` wrote."""
    columns = ", ".join(f"{literal(key)}: {literal(sql_type)}" for key, sql_type in types.items())
    return (
        f"read_json({path_literal(file)}, format = 'array', columns = {{{columns}}}, "
        f"records = '{str(records).lower()}', hive_partitioning = false, "
        f"maximum_object_size = {min(longest + 1024, 2**25)})"
    )


class Stage:
    def __init__(self, file: Path, columns: Iterable[str] = ()) -> None:
        self.file = file
        self.rows = self._longest = 0
        self.columns: dict[Any, Column] = {}
        self._names: dict[Any, str] = {}
        self._add(columns)

    def names(self) -> list[str]:
        return list(self._names.values())

    def write(self, rows: Iterable[Mapping[str, Any]], check_time: Callable[[], object]) -> None:
        # Copied, since a generator may fill one dict again for each row.
        parts = batches(map(dict, rows))
        self._longest = write_array(self.file, (self._observed(part, check_time) for part in parts))

    def _add(self, keys: Iterable[Any]) -> None:
        for key in keys:
            if key not in self.columns:
                if len(self.columns) == MOST_COLUMNS:
                    raise ToolError(f"the rows have more than {MOST_COLUMNS:,} different keys")
                self.columns[key] = Column()
                self._names[key] = unused(str(key) or "column", self._names.values())

    def _observed(self, rows: list[dict[str, Any]], check_time: Callable[[], object]) -> list[dict[str, Any]]:
        check_time()
        self.rows += len(rows)
        keys = dict.fromkeys(chain.from_iterable(rows))
        self._add(keys)
        for key in keys:
            self.columns[key].observe([row.get(key) for row in rows])
        if all(self._names[key] == key for key in keys):
            return rows
        return [{self._names[key]: value for key, value in row.items()} for row in rows]

    def query(self, types_if_empty: Mapping[str, str]) -> str:
        read, selected = {}, []
        for key, column in self.columns.items():
            name, sql_type = self._names[key], column.sql_type()
            carried = _CARRIED | {UNTYPED: ("VARCHAR", f"NULL::{types_if_empty.get(name, UNTYPED)}")}
            read[name], form = carried.get(sql_type, (sql_type, "{}"))
            selected.append(f"{form.replace('{}', quoted(name))} AS {quoted(name)}")
        return f"SELECT {', '.join(selected)} FROM {scan_array(self.file, read, self._longest)}"
