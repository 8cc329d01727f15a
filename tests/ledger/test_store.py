import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from prefect_digest.errors import DigestError
from prefect_digest.ledger import open_ledger
from prefect_digest.ledger.opening import VERSION_TABLE, upgrade
from prefect_digest.ledger.tables import all_tables
from tests.support.newsroom import slugs_in
from tests.support.postgres import postgres
from tests.support.prefect_server import start, wait_for


def test_the_migrations_make_exactly_the_tables(either):
    # A new ledger is made from the tables themselves, so empty it first.
    with either.writing() as connection:
        made_new = connection.exec_driver_sql(f"select * from {VERSION_TABLE}").all()
        all_tables().drop_all(connection)
        connection.exec_driver_sql(f"delete from {VERSION_TABLE}")
        upgrade(connection)
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, all_tables()) == []
        assert connection.exec_driver_sql(f"select * from {VERSION_TABLE}").all() == made_new


def test_a_lock_excludes_other_processes_and_dies_with_its_holder(either):
    holding = (
        "from prefect_digest.ledger import open_ledger\nwith open_ledger().lock('job'): input('held\\n')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", holding], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with either.lock("job", wait=False) as same, either.lock("other", wait=False) as other:
            assert (same, other) == (False, True)
        holder.kill()
    with either.lock("job") as held:
        assert held


def test_a_ledger_from_a_newer_version_is_refused_untouched(ledger, home):
    ledger.engine.dispose()
    with closing(sqlite3.connect(home / "ledger.db")) as database, database:
        database.execute(f"update {VERSION_TABLE} set version_num = '9999'")
    before = (home / "ledger.db").read_bytes()

    refused = wait_for(start("pending"))

    assert refused.code == 1 and "newer prefect-digest" in refused.err
    assert (home / "ledger.db").read_bytes() == before


def test_a_file_that_is_no_database_is_named_and_kept(home):
    home.mkdir()
    (home / "ledger.db").write_text("not a database" * 100)
    with pytest.raises(DigestError, match=r"ledger\.db cannot be opened"):
        open_ledger()
    assert (home / "ledger.db").read_text().startswith("not a database")


def test_a_brief_is_approved_once_on_postgresql_through_a_connector_block(
    newsroom, run, cli, monkeypatch, home
):
    from prefect_sqlalchemy import SqlAlchemyConnector

    newsroom.publish("bridge", "comet")
    job = newsroom.job(deliver=[newsroom.webhook()])
    with postgres() as url:
        SqlAlchemyConnector(connection_info=url).save("ledger", overwrite=True)
        monkeypatch.setenv("PREFECT_DIGEST_LEDGER", "ledger")
        run(job)
        newsroom.publish("wheat")
        report_id = run(job)["report"]["id"]

        monkeypatch.setenv("PREFECT_DIGEST_LEDGER", url)
        approvals = [wait_for(process).code for process in [start("approve", report_id) for _ in range(4)]]

        assert sorted(approvals) == [0, 1, 1, 1]
        assert [slugs_in(message) for message in newsroom.messages()] == [{"bridge", "comet", "wheat"}]
        assert run(job)["status"] == "nothing_new" and len(cli("history", "news", "--json").json) == 3
    assert not (home / "ledger.db").exists()
