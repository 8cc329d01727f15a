"""Names and values in SQL and in messages."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from prefect_digest.jobs.spec import key_of
from prefect_digest.tools.errors import ToolError

UNTYPED = '"NULL"'
"""The type of a column that has no value to tell its type by. It compares and adds up with any other."""
_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """For a function that would take it as a pattern."""
    return literal(glob.escape(str(path)))


def is_number(sql_type: str) -> bool:
    return bool(_NUMBER.fullmatch(sql_type))


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(value: object) -> str:
    """A cell, short enough for a message."""
    text = " ".join(str(value)[:200].split())
    return f"'{text}'" if len(text) <= 40 else f"'{text[:39]}…'"


def listed(names: Iterable[str], most: int = 12) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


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
