"""Reports and step outputs in a storage block. A machine is a state folder."""

import json
import os
import time
from uuid import uuid4

import feedparser
import lxml.html
import pytest
from prefect.blocks.system import Secret
from prefect.filesystems import LocalFileSystem, RemoteFileSystem, WritableFileSystem

from prefect_digest import storage
from prefect_digest.errors import DigestError, StorageUnavailable
from prefect_digest.ledger import Ledger, open_ledger
from prefect_digest.ledger.opening import open_file
from tests.support.pool import file_server


class PlainStore(WritableFileSystem):
    """Has only what every writable file system must."""

    folder: str

    async def read_path(self, path):
        return await LocalFileSystem(basepath=self.folder).aread_path(path)

    async def write_path(self, path, content):
        await LocalFileSystem(basepath=self.folder).awrite_path(path, content)


def named(block, monkeypatch):
    name = f"b{uuid4().hex[:8]}"
    block.save(name)
    monkeypatch.setenv("PREFECT_DIGEST_STORAGE", f"{block.get_block_type_slug()}/{name}")


@pytest.fixture(params=["ftp", "folder", "coroutines"])
def bucket(request, api, tmp_path, monkeypatch):
    """The folder in which the block's files end up."""
    folder = tmp_path / "bucket"
    with file_server(folder) as fields:
        blocks = {
            "ftp": RemoteFileSystem(**fields),
            "folder": LocalFileSystem(basepath=str(folder)),
            "coroutines": PlainStore(folder=str(folder)),
        }
        named(blocks[request.param], monkeypatch)
        yield folder


def elsewhere(ledger, tmp_path):
    (tmp_path / "elsewhere" / "locks").mkdir(parents=True)
    return Ledger(ledger.engine, tmp_path / "elsewhere")


def test_a_file_follows_its_changes_from_machine_to_machine_until_it_is_removed(bucket, ledger, tmp_path):
    other, name = elsewhere(ledger, tmp_path), "outputs/run/step/日报 1.txt"
    storage.put(ledger, name, b"first")
    storage.put(ledger, "outputs/run/step-2/kept.txt", b"kept")
    assert storage.fetch(other, name).read_bytes() == b"first"

    storage.put(other, name, b"second")
    assert storage.fetch(ledger, name).read_bytes() == (bucket / name).read_bytes() == b"second"

    storage.remove(other, "outputs/run/step")
    assert not storage.exists(ledger, name) and not storage.fetch(other, name).exists()
    assert not (bucket / name).exists() or not (bucket / name).read_bytes()
    assert storage.names(ledger, "outputs") == ["outputs/run/step-2/kept.txt"]


ftp = pytest.mark.parametrize("bucket", ["ftp"], indirect=True)


@ftp
def test_an_old_copy_is_dropped_and_fetched_again(bucket, ledger):
    old, recent = (storage.put(ledger, f"outputs/{run}/step/rows", b"rows") for run in ("old", "recent"))
    os.utime(old, (time.time() - 8 * 86400,) * 2)
    storage.drop_old_copies(ledger)

    assert (old.exists(), recent.exists()) == (False, True)
    assert storage.fetch(ledger, "outputs/old/step/rows").read_bytes() == b"rows"


def test_with_no_block_an_old_file_is_the_only_one_and_stays(ledger):
    os.utime(path := storage.put(ledger, "reports/news/old.md", b"text"), (0, 0))
    storage.drop_old_copies(ledger)
    assert path.exists()


@ftp
def test_earlier_files_move_into_the_block_and_no_machine_may_then_do_without_it(bucket, home, monkeypatch):
    storage.write(home / "reports/news/old.md", b"from before")
    ledger = open_ledger()
    assert (bucket / "reports/news/old.md").read_bytes() == b"from before"

    block = os.environ["PREFECT_DIGEST_STORAGE"]
    monkeypatch.delenv("PREFECT_DIGEST_STORAGE")
    with pytest.raises(DigestError, match=f"set PREFECT_DIGEST_STORAGE={block}"):
        storage.attach(ledger)


