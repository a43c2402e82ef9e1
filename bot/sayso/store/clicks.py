"""Queries on clicks that are kept until their makers can be looked up. Each call's have a lane."""

from dataclasses import asdict

from sqlalchemy import bindparam, delete, insert, select

from sayso.domain.records import Click, Place
from sayso.store import lanes
from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import clicks

_FIRST = Prepared(select(clicks).where(clicks.c.call_id == bindparam("call")).order_by(clicks.c.id).limit(1))


def keep(tx: Tx, click: Click) -> None:
    tx.conn.execute(insert(clicks), {"call_id": click.call_id, "data": asdict(click)})
    lanes.wake(tx, lanes.CLICKS + click.call_id)


def first(tx: Tx, call_id: str) -> tuple[int, Click] | None:
    """The oldest that is kept for this call, with its number."""
    for row in _FIRST.rows(tx.conn, call=call_id):
        return row["id"], Click(**row["data"] | {"place": Place(**row["data"]["place"])})
    return None


def remove(tx: Tx, number: int) -> None:
    tx.conn.execute(delete(clicks).where(clicks.c.id == number))
