"""Doing a run's steps: attempts, what follows a failure, and taking changes back."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import BoundedSemaphore, Lock

from prefect_digest.delivery import gate
from prefect_digest.errors import MissingSecret
from prefect_digest.jobs.pipeline import Pipeline
from prefect_digest.ledger import calls, drafts
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.ledger.drafts import Draft
from prefect_digest.pipelines.board import Board
from prefect_digest.pipelines.cards import Step
from prefect_digest.pipelines.past import Past
from prefect_digest.records import Action, Failure
from prefect_digest.running import drafting
from prefect_digest.running.calls import Call, is_done, perform, record, recorded, undo
from prefect_digest.running.outputs import NOT_UNDONE
from prefect_digest.running.results import explain
from prefect_digest.running.run import Run
from prefect_digest.tools.errors import ToolError, may_pass

logger = logging.getLogger(__name__)

Limiter = Callable[..., AbstractContextManager[Callable[[], None] | None]]

_QUESTION = "Approve to try it once more, and to go on without it if it fails again. Reject to end the run."


class _Abandoned(Exception):
    """The flow is being stopped."""


class Work:
    """Its steps may be attempted from several threads, each once those before it have ended."""

    def __init__(self, run: Run[Pipeline], limited: Limiter) -> None:
        self.run, self._limited = run, limited
        past = Past.load(run.ledger, run.job.name, run.now, leaving_out=run.id)
        self.board = Board(run.job, run.id, run.now, past, run.ledger)
        with run.ledger.reading() as connection:
            self.earlier = {entry.key: entry for entry in calls.of_run(connection, run.id)}
        """What the run had recorded before it was suspended or killed."""
        self._calls: dict[str, Call] = {}
        self._slots = BoundedSemaphore(run.job.parallel)
        self._writing = Lock()
        self.is_abandoned = False
        """Set when the flow is being stopped, so that no further step begins."""
        self._stop = next(filter(None, map(_stops_the_run, self.earlier.values())), "")
        if refused := next((draft for draft in run.drafts if _is_refused(draft)), None):
            self._stop = self._stop or f"{refused.key.rstrip('?')} was not approved"

    def attempt(self, step: Step, retry: int) -> CallEntry:
        """The step's entry. Raises if it has failed and is to be tried again."""
        try:
            entry = self._attempt(step, retry)
        except Exception as error:
            if self.is_abandoned:  # The job's lock may be gone, and the next run takes the step up.
                return self.board.entry(step, "skipped", "the run was stopped")
            if retry < step.allowed_retries and may_pass(error) and not (self._stop or self._is_late()):
                raise
            entry = self._fail(step, error)
        self._stop = self._stop or _stops_the_run(entry)
        self.board.entries[step.id] = entry
        return entry

    def _attempt(self, step: Step, retry: int) -> CallEntry:
        before = self.earlier.get(step.id)
        if self.is_abandoned:
            raise _Abandoned
        if before and before.failure:
            return self._go_on_from(step, before, retry)
        if before and before.status == "completed" and step.definition.risk == "external_effect":
            return before  # It has happened, whatever has become of the steps before it.
        if before and self._stop and (draft := self._draft(step.id)) and _is_refused(draft):
            return self._keep(self.board.entry(step, "rejected", gate.how_settled(draft)))
        if self._stop:
            return self._not_run(step)
        if held := self.board.hold_back(step):
            return self._keep(held)
        return self._perform(step, retry)

    def _perform(self, step: Step, retry: int) -> CallEntry:
        entry = self.earlier.get(step.id)
        try:
            call = self._calls[step.id] = self.board.call(step)
        except MissingSecret:
            if entry and entry.status == "completed":  # An approver's shell need not have every secret.
                return entry
            raise
        if not (entry and is_done(entry, call)):
            with self._turn(step) as pace:
                if self.is_abandoned:
                    raise _Abandoned
                entry = self._not_run(step) if self._stop else perform(self.run, call, pace, retry)
        # `perform` checks neither a write that had nothing to change, nor one that a kill came just after.
        if call.tool.is_gated and call.check and entry.status == "completed" and entry.output:
            try:
                call.check(entry.output)
            except ToolError as error:
                raise ToolError(str(error)) from None
        return entry

    @contextmanager
    def _turn(self, step: Step) -> Iterator[Callable[[], None] | None]:
        with ExitStack() as held:
            if step.definition.undoer:  # One at a time, so that they have an order to be undone in.
                held.enter_context(self._writing)
            held.enter_context(self._slots)
            yield held.enter_context(self._limited(self.run.job, step.system, self.run.working_since))

    def _draft(self, key: str) -> Draft | None:
        return next((draft for draft in reversed(self.run.drafts) if draft.key == key), None)

    def _not_run(self, step: Step) -> CallEntry:
        before = recorded(self.run, step.id)
        if before and before.status in ("completed", "undone"):
            return before
        return self._keep(self.board.entry(step, "skipped", f"not run, as {self._stop}"))

    def _keep(self, entry: CallEntry) -> CallEntry:
        """Record it. A change that the step has made, or may have, stays on record."""
        before = recorded(self.run, entry.key)
        if before and entry.status != "stale" and before.status != "undone":
            is_change = self.board.graph.steps[entry.key].definition.is_gated
            kept = {"output": before.output if is_change else None, "in_doubt": before.in_doubt}
            entry = entry.model_copy(update=kept | {"arguments": before.arguments, "basis": before.basis})
        return record(self.run, entry)

    def _is_late(self) -> bool:
        # A step that the deadline stops may end a moment before it.
        return time.monotonic() - self.run.working_since > self.run.job.deadline.total_seconds() - 0.05

    def _fail(self, step: Step, error: Exception) -> CallEntry:
        cause = explain(error).rstrip(".")
        logger.warning("Step %s failed: %s", step.id, cause)
        failed = self.board.entry(step, "failed", cause, failure=cause)
        if self._is_late():
            late = f"the job's deadline has passed: {cause}"
            return self._keep(failed.model_copy(update={"note": cause if "deadline" in cause else late}))
        if step.on_failure == "ask" and not self._stop:
            question = self._draft(f"{step.id}?")
            if question is None:
                return self._ask(step, failed)
            self._close_question(step)
            failed = failed.model_copy(update={"status": "skipped", "note": f"{cause}; skipped, as approved"})
        else:
            failed = self.board.after_failure(step, failed)
        if step.on_failure == "diagnose":
            failed = self._diagnosed(step, failed)
        if failed.status == "skipped" and step.id in self._calls:
            try:  # A step that the run goes on without leaves no change behind.
                undo(self.run, self._calls[step.id])
            except Exception as fault:  # noqa: BLE001  A user's tool can raise anything.
                note = f"{cause}; {NOT_UNDONE}: {explain(fault)}"
                failed = failed.model_copy(update={"status": "failed", "note": note})
        return self._keep(failed)

    def _diagnosed(self, step: Step, failed: CallEntry) -> CallEntry:
        from prefect_digest.pipelines.diagnosis import advice_on

        self._stop = self._stop or _stops_the_run(failed)
        failed = self._keep(failed)
        with self.run.step(f"diagnose {step.id}"):
            return failed.model_copy(update={"note": f"{failed.note}. {advice_on(self.board, step, failed)}"})

    def _ask(self, step: Step, failed: CallEntry) -> CallEntry:
        entry = self._keep(
            failed.model_copy(update={"status": "waiting", "note": f"{failed.failure}; a person is asked"})
        )
        action = Action(
            step=step.id,
            tool=step.tool,
            risk=step.definition.risk,
            arguments=entry.arguments,
            summary=f"The step {step.id} failed: {failed.failure}.",
            why_a_person=_QUESTION,
        )
        drafting.request(self.run, f"{step.id}?", failed.failure, action)
        return entry

    def _close_question(self, step: Step) -> None:
        with self.run.ledger.writing() as connection:
            drafts.settle_action(connection, self.run.id, f"{step.id}?", "delivered")

    def _go_on_from(self, step: Step, failed: CallEntry, retry: int) -> CallEntry:
        """A failure that was settled stays so. Only a person's word has it tried again."""
        if failed.status != "waiting":
            return failed
        question = self._draft(f"{step.id}?")
        if question and _is_refused(question):
            note = f"{failed.failure}; going on was {gate.how_settled(question)}"
            return self._keep(failed.model_copy(update={"status": "rejected", "note": note}))
        if self._stop:
            return self._not_run(step)
        if not (question and question.state in ("approved", "delivered")):
            return self._ask(step, failed)
        self._close_question(step)
        return self._perform(step, retry)

    def changes(self) -> list[Step]:
        """The steps whose changes can be taken back, the latest first."""
        with self.run.ledger.reading() as connection:
            entries = sorted(calls.of_run(connection, self.run.id), key=lambda entry: entry.recorded)
        made = (entry.key for entry in reversed(entries) if entry.output and entry.status != "undone")
        return [step for id in made if (step := self.board.graph.steps.get(id)) and step.definition.undoer]

    def undo(self, step: Step) -> CallEntry:
        """Raises if the change cannot be taken back."""
        with self._limited(self.run.job, step.system):
            entry = undo(self.run, self._calls.get(step.id) or self.board.call(step))
        assert entry
        if entry.failure:  # It failed after its change was made, and that stays its status.
            before = self.board.entries[step.id]
            entry = before.model_copy(update={"output": None, "note": f"{before.note}; {entry.note}"})
            self.board.entries[step.id] = record(self.run, entry)
        return entry

    def could_not_undo(self, step: Step, error: BaseException) -> None:
        failure = Failure(source=step.id, error=f"{NOT_UNDONE}: {explain(error)}")
        self.run.failures.append(failure)
        if (entry := recorded(self.run, step.id)) and not entry.failure:
            record(self.run, entry.model_copy(update={"note": failure.error}))

    @property
    def has_failed(self) -> bool:
        return any(entry.failure for entry in self.board.with_status("failed", "rejected"))


def _is_refused(draft: Draft | None) -> bool:
    return bool(draft and draft.key and draft.state in ("rejected", "put_off", "expired"))


def _stops_the_run(entry: CallEntry) -> str:
    if entry.status == "rejected":
        return f"{entry.key} was not approved"
    return f"{entry.key} failed" if entry.status == "failed" and entry.failure else ""
