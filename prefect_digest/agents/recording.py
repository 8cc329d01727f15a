"""The stage of a real run, as far as it needs no Prefect."""

import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from prefect_digest import trace
from prefect_digest.agents.limits import LimitReached
from prefect_digest.agents.stage import Stage
from prefect_digest.jobs.agent import Agent
from prefect_digest.ledger import agent_turns, runs
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.running.calls import Call, recorded
from prefect_digest.running.run import Run


class RunStage(Stage):
    def __init__(self, run: Run[Agent]) -> None:
        self.run, self.job, self.ledger, self.id, self.now = run, run.job, run.ledger, run.id, run.now
        with run.ledger.reading() as connection:
            worked = [
                each.seconds for each in runs.timeline(connection, run.id) if each.kind in ("model", "tool")
            ]
        # The deadline is for the whole run, however often it is resumed.
        self.working_since = run.working_since = time.monotonic() - sum(worked)

    @abstractmethod
    def attempt(self, call: Call) -> CallEntry:
        """The frame's `perform`, with the call's retries."""

    def clock(self) -> datetime:
        return self.run.clock()

    def stored(self) -> list[dict[str, Any]]:
        with self.ledger.reading() as connection:
            return agent_turns.of_run(connection, self.id)

    def store(self, number: int, message: dict[str, Any]) -> None:
        with self.ledger.writing() as connection:
            agent_turns.add(connection, self.job.name, self.id, number, message)

    def entry(self, key: str) -> CallEntry | None:
        return recorded(self.run, key)

    def perform(self, call: Call) -> CallEntry:
        earlier = self.entry(call.key)
        # The run may have stopped before the model was told.
        if earlier and earlier.status in ("completed", "failed"):
            return earlier
        try:
            return self.attempt(call)
        except Exception as error:
            # Whatever the frame has not recorded as the tool's failure is not for the model to work round.
            entry = self.entry(call.key)
            if isinstance(error, LimitReached) or entry is None or entry.status != "failed":
                raise
            return entry

    @contextmanager
    def timeline(self) -> Iterator[None]:
        events: list[trace.Event] = []
        try:
            with trace.listening(events.append):
                yield
        finally:
            with self.ledger.writing() as connection:
                runs.add_events(connection, self.id, events)
