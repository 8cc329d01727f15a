"""The outbox: one row for each part of each message to each destination."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Column, ColumnElement, Connection, Index, Integer, Table, Text, func, select

from prefect_digest.ledger.schema import UtcTime, metadata
from prefect_digest.records import Record

outbox = Table(
    "outbox",
    metadata,
    Column("key", Text, primary_key=True),
    Column("job", Text, nullable=False),
    Column("message_id", Text, nullable=False, index=True),
    Column("purpose", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("destination", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("body", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("queued_at", UtcTime, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("quiet_until", UtcTime),
    Column("error", Text, nullable=False),
    Index(None, "state", "job"),
    Index(None, "destination", "quiet_until"),
)

State = Literal["owed", "sending", "sent", "unknown", "refused", "cancelled"]


class Part(Record):
    key: str
    """Given to the receiver with every attempt."""
    job: str
    message_id: str
    """The report's id, or the notice's."""
    purpose: Literal["report", "notice"]
    channel: str
    label: str
    destination: str
    position: int
    """Its place among all the parts of its message."""
    body: str
    """Emptied once it is sent."""
    state: State = "owed"
    queued_at: datetime
    attempts: int = 0
    quiet_until: datetime | None = None
    """Nothing more may go to its destination before this."""
    error: str = ""

    @property
    def doubt_id(self) -> str:
        """Names its last attempt, so that an answer about one attempt is never taken for the next."""
        return f"doubt-{self.key[:12]}-{(self.quiet_until or self.queued_at):%Y%m%d%H%M%S%f}"


def add(connection: Connection, parts: Sequence[Part]) -> None:
    if parts:
        connection.execute(outbox.insert(), [dict(part) for part in parts])


def change(connection: Connection, key: str, *, only_if: Sequence[State], **values: Any) -> bool:
    """Set columns of a part that is in one of these states, and say whether it was."""
    statement = outbox.update().where(outbox.c.key == key, outbox.c.state.in_(only_if)).values(values)
    return connection.execute(statement).rowcount == 1


def cancel(connection: Connection, message_id: str, destination: str | None = None) -> None:
    unsent = [outbox.c.message_id == message_id, outbox.c.state.in_(["owed", "refused"])]
    unsent += [outbox.c.destination == destination] if destination else []
    connection.execute(outbox.update().where(*unsent).values(state="cancelled", body=""))


def requeue(connection: Connection, part: Part, at: datetime) -> None:
    """Count this part, and the others of its message and destination, as queued anew."""
    same = (outbox.c.message_id == part.message_id, outbox.c.destination == part.destination)
    connection.execute(outbox.update().where(*same).values(queued_at=at))


def hold(connection: Connection, message_id: str) -> None:
    """Keep others from changing a message's parts until this transaction ends."""
    keys = select(outbox.c.key).where(outbox.c.message_id == message_id).order_by(outbox.c.key)
    connection.execute(keys.with_for_update())


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Part]:
    query = select(outbox).where(*conditions).order_by(outbox.c.queued_at, outbox.c.position)
    return [Part(**row) for row in connection.execute(query).mappings()]


def of_message(connection: Connection, message_id: str) -> list[Part]:
    return sorted(_where(connection, outbox.c.message_id == message_id), key=lambda part: part.position)


def in_states(connection: Connection, states: Sequence[State], job: str | None = None) -> list[Part]:
    return _where(connection, outbox.c.state.in_(states), *([outbox.c.job == job] if job else []))


def of_reports(connection: Connection, states: Sequence[State], job: str | None = None) -> list[Part]:
    """As `in_states`, without the notices."""
    return [part for part in in_states(connection, states, job) if part.purpose == "report"]


def quiet_until(connection: Connection, destination: str) -> datetime | None:
    """When this destination may next be sent to, by any job."""
    query = select(func.max(outbox.c.quiet_until)).where(outbox.c.destination == destination)
    latest: datetime | None = connection.scalar(query)
    return latest


def by_destination(message_parts: Sequence[Part]) -> list[Part]:
    """For each destination of a message, the part that tells how it went: the first not sent, or the last."""
    telling: dict[str, Part] = {}
    for part in message_parts:
        known = telling.get(part.destination)
        if known is None or known.state == "sent":
            telling[part.destination] = part
    return list(telling.values())
