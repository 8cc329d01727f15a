"""Decisions made away from a run. Where a suspended run shows the form, they go through it."""

import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from prefect_digest import server
from prefect_digest.delivery import dispatch, gate
from prefect_digest.errors import DecisionRefused, DigestError
from prefect_digest.jobs.registry import find_job, job_lock
from prefect_digest.ledger import Ledger, drafts, jobs, open_ledger, parts, runs
from prefect_digest.ledger.drafts import Decision, Draft
from prefect_digest.ledger.parts import Part, by_destination
from prefect_digest.running.decisions import decide
from prefect_digest.running.health import ask_about_unknown, report_sending
from prefect_digest.running.results import Result, path_of, result_of

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

logger = logging.getLogger(__name__)

# How long a resumed run is given to start, before its work is done here.
PICKUP_SECONDS = 30


def _client() -> "SyncPrefectClient | None":
    """Prefect is slow to import, so ask for this only where a run may be suspended."""
    from prefect import get_client

    if not server.configured_url():
        return None
    try:
        server.check_reachable()
    except DigestError as error:
        logger.warning("Going on without Prefect: %s", error)
        return None
    return get_client(sync_client=True)


def pending() -> tuple[list[Draft], list[Part]]:
    """The drafts that wait and the deliveries that have not gone through, once expiry is settled."""
    ledger = open_ledger()
    with ledger.reading() as connection:
        waiting = drafts.in_state(connection, "waiting")
        unsent = parts.of_reports(connection, ["owed", "unknown", "refused"])
    if any(draft.form_key for draft in waiting) and (client := _client()):
        from prefect_digest.flows import forms

        def still_waits(draft: Draft) -> bool:
            if forms.answer_of(client, draft):
                return forms.has_ended(client, draft)
            return not gate.expire_if_due(ledger, draft, draft.clock())

        waiting = list(filter(still_waits, waiting))
        forms.close_stale(client, ledger)
    else:
        # A form that cannot be read may hold an approval that came in time.
        due = [
            draft
            for draft in waiting
            if not draft.form_key and gate.expire_if_due(ledger, draft, draft.clock())
        ]
        waiting = [draft for draft in waiting if draft not in due]
    waiting = [draft.model_copy(update={"path": path_of(ledger, draft)}) for draft in waiting]
    reports = dict.fromkeys(part.message_id for part in unsent)
    return waiting, [
        part for id in reports for part in by_destination([each for each in unsent if each.message_id == id])
    ]


def carry_out(ledger: Ledger, draft: Draft, decision: Decision) -> Draft:
    """Decide, and see an approved report sent. Raises `DecisionRefused` if another decision came first."""
    if draft.state != "waiting":
        if draft.state == "approved":
            _follow_through(ledger, draft)  # Whoever approved it may have been killed before sending.
        raise gate.already_settled(draft)
    client = _client() if draft.form_key else None
    if client:
        from prefect_digest.flows import forms

        if forms.submit(client, draft, decision):
            if _taken_up(ledger, draft):
                return _finished(ledger, draft)
            if (decision.choice == "approve" or draft.key) and not _has_job(ledger, draft):
                logger.info("No worker has picked it up yet. The decision stands, and the next free one acts")
                return draft
            logger.info("No worker has picked it up, so the work is done here")
        # An answer whose run never acted on it came first. Only holding the report back may overrule it.
        if decision.choice == "approve" and (first := forms.answer_of(client, draft)):
            with suppress(DecisionRefused):
                decide(ledger, draft, first)
            decided = gate.reload(ledger, draft.id)
            same = (first.choice, first.dropped, first.note) == ("approve", decision.dropped, decision.note)
            if decided.decision and same:
                return _follow_through(ledger, decided)
            draft = decided
            _follow_through(ledger, decided)
    return _follow_through(ledger, decide(ledger, draft, decision))


def _follow_through(ledger: Ledger, draft: Draft) -> Draft:
    """Send an approved report. After a decision about an action, go on with its run."""
    if draft.key and draft.decision:
        from prefect_digest.flows.launching import run_here

        as_of = draft.clock() if draft.clock_offset else None
        run_here(find_job(ledger, draft.job), {"continues": draft.run_id, "as_of": as_of})
        return gate.reload(ledger, draft.id)
    return _deliver(ledger, draft) if draft.state == "approved" else draft


def _taken_up(ledger: Ledger, draft: Draft) -> bool:
    logger.info("Resumed run %s", draft.run_id)
    deadline = time.monotonic() + PICKUP_SECONDS
    while time.monotonic() < deadline:
        current = gate.reload(ledger, draft.id)
        if current.state != "waiting" or current.form_key != draft.form_key:
            return True
        time.sleep(0.1)
    return False


def _has_job(ledger: Ledger, draft: Draft) -> bool:
    """An approver's machine need not have the workers' job files."""
    with ledger.reading() as connection:
        held = jobs.registration(connection, draft.job)
    return not (held and held.file) or held.file.exists()


def _finished(ledger: Ledger, draft: Draft) -> Draft:
    with job_lock(ledger, draft.job):
        current = gate.reload(ledger, draft.id)
    if current.state == "waiting":
        with ledger.reading() as connection:
            run = runs.get(connection, draft.run_id)
        raise DecisionRefused(run.summary if run else "its run could not carry that out")
    if current.decision is None:
        raise gate.already_settled(current)
    return current


def _deliver(ledger: Ledger, draft: Draft) -> Draft:
    job = find_job(ledger, draft.job)
    with job_lock(ledger, job.name):
        dispatch.deliver(ledger, job, draft.run_id, draft.id)
        draft = gate.reload(ledger, draft.id)
        report_sending(ledger, job, draft, None)
        ask_about_unknown(ledger, job, draft)
    return draft


def resolve(report_id: str, answer: dispatch.Answer, channel: str | None, by: str) -> Result:
    """Take a person's word on a delivery that is in doubt, and send whatever that frees."""
    ledger = open_ledger()
    dispatch.answer(ledger, dispatch.doubt_about(ledger, report_id, channel), answer, by)
    draft = _deliver(ledger, gate.reload(ledger, report_id))
    if client := _client():
        from prefect_digest.flows.follow_up import close_answered

        close_answered(client, ledger, report_id)
    return result_of(ledger, draft)
