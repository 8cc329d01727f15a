"""The warm process. It has no thread and no connection open, which is what makes forking it safe."""

import gc
import marshal
import os
import runpy
import selectors
import signal
import socket
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from prefect_digest.warm.stand_in import ADDRESS, number, read_number

_HANDOVER_SECONDS = 5


@contextmanager
def warm_process(needs: Iterable[str]) -> Iterator[Callable[[], object]]:
    """Keep a process that has what `preload` needs. Yields what waits until it is ready, or has died."""
    if sys.platform != "linux":  # Elsewhere, system libraries do not survive a fork.
        yield lambda: None
        return
    with TemporaryDirectory(prefix="digest-") as private:
        os.environ[ADDRESS] = str(Path(private) / "warm")
        # In a session of its own, so that a run hears of Ctrl-C once, from its stand-in.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *needs],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            assert process.stdout
            yield process.stdout.readline
        finally:
            del os.environ[ADDRESS]
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_HANDOVER_SECONDS)


@dataclass(frozen=True)
class _Fork:
    pid: int
    stand_in: socket.socket


@dataclass(frozen=True)
class _Request:
    module: str
    folder: str
    environment: dict[str, str]
    streams: list[int]


def _receive(connection: socket.socket) -> _Request:
    connection.settimeout(_HANDOVER_SECONDS)
    length, streams, _, _ = socket.recv_fds(connection, len(number(0)), 3)
    with connection.makefile("rb") as body:
        module, folder, environment = marshal.loads(body.read(int.from_bytes(length)))
    connection.settimeout(None)
    return _Request(module, folder, environment, streams)


def _search_path(environment: Mapping[str, str]) -> set[str]:
    """As it was written, such as `.` or `src/`. `sys.path` has the same folders in full."""
    return set(filter(None, environment.get("PYTHONPATH", "").split(os.pathsep)))


class _Server:
    """Serves until `up` has closed its standard input and the last fork has ended."""

    def __init__(self) -> None:
        self.listener = socket.create_server(os.environ[ADDRESS], family=socket.AF_UNIX)
        self.woken, self.waker = socket.socketpair()
        self.waker.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self.waker.fileno())
        self.selector = selectors.PollSelector()
        for source in (self.listener, self.woken, sys.stdin):
            self.selector.register(source, selectors.EVENT_READ)
        self.forks: dict[int, _Fork] = {}
        self.is_wanted = True

    def serve(self) -> _Request | None:
        """Returns in each fork with its request, and at last in this process with None."""
        while self.is_wanted or self.forks:
            key, _ = self.selector.select()[0]
            if key.fileobj is self.listener:
                if request := self._accept():
                    return request
            elif key.fileobj is self.woken:
                self.woken.recv(4096)
                self._report_ended()
            elif key.fileobj is sys.stdin:
                self.is_wanted = False
                self.selector.unregister(sys.stdin)
            else:
                self._pass_on(key.data)
        return None

    def _accept(self) -> _Request | None:
        connection, _ = self.listener.accept()
        try:
            request = _receive(connection)
        except (OSError, EOFError):
            connection.close()
            return None
        # Another search path may mean other code, so that stand-in starts a process of its own.
        if _search_path(request.environment) <= {*sys.path, *_search_path(os.environ)} and self.is_wanted:
            if not (pid := os.fork()):
                self._leave(connection)
                return request
            self.forks[pid] = _Fork(pid, connection)
            self.selector.register(connection, selectors.EVENT_READ, self.forks[pid])
            with suppress(OSError):
                connection.send(number(pid))
        else:
            connection.close()
        for stream in request.streams:
            os.close(stream)
        return None

    def _leave(self, connection: socket.socket) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        others = [fork.stand_in for fork in self.forks.values()]
        for each in (connection, self.listener, self.woken, self.waker, *others):
            each.close()

    def _pass_on(self, fork: _Fork) -> None:
        received = read_number(fork.stand_in)
        if received is None:
            self.selector.unregister(fork.stand_in)
        os.kill(fork.pid, received or signal.SIGKILL)

    def _report_ended(self) -> None:
        for fork in list(self.forks.values()):
            pid, status = os.waitpid(fork.pid, os.WNOHANG)
            if pid:
                del self.forks[pid]
                with suppress(KeyError):
                    self.selector.unregister(fork.stand_in)
                with fork.stand_in, suppress(OSError):
                    fork.stand_in.send(number(os.waitstatus_to_exitcode(status)))


def _become(request: _Request) -> None:
    from prefect_digest.warm.preloading import after_fork

    for target, stream in enumerate(request.streams):
        os.dup2(stream, target)
        os.close(stream)
    os.chdir(request.folder)
    inherited = dict(os.environ)
    os.environ.clear()
    os.environ.update(request.environment)
    after_fork(request.module, inherited)
    del sys.argv[1:]
    # `runpy` warns of a module that is imported already, as Prefect's engine is.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module="runpy")
    runpy.run_module(request.module, run_name="__main__", alter_sys=True)


def main(needs: Sequence[str]) -> None:
    from prefect_digest.warm.preloading import preload

    gc.set_threshold(200_000)
    sys.setswitchinterval(0.001)
    preload(needs)
    # A collection in a fork would write to every object, and so copy all the memory that forks share.
    gc.freeze()
    server = _Server()
    print("ready", flush=True)
    if request := server.serve():
        _become(request)


if __name__ == "__main__":
    main(sys.argv[1:])
