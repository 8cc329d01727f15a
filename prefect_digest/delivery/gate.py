"""A draft's life up to its decision. Each move is one transaction that only one contender can win."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from prefect_digest.delivery import outbox
from prefect_digest.delivery.channel import Channel
from prefect_digest.delivery.recipients import bind
from prefect_digest.errors import DecisionRefused, NotFound
from prefect_digest.jobs.job import Job
from prefect_digest.ledger import Ledger, drafts, parts, runs
from prefect_digest.ledger.drafts import Decision, Draft, State
from prefect_digest.memory import selection
from prefect_digest.records import Message, Report
from prefect_digest.reports.rendering import render
from prefect_digest.trace import Event

_SETTLED: dict[State, str] = {
    "approved": "approved",
    "delivered": "approved",
    "failed": "approved",
    "rejected": "rejected",
    "put_off": "put off until the next report",
    "expired": "expired; its stories go into the next report",
    "replaced": "replaced by a newer draft; see `prefect-digest pending`",
}


def request_id(report_id: str) -> str:
    """The id of the notice that tells the approver of this draft."""
    return f"{report_id}-request"


def reload(ledger: Ledger, report_id: str) -> Draft:
    with ledger.reading() as connection:
        draft = drafts.get(connection, report_id)
    if draft is None:
        raise NotFound(f"there is no report '{report_id}'; `prefect-digest pending` lists those that wait")
    return draft


def waiting(ledger: Ledger, job: str) -> Draft | None:
    with ledger.reading() as connection:
        return next(iter(drafts.in_state(connection, "waiting", job)), None)


def why_a_person(job: Job, draft: Draft) -> str | None:
    """Why this draft needs approval, or None if it does not."""
    if draft.report.action:
        return draft.report.action.why_a_person or None
    return None if draft.report.file_only else job.why_a_person(draft.confidence.value)


def how_settled(draft: Draft) -> str:
    by = f" by {draft.decision.by} at {draft.decision.at:%Y-%m-%d %H:%M} UTC" if draft.decision else ""
    how = _SETTLED[draft.state]
    return (how if draft.report.stories or draft.state != "expired" else "expired") + by


def already_settled(draft: Draft) -> DecisionRefused:
    verb = "has" if draft.state == "expired" else "was already"
    return DecisionRefused(f"report {draft.id} {verb} {how_settled(draft)}")


def approve(ledger: Ledger, job: Job, draft: Draft, decision: Decision) -> Draft:
    """Record the approval and owe the report to its recipients. Any error leaves the draft as it was."""
    kept = [story for story in draft.report.stories if story.id not in decision.dropped]
    if draft.report.stories and not kept and not draft.report.exhibits:
        return decline(ledger, draft, decision.model_copy(update={"choice": "reject"}))
    _check_open(ledger, draft, decision)
    channels = _channels(job, draft)
    report, message = draft.report, draft.message
    if (decision.dropped or decision.note) and not report.action:
        report = report.model_copy(update={"stories": kept, "note": decision.note})
        message = render(job, report)
    with ledger.writing() as connection:
        _decide(connection, draft, decision, "approved", report=report, message=message)
        selection.approve(connection, draft.id, decision.dropped, draft.clock(decision.at))
        outbox.enqueue(connection, job.name, draft.id, "report", _outgoing(report, message), channels)
    return reload(ledger, draft.id)


def add_approved(ledger: Ledger, job: Job, draft: Draft) -> None:
    """Record a draft that the job's own rule approves."""
    channels = _channels(job, draft)
    with ledger.writing() as connection:
        drafts.add(connection, draft)
        _decide(connection, draft, by_rule(), "approved")
        outbox.enqueue(
            connection, job.name, draft.id, "report", _outgoing(draft.report, draft.message), channels
        )


def by_rule() -> Decision:
    return Decision(choice="approve", by="the job's approval rule", at=datetime.now(UTC))


def _channels(job: Job, draft: Draft) -> dict[str, Channel]:
    return bind(job.deliver, draft.recipients) if draft.report.is_for_recipients else {}


def _outgoing(report: Report, rendered: Message) -> Message:
    return (report.action and report.action.outgoing) or rendered


def decline(ledger: Ledger, draft: Draft, decision: Decision) -> Draft:
    """Reject the draft for good, or put its stories off until the next report."""
    _check_open(ledger, draft, decision)
    at = draft.clock(decision.at)
    with ledger.writing() as connection:
        if decision.choice == "later":
            _decide(connection, draft, decision, "put_off")
            if decision.dropped:
                selection.approve(connection, draft.id, decision.dropped, at)
            selection.release(connection, draft.id)
        else:
            _decide(connection, draft, decision, "rejected")
            selection.discard(connection, draft.id, at)
    return reload(ledger, draft.id)


def _check_open(ledger: Ledger, draft: Draft, decision: Decision) -> None:
    expire_if_due(ledger, draft, draft.clock(decision.at))
    if (current := reload(ledger, draft.id)).state != "waiting":
        raise already_settled(current)


def _decide(
    connection: Connection, draft: Draft, decision: Decision, state: State, **content: object
) -> None:
    decision = decision.model_copy(update={"content_hash": draft.content_hash})
    if not drafts.change(connection, draft.id, only_if="waiting", state=state, decision=decision, **content):
        raise already_settled(drafts.get(connection, draft.id) or draft)
    parts.cancel(connection, request_id(draft.id))
    details = [f"content {draft.content_hash}"]
    details += [f"dropped '{story.title}'" for story in draft.report.stories if story.id in decision.dropped]
    details += [f"note '{decision.note}'"] if decision.note else []
    event = Event("decision", f"{decision.choice} by {decision.by}", "; ".join(details), at=decision.at)
    runs.add_events(connection, draft.run_id, [event])


def withdraw(connection: Connection, draft: Draft, state: State) -> bool:
    """End a draft's wait with no decision, and release its stories. False if someone decided first."""
    if not drafts.change(connection, draft.id, only_if="waiting", state=state):
        return False
    selection.release(connection, draft.id)
    parts.cancel(connection, request_id(draft.id))
    runs.add_events(connection, draft.run_id, [Event("decision", state)])
    return True


def expire_if_due(ledger: Ledger, draft: Draft, now: datetime) -> bool:
    if now < draft.expires_at:
        return False
    with ledger.writing() as connection:
        return withdraw(connection, draft, "expired")


def withdraw_waiting(ledger: Ledger, job: str) -> None:
    """For a job that starts afresh: take back its waiting draft, and what a killed run left half done."""
    with ledger.writing() as connection:
        for draft in drafts.in_state(connection, "waiting", job):
            withdraw(connection, draft, "expired")
        runs.drop_checkpoints(connection, job)
