"""What a run or a decision came to: the value that `--json` prints."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from prefect_digest import storage
from prefect_digest.errors import AllSourcesFailed, DigestError, JobError
from prefect_digest.ledger import Ledger, calls, drafts, parts, runs
from prefect_digest.ledger.drafts import Draft, State
from prefect_digest.ledger.parts import by_destination
from prefect_digest.records import Failure, Record, Report, Story
from prefect_digest.secrets import redact
from prefect_digest.text import UNPRINTABLE
from prefect_digest.trace import Event

Status = Literal[
    "delivered",
    "nothing_new",
    "awaiting_approval",
    "rejected",
    "expired",
    "delivery_unknown",
    "failed",
    "draft",
]
_FAILURES_SHOWN = 5
_STATUS: dict[State, Status] = {
    "waiting": "awaiting_approval",
    "approved": "failed",
    "delivered": "delivered",
    "failed": "failed",
    "rejected": "rejected",
    "put_off": "rejected",
    "expired": "expired",
    "replaced": "expired",
}


class ReportFile(Record):
    id: str
    path: str
    confidence: float


class Delivery(Record):
    channel: str
    outcome: Literal["sent", "failed", "unknown"]
    to: str
    error: str = Field(default="", exclude=True)
    is_refused: bool = Field(default=False, exclude=True)


class Usage(Record):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @classmethod
    def of(cls, timeline: Sequence[Event]) -> "Usage":
        calls = [event for event in timeline if event.kind == "model"]
        return cls(
            model_calls=len(calls),
            input_tokens=sum(call.input_tokens for call in calls),
            output_tokens=sum(call.output_tokens for call in calls),
        )


class Result(Record):
    status: Status
    run_id: str | None = None
    report: ReportFile | None = None
    stories: list[Story] = []
    steps: list[dict[str, Any]] = []
    failures: list[Failure] = []
    deliveries: list[Delivery] = []
    usage: Usage = Usage()
    outcome: str = Field(default="", exclude_if=lambda outcome: not outcome)
    """An agent's verdict on its run."""
    wakes_at: datetime | None = Field(default=None, exclude_if=lambda at: at is None)
    """When an agent that waits is to go on."""
    subject: str = Field(default="", exclude=True)
    """What its report is, if not a number of stories."""
    is_action: bool = Field(default=False, exclude=True)
    still_waiting: str | None = Field(default=None, exclude=True)
    """The id of an earlier draft that this run left alone."""

    @property
    def ok(self) -> bool:
        return self.status not in ("failed", "delivery_unknown")

    def with_failures(self, *failures: Failure) -> "Result":
        return self.model_copy(update={"failures": list(dict.fromkeys([*self.failures, *failures]))})

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"stories": [story.to_json() for story in self.stories]}

    def summary(self) -> str:
        """One line for a list of runs."""
        count = self.subject or f"{len(self.stories)} {'story' if len(self.stories) == 1 else 'stories'}"
        draft = count[0].upper() + count[1:] if self.subject else f"A draft of {count}"
        carried = " Its stories went on to the next report." if self.stories else ""
        unsent = f"Carried out {count}." if self.is_action else f"Wrote {count}."
        quiet = "Nothing to report." if self.steps else "Nothing new."
        sent = "; ".join(delivery.to for delivery in self.deliveries if delivery.outcome == "sent")
        headline = {
            "delivered": f"Sent {count} to {sent}." if sent else unsent,
            "nothing_new": "Nothing new in the sources that answered."
            if self.failures and not self.steps
            else quiet,
            "awaiting_approval": f"{draft} waits for approval.",
            "rejected": f"{draft} was not approved." + " Nothing was sent." * (not sent),
            "expired": f"{draft} was not decided.{carried}",
            "delivery_unknown": "A message may or may not have arrived.",
            "failed": "Failed.",
            "draft": f"{draft}.",
        }[self.status]
        if self.outcome in ("waiting", "superseded"):
            until = self.wakes_at and f"Waits until {self.wakes_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC."
            so_far = "" if self.status == "nothing_new" else f"{headline} "
            headline = so_far + (until or "A later run took its place while it waited.")
        if self.still_waiting:
            headline += f" Report {self.still_waiting} still waits for approval."
        if self.usage.model_calls:
            headline += f" Tokens: {self.usage.input_tokens:,} in, {self.usage.output_tokens:,} out."
        return headline

    def summary_with_failures(self) -> str:
        shown = [f"{each.source}: {each.error.rstrip('.')}." for each in self.failures[:_FAILURES_SHOWN]]
        more = len(self.failures) - len(shown)
        return " ".join([self.summary(), *shown, *([f"And {more} more."] if more else [])])


