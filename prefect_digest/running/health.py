"""What a result says about a job's health, for its owner."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from prefect_digest.delivery import alerts
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.registry import contacts_of
from prefect_digest.ledger import Ledger, parts
from prefect_digest.ledger.drafts import Draft
from prefect_digest.ledger.parts import Part
from prefect_digest.running.results import Result, result_of


def of_sending(result: Result) -> dict[str, str | None]:
    """Each subject's error, or None if it worked. A refusal is final, so it is not given time to pass."""
    known = [delivery for delivery in result.deliveries if delivery.outcome != "unknown"]
    failing = [delivery for delivery in known if delivery.outcome == "failed"]
    seen = {f"channel:{each.to}": each.error if each in failing else None for each in known}
    lost = [each for each in failing if each.is_refused or result.status == "failed"]
    if lost:
        seen[alerts.DELIVERY] = "; ".join(f"{each.to}: {each.error}" for each in lost)
    elif result.status == "delivered" and not failing:
        seen[alerts.DELIVERY] = None
    return seen


def report_sending(ledger: Ledger, job: Job, draft: Draft, link: str | None) -> None:
    """Tell the owner of any fault that began or ended as this report was sent outside a run."""
    alerts.watch(ledger, job, draft.run_id, of_sending(result_of(ledger, draft)), draft.clock(), link)


def ask_about_unknown(
    ledger: Ledger, job: Job, draft: Draft, link_to: Callable[[Part], str | None] = lambda part: None
) -> None:
    """Ask the owner, once, about each part of this report that may or may not have arrived."""
    with ledger.reading() as connection:
        sending = parts.of_message(connection, draft.id)
    for part in sending:
        if part.state == "unknown":
            alerts.ask_about(ledger, job, draft.run_id, part, link_to(part))


def report_broken_file(ledger: Ledger, file: Path, error: str, run_id: str, link: str | None) -> None:
    """Tell the owner of a job that has run before that its file no longer loads."""
    if contacts := contacts_of(ledger, file):
        alerts.watch(ledger, contacts, run_id, {alerts.RUN: error}, datetime.now(UTC), link)
