"""The cells of a workbook. Its reader can abort the process, so this runs only through `isolation`."""

import pickle
import re
import zipfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sayso.domain.errors import SetupError

STRAY_CELLS = "Delete any stray cells far from the table, or save the sheet as CSV."
UNCALCULATED = "#UNCALCULATED!"
_BYTES_TO_KEEP_A_ROW = 130
_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|[<:]f[ >]""")


@dataclass
class Worksheet:
    name: str
    hidden: bool
    rows: dict[int, bytes] = field(default_factory=dict)
    """Each row that holds anything, by its number. Pickled, it takes a fifth of the memory."""
    merged: dict[tuple[int, int], int] = field(default_factory=dict)
    """The last row of each cell that is merged downwards, by its first row and its place in that."""


def read(path: Path, max_cells: int, max_megabytes: int) -> list[Worksheet]:
    sheets, room = [], max_megabytes * 1_000_000
    try:
        # In any other kind, a cell with an error could not be told from an empty one.
        if "xl/workbook.xml" not in _parts(path):
            raise SetupError(
                f"{path} is not an XLSX workbook, or is damaged or has a password. "
                "Save it as XLSX, without one."
            )
        # From an open file, so that its content decides the format and its extension does not.
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        for about in book.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            cells = book.get_sheet_by_name(about.name)
            if cells.start is None or cells.end is None:
                continue
            height, width = (last + 1 for last in cells.end)
            if height * width > max_cells:
                raise SetupError(
                    f'{path}: the sheet "{about.name}" reaches row {height:,} and column {width:,}; '
                    f"the limit is {max_cells:,} cells. {STRAY_CELLS}"
                )
            sheets.append(sheet := Worksheet(about.name, about.visible != SheetVisibleEnum.Visible))
            left, broken = cells.start[1], _broken_cells(path, about.name)
            for (top, first), (bottom, last) in cells.merged_cell_ranges or ():
                if left <= first == last < width:
                    sheet.merged[top + 1, first - left] = bottom + 1
                    room -= _BYTES_TO_KEEP_A_ROW
            for line, row in enumerate(cells.iter_rows(), 1):
                if row.count("") < len(row):
                    for column, error in broken.get(line, ()):
                        if left <= column < width:
                            row[column - left] = error
                    sheet.rows[line] = pickle.dumps(row)
                    room -= len(sheet.rows[line]) + _BYTES_TO_KEEP_A_ROW
                if room < 0:
                    raise SetupError(
                        f"{path} holds more text than the limit, {max_megabytes} MB. Save the sheet as CSV."
                    )
            del cells
    except (
        CalamineError,
        ValueError,
        OverflowError,
        KeyError,
        zipfile.BadZipFile,
        ElementTree.ParseError,
    ):
        raise SetupError(
            f"{path} is damaged, is not a workbook, or has a sheet of over {max_cells:,} cells. {STRAY_CELLS}"
        ) from None
    return sheets


def _parts(path: Path) -> list[str]:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.namelist()
    return []


def _broken_cells(path: Path, name: str) -> dict[int, list[tuple[int, str]]]:
    """By row, each column with an error or a formula that has no result. Calamine reads both as empty."""
    found: dict[int, list[tuple[int, str]]] = defaultdict(list)
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        ids = {
            id
            for sheet in book.iterfind(".//{*}sheet")
            for key, id in sheet.items()
            if key.endswith("}id") and sheet.get("name") == name
        }
        for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
            part = "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/")
            if link.get("Id") not in ids or not _ERROR_OR_FORMULA.search(archive.read(part)):
                continue
            for _, row in ElementTree.iterparse(archive.open(part)):
                if row.tag.endswith("}row"):
                    for cell in row:
                        if (error := _error(cell)) and (
                            at := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
                        ):
                            column = sum((ord(c) - 64) * 26**place for place, c in enumerate(at[1][::-1]))
                            found[int(at[2])].append((column - 1, error))
                    row.clear()
    return found


def _error(cell: ElementTree.Element) -> str | None:
    if cell.get("t") == "e":
        return cell.findtext("{*}v")
    has_no_result = cell.get("t", "n") == "n" and cell.find("{*}f") is not None and not cell.findtext("{*}v")
    return UNCALCULATED if has_no_result else None
