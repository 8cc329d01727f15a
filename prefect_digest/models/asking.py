"""Getting a structured answer from the first of a job's models that can give one."""

import hashlib
import json
import logging
import os
import re
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from prefect_digest.errors import DigestError
from prefect_digest.jobs.base import JobBase
from prefect_digest.models.calling import Caller, CallFailed, Messages, explain, prompt_size
from prefect_digest.models.endpoints import locate
from prefect_digest.models.settings import ModelSettings
from prefect_digest.records import Failure
from prefect_digest.secrets import redact

if TYPE_CHECKING:
    from prefect_digest.ledger import Ledger

logger = logging.getLogger(__name__)
Shape = TypeVar("Shape", bound=BaseModel)

_REPAIRS = 2
_ECHOED_CHARACTERS = 600
_SHORTEST_TO_REFORMAT = 200
_CHECK_SECONDS = 10
_FENCED = re.compile(r"(?ms)^```(?:json)?\s*(\{.*?)^```")


class ModelUnavailable(DigestError):
    """None of the job's models gave a usable answer."""

    def __init__(self, failures: list[Failure]) -> None:
        reasons = "; ".join(f"{failure.source}: {failure.error}" for failure in failures)
        super().__init__(reasons or "the job names no model")
        self.failures = failures


@dataclass(frozen=True)
class Answer(Generic[Shape]):
    value: Shape
    model: str
    failures: list[Failure]
    """The models that were tried before it."""
    prompt_tokens: int = 0
    """As estimated, over the calls that this model needed."""


def ask(
    job: JobBase, ledger: "Ledger", purpose: str, system: str, prompt: str, schema: type[Shape], now: datetime
) -> Shape:
    """A validated answer, or `ModelUnavailable`. Do not call it inside a transaction."""
    return consult(job, ledger, purpose, system, prompt, schema, now).value


def consult(
    job: JobBase,
    ledger: "Ledger",
    purpose: str,
    system: str,
    prompt: str,
    schema: type[Shape],
    now: datetime,
    *,
    answer_tokens: int = 4000,
) -> Answer[Shape]:
    """As `ask`, and also says which model answered."""
    from prefect_digest.ledger import model_calls

    settings = job if isinstance(job, ModelSettings) else ModelSettings.model_construct(**dict(job))
    system, prompt = redact(system), redact(prompt)
    question = [job.model, os.environ.get("OPENAI_BASE_URL"), system, prompt, schema.model_json_schema()]
    key = hashlib.sha256(json.dumps(question).encode()).hexdigest()
    with ledger.reading() as connection:
        cached = model_calls.cached_answer(connection, job.name, key)
    if cached:
        name, text, failed, *tokens = json.loads(cached)
        logger.info("Reusing the answer of %s (%s)", name, purpose)
        return Answer(_parse(text, schema), name, [Failure(**failure) for failure in failed], *tokens)

    failures: list[Failure] = []
    for name in job.model:
        logger.info("Asking %s (%s)", name, purpose)
        try:
            caller = Caller(settings, ledger, name, locate(name), answer_tokens, now)
            text, sent = _converse(caller, system, prompt, schema)
        except DigestError as error:
            detail = error.detail[:300] if isinstance(error, CallFailed) else ""
            logger.warning("%s", redact(f"{name} was not used: {error}. {detail}".strip()))
            failures.append(Failure(source=name, error=redact(str(error))))
            continue
        entry = json.dumps([name, text, [failure.model_dump() for failure in failures], sent])
        with ledger.writing() as connection:
            model_calls.cache_answer(connection, job.name, key, entry, now)
        return Answer(_parse(text, schema), name, failures, sent)
    raise ModelUnavailable(failures)


