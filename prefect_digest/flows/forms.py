"""The approval form of a suspended run: showing it, answering it, reading its answer and closing it."""

import json
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import SetStateStatus
from prefect.input import RunInput
from prefect.input.run_input import keyset_from_base_key
from pydantic import Field, create_model

from prefect_digest.delivery.gate import why_a_person
from prefect_digest.errors import DecisionRefused
from prefect_digest.flows.queries import find_flow_run
from prefect_digest.flows.states import state_of_draft
from prefect_digest.jobs.job import Job
from prefect_digest.ledger import Ledger, drafts
from prefect_digest.ledger.drafts import Decision, Draft
from prefect_digest.records import Action
from prefect_digest.reports.markup import code, escape_markdown
from prefect_digest.text import one_line, shorten

# The dialog is narrow, and long text pushes its fields out of sight.
_HEADLINES = 3
_HEADLINE_LENGTH = 70
_ACTION_LENGTH = 300


def _story_choices(draft: Draft) -> dict[str, str]:
    """Story ids by the label that the form shows."""
    return {
        f"{number}. {shorten(one_line(story.title), _HEADLINE_LENGTH)}": story.id
        for number, story in enumerate(draft.report.stories, 1)
    }


def approval_form(job: Job, draft: Draft, draft_link: str | None, obstacle: str | None) -> type[RunInput]:
    labels: Any = tuple(_story_choices(draft))
    answers: Any = Literal["approve", "reject", "later"]
    hint = "Reject discards the stories. Later keeps them for the next report."
    # No default, or an empty resume would count as that answer.
    fields: dict[str, Any] = {"decision": (answers, Field(description=hint if labels else None))}
    if labels:
        fields["drop"] = (list[Literal[labels]], Field(default=[], title="Stories to drop"))  # type: ignore[valid-type]
    note_title = "Note for the record" if draft.report.action else "Note for readers"
    fields["note"] = (str, Field(default="", title=note_title, max_length=Decision.LONGEST_NOTE))
    fields["approver"] = (str, Field(default="", title="Your name", max_length=100))
    form = create_model("Approval", __base__=RunInput, **fields)
    return form.with_initial_data(description=_summary(job, draft, draft_link, obstacle))


def _summary(job: Job, draft: Draft, draft_link: str | None, obstacle: str | None) -> str:
    action, held = draft.report.action, draft.report.headlines
    length = _ACTION_LENGTH if action else _HEADLINE_LENGTH
    headlines = [f"- {escape_markdown(shorten(one_line(line), length))}" for line in held[:_HEADLINES]]
    headlines += [f"- and {len(held) - _HEADLINES} more"] if len(held) > _HEADLINES else []
    reason = shorten(one_line(action.reason), length) if action else ""
    recipients = "; ".join(each.label for each in draft.recipients) or "the report file only"
    why = f"Not sent: {obstacle}." if obstacle else why_a_person(job, draft)
    paragraphs = [
        f"**{escape_markdown(draft.message.title)}**"
        + (f" · [Read the {'exact call' if action else 'full draft'}]({draft_link})" if draft_link else ""),
        "\n".join(headlines),
        _arguments(action) if action and draft.is_for_its_run else "",
        reason and f"**The agent's reason:** {escape_markdown(reason)}",
        "" if draft.is_for_its_run else f"**To:** {escape_markdown(recipients)}",
        f"{escape_markdown(why or '')} {'' if action else f'Confidence {draft.confidence}. '}"
        f"Expires {draft.expires_at.astimezone(job.zone):%Y-%m-%d %H:%M %Z}.",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _arguments(action: Action) -> str:
    whole = json.dumps(action.arguments, ensure_ascii=False)
    if len(whole) > _ACTION_LENGTH:
        return f"**With:** {code(whole[:_ACTION_LENGTH])} and more: read the exact call before you approve."
    return f"**With:** {code(whole)}" if action.arguments else ""


def answer_of(client: SyncPrefectClient, draft: Draft) -> Decision | None:
    """The decision that was entered in this draft's form, if one was and the ledger has none yet."""
    # A decided draft no longer has the dropped stories, which the answer names.
    if not (draft.form_key and draft.state == "waiting"):
        return None
    key = keyset_from_base_key(f"suspended-{draft.form_key}")["response"]
    entered = client.filter_flow_run_input(UUID(draft.flow_run), key_prefix=key, limit=1, exclude_keys=set())
    if not entered:
        return None
    states = client.read_flow_run_states(UUID(draft.flow_run))
    if any(state.is_cancelled() or state.is_cancelling() for state in states):
        return None  # Cancelling the run takes the answer back.
    if any(state.is_completed() or state.name == "DeliveryUnknown" for state in states):
        return None  # It was acted on. A draft that waits all the same came back with a restored ledger.
    resumed = [state.timestamp for state in states if state.name == "Resuming"]
    answer, choices = json.loads(entered[0].value), _story_choices(draft)
    return Decision(
        choice=answer["decision"],
        by=one_line(answer.get("approver") or "") or "someone in the Prefect UI",
        at=max(resumed, default=datetime.now(UTC)),
        dropped=[choices[label] for label in answer.get("drop") or []],
        note=(answer.get("note") or "").strip(),
    )


def _run_showing(client: SyncPrefectClient, draft: Draft) -> FlowRun | None:
    """The draft's run, if it is suspended on this draft's form and not on a later one's."""
    run = find_flow_run(client, draft.flow_run)
    state = run.state if run else None
    return run if state and state.is_paused() and state.state_details.pause_key == draft.form_key else None


def has_ended(client: SyncPrefectClient, draft: Draft) -> bool:
    """Whether the draft's run is past showing its form, or acting on the answer."""
    run = find_flow_run(client, draft.flow_run)
    return not (run and run.state) or run.state.is_final()


def submit(client: SyncPrefectClient, draft: Draft, decision: Decision) -> bool:
    """Enter a decision in the draft's form, which resumes its run. False if no run shows that form."""
    if run := _run_showing(client, draft):
        answer: dict[str, Any] = {"decision": decision.choice, "note": decision.note, "approver": decision.by}
        if decision.dropped:
            answer["drop"] = [label for label, id in _story_choices(draft).items() if id in decision.dropped]
        # The `resume_flow_run` helper takes a lost race for a success.
        if client.resume_flow_run(run.id, run_input=answer).status == SetStateStatus.ACCEPT:
            return True
    if not has_ended(client, draft) and (first := answer_of(client, draft)):
        raise DecisionRefused(f"report {draft.id} was already decided by {first.by}: {first.choice}")
    return False


def close_stale(client: SyncPrefectClient, ledger: Ledger) -> None:
    """End the suspended runs whose drafts have expired, been replaced or been decided elsewhere."""
    with ledger.reading() as connection:
        stale = drafts.with_stale_form(connection)
    for draft in stale:
        if run := _run_showing(client, draft):
            client.set_flow_run_state(run.id, state_of_draft(ledger, draft))
        with ledger.writing() as connection:
            drafts.change(connection, draft.id, form_key=None)
