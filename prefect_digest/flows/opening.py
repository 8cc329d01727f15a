"""The frame around a run's steps: the job's lock, what earlier runs left behind, and how this one ends."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from prefect import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.context import TagsContext
from prefect.exceptions import Pause
from prefect.utilities.urls import url_for

from prefect_digest.delivery import dispatch, gate
from prefect_digest.errors import DecisionRefused, DigestError, JobError, MissingSecret, NotFound
from prefect_digest.flows import continuity, forms, recovery, schedules
from prefect_digest.flows.context import attempt_of, current_flow_run, run_logging
from prefect_digest.flows.custom import Held, continued_run, own_flow_keys
from prefect_digest.flows.follow_up import follow_up_on, resumed_if_ledger_fails
from prefect_digest.flows.outages import server_loss_explained
from prefect_digest.flows.states import job_tag
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import KINDS, load_job
from prefect_digest.jobs.registry import claim, find_job, job_lock
from prefect_digest.jobs.schedule import in_zone
from prefect_digest.ledger import Ledger, drafts, jobs, open_ledger, runs
from prefect_digest.ledger.drafts import Draft
from prefect_digest.memory.selection import update_index
from prefect_digest.records import Failure
from prefect_digest.running.decisions import by_policy, decide
from prefect_digest.running.drafting import with_file
from prefect_digest.running.health import report_broken_file
from prefect_digest.running.results import explain, failed
from prefect_digest.running.run import Run
from prefect_digest.running.tidying import tidy

logger = logging.getLogger(__name__)


class SlotCovered(Exception):
    """A scheduled run whose work another run of the job has done, or is about to."""


@contextmanager
def open_run(
    job: str | Path | Job | None = None,
    *,
    as_of: datetime | None = None,
    kind: str | None = None,
    skip_if_covered: bool = False,
    continues: str = "",
    **values: Any,
) -> Iterator[Run[Any]]:
    """Work as one job inside a flow: a job file, a job, or job keys, alone or over the file's.

    `kind` is the kind that it must be. `continues` is the id of an earlier run to go on with.
    """
    flow_run = current_flow_run()
    if not (job or kind or continues or values.keys() & {"kind", "topic", "review", *KINDS.values()}):
        values |= own_flow_keys(values.get("name", ""))
        continues = continued_run.get()
    link = url_for(flow_run) if flow_run.deployment_id else None
    with run_logging(), resumed_if_ledger_fails(), ExitStack() as locks:
        ledger = open_ledger()
        with ledger.reading() as connection:
            earlier = runs.of_flow_run(connection, continues or str(flow_run.id))
        if continues and not earlier:
            raise NotFound(f"there is no run '{continues}' to go on with")
        if continues and earlier and not (job or values):
            claimed = find_job(ledger, earlier.job)
        else:
            claimed = _claimed(ledger, job, values, flow_run, earlier, link)
        if kind and claimed.kind != kind:
            raise JobError(
                f"'{claimed.name}' is of the kind {claimed.kind}; run it with the flow of that name"
            )
        continuity.check_ledger(get_client(sync_client=True), ledger, claimed, flow_run, link)
        # A run that is resuming, approved or killed, is never skipped.
        is_slot = skip_if_covered and flow_run.auto_scheduled and earlier is None
        _take_turn(locks, ledger, claimed, flow_run, is_slot)
        as_of = as_of and in_zone(as_of, claimed.zone)
        if earlier and not continues:
            _check_still_ours(ledger, earlier, flow_run)
        earlier = earlier or recovery.run_to_take_over(get_client(sync_client=True), ledger, claimed, as_of)
        run_id = earlier.id if earlier else str(flow_run.id)
        run = Run(ledger, claimed, run_id, attempt_of(flow_run), as_of, link, str(flow_run.id))
        run.take_decision = partial(_take_form_answer, run)
        # Tasks would inherit the job's tag, and each would ask the server whether it has a limit.
        locks.enter_context(
            TagsContext(current_tags=TagsContext.get().current_tags - {job_tag(claimed.name)})
        )
        try:
            if not run.drafts:
                _settle_earlier_runs(run)
            elif (waiting := run.waiting) and waiting.key:
                _take_form_answer(run, waiting)
            with server_loss_explained():
                with suppress(Held):
                    yield run
                _end(run)
        except Pause:
            _end(run)
            raise
        except Exception as error:
            run.finish(failed(error, run.id), explain(error))
            raise
        except BaseException:
            run.interrupted()
            raise


def _claimed(
    ledger: Ledger,
    job: str | Path | Job | None,
    values: dict[str, Any],
    flow_run: FlowRun,
    earlier: runs.RunEntry | None,
    link: str | None,
) -> Job:
    with ledger.reading() as connection:
        held = jobs.registration(connection, earlier.job) if earlier else None
    if earlier and earlier.attempt == attempt_of(flow_run):
        raise DigestError(
            f"this flow run has already worked as '{earlier.job}'; give each job a flow run of its own"
        )
    if isinstance(job, Job):
        if values:
            raise JobError(f"give {', '.join(values)} to the job itself")
        claim(ledger, job, None, job.model_dump(mode="json", by_alias=True, exclude_none=True))
        return job
    file = Path(job).expanduser().resolve() if job else None
    # A run that resumes is still its job's, though the file may have been moved or given another name.
    if file and held and held.file and held.file.exists():
        file = held.file
    try:
        loaded = load_job(file, **values | ({"name": held.job} if held else {}))
    except JobError as error:
        if file:
            report_broken_file(ledger, file, str(error), str(flow_run.id), link)
        raise
    given = loaded.model_dump(mode="json", by_alias=True, include=set(values))
    claim(
        ledger, loaded, file, given, str(flow_run.deployment_id) if file and flow_run.deployment_id else None
    )
    return loaded


def _take_turn(locks: ExitStack, ledger: Ledger, job: Job, flow_run: FlowRun, is_slot: bool) -> None:
    """Wait for the job's lock. Slots that pile up, after downtime or behind a slow run, become one run."""
    if not locks.enter_context(job_lock(ledger, job.name, wait=False)):
        with ledger.lock(f"next:{job.name}", wait=False) as next_in_line:
            if is_slot and not next_in_line:
                raise SlotCovered
            logger.info("Waiting for another run of %s to finish", job.name)
            locks.enter_context(job_lock(ledger, job.name))
    if is_slot and flow_run.expected_start_time:
        with ledger.reading() as connection:
            latest = runs.latest(connection, job.name, 1)
        if latest and latest[0].started >= flow_run.expected_start_time and latest[0].finished:
            raise SlotCovered


