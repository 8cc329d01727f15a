import json
from uuid import uuid4

import pytest

from tests.support.openai_server import StandInModel


class Office:
    """A folder with one job, whose channel and model `ask` may use."""

    def __init__(self, folder, web, monkeypatch):
        self.folder, self.web = folder, web
        self.model = StandInModel(web, monkeypatch)
        self.hook = web.add("/hooks/s3cret-path", "ok")
        # The Prefect server is shared, and a deployment goes by its job's name.
        self.unique = uuid4().hex[:6]
        self.news, self.new = f"news-{self.unique}", f"new-{self.unique}"
        folder.mkdir()
        (folder / "news.yaml").write_text(
            f"name: {self.news}\ntopic: tides  # as the harbour asked\nmodel: openai:stand-in\n"
            f"timezone: Asia/Shanghai\nschedule: {{cron: '0 7 1 1 *'}}\n"
            f"deliver:\n  - {{type: webhook, url: '{self.hook}', name: team}}\n"
        )

    @property
    def channel(self):
        from prefect_digest.jobs.loading import load_job

        return load_job(self.folder / "news.yaml").deliver[0].label

    def add(self, name, **keys):
        (self.folder / f"{name}.yaml").write_text(json.dumps({"name": name} | keys))

    @property
    def files(self):
        return sorted(path.name for path in self.folder.iterdir() if path.name != "up.log")

    @property
    def sent(self):
        return [request.json["markdown"] for request in self.web.hits("/hooks")]


@pytest.fixture
def office(tmp_path, web, monkeypatch):
    return Office(tmp_path / "office", web, monkeypatch)
