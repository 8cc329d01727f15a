"""From a model's name in a job to a LangChain chat model."""

import os
from dataclasses import dataclass, field
from importlib.util import find_spec
from math import ceil
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from prefect_digest.errors import DigestError, MissingExtra, MissingSecret
from prefect_digest.jobs.blocks import load_block
from prefect_digest.secrets import conceal, expand

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

BLOCK_PREFIX = "chat-model/"
_NO_KEY = "none"
"""Clients insist on a key, and without one would send the provider's own to any server."""
_EXTRAS = {"anthropic": "anthropic", "google_genai": "google", "bedrock": "aws", "bedrock_converse": "aws"}


@dataclass(frozen=True)
class _Compatible:
    """A provider that speaks OpenAI's protocol. Its variables are PREFIX_BASE_URL and PREFIX_API_KEY."""

    prefix: str
    base_url: str
    needs_key: bool = True


_COMPATIBLE = {
    "openai": _Compatible("OPENAI", "https://api.openai.com/v1"),
    "deepseek": _Compatible("DEEPSEEK", "https://api.deepseek.com/v1"),
    "qwen": _Compatible("DASHSCOPE", "https://dashscope.aliyuncs.com/compatible-mode/v1"),
    "ollama": _Compatible("OLLAMA", "http://localhost:11434/v1", needs_key=False),
    "vllm": _Compatible("VLLM", "http://localhost:8000/v1", needs_key=False),
}


# The variables that may hold the key of a provider with a protocol of its own.
_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "google_genai": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
}
_OTHER_SECRETS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    max_output_tokens: int | None = None
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def speaks_openai(self) -> bool:
        return self.provider in _COMPATIBLE

    def chat_model(
        self, timeout: float, max_tokens: int, response_format: dict[str, Any] | None = None
    ) -> "BaseChatModel":
        """A model that makes one attempt. Raises `DigestError` if its package is missing."""
        seconds = ceil(timeout)  # Bedrock takes no fraction. The caller keeps the exact time.
        given = {"base_url": self.base_url, "api_key": self.api_key, "timeout": seconds, "max_retries": 0}
        arguments: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        arguments |= self.options
        if self.speaks_openai:
            from langchain_openai import ChatOpenAI

            # In the raw body, since ChatOpenAI renames the limit and would parse the answer itself.
            body = {"max_completion_tokens" if self.provider == "openai" else "max_tokens": max_tokens}
            arguments["extra_body"] = (
                body
                | ({"response_format": response_format} if response_format else {})
                | arguments.get("extra_body", {})
            )
            return ChatOpenAI(model=self.model, **{"use_responses_api": False} | arguments)

        from langchain.chat_models import init_chat_model

        try:
            model: BaseChatModel = init_chat_model(
                self.model, model_provider=self.provider or None, max_tokens=max_tokens, **arguments
            )
        except ImportError as error:
            if self.provider in _EXTRAS:
                raise MissingExtra(f"the provider {self.provider}", _EXTRAS[self.provider]) from None
            raise DigestError(str(error)) from None
        except ValidationError as error:
            fault = error.errors()[0]
            reason = " ".join(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".split())
            raise DigestError(f"it cannot be set up: {reason.removeprefix('Value error, ')}") from None
        except ValueError as error:
            reason = str(error).partition("\n")[0]
            raise DigestError(f"{reason} Write it as provider:model, such as openai:gpt-4.1-mini") from None
        return model


def libraries_of(name: str) -> list[str]:
    """The slow imports of a call to this model, as far as its name tells."""
    libraries = ["langchain_core.language_models.chat_models"]
    return [*libraries, "openai", "langchain_openai"] if name.partition(":")[0] in _COMPATIBLE else libraries


def locate(name: str) -> Endpoint:
    """Where the model is and its key. Raises `MissingSecret`."""
    if not name.startswith(BLOCK_PREFIX):
        return _endpoint(expand(name))
    block: Any = load_block(name)
    return _endpoint(
        block.model,
        block.base_url and expand(block.base_url),
        block.api_key and expand(block.api_key.get_secret_value()),
        max_output_tokens=block.max_output_tokens,
        options=block.options,
    )


def _endpoint(name: str, base_url: str | None = None, key: str | None = None, **rest: Any) -> Endpoint:
    provider, colon, model = name.partition(":")
    if not colon:
        is_openai = base_url or os.environ.get("OPENAI_BASE_URL") or name.startswith(("gpt-", "o3", "o4"))
        provider, model = "openai" if is_openai else "", name
    provider = provider.strip().lower().replace("-", "_")
    if (known := _COMPATIBLE.get(provider)) and not base_url:
        base_url = _variable(f"{known.prefix}_BASE_URL") or _variable(f"{known.prefix}_API_BASE")
        key = key or _variable(f"{known.prefix}_API_KEY")
        if known.needs_key and not (key or base_url):
            raise MissingSecret(f"the environment variable {known.prefix}_API_KEY is not set")
        base_url = base_url or known.base_url
    if variables := _KEYS.get(provider):
        _require_package(provider)
        key = key or (_NO_KEY if base_url else None)
        elsewhere = rest.get("options") or _variable("GOOGLE_GENAI_USE_VERTEXAI")
        if not (key or elsewhere or any(map(_variable, variables))):
            raise MissingSecret(f"the environment variable {variables[0]} is not set")
    for secret in (key or "", *map(_variable, (*_KEYS.get(provider, ()), *_OTHER_SECRETS))):
        conceal(secret)
    return Endpoint(provider, model.strip(), base_url or None, key or (_NO_KEY if known else None), **rest)


def _require_package(provider: str) -> None:
    if not find_spec(f"langchain_{provider}"):
        raise MissingExtra(f"the provider {provider}", _EXTRAS[provider])


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
