"""CPU per approved request and resident memory, beside the peers."""

import asyncio
from argparse import Namespace
from contextlib import AsyncExitStack

from benchmarks import report, rounds
from benchmarks.contender import SAYSO, TITLES, running
from benchmarks.stage import Stage


async def measure(options: Namespace) -> list[report.Verdict]:
    names = [SAYSO, *options.peers]
    async with AsyncExitStack() as stack:
        starts = [asyncio.create_task(stack.enter_async_context(running(name, Stage()))) for name in names]
        # Even if one fails, the others must be on the stack before it closes, or they would run on.
        await asyncio.wait(starts)
        contenders = [start.result() for start in starts]
        costs = {
            n: await rounds.interleave(contenders, options.rounds, options.batch, n) for n in options.earlier
        }
        memory = [contender.resident_mb() for contender in contenders]

    print(f"Median (quartiles) of {options.rounds} batches of {options.batch} approved requests:\n")
    report.table(
        ["", *(f"CPU ms, {earlier} earlier" for earlier in costs), "Slack calls", "Resident MB"],
        (
            [
                TITLES[name],
                *(str(cost[row]) for cost in costs.values()),
                " / ".join(f"{cost[row].calls_per_request:.1f}" for cost in costs.values()),
                f"{memory[row]:.0f}",
            ]
            for row, name in enumerate(names)
        ),
    )
    if not options.peers:
        return []
    verdicts = [
        report.at_most(
            f"CPU over the fastest peer's, {earlier} earlier messages",
            ours.ms / min(peer.ms for peer in peers),
            0.75,
            "×",
        )
        for earlier, (ours, *peers) in costs.items()
    ]
    ratio = memory[0] / min(memory[1:])
    return [*verdicts, report.at_most("Memory over the lightest peer's", ratio, 1.2, "×")]
