import csv
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from zipfile import ZipFile

import pytest
from pydantic import ValidationError
from python_calamine import load_workbook

from prefect_digest.tools.errors import ToolError

ROW = {
    "地区": "华东",
    "amount": Decimal("-12.50"),
    "id": 2**60 + 1,
    "day": date(2027, 1, 2),
    "at": datetime(2027, 1, 2, 1, tzinfo=UTC),
    "tags": ["a"],
    "paid": True,
    "note": None,
}
FORMULAS = [
    "=1+1",
    "+1+1",
    "-1+1",
    "@SUM(A1)",
    " =1",
    "\t=1",
    "\r=1",
    "＝1",
    "a;=1+1",
    "a,=1",
    "{=1}",
    "<r><t>x</t></r>",
]


@pytest.fixture
def export(bench, tmp_path):
    def export(rows, path, **arguments):
        bench.run("export", {"path": path} | arguments, inputs={"t": rows})
        return tmp_path / path

    return export


def test_csv_is_marked_as_utf8_and_numbers_stay_numbers(export):
    assert export([ROW], "out/rows.csv").read_text("utf-8").splitlines() == [
        "\ufeff地区,amount,id,day,at,tags,paid,note",
        '华东,-12.50,1152921504606846977,2027-01-02,2027-01-02 09:00:00+08,"[""a""]",true,',
    ]
    german = export([{"a": -1.5, "b": "-2.5"}], "de.csv", decimal=",", bom=False)
    assert german.read_text() == "a;b\n-1,5;-2.5\n"


@pytest.mark.parametrize("opened_with", [",", ";", "\t"])
def test_no_csv_cell_or_header_is_a_formula_whichever_mark_splits_it(export, opened_with):
    file = export([{"=name": text, "-b": text} for text in FORMULAS], "rows.csv")
    with file.open(encoding="utf-8-sig", newline="") as stream:
        cells = [cell for row in csv.reader(stream, delimiter=opened_with) for cell in row]
    assert len(cells) > len(FORMULAS)
    assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))]


def test_excel_has_typed_cells_and_no_formula(export):
    assert load_workbook(export([ROW], "rows.xlsx", sheet="销售")).get_sheet_by_name(
        "销售", load_merged_cells=False
    ).to_python()[1] == [
        *("华东", -12.5, "1152921504606846977", date(2027, 1, 2)),
        *(datetime.fromisoformat("2027-01-02T09:00"), '["a"]', True, ""),
    ]
    file = export([{"=name": text} for text in FORMULAS], "rows.xlsx")
    assert load_workbook(file).get_sheet_by_index(0, load_merged_cells=False).to_python() == [
        [text] for text in ["=name", *FORMULAS]
    ]
    with ZipFile(file) as workbook:
        assert b"<f>" not in workbook.read("xl/worksheets/sheet1.xml")


def test_json_keeps_every_digit(export):
    rows = [ROW | {"amount": Decimal("12345678901234567.89"), "rate": float("inf")}] * 2
    expected = rows[0] | {"day": "2027-01-02", "at": "2027-01-02T09:00:00+08:00", "rate": None}
    assert json.loads(export(rows, "rows.json").read_text(), parse_float=Decimal) == [expected] * 2
    lines = export(rows, "rows.jsonl").read_text().splitlines()
    assert [json.loads(line, parse_float=Decimal) for line in lines] == [expected] * 2
    assert json.loads(export([], "none.json").read_text()) == []


def test_a_failed_export_leaves_the_old_file_and_a_good_one_its_mode(export, tmp_path):
    file = export([{"a": 1}], "out/rows.xlsx")
    file.chmod(0o600)
    before = file.read_bytes()
    with pytest.raises(ToolError, match="row 2 has 40,000 characters in 'a'"):
        export([{"a": "x"}, {"a": "x" * 40_000}], "out/rows.xlsx")
    assert (file.read_bytes(), list(file.parent.iterdir())) == (before, [file])
    assert export([{"a": 2}], "out/rows.xlsx").stat().st_mode & 0o777 == 0o600
    with pytest.raises(ToolError, match="cannot be written"):
        export([{"a": 1}], "out/rows.xlsx/rows.csv")
    with pytest.raises(ValidationError, match="must end in"):
        export([{"a": 1}], "rows.xls")


@pytest.mark.parametrize(
    ("ids", "lines"), [([1, 1], ["id,reason", "1,id seen before"]), ([1], ["id,reason"])]
)
def test_the_rows_set_aside_can_be_exported(bench, export, ids, lines):
    checked = bench.run("validate", {"unique": "id"}, inputs={"t": [{"id": each} for each in ids]})
    assert export(checked, "bad.csv", aside=True, bom=False).read_text().splitlines() == lines
