"""LangChain tools as ours. Each call runs in a process of its own, which finds the tool again by name."""

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, model_validator

from prefect_digest.agents.settings import ToolEntry
from prefect_digest.jobs.plugins import import_plugin
from prefect_digest.jobs.spec import Spec, key_of, resolve
from prefect_digest.secrets import redact
from prefect_digest.tools import calling, isolation
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.tool import Tool

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from prefect_digest.jobs.agent import Agent


@dataclass(frozen=True)
class _Source:
    module: str
    attribute: str
    folder: Path
    entry: ToolEntry

    def make(self) -> "BaseTool":
        from langchain_core.tools import BaseTool

        found = getattr(import_plugin(self.module, self.folder), self.attribute)
        if isinstance(found, type) and issubclass(found, BaseTool):
            return found(**resolve(self.entry.options))
        if not isinstance(found, BaseTool):
            raise TypeError("it is not a LangChain tool, or the class of one")
        if self.entry.options:
            raise TypeError("`options` are for a tool's class, and this one is already made")
        return found


def find(job: "Agent", entry: ToolEntry) -> Tool | None:
    """The LangChain tool at module:name, or of this name in one of the job's plugins."""
    source = _locate(job, entry)
    if source is None:
        return None
    try:
        theirs = source.make()
    except Exception as error:  # noqa: BLE001  A user's module can raise anything.
        raise ValueError(redact(f"{entry.tool}: {type(error).__name__}: {error}")) from None

    def call(context: Context, arguments: BaseModel) -> Output:
        output: Output = isolation.run_apart(context, _invoke, source, dict(arguments.model_extra or {}))
        return output

    call.__doc__ = theirs.description
    name = re.sub(r"[^A-Za-z0-9_]", "_", theirs.name)[:48]
    tool = Tool(call, name, entry.risk or "external_effect", stops_itself=True)
    tool.arguments = _arguments_of(theirs)
    return tool


def _locate(job: "Agent", entry: ToolEntry) -> _Source | None:
    module, colon, attribute = entry.tool.rpartition(":")
    if colon:
        return _Source(module, attribute, job.folder, entry)
    if not job.plugins:
        return None
    from langchain_core.tools import BaseTool

    for plugin in job.plugins:
        for attribute, value in vars(import_plugin(plugin, job.folder)).items():
            if isinstance(value, BaseTool) and entry.tool in (key_of(value.name), key_of(attribute)):
                return _Source(plugin, attribute, job.folder, entry)
    return None


def _arguments_of(theirs: "BaseTool") -> type[Spec]:
    """Checked by the tool's own schema, and handed on as they were given."""
    from langchain_core.utils.function_calling import convert_to_openai_tool

    schema, model = convert_to_openai_tool(theirs)["function"]["parameters"], theirs.tool_call_schema

    class Arguments(Spec):
        model_config = ConfigDict(extra="allow", str_strip_whitespace=False)

        @model_validator(mode="before")
        @classmethod
        def _fit(cls, given: dict[str, Any]) -> dict[str, Any]:
            if isinstance(model, type) and issubclass(model, BaseModel):
                model.model_validate(given)
            elif missing := [name for name in schema.get("required", []) if name not in given]:
                raise ValueError(f"{missing[0]}: this key is required")
            return given

        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            return dict(schema)

    return Arguments


def _invoke(context: Context, source: _Source, arguments: dict[str, Any]) -> Output:
    from langchain_core.messages import ToolMessage

    tool = source.make()
    # Called so, a tool that handles its own errors still says that it failed.
    call = {"type": "tool_call", "name": tool.name, "args": arguments, "id": context.step}
    answer = asyncio.run(tool.ainvoke(call))
    if not isinstance(answer, ToolMessage):
        return calling.as_output(context, answer)
    if answer.status == "error":
        raise ToolError(answer.text)
    return calling.as_output(context, str(answer.text))
