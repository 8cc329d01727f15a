"""Which faults pass, and how long to wait for them."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from math import ceil, isfinite
from typing import Any

ATTEMPTS = 3
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 30
LONGEST_PAUSE_SECONDS = 86_400
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}


def backoff(retry: int) -> float:
    """Seconds before retry 1, 2, ..., with jitter so that jobs which failed together part."""
    return float(FIRST_BACKOFF_SECONDS * 2 ** (retry - 1) * random.uniform(0.5, 1.5))


def seconds_to_wait(asked: Any, now: datetime) -> float | None:
    """Read a Retry-After value: seconds, or an HTTP date."""
    try:
        seconds = float(asked)
    except (TypeError, ValueError):
        try:
            until = parsedate_to_datetime(str(asked))
        except (ValueError, OverflowError):
            return None
        seconds = (until.replace(tzinfo=until.tzinfo or UTC) - now).total_seconds()
    return max(seconds, 0.0) if isfinite(seconds) else None


def asked_wait(headers: Mapping[str, str], now: datetime) -> float | None:
    """The seconds that a refusal asks for, by Retry-After or by GitHub's headers."""
    if asked := headers.get("retry-after", "").strip():
        return seconds_to_wait(asked, now)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, float(reset) - now.timestamp())
    return None


@dataclass
class Pauses:
    """The waits that are too long to sit out, which later runs must also keep."""

    now: float = 0.0
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)
    """When each began and ends, by a hash of what was asked for."""

    def add(self, key: str, seconds: float) -> None:
        self.spans[key] = (self.now, self.now + min(seconds, LONGEST_PAUSE_SECONDS))

    def merged(self, stored: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        """These and the stored ones that are not over; of two for one key, the one that ends later."""
        both = sorted([*stored.items(), *self.spans.items()], key=lambda pause: pause[1][1])
        return {key: span for key, span in both if span[1] > self.now}

    def notice(self, key: str) -> str:
        """How long the pause has left, or nothing if there is none."""
        start, end = self.spans.get(key, (0.0, 0.0))
        return (
            f"rate limited for another {ceil((end - self.now) / 60)} min" if start <= self.now < end else ""
        )
