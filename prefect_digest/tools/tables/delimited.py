"""The rows of a CSV or TSV file."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

from pydantic import AfterValidator
from w3lib.encoding import read_bom, resolve_encoding

from prefect_digest.jobs.spec import Spec
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.tables.fields import Delimiter, delimiter_of
from prefect_digest.tools.tables.layout import HEAD, Grid

_DELIMITERS = ("\t", ";", "|", ",")  # The comma is last: it is the likeliest to be part of a value.
_LONGEST_LINE = 2**24
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)


def _known(name: str) -> str:
    with suppress(LookupError):
        if (encoding := resolve_encoding(name)) and "a".encode(encoding):
            return encoding
    raise ValueError(f"unknown encoding '{name}'; use a name such as utf-8, cp1252 or gb18030")


class Dialect(Spec):
    encoding: Annotated[str, AfterValidator(_known)] = "utf-8"
    """Of a text file that has no byte-order mark, such as cp1252 or gb18030."""
    delimiter: Delimiter | None = None
    """comma, semicolon, tab, pipe, space or another character. Left out: told from the first rows."""
    quoting: Literal["double", "single", "backslash", "none"] = "double"
    """What encloses a value. `backslash` is double quotes, with \\" for one inside."""

    def options(self, delimiter: str) -> dict[str, Any]:
        return {
            "delimiter": delimiter,
            "quotechar": "'" if self.quoting == "single" else '"',
            "escapechar": "\\" if self.quoting == "backslash" else None,
            "quoting": csv.QUOTE_NONE if self.quoting == "none" else csv.QUOTE_MINIMAL,
            "skipinitialspace": True,
        }


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as stream:
            marked, _ = read_bom(stream.read(4))
        with opener(path, "rt", encoding=marked or encoding) as stream:
            if marked:
                stream.read(1)
            yield stream
    except UnicodeError:
        raise ToolError(
            f"it is not {marked or encoding} text; give its `encoding`, such as cp1252 or gb18030"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ToolError(f"it cannot be unpacked: {error}") from None


def _lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise ToolError(f"a line is longer than {_LONGEST_LINE:,} characters")
        yield line


def _evidence(head: Sequence[str], options: dict[str, Any]) -> tuple[int, int]:
    """How many rows on end it splits, and how many of all rows it splits alike."""
    widths = [
        len(row)
        for row in csv.reader(head, **options)
        if "".join(row).strip() and not row[0].startswith("# ")
    ]
    runs = [len(list(run)) for splits, run in groupby(widths, lambda width: width > 1) if splits]
    if sum(runs) * 3 < len(widths) and widths[0] == widths[-1] == 1:
        return 0, 0
    return max(runs, default=0), max(Counter(width for width in widths if width > 1).values(), default=0)


def _refuse_other_content(head: Sequence[str]) -> None:
    start = "".join(head[:3])[:2000]
    if "\0" in start:
        raise ToolError("it is not text, or is UTF-16 with no mark; then give `encoding: utf-16-le`")
    if re.match(r"\s*<(!doctype|html|table|\?xml|head|meta)", start, re.IGNORECASE):
        raise ToolError("it is a web page or XML, whatever its name; save it as CSV or .xlsx")
    if re.match(r'\s*(\[\s*)?\{\s*"', start):
        raise ToolError("it is JSON, whatever its name; give `format: json`")


def numbered_rows(path: Path, dialect: Dialect, grid: Grid) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
    with open_text(path, dialect.encoding) as stream:
        lines = _lines(stream)
        head = list(islice(lines, HEAD))
        _refuse_other_content(head)
        delimiter = delimiter_of(dialect.delimiter) if dialect.delimiter else None
        if head and (declared := _DECLARED.fullmatch(head[0])):
            head[0], delimiter = "\n", delimiter or declared[1]
        if not delimiter:
            evidence = {each: _evidence(head, dialect.options(each)) for each in _DELIMITERS}
            delimiter = max(evidence, key=evidence.__getitem__) if any(map(any, evidence.values())) else ","
            _refuse_quoted_rows(head, dialect.options(delimiter))
        grid.point_is_usual = delimiter == ","
        reader, line = csv.reader(chain(head, lines), strict=True, **dialect.options(delimiter)), 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise ToolError(
                f"row {line} has a quotation mark out of place, or the file is cut off ({error}); "
                "if it is written so, give `quoting: none` or `quoting: backslash`"
            ) from None


def _refuse_quoted_rows(head: Sequence[str], options: dict[str, Any]) -> None:
    """As a spreadsheet saves a file that it had opened into one column."""
    rows = [row for row in csv.reader(head, **options) if row]
    if len(rows) > 1 and all(len(row) == 1 for row in rows):
        for delimiter in _DELIMITERS:
            if all(delimiter in row[0] for row in rows):
                raise ToolError(
                    "each row is one quoted value, as if a spreadsheet had saved it unsplit; save it "
                    "again in columns, or give `delimiter` if one column is meant"
                )
