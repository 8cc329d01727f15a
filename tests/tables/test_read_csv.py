import codecs
import csv
import gzip
import io
from datetime import date, datetime, timedelta
from decimal import Decimal as D

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from prefect_digest.tools.errors import TimedOut, ToolError

CLEAN = (
    "zip,city,day,amount\n01067,Köln,2027-01-13,1234.50\n80331,华东,2027-01-02,-0.25\n10115,NA,2027-02-01,\n"
)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
ROWS = [
    {"zip": "01067", "city": "Köln", "day": date(2027, 1, 13), "amount": D("1234.50")},
    {"zip": "80331", "city": "华东", "day": date(2027, 1, 2), "amount": D("-0.25")},
    {"zip": "10115", "city": "NA", "day": date(2027, 2, 1), "amount": None},
]
GERMAN = CLEAN.replace(",", ";").replace("1234.50", "1.234,50").replace("0.25", "0,25")
SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes, padded": CLEAN.replace(",", " | "),
    "sep line": f"sep=~\n{CLEAN.replace(',', '~')}",
    "bom": f"\ufeff{CLEAN}",
    "utf-16": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": f"Sales\n{CLEAN}",
    "padded titles": f"Sales,,,\nPrinted,2027-01-02,,\n,,,\n{CLEAN}",
    "title as wide as the table": f"Sales, by city, all shops, 2027\n\n{CLEAN}",
    "titles with commas over semicolons": f"Umsatz, Januar\nKöln, Berlin\n{GERMAN}",
    "grouped headers": f"Place,Place,,Sale\n{CLEAN}",
    "comments": f"# made by a, b, c, d\n{HEADER}# first part\n{BODY}# the end\n",
    "empty rows": f"\n{HEADER}\n,,,\n" + "\n".join(LINES) + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "delimiter after each row but the header": HEADER + BODY.replace("\n", ",\n"),
    "repeated header": HEADER + HEADER.join(LINES),
    "note": f"{CLEAN}\nSource: the shops,,,\nConfidential\n",
    "total": f"{CLEAN}Total,,,1234.25\n",
    "total in Chinese, then a note": f"{CLEAN}\n,合计：,,1234.25\n\n制表：财务\n",
    "total with more words": f"{CLEAN}Total (3 shops),,,1234.25\n",
    "total with no label": f"{CLEAN},,,1234.25\n",
    "zeros guarded": CLEAN.replace("01067", '="01067"'),
    "n/a": CLEAN.replace("2027-02-01,", "2027-02-01,N/A"),
}


