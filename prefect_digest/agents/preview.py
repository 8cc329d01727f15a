"""An agent's run with nothing recorded and nothing changed: it reads, and says what else it would do."""

import shutil
import time
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any
from uuid import uuid4

from prefect_digest import trace
from prefect_digest.agents.results import keep
from prefect_digest.agents.stage import Stage
from prefect_digest.agents.verdict import judge, stopped
from prefect_digest.agents.working import work
from prefect_digest.delivery.confidence import confidence_of
from prefect_digest.jobs.agent import Agent
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.records import Exhibit, Report
from prefect_digest.reports.rendering import render
from prefect_digest.running import results
from prefect_digest.running.calls import Call, folder_of
from prefect_digest.running.preview import Preview, save_preview
from prefect_digest.running.results import ReportFile, Result, Usage
from prefect_digest.secrets import redact
from prefect_digest.tools import calling
from prefect_digest.tools.errors import may_pass
from prefect_digest.tools.output import Output


class Rehearsal(Stage):
    """Only reads are made. Of any other call there is the plan, and the model is let go on."""

    def __init__(self, ledger: Ledger, job: Agent, now: datetime) -> None:
        self.ledger, self.job, self.now, self.id = ledger, job, now, str(uuid4())
        self.working_since = time.monotonic()
        self.entries: dict[str, CallEntry] = {}
        self.events: list[trace.Event] = []
        self.plans: list[Exhibit] = []

    def __enter__(self) -> "Rehearsal":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.ledger.folder / folder_of(self.id), ignore_errors=True)

    def clock(self) -> datetime:
        return self.now

    def stored(self) -> list[dict[str, Any]]:
        return []

    def store(self, number: int, message: dict[str, Any]) -> None:
        pass

    def entry(self, key: str) -> CallEntry | None:
        return self.entries.get(key)

    def perform(self, call: Call) -> CallEntry:
        retries = call.tool.retries if call.retries is None else call.retries
        ended: dict[str, Any] = {}
        for _ in range(retries + 1):
            try:
                ended = {"status": "completed", "output": self._attempt(call)}
            except Exception as error:  # noqa: BLE001  A user's tool can raise anything.
                ended = {"status": "failed", "note": results.explain(error)}
                if may_pass(error):
                    continue
            break
        known = {"run_id": self.id, "job": self.job.name, "at": call.now or self.now, "tool": call.tool.name}
        self.entries[call.key] = CallEntry(key=call.key, position=call.position, **known, **ended)
        return self.entries[call.key]

    def would_make(self, call: Call) -> bool:
        return call.tool.risk == "read" and call.approval != "always"

    def _attempt(self, call: Call) -> Output:
        context = call.context(self.job, self.ledger.folder, self.id, self.now)
        if self.would_make(call):
            return call.finished(keep(context, calling.run(call.tool, context, call.arguments)))
        plan = calling.plan(call.tool, context, call.arguments)
        if plan.needless:
            return call.finished(plan.needless)
        is_chinese = self.job.language.startswith("zh")
        title = f"{call.key}（预览，未执行）" if is_chinese else f"{call.key} (not done in a preview)"
        given = "" if call.tool.planner else f" {call.shown}"
        self.plans += [Exhibit(title=title, step=call.key, text=redact(plan.summary + given)), *plan.exhibits]
        return Output(summary="skipped in this preview; go on as if it had been done")

    def timeline(self) -> AbstractContextManager[object]:
        return trace.listening(self.events.append)


def preview(ledger: Ledger, job: Agent, now: datetime, *, explain: bool = False) -> Preview:
    """The report that a run might draft now, with the calls that would have changed something."""
    with Rehearsal(ledger, job, now) as stage:
        session, report_id = work(stage, "someone started it"), uuid4().hex[:10]
        verdict = stopped(session.halt) if session.halt else judge(session, report_id)
    result = Result(
        status="failed" if verdict.error else "nothing_new",
        run_id=stage.id,
        steps=[entry.to_json() for entry in stage.entries.values()],
        failures=verdict.failures,
        usage=Usage.of(stage.events),
        outcome=verdict.outcome,
    )
    if verdict.error or not (verdict.report or stage.plans):
        return Preview(result, "", [])
    report = verdict.report or Report(id=report_id, job=job.name, created=now, stories=[])
    report = report.model_copy(update={"exhibits": [*report.exhibits, *stage.plans]})
    markdown = render(job, report).markdown
    path = save_preview(ledger.folder / "previews" / job.name, report.id, markdown)
    file = ReportFile(id=report.id, path=str(path), confidence=confidence_of(report, []).value)
    changes = {"status": "draft", "report": file, "stories": report.stories, "subject": "a report"}
    return Preview(result.model_copy(update=changes), markdown, [])
