"""One stretch of an agent's work, from a start or a wake-up to an ending, the gate or a wait."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

from prefect_digest.agents import carrying, prompts
from prefect_digest.agents.offers import Offer
from prefect_digest.agents.stage import Stage
from prefect_digest.agents.transcript import Transcript
from prefect_digest.jobs.agent import Agent
from prefect_digest.records import Failure
from prefect_digest.running.calls import folder_of
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output


@dataclass(frozen=True)
class Halt:
    """Why the work stopped before the model had ended it."""

    kind: Literal["gate", "wait", "superseded", "limit", "model"]
    reason: str = ""
    until: datetime | None = None


@dataclass
class Session:
    stage: Stage
    transcript: Transcript
    offers: dict[str, Offer]
    halt: Halt | None = None
    model_failures: list[Failure] = field(default_factory=list)

    @classmethod
    def on(cls, stage: Stage) -> "Session":
        return cls(stage, Transcript(stage.stored(), stage.store), stage.job.offers())

    @property
    def job(self) -> Agent:
        return self.stage.job

    @cached_property
    def carried(self) -> Mapping[str, Output]:
        return carrying.carried(self.stage.ledger, self.job.name, self.stage.now)

    def local(self, moment: datetime) -> str:
        return prompts.local(self.job, moment)

    def output(self, key: str) -> Output | None:
        """Of a completed call, as the ledger holds it."""
        entry = self.stage.entry(key)
        return entry.output if entry and entry.status == "completed" else None

    def reading(self) -> Context:
        """For looking at the files of earlier calls."""
        stage = self.stage
        folder = f"{folder_of(stage.id)}/reading"
        return Context(self.job, "reading", stage.clock(), stage.ledger.folder, folder, timedelta(minutes=5))
