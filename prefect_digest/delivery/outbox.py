"""Sending each part at most once: the intent is recorded before an attempt, and the outcome after."""

import hashlib
import logging
import random
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby
from threading import Event as Flag
from typing import Literal

from sqlalchemy import Connection

from prefect_digest.delivery.channel import Channel, Outcome
from prefect_digest.delivery.recipients import reachable
from prefect_digest.delivery.settings import DeliverySettings
from prefect_digest.ledger import Ledger, parts, runs
from prefect_digest.ledger.parts import Part
from prefect_digest.records import Message
from prefect_digest.secrets import redact
from prefect_digest.trace import Event

logger = logging.getLogger(__name__)

ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 1.0
LONGEST_WAIT = timedelta(minutes=2)
LONGEST_RETRY_AFTER = timedelta(days=1)
GIVE_UP_AFTER = timedelta(days=14)
# How long a receiver that drops copies is trusted to remember a key.
DEDUPLICATION_WINDOW = timedelta(hours=1)


def enqueue(
    connection: Connection,
    job: str,
    message_id: str,
    purpose: Literal["report", "notice"],
    message: Message,
    channels: Mapping[str, Channel],
) -> None:
    """Owe `message` to each of these resolved channels, which are given by destination."""
    queued_at = datetime.now(UTC)
    bodies = [
        (destination, channel, body)
        for destination, channel in channels.items()
        for body in channel.compose(message)
    ]
    owed = [
        Part(
            key=hashlib.sha256(f"{message_id} {position} {destination}".encode()).hexdigest()[:32],
            job=job,
            message_id=message_id,
            purpose=purpose,
            channel=channel.type,
            label=channel.label,
            destination=destination,
            position=position,
            body=body,
            queued_at=queued_at,
        )
        for position, (destination, channel, body) in enumerate(bodies)
    ]
    parts.add(connection, owed)


def flush(ledger: Ledger, job: DeliverySettings, run_id: str, message_id: str | None = None) -> set[str]:
    """Send what the job owes, or just one message. Returns the ids of the messages whose parts changed."""
    with ledger.reading() as connection:
        open_parts = parts.in_states(connection, ["owed", "sending", "unknown"], job.name)
    wanted = {
        (part.destination, part.purpose) for part in open_parts if message_id in (None, part.message_id)
    }
    if not wanted:
        return set()
    sender = _Sender(ledger, job.name, run_id, message_id)
    with ThreadPoolExecutor(len(wanted)) as pool:
        try:
            futures = []
            for purpose, listed in (("report", job.deliver), ("notice", job.owner + job.approver)):
                destinations = [destination for destination, kind in wanted if kind == purpose]
                channels, missing = reachable(listed if destinations else [])
                for destination in destinations:
                    lacking = missing[0].error if missing else None
                    work = partial(sender.serve, destination, purpose, channels.get(destination), lacking)
                    futures.append(pool.submit(copy_context().run, work))
            for future in futures:
                future.result()
        finally:
            # On SIGTERM, attempts in flight end and are recorded, and no new one starts.
            sender.stopping.set()
    return sender.changed


def backoff_seconds(failures: int, jitter: float) -> float:
    """The wait after so many failures in a row: it doubles, and `jitter` (0 to 1) takes off up to half."""
    return FIRST_BACKOFF_SECONDS * 2.0 ** (failures - 1) * (1 - jitter / 2)


def state_after(outcome: Outcome, may_have_arrived: bool) -> parts.State:
    """A failure does not lift the doubt that an earlier attempt left."""
    if outcome.status == "sent":
        return "sent"
    if outcome.status == "unknown" or may_have_arrived:
        return "unknown"
    return "refused" if outcome.permanent else "owed"


