"""Python values in the form that a column takes them."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import ARRAY, JSON, Integer, String

_INTEGERS = range(-(2**63), 2**63)


def converter_for(kind: Any, is_sqlite: bool) -> Callable[[Any], Any]:
    return _for_sqlite(kind) if is_sqlite else _for_postgresql(kind)


def _as_json(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


def _for_sqlite(kind: Any) -> Callable[[Any], Any]:
    is_text = isinstance(kind, String)

    def convert(value: Any) -> Any:
        match value:
            case None | str() | float() | bytes():
                return value
            case int():
                return value if value in _INTEGERS else str(value)
            case Decimal() if not is_text:
                return convert(int(value)) if value == value.to_integral_value() else float(value)
            case list() | dict():
                return _as_json(value)
        return _as_text(value)

    return convert


def _for_postgresql(kind: Any) -> Callable[[Any], Any]:
    """As text, for the column's type to read. It refuses 1.5 as an integer, where a cast would round."""
    is_integer, is_array, is_json = (isinstance(kind, each) for each in (Integer, ARRAY, JSON))

    def convert(value: Any) -> Any:
        match value:
            case None | str() | bytes():
                return value
            case bool():
                return str(int(value)) if is_integer else str(value).lower()
            case float() | Decimal() if is_integer and float(value).is_integer() and value == int(value):
                return str(int(value))
            case list() if is_array:
                return _as_array(value)
            case list() | dict():
                return _as_json(value)
            case int() | float() | Decimal():
                return _as_text(value)
        return _as_json(_as_text(value)) if is_json else _as_text(value)

    return convert


def _as_text(value: Any) -> str:
    if isinstance(value, datetime) and value.tzinfo:
        return str(value.astimezone(UTC))  # A column with no zone drops the offset.
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def _as_array(value: Any) -> str:
    if isinstance(value, list):
        return "{" + ",".join(map(_as_array, value)) + "}"
    text = _as_json(value) if isinstance(value, dict) else _as_text(value)
    return "NULL" if value is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
