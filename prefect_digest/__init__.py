"""Unattended reports for Prefect: only what is new, every claim sourced, nothing sent unapproved or twice."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prefect_digest.delivery.channel import Channel as Channel
    from prefect_digest.delivery.channel import Outcome as Outcome
    from prefect_digest.errors import DigestError as DigestError
    from prefect_digest.flows.agent import agent as agent
    from prefect_digest.flows.brief import brief as brief
    from prefect_digest.flows.composing import call_tool as call_tool
    from prefect_digest.flows.composing import draft_report as draft_report
    from prefect_digest.flows.composing import rows_of as rows_of
    from prefect_digest.flows.follow_up import resume_after_crash as resume_after_crash
    from prefect_digest.flows.gating import gate as gate
    from prefect_digest.flows.gating import notify as notify
    from prefect_digest.flows.opening import open_run as open_run
    from prefect_digest.flows.pipeline import pipeline as pipeline
    from prefect_digest.flows.states import RunFailed as RunFailed
    from prefect_digest.flows.states import state_of as state_of
    from prefect_digest.flows.steps import extract as extract
    from prefect_digest.flows.steps import generate as generate
    from prefect_digest.flows.steps import read as read
    from prefect_digest.flows.steps import search as search
    from prefect_digest.jobs.brief import Brief as Brief
    from prefect_digest.jobs.loading import load_job as load_job
    from prefect_digest.jobs.pipeline import Pipeline as Pipeline
    from prefect_digest.memory.api import Memory as Memory
    from prefect_digest.records import Item as Item
    from prefect_digest.records import Message as Message
    from prefect_digest.running.results import Result as Result
    from prefect_digest.sources.source import Source as Source
    from prefect_digest.tools.context import Context as Context
    from prefect_digest.tools.errors import ToolError as ToolError
    from prefect_digest.tools.output import Output as Output
    from prefect_digest.tools.output import Plan as Plan
    from prefect_digest.tools.tool import tool as tool

# Loaded on first use: Prefect imports this package whenever it starts, and so does `--help`.
_NAMES = {
    "delivery.channel": ["Channel", "Outcome"],
    "errors": ["DigestError"],
    "flows.agent": ["agent"],
    "flows.brief": ["brief"],
    "flows.pipeline": ["pipeline"],
    "flows.composing": ["call_tool", "draft_report", "rows_of"],
    "flows.opening": ["open_run"],
    "flows.follow_up": ["resume_after_crash"],
    "flows.states": ["RunFailed", "state_of"],
    "flows.steps": ["search", "read", "extract", "generate"],
    "flows.gating": ["gate", "notify"],
    "tools.context": ["Context"],
    "tools.errors": ["ToolError"],
    "tools.output": ["Output", "Plan"],
    "tools.tool": ["tool"],
    "jobs.brief": ["Brief"],
    "jobs.loading": ["load_job"],
    "jobs.pipeline": ["Pipeline"],
    "memory.api": ["Memory"],
    "records": ["Item", "Message"],
    "running.results": ["Result"],
    "sources.source": ["Source"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