def _converse(caller: Caller, system: str, prompt: str, schema: type[BaseModel]) -> tuple[str, int]:
    """Text that fits the schema, and the prompt tokens that it took."""
    shape = _without_titles(schema.model_json_schema())
    demand = f"Answer with one JSON object that fits this schema: {json.dumps(shape, separators=(',', ':'))}"
    # Servers differ in what they accept, and say so only by refusing.
    formats: list[dict[str, Any] | None] = [
        {"type": "json_schema", "json_schema": {"name": "answer", "schema": shape}},
        {"type": "json_object"},
        None,
    ]
    if not caller.endpoint.speaks_openai:
        formats = [None]
    asked: Messages = [("user", prompt)]
    repairs = sent = 0
    while True:
        enforced = formats[0] is not None and "json_schema" in formats[0] and not repairs
        messages = [("system", system if enforced else f"{system}\n{demand}"), *asked]
        try:
            text = caller.call(messages, formats[0])
        except CallFailed as error:
            about_format = re.search(r"(?i)format|schema|json|grammar", error.detail)
            if error.status not in (400, 422) or len(formats) == 1 or not about_format:
                raise
            del formats[0]
            continue
        sent += prompt_size(messages, formats[0])
        try:
            _parse(text, schema)
        except ValidationError as error:
            if repairs == _REPAIRS:
                raise CallFailed(f"its answer was still malformed after {_REPAIRS} repairs") from None
            repairs += 1
            faults = "; ".join(f"{'.'.join(map(str, e['loc']))} {e['msg']}" for e in error.errors()[:3])
            asked = _repair(prompt, text, faults, first=repairs == 1)
        else:
            return text, sent


def _repair(prompt: str, answer: str, faults: str, *, first: bool) -> Messages:
    """An answer that has its content needs only another shape, so the prompt is not sent again."""
    content = answer.rpartition("</think>")[2]
    if first and "{" in content and _SHORTEST_TO_REFORMAT <= len(content) < len(prompt):
        request = f"This answer cannot be used: {faults}. Give it again as JSON only, and add nothing to it."
        return [("user", f"{request}\n\n{content}")]
    return [
        ("user", prompt),
        ("assistant", answer[:_ECHOED_CHARACTERS] or "(nothing)"),
        ("user", f"That cannot be used: {faults}. Give the whole answer again, as JSON only."),
    ]


def _parse(text: str, schema: type[Shape]) -> Shape:
    """Reasoning, fences and chatter around the object cost no repair, nor does a stray comma or quote."""
    answer = text.rpartition("</think>")[2]
    fenced = _FENCED.search(answer)
    answer = fenced[1] if fenced else answer
    braced = answer[answer.find("{") : answer.rfind("}") + 1]
    try:
        return schema.model_validate_json(braced.encode(errors="replace"))
    except ValidationError as error:
        # Brackets left open mean that the answer broke off, and mending would hide what is missing.
        is_whole = braced and all(
            answer.count(opening) == answer.count(closing) for opening, closing in ("{}", "[]")
        )
        if error.errors()[0]["type"] != "json_invalid" or not is_whole:
            raise
        from json_repair import repair_json

        try:
            return schema.model_validate_json(repair_json(braced, skip_json_loads=True))
        except (ValueError, RecursionError):
            raise error from None


def _without_titles(schema: Any) -> Any:
    """Pydantic titles every field, which costs tokens and says nothing."""
    if isinstance(schema, list):
        return [_without_titles(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_titles(value)
        for key, value in schema.items()
        if not (key == "title" and isinstance(value, str))
    }


def check(job: JobBase) -> list[Failure]:
    """What is wrong with each of the job's models, found without spending a token."""
    failures = []
    for name in job.model:
        try:
            _check_one(name)
        except DigestError as error:
            failures.append(Failure(source=name, error=redact(str(error))))
    return failures


def _check_one(name: str) -> None:
    endpoint = locate(name)
    model: Any = endpoint.chat_model(_CHECK_SECONDS, 1)
    if not endpoint.speaks_openai:
        return
    from openai import NotFoundError, OpenAIError

    try:
        offered = [each.id for each in model.root_client.models.list().data or []]
    except NotFoundError:
        return  # Not every compatible server lists its models.
    except (OpenAIError, AttributeError) as error:  # The client meets a web page with AttributeError.
        raise explain(error) from None
    # A server of one model, such as llama.cpp, answers to any name.
    if len(offered) > 1 and not {endpoint.model, f"{endpoint.model}:latest"} & set(offered):
        raise DigestError(f"the server does not list '{endpoint.model}'; it has {', '.join(offered[:8])}")
