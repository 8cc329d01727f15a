"""The steps of a brief with nothing recorded and nothing sent."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from prefect_digest import chores, trace
from prefect_digest.delivery.confidence import confidence_of
from prefect_digest.jobs.brief import Brief
from prefect_digest.ledger import Ledger
from prefect_digest.memory import selection as memory
from prefect_digest.memory.selection import Verdict
from prefect_digest.running.ahead import preparations
from prefect_digest.running.results import ReportFile, Result, Usage
from prefect_digest.running.steps import compose, selected
from prefect_digest.sources import collect

_KEPT = 20


@dataclass(frozen=True)
class Preview:
    result: Result
    markdown: str
    verdicts: list[Verdict]


def preview(ledger: Ledger, job: Brief, now: datetime, *, explain: bool = False) -> Preview:
    """The report that a run would draft now, with any stories of the draft that already waits."""
    timeline: list[trace.Event] = []
    with trace.listening(timeline.append), chores.offered(preparations(job, is_preview=True)):
        found = collect.Found() if job.review else collect.search(job, ledger, now)
        found.check_some_answered()
        unseen = memory.entries_to_read(job, ledger, found.items)
        selection = selected(job, ledger, collect.read(job, ledger, unseen, now), now)
        written = compose(job, ledger, uuid4().hex[:10], selection.stories, found.failures, now)
    verdicts = selection.verdicts + memory.explain_seen(job, ledger, found.items) if explain else []
    result = Result(
        status="nothing_new", run_id=str(uuid4()), failures=found.failures, usage=Usage.of(timeline)
    )
    if written is None:
        return Preview(result, "", verdicts)
    report, message = written
    path = save_preview(ledger.folder / "previews" / job.name, report.id, message.markdown)
    file = ReportFile(id=report.id, path=str(path), confidence=confidence_of(report, found.sources).value)
    result = result.model_copy(update={"status": "draft", "report": file, "stories": report.stories})
    return Preview(result.with_failures(*report.model_failures), message.markdown, verdicts)


def save_preview(folder: Path, report_id: str, markdown: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for old in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-_KEPT]:
        old.unlink(missing_ok=True)
    path = folder / f"{report_id}.md"
    path.write_text(markdown, "utf-8", newline="\n")
    return path
