"""Answering one of the model's calls: through the frame that records it, gates it and does it once."""

import re
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage

from prefect_digest.agents import compression, limits, prompts, results, telling, waking
from prefect_digest.agents.limits import LimitReached
from prefect_digest.agents.offers import FINISH, Offer
from prefect_digest.agents.own import bound
from prefect_digest.agents.session import Halt, Session
from prefect_digest.agents.transcript import MALFORMED, Step, fingerprint, identity
from prefect_digest.jobs.spec import Spec, unknown
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.running.calls import Call
from prefect_digest.text import one_line, shorten
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.tool import Tool

_LONGEST_REASON = 1000
# Their place in a log, or their last rows, hold whatever else the model asks of them.
_READ_ON_REGARDLESS = ("scan_log", "compare")


def key_for(session: Session, name: str) -> str:
    """By its place in the run, since a model's own ids cannot be relied on."""
    is_known = name in session.offers or name == FINISH
    return f"{name if is_known else 'unknown'}_{len(session.transcript.steps) + 1}"


def answer(session: Session, asked: ToolCall) -> ToolMessage | None:
    """The call's result, recorded. None if the session has to halt first."""
    name, given, transcript = asked["name"], asked["args"], session.transcript
    key, offer = key_for(session, name), session.offers.get(name)
    if limits.repeats(transcript.steps, identity(name, given)) + 1 >= limits.SAME_CALLS:
        what = name if offer else "an unknown tool"
        raise LimitReached(f"it made the same call to {what} {limits.SAME_CALLS} times in a row")
    try:
        _check_allowed(session, name, given)
        call, is_refused = call_of(session, key, name, given, transcript.last_answer.text), False
    except ToolError as error:
        call, is_refused = _refusal(session, key, offer, given, error), True
    entry = session.stage.perform(call)
    session.halt = _halt_for(session, entry)
    if session.halt:
        return None
    told = telling.tell(session, entry, is_refused)
    is_change = entry.status == "completed" and call.tool.risk != "read"
    is_invented = entry.status == "completed" and _is_invented(session, call)
    step = Step(
        key=key,
        round=transcript.rounds,
        name=name,
        tool=offer.tool.name if offer else "",
        arguments=given,
        status="refused" if is_refused else entry.status,
        has_effect=bool(offer and offer.tool.is_gated),
        is_read=bool(offer and offer.tool.risk == "read"),
        has_table=bool(entry.output and entry.output.table),
        subject=_subject(session, name, given, call.inputs),
        reads_on=bool(call.previous) or any(each.reads_on for each in transcript.steps_at(call.inputs)),
        is_invented=is_invented,
        # Two changes are two results, though each says only "done".
        result=identity(name, given) if is_change else told.digest,
        gist=compression.gist_of(told.text),
        figures=compression.figures_of(told.body, given),
    )
    return reply(session, asked, step, told.text + prompts.NO_SOURCE * is_invented)


def _is_invented(session: Session, call: Call) -> bool:
    if any(step.is_invented for step in session.transcript.steps_at(call.inputs)):
        return True
    if call.tool.name not in ("sql", "query") or "query" not in call.from_model:
        return False
    from prefect_digest.agents.inventing import invents

    return invents(call.shown["query"])


def _subject(session: Session, name: str, given: dict[str, Any], inputs: Mapping[str, Output]) -> str:
    """An earlier result counts for what it read, since its id depends on the model's path."""
    read = {step.key: step.subject for step in session.transcript.steps_at(inputs)}
    offer = session.offers.get(name)
    asked = {} if offer and offer.tool.name in _READ_ON_REGARDLESS else given
    named = {key: re.sub(r"\w+", lambda word: read.get(word[0], word[0]), str(asked[key])) for key in asked}
    return fingerprint(identity(name, named), sorted(read.values()))


def _halt_for(session: Session, entry: CallEntry) -> Halt | None:
    if entry.status == "waiting":
        return Halt("gate")
    if until := waking.wakes_at(entry):
        if not session.stage.is_woken(entry):
            return Halt("wait", until=until)
        if waking.is_superseded(session.stage.ledger, entry):
            return Halt("superseded")
    return None


