"""Binding a draft to exactly the recipients that its approver saw."""

import hashlib
from collections.abc import Sequence

from prefect_digest.delivery.channel import Channel
from prefect_digest.errors import DecisionRefused, MissingSecret
from prefect_digest.ledger.drafts import Recipient
from prefect_digest.records import Failure


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def destination_of(resolved: Channel) -> str:
    return _hash(f"{resolved.type}\n{resolved.destination}")


def resolve(channel: Channel) -> Channel:
    """All that is ever sent to comes through here, which is where `prefect_digest.testing` steps in."""
    return channel.resolved()


def reachable(channels: Sequence[Channel]) -> tuple[dict[str, Channel], list[Failure]]:
    """Resolved channels by destination (one listed twice counts once), and those that lack a secret."""
    found: dict[str, Channel] = {}
    missing = []
    for channel in channels:
        try:
            resolved = resolve(channel)
            found.setdefault(destination_of(resolved), resolved)
        except MissingSecret as error:
            missing.append(Failure(source=channel.label, error=str(error)))
    return found, missing


def describe(channels: Sequence[Channel]) -> list[Recipient]:
    """Who these channels lead to now."""
    recipients: dict[str, Recipient] = {}
    for channel in channels:
        written = _hash(channel.model_dump_json())
        destination, shown = next(iter(reachable([channel])[0].items()), (None, channel))
        recipient = Recipient(type=shown.type, label=shown.label, written=written, destination=destination)
        recipients.setdefault(destination or written, recipient)
    return list(recipients.values())


def unchanged(drafted: Sequence[Recipient], current: Sequence[Recipient]) -> bool:
    """Whether both lead to the same places, as far as can be told where a secret was or is missing."""

    def same(one: Recipient, other: Recipient) -> bool:
        if one.destination and other.destination:
            return one.destination == other.destination
        return one.written == other.written

    return all(any(same(one, other) for other in current) for one in drafted) and all(
        any(same(one, other) for one in drafted) for other in current
    )


def bind(channels: Sequence[Channel], drafted: Sequence[Recipient]) -> dict[str, Channel]:
    """The resolved channels, provided that all can be reached and that they are the draft's."""
    found, missing = reachable(channels)
    if missing:
        raise MissingSecret("; ".join(f"{each.source}: {each.error}" for each in missing))
    if not unchanged(drafted, describe(channels)):
        raise DecisionRefused(
            "the job's recipients have changed since this draft was made; run the job again for a new draft"
        )
    return found
