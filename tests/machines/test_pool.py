"""Two workers that share PostgreSQL, Chroma, a file server and the job files, and nothing else."""

import json
import shutil
import sqlite3
import sys
import threading
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

import feedparser
import pytest
from prefect import get_client
from prefect.filesystems import RemoteFileSystem

from tests.support.deployments import check_after_silence, in_deployment
from tests.support.newsroom import slugs_in
from tests.support.pool import Machine, chroma_server, file_server
from tests.support.postgres import postgres
from tests.support.prefect_server import eventually


@pytest.fixture
def workers(api, tmp_path, monkeypatch):
    """Two machines. This process is a third."""
    with ExitStack() as stack:
        RemoteFileSystem(**stack.enter_context(file_server(tmp_path / "bucket"))).save("pool", overwrite=True)
        monkeypatch.setenv("PREFECT_DIGEST_STORAGE", "remote-file-system/pool")
        monkeypatch.setenv("PREFECT_DIGEST_LEDGER", stack.enter_context(postgres()))
        monkeypatch.setenv("PREFECT_DIGEST_CHROMA_URL", stack.enter_context(chroma_server(tmp_path)))
        yield [stack.enter_context(Machine(tmp_path / name, {})) for name in ("first", "second")]


def test_what_one_worker_began_the_other_finishes(workers, newsroom, api, cli, tmp_path, home):
    first, second = workers
    newsroom.publish("bridge")
    newsroom.job("pooled-news", deliver=[newsroom.webhook()])
    (newsroom.folder / "stock.csv").write_text("part,count\nbolt,4\nnut,9\n")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.execute("create table stock (part text primary key, count integer)")
    sync = {"url": f"sqlite:///{tmp_path}/shop.db", "target": "stock", "key": "part"}
    steps = [
        {"id": "counted", "tool": "read_table", "with": {"path": "stock.csv"}},
        {"id": "sync", "tool": "upsert", "needs": ["counted"], "with": sync},
    ]
    pipeline = {"name": "pooled-stock", "kind": "pipeline", "steps": steps}
    (newsroom.folder / "stock.yaml").write_text(json.dumps(pipeline))
    stuck, release = threading.Event(), threading.Event()
    feed = newsroom.web.routes["/feed.xml"]
    slow = newsroom.web.add("/slow.xml", lambda request: stuck.set() or (release.wait(200) and feed(request)))
    newsroom.job(
        "pooled-slow",
        sources=[{"type": "feed", "url": slow}],
        deliver=[newsroom.webhook("slow")],
        approval="never",
    )
    assert cli("deploy", newsroom.folder, "--pool", "two", "--python", sys.executable).code == 0

    news, stock = api.start("pooled-news"), api.start("pooled-stock")
    first.work("two", 2)
    assert [api.settled(run_id)["name"] for run_id in (news, stock)] == ["Suspended"] * 2
    killed = api.start("pooled-slow")
    assert stuck.wait(120)

    client = get_client(sync_client=True)
    assert check_after_silence(client, killed) == "StillWorking"
    first.kill()
    shutil.rmtree(first.home)
    release.set()
    eventually(lambda: check_after_silence(client, killed) == "Resumed")

    # The approver has no job file, and the rows can now come only from the block.
    (newsroom.folder / "stock.csv").unlink()
    newsroom.folder.rename(away := tmp_path / "away")
    waiting = {draft["job"]: draft for draft in cli("pending", "--json").json["drafts"]}
    path = Path(waiting["pooled-news"]["path"])
    assert path.is_relative_to(home) and slugs_in(path.read_text()) == {"bridge"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prefect_digest.flows.desk.PICKUP_SECONDS", 0)
        assert [cli("approve", draft["id"]).code for draft in waiting.values()] == [0, 0]
    assert cli("history", "pooled-news", "--json").json[0]["run_id"] == news
    away.rename(newsroom.folder)
    second.work("two", 2)

    assert [api.settled(run_id)["name"] for run_id in (news, stock, killed)] == ["Delivered"] * 3
    assert (len(newsroom.messages()), len(newsroom.messages("slow"))) == (1, 1)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        assert dict(shop.execute("select * from stock")) == {"bolt": 4, "nut": 9}
    assert list((tmp_path / "bucket/outputs").rglob("*.undo.*"))
    assert len(feedparser.parse(tmp_path / "bucket/reports/pooled-news/feed.xml").entries) == 1
    assert "Kestrel" in cli("memory", "search", "pooled-news", "bridge repairs").out
    assert not list(tmp_path.rglob("ledger.db")) and not list(tmp_path.glob("*/**/index/*/chroma-*/*"))


def test_a_run_that_falls_silent_is_checked_on_and_one_that_waits_for_a_person_is_not(
    newsroom, api, cli, monkeypatch
):
    monkeypatch.setattr("prefect_digest.flows.triggers.SILENCE", timedelta(seconds=10))
    newsroom.job("watched")
    cli("deploy", newsroom.folder, "--pool", "watchful")
    courses = [
        [("RUNNING", "Running"), ("PAUSED", "Suspended")],
        [("RUNNING", "Running"), ("COMPLETED", "NothingNew")],
        [("PENDING", "Pending"), ("PENDING", "Submitting")],
        [("PENDING", "Pending"), ("RUNNING", "Running")],
    ]
    started = [api.start("watched") for _ in courses]
    for run_id, course in zip(started, courses, strict=True):
        for type, name in course:
            api.set_state(run_id, type, name=name)

    def checked_on():
        return {run["parameters"].get("silent") for run in api.runs("watchful")} - {None}

    eventually(lambda: len(checked_on()) >= 2)
    assert checked_on() == set(started[2:])


def test_a_worker_with_another_ledger_fails_with_the_remedy(newsroom, api, cli, tmp_path, monkeypatch):
    newsroom.publish("bridge")
    newsroom.job(
        "forgetful", deliver=[newsroom.webhook()], approval="never", owner=[newsroom.webhook("owner")]
    )
    cli("deploy", newsroom.folder, "--pool", "containers")

    def run_in(container):
        monkeypatch.setenv("PREFECT_DIGEST_HOME", str(tmp_path / container))
        return in_deployment(api, api.start("forgetful"))

    assert run_in("first")["name"] == "Delivered"
    refused = run_in("second")
    assert refused["type"] == "FAILED" and "prefect-digest start-afresh forgetful" in refused["message"]
    assert len(newsroom.messages()) == 1 and "another ledger" in newsroom.messages("owner")[0]
    assert run_in("first")["name"] == "NothingNew"

    assert [cli("start-afresh", name).code for name in ("forgetful", "mistyped")] == [0, 2]
    assert run_in("second")["name"] == "Delivered" and run_in("first")["type"] == "FAILED"


def test_a_state_folder_that_has_vanished_is_noticed_and_its_backup_accepted(
    newsroom, run, cli, home, tmp_path
):
    from prefect_digest.ledger.opening import _open

    newsroom.publish("bridge")
    run(job := newsroom.job("in-a-container"))
    cli("backup", tmp_path / "saved.zip")
    for restores, status in ((False, "failed"), (True, "nothing_new")):
        shutil.rmtree(home)
        _open.cache_clear()
        assert not restores or cli("restore", tmp_path / "saved.zip").code == 0
        assert run(job)["status"] == status
