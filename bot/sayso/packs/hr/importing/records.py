"""The rows under a header as typed values. Columns that hold no field are dropped as they are read."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from typing import Any

from sayso.domain.errors import SetupError
from sayso.packs.hr.importing import amounts, cell_values, dates, halves, weekdays
from sayso.packs.hr.importing.cell_values import LEAVE_STATUSES, STATUSES, YES_NO, join_name, key
from sayso.packs.hr.importing.files import MAX_ROWS, SPLIT_IT, Number
from sayso.packs.hr.importing.layout import Layout
from sayso.packs.hr.importing.options import Options
from sayso.packs.hr.names import fold
from sayso.workbooks import UNCALCULATED

Record = dict[str, Any]
"""Values by field, and "line". A blank cell is None; a field that the file lacks is absent."""
Reader = Callable[[str], Any]

PAY: tuple[str, ...] = ("salary", "hourly_rate")
_LONGEST = {"summary": 4000}
_NAMES = ("name", "employee", "first_name", "middle_name", "last_name", "nickname")
_TEXTS = (*_NAMES, "title", "department", "location", "country", "type", "summary", "owner")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_BROKEN_FORMULA = re.compile(r"#(?:REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!|#{2,})")


@dataclass
class Table:
    layout: Layout
    today: date
    records: list[Record] = field(default_factory=list)
    formats: dict[str, str] = field(default_factory=dict)
    """How a field's column was read, where that was a choice."""
    rows: int = 0
    faults: dict[int, str] = field(default_factory=dict)
    """Why each bad row cannot be imported, by line."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    """What was decided on the reader's behalf, and where: a line, or words."""

    def fault(self, line: int, cause: str) -> None:
        self.faults.setdefault(line, cause)

    def note(self, decision: str, where: int | str) -> None:
        self.notes.setdefault(decision, []).append(f"line {where}" if isinstance(where, int) else where)


def read_table(layout: Layout, kind: str, options: Options, today: date) -> Table:
    table = Table(layout, today)
    lines: list[int] = []
    columns: dict[str, list[str]] = {name: [] for name in layout.columns}
    # Most columns repeat a few values, which are then cleaned once and held once.
    clean = cache(cell_values.clean)
    for line, cells in _data_rows(table):
        lines.append(line)
        for name, at in layout.columns.items():
            cell = cells[at] if at < len(cells) else ""
            columns[name].append(cell if isinstance(cell, Number) else clean(cell))
        if len(lines) > MAX_ROWS:
            raise SetupError(f"The file has more than {MAX_ROWS:,} rows, which is the limit. {SPLIT_IT}")
    del clean
    table.rows = len(lines)
    if table.faults:
        # A row whose cells have slipped proves nothing about the columns that they landed in.
        sound = [at for at, line in enumerate(lines) if line not in table.faults]
        lines = [lines[at] for at in sound]
        columns = {name: [cells[at] for at in sound] for name, cells in columns.items()}
    if kind == "leave":
        _split_dates(columns)
    readers = _readers(table, kind, options, lines, columns)
    records: list[Record] = [{"line": line} for line in lines]
    for name, read in readers.items():
        _fill(table, records, name, columns.pop(name), read)
    table.records = records
    return table


def _split_dates(columns: dict[str, list[str]]) -> None:
    """Move what follows a date, as in "2027-03-15 PM", to a column of its own."""
    split = cache(halves.split_date)
    for end in ("start", "end"):
        if any(clocks := list(map(halves.utc_clock, columns.get(f"{end}_date", ())))):
            columns[f"{end}_utc"] = clocks
        cells = [split(cell) for cell in columns.get(f"{end}_date", ())]
        if any(part for _, part in cells):
            columns[f"{end}_date"] = [day for day, _ in cells]
            columns[f"{end}_part"] = [part for _, part in cells]


def _unmerged(table: Table) -> Iterator[tuple[int, list[str]]]:
    """A cell that is merged down the table, such as a department, is the value of each of its rows."""
    layout = table.layout
    above: dict[int, tuple[str, int]] = {}
    for line, cells in layout.sheet.rows():
        for name, at in layout.columns.items() if layout.sheet.merged and line > layout.line else ():
            if last := layout.sheet.merged.get((line, at)):
                above[at] = cells[at], last
            elif at in above and line <= above[at][1]:
                cells[at] = above[at][0]
                if name.startswith("days"):
                    table.fault(line, "its days are merged with the row above. Give each row its own")
        yield line, cells