@pytest.mark.parametrize("name", SAME)
def test_it_gives_the_clean_files_rows(read, name):
    assert read(SAME[name])[0] == ROWS


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN.encode("gb18030"), "not utf-8 text; give its `encoding`", {"encoding": "GB18030"}),
        (CLEAN.encode("utf-16-le"), "`encoding", {"encoding": "utf-16-le"}),
        (BODY, "row 1 .* looks like data", {"header_row": 0, "columns": list(ROWS[0])}),
        (CLEAN.replace("city", "ZIP"), "more than one column is called 'zip'", {"columns": list(ROWS[0])}),
        (
            CLEAN.replace(",amount", ""),
            "row 1 has 3 names and row 2 has 4",
            {"header_row": 1, "columns": list(ROWS[0])},
        ),
        (CLEAN.replace("01,\n", "01\n"), "row 4 .* has 3 cells.*`short_rows: pad`", {"short_rows": "pad"}),
        (f"{CLEAN}1,a,2027-01-01,1,5\n", "row 5 has 5 cells", {"bad_rows": "set_aside"}),
        (
            f"{CLEAN}1,a,2027-02-30,1\n",
            "'2027-02-30' in column 'day', row 5, is not a date",
            {"bad_rows": "set_aside"},
        ),
        (f"{CLEAN}Source: the shops,,,\n", "`skip_footer: 1`", {"skip_footer": 1}),
        (f"{CLEAN}Total,,,99\n", "row 5 is labelled 'Total'", {"totals": "drop"}),
        (
            f"{CLEAN}North Total,,,1234.25\nGrand Total,,,1234.25\n",
            "'(North|Grand) Total'",
            {"totals": "drop"},
        ),
        (HEADER + "Subtotal,,,1\n".join(LINES), "row 3 is labelled 'Subtotal'", {"totals": "drop"}),
    ],
    ids=lambda each: each if isinstance(each, str) and "\n" not in each else "",
)
def test_a_doubt_is_named_and_an_option_settles_it(read, content, message, options):
    with pytest.raises(ToolError, match=rf"table\.csv: .*{message}"):
        read(content)
    assert read(content, **options)[0] == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ('a,b\n1,"cut of', "row 2 has a quotation mark"),
        ("<html><table><tr><td>1", "web page"),
        ('[{"a": 1}]', "`format: json`"),
        ('"a,b"\n"1,2"\n', "one quoted value"),
        ("id,n\n1.23457E+15,1\n123,2\n", "long id whose last digits"),
        ("a,n\nx,$5\ny,$6\nz,€7\n", "'€7' .* not an amount in \\$"),
        ("a,n\nx,5%\ny,6%\nz,7\n", "'7' .* not a percentage"),
        ("a;n\nx;1,5\ny;2.5\n", "column 'n'"),
        ("a,n\nx,13/01/2027\ny,01/13/2027\n", "column 'n'"),
        ("a,n\nx,$5\ny,£6\nz,€7\n", "column 'n'"),
        ("a,b,\nx,1,\ny,1,5\nz,2,\n", "row 3 has 3 cells"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(ToolError, match=message):
        read(content)


def column(read, values, **options):
    text = io.StringIO()
    csv.writer(text).writerows([["name", "it"], *(["x", value] for value in values)])
    return [row["it"] for row in read(text.getvalue(), **options)[0]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1,234.5", "12,34,567", "7"], [D("1234.5"), 1234567, 7]),
        (["1 234,5", "1\u00a0000\u00a0000", ",5"], [D("1234.5"), 10**6, D("0.5")]),
        (["1'234.50", "Fr. 3.10"], [D("1234.5"), D("3.1")]),
        (
            ["$1,200.10", "($3.50)", "-$1", "$-2", "4-", "−5", "+6"],
            [D("1200.1"), D("-3.5"), -1, -2, -4, -5, 6],
        ),
        (["1.234,50 €", "0,125 €"], [D("1234.5"), D("0.125")]),
        (["12.5%", "-100%"], [D("0.125"), -1]),
        (["1.234", "2.500"], [D("1.234"), D("2.5")]),
        (["0,125", "1,250"], [D("0.125"), D("1.25")]),
        (["1.234.567", "1.000", "12"], [1234567, 1000, 12]),
        (["1e-05", "-2.5E3", "1"], [1e-5, -2500, 1]),
        (["0.30000000000000004", "1"], [0.1 + 0.2, 1]),
        (["TRUE", "false"], [True, False]),
        (["13/01/2027", "1/2/2027", "2027-03-04"], [date(2027, 1, 13), date(2027, 2, 1), date(2027, 3, 4)]),
        (["1/13/27", "1/2/27"], [date(2027, 1, 13), date(2027, 1, 2)]),
        (["01/01/2027", "02/02/2027"], [date(2027, 1, 1), date(2027, 2, 2)]),
        (["02.01.2027", "2.1.2027"], [date(2027, 1, 2)] * 2),
        (["2027/1/2", "2027年1月2日", "2 Jan 2027", "January 2, 2027", "02-JAN-27"], [date(2027, 1, 2)] * 5),
        (
            ["1/13/2027 9:05 PM", "2027-01-13T21:05:00.000000000"],
            [datetime.fromisoformat("2027-01-13T21:05")] * 2,
        ),
        (
            ["2027-01-02 03:04:05.5", "2027-01-02"],
            [datetime.fromisoformat(f"2027-01-02T{at}") for at in ("03:04:05.500", "00")],
        ),
        (
            [
                "2027-01-02T01:00:00Z",
                "2027-01-02 02:00+01:00",
                "Sat, 02 Jan 2027 01:00:00 GMT",
                "2027-01-02 09:00",
            ],
            [datetime.fromisoformat("2027-01-02T01:00Z")] * 4,
        ),
    ],
)
def test_spellings(read, values, expected):
    assert column(read, values) == expected


