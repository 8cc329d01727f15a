import pytest

from tests.support.agents import Project


@pytest.fixture
def project(web, tmp_path, monkeypatch):
    monkeypatch.setattr("prefect_digest.agents.thinking.RETRY_SECONDS", (0.01, 0.01))
    (tmp_path / "project").mkdir()
    return Project(web, tmp_path / "project", monkeypatch)
