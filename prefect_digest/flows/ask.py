"""`ask` as a flow, for the Prefect UI. A form confirms what it proposes."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from prefect import flow, get_client, suspend_flow_run
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.input import RunInput
from prefect.states import Completed
from pydantic import BaseModel

from prefect_digest.asking.proposal import Proposal
from prefect_digest.asking.wording import Wording
from prefect_digest.errors import DigestError, JobError
from prefect_digest.flows.context import current_flow_run, run_logging
from prefect_digest.flows.follow_up import resume_after_crash
from prefect_digest.flows.gating import conclude
from prefect_digest.flows.opening import SlotCovered, open_run
from prefect_digest.flows.states import skipped, state_of
from prefect_digest.ledger import Ledger, open_ledger
from prefect_digest.reports.markup import escape_markdown
from prefect_digest.text import one_line, shorten

if TYPE_CHECKING:
    from prefect_digest.flows.managing import Manager

logger = logging.getLogger(__name__)


class Confirmation(RunInput):
    # No default, or an empty resume would count as that answer.
    decision: Literal["confirm", "cancel"]


class _Progress(BaseModel):
    """A suspended flow runs again from the top. This is in the state folder: a job may hold secrets."""

    proposals: list[Proposal]
    shown: list[list[str]]
    told: list[str]
    done: list[str] = []

    @staticmethod
    def _file(ledger: Ledger) -> Path:
        return ledger.folder / "asked" / f"{current_flow_run().id}.json"

    @classmethod
    def load(cls, ledger: Ledger) -> Self | None:
        file = cls._file(ledger)
        if not file.exists() and _was_suspended():
            raise DigestError("what this run had proposed is on another worker, or is gone; ask again")
        return cls.model_validate_json(file.read_bytes()) if file.exists() else None

    def save(self, ledger: Ledger) -> Self:
        self._file(ledger).parent.mkdir(exist_ok=True)
        self._file(ledger).write_text(self.model_dump_json(), "utf-8")
        return self

    def drop(self, ledger: Ledger) -> None:
        self._file(ledger).unlink()


def _was_suspended() -> bool:
    """Then a form was answered, and the answer must not be taken for one to a new proposal."""
    states = get_client(sync_client=True).read_flow_run_states(current_flow_run().id)
    return any(state.is_paused() for state in states)


class _ToLog:
    def working(self, activity: str) -> None:
        logger.info("%s", activity)

    def saying(self, text: str) -> None:
        pass


@flow(persist_result=False, on_crashed=[resume_after_crash])
def ask(request: str = "", model: str = "", timezone: str = "", folder: str = "") -> State[Any]:
    """Schedule, list, change, pause or delete jobs in plain words, or have something done now.

    Args:
        request: Such as "every weekday at 9, mail me what is new in solid-state batteries".
        model: A chat model as LangChain names it. Left empty: the one that your jobs use.
        timezone: Such as Europe/Berlin. Left empty: that of your jobs, or else the worker's.
        folder: The folder of job files.
    """
    from prefect_digest.flows.managing import Manager

    if not request.strip():
        raise JobError("choose Run, Custom run, and say what you want in `request`")
    pool = get_client(sync_client=True).read_flow_run(current_flow_run().id).work_pool_name
    if not pool:
        raise DigestError("this flow is for a deployment; from a terminal, use `prefect-digest ask`")
    manager, words = Manager(open_ledger(), Path(folder), pool, model, timezone), Wording(one_line(request))
    with run_logging():
        progress = _Progress.load(manager.ledger) or _understand(manager, request).save(manager.ledger)
        if progress.shown and not _is_confirmed(progress, words):
            progress.drop(manager.ledger)
            return Completed(name="NotConfirmed", message=words.say("nothing"))
        for number, proposal in list(enumerate(progress.proposals))[len(progress.done) :]:
            said = manager.carry_out(proposal, words)
            if proposal.verb == "run_now":
                said = manager.start(proposal, f"{current_flow_run().id} {number}", words)
            if said:  # Now, in case a later change fails.
                logger.info("%s", said)
            progress.done.append(said)
            progress.save(manager.ledger)
    if one_off := next((each for each in progress.proposals if each.verb == "do_now"), None):
        state = _do_now(one_off)
    else:
        told = list(filter(None, [*progress.told, *(progress.done or [words.say("nothing")])]))
        create_markdown_artifact("\n\n".join(map(escape_markdown, told)), description="The answer")
        state = Completed(
            name="Done" if progress.done else "Answered", message=shorten(" | ".join(told), 1000)
        )
    progress.drop(manager.ledger)
    return state


def _understand(manager: "Manager", request: str) -> _Progress:
    from prefect_digest.asking.conversation import Conversation

    conversation, now = Conversation(manager.ledger, _ToLog()), manager.clock()
    proposer = manager.proposer(conversation.hear(request), now)
    words = Wording(proposer.said)
    turn = conversation.answer(proposer, lambda: manager.listing(proposer.project, words))
    shown = [manager.describe(each, now, words) for each in turn.proposals if each.needs_confirming]
    for line in filter(None, [*turn.listing, turn.reply]):
        logger.info("%s", line)
    return _Progress(proposals=turn.proposals, shown=shown, told=[*turn.listing, turn.reply])


def _is_confirmed(progress: _Progress, words: Wording) -> bool:
    paragraphs = [
        "\n".join([f"**{escape_markdown(heading)}**\n", *(f"- {escape_markdown(line)}" for line in lines)])
        for heading, *lines in progress.shown
    ]
    # The model's reply may say what it left out, or chose in place of what was asked for.
    paragraphs = [*map(escape_markdown, filter(None, progress.told[-1:])), *paragraphs]
    if not _was_suspended():
        logger.info("%s", words.say("resume to confirm"))
    form = Confirmation.with_initial_data(description="\n\n".join(paragraphs))
    answer = suspend_flow_run(wait_for_input=form, key="confirm")
    return isinstance(answer, Confirmation) and answer.decision == "confirm"


def _do_now(proposal: Proposal) -> State[Any]:
    """In this flow run and not a subflow, so that the gate can suspend it."""
    from prefect_digest.flows import agent, brief

    try:
        with open_run(proposal.file) as run:
            if run.job.kind == "brief":
                brief.tell(run)
            else:
                agent.carry_on(run, why="the user asked for this just now")
                conclude(run)
    except SlotCovered:
        return skipped()
    return state_of(run.result())
