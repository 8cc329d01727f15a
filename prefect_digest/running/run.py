"""One run of a job: what its steps share, and its record in the ledger."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from threading import Lock
from typing import TYPE_CHECKING, Generic

from typing_extensions import TypeVar

from prefect_digest import trace
from prefect_digest.delivery import alerts, gate
from prefect_digest.delivery.outbox import GIVE_UP_AFTER
from prefect_digest.jobs.job import Job
from prefect_digest.ledger import Ledger, drafts, parts, runs
from prefect_digest.ledger.drafts import Draft
from prefect_digest.ledger.runs import RunEntry
from prefect_digest.records import Failure, Record
from prefect_digest.running import health
from prefect_digest.running.results import Result, result_of, result_of_drafts, steps_of, usage_of

if TYPE_CHECKING:
    from prefect_digest.sources.collect import Found

Output = TypeVar("Output", bound=Record)
Kind = TypeVar("Kind", bound=Job, default=Job, covariant=True)


class Run(Generic[Kind]):
    """Made while the job's lock is held. A run that is resumed has the same id, and finds its own draft."""

    def __init__(
        self,
        ledger: Ledger,
        job: Kind,
        run_id: str,
        attempt: str,
        as_of: datetime | None,
        link: str | None,
        flow_run: str = "",
    ) -> None:
        self.ledger, self.job, self.id, self.link = ledger, job, run_id, link
        self.flow_run = flow_run or run_id
        self.working_since = time.monotonic()
        self.take_decision: Callable[[Draft], object] = lambda draft: None
        """Records any decision about a waiting draft that has been made but is not yet in the ledger."""
        self.drafting = Lock()
        """Steps that work side by side take turns at the gate."""
        self.called: set[str] = set()
        """The ids of the calls that a user's own flow has made since it last started."""
        self.failures: list[Failure] = []
        """Steps that failed."""
        self.error: str | None = None
        """Why a pipeline or agent failed as a whole."""
        self.outcome = ""
        """An agent's verdict."""
        self.wakes_at: datetime | None = None
        """When an agent that waits is to go on."""
        self.deferred_to: Draft | None = None
        """An earlier run's waiting draft, which says what this one would have."""
        self.as_of = as_of
        self.found: Found | None = None
        self.obstacles: list[Failure] = []
        """What kept an approval from being carried out."""
        self.approver_faults: list[Failure] | None = None
        """Why the approver could not be told of the draft. None if there was no cause to tell them."""
        self.inherited: list[Draft] = []
        """Earlier runs' reports that this one sent, or tried to."""
        self.finished_for: Draft | None = None
        """Of those, one that no channel had yet."""
        started = datetime.now(UTC)
        with ledger.writing() as connection:
            entry = runs.get(connection, run_id) or RunEntry(
                id=run_id, job=job.name, started=started, as_of=as_of or started
            )
            runs.save(
                connection,
                entry.model_copy(
                    update={
                        "status": "running",
                        "finished": None,
                        "attempt": attempt,
                        "flow_run": self.flow_run,
                    }
                ),
            )
        self.now = entry.as_of

    @property
    def report_id(self) -> str:
        return hashlib.sha256(self.id.encode()).hexdigest()[:10]

    @property
    def draft(self) -> Draft | None:
        """This run's report, as it stands now."""
        with self.ledger.reading() as connection:
            return drafts.of_run(connection, self.id)

    @property
    def drafts(self) -> list[Draft]:
        """Its actions and its report, oldest first."""
        with self.ledger.reading() as connection:
            return drafts.all_of_run(connection, self.id)

    @property
    def waiting(self) -> Draft | None:
        """The one of them that waits for a person."""
        draft = gate.waiting(self.ledger, self.job.name)
        return draft if draft and draft.run_id == self.id else None

    def clock(self) -> datetime:
        return self.as_of or datetime.now(UTC)

    @contextmanager
    def step(self, name: str) -> Iterator[trace.Event]:
        """Put a step, and all that happens within it, on the timeline."""
        timeline: list[trace.Event] = []
        try:
            with trace.listening(timeline.append), trace.timed("step", name) as event:
                yield event
        finally:
            with self.ledger.writing() as connection:
                runs.add_events(connection, self.id, timeline)

    def saved(self, step: str, kind: type[Output], basis: str) -> Output | None:
        """What a killed run had finished of this step, if the job and `basis` are the same."""
        with self.ledger.reading() as connection:
            output = runs.checkpoint(connection, self.job.name, step, self._basis(basis))
        return kind.model_validate_json(output) if output else None

    def save(self, step: str, output: Record, basis: str) -> None:
        with self.ledger.writing() as connection:
            runs.save_checkpoint(
                connection, self.job.name, step, self._basis(basis), output.model_dump_json().encode()
            )

    def once(self, step: str, kind: type[Output], basis: str, work: Callable[[], Output]) -> Output:
        """Do the work, unless it was finished before this run was killed."""
        output = self.saved(step, kind, self.id + basis)
        if output is None:
            output = work()
            self.save(step, output, self.id + basis)
        return output

    def _basis(self, basis: str) -> str:
        return hashlib.sha256((self.job.model_dump_json() + basis).encode()).hexdigest()

    def result(self) -> Result:
        """Where this run stands. What earlier reports still owe is among its failures."""
        moved = [result_of(self.ledger, gate.reload(self.ledger, draft.id)) for draft in self.inherited]
        doubtful = [result for result in moved if result.status == "delivery_unknown"]
        if own := self.drafts:
            result = result_of_drafts(self.ledger, own)
        elif self.deferred_to and self.deferred_to.key:
            result = result_of(self.ledger, self.deferred_to)
        elif self.finished_for:
            result = result_of(self.ledger, gate.reload(self.ledger, self.finished_for.id))
        elif doubtful:
            result = doubtful[0]
        else:
            waiting = gate.waiting(self.ledger, self.job.name)
            deliveries = [delivery for old in moved for delivery in old.deliveries]
            result = Result(
                status="nothing_new",
                deliveries=deliveries,
                still_waiting=waiting.id if waiting else None,
            )
        with self.ledger.reading() as connection:
            outstanding = parts.of_reports(connection, ["owed", "unknown", "refused"], self.job.name)
        earlier = {
            (part.label, part.state): Failure(source=part.label, error=f"{_standing(part)}: {part.error}")
            for part in outstanding
            if part.error
            and part.message_id != (result.report and result.report.id)
            and (part.state != "refused" or datetime.now(UTC) - part.queued_at < GIVE_UP_AFTER)
        }
        ours = [*(self.found.failures if self.found else []), *self.failures, *self.obstacles]
        ours += self.approver_faults or []
        result = result.with_failures(*ours, *earlier.values())
        return result.model_copy(
            update={
                "run_id": self.id,
                "usage": usage_of(self.ledger, self.id),
                "steps": steps_of(self.ledger, self.id),
                "outcome": self.outcome or result.outcome,
                "wakes_at": self.wakes_at,
                "status": "failed" if self.error else result.status,
            }
        )

    def interrupted(self) -> None:
        with self.ledger.writing() as connection:
            runs.update(connection, self.id, status="crashed", summary="Stopped before it had finished.")

    def finish(self, result: Result, error: str | None = None) -> None:
        """Record how the run ended, and tell the owner of any fault that has begun or ended."""
        summary, error = result.summary_with_failures(), error or self.error
        kept = (
            None
            if self.job.kind == "brief"
            else result.model_copy(update={"stories": []}).model_dump(mode="json")
        )
        with self.ledger.writing() as connection:
            runs.update(
                connection,
                self.id,
                status=result.status,
                finished=datetime.now(UTC),
                summary=summary,
                result=kept,
            )
            runs.drop_old_fetches(connection, self.job.name)
        alerts.watch(self.ledger, self.job, self.id, self._health(result, error), self.clock(), self.link)

    def _health(self, result: Result, error: str | None) -> dict[str, str | None]:
        errors = {failure.source: failure.error for failure in result.failures}
        seen = health.of_sending(result)
        if error or self.found or self.job.review or self.job.kind != "brief":
            seen[alerts.RUN] = error
        seen |= {f"source:{label}": errors.get(label) for label in (self.found.sources if self.found else [])}
        if self.obstacles:
            seen[alerts.DELIVERY] = self.obstacles[0].error
        if self.approver_faults is not None:
            seen[alerts.APPROVER] = (
                "; ".join(f"{each.source}: {each.error}" for each in self.approver_faults) or None
            )
        return seen


def _standing(part: parts.Part) -> str:
    standing = {"unknown": "may not have arrived", "refused": "was refused"}.get(part.state, "is still owed")
    return f"report {part.message_id} {standing} (see `prefect-digest pending`)"
