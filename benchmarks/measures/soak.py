"""Whether memory stays flat over many requests."""

import asyncio
from argparse import Namespace

from benchmarks import report
from benchmarks.contender import SAYSO, running
from benchmarks.stage import Stage

_SAMPLES = 10
# Several requests at once keep Sayso busy while it waits for the disk or the driver.
_AT_ONCE, _BATCH = 4, 5


async def measure(options: Namespace) -> list[report.Verdict]:
    stage, memory = Stage(channels=200), {}
    async with running(SAYSO, stage) as sayso:
        for sample in range(1, _SAMPLES + 1):
            while len(stage.asked) < options.requests * sample / _SAMPLES:
                await asyncio.gather(*(stage.approved_requests(_BATCH) for _ in range(_AT_ONCE)))
            await sayso.rest()
            memory[len(stage.asked)] = sayso.resident_mb()

    report.table(
        ["Requests", *(f"{count:,}" for count in memory)],
        [["Resident MB", *(f"{mb:.1f}" for mb in memory.values())]],
    )
    # Caches fill during the first tenth.
    (start, first), end = next(iter(memory.items())), len(stage.asked)
    growth = 100 * (max(memory.values()) / first - 1)
    return [report.at_most(f"Growth in memory from request {start:,} to {end:,}", growth, 5, "%")]
