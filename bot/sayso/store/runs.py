"""Queries on runs, their transcripts and their token use."""

from typing import Any

from sqlalchemy import bindparam, func, insert, select, text, update

from sayso.store.db import Tx
from sayso.store.records import Run
from sayso.store.tables import runs, steps, usage

_INSERT = insert(runs).returning(runs.c.id)
_UPDATE = update(runs).where(runs.c.id == bindparam("run"))
_GET = select(runs).where(runs.c.id == bindparam("run"))
_AT = select(runs.c.id).where(runs.c.channel == bindparam("channel"), runs.c.ts == bindparam("ts"))
_OPEN = select(runs).where(runs.c.lane == bindparam("lane"), runs.c.state == "open").order_by(runs.c.id)
_COUNT = select(func.count()).where(
    runs.c.user_id == bindparam("user"), runs.c.created_at > bindparam("since"), runs.c.state != "refused"
)
_ADD_STEP = insert(steps)
_STEPS = select(steps.c.data).where(steps.c.run_id == bindparam("run")).order_by(steps.c.number)
_SPEND = text(
    "INSERT INTO usage (day, tokens) VALUES (:day, :tokens)"
    " ON CONFLICT (day) DO UPDATE SET tokens = usage.tokens + :tokens"
)
_SPENT = select(usage.c.tokens).where(usage.c.day == bindparam("day"))


def add(tx: Tx, run: Run) -> None:
    run.id = tx.conn.execute(_INSERT, {k: v for k, v in vars(run).items() if k != "id"}).scalar_one()


def save(tx: Tx, run: Run, **changes: Any) -> None:
    tx.conn.execute(_UPDATE, {"run": run.id, **changes})
    vars(run).update(changes)


def get(tx: Tx, run_id: int) -> Run:
    return Run(**tx.conn.execute(_GET, {"run": run_id}).one()._asdict())


def id_at(tx: Tx, channel: str, ts: str) -> int | None:
    return tx.conn.execute(_AT, {"channel": channel, "ts": ts}).scalar()


def open_in(tx: Tx, lane: str) -> list[Run]:
    return [Run(**row._asdict()) for row in tx.conn.execute(_OPEN, {"lane": lane})]


def count_since(tx: Tx, user_id: str, since: float) -> int:
    return tx.conn.execute(_COUNT, {"user": user_id, "since": since}).scalar_one()


def add_step(tx: Tx, run: Run, number: int, data: dict[str, Any], seconds: float = 0) -> None:
    row = {"run_id": run.id, "number": number, "data": data, "seconds": seconds, "at": tx.now}
    tx.conn.execute(_ADD_STEP, row)


def transcript(tx: Tx, run: Run) -> list[dict[str, Any]]:
    """The opening, then each reply of the model. Empty before the first step."""
    return list(tx.conn.scalars(_STEPS, {"run": run.id})) if run.steps else []


def spend(tx: Tx, tokens: int) -> None:
    tx.conn.execute(_SPEND, {"day": int(tx.now // 86400), "tokens": tokens})


def spent_today(tx: Tx) -> int:
    return tx.conn.scalar(_SPENT, {"day": int(tx.now // 86400)}) or 0
