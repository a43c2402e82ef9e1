"""Getting a lane that has work to a worker. Rows are the truth: a lost wake-up only costs a sweep."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol

Work = Callable[[str], Awaitable[None]]


class Dispatcher(Protocol):
    """Decides which process works on a lane, and when."""

    async def start(self, work: Work) -> None:
        """From now on, call `work(lane)` after each wake-up, never twice at once for one lane."""

    def wake(self, lane: str) -> None:
        """Never blocks and never raises."""

    async def stop(self, patience: float) -> None:
        """Give running work this many seconds, then cancel it."""


class LocalDispatcher:
    """One asyncio task for each lane that has work."""

    def __init__(self) -> None:
        self._work: Work | None = None
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()

    async def start(self, work: Work) -> None:
        self._work = work

    def wake(self, lane: str) -> None:
        if self._work is not None:
            self._woken.add(lane)
            if lane not in self._tasks:
                self._tasks[lane] = asyncio.create_task(self._serve(lane, self._work))

    async def stop(self, patience: float) -> None:
        try:
            await asyncio.wait_for(self.idle(), patience)
        except TimeoutError:
            pass
        finally:
            self._work = None
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def idle(self) -> None:
        """Return when no lane is being worked on."""
        while self._tasks:
            await asyncio.wait(self._tasks.values())

    async def _serve(self, lane: str, work: Work) -> None:
        try:
            while lane in self._woken:
                self._woken.discard(lane)
                await work(lane)
        finally:
            del self._tasks[lane]
