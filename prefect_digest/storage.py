"""Reports and step outputs: in the state folder, or in a Prefect storage block that all machines share.

A file's name is its path under the state folder. With a block, that folder holds only copies, and the ledger
lists what the block has. Without one, `keep` and `fetch` do nothing.
"""

import hashlib
import inspect
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path, PureWindowsPath
from threading import Lock
from typing import Any
from uuid import uuid4

from prefect_digest.errors import DigestError, StorageUnavailable
from prefect_digest.home import storage_block
from prefect_digest.jobs.blocks import load_block
from prefect_digest.ledger import files, identity
from prefect_digest.ledger.store import Ledger
from prefect_digest.secrets import redact

FOLDERS = ("reports", "outputs")
COPIES_KEPT = timedelta(days=7)
# Some file systems, such as FTP, have one connection that threads cannot share.
_turn = Lock()


def write(path: Path, content: bytes) -> None:
    """Write a file on this machine. A reader sees the old one or the new one, never half."""
    unfinished = path.with_name(f".{uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise StorageUnavailable(f"{path} cannot be written: {error.strerror}") from None


def put(ledger: Ledger, name: str, content: bytes) -> Path:
    """Write a file for every machine, and return its path on this one."""
    write(ledger.folder / name, content)
    if storage_block():
        _upload(ledger, name, content)
    return ledger.folder / name


def keep(ledger: Ledger, folder: str) -> None:
    """Put what this machine has in a folder where the others can get it."""
    for name in _here(ledger, folder) if storage_block() else []:
        _upload(ledger, name, (ledger.folder / name).read_bytes())


def _upload(ledger: Ledger, name: str, content: bytes) -> None:
    if (digest := _digest(content)) != _listed(ledger, name):
        with _using(ledger, f"write {name}") as block:
            _finished(block.write_path(name, content))
        with ledger.writing() as connection:
            files.add(connection, name, digest)


def fetch(ledger: Ledger, name: str) -> Path:
    """The file's path on this machine, brought up to date. If nobody has written it, nothing is there."""
    path = ledger.folder / name
    if storage_block() and (digest := _listed(ledger, name)):
        if path.exists() and _digest(path.read_bytes()) == digest:
            path.touch()
        else:
            write(path, read(ledger, name))
    return path


def fetch_folder(ledger: Ledger, folder: str) -> None:
    for name in names(ledger, folder) if storage_block() else []:
        fetch(ledger, name)


def read(ledger: Ledger, name: str) -> bytes:
    """A file's content, without making a copy here."""
    if not storage_block():
        return (ledger.folder / name).read_bytes()
    with _using(ledger, f"read {name}") as block:
        return bytes(_finished(block.read_path(name)))


def exists(ledger: Ledger, name: str) -> bool:
    return bool(_listed(ledger, name)) if storage_block() else (ledger.folder / name).exists()


def names(ledger: Ledger, folder: str) -> list[str]:
    """The files at any depth in a folder."""
    if not storage_block():
        return _here(ledger, folder)
    with ledger.reading() as connection:
        return files.under(connection, folder)


def remove(ledger: Ledger, folder: str) -> None:
    """Delete a folder everywhere. Call it outside a transaction. It waits for a backup that is under way."""
    with ledger.lock("removing files"):
        for name in names(ledger, folder) if storage_block() else []:
            with _using(ledger, f"delete {name}") as block, suppress(FileNotFoundError):
                _delete(block, name)
            with ledger.writing() as connection:
                files.drop(connection, [name])
        shutil.rmtree(ledger.folder / folder, ignore_errors=True)


@contextmanager
def moving(ledger: Ledger, old: str, new: str) -> Iterator[None]:
    """Have the block follow, if the enclosed work renames a folder on this machine."""
    fetch_folder(ledger, old)
    yield
    if storage_block() and old != new:
        keep(ledger, new)
        remove(ledger, old)


def report_here(state_folder: Path, path: str) -> Path:
    """A report's path on this machine, given its path on the one that wrote it."""
    return state_folder.joinpath("reports", *PureWindowsPath(path).parts[-2:])  # Splits at either slash.


def readable(ledger: Ledger, path: str, text: str) -> str:
    """Where to read a report whose text the ledger has, without asking the block for it."""
    if not (path and storage_block()):
        return path
    here = report_here(ledger.folder, path)
    if not here.exists() or here.read_bytes() != text.encode():
        write(here, text.encode())
    return str(here)


def drop_old_copies(ledger: Ledger) -> None:
    """A copy that has not been used for a while can be fetched again."""
    horizon = time.time() - COPIES_KEPT.total_seconds()
    for top in FOLDERS if storage_block() else ():
        for folder, _, entries in os.walk(ledger.folder / top, topdown=False):
            # Another run may be doing the same, and a folder that is not empty stays.
            with suppress(OSError):
                for path in (Path(folder, entry) for entry in entries):
                    if path.stat().st_mtime < horizon:
                        path.unlink()
                if Path(folder).stat().st_mtime < horizon:
                    Path(folder).rmdir()


def attach(ledger: Ledger) -> None:
    """Hold every machine to one block. The first to name it copies its files there."""
    with ledger.reading() as connection:
        known = identity.block_of(connection)
    if known == storage_block():
        return
    if known:
        raise DigestError(
            f"this ledger's reports and step outputs are in the block {known}; "
            f"set PREFECT_DIGEST_STORAGE={known}"
        )
    check(ledger)
    for folder in FOLDERS:
        keep(ledger, folder)
    with ledger.writing() as connection:
        identity.set_block(connection, storage_block())


def check(ledger: Ledger) -> None:
    """Raises `DigestError` unless the block can be written and read."""
    with _using(ledger, "write and read a file") as block:
        _finished(block.write_path("prefect-digest.txt", b"Reports and step outputs of prefect-digest.\n"))
        _finished(block.read_path("prefect-digest.txt"))


def _here(ledger: Ledger, folder: str) -> list[str]:
    found = (path for path in (ledger.folder / folder).rglob("*") if path.is_file() and path.suffix != ".tmp")
    return sorted(path.relative_to(ledger.folder).as_posix() for path in found)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _listed(ledger: Ledger, name: str) -> str | None:
    with ledger.reading() as connection:
        return files.digest_of(connection, name)


@cache
def _block(name: str, state_folder: Path) -> Any:
    from prefect.filesystems import LocalFileSystem

    if name.count("/") != 1:
        raise DigestError("PREFECT_DIGEST_STORAGE: name a block as type/name, as `prefect block ls` lists it")
    block = load_block(name)
    if not (hasattr(block, "read_path") and hasattr(block, "write_path")):
        raise DigestError(f"PREFECT_DIGEST_STORAGE: {name} is not a file system that can be written")
    if isinstance(block, LocalFileSystem):
        base = Path(block.basepath or "").expanduser()
        if not base.is_absolute() or base.resolve().is_relative_to(state_folder.resolve()):
            raise DigestError(f"the block {name} needs an absolute base path outside {state_folder}")
    return block


@contextmanager
def _using(ledger: Ledger, purpose: str) -> Iterator[Any]:
    with _turn:
        block = _block(storage_block(), ledger.folder)
        try:
            yield block
        except Exception as error:  # noqa: BLE001  Each kind of block has errors of its own.
            _block.cache_clear()
            reason = redact(f"{type(error).__name__}: {error}".partition("\n")[0])
            raise StorageUnavailable(f"the block {storage_block()} could not {purpose} ({reason})") from None


def _finished(result: Any) -> Any:
    """A block's methods may be coroutines."""
    from prefect.utilities.asyncutils import run_coro_as_sync

    return run_coro_as_sync(result) if inspect.iscoroutine(result) else result


def _delete(block: Any, name: str) -> None:
    """Blocks have no common way to delete. In those that have none, the file is emptied."""
    from prefect.filesystems import LocalFileSystem, RemoteFileSystem

    if isinstance(block, LocalFileSystem):
        path = Path(block.basepath or "").expanduser() / name
        path.unlink()
        with suppress(OSError):
            for emptied in path.parents[: name.count("/") - 1]:
                emptied.rmdir()
    elif isinstance(block, RemoteFileSystem):
        block.filesystem.rm(f"{block.basepath.rstrip('/')}/{name}")
    else:
        _finished(block.write_path(name, b""))
