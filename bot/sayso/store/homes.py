"""Queries on what App Home is showing to whom. Each person's Home is drawn in a lane of its own."""

from dataclasses import dataclass, field, replace

from sqlalchemy import bindparam, delete, insert, or_, select, update

from sayso.domain.records import Call
from sayso.store import lanes, tables
from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import home_readers, homes

# Slack does not say when Home is closed, so it is kept current for this long after it was last used.
_LATELY = 3600
# Long enough for the moves of one click to be drawn together.
_SETTLING = 1

_lane, _time = tables.lanes.c, bindparam("time", type_=tables.lanes.c.wake_at.type)
_readers = select(home_readers.c.lane).where(
    or_(
        *(
            home_readers.c.address == bindparam(name)
            for name in ("requester", "old", "new", "escalated", "cover")
        )
    ),
    home_readers.c.until > _time,
)
_REDRAW = Prepared(
    update(tables.lanes)
    .where(_lane.id.in_(_readers), _lane.wake_at.is_(None) | (_lane.wake_at > _time))
    .values(wake_at=_time)
)


@dataclass(frozen=True)
class Visit:
    """One person's look at App Home, with the ids of the calls that it has shown, in their order."""

    user_id: str
    used_at: float
    page: int = 0
    inbox: list[str] = field(default_factory=list)
    own: list[str] = field(default_factory=list)


def open_afresh(tx: Tx, user_id: str) -> None:
    _replace(tx, Visit(user_id, tx.now))
    lanes.wake(tx, lanes.HOME + user_id)


def use(tx: Tx, user_id: str, page: int | None = None) -> None:
    """They have clicked something in Home."""
    visit = get(tx, user_id)
    _replace(tx, replace(visit, used_at=tx.now, page=visit.page if page is None else page))
    lanes.wake(tx, lanes.HOME + user_id)


def get(tx: Tx, user_id: str) -> Visit:
    row = tx.conn.execute(select(homes).where(homes.c.user_id == user_id)).mappings().first()
    return Visit(**row) if row else Visit(user_id, tx.now)


def save(tx: Tx, visit: Visit, addresses: list[str]) -> None:
    """`addresses` are the values of `Snapshot.approvers` whose calls this Home shows."""
    _replace(tx, visit)
    reader = {"lane": lanes.HOME + visit.user_id, "until": visit.used_at + _LATELY}
    tx.conn.execute(delete(home_readers).where(home_readers.c.lane == reader["lane"]))
    tx.conn.execute(insert(home_readers), [reader | {"address": address} for address in addresses])


def redraw(tx: Tx, before: Call, call: Call) -> None:
    """Have each Home that shows this call, or should, drawn again if it has been used lately."""
    approvers = {
        "old": before.snapshot.approvers,
        "new": call.snapshot.approvers,
        "escalated": call.escalated_to,
        "cover": call.snapshot.cover or before.snapshot.cover,
    }
    _REDRAW.run(tx.conn, requester=f"@{call.requester}", **approvers, time=tx.now + _SETTLING)


def _replace(tx: Tx, visit: Visit) -> None:
    tx.conn.execute(delete(homes).where(homes.c.user_id == visit.user_id))
    tx.conn.execute(insert(homes), vars(visit))
