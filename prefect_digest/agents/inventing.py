"""Telling a model's query that reads data from one that states its own figures."""

import logging

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

_DIALECTS = ("duckdb", "postgres", "mysql", "tsql", "oracle")

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # Its warnings repeat the query.


def invents(query: str) -> bool:
    """Whether it reads no table, or selects a number that no row gave. One that cannot be read might."""
    for dialect in _DIALECTS:
        try:
            tree = sqlglot.parse_one(query, read=dialect)
        except (SqlglotError, RecursionError):
            continue
        made = {each.alias.lower() for each in tree.find_all(exp.CTE)}
        tables = (each.name.lower() for each in tree.find_all(exp.Table) if each.name)
        return all(name in made for name in tables) or any(map(_is_typed_in, _selected(tree)))
    return True


def _selected(tree: exp.Expr) -> list[exp.Expr]:
    lists = (
        each for each in tree.find_all(exp.Select, exp.Values) if not isinstance(each.parent, exp.Exists)
    )
    return [value for each in lists for value in each.expressions]


def _is_typed_in(value: exp.Expr) -> bool:
    if value.find(exp.Column, exp.Star, exp.Count, exp.Window, exp.Select):
        return False
    texts = (each.name for each in value.find_all(exp.Literal))
    return bool(value.find(exp.Placeholder, exp.Parameter)) or any(map(str.isdigit, "".join(texts)))
