"""Requests and replies as values, and what an HTTP status says of a message's fate."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from prefect_digest.delivery.channel import Outcome
from prefect_digest.sources.retries import seconds_to_wait

# Statuses that say the request was not acted on. Any other 5xx may come after it was:
# a gateway answers 502 or 504 when the server behind it hangs up or is slow.
_TRY_LATER = {407, 408, 421, 423, 425, 429, 503, 507, 511, 521, 523, 525, 526}
_NEVER_ACCEPTED = {501, 505}
# These send a browser to a login page, but also to the result of a POST that worked.
_SEE_ELSEWHERE = {302, 303}


@dataclass(frozen=True, repr=False)
class Request:
    url: str
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    method: str = "POST"


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str]
    """By lower-case name."""
    text: str

    @property
    def fields(self) -> dict[str, Any]:
        """The body if it is a JSON object, and otherwise nothing."""
        try:
            parsed = json.loads(self.text)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}

    @property
    def summary(self) -> str:
        said = to_json(self.fields) if self.fields else self.text.strip()
        return f"HTTP {self.status}: {said}" if said else f"HTTP {self.status}"


@dataclass(frozen=True)
class Broken:
    """A request that got no whole reply."""

    reason: str
    written: bool


def to_json(value: Any) -> str:
    """Compact and unescaped, since services count the bytes."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def judge_status(reply: Reply, now: datetime) -> Outcome:
    """The outcome of a reply whose status is not 2xx."""
    if reply.status < 400:
        error = f"HTTP {reply.status}: it redirects, and redirects are not followed; give the final address"
        if reply.status in _SEE_ELSEWHERE:
            return Outcome("unknown", error)
        return Outcome("failed", error, permanent=True)
    wait = seconds_to_wait(reply.headers.get("retry-after"), now)
    if reply.status in _TRY_LATER:
        return Outcome("failed", reply.summary, retry_after=wait)
    if reply.status < 500 or reply.status in _NEVER_ACCEPTED:
        return Outcome("failed", reply.summary, permanent=True)
    return Outcome("unknown", reply.summary, retry_after=wait)
