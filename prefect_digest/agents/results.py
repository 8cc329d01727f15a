"""A call's output as a model reads it. A large one stays on disk, and `read_result` gives more of it."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, NonNegativeInt

from prefect_digest.agents.cleaning import cleaned
from prefect_digest.agents.own import own_tool
from prefect_digest.jobs.spec import Spec, unknown
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output, Table

if TYPE_CHECKING:
    from prefect_digest.agents.session import Session

SHOWN = 6400
"""Characters of one result."""
_LARGEST_IN_LEDGER = 8000
_WHOLE = ".whole.json"
_AROUND = 200


def keep(context: Context, output: Output) -> Output:
    """The output as the ledger may hold it: with no secret, and with its bulk in a file."""
    fields = {"text", "items", "values"}
    read = Output.model_validate(cleaned(output.model_dump(include=fields)) | {"summary": ""})
    bulk = read.model_dump_json(include=fields | {"summary"})
    if len(bulk) <= _LARGEST_IN_LEDGER:
        return output.model_copy(update={name: getattr(read, name) for name in fields})
    file = context.new_file(_WHOLE)
    context.path(file).write_text(bulk, "utf-8")
    values = {name: value for name, value in islice(read.values.items(), 50) if len(str(value)) < _AROUND}
    return output.model_copy(
        update={"text": "", "items": [], "values": values, "files": [*output.files, file]}
    )


def whole(context: Context, output: Output) -> Output:
    """The output as the tool gave it."""
    file = next((file for file in output.files if file.endswith(_WHOLE)), None)
    if file is None:
        return output
    try:
        read = Output.model_validate_json(context.path(file).read_bytes())
    except FileNotFoundError:
        raise ToolError("its result is no longer on disk") from None
    return output.model_copy(update={"text": read.text, "items": read.items, "values": read.values})


def row_text(row: dict[str, Any]) -> str:
    return ", ".join(f"{name}: {'null' if value is None else value}" for name, value in row.items())


def rows_of(context: Context, output: Output) -> Iterator[str]:
    if output.table:
        rows = replace(context, inputs={"result": output}).rows()
        yield from (cleaned(row_text(row)) for row in rows)


def lines_of(context: Context, output: Output) -> Iterator[str]:
    """What a whole output says to a model, past its summary. Rows are read only as they are asked for."""
    if output.text:
        yield output.text
    elif output.items:
        yield from _lines_of_items(output)
    elif output.values:
        yield json.dumps(output.values, ensure_ascii=False)
    if table := output.table:
        columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
        yield f"Table, {table.rows:,} in all ({columns}):"
        yield from () if output.items else rows_of(context, output)


def _lines_of_items(output: Output) -> Iterator[str]:
    for item in output.items:
        yield f"{item.title} <{item.url}>" + (f" {item.published:%Y-%m-%d}" if item.published else "")
        yield item.body


def hash_of_rows(context: Context, table: Table) -> object:
    """The same for the same rows, in any order."""
    from prefect_digest.tools.tables.store import connect

    with connect(context, {"hashed_rows": table}) as connection:
        return connection.execute("SELECT sum(hash(hashed_rows)::HUGEINT) FROM hashed_rows").fetchone()


def excerpt(lines: Iterator[str], start: int = 0) -> tuple[str, bool]:
    """One page of the text from this character on, and whether there is more."""
    kept, passed = "", 0
    for line in lines:
        kept += f"{line}\n"[max(start - passed, 0) :][: SHOWN + 2]
        passed += len(line) + 1
        if len(kept) > SHOWN + 1:
            return kept[:SHOWN], True
    return kept.rstrip("\n"), False


class ReadResult(Spec):
    id: str
    """The id of an earlier result."""
    start: NonNegativeInt = 0
    """The character to start from."""
    find: Annotated[str, Field(max_length=200)] = ""
    """Give only the places that hold this text."""


@own_tool(ReadResult, "read")
def read_result(session: "Session", context: Context, arguments: ReadResult) -> Output:
    """Read more of an earlier result."""
    key = arguments.id.strip("[]")
    output = session.output(key)
    if output is None:
        known = [step.key for step in session.transcript.steps if step.status == "completed"]
        raise ToolError(unknown("id", key, known[-20:]) if known else "there is no result yet")
    output = whole(context, output)
    found = lines_of(context, output)
    if arguments.find:  # A tool's text may be only the start of what it read.
        found = _places(_lines_of_items(output) if output.items else found, arguments.find, context)
    text, has_more = excerpt(found, arguments.start)
    more = f"; there is more from start={arguments.start + SHOWN}" if has_more else ""
    return Output(summary=f"from {key}{more}" if text else f"nothing there in {key}", text=text)


def _places(lines: Iterator[str], wanted: str, context: Context) -> Iterator[str]:
    for line in (each for text in lines for each in text.splitlines()):
        context.seconds_left()
        lowered, at = line.lower(), 0
        while (at := lowered.find(wanted.lower(), at)) >= 0:
            end = at + len(wanted) + _AROUND
            yield line[max(at - _AROUND, 0) : end]
            at = end
