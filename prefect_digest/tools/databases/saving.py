"""A database's result as a table on disk."""

from collections.abc import Iterable, Sequence
from typing import Any

from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Table
from prefect_digest.tools.tables.names import UNTYPED
from prefect_digest.tools.tables.store import last_types, save_rows

# PostgreSQL states a result's types, by these numbers, even if it has no rows.
_STATED = {
    "BOOLEAN": (16,),
    "BLOB": (17,),
    "BIGINT": (20, 21, 23),
    "VARCHAR": (25, 1042, 1043),
    "DOUBLE": (700, 701),
    "DATE": (1082,),
    "TIME": (1083,),
    "TIMESTAMP": (1114,),
    "TIMESTAMPTZ": (1184,),
    "UUID": (2950,),
}
_TYPE_OF = {number: sql_type for sql_type, numbers in _STATED.items() for number in numbers}
_NUMERIC = 1700


def save_result(context: Context, result: Any, batches: Iterable[Sequence[Any]]) -> Table:
    names = list(result.keys())
    last = last_types(context)
    types = {name: last.get(name, UNTYPED) for name in names}
    if result.dialect.name == "postgresql":
        for name, column in zip(names, result.cursor.description, strict=True):
            if (
                column.type_code == _NUMERIC
                and column.precision
                and 0 <= column.scale <= column.precision <= 38
            ):
                types[name] = f"DECIMAL({column.precision},{column.scale})"
            types[name] = _TYPE_OF.get(column.type_code, types[name])
    return save_rows(
        context, (dict(zip(names, row, strict=True)) for batch in batches for row in batch), types
    )
