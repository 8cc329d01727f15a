"""Chroma is only an index: whatever happens to it, nothing is lost."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from sqlalchemy import select

from prefect_digest.errors import DigestError
from prefect_digest.ledger.memories import memories, spaces
from prefect_digest.memory import Memory, chroma, selection
from prefect_digest.memory.embedding import unpack
from prefect_digest.memory.index import Index
from prefect_digest.memory.settings import MemorySettings
from tests.support.ports import free_port

JOB = MemorySettings(name="news")
# Arguments: its name, how many rounds, and how many memories a round. It prints as each index write starts.
WRITER = """
import sys
from datetime import UTC, datetime
import chromadb, numpy
from prefect_digest.ledger import open_ledger
from prefect_digest.ledger.memories import add_memories, new_id
from prefect_digest.memory import selection
from prefect_digest.memory.embedding import embedder_for, pack, unit
from prefect_digest.memory.settings import MemorySettings

job, ledger, random = MemorySettings(name="news"), open_ledger(), numpy.random.default_rng(int(sys.argv[1]))
model = embedder_for(job.memory.embedding_model).signature
same = dict(title="", text="a", source="", confidence=1, model=model)
add = chromadb.Collection.add
chromadb.Collection.add = lambda *arguments: (print("writing", flush=True), add(*arguments))
for _ in range(int(sys.argv[2])):
    vectors = unit(random.normal(size=(int(sys.argv[3]), 16)))
    with ledger.writing() as connection:
        rows = [same | dict(id=new_id(), at=datetime.now(UTC), vector=pack(vector)) for vector in vectors]
        add_memories(connection, "news", "", rows)
    selection.update_index(job, ledger)
"""


def writer(*arguments):
    return subprocess.Popen([sys.executable, "-c", WRITER, *map(str, arguments)], stdout=subprocess.PIPE)


def findable(ledger):
    """How many memories Chroma finds by their own vector, and how many the ledger has."""
    with ledger.reading() as connection:
        space = connection.execute(select(spaces)).one()
        numbers, vectors = zip(*connection.execute(select(memories.c.number, memories.c.vector)), strict=True)
    found = Index(ledger, space).nearest(unpack(vectors), 1)
    return int(np.sum([near.numbers == [number] for near, number in zip(found, numbers, strict=True)])), len(
        numbers
    )


@pytest.fixture
def remembered(ledger):
    memory = Memory(JOB)
    for text in ("The bridge is closed", "A comet was seen", "The choir won"):
        memory.remember(text)
    selection.update_index(JOB, ledger)
    return memory


def test_four_processes_writing_at_once_lose_nothing(ledger):
    writers = [writer(name, 8, 80) for name in range(4)]
    writers[0].stdout.readline()
    while any(each.poll() is None for each in writers):
        findable(ledger)  # A reader that stays open all the while.
        time.sleep(0.5)
    assert [(each.communicate(), each.returncode)[1] for each in writers] == [0] * 4
    assert findable(ledger) == (2560, 2560)


def test_kills_during_index_writes_lose_nothing(ledger):
    for name, pause in enumerate((0, 0.03, 0.1)):
        with writer(name, 1000, 1100) as process:
            process.stdout.readline()
            time.sleep(pause)
            process.kill()
        selection.update_index(JOB, ledger)
        found, stored = findable(ledger)
        assert found == stored >= 1100 * (name + 1)


@pytest.mark.parametrize("damage", ["deleted", "truncated", "overwritten"])
def test_a_damaged_index_is_built_again(ledger, remembered, damage):
    for path in [path for path in ledger.folder.glob("index/*/chroma-*/**/*") if path.is_file()]:
        if damage == "deleted":
            path.unlink()
        else:
            path.write_bytes(b"x" * (path.stat().st_size if damage == "overwritten" else 7))
    assert findable(ledger) == (3, 3)


def test_rebuilding_needs_no_model_and_leaves_one_index(ledger, remembered, monkeypatch):
    before = set(ledger.folder.glob("index/*"))
    monkeypatch.delattr("prefect_digest.memory.embedding.Embedder.embed")
    remembered.rebuild()
    (after,) = ledger.folder.glob("index/*")
    assert after not in before
    assert findable(ledger) == (3, 3)


@pytest.fixture
def chroma_server(tmp_path, monkeypatch):
    port = free_port()
    url, program = f"http://127.0.0.1:{port}", shutil.which("chroma", path=Path(sys.executable).parent)
    command = [program, "run", "--path", tmp_path / "server", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tmp_path) as server:
        try:
            for _ in range(600):
                try:
                    urlopen(f"{url}/api/v2/heartbeat", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.1)
            monkeypatch.setenv("PREFECT_DIGEST_CHROMA_URL", url)
            yield
        finally:
            server.kill()


def test_a_chroma_server_holds_the_index(ledger, chroma_server, remembered, tmp_path):
    with chroma.connect(tmp_path) as client:
        (collection,) = client.list_collections()
        assert collection.count() == 3
        assert not list(ledger.folder.glob("index/*/chroma-*"))
        client.delete_collection(collection.name)
        assert findable(ledger) == (3, 3)
        remembered.forget()
        assert client.list_collections() == []


def test_with_the_server_down_search_still_works_and_doctor_says_why(ledger, remembered, monkeypatch):
    monkeypatch.setenv("PREFECT_DIGEST_CHROMA_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr("prefect_digest.memory.recall._NEWEST", 1)
    assert remembered.recall("bridge")[0].text == "The bridge is closed"
    with pytest.raises(DigestError, match="PREFECT_DIGEST_CHROMA_URL"):
        selection.check_memory(JOB, ledger)
