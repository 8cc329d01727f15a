"""One attempt at a tool's function: stopped at its deadline, with whatever it returns made an `Output`."""

import asyncio
import inspect
from collections.abc import Iterable, Mapping
from dataclasses import asdict, is_dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

from prefect_digest.text import one_line, shorten
from prefect_digest.tools import isolation
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output, Plan
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tool import Tool

Part = Literal["function", "planner", "undoer"]
_LONGEST_SUMMARY = 200


def run(tool: Tool, context: Context, arguments: BaseModel) -> Output:
    output: Output = _stopped_in_time(tool, "function", context, arguments)
    return output


def plan(tool: Tool, context: Context, arguments: BaseModel) -> Plan:
    if tool.planner is None:
        return Plan(summary=tool.description.partition("\n")[0])
    planned: Plan = _stopped_in_time(tool, "planner", context, arguments)
    return planned


def undo(tool: Tool, context: Context, arguments: BaseModel, done: Output) -> Output:
    output: Output = _stopped_in_time(tool, "undoer", replace(context, undoing=done), arguments)
    return output


def get_ready(job: BaseModel, tools: Iterable[Tool]) -> None:
    """Start the process that any of the job's tools will need. A user's module is left to its call."""
    if apart := {tool.function.__module__ for tool in tools if not tool.stops_itself}:
        ours = [module for module in apart if module.startswith(f"{__package__}.")]
        isolation.get_ready([__name__, "prefect_digest.ledger", type(job).__module__, *ours])


def _stopped_in_time(tool: Tool, part: Part, context: Context, arguments: BaseModel) -> Any:
    try:
        if tool.stops_itself:
            return _invoke(tool, part, context, arguments)
        return isolation.run_apart(context, _invoke_apart, isolation.portable(tool), part, dict(arguments))
    except Exception:
        context.seconds_left()  # However an interrupted library words it, the cause is the timeout.
        raise


def _invoke_apart(context: Context, tool: Tool, part: Part, values: dict[str, Any]) -> Any:
    return _invoke(tool, part, context, tool.arguments.model_construct(**values))


def _invoke(tool: Tool, part: Part, context: Context, arguments: BaseModel) -> Output | Plan:
    returned = tool.invoke(getattr(tool, part), context, arguments)
    if inspect.iscoroutine(returned):
        returned = asyncio.run(asyncio.wait_for(returned, context.seconds_left()))
    if part == "planner":
        return returned if isinstance(returned, Plan) else Plan(summary=str(returned))
    return as_output(context, returned)


def as_output(context: Context, returned: Any) -> Output:
    """A function may return rows, a data frame, named values, one value or nothing."""
    if hasattr(returned, "to_dicts"):  # Polars
        returned = returned.to_dicts()
    elif hasattr(returned, "iloc"):  # pandas
        returned = returned.astype(object).where(returned.notna(), None).to_dict("records")
    match returned := _fields_of(returned):
        case Output():
            return returned
        case None:
            return Output(summary="done")
        case str():
            return Output(summary=_summary(returned), text=returned, values={"value": returned})
        case Mapping():
            named = to_jsonable_python(dict(returned), fallback=str)
            values = {name: value for name, value in named.items() if not isinstance(value, list | dict)}
            text = to_json(named).decode()
            return Output(summary=_summary(text), text=text, values=values)
        case Iterable() if not isinstance(returned, bytes):
            from prefect_digest.tools.tables.store import save_rows

            table = save_rows(context, map(_as_row, returned))
            return Output(summary=counted(table.rows), table=table)
        case bytes():
            raise ToolError("it returned bytes; return rows, named values or text")
    value = to_jsonable_python(returned, fallback=str)
    return Output(summary=_summary(str(value)), text=str(value), values={"value": value})


def _fields_of(value: Any) -> Any:
    """A model or a dataclass as its named values. Anything else stays as it is."""
    if isinstance(value, BaseModel) and not isinstance(value, Output):
        return dict(value)
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


def _as_row(each: Any) -> Mapping[str, Any]:
    named = _fields_of(each)
    return named if isinstance(named, Mapping) else {"value": each}


def _summary(text: str) -> str:
    return shorten(one_line(text[: 10 * _LONGEST_SUMMARY]), _LONGEST_SUMMARY)
