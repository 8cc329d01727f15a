"""A job's tools as its model sees them, and a model's arguments made into a call's."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from prefect_digest.agents import foreign
from prefect_digest.agents.settings import ToolEntry
from prefect_digest.jobs.loading import describe
from prefect_digest.jobs.spec import key_of, resolve, unknown
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.tool import Tool, find_tool, tool_names

if TYPE_CHECKING:
    from prefect_digest.jobs.agent import Agent

FINISH, READ_RESULT = "finish", "read_result"
# These work on the run itself, so a pipeline cannot name them.
OWN_TOOLS = {"wait": "waking", "check_again": "waking", "run_job": "starting", READ_RESULT: "results"}
_HEADINGS = {("chart", "title"), ("summarize", "title")}
"""They would put a model's words into a report, unchecked."""
_REASON = {"type": "string", "description": "Why, in one sentence, for the person who approves it."}


@dataclass(frozen=True)
class Offer:
    name: str
    tool: Tool
    entry: ToolEntry
    fixed: dict[str, Any]
    folder: Path
    choices: dict[str, list[str]]
    """The only values of some arguments."""

    @property
    def is_own(self) -> bool:
        return self.entry.tool in OWN_TOOLS

    @property
    def is_for_rows(self) -> bool:
        """Then its `table` is in a database, and is no earlier result."""
        return "tables" in self.tool.reserved

    @property
    def may_take_a_table(self) -> bool:
        """Only a user's function that takes the context can reach one."""
        if self.tool.function.__module__.startswith("prefect_digest."):
            return "table" in self.open or self.entry.tool == "summarize"
        return "context" in signature(self.tool.function).parameters

    @cached_property
    def _schema(self) -> dict[str, Any]:
        return self.tool.arguments.model_json_schema()

    @cached_property
    def open(self) -> dict[str, Any]:
        """The schema of each argument that is left to the model."""
        return {
            name: schema | ({"enum": self.choices[name]} if name in self.choices else {})
            for name, schema in self._schema.get("properties", {}).items()
            if name not in self.fixed
            and name not in self.tool.reserved
            and (self.entry.tool, name) not in _HEADINGS
        }

    @property
    def definition(self) -> dict[str, Any]:
        asks = self.tool.is_gated or self.entry.approval == "always"
        properties = self.open | ({"reason": _REASON} if asks and "reason" not in self.open else {})
        required = [name for name in self._schema.get("required", []) if name in self.open]
        description = self.entry.description or self.tool.description
        return definition_of(
            self.name, description, self._schema | {"properties": properties, "required": required}
        )

    def chosen(self, given: dict[str, Any]) -> dict[str, Any]:
        """A model's arguments, once each is known to be one that it may give."""
        names = {key_of(name): name for name in self.open}
        chosen: dict[str, Any] = {}
        for typed, value in given.items():
            if name := names.get(key_of(typed)):
                chosen |= {} if value is None else {name: value}
            elif typed != "reason" and value is not None:
                raise ToolError(
                    unknown("argument", typed, self.open) if self.open else "it takes no arguments"
                )
        for name, allowed in self.choices.items():
            if name in chosen and chosen[name] not in allowed:
                raise ToolError(unknown(name, str(chosen[name]), allowed))
        return chosen

    def arguments(self, chosen: dict[str, Any]) -> tuple[BaseModel, dict[str, Any]]:
        """The arguments to use, and as people see them. Only the job's own have `${NAME}` filled in."""
        try:
            checked = self._validate(chosen)
        except ValidationError as error:
            raise ToolError("; ".join(map(describe, error.errors()[:3]))) from None
        shown = checked.model_dump(mode="json", by_alias=True)
        names = {field.alias or name: name for name, field in type(checked).model_fields.items()}
        values = dict(checked)
        filled = {names.get(key, key): resolve(values[names.get(key, key)]) for key in self.fixed}
        return checked.model_copy(update=filled), {key: shown[key] for key in self.fixed} | chosen

    def _validate(self, chosen: dict[str, Any]) -> BaseModel:
        return self.tool.arguments.model_validate(chosen | self.fixed, context={"folder": self.folder})

    def check_fixed(self) -> None:
        """Raises `ValueError` for whatever is wrong with the job's arguments, whichever the model adds."""
        known = self._schema.get("properties", {})
        if stranger := next((name for name in self.fixed if name not in known), None):
            raise ValueError(f"with: {unknown('argument', stranger, known)}")
        try:
            self._validate({})
        except ValidationError as error:
            for problem in error.errors():
                where = problem["loc"][0] if problem["loc"] else None
                if where not in self.open and (where or not self.open):
                    raise ValueError(f"with: {describe(problem)}") from None


