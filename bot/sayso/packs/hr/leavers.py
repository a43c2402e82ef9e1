"""Exits that the HR system has, and that wait for approval here.

The record stays as it is meanwhile, but rights end with the last day. Rights that are withheld by mistake can
be given back, and what a leaver has seen or approved cannot be taken back.
"""

from collections.abc import Container, Mapping
from datetime import date

from sqlalchemy import bindparam, delete, func, insert, select

from sayso.packs.hr import overlay
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.tables import leavers
from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import calls

_WITH_CALLS = select(leavers).outerjoin(calls, calls.c.id == leavers.c.call_id)
_state = func.coalesce(calls.c.state, "unasked")
_SUSPENDED = Prepared(
    _WITH_CALLS.where(leavers.c.person_id == bindparam("id"), leavers.c.last_day < overlay.TODAY).where(
        _state != "rejected", _state != "refused", _state != "withdrawn"
    )
)


def is_suspended(tx: Tx, policy: HrPolicy, person_id: str, today: date) -> bool:
    # With no source, no sync would ever end it.
    return bool(policy.source and _SUSPENDED.rows(tx.conn, id=person_id, today=today))


def replace(tx: Tx, last_days: Mapping[str, date], asked: Mapping[str, str]) -> None:
    """With all that a sync has found. `asked` has each person's request. Without one, a rejection stands."""
    rejected = {
        row.person_id: row.call_id
        for row in tx.conn.execute(_WITH_CALLS.where(_state == "rejected"))
        if last_days.get(row.person_id) == row.last_day
    }
    tx.conn.execute(delete(leavers))
    _insert(tx, last_days, rejected | dict(asked))


def add(tx: Tx, last_days: Mapping[str, date], call_id: str) -> None:
    """For a sync that a person asks for. Taking that back leaves what the schedule has found."""
    tx.conn.execute(delete(leavers).where(leavers.c.call_id == call_id))
    _insert(tx, last_days, dict.fromkeys(last_days, call_id))


def keep_only(tx: Tx, person_ids: Container[str]) -> None:
    """After a sync. The other exits are now on record, or the HR system no longer has them."""
    for person_id in tx.conn.scalars(select(leavers.c.person_id)).all():
        if person_id not in person_ids:
            tx.conn.execute(delete(leavers).where(leavers.c.person_id == person_id))


def _insert(tx: Tx, last_days: Mapping[str, date], asked: Mapping[str, str]) -> None:
    rows = [
        {"person_id": id_, "last_day": day, "call_id": asked.get(id_, "")} for id_, day in last_days.items()
    ]
    if rows:
        tx.conn.execute(insert(leavers), rows)