def _data_rows(table: Table) -> Iterator[tuple[int, list[str]]]:
    widths: dict[int, int] = {}
    lone: list[int] = []
    layout, pads = table.layout, False
    wide = sum(map(bool, layout.header)) > 2
    for line, cells in _unmerged(table):
        filled = [cell for cell in cells if cell and not cell.isspace()]
        if line <= layout.line or not filled:
            continue
        first = filled[0].strip()
        if first in layout.header and list(map(cell_values.clean, cells)) == layout.header:
            table.note("The header is repeated", line)
        elif cell_values.TOTAL.fullmatch(first):
            table.note("A total is not imported", line)
        elif len(filled) == 1 and first.startswith("# "):
            table.note("A comment is not imported", line)
        elif len(filled) == 1 and wide:
            lone.append(line)
        else:
            # Below the last row, a lone cell is a footer. Between rows it may be a heading or a person.
            for above in lone:
                table.fault(above, "it has only one cell. Fill in another, or remove the row")
            lone.clear()
            pads = pads or not cells[-1].strip()
            widths[line] = -len(cells) if any(map(str.strip, cells[len(layout.header) :])) else len(cells)
            yield line, cells
    for line in lone:
        table.note("A last row with only one cell is taken for a footer", line)
    _check_widths(table, widths, pads)


def _check_widths(table: Table, widths: Mapping[int, int], pads: bool) -> None:
    """A cell too many or too few moves its neighbours into the wrong columns.

    A negative width marks a row with text beyond the header. `pads` says that the file writes out
    the empty cells at the end of a row, so that a short row has lost one.
    """
    layout = table.layout
    expected = len(layout.header)
    usual = max(expected, *(width for width, _ in Counter(widths.values()).most_common(1)), 0)
    named = max((at + 1 for at, header in enumerate(layout.header) if header), default=0)
    for line, width in widths.items():
        if width < 0 or width > usual:
            fix = f'Put quotes around any cell that holds "{layout.sheet.separator}"'
            table.fault(line, f"it has {abs(width)} cells and the header has {expected}. {fix}")
        elif width < named and pads:
            table.fault(line, f"it has {width} cells and the header has {expected}. Add those missing")
        elif width < named:
            table.note("A row that ends early is read as if its last cells were empty", line)


def _readers(
    table: Table, kind: str, options: Options, lines: list[int], columns: Mapping[str, list[str]]
) -> dict[str, Reader]:
    layout = table.layout
    readers = {name: _reader(kind, name) for name in columns}
    evidence = {}
    for name in columns:
        if name.endswith("_date") or name in ("valid_from", "valid_to", "as_of"):
            first_lines = dict(zip(reversed(columns[name]), reversed(lines), strict=True))
            first_lines = dict(sorted(first_lines.items(), key=lambda item: item[1]))
            evidence[name] = dates.weigh(layout.title(name), first_lines, table.today, options.date_order)
            if any(map(dates.is_serial, first_lines)):
                table.formats[name] = "numbers are Excel's count of days"
    for name, own in evidence.items():
        order, ground = dates.settle(layout.title(name), own, list(evidence.values()), options.date_order)
        readers[name] = dates.DateReader(order, table.today, open_ended=(kind, name) == ("leave", "end_date"))
        if ground:
            table.formats[name] = ground
    for name in columns.keys() & PAY:
        mark = amounts.MARKS.get(options.decimal or "") or amounts.settle_mark(
            layout.title(name),
            zip(lines, columns[name], strict=True),
            continental=layout.sheet.separator == ";",
        )
        readers[name] = partial(amounts.read_money, mark=mark)
        if mark == ",":
            table.formats[name] = "decimal comma"
    return readers


