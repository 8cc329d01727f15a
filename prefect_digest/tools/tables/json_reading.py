"""The rows of a JSON or JSON-lines file, read as a stream, with each number as exact as it is written."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import ijson

from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.phrases import listed, shown
from prefect_digest.tools.tables.delimited import open_text


class _Utf8:
    def __init__(self, text: TextIO, check_time: Callable[[], object]) -> None:
        self.text, self.line, self.last = text, 1, ""
        self.check_time = check_time

    def read(self, size: int) -> bytes:
        """A line at a time, so that an error can say where it is."""
        self.check_time()
        if part := self.text.readline(size):
            self.line += self.last.endswith("\n")
            self.last = part
        return part.encode()


@contextmanager
def _opened(path: Path, encoding: str, check_time: Callable[[], object]) -> Iterator[_Utf8]:
    with open_text(path, encoding) as text:
        stream = _Utf8(text, check_time)
        try:
            yield stream
        except (ijson.JSONError, ArithmeticError) as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            word = re.search(r"[:,\[]\s*(NaN|-?Infinity)", stream.last)
            cause = f"{word[1]} must be written as null" if word else cause.partition("\n")[0]
            raise ToolError(f"it is not valid JSON near line {stream.line}: {cause}") from None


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


def _prefix(path: Path, encoding: str, records: str | None, check_time: Callable[[], object]) -> str:
    with _opened(path, encoding, check_time) as stream:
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


def rows(
    path: Path, encoding: str, records: str | None, check_time: Callable[[], object], *, as_lines: bool
) -> Iterator[dict[str, Any]]:
    with open_text(path, encoding) as text:
        start = text.read(4096).lstrip()
    if as_lines and not start:
        return
    prefix = (
        "" if as_lines and start[0] == "{" and not records else _prefix(path, encoding, records, check_time)
    )
    with _opened(path, encoding, check_time) as stream:
        for count, row in enumerate(ijson.items(stream, prefix, multiple_values=True), 1):
            if not isinstance(row, dict):
                raise ToolError(
                    f'row {count} is {shown(row)}, and each row must be an object such as {{"id": 1}}'
                )
            yield row