def failed(error: BaseException, run_id: str | None = None) -> Result:
    """The result of a run that this error ended."""
    if isinstance(error, AllSourcesFailed):
        return Result(status="failed", run_id=run_id, failures=list(error.failures))
    failure = Failure(source="job" if isinstance(error, JobError) else "run", error=explain(error))
    return Result(status="failed", run_id=run_id, failures=[failure])


def explain(error: BaseException) -> str:
    if not isinstance(error, Exception):
        return "interrupted; the job's next run takes over its work"
    reason = str(error) if isinstance(error, DigestError) else f"{type(error).__name__}: {error}"
    return UNPRINTABLE.sub("\ufffd", redact(reason))  # PostgreSQL stores no NUL.


def usage_of(ledger: Ledger, run_id: str) -> Usage:
    with ledger.reading() as connection:
        return Usage.of(runs.timeline(connection, run_id, "model"))


def steps_of(ledger: Ledger, run_id: str) -> list[dict[str, Any]]:
    with ledger.reading() as connection:
        return [entry.to_json() for entry in calls.of_run(connection, run_id)]


def subject_of(report: Report) -> str:
    if report.action:
        return (
            "a message" if report.action.outgoing else f"the call {report.action.step} ({report.action.tool})"
        )
    return "" if report.stories and not report.exhibits else "a report"


def result_of_drafts(ledger: Ledger, own: Sequence[Draft]) -> Result:
    """Where a run stands that made these drafts: as its last does, with the deliveries of all."""
    *earlier, last = (result_of(ledger, draft) for draft in own)
    if earlier and own[-1].report.file_only and earlier[-1].status in ("rejected", "expired"):
        # An agent's notes on file do not make a delivery of the message that it was refused.
        last = last.model_copy(update={"status": earlier[-1].status, "subject": earlier[-1].subject})
    sendings = [result for result in earlier if result.deliveries]
    if sendings and own[-1].report.file_only and last.status == "delivered":
        last = last.model_copy(update={"subject": sendings[-1].subject})  # Its notes were not sent.
    if doubtful := [result for result in sendings if result.status == "delivery_unknown"]:
        last = last if last.status == "awaiting_approval" else doubtful[0]
    deliveries = [each for result in sendings if result is not last for each in result.deliveries]
    return last.model_copy(update={"deliveries": [*deliveries, *last.deliveries]})


def standing_of(ledger: Ledger, run_id: str) -> Result | None:
    """Where a run stands now, with whatever was decided or sent since it ended. None if it left no word."""
    with ledger.reading() as connection:
        entry, own = runs.get(connection, run_id), drafts.all_of_run(connection, run_id)
    ended = Result.model_validate(entry.result) if entry and entry.result else None
    if not own:
        return ended
    now = result_of_drafts(ledger, own)
    if ended is None:
        return now
    status = "failed" if ended.status == "failed" and own[-1].key else now.status
    lasting = [
        failure for failure in ended.failures if failure.source not in {d.to for d in ended.deliveries}
    ]
    return now.with_failures(*lasting).model_copy(
        update={"status": status, "outcome": ended.outcome, "wakes_at": ended.wakes_at}
    )


def path_of(ledger: Ledger, draft: Draft) -> str:
    """Where to read a draft on this machine."""
    return storage.readable(ledger, draft.path, draft.message.markdown)


def result_of(ledger: Ledger, draft: Draft) -> Result:
    """Where a report stands now."""
    with ledger.reading() as connection:
        outcomes = by_destination(parts.of_message(connection, draft.id))
    deliveries = [
        Delivery(
            channel=part.channel,
            outcome="sent"
            if part.state == "sent"
            else "unknown"
            if part.state in ("unknown", "sending")
            else "failed",
            to=part.label,
            error=part.error,
            is_refused=part.state == "refused",
        )
        for part in outcomes
    ]
    unknown = any(delivery.outcome == "unknown" for delivery in deliveries)
    return Result(
        status="delivery_unknown" if unknown else _STATUS[draft.state],
        run_id=draft.run_id,
        report=ReportFile(id=draft.id, path=path_of(ledger, draft), confidence=draft.confidence.value),
        stories=draft.report.stories,
        failures=[
            *draft.report.failures,
            *draft.report.model_failures,
            *(Failure(source=part.label, error=part.error) for part in outcomes if part.error),
        ],
        deliveries=deliveries,
        usage=usage_of(ledger, draft.run_id),
        steps=steps_of(ledger, draft.run_id),
        outcome=draft.report.outcome,
        subject=subject_of(draft.report),
        is_action=draft.is_for_its_run,
    )
