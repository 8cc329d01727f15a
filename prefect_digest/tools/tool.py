"""A tool is one typed function with a risk class, a timeout and a retry rule."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_type_hints, overload

from pydantic import BaseModel, create_model

from prefect_digest.jobs.fields import parse_duration
from prefect_digest.jobs.spec import Spec, key_of, unknown
from prefect_digest.tools.context import Context

if TYPE_CHECKING:
    from prefect_digest.tools.output import Plan

Risk = Literal["read", "local_write", "shared_write", "external_effect"]
Function = TypeVar("Function", bound=Callable[..., Any])

# Each module is imported when a job names one of its tools.
_BUILT_IN = {
    "clock": ["now"],
    "logs.scanning": ["scan_log"],
    "remembering": ["recall", "remember"],
    "web.checks": ["check_http"],
    "web.searching": ["web_search"],
    "databases.querying": ["query"],
    "databases.rows": ["create_row", "read_rows", "update_rows", "delete_row"],
    "databases.syncing": ["upsert", "delete_rows"],
    "web.apis": ["fetch_json"],
    "web.pages": ["fetch_page"],
    "charts": ["chart"],
    "messages": ["send_message"],
    "summaries.summarizing": ["summarize"],
    "news": ["brief"],
    "tables.comparing": ["compare"],
    "tables.exporting": ["export"],
    "tables.validating": ["validate"],
    "tables.querying": ["sql"],
    "tables.reading": ["read_table"],
}
_MODULES = {name: module for module, names in _BUILT_IN.items() for name in names}
_defined: dict[str, "Tool"] = {}


@dataclass(eq=False)
class Tool:
    function: Callable[..., Any]
    name: str
    risk: Risk = "external_effect"
    timeout: timedelta = timedelta(minutes=5)
    retries: int = 0
    reserved: frozenset[str] = frozenset()
    """Arguments that only a job file may give, never a model: databases, paths, credentials."""
    idempotent: bool = False
    """Whether doing its change twice is the same as once, so that an interrupted call may be repeated."""
    stops_itself: bool = False
    """Whether it keeps to `Context.deadline`. If not, it runs in a process that is killed then."""
    values: tuple[str, ...] | None = None
    """The names in its `Output.values`, if they are fixed, so that conditions are checked before a run."""
    planner: "Callable[..., Plan] | None" = field(default=None, repr=False)
    undoer: Callable[..., Any] | None = field(default=None, repr=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def plan(self, planner: Function) -> Function:
        """Decorates a function of the same parameters that says what a call would change."""
        self.planner = planner
        return planner

    def undo(self, undoer: Function) -> Function:
        """Decorates a function of the same parameters that takes a call back, from `Context.undoing`."""
        self.undoer = undoer
        return undoer

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or self.name.replace("_", " ")

    @property
    def is_gated(self) -> bool:
        return self.risk in ("shared_write", "external_effect")

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """The function's one `Spec` parameter, or else a model of its parameters."""
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints.get(name, Any), ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(self.function).parameters.items()
            if name != "context"
        }
        if list(fields) == ["arguments"] and issubclass(hints["arguments"], BaseModel):
            return hints["arguments"]  # type: ignore[no-any-return]
        return create_model(self.name, __base__=Spec, **fields)

    def invoke(self, function: Callable[..., Any], context: Context, arguments: BaseModel) -> Any:
        """Call the tool's function, its planner or its undoer, with the parameters that it declares."""
        available = dict(arguments) | {"context": context}
        available.setdefault("arguments", arguments)
        return function(**{name: available[name] for name in inspect.signature(function).parameters})


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *,
    risk: Risk = ...,
    name: str = ...,
    timeout: str = ...,
    retries: int = ...,
    reserved: tuple[str, ...] = ...,
    idempotent: bool = ...,
    stops_itself: bool = ...,
    values: tuple[str, ...] = ...,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a function a tool. Unless its `risk` says otherwise, each call waits for approval."""
    if "risk" in options:
        options["risk"] = key_of(options["risk"])
        if options["risk"] not in get_args(Risk):
            raise ValueError(unknown("risk", options["risk"], get_args(Risk)))
    if "timeout" in options:
        options["timeout"] = parse_duration(options["timeout"])
    options["reserved"] = frozenset(options.get("reserved", ()))

    def define(function: Callable[..., Any]) -> Tool:
        made = replace(Tool(function, function.__name__), **options)
        is_ours = function.__module__.startswith(f"{__package__}.")
        if not (is_ours and key_of(made.name) in _defined):  # A user's tool of the same name wins.
            _defined[key_of(made.name)] = made
        return made

    return define(function) if function else define


def tool_names() -> list[str]:
    return sorted(_MODULES.keys() | _defined.keys())


def find_tool(name: str) -> Tool:
    """Raises `ValueError`, so that it can serve in a validator."""
    name = key_of(name)
    if name not in _defined and name in _MODULES:
        import_module(f"{__package__}.{_MODULES[name]}")
    if name not in _defined and name in ("read_csv", "read_excel", "read_json", "read_parquet", "read_file"):
        raise ValueError(f"unknown tool '{name}'; did you mean 'read_table'?")
    if name not in _defined:
        raise ValueError(unknown("tool", name, tool_names()))
    return _defined[name]
