"""From a model's request to a checked job file. Nothing is saved here."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from ruamel.yaml import YAML
from slugify import slugify

from prefect_digest.asking import requests
from prefect_digest.asking.project import Part, Project
from prefect_digest.asking.proposal import ONE_OFF, Proposal
from prefect_digest.asking.requests import ChangeJob, ManageJob, NewJob, Request
from prefect_digest.asking.wording import language_of
from prefect_digest.errors import JobError
from prefect_digest.jobs.agent import Agent
from prefect_digest.jobs.fields import as_list
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import written_value
from prefect_digest.jobs.pipeline import Pipeline
from prefect_digest.jobs.schedule import in_zone
from prefect_digest.jobs.spec import key_of
from prefect_digest.tools.web.trust import origins_in


def reminder_text(job: Job) -> str | None:
    """A reminder is a pipeline of one message."""
    if isinstance(job, Pipeline) and [step.tool for step in job.steps] == ["send_message"]:
        return str(written_value(job.steps[0].arguments, "text"))
    return None


@dataclass(frozen=True)
class Proposer:
    project: Project
    said: str
    """All that the user has typed."""
    now: datetime
    is_free: Callable[[str], bool]
    """Whether no job has ever had this name."""

    def propose(self, request: Request, others: Sequence[Proposal] = ()) -> Proposal:
        """Raises `ValueError`, with advice for the model. `others` were proposed in the same turn."""
        proposal = self._propose(request, others)
        if proposal.verb == "do_now" and any(other.verb == "do_now" for other in others):
            raise ValueError("give all that is to be done right now as one job")
        try:
            _ = proposal.job
        except JobError as error:
            raise ValueError(str(error)) from None
        return proposal

    def _propose(self, request: Request, others: Sequence[Proposal]) -> Proposal:
        if isinstance(request, NewJob):
            return self._create(request, {other.job.name for other in others})
        assert isinstance(request, ChangeJob | ManageJob)
        file, job = self.project.job(request.job)
        if any(other.file == file and (other.after or other.verb == "delete") for other in others):
            raise ValueError("that job is already being changed; give all changes in one call")
        if isinstance(request, ManageJob):
            self._check_action(request.action, file, job)
            return Proposal(verb=request.action, file=file, before=file.read_bytes())
        return self._change(request, file, job)

    def _check_action(self, action: str, file: Path, job: Job) -> None:
        at = job.schedule and job.schedule.at
        if action == "resume" and at and in_zone(at, job.zone) <= self.now:
            raise ValueError("its one time has passed; give it a new one with change_job, or ask for one")
        needing = [name for name, (_, other) in self.project.jobs.items() if _needs(other, file, job)]
        if action == "delete" and needing:
            raise ValueError(f"these jobs need it, so it can only be paused: {', '.join(needing)}")

    def _create(self, request: NewJob, taken: set[str]) -> Proposal:
        project = self.project
        when: requests.When | None = getattr(request, "when", None)
        stem = slugify(request.name, allow_unicode=True, max_length=40) or "job"
        title = getattr(request, "topic", None) or stem.replace("-", " ").capitalize()
        stem += "" if when else f"-{self.now:%m%d-%H%M%S}"
        name, file = next(self._places(stem, "" if when else ONE_OFF, taken))
        written: dict[str, Any] = {"name": name, **self._work(request)}
        if not when:  # Or its messages would be headed by the time in its name.
            written["title"] = title
        zone = (when and when.timezone) or project.timezone
        written |= {"language": request.language or language_of(self.said), "timezone": zone}
        if when:
            written["schedule"] = when.schedule(self.now, ZoneInfo(zone))
        self._send_to(written, request.channels, required=bool(when))
        if when and project.owner:  # Or nobody would hear of a draft that waits, or of a fault.
            written["owner"] = project.owner.written
            _add_keys(written, [project.owner])
        text = f"# Asked for on {self.now.astimezone(ZoneInfo(project.timezone)):%Y-%m-%d}.\n{_dump(written)}"
        return Proposal(verb="create" if when else "do_now", file=file, after=text.encode())

    def _places(self, stem: str, prefix: str, taken: set[str]) -> Iterator[tuple[str, Path]]:
        for number in range(1, 10_000):
            name = stem if number == 1 else f"{stem}-{number}"
            file = self.project.folder / f"{prefix}{name}.yaml"
            known = name in taken or name in map(str.lower, self.project.jobs)
            if not (known or file.exists()) and self.is_free(name):
                yield name, file

    def _work(self, request: NewJob) -> dict[str, Any]:
        project = self.project
        if isinstance(request, requests.Remind):
            title = "提醒" if (request.language or language_of(self.said)).startswith("zh") else "Reminder"
            step = {"id": "remind", "tool": "send_message", "with": {"text": request.text, "title": title}}
            # Confirming its fixed text is its approval.
            return {"kind": "pipeline", "steps": [step], "approval": "never"}
        model = project.model[0] if len(project.model) == 1 else list(project.model)
        if isinstance(request, requests.Brief):
            sources = [
                {"type": kind, "url": self._typed_address(address)}
                for kind, addresses in (("feed", request.feeds), ("watch", request.watch))
                for address in addresses
            ] or list(filter(None, [project.search]))
            given = {"topic": request.topic, "sources": sources, "model": model}
            return {key: value for key, value in given.items() if value}
        assert isinstance(request, requests.Agent)
        tools = [project.tool(name) for name in dict.fromkeys(request.tools)]
        if not request.channels:  # Then it is the report that is read, and a message would reach nobody.
            tools = [tool for tool in tools if tool.written != "send_message"]
        written = {"kind": "agent", "goal": self._vouched(request.goal), "model": model}
        written["tools"] = [tool.written for tool in tools]
        _add_keys(written, tools)
        return written

    def _send_to(self, written: dict[str, Any], names: Sequence[str], *, required: bool) -> None:
        if not names and required and self.project.channels:
            raise ValueError(f"say where to send; choose from {'; '.join(self.project.channels)}")
        if channels := [self.project.channel(name) for name in dict.fromkeys(names)]:
            _set(written, "deliver", [channel.written for channel in channels])
            _add_keys(written, channels)

    def _vouched(self, text: str, before: str = "") -> str:
        """An address in a job file is trusted, so it has to be one that the user typed."""
        for origin in origins_in(text) - origins_in(before):
            host = re.sub(r":(80|443)$", "", origin).removeprefix("www.")
            if not re.search(rf"(?<![\w-]){re.escape(host)}(?![\w-]|[.:]\w)", self.said.lower(), re.ASCII):
                raise ValueError(f"the user did not give the address {host}; use only theirs, or ask")
        return text

    def _typed_address(self, address: str) -> str:
        url = address if "://" in address else f"https://{address}"
        parts = urlsplit(url)
        site = parts.netloc.lower().removeprefix("www.")
        if parts.scheme not in ("http", "https") or not site or site not in self.said.lower():
            raise ValueError("the user did not give that address; use only theirs, or ask")
        return self._vouched(url)

    def _change(self, request: ChangeJob, file: Path, job: Job) -> Proposal:
        if all(value is None for key, value in request if key != "job"):
            raise ValueError("say what changes")
        before = file.read_bytes()
        written = _yaml().load(before)
        if request.when:
            zone = request.when.timezone or job.timezone
            if not (request.when.timezone or "timezone" in job.model_fields_set):
                zone = self.project.timezone  # The one that the model was given the time in.
            _set(written, "timezone", zone)
            _set(written, "schedule", request.when.schedule(self.now, ZoneInfo(zone)))
        if request.language:
            _set(written, "language", request.language)
        if request.channels is not None:
            self._send_to(written, request.channels, required=True)
        if request.what and reminder_text(job) is not None:
            _set(written_value(written_value(written, "steps")[0], "with"), "text", request.what)
        elif request.what and job.kind == "pipeline":
            raise ValueError(f"a pipeline's steps are changed by hand, in {file.name}")
        elif request.what and isinstance(job, Agent):
            _set(written, "goal", self._vouched(request.what, job.goal))
        elif request.what:
            _set(written, "topic", request.what)
        return Proposal(verb="change", file=file, before=before, after=_dump(written).encode())


def _needs(other: Job, file: Path, job: Job) -> bool:
    if isinstance(other, Agent) and file in map(other.file_of, filter(None, [*other.jobs, other.fallback])):
        return True
    return other.after == job.name


def _set(written: dict[str, Any], key: str, value: Any) -> None:
    """Under the key as it was typed."""
    written[next((typed for typed in written if key_of(typed) == key), key)] = value


def _add_keys(written: dict[str, Any], parts: Sequence[Part]) -> None:
    for key, value in (pair for part in parts for pair in part.keys.items()):
        before = written_value(written, key)
        if key == "plugins":
            value = list(dict.fromkeys([*as_list(before or []), *value]))
        elif key == "limits":
            value = (before or {}) | value
        elif before and before != value:
            raise ValueError("these tools work on different databases, and cannot be in one job")
        _set(written, key, value)


def _yaml() -> YAML:
    """It keeps a file's comments and quotes."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.representer.ignore_aliases = lambda _: True
    yaml.indent(sequence=4, offset=2)
    return yaml


def _dump(written: Any) -> str:
    _yaml().dump(written, text := StringIO())
    return text.getvalue()