@pytest.mark.parametrize(
    "values",
    [
        ["7", "007"],
        ["12345678901234567890", "1"],
        ["+4915112345678"],
        ["192.168.100.200", "10.0.0.1"],
        ["555 123 456", "555 123 457", "555 123 458"],
        ["1.2.10", "1.3.11"],
        ["12E3", "1E5"],
        ["yes", "no"],
        ["12-34-56", "40-47-84"],
        ["NA", "None"],
        ["a", "b", "3"],
        ["09:30", "2027-01"],
        ['two\nlines, "quoted"', "a;b;c"],
    ],
    ids=repr,
)
def test_what_only_looks_like_a_number_stays_text(read, values):
    assert column(read, values) == values


@pytest.mark.parametrize(
    ("values", "message", "options", "first"),
    [
        (["1,234", "5"], "`decimal", {"decimal": "."}, 1234),
        (["1.234", "5"], "`decimal", {"decimal": "comma"}, 1234),
        (["01/02/2027"], "`dates: day_first` or `dates: month_first`", {"dates": "MDY"}, date(2027, 1, 2)),
        (
            ["25/12/26"],
            "`dates: day_first` or `dates: year_first`",
            {"dates": "day first"},
            date(2026, 12, 25),
        ),
        (["12", "13", "12a"], r"`types: \{it: text\}`", {"types": {"IT": "text"}}, "12"),
        (["02JAN2027", "2027-01-03"], "`date_format`", {"date_format": "%d%b%Y"}, date(2027, 1, 2)),
    ],
)
def test_an_open_value_is_never_guessed(read, values, message, options, first):
    with pytest.raises(ToolError, match=message):
        column(read, values)
    assert column(read, values, **options)[0] == first


def test_an_option_that_the_values_belie_is_an_error(read):
    for values, options in ((["13/01/2027"], {"dates": "month_first"}), (["1.5"], {"decimal": ","})):
        with pytest.raises(ToolError, match="in column 'it', row 2, is not a"):
            column(read, values, **options)


def test_an_open_column_follows_the_others(read):
    [row], _ = read("units;price;from;to\n1.200;3,5;01/02/2027;13/02/2027\n")
    assert (row["units"], row["from"]) == (1200, date(2027, 2, 1))


def test_the_last_value_of_a_long_file_counts(read):
    long = "id,amount\n" + "".join(f"{each},1\n" for each in range(30_000))
    with pytest.raises(ToolError, match="'oops' in column 'amount', row 30002, is not a number"):
        read(f"{long}1,oops\n")
    rows, output = read(f"{long}007,0.005\n")
    assert rows[-1] == {"id": "007", "amount": D("0.005")}
    assert output.summary == "30,001 rows; '007' in column 'id', row 30002, keeps it text"


