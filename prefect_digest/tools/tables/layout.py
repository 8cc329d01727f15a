"""Where the table is among the rows of a sheet or a text file: under its titles, and above its notes."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import Literal, NamedTuple

from pydantic import NonNegativeInt

from prefect_digest.jobs.spec import Spec
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.phrases import counted, listed, shown
from prefect_digest.tools.tables.fields import Names
from prefect_digest.tools.tables.names import unused
from prefect_digest.tools.tables.shapes import NO_VALUE, is_typed
from prefect_digest.tools.tables.staging import MOST_COLUMNS

HEAD = 100
_YEAR = re.compile(r"(19|20)\d\d")


class Row(NamedTuple):
    """One that is not empty."""

    line: int
    cells: list[str]
    after_gap: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        return max(place for place, cell in enumerate(self.cells, 1) if cell)

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("# ", "##"))

    def at(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


class Layout(Spec):
    header_row: NonNegativeInt | None = None
    """The row that names the columns, counted from 1; 0 if none does. Left out: it is looked for."""
    columns: Names = []
    """Names for all the columns, in place of the file's."""
    skip_footer: NonNegativeInt | None = None
    """How many rows at the end are not data. Empty rows do not count."""
    short_rows: Literal["bad", "pad"] = "bad"
    """`pad` if the file leaves out the empty cells at the end of a row."""


def filled_rows(numbered: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Row]:
    after_gap = False
    for line, untrimmed in numbered:
        if any(cells := list(map(str.strip, untrimmed))):
            yield Row(line, cells, after_gap)
        after_gap = not any(cells)


def _usual_extent(rows: Sequence[Row]) -> int:
    """Of the table, and not of the notes around it."""
    extents = Counter(row.extent for row in rows if row.filled > 1 and not row.is_comment)
    if extents.total() * 5 < len(rows) and not (rows and rows[0].filled > 1):
        extents = Counter(row.extent for row in rows)
    return max(extents, key=lambda extent: (extents[extent], extent), default=1)


def _typed_places(rows: Sequence[Row]) -> list[int]:
    """The columns that hold mostly numbers or dates."""
    columns = zip_longest(*(row.cells for row in rows[-20:]), fillvalue="")
    filled = [[cell for cell in column if cell] for column in columns]
    return [
        place for place, cells in enumerate(filled) if cells and sum(map(is_typed, cells)) * 2 >= len(cells)
    ]


