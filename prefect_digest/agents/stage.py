"""Where an agent works: in a run, with its ledger and gate, or in a preview."""

import time
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any

from prefect_digest import trace
from prefect_digest.jobs.agent import Agent
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.running.calls import Call
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output


class Stage(ABC):
    job: Agent
    ledger: Ledger
    id: str
    now: datetime
    """When the run began, by which its tokens are counted."""
    working_since: float
    can_wake = False
    """Whether Prefect can start the job at a later time."""

    @abstractmethod
    def clock(self) -> datetime: ...

    @abstractmethod
    def stored(self) -> list[dict[str, Any]]:
        """The conversation so far."""

    @abstractmethod
    def store(self, number: int, message: dict[str, Any]) -> None: ...

    @abstractmethod
    def entry(self, key: str) -> CallEntry | None: ...

    @abstractmethod
    def perform(self, call: Call) -> CallEntry:
        """Make a call, or find that it was made. A failure is an entry too; only `LimitReached` is raised."""

    @abstractmethod
    def timeline(self) -> AbstractContextManager[object]:
        """Keeps the events of the enclosed work."""

    # Only a stage that has Prefect is asked for the next four: a preview makes none of these calls.

    def wake(self, at: datetime, key: str, *, anew: bool) -> str:
        """Have this run go on, or a new one start, at that time. Returns the flow run's id."""
        raise NotImplementedError

    def call_off(self, flow_run: str) -> None:
        """Cancel a wake-up, unless it has begun."""
        raise NotImplementedError

    def is_woken(self, wait: CallEntry) -> bool:
        """Whether this wait is over."""
        raise NotImplementedError

    def start(self, context: Context, file: Path) -> Output:
        """Start another job."""
        raise NotImplementedError

    def seconds_left(self) -> float:
        return self.job.deadline.total_seconds() - (time.monotonic() - self.working_since)

    def note(self, name: str, outcome: str) -> None:
        with self.timeline():
            trace.add(trace.Event("decision", name, outcome))
