"""`send_when`: one alert when a condition starts to hold, and one when it stops."""

from dataclasses import dataclass
from typing import Literal

from prefect_digest.pipelines.board import Board
from prefect_digest.pipelines.expressions import NoValue, names_in
from prefect_digest.pipelines.names import meaning


@dataclass(frozen=True)
class Watch:
    holds: bool | None
    """None if a failure keeps this run from telling."""
    alert: Literal["started", "cleared"] | None = None
    is_change: bool = False
    """Whether `holds` is to be recorded."""


def _transition(holds: bool, settled: bool, told: bool) -> Watch:
    """`settled` and `told` differ only after a person has rejected an alert."""
    if holds == settled:
        return Watch(holds)
    return Watch(holds, None if holds == told else "started" if holds else "cleared", is_change=True)


def watch(board: Board) -> Watch | None:
    """None for a job that always reports. Raises `ToolError` if the condition is at fault."""
    if board.job.send_when is None:
        return None
    holds = _holds(board, board.job.send_when)
    if holds is None:
        return Watch(None)
    return _transition(holds, board.past.alert_held(told=False), board.past.alert_held(told=True))


def _holds(board: Board, condition: str) -> bool | None:
    """A failure or old data can raise an alert, but never give the all-clear."""
    meant = (meaning(name, board.graph, None, "send_when") for name in names_in(condition))
    named = {each.step for each in meant if each.step and not each.earlier}
    try:
        if board.evaluate(condition, None, "send_when")[0]:
            return True
    except NoValue:  # If only a `when` is why, there was nothing to look at, and so nothing is wrong.
        if named & board.lost():
            return None
    outputs = (board.output(id) for id in named.union(*(board.graph.before[id] for id in named)))
    return None if any(output and output.stale_since for output in outputs) else False
