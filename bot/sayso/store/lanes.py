"""Lanes: work that goes one piece at a time, and the epoch that keeps a stale worker out."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import bindparam, func, select, text, update

from sayso.store.db import Database, Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import lanes

T = TypeVar("T")
# What a job leaves to be written, in the transaction that also finds the next job.
Save = Callable[[Tx], None] | None

THREAD = "thread:"
OUTBOX = "outbox:"

_this = lanes.c.id == bindparam("lane")
_time = bindparam("time", type_=lanes.c.wake_at.type)
_WAKE = Prepared(
    text(
        "INSERT INTO lanes (id, epoch, wake_at, paced_to) VALUES (:lane, 0, :now, 0)"
        " ON CONFLICT (id) DO UPDATE SET wake_at = :now"
    )
)
_WAKE_BY = Prepared(
    update(lanes).where(_this, lanes.c.wake_at.is_(None) | (lanes.c.wake_at > _time)).values(wake_at=_time)
)
_CLAIM = Prepared(
    update(lanes).where(_this).values(epoch=lanes.c.epoch + 1).returning(lanes.c.epoch, lanes.c.paced_to)
)
_EPOCH = Prepared(select(lanes.c.epoch).where(_this))
_SET = Prepared(update(lanes).where(_this))
_DUE = Prepared(select(lanes.c.id).where(lanes.c.wake_at <= _time).order_by(lanes.c.wake_at))


class Fenced(Exception):
    """Another worker has claimed the lane. This one must stop."""


def wake(tx: Tx, lane: str) -> None:
    """Record that the lane has work. The dispatcher hears of it after the commit, or from the sweep."""
    if lane not in tx.woken:
        _WAKE.run(tx.conn, lane=lane, now=tx.now)
        tx.woken[lane] = None


def wake_later(tx: Tx, lane: str, seconds: float) -> None:
    """Leave it to the sweep, unless something wakes the lane sooner. The lane must have been woken before."""
    if lane not in tx.woken:
        _WAKE_BY.run(tx.conn, lane=lane, time=tx.now + seconds)


def due(tx: Tx) -> list[str]:
    return [row["id"] for row in _DUE.rows(tx.conn, time=tx.now)]


def next_wake(tx: Tx) -> float | None:
    return tx.conn.execute(select(func.min(lanes.c.wake_at))).scalar()


class Lane:
    """One worker's hold on a lane. Its first write claims the lane; each later one checks the claim."""

    def __init__(self, db: Database, name: str) -> None:
        self.name = name
        self.paced_to = 0.0
        self._db = db
        self._epoch: int | None = None

    async def write(self, work: Callable[[Tx], T]) -> T:
        def fenced(tx: Tx) -> T:
            if self._epoch is None:
                claims = _CLAIM.rows(tx.conn, lane=self.name)
                if not claims:
                    raise Fenced
                self._epoch, self.paced_to = claims[0]["epoch"], claims[0]["paced_to"]
            elif not self._holds(tx):
                raise Fenced
            return self._awake(tx, work)

        async with self._db.workers_turn:
            return await self._db.write(fenced)

    async def testify(self, work: Callable[[Tx], T]) -> T:
        """Write what has happened in the world, which is true whichever worker holds the lane by now."""
        return await self._db.write(lambda tx: self._awake(tx, work) if self._holds(tx) else work(tx))

    def rest(self, tx: Tx, until: float | None) -> None:
        """Say, in the transaction that found nothing to do, when there will next be something."""
        _SET.run(tx.conn, lane=self.name, wake_at=until, paced_to=self.paced_to)

    def _holds(self, tx: Tx) -> bool:
        return bool(_EPOCH.value(tx.conn, lane=self.name) == self._epoch)

    def _awake(self, tx: Tx, work: Callable[[Tx], T]) -> T:
        # The lane needs no wake-up: this worker will look at it again before it rests.
        tx.woken[self.name] = None
        result = work(tx)
        del tx.woken[self.name]
        return result
