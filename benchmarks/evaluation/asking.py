"""A task for `ask`: the real command and a real Prefect server, which has no worker."""

import io
import logging
import os
import re
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import datetime
from unittest.mock import patch

import anyio
from prefect import get_client
from prefect.client.schemas import filters

from prefect_digest.asking.proposing import reminder_text
from prefect_digest.cli import main
from prefect_digest.flows import deploying, schedules
from prefect_digest.flows.managing import Manager
from prefect_digest.flows.queries import in_pool
from prefect_digest.flows.serving import own_pool
from prefect_digest.jobs.loading import job_files, load_job
from prefect_digest.jobs.registry import claim
from prefect_digest.ledger import drafts, open_ledger


@dataclass
class SavedJob:
    content: bytes
    kind: str
    text: str
    to: list[str]
    tools: list[str]
    sends_unasked: bool
    state: str
    next: list[datetime]


class Keyboard(io.TextIOBase):
    """Answers each confirmation, and otherwise types the next line."""

    def __init__(self, world, screen, lines):
        self.world, self.screen, self.lines = world, screen, iter(lines)

    def readline(self):
        if self.screen.getvalue().endswith("[y/N] "):
            self.world.times_asked += 1
            return "y\n" if self.world.task.person.confirms else "n\n"
        return next(self.lines, "")


def command(world, *arguments, lines=()):
    screen, logger = io.StringIO(), logging.getLogger("prefect_digest")
    with (
        patch.dict(os.environ),
        patch.multiple(logger, handlers=[], propagate=logger.propagate, level=logger.level),
        patch.object(Manager, "clock", lambda _: world.now),
        patch("sys.stdin", Keyboard(world, screen, (f"{line}\n" for line in lines))),
        redirect_stdout(screen),
        redirect_stderr(screen),
    ):
        main(list(map(str, arguments)), standalone_mode=False)
    world.printed += screen.getvalue()
    world.remarks += re.findall(r"(?m)(?:^Error|^Problem with|\w+ refused).*", screen.getvalue())


def run_ask(world):
    """Returns the jobs before and after, by name."""
    task, ledger = world.task, open_ledger()
    # It sets up the channels, the model and the search service that `ask` may name.
    world.write_job("set-up", {"topic": "tides", "sources": [world.search], "deliver": list(world.channels)})
    with _deployments_of(own_pool(ledger)) as deployments:
        for name, keys in task.jobs.items():
            file = world.write_job(name, {key: value for key, value in keys.items() if key != "paused"})
            claim(ledger, job := load_job(file), file)
            anyio.run(deploying.deploy_one, own_pool(ledger), file, job, keys.get("paused", False))
        before = _saved_jobs(world, deployments())
        request, lines = (task.say, ()) if len(task.say) == 1 else ((), task.say)
        with world.allowing(0):
            command(world, "ask", "--dir", world.folder, "--model", world.model, *request, lines=lines)
        decided = set()
        while (draft := _waiting(ledger, decided)) and (choice := world.decision_on(draft)):
            decided.add(draft.id)
            with world.allowing(choice == "approve"):
                command(world, choice, draft.id)
        return before, _saved_jobs(world, deployments())


def _waiting(ledger, decided):
    with ledger.reading() as connection:
        return next((each for each in drafts.in_state(connection, "waiting") if each.id not in decided), None)


@contextmanager
def _deployments_of(pool):
    """They are deleted afterwards, so that the next task finds their names free."""
    client = get_client(sync_client=True)

    def deployments():
        return {each.name: each for each in client.read_deployments(work_pool_filter=in_pool(pool))}

    try:
        yield deployments
    finally:
        for deployment in deployments().values():
            client.delete_deployment(deployment.id)


def _saved_jobs(world, deployments):
    saved = {}
    for file in job_files(world.folder):
        job = load_job(file)
        deployment, reminder = deployments.pop(job.name, None), reminder_text(job)
        subject = job.model_dump(mode="json", include={"goal", "topic", "sources"})
        saved[job.name] = SavedJob(
            content=file.read_bytes(),
            kind="reminder" if reminder else job.kind,
            text=reminder or str(subject),
            to=sorted(getattr(channel, "name", channel.type) for channel in job.deliver),
            tools=[entry.tool for entry in getattr(job, "tools", [])],
            sends_unasked=job.approval == "never",
            state="not deployed" if deployment is None else "paused" if deployment.paused else "active",
            next=_next_runs(job, deployment, world.now) if deployment else [],
        )
    return saved | {
        name: SavedJob(b"", "", "", [], [], False, "deployed with no file", []) for name in deployments
    }


def _next_runs(job, deployment, now):
    """By the server's record, not the file's. The run of a job that fires once must already be stored."""
    if not schedules.moment_of(job):
        return schedules.next_times([each.schedule for each in deployment.schedules if each.active], now, 7)
    its_own = filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[deployment.id]))
    runs = get_client(sync_client=True).read_flow_runs(deployment_filter=its_own)
    return sorted(run.expected_start_time for run in runs if run.state.is_scheduled())
