"""The one HTTP client: timeouts, size limits, a limit per host, retries and the address guard."""

import asyncio
import socket
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.client import responses
from typing import Any, Self
from urllib.request import getproxies

import aiohttp

from prefect_digest import trace
from prefect_digest.proxies import proxy_for
from prefect_digest.sources import guard, limits, links, retries
from prefect_digest.sources.errors import Refused, SourceError, StatusError, Unavailable
from prefect_digest.sources.response import Response

AGENT = "prefect-digest"
REQUESTS_PER_HOST = 8
REQUESTS_IN_ALL = 48
_REDIRECT_STATUSES = {301, 302, 303, 307, 308}


@dataclass(frozen=True)
class Access:
    """What the requests of one source may do."""

    origins: frozenset[str] = frozenset()
    """Each `host:port` that the source names. It may be private, and it alone gets the headers."""
    trusted_hosts: tuple[str, ...] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 20.0
    trusted_origins: frozenset[str] = frozenset()
    """Each further `host:port` that may be private. These get no headers."""
    pace: Callable[[], Awaitable[None]] | None = None
    """Awaited before every request, retries and redirects included."""
    attempts: int = retries.ATTEMPTS
    reads_body: bool = True

    def trusts(self, url: str) -> bool:
        origin = links.origin_of(url)
        return (
            origin in self.origins or origin in self.trusted_origins or links.within(url, self.trusted_hosts)
        )


@dataclass
class _Host:
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(REQUESTS_PER_HOST))
    alone: asyncio.Lock = field(default_factory=asyncio.Lock)
    not_before: float = 0.0
    timeouts_in_a_row: int = 0


class _PassingFault(Unavailable):
    """One that is worth another try at once."""


