"""A worker process: it answers pickled calls until its parent goes away."""

import contextlib
import gc
import logging
import os
import pickle
import signal
import sys
import warnings
from typing import Any

from prefect_digest.errors import DigestError


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000)  # Its imports would be scanned again and again.
    if sys.platform != "win32":
        os.nice(5)  # The run's own thread is the slower side, and cannot be spread over cores.
    logging.disable()
    warnings.simplefilter("ignore")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A parser that prints must not corrupt the answers.
    while True:
        function, args, kwargs = pickle.load(sys.stdin.buffer)
        answer: tuple[Any, str | None]
        try:
            answer = function(*args, **kwargs), None
        except DigestError as error:
            answer = None, str(error)
        except Exception as error:  # noqa: BLE001 - parsers fail on damaged input in any way they like
            answer = None, f"it cannot be parsed ({type(error).__name__}: {str(error)[:200]})"
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        serve()
