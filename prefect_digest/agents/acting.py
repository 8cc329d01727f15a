"""Answering one of the model's calls: through the frame that records it, gates it and does it once."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage

from prefect_digest.agents import compression, limits, prompts, results, waking
from prefect_digest.agents.limits import LimitReached
from prefect_digest.agents.offers import FINISH, READ_RESULT, Offer
from prefect_digest.agents.own import bound
from prefect_digest.agents.session import Halt, Session
from prefect_digest.agents.transcript import MALFORMED, Step, fingerprint, identity
from prefect_digest.errors import DigestError
from prefect_digest.jobs.spec import Spec, unknown
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.reports.markup import one_line, shorten
from prefect_digest.running.calls import Call
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.tool import Tool

_LONGEST_ERROR = 300
_LONGEST_REASON = 1000
_UNAUTHORISED = re.compile(r"(?i)(?:HTTP|status|error|code)\D{0,10}401\b|\b401\W{1,3}(?:unauthori|client)")


def key_for(session: Session, name: str) -> str:
    """By its place in the run, since a model's own ids cannot be relied on."""
    known = name in session.offers or name == FINISH
    return f"{name if known else 'unknown'}_{len(session.transcript.steps) + 1}"


def answer(session: Session, asked: ToolCall) -> ToolMessage | None:
    """The call's result, recorded. None if the session has to halt first."""
    name, given = asked["name"], asked["args"]
    key, offer = key_for(session, name), session.offers.get(name)
    if limits.repeats(session.transcript.steps, identity(name, given)) + 1 >= limits.SAME_CALLS:
        what = name if offer else "an unknown tool"
        raise LimitReached(f"it made the same call to {what} {limits.SAME_CALLS} times in a row")
    try:
        call, is_refused = _call(session, key, offer, name, given), False
    except DigestError as error:
        call, is_refused = _refusal(session, key, offer, given, error), isinstance(error, ToolError)
    entry = session.stage.perform(call)
    if entry.status == "waiting":
        session.halt = Halt("gate")
        return None
    if entry.status == "failed" and entry.in_doubt:
        entry = entry.model_copy(update={"note": f"{entry.note}; it may have been done all the same"})
    if until := waking.wakes_at(entry):
        if not session.stage.is_woken(entry):
            session.halt = Halt("wait", until=until)
        elif waking.is_superseded(session.stage.ledger, entry):
            session.halt = Halt("superseded")
        if session.halt:
            return None
    status = "refused" if is_refused else entry.status
    text, substance = _result(session, entry, status)
    step = Step.model_validate(
        {
            "key": key,
            "round": session.transcript.rounds,
            "name": name,
            "tool": offer.tool.name if offer else "",
            "arguments": given,
            "status": status,
            "has_effect": bool(offer and offer.has_effect),
            "has_table": bool(entry.output and entry.output.table),
            "is_read": bool(offer and offer.tool.risk == "read"),
            # Two changes are two results, though each says only "done".
            "result": fingerprint(
                substance, status == "completed" and call.tool.risk != "read" and call.shown
            ),
            "gist": compression.gist_of(text),
            "figures": compression.figures_of(substance, given),
        }
    )
    return reply(session, asked, step, text)


def reply(session: Session, asked: ToolCall, step: Step, text: str) -> ToolMessage:
    transcript = session.transcript
    steps = [*transcript.steps, step]
    if transcript.spent + 2 == session.job.max_steps:
        text += prompts.LAST_STEP
    elif not step.is_wait and (limits.repeats(steps, step.call) > 1 or limits.stale_rounds(steps) > 1):
        text += prompts.GOING_ROUND
    message = ToolMessage(
        f"[{step.key}] {text}",
        tool_call_id=asked["id"],
        status="success" if step.status == "completed" else "error",
        artifact=step.model_dump(mode="json"),
    )
    recorded: ToolMessage = transcript.add(message)
    return recorded


def _call(session: Session, key: str, offer: Offer | None, name: str, given: dict[str, Any]) -> Call:
    """Raises `ToolError` if the model may not make it."""
    if offer is None:
        raise ToolError(unknown("tool", name, [*session.offers, FINISH]))
    if MALFORMED in given:
        raise ToolError("its arguments are not a JSON object")
    _check_not_settled(session, offer, identity(name, given))
    said = session.transcript.last_answer.text.rpartition("</think>")[2]
    return replace(
        call_of(offer, key, given, _tables(session, offer, given), session),
        position=len(session.transcript.steps),
        reason=shorten(one_line(str(given.get("reason") or said)), _LONGEST_REASON),
        now=session.stage.clock(),
    )


