"""Making drafts: a run's report, or an action that needs approval. A job has one waiting at a time."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from uuid import uuid4

from sqlalchemy import Connection

from prefect_digest.delivery import gate, notices, outbox, recipients
from prefect_digest.delivery.channel import Channel
from prefect_digest.delivery.confidence import confidence_of
from prefect_digest.jobs.job import Job
from prefect_digest.ledger import Ledger, drafts, parts
from prefect_digest.ledger.drafts import Draft
from prefect_digest.records import Action, Exhibit, Failure, Message, Report
from prefect_digest.reports.archive import save
from prefect_digest.reports.rendering import render
from prefect_digest.running.run import Run


def new_draft(run: Run, report: Report, message: Message, key: str = "", basis: str = "") -> Draft:
    drafted_at = datetime.now(UTC)
    clock = run.as_of or drafted_at
    stories = [
        story.model_copy(
            update={"items": [item.model_copy(update={"text": "", "summary": ""}) for item in story.items]}
        )
        for story in report.stories
    ]
    return Draft(
        id=report.id,
        job=run.job.name,
        run_id=run.id,
        flow_run=run.flow_run,
        key=key,
        basis=basis,
        drafted_at=drafted_at,
        clock_offset=(clock - drafted_at).total_seconds(),
        expires_at=clock + run.job.expires,
        report=report.model_copy(update={"stories": stories}),
        message=message,
        recipients=recipients.describe(run.job.deliver) if report.is_for_recipients else [],
        confidence=confidence_of(report, run.found.sources if run.found else []),
    )


def approvers_of(job: Job, draft: Draft) -> Mapping[str, Channel]:
    """Who is to be told of this draft. Resolving them may load blocks, so call it outside a transaction."""
    return recipients.reachable(job.approver_channels)[0] if gate.why_a_person(job, draft) else {}


def add(connection: Connection, run: Run, draft: Draft, approvers: Mapping[str, Channel]) -> None:
    """Record a draft, and owe its approvers a notice."""
    drafts.add(connection, draft)
    if approvers:
        request = notices.draft_waits(run.job, draft, run.link)
        outbox.enqueue(connection, run.job.name, gate.request_id(draft.id), "notice", request, approvers)


def propose(
    run: Run, report: Report, basis: str = "", key: str = "", also: Callable[[Connection], None] | None = None
) -> Draft | None:
    """Draft a report in place of the job's waiting draft, and do `also` in the same transaction.

    `basis` stands for what it says. If the waiting draft says the same, that one is left alone: None.
    """
    job, ledger = run.job, run.ledger
    draft = new_draft(run, report, render(job, report), key, basis)
    approvers = approvers_of(job, draft)
    if waiting := gate.waiting(ledger, job.name):
        run.take_decision(waiting)
    with ledger.writing() as connection:
        for waiting in drafts.in_state(connection, "waiting", job.name):
            is_same = basis and (waiting.key, waiting.basis) == (key, basis)
            if (
                is_same
                and gate.why_a_person(job, draft)
                and recipients.unchanged(waiting.recipients, draft.recipients)
            ):
                run.deferred_to = waiting
                return None
            gate.withdraw(connection, waiting, "replaced")
        if also:
            also(connection)
        add(connection, run, draft, approvers)
    return with_file(ledger, job, draft)


def request(run: Run, key: str, basis: str, action: Action, exhibits: Sequence[Exhibit] = ()) -> Draft | None:
    """The draft of this action, made unless the run has it. None while another draft has to go first."""
    basis = hashlib.sha256(basis.encode()).hexdigest()
    with run.drafting:
        earlier = next((draft for draft in reversed(run.drafts) if draft.key == key), None)
        if earlier and _still_stands(earlier, basis):
            return with_file(run.ledger, run.job, earlier)
        if earlier:
            with run.ledger.writing() as connection:
                gate.withdraw(connection, earlier, "replaced")
                drafts.change(connection, earlier.id, only_if="approved", state="replaced")
        if action.why_a_person and (run.waiting or run.deferred_to):
            return None
        report = Report(
            id=uuid4().hex[:10],
            job=run.job.name,
            created=run.now,
            stories=[],
            action=action,
            exhibits=list(exhibits),
        )
        if action.why_a_person:
            return propose(run, report, basis, key)
        # It is approved before it could be seen to wait, so it displaces no other draft.
        draft = new_draft(run, report, render(run.job, report), key, basis)
        gate.add_approved(run.ledger, run.job, draft)
        return with_file(run.ledger, run.job, gate.reload(run.ledger, draft.id))


def _still_stands(draft: Draft, basis: str) -> bool:
    if draft.state in ("approved", "delivered") and draft.report.is_for_recipients:
        return True  # It is on its way. A second wording of it must not follow.
    return draft.state not in ("delivered", "failed", "replaced") and draft.basis == basis


def withdraw_earlier(run: Run) -> None:
    """Take back an earlier run's waiting draft, which this run has made out of date."""
    waiting = gate.waiting(run.ledger, run.job.name)
    if waiting and waiting.run_id != run.id:
        run.take_decision(waiting)
        with run.ledger.writing() as connection:
            gate.withdraw(connection, waiting, "replaced")


def tell_approver(run: Run, draft: Draft) -> None:
    """Send the notice that was queued with the draft, and note whatever kept it from an approver."""
    if not gate.why_a_person(run.job, draft):
        return
    outbox.flush(run.ledger, run.job, run.id, gate.request_id(draft.id))
    with run.ledger.reading() as connection:
        outcomes = parts.by_destination(parts.of_message(connection, gate.request_id(draft.id)))
    unsent = [Failure(source=part.label, error=part.error) for part in outcomes if part.state != "sent"]
    run.approver_faults = unsent + recipients.reachable(run.job.approver_channels)[1]


def with_file(ledger: Ledger, job: Job, draft: Draft) -> Draft:
    """Write the draft's file. Its record comes first, so that a killed run leaves no stray report."""
    if draft.path:
        return draft
    path = str(save(job, ledger, draft.report, draft.message))
    with ledger.writing() as connection:
        drafts.change(connection, draft.id, path=path)
    return draft.model_copy(update={"path": path})
