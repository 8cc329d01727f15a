"""`check_http`: whether services answer. One that does not is a finding, not a failure."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import starmap
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from prefect_digest.jobs.fields import Duration, Text, as_list, format_duration
from prefect_digest.jobs.spec import key_of
from prefect_digest.records import Item
from prefect_digest.secrets import redact
from prefect_digest.sources import links, retries
from prefect_digest.sources.errors import Refused, SourceError, StatusError
from prefect_digest.sources.response import Response
from prefect_digest.sources.source import WebAddress
from prefect_digest.sources.threads import run_to_end
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import TimedOut
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import listed
from prefect_digest.tools.tool import tool
from prefect_digest.tools.web.requesting import CREDENTIALS, Requesting

if TYPE_CHECKING:
    from prefect_digest.sources.client import Access

_AT_ONCE = 25
_TIME_TO_SAVE = timedelta(seconds=30)
_TYPES = {"url": "VARCHAR", "ok": "BOOLEAN", "status": "BIGINT", "ms": "BIGINT", "error": "VARCHAR"}


class CheckHttp(Requesting):
    urls: Annotated[list[WebAddress], BeforeValidator(as_list), Field(min_length=1, max_length=250)]
    """One address or several."""
    status: Annotated[list[Annotated[int, Field(ge=200, le=599)]], BeforeValidator(as_list)] = []
    """The statuses that count as up, after redirects. Left out: any below 400."""
    contains: Text | None = None
    """Text that the reply must have."""
    slower_than: Duration | None = None
    """An answer that takes longer counts as down."""
    attempts: int = Field(default=2, ge=1, le=5)
    """How often it must fail in a row to be down."""
    request_timeout: Duration = timedelta(seconds=10)
    """How long one request may take."""

    @model_validator(mode="before")
    @classmethod
    def _url_is_urls(cls, written: Any) -> Any:
        if not isinstance(written, dict) or "urls" in map(key_of, written):
            return written
        return {"urls" if key_of(key) == "url" else key: value for key, value in written.items()}


@tool(
    risk="read", stops_itself=True, reserved=CREDENTIALS, values=("ok", "up", "down", "failing", "slowest_ms")
)
def check_http(context: Context, arguments: CheckHttp) -> Output:
    """Check whether web addresses are up, and how fast they answer."""
    from prefect_digest.tools.tables.store import save_rows

    access = arguments.access(context, "urls", arguments.urls)
    # The timeout is the services' to use up, so loading the client and saving the rows do not count.
    rows = run_to_end(_check_all(replace(context, started=time.monotonic()), arguments, access))
    table = save_rows(replace(context, started=time.monotonic(), timeout=_TIME_TO_SAVE), rows, _TYPES)
    down = [row for row in rows if not row["ok"]]
    said = {
        row["url"]: f"is up: HTTP {row['status']} in {row['ms']} ms"
        if row["ok"]
        else f"is down: {row['error']}"
        for row in rows
    }
    reasons = listed((f"{links.label_of(row['url'])} ({row['error']})" for row in down), 3)
    return Output(
        summary=f"{len(rows) - len(down):,} of {len(rows):,} up{f'; down: {reasons}' if down else ''}",
        table=table,
        values={
            "ok": not down,
            "up": len(rows) - len(down),
            "down": len(down),
            "failing": ", ".join(row["url"] for row in down),
            "slowest_ms": max(row["ms"] or 0 for row in rows),
        },
        items=[
            Item(url=url, title=links.label_of(url), published=context.now, text=f"{url} {finding}.")
            for url, finding in said.items()
        ],
    )


async def _check_all(context: Context, arguments: CheckHttp, access: "Access") -> list[dict[str, Any]]:
    """A service that hangs must come out as down, and not as the step's timeout."""
    at_once = 1 if context.is_limited else _AT_ONCE
    rounds = -(-len(arguments.urls) // at_once) * arguments.attempts
    seconds = min(access.timeout, max(round(context.seconds_left() * 0.7 / rounds, 1), 0.1))
    access = replace(access, attempts=1, reads_body=bool(arguments.contains), timeout=seconds)
    slots = asyncio.Semaphore(at_once)
    rows: dict[int, dict[str, Any]] = {}
    unanswered = f"timed out after {format_duration(context.timeout)}, the step's limit"

    async def check(place: int, url: str) -> None:
        async def pace() -> None:
            if access.pace:
                await access.pace()
            rows.setdefault(place, _row(url, unanswered))

        # Each address gets the credentials as its own, but may not pass them on by a redirect.
        own = replace(access, origins=access.origins & links.typed_origins(url), pace=pace)
        for attempt in range(arguments.attempts):
            if attempt:
                await asyncio.sleep(min(retries.backoff(attempt), seconds / 4))
            async with slots:
                rows[place] = await _check_once(url, own, arguments, "urls" in context.from_model)
            if rows[place]["ok"]:
                break

    with suppress(TimeoutError):
        async with asyncio.timeout(context.seconds_left()):
            await asyncio.gather(*starmap(check, enumerate(arguments.urls)))
    if len(rows) < len(arguments.urls):  # Of an address that was never asked, nothing is known.
        raise TimedOut.after(context.timeout)
    return [rows[place] for place in sorted(rows)]


async def _check_once(
    url: str, access: "Access", arguments: CheckHttp, is_discovered: bool
) -> dict[str, Any]:
    from prefect_digest.sources.client import Client

    waited = 0.0

    async def pace() -> None:
        """Our own wait is not the service's slowness."""
        nonlocal waited
        began = time.monotonic()
        if access.pace:
            await access.pace()
        waited += time.monotonic() - began

    response, error = None, ""
    # A client of its own, so that one address's Retry-After or timeouts do not decide another's result.
    async with Client() as client:
        began = time.monotonic()
        try:
            response = await client.fetch(url, replace(access, pace=pace))
        except StatusError as refusal:
            response = Response(url, refusal.body, refusal.status)
            error = "" if refusal.status in arguments.status else str(refusal).partition(":")[0]
        except SourceError as fault:
            if is_discovered and isinstance(fault, Refused):
                raise
            error = str(fault)
        seconds = time.monotonic() - began - waited
    if response and not error:
        error = _fault_in(response, seconds, arguments)
    return _row(url, error, response, seconds)


def _row(url: str, error: str, response: Response | None = None, seconds: float = 0) -> dict[str, Any]:
    return {
        "url": links.without_credentials(links.shown(url)),
        "ok": not error,
        "status": response.status if response else None,
        "ms": round(seconds * 1000) if response else None,
        "error": redact(error) or None,
    }


def _fault_in(response: Response, seconds: float, arguments: CheckHttp) -> str:
    if arguments.status and response.status not in arguments.status:
        return f"HTTP {response.status}, not {' or '.join(map(str, arguments.status))}"
    if arguments.contains and arguments.contains not in response.text:
        return f"the reply lacks '{arguments.contains}'"
    if arguments.slower_than and seconds > arguments.slower_than.total_seconds():
        return f"slower than {format_duration(arguments.slower_than)}"
    return ""
