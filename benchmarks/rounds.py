"""CPU per approved request, with the contenders taking turns so that drift falls on all alike."""

import statistics
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.contender import Contender

_WARM_UP_BATCHES = 2


class Entry(NamedTuple):
    contender: Contender
    by_form: bool = False


@dataclass
class Cost:
    """Each sample is a batch's mean, so that garbage collections and checkpoints are counted."""

    batch: int
    samples: list[float] = field(default_factory=list)
    slack_calls: Counter[str] = field(default_factory=Counter)

    @property
    def ms(self) -> float:
        return statistics.median(self.samples)

    @property
    def calls_per_request(self) -> float:
        return self.slack_calls.total() / (self.batch * len(self.samples))

    def __str__(self) -> str:
        if len(self.samples) < 2:
            return f"{self.ms:.1f}"
        low, _, high = statistics.quantiles(self.samples, method="inclusive")
        return f"{self.ms:.1f} ({low:.1f} to {high:.1f})"


async def interleave(entries: list[Entry], rounds: int, batch: int, earlier: int = 0) -> list[Cost]:
    """A cost for each entry, in their order."""
    costs = {entry: Cost(batch) for entry in entries}
    for contender, by_form in entries:
        for _ in range(_WARM_UP_BATCHES):
            await contender.stage.approved_requests(batch, earlier, by_form=by_form)
        await contender.rest()
    for number in range(rounds):
        first = number % len(entries)
        for entry in entries[first:] + entries[:first]:
            contender, stage, cost = entry.contender, entry.contender.stage, costs[entry]
            stage.slack_calls.clear()
            before = contender.cpu_seconds()
            await stage.approved_requests(batch, earlier, by_form=entry.by_form)
            await contender.rest()
            cost.samples.append((contender.cpu_seconds() - before) * 1000 / batch)
            cost.slack_calls += stage.slack_calls
    return list(costs.values())
