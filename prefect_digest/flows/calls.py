"""Tool calls as Prefect tasks, with Prefect's retries and global limits."""

from collections.abc import Callable
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.runtime import task_run
from prefect.tasks import exponential_backoff

from prefect_digest.flows.limits import limited
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.running.calls import Call, perform
from prefect_digest.running.run import Run
from prefect_digest.tools.errors import may_pass
from prefect_digest.tools.settings import ToolJob
from prefect_digest.tools.tool import Tool

FIRST_RETRY_SECONDS = 0.5


def as_task(run: Run[ToolJob], call: Call) -> Task[[], CallEntry]:
    """A task named for the call. It gives an entry that is completed, waiting or rejected, or it raises."""

    def attempt() -> CallEntry:
        with limited(run.job, call.system, run.working_since) as pace:
            return perform(run, call, pace, max(task_run.run_count - 1, 0))

    return tool_task(attempt, call.tool, call.key, call.retries)


def tool_task(function: Callable[..., Any], tool: Tool, name: str, retries: int | None) -> Task[..., Any]:
    retries = tool.retries if retries is None else retries
    return Task(
        function,
        name=tool.name,
        task_run_name=name.replace("{", "{{").replace("}", "}}"),
        description=tool.description,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=retries,
        retry_delay_seconds=exponential_backoff(FIRST_RETRY_SECONDS)(retries) or 0,
        retry_condition_fn=_is_worth_retrying,
    )


def _is_worth_retrying(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    error = state.result(raise_on_failure=False)
    return isinstance(error, BaseException) and may_pass(error)