def test_a_wrong_block_is_refused_and_not_remembered(api, home, monkeypatch):
    home.mkdir()
    ledger = open_file(home / "ledger.db")
    for block, complaint in [
        (Secret(value="x"), "not a file system"),
        (LocalFileSystem(), "absolute base path"),
        (LocalFileSystem(basepath=str(home)), "outside"),
        ("s3-bucket", "type/name"),
        ("local-file-system/none", "cannot be loaded"),
    ]:
        if isinstance(block, str):
            monkeypatch.setenv("PREFECT_DIGEST_STORAGE", block)
        else:
            named(block, monkeypatch)
        with pytest.raises(DigestError, match=complaint):
            storage.attach(ledger)
    monkeypatch.delenv("PREFECT_DIGEST_STORAGE")
    assert open_ledger().folder == home


def test_a_block_that_is_down_is_named(api, tmp_path, monkeypatch):
    with file_server(tmp_path / "bucket") as fields:
        named(RemoteFileSystem(**fields), monkeypatch)
        ledger = open_ledger()
    with pytest.raises(
        StorageUnavailable, match=r"remote-file-system/\w+ could not write reports/news/a\.md"
    ):
        storage.put(ledger, "reports/news/a.md", b"text")
    assert not storage.exists(ledger, "reports/news/a.md")


@ftp
def test_a_renamed_job_takes_its_archive_along(bucket, newsroom, run, cli):
    newsroom.publish("bridge")
    run(newsroom.job("before"))
    after = newsroom.job("after")
    assert cli("move", "before", after).code == 0
    newsroom.publish("comet")
    run(after)

    assert len(feedparser.parse(bucket / "reports/after/feed.xml").entries) == 2
    assert not [path for path in (bucket / "reports/before").rglob("*") if path.is_file()]


def test_a_long_archive_is_paged_and_loses_no_report_not_even_an_earlier_versions(ledger, monkeypatch):
    from prefect_digest.reports.archive import publish
    from tests.reports.test_archive import draft, storm

    monkeypatch.setattr("prefect_digest.reports.archive._PAGE_ENTRIES", 2)
    entry = json.dumps(
        {
            "id": "a",
            "stem": "old",
            "title": "T",
            "created": "2020-01-01T00:00Z",
            "stories": 1,
            "headlines": [],
        }
    )
    for name in (".entries/old.json", "old.md"):
        storage.put(ledger, f"reports/harbour-news/{name}", entry.encode())
    for day in range(10):
        folder = publish(*draft(ledger, f"r{day}", storm(), days=day)).parent

    listed, pages = [], ["index.html"]
    while pages:
        page = lxml.html.parse(folder / pages.pop()).getroot()
        assert len(page.xpath("//h2")) <= 4
        listed += [href.removesuffix(".html").rpartition("-")[2] for href in page.xpath("//h2/a/@href")]
        pages = page.xpath("//a[starts-with(@href, 'page-')]/@href")
    assert listed == [*(f"r{day}" for day in reversed(range(10))), "old"]


@ftp
@pytest.mark.parametrize("suffix", [".md", ".html"], ids=["before sending", "after sending"])
def test_a_run_that_the_block_fails_is_finished_by_the_next(suffix, bucket, newsroom, run, monkeypatch):
    write = RemoteFileSystem.write_path

    def failing(block, name, content):
        if name.endswith(suffix):
            raise ConnectionResetError
        return write(block, name, content)

    newsroom.publish("bridge")
    job = newsroom.job(deliver=[newsroom.webhook()], approval="never")
    with monkeypatch.context() as patch:
        patch.setattr(RemoteFileSystem, "write_path", failing)
        assert "remote-file-system/" in run(job)["failures"][0]["error"]

    assert run(job)["status"] == "delivered" and len(newsroom.messages()) == 1
    assert len(feedparser.parse(bucket / "reports/news/feed.xml").entries) == 1
