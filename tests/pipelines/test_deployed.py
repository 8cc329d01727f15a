"""Pipelines as deployments under `up`."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing

import psutil
import pytest

from tests.support.pipelines import card
from tests.support.prefect_server import Up, eventually
from tests.support.web import Web


@pytest.fixture(scope="module")
def served(tmp_path_factory, api_url, pytestconfig):
    folder = tmp_path_factory.mktemp("pipelines")
    for name in ("samples.py", "user-sync.yaml"):
        shutil.copy(pytestconfig.rootpath / "flows" / name, folder)
    with Web() as web:
        steps = [card(id, "fetch_json", *"a"[: id == "b"], url=web.url(f"/{id}")) for id in "ab"]
        (folder / "recovered.yaml").write_text(json.dumps({"name": "recovered", "steps": steps}))
        with Up(folder, folder / "state", api_url) as up:
            yield up, web


def test_each_action_suspends_the_run_and_a_rejection_ends_it(served):
    up, _ = served

    def users():
        with closing(sqlite3.connect(up.folder / "sample-data/app.db")) as database:
            return database.execute("select count(*) from users").fetchone()[0]

    run_id = up.api.start("user-sync")
    assert up.api.settled(run_id)["name"] == "Suspended"
    assert "Add 5 rows" in up.api.form(run_id) and users() == 15

    assert up.api.resume(run_id, decision="approve") == "ACCEPT"
    assert up.api.settled(run_id)["name"] == "Suspended"
    assert "Delete 2 rows" in up.api.form(run_id) and users() == 20

    assert up.api.resume(run_id, decision="reject") == "ACCEPT"
    assert (up.api.settled(run_id)["name"], users()) == ("Rejected", 20)


def test_a_killed_run_is_recovered_and_does_only_what_it_had_not(served):
    up, web = served
    killed = threading.Event()
    web.add("/a", [{"n": 1}])
    web.add("/b", lambda _: killed.wait(120) and [{"n": 2}])
    run_id = up.api.start("recovered")
    eventually(lambda: web.hits("/b"))

    psutil.Process(int(up.api.run(run_id)["infrastructure_pid"].rpartition(":")[2])).kill()
    killed.set()

    assert up.api.settled(run_id)["name"] == "Delivered"
    assert (len(web.hits("/a")), len(web.hits("/b"))) == (1, 2)
