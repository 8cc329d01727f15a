"""Create, read, update and delete for agents, on the tables that the job names."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prefect_digest.jobs.fields import Text, as_list
from prefect_digest.tools.context import Context
from prefect_digest.tools.databases.filters import Where, condition, not_empty
from prefect_digest.tools.databases.reaching import DATABASE, InDatabase
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output, Plan
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tool import tool

if TYPE_CHECKING:
    from prefect_digest.tools.databases.changes import Change
    from prefect_digest.tools.databases.target import Purpose, Target

_RESERVED = (*DATABASE, "tables")
_changing = tool(risk="shared_write", stops_itself=True, idempotent=True, retries=2, reserved=_RESERVED)
Values = Annotated[dict[str, Any], Field(min_length=1)]


class InTable(InDatabase):
    tables: Annotated[list[Text], BeforeValidator(as_list), Field(min_length=1)]
    """The tables that may be used."""
    table: Text
    """The name of a table in the database."""

    @model_validator(mode="after")
    def _is_allowed(self) -> Self:
        alike = [name for name in self.tables if name.lower() == self.table.lower()]
        if not alike:
            raise ValueError(f"that table is not allowed; the job allows {', '.join(self.tables)}")
        if self.table not in alike:  # The job's spelling, since PostgreSQL may have both.
            self.table = alike[0]
        return self


class ReadRows(InTable):
    where: Where = {}
    """Which rows, such as {"status": "open", "id": [1, 2], "age": {">=": 18}}. Left out: all."""
    columns: Annotated[list[Text], BeforeValidator(as_list)] = []
    """Left out: all."""
    order_by: Text | None = None
    """A column to sort by."""
    descending: bool = False
    limit: int = Field(default=50, ge=1, le=10_000)
    """The most rows to give."""


class CreateRow(InTable):
    values: Values
    """The new row's value for each column."""


class DeleteRow(InTable):
    where: Annotated[Where, AfterValidator(not_empty)]
    """Which row, such as {"id": 7}. It must match no other."""


class UpdateRows(InTable):
    where: Annotated[Where, AfterValidator(not_empty)]
    """Which rows, such as {"id": 7}, {"id": [1, 2]} or {"age": {">=": 18}}."""
    values: Values
    """The new value of each column to change."""


def _opened(context: Context, arguments: InTable, purpose: "Purpose") -> Any:
    from prefect_digest.tools.databases.target import open_target

    return open_target(context, arguments, arguments.table, purpose)


@tool(risk="read", stops_itself=True, retries=2, reserved=_RESERVED)
def read_rows(context: Context, arguments: ReadRows) -> Output:
    """Read rows of a database table."""
    from prefect_digest.tools.databases.saving import save_result

    with _opened(context, arguments, "read") as target:
        test, values = condition(target, arguments.where)
        source = f"{target.sql} t WHERE {test}"
        order = target.named([arguments.order_by]) if arguments.order_by else target.primary_key
        direction = " DESC" if arguments.descending else ""
        ordering = ", ".join(f"t.{target.quoted(name)}{direction} NULLS LAST" for name in order)
        total = target.count(source, values)
        result = target.run(
            f"SELECT {target.selected(target.named(arguments.columns) or target.columns)} FROM {source}"
            f"{f' ORDER BY {ordering}' if order else ''} LIMIT {arguments.limit}",
            values,
        )
        table = save_result(context, result, result.partitions(2000))
    part = f"the first {table.rows:,} of " if table.rows < total else ""
    return Output(
        summary=f"{part}{counted(total, 'row')} of {target.label}", table=table, values={"total": total}
    )


def _creation(target: "Target", arguments: CreateRow) -> "Change":
    from prefect_digest.tools.databases.changes import Change, refuse_gaps

    names = target.settable(arguments.values)
    staged = target.stage(names, [], target.converted(names, [arguments.values.values()]))
    refuse_gaps(target, staged, names, is_new=True)
    key = target.identity
    if set(key) <= set(names) and target.count(target.rows_among(staged, key)):
        raise ToolError(f"{target.label} already has a row with that {', '.join(key)}; update it instead")
    return Change(target, [], names, {"added": staged}, Counter(added=1))


