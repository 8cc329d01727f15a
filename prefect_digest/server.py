"""Finding the Prefect server, and starting one that only this user can use."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from prefect_digest.errors import DigestError
from prefect_digest.home import home

START_SECONDS = 180
# Prefect's own command, which stops when our end of its standard input closes, even if we are killed.
_LAUNCHER = """
import os, runpy, signal, sys, threading
threading.Thread(target=lambda: (os.read(0, 1), signal.raise_signal(signal.SIGTERM)), daemon=True).start()
runpy.run_module("prefect", run_name="__main__")
"""


def up_lock() -> FileLock:
    """Held for as long as `up` runs."""
    return FileLock(home() / "up.lock")


def note_served(folder: Path) -> None:
    (home() / "served-folder").write_bytes(bytes(folder))


def served_folder() -> Path | None:
    """The folder of jobs that `up` serves, if it is running."""
    return Path(os.fsdecode((home() / "served-folder").read_bytes())) if _is_up() else None


def _is_up() -> bool:
    try:
        with up_lock().acquire(blocking=False):
            return False
    except Timeout:
        return True


def auth_string() -> str:
    """The user name and password of our server. Unless the user has set them, they are made once and kept."""
    if chosen := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        return chosen
    path = home() / "server-password"
    with FileLock(home() / "server-password.lock"):
        path.touch(mode=0o600)
        if not path.read_text().strip():
            path.write_text(f"admin:{secrets.token_urlsafe(18)}\n")
        return path.read_text().strip()


def find_server() -> None:
    """Point this process at the server that `up` started, unless the environment names another."""
    try:
        address = home() / "server-address"
    except DigestError:
        return  # The command meets this too, where it can give a proper result.
    if not os.environ.get("PREFECT_API_URL") and address.exists() and _is_up():
        _configure(PREFECT_API_URL=address.read_text(), PREFECT_API_AUTH_STRING=auth_string())
    if os.environ.get("PREFECT_API_URL", "").startswith(("http://127.0.0.1:", "http://localhost:")):
        os.environ.update(_without_tls())


def _without_tls() -> dict[str, str]:
    """For a plain server on this machine. Each of a run's seven clients would load every authority."""
    name = "PREFECT_API_SSL_CERT_FILE"
    return {} if name in os.environ else {name: str(Path(__file__).with_name("no-authorities.pem"))}


def configured_url() -> str | None:
    """The server that Prefect's settings name, from the environment or a profile."""
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def check_reachable() -> None:
    import httpx
    from prefect import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    try:
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
            get_client(sync_client=True).read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        raise DigestError(
            f"the Prefect server at {configured_url()} answered {error.response.status_code}; "
            "check PREFECT_API_URL and PREFECT_API_AUTH_STRING"
        ) from None
    except httpx.TransportError:
        raise DigestError(
            f"the Prefect server at {configured_url()} cannot be reached; start it, or unset PREFECT_API_URL"
        ) from None


def start_temporary_server() -> None:
    """Prefect's server for the length of this process, with a password that it would not have by default."""
    from prefect import get_client

    _configure(
        PREFECT_SERVER_EPHEMERAL_ENABLED="true",
        PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS=str(START_SECONDS),
        PREFECT_SERVER_API_AUTH_STRING=auth_string(),
        PREFECT_API_AUTH_STRING=auth_string(),
        **_without_tls(),
    )
    # Two that start at once would both migrate Prefect's database.
    with FileLock(home() / "server-start.lock"):
        try:
            get_client(sync_client=True)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise DigestError(
                f"a temporary Prefect server did not start ({cause}); try `prefect-digest up`"
            ) from None


@contextmanager
def local_server(port: int) -> Iterator[str]:
    """Run the server and UI on loopback, and point this process at them. Yields the UI's address."""
    import httpx

    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise DigestError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose another with --port"
        ) from None
    origin, log = f"http://127.0.0.1:{port}", home() / "server.log"
    _configure(PREFECT_API_URL=f"{origin}/api", PREFECT_API_AUTH_STRING=auth_string(), **_without_tls())
    environment = os.environ | {
        "PREFECT_SERVER_API_AUTH_STRING": auth_string(),
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{origin},http://localhost:{port}",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    }
    command = [
        sys.executable,
        "-P",
        "-c",
        _LAUNCHER,
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with log.open("w") as output:
        # In a session of its own, Ctrl-C does not stop it before the runs that need it.
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    stopping, stopped = threading.Event(), f"the Prefect server has stopped; see {log}"

    def stop_with_server() -> None:
        """No job can run without it, and a service manager restarts only what has exited."""
        process.wait()
        if not stopping.is_set():
            # Retries of the queued logs would keep this process for another minute.
            _configure(PREFECT_CLIENT_MAX_RETRIES="0")
            exit_within(20, stopped)
            os.kill(os.getpid(), signal.SIGTERM)

    try:
        deadline = time.monotonic() + START_SECONDS
        while True:
            if process.poll() is not None or time.monotonic() > deadline:
                raise DigestError(f"the Prefect server did not start; see {log}")
            try:
                httpx.get(f"{origin}/api/health", trust_env=False)
                break
            except httpx.TransportError:
                time.sleep(0.2)
        (home() / "server-address").write_text(f"{origin}/api")
        threading.Thread(target=stop_with_server, daemon=True).start()
        yield origin
        if process.returncode is not None:
            raise DigestError(stopped)
    finally:
        stopping.set()
        (home() / "server-address").unlink(missing_ok=True)
        drain()
        try:
            process.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            process.kill()


def exit_within(seconds: float, reason: str) -> None:
    """End this process then, if it has not ended by itself. Its server and warm process follow it.

    Cancelling Prefect's worker can leave exceptions that are each other's context, on which anyio spins.
    """

    def give_up() -> None:
        os.write(2, f"Error: {reason}\n".encode())
        os._exit(1)

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()


def drain() -> None:
    """Send Prefect's queued logs and events now. At exit it would wait a minute for a stopped server."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)


def _configure(**settings: str) -> None:
    """Set Prefect's settings, for this process and its children."""
    os.environ.update(settings)
    if "prefect" in sys.modules:
        from prefect.context import refresh_global_settings_context

        refresh_global_settings_context()
