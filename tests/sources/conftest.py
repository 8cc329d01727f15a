import socket
from functools import partial

import pytest
from sqlalchemy import create_engine

from prefect_digest.sources import retries
from prefect_digest.sources.providers import brave, duckduckgo
from prefect_digest.sources.types import arxiv
from tests.support.feeds import Reader
from tests.support.postgres import postgres
from tests.support.web import Web


@pytest.fixture(autouse=True)
def quick_and_offline(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_BACKOFF_SECONDS", 0.001)
    for service in (arxiv, brave, duckduckgo):
        monkeypatch.setattr(service, "SECONDS_BETWEEN_REQUESTS", 0.001)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "searxng_url", "tavily_api_key"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        """Names under .test are this machine's, and no other name exists."""
        if host in ("localhost", "127.0.0.1") or host.endswith(".test"):
            return look_up("127.0.0.1", *arguments, **options)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture
def reader(ledger, tmp_path):
    return partial(Reader, ledger, folder=tmp_path)


@pytest.fixture
def other():
    """A server that no source names."""
    with Web() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_engine():
    with postgres() as url:
        engine = create_engine(url)
        yield engine
        engine.dispose()