def _labels(row: Row, places: Iterable[int]) -> bool:
    return all(row.at(each).lower() not in ("", *NO_VALUE) and not is_typed(row.at(each)) for each in places)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Years or days may name columns of other numbers, as in a pivot table."""

    def kind(cell: str) -> str:
        return (
            "year"
            if _YEAR.fullmatch(cell)
            else "day"
            if re.search(r"\d[-/][\d\w]|[\d.]+\.\d+\.|年", cell)
            else ""
        )

    for place in _typed_places(below):
        if is_typed(cell := row.at(place)):
            others = [kind(each.at(place)) for each in below if each.at(place)]
            if not kind(cell) or others.count(kind(cell)) * 2 >= len(others):
                return True
    return False


def _wide_places(head: Sequence[Row], extent: int) -> list[int]:
    """Of the rows that fill most of the table's width. The first column may lack a name."""
    margin = min(
        next(place for place, cell in enumerate(row.cells) if cell) for row in head[len(head) // 2 :]
    )
    return [
        place
        for place, row in enumerate(head)
        if row.filled * 2 > extent - margin or (row.extent == extent == margin + 2 and not row.at(margin))
    ]


def _is_title(head: Sequence[Row], first: int, second: int, extent: int) -> bool:
    """Whether a wide row is only a title, or names groups of columns, and a later one is the header."""
    above, row, below = head[first], head[second], head[second + 1 :]
    typed = _typed_places(below)
    if above.is_comment:
        return _labels(row, typed) if typed else above.extent != extent
    is_apart = any(each.after_gap for each in head[first + 1 : second + 1])
    stands_out = is_apart and not all(each.after_gap for each in below)
    names_more = len(set(row.cells) - {""}) - len(set(above.cells) - {""})
    return bool(typed) and _labels(row, typed) and (names_more > 0 or (stands_out and row.extent >= extent))


def find_header(head: Sequence[Row]) -> int:
    """Its place among the first rows: the first that is as wide as the table, unless that is a title."""
    extent = _usual_extent(head)
    wide = _wide_places(head, extent)
    found = next((place for place in wide if head[place].extent >= extent), 0)
    for place in [place for place in wide if place > found][:10]:
        if _is_data(head[place], head[place + 1 :]) and head[place].extent >= extent:
            break
        if _is_title(head, found, place, extent):
            found = place
    row, below = head[found], head[found + 1 :]
    is_data = _is_data(row, below) or all(is_typed(cell) for cell in row.cells if cell)
    if found - 1 in wide and not row.after_gap and (is_data or not _typed_places(below)):
        above = head[found - 1]
        if above.filled > 1 and above.extent < row.extent and not above.is_comment:
            raise ToolError(
                f"row {above.line} has {counted(above.filled, 'name')} and row {row.line} has {row.extent} "
                "cells; say which is the header with `header_row`, and name all columns with `columns`"
            )
    if is_data:
        raise ToolError(
            f"row {row.line} ({listed(map(shown, filter(None, row.cells)), 3)}) looks like data, not like "
            "names of columns; give `header_row`, or `header_row: 0` if there is none"
        )
    return found


@dataclass
class Grid:
    """What was found. `names` has an empty one for each column that the file does not name."""

    names: list[str] = field(default_factory=list)
    rows: int = 0
    notes: list[str] = field(default_factory=list)
    first_bad: str = ""
    marks: dict[int, str] = field(default_factory=dict)
    """The decimal mark of each column for which the file's format settles it."""
    point_is_usual: bool = False
    longest: int = 0

    def final_names(self, places: Sequence[int], given: Sequence[str]) -> list[str]:
        if given and len(given) != len(places):
            raise ToolError(f"`columns` has {counted(len(given), 'name')}, and the file has {len(places)}")
        names = list(given) or [self.names[place] for place in places]
        twins = [name for name, count in Counter(map(str.lower, filter(None, names))).items() if count > 1]
        if twins:
            raise ToolError(f"more than one column is called {shown(twins[0])}; name them all with `columns`")
        return [name or unused(f"column_{place}", names) for place, name in enumerate(names, 1)]


def body(rows: Iterator[Row], layout: Layout, grid: Grid) -> Iterator[list[object]]:
    """Each row of data as its line, what is wrong with it, and its cells. Fills in `grid` as it goes."""
    header, rest, width = _under_header(rows, layout, grid)
    if width > MOST_COLUMNS:
        raise ToolError(f"it has {width:,} columns, and a table may have {MOST_COLUMNS:,}")
    grid.names = [" ".join(name.split()) for name in (header + [""] * width)[:width]]
    needed = max((place for place, name in enumerate(header, 1) if name), default=width)
    skipped: Counter[str] = Counter()
    rest = _above_notes(rest, grid) if layout.skip_footer is None else _but_last(rest, layout.skip_footer)
    for row in rest:
        line, cells, _ = row
        fault = None
        if cells == header:
            skipped["repeated header"] += 1
            continue
        if len(cells) != width:
            if len(cells) == 1 and row.is_comment:
                skipped["comment"] += 1
                continue
            if row.extent > width or (len(cells) < needed and layout.short_rows == "bad"):
                fault = f"too {'many' if len(cells) > width else 'few'} cells"
                grid.first_bad = grid.first_bad or _ragged(row, width, needed)
                cells = [*cells[: width - 1], " ".join(cells[width - 1 :])]
        grid.rows += 1
        yield [line, fault, *cells]
    grid.notes += [f"left out {counted(count, what)}" for what, count in skipped.items()]


def _ragged(row: Row, width: int, needed: int) -> str:
    if row.extent > width:
        return (
            f"row {row.line} has {row.extent} cells, and the header has {width}; quote a value that holds "
            "the delimiter, or give `header_row`, `columns` or `bad_rows: set_aside`"
        )
    first = shown(next(filter(None, row.cells)))
    return (
        f"row {row.line} ({first}) has {counted(len(row.cells), 'cell')}, and the header has {needed}; "
        "if the file is whole, give `short_rows: pad`, `skip_footer` or `bad_rows: set_aside`"
    )


def _under_header(rows: Iterator[Row], layout: Layout, grid: Grid) -> tuple[list[str], Iterator[Row], int]:
    if layout.header_row:
        rows = (row for row in rows if row.line >= (layout.header_row or 0))
    head = list(islice(rows, HEAD))
    if layout.header_row and (not head or head[0].line != layout.header_row):
        raise ToolError(f"`header_row` is {layout.header_row}, and that row is empty")
    if layout.header_row == 0:
        return [], chain(head, rows), max([len(layout.columns), *(row.extent for row in head)])
    if not head:
        raise ToolError("it is empty, without even a header")
    place = 0 if layout.header_row else find_header(head)
    header, below = head[place], head[place + 1 :]
    if place:
        grid.notes.append(f"the header is row {header.line}")
    # A column with no name counts if most rows fill it. In a few rows, it is a value that has slipped.
    width = max(header.extent, len(layout.columns), min(_usual_extent(below), len(header.cells)))
    return header.cells, chain(below, rows), width


def _but_last(rows: Iterator[Row], count: int) -> Iterator[Row]:
    held = deque(islice(rows, count))
    for row in rows:
        held.append(row)
        yield held.popleft()


def _above_notes(rows: Iterator[Row], grid: Grid) -> Iterator[Row]:
    """Leave out sentences under the table. Nothing tells one from a row of data but a gap above it."""
    held: list[Row] = []
    are_usual = len(list(filter(None, grid.names))) < 2
    for row in rows:
        if (
            not are_usual
            and (not row.cells[-1] or len(row.cells) == 1)
            and row.filled == 1
            and len(held) < HEAD
        ):
            held.append(row)
            continue
        if held:
            are_usual = not all(each.is_comment or each.after_gap for each in held)
            yield from held
            held = []
        yield row
    for place, row in enumerate(held):
        text = "".join(row.cells)
        is_sentence = not is_typed(text) and re.search(r"[:：]|\S \S+ \S|^\W", text)
        if row.is_comment or (row.after_gap and is_sentence):
            grid.notes.append(f"left out {counted(len(held) - place, 'note')} under the table")
            return
        if is_sentence and len(row.cells) > 1:
            raise ToolError(
                f"row {row.line} has only {shown(text)}; give `skip_footer: {len(held) - place}` if that "
                "is a note, or `skip_footer: 0` if it is data"
            )
        yield row
