"""A file as sheets of text cells, whatever its format, encoding and separator."""

import codecs
import csv
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sayso.domain.errors import SetupError
from sayso.text_files import GUESSES, decode

MAX_ROWS = 120_000
MAX_MEGABYTES = 100
# A workbook is unpacked whole, so its size on disk says little about the memory that it takes.
MAX_CELLS = 4_000_000
_MAX_UNPACKED = 250_000_000

SPLIT_IT = "Leave out the columns that Sayso does not use, or split the file and import each part."
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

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
    lines: int | None = None
    guessed: bool = False
    """Whether the encoding is one that no file can prove."""


def open_sheets(path: Path, encoding: str | None) -> list[Sheet]:
    try:
        if path.exists() and not path.is_file():
            raise SetupError(f"{path} is not a file. Name a CSV, TSV or XLSX file.")
        size = path.stat().st_size
        if size > MAX_MEGABYTES * 1_000_000:
            raise SetupError(f"{path} has {size / 1e6:,.0f} MB; the limit is {MAX_MEGABYTES} MB. {SPLIT_IT}")
        data = path.read_bytes()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    if not data.strip():
        raise SetupError(f"{path} is empty. Export it again.")
    if data.startswith(_WORKBOOKS):
        return _workbook_sheets(path)
    if encoding:
        encoding, guess = _known_encoding(encoding), None
    elif (text := decode(data)) is not None:
        encoding, guess = text.encoding, GUESSES.get(text.encoding)
    else:
        raise SetupError(
            f"{path} is not a workbook, nor text in UTF-8, UTF-16, cp1252 or GBK. "
            "Save it as XLSX or as CSV UTF-8, or name its encoding with --encoding."
        )
    return [
        Sheet(
            f"{guess or codecs.lookup(encoding).name.upper()}, separated by {word}",
            partial(_text_rows, path, encoding, mark),
            separator=mark,
            lines=data.count(b"\n") or None,
            guessed=guess is not None,
        )
        for mark, word in _SEPARATORS.items()
    ]


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise SetupError(f"--encoding {name} is not an encoding. Try utf-8, cp1252 or gbk.") from None
    return name


def _text_rows(path: Path, encoding: str, separator: str) -> Rows:
    csv.field_size_limit(MAX_MEGABYTES * 1_000_000)
    line = 1
    record: list[str] = []

    def lines() -> Iterator[str]:
        # Bad bytes are let through, because a decoder's own error cannot name their line.
        with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
            for text in file:
                if not text.isascii() and re.search("[\udc80-\udcff]", text):
                    raise UnicodeError
                record.append(text.lstrip("\ufeff").rstrip("\x1a").replace("\0", ""))
                yield record[-1]

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(record) > 1 and not _well_quoted(record, separator):
                raise BrokenQuote(f"{path}, line {line}: a quotation mark is not closed. Close or remove it.")
            yield line, cells
            line += len(record)
            record.clear()
    except UnicodeError:
        raise SetupError(
            f"{path}, line {line}: this is not {codecs.lookup(encoding).name.upper()} text. "
            "Save the file as CSV UTF-8, or name its encoding with --encoding."
        ) from None


class BrokenQuote(SetupError):
    """An open quotation mark swallows the rows after it, so no row of such a file can be trusted."""


def _well_quoted(record: list[str], separator: str) -> bool:
    try:
        list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _workbook_sheets(path: Path) -> list[Sheet]:
    try:
        if zipfile.is_zipfile(path):
            _check_unpacked_size(path)
        # From an open file, so that its content decides the format and its extension does not.
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
    except PasswordError:
        raise SetupError(f"{path} has a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile):
        raise SetupError(f"{path} is damaged, or is not a workbook. Save it again as XLSX or CSV.") from None
    # A sheet is asked for its rows several times, and each load parses all of it.
    load = lru_cache(maxsize=1)(book.get_sheet_by_name)
    return [
        Sheet(
            f'sheet "{sheet.name}"',
            partial(_sheet_rows, path, load, sheet.name),
            sheet.name,
            hidden=sheet.visible != SheetVisibleEnum.Visible,
        )
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
        if sum(part.file_size for part in parts) > _MAX_UNPACKED:
            raise SetupError(
                f"{path} unpacks to more than {_MAX_UNPACKED // 1_000_000} MB. Save the sheet as CSV."
            )
        for part in parts:
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', file.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > MAX_CELLS:
                    raise SetupError(
                        f"{path} has a sheet that reaches cell {corner[1].decode()}{corner[2].decode()}; "
                        f"the limit is {MAX_CELLS:,} cells. Save the sheet as CSV."
                    )


def _sheet_rows(path: Path, load: Callable[[str], CalamineSheet], name: str) -> Rows:
    try:
        sheet = load(name)
    except CalamineError:
        raise SetupError(f'{path}: the sheet "{name}" is damaged. Save the workbook again.') from None
    if sheet.start is None:
        return
    for line, row in enumerate(sheet.iter_rows(), 1):
        yield line, [cell if isinstance(cell, str) else _as_text(cell) for cell in row]


def _as_text(cell: object) -> str:
    if isinstance(cell, date):
        return cell.isoformat()[:10]
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return Number(f"{cell:.6f}".rstrip("0").rstrip("."))
    return str(cell)
