"""Filters as data, so that a model chooses rows without writing SQL."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

if TYPE_CHECKING:
    from prefect_digest.tools.databases.target import Target

_OPERATORS = ("=", "!=", "<", "<=", ">", ">=", "contains")
_MOST_CHOICES = 10_000


def _tests(where: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    for name, wanted in where.items():
        for operator, value in wanted.items() if isinstance(wanted, dict) else [("=", wanted)]:
            yield name, operator, value


def _well_formed(where: dict[str, Any]) -> dict[str, Any]:
    if {} in where.values():
        raise ValueError("a column in `where` has no condition")
    for name, operator, value in _tests(where):
        if operator not in _OPERATORS:
            raise ValueError(f"'{operator}' is not one of {' '.join(_OPERATORS)}")
        choices = value if isinstance(value, list) and operator in ("=", "!=") else [value]
        if not 0 < len(choices) <= _MOST_CHOICES or any(isinstance(each, list | dict) for each in choices):
            raise ValueError(f"'{name}' needs one value, or with = and != a list of 1 to {_MOST_CHOICES:,}")
        if value in (None, "") and operator not in ("=", "!="):
            raise ValueError(f"'{name}' needs a value for {operator}")
    return where


Where = Annotated[dict[str, Any], AfterValidator(_well_formed)]


def not_empty(where: dict[str, Any]) -> dict[str, Any]:
    if not where:
        raise ValueError("a change with no filter is refused; say which rows in `where`")
    return where


def condition(target: "Target", where: dict[str, Any]) -> tuple[str, list[Any]]:
    """SQL over the target, and the values to bind to it."""
    tests, values = [], []
    for typed, operator, value in _tests(where):
        [name] = target.named([typed])
        column, mark = f"t.{target.quoted(name)}", target.placeholder
        if operator == "contains":
            find = "instr" if target.is_sqlite else "strpos"
            tests.append(f"{find}(lower(CAST({column} AS text)), lower({mark})) > 0")
            values.append(str(value))
            continue
        choices = value if isinstance(value, list) else [value]
        known = [row[0] for row in target.converted([name], ([each] for each in choices if each is not None))]
        values += known
        if operator in ("=", "!="):
            options = [f"{column} IN ({', '.join([mark] * len(known))})"] if known else []
            options += [f"{column} IS NULL"] if None in choices else []
            # A row with no value is not equal to any.
            tests.append(f"({' OR '.join(options)}){' IS NOT TRUE' if operator == '!=' else ''}")
        else:
            tests.append(f"{column} {operator} {mark}")
    return " AND ".join(tests) or "1 = 1", values
