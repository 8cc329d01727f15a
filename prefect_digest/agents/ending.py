"""How a model ends its run: by calling `finish`, or by just saying something."""

import json
import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from langchain_core.messages import HumanMessage, ToolCall, ToolMessage
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from prefect_digest.agents import acting
from prefect_digest.agents.citing import Evidence
from prefect_digest.agents.offers import FINISH, definition_of
from prefect_digest.agents.session import Session
from prefect_digest.agents.transcript import NUDGE, Step, fingerprint
from prefect_digest.jobs.fields import as_list
from prefect_digest.jobs.loading import describe
from prefect_digest.jobs.spec import key_of
from prefect_digest.memory import words
from prefect_digest.text import one_line, shorten

Outcome = Literal["success", "partial", "failure", "nothing_to_report"]
MOST_CLAIMS = 40
_MEND = "Keep to the quote's words or leave the claim out"
_UNSENT = "readers get no claims, so call send_message if they should hear of this, and then finish"
_ALSO = {"failed": "failure", "partial_success": "partial", "nothing_new": "nothing_to_report"}
_QUIET = re.compile(
    r"(?i)^\W*(?:there is )?nothing (?:new|to report)|nothing to report\W*$|无需(?:报告|汇报)|没有需要"
)
_MARKUP = re.compile(r"^\s*(?:[-*#>]+|\d+\.)\s+|\*\*|`|</?\w+>|\s*\[\w+_\d+\]")


def _listed(given: Any) -> Any:
    """Small models write a list as JSON inside a string."""
    with suppress(ValueError):
        given = (
            json.loads(given) if isinstance(given, str) and given.lstrip().startswith(("[", "{")) else given
        )
    return [each for each in as_list(given) if each][:MOST_CLAIMS]


class _Lenient(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        given = {"text": given} if isinstance(given, str) else given
        return (
            {key: each for key, each in given.items() if each is not None}
            if isinstance(given, dict)
            else given
        )


class Statement(_Lenient):
    text: str
    """One plain sentence: the quote shortened or translated literally, with no word added."""
    source: str = ""
    """The id of the result."""
    quote: str = ""
    """Its exact words."""


class Finish(_Lenient):
    outcome: Annotated[Outcome, BeforeValidator(lambda given: _ALSO.get(key_of(given), key_of(given)))]
    claims: Annotated[list[Statement], BeforeValidator(_listed)] = []
    """The report."""
    tables: Annotated[list[str], BeforeValidator(_listed)] = []
    """Ids of tables to show in the report."""
    note: str = ""
    """For your next run and the job's owner, not for readers."""


class Ending(BaseModel):
    """What the model said at the end, before it is held against the record."""

    outcome: Outcome | None = None
    """None if it never said."""
    claims: list[Statement] = []
    tables: list[str] = []
    note: str = ""


def definition() -> dict[str, Any]:
    return definition_of(FINISH, "End the run with its outcome and report.", Finish.model_json_schema())


def _read(given: dict[str, Any]) -> Ending:
    """Raises `ValidationError`. Prose under a key of the model's own making is taken for its claims."""
    finish = Finish.model_validate({"outcome": given.get("status")} | given)
    prose = next((given[key] for key in ("report", "summary") if isinstance(given.get(key), str)), "")
    return Ending(
        **dict(finish) | {"claims": finish.claims or _statements(prose), "note": finish.note or prose}
    )


def _statements(text: str) -> list[Statement]:
    """Its sentences, without those that only introduce others."""
    lines = (one_line(_MARKUP.sub("", line)) for line in text.splitlines() if not line.startswith("#"))
    sentences = [each for line in lines if line for each in words.sentences(line)]
    return [Statement(text=each) for each in sentences if not each.endswith((":", "："))][:MOST_CLAIMS]


def finish(session: Session, asked: ToolCall) -> ToolMessage:
    """End the run, or say what is wrong. Claims get one chance to be mended."""
    transcript, ending = session.transcript, None
    this_round = [step for step in transcript.steps if step.round == transcript.rounds]
    try:
        ending = _read(asked["args"])
    except ValidationError as error:
        objection = "; ".join(map(describe, error.errors()[:3]))
    else:
        is_early = len(transcript.pending) > 1 or any(step.is_read for step in this_round)
        may_mend = transcript.spent + 2 <= session.job.max_steps and not _was_sent_back(session)
        objection = (
            "call finish by itself, once you have read the other results"
            if is_early
            else _unsent(session, ending) or _unsupported(session, ending)
            if may_mend
            else ""
        )
    step = Step(
        key=acting.key_for(session, FINISH),
        round=transcript.rounds,
        name=FINISH,
        status="refused" if objection else "completed",
        result=fingerprint(objection),
        gist=_MEND if objection.endswith(_MEND) else objection,
    )
    if objection:
        session.stage.note(FINISH, f"sent back: {objection}")
        return acting.reply(session, asked, step, f"Not finished: {objection}.")
    assert ending
    transcript.end(ending)
    return ToolMessage("Finished.", tool_call_id=asked["id"])


def _was_sent_back(session: Session) -> bool:
    return any(step.gist == _MEND for step in session.transcript.steps)


def _unsent(session: Session, ending: Ending) -> str:
    """In a job that sends messages, a model may take its claims for one. It is told so once."""
    steps = session.transcript.steps
    has_tried = any(step.has_effect or step.gist == _UNSENT for step in steps)
    has_news = ending.claims and ending.outcome in ("success", "partial")
    return _UNSENT if session.job.speaks and has_news and not has_tried else ""


def _unsupported(session: Session, ending: Ending) -> str:
    if ending.outcome not in ("success", "partial"):
        return ""
    evidence = Evidence(session)
    faults = [
        f"claim {number}: {shorten(fault, 160)}"
        for number, claim in enumerate(ending.claims, 1)
        if (fault := evidence.judge(one_line(claim.text), claim.source, claim.quote).fault)
    ]
    return f"{'; '.join(faults[:8])}. {_MEND}" if faults else ""


def after_plain_text(session: Session) -> HumanMessage | None:
    """End the run with what the model said, or else ask once for a proper ending."""
    transcript = session.transcript
    text = transcript.last_answer.text.rpartition("</think>")[2].strip()
    with suppress(ValueError):
        written = json.loads(text[text.find("{") : text.rfind("}") + 1])
        transcript.end(_read(written["arguments"] if isinstance(written.get("arguments"), dict) else written))
        return None
    is_quiet = len(text) < 200 and _QUIET.search(text)
    ending = Ending(outcome="nothing_to_report") if is_quiet else Ending(claims=_statements(text))
    evidence = Evidence(session)
    is_clear = (
        is_quiet
        or any(step.has_effect and step.status != "refused" for step in transcript.steps)
        # In a job that sends messages, it may be a message that the model forgot to send.
        or (not session.job.speaks and any(not evidence.judge(claim.text).fault for claim in ending.claims))
    )
    if is_clear or transcript.was_nudged or transcript.spent >= session.job.max_steps:
        transcript.end(ending.model_copy(update={"note": text}))
        return None
    nudge: HumanMessage = transcript.add(HumanMessage(NUDGE))
    return nudge
