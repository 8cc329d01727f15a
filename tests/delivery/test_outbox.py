"""The outbox on a real ledger, without a run around it."""

from datetime import timedelta

import pytest

from prefect_digest.delivery import outbox
from prefect_digest.delivery.recipients import reachable
from prefect_digest.delivery.settings import DeliverySettings
from prefect_digest.ledger import parts
from tests.support.messages import message, story


@pytest.mark.parametrize(("minutes_ago", "state"), [(50, "sent"), (70, "unknown")])
def test_retries_do_not_extend_the_hour_in_which_a_receiver_drops_copies(
    ledger, web, monkeypatch, minutes_ago, state
):
    monkeypatch.setattr(outbox, "FIRST_BACKOFF_SECONDS", 0.001)
    hook = {"type": "webhook", "url": web.add("/hook", lambda _: None), "idempotent": True}
    job, report = DeliverySettings(name="news", deliver=hook), message([story("Headline", ["A claim."])])
    with ledger.writing() as connection:
        outbox.enqueue(connection, job.name, "r1", "report", report, reachable(job.deliver)[0])
    outbox.flush(ledger, job, "run")
    with ledger.writing() as connection:
        (part,) = parts.of_message(connection, "r1")
        queued_at = part.queued_at - timedelta(minutes=minutes_ago)
        assert parts.change(connection, part.key, only_if=["unknown"], queued_at=queued_at)
    web.add("/hook", "ok")

    outbox.flush(ledger, job, "run")

    with ledger.reading() as connection:
        assert [part.state for part in parts.of_message(connection, "r1")] == [state]
