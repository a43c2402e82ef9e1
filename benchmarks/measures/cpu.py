"""CPU per approved request and resident memory, beside the peers."""

import asyncio
from argparse import Namespace
from contextlib import AsyncExitStack

from benchmarks import report, rounds
from benchmarks.contender import BASELINE, ROOT, SAYSO, TITLES, running
from benchmarks.stage import Stage


async def measure(options: Namespace) -> list[report.Verdict]:
    # The second Sayso is asked by form.
    names = [SAYSO, SAYSO, *options.peers, *([BASELINE] if options.against else [])]
    paths = {BASELINE: {"PYTHONPATH": f"{options.against}/bot:{ROOT}"}}
    async with AsyncExitStack() as stack:
        starts = [
            asyncio.create_task(stack.enter_async_context(running(name, Stage(), **paths.get(name, {}))))
            for name in names
        ]
        # Even if one fails, the others must be on the stack before it closes, or they would run on.
        await asyncio.wait(starts)
        contenders = [start.result() for start in starts]
        entries = [rounds.Entry(contender, by_form=row == 1) for row, contender in enumerate(contenders)]
        costs = {
            n: await rounds.interleave(entries, options.rounds, options.batch, n) for n in options.earlier
        }
        memory = [contender.resident_mb() for contender in contenders]

    print(f"Median (quartiles) of {options.rounds} batches of {options.batch} approved requests:\n")
    report.table(
        ["", *(f"CPU ms, {earlier} earlier" for earlier in costs), "Slack calls", "Resident MB"],
        (
            [
                TITLES[name] + ", by form" * (row == 1),
                *(str(cost[row]) for cost in costs.values()),
                " / ".join(f"{cost[row].calls_per_request:.1f}" for cost in costs.values()),
                f"{memory[row]:.0f}",
            ]
            for row, name in enumerate(names)
        ),
    )
    verdicts, peers = [], slice(2, 2 + len(options.peers))
    for earlier, cost in costs.items():
        if options.against:
            title = f"CPU over the other checkout's, {earlier} earlier messages"
            verdicts.append(report.at_most(title, cost[0].ms / cost[-1].ms, 1, "×"))
        if options.peers:
            title = f"over the fastest peer's, {earlier} earlier messages"
            fastest = min(peer.ms for peer in cost[peers])
            verdicts.append(report.at_most(f"CPU {title}", cost[0].ms / fastest, 0.9, "×"))
            if not earlier:
                verdicts.append(report.at_most(f"CPU by form {title}", cost[1].ms / fastest, 0.5, "×"))
    if options.peers:
        verdicts.append(
            report.at_most("Memory over the lightest peer's", memory[0] / min(memory[peers]), 1.15, "×")
        )
    return verdicts
