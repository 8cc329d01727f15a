"""`backup` and `restore`, on both databases and from one to the other."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest
from sqlalchemy import func, select

from prefect_digest.jobs.registry import job_lock
from prefect_digest.ledger import copying, open_ledger, runs
from prefect_digest.ledger.opening import VERSION_TABLE
from prefect_digest.ledger.runs import RunEntry
from prefect_digest.trace import Event
from tests.support.newsroom import slugs_in, slugs_of
from tests.support.postgres import postgres
from tests.support.web import Reply


def test_a_job_goes_on_from_its_backup_on_postgresql_and_back(newsroom, run, cli, tmp_path, monkeypatch):
    newsroom.publish("bridge")
    job, file = newsroom.job(deliver=[newsroom.webhook()]), tmp_path / "saved.zip"
    cli("approve", run(job)["report"]["id"])
    newsroom.publish("comet")
    waiting = run(job)["report"]["id"]
    assert "runs: 2" in cli("backup", file).out and file.stat().st_mode & 0o077 == 0

    with postgres() as url:
        monkeypatch.setenv("PREFECT_DIGEST_HOME", str(tmp_path / "second"))
        monkeypatch.setenv("PREFECT_DIGEST_LEDGER", url)
        assert cli("restore", file).code == 0
        path = Path(cli("pending", "--json").json["drafts"][0]["path"])
        assert path.is_relative_to(tmp_path / "second") and slugs_in(path.read_text()) == {"comet"}
        assert cli("approve", waiting).code == 0
        assert cli("backup", file).code == 0

    monkeypatch.setenv("PREFECT_DIGEST_HOME", str(tmp_path / "third"))
    monkeypatch.delenv("PREFECT_DIGEST_LEDGER")
    assert cli("restore", file).code == 0
    newsroom.publish("wheat")

    assert slugs_of(run(job)) == {"wheat"}
    assert [slugs_in(message) for message in newsroom.messages()] == [{"bridge"}, {"comet"}]
    assert (tmp_path / "third/reports/news/feed.xml").read_text().count("<entry>") == 2
    assert "Kestrel" in cli("memory", "search", "news", "bridge repairs").out


def test_a_snapshot_is_of_one_moment_and_holds_no_writer_up(either):
    def add_run(id):
        event = Event("step", "search")
        with either.writing() as connection:
            runs.save(connection, RunEntry(id=id, job="news", started=event.at, as_of=event.at))
            runs.add_events(connection, id, [event])

    add_run("before")
    with copying.snapshot(either) as connection:
        counts = [connection.scalar(select(func.count()).select_from(runs.runs))]
        (writer := threading.Thread(target=add_run, args=["meanwhile"])).start()
        writer.join()
        counts.append(connection.scalar(select(func.count()).select_from(runs.events)))
    assert counts == [1, 1]


def test_what_was_owed_at_the_backup_is_not_sent_again_unasked(newsroom, run, cli, tmp_path):
    newsroom.publish("bridge")
    job = newsroom.job(
        deliver=[newsroom.webhook(), newsroom.webhook("late", Reply("", 503))], approval="never"
    )
    run(job)
    cli("backup", tmp_path / "saved.zip")
    newsroom.webhook("late", "ok")
    run(job)
    sent = len(newsroom.messages("late"))

    assert "--replace" in cli("restore", tmp_path / "saved.zip").err
    with job_lock(open_ledger(), "news"):
        assert "is running" in cli("restore", tmp_path / "saved.zip", "--replace").err
    assert cli("restore", tmp_path / "saved.zip", "--replace").code == 0
    run(job)

    assert len(newsroom.messages("late")) == sent
    assert [each["state"] for each in cli("pending", "--json").json["deliveries"]] == ["unknown"]


def cut_short(file, _):
    file.write_bytes(file.read_bytes()[:-200])


def with_a_stray_path(file, _):
    with ZipFile(file, "a") as archive:
        archive.writestr("reports/../../stray", "text")


def from_a_newer_version(file, folder):
    with ZipFile(file) as archive, closing(sqlite3.connect(archive.extract("ledger.db", folder))) as database:
        database.execute(f"update {VERSION_TABLE} set version_num = '9999'")
        database.commit()
    with ZipFile(file, "w") as archive:
        archive.write(folder / "ledger.db", "ledger.db")


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (cut_short, "damaged"),
        (with_a_stray_path, "no backup"),
        (from_a_newer_version, "newer prefect-digest"),
    ],
)
def test_a_bad_backup_is_refused_and_changes_nothing(spoil, complaint, cli, ledger, tmp_path):
    cli("backup", file := tmp_path / "saved.zip")
    spoil(file, tmp_path)
    now = Event("step", "search").at
    with ledger.writing() as connection:
        runs.save(connection, RunEntry(id="kept", job="news", started=now, as_of=now))

    refused = cli("restore", file, "--replace")

    assert refused.code == 1 and complaint in refused.err
    with ledger.reading() as connection:
        assert runs.get(connection, "kept")


def test_a_backup_overwrites_nothing_but_a_backup(cli, ledger, home, tmp_path):
    assert "no backup" in cli("backup", home / "ledger.db").err
    assert "No such file" in cli("backup", tmp_path / "nowhere" / "saved.zip").err
