"""A backup is one zip file: the ledger as SQLite, whichever database it came from, and its files."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from sqlalchemy import Connection, func, select

from prefect_digest import storage
from prefect_digest.errors import DigestError
from prefect_digest.home import storage_block
from prefect_digest.jobs.registry import job_lock
from prefect_digest.ledger import Ledger, copying, identity, jobs
from prefect_digest.ledger.drafts import change, drafts, in_state
from prefect_digest.ledger.memories import memories, new_id, spaces
from prefect_digest.ledger.opening import open_file
from prefect_digest.ledger.parts import outbox
from prefect_digest.ledger.runs import runs

_LEDGER = "ledger.db"


@dataclass(frozen=True)
class Contents:
    jobs: int
    runs: int
    files: int

    def __str__(self) -> str:
        return f"jobs: {self.jobs:,}, runs: {self.runs:,}, files: {self.files:,}"


def _contents(connection: Connection, files: int) -> Contents:
    run_count = connection.scalar(select(func.count()).select_from(runs)) or 0
    return Contents(len(jobs.registrations(connection)), run_count, files)


@contextmanager
def _opened(path: Path) -> Iterator[Ledger]:
    ledger = open_file(path)
    try:
        yield ledger
    finally:
        ledger.engine.dispose()


def back_up(ledger: Ledger, file: Path) -> Contents:
    """Runs may go on meanwhile. The file appears whole or not at all, readable only by its owner."""
    try:
        # A file is written before the ledger names it, so those copied after the rows are all there.
        with TemporaryDirectory(dir=file.parent, prefix=".") as scratch, ledger.lock("removing files"):
            database, unfinished = Path(scratch, _LEDGER), Path(scratch, "backup.zip")
            with _opened(database) as copy, copy.writing() as target:
                with copying.snapshot(ledger) as source:
                    copying.copy_rows(source, target)
                names = [name for folder in storage.FOLDERS for name in storage.names(ledger, folder)]
                contents = _contents(target, len(names))
            unfinished.touch(mode=0o600)
            with ZipFile(unfinished, "w", ZIP_DEFLATED, compresslevel=3) as archive:
                archive.write(database, _LEDGER)
                for name in names:
                    # A step that is working may delete a scratch file.
                    with suppress(FileNotFoundError):
                        archive.writestr(name, storage.read(ledger, name))
            unfinished.replace(file)
    except OSError as error:
        raise DigestError(f"{file} cannot be written: {error.strerror}") from None
    return contents


def restore(ledger: Ledger, file: Path, *, replace: bool = False) -> Contents:
    """Make the ledger what the backup's was, in one transaction. An older version's is brought up to date."""
    with ExitStack() as stack:
        _check_free(stack, ledger, replace)
        scratch = Path(stack.enter_context(TemporaryDirectory(dir=ledger.folder)))
        names = _unpack(file, scratch)
        saved = stack.enter_context(_opened(scratch / _LEDGER))
        for name in names:
            storage.put(ledger, name, (scratch / name).read_bytes())
        with saved.reading() as source, ledger.writing() as target:
            copying.copy_rows(source, target)
            _settle_in(target, ledger.folder)
            return _contents(target, len(names))


def _check_free(locks: ExitStack, ledger: Ledger, replace: bool) -> None:
    with ledger.reading() as connection:
        names = [entry.job for entry in jobs.registrations(connection)]
        is_used = any(connection.execute(select(table).limit(1)).first() for table in (runs, memories))
    if is_used and not replace:
        raise DigestError("this ledger is in use. Restore into a new one, or give --replace to discard it")
    for name in names:
        if not locks.enter_context(job_lock(ledger, name, wait=False)):
            raise DigestError(f"the job '{name}' is running; stop `up` or the workers first")


def _unpack(file: Path, folder: Path) -> list[str]:
    """Everything is read and checked before anything is changed. Returns the names of its files."""
    try:
        with ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name != _LEDGER and not name.endswith("/")]
            if _LEDGER not in archive.namelist() or not all(map(_is_ours, names)):
                raise BadZipFile("it holds other files")
            archive.extractall(folder)
    except (BadZipFile, EOFError, zlib.error) as error:
        raise DigestError(f"{file} is damaged, or is no backup of prefect-digest ({error})") from None
    except OSError as error:
        raise DigestError(f"{file} cannot be unpacked in {folder.parent}: {error.strerror}") from None
    with (folder / _LEDGER).open("rb") as database:
        # SQLite would take an empty file for a new ledger.
        if not database.read(1):
            raise DigestError(f"{file} is damaged: its ledger is empty")
    return names


def _is_ours(name: str) -> bool:
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return len(parts) > 1 and parts[0] in storage.FOLDERS and ".." not in parts


def _settle_in(connection: Connection, folder: Path) -> None:
    identity.set_block(connection, storage_block())
    for id, path in connection.execute(select(drafts.c.id, drafts.c.path).where(drafts.c.path != "")).all():
        here = str(storage.report_here(folder, path))
        connection.execute(drafts.update().where(drafts.c.id == id).values(path=here))
    # Chroma may hold memories from after the backup. A new edition is built from nothing.
    for space in connection.scalars(select(spaces.c.id)).all():
        connection.execute(spaces.update().where(spaces.c.id == space).values(edition=new_id()))
    # An approved change may have been made since, so it is asked about again.
    for draft in in_state(connection, "approved"):
        if draft.is_for_its_run:
            change(connection, draft.id, state="replaced")
    # What was still to be sent may have been sent since, so a person is asked. Notices are not worth asking.
    unsent = outbox.update().where(outbox.c.state.in_(["owed", "sending"]))
    connection.execute(unsent.where(outbox.c.purpose == "notice").values(state="cancelled", body=""))
    connection.execute(
        unsent.values(state="unknown", error="it may have been sent after the backup was made")
    )
