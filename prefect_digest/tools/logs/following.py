"""Where each log was left, found again by its content after it is renamed, copied or compressed."""

import bz2
import glob
import gzip
import hashlib
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from prefect_digest.tools.errors import PassingError, ToolError

MOST_FILES = 500
_CHUNK = 2**20
_SAMPLE = 1024
_ARCHIVES: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class Mark(TypedDict):
    name: str
    inode: int
    offset: int
    head: str
    """A hash of the file's first bytes, up to the offset."""
    tail: str
    """A hash of the bytes just before the offset."""
    closed: bool
    """An archive, which never grows: the mark is of its compressed bytes, and of all of them."""


@dataclass
class Log:
    path: Path
    is_rotated: bool
    raw: Any
    start: int | None = None
    """Where to read on, if it is a file that was seen before."""
    is_done: bool = False

    def __post_init__(self) -> None:
        self.status = os.fstat(self.raw.fileno())
        self.is_archive = self.path.suffix in _ARCHIVES
        self.end = self.status.st_size

    def _content(self) -> Any:
        self.raw.seek(0)
        return _ARCHIVES[self.path.suffix](self.raw) if self.is_archive else self.raw

    def continues(self, mark: Mark) -> bool:
        if mark["closed"] and not (self.is_archive and mark["offset"] == self.status.st_size):
            return False
        with self._unpacking():
            file, offset = self.raw if mark["closed"] else self._content(), mark["offset"]
            return _head(file, offset) == mark["head"] and _tail(file, offset) == mark["tail"]

    def lines(self) -> Iterator[bytes]:
        """Whole lines, many at a time. A live log's last line waits until its writer has ended it."""
        if self.is_done:
            return
        with self._unpacking():
            file, rest = self._content(), b""
            if file.read(2) in (b"\xff\xfe", b"\xfe\xff"):
                raise ToolError(f"{self.path.name} is UTF-16; logs are read as UTF-8")
            file.seek(position := self.start or 0)
            # What is written from now on is the next run's, or a busy log would never end.
            while chunk := file.read(_CHUNK if self.is_archive else min(_CHUNK, max(self.end - position, 0))):
                whole, ending, rest = (rest + chunk).rpartition(b"\n")
                if not position:
                    whole = whole.removeprefix(b"\xef\xbb\xbf")
                position += len(chunk)
                yield whole + ending
                if len(rest) > _CHUNK:
                    yield rest + b"\n"
                    rest = b""
            if rest and (self.is_rotated or self.is_archive):
                yield rest + b"\n"
                rest = b""
        if not self.is_archive:
            self.end = position - len(rest)

    def skip_to_end(self) -> None:
        if self.is_archive or self.is_rotated:
            self.is_done = True
        else:
            self.raw.seek(near := max(self.end - _CHUNK, 0))
            self.start = near + self.raw.read(self.end - near).rfind(b"\n") + 1

    def mark(self) -> Mark:
        return Mark(
            name=self.path.name,
            inode=self.status.st_ino,
            offset=self.end,
            head=_head(self.raw, self.end),
            tail=_tail(self.raw, self.end),
            closed=self.is_archive,
        )

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise PassingError(f"{self.path.name} is damaged, or is being compressed ({error})") from None


def _hash_of(file: Any, start: int, end: int) -> str:
    file.seek(start)
    return hashlib.blake2b(file.read(end - start), digest_size=8).hexdigest()


def _head(file: Any, offset: int) -> str:
    return _hash_of(file, 0, min(offset, _SAMPLE))


def _tail(file: Any, offset: int) -> str:
    return _hash_of(file, max(offset - _SAMPLE, 0), offset)


def _rotations_of(path: Path, beside: list[str]) -> list[Path]:
    """Such as app.log.1, app.log.2.gz, app.log-20270301, app.1.log and app-2027-03-01.log."""
    stem, suffix = re.escape(path.stem), re.escape(path.suffix)
    dated = r"[._-]\d{4}-?\d\d-?\d\d[\dT._-]*"
    form = re.compile(
        rf"({stem}{suffix}[._-](\d[\dT._-]*|old)|{stem}(\.\d{{1,3}}|{dated}){suffix})(\.gz|\.bz2|\.xz)?"
    )
    return [path.with_name(name) for name in beside if name.startswith(path.stem) and form.fullmatch(name)]


def named_by(typed: str, folder: Path, earlier: list[str]) -> list[Path]:
    """The logs that a path stands for, with any that it did `earlier` and that is now only rotations."""
    written = Path(typed).expanduser()
    if (path := folder / written).is_dir():
        raise ToolError(f"{typed} is a folder; name its logs, as in {Path(typed) / '*.log'}")
    if path.exists() or not glob.has_magic(typed):
        return [path]
    # Only what was typed is a pattern, and not the job's folder.
    start = Path(path.anchor) if written.is_absolute() else folder
    found = set(start.glob(str(path.relative_to(start))))
    gone = {folder / each for each in earlier} - found
    return sorted(found | {each for each in gone if _rotations_of(each, _names_in(each.parent))})


def _names_in(folder: Path) -> list[str]:
    return [each.name for each in folder.glob("*")]


def open_logs(named: list[Path], files: ExitStack) -> list[Log]:
    """The named files and their rotations, oldest first. They are opened together, as names may shift."""
    _refuse_many(named)
    try:
        listings = {parent: _names_in(parent) for parent in {each.parent for each in named}}
        rotated = {older for each in named for older in _rotations_of(each, listings[each.parent])}
        _refuse_many(paths := sorted(each for each in {*named, *rotated} if each.is_file()))
        logs = [Log(each, each in rotated, files.enter_context(each.open("rb"))) for each in paths]
    except FileNotFoundError:
        raise PassingError("a log was rotated while it was being opened") from None
    except OSError as error:
        raise ToolError(f"{error.filename} cannot be read: {error.strerror}") from None
    # A link such as current.log is its target.
    distinct = {
        (log.status.st_dev, log.status.st_ino): log
        for log in sorted(logs, key=lambda log: not log.is_rotated)
    }
    return sorted(distinct.values(), key=lambda log: (not log.is_rotated, log.status.st_mtime_ns))


def _refuse_many(paths: list[Path]) -> None:
    if len(paths) > MOST_FILES:
        raise ToolError(f"its path matches more than the limit of {MOST_FILES} files, rotations included")


def resume(logs: list[Log], marks: list[Mark]) -> list[Mark]:
    """Set each log to where it was left. Returns the marks whose files are gone.

    Each mark goes to one file, the same inode first, since a new log may begin as the old one did.
    """
    owed = sorted((mark for mark in marks if mark["offset"]), key=lambda mark: -mark["offset"])
    for needs_inode in (True, False):
        for log in (log for log in logs if log.start is None):
            alike = (mark for mark in owed if not needs_inode or mark["inode"] == log.status.st_ino)
            if mark := next(filter(log.continues, alike), None):
                log.start, log.is_done = mark["offset"], mark["closed"]
                owed.remove(mark)
    return owed
