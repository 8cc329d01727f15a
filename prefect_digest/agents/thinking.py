"""The model's turns: asked within the job's budgets, of the first of its models that answers."""

import json
import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from prefect_digest.errors import DigestError
from prefect_digest.ledger import Ledger
from prefect_digest.models import ModelUnavailable, budget
from prefect_digest.models.calling import Caller, CallFailed
from prefect_digest.models.endpoints import locate
from prefect_digest.models.settings import ModelSettings
from prefect_digest.records import Failure
from prefect_digest.secrets import redact

logger = logging.getLogger(__name__)

Handler = Callable[[ModelRequest[Any]], ModelResponse[Any]]
ANSWER_TOKENS = 4000
RETRY_SECONDS = (1.0, 4.0)


class JobModels(AgentMiddleware[Any, Any]):
    """Puts a job's models in place of the agent's. Raises `ModelUnavailable`, or `OverBudget`."""

    def __init__(
        self,
        job: ModelSettings,
        ledger: Ledger,
        now: datetime,
        seconds_left: Callable[[], float] = lambda: float("inf"),
    ) -> None:
        self.job, self.ledger, self.now, self.seconds_left = job, ledger, now, seconds_left
        self.failures: dict[str, Failure] = {}
        """The models that were given up for a later one."""

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        # A model that has failed is not waited for again at each step, unless the others fail too.
        names = sorted(self.job.model, key=self.failures.__contains__)
        for pause in (*RETRY_SECONDS, None):
            passing = []
            for name in names:
                try:
                    answer = self._ask(name, request, handler)
                except budget.OverBudget:
                    raise
                except DigestError as error:
                    detail = error.detail[:300] if isinstance(error, CallFailed) else ""
                    logger.warning("%s", redact(f"{name} did not answer: {error}. {detail}".strip()))
                    self.failures[name] = Failure(source=name, error=redact(str(error)))
                    passing += [name] * _may_pass(error)
                else:
                    self.failures.pop(name, None)
                    return ModelResponse(result=[answer])
            if not passing or pause is None or pause >= self.seconds_left():
                break
            time.sleep(pause)
            names = passing
        raise ModelUnavailable(list(self.failures.values()))

    def _ask(self, name: str, request: ModelRequest[Any], handler: Handler) -> AIMessage:
        def invoke(model: BaseChatModel) -> AIMessage:
            answer = handler(request.override(model=model)).result[0]
            assert isinstance(answer, AIMessage)
            return answer

        seconds = min(self.job.model_timeout.total_seconds(), self.seconds_left())
        if seconds <= 0:
            raise CallFailed("no time was left to ask it")
        job = self.job.model_copy(update={"model_timeout": timedelta(seconds=seconds)})
        caller = Caller(job, self.ledger, name, locate(name), ANSWER_TOKENS, self.now)
        try:
            return caller.reply(invoke, prompt_tokens(request))
        except CallFailed as error:
            # Servers differ in whether a call can be demanded, and say so only by refusing.
            if not (request.tool_choice and error.status in (400, 422)):
                raise
            return self._ask(name, request.override(tool_choice=None), handler)


def _may_pass(error: DigestError) -> bool:
    if not isinstance(error, CallFailed):
        return False
    if error.status:
        return error.status in (408, 409, 429) or error.status >= 500
    # LangChain cannot even hold some malformed calls, so the model can only be asked again.
    return "could not be reached" in str(error) or "ValidationError" in str(error)


def prompt_tokens(request: ModelRequest[Any]) -> int:
    messages = [*filter(None, [request.system_message]), *request.messages]
    parts = [request.tools, *([message.text, getattr(message, "tool_calls", "")] for message in messages)]
    return budget.estimate_tokens(json.dumps(parts, ensure_ascii=False, default=str)) + 8 * len(messages)
