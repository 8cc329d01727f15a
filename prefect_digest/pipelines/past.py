"""What a run knows of earlier ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from prefect_digest.ledger import Ledger, progress
from prefect_digest.ledger.progress import Mark
from prefect_digest.pipelines.cards import Step
from prefect_digest.tools.output import Output

ALERT = ""
"""In place of a step's id, for the marks of whether `send_when` held."""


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

    def _of(self, step: Step) -> Iterator[Mark]:
        return (mark for mark in self._marks[step.id] if mark.tool == step.tool)

    def success(self, step: Step) -> Mark | None:
        """The step's last output that readers have had, or that left nothing to send."""
        return next((mark for mark in self._of(step) if mark.counts), None)

    def previous(self, step: Step) -> Output | None:
        mark = self.success(step)
        return mark.output if mark else None

    def last_good(self, step: Step) -> Mark | None:
        return next(self._of(step), None)

    def alert_held(self, *, told: bool) -> bool:
        """Whether the condition held when it was last settled, or else when readers were last told.

        An alert that may have arrived counts as told. One that a person rejected is only settled.
        """
        states = ("approved",) if told else ("approved", "rejected")
        last = next((mark for mark in self._marks[ALERT] if mark.counts or mark.state in states), None)
        return bool(last and last.output.values["holds"])

    def needless(self, steps: Iterable[Step]) -> list[Mark]:
        """The marks that no later run can use."""
        cards = {step.id: step for step in steps}
        spent: list[Mark] = []
        for id, marks in self._marks.items():
            counted = next((number for number, mark in enumerate(marks) if mark.counts), len(marks))
            open_states = ("waiting", "approved", "rejected") if id == ALERT else ("waiting", "approved")
            rejected = [mark for mark in marks if mark.state == "rejected"]
            kept = [
                mark
                for number, mark in enumerate(marks[: counted + 1])
                if number == counted or (mark.state in open_states and mark not in rejected[1:])
            ]
            if id in cards and cards[id].on_failure == "use_last_good":
                kept += marks[:1]
            spent += [mark for mark in marks if mark not in kept or (id != ALERT and id not in cards)]
        return spent
