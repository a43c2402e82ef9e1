import itertools
import zipfile
from pathlib import Path

import pytest
from openpyxl.utils import get_column_letter
from openpyxl.xml.constants import REL_NS

from sayso import isolation
from sayso.packs.hr.importing import files


def xlsx(*rows):
    """Each row is its number of repeats, its empty cells at the start and its texts, which are shared."""
    texts, numbers = [text for *_, some in rows for text in some], itertools.count(1)
    table = "".join(
        f'<row r="{number}">'
        + "".join(
            f'<c r="{get_column_letter(column)}{number}" t="s"><v>{texts.index(text)}</v></c>'
            for column, text in enumerate(some, gap + 1)
        )
        + "</row>"
        for times, gap, some in rows
        for number in itertools.islice(numbers, times)
    )
    with zipfile.ZipFile("people.csv", "w") as book:
        sheet = '<sheet name="People" xmlns:r="r" r:id="1"/>'
        book.writestr("xl/workbook.xml", f"<workbook><sheets>{sheet}</sheets></workbook>")
        for part, kind, target in (
            ("_rels/.rels", "officeDocument", "xl/workbook.xml"),
            ("xl/_rels/workbook.xml.rels", "worksheet", "worksheets/1.xml"),
        ):
            link = f'<Relationship Id="1" Type="{REL_NS}/{kind}" Target="{target}"/>'
            book.writestr(part, f"<Relationships>{link}</Relationships>")
        book.writestr("xl/sharedStrings.xml", f"<sst>{''.join(f'<si><t>{t}</t></si>' for t in texts)}</sst>")
        book.writestr("xl/worksheets/1.xml", f"<worksheet><sheetData>{table}</sheetData></worksheet>")
    return Path("people.csv")


HEADER = (1, 0, ["id", "name"])


def test_a_workbook_is_known_by_its_content(office):
    office.load(xlsx(HEADER, (1, 0, ["7", "Al Roy"])))
    assert office.people("id", "name") == [("7", "Al Roy")]


@pytest.mark.parametrize("part", ["xl/workbook.bin", "content.xml"], ids=["XLSB", "ODS"])
def test_a_workbook_of_another_kind_is_refused_with_what_to_do(office, part):
    with zipfile.ZipFile("people.xlsx", "w") as book:
        book.writestr(part, "")
    assert "Save it as XLSX" in office.refusal(Path("people.xlsx"))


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
    assert cause in office.refusal(xlsx(HEADER, *rows))


def test_a_reading_that_runs_out_of_time_is_refused(office, monkeypatch):
    monkeypatch.setattr(isolation, "SECONDS", 0)
    assert "takes more than 0 seconds to read" in office.refusal(xlsx(HEADER))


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
