"""Sharing lanes between processes, through Procrastinate's queue: one lock for each lane.

Its jobs say only "look at this lane", so any of them may be dropped: the sweep asks again. That is why
a stalled job is deleted instead of retried. Its own worker is not used, because that one stops, and
cancels what it is running, when the database restarts.
"""

import asyncio
import time
from contextlib import suppress

from sayso.domain.errors import SetupError
from sayso.logs import log, log_fault
from sayso.scheduler.dispatch import Work
from sayso.scheduler.job_queue import QUEUE_ERRORS, Queue, install
from sayso.store.db import Database

# A process that is silent for this long loses its lanes to the others.
_STALLED_SECONDS = 10
_HEARTBEAT_SECONDS = 1
# A process looks for a job whenever it adds or ends one, so this only finds what others left behind.
_POLL_SECONDS = 0.5
_MOST_LANES = 1000
# A long queue must not hold up the heartbeat.
_FETCHES_PER_ROUND = 50
_GOODBYE_SECONDS = 2


class PostgresDispatcher:
    def __init__(self, db: Database) -> None:
        self._url = db.url
        self._woken: set[str] = set()
        self._running: dict[int, asyncio.Task[None]] = {}
        self._latest: dict[str, asyncio.Task[None]] = {}
        self._stirred = asyncio.Event()
        self._idle = asyncio.Event()
        self._is_stopping = False
        self._worker: int | None = None
        self._beat_at = 0.0
        self._judge_at = 0.0

    async def start(self, work: Work) -> None:
        try:
            await install(self._url)
        except QUEUE_ERRORS as error:
            cause = str(error).strip().partition("\n")[0]
            raise SetupError(
                f"Cannot set up the job queue: {cause}. Check DATABASE_URL, whose user must be able to "
                "create a schema."
            ) from None
        self._work = work
        self._pump = asyncio.create_task(self._stay_connected())

    def wake(self, lane: str) -> None:
        self._woken.add(lane)
        self._stir()

    async def stop(self, patience: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), patience)
        self._is_stopping = True
        self._stir()
        await self._cancel_work()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._pump, _GOODBYE_SECONDS)

    def _stir(self) -> None:
        self._idle.clear()
        self._stirred.set()

    async def _cancel_work(self) -> None:
        tasks = list(self._running.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _stay_connected(self) -> None:
        while not self._is_stopping:
            try:
                async with Queue(self._url) as queue:
                    await self._serve(queue)
            except Exception as error:
                if isinstance(error, QUEUE_ERRORS):
                    log.warning("The job queue is not answering: %s", type(error).__name__)
                else:
                    log_fault("The job queue was interrupted", error)
                await asyncio.sleep(_POLL_SECONDS)
                # The others could not send heartbeats either. Give them time before judging them dead.
                self._beat_at, self._judge_at = 0, time.monotonic() + _STALLED_SECONDS

    async def _serve(self, queue: Queue) -> None:
        while not self._is_stopping:
            self._stirred.clear()
            await self._round(queue)
            if not self._running and not self._stirred.is_set():
                self._idle.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._stirred.wait()
        if self._running:
            await asyncio.wait(self._running.values())
        if self._worker is not None:
            await queue.leave(self._worker)

    async def _round(self, queue: Queue) -> None:
        now = time.monotonic()
        if self._worker is None or now >= self._beat_at:
            self._worker = await queue.beat(self._worker)
            self._beat_at = now + _HEARTBEAT_SECONDS
            if now >= self._judge_at:
                await queue.drop_silent_workers(_STALLED_SECONDS)
        woken, self._woken = self._woken, set()
        await queue.release(self._worker, keep=list(self._running))
        if woken:
            await queue.add(woken)
        for _ in range(_FETCHES_PER_ROUND):
            job = await queue.take(self._worker) if len(self._running) < _MOST_LANES else None
            if job is None or self._is_stopping:
                return
            self._begin(*job)
        self._stir()

    def _begin(self, job: int, lane: str) -> None:
        # A process that was taken for dead can be handed a lane on which it is still working.
        earlier = self._latest.get(lane)

        async def turn() -> None:
            if earlier is not None:
                await asyncio.wait([earlier])
            await self._work(lane)

        def end(task: asyncio.Task[None]) -> None:
            del self._running[job]
            if self._latest.get(lane) is task:
                del self._latest[lane]
            self._stir()

        self._idle.clear()
        self._running[job] = self._latest[lane] = asyncio.create_task(turn())
        self._running[job].add_done_callback(end)
