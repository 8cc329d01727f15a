"""A job in a few lines for the person who confirms it. They hold no secret, which its file may."""

from collections.abc import Sequence
from datetime import datetime

from prefect_digest.asking.project import Project
from prefect_digest.asking.proposal import Proposal
from prefect_digest.asking.proposing import reminder_text
from prefect_digest.asking.wording import Wording
from prefect_digest.jobs.agent import Agent
from prefect_digest.jobs.brief import Brief
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.pipeline import Pipeline
from prefect_digest.text import one_line, shorten

_LISTED_LENGTH = 80
_ROOM_FOR_JOBS = 12_000


def what(job: Job, words: Wording) -> str:
    if (text := reminder_text(job)) is not None:
        return words.say("reminder", what=one_line(text))
    if isinstance(job, Pipeline):
        return words.say("pipeline", what=job.title or ", ".join(step.id for step in job.steps))
    subject = job.goal if isinstance(job, Agent) else job.topic or job.heading
    return words.say(job.kind, what=one_line(subject))


def _given(job: Job) -> dict[str, object]:
    given = job.schedule.model_dump(exclude_none=True) if job.schedule else {}
    return given | ({"after": job.after} if job.after else {})


def _schedule(job: Job, words: Wording) -> str:
    said = [words.say(key, value=value) for key, value in _given(job).items()]
    return ", ".join(said) or words.say("unscheduled")


def _approval(job: Job) -> str:
    """A job written by hand may skip approval by a confidence rule, or for one step or tool."""
    if job.approval == "never":
        return "unasked"
    uses = job.steps if isinstance(job, Pipeline) else job.tools if isinstance(job, Agent) else []
    has_exceptions = job.approval not in (None, "always") or any(use.approval == "never" for use in uses)
    return "partly unasked" if has_exceptions else "asks"


def details(proposal: Proposal, times: Sequence[datetime], words: Wording) -> list[str]:
    job = proposal.job
    lines = [what(job, words)]
    if isinstance(job, Brief) and not job.review:
        lines.append(words.say("sources", sources="; ".join(each.label for each in job.sources_or_default())))
    if isinstance(job, Agent):
        lines.append(words.say("tools", tools=", ".join(entry.name or entry.tool for entry in job.tools)))
    if job.model:
        lines.append(words.say("model", model=", ".join(job.model)))
    to = "; ".join(channel.label for channel in job.deliver)
    lines.append(words.say("to", to=to) if to else words.say("nowhere"))
    if proposal.verb == "do_now":
        return lines
    if not to and proposal.verb == "create":
        lines.append(words.say("add a channel"))
    if job.deliver or isinstance(job, Agent):
        lines.append(words.say(_approval(job)))
    if job.owner_channels:
        lines.append(words.say("owner", to="; ".join(channel.label for channel in job.owner_channels)))
    lines.append(words.say("when", schedule=_schedule(job, words), zone=job.timezone))
    if times and proposal.verb in ("create", "change", "resume"):
        lines.append(words.say("next", times="; ".join(words.time(at.astimezone(job.zone)) for at in times)))
    return [*lines, words.say("file", file=proposal.file)]


def for_the_model(project: Project) -> list[str]:
    """Enough to tell which job is meant, and to change part of it. Long texts are cut as room runs out."""
    lines, words, room = [], Wording(""), _ROOM_FOR_JOBS
    for name, (_, job) in project.jobs.items():
        when = ", ".join(f"{key} {value}" for key, value in _given(job).items()) or "no schedule"
        to = "; ".join(project.channels_of(name)) or "no channel"
        text = shorten(what(job, words), max(room // 2, _LISTED_LENGTH))
        lines.append(f"- {name}: {text} | {when} ({job.timezone}) | to {to}")
        if (room := room - len(lines[-1])) < 0:
            return [*lines, "list_jobs gives any others."]
    return lines


def in_a_list(job: Job, standing: str, next_time: datetime | None, words: Wording) -> str:
    """`standing` is paused, retired or not deployed, or else empty."""
    upcoming = words.say("next", times=words.time(next_time.astimezone(job.zone))) if next_time else ""
    parts = [shorten(what(job, words), _LISTED_LENGTH), _schedule(job, words)]
    parts.append(words.say(standing) if standing else upcoming)
    return f"{job.name}  {' · '.join(filter(None, parts))}"
