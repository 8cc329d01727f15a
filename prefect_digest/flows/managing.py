"""Carrying out what `ask` has proposed: saving, deploying, pausing and deleting jobs."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import anyio
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterName
from prefect.client.schemas.responses import DeploymentResponse
from pydantic import TypeAdapter, ValidationError

from prefect_digest.asking import describing
from prefect_digest.asking.project import Blocks, Project
from prefect_digest.asking.proposal import ONE_OFF, Proposal
from prefect_digest.asking.proposing import Proposer
from prefect_digest.asking.wording import Wording
from prefect_digest.delivery import gate
from prefect_digest.errors import DigestError, JobError
from prefect_digest.flows import deploying, forms, schedules
from prefect_digest.flows.queries import find_deployment
from prefect_digest.jobs.fields import TimeZone
from prefect_digest.jobs.loading import describe
from prefect_digest.jobs.registry import FORM_DEPLOYMENT, claim, free_name
from prefect_digest.jobs.spec import unknown
from prefect_digest.ledger import Ledger, drafts, jobs, runs
from prefect_digest.models.endpoints import BLOCK_PREFIX

_MOST_LISTED = 100


@dataclass
class Manager:
    ledger: Ledger
    root: Path
    pool: str
    model: str = ""
    timezone: str = ""

    def __post_init__(self) -> None:
        try:
            self.timezone = self.timezone and TypeAdapter(TimeZone).validate_python(self.timezone.strip())
        except ValidationError as error:
            raise JobError(describe(error.errors()[0])) from None

    def clock(self) -> datetime:
        return datetime.now(UTC)

    @cached_property
    def client(self) -> SyncPrefectClient:
        return get_client(sync_client=True)

    def check_pool(self) -> None:
        """A mistyped pool would be made, and its jobs would wait for ever."""
        names = [pool.name for pool in self.client.read_work_pools()]
        if self.pool not in names:
            raise JobError(
                unknown("work pool", self.pool, names) if names else "this Prefect server has no work pool"
            )

    def project(self) -> Project:
        """The folder and the blocks as they are now."""
        return Project.read(self.root, self._blocks(), self.model, self.timezone)

    def proposer(self, said: str, now: datetime) -> Proposer:
        return Proposer(self.project(), said, now, self._is_free)

    def _is_free(self, name: str) -> bool:
        """On a server that is shared, the deployment of that name may be someone else's."""
        named = DeploymentFilter(name=DeploymentFilterName(any_=[name]))
        is_unused = name != FORM_DEPLOYMENT and free_name(self.ledger, name) == name
        return is_unused and not self.client.read_deployments(deployment_filter=named, limit=1)

    def _blocks(self) -> Blocks:
        channels: list[str] = []
        others: list[str] = []
        while page := self.client.read_block_documents(offset=len(others), include_secrets=False):
            for block in page:
                name = f"{block.block_type.slug if block.block_type else ''}/{block.name}"
                others.append(name)
                can_notify = block.block_schema and "notify" in block.block_schema.capabilities
                channels += [name] if can_notify or name.startswith("digest-") else []
        connectors = [name for name in others if name.startswith("sqlalchemy-connector/")]
        return Blocks(channels, connectors, [name for name in others if name.startswith(BLOCK_PREFIX)])

    def listing(self, project: Project, words: Wording) -> list[str]:
        """A line for each job, the retired ones last."""
        lines = []
        for _, job in project.jobs.values():
            deployment = find_deployment(self.client, job)
            standing = "not deployed" if deployment is None else "paused" * deployment.paused
            standing = (
                "retired" if standing == "paused" and schedules.has_fired(self.ledger, job) else standing
            )
            # The schedule may have been edited in the UI.
            active = [each.schedule for each in deployment.schedules if each.active] if deployment else []
            upcoming = next(iter(schedules.next_times(active, self.clock())), None)
            lines.append((standing == "retired", describing.in_a_list(job, standing, upcoming, words)))
        shown = [line for _, line in sorted(lines)[:_MOST_LISTED]]
        more = [words.say("more", count=len(lines) - len(shown))] if len(lines) > len(shown) else []
        return shown + more or [words.say("no jobs")]

    def times(self, proposal: Proposal, now: datetime) -> list[datetime]:
        return schedules.next_times(schedules.schedules_of(proposal.job), now)

    def describe(self, proposal: Proposal, now: datetime, words: Wording) -> list[str]:
        heading = words.say(proposal.verb, job=proposal.job.name)
        return [heading, *describing.details(proposal, self.times(proposal, now), words)]

    def carry_out(self, proposal: Proposal, words: Wording) -> str:
        """Returns what to tell the user, once it is stored. To run a job is left to the caller."""
        job, file = proposal.job, proposal.file
        with self.ledger.lock("ask"):
            current = file.read_bytes() if file.exists() else None
            # It is already as it is to be if an earlier attempt was killed after saving.
            if current not in (proposal.before, proposal.after or proposal.before):
                raise DigestError(f"{file} has changed since this was proposed; ask again")
            is_to_run = proposal.verb in ("create", "change", "resume")
            if (
                is_to_run
                and schedules.is_too_late(job, self.clock())
                and not schedules.has_fired(self.ledger, job)
            ):
                raise DigestError(f"the time of {job.name} has passed; ask again with a new one")
            deployment = find_deployment(self.client, job)
            match proposal.verb:
                case "create" | "change":
                    if self._save(proposal, deployment):
                        return words.say("changed but paused", job=job.name)
                case "delete":
                    file = self._delete(proposal, deployment)
                case "pause" | "resume":
                    self._deploy(proposal, deployment, paused=proposal.verb == "pause")
                case "do_now":
                    self._drop_old_one_offs(file.parent)
                    _write_privately(file, proposal.after or b"")
                    return ""
                case "run_now":
                    return ""
        return words.say(f"{proposal.verb} done", job=job.name, file=file)

    def start(self, proposal: Proposal, key: str, words: Wording) -> str:
        """Have a worker run a saved job."""
        if find_deployment(self.client, proposal.job) is None:
            self._deploy(proposal, None, paused=False)
        deployment = find_deployment(self.client, proposal.job)
        assert deployment
        self.client.create_flow_run_from_deployment(deployment.id, idempotency_key=key)
        return words.say("run_now done", job=proposal.job.name)

    def _save(self, proposal: Proposal, deployment: DeploymentResponse | None) -> bool:
        """Returns whether it stays paused. If it cannot be deployed, the file is put back as it was."""
        paused = bool(deployment and deployment.paused and proposal.before)
        if paused and not schedules.has_fired(self.ledger, proposal.job):
            as_it_was = Proposal(verb=proposal.verb, file=proposal.file, before=proposal.before).job
            # A retired job that is given a new time is to run again.
            paused = not schedules.has_fired(self.ledger, as_it_was)
        _write_privately(proposal.file, proposal.after or b"")
        try:
            self._deploy(proposal, deployment, paused=paused)
        except Exception:
            if proposal.before is None:
                proposal.file.unlink()
            else:
                _write_privately(proposal.file, proposal.before)
            raise
        return paused

    def _deploy(self, proposal: Proposal, deployment: DeploymentResponse | None, *, paused: bool) -> None:
        claim(self.ledger, proposal.job, proposal.file)
        pool = (deployment and deployment.work_pool_name) or self.pool
        anyio.run(deploying.deploy_one, pool, proposal.file, proposal.job, paused)
        if deployment and (paused or schedules.moment_of(proposal.job)):
            keep = None if paused else schedules.moment_of(proposal.job)
            schedules.drop_slots(self.client, deployment.id, keep)

    def _delete(self, proposal: Proposal, deployment: DeploymentResponse | None) -> Path:
        if deployment:
            self.client.delete_deployment(deployment.id)
        gate.withdraw_waiting(self.ledger, proposal.job.name)
        forms.close_stale(self.client, self.ledger)
        return proposal.file.replace(proposal.file.with_name(f"{proposal.file.name}.deleted"))

    def _drop_old_one_offs(self, folder: Path) -> None:
        """The file of a one-off job is needed until its run has ended and nothing of it waits."""
        with self.ledger.reading() as connection:
            for entry in jobs.registrations(connection):
                if entry.file and entry.file.parent == folder and entry.file.name.startswith(ONE_OFF):
                    last = runs.latest(connection, entry.job, 1)
                    is_open = drafts.open_states(connection, entry.job)
                    if last and last[0].finished and not is_open:
                        entry.file.unlink(missing_ok=True)


def _write_privately(file: Path, content: bytes) -> None:
    """Whole or not at all. A new file is its owner's alone: it may hold a copy of a channel's secret."""
    unfinished = file.with_name(f".{file.name}.tmp")
    try:
        unfinished.touch(0o600)
        with suppress(FileNotFoundError):
            unfinished.chmod(file.stat().st_mode)
        unfinished.write_bytes(content)
        unfinished.replace(file)
    except OSError as error:
        raise DigestError(f"{file} cannot be written: {error.strerror}") from None
