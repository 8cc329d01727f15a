"""A tool call within a run: recorded, held at the gate if it changes anything shared, and done once."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from pydantic_core import to_json

from prefect_digest import storage, trace
from prefect_digest.delivery import dispatch, gate
from prefect_digest.errors import StorageUnavailable
from prefect_digest.jobs.fields import format_duration
from prefect_digest.ledger import calls, drafts, runs
from prefect_digest.ledger.calls import CallEntry, Status
from prefect_digest.ledger.drafts import Draft
from prefect_digest.records import Action
from prefect_digest.running import drafting
from prefect_digest.running.results import Usage, explain, result_of
from prefect_digest.running.run import Run
from prefect_digest.secrets import redact
from prefect_digest.tools import calling
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import CutOff, ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.settings import ToolJob
from prefect_digest.tools.tool import Tool

_CUT_OFF = "An earlier attempt was cut off, so this may have been done already. Look before you approve."


@dataclass(frozen=True)
class Call:
    key: str
    """Tells it from the run's other calls, and is the same when the run is resumed."""
    tool: Tool
    arguments: BaseModel
    """Ready to use, with secrets filled in."""
    shown: dict[str, Any]
    """The arguments as people and the ledger see them: JSON, with no secret."""
    position: int = 0
    inputs: Mapping[str, Output] = field(default_factory=dict)
    previous: Output | None = None
    timeout: timedelta | None = None
    retries: int | None = None
    system: str | None = None
    """Its entry in the job's `limits`."""
    approval: Literal["always", "never"] | None = None
    """In place of the job's."""
    reason: str = ""
    """An agent's, for the approver."""
    from_model: frozenset[str] = frozenset()
    check: Callable[[Output], None] | None = None
    """Raises `ToolError` if the output is not as expected, which fails the attempt."""
    keep: Callable[[Context, Output], Output] | None = None
    """Makes of the tool's output what the ledger is to hold."""
    now: datetime | None = None
    """In place of the run's: an agent's run may last through waits."""

    @property
    def basis(self) -> str:
        return hashlib.sha256(to_json([self.tool.name, self.shown, self.inputs])).hexdigest()

    def finished(self, output: Output) -> Output:
        """The output as it is kept: with no secret in its summary, and stale if an input was."""
        stale = [each.stale_since for each in (output, *self.inputs.values()) if each.stale_since]
        return output.model_copy(
            update={"summary": redact(output.summary), "stale_since": min(stale, default=None)}
        )

    def context(self, job: ToolJob, root: Path, run_id: str, now: datetime) -> Context:
        return Context(
            job=job,
            step=self.key,
            now=self.now or now,
            root=root,
            folder=f"{folder_of(run_id)}/{hashlib.sha256(self.key.encode()).hexdigest()[:12]}",
            timeout=self.timeout or self.tool.timeout,
            inputs=self.inputs,
            previous=self.previous,
            from_model=self.from_model,
        )


def folder_of(run_id: str) -> str:
    """Where a run's outputs are, under the state folder."""
    return f"outputs/{run_id}"


def entry_for(run: Run[ToolJob], call: Call, status: Status, note: str = "", **rest: Any) -> CallEntry:
    return CallEntry(
        run_id=run.id,
        key=call.key,
        job=run.job.name,
        position=call.position,
        at=call.now or run.now,
        tool=call.tool.name,
        arguments=call.shown,
        basis=call.basis,
        status=status,
        note=redact(note),
        **rest,
    )


def recorded(run: Run[ToolJob], key: str) -> CallEntry | None:
    with run.ledger.reading() as connection:
        return calls.get(connection, run.id, key)


def record(run: Run[ToolJob], entry: CallEntry, *timeline: trace.Event) -> CallEntry:
    with run.ledger.writing() as connection:
        calls.save(connection, entry)
        runs.add_events(connection, run.id, timeline)
    return entry


def is_done(entry: CallEntry, call: Call) -> bool:
    """Whether a resumed run can keep this. An effect is not repeated even if the job was edited meanwhile."""
    return entry.status == "completed" and (entry.basis == call.basis or call.tool.risk == "external_effect")


def perform(
    run: Run[ToolJob], call: Call, pace: Callable[[], None] | None = None, retry: int = 0
) -> CallEntry:
    """One attempt. The entry is completed, waiting or rejected; a failure is recorded and raised."""
    before = recorded(run, call.key)
    if before and is_done(before, call):
        return before
    attempt = _Attempt(run, call, pace, before or entry_for(run, call, "waiting"))
    timeline: list[trace.Event] = []
    try:
        with trace.listening(timeline.append), trace.timed("tool", f"{call.key} ({call.tool.name})") as event:
            event.retries = retry
            attempt.make()
            event.outcome = attempt.entry.to_json()["summary"]
    except Exception as error:
        attempt.becomes("failed", explain(error))
        record(run, attempt.entry, *timeline)
        raise
    return record(run, attempt.entry, *timeline)


