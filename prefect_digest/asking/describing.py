"""A job in a few lines for the person who confirms it. They hold no secret, which its file may."""

from collections.abc import Sequence
from datetime import datetime

from prefect_digest.asking.proposal import Proposal
from prefect_digest.asking.proposing import reminder_text
from prefect_digest.asking.wording import Wording
from prefect_digest.jobs.agent import Agent
from prefect_digest.jobs.brief import Brief
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.pipeline import Pipeline
from prefect_digest.text import one_line, shorten

_LISTED_LENGTH = 80


def what(job: Job, words: Wording) -> str:
    if (text := reminder_text(job)) is not None:
        return words.say("reminder", what=one_line(text))
    if isinstance(job, Pipeline):
        return words.say("pipeline", what=job.title or ", ".join(step.id for step in job.steps))
    subject = job.goal if isinstance(job, Agent) else job.topic or job.heading
    return words.say(job.kind, what=one_line(subject))


def _schedule(job: Job, words: Wording) -> str:
    given = job.schedule.model_dump(exclude_none=True) if job.schedule else {}
    given |= {"after": job.after} if job.after else {}
    return ", ".join(words.say(key, value=value) for key, value in given.items()) or words.say("unscheduled")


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
    if job.deliver or isinstance(job, Agent):
        lines.append(words.say("unasked" if job.approval == "never" else "asks"))
    if job.owner_channels:
        lines.append(words.say("owner", to="; ".join(channel.label for channel in job.owner_channels)))
    lines.append(words.say("when", schedule=_schedule(job, words), zone=job.timezone))
    if times and proposal.verb in ("create", "change", "resume"):
        lines.append(words.say("next", times="; ".join(words.time(at.astimezone(job.zone)) for at in times)))
    return [*lines, words.say("file", file=proposal.file)]


def in_a_list(job: Job, standing: str, next_time: datetime | None, words: Wording) -> str:
    """`standing` is paused, retired or not deployed, or else empty."""
    upcoming = words.say("next", times=words.time(next_time.astimezone(job.zone))) if next_time else ""
    parts = [shorten(what(job, words), _LISTED_LENGTH), _schedule(job, words)]
    parts.append(words.say(standing) if standing else upcoming)
    return f"{job.name}  {' · '.join(filter(None, parts))}"