def _reader(kind: str, name: str) -> Reader:
    if name == "status" and kind != "projects":
        return partial(_word, STATUSES if kind == "people" else LEAVE_STATUSES)
    if name == "decision":
        return partial(_word, LEAVE_STATUSES | YES_NO)
    if name in ("half_start", "half_end", "start_part", "end_part", "start_utc", "end_utc"):
        return halves.read_part
    if name == "work_days":
        return weekdays.read_week
    if name == "allowance":
        return _allowance
    if name == "year":
        return _year
    if name in ("active", "left", "cancelled", "rejected"):
        return lambda text: _word(YES_NO, text) == "yes"
    if name.startswith("days"):
        return amounts.read_days
    if name in ("id", "employee_id", "manager_id", "manager"):
        return cell_values.read_id
    if name in ("email", "manager_email"):
        return cell_values.read_email
    return _currency if name == "currency" else str


def _word(meanings: Mapping[str, str], text: str) -> str:
    # A reason may follow, as in "Terminated - Voluntary" or "Active (probation)".
    for form in (text, re.split(r" [-–] |[(:（]", text)[0]):
        if meaning := meanings.get(key(form)):
            return meaning
    known = [
        word for word in dict.fromkeys(meanings.values()) if word not in ("employed", "nobody", "decided")
    ]
    raise ValueError(f"is not a word that Sayso knows. Use one of: {', '.join(known)}")


def _year(text: str) -> int:
    """Of "FY 2026/27", the year in which it starts."""
    if found := re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", text):
        return int(found[0])
    raise ValueError("is not a year. Write it with four digits")


def _allowance(text: str) -> str:
    with suppress(ValueError):
        days = amounts.read_days(text)
        # "1,200" is money.
        if 0 <= days <= 366 and not re.fullmatch(r"\d+[.,]\d00", text):
            return f"{days.normalize():f}"
    raise ValueError('is not the days of leave in a year. Mend it, or pass --map "COLUMN=ignore"')


def _currency(text: str) -> str:
    return text if re.fullmatch("[A-Z]{3}", text) and text != "RMB" else amounts.read_currency(text)


def _fill(table: Table, records: list[Record], name: str, cells: list[str], read: Reader) -> None:
    longest, is_text = _LONGEST.get(name, 300), name in _TEXTS
    # 1.234 from a workbook's number is not the text "1.234".
    known: dict[tuple[str, bool], Any] = {}
    for record, cell in zip(records, cells, strict=True):
        seen = (cell, isinstance(cell, Number))
        try:
            if seen not in known:
                if len(cell) > longest:
                    raise ValueError(f"is longer than {longest} characters")
                if _BROKEN_FORMULA.fullmatch(cell):
                    raise ValueError("is a spreadsheet's error. Mend its formula")
                if cell == UNCALCULATED:
                    raise ValueError(
                        "is a formula with no result. Open the file in a spreadsheet, and save it"
                    )
                if name in (*_NAMES, "title", "department") and _DATE.fullmatch(cell):
                    raise ValueError("is a date. Check that the row's cells are in their columns")
                blank = not cell or (not is_text and cell.lower() in cell_values.BLANK_VALUES)
                known[seen] = None if blank else read(cell)
            record[name] = known[seen]
        except ValueError as error:
            record[name] = None
            shown = "" if name in PAY else f' "{cell[:40]}"'
            table.fault(record["line"], f"{table.layout.title(name)}{shown} {error}")


def full_name(record: Record, whole: str) -> tuple[str | None, list[str]]:
    """A person's name from its one column, which is the field `whole`, or from its parts; and its tags."""
    first, middle, last = (
        record.pop(part, None) or "" for part in ("first_name", "middle_name", "last_name")
    )
    name, tags = cell_values.split_name(record.get(whole) or "")
    # Beside "Vorname" or "Prénom", the column "Name" or "Nom" holds the surname.
    if name and first and not last and not _holds(name, first):
        name, last = "", name
    # Beside "Surname" or "姓氏", it holds the given name.
    elif name and last and not first and not _holds(name, last):
        name, first = "", name
    # In a joined table, "Name" may be a department's.
    if (
        name
        and first
        and last
        and name.isascii()
        and not set(fold(name).split()) & set(fold(f"{first} {last}").split())
    ):
        name = ""
    if name and first and last:
        tags.append(join_name(first, "", last))
    return name or join_name(first, middle, last) or None, tags


def _holds(name: str, part: str) -> bool:
    """Whether a name has this part already: as whole words, or anywhere in a script without spaces."""
    name, part = fold(name), fold(part)
    return f" {part} " in f" {name} " if part < "\u3400" else part in name and len(name) > len(part)
