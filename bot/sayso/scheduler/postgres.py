"""Sharing lanes between processes, through Procrastinate: one lock for each lane.

Any job may be dropped, since the sweep asks again. Procrastinate's worker stops when the database goes
away, so it is restarted, and a lane's work is a task of its own, which goes on meanwhile.
"""

import asyncio
import logging
import threading
import time
from contextlib import suppress

from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.jobs import Job
from tenacity import AsyncRetrying, RetryCallState, wait_fixed

from sayso.domain.errors import SetupError
from sayso.logs import log, log_fault
from sayso.scheduler.dispatch import Work
from sayso.scheduler.job_queue import QUEUE_ERRORS, TASK, Queue, install, new_pool, stand_in
from sayso.store import lanes
from sayso.store.db import Database
from sayso.threads import current_lane, tool_steps

# A process that is silent for this long loses its lanes to the others.
_STALLED_SECONDS = 10
_HEARTBEAT_SECONDS = 2
# A whole channel waits for its delivery, so a process that a tool has blocked gives that up sooner.
_BLOCKED_SECONDS = 1
# A new job is announced, but a released lock is not.
_POLL_SECONDS = 0.5
_MOST_LANES = 1000
_GOODBYE_SECONDS = 2

# It reports a lost connection as several errors, where one warning of ours will do.
logging.getLogger("procrastinate").setLevel(logging.CRITICAL)


class PostgresDispatcher:
    def __init__(self, db: Database) -> None:
        self._url = db.url
        self._app = App(connector=PsycopgConnector())
        self._app.job_manager = self._queue = Queue(self._app.connector)
        self._app.task(name=TASK, pass_context=True)(self._take)
        self._woken: set[str] = set()
        self._running: dict[str, asyncio.Task[None]] = {}
        self._held: list[Job] = []
        self._stirred = asyncio.Event()
        self._is_stopping = False
        self._stopped = threading.Event()
        self._beat_at = self._judge_at = 0.0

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
        self._pool = new_pool(self._url)
        await self._pool.open()
        await self._app.open_async(self._pool)
        retrying = AsyncRetrying(
            wait=wait_fixed(_POLL_SECONDS),
            before_sleep=self._note_fault,
            stop=lambda _: self._is_stopping and not self._running,
        )
        self._worker = asyncio.create_task(retrying.wraps(self._run_worker)())
        self._tender = asyncio.create_task(retrying.wraps(self._tend)())
        threading.Thread(target=self._watch_loop, args=[threading.get_ident()], daemon=True).start()

    def wake(self, lane: str) -> None:
        self._woken.add(lane)
        self._stirred.set()

    async def stop(self, patience: float) -> None:
        self._is_stopping = True
        self._stirred.set()
        await asyncio.wait([self._tender], timeout=patience)
        self._stopped.set()
        # The worker goes first, so that no work begins after the rest has been cancelled.
        for task in (self._worker, self._tender):
            task.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_SECONDS):
                await asyncio.gather(self._worker, self._tender, return_exceptions=True)
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)
        with suppress(TimeoutError, *QUEUE_ERRORS):
            await asyncio.wait_for(self._release(), _GOODBYE_SECONDS)
        await self._pool.close(timeout=1)

    async def _run_worker(self) -> None:
        await self._app.run_worker_async(
            concurrency=_MOST_LANES,
            fetch_job_polling_interval=_POLL_SECONDS,
            update_heartbeat_interval=_HEARTBEAT_SECONDS,
            # A worker prunes others as it starts, which is just when an outage has kept them all silent.
            stalled_worker_timeout=86400,
            shutdown_graceful_timeout=0,
            install_signal_handlers=False,
        )
        raise ConnectionError("It returns only when its heartbeat or its listener has failed")

    async def _take(self, context: JobContext) -> None:
        lane = str(context.job.lock)
        self._held.append(context.job)
        if lane in self._running:
            # A process that was taken for dead can be handed a lane on which it is still working.
            self.wake(lane)
        else:
            current_lane.set(lane)
            self._running[lane] = asyncio.ensure_future(self._work(lane))
            self._running[lane].add_done_callback(lambda _: self._end(lane))
        # Unlike a plain await, this leaves the work running when the worker cancels the job.
        await asyncio.wait([self._running[lane]])

    def _end(self, lane: str) -> None:
        del self._running[lane]
        self._stirred.set()

    async def _tend(self) -> None:
        """Add and release jobs. Returns when a stop finds nothing more to do."""
        while True:
            self._stirred.clear()
            await self._beat()
            # A lane that is running here waits, so that its next job is announced when its lock is free.
            woken = self._woken - self._running.keys()
            self._woken -= woken
            if woken:
                # A turn that is yet to begin, or begins meanwhile, answers the wake-up.
                woken = woken - await self._queue.lanes("todo") - self._running.keys()
            await self._release()
            if woken:
                await self._queue.add(woken)
            if self._is_stopping:
                free = await self._queue.lanes("todo") - await self._queue.lanes("doing")
                if not (free or self._held or self._woken):
                    return
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    await self._stirred.wait()

    async def _release(self) -> None:
        for job in [job for job in self._held if job.lock not in self._running]:
            await self._queue.release(job)
            self._held.remove(job)

    async def _beat(self) -> None:
        if time.monotonic() < self._beat_at:
            return
        self._beat_at = time.monotonic() + _HEARTBEAT_SECONDS
        # The worker that took a job may have stopped since.
        for worker in {job.worker_id for job in self._held if job.worker_id}:
            await self._queue.update_heartbeat(worker)
        if time.monotonic() >= self._judge_at:
            for job in await self._queue.get_stalled_jobs(seconds_since_heartbeat=_STALLED_SECONDS):
                await self._queue.release(job)

    def _watch_loop(self, loop_thread: int) -> None:
        """On a thread of its own, since it acts while a tool blocks the event loop."""
        while not self._stopped.wait(_HEARTBEAT_SECONDS):
            if step := tool_steps.get(loop_thread):
                with suppress(*QUEUE_ERRORS):
                    self._stand_in(*step)

    def _stand_in(self, blocked_at: float, culprit: str | None) -> None:
        seconds = time.monotonic() - blocked_at

        def gives_up(lane: str) -> bool:
            # Whoever took the culprit's lane might enter the tool again, and be blocked in turn.
            patience = _BLOCKED_SECONDS if lane.startswith(lanes.OUTBOX) else _STALLED_SECONDS
            return lane != culprit and seconds > patience

        workers = {job.worker_id for job in self._held.copy() if job.worker_id}
        asyncio.run(stand_in(self._url, workers, gives_up))

    def _note_fault(self, attempt: RetryCallState) -> None:
        error = attempt.outcome and attempt.outcome.exception()
        if isinstance(error, (ConnectionError, *QUEUE_ERRORS)):
            log.warning("The job queue is not answering: %s", type(error).__name__)
        elif error:
            log_fault("The job queue was interrupted", error)
        # The others could not send heartbeats either. Give them time before judging them dead.
        self._judge_at = time.monotonic() + _STALLED_SECONDS
