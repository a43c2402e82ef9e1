"""Lanes: work that goes one piece at a time, and the epoch that keeps a stale worker out."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import bindparam, func, select, text, update

from sayso.store.db import Database, Tx
from sayso.store.tables import lanes

T = TypeVar("T")

THREAD = "thread:"
OUTBOX = "outbox:"

_THIS = lanes.c.id == bindparam("lane")
_WAKE = text(
    "INSERT INTO lanes (id, epoch, wake_at, paced_to) VALUES (:lane, 0, :now, 0)"
    " ON CONFLICT (id) DO UPDATE SET wake_at = :now"
)
_CLAIM = update(lanes).where(_THIS).values(epoch=lanes.c.epoch + 1).returning(lanes.c.epoch, lanes.c.paced_to)
_EPOCH = select(lanes.c.epoch).where(_THIS)
_SET = update(lanes).where(_THIS)
_WAKE_BY = _SET.where(lanes.c.wake_at.is_(None) | (lanes.c.wake_at > bindparam("time"))).values(
    wake_at=bindparam("time")
)
_DUE = select(lanes.c.id).where(lanes.c.wake_at <= bindparam("now")).order_by(lanes.c.wake_at)


class Fenced(Exception):
    """Another worker has claimed the lane. This one must stop."""


def wake(tx: Tx, lane: str) -> None:
    """Record that the lane has work. The dispatcher hears of it after the commit, or from the sweep."""
    if lane not in tx.woken:
        tx.conn.execute(_WAKE, {"lane": lane, "now": tx.now})
        tx.woken[lane] = None


def wake_later(tx: Tx, lane: str, seconds: float) -> None:
    """Leave it to the sweep, unless something wakes the lane sooner. The lane must have been woken before."""
    if lane not in tx.woken:
        tx.conn.execute(_WAKE_BY, {"lane": lane, "time": tx.now + seconds})


def due(tx: Tx) -> list[str]:
    return list(tx.conn.scalars(_DUE, {"now": tx.now}))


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
                claim = tx.conn.execute(_CLAIM, {"lane": self.name}).first()
                if claim is None:
                    raise Fenced
                self._epoch, self.paced_to = claim
            elif tx.conn.scalar(_EPOCH, {"lane": self.name}) != self._epoch:
                raise Fenced
            # This worker is awake already.
            tx.woken[self.name] = None
            result = work(tx)
            del tx.woken[self.name]
            return result

        return await self._db.write(fenced)

    def rest(self, tx: Tx, until: float | None) -> None:
        """Say, in the transaction that found nothing to do, when there will next be something."""
        tx.conn.execute(_SET, {"lane": self.name, "wake_at": until, "paced_to": self.paced_to})
