"""A job's `limits` as Prefect's global concurrency limits, which hold across runs.

Prefect's `concurrency` and `rate_limit` are not used, for two reasons. The server keeps leases in memory,
so a slot that is held when it stops, as a temporary server does with a killed run, is lost for good.
And each refusal restarts a limit's decay and lengthens the wait, so that waiters starve one another.
Here each slot is a limit of one that decays unless its holder touches it, and a waiter only looks.
"""

import logging
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, Thread

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound

from prefect_digest.jobs.fields import format_duration
from prefect_digest.tools.errors import PassingError, ToolError
from prefect_digest.tools.settings import ToolJob

logger = logging.getLogger(__name__)

LEASE_SECONDS = 60.0
"""How long a killed holder's slot stays taken."""
_LONGEST_PAUSE = 1.0


@contextmanager
def limited(
    job: ToolJob, system: str | None, since: float | None = None
) -> Iterator[Callable[[], None] | None]:
    """Hold a slot of this outside system. Yields what waits for the turn of each further request.

    No wait lasts past the job's deadline, counted from `since` by `time.monotonic`, or else from now.
    """
    if system is None:
        yield None
        return
    limit = job.limits[system]
    with get_client(sync_client=True) as client, ExitStack() as held:
        turns = _Turns(client, job, system, time.monotonic() if since is None else since)
        held.callback(turns.over.set)
        if limit.concurrency:
            held.enter_context(turns.slot(limit.concurrency))
        turns.pace()
        yield turns.pace


@dataclass
class _Turns:
    client: SyncPrefectClient
    job: ToolJob
    system: str
    since: float
    over: Event = field(default_factory=Event)
    _not_before: float = 0.0
    _declared: set[str] = field(default_factory=set)

    def pace(self) -> None:
        if not (rate := self.job.limits[self.system].rate):
            return
        self._sleep(self._not_before - time.monotonic())
        while not self._take(f"digest:{self.system}:rate", rate):
            self._sleep(min(max(0.2 / rate, 0.01), _LONGEST_PAUSE) * random.uniform(0.5, 1.5))
        self._not_before = time.monotonic() + 1 / rate

    @contextmanager
    def slot(self, count: int) -> Iterator[None]:
        names = [f"digest:{self.system}:slot-{number + 1}" for number in range(count)]
        began, has_said = time.monotonic(), False
        random.shuffle(names)
        while not (name := next((each for each in names if self._take(each, 1 / LEASE_SECONDS)), None)):
            waited = time.monotonic() - began
            if waited > 5 and not has_said:
                logger.info("Waiting for a turn at %s", self.system)
                has_said = True
            self._sleep(min(0.05 + waited / 10, _LONGEST_PAUSE) * random.uniform(0.5, 1.5))
        taken, done = time.monotonic(), Event()
        keeper = Thread(target=self._keep, args=(name, done), daemon=True)
        keeper.start()
        try:
            yield
        finally:
            done.set()
            keeper.join()  # A touch after the release would take the slot again.
            with suppress(httpx.HTTPError):  # It decays by itself, and the call's work is done.
                self.client.release_concurrency_slots([name], 1, max(time.monotonic() - taken, 0.001))

    def _keep(self, name: str, done: Event) -> None:
        while not done.wait(LEASE_SECONDS / 4):
            with suppress(httpx.HTTPError):  # Asking for it again is refused, and restarts its decay.
                self.client.increment_concurrency_slots([name], 1, "rate_limit")

    def _take(self, name: str, decay: float) -> bool:
        try:
            return self._is_free(name, decay) and bool(
                self.client.increment_concurrency_slots([name], 1, "rate_limit").json()
            )
        except httpx.HTTPError as error:
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == httpx.codes.LOCKED:
                return False
            raise PassingError(f"Prefect did not grant the limit {name} ({type(error).__name__})") from None

    def _is_free(self, name: str, decay: float) -> bool:
        # Set once a call: two waiters that disagree on a rate would keep restarting its decay.
        is_declared = name in self._declared
        self._declared.add(name)
        with suppress(ObjectNotFound):
            found = self.client.read_global_concurrency_limit_by_name(name)
            if is_declared or (found.limit, found.slot_decay_per_second) == (1, decay):
                return found.active_slots < found.limit or not found.active
        with suppress(ObjectAlreadyExists):  # Another run was making it too.
            self.client.upsert_global_concurrency_limit_by_name(name, 1, decay)
        return True

    def _sleep(self, seconds: float) -> None:
        left = self.since + self.job.deadline.total_seconds() - time.monotonic()
        if seconds > 0 and (self.over.wait(min(seconds, left)) or seconds >= left):
            deadline = format_duration(self.job.deadline)
            raise ToolError(f"the job's deadline of {deadline} passed while it waited for {self.system}")
