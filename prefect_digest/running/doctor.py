"""Checking all that a job depends on, without sending anything."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Literal

from prefect_digest import models, server, storage
from prefect_digest.delivery.channel import Channel
from prefect_digest.delivery.dispatch import in_doubt
from prefect_digest.errors import DigestError
from prefect_digest.home import storage_block
from prefect_digest.jobs.brief import Brief
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import job_files
from prefect_digest.jobs.registry import find_job
from prefect_digest.jobs.spec import key_of, resolve
from prefect_digest.ledger import Ledger, open_ledger
from prefect_digest.memory.selection import check_memory
from prefect_digest.records import Record
from prefect_digest.running.results import explain
from prefect_digest.sources import collect
from prefect_digest.tools.context import Context
from prefect_digest.tools.settings import ToolJob
from prefect_digest.tools.tool import Tool

_PATIENCE = timedelta(seconds=20)
_LOW_DISK_BYTES = 200_000_000


class Finding(Record):
    verdict: Literal["ok", "advice", "problem"]
    subject: str
    detail: str = ""


def _of(subject: str, error: str | None) -> Finding:
    return Finding(verdict="problem" if error else "ok", subject=subject, detail=error or "")


def _tried(subject: str, check: Callable[[], object]) -> Finding:
    try:
        check()
    except DigestError as error:
        return _of(subject, explain(error))
    return _of(subject, None)


def examine(targets: Sequence[Path]) -> Iterator[Finding]:
    yield (opened := _tried("ledger", open_ledger))
    if opened.verdict == "problem":
        return
    ledger = open_ledger()
    free = shutil.disk_usage(ledger.folder).free
    yield _of(
        f"state folder {ledger.folder}",
        f"only {free // 10**6} MB free; make room" if free < _LOW_DISK_BYTES else None,
    )
    if block := storage_block():
        yield _tried(f"storage block {block}", partial(storage.check, ledger))
    if url := server.configured_url():
        yield _tried(f"Prefect server {url}", server.check_reachable)
    else:
        yield Finding(
            verdict="advice",
            subject="Prefect server",
            detail="none runs, so nothing is scheduled; start `prefect-digest up`",
        )
    for target in targets:
        yield from _examine_target(ledger, target)


def _examine_target(ledger: Ledger, target: Path) -> Iterator[Finding]:
    """A folder, a job file, or a job's name: a flow of the user's own and a form's brief have no file."""
    places = job_files(target) if target.is_dir() else [target]
    if not places:
        yield Finding(
            verdict="advice",
            subject=str(target.resolve()),
            detail="no job file here; `prefect-digest init` writes one",
        )
    for place in places:
        try:
            job = find_job(ledger, place)
        except DigestError as error:
            yield _of("job file", explain(error))
            continue
        for finding in _examine_job(ledger, job):
            yield finding.model_copy(update={"subject": f"{job.name}: {finding.subject}"})


def _examine_job(ledger: Ledger, job: Job) -> Iterator[Finding]:
    if isinstance(job, Brief) and not job.review:
        for label, error in collect.check(job, ledger, datetime.now(UTC)):
            yield _of(f"source {label}", error)
    if isinstance(job, ToolJob):
        for subject, tool, written in job.tool_uses():
            yield _tried(subject, partial(_check_tool, ledger, job, tool, written))
    if job.model:
        failures = models.check(job)
        yield from (_of(f"model {failure.source}", failure.error) for failure in failures)
        yield from [] if failures else [_of("model", None)]
    for role, channels in (("channel", job.deliver), ("approver", job.approver), ("owner", job.owner)):
        for channel in channels:
            yield _tried(f"{role} {channel.label}", partial(_check_channel, channel))
    yield _tried("memory", partial(check_memory, job, ledger))
    if (job.schedule or job.after) and not job.owner_channels:
        yield Finding(
            verdict="advice", subject="owner", detail="nobody is told if it fails; give `owner` a channel"
        )
    for part in in_doubt(ledger, job.name):
        yield _of(f"report {part.message_id}", f"{part.state} on {part.label}; see `prefect-digest pending`")


def _check_tool(ledger: Ledger, job: ToolJob, tool: Tool, written: Mapping[str, Any]) -> None:
    """That its secrets are set, and that its database answers."""
    from prefect_digest.tools.databases.reaching import DATABASE, InDatabase, opened

    filled = resolve({key_of(key): value for key, value in written.items()})
    if issubclass(tool.arguments, InDatabase):
        database = InDatabase.model_validate({key: filled.get(key) for key in DATABASE})
        context = Context(job, "doctor", datetime.now(UTC), ledger.folder, "doctor", _PATIENCE)
        with opened(context, database.engine(context)):
            pass


def _check_channel(channel: Channel) -> None:
    channel.resolved().check()
