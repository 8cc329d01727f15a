"""The steps of a brief. Nothing changes the job's memory until `generate` records the draft."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection

from prefect_digest import chores, trace
from prefect_digest.delivery import gate, recipients
from prefect_digest.jobs.brief import Brief
from prefect_digest.ledger import Ledger, drafts, runs
from prefect_digest.ledger.drafts import Draft
from prefect_digest.memory import selection as memory
from prefect_digest.memory.selection import Selection
from prefect_digest.records import Failure, Item, Message, Record, Report, Story
from prefect_digest.reports.plain import leads_read_ahead
from prefect_digest.reports.rendering import render
from prefect_digest.reports.writing import write
from prefect_digest.running import drafting
from prefect_digest.running.ahead import preparations
from prefect_digest.running.run import Run
from prefect_digest.sources import collect
from prefect_digest.sources.collect import Found

logger = logging.getLogger(__name__)


class _Articles(Record):
    asked: list[tuple[str, str]]
    articles: list[Item]


@contextmanager
def _step_that_waits(run: Run[Brief], name: str) -> Iterator[trace.Event]:
    with run.step(name) as event, chores.offered(preparations(run.job, is_preview=False)):
        yield event


def search(run: Run[Brief]) -> list[Item]:
    """Ask every source, and return the entries that the job has not seen."""
    if run.job.review:
        return []
    with _step_that_waits(run, "search") as event:
        run.found = run.saved("search", Found, run.id) or collect.search(run.job, run.ledger, run.now)
        run.found.check_some_answered()
        unseen = memory.entries_to_read(run.job, run.ledger, run.found.items)
        if unseen:
            run.save("search", run.found.model_copy(update={"items": unseen}), run.id)
        event.outcome = f"entries: {len(run.found.items)}, unseen: {len(unseen)}"
    return unseen


def read(run: Run[Brief], entries: Sequence[Item]) -> list[Item]:
    """Get each entry's text. What a killed run had read is not fetched again, however long ago that was."""
    with _step_that_waits(run, "read") as event:
        wanted = {(entry.key, entry.revision) for entry in entries}
        before = run.saved("read", _Articles, "") or _Articles(asked=[], articles=[])
        articles = [item for item in before.articles if (item.key, item.revision) in wanted]
        done = set(before.asked)
        if remaining := [entry for entry in entries if (entry.key, entry.revision) not in done]:
            articles += collect.read(run.job, run.ledger, remaining, run.now)
            if not all(entry.text for entry in remaining):
                run.save("read", _Articles(asked=list(wanted), articles=articles), "")
        event.outcome = f"articles: {len(articles)}"
    return articles


def extract(run: Run[Brief], articles: Sequence[Item]) -> Selection:
    """Find what is new. If there is more to say than the waiting draft does, that draft gives way."""
    with _step_that_waits(run, "extract") as event:
        while True:
            selection = _select(run, articles)
            waiting = gate.waiting(run.ledger, run.job.name)
            if waiting and not recipients.unchanged(waiting.recipients, recipients.describe(run.job.deliver)):
                selection = selection.model_copy(update={"has_more": True})
            if waiting and selection.has_more:
                run.take_decision(waiting)
            with run.ledger.writing() as connection:
                if _still_holds(connection, run, selection, waiting):
                    if waiting and selection.has_more:
                        gate.withdraw(connection, waiting, "replaced")
                    break
        event.outcome = f"stories to tell: {len(selection.stories) if selection.has_more else 0}"
        logger.info("%s", event.outcome.capitalize())
    return selection


def selected(job: Brief, ledger: Ledger, articles: Sequence[Item], now: datetime) -> Selection:
    with chores.offered(leads_read_ahead(articles)):
        return memory.select(job, ledger, articles, now)


def _select(run: Run[Brief], articles: Sequence[Item]) -> Selection:
    def select() -> Selection:
        return selected(run.job, run.ledger, articles, run.now)

    if not articles:
        return select()
    with run.ledger.reading() as connection:
        basis = repr(
            (drafts.open_states(connection, run.job.name), [(item.key, item.revision) for item in articles])
        )
    selection = run.once("extract", Selection, hashlib.sha256(basis.encode()).hexdigest(), select)
    with run.ledger.reading() as connection:
        return selection if memory.is_current(connection, run.job.name, selection) else select()


def _still_holds(
    connection: Connection, run: Run[Brief], selection: Selection, waiting: Draft | None
) -> bool:
    """False if a person decided about the waiting draft meanwhile. Otherwise none can until we commit."""
    if waiting and not drafts.change(connection, waiting.id, only_if="waiting", state="waiting"):
        return False
    return memory.is_current(connection, run.job.name, selection)


def compose(
    job: Brief, ledger: Ledger, report_id: str, stories: list[Story], failures: list[Failure], now: datetime
) -> tuple[Report, Message] | None:
    """Write and render the report, if there is anything to say."""
    if job.review:
        from prefect_digest.reports.review import write_review

        report = write_review(job, ledger, report_id, now)
    else:
        report = write(job, ledger, report_id, stories, failures, now) if stories else None
    return (report, render(job, report)) if report else None


def generate(run: Run[Brief], selection: Selection) -> Draft | None:
    """Write the report, and in one transaction record it with all that the run has read."""
    job, ledger = run.job, run.ledger
    with run.step("generate") as event:
        stories = selection.stories if selection.has_more else []
        written = compose(
            job, ledger, run.report_id, stories, run.found.failures if run.found else [], run.now
        )
        draft = drafting.new_draft(run, *written) if written else None
        waiting = gate.waiting(ledger, job.name)
        approvers = drafting.approvers_of(job, draft) if draft else {}
        with ledger.writing() as connection:
            if not draft and not _still_holds(connection, run, selection, waiting):
                # The next run meets these entries again, and judges them by what was decided.
                return None
            if draft and waiting:
                gate.withdraw(connection, waiting, "replaced")
            if run.found:
                collect.record(connection, job.name, run.found)
            if not job.review:
                memory.record(connection, job, selection, written[0] if written else None, run.now)
            runs.drop_checkpoints(connection, job.name)
            if draft:
                drafting.add(connection, run, draft, approvers)
        event.outcome = f"report {draft.id}" if draft else "no report"
        return drafting.with_file(ledger, job, draft) if draft else None
