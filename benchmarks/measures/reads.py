"""Whether the reads of one step run side by side."""

import statistics
import time
from argparse import Namespace

from benchmarks import report
from benchmarks.contender import SAYSO, running
from benchmarks.stage import Stage


async def measure(options: Namespace) -> list[report.Verdict]:
    stage = Stage()

    async def seconds(reads: int) -> float:
        began = time.monotonic()
        await stage.answer(await stage.ask(reads=reads, changes=False))
        return time.monotonic() - began

    async with running(SAYSO, stage, BENCH_READ_SECONDS="1"):
        await seconds(1)
        pairs = [(await seconds(1), await seconds(4)) for _ in range(options.pairs)]

    one, four = map(statistics.median, zip(*pairs, strict=True))
    report.table(["Reads of 1 s", "One", "Four"], [["Mention to answer, s", f"{one:.2f}", f"{four:.2f}"]])
    return [report.at_most("Four reads over one", four / one, 1.2, "×")]
