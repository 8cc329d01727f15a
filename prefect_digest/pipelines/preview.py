"""A pipeline's reading steps with nothing recorded. Of a step that writes, only what it would change."""

import shutil
from contextlib import suppress
from datetime import datetime
from uuid import uuid4

from prefect_digest import trace
from prefect_digest.delivery.confidence import confidence_of
from prefect_digest.errors import DigestError
from prefect_digest.jobs.pipeline import Pipeline
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.pipelines import alerting, report
from prefect_digest.pipelines.board import Board
from prefect_digest.pipelines.cards import Step
from prefect_digest.pipelines.past import Past
from prefect_digest.records import Exhibit, Report
from prefect_digest.reports.rendering import render
from prefect_digest.reports.wording import Wording
from prefect_digest.running.calls import folder_of
from prefect_digest.running.preview import Preview, save_preview
from prefect_digest.running.results import ReportFile, Result, Usage, explain
from prefect_digest.secrets import redact
from prefect_digest.tools import calling
from prefect_digest.tools.errors import may_pass
from prefect_digest.tools.output import Output


class _Rehearsal:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.plans: list[Exhibit] = []

    def settle(self, step: Step) -> CallEntry:
        board = self.board
        if failed := board.with_status("failed"):
            return board.entry(step, "skipped", f"not run, as {failed[0].key} failed")
        retries = step.allowed_retries
        while True:
            try:
                held = board.hold_back(step)
                return self._looking_ahead(step, held) if held else self._attempt(step)
            except Exception as error:  # noqa: BLE001  A user's tool can raise anything.
                retries -= 1
                if retries < 0 or not may_pass(error):
                    return board.after_failure(
                        step, board.entry(step, "failed", failure=explain(error).rstrip("."))
                    )

    def _looking_ahead(self, step: Step, held: CallEntry) -> CallEntry:
        """A write that waits only for other writes is planned as things stand before those."""
        board, planned = self.board, {exhibit.step for exhibit in self.plans}
        if step.definition.risk == "read" or held.status != "waiting" or board.graph.covers[step.id]:
            return held
        if all(id in planned or board.output(id) for id in board.graph.inputs[step.id]):
            with suppress(DigestError):  # It needs a value that only the writing gives.
                if not step.when or board.evaluate(step.when, step, "when")[0]:
                    return entry if (entry := self._attempt(step)).status == "waiting" else held
        return held

    def _attempt(self, step: Step) -> CallEntry:
        board, call = self.board, self.board.call(step)
        context = call.context(board.job, board.ledger.folder, board.run_id, board.now)
        output: Output | None
        if call.tool.risk == "read" and call.approval != "always":
            output = calling.run(call.tool, context, call.arguments)
        else:
            plan = calling.plan(call.tool, context, call.arguments)
            if (output := plan.needless) is None:
                title = Wording(board.job.language).say("only_previewed", step=step.heading)
                self.plans.append(Exhibit(title=title, step=step.id, text=redact(plan.summary)))
                self.plans += plan.exhibits
                return board.entry(step, "waiting", f"not done in a preview: {plan.summary}")
        output = call.finished(output)
        if call.check:
            call.check(output)
        return board.entry(step, "completed", output=output)


def preview(ledger: Ledger, job: Pipeline, now: datetime, *, explain: bool = False) -> Preview:
    """The report that a run would draft now, with what its writing steps would change."""
    board = Board(job, str(uuid4()), now, Past.load(ledger, job.name, now), ledger)
    rehearsal, timeline = _Rehearsal(board), list[trace.Event]()
    try:
        with trace.listening(timeline.append):
            for step in job.graph.order:
                board.entries[step.id] = rehearsal.settle(step)
            written = None if board.with_status("failed") else _written(board, rehearsal.plans)
    finally:
        shutil.rmtree(ledger.folder / folder_of(board.run_id), ignore_errors=True)
    result = Result(
        status="failed" if board.with_status("failed") else "nothing_new",
        run_id=board.run_id,
        steps=[board.entries[step.id].to_json() for step in job.steps],
        failures=written.failures if written else board.failures,
        usage=Usage.of(timeline),
    )
    if written is None:
        return Preview(result, "", [])
    markdown = render(job, written).markdown
    path = save_preview(ledger.folder / "previews" / job.name, written.id, markdown)
    file = ReportFile(id=written.id, path=str(path), confidence=confidence_of(written, []).value)
    changes = {"status": "draft", "report": file, "stories": written.stories, "subject": "a report"}
    return Preview(result.model_copy(update=changes), markdown, [])


def _written(board: Board, plans: list[Exhibit]) -> Report | None:
    written = report.compose(board, uuid4().hex[:10], alerting.watch(board), report.news_of(board))
    written = written.model_copy(update={"exhibits": [*written.exhibits, *plans]})
    return written if report.says_something(written) else None
