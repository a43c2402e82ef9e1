"""Queries on calls."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import bindparam, insert, or_, select, update

from sayso.domain.records import OPEN, Call, Terms, storable
from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import calls

_in_order = (calls.c.run_id, calls.c.step, calls.c.position)
_INSERT = Prepared(insert(calls))
_UPDATE = Prepared(
    update(calls).where(
        calls.c.id == bindparam("call"),
        calls.c.state == bindparam("old_state"),
        calls.c.revision == bindparam("old_revision"),
    )
)
_GET = Prepared(select(calls).where(calls.c.id == bindparam("call")))
_OF_RUN = Prepared(select(calls).where(calls.c.run_id == bindparam("run")).order_by(*_in_order))
_UNSETTLED = Prepared(
    select(calls).where(
        calls.c.requester == bindparam("user"), or_(*(calls.c.state == state for state in (*OPEN, "unknown")))
    )
)


class Moved(Exception):
    """The call is no longer as it was read."""


def add(tx: Tx, call: Call) -> None:
    _INSERT.run(tx.conn, **_columns(vars(call)))


def save(tx: Tx, call: Call, **changes: Any) -> None:
    """Update, on condition that the state and the revision are still those of `call`."""
    guard = {"call": call.id, "old_state": call.state, "old_revision": call.revision}
    columns = _columns(changes)
    if _UPDATE.run(tx.conn, **guard, **columns) != 1:
        raise Moved
    vars(call).update(columns, terms=changes.get("terms", call.terms))


def get(tx: Tx, call_id: str) -> Call | None:
    return next(map(_call, _GET.rows(tx.conn, call=call_id)), None)


def of_run(tx: Tx, run_id: int) -> list[Call]:
    return [_call(row) for row in _OF_RUN.rows(tx.conn, run=run_id)]


def unsettled(tx: Tx, user_id: str) -> list[Call]:
    """A person's requests that are open or of unknown outcome, oldest first."""
    found = map(_call, _UNSETTLED.rows(tx.conn, user=user_id))
    requests = [call for call in found if call.is_change or call.confirm]
    return sorted(requests, key=lambda call: (call.run_id, call.step, call.position))


def addressed_to(tx: Tx, approvers: list[str], count: int) -> list[Call]:
    """Calls that wait for any of these roles or people, oldest first."""
    waiting = calls.c.state.in_(["pending", "unknown"])
    query = select(calls).where(
        (waiting & calls.c.approvers.in_(approvers)) | (waiting & calls.c.escalated_to.in_(approvers))
    )
    query = query.order_by(calls.c.created_at, *_in_order).limit(count)
    return [_call(row) for row in tx.conn.execute(query).mappings()]


def lately_settled(tx: Tx, user_id: str, count: int) -> list[Call]:
    """A person's last requests that had a card."""
    ended = calls.c.state.in_(["done", "failed", "rejected", "expired", "withdrawn", "refused"])
    query = select(calls).where(calls.c.requester == user_id, ended, calls.c.expires_at.is_not(None))
    query = query.where(calls.c.terms.is_not(None)).order_by(calls.c.changed_at.desc()).limit(count)
    return [_call(row) for row in tx.conn.execute(query).mappings()]


def _columns(fields: dict[str, Any]) -> dict[str, Any]:
    columns = dict(fields)
    if terms := fields.get("terms"):
        columns.update(terms=terms.to_json(), approvers=terms.approvers)
    if result := fields.get("result"):
        columns["result"] = storable(result)
    return columns


def _call(row: Mapping[Any, Any]) -> Call:
    return Call(**{**row, "terms": row["terms"] and Terms.from_json(row["terms"])})
