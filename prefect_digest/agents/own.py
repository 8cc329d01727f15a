"""Defining the tools that work on an agent's run itself."""

from collections.abc import Callable
from copy import copy
from types import MethodType
from typing import Any

from prefect_digest.jobs.spec import Spec
from prefect_digest.tools.tool import Risk, Tool


def own_tool(arguments: type[Spec], risk: Risk, **options: Any) -> Callable[[Callable[..., Any]], Tool]:
    """Like `@tool`, for a function whose first parameter is the `Session`. No pipeline can name it."""

    def define(function: Callable[..., Any]) -> Tool:
        made = Tool(function, function.__name__, risk, stops_itself=True, **options)
        made.arguments = arguments
        return made

    return define


def bound(tool: Tool, session: object) -> Tool:
    made = copy(tool)
    made.function = MethodType(tool.function, session)
    made.planner = tool.planner and MethodType(tool.planner, session)
    return made
