from datetime import date
from pathlib import Path

import pytest
from openpyxl import Workbook

from hr.importing.conftest import Terminal
from sayso.domain.errors import SetupError
from sayso.packs.hr import importing
from sayso.packs.hr.importing import files, records

PLAIN = "id,name,hire_date\n1,Zoë Müller,2020-03-17\n2,Bo Chan,2021-01-05\n"
EXPECTED = [("2", "Bo Chan", "2021-01-05"), ("1", "Zoë Müller", "2020-03-17")]


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        *(PLAIN.replace(",", mark) for mark in (";", "\t", "|", " , ")),
        PLAIN.replace("\n", "\r"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Staff list\nName,Fictional Ltd\n\n" + PLAIN + "\n,,\nTotal,2,\nPrinted on Monday\n",
        PLAIN + PLAIN,
        PLAIN.replace("Bo Chan", '"Chan,\xa0Bo "'),
    ],
)
def test_the_same_roster_however_it_was_saved(office, content):
    office.load(content)
    assert office.people("id", "name", "hire_date") == EXPECTED


@pytest.mark.parametrize("name", ["Иван Петров", "Ñ", "Ελένη Ψ"])
def test_valid_utf_8_is_utf_8(office, name):
    assert "guess" not in office.load(f"name\n{name}\nTom Ford\n")
    assert set(office.people("name")) == {(name,), ("Tom Ford",)}


@pytest.mark.parametrize(("name", "encoding"), [("郑娟李帅", "gbk"), ("Renée Dubois", "cp1252")])
def test_an_encoding_is_guessed_only_for_a_person_who_sees_the_preview(office, monkeypatch, name, encoding):
    rows = "".join(f"{number},Al Roy {number}\n" for number in range(1, 500 if encoding == "cp1252" else 1))
    content = f"id,name\n{rows}500,{name}\n".encode(encoding)
    assert "this is not UTF-8 text" in office.refusal(content)
    with pytest.raises(SetupError, match="--encoding"):
        importing.load(office.db, "people", office.file(content))

    monkeypatch.setattr("sys.stdin", Terminal("y\n"))
    said = office.attempt(content).text
    assert f'If "{name}" is garbled' in said and f"--encoding {encoding}" in said
    assert ("500", name) in office.people("id", "name")


def test_a_script_that_names_an_encoding_still_reads_a_file_that_has_turned_to_utf_8(office):
    office.load(PLAIN, "--encoding", "cp1252")
    assert office.people("id", "name", "hire_date") == EXPECTED


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Иван Петров", "cp1251"),
        ("Łucja Małek", "cp1250"),
        ("José Roy", "mac_roman"),
        ("Ayşe Ak", "cp1254"),
        ("김하늘" * 7, "euc_kr"),
    ],
)
def test_another_encoding_is_refused_or_shown_as_a_guess_until_it_is_named(office, name, encoding):
    content = f"id,name\n1,{name}\n".encode(encoding)
    assert "--encoding" in office.attempt(content).text
    assert "--encoding" in office.refusal(content)
    assert "guess" not in office.load(content, "--encoding", encoding)
    assert office.people("name") == [(name,)]


def test_a_stray_byte_makes_utf_8_a_guess_and_its_line_can_be_found(office):
    content = PLAIN.encode() + b"3,Ren\xe9 Roy,\n"
    assert 'The encoding is a guess. If "ZoÃ« MÃ¼ller" is garbled' in office.attempt(content).text
    assert "line 4: this is not UTF-8" in office.refusal(content, "--encoding", "utf-8")


