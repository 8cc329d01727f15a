"""What stops an agent that does not stop itself."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from prefect_digest.errors import DigestError

if TYPE_CHECKING:
    from prefect_digest.agents.transcript import Step

SAME_CALLS = 3
STALE_ROUNDS = 4


class LimitReached(DigestError):
    """It ends the run as a failure. Its words go to the job's owner, so none of them is a model's."""


def since_wait(steps: Sequence["Step"]) -> Sequence["Step"]:
    """After a wait the world may have changed, so asking again is no loop."""
    last = max((number for number, step in enumerate(steps, 1) if step.is_wait), default=0)
    return steps[last:]


def repeats(steps: Sequence["Step"], call: str) -> int:
    """How many times in a row this call has just been made."""
    recent = since_wait(steps)
    return next((count for count, step in enumerate(reversed(recent)) if step.call != call), len(recent))


def stale_rounds(steps: Sequence["Step"]) -> int:
    """How many of the latest rounds brought only results that were known."""
    known: set[str] = set()
    stale = 0
    for _, round in groupby(since_wait(steps), key=lambda step: step.round):
        results = {step.result for step in round}
        stale = stale + 1 if results <= known else 0
        known |= results
    return stale
