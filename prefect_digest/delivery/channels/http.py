"""One HTTP request, made once, that knows whether it was written before it broke."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

import aiohttp
from yarl import URL

from prefect_digest.delivery.channels.replies import Broken, Reply, Request
from prefect_digest.proxies import proxy_for

_LONGEST_REPLY = 64 * 1024


class _Reached(Exception):
    """Ends a request that only tests the connection, before any of it is written."""


def exchange(request: Request, seconds: float) -> Reply | Broken:
    """Make the request within `seconds` in all, following no redirect."""
    return _run(_Attempt(request, seconds))


def reach(url: str, seconds: float) -> str | None:
    """Connect as a request would, through proxy and TLS, and write nothing. Returns the fault, if any."""
    with contextlib.suppress(_Reached):
        result = _run(_Attempt(Request(url), seconds, only_connect=True))
        if isinstance(result, Broken):
            return result.reason
    return None


def _run(attempt: "_Attempt") -> Reply | Broken:
    # In a thread of its own, since the caller's may already run an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, attempt.make()).result()


class _Attempt:
    def __init__(self, request: Request, seconds: float, only_connect: bool = False) -> None:
        self.request, self.seconds, self.only_connect = request, seconds, only_connect
        self.written = False

    async def make(self) -> Reply | Broken:
        tracing = aiohttp.TraceConfig()
        tracing.on_request_headers_sent.append(self._before_writing)
        timeout = aiohttp.ClientTimeout(total=self.seconds, ceil_threshold=float("inf"))
        try:
            # Signed addresses must go out exactly as they were issued.
            url = URL(self.request.url, encoded=self.request.url.isascii())
            async with (
                aiohttp.ClientSession(timeout=timeout, trace_configs=[tracing]) as session,
                session.request(
                    self.request.method,
                    url,
                    data=self.request.body.encode() or None,
                    headers={"User-Agent": "prefect-digest", "Content-Type": "application/json"}
                    | self.request.headers,
                    proxy=proxy_for(url.scheme, f"{url.host}:{url.port}"),
                    allow_redirects=False,
                ) as response,
            ):
                headers = {name.lower(): value for name, value in response.headers.items()}
                return Reply(response.status, headers, await _body(response))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return Broken(self._describe(error), self.written)

    async def _before_writing(self, *_: object) -> None:
        if self.only_connect:
            raise _Reached
        self.written = True

    def _describe(self, error: Exception) -> str:
        """Words of our own, since the library's may quote the address."""
        match error:
            case TimeoutError():
                return f"no {'answer' if self.written else 'connection'} within {self.seconds:g}s"
            case aiohttp.ClientHttpProxyError():
                return f"the proxy refused the connection with HTTP {error.status}"
            case aiohttp.ClientProxyConnectionError():
                return "cannot connect to the proxy"
            case aiohttp.ClientConnectorCertificateError():
                return f"its certificate is not trusted ({error.certificate_error})"
            case aiohttp.ClientConnectorDNSError():
                return "its host name was not found"
            case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
                return "the connection was refused"
            case aiohttp.ClientConnectorError():
                return f"cannot connect ({error.os_error.strerror or type(error.os_error).__name__})"
        if self.written:
            return f"the connection broke before a whole answer came ({type(error).__name__})"
        return f"the request could not be made ({type(error).__name__})"


async def _body(response: aiohttp.ClientResponse) -> str:
    body = b""
    try:
        while chunk := await response.content.read(_LONGEST_REPLY - len(body)):
            body += chunk
    except (aiohttp.ClientError, OSError):
        # A refusal is plain from its status; a success may still be withdrawn in the body.
        if response.status < 300:
            raise
    return body.decode(errors="replace")
