"""A worker's hold on a lane, and the loop in which it does the lane's jobs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Concatenate, Generic, ParamSpec, TypeVar

from sayso.domain.moves import Moved
from sayso.logs import log_fault
from sayso.store import lanes
from sayso.store.db import UNAVAILABLE, Database, Tx

T = TypeVar("T")
P = ParamSpec("P")
JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")


class Fenced(Exception):
    """Another worker has claimed the lane. This one must stop."""


class Lane:
    """One worker's hold on a lane. Its first write claims the lane; each later one checks the claim."""

    def __init__(self, db: Database, name: str) -> None:
        self.name = name
        self.paced_to = 0.0
        self._db = db
        self._epoch: int | None = None

    async def write(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def fenced(tx: Tx) -> T:
            if self._epoch is None and (claim := lanes.claim(tx, self.name)):
                self._epoch, self.paced_to = claim
            elif not self._holds(tx):
                raise Fenced
            return self._awake(tx, work, *args, **kwargs)

        async with self._db.workers_turn:
            return await self._db.write(fenced)

    async def write_unfenced(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Write what has happened in the world, which is true whichever worker holds the lane by now."""

        def unfenced(tx: Tx) -> T:
            return self._awake(tx, work, *args, **kwargs) if self._holds(tx) else work(tx, *args, **kwargs)

        return await self._db.write(unfenced)

    def sleep_until(self, tx: Tx, time: float | None) -> None:
        """Say, in the transaction that found nothing to do, when there will next be something."""
        lanes.sleep_until(tx, self.name, time, self.paced_to)

    def _holds(self, tx: Tx) -> bool:
        return self._epoch is not None and lanes.epoch(tx, self.name) == self._epoch

    def _awake(
        self, tx: Tx, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        # The lane needs no wake-up: this worker will look at it again before it sleeps.
        tx.woken[self.name] = None
        result = work(tx, *args, **kwargs)
        del tx.woken[self.name]
        return result


class JobLoop(ABC, Generic[JobT, ResultT]):
    """Find a job in the rows, do it outside any transaction, save its result, and look again.

    Jobs and results are plain data, so starting and resuming after a crash are the same code.
    """

    @abstractmethod
    def next_job(self, tx: Tx, lane: Lane) -> JobT | None:
        """With nothing to do, put the lane to sleep and return None."""

    @abstractmethod
    async def perform(self, lane: Lane, job: JobT) -> ResultT: ...

    @abstractmethod
    def save(self, tx: Tx, job: JobT, result: ResultT) -> None: ...

    @abstractmethod
    def abandon(self, tx: Tx, job: JobT, error: Exception) -> None:
        """After a fault of our own, which would only happen again: end what the job was for."""

    async def work(self, lane: Lane) -> None:
        job = await lane.write(self.next_job, lane)
        while job is not None:
            try:
                job = await lane.write(self._save_and_look, lane, job, await self.perform(lane, job))
            except Moved:
                # A person withdrew or edited the call meanwhile, so the rows are read again.
                job = await lane.write(self.next_job, lane)
            except (Fenced, *UNAVAILABLE):
                raise
            except Exception as error:
                log_fault("A step failed", error)
                assert job is not None
                await lane.write(self.abandon, job, error)
                job = await lane.write(self.next_job, lane)

    def _save_and_look(self, tx: Tx, lane: Lane, job: JobT, result: ResultT) -> JobT | None:
        self.save(tx, job, result)
        return self.next_job(tx, lane)
