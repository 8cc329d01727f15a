"""A real PostgreSQL server for the length of a test."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from tests.support.ports import free_port
from tests.support.programs import missing


@contextmanager
def postgres():
    """Yields the SQLAlchemy URL of an empty database."""
    with postgres_server() as server:
        yield server.url


@contextmanager
def postgres_server():
    """Yields its `url`, and functions to `stop` and `start` it."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        missing("PostgreSQL")
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "digest", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        server = SimpleNamespace(
            url=f"postgresql+psycopg://digest@127.0.0.1:{port}/postgres",
            start=partial(run, "pg_ctl", "-o", options, "-l", f"{folder}/log", "-w", "start"),
            stop=partial(run, "pg_ctl", "-m", "immediate", "stop"),
        )
        server.start()
        try:
            yield server
        finally:
            server.stop()
