"""Putting a session's end on its run's record, and drafting its report."""

from prefect_digest.agents import carrying, novelty
from prefect_digest.agents.ending import Ending
from prefect_digest.agents.session import Session
from prefect_digest.agents.transcript import fingerprint
from prefect_digest.agents.verdict import Verdict, judge, stopped
from prefect_digest.delivery import gate
from prefect_digest.jobs.agent import Agent
from prefect_digest.ledger import agent_turns, progress
from prefect_digest.ledger.progress import Mark
from prefect_digest.records import Report
from prefect_digest.reports.rendering import render
from prefect_digest.running import drafting
from prefect_digest.running.outputs import prune
from prefect_digest.running.results import result_of
from prefect_digest.running.run import Run
from prefect_digest.text import one_line, shorten
from prefect_digest.tools.output import Output


def settle(run: Run[Agent], session: Session) -> None:
    halt = session.halt
    run.failures += session.model_failures
    if halt is None:
        _ended(run, session)
    elif halt.kind == "wait":
        run.outcome, run.wakes_at = "waiting", halt.until
    elif halt.kind == "superseded":
        run.outcome = "superseded"
    elif halt.kind != "gate":
        _take(run, stopped(halt))
        session.stage.note("outcome", f"failure: {halt.reason}")
    prune(run.ledger, run.job.name, carrying.drop_spent(run.ledger, run.job.name))
    waiting = gate.waiting(run.ledger, run.job.name)
    with run.ledger.writing() as connection:
        agent_turns.drop_old(connection, run.job.name, [run.id, *([waiting.run_id] if waiting else [])])


def _take(run: Run[Agent], verdict: Verdict) -> None:
    run.outcome, run.error = verdict.outcome, verdict.error
    run.failures += verdict.failures


def _ended(run: Run[Agent], session: Session) -> None:
    drafted = run.draft
    unsent = "" if drafted else _unsent_message(run)
    verdict = judge(session, run.report_id, bool(unsent))
    _take(run, verdict)
    if drafted:
        run.outcome = drafted.report.outcome
        return
    ending = Ending.model_validate(session.transcript.ending)
    claimed = ending.outcome
    differs = f" (the model said {claimed or 'none'})" if claimed != verdict.outcome else ""
    session.stage.note("outcome", verdict.outcome + differs)
    if ending.note:
        session.stage.note("the model's note", shorten(one_line(ending.note), 1000))
    if verdict.is_repeat:
        session.stage.note("no report", "readers have had all that it would say")
    report = verdict.report
    goes_out = report and not report.file_only
    marks = _marks(run, session, verdict, run.report_id if goes_out else unsent)
    if report:
        failed = f"{report.claims_replaced} replaced, {report.claims_dropped} left out"
        session.stage.note("claim check", f"{report.claims_passed} passed, {failed}")
    if report and goes_out:
        said = [story.id for story in report.stories], [(each.rows, each.text) for each in report.exhibits]
        basis = fingerprint(said, report.outcome)
        drafting.propose(run, report, basis, also=lambda connection: progress.save(connection, marks))
        return
    # An earlier draft that waits may yet expire, and its rows must then be read again.
    if not gate.waiting(run.ledger, run.job.name):
        with run.ledger.writing() as connection:
            progress.save(connection, marks)
    if report:
        _file(run, report)


def _unsent_message(run: Run[Agent]) -> str:
    """The id of a message of this run that is not known to have arrived, if there is one."""
    for draft in run.drafts:
        if any(each.outcome != "sent" for each in result_of(run.ledger, draft).deliveries):
            return draft.id
    return ""


def _marks(run: Run[Agent], session: Session, verdict: Verdict, report: str) -> list[Mark]:
    """They count once readers have that report."""
    if verdict.outcome == "failure":
        return []
    outputs = _cursors(session) if verdict.is_through else {}
    if verdict.told or carrying.TOLD in session.carried:
        outputs = {carrying.TOLD: novelty.as_output(verdict.told)} | outputs
    known = {"job": run.job.name, "run_id": run.id, "at": run.now, "report": report}
    return [Mark(step=subject, output=output, **known) for subject, output in outputs.items()]


def _cursors(session: Session) -> dict[str, Output]:
    """Of calls that searched one log in different ways, the one that got least far, so no line is missed."""
    done = (step for step in session.transcript.steps if step.status == "completed")
    latest = {(step.subject, step.call): step for step in done}
    outputs = {}
    for step in sorted(latest.values(), key=lambda step: -step.place):
        output = session.output(step.key)
        if output and (output.cursor is not None or (step.tool == "compare" and output.files)):
            outputs[step.subject] = output
    return outputs


def _file(run: Run[Agent], report: Report) -> None:
    """It goes to nobody, so it must not displace an earlier run's message that still waits."""
    draft = drafting.new_draft(run, report, render(run.job, report))
    gate.add_approved(run.ledger, run.job, draft)
    drafting.with_file(run.ledger, run.job, draft)
