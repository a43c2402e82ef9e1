import zipfile
from pathlib import Path

import pytest

from sayso.hr.importing import files, limits

CELL = "<c><v>1</v></c>"


def archive(rows, strings=""):
    """Too little of a workbook to be loaded, so a refusal for its size must have come first."""
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
        book.writestr("xl/sharedStrings.xml", f"<sst>{strings}</sst>")
    return Path("book.xlsx")


@pytest.mark.parametrize(
    ("rows", "strings", "cause"),
    [
        ('<row r="900000"><c r="Z900000"><v>1</v></c></row>', "", "the limit is 4,000,000 cells"),
        (f'<row r="900000">{CELL * 9}</row>', "", "the limit is 4,000,000 cells"),
        (f"<row>{CELL * 1001}</row>", "", "more than 1,000 columns"),
        (f"<row>{CELL}</row>" * 121_000, "", "more than 120,000 rows"),
        (f"<row><c><is><t>{'a' * 1_100_000}</t></is></c></row>", "", "more than 1 MB"),
        ("", f"<si><t>{'a' * 1_100_000}</t></si>", "more than 1 MB"),
        ('<row><c t="s"><v>0</v></c></row>' * 4000, f"<si><t>{'a' * 30_000}</t></si>", "more text than"),
        ('<row r="900000"><c r="Z900000" s="1"/></row>', "", "damaged"),
    ],
    ids=[
        "far cell",
        "no addresses",
        "wide",
        "long",
        "long cell",
        "long text",
        "repeated text",
        "only a style",
    ],
)
def test_a_workbook_is_measured_before_it_is_loaded(office, rows, strings, cause):
    assert cause in office.refusal(archive(rows, strings))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1," + "a" * 1_100_000, "line 2: a row holds more than 1 MB"),
        ("1," + "a" * 3_100_000, "line 2: a row holds more than 1 MB"),
        ('1,"Al\n' + ("a" * 1000 + "\n") * 1100, "line 2: a quotation mark is not closed"),
        ("1,Al Roy\n" * 60 + "1," * 1001, "line 62: a row has more than 1,000 columns"),
        ("\n" * limits.MAX_LINES, "more than 120,000 rows"),
    ],
    ids=["long row", "longer row", "open quote", "wide", "blank"],
)
def test_text_past_a_limit_is_refused(office, rows, cause):
    assert cause in office.refusal("id,name\n" + rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_the_encoding_shows_in_a_part_of_a_long_file(office, monkeypatch, encoding):
    monkeypatch.setattr(files, "_BLOCK", 400)
    rows = "".join(f"{number},Al Roy {number}\r\n" for number in range(1, 80))
    office.load(f"id,name\r\n{rows}80,Renée Dubois\r\n".encode(encoding))
    assert ("80", "Renée Dubois") in office.people("id", "name")
