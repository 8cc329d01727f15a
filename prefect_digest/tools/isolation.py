"""Running a function in a process of its own, because a thread cannot be stopped."""

import atexit
import logging
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any

import cloudpickle

from prefect_digest import secrets, trace
from prefect_digest.errors import DigestError
from prefect_digest.jobs.plugins import file_of, import_plugin
from prefect_digest.sources.threads import started
from prefect_digest.tools.errors import CutOff, PassingError, TimedOut, ToolError, may_pass
from prefect_digest.warm import stand_in

if TYPE_CHECKING:
    from prefect_digest.tools.context import Context

logger = logging.getLogger(__name__)


class _Worker:
    def __init__(self, imports: Sequence[str] = ()) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                stand_in.command("prefect_digest.tools"),
                stdin=subprocess.PIPE,
                stdout=theirs.fileno(),
                start_new_session=True,
            )
        self.pipe.send(imports)
        self._group = 0

    def started(self) -> int:
        """Wait until it has started. Returns its process group, which is the first thing that it says."""
        self._group = self._group or self.pipe.recv()
        return self._group

    def stop(self) -> None:
        """With all that it has started."""
        with suppress(ProcessLookupError, EOFError, ConnectionError):
            os.killpg(self.started(), signal.SIGKILL)
        self.process.communicate()
        self.pipe.close()


_idle: SimpleQueue[_Worker] = SimpleQueue()


@atexit.register
def _stop_idle() -> None:
    while not _idle.empty():
        _idle.get().stop()


def get_ready(imports: Sequence[str]) -> None:
    """Start a worker that imports these modules while it waits for its first call."""
    if _idle.empty():
        _idle.put(_Worker(imports))


def _free_worker() -> _Worker:
    with suppress(Empty):
        while (worker := _idle.get_nowait()).process.poll() is not None:
            worker.stop()
        return worker
    return _Worker()


@dataclass(frozen=True)
class _Named:
    module: str
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _look_up, (str(file_of(self.module) or self.module), self.name)


def _look_up(plugin: str, name: str) -> Any:
    return getattr(import_plugin(plugin, Path()), name)


def portable(tool: Any) -> Any:
    """A tool that its module defines is imported there, so the module's globals need not be picklable."""
    module, name = tool.function.__module__, getattr(tool.function, "__name__", "")
    is_importable = not module.startswith("__") and getattr(sys.modules.get(module), name, None) is tool
    return _Named(module, name) if is_importable else tool


def run_apart(context: "Context", function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function(context, *arguments)` in another process, and kill that at the context's deadline."""
    try:
        work = cloudpickle.dumps((function, replace(context, pace=_ask_for_turn), arguments))
    except (pickle.PicklingError, TypeError) as error:
        raise ToolError(f"it cannot be handed to its process ({error}); define it in a module") from None
    worker = _free_worker()
    try:
        worker.started()
        plugins = (context.job.plugins, context.job.folder)
        worker.pipe.send((sys.path, dict(os.environ), Path.cwd(), secrets.known(), plugins, work))
        kind, value = _outcome(worker, context)
    except BaseException:
        worker.stop()
        raise
    _idle.put(worker)
    if kind == "raised":
        raise value
    return value


def _outcome(worker: _Worker, context: "Context") -> tuple[str, Any]:
    while worker.pipe.poll(context.seconds_left()):
        try:
            kind, value = worker.pipe.recv()
        except (EOFError, ConnectionError):
            raise CutOff(f"its process ended with status {worker.process.wait()}") from None
        match kind:
            case "turn":
                started(context.pace).result(context.seconds_left())
                worker.pipe.send(None)
            case "event":
                trace.add(value)
            case "traceback":
                logger.info("%s", value)
            case _:
                return kind, value
    raise TimedOut.after(context.timeout)


# The rest runs in the other process.

_parent: Connection


def _ask_for_turn() -> None:
    _parent.send(("turn", None))
    _parent.recv()


def _die_with_parent() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def serve() -> None:
    global _parent
    if os.getpgrp() != os.getpid():  # A fork of the warm process is still in its group.
        os.setsid()
    _parent = Connection(os.dup(1))
    os.dup2(2, 1)  # What a tool prints must not corrupt the answers.
    Thread(target=_die_with_parent, daemon=True).start()
    _parent.send(os.getpid())
    with suppress(EOFError), trace.listening(lambda event: _parent.send(("event", event))):
        for module in _parent.recv():
            import_module(module)
        while True:
            _parent.send(_work(*_parent.recv()))


def _work(
    path: list[str],
    environment: dict[str, str],
    folder: Path,
    concealed: dict[str, str],
    plugins: tuple[list[str], Path],
    work: bytes,
) -> tuple[str, Any]:
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for secret, shown in concealed.items():
        secrets.conceal(secret, shown)
    try:
        for plugin in plugins[0]:
            import_plugin(plugin, plugins[1])
        function, context, arguments = pickle.loads(work)
        return "returned", function(context, *arguments)
    except Exception as error:  # noqa: BLE001  A user's tool can raise anything, picklable or not.
        text = str(error)
        if not isinstance(error, DigestError):
            text = f"{type(error).__name__}: {error}"
            _parent.send(("traceback", secrets.redact(traceback.format_exc())))
        return "raised", (PassingError if may_pass(error) else ToolError)(secrets.redact(text))
    finally:
        sys.stdout.flush()