@dataclass
class _Attempt:
    run: Run[ToolJob]
    call: Call
    pace: Callable[[], None] | None
    entry: CallEntry

    def becomes(self, status: Status, note: str = "", **changes: Any) -> None:
        """A change that was made, or may have been, stays on record whatever follows."""
        made = self.entry.output if self.call.tool.is_gated and self.entry.status != "undone" else None
        kept = {"output": made, "in_doubt": self.entry.in_doubt}
        self.entry = entry_for(self.run, self.call, status, note, **kept | changes)

    def context(self) -> Context:
        run = self.run
        context = self.call.context(run.job, run.ledger.folder, run.id, run.now)
        left = run.job.deadline - timedelta(seconds=round(time.monotonic() - run.working_since, 3))
        if left <= timedelta():
            raise ToolError(f"the job's deadline of {format_duration(run.job.deadline)} has passed")
        return replace(context, timeout=min(context.timeout, left), pace=self.pace or context.pace)

    def make(self) -> None:
        run, call, tool = self.run, self.call, self.call.tool
        if self.entry.status == "running":
            self._may_have_changed_something()
        if (tool.is_gated or call.approval == "always") and not self._is_cleared():
            return
        context = self.context()
        storage.fetch_folder(run.ledger, context.folder)  # An earlier attempt may have been elsewhere.
        happens_once = tool.is_gated and not tool.idempotent
        if tool.is_gated:
            self.becomes("running", in_doubt=happens_once)
            with run.ledger.writing() as connection:
                calls.save(connection, self.entry)
                if happens_once:  # One approval is for one attempt.
                    drafts.settle_action(connection, run.id, call.key, "delivered")
        try:
            output = calling.run(tool, context, call.arguments)
        except CutOff:
            self._may_have_changed_something()
            self.becomes("failed", in_doubt=happens_once)
            raise
        except Exception:
            self.becomes("failed", in_doubt=False)
            raise
        output = call.keep(context, output) if call.keep else output
        if not tool.is_gated:
            storage.keep(run.ledger, context.folder)
        self._complete(output)
        if tool.is_gated:  # A change that was made goes on record, whether or not the block answers.
            try:
                storage.keep(run.ledger, context.folder)
            except StorageUnavailable:
                self.becomes("failed", in_doubt=happens_once)
                raise
        if call.check:
            try:
                call.check(self.entry.output or output)
            except ToolError as error:
                error.may_pass = error.may_pass and not tool.is_gated
                self.becomes("failed", in_doubt=happens_once)
                raise

    def _may_have_changed_something(self) -> None:
        """An attempt that was cut off gave no output, but its undoer is asked all the same."""
        if self.call.tool.undoer and not self.entry.output:
            self.entry = self.entry.model_copy(update={"output": Output(summary="cut off")})

    def _complete(self, output: Output) -> None:
        output = self.call.finished(output)
        made = self.entry.output if self.entry.status != "undone" else None
        self.becomes("completed", output=output, in_doubt=False)
        if made and made.undo is not None and output.undo is None:
            self.becomes("completed", output=output.model_copy(update={"undo": made.undo}))
        if self.call.tool.is_gated or self.call.approval == "always":
            with self.run.ledger.writing() as connection:
                calls.save(connection, self.entry)
                drafts.settle_action(connection, self.run.id, self.call.key, "delivered")

    def _is_cleared(self) -> bool:
        """Whether the tool may run. If not, the gate has settled what the call comes to."""
        run, call, tool = self.run, self.call, self.call.tool
        is_message = tool.planner is tool.function
        why = _CUT_OFF if self.entry.in_doubt else _why_a_person(run.job, call, is_message)
        # It was cleared, then killed. A new plan would differ by what it had done.
        was_begun = (self.entry.status, self.entry.basis) == ("running", call.basis) and tool.idempotent
        if was_begun or not (why or is_message):
            return True
        plan = calling.plan(tool, self.context(), call.arguments)
        if plan.needless:
            storage.keep(run.ledger, self.context().folder)
            self._complete(plan.needless)
            return False
        action = Action(
            step=call.key,
            tool=tool.name,
            risk=tool.risk,
            arguments=call.shown,
            summary=redact(plan.summary),
            reason=redact(call.reason),
            why_a_person=why,
            outgoing=plan.message,
        )
        basis = [tool.name, call.shown, plan.summary, plan.basis or is_message or call.basis, why]
        draft = drafting.request(run, call.key, to_json(basis).decode(), action, plan.exhibits)
        if draft is None or draft.state == "waiting":
            self.becomes("waiting", f"waits for approval: {action.summary}")
        elif draft.state not in ("approved", "delivered"):
            self.becomes("rejected", gate.how_settled(draft))
        elif plan.message:
            self.becomes("completed", output=_send(run, draft))
        else:
            return True
        return False


def _why_a_person(job: ToolJob, call: Call, is_message: bool) -> str:
    goes_nowhere = is_message and not job.deliver
    if (call.approval or job.approval or ("never" if goes_nowhere else "always")) == "never":
        return ""
    return {
        "shared_write": "It changes data that others use.",
        "external_effect": "It has an effect outside this job.",
    }.get(call.tool.risk, "This step asks for approval.")


def _send(run: Run[ToolJob], draft: Draft) -> Output:
    dispatch.deliver(run.ledger, run.job, run.id, draft.id)
    result = result_of(run.ledger, gate.reload(run.ledger, draft.id))
    if result.status == "failed":
        raise ToolError("; ".join(f"{each.source}: {each.error}" for each in result.failures) or "not sent")
    return Output(summary=result.model_copy(update={"usage": Usage()}).summary())


def undo(run: Run[ToolJob], call: Call) -> CallEntry | None:
    """Take back the change that this call made, if it made one and its tool can. Raises if that fails."""
    entry = recorded(run, call.key)
    if not (entry and entry.output and entry.status != "undone" and call.tool.undoer):
        return None
    # The job's deadline may be what failed the run, and does not stop its undo.
    context = call.context(run.job, run.ledger.folder, run.id, run.now)
    storage.fetch_folder(run.ledger, context.folder)
    with run.step(f"undo {call.key}") as event:
        event.outcome = calling.undo(call.tool, context, call.arguments, entry.output).summary
    return record(run, entry.model_copy(update={"status": "undone", "note": f"undone: {event.outcome}"}))
