"""The brief: search, read, extract, generate, notify."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from prefect_digest.jobs.fields import folded
from prefect_digest.jobs.job import Job
from prefect_digest.sources.settings import SourceSettings


class Brief(Job, SourceSettings):
    """A report of what is new in some sources, or on a topic."""

    kind: Annotated[Literal["brief"], BeforeValidator(folded)] = "brief"

    @model_validator(mode="after")
    def _has_something_to_read(self) -> Self:
        if not self.review:
            return super()._has_something_to_read()  # type: ignore[no-any-return,operator]
        if self.sources:
            raise ValueError(
                "a job with 'review' looks back on other jobs, and reads no 'sources' of its own"
            )
        return self