def definition_of(name: str, description: str, schema: dict[str, Any]) -> dict[str, Any]:
    """A tool in OpenAI's form, which LangChain translates for the other providers."""
    from langchain_core.utils.json_schema import dereference_refs

    whole = dereference_refs(schema)
    parameters = {"type": "object"} | {key: whole[key] for key in ("properties", "required") if key in whole}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": _lean(parameters)},
    }


def _lean(schema: Any) -> Any:
    """Without what costs tokens at every step and says nothing: titles, and that a value may be null."""
    if isinstance(schema, list):
        return [_lean(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kinds = [each for each in schema.get("anyOf", []) if each != {"type": "null"}]
    if len(kinds) == 1:
        schema = kinds[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    return {
        key: _lean(value)
        for key, value in schema.items()
        if not (key == "title" and isinstance(value, str)) and (key, value) != ("default", None)
    }


def offers_of(job: "Agent") -> dict[str, Offer]:
    """Raises `ValueError`, naming the entry at fault."""
    offers: dict[str, Offer] = {}
    for number, entry in enumerate(job.tools, 1):
        try:
            offer = _offer(job, entry)
            if offer.name in (FINISH, READ_RESULT):
                raise ValueError(f"every agent has '{offer.name}'; leave it out, or give this another `name`")
            if offer.name in offers:
                raise ValueError(f"'{offer.name}' is listed twice; give one of them a `name`")
        except ValueError as error:
            raise ValueError(f"tools[{number}]: {error}") from None
        offers[offer.name] = offer
    return offers | {READ_RESULT: _offer(job, ToolEntry(tool=READ_RESULT))}


def _offer(job: "Agent", entry: ToolEntry) -> Offer:
    tool = _find(job, entry)
    if entry.system and entry.system not in job.limits:
        raise ValueError(f"system: '{entry.system}' is not in the job's `limits`")
    spelled = {key_of(name): name for name in tool.arguments.model_json_schema().get("properties", {})}
    fixed = {
        spelled.get(key_of(key), key): value for key, value in job.fixed_for(entry, tool.reserved).items()
    }
    choices = {}
    if entry.tool == "run_job":
        if not job.jobs:
            raise ValueError("run_job needs `jobs`, the list of those that it may start")
        choices["job"] = job.jobs
    if "tables" in tool.reserved:
        if not fixed.get("tables"):
            raise ValueError(f"{entry.tool} needs the job's `database`, with its `tables`")
        choices["table"] = [fixed["tables"]] if isinstance(fixed["tables"], str) else fixed["tables"]
    # Its own check comes only once the model's arguments are there.
    if "connector" in tool.reserved and len({"url", "connector"} & fixed.keys()) != 1:
        raise ValueError("with: give either 'url' or 'connector'")
    offer = Offer(entry.name or tool.name, tool, entry, fixed, job.folder, choices)
    offer.check_fixed()
    return offer


def _find(job: "Agent", entry: ToolEntry) -> Tool:
    if entry.tool not in (*OWN_TOOLS, *tool_names()) and (found := foreign.find(job, entry)):
        return found
    if entry.risk or entry.options:
        raise ValueError("`risk` and `options` are for LangChain tools; `approval` says whether a call waits")
    if entry.tool == "brief":
        raise ValueError("brief is a pipeline's step; name a brief in `jobs`, and list run_job")
    if entry.tool in OWN_TOOLS:
        module = import_module(f"{__package__}.{OWN_TOOLS[entry.tool]}")
        return getattr(module, entry.tool)  # type: ignore[no-any-return]
    if entry.tool not in tool_names():
        raise ValueError(unknown("tool", entry.tool, [*OWN_TOOLS, *tool_names()]))
    return find_tool(entry.tool)
