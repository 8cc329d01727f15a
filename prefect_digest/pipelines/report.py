"""What a pipeline's report shows."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta

from pydantic_core import to_json

from prefect_digest.pipelines.board import Board
from prefect_digest.pipelines.cards import Step
from prefect_digest.records import Exhibit, Report
from prefect_digest.reports.settings import BUILT_IN_TEMPLATES
from prefect_digest.running.calls import folder_of
from prefect_digest.tools.context import Context
from prefect_digest.tools.exhibits import exhibit_of
from prefect_digest.tools.output import Output


def context_for(board: Board) -> Context:
    """For reading outputs after their steps have ended."""
    folder = f"{folder_of(board.run_id)}/report"
    return Context(board.job, "report", board.now, board.ledger.folder, folder, timedelta(minutes=5))


def _is_shown(board: Board, step: Step) -> bool:
    if step.show is not None:
        return step.show
    if board.job.layout not in BUILT_IN_TEMPLATES:
        return True
    if step.tool in ("send_message", "brief"):  # A message has been sent, and stories have their own place.
        return False
    return step.id in board.graph.last or step.definition.is_gated


def exhibits(board: Board) -> list[Exhibit]:
    """In the order of the file. Rows that were set aside are shown unless their step is hidden."""
    found: list[Exhibit] = []
    for step in board.job.steps:
        output = board.output(step.id)
        is_a_stand_in = any(board.standing_in(id).key == step.id for id in board.graph.covers[step.id])
        if output is None or (is_a_stand_in and not step.show):
            continue
        ours = {"step": step.id, "stale_since": output.stale_since, "values": output.values}
        found += [each.model_copy(update=ours) for each in _exhibits_of(board, step, output)]
    return found


def _exhibits_of(board: Board, step: Step, output: Output) -> Iterator[Exhibit]:
    if _is_shown(board, step):
        if output.exhibits:
            first, *rest = output.exhibits
            is_untitled = first.title in ("", step.id)
            yield first.model_copy(update={"title": step.heading}) if step.title or is_untitled else first
            yield from rest
        elif output.table and (step.definition.risk == "read" or board.job.layout not in BUILT_IN_TEMPLATES):
            yield exhibit_of(context_for(board), output.table, step.heading)
        else:
            yield Exhibit(title=step.heading, text=output.text or output.summary)
    if output.aside and output.aside.rows and step.show is not False:
        words = "{}：未通过检查的行" if board.job.language.startswith("zh") else "{}: rows set aside"
        yield exhibit_of(context_for(board), output.aside, words.format(step.heading))


def basis_of(board: Board, report: Report) -> str:
    """Stands for what a report says. While an alert waits, newer figures do not replace it."""
    if report.alert:
        return report.alert
    stories = [(story.id, story.kind, [fact.text for fact in story.new_facts]) for story in report.stories]
    look = (board.job.heading, board.job.layout, board.job.language)
    return hashlib.sha256(to_json([report.exhibits, report.failures, sorted(stories), look])).hexdigest()
