"""`table.read` on files as people save them."""

import io
import re
import time
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from orchestration.core.errors import Invalid
from orchestration.core.files import references
from orchestration.core.files.access import OpenFile
from orchestration.core.files.actions import ReadTable, read_table

CLEAN = 'id,name,amount\n007,"Müller, Sohn",1.50\n8,"a ""b""\nc",\n'
ROWS = [
    {"id": "007", "name": "Müller, Sohn", "amount": "1.50"},
    {"id": "8", "name": 'a "b"\nc', "amount": ""},
]


def outcome(content, media_type="", **arguments):
    content = content.encode() if isinstance(content, str) else content
    file = OpenFile("data", media_type, len(content), io.BytesIO(content))
    return read_table(file, ReadTable(file=references.sample(), **arguments), time.monotonic() + 30)


def rows(content, **arguments):
    return outcome(content, **arguments).result["rows"]


def separated(by):
    return CLEAN.replace(", S", "\0").replace(",", by).replace("\0", ", S")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        separated("\t").encode("utf-16"),
        separated(";").replace('"Müller, Sohn"', "Müller, Sohn"),
        "sep=|\n" + separated("|"),
        separated(", "),
        "Payouts, March\n\n" + separated(";"),
        "Report,,\nMade on Monday,,\n,,\n" + CLEAN + ",,\n\n\x1a",
        CLEAN.replace("007", '="007"')
        .replace("amount\n", "amount,\n")
        .replace(",\n", "\n")
        .rstrip(),
        CLEAN.replace("8,", "\ufeffid,name,amount\n8,"),
        CLEAN + "Total,,1.5\n",
        CLEAN.replace("amount\n", "amount\n,,€\n"),
        f"```csv\n{CLEAN}```\n",
        "," + CLEAN.replace("\n0", "\n,0").replace("\n8", "\n,8"),
    ],
)
def test_a_csv_reads_as_the_clean_one_does(saved):
    assert outcome(saved).result == {"rows": ROWS, "columns": ["id", "name", "amount"]}


def test_another_encoding_is_named_by_the_step_or_by_the_files_type():
    saved = CLEAN.encode("cp1252")
    assert (
        rows(saved, encoding="windows-1252")
        == rows(saved, media_type="text/csv; charset=latin-1")
        == ROWS
    )


@pytest.mark.parametrize(
    ("saved", "arguments", "expected"),
    [
        (
            "a,a,,a (2)\n1,2,3,4\n",
            {},
            [{"a": "1", "a (2)": "2", "column 3": "3", "a (2) (2)": "4"}],
        ),
        ("note\nx; y\nz\nw\n", {}, [{"note": "x; y"}, {"note": "z"}, {"note": "w"}]),
        (
            "price;name\n1,50;a\n2,50;b\n",
            {},
            [{"price": "1,50", "name": "a"}, {"price": "2,50", "name": "b"}],
        ),
        ("a,b\n", {}, []),
        (
            "Order Id,b\n1,2\n3,4\n5,6\n",
            {"columns": ["order_id"], "skip": 1, "take": 1},
            [{"order_id": "3"}],
        ),
        ("Account,1\na,b\n1,2\n", {"header_row": 2}, [{"a": "1", "b": "2"}]),
    ],
)
def test_columns(saved, arguments, expected):
    assert rows(saved, **arguments) == expected


