"""The rows of a JSON or JSON-lines file, read as a stream, with each number as exact as it is written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import ijson

from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.tables.delimited import open_text
from prefect_digest.tools.tables.names import listed, shown


class _Utf8:
    def __init__(self, text: TextIO) -> None:
        self.text, self.lines = text, 0

    def read(self, size: int) -> bytes:
        """A line at a time, so that an error can say where it is."""
        line = self.text.readline(size)
        self.lines += line.endswith("\n")
        return line.encode()


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[_Utf8]:
    with open_text(path, encoding) as text:
        stream = _Utf8(text)
        try:
            yield stream
        except (ijson.JSONError, ArithmeticError) as error:
            cause = str(error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error)
            raise ToolError(
                f"it is not valid JSON near line {max(stream.lines, 1)}: {cause.splitlines()[0]}"
            ) from None


def _lists_of_rows(events: Iterator[tuple[str, str, Any]]) -> list[str]:
    """The paths of an object's lists that may hold rows. None, if it is itself one of many rows."""
    lists: dict[str, bool] = {}
    inside = None
    for prefix, event, _ in events:
        if inside is None and event == "start_array":
            inside, lists[prefix] = prefix, False
        elif prefix == inside and event == "end_array":
            inside = None
        elif inside is not None and event == "start_map":
            lists[inside] = True
        elif (prefix, event) == ("", "start_map"):
            return []
    return [path for path, has_objects in lists.items() if has_objects] or list(lists)


def _prefix(path: Path, encoding: str, records: str | None) -> str:
    with _opened(path, encoding) as stream:
        events = ijson.parse(stream, multiple_values=True)
        if records:
            if not any(event == "start_array" and prefix == records for prefix, event, _ in events):
                raise ToolError(f"it has no list at {shown(records)}")
            return f"{records}.item"
        if next(events)[1] == "start_array":
            return "item"
        lists = _lists_of_rows(events)
    if len(lists) > 1:
        raise ToolError(f"it has the lists {listed(lists)}; say which holds the rows with `records`")
    return f"{lists[0]}.item" if lists else ""


def rows(path: Path, encoding: str, records: str | None, *, as_lines: bool) -> Iterator[dict[str, Any]]:
    with open_text(path, encoding) as text:
        if as_lines and not text.read(4096).strip():
            return
    prefix = "" if as_lines and not records else _prefix(path, encoding, records)
    with _opened(path, encoding) as stream:
        for count, row in enumerate(ijson.items(stream, prefix, multiple_values=True), 1):
            if not isinstance(row, dict):
                raise ToolError(
                    f'row {count} is {shown(row)}, and each row must be an object such as {{"id": 1}}'
                )
            yield row
