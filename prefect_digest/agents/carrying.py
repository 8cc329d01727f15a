"""What a run leaves for the job's next: how far each tool has read, and what readers have been told."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from prefect_digest.ledger import Ledger, progress
from prefect_digest.ledger.progress import Mark
from prefect_digest.tools.output import Output

TOLD = "@told"
"""In place of a call's subject, for the mark of what readers know."""
MOST_SUBJECTS = 100
"""A model may word its query anew at each run, and each wording has a cursor."""


def _stands(mark: Mark) -> bool:
    """An approved report is on its way. A rejected one is not offered again, but moves no cursor."""
    return mark.counts or mark.state == "approved" or (mark.state, mark.step) == ("rejected", TOLD)


def carried(ledger: Ledger, job: str, now: datetime) -> Mapping[str, Output]:
    """By subject, what ended runs have left. Under `--as-of`, later ones are left out."""
    with ledger.reading() as connection:
        marks = progress.of_job(connection, job)
    return {mark.step: mark.output for mark in reversed(marks) if mark.at <= now and _stands(mark)}


def drop_spent(ledger: Ledger, job: str) -> list[Output]:
    """Delete the marks that no later run can use. Returns the outputs of the rest."""
    with ledger.writing() as connection:
        progress.note_delivered(connection, job)
        marks = progress.of_job(connection, job)
        kept = {(mark.run_id, mark.step): mark.output for mark in _useful(marks)}
        progress.delete(connection, (mark for mark in marks if (mark.run_id, mark.step) not in kept))
    return list(kept.values())


def _useful(marks: list[Mark]) -> Iterator[Mark]:
    subjects: dict[str, list[Mark]] = defaultdict(list)
    for mark in marks:
        subjects[mark.step].append(mark)
    for of_subject in list(subjects.values())[:MOST_SUBJECTS]:
        for mark in of_subject:
            if _stands(mark) or mark.state == "waiting":
                yield mark
            if _stands(mark) and mark.state != "approved":  # That one may yet fail.
                break
