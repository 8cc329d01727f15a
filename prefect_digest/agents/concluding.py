"""Putting a session's end on its run's record, and drafting its report."""

from prefect_digest.agents.ending import Ending
from prefect_digest.agents.session import Session
from prefect_digest.agents.transcript import fingerprint
from prefect_digest.agents.verdict import Verdict, judge, stopped
from prefect_digest.delivery import gate
from prefect_digest.jobs.agent import Agent
from prefect_digest.ledger import agent_turns
from prefect_digest.records import Report
from prefect_digest.reports.markup import one_line, shorten
from prefect_digest.reports.rendering import render
from prefect_digest.running import drafting
from prefect_digest.running.outputs import prune
from prefect_digest.running.results import Delivery, result_of
from prefect_digest.running.run import Run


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
    prune(run.ledger, run.job.name)
    waiting = gate.waiting(run.ledger, run.job.name)
    with run.ledger.writing() as connection:
        agent_turns.drop_old(connection, run.job.name, [run.id, *([waiting.run_id] if waiting else [])])


def _take(run: Run[Agent], verdict: Verdict) -> None:
    run.outcome, run.error = verdict.outcome, verdict.error
    run.failures += verdict.failures


def _ended(run: Run[Agent], session: Session) -> None:
    drafted = run.draft
    is_unsent = not drafted and any(each.outcome != "sent" for each in _own_deliveries(run))
    verdict = judge(session, run.report_id, is_unsent)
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
    if report := verdict.report:
        failed = f"{report.claims_replaced} replaced, {report.claims_dropped} left out"
        session.stage.note("claim check", f"{report.claims_passed} passed, {failed}")
        _draft(run, report)


def _own_deliveries(run: Run[Agent]) -> list[Delivery]:
    return [delivery for draft in run.drafts for delivery in result_of(run.ledger, draft).deliveries]


def _draft(run: Run[Agent], report: Report) -> None:
    if not report.file_only:
        said = [story.id for story in report.stories], [(each.rows, each.text) for each in report.exhibits]
        drafting.propose(run, report, fingerprint(said, report.outcome))
        return
    # It goes to nobody, so it must not displace an earlier run's message that still waits.
    draft = drafting.new_draft(run, report, render(run.job, report))
    gate.add_approved(run.ledger, run.job, draft)
    drafting.with_file(run.ledger, run.job, draft)
