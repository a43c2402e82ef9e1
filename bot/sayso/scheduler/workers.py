"""Running lanes, and the one sweep that finds timers, interrupted work and lost wake-ups."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from sqlalchemy.exc import SQLAlchemyError

from sayso.logs import log, log_fault
from sayso.scheduler.dispatch import Dispatcher
from sayso.scheduler.lane import Fenced, JobWorker, Lane
from sayso.store import audit, lanes, retention
from sayso.store.db import Database, Tx

_SWEEP_SECONDS = 0.5
_ERASE_SECONDS = 3600


class Workers:
    """Hands each lane that is due to the worker for its kind."""

    def __init__(
        self,
        db: Database,
        dispatcher: Dispatcher,
        handlers: Mapping[str, Callable[[Lane], Awaitable[None]]],
        keep_for: float | None,
        erase: Callable[[Tx, float], list[int]],
    ) -> None:
        """`handlers` go by the prefix of a lane's name. `keep_for` is the retention period, and
        `erase` applies it to the tables of packs.
        """
        self._db = db
        self._dispatcher = dispatcher
        self._handlers = handlers
        self._keep_for = keep_for
        self._erase = erase
        self._erase_at = self._swept_at = 0.0
        self._working: list[str] = []
        self._held: dict[str, Lane] = {}
        """The lanes that are being worked on, or have been handed a job. Two threads add to it."""
        self._turn_ended = asyncio.Event()

    async def start(self) -> None:
        self._swept_at = await self._db.read(lambda tx: audit.last_time(tx.conn))
        await self._dispatcher.start(self._work)
        self._db.on_wake = self._dispatcher.wake
        # With several processes, it is for the dispatcher to say which of them works on a lane.
        if self._db.is_sqlite:
            self._db.last_rider = self._hand_over
        self._sweeper = asyncio.create_task(self._keep_sweeping())

    async def stop(self, patience: float) -> None:
        self._sweeper.cancel()
        await asyncio.gather(self._sweeper, return_exceptions=True)
        await self._dispatcher.stop(patience)

    async def drain(self) -> None:
        while True:
            self._turn_ended.clear()
            is_busy = bool(self._working) or await self._sweep() or bool(self._working)
            if is_busy:
                await self._turn_ended.wait()
            elif not self._turn_ended.is_set():
                return

    async def _work(self, name: str) -> None:
        self._working.append(name)
        lane, work = self._held.setdefault(name, Lane(self._db, name)), self._handler(name)
        try:
            # The turn before this one may have done what the lane was woken for.
            if self._db.is_sqlite and not lane.handed and not await self._db.peek(lanes.is_due, name):
                return
            # A lane outlasts the pack or the policy that it was for.
            await (work(lane) if work else lane.write(lane.sleep_until, None))
        except Fenced:
            log.warning("Another worker has taken over a lane")
        except Exception as error:
            # The lane is still due, so the sweep brings it back.
            log_fault("Work on a lane was interrupted", error)
        finally:
            del self._held[name]
            self._working.remove(name)
            self._turn_ended.set()

    def _handler(self, name: str) -> Callable[[Lane], Awaitable[None]] | None:
        return self._handlers.get(name[: name.index(":") + 1])

    def _hand_over(self, tx: Tx) -> None:
        """Take the first job of each idle lane that this transaction has woken, or that its jobs wake.

        The lane stays due, so a job that is lost on its way to the worker is found again, as after a crash.
        """
        seen: dict[str, None] = {}
        while name := next((name for name in tx.woken if name not in seen), None):
            lane, worker = Lane(self._db, name), self._handler(name)
            if isinstance(worker, JobWorker) and name not in self._held:
                if worker.take_ahead(tx, lane) is None:
                    continue
                tx.once_committed.append(partial(self._held.setdefault, name, lane))
            seen[name] = tx.woken[name] = None

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self._sweep()
            except SQLAlchemyError as error:
                log.warning("The database is not answering: %s", type(error).__name__)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _sweep(self) -> bool:
        """Wake every lane that is due. True if there was one."""
        keep_for, now = self._keep_for, self._db.clock.now()
        if now < self._swept_at - _SWEEP_SECONDS:
            await self._db.write(lanes.catch_up_with_clock, self._swept_at)
        self._swept_at = now
        if keep_for and self._erase_at <= self._db.clock.now():
            kept = await self._db.write(self._erase, now - keep_for)
            erased = await self._db.write(lambda tx: retention.erase_some(tx, tx.now - keep_for, kept))
            self._erase_at = 0 if erased else self._db.clock.now() + _ERASE_SECONDS
        due = await self._db.read(lanes.due)
        for name in set(due).difference(self._working):
            self._dispatcher.wake(name)
        return bool(due)
