import pytest

from tests.support.pipelines import Plant


@pytest.fixture
def plant(tmp_path, web, monkeypatch):
    (tmp_path / "plant").mkdir()
    made = Plant(tmp_path / "plant", web, monkeypatch)
    yield made
    made.close()
