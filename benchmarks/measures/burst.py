"""Many mentions at once, with a slow model."""

import asyncio
import statistics
import time
from argparse import Namespace
from contextlib import suppress

from benchmarks import report
from benchmarks.contender import SAYSO, running
from benchmarks.stage import Asked, Failed, Stage

_PER_SECOND = 100
_CHANNELS = 200


async def measure(options: Namespace) -> list[report.Verdict]:
    stage = Stage(_CHANNELS, model_seconds=1)

    async def mention(at: float) -> tuple[float, Asked]:
        # By the clock, whatever became of earlier mentions, so that a slow bot cannot ease its own load.
        await asyncio.sleep(at - time.monotonic())
        sent = time.monotonic()
        asked = await stage.ask(reads=0, changes=False)
        # A missing answer fails the measure on leaving `running`, after the figures have been printed.
        with suppress(Failed):
            await stage.answer(asked)
        return sent, asked

    async with running(SAYSO, stage) as sayso:
        await mention(time.monotonic())
        began = time.monotonic()
        done = await asyncio.gather(*(mention(began + n / _PER_SECOND) for n in range(options.mentions)))
        acks = [asked.ack.seconds for _, asked in done]
        figures = {
            "Mentions": f"{len(done):,}",
            "Sent in, s": f"{max(sent for sent, _ in done) - began:.1f}",
            "Median ack, ms": f"{statistics.median(acks) * 1000:.0f}",
            "Slowest ack, ms": f"{max(acks) * 1000:.0f}",
            "Over in, s": f"{time.monotonic() - began:.1f}",
            "Answered once": f"{sum(stage.answers(asked) == 1 for _, asked in done):,}",
            "Resident MB": f"{sayso.resident_mb():.0f}",
        }
        report.table(list(figures), [list(figures.values())])
    return [report.at_most(f"Slowest ack of {len(done):,} mentions, each answered once", max(acks), 1, " s")]
