import logging
import os
import tempfile
from unittest.mock import patch

import pytest
from click.testing import CliRunner
from hypothesis import settings

from prefect_digest.server import drain
from tests.support.newsroom import Newsroom
from tests.support.postgres import postgres
from tests.support.prefect_server import Api, Finished, prefect_server
from tests.support.web import Web

# Before anything imports Prefect: none of the developer's own settings or state, and no telemetry.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "OPENAI_", "LANGSMITH_"))]:
    del os.environ[name]
_prefect_home = tempfile.TemporaryDirectory(prefix="prefect-home-")
os.environ.update(
    PREFECT_HOME=_prefect_home.name,
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
    ANONYMIZED_TELEMETRY="False",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_DIGEST_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def no_earlier_secrets(monkeypatch):
    """Ports are used again, so an address that one test concealed would be blanked out of another's."""
    monkeypatch.setattr("prefect_digest.secrets._stand_ins", {})


@pytest.fixture
def ledger(home):
    from prefect_digest.ledger import open_ledger

    ledger = open_ledger()
    yield ledger
    ledger.engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def either(request, monkeypatch):
    """A ledger on each database."""
    from prefect_digest.ledger import open_ledger

    if request.param == "sqlite":
        yield open_ledger()
        return
    with postgres() as url:
        monkeypatch.setenv("PREFECT_DIGEST_LEDGER", url)
        yield open_ledger()
        open_ledger().engine.dispose()


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def newsroom(web, tmp_path):
    (tmp_path / "project").mkdir()
    return Newsroom(web, tmp_path / "project")


@pytest.fixture(scope="session")
def api_url(tmp_path_factory):
    with prefect_server(tmp_path_factory.mktemp("server")) as url:
        yield url
        drain()


@pytest.fixture
def api(api_url, monkeypatch):
    """A real Prefect server, to which this process and its children are pointed."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.setenv("PREFECT_API_URL", api_url)
    api = Api(api_url)
    with temporary_settings({PREFECT_API_URL: api_url}), api.http:
        yield api


@pytest.fixture
def cli(monkeypatch):
    """Runs a command in this process, which spares each test Prefect's import."""
    from prefect_digest.cli import main

    monkeypatch.setattr("prefect_digest.delivery.outbox.FIRST_BACKOFF_SECONDS", 0.01)
    logger = logging.getLogger("prefect_digest")
    for setting in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logger, setting, getattr(logger, setting))

    def invoke(*arguments, typed=None):
        with patch.dict(os.environ):
            result = CliRunner().invoke(main, list(map(str, arguments)), typed, catch_exceptions=False)
        return Finished(result.exit_code, result.stdout, result.stderr)

    return invoke


@pytest.fixture
def run(api, cli):
    """Runs a job as a flow, and returns its JSON result."""

    def run_job(file, *options):
        finished = cli("run", file, "--json", *options)
        assert finished.code == (finished.json["status"] in ("failed", "delivery_unknown")), finished.err
        assert "Traceback" not in finished.err
        return finished.json

    return run_job
