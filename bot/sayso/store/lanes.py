"""Queries on lanes: work that goes one piece at a time, each with a time to wake and an epoch."""

from sqlalchemy import bindparam, func, select, text, update

from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import calls, lanes, outbox, runs

# A lane's name starts with one of these, which picks its worker.
THREAD = "thread:"
PROGRAM = "program:"
OUTBOX = "outbox:"
CLICKS = "clicks:"
HOME = "home:"
AUDIENCES = "audiences:"

# A later wake-up is a deadline, which people read on a card as a time of day.
_LONGEST_PAUSE = 600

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
_IS_DUE = Prepared(select(lanes.c.id).where(_this, lanes.c.wake_at <= _time))
_SET = Prepared(update(lanes).where(_this))
_DUE = Prepared(select(lanes.c.id).where(lanes.c.wake_at <= _time).order_by(lanes.c.wake_at))


def wake(tx: Tx, lane: str) -> None:
    """Record that the lane has work. The dispatcher hears of it after the commit, or from the sweep."""
    if lane not in tx.woken:
        _WAKE.run(tx.conn, lane=lane, now=tx.now)
        tx.woken[lane] = None


def wake_later(tx: Tx, lane: str, seconds: float) -> None:
    """Leave it to the sweep, unless something wakes the lane sooner. The lane must have been woken before."""
    if lane not in tx.woken:
        _WAKE_BY.run(tx.conn, lane=lane, time=tx.now + seconds)


def claim(tx: Tx, lane: str) -> tuple[int, float] | None:
    """Raise the lane's epoch. Gives that, and the time up to which its posts have been paced."""
    return next(((row["epoch"], row["paced_to"]) for row in _CLAIM.rows(tx.conn, lane=lane)), None)


def epoch(tx: Tx, lane: str) -> int | None:
    found: int | None = _EPOCH.value(tx.conn, lane=lane)
    return found


def sleep_until(tx: Tx, lane: str, time: float | None, paced_to: float) -> None:
    _SET.run(tx.conn, lane=lane, wake_at=time, paced_to=paced_to)


def is_due(tx: Tx, lane: str) -> bool:
    return bool(_IS_DUE.rows(tx.conn, lane=lane, time=tx.now))


def due(tx: Tx) -> list[str]:
    return [row["id"] for row in _DUE.rows(tx.conn, time=tx.now)]


def next_wake(tx: Tx) -> float | None:
    """When a request will next need a worker. The watch on audiences never rests, so it does not count."""
    return tx.conn.execute(select(func.min(lanes.c.wake_at)).where(lanes.c.id != AUDIENCES)).scalar()


def catch_up_with_clock(tx: Tx, was: float) -> None:
    """The clock has stepped back from `was`. Pauses end now, since each would last as much longer."""
    for table, is_live in (
        (outbox, outbox.c.state.in_(["queued", "sending"])),
        (runs, runs.c.state == "open"),
        (calls, calls.c.state.in_(["pending", "approved"])),
    ):
        tx.conn.execute(update(table).where(is_live, table.c.retry_at.is_not(None)).values(retry_at=None))
    tx.conn.execute(update(lanes).where(lanes.c.wake_at <= was + _LONGEST_PAUSE).values(wake_at=tx.now))
