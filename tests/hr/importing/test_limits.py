import zipfile
from pathlib import Path

import pytest

from sayso import isolation
from sayso.packs.hr.importing import files

CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'


def ods(*rows):
    """Each row is its number of repeats, its empty cells at the start and its texts."""
    table = "".join(
        f'<table:table-row table:number-rows-repeated="{times}">'
        + f'<table:table-cell table:number-columns-repeated="{gap}"/>' * bool(gap)
        + "".join(map(CELL.format, texts))
        + "</table:table-row>"
        for times, gap, texts in rows
    )
    with zipfile.ZipFile("people.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="People">{table}</table:table>')
    return Path("people.xlsx")


HEADER = (1, 0, ["id", "name"])


def test_a_workbook_is_known_by_its_content(office):
    office.load(ods(HEADER, (1, 0, ["7", "Al Roy"])))
    assert office.people("id", "name") == [("7", "Al Roy")]


def test_a_binary_workbook_is_refused_with_what_to_do(office):
    with zipfile.ZipFile("people.xlsx", "w") as book:
        book.writestr("xl/workbook.bin", "")
    assert "is an XLSB workbook, which Sayso does not read. Save it" in office.refusal(Path("people.xlsx"))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(5000, 0, [""]), (1, 16_000, ["x"])], "needs more than 1,000 MB of memory"),
        ([(1, 1000, ["x"])], "more than 1,000 columns"),
        ([(121_000, 0, ["1", "Al Roy"])], "more than 120,000 rows"),
        ([(1, 0, ["1", "a" * 1_100_000])], "line 2: a row holds more than 1 MB"),
        ([(40, 0, ["1", "a" * 600_000])], "more text than the limit"),
    ],
    ids=["far cell", "wide", "long", "long cell", "repeated text"],
)
def test_a_small_workbook_that_is_large_once_read_is_refused(office, monkeypatch, rows, cause):
    monkeypatch.setattr(files, "MAX_MEGABYTES", 22)
    assert cause in office.refusal(ods(HEADER, *rows))


def test_a_reading_that_runs_out_of_time_is_refused(office, monkeypatch):
    monkeypatch.setattr(isolation, "SECONDS", 0)
    assert "takes more than 0 seconds to read" in office.refusal(ods(HEADER))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1," + "a" * 1_100_000, "line 2: a row holds more than 1 MB"),
        ("1," + "a" * 3_100_000, "line 2: a row holds more than 1 MB"),
        ('1,"Al\n' + ("a" * 1000 + "\n") * 1100, "line 2: a quotation mark is not closed"),
        ("1,Al Roy\n" * 60 + "1," * 1001, "line 62: a row has more than 1,000 columns"),
        ("\n" * files.MAX_LINES, "more than 120,000 rows"),
    ],
    ids=["long row", "longer row", "open quote", "wide", "blank"],
)
def test_text_past_a_limit_is_refused(office, rows, cause):
    assert cause in office.refusal("id,name\n" + rows)
