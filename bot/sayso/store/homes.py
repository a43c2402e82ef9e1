"""Queries on what App Home is showing to whom."""

from dataclasses import dataclass, field

from sqlalchemy import delete, insert, select

from sayso.store.db import Tx
from sayso.store.tables import homes


@dataclass(frozen=True)
class Visit:
    """One person's look at App Home, with the ids of the calls that it has shown, in their order."""

    user_id: str
    opened_at: float
    page: int = 0
    inbox: list[str] = field(default_factory=list)
    own: list[str] = field(default_factory=list)


def get(tx: Tx, user_id: str) -> Visit | None:
    row = tx.conn.execute(select(homes).where(homes.c.user_id == user_id)).mappings().first()
    return Visit(**row) if row else None


def save(tx: Tx, visit: Visit) -> None:
    tx.conn.execute(delete(homes).where(homes.c.user_id == visit.user_id))
    tx.conn.execute(insert(homes), vars(visit))
