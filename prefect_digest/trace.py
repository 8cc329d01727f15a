"""A run's timeline. Any code may add to it; outside a run, nothing is kept."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from prefect_digest.secrets import redact

Kind = Literal["step", "fetch", "model", "tool", "decision", "send"]


@dataclass
class Event:
    kind: Kind
    name: str
    outcome: str = "ok"
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0.0
    size: int = 0
    """Bytes moved."""
    retries: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


_listener: ContextVar[Callable[[Event], None] | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Callable[[Event], None]) -> Iterator[None]:
    """Hand each event of this context to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def add(event: Event) -> None:
    if listener := _listener.get():
        event.name, event.outcome = redact(event.name), redact(event.outcome)
        listener(event)


@contextmanager
def timed(kind: Kind, name: str) -> Iterator[Event]:
    """Add an event for the enclosed work, which may fill in its details."""
    event, started = Event(kind, name), time.perf_counter()
    try:
        yield event
    except Exception as error:
        event.outcome = f"failed: {str(error) or type(error).__name__}"
        raise
    finally:
        event.seconds = time.perf_counter() - started
        add(event)
