"""A worker's hold on a lane, and the worker that goes from job to job."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from sayso.store import lanes
from sayso.store.db import Database, Tx

T = TypeVar("T")
P = ParamSpec("P")


class Fenced(Exception):
    """Another worker has claimed the lane. This one must stop."""


class Lane:
    """One worker's hold on a lane. Its first write claims the lane; each later one checks the claim."""

    def __init__(self, db: Database, name: str) -> None:
        self.name = name
        self.paced_to = 0.0
        self.handed: list[Any] = []
        """The job, or the None, that a transaction has taken ahead for its `JobWorker`."""
        self.look_ahead: Callable[[Tx], object] = lambda tx: None
        """Takes that job. It rides on a write after which its worker has nothing more to save."""
        self._db = db
        self._epoch: int | None = None

    async def write(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._db.workers_turn:
            return await self._db.write(self.fenced, work, *args, **kwargs)

    async def write_unfenced(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Write what has happened in the world, which is true whichever worker holds the lane by now."""

        def unfenced(tx: Tx) -> T:
            if not self._holds(tx):
                return work(tx, *args, **kwargs)
            tx.riders.append(self.look_ahead)
            return self._awake(tx, work, *args, **kwargs)

        return await self._db.write(unfenced)

    def fenced(
        self, tx: Tx, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        if self._epoch is None and (claim := lanes.claim(tx, self.name)):
            epoch, self.paced_to = claim
            tx.once_committed.append(lambda: setattr(self, "_epoch", epoch))
        elif not self._holds(tx):
            raise Fenced
        return self._awake(tx, work, *args, **kwargs)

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


class JobWorker(ABC, Generic[T]):
    """Takes a job from the rows, does it outside any transaction, and takes the next as it saves that."""

    @abstractmethod
    def take(self, tx: Tx, lane: Lane) -> T | None:
        """With nothing to do, it puts the lane to sleep."""

    @abstractmethod
    async def do(self, lane: Lane, job: T) -> T | None:
        """Gives the next job."""

    async def __call__(self, lane: Lane) -> None:
        lane.look_ahead = lambda tx: self.take_ahead(tx, lane)
        job = await self.next_job(lane)
        while job is not None:
            job = await self.do(lane, job)

    async def next_job(self, lane: Lane) -> T | None:
        return lane.handed.pop() if lane.handed else await lane.write(self.take, lane)

    def take_ahead(self, tx: Tx, lane: Lane) -> T | None:
        """In a transaction that is made for something else. The job counts only once that has committed."""
        job = lane.fenced(tx, self.take, lane)
        tx.once_committed.append(lambda: lane.handed.append(job))
        return job
