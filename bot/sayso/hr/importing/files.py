"""A file as sheets of text cells, whatever its format, encoding and separator."""

import codecs
import csv
import re
import zipfile
import zlib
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
from sayso.hr.importing import limits
from sayso.hr.importing.limits import MAX_COLUMNS, MAX_MEGABYTES, MAX_ROW_SIZE, SPLIT_IT
from sayso.text_files import GUESSES, decode

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_BLOCK = 2_000_000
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
        with path.open("rb") as file:
            if file.read(4) in _WORKBOOKS:
                return _workbook_sheets(path)
        data, lines = _survey(path)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    if not data.strip():
        raise SetupError(f"{path} is empty. Export it again.")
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
            lines=lines,
            guessed=guess is not None,
        )
        for mark, word in _SEPARATORS.items()
    ]


def _survey(path: Path) -> tuple[bytes, int]:
    """The first stretch of a text that can show its encoding, and the number of its lines."""
    sample, lines = "", 0
    # Latin-1 keeps each byte as it is, and finds the ends of lines of every kind.
    with path.open(encoding="latin-1", newline="") as file:
        while block := file.read(_BLOCK):
            block += (rest := file.readline(MAX_ROW_SIZE + 1))
            if "\0" in block:
                # In UTF-16, the end of a line has been cut in half.
                block += file.read(len(block) % 2)
            lines += max(block.count("\n"), block.count("\r"))
            if len(rest) > MAX_ROW_SIZE:
                raise limits.long_row(f"{path}, line {lines + 1}")
            if lines > limits.MAX_LINES:
                raise limits.many_rows(path)
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block
    return sample.encode("latin-1"), lines + 1


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise SetupError(f"--encoding {name} is not an encoding. Try utf-8, cp1252 or gbk.") from None
    return name


def _text_rows(path: Path, encoding: str, separator: str) -> Rows:
    csv.field_size_limit(MAX_ROW_SIZE)
    line, size = 1, 0
    record: list[str] = []

    def lines() -> Iterator[str]:
        nonlocal size
        # Bad bytes are let through, because a decoder's own error cannot name their line.
        with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
            while text := file.readline(MAX_ROW_SIZE + 1):
                size += len(text)
                if size > MAX_ROW_SIZE:
                    raise _open_quote(path, line) if record else limits.long_row(f"{path}, line {line}")
                if not text.isascii() and re.search("[\udc80-\udcff]", text):
                    raise UnicodeError
                record.append(text.lstrip("\ufeff").rstrip("\x1a").replace("\0", ""))
                yield record[-1]

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(record) > 1 and not _well_quoted(record, separator):
                raise _open_quote(path, line)
            if len(cells) > MAX_COLUMNS:
                if any(cells[MAX_COLUMNS:]):
                    raise limits.many_columns(f"{path}, line {line}")
                del cells[MAX_COLUMNS:]
            yield line, cells
            line, size = line + len(record), 0
            record.clear()
    except UnicodeError:
        raise SetupError(
            f"{path}, line {line}: this is not {codecs.lookup(encoding).name.upper()} text. "
            "Save the file as CSV UTF-8, or name its encoding with --encoding."
        ) from None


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
        lines = limits.check_workbook(path) if zipfile.is_zipfile(path) else None
        # From an open file, so that its content decides the format and its extension does not.
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
    except PasswordError:
        raise SetupError(f"{path} has a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise SetupError(f"{path} is damaged, or is not a workbook. Save it again as XLSX or CSV.") from None
    # A sheet is asked for its rows several times, and each load parses all of it.
    load = lru_cache(maxsize=1)(book.get_sheet_by_name)
    return [
        Sheet(
            f'sheet "{sheet.name}"',
            partial(_sheet_rows, path, load, sheet.name),
            sheet.name,
            hidden=sheet.visible != SheetVisibleEnum.Visible,
            lines=lines,
        )
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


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
        return str(cell)
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return Number(f"{cell:.6f}".rstrip("0").rstrip("."))
    return str(cell)
