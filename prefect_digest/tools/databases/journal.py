"""What a write replaced, on disk before it commits, so that it can be undone whatever happens next."""

import gzip
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError

_SUFFIX = ".undo.jsonl.gz"
_SPENT = ".undone"


@dataclass(frozen=True)
class Journal:
    """Lines of JSON: a heading, then batches of rows, each under the name of its part.

    Each attempt at a step has its own, since a later one sees only what the earlier ones left to do.
    """

    file: str
    path: Path

    @classmethod
    def write(
        cls, context: Context, heading: dict[str, Any], parts: dict[str, Iterable[list[Any]]]
    ) -> "Journal":
        draft = context.path(context.new_file(".draft"))
        try:
            with draft.open("wb") as file:
                with gzip.open(file, "wt", encoding="ascii", compresslevel=1) as lines:
                    lines.write(json.dumps(heading) + "\n")
                    for part, batches in parts.items():
                        for batch in batches:
                            lines.write(f"{part} {json.dumps(batch, default=_from_bytes)}\n")
                file.flush()
                os.fsync(file.fileno())
            numbers = [int(path.name.partition(".")[0]) for path in draft.parent.glob(f"*{_SUFFIX}")]
            numbers += [int(path.name.partition(".")[0]) for path in draft.parent.glob(f"*{_SPENT}")]
            name = f"{context.folder}/{max(numbers, default=0) + 1:04}{_SUFFIX}"
            draft.rename(context.path(name))
        finally:
            draft.unlink(missing_ok=True)
        folder = os.open(draft.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return cls(name, context.path(name))

    @classmethod
    def of_step(cls, context: Context) -> list["Journal"]:
        """Those of this step's attempts that have not been undone, oldest first."""
        paths = sorted(context.path(context.folder).glob(f"*{_SUFFIX}"))
        journals = [cls(f"{context.folder}/{path.name}", path) for path in paths]
        return [journal for journal in journals if not journal._mark.exists()]

    @classmethod
    def to_undo(cls, context: Context) -> list["Journal"]:
        """Newest first."""
        files: Any = context.undoing and context.undoing.undo
        if files is None:  # Its attempt may have been cut off before it could name them.
            return cls.of_step(context)[::-1]
        journals = [cls(file, context.path(file)) for file in reversed(files)]
        for journal in journals:
            if not journal.path.exists():
                raise ToolError(f"its undo data, {journal.path}, is gone; nothing was taken back")
        return [journal for journal in journals if not journal._mark.exists()]

    @property
    def _mark(self) -> Path:
        return self.path.with_suffix(_SPENT)

    def spend(self) -> None:
        self._mark.touch()

    @property
    def heading(self) -> dict[str, Any]:
        with gzip.open(self.path, "rt", encoding="ascii") as lines:
            return dict(json.loads(lines.readline()))

    def rows(self, part: str) -> Iterator[list[Any]]:
        with gzip.open(self.path, "rt", encoding="ascii") as lines:
            for line in lines:
                if line.startswith(f"{part} "):
                    yield from json.loads(line.removeprefix(part), object_hook=_to_bytes)


def _from_bytes(value: bytes) -> dict[str, str]:
    return {"hex": value.hex()}


def _to_bytes(written: dict[str, str]) -> bytes:
    return bytes.fromhex(written["hex"])