def call_of(
    offer: Offer, key: str, given: dict[str, Any], inputs: dict[str, Output], session: object
) -> Call:
    chosen, entry = offer.chosen(given), offer.entry
    arguments, shown = offer.arguments(chosen)
    return Call(
        key,
        bound(offer.tool, session) if offer.is_own else offer.tool,
        arguments,
        shown,
        inputs=inputs,
        timeout=entry.timeout,
        retries=entry.retries,
        system=entry.system,
        approval=entry.approval,
        from_model=frozenset(chosen),
        keep=results.keep,
    )


def _check_not_settled(session: Session, offer: Offer, call: str) -> None:
    steps = session.transcript.steps
    recent = limits.since_wait(steps)
    changes = [step for step in recent if step.has_effect and step.status == "completed"]
    # A change may be wanted again once another has come between. A message never is.
    for step in changes if offer.tool.name == "send_message" else changes[-1:]:
        if step.call == call:
            raise ToolError(f"this was already done, as {step.key}, and is not done twice")
    for step in steps:
        if step.call == call and step.status == "rejected":
            raise ToolError(f"this was already rejected, as {step.key}, and nobody is asked twice")
        if step.call == call and step.status == "failed":
            entry = session.stage.entry(step.key)
            if entry and entry.in_doubt:
                raise ToolError(f"this may already have been done, as {step.key}, and is not done twice")
            if entry and _UNAUTHORISED.search(entry.note):
                raise ToolError(f"its credentials were refused in {step.key}, so it is not tried again")


def _tables(session: Session, offer: Offer, given: dict[str, Any]) -> dict[str, Output]:
    return tables_for(
        offer, given, [step.key for step in session.transcript.steps if step.has_table], session.output
    )


def tables_for(
    offer: Offer, given: dict[str, Any], keys: list[str], output_of: Callable[[str], Output | None]
) -> dict[str, Output]:
    """The earlier tables that the arguments name, or else the latest."""
    if offer.is_own or "tables" in offer.tool.reserved:
        return {}
    words = set(re.findall(r"\w+", " ".join(map(str, given.values())).lower()))
    named = [key for key in keys if key.lower() in words]
    may_want_one = "table" in offer.open or not offer.tool.function.__module__.startswith("prefect_digest.")
    return {key: output for key in named or keys[-1:] * may_want_one if (output := output_of(key))}


def _refusal(
    session: Session, key: str, offer: Offer | None, given: dict[str, Any], error: DigestError
) -> Call:
    """A call that only fails, so that a wrong one is on record like any other."""

    def refuse() -> None:
        """A call that could not be made."""
        raise error

    tool = Tool(refuse, offer.tool.name if offer else "unknown", "read", stops_itself=True)
    return Call(key, tool, Spec(), given, len(session.transcript.steps), now=session.stage.clock())


def _result(session: Session, entry: CallEntry, status: str) -> tuple[str, str]:
    """What the model is told, and the part of that which tells one result from another."""
    if status != "completed" or entry.output is None:
        note = shorten(one_line(entry.note), _LONGEST_ERROR).rstrip(".")
        return _advice(status, note), note
    if entry.tool == "wait":
        now = session.local(session.stage.clock())
        return f"You were woken after {entry.output.summary.removeprefix('waited ')}. It is now {now}.", ""
    if entry.tool == "check_again":
        return entry.output.summary, ""
    context = session.reading()
    try:
        body, has_more = results.excerpt(results.lines_of(context, results.whole(context, entry.output)))
    except ToolError as error:
        body, has_more = f"({error})", False
    summary = entry.output.summary
    text = body if one_line(body).startswith(summary.rstrip("…")) else f"{summary}\n{body}".strip()
    more = results.how_to_go_on(entry.key, 0) if has_more and entry.tool != READ_RESULT else ""
    return text + more, body or summary


def _advice(status: str, note: str) -> str:
    if status == "rejected":
        return f"Not done: it was {note}. Do not ask again; finish, and say that it was not done."
    if status == "refused":
        return f"Not done: {note}."
    if _UNAUTHORISED.search(note):
        return f"Failed: {note}. Its credentials were refused, so do not try it again."
    return f"Failed: {note}. Change the call or do without it."
