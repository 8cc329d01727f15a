"""How a tool fails."""

from datetime import timedelta

from prefect_digest.errors import DigestError
from prefect_digest.jobs.fields import format_duration


class ToolError(DigestError):
    """A failure that another attempt would meet again. The message says what to change."""

    may_pass = False


class PassingError(ToolError):
    """A failure that another attempt may not meet, such as a server that is busy."""

    may_pass = True


class CutOff(PassingError):
    """An attempt that was ended from outside, so that nobody knows how far it got."""


class TimedOut(CutOff):
    @classmethod
    def after(cls, timeout: timedelta) -> "TimedOut":
        return cls(f"timed out after {format_duration(timeout)}, and was stopped")


def may_pass(error: BaseException) -> bool:
    """Whether to retry. Our own errors say so; of a user's, nothing is known, so they get the chance."""
    return bool(getattr(error, "may_pass", not isinstance(error, DigestError) and not _is_denied(error)))


def _is_denied(error: BaseException) -> bool:
    """HTTP 401 or 403, wherever httpx, requests, aiohttp or urllib put it."""
    holders = (error, getattr(error, "response", None))
    return any(
        getattr(each, name, None) in (401, 403) for each in holders for name in ("status_code", "status")
    )
