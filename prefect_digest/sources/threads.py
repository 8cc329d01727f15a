"""Crossing between plain and asynchronous code."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

from prefect_digest import chores

T = TypeVar("T")

loading_blocks = threading.Lock()
"""Prefect's modules import one another, so two threads that first import it together deadlock."""


def started(work: Callable[[], T]) -> Future[T]:
    """A daemon thread, so that work which never ends does not keep the process alive."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again in the thread that waits
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return future


def on_own_loop(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start a coroutine on a loop of its own, even if this thread is already running one."""

    def run() -> T:
        with asyncio.Runner() as runner:
            # Name look-ups use this pool; with the default size, slow ones would time the others out.
            runner.get_loop().set_default_executor(ThreadPoolExecutor(64))
            return runner.run(work)

    return started(run)


def waited_for(outcome: Future[T], only_parsing: Future[None] | None = None) -> T:
    """Does chores once the work settles `only_parsing`: it has much to parse and nothing to import."""
    if only_parsing:
        either: list[Future[Any]] = [outcome, only_parsing]
        wait(either, return_when=FIRST_COMPLETED)
        chores.do_until(outcome)
    return outcome.result()


def run_to_end(work: Coroutine[Any, Any, T], only_parsing: Future[None] | None = None) -> T:
    return waited_for(on_own_loop(work), only_parsing)


async def in_thread(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(started(work))
