"""The pipeline as a flow: a task for each step card, which Prefect starts once those before it have ended."""

from datetime import datetime
from functools import partial
from typing import Any

from prefect import allow_failure
from prefect.client.schemas.objects import State
from prefect.futures import PrefectFuture
from prefect.runtime import task_run
from prefect.states import Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner

from prefect_digest.errors import JobError
from prefect_digest.flows.calls import tool_task
from prefect_digest.flows.follow_up import resume_after_crash
from prefect_digest.flows.gating import conclude
from prefect_digest.flows.limits import limited
from prefect_digest.flows.opening import SlotCovered, name_after, open_run
from prefect_digest.flows.parameters import FileName, PlainFlow
from prefect_digest.flows.states import skipped, state_of
from prefect_digest.jobs.pipeline import MOST_STEPS
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.pipelines import ending
from prefect_digest.pipelines.cards import Step
from prefect_digest.pipelines.working import Work
from prefect_digest.tools.errors import ToolError

_UNDO_RETRIES = 2


# A step holds a thread while it waits for others, so each has one. The job's `parallel` bounds the work.
@partial(
    PlainFlow,
    persist_result=False,
    on_crashed=[resume_after_crash],
    task_runner=ThreadPoolTaskRunner(max_workers=MOST_STEPS),
)
def pipeline(file: FileName = "", as_of: datetime | None = None, continues: str = "") -> State[Any]:
    """Run a job's step cards, and report their result.

    Args:
        file: The job file.
        as_of: Run as if it were this time.
        continues: The id of an earlier run to go on with. Leave it empty.
    """
    if not (file or continues):
        raise JobError("name the pipeline's job file")
    try:
        with open_run(file, as_of=as_of, kind="pipeline", skip_if_covered=True, continues=continues) as run:
            name_after(run)
            if run.draft is None:
                work = Work(run, limited)
                _run_steps(work)
                if work.has_failed:
                    _undo_changes(work)
                ending.end(run, work.board)
            conclude(run)
    except SlotCovered:
        return skipped()
    return state_of(run.result())


def _run_steps(work: Work) -> None:
    graph = work.board.graph
    futures: dict[str, PrefectFuture[Any]] = {}
    try:
        for step in graph.order:
            futures[step.id] = _submit(work, step, [futures[id] for id in graph.after[step.id]])
        for id, future in futures.items():
            future.wait()
            if id not in work.board.entries:
                future.result()  # Raises what kept it from being recorded.
    finally:
        work.is_abandoned = True


def _submit(work: Work, step: Step, before: list[PrefectFuture[Any]]) -> PrefectFuture[Any]:
    def attempt() -> State[Any]:
        entry = work.attempt(step, max(task_run.run_count - 1, 0))
        return _state_of(entry, was_kept=entry == work.earlier.get(step.id))

    task = tool_task(attempt, step.definition, step.id, step.retries)
    return task.submit(wait_for=[allow_failure(future) for future in before])


def _state_of(entry: CallEntry, was_kept: bool) -> State[Any]:
    message = entry.to_json()["summary"]
    if entry.status == "failed":
        return Failed(message=message, data=ToolError(message))
    name = "Cached" if was_kept and entry.status == "completed" else entry.status.title()
    return Completed(
        name="SkippedAfterFailure" if name == "Skipped" and entry.failure else name, message=message
    )


def _undo_changes(work: Work) -> None:
    for step in work.changes():

        def undo(step: Step = step) -> State[Any]:
            return Completed(name="Undone", message=work.undo(step).note)

        state = tool_task(undo, step.definition, f"undo {step.id}", _UNDO_RETRIES)(return_state=True)
        if not state.is_completed():
            work.could_not_undo(step, state.result(raise_on_failure=False))
