"""How many answers a minute one workspace can get, with each of Slack's limits on."""

import asyncio
import itertools
import time
from argparse import Namespace

from benchmarks import report
from benchmarks.contender import SAYSO, running
from benchmarks.stage import Stage

_PEOPLE = 200
_CHANNELS = 10
# More than any of these places can take.
_PER_SECOND = 12
_PLACES = {"dm": "By DM", "channel": "A new thread in one of 10 channels", "thread": "Inside a thread"}


async def measure(options: Namespace) -> list[report.Verdict]:
    rows = await asyncio.gather(*(_flood(place, options.minute) for place in _PLACES))
    report.table(["Asked", "Asked a minute", "Answers a minute", "Calls refused with 429"], rows)
    verdicts = []
    for place in ("dm", "channel"):
        title = f"Seconds to answer {_PEOPLE} people who ask in 10 s, by {place}"
        verdicts.append(report.at_most(title, await _rush(place), 90, " s"))
    return verdicts


def _stage() -> tuple[Stage, list[str]]:
    stage = Stage(_CHANNELS, model_seconds=1)
    stage.slack.tier_limits = True
    people = [stage.slack.add_user(f"UCROWD{number}", f"Person {number}").id for number in range(_PEOPLE)]
    return stage, people


def _answers(stage: Stage) -> int:
    return sum(stage.answers(asked) for asked in stage.asked)


async def _ask(stage: Stage, place: str, asker: str, at: float) -> None:
    await asyncio.sleep(at - time.monotonic())
    await stage.ask(reads=0, changes=False, earlier=int(place == "thread"), by=asker, dm=place == "dm")


async def _flood(place: str, seconds: int) -> list[str]:
    """The first half uses up the minute's allowance that Slack gives at once. The second is counted."""
    stage, people = _stage()
    async with running(SAYSO, stage, verify=False):
        began, counts = time.monotonic(), []
        times = (began + number / _PER_SECOND for number in range(2 * seconds * _PER_SECOND))
        asking = asyncio.gather(
            *map(_ask, itertools.repeat(stage), itertools.repeat(place), itertools.cycle(people), times)
        )
        for half in (1, 2):
            await asyncio.sleep(began + half * seconds - time.monotonic())
            counts.append(_answers(stage))
        await asking
    per_minute = (counts[1] - counts[0]) * 60 / seconds
    return [_PLACES[place], str(_PER_SECOND * 60), f"{per_minute:.0f}", str(stage.slack.throttled.total())]


async def _rush(place: str) -> float:
    stage, people = _stage()
    async with running(SAYSO, stage):
        began = time.monotonic()
        await asyncio.gather(
            *(_ask(stage, place, who, began + 10 * n / _PEOPLE) for n, who in enumerate(people))
        )
        for asked in stage.asked:
            await stage.answer(asked)
        return time.monotonic() - began
