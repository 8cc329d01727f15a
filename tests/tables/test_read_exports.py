"""What spreadsheets in English, German and Chinese really save."""

import io
import struct
from datetime import date, datetime
from decimal import Decimal as D
from pathlib import Path
from zipfile import ZipFile

import pytest

from prefect_digest.tools.errors import ToolError
from tests.tables.test_read_csv import column
from tests.tables.test_read_formats import sheet_of, workbook

SAMPLES = Path(__file__).with_name("samples")
SHOPS = "region,shop,amount,price\nN,a,10,1.5\nN,b,20,2.5\nS,c,31,2\n"


@pytest.mark.parametrize(
    "last", ["Summe Januar,,61,", "Gesamtbetrag,,61,", "总和,,61,", ",Total,61,", ",,61.01,"]
)
def test_a_last_row_that_adds_up_is_left_out(read, last):
    rows, output = read(SHOPS + last)
    assert [row["amount"] for row in rows] == [10, 20, 31]
    assert "left out the totals in row 5" in output.summary


@pytest.mark.parametrize(
    ("content", "label"),
    [
        (f"{SHOPS}Total sales,,61,2\n", "Total sales"),
        (f"{SHOPS}4,Total,61,2\n", "Total"),
        (f"{SHOPS}Average,,20.33,2\n", "Average"),
        (f"{SHOPS}Total,,61,\nMittelwert,,20.33,2\n", "Total"),
        (SHOPS.replace("S,", "N Total,,30,\nS,") + "S Total,,31,\n", "N Total"),
        (SHOPS.replace("S,", "N,小计,30,\nS,") + "S,小计,31,\n", "小计"),
    ],
)
def test_a_row_made_from_others_is_never_counted_as_data(read, content, label):
    with pytest.raises(ToolError, match=f"labelled '{label}'.*`totals: drop`"):
        read(content)
    assert [row["amount"] for row in read(content, totals="drop")[0]] == [10, 20, 31]
    assert len(read(content, totals="keep")[0]) == content.count("\n") - 1


@pytest.mark.parametrize(
    "content", ["shop,n\na,1\nb,2\nTotal Wine,9\n", "shop,n\na,1\nOil Total,7\nb,2\nc,3\nAverage,90\n"]
)
def test_a_name_that_only_sounds_like_a_total_stays(read, content):
    assert len(read(content)[0]) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([" $1,234.50 ", " $-   ", " $(7.25)"], [D("1234.5"), 0, D("-7.25")]),
        (["1.234,50 €", " -   € ", "12,- €", "-3,-- €"], [D("1234.5"), 0, 12, -3]),
        (["12％", "5.5%"], [D("0.12"), D("0.055")]),
        (["WAHR", "FALSCH"], [True, False]),
        (
            ["3. März 2027", "1. Mai 2027", "9 Sept 2027"],
            [date(2027, m, d) for m, d in ((3, 3), (5, 1), (9, 9))],
        ),
        (
            ["2027/1/3 下午 3:05", "2027年1月4日 上午12:05"],
            [datetime.fromisoformat(each) for each in ("2027-01-03T15:05", "2027-01-04T00:05")],
        ),
    ],
)
def test_values_as_a_spreadsheet_shows_them(read, values, expected):
    assert column(read, values) == expected


def test_serials_are_dates_once_the_job_says_so(read):
    content = "id,order date\n1,46400\n2,46401\n"
    with pytest.raises(ToolError, match=r"'46400' .* serial for a date; give `types: {order date: date}`"):
        read(content)
    assert read(content, types={"order date": "date"})[0][0]["order date"] == date(2027, 1, 13)
    assert read(content.replace("order date", "sales to date"))[0][0]["sales to date"] == 46400
    assert column(read, ["46400.75", "2027-01-14"], types={"it": "datetime"}) == [
        datetime.fromisoformat(each) for each in ("2027-01-13T18:00", "2027-01-14")
    ]
    with pytest.raises(ToolError, match=r"'99999' .* is not a date"):
        column(read, ["99999"], types={"it": "date"})


def test_a_sheets_percent_and_date_formats(read):
    def fill(book):
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["share", "day", "日期"])
        for place, (value, look) in enumerate([(0.125, "0.0%"), (46400, "dd.mm.yyyy"), (46400, 31)]):
            sheet.write(1, place, value, book.add_format({"num_format": look}))

    day = date(2027, 1, 13)
    assert read(workbook(fill), "t.xlsx")[0] == [{"share": D("0.125"), "day": day, "日期": day}]


def test_a_sheet_made_from_another_countrys_file(read):
    swapped = sheet_of(["id", "day"], [1, date(2027, 3, 1)], [2, "13/01/2027"])
    with pytest.raises(ToolError, match=r"'13/01/2027' in row 3 .* swapped their days and months"):
        read(swapped, "t.xlsx")
    assert read(swapped, "t.xlsx", dates="day_first")[0][1]["day"] == date(2027, 1, 13)
    mixed = sheet_of(["id", "n"], [1, 7.5], [2, "1.234"])
    with pytest.raises(ToolError, match=r"'1\.234' in row 3 is text among numbers"):
        read(mixed, "t.xlsx")
    assert [row["n"] for row in read(mixed, "t.xlsx", decimal=",")[0]] == [D("7.5"), 1234]


@pytest.mark.parametrize("name", ["old.xls", "open.ods"])
def test_other_workbooks_with_a_merged_cell(read, name):
    rows, _ = read((SAMPLES / name).read_bytes(), name)
    assert [[row[key] for key in ("id", "day", "region", "amount")] for row in rows[:2]] == [
        ["001", date(2027, 1, 3), "North", D("1234.5")],
        ["002", date(2027, 1, 14), "North", 20],
    ]


def binary_workbook(rows):
    """The fewest records that make an .xlsb."""

    def record(kind, body=b""):
        head = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*head, len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(145)
    for line, row in enumerate(rows):
        sheet += record(0, struct.pack("<I", line) + bytes(13))
        for place, value in enumerate(row):
            kind, body = (6, text(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
            sheet += record(kind, struct.pack("<2I", place, 0) + body)
    named = record(156, struct.pack("<2I", 0, 1) + text("rId1") + text("Sales"))
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr("_rels/.rels", links.format(schema, "officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/workbook.bin", record(131) + record(143) + named + record(144) + record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", links.format(schema, "worksheet", "worksheets/s.bin"))
        archive.writestr("xl/worksheets/s.bin", sheet + record(146) + record(130))
    return content.getvalue()


def test_a_binary_workbook(read):
    rows, _ = read(binary_workbook([["id", "amount"], ["007", 1234.5]]), "t.xlsb")
    assert rows == [{"id": "007", "amount": D("1234.5")}]
