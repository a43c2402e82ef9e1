"""CPU per approved request, with the contenders taking turns so that drift falls on all alike."""

import statistics
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.contender import Contender

_WARM_UP_BATCHES = 2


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


async def interleave(contenders: list[Contender], rounds: int, batch: int, earlier: int = 0) -> list[Cost]:
    """A cost for each contender, in their order."""
    costs = {contender: Cost(batch) for contender in contenders}
    for contender in contenders:
        for _ in range(_WARM_UP_BATCHES):
            await contender.stage.approved_requests(batch, earlier)
        await contender.rest()
    for number in range(rounds):
        first = number % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            stage, cost = contender.stage, costs[contender]
            stage.slack_calls.clear()
            before = contender.cpu_seconds()
            await stage.approved_requests(batch, earlier)
            await contender.rest()
            cost.samples.append((contender.cpu_seconds() - before) * 1000 / batch)
            cost.slack_calls += stage.slack_calls
    return list(costs.values())
