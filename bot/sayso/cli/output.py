"""Printing text that people, models and tools wrote, so that a terminal shows it and does not obey it."""

import io
import itertools
import json
import logging
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from rich.cells import cell_len, set_cell_size

from sayso.logs import log

# Controls, and the invisible characters that can make a line read as something else.
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
_SUSPECT = re.compile(r"[^\n -~]")
# Enough to size the columns, without holding a whole record in memory.
_MEASURED_ROWS = 1000


def visible(text: str) -> str:
    """With every control but the newline spelled out as JSON would, so that JSON stays JSON."""
    return _SUSPECT.sub(
        lambda found: json.dumps(found[0])[1:-1] if unicodedata.category(found[0]) in _UNSEEN else found[0],
        text,
    )


def show(text: str = "", end: str = "\n") -> None:
    print(visible(text), end=end, flush=True)


def write_utf8() -> None:
    """For output that a program reads. Windows would use its own code page, and double each line's end."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")


def without_logs() -> None:
    """For a command that reports faults itself. With no handler at all, Python would print warnings."""
    log.addHandler(logging.NullHandler())


def as_json(value: object, indent: int | None = None) -> str:
    return visible(json.dumps(value, ensure_ascii=False, indent=indent))


def one_line(text: str, width: int) -> str:
    line = visible(" ".join(text.split()))
    return line if cell_len(line) <= width else set_cell_size(line, width - 1) + "…"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = (["" if cell is None else one_line(str(cell), 100) for cell in row] for row in rows)
    for line in aligned(itertools.chain([header], cells)):
        print(line)


def aligned(rows: Iterator[Sequence[str]]) -> Iterator[str]:
    first = list(itertools.islice(rows, _MEASURED_ROWS))
    widths = [max(map(cell_len, column)) for column in zip(*first, strict=True)]
    for row in itertools.chain(first, rows):
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(padded).rstrip()


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def utc(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
