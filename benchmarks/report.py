"""Printing figures as Markdown tables, ready for the docs."""

import os
import platform
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Verdict:
    measure: str
    figure: str
    target: str
    is_met: bool


def at_most(measure: str, figure: float, limit: float, unit: str) -> Verdict:
    return Verdict(measure, f"{figure:.2f}{unit}", f"at most {limit:g}{unit}", figure <= limit)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [head, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print(flush=True)


def verdicts(found: list[Verdict]) -> None:
    rows = [[v.measure, v.figure, v.target, "met" if v.is_met else "MISSED"] for v in found]
    table(["Measure", "Figure", "Target", "Result"], rows)


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{next(names, platform.machine())}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, "
        f"Linux, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}; "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )
