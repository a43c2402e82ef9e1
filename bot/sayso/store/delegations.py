"""Queries on who may decide in whose place."""

from sqlalchemy import bindparam, delete, insert, select

from sayso.store import lanes
from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import delegations

_IN_FORCE = Prepared(
    select(delegations).where(delegations.c.until > bindparam("now")).order_by(delegations.c.giver)
)


def in_force(tx: Tx) -> dict[str, str]:
    """Each delegate, by the person whom they stand in for."""
    return {row["giver"]: row["delegate"] for row in _IN_FORCE.rows(tx.conn, now=tx.now)}


def replace(tx: Tx, giver: str, delegate: str | None, until: float) -> bool:
    """False if that was so already."""
    gone = delete(delegations).where(delegations.c.giver == giver).returning(*delegations.c)
    old = tx.conn.execute(gone).first()
    if delegate:
        tx.conn.execute(insert(delegations).values(giver=giver, delegate=delegate, until=until))
    lanes.wake(tx, lanes.AUDIENCES)
    return old != (giver, delegate, until)
