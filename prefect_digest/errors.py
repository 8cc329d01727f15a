"""Errors that a user can fix. Anything else is a bug and keeps its traceback."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prefect_digest.records import Failure


class DigestError(Exception):
    """A problem whose message names the cause and, where there is one, the remedy."""


class JobError(DigestError):
    """A job that is written wrongly, or whose name belongs to another."""


class NotFound(DigestError):
    """A job, run, report or story that the user named, and that does not exist."""


class MissingSecret(DigestError):
    """A `${NAME}` that is not in the environment, or a block that cannot be loaded."""


class DecisionRefused(DigestError):
    """A decision that came too late, or that no longer fits the draft."""


class StorageUnavailable(DigestError):
    """A report or step output that could not be written or fetched."""


class LedgerUnavailable(DigestError):
    """The ledger's disk is full, or its database went away. What was committed is safe."""


class AllSourcesFailed(DigestError):
    def __init__(self, failures: Sequence["Failure"]) -> None:
        super().__init__(
            "every source failed. " + "; ".join(f"{each.source}: {each.error}" for each in failures)
        )
        self.failures = failures

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return type(self), (self.failures,)


class MissingExtra(DigestError):
    """A feature whose optional dependencies are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra: pip install '.[{extra}]' in a checkout of prefect-digest"
        )
