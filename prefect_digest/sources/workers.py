"""Parsing in child processes: every core is used, and a file that hangs a parser costs only itself.

`multiprocessing` would import the user's main script again in each child, so these are plain subprocesses.
"""

import asyncio
import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

from prefect_digest.sources import limits
from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.parsing.documents import warm_up
from prefect_digest.warm import stand_in

P = ParamSpec("P")
T = TypeVar("T")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_WORKERS = min(_CORES, 4)
_IDLE_SECONDS = 1.0
_WATCH_SECONDS = 0.2

_idle: list["_Worker"] = []
_lock = threading.Lock()
_callers = ThreadPoolExecutor(_WORKERS, thread_name_prefix="parse")


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            stand_in.command("prefect_digest.sources.parsing"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self.allow(limits.PARSE_SECONDS)
        threading.Thread(target=self._watch, daemon=True).start()

    def allow(self, seconds: float) -> None:
        """It is killed after this long, whether busy or idle."""
        self._expires = time.monotonic() + seconds

    def _watch(self) -> None:
        while self.process.returncode is None:
            time.sleep(_WATCH_SECONDS)
            with _lock:
                if time.monotonic() > self._expires:
                    self.end()

    def end(self) -> None:
        """With the lock held. A busy one's caller finds it dead, and closes its pipes."""
        self.process.kill()
        if self in _idle:
            _idle.remove(self)
            self._close()

    def _close(self) -> None:
        with contextlib.suppress(OSError), self.process:
            self.process.kill()

    def ask(self, call: tuple[Any, ...]) -> tuple[Any, str | None]:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(call, self.process.stdin)
            self.process.stdin.flush()
            answer: tuple[Any, str | None] = pickle.load(self.process.stdout)
            return answer
        except (OSError, EOFError, pickle.UnpicklingError):
            self._close()
            raise SourceError(
                f"parsing it crashed, or passed the limit of {limits.PARSE_SECONDS} s"
            ) from None


@atexit.register
def retire_idle() -> None:
    with _lock:
        for worker in list(_idle):
            worker.end()


def _call(call: tuple[Any, ...]) -> Any:
    with _lock:
        if waiting := _idle.pop() if _idle else None:
            waiting.allow(limits.PARSE_SECONDS)
    worker = waiting or _Worker()
    result, error = worker.ask(call)
    with _lock:
        worker.allow(_IDLE_SECONDS)
        _idle.append(worker)
    if error is not None:
        raise SourceError(error)
    return result


def get_ready(count: int) -> None:
    """Start workers for this many documents that are on their way."""
    for _ in range(min(count, _WORKERS)):
        _callers.submit(_call, (warm_up, (), {}))


async def parse(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a module-level function in a worker. Whatever goes wrong there is a `SourceError`."""
    result: T = await asyncio.wrap_future(_callers.submit(_call, (function, args, kwargs)))
    return result
