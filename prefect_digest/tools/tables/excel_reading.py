"""The rows of a workbook's sheet, as text."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

import python_calamine as calamine

from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.phrases import listed, shown
from prefect_digest.tools.tables.interpreting import Conventions
from prefect_digest.tools.tables.layout import Grid
from prefect_digest.tools.tables.mixtures import Mixtures

_MOST_UNPACKED = 500 * 10**6
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def _refuse_huge(path: Path) -> None:
    """A sheet is held in memory whole."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            if max((each.file_size for each in archive.infolist()), default=0) > _MOST_UNPACKED:
                raise ToolError(f"a sheet unpacks to over {_MOST_UNPACKED // 10**6} MB; save it as CSV")


def _refuse_uncalculated(path: Path, sheet: str) -> None:
    """A program may write formulas without their results. They would be read as empty cells."""
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive, suppress(KeyError):  # Not an .xlsx.
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        keys = {value for each in sheets if each.get("name") == sheet for value in each.attrib.values()}
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next((link.attrib["Target"] for link in links if link.get("Id") in keys), "")
        with archive.open(posixpath.join("xl", target).lstrip("/")) as stream:
            tail = b""
            while part := stream.read(2**20):
                if b"</f>" in (text := tail + part) and (cell := _UNCALCULATED.search(text)):
                    raise ToolError(
                        f"the formula in {cell[1].decode()} has no result yet; open the workbook in a "
                        "spreadsheet and save it"
                    )
                tail = part[-10_000:]


def _is_ods(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def _merged_in_ods(path: Path, sheet: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The corners of each range of merged cells, which calamine tells only of the other formats."""

    def number(element: ElementTree.Element, of: str) -> int:
        return int(element.get(f"{_ODS}number-{of}", 1))

    top, name = 0, None
    with ZipFile(path) as archive, archive.open("content.xml") as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if (event, element.tag) == ("start", f"{_ODS}table"):
                top, name = 0, element.get(f"{_ODS}name")
            elif (event, element.tag) == ("end", f"{_ODS}table-row"):
                left = 0
                for cell in element if name == sheet else ():
                    rows, columns = number(cell, "rows-spanned"), number(cell, "columns-spanned")
                    if rows > 1:
                        yield (top, left), (top + rows - 1, left + columns - 1)
                    left += number(cell, "columns-repeated")
                top += number(element, "rows-repeated")
                element.clear()


def _sheet(workbook: calamine.CalamineWorkbook, wanted: str | None, is_ods: bool) -> calamine.CalamineSheet:
    def load(name: str) -> calamine.CalamineSheet:
        return workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)

    sheets = [each for each in workbook.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if wanted is not None:
        numbered = {str(place): name for place, name in enumerate(names, 1)}
        if name := (numbered | {name.strip().lower(): name for name in names}).get(wanted.lower()):
            return load(name)
        raise ToolError(f"there is no sheet {shown(wanted)}; it has {listed(names)}")
    visible = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
    if len(visible) == 1:
        return load(visible[0])
    widths = {name: load(name).width for name in visible}
    # Beside a table, a sheet of one column holds notes.
    filled = [name for name in visible if widths[name] > 1] or [name for name in visible if widths[name]]
    if len(filled) != 1:
        raise ToolError(
            f"it has the sheets {listed(filled)}; say which with `sheet`" if filled else "it is empty"
        )
    return load(filled[0])


def _text(cell: Any, mark: str) -> str:
    match cell:
        case float():  # With the 15 digits that a spreadsheet shows.
            return (f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e18 else f"{cell + 0:.15g}").replace(
                ".", mark
            )
        case bool():
            return str(cell).lower()
        case calamine.CellError():
            return cell.value
    return str(cell)


def numbered_rows(
    path: Path, wanted: str | None, conventions: Conventions, grid: Grid
) -> Iterator[tuple[int, list[str]]]:
    """Numbers are written with the decimal mark that text in the same column is taken to have."""
    mark, mixtures = conventions.decimal or ".", Mixtures()
    try:
        _refuse_huge(path)
        is_ods = _is_ods(path)
        with path.open("rb") as stream, calamine.load_workbook(stream) as workbook:
            sheet = _sheet(workbook, wanted, is_ods)
        _refuse_uncalculated(path, sheet.name)
        merged = list(_merged_in_ods(path, sheet.name)) if is_ods else sheet.merged_cell_ranges
    except calamine.PasswordError:
        raise ToolError("it has a password; save it without one") from None
    except (calamine.CalamineError, BadZipFile, ElementTree.ParseError) as error:
        raise ToolError(f"it is not a workbook, or is damaged: {error}") from None
    if not sheet.start or not sheet.end:
        return
    if wanted is None and len(workbook.sheet_names) > 1:
        grid.notes.append(f"from the sheet {shown(sheet.name)}")
    # A cell that is merged over several rows holds for each of them.
    spans = defaultdict(list)
    for (top, left), (bottom, right) in merged:
        if left == right and sheet.start[1] <= left <= sheet.end[1]:
            spans[top].append((left - sheet.start[1], bottom))
    carried: dict[int, tuple[Any, int]] = {}
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for index, whole_row in enumerate(rows):
        row = whole_row[-sheet.width :]
        carried = {place: span for place, span in carried.items() if span[1] >= index}
        for place, (value, _) in carried.items():
            row[place] = value
        carried |= {place: (row[place], bottom) for place, bottom in spans.get(index, ())}
        mixtures.observe(index + 1, row)
        yield index + 1, [cell if type(cell) is str else _text(cell, mark) for cell in row]
    mixtures.refuse_doubts(conventions)
    grid.marks = dict.fromkeys(mixtures.with_fractions, mark)
