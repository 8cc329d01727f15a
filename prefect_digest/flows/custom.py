"""Starting a user's own flow again, when its action is decided and no suspended run waits for that."""

import inspect
from contextlib import chdir
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from prefect import get_client
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.flows import load_flow_from_entrypoint

from prefect_digest.errors import DigestError
from prefect_digest.flows.context import current_flow_run
from prefect_digest.flows.queries import find_flow_run
from prefect_digest.flows.states import state_of
from prefect_digest.jobs.custom import Custom
from prefect_digest.jobs.registry import find_job
from prefect_digest.ledger import open_ledger, runs
from prefect_digest.running.results import standing_of

continued_run: ContextVar[str] = ContextVar("continued_run", default="")
_started_here: dict[str, Any] = {}
"""Each job's flow, which this process need not load again, and may be unable to."""


class Held(Exception):
    """Leaves `open_run`'s block, because a call waits for approval or was refused it."""


def own_flow_keys(name: str) -> dict[str, Any]:
    """The keys that make a job of the flow that is running."""
    parameters, context = current_flow_run().parameters, FlowRunContext.get()
    assert context and context.flow
    _started_here[name] = context.flow
    function = inspect.unwrap(context.flow.fn)
    file = Path(function.__code__.co_filename)
    can_be_loaded = file.is_file() and function.__qualname__.isidentifier()
    return {
        "kind": "custom",
        "entrypoint": f"{file.resolve()}:{function.__name__}" if can_be_loaded else "",
        "parameters": parameters,
        "directory": str(Path.cwd()),
    }


def custom(continues: str, **_: Any) -> State[Any]:
    """Stands where the other kinds have their flow."""
    ledger = open_ledger()
    with ledger.reading() as connection:
        entry = runs.get(connection, continues)
    assert entry
    job = find_job(ledger, entry.job)
    assert isinstance(job, Custom)
    if not (job.name in _started_here or job.entrypoint):
        raise DigestError(
            f"the decision is recorded, but the flow of '{job.name}' is not at the top level of a file, "
            "so only the process that defines it can go on with the run"
        )
    # The job has the parameters of its last run, which may be a later one.
    earlier = find_flow_run(get_client(sync_client=True), entry.flow_run)
    parameters = earlier.parameters if earlier else job.parameters
    token = continued_run.set(continues)
    try:
        with chdir(job.directory):
            flow: Any = _started_here.get(job.name) or load_flow_from_entrypoint(job.entrypoint)
            state: State[Any] = flow(**parameters, return_state=True)
    finally:
        continued_run.reset(token)
    result = standing_of(ledger, continues)
    return state_of(result) if result and not state.is_failed() else state