@pytest.mark.parametrize(
    ("saved", "arguments", "said"),
    [
        ("", {}, "holds no rows"),
        (CLEAN.encode("cp1252"), {}, "usually windows-1252"),
        (CLEAN.encode("utf-16-le").replace(b"\xfc", b"u"), {}, "NUL"),
        ('a,b\n1,"open\n2,3\n', {}, "Row 2 of data has a quote"),
        ("a,b,c\n1,2,3\n1,Smith, Ann,3\n", {}, "Row 3 of data has “3” in a column with no heading"),
        ("a,b\n1,2\n", {"columns": ["c"]}, "no column “c”. It has a, b"),
        ("<!DOCTYPE html><p>Sign in", {}, "not a table"),
        (b"\xd0\xcf\x11\xe0 old", {}, "old .xls"),
        (b"PK\x03\x04 cut short", {}, "damaged"),
        ("a\n" + "x" * 2**20, {}, "longer than the limit of 1 MB"),
        ("a,b\n" + f"1,{'x' * 1000}\n" * 5000, {}, "`skip` and `take`"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_file_that_cannot_be_read_says_why(saved, arguments, said):
    with pytest.raises(Invalid) as refusal:
        rows(saved, **arguments)
    assert said in refusal.value.detail


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(row)
    change(book)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def rewritten(saved, part, change):
    with (
        zipfile.ZipFile(io.BytesIO(saved)) as old,
        zipfile.ZipFile(new := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in old.namelist():
            archive.writestr(
                name, change(old.read(name)) if name.endswith(part) else old.read(name)
            )
    return new.getvalue()


def test_a_workbook_gives_what_its_cells_show():
    def pad(book):
        book["March"]["C4"].number_format = "00000"

    cells = [0.1 + 0.2, 501, 3.0, date(2027, 3, 1), datetime(2027, 3, 1, 9, 30), True, None, " x "]  # noqa: DTZ001
    table = [["Payouts"], [], [None, *"abcdefgh"], [None, *cells]]
    saved = workbook(pad, March=table, April=[["a"], [2]])
    read = outcome(saved)
    (row,) = read.result["rows"]
    assert list(map(str, row.values())) == [
        "0.3",
        "00501",
        "3",
        "2027-03-01",
        "2027-03-01T09:30:00",
        "True",
        "",
        "x",
    ]
    assert "“March” was read, of March, April" in read.notes[0]
    assert rows(saved, sheet=" april") == rows(saved, sheet=3) == [{"a": 2}]
    with pytest.raises(Invalid, match="no sheet “May”: Sheet, March, April"):
        rows(saved, sheet="May")


def test_a_cover_sheet_is_passed_over():
    saved = workbook(Cover=[["Exported"], ["on Monday"]], Data=[["a", "b"], [1, 2]])
    assert rows(saved) == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(("last", "count"), [("1.236,50", 2), ("7,00", 3)])
def test_a_last_row_called_total_is_kept_unless_it_adds_up(last, count):
    read = outcome(f"customer;amount\nA;1.234,00\nB;2,50\nTotal;{last}\n")
    assert (len(read.result["rows"]), "The last row" in read.notes[0]) == (count, True)


def test_a_formula_gives_its_saved_value_and_never_a_blank():
    saved = workbook(Data=[["a", "b"], [1, "=A2+1"]])
    with pytest.raises(Invalid, match="B2 of data was saved with no value"):
        rows(saved)
    calculated = rewritten(
        saved, "sheet2.xml", lambda xml: re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", xml)
    )
    assert rows(calculated) == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            lambda xml: xml.replace(b"<sheetData>", b"<sheetData>" + b" " * 30_000_000),
            "unpacks to more",
        ),
        (lambda xml: xml.replace(b'r="A2"', b'r="XFD2"'), "1,000 columns"),
        (lambda xml: b'<!DOCTYPE a [<!ENTITY a "b">]>' + xml, "damaged"),
    ],
)
def test_a_workbook_cannot_swell(change, said):
    with pytest.raises(Invalid, match=said):
        rows(rewritten(workbook(Data=[["a"], [1]]), "sheet2.xml", change))


@pytest.mark.parametrize(
    "saved",
    [
        "id,note\n" + "1,ok\n" * 9 + "30,late, damaged, refund\n31,ok\n",
        "name,note\na,b\nc,d,e,f\ng,h\n",
        "name,note\na,b\nc,d,e,f\n",
        "id,amount,,\n1,5,x,y\n2,6,x,y\n",
    ],
)
def test_a_wide_row_of_data_is_not_taken_for_the_header(saved):
    with pytest.raises(Invalid, match="in a column with no heading"):
        rows(saved)


@pytest.mark.parametrize("title", ["Account,12345\nPeriod,2026-12\n\n", "Bank export,Acct 1\n"])
def test_a_banks_preamble_is_passed_over(title):
    assert rows(f"{title}day,ref,amount\n2026-12-01,a,5\n") == [
        {"day": "2026-12-01", "ref": "a", "amount": "5"}
    ]


def test_a_zero_with_no_heading_is_not_dropped():
    with pytest.raises(Invalid, match="no heading"):
        rows(workbook(Data=[["a", "b"], [1, 2], [3, 4, 0]]))
