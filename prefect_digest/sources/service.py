"""What the sources that call a web service share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from pydantic import Field

from prefect_digest.errors import MissingSecret
from prefect_digest.jobs.base import JobBase
from prefect_digest.jobs.blocks import BlockName, load_block
from prefect_digest.jobs.fields import Secret, Text
from prefect_digest.secrets import conceal, redact
from prefect_digest.sources.errors import SourceError, StatusError, Unavailable
from prefect_digest.sources.response import Response
from prefect_digest.sources.source import Source, WebAddress
from prefect_digest.sources.threads import in_thread, loading_blocks
from prefect_digest.sources.visit import Visit


class ServiceSource(Source):
    first_undated: ClassVar[int | None] = None

    url: WebAddress | None = None
    """The service's address, if it is not the public one."""
    max_results: int = Field(default=100, ge=1, le=1000)
    """The most to take in one run."""

    def endpoint(self, public: str, path: str) -> str:
        """The typed address may be the service's root or the endpoint itself."""
        return (self.url or public).rstrip("/").removesuffix(path.rstrip("/")) + path


class QuerySource(ServiceSource):
    query: Text | None = None
    """What to search for. Left out: the job's topic."""

    def check_job(self, job: JobBase) -> None:
        if not (self.query or job.topic):
            raise ValueError(f"the source '{self.label}' needs a 'query', or the job a 'topic'")

    def words(self, visit: Visit) -> str:
        return self.query or visit.job.topic or ""

    def titled(self, service: str) -> str:
        return f"{service}: {self.query}" if self.query else service


class KeyedSource(ServiceSource):
    key: Secret | None = None
    """Its API key, written as ${NAME}."""
    block: BlockName | None = None
    """A block that holds the key, as search-key/NAME or secret/NAME."""

    async def api_key(self, variable: str | None) -> str:
        """From the source, its block or the service's usual environment variable; empty if there is none."""
        if self.key:
            key = self.key.get_secret_value()
        elif name := self.block:
            key = await in_thread(lambda: _key_in_block(name))
        else:
            key = os.environ.get(variable or "", "")
        conceal(key.strip())
        return key.strip()


def _key_in_block(name: str) -> str:
    with loading_blocks:
        block = load_block(name)
    secret = getattr(block, "api_key", None) or getattr(block, "value", None)
    if secret is None or not hasattr(secret, "get_secret_value"):
        raise MissingSecret(f"the block {name} holds no key; use a Search Key or a Secret block")
    return str(secret.get_secret_value())


def complaint(reply: Any) -> str:
    """The error that a service's JSON states, under any of the usual keys."""
    if not isinstance(reply, dict):
        return ""
    stated = next((reply[key] for key in ("error", "detail", "message", "msg", "code") if reply.get(key)), "")
    return complaint(stated) if isinstance(stated, dict) else str(stated)


def field_of(response: Response, name: str) -> Any:
    """A key that every good reply has. Without it, an error in a 200 would pass for no results."""
    reply = response.json()
    if not isinstance(reply, dict) or reply.get(name) is None:
        raise SourceError(complaint(reply) or f"the reply has no '{name}'")
    return reply[name]


@contextmanager
def explaining(remedies: dict[int, str] | None = None) -> Iterator[None]:
    """Add the service's own words to a refusal, and our remedy for its status."""
    try:
        yield
    except StatusError as error:
        try:
            said = complaint(Response("", error.body).json())
        except SourceError:
            said = ""
        remedy = (remedies or {}).get(error.status)
        message = f"{error}{f' ({redact(said)[:200]})' if said else ''}{f'; {remedy}' if remedy else ''}"
        is_passing = error.may_pass or error.status >= 500
        raise (Unavailable if is_passing else SourceError)(message) from None
