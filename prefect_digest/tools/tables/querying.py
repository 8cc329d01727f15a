"""`sql`: one query over earlier steps, in a DuckDB that can reach nothing else."""

import json
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

import duckdb
from pydantic import Field, model_validator

from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.inputs import TakesTables
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import counted, listed
from prefect_digest.tools.tables import engine, store
from prefect_digest.tools.tables.names import literal
from prefect_digest.tools.tool import tool

MOST_ROWS_FOR_A_MODEL = 10_000_000
_FILLED_IN_LATER = re.compile(r"\$\{|\{\{")
_ASKS_THE_TIME = re.compile(r"now|today|current_|localtime|transaction_timestamp", re.IGNORECASE)


class Sql(TakesTables):
    query: Annotated[str, Field(min_length=1, max_length=200_000)]
    """One SELECT in DuckDB's SQL. Each earlier step that it needs is a table, named by the step's id."""
    params: dict[str, Any] = {}
    """Values for each `$name` in the query. They are bound, so they never become SQL."""

    @model_validator(mode="after")
    def _check_query(self) -> Self:
        if not _FILLED_IN_LATER.search(self.query):
            self.statement()
        return self

    @classmethod
    def check_needs(cls, written: Mapping[str, Any], needs: Collection[str]) -> None:
        if missing := _tables_in(str(written.get("query", ""))) - {name.lower() for name in needs}:
            raise ValueError(_no_such_table(min(missing), needs))

    def statement(self) -> tuple[str, dict[str, Any]]:
        """The query, and those of the values that it uses. Raises `ValueError`."""
        try:
            statements = _parsed(self.query)
        except duckdb.Error as error:
            line = re.search(r"\nLINE (\d+):", str(error))
            hint = (
                "; a value of `params` is written $name" if 'near ":"' in str(error) and self.params else ""
            )
            raise ValueError(f"{engine.cause(error)}{f' in line {line[1]}' if line else ''}{hint}") from None
        if len(statements) != 1:
            raise ValueError("the query must be one statement; use WITH, or a step for each")
        text = _without_semicolon(statements[0].query)
        if not _only_reads(statements[0], text):
            raise ValueError("the query must be a SELECT; its result becomes the step's table")
        wanted = {name.lower() for name in statements[0].named_parameters}
        if any(name.isdigit() for name in wanted):
            raise ValueError("name each value in the query, as in $start, and give it in `params`")
        params = {name.lower(): value for name, value in self.params.items() if name.lower() in wanted}
        if missing := sorted(wanted - params.keys()):
            raise ValueError(f"`params` has no value for {listed(f'${name}' for name in missing)}")
        return text, params


def _parsed(query: str) -> list[duckdb.Statement]:
    with engine.parser().cursor() as connection:
        return connection.extract_statements(query)


def _tables_in(query: str) -> set[str]:
    """Those with plain names that it does not define itself. None, if that cannot be told."""
    read, defined = set(), set()

    def note(node: dict[str, Any]) -> None:
        if node.get("type") == "BASE_TABLE" and not node["schema_name"]:
            read.add(node["table_name"].lower())
        if isinstance(node.get("key"), str):  # An entry of WITH.
            defined.add(node["key"].lower())

    with engine.parser().cursor() as connection:
        [(tree,)] = connection.execute(f"SELECT json_serialize_sql({literal(query)})").fetchall()
    with suppress(RecursionError):
        json.loads(tree, object_hook=note)
        return {name for name in read - defined if re.fullmatch(r"(?!duckdb_|pg_|sqlite_)[\w-]+", name)}
    return set()


def _no_such_table(name: str, tables: Collection[str]) -> str:
    return (
        f"there is no table {name}; the tables are the steps in `needs`: {listed(tables) or 'none has one'}"
    )


def _without_semicolon(statement: str) -> str:
    encoded = statement.encode()  # Tokens are placed by bytes.
    ends = (start for start, _ in duckdb.tokenize(statement) if encoded[start : start + 1] == b";")
    return encoded[: next(ends, None)].decode()


def _only_reads(statement: duckdb.Statement, text: str) -> bool:
    if statement.type != duckdb.StatementType.MULTI:
        return statement.type == duckdb.StatementType.SELECT
    try:  # A PIVOT counts as several statements. Unlike the others that do, it can be a subquery.
        return len(_parsed(f"FROM ({text}\n)")) == 1
    except duckdb.ParserException:
        return False


def _clock(now: datetime) -> str:
    """Macros that take the place of DuckDB's own clock, so that `--as-of` and a resumed run agree."""
    moment = f"{literal(now.isoformat())}::TIMESTAMPTZ"
    casts = {
        "TIMESTAMPTZ": ["now", "get_current_timestamp", "transaction_timestamp"],
        "DATE": ["current_date", "today"],
        "TIMESTAMP": ["current_localtimestamp"],
        "TIMESTAMP::TIME": ["current_localtime"],
        "TIMETZ": ["get_current_time"],
    }
    return ";".join(
        f"CREATE TEMP MACRO {name}() AS {moment}::{cast}" for cast, names in casts.items() for name in names
    )


def _run(context: Context, query: str, params: dict[str, Any], result: Path) -> None:
    with engine.sealed(context.root, reuse="query" not in context.from_model) as sealed:
        views = {
            name: store.link(store.file_of(context, table), sealed.folder / f"{place}.parquet")
            for place, (name, table) in enumerate(context.tables.items())
        }
        with store.session(context, sealed, views) as connection:
            if _ASKS_THE_TIME.search(query):
                connection.execute(_clock(context.now))
            try:
                relation = connection.sql(query, params=params or None)
                if "query" in context.from_model:
                    relation = relation.limit(MOST_ROWS_FOR_A_MODEL + 1)
                store.write(
                    relation, sealed.folder / "result", store.bytes_a_row(context, context.tables.values())
                )
            except duckdb.CatalogException as error:
                if not (table := re.search(r"Table with name (.+?) does not exist", str(error))):
                    raise
                raise ToolError(_no_such_table(table[1], views)) from None
        shutil.move(sealed.folder / "result", result)


@tool(risk="read", stops_itself=True)
def sql(context: Context, arguments: Sql) -> Output:
    """Run one SELECT, in DuckDB's SQL, over the tables of earlier steps."""
    try:
        query, params = arguments.statement()
    except ValueError as error:
        raise ToolError(str(error)) from None
    file = context.new_file(".parquet")
    with engine.taking_turns(context):
        _run(context, query, params, context.path(file))
    table = store.describe(context, file)
    if "query" in context.from_model and table.rows > MOST_ROWS_FOR_A_MODEL:
        context.path(file).unlink()
        raise ToolError(
            f"the query gives more than {counted(MOST_ROWS_FOR_A_MODEL)}; is a join's ON missing?"
        )
    return Output(summary=counted(table.rows), table=table, values=store.values_of(context, table))
