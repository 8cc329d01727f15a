"""DuckDB's values as the plain ones that an output holds."""

import math
from datetime import date, time
from decimal import Decimal
from typing import Any

from pydantic_core import to_json

from prefect_digest.records import Cell


def as_cell(value: Any) -> Cell:
    match value:
        case float():
            return value if math.isfinite(value) else None
        case None | bool() | int() | str():
            return value
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case date() | time():
            return value.isoformat()
        case list() | tuple() | dict():
            return to_json(value, bytes_mode="hex", fallback=str).decode()
        case bytes():
            return value.hex()
    return str(value)
