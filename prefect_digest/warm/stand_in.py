"""A small process that stands in for a fork of the warm one.

It hands over its environment and streams, passes signals on, and ends as the fork does. If it is killed, so
is the fork. So Prefect's worker starts, watches and stops runs as it always does. It runs without `site`,
and can import only the standard library.
"""

import marshal
import os
import signal
import socket
import sys

ADDRESS = "PREFECT_DIGEST_WARM"
_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_NUMBER_BYTES = 4


def command(module: str) -> list[str]:
    """A command that does what `python -P -m module` does, sooner where there is a warm process."""
    if ADDRESS in os.environ:
        return [sys.executable, "-P", "-S", __file__, module]
    return _cold(module)


def _cold(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def number(value: int) -> bytes:
    return value.to_bytes(_NUMBER_BYTES, signed=True)


def read_number(connection: socket.socket) -> int | None:
    """None once the other side has gone."""
    try:
        received = connection.recv(_NUMBER_BYTES, socket.MSG_WAITALL)
    except ConnectionError:
        return None
    return int.from_bytes(received, signed=True) if len(received) == _NUMBER_BYTES else None


def _stand_in(module: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    request = marshal.dumps((module, os.getcwd(), dict(os.environ)))  # noqa: PTH109
    try:
        connection.connect(os.environ.get(ADDRESS, ""))
        socket.send_fds(connection, [number(len(request))], [0, 1, 2])
        connection.sendall(request)
        fork = read_number(connection)
    except OSError:
        fork = None
    if not fork:
        os.execv(sys.executable, _cold(module))
    for each in _PASSED_ON:
        signal.signal(each, lambda received, _: connection.send(number(received)))
    status = read_number(connection)
    if status is None:  # The warm process died, and nothing else would watch the fork.
        os.kill(fork, signal.SIGKILL)
        status = -signal.SIGKILL
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    _stand_in(sys.argv[1])
