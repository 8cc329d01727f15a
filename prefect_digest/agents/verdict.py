"""A run's outcome: what the model said, held against the record."""

from dataclasses import dataclass, field

from prefect_digest.agents import novelty, reporting
from prefect_digest.agents.citing import Evidence
from prefect_digest.agents.ending import Ending, Outcome
from prefect_digest.agents.offers import FINISH, READ_RESULT
from prefect_digest.agents.session import Halt, Session
from prefect_digest.agents.transcript import Step, fingerprint
from prefect_digest.memory.words import terms
from prefect_digest.records import Failure, Report
from prefect_digest.text import one_line, shorten

# These show nothing of the world that the goal is about.
_INWARD = {"now", "recall", READ_RESULT, "wait", "check_again", "remember"}
_LONGEST_NOTE = 300


@dataclass
class Verdict:
    outcome: Outcome
    failures: list[Failure] = field(default_factory=list)
    error: str | None = None
    """Why the run failed. The job's owner is sent this unapproved, so it holds none of the model's words."""
    report: Report | None = None
    told: list[novelty.Fact] = field(default_factory=list)
    """What readers will know, once they have the report."""
    is_repeat: bool = False
    """Its report was not written, since it held nothing new."""
    is_through: bool = False
    """It has dealt with what it read, so the next run may read on from there."""


def stopped(halt: Halt) -> Verdict:
    """Of a run that hit a limit, or that no model answered. It has no report."""
    error = f"the agent was stopped: {halt.reason}" if halt.kind == "limit" else halt.reason
    return Verdict("failure", [Failure(source=halt.kind, error=error)], error)


def unresolved(steps: list[Step]) -> list[Step]:
    """The calls that did not work and that no other made good, each once."""
    wanting: dict[str, Step] = {}
    done: set[str] = set()
    for step in steps:
        if step.status == "completed":
            done.add(step.call)
            wanting = {target: each for target, each in wanting.items() if not _makes_good(step, each)}
        elif step.name not in (FINISH, READ_RESULT) and not (step.status == "refused" and step.call in done):
            earlier = wanting.get(_target(step))
            wanting[_target(step)] = earlier if earlier and step.status == "refused" else step
    return list(wanting.values())


def _makes_good(later: Step, step: Step) -> bool:
    if step.status == "refused":
        return later.name == step.name or not step.has_effect
    return step.status == "failed" and _target(later) == _target(step)


def _target(step: Step) -> str:
    """A mended query makes good a wrong one. Another page or another change does not."""
    return step.call if step.has_effect else fingerprint(step.name, step.arguments.get("url"))


def judge(session: Session, report_id: str, is_unsent: bool = False) -> Verdict:
    """Of a run that the model has ended. `is_unsent`: one of its messages is not known to have arrived."""
    job, steps = session.job, session.transcript.steps
    ending = Ending.model_validate(session.transcript.ending)
    wanting = unresolved(steps)
    failures = [Failure(source=step.key, error=_note(session, step)) for step in wanting]
    done = [step for step in steps if step.status == "completed" and step.tool not in _INWARD]
    was_rejected = any(step.status == "rejected" for step in wanting)
    has_acted = was_rejected or any(step.has_effect for step in done)
    said = shorten(one_line(ending.note), _LONGEST_NOTE)
    words = f" It said: {said}" if said else ""

    def failure(error: str) -> Verdict:
        # A person's no is not a fault for the owner to hear of.
        named = [*failures, Failure(source="agent", error=f"{error}.{words}")]
        return Verdict("failure", named, None if was_rejected else error)

    if ending.outcome == "failure":
        return failure("the agent could not reach its goal")
    if not has_acted and any(step.has_effect for step in wanting):
        return failure("what the agent tried to change or send was not done")
    if not has_acted and not done and any(step.tool not in _INWARD for step in wanting):
        return failure("none of the agent's calls worked")

    # With no message beside it, a report on file would make the run look delivered.
    kept_quiet = job.speaks and (ending.outcome is None or bool(job.deliver and not has_acted))
    is_silent = ending.outcome == "nothing_to_report" or kept_quiet
    evidence = Evidence(session)
    report, dropped, facts = (
        reporting.Written() if is_silent else reporting.write(evidence, ending, report_id)
    )
    if ending.outcome is None and not (has_acted or report or (job.speaks and done and said)):
        return failure("the model gave no outcome, and nothing that could be checked")
    if dropped and not (has_acted or report):
        return failure("nothing that the agent read supports any of its claims")
    outcome = ending.outcome or ("success" if has_acted or report else "nothing_to_report")
    told = novelty.still_told(evidence, session.carried)
    is_repeat = bool(report and job.only_new and not job.speaks and set(facts) <= set(told))
    if is_repeat:
        report, outcome = None, outcome if has_acted or outcome == "partial" else "nothing_to_report"
    doubts = {
        f"claims left out as unsupported: {dropped}": dropped and (ending.outcome or not has_acted),
        f"it reached only a part of its goal.{words}": outcome == "partial",
        "it says that it succeeded, but it made no call": outcome == "success" and job.tools and not steps,
    }
    failures += [Failure(source="agent", error=doubt) for doubt, holds in doubts.items() if holds]
    outcome = "partial" if failures or is_unsent else outcome
    if report:
        shown = [
            Failure(source=step.name, error=_for_readers(session, step)) for step in wanting if step.tool
        ]
        report = report.model_copy(update={"outcome": outcome, "failures": shown, "file_only": job.speaks})
    is_through = not any(step.has_effect for step in wanting) and (
        ending.outcome != "partial" or bool(report or has_acted)
    )
    told += () if job.speaks else facts
    return Verdict(outcome, failures, None, report, told, is_repeat, is_through)


def _note(session: Session, step: Step) -> str:
    entry = session.stage.entry(step.key)
    return shorten(one_line(entry.note), _LONGEST_NOTE) if entry else step.status


def _for_readers(session: Session, step: Step) -> str:
    """An error may repeat the model's arguments, which nothing has checked."""
    note = _note(session, step)
    repeated = set(terms(" ".join(map(str, step.arguments.values())))) & set(terms(note))
    return note if step.status == "failed" and len(repeated) < 3 else step.status
