"""What the user has set up in a folder of jobs and in Prefect. A model can name nothing else."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from prefect_digest.errors import JobError
from prefect_digest.jobs.agent import Agent
from prefect_digest.jobs.brief import Brief
from prefect_digest.jobs.fields import as_list
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import job_files, load_job, written_value
from prefect_digest.jobs.spec import key_of
from prefect_digest.jobs.yaml_file import read_mapping

T = TypeVar("T")

_MOST_CHOICES = 50
# They need no setting up, and reach only public addresses and those that the user typed.
_FREE_TOOLS = {
    "now": "the time",
    "web_search": "search the web",
    "fetch_page": "read a page",
    "check_http": "whether an address answers",
    "recall": "look in the job's memory",
    "remember": "add to it",
    "wait": "go on later in the same run",
    "check_again": "set its own next run",
    "send_message": "speak only when there is cause; without it, its report is sent",
}


@dataclass(frozen=True)
class Part:
    """A channel or a tool, as a job file has it."""

    written: Any
    about: str = ""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """What else a job must have to use it."""


@dataclass(frozen=True)
class Blocks:
    """Saved blocks, each as type/name."""

    channels: Sequence[str] = ()
    connectors: Sequence[str] = ()
    models: Sequence[str] = ()


@dataclass
class Project:
    folder: Path
    """Where new job files go."""
    jobs: dict[str, tuple[Path, Job]] = field(default_factory=dict)
    channels: dict[str, Part] = field(default_factory=dict)
    tools: dict[str, Part] = field(default_factory=dict)
    search: Any = None
    """A search source of the user's, for briefs on a topic."""
    owner: Part | None = None
    """The first channel that a job has for its owner or approver."""
    model: list[str] = field(default_factory=list)
    timezone: str = "UTC"

    @classmethod
    def read(cls, root: Path, blocks: Blocks, model: str = "", timezone: str = "") -> "Project":
        """Without `model` and `timezone`, it goes by what the jobs have."""
        project = cls(root / "flows" if (root / "flows").is_dir() else root)
        project.channels = {name: Part(name) for name in blocks.channels}
        project.tools = {name: Part(name, about) for name, about in _FREE_TOOLS.items()}
        for block in blocks.connectors:
            name = f"query_{key_of(block.partition('/')[2])}"
            entry = {"tool": "query", "name": name, "with": {"connector": block}}
            project.tools[name] = Part(entry, "read that database with SQL")
        for file in job_files(root):
            with suppress(JobError):
                project._learn(file, load_job(file), read_mapping(file))
        jobs = [job for _, job in project.jobs.values()]
        named = model or os.environ.get("PREFECT_DIGEST_MODEL", "").strip()
        known = _commonest(tuple(job.model) for job in jobs if job.model) or blocks.models[:1]
        project.model = [named] if named else list(known)
        zones = (job.timezone for job in jobs if "timezone" in job.model_fields_set)
        project.timezone = timezone or _commonest(zones) or _local_zone()
        return project

    def _learn(self, file: Path, job: Job, written: dict[str, Any]) -> None:
        self.jobs[job.name] = file, job
        plugins = [
            os.path.relpath(file.parent / each, self.folder) if each.endswith(".py") else each
            for each in job.plugins
        ]
        for role in ("deliver", "owner", "approver"):
            for channel, typed in zip(getattr(job, role), _listed(written, role), strict=True):
                is_ours = type(channel).__module__.startswith("prefect_digest.")
                part = Part(typed, keys={} if is_ours else {"plugins": plugins})
                _add(self.channels, channel.label.removeprefix("block "), part)
                self.owner = self.owner or (part if role != "deliver" else None)
        if isinstance(job, Brief):
            for source, typed in zip(job.sources, _listed(written, "sources"), strict=False):
                if source.type == "search" and isinstance(typed, dict) and not self.search:
                    self.search = _without(typed, "query", "name")
        # A tool's paths start at its job's folder.
        if isinstance(job, Agent) and file.parent == self.folder:
            self._learn_tools(job, written, plugins)

    def _learn_tools(self, job: Agent, written: dict[str, Any], plugins: list[str]) -> None:
        for entry, typed, offer in zip(
            job.tools, _listed(written, "tools"), job.offers().values(), strict=False
        ):
            if entry.tool == "run_job" or typed in list(_FREE_TOOLS):
                continue
            wanted = {"database": offer.is_for_rows, "limits": bool(entry.system)}
            keys = {key: value for key in wanted if wanted[key] and (value := written_value(written, key))}
            about = (entry.description or offer.tool.description).partition("\n")[0]
            about += f" Tables: {', '.join(offer.choices['table'])}." if offer.is_for_rows else ""
            # Leave to act unasked was given to that job alone.
            typed = _without(typed, "approval") if isinstance(typed, dict) else typed
            part = Part(typed, about, keys | ({"plugins": plugins} if plugins else {}))
            if offer.name in _FREE_TOOLS:
                self.tools[offer.name] = part
            else:
                _add(self.tools, offer.name, part)

    def job(self, name: str) -> tuple[Path, Job]:
        """Raises `ValueError`."""
        return _chosen("job", name, self.jobs)

    def channel(self, name: str) -> Part:
        """By its label, or by words that only its label has, as "team" for "Slack (team)"."""
        words = re.compile(rf"(?<![\w.@-]){re.escape(name)}(?![\w.@-])", re.IGNORECASE)
        fitting = [label for label in self.channels if words.search(label)]
        return _chosen("channel", fitting[0] if len(fitting) == 1 else name, self.channels)

    def channels_of(self, name: str) -> list[str]:
        """What a job's own channels are called here."""
        typed = _listed(read_mapping(self.jobs[name][0]), "deliver")
        return [label for label, part in self.channels.items() if part.written in typed]

    def tool(self, name: str) -> Part:
        return _chosen("tool", name, self.tools)


def _chosen(what: str, name: str, known: Mapping[str, T]) -> T:
    for each, value in known.items():
        if each.lower() == name.lower():
            return value
    if not known:
        raise ValueError(f"no {what} is set up")
    raise ValueError(f"there is no such {what}; choose from {'; '.join(list(known)[:_MOST_CHOICES])}")


def _add(parts: dict[str, Part], name: str, part: Part) -> None:
    """Two that differ and are called alike get numbers."""
    if all(known.written != part.written or known.keys != part.keys for known in parts.values()):
        alike = sum(each == name or each.startswith(f"{name} (") for each in parts)
        parts[f"{name} ({alike + 1})" if alike else name] = part


def _listed(written: dict[str, Any], key: str) -> list[Any]:
    return list(as_list(written_value(written, key) or []))


def _without(written: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in written.items() if key_of(key) not in keys}


def _commonest(values: Iterable[Any]) -> Any:
    return next((value for value, _ in Counter(values).most_common(1)), None)


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    return get_localzone_name() or "UTC"
