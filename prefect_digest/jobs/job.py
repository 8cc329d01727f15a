"""What every kind of job has."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, PrivateAttr, ValidationInfo, model_validator

from prefect_digest.delivery.settings import DeliverySettings
from prefect_digest.jobs.fields import as_list, beside_job
from prefect_digest.jobs.schedule import ScheduleSettings
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.reports.settings import ReportSettings


class Job(ScheduleSettings, DeliverySettings, ReportSettings, MemorySettings):
    """A schedule, a memory, a report and its recipients. Each kind adds how the work is done."""

    kind: str
    plugins: Annotated[list[str], BeforeValidator(as_list)] = []
    """Python files or modules that define further sources, channels and tools."""
    _folder: Path = PrivateAttr()

    @model_validator(mode="after")
    def _note_folder(self, info: ValidationInfo) -> Self:
        self._folder = beside_job(Path(), info)
        return self

    def require_secrets(self, action: str) -> None:
        """Raises `MissingSecret` if this process could not go on with a run once this action is approved."""

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return self._folder
