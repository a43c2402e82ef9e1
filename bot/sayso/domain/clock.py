"""Time, in one replaceable place."""

import asyncio
import re
import time

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST = 3650 * _UNITS["d"]


class Clock:
    """The real time, in seconds since the epoch."""

    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


def parse_duration(text: object) -> float:
    """Seconds in a duration such as "90s", "15m", "4h" or "3d"."""
    match = re.fullmatch(r"\s*([0-9]+(?:\.[0-9]+)?)\s*([smhd])\s*", text) if isinstance(text, str) else None
    if match is None:
        raise ValueError(f'{text!r} is not a duration. Write a number and s, m, h or d, such as "4h"')
    seconds = float(match[1]) * _UNITS[match[2]]
    if not 0 < seconds <= _LONGEST:
        raise ValueError(f"{text!r} is out of range. A duration is more than 0s and at most 3650d")
    return seconds