@tool(risk="shared_write", stops_itself=True, reserved=_RESERVED)
def create_row(context: Context, arguments: CreateRow) -> Output:
    """Add one row to a database table."""
    with _opened(context, arguments, "add") as target:
        change = _creation(target, arguments)
        names, change.key = target.listed(change.names), target.identity
        made = target.run(
            f"{target.verb('INSERT')} INTO {target.sql} ({names}) SELECT {names} FROM {change.parts['added']}"
            f" RETURNING {target.listed(change.key)}"
        ).one()
        if None in made:
            raise ToolError(f"{target.label} needs a value for {', '.join(change.key)}; nothing was changed")
        new = target.stage(change.key, change.key, target.converted(change.key, [made]))
        stored = f"FROM {target.rows_among(new, change.key)}"
        output = change.commit({"added": f"SELECT {target.exact(change.whole, 't')} {stored}"})
    key = ", ".join(f"{name} = {value}" for name, value in zip(change.key, made, strict=True))
    return output.model_copy(update={"summary": f"{output.summary} ({key})"})


@create_row.plan
def _plan_creation(context: Context, arguments: CreateRow) -> Plan:
    with _opened(context, arguments, "plan") as target:
        return _creation(target, arguments).plan()


def _matches(target: "Target", where: Where, names: list[str]) -> str:
    """A temporary table of the matching rows, with the columns that identify them and these."""
    from prefect_digest.tools.databases.changes import refuse_empty_keys

    test, values = condition(target, where)
    select = f"SELECT {target.selected(target.identity + names)} FROM {target.sql} t WHERE {test}"
    staged = target.keep(select, target.identity, values)
    refuse_empty_keys(target, staged, target.identity)
    return staged


@contextmanager
def _update(context: Context, arguments: UpdateRows, purpose: "Purpose") -> Iterator["Change"]:
    from prefect_digest.tools.databases.changes import upserting

    with _opened(context, arguments, purpose) as target:
        names = target.settable(arguments.values)
        if fixed := [name for name in names if name in target.identity]:
            raise ToolError(f"'{fixed[0]}' identifies a row and cannot be changed; leave it out of `values`")
        staged = _matches(target, arguments.where, names)
        changes = ", ".join(f"{target.quoted(name)} = {target.placeholder}" for name in names)
        target.run(
            f"UPDATE {staged} SET {changes}", next(target.converted(names, [arguments.values.values()]))
        )
        change = upserting(target, staged, target.identity, names)
        del change.counts["added"]
        yield change


@_changing
def update_rows(context: Context, arguments: UpdateRows) -> Output:
    """Change columns in the rows of a database table that match a filter."""
    with _update(context, arguments, "change") as change:
        return change.make()


@update_rows.plan
def _plan_update(context: Context, arguments: UpdateRows) -> Plan:
    with _update(context, arguments, "plan") as change:
        return change.plan()


@contextmanager
def _deletion(context: Context, arguments: DeleteRow, purpose: "Purpose") -> Iterator["Change"]:
    from prefect_digest.tools.databases.changes import deleting

    with _opened(context, arguments, purpose) as target:
        staged = _matches(target, arguments.where, [])
        if (matched := target.count(staged)) > 1:
            raise ToolError(
                f"{matched:,} rows match, so none was deleted; name one by {', '.join(target.identity)}"
            )
        yield deleting(target, staged, target.identity)


@_changing
def delete_row(context: Context, arguments: DeleteRow) -> Output:
    """Delete the one row of a database table that matches a filter."""
    with _deletion(context, arguments, "change") as change:
        return change.make()


@delete_row.plan
def _plan_deletion(context: Context, arguments: DeleteRow) -> Plan:
    with _deletion(context, arguments, "plan") as change:
        return change.plan()


@create_row.undo
@update_rows.undo
@delete_row.undo
def _undo(context: Context, arguments: InTable) -> Output:
    from prefect_digest.tools.databases.undoing import take_back

    return take_back(context, arguments, arguments.table)
