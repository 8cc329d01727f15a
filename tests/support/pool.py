"""The shared set-up on loopback: a Chroma server, a file server, and workers with no folder in common."""

import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.ports import free_port, listens
from tests.support.prefect_server import eventually, start, wait_for


@contextmanager
def chroma_server(folder):
    """Yields its URL."""
    port, program = free_port(), Path(sys.executable).with_name("chroma")
    command = [program, "run", "--path", folder / "chroma", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder) as server:
        try:
            eventually(lambda: listens(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@contextmanager
def file_server(folder):
    """Serves a new folder by FTP. Yields the fields of a Remote File System block that leads to it."""
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.ioloop import IOLoop
    from pyftpdlib.servers import FTPServer

    folder.mkdir()
    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())
    handler = type("Handler", (FTPHandler,), {"authorizer": DummyAuthorizer()})
    handler.authorizer.add_user("digest", "digest", str(folder), perm="elradfmw")
    server, stopping = FTPServer(("127.0.0.1", 0), handler, IOLoop()), threading.Event()

    def serve():
        while not stopping.is_set():
            server.serve_forever(timeout=0.05, blocking=False, handle_exit=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    settings = {"host": "127.0.0.1", "port": server.address[1], "username": "digest", "password": "digest"}
    try:
        yield {"basepath": "ftp://127.0.0.1/", "settings": settings}
    finally:
        stopping.set()
        thread.join()


class Machine:
    """Has a state folder and a Prefect home of its own, and `shared` in its environment."""

    def __init__(self, folder, shared):
        folder.mkdir()
        self.folder, self.home, self.log = folder, folder / "state", folder / "worker.log"
        own = {"PREFECT_HOME": str(folder / "prefect"), "PREFECT_DIGEST_HOME": str(self.home)}
        self.environment = os.environ | shared | own | {"PREFECT_WORKER_QUERY_SECONDS": "1"}
        self.worker = None

    def command(self, *arguments):
        return wait_for(start(*arguments, env=self.environment, cwd=self.folder))

    def work(self, pool, limit):
        command = [sys.executable, "-m", "prefect", "worker", "start", "--pool", pool, "--limit", str(limit)]
        with self.log.open("a") as log:
            self.worker = subprocess.Popen(
                [*command, "--name", self.folder.name],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def kill(self):
        """As a power cut would: the worker and its runs at once, none of them living to report another."""
        if self.worker and self.worker.poll() is None:
            processes, frozen = [psutil.Process(self.worker.pid)], []
            while processes:
                with suppress(psutil.NoSuchProcess):
                    frozen.append(process := processes.pop())
                    process.send_signal(signal.SIGSTOP)
                    processes += process.children()
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.worker.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
