"""A clock that a visitor can move forward, to see reminders and expiry without the wait."""

import asyncio
from contextlib import suppress

from sayso.domain.clock import Clock


class MovableClock(Clock):
    def __init__(self) -> None:
        self.ahead = 0.0
        self._moved = asyncio.Event()

    def now(self) -> float:
        return super().now() + self.ahead

    async def sleep(self, seconds: float) -> None:
        until = self.now() + seconds
        await asyncio.sleep(0)
        while (left := until - self.now()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._moved.wait()

    def advance(self, seconds: float) -> None:
        self.ahead += seconds
        self._moved.set()
        self._moved.clear()
