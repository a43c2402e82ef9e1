"""The list of syncs, and telling HR when they stop or start working."""

from datetime import datetime, tzinfo
from typing import Any

from sqlalchemy import delete, insert, select, update

from sayso.domain.errors import SetupError, ToolError
from sayso.domain.notice import Notice
from sayso.domain.records import ROLE, Place
from sayso.hr.sources.base import SourceError
from sayso.hr.tables import syncs
from sayso.logs import log_fault
from sayso.store import calls, outbox
from sayso.store.db import Tx

_KEPT = 1000
_LATEST_FIRST = select(syncs).order_by(syncs.c.id.desc())
_ENDINGS = {
    "running": "has not finished",
    "done": "done",
    "failed": "failed, and the last good data stays in force",
    "held": "held for HR's approval",
    "stale": "not applied",
}


def begin(tx: Tx, by: str, call_id: str | None = None) -> int:
    row = {"started_at": tx.now, "started_by": by, "state": "running", "call_id": call_id, "steps": 0}
    sync_id: int = tx.conn.execute(insert(syncs).values(row).returning(syncs.c.id)).scalar_one()
    tx.conn.execute(delete(syncs).where(syncs.c.id <= sync_id - _KEPT))
    return sync_id


def end(tx: Tx, /, sync_id: int, state: str, summary: str, **more: Any) -> None:
    """HR hears of the first failure and of the recovery, and of no failure between them."""
    before = tx.conn.scalar(
        _LATEST_FIRST.with_only_columns(syncs.c.state).where(syncs.c.state.in_(["done", "failed"]))
    )
    tx.conn.execute(update(syncs).where(syncs.c.id == sync_id).values(state=state, summary=summary, **more))
    tx.audit("synced", call_id=more.get("call_id"), values={"state": state, "summary": summary})
    if state == "failed" and before != "failed":
        tell_hr(tx, Notice("sync.failed", cause=summary))
    elif state == "done" and before == "failed":
        tell_hr(tx, Notice("sync.recovered"))


def cause_of(error: Exception) -> str:
    """Only the text of these errors is known to hold no secret."""
    if isinstance(error, SourceError | SetupError | ToolError):
        return str(error)
    log_fault("Work with the HR system failed", error)
    return "Sayso hit an unexpected error, which is in its log."


def tell_hr(tx: Tx, notice: Notice) -> None:
    outbox.queue(tx, "note", Place(f"{ROLE}hr", True), notice)


def latest(tx: Tx) -> Any:
    return tx.conn.execute(_LATEST_FIRST.limit(1)).first()


def last_sizes(tx: Tx) -> dict[str, Any]:
    last = tx.conn.execute(_LATEST_FIRST.where(syncs.c.sizes.is_not(None)).limit(1)).first()
    return last.sizes if last else {}


def lines(tx: Tx, zone: tzinfo | None, count: int) -> list[str]:
    """The last few, and the last that had an approval, which an hourly schedule would soon push out."""
    approved = _LATEST_FIRST.where(syncs.c.call_id.is_not(None)).limit(2)
    rows = {row.id: row for query in (_LATEST_FIRST.limit(count), approved) for row in tx.conn.execute(query)}
    found = []
    for row in rows.values():
        call = calls.get(tx, row.call_id) if row.call_id else None
        who = (
            f", approved by {' and '.join(f'<@{voter}>' for voter in call.votes)}"
            if call and call.votes
            else ""
        )
        when = f"{datetime.fromtimestamp(row.started_at, zone):%Y-%m-%d %H:%M}"
        found.append(
            f"{when}, started by {row.started_by}{who}: {_ENDINGS[row.state]}. {row.summary or ''}".strip()
        )
    return found
