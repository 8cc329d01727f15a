"""One call to one model: booked, timed, and with every way of failing given a plain name."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from prefect_digest import trace
from prefect_digest.errors import DigestError
from prefect_digest.jobs.fields import format_duration
from prefect_digest.models import budget
from prefect_digest.models.endpoints import Endpoint
from prefect_digest.models.settings import ModelSettings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage

    from prefect_digest.ledger import Ledger

Messages = list[tuple[str, str]]
Invoke = Callable[["BaseChatModel"], "AIMessage"]

_CUT_OFF = {"length", "max_tokens", "model_context_window_exceeded"}
_REFUSED = {"content_filter", "content_filtered", "refusal", "guardrail_intervened"}
_REFUSED |= {"safety", "recitation", "prohibited_content", "blocklist", "spii"}  # Gemini's
_BY_STATUS = {
    401: "its key was refused",
    402: "the account has no credit",
    403: "access was denied",
    404: "the server knows no such model or address",
    429: "rate limit or quota reached",
}
_MESSAGE_OVERHEAD = 8


class CallFailed(DigestError):
    """Its message is for readers too, so what the server said is kept apart, for the log."""

    def __init__(self, reason: str, detail: str = "", status: int | None = None) -> None:
        super().__init__(reason)
        self.detail, self.status = detail, status


@dataclass(frozen=True)
class Caller:
    job: ModelSettings
    ledger: "Ledger"
    name: str
    endpoint: Endpoint
    answer_tokens: int
    now: datetime

    def call(self, messages: Messages, response_format: dict[str, Any] | None) -> str:
        """The text of a finished answer. Raises `DigestError`."""
        prompt_tokens = prompt_size(messages, response_format)
        return str(self.reply(lambda model: model.invoke(messages), prompt_tokens, response_format).text)

    def reply(
        self, invoke: Invoke, prompt_tokens: int, response_format: dict[str, Any] | None = None
    ) -> "AIMessage":
        """The finished answer that `invoke` gets from the model. Raises `DigestError`."""
        from prefect_digest.ledger import model_calls

        wanted = self.endpoint.max_output_tokens or self.answer_tokens
        call_id, allowed = budget.reserve(self.job, self.ledger, self.name, prompt_tokens, wanted, self.now)
        spent = (0, 0)
        try:
            model = self.endpoint.chat_model(self.job.model_timeout.total_seconds(), allowed, response_format)
            with trace.timed("model", self.name) as event:
                reply = self._invoke(model, invoke)
                if reply is None:
                    spent = (prompt_tokens, allowed)  # The server may finish the answer and bill it.
                    raise CallFailed(f"no answer within {format_duration(self.job.model_timeout)}")
                usage: Any = reply.usage_metadata or {}
                spent = event.input_tokens, event.output_tokens = (
                    usage.get("input_tokens") or prompt_tokens,
                    usage.get("output_tokens") or budget.estimate_tokens(_all_said(reply)),
                )
                _check_finished(reply, allowed)
                return reply
        finally:
            with self.ledger.writing() as connection:
                model_calls.settle(connection, call_id, *spent)

    def _invoke(self, model: "BaseChatModel", invoke: Invoke) -> "AIMessage | None":
        """None if it takes too long. Clients time each read only, so a trickle would never end."""
        outcome: Future[AIMessage] = Future()

        def work() -> None:
            try:
                outcome.set_result(invoke(model))
            except Exception as error:  # noqa: BLE001 - each provider's package has errors of its own
                outcome.set_exception(error)

        worker = threading.Thread(target=copy_context().run, args=(work,), daemon=True)
        worker.start()
        worker.join(self.job.model_timeout.total_seconds())
        if not outcome.done() or "Timeout" in type(outcome.exception()).__name__:
            return None
        if error := outcome.exception():
            raise explain(error)
        return outcome.result()


def prompt_size(messages: Messages, response_format: dict[str, Any] | None) -> int:
    """In tokens, on the high side. A schema is billed as part of the prompt."""
    texts = sum(budget.estimate_tokens(text) + _MESSAGE_OVERHEAD for _, text in messages)
    return texts + budget.estimate_tokens(json.dumps(response_format))


def _status(error: BaseException | None) -> int | None:
    """Each provider's package keeps the HTTP status in a place of its own."""
    response = getattr(error, "response", None)
    of_aws = (
        response.get("ResponseMetadata", {}).get("HTTPStatusCode") if isinstance(response, dict) else None
    )
    places = (getattr(error, "status_code", None), getattr(error, "code", None), of_aws)
    return next((each for each in places if isinstance(each, int)), None)


def explain(error: BaseException) -> CallFailed:
    if status := _status(error) or _status(error.__cause__):
        return CallFailed(
            f"{_BY_STATUS.get(status, 'the request failed')} (HTTP {status})", str(error), status
        )
    if "Credentials" in type(error).__name__:
        return CallFailed("no credentials were found", str(error))
    if "Connect" in type(error).__name__:
        return CallFailed("its server could not be reached", str(error))
    return CallFailed(f"the call failed ({type(error).__name__})", str(error))


def _all_said(reply: "AIMessage") -> str:
    return reply.text + "".join(map(str, [*reply.tool_calls, *reply.invalid_tool_calls]))


def _check_finished(reply: "AIMessage", allowed: int) -> None:
    keys = ("finish_reason", "stop_reason", "stopReason", "done_reason")
    reasons = {str(reply.response_metadata.get(key)).lower() for key in keys}
    blocked = (reply.response_metadata.get("prompt_feedback") or {}).get("block_reason")
    if reasons & _REFUSED or blocked or reply.additional_kwargs.get("refusal"):
        raise CallFailed("it refused to answer")
    if reasons & _CUT_OFF:
        raise CallFailed(f"its answer was cut off (limit: {allowed:,} tokens)")
