"""A change to the user's jobs that is ready to be confirmed."""

from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal

from pydantic import ConfigDict

from prefect_digest.errors import JobError
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import load_job
from prefect_digest.records import Record

Verb = Literal["create", "change", "pause", "resume", "delete", "run_now", "do_now"]
ONE_OFF = ".once-"
"""Starts the name of a one-off job's file, which is hidden so that it is not served."""


class Proposal(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    verb: Verb
    file: Path
    before: bytes | None = None
    """The file as it was when this was proposed."""
    after: bytes | None = None
    """The file as it is to be, if it is written."""

    @property
    def needs_confirming(self) -> bool:
        """One-off work needs none: whatever it would send or change waits at the gate."""
        return self.verb != "do_now"

    @cached_property
    def job(self) -> Job:
        """Loaded just as the file will be, from its own folder. Raises `JobError`."""
        with NamedTemporaryFile(dir=self.file.parent, prefix=".", suffix=".tmp") as trial:
            trial.write(self.after or self.before or b"")
            trial.flush()
            try:
                return load_job(trial.name)
            except JobError as error:
                raise JobError(str(error).replace(f"{Path(trial.name).resolve()}: ", "")) from None
