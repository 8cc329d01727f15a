"""The keys of a job that uses tools."""

import re
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from prefect_digest.jobs.fields import Duration, parse_duration
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.spec import Spec
from prefect_digest.sources.trust import TrustSettings

if TYPE_CHECKING:
    from prefect_digest.tools.tool import Tool


def _per_second(written: Any) -> float:
    rate = re.fullmatch(r"(\d{1,9})\s*(?:/|per\s)\s*(\d*)\s*(.+)", str(written).strip().lower())
    if not rate:
        raise ValueError(f"'{written}' is not a rate such as 5/s, 100/min or 1/10s")
    return int(rate[1]) / parse_duration(f"{rate[2] or 1}{rate[3]}").total_seconds()


def _system_name(written: str) -> str:
    if not re.fullmatch(r"[\w .-]{1,64}", written):
        raise ValueError("name a system with up to 64 letters, digits, spaces, dots, dashes and underscores")
    return written


class Limit(Spec):
    """What an outside system can take, from all runs of all jobs together."""

    concurrency: Annotated[int, Field(ge=1, le=100)] | None = None
    """How many calls at once."""
    rate: Annotated[PositiveFloat, BeforeValidator(_per_second)] | None = None
    """How many requests in a time, such as 5/s or 100/min."""

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if not (self.concurrency or self.rate):
            raise ValueError("give a 'concurrency', a 'rate' or both")
        return self


class ToolJob(Job, TrustSettings):
    """What pipelines and agents share."""

    limits: dict[Annotated[str, AfterValidator(_system_name)], Limit] = {}
    """Outside systems by a name of your choice, which a step or tool gives as its `system`."""
    deadline: Duration = timedelta(hours=1)
    """How long a run may work. Waiting for a person does not count."""

    @model_validator(mode="after")
    def _no_review(self) -> Self:
        if self.review:
            raise ValueError("'review' is for briefs")
        return self

    def tool_uses(self) -> list[tuple[str, "Tool", dict[str, Any]]]:
        """Each place that names a tool, with the arguments that are written there."""
        return []
