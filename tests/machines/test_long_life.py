"""Stores that earlier versions made, and history that has grown old."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest
import time_machine
from sqlalchemy import func, select

from prefect_digest.ledger import open_ledger
from prefect_digest.ledger.opening import VERSION_TABLE, _up_to_date
from prefect_digest.ledger.tables import all_tables
from tests.support.openai_server import StandInModel, finish

STORES = sorted(Path(__file__).with_name("stores").glob("format-*.zip"))


def rows_in(ledger):
    with ledger.reading() as connection:
        count = select(func.count())
        return {
            name: connection.scalar(count.select_from(table)) for name, table in all_tables().tables.items()
        }


@pytest.mark.parametrize("store", STORES, ids=lambda store: store.stem)
def test_an_earlier_versions_store_opens_whole_and_goes_on(store, tmp_path, monkeypatch, web, cli, run):
    with ZipFile(store) as archive:
        archive.extractall(tmp_path)
        made = archive.comment.decode()
    with closing(sqlite3.connect(tmp_path / "state/ledger.db")) as old:
        names = {name for (name,) in old.execute("select name from sqlite_master where type = 'table'")}
        before = {
            name: old.execute(f"select count(*) from {name}").fetchone()[0]
            for name in names - {VERSION_TABLE}
        }
    monkeypatch.setenv("PREFECT_DIGEST_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("REPORT_HOOK", web.add("/hook", "ok"))
    StandInModel(web, monkeypatch).answers = [finish()]

    assert before.items() <= rows_in(open_ledger()).items()

    jobs = {file.stem: file for file in (tmp_path / "project/flows").glob("*.yaml")}
    for name, file in jobs.items():
        assert cli("move", name, file).code == 0
        past = cli("history", name, "--json").json
        assert past and all(cli("trace", each["run_id"], "--json").json["events"] for each in past)
    assert "short bullets" in cli("memory", "export", "told").out
    assert "erry" in cli("memory", "search", "told", "ferry").out

    waiting = cli("pending", "--json").json["drafts"]
    assert {draft["job"] for draft in waiting} == set(jobs) - {"told"}
    approved = {draft["job"]: cli("approve", draft["id"], "--json").json for draft in waiting}

    assert {result["status"] for result in approved.values()} == {"delivered"}, [
        each["failures"] for each in approved.values()
    ]
    assert len(web.hits("/hook")) == len(approved.keys() - {"harbour"})
    assert approved["waiting"]["stories"][0]["title"] in web.hits("/hook")[0].json["markdown"]
    assert (tmp_path / "state/reports/waiting/feed.xml").read_text().count("<entry>") == 2
    assert "harbour" not in jobs or "300" in Path(approved["harbour"]["report"]["path"]).read_text()
    assert {run(jobs[name], "--as-of", made)["status"] for name in ("told", "waiting")} == {"nothing_new"}


def test_a_newer_ledger_is_refused_untouched_on_either_database(either):
    from prefect_digest.errors import DigestError

    with either.writing() as connection:
        connection.exec_driver_sql(f"update {VERSION_TABLE} set version_num = '9999'")
    with pytest.raises(DigestError, match="newer prefect-digest"):
        _up_to_date(either)
    with either.reading() as connection:
        assert connection.exec_driver_sql(f"select * from {VERSION_TABLE}").all() == [("9999",)]


def test_old_history_goes_and_what_is_undecided_or_told_stays(either, newsroom, run, cli):
    job = newsroom.job(deliver=[newsroom.webhook()], expires="900d", memory={"retention": "60d"})
    with time_machine.travel(datetime.now(UTC) - timedelta(days=61)):
        newsroom.publish("bridge")
        told = run(job)
        cli("approve", told["report"]["id"])
        newsroom.publish("comet")
        undecided = run(job)
    newsroom.publish("bridge")
    assert rows_in(either)["outbox"] == 1

    today = run(job)

    assert today["status"] == "nothing_new" and Path(told["report"]["path"]).exists()
    assert [each["run_id"] for each in cli("history", "news", "--json").json] == [
        today["run_id"],
        undecided["run_id"],
    ]
    assert (rows_in(either)["drafts"], rows_in(either)["outbox"]) == (1, 0)
    assert cli("approve", undecided["report"]["id"]).code == 0
