"""LangChain's agent, with middleware that holds it to the job's limits, record and gate."""

import json
from collections.abc import Callable
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest

from prefect_digest.agents import acting, compression, ending, limits, prompts
from prefect_digest.agents.limits import LimitReached
from prefect_digest.agents.offers import FINISH
from prefect_digest.agents.session import Halt, Session
from prefect_digest.agents.stage import Stage
from prefect_digest.agents.thinking import Handler, JobModels
from prefect_digest.agents.transcript import NUDGE, call_at
from prefect_digest.errors import MissingSecret
from prefect_digest.jobs.agent import Agent
from prefect_digest.jobs.fields import format_duration
from prefect_digest.jobs.spec import resolve
from prefect_digest.models import ModelUnavailable
from prefect_digest.models.budget import OverBudget
from prefect_digest.models.endpoints import locate


class _Recorded(AgentMiddleware[Any, Any]):
    """The graph is given the recorded conversation, and goes on from wherever that stops."""

    def __init__(self, session: Session) -> None:
        self.session, self.transcript = session, session.transcript

    @hook_config(can_jump_to=["tools", "end"])
    def before_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        transcript = self.transcript
        if self.session.halt or transcript.ending:
            return {"jump_to": "end"}
        if transcript.pending:
            return {"jump_to": "tools"}
        nudge = (
            ending.after_plain_text(self.session) if isinstance(transcript.messages[-1], AIMessage) else None
        )
        if transcript.ending:
            return {"jump_to": "end"}
        _check_limits(self.session)
        if limits.stale_rounds(transcript.steps) >= limits.STALE_ROUNDS:
            raise LimitReached(
                f"{limits.STALE_ROUNDS} rounds in a row brought only results that it had before"
            )
        return {"messages": [nudge]} if nudge else None

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        overhead = (request.system_prompt or "") + json.dumps(request.tools, ensure_ascii=False)
        shown = compression.compress(self.transcript.messages, self.transcript.steps, overhead)
        # Small models call a tool only when they must. Others think better when they need not.
        choice = "any" if self.transcript.was_nudged else None
        with self.session.stage.timeline():
            answer = handler(request.override(messages=shown, tool_choice=choice)).result[0]
        assert isinstance(answer, AIMessage)
        return ModelResponse(result=[self.transcript.add_answer(answer)])

    @hook_config(can_jump_to=["model"])
    def after_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return None if self.transcript.pending else {"jump_to": "model"}

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> ToolMessage:
        session, asked = self.session, request.tool_call
        result = None
        # Whatever follows a call that has to wait, waits with it.
        if not session.halt and asked["id"] == self.transcript.pending[0]["id"]:
            try:
                _check_limits(session)
                result = (ending.finish if asked["name"] == FINISH else acting.answer)(session, asked)
            except LimitReached as limit:
                session.halt = Halt("limit", str(limit))
        return result or ToolMessage("Not yet.", tool_call_id=asked["id"])


def _check_limits(session: Session) -> None:
    job = session.job
    if session.transcript.spent >= job.max_steps:
        raise LimitReached(f"it used all of its max_steps ({job.max_steps}) without finishing")
    if session.stage.seconds_left() <= 0:
        raise LimitReached(_too_late(job))


def _too_late(job: Agent) -> str:
    return f"it passed its deadline of {format_duration(job.deadline)}"


def work(stage: Stage, why: str, woken_by: str = "") -> Session:
    """Go on until the model ends the run, or something halts it."""
    session = Session.on(stage)
    job, transcript = stage.job, session.transcript
    if transcript.ending:
        return session
    _check_secrets(session)
    if not transcript.messages:
        why = prompts.woken_by(job, call) if (call := call_at(stage.ledger, woken_by)) else why
        opening = prompts.opening(job, stage.ledger, stage.id, stage.clock(), why)
        transcript.add(HumanMessage(opening, response_metadata={"woken_by": woken_by}))
    models = JobModels(job, stage.ledger, stage.now, stage.seconds_left)
    agent = create_agent(
        FakeListChatModel(responses=[]),  # Never asked: `JobModels` chooses a model for each turn.
        [*(offer.definition for offer in session.offers.values()), ending.definition()],
        system_prompt=prompts.rules(job),
        middleware=[_Recorded(session), models],
    )
    try:
        # Calls that come together are made in their order: a later one may count on an earlier.
        agent.invoke({"messages": list(transcript.messages)}, {"max_concurrency": 1})
    except (LimitReached, OverBudget) as limit:
        session.halt = Halt("limit", str(limit))
    except ModelUnavailable as error:
        if stage.seconds_left() <= 0:
            session.halt = Halt("limit", _too_late(job))
        elif transcript.messages[-1].content == NUDGE:  # It had already said its piece.
            ending.after_plain_text(session)
        else:
            session.halt = Halt("model", f"no model answered. {error}")
    else:
        session.model_failures = list(models.failures.values())
    return session


def _check_secrets(session: Session) -> None:
    """Raises `MissingSecret` now, and not half way through, or after an approval has been used up.

    From here on they are known, and so are kept out of whatever is recorded.
    """
    for offer in session.offers.values():
        resolve(offer.fixed)
    missing = []
    for name in session.job.model:
        try:
            locate(name)
        except MissingSecret as error:
            missing.append(error)
    if len(missing) == len(session.job.model):
        raise missing[0]
