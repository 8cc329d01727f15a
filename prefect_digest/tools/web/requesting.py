"""What the web tools share: credentials, trust, pace and the deadline."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import Field, model_validator

from prefect_digest.jobs.fields import Duration, Secret, Text
from prefect_digest.jobs.spec import Spec
from prefect_digest.secrets import conceal
from prefect_digest.sources import links
from prefect_digest.sources.source import Headers, WebAddress, WithHeaders
from prefect_digest.sources.threads import in_thread, run_to_end
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import TimedOut, ToolError
from prefect_digest.tools.web.trust import typed_origins

if TYPE_CHECKING:
    from prefect_digest.sources.client import Access
    from prefect_digest.sources.session import Session

T = TypeVar("T")
CREDENTIALS = ("auth", "headers", "site")


class Auth(Spec):
    """One of: `bearer`; `user` and `password`; `header` and `value`."""

    bearer: Secret | None = None
    """A token, written as ${NAME}."""
    user: Text | None = None
    password: Secret | None = None
    header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]+$")
    """The name of the header that carries a key, such as X-Api-Key."""
    value: Secret | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        given = {name for name, value in self if value is not None}
        if given not in ({"bearer"}, {"user"}, {"user", "password"}, {"header", "value"}):
            raise ValueError("write {bearer: ...}, {user: ..., password: ...} or {header: ..., value: ...}")
        return self

    @property
    def sent(self) -> dict[str, str]:
        if self.bearer:
            return {"Authorization": f"Bearer {self.bearer.get_secret_value().removeprefix('Bearer ')}"}
        if self.header and self.value:
            return {self.header: self.value.get_secret_value()}
        pair = b64encode(f"{self.user}:{self.password.get_secret_value() if self.password else ''}".encode())
        conceal(pair.decode())
        return {"Authorization": f"Basic {pair.decode()}"}


class Requesting(WithHeaders):
    auth: Auth | None = None
    """Credentials, which go to this address's own host and port only."""
    headers: Headers = {}
    """Further headers, which go where `auth` does. Write a secret as ${NAME}."""
    site: WebAddress | None = None
    """If a model chooses the address, the one whose host and port get `auth` and `headers`."""
    request_timeout: Duration = timedelta(seconds=20)
    """How long one request may take."""

    def access(self, context: Context, argument: str, urls: Iterable[str]) -> "Access":
        """For the addresses that were given in this argument."""
        from prefect_digest.sources.client import Access

        urls = list(urls)
        if not all(map(links.is_web, urls)):
            raise ToolError("expected an address that starts with http:// or https://")
        typed = set() if argument in context.from_model else set().union(*map(links.typed_origins, urls))
        headers = self.request_headers | (self.auth.sent if self.auth else {})
        if headers and not (typed or self.site):
            raise ToolError("the job gives this tool credentials, but no `site` that they belong to")
        return Access(
            origins=frozenset(links.typed_origins(self.site) if self.site else typed),
            trusted_hosts=tuple(context.job.trusted_hosts),
            headers=headers,
            timeout=self.request_timeout.total_seconds(),
            trusted_origins=typed_origins(context.job) | typed,
            pace=pacer(context),
        )


def pacer(context: Context) -> Callable[[], Awaitable[None]]:
    """The call's first request had its turn before the tool was started."""
    has_begun = False

    async def pace() -> None:
        nonlocal has_begun
        if has_begun and context.is_limited:
            await in_thread(context.pace)
        has_begun = True

    return pace


def in_time(context: Context, work: Coroutine[Any, Any, T]) -> T:
    async def bounded() -> T:
        try:
            return await asyncio.wait_for(work, context.deadline - asyncio.get_running_loop().time())
        except TimeoutError:
            raise TimedOut.after(context.timeout) from None

    return run_to_end(bounded())


@asynccontextmanager
async def session_for(context: Context, **settings: Any) -> AsyncIterator["Session"]:
    """A brief's, so that robots.txt is cached and a long Retry-After is kept across attempts and runs."""
    from prefect_digest.sources.session import open_session
    from prefect_digest.sources.settings import SourceSettings

    shared = {name: getattr(context.job, name) for name in ("name", "language", "timezone", "trusted_hosts")}
    async with open_session(
        SourceSettings.model_construct(**shared | settings), context.ledger, context.now
    ) as session:
        yield session