def reply(session: Session, asked: ToolCall, step: Step, text: str) -> ToolMessage:
    transcript = session.transcript
    steps = [*transcript.steps, step]
    if transcript.spent + 2 == session.job.max_steps:
        text += prompts.LAST_STEP
    elif limits.repeats(steps, step.call) > 1 or limits.stale_rounds(steps) > 1:
        text += prompts.GOING_ROUND
    message = ToolMessage(
        f"[{step.key}] {text}",
        tool_call_id=asked["id"],
        status="success" if step.status == "completed" else "error",
        artifact=step.model_dump(mode="json"),
    )
    recorded: ToolMessage = transcript.add(message)
    return recorded


def call_of(session: Session, key: str, name: str, given: dict[str, Any], said: str = "") -> Call:
    """Raises `ToolError`. What the model `said` beside its call is its reason, if it gives no other."""
    if name not in session.offers:
        raise ToolError(unknown("tool", name, [*session.offers, FINISH]))
    offer = session.offers[name]
    chosen, entry = offer.chosen(given), offer.entry
    arguments, shown = offer.arguments(chosen)
    inputs = _tables(session, offer, chosen)
    reason = str(given.get("reason") or said.rpartition("</think>")[2])
    return Call(
        key,
        bound(offer.tool, session) if offer.is_own else offer.tool,
        arguments,
        shown,
        position=len(session.transcript.steps),
        inputs=inputs,
        previous=session.carried.get(_subject(session, name, given, inputs)),
        timeout=entry.timeout,
        retries=entry.retries,
        system=entry.system,
        approval=entry.approval,
        reason=shorten(one_line(reason), _LONGEST_REASON),
        from_model=frozenset(chosen),
        keep=results.keep,
        now=session.stage.clock(),
    )


def _check_allowed(session: Session, name: str, given: dict[str, Any]) -> None:
    """Refuse a call that cannot be read, or that an earlier one has settled."""
    if MALFORMED in given:
        raise ToolError("its arguments are not a JSON object")
    steps, call = session.transcript.steps, identity(name, given)
    changes = [step for step in limits.since_wait(steps) if step.has_effect and step.status == "completed"]
    for step in changes:
        # A change may be wanted again once another has come between. A message never is.
        if step.call == call and (step is changes[-1] or step.tool == "send_message"):
            raise ToolError(f"this was already done, as {step.key}, and is not done twice")
    for step in steps:
        if step.status == "rejected" and step.call == call:
            raise ToolError(f"this was already rejected, as {step.key}, and nobody is asked twice")
        if step.status == "failed" and step.call == call and (entry := session.stage.entry(step.key)):
            if entry.in_doubt:
                raise ToolError(f"this may already have been done, as {step.key}, and is not done twice")
            if telling.is_unauthorised(entry):
                raise ToolError(f"its credentials were refused in {step.key}, so it is not tried again")


def _tables(session: Session, offer: Offer, chosen: dict[str, Any]) -> dict[str, Output]:
    """The earlier tables that the arguments name, or else the latest."""
    if offer.is_own or offer.is_for_rows:
        return {}
    keys = [step.key for step in session.transcript.steps if step.has_table]
    words = set(re.findall(r"\w+", " ".join(map(str, chosen.values())).lower()))
    named = [key for key in keys if key.lower() in words]
    if not named and offer.tool.name == "sql":
        named = keys  # So that its error can list them.
    elif offer.may_take_a_table and "table" not in chosen and (not named or "table" in offer.open):
        named += keys[-1:]
    return {key: output for key in named if (output := session.output(key))}


def _refusal(
    session: Session, key: str, offer: Offer | None, given: dict[str, Any], error: ToolError
) -> Call:
    """A call that only fails, so that a wrong one is on record like any other."""

    def refuse() -> None:
        """A call that could not be made."""
        raise error

    tool = Tool(refuse, offer.tool.name if offer else "unknown", "read", stops_itself=True)
    return Call(key, tool, Spec(), given, len(session.transcript.steps), now=session.stage.clock())
