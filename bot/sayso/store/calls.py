"""Queries on calls."""

from typing import Any

from sqlalchemy import Row, and_, bindparam, insert, or_, select, update

from sayso.store.db import Tx
from sayso.store.records import OPEN, Call, Terms, storable
from sayso.store.tables import calls, runs

_INSERT = insert(calls)
_UPDATE = update(calls).where(
    calls.c.id == bindparam("call"),
    calls.c.state == bindparam("old_state"),
    calls.c.revision == bindparam("old_revision"),
)
_GET = select(calls).where(calls.c.id == bindparam("call"))
_IN_ORDER = (calls.c.run_id, calls.c.step, calls.c.position)
_OF_RUN = select(calls).where(calls.c.run_id == bindparam("run")).order_by(*_IN_ORDER)
_OF_LANE = (
    select(calls)
    .join(runs)
    .where(runs.c.lane == bindparam("lane"), runs.c.state == "open")
    .order_by(*_IN_ORDER)
)
_UNSETTLED = select(calls).where(
    calls.c.requester == bindparam("user"), calls.c.state.in_([*OPEN, "unknown"])
)


class Moved(Exception):
    """The call is no longer as it was read."""


def add(tx: Tx, call: Call) -> None:
    tx.conn.execute(_INSERT, _columns(vars(call)))


def save(tx: Tx, call: Call, **changes: Any) -> None:
    """Update, on condition that the state and the revision are still those of `call`."""
    guard = {"call": call.id, "old_state": call.state, "old_revision": call.revision}
    if tx.conn.execute(_UPDATE, guard | _columns(changes)).rowcount != 1:
        raise Moved
    vars(call).update(changes)


def get(tx: Tx, call_id: str) -> Call | None:
    row = tx.conn.execute(_GET, {"call": call_id}).first()
    return _call(row) if row else None


def of_run(tx: Tx, run_id: int) -> list[Call]:
    return [_call(row) for row in tx.conn.execute(_OF_RUN, {"run": run_id})]


def of_open_runs(tx: Tx, lane: str) -> list[Call]:
    return [_call(row) for row in tx.conn.execute(_OF_LANE, {"lane": lane})]


def unsettled(tx: Tx, user_id: str) -> list[Call]:
    """A person's requests that are open or of unknown outcome, oldest first."""
    found = [_call(row) for row in tx.conn.execute(_UNSETTLED, {"user": user_id})]
    requests = [call for call in found if call.is_change or call.confirm]
    return sorted(requests, key=lambda call: (call.run_id, call.step, call.position))


def addressed_to(tx: Tx, approvers: list[str], count: int) -> list[Call]:
    """Calls that wait for any of these roles or people, oldest first."""
    waiting = calls.c.state.in_(["pending", "unknown"])
    query = select(calls).where(
        or_(
            and_(waiting, calls.c.approvers.in_(approvers)),
            and_(waiting, calls.c.escalated_to.in_(approvers)),
        )
    )
    return [
        _call(row) for row in tx.conn.execute(query.order_by(calls.c.created_at, *_IN_ORDER).limit(count))
    ]


def lately_settled(tx: Tx, user_id: str, count: int) -> list[Call]:
    """A person's last requests that had a card."""
    ended = calls.c.state.in_(["done", "failed", "rejected", "expired", "withdrawn", "refused"])
    query = select(calls).where(calls.c.requester == user_id, ended, calls.c.expires_at.is_not(None))
    query = query.where(calls.c.terms.is_not(None))
    return [_call(row) for row in tx.conn.execute(query.order_by(calls.c.changed_at.desc()).limit(count))]


def _columns(fields: dict[str, Any]) -> dict[str, Any]:
    columns = dict(fields)
    if terms := fields.get("terms"):
        columns.update(terms=terms.to_json(), approvers=terms.approvers)
    if result := fields.get("result"):
        columns["result"] = storable(result)
    return columns


def _call(row: Row[Any]) -> Call:
    fields = row._asdict()
    return Call(**{**fields, "terms": fields["terms"] and Terms.from_json(fields["terms"])})
