"""What a run knows of earlier ones."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from datetime import datetime

from prefect_digest.ledger import Ledger, progress
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.ledger.progress import Mark
from prefect_digest.running.outputs import prune
from prefect_digest.running.run import Run
from prefect_digest.tools.output import Output

ALERT = ""
"""In place of a step's id, for the marks of whether `send_when` held."""


def start_of(step: str) -> str:
    """In place of a step's id, for the mark of where its first window began. It stays until one succeeds."""
    return f"{step}@start"


class Past:
    def __init__(self, marks: Iterable[Mark], now: datetime) -> None:
        """The marks are newest first. Under `--as-of`, those of a later time are left out."""
        self._marks: dict[str, list[Mark]] = defaultdict(list)
        for mark in marks:
            if mark.at <= now:
                self._marks[mark.step].append(mark)

    @classmethod
    def load(cls, ledger: Ledger, job: str, now: datetime, leaving_out: str = "") -> "Past":
        with ledger.reading() as connection:
            return cls((mark for mark in progress.of_job(connection, job) if mark.run_id != leaving_out), now)

    def _of(self, step: str, tool: str) -> Iterator[Mark]:
        return (mark for mark in self._marks.get(step, []) if mark.tool == tool)

    def success(self, step: str, tool: str) -> Mark | None:
        """The step's last output that readers have had, or that left nothing to send."""
        return next((mark for mark in self._of(step, tool) if mark.counts), None)

    def previous(self, step: str, tool: str) -> Output | None:
        mark = self.success(step, tool)
        return mark.output if mark else None

    def last_good(self, step: str, tool: str) -> Mark | None:
        return next(self._of(step, tool), None)

    def mark_of(self, entry: CallEntry, report: str | None) -> Mark:
        """For a completed step. If it gave no cursor, the one that it had stands."""
        assert entry.output
        output, previous = entry.output, self.previous(entry.key, entry.tool)
        if previous and output.cursor is None:
            output = output.model_copy(update={"cursor": previous.cursor})
        return Mark(
            job=entry.job,
            run_id=entry.run_id,
            step=entry.key,
            tool=entry.tool,
            at=entry.at,
            report=report,
            output=output,
        )

    def alert_held(self, *, told: bool) -> bool:
        """Whether the condition held when it was last settled, or else when readers were last told.

        An alert that may have arrived counts as told. One that a person rejected is only settled.
        """
        states = ("approved",) if told else ("approved", "rejected")
        last = next(
            (mark for mark in self._marks.get(ALERT, []) if mark.counts or mark.state in states), None
        )
        return bool(last and last.output.values["holds"])

    def needless(self, steps: Container[str] | None, with_last_good: Container[str]) -> Iterator[Mark]:
        """The marks that no later run can use. `steps` are those that the job still has, if that is known."""
        for step, marks in self._marks.items():
            is_past = not (step == ALERT or steps is None or step in steps)
            rejected = next((mark for mark in marks if mark.state == "rejected" and step == ALERT), None)
            for mark in marks:
                may_count = mark.counts or mark.state in ("waiting", "approved") or mark is rejected
                if is_past or not (may_count or (mark is marks[0] and step in with_last_good)):
                    yield mark
                is_past = is_past or mark.counts


def tidy(run: Run, steps: Container[str] | None = None, with_last_good: Container[str] = ()) -> None:
    """Delete the job's marks and files that no later run can use."""
    with run.ledger.writing() as connection:
        progress.note_delivered(connection, run.job.name)
        marks = progress.of_job(connection, run.job.name)
        spent = {
            (mark.run_id, mark.step): mark for mark in Past(marks, run.now).needless(steps, with_last_good)
        }
        progress.delete(connection, spent.values())
    prune(run.ledger, run.job.name, [mark.output for mark in marks if (mark.run_id, mark.step) not in spent])
