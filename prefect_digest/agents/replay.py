"""Making a recorded run's reads again, with no model and no effect, to see where the world has changed."""

from datetime import UTC, datetime
from difflib import unified_diff
from typing import Literal

from langchain_core.messages import ToolMessage

from prefect_digest.agents import acting, prompts, telling
from prefect_digest.agents.offers import FINISH
from prefect_digest.agents.preview import Rehearsal
from prefect_digest.agents.session import Session
from prefect_digest.agents.transcript import Step, Transcript
from prefect_digest.errors import NotFound
from prefect_digest.jobs.agent import Agent
from prefect_digest.jobs.registry import find_job
from prefect_digest.ledger import Ledger, agent_turns, calls
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.records import Record
from prefect_digest.text import shorten
from prefect_digest.tools.errors import ToolError

_LINES_SHOWN = 12
_LONGEST_LINE = 300


class Replayed(Record):
    id: str
    tool: str
    result: Literal["same", "differs", "not run"]
    detail: list[str] = []
    """Why it was not run, or the lines that went (-) and came (+)."""


def replay(ledger: Ledger, job_name: str, run_id: str) -> list[Replayed]:
    """With the job's file as it is now, and each call's clock as it was."""
    job = find_job(ledger, job_name)
    if not isinstance(job, Agent):
        raise NotFound(f"only an agent's run can be replayed, and '{job.name}' is of the kind {job.kind}")
    with ledger.reading() as connection:
        recorded = Transcript.read_only(agent_turns.of_run(connection, run_id))
        entries = {entry.key: entry for entry in calls.of_run(connection, run_id)}
    if not recorded.messages:
        raise NotFound(
            f"run {run_id} has no recorded steps; a job keeps those of {agent_turns.RUNS_KEPT} runs"
        )
    answers = [message.text for message in recorded.messages if isinstance(message, ToolMessage)]
    replayed = []
    with Rehearsal(ledger, job, datetime.now(UTC)) as stage:
        session = Session.on(stage)
        session.carried = {}
        for step, then in zip(recorded.steps, answers, strict=True):
            if step.name != FINISH:
                stage.now = entries[step.key].at
                replayed.append(_again(session, stage, step, entries[step.key], then))
            session.transcript.steps.append(step)
    return replayed


def _again(session: Session, stage: Rehearsal, step: Step, entry: CallEntry, then: str) -> Replayed:
    def says(result: Literal["same", "differs", "not run"], *detail: str) -> Replayed:
        return Replayed(id=step.key, tool=step.name, result=result, detail=list(detail))

    if step.status in ("refused", "rejected"):
        return says("not run", f"it was {step.status}")
    if step.reads_on:
        stage.entries[step.key] = entry
        return says("not run", "it went on from an earlier run's place, which has since moved")
    try:
        call = acting.call_of(session, step.key, step.name, step.arguments)
    except ToolError as error:
        return says("not run", f"the job no longer allows it: {error}")
    if not stage.would_make(call):
        stage.entries[step.key] = entry
        return says("not run", "it does more than read" if call.tool.risk != "read" else "it needs approval")
    now = telling.tell(session, stage.perform(call))
    if now.digest == step.result:
        return says("same")
    before = then.removeprefix(f"[{step.key}] ")
    for remark in (prompts.LAST_STEP, prompts.GOING_ROUND, prompts.NO_SOURCE):
        before = before.removesuffix(remark)
    return says("differs", *_changes(before, now.text) or ["past the part that the model was shown"])


def _changes(before: str, after: str) -> list[str]:
    diff = list(unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))[2:]
    lines = [shorten(f"{line[0]} {line[1:]}", _LONGEST_LINE) for line in diff if not line.startswith("@@")]
    more = len(lines) - _LINES_SHOWN
    return lines[:_LINES_SHOWN] + ([f"and {more} more lines"] if more > 0 else [])
