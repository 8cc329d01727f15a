"""What a pipeline's report shows."""

import hashlib
import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic_core import to_json

from prefect_digest.ledger import Ledger
from prefect_digest.pipelines.alerting import Watch
from prefect_digest.pipelines.board import Board
from prefect_digest.pipelines.cards import Step
from prefect_digest.records import Exhibit, Failure, Report
from prefect_digest.reports.settings import BUILT_IN_TEMPLATES
from prefect_digest.reports.wording import Wording
from prefect_digest.running.calls import folder_of
from prefect_digest.tools.context import Context
from prefect_digest.tools.exhibits import exhibit_of
from prefect_digest.tools.output import Output
from prefect_digest.tools.settings import ToolJob

if TYPE_CHECKING:
    from prefect_digest.pipelines.news import Stories


def context_for(job: ToolJob, ledger: Ledger, run_id: str, now: datetime) -> Context:
    """For work on outputs that is no step's."""
    return Context(job, "report", now, ledger.folder, f"{folder_of(run_id)}/report", job.deadline)


def exhibits_of(context: Context, output: Output, title: str, *, retitle: bool = True) -> list[Exhibit]:
    if output.exhibits:
        first, *rest = output.exhibits
        return [first.model_copy(update={"title": title}) if retitle else first, *rest]
    if output.table:
        return [exhibit_of(context, output.table, title)]
    if output.values and output.text == to_json(output.values).decode():  # A function returned named values.
        return [
            Exhibit(
                title=title, columns=list(output.values), rows=[list(output.values.values())], total_rows=1
            )
        ]
    return [Exhibit(title=title, text=output.text or output.summary)]


def _for_readers(board: Board, text: str) -> str:
    """Without this machine's folders. The log and the step's own summary keep them."""
    words = {
        board.job.folder: ("", "the job's folder"),
        board.ledger.folder: ("", "the state folder"),
        Path.home(): ("~/", "~"),
    }
    spellings = {str(each): said for folder, said in words.items() for each in (folder, folder.resolve())}
    for folder in sorted(spellings, key=len, reverse=True):
        if Path(folder).is_absolute() and Path(folder).name:
            within, itself = spellings[folder]
            start = rf"(?<![\w.]){re.escape(folder)}"
            text = re.sub(rf"{start}(?![\w-]|\.\w)", itself, re.sub(rf"{start}[/\\]", within, text))
    return text


def failures_of(board: Board) -> list[Failure]:
    return [each.model_copy(update={"error": _for_readers(board, each.error)}) for each in board.failures]


def _shown_of(board: Board, step: Step, output: Output) -> list[Exhibit]:
    job, shown = board.job, []
    context = context_for(job, board.ledger, board.run_id, board.now)
    has_template = job.layout not in BUILT_IN_TEMPLATES
    # A message has been sent already, and stories have a place of their own.
    is_usual = step.tool not in ("send_message", "brief") and (
        step.id in board.graph.last or step.definition.is_gated
    )
    if step.show or (step.show is None and (is_usual or has_template)):
        if step.definition.risk == "read" or output.exhibits or has_template:
            retitle = bool(step.title or (output.exhibits and output.exhibits[0].title == step.id))
            shown = exhibits_of(context, output, step.heading, retitle=retitle)
        else:
            shown = [Exhibit(title=step.heading, text=_for_readers(board, output.summary))]
    if (
        output.aside
        and output.aside.rows
        and step.show is not False
        and not any(each.rows and each.columns == list(output.aside.columns) for each in shown)
    ):
        title = Wording(job.language).say("set_aside", step=step.heading)
        shown.append(exhibit_of(context, output.aside, title))
    ours = {"step": step.id, "stale_since": output.stale_since, "values": output.values}
    return [each.model_copy(update=ours) for each in shown]


def _exhibits(board: Board) -> list[Exhibit]:
    """In the order of the file. A step that stood in for another is shown as that one."""
    found = []
    for step in board.job.steps:
        stood_in = any(board.standing_in(id).key != id for id in board.graph.covers[step.id])
        if (output := board.output(step.id)) and (step.show or not stood_in):
            found += _shown_of(board, step, output)
    return found


def news_of(board: Board) -> "Stories | None":
    """What the job's `brief` step found, if it has one that ran."""
    for entry in board.with_status("completed"):
        if entry.tool == "brief" and entry.output and entry.output.files:
            from prefect_digest.pipelines.news import stories_of

            return stories_of(board, entry.key, entry.output.files[0])
    return None


def compose(board: Board, report_id: str, watch: Watch | None, news: "Stories | None") -> Report:
    """Under `send_when`, it is empty unless there is an alert."""
    failures = failures_of(board)
    report = Report(id=report_id, job=board.job.name, created=board.now, stories=[], failures=failures)
    if watch and not watch.alert:
        return report
    alert = {"alert": watch.alert, "condition": board.job.send_when} if watch else {}
    report = report.model_copy(update={"exhibits": _exhibits(board), **alert})
    return news.added_to(report) if news else report


def says_something(report: Report) -> bool:
    return bool(report.exhibits or report.stories or report.alert)


def basis_of(job: ToolJob, report: Report) -> str:
    """Stands for what a report says. While an alert waits, newer figures do not replace it."""
    if report.alert:
        return report.alert
    stories = [(story.id, story.kind, [fact.text for fact in story.new_facts]) for story in report.stories]
    look = (job.heading, job.layout, job.language)
    return hashlib.sha256(to_json([report.exhibits, report.failures, sorted(stories), look])).hexdigest()
