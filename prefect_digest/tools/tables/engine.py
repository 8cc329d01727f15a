"""DuckDB instances. Starting one costs more than a small step's work, so they are kept and used again."""

import atexit
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock, RLock
from typing import Any
from uuid import uuid4

import duckdb

from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import TimedOut, ToolError
from prefect_digest.tools.tables.names import UNTYPED, literal, path_literal

MEMORY_VARIABLE = "PREFECT_DIGEST_TABLE_MEMORY"
_LARGE = 200_000
_ABANDONED_AFTER = 7 * 86_400


class Engine:
    """An instance, and a folder for what does not fit its memory. A sealed one can reach no other file."""

    def __init__(self, root: Path, *, sealed: bool) -> None:
        self.folder = root.resolve() / "scratch" / uuid4().hex
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        _sweep(self.folder.parent)
        settings: dict[str, Any] = {
            "memory_limit": os.environ.get(MEMORY_VARIABLE) or "320MB",
            "threads": min(4, os.cpu_count() or 1),  # Each thread needs its share of the memory.
            "temp_directory": str(self.folder / "spill" if sealed else self.folder),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "python_enable_replacements": False,
        }
        if not sealed:  # Its time grows with the square of the columns, and our queries gain nothing by it.
            settings["disabled_optimizers"] = "common_subexpressions"
        try:
            self.database = duckdb.connect(config=settings)
        except duckdb.Error as error:
            raise ToolError(f"{MEMORY_VARIABLE} must be a size such as 2GB: {cause(error)}") from None
        if sealed:
            spellings = f"{literal(self.folder)}, {path_literal(self.folder)}"
            self.database.execute(
                f"SET allowed_directories = [{spellings}]; SET allowed_configs = ['TimeZone'];"
                "SET enable_external_access = false; SET lock_configuration = true"
            )


def _sweep(scratch: Path) -> None:
    """Remove what killed processes have left."""
    for folder in scratch.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(folder)


_starting = Lock()
_turn = RLock()
_shared: dict[Path, Engine] = {}
_idle: defaultdict[Path, list[Engine]] = defaultdict(list)


@atexit.register
def _forget() -> None:
    _shared.clear()
    _idle.clear()


@cache
def parser() -> duckdb.DuckDBPyConnection:
    """One that only parses, for when a job is loaded and there is no step yet."""
    return duckdb.connect(config={"threads": 1, "enable_external_access": False})


def shared(root: Path) -> Engine:
    """The one for our own SQL, so that steps side by side share one limit on memory."""
    with _starting:
        if root not in _shared:
            _forget()
            _shared[root] = Engine(root, sealed=False)
        return _shared[root]


@contextmanager
def sealed(root: Path, *, reuse: bool) -> Iterator[Engine]:
    """One for SQL that others wrote, lent to one step with its folder empty."""
    with _starting:
        engine = _idle[root].pop() if _idle[root] else Engine(root, sealed=True)
    (engine.folder / "spill").mkdir(parents=True)
    try:
        yield engine
        # An instance that has spilled holds on to files in the folder that is about to go.
        reuse = reuse and not any((engine.folder / "spill").iterdir())
    finally:
        shutil.rmtree(engine.folder, ignore_errors=True)
    if reuse:
        with _starting:
            _idle[root].append(engine)


@contextmanager
def taking_turns(context: Context, rows: int | None = None) -> Iterator[None]:
    """Work on large tables is done one step at a time: each uses every core, and may use all the memory."""
    if (sum(table.rows for table in context.tables.values()) if rows is None else rows) < _LARGE:
        yield
        return
    if not _turn.acquire(timeout=context.seconds_left()):
        raise TimedOut.after(context.timeout)
    try:
        yield
    finally:
        _turn.release()


def cause(error: duckdb.Error) -> str:
    """DuckDB's message in one line, without the SQL that it quotes."""
    if isinstance(error, duckdb.OutOfMemoryException):
        return f"it needs more memory than a step may use; set {MEMORY_VARIABLE} to a size such as 2GB"
    if isinstance(error, duckdb.PermissionException):
        return "a query can read only the steps in `needs`, and no file or address; use read_table for a file"
    if "negative intervals" in str(error):
        return "a table cannot hold a negative interval; make it a number with epoch() or date_diff()"
    if "best candidate" in str(error) and UNTYPED in str(error).partition("\n")[0]:
        return "a column has no value yet to tell its type by; cast it in the query, as in day::DATE"
    text = re.split(
        r"\n\s*(?:LINE \d+:|Candidate functions|Possible (?:fixes|solution)|Stack Trace)", str(error)
    )[0]
    text = " ".join(re.sub(r"^[\w ]{1,30} Error: ", "", text)[:1000].split())
    return text if len(text) <= 300 else f"{text[:299]}…"