def _check_still_ours(ledger: Ledger, earlier: runs.RunEntry, flow_run: FlowRun) -> None:
    with ledger.reading() as connection:
        current = runs.get(connection, earlier.id)
    if current and current.flow_run != str(flow_run.id):
        raise SlotCovered


def _take_form_answer(run: Run, draft: Draft) -> None:
    """Put a decision from the UI in the ledger, where steps look for it and no later draft overtakes it."""
    if decision := forms.answer_of(get_client(sync_client=True), draft):
        try:
            decide(run.ledger, draft, decision, run.job)
        except (DecisionRefused, MissingSecret) as error:
            logger.warning("%s", error)


def _settle_earlier_runs(run: Run) -> None:
    ledger, job = run.ledger, run.job
    recovery.bury_dead_runs(get_client(sync_client=True), ledger, job.name, run.id)
    if draft := gate.waiting(ledger, job.name):
        _settle_waiting(run, draft)
    with ledger.reading() as connection:
        unsent = {draft.id for draft in drafts.in_state(connection, "approved", job.name)}
    run.inherited = dispatch.deliver(ledger, job, run.id)
    run.finished_for = next(
        (draft for draft in run.inherited if draft.id in unsent and draft.state == "delivered"), None
    )


def _settle_waiting(run: Run, draft: Draft) -> None:
    draft = with_file(run.ledger, run.job, draft)
    _take_form_answer(run, draft)
    if gate.expire_if_due(run.ledger, draft, run.clock()):
        return
    if decision := by_policy(run.job, draft):
        try:
            with suppress(DecisionRefused):
                decide(run.ledger, draft, decision, run.job)
        except MissingSecret as error:
            run.obstacles.append(Failure(source="approval", error=f"report {draft.id} is not sent: {error}"))
    elif (
        draft.form_key
        and current_flow_run().deployment_id
        and forms.has_ended(get_client(sync_client=True), draft)
    ):
        # Its run was cancelled or deleted, so nobody could approve it in the UI. This run drafts it again.
        with run.ledger.writing() as connection:
            gate.withdraw(connection, draft, "replaced")


def _end(run: Run) -> None:
    client = get_client(sync_client=True)
    run.finish(run.result())
    forms.close_stale(client, run.ledger)
    for draft in [*run.inherited, *run.drafts]:
        follow_up_on(run.ledger, run.job, draft, retry=1 if draft.run_id == run.id else None)
    if (deployment := current_flow_run().deployment_id) and not run.waiting:
        schedules.retire_if_spent(client, run.ledger, run.job, deployment)
    tidy(run.ledger, run.job)
    try:
        update_index(run.job, run.ledger)
    except DigestError as error:
        logger.warning("The search index was not updated, and will be by a later run: %s", error)


def name_after(run: Run) -> None:
    """All jobs of a kind are one flow, so a list of runs needs their names to tell them apart."""
    flow_run = current_flow_run()
    if not flow_run.name.startswith(f"{run.job.name}: "):
        get_client(sync_client=True).set_flow_run_name(flow_run.id, f"{run.job.name}: {flow_run.name}")
