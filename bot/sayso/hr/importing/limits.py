"""The limits of an import. A workbook is measured before it is loaded, since loading it cannot be stopped."""

import re
import zipfile
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sayso.domain.errors import SetupError

MAX_ROWS = 120_000
MAX_COLUMNS = 1000
MAX_MEGABYTES = 100
MAX_ROW_SIZE = 1_000_000
# A spreadsheet may write out its million empty rows, and a cell may have several lines.
MAX_LINES = 2_000_000
# A sheet is held as a rectangle, so its size on disk says little about the memory that it takes.
MAX_CELLS = 4_000_000
_MAX_UNPACKED = 250_000_000
_MAX_SETTINGS = 30_000_000

SPLIT_IT = "Leave out the columns that Sayso does not use, or split the file and import each part."
_AS_CSV = "Save the sheet as CSV."

_SHEET = re.compile(rb"<(?:\w+:)?worksheet[\s>]")
_ROW_NUMBER = re.compile(rb"""\sr=["'][A-Z]*(\d{1,9})["'][^>/]*>""")
_COLUMN = re.compile(rb"""r=["']([A-Z]{1,7})\d+["'][^>/]*>""")
_CELL = re.compile(rb"<(?:\w+:)?c[\s>/]")
_SHARED = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})""")


def long_row(where: object) -> SetupError:
    return SetupError(f"{where}: a row holds more than 1 MB, which is the limit. Remove its longest cells.")


def many_columns(where: object) -> SetupError:
    return SetupError(f"{where}: a row has more than {MAX_COLUMNS:,} columns, which is the limit. {SPLIT_IT}")


def many_rows(path: Path) -> SetupError:
    return SetupError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. {SPLIT_IT}")


def check_workbook(path: Path) -> int | None:
    """Refuse a workbook that is past a limit. Returns the last row of its longest sheet, if it is XLSX."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > _MAX_UNPACKED:
            raise SetupError(f"{path} unpacks to more than {_MAX_UNPACKED // 1_000_000} MB. {_AS_CSV}")
        lengths = array("I")
        sheets = []
        for part in parts:
            name = part.filename.lower()
            if re.search(r"(?:styles|workbook)\.xml", name) and part.file_size > _MAX_SETTINGS:
                raise SetupError(f"{path} has {part.file_size / 1e6:.0f} MB of styles and names. {_AS_CSV}")
            with archive.open(part) as file:
                if name.endswith("sharedstrings.xml"):
                    _check_text(path, part.file_size, 0)
                    for texts in _elements(path, file, b"si"):
                        lengths.extend(map(len, texts))
                        _check_text(path, 0, len(lengths))
                elif _SHEET.search(file.read(4096)):
                    sheets.append(part)
        heights = []
        for part in sheets:
            with archive.open(part) as file:
                heights.append(_check_sheet(path, file, lengths))
    return max(heights, default=None)


def _check_text(path: Path, size: int, texts: int) -> None:
    if size > MAX_MEGABYTES * 1_000_000 or texts > MAX_CELLS:
        raise SetupError(
            f"{path} holds more text than the limit, {MAX_MEGABYTES} MB in {MAX_CELLS:,} cells. {SPLIT_IT}"
        )


def _elements(path: Path, file: IO[bytes], tag: bytes) -> Iterator[list[bytes]]:
    """A part's rows or texts, some at a time. An XML parser would take several times as long."""
    end, rest = re.compile(rb"</(?:\w+:)?%b>" % tag), b""
    while block := file.read(MAX_ROW_SIZE):
        # What follows the rows, such as a link for each email, is not loaded.
        text, *after = re.split(rb"</(?:\w+:)?sheetData>|<(?:\w+:)?sheetData ?/>", rest + block, maxsplit=1)
        *whole, rest = end.split(text)
        # Empty rows have no end tag, and there may be a million of them.
        rest = rest[max(rest.rfind(b"<row "), 0) :]
        if max(map(len, (rest, *(each[max(each.rfind(b"<row "), 0) :] for each in whole)))) > MAX_ROW_SIZE:
            raise long_row(path)
        yield whole
        if after:
            return


def _check_sheet(path: Path, file: IO[bytes], lengths: "array[int]") -> int:
    """Goes by the cells themselves, as a sheet's record of its own size may be missing or wrong."""
    line = height = width = filled = size = 0
    for rows in _elements(path, file, b"row"):
        text = b"".join(rows)
        for letters in set(_COLUMN.findall(text)):
            width = max(width, sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))
        for row in rows:
            number = _ROW_NUMBER.search(row)
            line = int(number[1]) if number else line + 1
            if b"v>" in row or b"is>" in row:
                filled, height = filled + 1, max(height, line)
                if not _COLUMN.search(row):
                    width = max(width, len(_CELL.findall(row)))
        # Each cell gets its own copy of a text that the file holds once.
        size += sum(lengths[at] for at in map(int, _SHARED.findall(text)) if at < len(lengths))
        _check_text(path, size, 0)
        if width * height > MAX_CELLS:
            raise SetupError(
                f"{path} has a sheet that reaches row {height:,} and column {width:,}; "
                f"the limit is {MAX_CELLS:,} cells. {_AS_CSV}"
            )
        if width > MAX_COLUMNS:
            raise many_columns(path)
        if filled > MAX_ROWS + 1:
            raise many_rows(path)
    return height
