"""Names of columns, and names and values in DuckDB's SQL."""

import glob
from collections.abc import Iterable
from pathlib import Path

from prefect_digest.jobs.spec import key_of
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.phrases import listed, shown

UNTYPED = '"NULL"'
"""The type of a column that has no value to tell its type by. It compares and adds up with any other."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """For a function that would take it as a pattern."""
    return literal(glob.escape(str(path)))


def column_named(typed: str, columns: Iterable[str]) -> str:
    """The column that `typed` means, whatever its letter case and spacing."""
    names = list(columns)
    found = [name for name in names if name == typed] or [
        name for name in names if key_of(name) == key_of(typed)
    ]
    if len(found) != 1:
        raise ToolError(f"there is no column {shown(typed)}; the table has {listed(names) or 'none'}")
    return found[0]


def unused(name: str, taken: Iterable[str]) -> str:
    """`name`, numbered if it is taken. SQL does not tell letter cases apart."""
    folded = {each.lower() for each in taken}
    choices = (f"{name}_{number}" if number > 1 else name for number in range(1, len(folded) + 2))
    return next(choice for choice in choices if choice.lower() not in folded)