def workbook(merged=(), **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for place, row in rows.items():
            for column, value in enumerate(row, 2):
                sheet.cell(place, column, value)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save("book.xlsx")
    return Path("book.xlsx")


def test_the_roster_is_found_in_a_workbook(office):
    header = ["Employee #", "Name", "Hire date", "Hourly rate"]
    staff = {3: header, 4: [7, "Bo Chan", date(2021, 1, 5), 23.125], 6: [8, "Al Roy", "soon", 20]}
    book = workbook(Empty={}, Teams={1: ["Name", "Floor"], 2: ["Sales", 2]}, Data=staff)
    assert 'line 6: Hire date "soon"' in office.load(book, "--skip-bad-rows")
    assert office.people("id", "hire_date", "salary", "pay_period") == [("7", "2021-01-05", "23.125", "hour")]


@pytest.mark.parametrize(
    ("cell", "cause"), [("#REF!", "a spreadsheet's error"), ("=2*3", "a formula with no result")]
)
def test_a_broken_formula_does_not_clear_a_value(office, cell, cause):
    office.load("id,name,salary\n7,Bo Chan,50000\n")
    book = workbook(Data={2: ["id", "name", "salary"], 3: [7, "Bo Chan", cell]})
    assert f"line 3: salary is {cause}" in office.refusal(book)


def test_a_merged_cell_is_the_value_of_each_of_its_rows_unless_it_holds_days(office):
    staff = {1: ["id", "name", "department"], 2: [1, "Al Roy", "Sales"], 3: [2, "Bo Chan"], 4: [3, "Cy Ito"]}
    office.load(workbook(["D2:D3"], Data=staff))
    assert sorted(office.people("id", "department")) == [("1", "Sales"), ("2", "Sales"), ("3", "")]
    leave = {1: ["employee", "start date", "days"], 2: ["Al Roy", "2027-03-15", 2], 3: ["", "2027-03-17"]}
    assert "line 3: its days are merged" in office.refusal(
        workbook(["B2:B3", "D2:D3"], Data=leave), kind="leave"
    )


def test_sheets_that_fit_equally_are_asked_about(office):
    book = workbook(Old={1: ["id", "name"], 2: [1, "Al Roy"]}, New={1: ["id", "name"], 2: [2, "Bo Chan"]})
    assert "--sheet New" in office.refusal(book)
    office.load(book, "--sheet", "new")
    assert office.people("name") == [("Bo Chan",)]


def test_a_stray_far_cell_is_refused_before_it_fills_the_memory(office):
    book = workbook(Data={1: ["id", "name", "a", "b", "c"], 1_000_000: ["x"]})
    assert "the limit is 4,000,000 cells" in office.refusal(book)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,name\n", "no rows below it"),
        (b"PK\x03\x04 cut short", "damaged"),
        (bytes(range(256)), "Save it as XLSX"),
        (Path("absent.csv"), "No such file"),
        ("1,Bo Chan,Employee,1980-01-01\n2,Al Roy,Intern,1981-01-01\n", "no header row"),
        ("EmployeeNumber,JobRole\n1,Clerk\n", '--map "COLUMN=name"'),
        ('id,name,notes\n1,Bo Chan,"tall\n2,Al Roy,\n', "line 2: a quotation mark is not closed"),
        ("id,name,title,notes\n1,Al Roy,Clerk,\n2,Chan, Bo,Clerk,\n", "line 3: it has 5 cells"),
        ("id,name,title,team,notes\n1,Al Roy,Clerk,Sales,\n2,Bo Chan,Sales,\n", "line 3: it has 4 cells"),
        ("name,title,team\nSales,,\nAl Roy,Clerk,Sales\n", "line 2: it has only one cell"),
        ("id,name,name\n1,Al Roy,Sales\n", 'both claim to be "name"'),
        ("id,name\n1.23E+11,Al Roy\n", "rounded by a spreadsheet"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(office, content, cause):
    assert cause in office.refusal(content)


def test_too_large_a_file_is_refused(office, monkeypatch):
    with Path("large.csv").open("wb") as file:
        file.truncate(files.MAX_MEGABYTES * 1_000_000 + 1)
    assert "the limit is 100 MB" in office.refusal(Path("large.csv"))
    monkeypatch.setattr(records, "MAX_ROWS", 1)
    assert "more than 1 rows" in office.refusal(PLAIN)
