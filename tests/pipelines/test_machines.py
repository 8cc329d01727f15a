"""A pipeline on a PostgreSQL ledger and a storage block, each command of it on a new machine."""

from uuid import uuid4

import pytest
from prefect.filesystems import LocalFileSystem

from prefect_digest.ledger import open_ledger
from tests.support.databases import Database
from tests.support.pipelines import card, statuses
from tests.support.postgres import postgres


@pytest.fixture
def elsewhere(api, tmp_path, monkeypatch):
    """Calls a function with a state folder that is empty."""

    def call(function, *arguments):
        monkeypatch.setenv("PREFECT_DIGEST_HOME", str(tmp_path / uuid4().hex))
        try:
            return function(*arguments)
        finally:
            open_ledger().engine.dispose()

    name = f"b{uuid4().hex[:8]}"
    LocalFileSystem(basepath=str(tmp_path / "bucket")).save(name)
    monkeypatch.setenv("PREFECT_DIGEST_STORAGE", f"local-file-system/{name}")
    with postgres() as url:
        monkeypatch.setenv("PREFECT_DIGEST_LEDGER", url)
        yield call


def test_approvals_undo_cursors_and_last_tables_follow_the_job(elsewhere, plant, run, cli):
    (plant.folder / "shop.db").touch()
    shop = Database(url := f"sqlite:///{plant.folder}/shop.db")
    shop.run(
        "create table counts (part text, n integer, day text)",
        "create table stock (part text primary key, n integer, day text)",
        "insert into counts values ('bolt', 4, '2027-03-01')",
    )
    job = plant.job(
        card("new", "query", url=url, query="select * from counts", cursor="day"),
        card("moved", "compare", "new", key="part"),
        card("sync", "upsert", "new", url=url, target="stock", key="part"),
        card("last", "change", "sync"),
    )

    def approved_twice():
        result = elsewhere(run, job)
        for _ in range(2):
            assert result["status"] == "awaiting_approval"
            result = elsewhere(cli, "approve", result["report"]["id"], "--json").json
        return result

    def stock():
        return [part for (part,) in shop.rows("stock", "part")]

    assert (approved_twice()["status"], stock()) == ("delivered", ["bolt"])

    shop.run("insert into counts values ('nut', 9, '2027-03-01')")
    plant.broken = {"last"}
    assert (statuses(approved_twice())["sync"], stock()) == ("undone", ["bolt"])

    plant.broken = set()
    new, moved, *_ = approved_twice()["steps"]
    assert (new["rows"], stock()) == (1, ["bolt", "nut"])
    assert moved["summary"].startswith("1 added, 1 removed")


def test_a_failure_that_quotes_a_null_character_is_recorded(elsewhere, plant, run):
    (plant.folder / "stock.csv").write_text("part,n\nbolt,4\nnut,9\npin,2\ncog,3\x00\n")
    job = plant.job(card("stock", "read_table", path="stock.csv", on_failure="skip"), card("other"))

    result = elsewhere(run, job)

    assert statuses(result) == {"stock": "skipped", "other": "completed"}
    assert result["failures"][0]["error"].startswith("stock.csv: '3\ufffd' in column 'n', row 5,")