class Client:
    def __init__(self, pauses: retries.Pauses | None = None) -> None:
        self._pauses = pauses or retries.Pauses()

    async def __aenter__(self) -> Self:
        def session(**options: Any) -> aiohttp.ClientSession:
            return aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, **options),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(total=None),
                headers={"User-Agent": f"Mozilla/5.0 (compatible; {AGENT})"},
                max_field_size=65_536,  # Content-Security-Policy headers pass the default.
            )

        # Two pools, so that a connection opened on trust is never reused for a discovered link.
        self._trusting, self._guarded = session(), session(socket_factory=guard.public_socket)
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._slots = asyncio.Semaphore(REQUESTS_IN_ALL)
        self._proxies = getproxies()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._trusting.close()
        await self._guarded.close()

    async def fetch(
        self,
        url: str,
        access: Access,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        gap: float = 0.0,
        permit: Callable[[str], Awaitable[None]] | None = None,
        **request: Any,
    ) -> Response:
        """Follow redirects to a reply below 400, or raise `SourceError`.

        `permit` marks a discovered link. It is awaited before each hop, and raises to forbid it.
        """
        first_origin = links.origin_of(url)
        with trace.timed("fetch", links.label_of(links.shown(url))) as event:
            for _ in range(limits.REDIRECTS + 1):
                if not links.is_web(url):
                    raise Refused("only http and https links are followed")
                if permit:
                    await permit(url)
                origin = links.origin_of(url)
                sent = dict(access.headers) if origin in access.origins else {}
                for name, value in (headers or {}).items():
                    if origin == first_origin or name.startswith(("If-", "Accept")):
                        sent[name] = value
                options = {"method": method, "headers": sent, **request}
                response = await self._retrying(url, access, options, gap, permit is not None, event)
                if response.status not in _REDIRECT_STATUSES:
                    event.size, event.outcome = len(response.body), str(response.status)
                    return response
                url = links.joined(url, response.headers.get("location", ""))
                request.pop("params", None)
                if response.status < 307:
                    method, request = "GET", {}
            raise SourceError(f"more than the limit of {limits.REDIRECTS} redirects")

    async def _retrying(
        self,
        url: str,
        access: Access,
        options: dict[str, Any],
        gap: float,
        discovered: bool,
        event: trace.Event,
    ) -> Response:
        origin = links.origin_of(url)
        host = self._hosts[origin]
        # A source's pause is its own, and ends when it is given a key. A host's articles share theirs.
        sent = sorted(pair for pair in options["headers"].items() if not pair[0].startswith("If-"))
        pause = links.digest(origin) if discovered else links.digest(url, sent)
        for attempt in range(1, access.attempts + 1):
            error: SourceError
            try:
                async with self._turn(host, gap):
                    if notice := self._pauses.notice(pause):
                        raise Unavailable(notice)
                    if discovered and host.timeouts_in_a_row >= REQUESTS_PER_HOST:
                        raise Unavailable(f"{links.host_of(url)} keeps timing out")
                    if access.pace:
                        await access.pace()
                    response = await self._once(url, access, options, host)
            except _PassingFault as fault:
                error = fault
            else:
                if response.status < 400:
                    return response
                error = self._refusal(response, host, pause)
            if attempt < access.attempts:
                event.retries += 1
                await asyncio.sleep(retries.backoff(attempt))
        raise error

    def _refusal(self, response: Response, host: _Host, pause: str) -> StatusError:
        """Raises a refusal that is final, and returns one that may pass."""
        status = response.status
        message = f"HTTP {status} {responses.get(status, '')}".strip()
        wait = retries.asked_wait(response.headers, datetime.now(UTC)) if status in (403, 429, 503) else None
        if wait is not None and wait > retries.LONGEST_WAIT_SECONDS:
            self._pauses.add(pause, wait)
            raise StatusError(status, f"{message}: {self._pauses.notice(pause)}", response.body)
        if wait is not None:
            host.not_before = max(host.not_before, time.monotonic() + wait)
        elif status not in retries.PASSING_STATUSES:
            raise StatusError(status, message, response.body)
        return StatusError(status, message, response.body)

    @asynccontextmanager
    async def _turn(self, host: _Host, gap: float) -> AsyncIterator[None]:
        async with host.alone if gap else host.slots:
            await asyncio.sleep(max(0.0, host.not_before - time.monotonic()))
            try:
                async with self._slots:
                    yield
            finally:
                host.not_before = max(host.not_before, time.monotonic() + gap)

    async def _once(self, url: str, access: Access, options: dict[str, Any], host: _Host) -> Response:
        name, trusted, proxy = links.host_of(url), access.trusts(url), self._proxy_for(url)
        session = self._trusting if trusted or proxy else self._guarded
        try:
            async with asyncio.timeout(access.timeout):
                if proxy and not trusted:
                    await guard.check_before_proxy(name)
                async with session.request(url=url, proxy=proxy, allow_redirects=False, **options) as reply:
                    is_wanted = access.reads_body and reply.status not in _REDIRECT_STATUSES
                    body = await _body(reply) if is_wanted else b""
        except TimeoutError:
            host.timeouts_in_a_row += 1
            raise Unavailable(f"timed out after {access.timeout:g} s") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _explained(error, name) from None
        host.timeouts_in_a_row = 0
        headers = {key.lower(): value for key, value in reply.headers.items()}
        if "link" in headers:  # It may come in several lines.
            headers["link"] = ", ".join(reply.headers.getall("link"))
        return Response(url, body, reply.status, headers)

    def _proxy_for(self, url: str) -> str | None:
        proxy = proxy_for(url.partition(":")[0].lower(), links.origin_of(url), self._proxies)
        if proxy and proxy.startswith("socks"):
            raise SourceError(
                "SOCKS proxies are not supported; set HTTPS_PROXY and HTTP_PROXY to an HTTP proxy"
            )
        return proxy


async def _body(reply: aiohttp.ClientResponse) -> bytes:
    if reply.status != 304 and (reply.content_length or 0) > limits.BODY_BYTES:
        raise SourceError(limits.TOO_LARGE)
    body = bytearray()
    async for chunk in reply.content.iter_chunked(65_536):
        body += chunk
        if len(body) > limits.BODY_BYTES:
            raise SourceError(limits.TOO_LARGE + " once decompressed" * ("Content-Encoding" in reply.headers))
    return bytes(body)


def _explained(error: Exception, host: str) -> SourceError:
    """Our own words for a fault: the library's hold the whole URL, which may be secret."""
    cause = getattr(error, "os_error", error)
    if isinstance(cause, guard.PrivateAddress):
        return Refused(f"{host} is a private address; add it to trusted_hosts to read links there")
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return SourceError(f"the proxy did not connect to {host}")
    if isinstance(error, aiohttp.ClientSSLError):
        return SourceError(
            f"no secure connection to {host}: {getattr(cause, 'verify_message', 'TLS failed')}"
        )
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        kind = _PassingFault if cause.errno == socket.EAI_AGAIN else SourceError  # type: ignore[union-attr]
        return kind(f"the host {host} was not found")
    if isinstance(error, aiohttp.ClientConnectorError):
        return _PassingFault(f"cannot connect to {host}")
    if isinstance(error, ValueError):
        return SourceError("the address or a header is malformed")
    if isinstance(error, aiohttp.ClientResponseError):
        return SourceError(f"{host} did not answer in valid HTTP")
    return _PassingFault(f"{host} broke off its answer")
