"""SmolLM2-135M-Instruct under llama.cpp, on loopback. `.ci/small-model` installs them."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.ports import free_port
from tests.support.programs import missing

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
FOLDER = Path(os.environ.get("PREFECT_DIGEST_SMALL_MODEL") or CACHE / "prefect-digest" / "small-model")
WITH_TOOLS = ("--jinja", "--chat-template-file", Path(__file__).with_name("tool_calls.jinja"))


@contextmanager
def serving(*more):
    """Yields the base URL of its API."""
    if not (FOLDER / "model.gguf").exists():
        missing("The small model (run .ci/small-model)")
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --threads 1 --seed 1 --temp 0"
    command = [FOLDER / "llama/bin/llama-server", "--model", FOLDER / "model.gguf", *options.split(), *more]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_ready(port):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_ready(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health").is_success
    except httpx.TransportError:
        return False
