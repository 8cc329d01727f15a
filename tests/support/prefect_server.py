"""Real Prefect servers and `prefect-digest` processes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from tests.support.ports import free_port

COMMAND = [sys.executable, "-m", "prefect_digest"]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.2)
    return value


def _answers(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


@contextmanager
def prefect_server(folder, **settings):
    """Yields the API address of a server with no password."""
    port = free_port()
    environment = os.environ | {
        "PREFECT_HOME": str(folder),
        "DO_NOT_TRACK": "1",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        **settings,
    }
    command = [sys.executable, "-m", "prefect", "server", "start", "--port", str(port)]
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        url = f"http://127.0.0.1:{port}/api"
        eventually(lambda: _answers(url))
        yield url
    finally:
        process.terminate()
        process.wait(30)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def start(*arguments, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **pipes | options)


def wait_for(process):
    out, err = process.communicate(timeout=240)
    return Finished(process.returncode, out, err)


class Api:
    """Prefect's REST API, as its UI uses it."""

    def __init__(self, url, auth=None):
        self.http = httpx.Client(base_url=url, auth=auth and tuple(auth.split(":", 1)), timeout=60)

    def post(self, path, **body):
        # On SQLite the server answers 503 when two writes collide, and expects clients to try again.
        while (response := self.http.post(path, json=body)).status_code == 503:
            time.sleep(0.1)
        response.raise_for_status()
        return response.json() if response.content else None

    def patch(self, path, **body):
        eventually(lambda: self.http.patch(path, json=body).is_success)

    def deployment(self, name):
        (found,) = self.post("/deployments/filter", deployments={"name": {"any_": [name]}})
        return found

    def start(self, job, **parameters):
        return self.post(f"/deployments/{self.deployment(job)['id']}/create_flow_run", parameters=parameters)[
            "id"
        ]

    def set_state(self, run_id, type, **state):
        self.post(f"/flow_runs/{run_id}/set_state", state={"type": type, **state}, force=True)

    def run(self, run_id):
        return self.http.get(f"/flow_runs/{run_id}").raise_for_status().json()

    def runs(self, job):
        return self.post(
            "/flow_runs/filter", deployments={"name": {"any_": [job]}}, sort="EXPECTED_START_TIME_ASC"
        )

    def settled(self, run_id):
        """The run's state, once it has ended or is suspended on a form that is ready."""

        def state():
            now = self.run(run_id)["state"]
            if now["type"] == "PAUSED":
                return self.form(run_id) and now
            return now["type"] in ("COMPLETED", "FAILED", "CANCELLED") and now

        return eventually(state)

    def form(self, run_id):
        keys = self.run(run_id)["state"]["state_details"]["run_input_keyset"]
        response = self.http.get(f"/flow_runs/{run_id}/input/{keys['description']}")
        return response.json() if response.is_success else None

    def resume(self, run_id, **answer):
        return self.post(f"/flow_runs/{run_id}/resume", run_input=answer)["status"]


class Up:
    """`prefect-digest up` on a folder. It starts a server of its own unless `api_url` names one."""

    def __init__(self, folder, home, api_url=None, options=()):
        self.folder, self.home, self.api_url, self.options = folder, home, api_url, options
        self.port = free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.log = folder / "up.log"
        self.environment = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
        self.environment |= {"PREFECT_DIGEST_HOME": str(home), "PREFECT_HOME": str(home.with_name("prefect"))}
        self.environment |= {"PREFECT_API_URL": api_url} if api_url else {}

    def __enter__(self):
        with self.log.open("w") as log:
            arguments = ("up", self.folder, "--port", self.port, *self.options)
            self.process = start(
                *arguments, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        eventually(lambda: "Serving" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.auth = None if self.api_url else self.log.read_text().split("Log in with ")[1].split()[0]
        self.api = Api(self.api_url or f"{self.origin}/api", self.auth)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.api.http.close()

    def kill(self):
        """As a power cut would: it and its runs at once."""
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def command(self, *arguments):
        return wait_for(start(*arguments, env=self.environment))
