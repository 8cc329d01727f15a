"""The end of a run: its report, and what it leaves for the next one."""

from contextlib import suppress

from sqlalchemy import Connection

from prefect_digest.delivery import alerts, gate
from prefect_digest.jobs.pipeline import Pipeline
from prefect_digest.ledger import progress
from prefect_digest.ledger.progress import Mark
from prefect_digest.pipelines import alerting, report
from prefect_digest.pipelines.alerting import Watch
from prefect_digest.pipelines.board import Board
from prefect_digest.pipelines.past import ALERT, start_of, tidy
from prefect_digest.running import drafting
from prefect_digest.running.run import Run
from prefect_digest.tools.output import Output


class _Overtaken(Exception):
    """A person has decided about a draft whose stories this report would repeat."""


def end(run: Run[Pipeline], board: Board) -> None:
    """Once every step has ended or waits, and any changes that had to be are undone."""
    # Those of a run that goes on are in its report, and must read the same there to be listed once.
    run.failures[:0] = board.failures if board.with_status("failed") else report.failures_of(board)
    if board.with_status("failed"):
        run.error = "; ".join(f"{each.source}: {each.error}" for each in run.failures)
    if board.with_status("failed", "rejected"):
        run.deferred_to = None
        if waiting := run.waiting:
            with run.ledger.writing() as connection:
                gate.withdraw(connection, waiting, "replaced")
    # Saved first, so that even a run whose report fails leaves its good outputs.
    with run.ledger.writing() as connection:
        progress.save(connection, [*_marks(board, None), *_first_windows(board)])
    try:
        if not board.with_status("failed", "rejected", "waiting"):
            _watch_steps(run, board)
            _report(run, board, alerting.watch(board))
    finally:
        steps = run.job.steps
        untried = (start_of(step.id) for step in steps if not board.past.success(step.id, step.tool))
        tidy(
            run,
            {*board.graph.steps, *untried},
            {step.id for step in steps if step.on_failure == "use_last_good"},
        )


def _report(run: Run[Pipeline], board: Board, watch: Watch | None) -> None:
    while True:
        with suppress(_Overtaken):
            return _draft(run, board, watch)


def _draft(run: Run[Pipeline], board: Board, watch: Watch | None) -> None:
    news = report.news_of(board)
    written = report.compose(board, run.report_id, watch, news)
    run.failures += news.gathered.found.failures if news else []

    def with_draft(connection: Connection) -> None:
        if news and not news.record(connection, written):
            raise _Overtaken
        progress.save(connection, _marks(board, written.id, watch))

    marks = []
    if report.says_something(written):
        if drafting.propose(run, written, report.basis_of(run.job, written), also=with_draft):
            return
    elif not (watch and watch.holds is None):  # Such a run cannot tell that a waiting alert is out of date.
        drafting.withdraw_earlier(run)
        marks = _marks(board, "", watch)
    with run.ledger.writing() as connection:
        if news:
            news.record(connection, None)
        progress.save(connection, marks)


def _marks(board: Board, report_id: str | None, watch: Watch | None = None) -> list[Mark]:
    through = board.went_through() if report_id is not None else set()
    marks = [
        board.past.mark_of(entry, report_id if entry.key in through else None)
        for entry in board.with_status("completed")
        if entry.key in through or board.graph.steps[entry.key].on_failure == "use_last_good"
    ]
    if watch and watch.is_change:
        state = Output(summary="", values={"holds": watch.holds})
        marks.append(
            Mark(
                job=board.job.name,
                run_id=board.run_id,
                at=board.now,
                step=ALERT,
                report=report_id,
                output=state,
            )
        )
    return marks


def _first_windows(board: Board) -> list[Mark]:
    at, nothing = board.now - board.job.lookback, Output(summary="")
    return [
        Mark(
            job=board.job.name,
            run_id=board.run_id,
            step=start_of(step.id),
            tool=step.tool,
            at=at,
            report="",
            output=nothing,
        )
        for step in board.job.steps
        if step.uses_window and not board.window_mark(step)
    ]


def _watch_steps(run: Run[Pipeline], board: Board) -> None:
    """A step that runs keep going on without is a fault for the owner, as a brief's dead source is."""
    tried = (entry for entry in board.entries.values() if entry.output or entry.failure)
    seen = {f"step:{entry.key}": entry.failure or None for entry in tried}
    alerts.watch(run.ledger, run.job, run.id, seen, run.clock(), run.link)
