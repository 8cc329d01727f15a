"""A run's outcome and report: what the model said, held against the record."""

from dataclasses import dataclass, field
from itertools import groupby

from prefect_digest.agents.citing import Evidence, Passage
from prefect_digest.agents.ending import Ending, Outcome
from prefect_digest.agents.offers import FINISH
from prefect_digest.agents.session import Halt, Session
from prefect_digest.agents.transcript import Step, fingerprint
from prefect_digest.memory.words import terms
from prefect_digest.records import Claim, Exhibit, Failure, Report, Story
from prefect_digest.reports.markup import one_line, shorten
from prefect_digest.tools.exhibits import exhibit_of

AGENT = "agent"
# Having these shows nothing of the world that the goal is about.
_INWARD = {"now", "recall", "read_result", "wait", "check_again", "remember"}


@dataclass
class Verdict:
    outcome: Outcome
    failures: list[Failure] = field(default_factory=list)
    error: str | None = None
    """Why the run failed. The job's owner is sent this unapproved, so it holds none of the model's words."""
    report: Report | None = None


def stopped(halt: Halt) -> Verdict:
    """Of a run that hit a limit, or that no model answered. It has no report."""
    error = f"the agent was stopped: {halt.reason}" if halt.kind == "limit" else halt.reason
    return Verdict("failure", [Failure(source=halt.kind, error=error)], error)


def unresolved(steps: list[Step]) -> list[Step]:
    """The calls that did not work, and that no later one made good."""
    completed = [(place, step) for place, step in enumerate(steps) if step.status == "completed"]

    def is_made_good(at: int, step: Step) -> bool:
        if step.status == "refused":
            return not step.has_effect or any(other.name == step.name for _, other in completed)
        return step.status == "failed" and any(
            place > at and _target(other) == _target(step) for place, other in completed
        )

    wanting = (
        step for at, step in enumerate(steps) if step.status != "completed" and not is_made_good(at, step)
    )
    was_rejected = {step.call for step in steps if step.status == "rejected"}
    return list(
        {
            _target(step): step
            for step in wanting
            if step.status != "refused" or step.call not in was_rejected
        }.values()
    )


def _target(step: Step) -> str:
    """A mended query makes good a wrong one. Another page or another change does not."""
    return step.call if step.has_effect else fingerprint(step.name, step.arguments.get("url"))


def judge(session: Session, report_id: str, is_unsent: bool = False) -> Verdict:
    """Of a run that the model has ended. `is_unsent`: one of its messages is not known to have arrived."""
    ending = Ending.model_validate(session.transcript.ending)
    steps = [step for step in session.transcript.steps if step.name != FINISH]
    wanting = unresolved(steps)
    failures = [Failure(source=step.key, error=_note(session, step)) for step in wanting]
    done = [step for step in steps if step.status == "completed" and step.tool not in _INWARD]
    acted = any(step.has_effect for step in done)
    was_rejected = any(step.status == "rejected" for step in wanting)
    note = shorten(one_line(ending.note), 300)

    if ending.outcome == "failure":
        said = [Failure(source=AGENT, error=f"it says that it failed: {note or 'no reason given'}")]
        return Verdict(
            "failure", failures + said, None if was_rejected else "the agent could not reach its goal"
        )
    if not was_rejected and not acted:
        if any(step.has_effect for step in wanting):
            return Verdict("failure", failures, "what the agent tried to change or send was not done")
        if not done and any(step.tool not in _INWARD for step in wanting):
            return Verdict("failure", failures, "each of the agent's calls failed")

    speaks = any(offer.tool.name == "send_message" for offer in session.offers.values())
    report, dropped = None, 0
    if ending.outcome != "nothing_to_report" and not (ending.outcome is None and speaks):
        report, dropped = _report(session, ending, report_id)
    outcome = ending.outcome
    if outcome is None:
        if not (acted or report or was_rejected or (speaks and done and note)):
            said = [Failure(source=AGENT, error=f"its last words: {note}")] if note else []
            return Verdict(
                "failure", failures + said, "the model gave no outcome, and nothing that could be checked"
            )
        outcome = "success" if acted or report or was_rejected else "nothing_to_report"
    elif dropped:
        failures.append(Failure(source=AGENT, error=f"claims left out as unsupported: {dropped}"))
    elif outcome == "partial":
        failures.append(
            Failure(source=AGENT, error=f"it says that it did only a part: {note or 'no reason given'}")
        )
    if outcome == "success" and not (done or report or dropped) and not steps and _has_tools(session):
        failures.append(Failure(source=AGENT, error="it says that it succeeded, but it made no call"))
    if failures or is_unsent:
        outcome = "partial"
    if report:
        shown = [
            Failure(source=step.name, error=_for_readers(session, step)) for step in wanting if step.tool
        ]
        report = report.model_copy(update={"outcome": outcome, "failures": shown, "file_only": speaks})
    return Verdict(outcome, failures, report=report)