@dataclass
class _Sender:
    ledger: Ledger
    job: str
    run_id: str
    only_message: str | None
    stopping: Flag = field(default_factory=Flag)
    changed: set[str] = field(default_factory=set)

    def serve(self, destination: str, purpose: str, channel: Channel | None, missing: str | None) -> None:
        """Work through one destination's messages, oldest first. No other process sends to it meanwhile."""
        with self.ledger.lock(f"send:{destination}"):
            with self.ledger.reading() as connection:
                open_parts = parts.in_states(connection, ["owed", "sending", "unknown", "refused"], self.job)
            mine = [
                part
                for part in open_parts
                if (part.destination, part.purpose) == (destination, purpose)
                and self.only_message in (None, part.message_id)
            ]
            for _, message in groupby(mine, key=lambda part: part.message_id):
                # In order, and no further than the first that does not arrive.
                all(self._settle(part, channel, missing) for part in message)

    def _settle(self, part: Part, channel: Channel | None, missing: str | None) -> bool:
        now = datetime.now(UTC)
        if part.state == "sending":
            # We hold the destination's lock, so whoever was sending this is dead.
            part = self._record(part, "unknown", "the process died while sending")
        if part.state == "unknown":
            # Not from the last attempt: one that never arrived did not remind the receiver of the key.
            recent = now - part.queued_at < DEDUPLICATION_WINDOW
            if channel and channel.deduplicates and recent:
                return self._send(part, channel)
            self._close_if_notice(part)
            return False
        if part.state == "refused":
            return False
        if now - part.queued_at > GIVE_UP_AFTER:
            self._record(part, "refused", f"given up after {GIVE_UP_AFTER.days} days: {part.error}")
        elif channel:
            return self._send(part, channel)
        elif missing:
            self._record(part, "owed", missing)
        else:
            self._record(part, "refused", "it is no longer among the job's recipients")
        return False

    def _send(self, part: Part, channel: Channel) -> bool:
        # What has had its round of attempts gets one a run, so that a dead channel does not slow every run.
        attempts = max(ATTEMPTS - part.attempts, 1)
        for failures in range(attempts):
            if not self._wait_for_turn(part, backoff_seconds(failures, random.random()) if failures else 0):
                return False
            part, outcome = self._attempt(part, channel)
            if outcome is None or outcome.status == "sent" or outcome.permanent:
                break
            if part.state == "unknown" and not channel.deduplicates:
                break
        if part.state == "unknown":
            self._close_if_notice(part)
        return part.state == "sent"

    def _close_if_notice(self, part: Part) -> None:
        """Nobody is asked whether a notice arrived, and it is not repeated."""
        if part.purpose == "notice":
            self._record(part, "cancelled", part.error)

    def _wait_for_turn(self, part: Part, backoff: float) -> bool:
        with self.ledger.reading() as connection:
            quiet_until = parts.quiet_until(connection, part.destination)
        wait = quiet_until - datetime.now(UTC) if quiet_until else timedelta()
        if wait > LONGEST_WAIT:
            self._record(
                part, part.state, f"the service asked for no more until {quiet_until:%Y-%m-%d %H:%M} UTC"
            )
            return False
        return not self.stopping.wait(max(wait.total_seconds(), backoff))

    def _attempt(self, part: Part, channel: Channel) -> tuple[Part, Outcome | None]:
        event = Event("send", f"{part.label}, {part.purpose} {part.message_id}", retries=part.attempts)
        with self.ledger.writing() as connection:
            intent = {"state": "sending", "attempts": part.attempts + 1, "quiet_until": event.at}
            if not parts.change(connection, part.key, only_if=[part.state], **intent):
                return part, None
        started = time.perf_counter()
        try:
            outcome = channel.send(part.body, part.key)
        except Exception as error:  # noqa: BLE001  A user's channel can raise anything, before or after sending.
            outcome = Outcome("unknown", f"{type(error).__name__}: {error}")
        error_text = redact(outcome.error)
        event.seconds, event.size = time.perf_counter() - started, len(part.body.encode())
        event.outcome = f"{outcome.status}: {error_text}" if error_text else outcome.status
        pause = min(
            max(outcome.retry_after or 0, channel.seconds_between_parts), LONGEST_RETRY_AFTER.total_seconds()
        )
        result = {
            "state": state_after(outcome, may_have_arrived=part.state == "unknown"),
            "error": error_text,
            "quiet_until": datetime.now(UTC) + timedelta(seconds=pause),
            "body": "" if outcome.status == "sent" else part.body,
        }
        with self.ledger.writing() as connection:
            parts.change(connection, part.key, only_if=["sending"], **result)
            runs.add_events(connection, self.run_id, [event])
        logger.log(logging.WARNING if error_text else logging.INFO, "%s: %s", event.name, event.outcome)
        self.changed.add(part.message_id)
        return part.model_copy(update=intent | result), outcome

    def _record(self, part: Part, state: parts.State, error: str) -> Part:
        with self.ledger.writing() as connection:
            parts.change(connection, part.key, only_if=[part.state], state=state, error=error)
        self.changed.add(part.message_id)
        return part.model_copy(update={"state": state, "error": error})
