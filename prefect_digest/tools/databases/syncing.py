"""`upsert` and `delete_rows`: a step's table written to a database, all of it or none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

from prefect_digest.jobs.fields import Text, as_list
from prefect_digest.tools.context import Context
from prefect_digest.tools.databases.reaching import DATABASE, InDatabase
from prefect_digest.tools.inputs import TakesTables
from prefect_digest.tools.output import Output, Plan
from prefect_digest.tools.tool import Tool, tool

if TYPE_CHECKING:
    from prefect_digest.tools.databases.changes import Change
    from prefect_digest.tools.databases.target import Purpose

_RESERVED = (*DATABASE, "target")
_writing: Callable[..., Callable[..., Tool]] = partial(
    tool, risk="shared_write", stops_itself=True, idempotent=True, retries=2, reserved=_RESERVED
)


class Sync(TakesTables, InDatabase):
    table: Text | None = None
    """The step whose table holds the rows. Left out: the only one in `needs`."""
    target: Text
    """The table in the database, as name or schema.name."""
    key: Annotated[list[Text], BeforeValidator(as_list), Field(min_length=1)]
    """The column or columns by which rows are matched."""


@contextmanager
def _change(context: Context, arguments: Sync, purpose: "Purpose", *, deletes: bool) -> Iterator["Change"]:
    from prefect_digest.sources.database import spelling_of
    from prefect_digest.tools.databases import changes
    from prefect_digest.tools.databases.target import open_target

    table = context.table(arguments.table)
    with open_target(context, arguments, arguments.target, purpose) as target:
        key = target.named(arguments.key)
        # An API that lists no records does not say what columns they would have.
        columns = list(table.columns) if table.rows else key
        given = [spelling_of("column of the input", name, columns) for name in key]
        if not deletes:
            given += [name for name in columns if name not in given]
        names = target.named(given) if deletes else target.settable(given)
        rows = ([row[name] for name in given] for row in context.rows(arguments.table))
        staged = target.stage(names, key, target.converted(names, rows))
        changes.refuse_empty_keys(target, staged, key)
        if deletes:
            yield changes.deleting(target, staged, key)
        else:
            yield changes.upserting(target, staged, key, names[len(key) :])


@_writing(values=("added", "changed", "unchanged"))
def upsert(context: Context, arguments: Sync) -> Output:
    """Add a table's rows to a database table, and update those whose key is there already."""
    with _change(context, arguments, "change", deletes=False) as change:
        return change.make()


@upsert.plan
def _plan_upsert(context: Context, arguments: Sync) -> Plan:
    with _change(context, arguments, "plan", deletes=False) as change:
        return change.plan()


@_writing(values=("deleted", "absent"))
def delete_rows(context: Context, arguments: Sync) -> Output:
    """Delete the rows of a database table whose keys are in a table."""
    with _change(context, arguments, "change", deletes=True) as change:
        return change.make()


@delete_rows.plan
def _plan_deletion(context: Context, arguments: Sync) -> Plan:
    with _change(context, arguments, "plan", deletes=True) as change:
        return change.plan()


@upsert.undo
@delete_rows.undo
def _undo(context: Context, arguments: Sync) -> Output:
    from prefect_digest.tools.databases.undoing import take_back

    return take_back(context, arguments, arguments.target)
