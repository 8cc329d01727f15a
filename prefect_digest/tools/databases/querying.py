"""`query`: the rows of one SELECT, as a table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, Self

from pydantic import model_validator

from prefect_digest.jobs.fields import Text
from prefect_digest.jobs.spec import unknown
from prefect_digest.records import Cell
from prefect_digest.sources.statements import Select, parameters_in
from prefect_digest.tools import isolation
from prefect_digest.tools.context import Context
from prefect_digest.tools.databases.cursors import Progress
from prefect_digest.tools.databases.reaching import DATABASE, STOPPABLE, InDatabase, opened
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tool import tool

_CURSOR = "cursor"


class Query(InDatabase):
    query: Select
    """One SELECT. Write :name where a value of `params` belongs."""
    params: dict[str, Any] = {}
    """Values by name, which are bound and never become SQL. A list serves `in :name`."""
    cursor: Text | None = None
    """A column that only grows, such as id or updated_at. A run then gives only the new rows."""
    start: Cell | date = None
    """Where the cursor stands before the first run. Left out: at the beginning."""

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        named = parameters_in(self.query)
        if missing := named - self.params.keys() - ({_CURSOR} if self.cursor else set()):
            raise ValueError(f"the query has :{min(missing)}, which is not in 'params'")
        if unused := self.params.keys() - named:
            hint = (
                unknown("parameter", min(unused), named) if named else f"'{min(unused)}' is not in the query"
            )
            raise ValueError(f"{hint}; write it there as :name, without quotes")
        for name, value in self.params.items():
            if any(isinstance(each, dict | list) for each in (value if isinstance(value, list) else [value])):
                raise ValueError(f"the parameter '{name}' must be one value or a list of values")
        if self.start is not None and not self.cursor:
            raise ValueError("'start' needs a 'cursor' column")
        return self


@tool(risk="read", stops_itself=True, retries=2, reserved=DATABASE)
def query(context: Context, arguments: Query) -> Output:
    """Run one SELECT on the job's database, which cannot be changed by it."""
    engine = arguments.engine(context)
    if engine.dialect.name in STOPPABLE:
        return _read(context, arguments, engine)
    output: Output = isolation.run_apart(context, _read, arguments)
    return output


def _read(context: Context, arguments: Query, engine: Any = None) -> Output:
    from sqlalchemy import bindparam, func

    from prefect_digest.sources.database import as_subquery, checked_column, forbid_writes
    from prefect_digest.tools.databases.saving import save_result
    from prefect_digest.tools.tables.store import values_of

    progress = Progress(context, arguments.cursor, arguments.start)
    given = dict(arguments.params)
    filters_itself = _CURSOR in parameters_in(arguments.query)
    if filters_itself:
        given.setdefault(_CURSOR, progress.after)
    with opened(context, engine or arguments.engine(context)) as connection:
        forbid_writes(connection)
        bound = {name: _bindable(value, connection.dialect.name) for name, value in given.items()}
        statement = as_subquery(_without_list_brackets(arguments.query, bound), bound)
        # As a cursor on the server it streams, and can be only one statement.
        connection.execution_options(stream_results=True)
        if arguments.cursor:
            column = checked_column(connection, statement, bound, arguments.cursor)
            if progress.after is not None and not filters_itself:
                after: Any = bindparam("digest_cursor")
                bound["digest_cursor"] = _bindable(progress.after, connection.dialect.name)
                ties = statement.where(column == after).with_only_columns(func.count())
                rereads = progress.may_have_new_ties(lambda: connection.execute(ties, bound).scalar_one())
                statement = statement.where(column >= after if rereads else column > after)
        with connection.execute(statement, bound) as result:
            names = list(result.keys())
            _refuse_repeats(names)
            batches: Iterator[Sequence[Any]] = result.partitions(2000)
            if arguments.cursor:
                batches = progress.following(batches, names.index(column.name), not filters_itself)
            table = save_result(context, result, batches)
    is_later = arguments.cursor and progress.after is not None
    return Output(
        summary=counted(table.rows) + (f" since {arguments.cursor} {progress.after}" if is_later else ""),
        table=table,
        # With a cursor, one row is chance, and a column may not stand in for the cursor.
        values={} if arguments.cursor else values_of(context, table),
        cursor=progress.reached,
        files=progress.save_ties(),
    )


def _bindable(value: Any, dialect: str) -> Any:
    """SQLite keeps times as text, and has no decimals."""
    if isinstance(value, list):
        return [_bindable(each, dialect) for each in value]
    if dialect == "sqlite" and isinstance(value, date | Decimal):
        return str(value) if isinstance(value, date) else float(value)
    return value


def _without_list_brackets(query: str, parameters: dict[str, Any]) -> str:
    """`in (:ids)` means `in :ids`."""
    return re.sub(
        r"(?i)(\bin\s*)\(\s*:(\w+)\s*\)",
        lambda found: f"{found[1]} :{found[2]}" if isinstance(parameters.get(found[2]), list) else found[0],
        query,
    )


def _refuse_repeats(names: list[str]) -> None:
    # SQLite calls the second `id` of a subquery `id:1`.
    for name, times in Counter(re.sub(r":\d+$", "", name).lower() for name in names).items():
        if times > 1:
            raise ToolError(f"the query gives {times} columns called '{name}'; name each with AS")
