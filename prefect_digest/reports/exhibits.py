"""Tables, charts and passages as a template sees them. Every string is finished Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from prefect_digest.records import Cell, Exhibit
from prefect_digest.reports.cells import MISSING, Column, write_amounts, write_column
from prefect_digest.reports.markup import escape_markdown, image, passage, visible
from prefect_digest.reports.wording import Wording
from prefect_digest.text import shorten

Edition = Literal["file", "mail", "crowded mail", "chat", "approval"]


@dataclass(frozen=True)
class _Room:
    rows: int | None = None
    columns: int | None = None
    characters: int | None = None


_ROOM: dict[Edition, _Room] = {
    "file": _Room(),
    "approval": _Room(),
    "mail": _Room(50, 12, 300),
    "crowded mail": _Room(10, 12, 120),
    "chat": _Room(10, 8, 120),
}
_CELLS_IN_A_MAIL = 2000
_COLUMNS_NAMED = 12
_WIDEST_SINGLE_ROW = 4


class Named(dict[str, Any]):
    """Values by a name from the data. `row.items` is the column of that name, and not a method."""


@dataclass(frozen=True)
class ExhibitView:
    title: str = ""
    step: str = ""
    text: str = ""
    chart: str = ""
    table: str = ""
    """With a line on whatever rows and columns it leaves out."""
    note: str = ""
    stale: str = ""
    columns: list[str] = field(default_factory=list)
    rows: list[Named] = field(default_factory=list)
    """Each cell as the table writes it."""
    data: list[Named] = field(default_factory=list)
    """The same rows with numbers as numbers."""
    total_rows: int = 0
    values: Named = field(default_factory=Named)


def mail_edition(exhibits: Sequence[Exhibit]) -> Edition:
    """Mail programs cut a long mail short, and its end is where failures are named."""
    room = _ROOM["mail"]
    tables = (each for each in exhibits if not each.image)
    cells = sum(len(each.rows[: room.rows]) * len(each.columns[: room.columns]) for each in tables)
    return "mail" if cells <= _CELLS_IN_A_MAIL else "crowded mail"


def view_of(exhibit: Exhibit, edition: Edition, words: Wording, today: datetime) -> ExhibitView:
    kinds = exhibit.types or [""] * len(exhibit.columns)
    columns = [
        write_column(name, [row[index] for row in exhibit.rows], words, kind)
        for index, (name, kind) in enumerate(zip(exhibit.columns, kinds, strict=True))
    ]
    if edition == "approval":
        columns = [_exact(column, exhibit, index) for index, column in enumerate(columns)]
    written = zip(*(map(escape_markdown, column.cells) for column in columns), strict=True)
    since = exhibit.stale_since
    return ExhibitView(
        title=escape_markdown(exhibit.title),
        step=escape_markdown(exhibit.step),
        text=passage(visible(exhibit.text) if edition == "approval" else exhibit.text),
        chart=image(exhibit.image, exhibit.image_text or exhibit.title) if exhibit.image else "",
        table=_table(exhibit, columns, _ROOM[edition], words) if _has_table(exhibit) else "",
        note=escape_markdown(exhibit.note),
        stale=words.say("stale", time=words.clock(since, today)) if since else "",
        columns=[escape_markdown(name) for name in exhibit.columns],
        rows=[Named(zip(exhibit.columns, row, strict=True)) for row in written],
        data=[Named(zip(exhibit.columns, map(_raw, row), strict=True)) for row in exhibit.rows],
        total_rows=max(exhibit.total_rows, len(exhibit.rows)),
        values=Named({name: _raw(value) for name, value in exhibit.values.items()}),
    )


def by_step(exhibits: Sequence[Exhibit], views: Sequence[ExhibitView], ids: Iterable[str]) -> Named:
    """Each step's first table, chart and text. A step that gave nothing, as when skipped, is empty."""
    steps = Named({step: ExhibitView(step=escape_markdown(step)) for step in ids})
    for exhibit, view in zip(exhibits, views, strict=True):
        earlier = vars(steps.get(exhibit.step, ExhibitView()))
        table = {key: earlier[key] for key in ("columns", "rows", "data", "total_rows") if earlier["table"]}
        steps[exhibit.step] = ExhibitView(
            **{key: earlier[key] or new for key, new in vars(view).items()} | table
        )
    steps.pop("", None)
    return steps


def number(value: float, words: Wording) -> str:
    """For a template's own sums."""
    return write_amounts("", [value], words)[0]


def _has_table(exhibit: Exhibit) -> bool:
    """A step may give no rows and so no columns; that is an empty table, unless it gave something else."""
    return bool(exhibit.columns) or not (exhibit.text or exhibit.image or exhibit.values)


def _raw(value: Cell) -> Cell:
    return escape_markdown(value) if isinstance(value, str) else value


def _exact(column: Column, exhibit: Exhibit, index: int) -> Column:
    """An approver sees each value as it would be stored."""
    values = (row[index] for row in exhibit.rows)
    cells = [
        MISSING
        if value is None
        else str(value).lower()
        if isinstance(value, bool)
        else _spelt_out(str(value))
        for value in values
    ]
    return column._replace(cells=cells)


def _spelt_out(text: str) -> str:
    marked = visible(text).replace("\n", "↵").replace("\t", "⇥")
    return re.sub(r"^ +| {2,}| $", lambda spaces: "␣" * len(spaces[0]), marked)


def _table(exhibit: Exhibit, columns: list[Column], room: _Room, words: Wording) -> str:
    total, shown = max(exhibit.total_rows, len(exhibit.rows)), len(exhibit.rows[: room.rows])
    if not total:
        return words.say("no_rows")
    is_record = total == shown == 1 and len(columns) > _WIDEST_SINGLE_ROW
    if is_record:  # One wide row reads better down the page.
        kept = columns[: room.rows]
        names, cells = [each.name for each in kept], [each.cells[0] for each in kept]
        is_amount = 2 * sum(each.is_amount for each in kept) > len(kept)
        grid = [Column(words.say("name"), names, False), Column(words.say("value"), cells, is_amount)]
    else:
        kept = columns[: room.columns]
        grid = [each._replace(cells=each.cells[:shown]) for each in kept]
    remarks = [words.say("first_rows", count=shown, total=f"{total:,}")] if shown < total else []
    if left_out := [shorten(each.name, 40) for each in columns[len(kept) :]]:
        listed = words.say("and").join(left_out[:_COLUMNS_NAMED] + ["…"] * (len(left_out) > _COLUMNS_NAMED))
        remarks.append(words.say("more_columns", count=len(left_out), names=listed))
    remark = escape_markdown(words.say("space").join(remarks))
    return "\n\n".join(filter(None, [_grid(grid, room) if shown else "", remark and f"*{remark}*"]))


def _grid(columns: list[Column], room: _Room) -> str:
    def row(cells: Iterable[str]) -> str:
        fitted = (shorten(cell, room.characters) if room.characters else cell for cell in cells)
        return f"| {' | '.join(map(escape_markdown, fitted))} |"

    rule = "|" + "".join("--:|" if column.is_amount else ":--|" for column in columns)
    body = zip(*(column.cells for column in columns), strict=True)
    return "\n".join([row(column.name for column in columns), rule, *map(row, body)])