def test_rows_set_aside_say_where_and_why(bench, read):
    rows, output = read("Title\nname,n\na,1\nb,x\nc,2,5\nd,3\n", bad_rows="set_aside")
    assert (
        output.summary == "2 rows; 2 dropped: n is not a number (1), too many cells (1); the header is row 2"
    )
    assert [tuple(row.values()) for row in bench.rows(output.aside)] == [
        ("b", "x", 4, "n is not a number"),
        ("c", "2 5", 5, "too many cells"),
    ]
    assert [row["n"] for row in rows] == [1, 3]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("region,2026,2027\nnorth,5,6\n", {"region": "north", "2026": 5, "2027": 6}),
        (",n\n0,5\n1,6\n", {"column_1": 0, "n": 5}),
        (" Unit \u00a0Price ,#,line\n1,2,3\n", {"Unit Price": 1, "#": 2, "line": 3}),
        ("name\nLi\nNew York\n", {"name": "Li"}),
        ("Amounts\n\namount\n1\n2\n", {"amount": 1}),
        ("name,city,note\nLi,,\nWu,Xi'an,\n", {"name": "Li", "city": None, "note": None}),
        ("name,n\n\nLi,n/a\n\nWu,1\n\nHe,2\n", {"name": "Li", "n": None}),
        ("name,tags\nLi,a;b\nWu,c;d\n", {"name": "Li", "tags": "a;b"}),
        ("# of units,name\n5,a\n", {"# of units": 5, "name": "a"}),
    ],
)
def test_headers(read, content, first):
    assert read(content)[0][0] == first


def test_a_header_alone_is_a_table_that_can_be_queried(bench, read):
    _, output = read("region,amount\n")
    query = "select sum(amount) as total from t where region = 'north'"
    assert bench.run("sql", {"query": query}, inputs={"t": output}).values == {"total": None}


def test_a_day_with_no_rows_keeps_the_last_runs_types(bench, read):
    _, last = read(CLEAN)
    _, untyped = read(HEADER)
    assert bench.run("read_table", {"path": "table.csv"}, previous=last).table.columns == last.table.columns
    with pytest.raises(ToolError, match="no value yet to tell its type by"):
        bench.run("sql", {"query": "select year(day) from t"}, inputs={"t": untyped})


def test_other_names_and_places(bench, read, tmp_path, monkeypatch):
    assert read(gzip.compress(CLEAN.encode()), "table.csv.gz")[0] == ROWS
    assert read(CLEAN.replace(",", "\t"), "really [text].xls")[0] == ROWS
    monkeypatch.setenv("EXPORTS", str(tmp_path))
    assert bench.run("read_table", {"path": "${EXPORTS}/table.csv.gz"}).table.rows == 3
    with pytest.raises(ToolError, match=r"gone\.csv: there is no such file"):
        bench.run("read_table", {"path": "gone.csv"})
    with pytest.raises(TimedOut):
        bench.run("read_table", {"path": "table.csv.gz"}, timeout=timedelta(0))


NUMBERS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'")]
DAYS = ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%m/%d/%y"]


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(
        st.tuples(
            st.text('abé华 ,;|"\n', max_size=8).map("x{}z".format),
            st.integers(0, 999).map("{:05}".format),
            st.dates(date(2000, 1, 1), date(2060, 1, 1)),
            st.integers(-(10**7), 10**7),
        ),
        min_size=1,
        max_size=6,
    ),
    scale=st.integers(0, 3),
    marks=st.sampled_from(NUMBERS),
    days=st.sampled_from(DAYS),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "Sales\r\n", "Sales, 2027\r\n\r\n"]),
)
def test_any_dialect_gives_the_same_rows_or_asks(
    read, rows, scale, marks, days, delimiter, quoting, encoding, title
):
    assume((delimiter, marks[1]) != (",", "."))  # In a file with commas, a column like 1.234 has decimals.
    rows = [(*row[:3], D(row[3]).scaleb(-scale)) for row in rows]
    spelt = str.maketrans(dict(zip(".,", marks, strict=True)))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerow(["name", "code", "day", "amount"])
    writer.writerows(
        [name, code, day.strftime(days), f"{n:,f}".translate(spelt)] for name, code, day, n in rows
    )
    content = (title + text.getvalue()).encode(encoding)
    try:
        found, _ = read(content)
    except ToolError as error:
        assert "could" in str(error)
        found, _ = read(
            content, decimal=marks[0], dates="month_first" if days.startswith("%m") else "day_first"
        )
    assert [tuple(row.values()) for row in found] == rows
