"""The gate and the sending that follows it, for every kind of job."""

import logging
from uuid import uuid4

from prefect import get_client, suspend_flow_run, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterFlowRunId
from prefect.settings import get_current_settings
from prefect.utilities.annotations import opaque
from slugify import slugify

from prefect_digest.delivery import dispatch
from prefect_digest.delivery.gate import reload
from prefect_digest.errors import DecisionRefused, MissingSecret
from prefect_digest.flows import forms
from prefect_digest.flows.context import current_flow_run
from prefect_digest.ledger import drafts
from prefect_digest.ledger.drafts import Draft
from prefect_digest.records import Failure
from prefect_digest.running import drafting
from prefect_digest.running.decisions import by_policy, decide
from prefect_digest.running.run import Run

logger = logging.getLogger(__name__)

# The ledger holds what a resumed run needs. Prefect's cache is keyed by source code: an upgrade voids it.
step = task(cache_policy=NO_CACHE, persist_result=False)


@step
def notify(run: Run, draft: Draft) -> None:
    """Send an approved report to each channel that does not have it yet."""
    with run.step("notify"):
        dispatch.deliver(run.ledger, run.job, run.id, draft.id)


def gate(run: Run, draft: Draft | None) -> bool:
    """Whether the draft is approved. In a deployment, suspends the flow run until a person decides.

    Anywhere else the draft is left waiting for `prefect-digest approve`. Call it from the flow, not a task.
    """
    if draft is None:
        return False
    flow_run = current_flow_run()
    can_suspend = flow_run.deployment_id and not flow_run.parent_task_run_id
    draft = drafting.with_file(run.ledger, run.job, reload(run.ledger, draft.id))
    drafted = draft.message
    decision = forms.answer_of(get_client(sync_client=True), draft) or by_policy(run.job, draft)
    if decision and draft.state == "waiting":
        try:
            decide(run.ledger, draft, decision, run.job)
        except (DecisionRefused, MissingSecret) as error:
            logger.warning("%s", error)
            if reload(run.ledger, draft.id).state == "waiting":
                run.obstacles.append(Failure(source="approval", error=str(error)))
    draft = reload(run.ledger, draft.id)
    if draft.message != drafted:
        artifact_link(draft, "As approved")
    if draft.state == "waiting":
        drafting.tell_approver(run, draft)
        if can_suspend:
            _suspend(run, draft)
    return draft.state in ("approved", "delivered")


def _suspend(run: Run, draft: Draft) -> None:
    form = forms.approval_form(
        run.job, draft, artifact_link(draft), run.obstacles[0].error if run.obstacles else None
    )
    # A key can be used once, and a draft is asked about again if its first answer could not be carried out.
    key = f"approve-{draft.content_hash}-{uuid4().hex[:6]}"
    with run.ledger.writing() as connection:
        drafts.change(connection, draft.id, form_key=key, flow_run=run.flow_run)
    logger.info("Report %s waits. To decide, choose Resume in this run's ⋮ menu.", draft.id)
    # No timeout: the server would mark the run failed without our code running. The ledger expires drafts.
    suspend_flow_run(wait_for_input=form, key=key)


def artifact_link(draft: Draft, edition: str = "Draft") -> str | None:
    """The address of the draft's artifact, which is made if the run has none of this content."""
    of_run = ArtifactFilter(flow_run_id=ArtifactFilterFlowRunId(any_=[current_flow_run().id]))
    artifacts = get_client(sync_client=True).read_artifacts(artifact_filter=of_run)
    artifact_id: object = next((each.id for each in artifacts if each.data == draft.message.markdown), None)
    artifact_id = artifact_id or create_markdown_artifact(
        draft.message.markdown, key=slugify(draft.job) or None, description=f"{edition}: report {draft.id}"
    )
    ui = get_current_settings().ui_url
    return f"{ui.rstrip('/')}/artifacts/artifact/{artifact_id}" if ui else None


def conclude(run: Run) -> None:
    """End a pipeline's or agent's flow: ask about whatever waits, or else show and send its report."""
    if draft := run.waiting or run.draft:
        artifact_link(draft)
        if gate(run, draft):
            notify(run, opaque(draft))  # type: ignore[call-overload]
