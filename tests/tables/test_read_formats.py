import io
from datetime import UTC, date, datetime
from decimal import Decimal as D

import pytest
from xlsxwriter import Workbook

from prefect_digest.tools.errors import ToolError


def workbook(fill):
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "default_date_format": "dd/mm/yy"}) as book:
        fill(book)
    return content.getvalue()


def sheet_of(*rows):
    def fill(book):
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)

    return workbook(fill)


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
def test_what_is_exported_reads_back(bench, ending):
    row = {
        "zip": "007",
        "名称": '华东, "x"',
        "n": -3,
        "amount": D("-1234.50"),
        "day": date(2027, 1, 2),
        "ok": True,
    }
    rows = [row | {"at": datetime.fromisoformat("2027-01-02T03:04:05")}, row | {"at": None, "n": None}]
    bench.run("export", {"path": f"t.{ending}"}, inputs={"t": rows})
    assert bench.rows(bench.run("read_table", {"path": f"t.{ending}"}).table) == rows


def test_a_sheet_as_people_lay_it_out(read):
    def fill(book):
        book.add_worksheet("Empty")
        book.add_worksheet("Read me").write("A1", "Amounts are net")
        sheet = book.add_worksheet("Sales")
        sheet.merge_range("C2:F2", "Sales in January", None)
        sheet.write_row("C4", ["region", "day", "rate", "amount"])
        sheet.merge_range("C5:C6", "north", None)
        sheet.write_row("D5", [date(2027, 1, 2), 1.234, 0.1 + 0.2])
        sheet.write_row("D6", ["2027-01-03", 2, "1,000.50"])
        sheet.write("C8", "Total")
        sheet.write_formula("F8", "=SUM(F5:F6)", None, 1000.8)

    rows, output = read(workbook(fill), "sales.xlsx")
    assert [tuple(row.values()) for row in rows] == [
        ("north", date(2027, 1, 2), D("1.234"), D("0.3")),
        ("north", date(2027, 1, 3), 2, D("1000.5")),
    ]
    assert (
        output.summary == "2 rows; from the sheet 'Sales'; the header is row 4; left out the totals in row 8"
    )


def test_one_of_several_sheets_must_be_chosen(read):
    def fill(book):
        for name, value in (("Notes", 1), ("2027", 2)):
            book.add_worksheet(name).write_column(0, 0, ["n", value])

    with pytest.raises(ToolError, match="the sheets Notes, 2027; say which with `sheet`"):
        read(workbook(fill), "t.xlsx")
    with pytest.raises(ToolError, match="no sheet 'Sales'"):
        read(workbook(fill), "t.xlsx", sheet="Sales")
    assert [read(workbook(fill), "t.xlsx", sheet=each)[0] for each in ("notes", 2027, 2)] == [
        [{"n": n}] for n in (1, 2, 2)
    ]


def test_text_among_a_sheets_numbers(read):
    mixed = sheet_of(["a", "n"], ["x", 1.234], ["y", "2,5"], ["z", 3])
    with pytest.raises(ToolError, match="'2,5' in column 'n', row 3"):
        read(mixed, "t.xlsx")
    assert [row["n"] for row in read(mixed, "t.xlsx", decimal=",")[0]] == [D("1.234"), D("2.5"), 3]


def test_a_formula_with_no_result_is_no_empty_cell(read):
    def fill(book):
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["n", 1])
        sheet.write_formula("A3", "=A2+1", None, "")

    with pytest.raises(ToolError, match="the formula in A3 has no result"):
        read(workbook(fill), "t.xlsx")


def test_a_formulas_error_is_no_empty_cell(read):
    def fill(book):
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["n", 1, 2])
        sheet.write_formula(3, 0, "=1/0", None, "#DIV/0!")

    with pytest.raises(ToolError, match="'#DIV/0!' in column 'n', row 4"):
        read(workbook(fill), "t.xlsx")


@pytest.mark.parametrize(
    "content",
    [
        '[{"id": "7", "n": 0.10, "at": "2027-01-02T03:00:00Z"}, {"id": " 8", "n": 2}]',
        '{"id": "7", "n": 0.10, "at": "2027-01-02T03:00:00Z"}\r\n\r\n{"id": " 8", "n": 2}\n',
        '\ufeff{"errors": [], "data": {"rows": [{"id": "7", "n": 0.1, "at": "2027-01-02T03:00Z"},\n'
        '{"id": " 8", "n": 2}]}}',
    ],
)
def test_json_keeps_text_and_exact_numbers(read, content):
    assert read(content, "t.json")[0] == [
        {"id": "7", "n": D("0.1"), "at": datetime(2027, 1, 2, 3, tzinfo=UTC)},
        {"id": " 8", "n": 2, "at": None},
    ]


def test_json_numbers_among_text_and_floats(read):
    rows, _ = read(
        '[{"n": 1.5, "f": 0.30000000000000004, "x": 1.123456789012345678},{"n": "n/a"}, {"n": "2"}]',
        "t.jsonl",
    )
    assert [row["n"] for row in rows] == [D("1.5"), None, 2]
    assert (rows[0]["f"], rows[0]["x"]) == (0.1 + 0.2, D("1.123456789012345678"))
    with pytest.raises(ToolError, match="'soon' in column 'n', row 3"):
        read('[{"n": 1}, {"n": 2}, {"n": "soon"}]', "t.json")


def test_json_options(read):
    two = '{"a": [{"n": "1,5", "id": 7, "who": {"name": "Li"}}], "b": [{"n": 2}]}'
    with pytest.raises(ToolError, match="the lists a, b; say which holds the rows with `records`"):
        read(two, "t.json")
    rows, _ = read(two, "t.json", records="a", types={"n": "number", "id": "text"})
    assert rows == [{"n": D("1.5"), "id": "7", "who": {"name": "Li"}}]
    assert read('{"id": 1, "lines": [{"n": 1}]}', "t.jsonl")[0] == [{"id": 1, "lines": [{"n": 1}]}]
    assert [read(content, name)[0] for content, name in (("[]", "t.json"), ("", "t.jsonl"))] == [[], []]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('[{"a": 1},\n{"a": }\n]', "t.json", "not valid JSON near line 2"),
        ('{"a": NaN}', "t.jsonl", "NaN"),
        ('[{"a": 1}', "t.json", "not valid JSON"),
        ("", "t.json", "not valid JSON"),
        ("[[1, 2]]", "t.json", "each row must be an object"),
        (b"PK\x03\x04 cut off", "t.xlsx", "damaged"),
        (b"PAR1 cut off", "t.parquet", "t.parquet"),
        (b"not packed", "t.csv.gz", "cannot be unpacked"),
    ],
)
def test_a_damaged_file_is_named(read, content, name, message):
    with pytest.raises(ToolError, match=message):
        read(content, name)