def _has_tools(session: Session) -> bool:
    return bool(session.job.tools)


def _note(session: Session, step: Step) -> str:
    entry = session.stage.entry(step.key)
    return shorten(one_line(entry.note), 300) if entry else step.status


def _for_readers(session: Session, step: Step) -> str:
    """An error may repeat the model's arguments, which nothing has checked."""
    note = _note(session, step)
    given = {word for value in step.arguments.values() for word in _words(str(value))}
    return step.status if step.status != "failed" or len(given & _words(note)) > 2 else note


def _words(text: str) -> set[str]:
    return set(terms(text))


def _report(session: Session, ending: Ending, report_id: str) -> tuple[Report | None, int]:
    """The report, if anything is left to say, and how many claims were dropped."""
    evidence = Evidence(session)
    kept: dict[Claim, Passage] = {}
    passed = dropped = 0
    for statement in ending.claims:
        text = one_line(statement.text)
        judged = evidence.judge(text, statement.source, statement.quote)
        passed += not judged.fault
        dropped += judged.passage is None
        if passage := judged.passage:
            kept[passage.claim(passage.text if judged.fault else text)] = passage
    exhibits = _exhibits(session, evidence, ending.tables)
    if not kept and not exhibits:
        return None, dropped
    order = list(dict.fromkeys((passage.item.url, passage.item.title) for passage in kept.values()))

    def place(claim: Claim) -> int:
        return order.index((kept[claim].item.url, kept[claim].item.title))

    stories = []
    for _, group in groupby(sorted(kept, key=place), key=place):
        claims = list(group)
        item = kept[claims[0]].item
        id = fingerprint(item.url, item.title, sorted(claim.quote for claim in claims))
        stories.append(Story(id=id, title=item.title, items=[item], featured=True, claims=claims))
    failed = {failure.source for failure in session.model_failures}
    report = Report(
        id=report_id,
        job=session.job.name,
        created=session.stage.clock(),
        stories=stories,
        exhibits=exhibits,
        writer=next((name for name in session.job.model if name not in failed), ""),
        model_failures=session.model_failures,
        claims_passed=passed,
        claims_replaced=len(ending.claims) - passed,
    )
    return report, dropped


def _exhibits(session: Session, evidence: Evidence, wanted: list[str]) -> list[Exhibit]:
    """The charts that the run drew, and the tables that the model chose."""
    found = []
    for step in session.transcript.steps:
        is_wanted = step.key in wanted and step.key in evidence.sources
        output = session.output(step.key) if is_wanted or step.tool == "chart" else None
        if output is None or not (output.exhibits or output.table):
            continue
        title = step.name.replace("_", " ").capitalize()
        for exhibit in (
            output.exhibits or [exhibit_of(session.reading(), output.table, title)]
            if output.table
            else output.exhibits
        ):
            if not evidence.is_own(step.key, f"{exhibit.text} {exhibit.columns} {exhibit.rows}"):
                found.append(exhibit.model_copy(update={"step": step.key, "title": title}))
    return found
