"""What a model may ask for. The docstrings are what it reads."""

from datetime import datetime, timedelta, tzinfo
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prefect_digest.jobs.fields import Duration, TimeZone, as_list
from prefect_digest.jobs.schedule import Schedule, in_zone, parse_moment
from prefect_digest.jobs.spec import Spec

SHORTEST_INTERVAL = timedelta(minutes=1)


def _plain(text: str) -> str:
    """In a job file these would be filled in, with a secret or a value."""
    if "${" in text or "{{" in text:
        raise ValueError("it may not hold '${' or '{{'")
    return text


Words = Annotated[str, Field(min_length=1, max_length=4000), AfterValidator(_plain)]
Names = Annotated[list[Words], BeforeValidator(as_list), Field(max_length=50)]


class When(Spec):
    """Give exactly one of after, at, every and cron."""

    after: Duration | None = None
    """Once, this long from now, such as 1m or 2h."""
    at: Annotated[datetime, BeforeValidator(parse_moment)] | None = None
    """Once, at this local time, such as 2027-03-01T09:00."""
    every: Duration | None = None
    """Again and again at this interval, such as 30m. For times of day use cron."""
    cron: str | None = None
    """Minute, hour, day, month and weekday in local time: weekdays at 9 is '0 9 * * 1-5'."""
    timezone: TimeZone | None = None
    """Only if the user names another, such as America/New_York. Then give the time as they said it."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, written: Any) -> Any:
        return (
            {key: value or None for key, value in written.items()} if isinstance(written, dict) else written
        )

    @model_validator(mode="after")
    def _just_one(self) -> Self:
        if [self.after, self.at, self.every, self.cron].count(None) != 3:
            raise ValueError("give exactly one of after, at, every and cron")
        if self.every and self.every < SHORTEST_INTERVAL:
            raise ValueError("every must be at least 1m")
        if self.cron:
            Schedule(cron=self.cron)
        return self

    def schedule(self, now: datetime, zone: tzinfo) -> dict[str, str]:
        """As a job file in this zone has it."""
        once = now + self.after if self.after else self.at and in_zone(self.at, zone)
        if not once:
            return self.model_dump(exclude_none=True, exclude={"timezone"})
        if once <= now:
            raise ValueError(f"that time has passed; it is now {now.astimezone(zone):%Y-%m-%dT%H:%M}")
        return {"at": once.astimezone(zone).isoformat(timespec="seconds")}


class Request(Spec):
    pass


class NewJob(Request):
    name: Annotated[Words, Field(max_length=60)]
    """A few words, such as drink-water."""
    channels: Names = []
    """Where to send, by the names of channels that are set up."""
    language: str | None = None
    """Of what it sends, such as en or zh. Left out: the user's."""


class Remind(NewJob):
    """Send a fixed text later, once or regularly. Prefer this whenever nothing has to be looked up."""

    when: When
    text: Words
    """The reminder itself, with no word on when: 'Drink water', not 'In a minute, remind me to drink'."""


class Brief(NewJob):
    """Report what is new on a topic or at some addresses, with sources. Prefer this to an agent."""

    when: When | None = None
    """Left out: once, right now."""
    topic: Words | None = None
    """The subject alone, with no word on when or where to send."""
    feeds: Names = []
    """Feeds or news sites, only if the user gave their addresses."""
    watch: Names = []
    """Pages whose changes to report, only if the user gave their addresses."""

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if not (self.topic or self.feeds or self.watch):
            raise ValueError("give a topic, feeds or pages to watch")
        return self


class Agent(NewJob):
    """Work that needs judgement or tools, such as checking something and speaking only if it is wrong."""

    when: When | None = None
    """Left out: once, right now."""
    goal: Words
    """What to do in one run, complete in itself, with no word on its schedule."""
    tools: Annotated[Names, Field(min_length=1)]
    """The fewest that will do, from those that are set up."""


class OnJob(Request):
    job: str
    """Its id."""


class ChangeJob(OnJob):
    """Change an existing job. Give only what changes."""

    when: When | None = None
    what: Words | None = None
    """Its whole new text, topic or goal."""
    channels: Names | None = None
    """All that it is to have, with those that it keeps."""
    language: str | None = None


class ManageJob(OnJob):
    """Pause, resume or delete an existing job, or run it once right now."""

    action: Literal["pause", "resume", "delete", "run_now"]


class ListJobs(Request):
    """Show the user their jobs, with which are paused and when each runs next."""


class Reply(Request):
    """Answer the user, ask what is unclear, or say what cannot be done. It changes nothing."""

    text: str


REQUESTS: dict[str, type[Request]] = {
    "remind": Remind,
    "brief": Brief,
    "agent": Agent,
    "change_job": ChangeJob,
    "manage_job": ManageJob,
    "list_jobs": ListJobs,
    "reply": Reply,
}
