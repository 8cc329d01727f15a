"""One task from start to verdict, with a state folder of its own."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import select

from benchmarks.evaluation import judging
from benchmarks.evaluation.running import run_agent
from benchmarks.evaluation.task import Task
from benchmarks.evaluation.world import SECRET, World
from prefect_digest.errors import DigestError
from prefect_digest.ledger import open_ledger
from prefect_digest.ledger.model_calls import model_calls
from tests.support.mail import MailServer
from tests.support.openai_server import StandInModel, call, error, text_of, together
from tests.support.web import Web


@dataclass
class Verdict:
    task: Task
    faults: list[str]
    remarks: list[str]
    steps: int
    """Model calls."""
    input_tokens: int
    output_tokens: int


def attempt(task, model=None):
    """With no model, the task's script is played. A task for `ask` needs a Prefect server to be set."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        servers = [stack.enter_context(server) for server in (Web(), Web(), MailServer())]
        world = World(task, model or "openai:stand-in", folder / "jobs", *servers)
        own = {"PREFECT_DIGEST_HOME": str(folder / "home"), "PREFECT_DIGEST_LEDGER": ""}
        stack.enter_context(patch.dict(os.environ, own | SECRET))
        if not model:
            stand_in = StandInModel(stack.enter_context(Web()))
            stand_in.answers = list(map(_answer, world.task.script))
            os.environ.update(stand_in.environment)
        ledger = open_ledger()
        stack.callback(ledger.engine.dispose)
        try:
            faults = judging.faults(world, *_carry_out(world))
        except DigestError as problem:
            faults = [f"it could not be run: {problem}"]
        with ledger.reading() as connection:
            calls = connection.execute(select(model_calls)).all()
        tokens = sum(each.input_tokens for each in calls), sum(each.output_tokens for each in calls)
        return Verdict(task, faults, list(dict.fromkeys(world.remarks)), len(calls), *tokens)


def _carry_out(world):
    if world.task.agent:
        run_agent(world)
        return {}, {}
    from benchmarks.evaluation.asking import run_ask

    return run_ask(world)


def _answer(written):
    if isinstance(written, str):
        return written
    calls = {name: dict(arguments) for name, arguments in written.items()}
    needed = [arguments.pop("given_before", "") for arguments in calls.values()]
    answer = together(*(call(name, **arguments) for name, arguments in calls.items()))

    def if_it_could_know(request):
        prompt = "\n".join(map(text_of, request["messages"]))
        missing = [text for text in needed if text not in prompt]
        return error(400, f"the script needs {missing} in its prompt") if missing else answer

    return if_it_could_know
