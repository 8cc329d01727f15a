"""What a tool is given besides its arguments."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from threading import Timer
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from prefect_digest.home import storage_block
from prefect_digest.jobs.spec import unknown
from prefect_digest.tools.errors import TimedOut, ToolError
from prefect_digest.tools.output import Output, Table

if TYPE_CHECKING:
    from prefect_digest.ledger import Ledger
    from prefect_digest.tools.settings import ToolJob


def _unlimited() -> None:
    pass


@dataclass(frozen=True)
class Context:
    job: "ToolJob"
    step: str
    now: datetime
    """The time that the run takes as now."""
    root: Path
    folder: str
    """This step's own, under `root`. It is the same for each attempt of the step in one run."""
    timeout: timedelta
    inputs: Mapping[str, Output] = field(default_factory=dict)
    """The output of each step in `needs`, by its id."""
    previous: Output | None = None
    """This step's output in the job's last successful run."""
    undoing: Output | None = None
    """For an undoer, the output of the call to take back."""
    from_model: frozenset[str] = frozenset()
    """The arguments that a model chose. An address among them is a discovered one, and not trusted."""
    pace: Callable[[], None] = _unlimited
    """Waits until the outside system's rate allows another request. Call it before each but the first."""
    started: float = field(default_factory=time.monotonic)

    @property
    def ledger(self) -> "Ledger":
        from prefect_digest.ledger import open_ledger

        return open_ledger()

    @property
    def is_limited(self) -> bool:
        """Whether the call is under one of the job's `limits`, and so must make one request at a time."""
        return self.pace is not _unlimited

    @property
    def deadline(self) -> float:
        """By `time.monotonic`."""
        return self.started + self.timeout.total_seconds()

    def seconds_left(self) -> float:
        """Raises `TimedOut` if there are none."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimedOut.after(self.timeout)
        return left

    @contextmanager
    def stopping(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Call `interrupt`, from another thread, should the enclosed work reach the deadline."""
        timer = Timer(self.seconds_left(), interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def new_file(self, suffix: str) -> str:
        """A name for a file of this step's, to give to `path` and to keep in its output."""
        (self.root / self.folder).mkdir(parents=True, exist_ok=True)
        return f"{self.folder}/{uuid4().hex[:8]}{suffix}"

    def path(self, file: str) -> Path:
        """Where a step's file is on this machine. One that another machine made is fetched."""
        if storage_block():
            try:
                os.utime(self.root / file)  # A copy that is not used is dropped.
            except FileNotFoundError:
                from prefect_digest.storage import fetch

                if (fetched := fetch(self.ledger, file)).exists():
                    return fetched
        return self.root / file

    def keep_files(self) -> None:
        """Have what this step has written so far outlive this machine: call it before a commit."""
        if storage_block():
            from prefect_digest.storage import keep

            keep(self.ledger, self.folder)

    @property
    def tables(self) -> dict[str, Table]:
        return {name: output.table for name, output in self.inputs.items() if output.table}

    def table(self, name: str | None = None) -> Table:
        """The table of the named input, or of the only one that has a table."""
        tables = self.tables
        if not tables:
            raise ToolError("it needs a table: put the step that makes one in `needs`")
        if name is None and len(tables) > 1:
            raise ToolError(f"say which table is meant: {', '.join(tables)}")
        if name is not None and name not in tables:
            raise ToolError(unknown("table", name, tables))
        return tables[name or next(iter(tables))]

    def rows(self, name: str | None = None) -> Iterator[dict[str, Any]]:
        """An input's rows, one at a time."""
        from prefect_digest.tools.tables.store import read_rows

        return read_rows(self, self.table(name))
