"""Work that a thread does while it waits for parsers or the embedding model, which do not need the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain
from typing import Any

Chore = Callable[[], object]
"""It only gets something ready, such as an import or a cached value, so it may be left undone."""

MANY = 20
"""With fewer articles the wait is short, and there may be no report to get ready for."""

_offered: ContextVar[tuple[Iterator[Chore], ...]] = ContextVar("chores", default=())


@contextmanager
def offered(chores: Iterable[Chore]) -> Iterator[None]:
    """Have any wait in this block do these, before those of the blocks around it."""
    token = _offered.set((iter(chores), *_offered.get()))
    try:
        yield
    finally:
        _offered.reset(token)


def do_until(finished: Future[Any]) -> None:
    """Do chores until it is done or none is left.

    The work behind it must not import what a chore may: two threads that enter one package can deadlock.
    """
    remaining = chain(*_offered.get())
    while not finished.done() and (chore := next(remaining, None)):
        with suppress(Exception):  # Whatever needs the result meets the same error, and reports it.
            chore()
