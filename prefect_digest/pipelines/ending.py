"""The end of a run: its report, and what it leaves for the next one."""

from sqlalchemy import Connection

from prefect_digest.delivery import alerts, gate
from prefect_digest.jobs.pipeline import Pipeline
from prefect_digest.ledger import progress
from prefect_digest.ledger.progress import Mark
from prefect_digest.pipelines import alerting, report
from prefect_digest.pipelines.alerting import Watch
from prefect_digest.pipelines.board import Board
from prefect_digest.pipelines.past import ALERT, Past
from prefect_digest.records import Report
from prefect_digest.running import drafting
from prefect_digest.running.outputs import prune
from prefect_digest.running.run import Run
from prefect_digest.tools.output import Output


def end(run: Run[Pipeline], board: Board) -> None:
    """Once every step has ended or waits, and any changes that had to be are undone."""
    run.failures[:0] = board.failures
    failed = board.with_status("failed")
    if failed:
        run.error = "; ".join(f"{each.source}: {each.error}" for each in run.failures)
    if failed or board.with_status("rejected"):
        if waiting := run.waiting:
            with run.ledger.writing() as connection:
                gate.withdraw(connection, waiting, "replaced")
        run.deferred_to = None
    if failed or board.with_status("rejected", "waiting"):
        _save(run, _marks(board, None))
    else:
        _report(run, board)
    _watch_steps(run, board)
    _tidy(run)


def _report(run: Run[Pipeline], board: Board) -> None:
    watch = alerting.watch(board)
    if watch and watch.holds is None:
        _save(run, _marks(board, None if board.failures else ""))
        return
    exhibits = report.exhibits(board) if watch is None or watch.alert else []
    written = Report(
        id=run.report_id,
        job=run.job.name,
        created=run.now,
        stories=[],
        exhibits=exhibits,
        failures=board.failures,
        alert=watch.alert if watch else None,
        condition=run.job.send_when or "",
    )
    if not (written.exhibits or written.alert):
        drafting.withdraw_earlier(run)
        _save(run, _marks(board, "", watch))
        return

    def also(connection: Connection) -> None:
        progress.save(connection, _marks(board, written.id, watch))

    if drafting.propose(run, written, report.basis_of(board, written), also=also) is None:
        _save(run, _marks(board, None))


def _marks(board: Board, report_id: str | None, watch: Watch | None = None) -> list[Mark]:
    ours = {"job": board.job.name, "run_id": board.run_id, "at": board.now}
    through = board.went_through() if report_id is not None else set()
    marks = []
    for entry in board.with_status("completed"):
        step, output = board.graph.steps[entry.key], entry.output
        if output and (step.id in through or step.on_failure == "use_last_good"):
            if output.cursor is None and (previous := board.past.previous(step)):
                output = output.model_copy(update={"cursor": previous.cursor})
            counts_with = report_id if step.id in through else None
            marks.append(Mark(**ours, step=step.id, tool=step.tool, report=counts_with, output=output))
    if watch and watch.is_change:
        state = Output(summary="", values={"holds": watch.holds})
        marks.append(Mark(**ours, step=ALERT, report=report_id, output=state))
    return marks


def _save(run: Run[Pipeline], marks: list[Mark]) -> None:
    with run.ledger.writing() as connection:
        progress.save(connection, marks)


def _watch_steps(run: Run[Pipeline], board: Board) -> None:
    """A step that runs keep going on without is a fault for the owner, as a brief's dead source is."""
    tried = [
        entry for entry in board.with_status("completed", "skipped", "stale") if entry.output or entry.failure
    ]
    seen = {f"step:{entry.key}": entry.failure or None for entry in tried}
    if not (run.error or board.with_status("waiting")):
        alerts.watch(run.ledger, run.job, run.id, seen, run.clock(), run.link)


def _tidy(run: Run[Pipeline]) -> None:
    with run.ledger.writing() as connection:
        marks = progress.of_job(connection, run.job.name)
        spent = Past(marks, run.now).needless(run.job.steps)
        progress.delete(connection, spent)
    gone = {(mark.run_id, mark.step) for mark in spent}
    prune(run.ledger, run.job.name, [mark.output for mark in marks if (mark.run_id, mark.step) not in gone])
