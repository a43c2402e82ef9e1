"""A file as sheets of text cells, whatever its format, encoding and separator, within the limits."""

import codecs
import csv
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

from sayso import isolation, workbooks
from sayso.domain.errors import SetupError
from sayso.packs.hr.importing.options import Options
from sayso.text_files import decode

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

MAX_ROWS = 120_000
MAX_COLUMNS = 1000
MAX_MEGABYTES = 100
MAX_ROW_SIZE = 1_000_000
# A spreadsheet may write out its million empty rows, and a cell may have several lines.
MAX_LINES = 2_000_000
# A sheet is held as a rectangle, so its size on disk says little about the memory that it takes.
MAX_CELLS = 4_000_000
SPLIT_IT = "Leave out the columns that Sayso does not use, or split the file and import each part."

Rows = Iterator[tuple[int, list[str]]]


class Number(str):
    """A cell that its workbook holds as a number, so that its point is surely a decimal point."""

    __slots__ = ()


@dataclass(frozen=True)
class Sheet:
    """One way to see a file as a table: a sheet of a workbook, or text cut at one separator."""

    description: str
    rows: Callable[[], Rows]
    """Each row with the line that it starts on."""
    name: str | None = None
    hidden: bool = False
    separator: str | None = None
    guess: str | None = None
    """The encoding, if it is one that no file can prove."""
    merged: dict[tuple[int, int], int] = field(default_factory=dict)


def open_sheets(path: Path, options: Options) -> list[Sheet]:
    try:
        if path.exists() and not path.is_file():
            raise SetupError(f"{path} is not a file. Name a CSV, TSV or XLSX file.")
        size = path.stat().st_size
        if size > MAX_MEGABYTES * 1_000_000:
            raise SetupError(f"{path} has {size / 1e6:,.0f} MB; the limit is {MAX_MEGABYTES} MB. {SPLIT_IT}")
        with path.open("rb") as file:
            if file.read(4) in _WORKBOOKS:
                return _workbook_sheets(path)
        data = path.read_bytes()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    if not data or data.isspace():
        raise SetupError(f"{path} is empty. Export it again.")
    how = (
        'under [hr.source], as in encoding = "cp1252"'
        if options.unattended
        else "as in --encoding cp1252 or gbk"
    )
    fix = f"Save it as XLSX or as CSV UTF-8, or name its encoding {how}."
    text, encoding, guess = decode(data, path, fix, options.encoding, guess=options.is_seen)
    if max(text.count("\n"), text.count("\r")) >= MAX_LINES:
        raise SetupError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. {SPLIT_IT}")
    return [
        Sheet(
            f"{guess or codecs.lookup(encoding).name.upper().removesuffix('-SIG')}, separated by {word}",
            partial(_text_rows, path, encoding, mark),
            separator=mark,
            guess=guess,
        )
        for mark, word in _SEPARATORS.items()
    ]


def _text_rows(path: Path, encoding: str, separator: str) -> Rows:
    csv.field_size_limit(MAX_ROW_SIZE)
    line, size = 1, 0
    record: list[str] = []

    def lines() -> Iterator[str]:
        nonlocal size
        with path.open(encoding=encoding, newline="") as file:
            while text := file.readline(MAX_ROW_SIZE + 1):
                size += len(text)
                if size > MAX_ROW_SIZE:
                    raise _open_quote(path, line) if record else _long_row(f"{path}, line {line}")
                record.append(text.lstrip("\ufeff").rstrip("\x1a").replace("\0", ""))
                yield record[-1]

    for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
        if len(record) > 1 and not _well_quoted(record, separator):
            raise _open_quote(path, line)
        if len(cells) > MAX_COLUMNS:
            if any(cells[MAX_COLUMNS:]):
                raise _many_columns(f"{path}, line {line}")
            del cells[MAX_COLUMNS:]
        yield line, cells
        line, size = line + len(record), 0
        record.clear()


class BrokenQuote(SetupError):
    """An open quotation mark swallows the rows after it, so no row of such a file can be trusted."""


def _open_quote(path: Path, line: int) -> BrokenQuote:
    return BrokenQuote(f"{path}, line {line}: a quotation mark is not closed. Close or remove it.")


def _well_quoted(record: list[str], separator: str) -> bool:
    try:
        list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _workbook_sheets(path: Path) -> list[Sheet]:
    try:
        sheets = isolation.run(partial(workbooks.read, path, MAX_CELLS, MAX_MEGABYTES))
    except isolation.Stopped as cause:
        raise SetupError(f"{path} {cause}. {workbooks.STRAY_CELLS}") from None
    return [
        Sheet(
            f'sheet "{sheet.name}"',
            partial(_sheet_rows, path, sheet.rows),
            sheet.name,
            hidden=sheet.hidden,
            merged=sheet.merged,
        )
        for sheet in sheets
    ]


def _sheet_rows(path: Path, rows: dict[int, bytes]) -> Rows:
    for line, row in rows.items():
        if len(row) > MAX_ROW_SIZE:
            raise _long_row(f"{path}, line {line}")
        if len(cells := pickle.loads(row)) > MAX_COLUMNS:
            raise _many_columns(path)
        yield line, [cell if isinstance(cell, str) else _as_text(cell) for cell in cells]


def _as_text(cell: object) -> str:
    if isinstance(cell, date):
        return str(cell)
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return Number(f"{cell:.6f}".rstrip("0").rstrip("."))
    return str(cell)


def _long_row(where: object) -> SetupError:
    return SetupError(f"{where}: a row holds more than 1 MB, which is the limit. Remove its longest cells.")


def _many_columns(where: object) -> SetupError:
    return SetupError(f"{where}: a row has more than {MAX_COLUMNS:,} columns, which is the limit. {SPLIT_IT}")
