import pytest

from prefect_digest.sources import workers
from tests.support.agents import Project


@pytest.fixture(scope="module", autouse=True)
def lasting_parser():
    """Starting the page parser anew for each test would cost more than the tests do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "_IDLE_SECONDS", 600)
        yield
    workers.retire_idle()


@pytest.fixture
def project(web, tmp_path, monkeypatch):
    monkeypatch.setattr("prefect_digest.agents.thinking.RETRY_SECONDS", (0.01, 0.01))
    (tmp_path / "project").mkdir()
    return Project(web, tmp_path / "project", monkeypatch)
