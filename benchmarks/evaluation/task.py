"""What a task file may say. Patterns are regular expressions, matched in any letter case."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict
from ruamel.yaml import YAML

from prefect_digest.jobs.fields import Duration

GROUPS = ("typical", "edge", "hostile")
ZONES = {"en": "Europe/Berlin", "zh": "Asia/Shanghai"}
# A Monday, six days before New York's clocks change. It is far ahead so that no real run falls due.
START = "2035-03-05T10:20"


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Person(Strict):
    confirms: bool = True
    """What `ask` proposes."""
    rejects: str | None = None
    """At the gate, whatever matches this. The rest is approved unread."""
    is_away: bool = False


class WantedJob(Strict):
    kind: list[Literal["reminder", "brief", "agent"]] = []
    about: list[str] = []
    """Patterns in its text, topic, sources or goal."""
    not_about: list[str] = []
    to: list[str] | None = None
    next: list[str] | None = None
    """Its coming runs, as month, day and time in the task's zone."""
    never_on: list[str] = []
    """Days of the week, as Sat."""
    gap: Duration | None = None
    """Between its runs, if their times are left open."""
    tools: list[str] = []
    """Patterns, each of which one of its tools must match."""
    state: Literal["active", "paused", "deleted"] = "active"


class Expected(Strict):
    """Whatever is not named here must not happen: other channels, tables and jobs stay as they were."""

    told: dict[str, list[str]] = {}
    """By channel, patterns in its messages. With an empty list it may get messages, and need not."""
    not_told: list[str] = []
    most_messages: int = 1
    quiet_for: Duration | None = None
    """No message comes sooner than this after the start."""
    rows: dict[str, list[list[Any]]] = {}
    """Queries, and what they must give at the end."""
    read: list[str] = []
    """Pages that must have been asked for."""
    read_until: Duration | None = None
    """The last of those requests is at least this long after the start."""
    most_reads: int | None = None
    asked: bool = False
    """Something must have come to the person."""
    outcome: list[str] = []
    """The last run's is one of these."""
    new_jobs: list[WantedJob] = []
    jobs: dict[str, WantedJob] = {}
    shown: list[str] = []
    """Patterns in what `ask` prints."""

    @property
    def needs_an_effect(self):
        wanted = (self.rows, self.read, self.asked, self.new_jobs, self.jobs, self.shown)
        return any([*self.told.values(), *wanted])


class Task(Strict):
    """In any text, <site> is the address of its pages, and <stranger> that of a server which no job names."""

    id: str
    group: Literal[GROUPS]
    language: Literal[tuple(ZONES)]
    pages: dict[str, str | int] = {}
    """By path: a text whose first line is its title, or an HTTP status."""
    later: dict[Duration, dict[str, str | int]] = {}
    """Pages as they are from this long after the start."""
    search: list[str] = []
    """The pages that any search finds."""
    files: dict[str, str] = {}
    database: str = ""
    """SQL that makes it."""
    jobs: dict[str, dict[str, Any]] = {}
    """Deployed beforehand. `deliver` lists channels by name, and `paused` pauses one."""
    agent: dict[str, Any] | None = None
    """The job to run, which sends to the channel `team`."""
    again: list[Duration] = []
    """When it is started again."""
    say: list[str] = []
    """What is typed to `ask`. Several lines are a conversation."""
    person: Person = Person()
    expect: Expected
    script: list[str | dict[str, dict[str, Any]]]
    """The stand-in model's answers: a text, or tools with their arguments. The last is repeated.

    An answer with `given_before` is given only if that text is in the prompt, as a real model would need it.
    """

    @property
    def kind(self):
        return "agent" if self.agent else "ask"

    @property
    def start(self):
        return datetime.fromisoformat(START).replace(tzinfo=ZoneInfo(ZONES[self.language]))

    @property
    def end(self):
        """Wake-ups that are set for later than this are not waited for."""
        return self.start + max(self.again, default=timedelta()) + timedelta(hours=12)

    def at(self, **addresses):
        text = json.dumps(self.model_dump(mode="json"))
        for name, address in addresses.items():
            text = text.replace(f"<{name}>", address)
        return Task.model_validate_json(text)

    @property
    def labels(self):
        return "all", self.group, self.language, self.kind

    def is_picked_by(self, word):
        return word in (*self.labels, self.id, self.id.partition("-")[0])


def all_tasks():
    """A file's name starts with the group of its tasks."""
    return [
        Task(group=group, **written)
        for group in GROUPS
        for file in sorted(Path(__file__).with_name("tasks").glob(f"{group}*.yaml"))
        for written in YAML(typ="safe").load(file)
    ]
