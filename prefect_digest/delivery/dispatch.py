"""An approved draft's life: sending it, and what its outcomes mean for its stories."""

from datetime import UTC, datetime
from typing import Literal

from prefect_digest.delivery import outbox
from prefect_digest.delivery.gate import reload
from prefect_digest.errors import DecisionRefused
from prefect_digest.jobs.job import Job
from prefect_digest.ledger import Ledger, drafts, parts, runs
from prefect_digest.ledger.drafts import Draft
from prefect_digest.ledger.parts import Part
from prefect_digest.memory import selection
from prefect_digest.reports.archive import publish
from prefect_digest.trace import Event

Answer = Literal["it arrived", "send again", "give up"]


def deliver(ledger: Ledger, job: Job, run_id: str, report_id: str | None = None) -> list[Draft]:
    """Send one approved report, or else all that the job owes. Returns the reports that this moved on.

    The caller holds the job's lock.
    """
    moved = outbox.flush(ledger, job, run_id, report_id)
    with ledger.reading() as connection:
        approved = drafts.in_state(connection, "approved", job.name)
    for draft in approved:
        if report_id in (None, draft.id) and not draft.is_for_its_run and _conclude(ledger, job, draft):
            moved.add(draft.id)
    with ledger.reading() as connection:
        reports = [drafts.get(connection, message_id) for message_id in moved]
    return sorted(filter(None, reports), key=lambda draft: draft.drafted_at)


def _conclude(ledger: Ledger, job: Job, draft: Draft) -> bool:
    """Its stories are told once any channel has them, and released once it is certain that none has."""
    with ledger.writing() as connection:
        parts.hold(connection, draft.id)
        sending = parts.of_message(connection, draft.id)
        any_sent = any(part.state == "sent" for part in sending)
        if sending and all(_has_failed(part) for part in parts.by_destination(sending)) and not any_sent:
            if drafts.change(connection, draft.id, only_if="approved", state="failed"):
                parts.cancel(connection, draft.id)
                selection.release(connection, draft.id)
            return True
    if sending and not any_sent:
        return False
    if not draft.report.action:
        publish(job, ledger, draft.report, draft.message)
    with ledger.writing() as connection:
        if drafts.change(connection, draft.id, only_if="approved", state="delivered") and not job.review:
            selection.tell(connection, draft.report, draft.clock())
    return True


def _has_failed(part: Part) -> bool:
    return part.state in ("owed", "refused", "cancelled") and bool(part.attempts or part.error)


def in_doubt(ledger: Ledger, job: str | None = None) -> list[Part]:
    """The parts of reports that wait for a person: unknown ones, and those that a channel refused."""
    with ledger.reading() as connection:
        return parts.of_reports(connection, ["unknown", "refused"], job)


def doubt_about(ledger: Ledger, report_id: str, channel: str | None) -> Part:
    """The one part of a report that a person means, by its channel's number, type or label."""
    doubtful = [
        part for part in in_doubt(ledger, reload(ledger, report_id).job) if part.message_id == report_id
    ]
    if not doubtful:
        raise DecisionRefused(f"no delivery of report {report_id} is in doubt")
    meant = [
        part
        for number, part in enumerate(doubtful, 1)
        if not channel or channel.lower() in (str(number), part.channel, part.label.lower())
    ]
    # One channel's answer must never be taken for another's.
    if len(meant) != 1:
        choices = "; ".join(f"{number}: {part.label}" for number, part in enumerate(doubtful, 1))
        raise DecisionRefused(f"say which channel with --channel NUMBER ({choices})")
    return meant[0]


def answer(ledger: Ledger, part: Part, said: Answer, by: str) -> None:
    """Record a person's word on an unknown or refused part."""
    draft = reload(ledger, part.message_id)
    changes: dict[Answer, dict[str, object]] = {
        "it arrived": {"state": "sent", "body": "", "error": ""},
        "send again": {"state": "owed", "attempts": 0, "error": ""},
        "give up": {"state": "cancelled", "body": "", "error": f"given up by {by}"},
    }
    with ledger.writing() as connection:
        parts.hold(connection, draft.id)
        if part not in parts.of_message(connection, draft.id):
            raise DecisionRefused(f"someone else has just answered for {part.label}")
        parts.change(connection, part.key, only_if=[part.state], **changes[said])
        if said == "give up":
            parts.cancel(connection, draft.id, part.destination)
        else:
            parts.requeue(connection, part, datetime.now(UTC))
        runs.add_events(connection, draft.run_id, [Event("decision", f"{said}, said {by}", part.label)])
