"""The same request, and doing nothing, with a large database."""

import asyncio
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from benchmarks import backlog, report, rounds
from benchmarks.contender import SAYSO, Contender, running
from benchmarks.stage import Failed, Stage


async def measure(options: Namespace) -> list[report.Verdict]:
    with tempfile.TemporaryDirectory(prefix="sayso-bench-") as folder:
        path = Path(folder, "loaded.db")
        url = f"sqlite:///{path}"
        async with running(SAYSO, Stage(), verify=False, DATABASE_URL=url) as sayso:
            await sayso.stage.card(await sayso.stage.ask())
            await sayso.rest()
        backlog.multiply(url, options.waiting, sayso.stage.channels)
        waiting, audit_rows = backlog.size(url)

        async with running(SAYSO, Stage()) as empty, running(SAYSO, Stage(), DATABASE_URL=url) as loaded:
            pair = [empty, loaded]
            costs = await rounds.interleave(list(map(rounds.Entry, pair)), options.rounds, options.batch)
            idle = await asyncio.gather(*(_idle_percent(sayso, options.idle) for sayso in pair))
            memory = [sayso.resident_mb() for sayso in pair]
        if not options.waiting == waiting == backlog.size(url)[0]:
            raise Failed(f"The database did not hold {options.waiting:,} waiting approvals throughout.")

    report.table(
        ["Database", "CPU ms", f"Idle for {options.idle} s, % of a core", "Resident MB"],
        (
            [title, str(costs[row]), f"{idle[row]:.2f}", f"{memory[row]:.0f}"]
            for row, title in enumerate(["Empty", f"{waiting:,} waiting, {audit_rows:,} audit rows"])
        ),
    )
    return [
        report.at_most(f"CPU with {waiting:,} waiting over empty", costs[1].ms / costs[0].ms, 1.2, "×"),
        report.Verdict(
            f"Idle with {waiting:,} waiting", f"{idle[1]:.2f}%", "under 1% of a core", idle[1] < 1
        ),
    ]


async def _idle_percent(contender: Contender, seconds: float) -> float:
    began, before = time.monotonic(), contender.cpu_seconds()
    await asyncio.sleep(seconds)
    return 100 * (contender.cpu_seconds() - before) / (time.monotonic() - began)
