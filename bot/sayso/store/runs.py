"""Queries on runs, their transcripts and their token use."""

from typing import Any

from sqlalchemy import bindparam, func, insert, select, text

from sayso.domain.records import Run
from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import runs, steps, usage

_GET = Prepared(select(runs).where(runs.c.id == bindparam("run")))
_AT = Prepared(select(runs.c.id).where(runs.c.channel == bindparam("channel"), runs.c.ts == bindparam("ts")))
_OPEN = Prepared(
    select(runs).where(runs.c.lane == bindparam("lane"), runs.c.state == "open").order_by(runs.c.id)
)
_LAST = Prepared(select(runs).where(runs.c.lane == bindparam("lane")).order_by(runs.c.id.desc()).limit(1))
_COUNT = Prepared(
    select(func.count()).where(
        runs.c.requester == bindparam("user"),
        runs.c.created_at > bindparam("since"),
        runs.c.state != "refused",
    )
)
_ASKED_IN = Prepared(
    select(runs.c.id)
    .where(runs.c.lane == bindparam("lane"), runs.c.requester == bindparam("user"), runs.c.state != "refused")
    .limit(1)
)
_EARLIER = Prepared(
    select(runs)
    .where(runs.c.requester == bindparam("user"), runs.c.created_at > bindparam("since"))
    .where(runs.c.channel == bindparam("channel"), runs.c.id < bindparam("run"), runs.c.text != "")
    .where((runs.c.lane == bindparam("lane")) | (runs.c.ts == bindparam("thread")))
    .order_by(runs.c.id.desc())
    .limit(bindparam("count"))
)
_BEFORE = Prepared(
    select(runs)
    .where(runs.c.lane == bindparam("lane"), runs.c.requester == bindparam("user"))
    .where(runs.c.id < bindparam("run"), runs.c.created_at > bindparam("since"))
    .order_by(runs.c.id.desc())
    .limit(1)
)
_ADD_STEP = Prepared(insert(steps))
_STEPS = Prepared(select(steps.c.data).where(steps.c.run_id == bindparam("run")).order_by(steps.c.number))
_SPEND = Prepared(
    text(
        "INSERT INTO usage (day, tokens) VALUES (:day, :tokens)"
        " ON CONFLICT (day) DO UPDATE SET tokens = usage.tokens + :tokens"
    )
)
_SPENT = Prepared(select(usage.c.tokens).where(usage.c.day == bindparam("day")))


def get(tx: Tx, run_id: int) -> Run:
    return Run(**_GET.rows(tx.conn, run=run_id)[0])


def id_at(tx: Tx, channel: str, ts: str) -> int | None:
    run_id: int | None = _AT.value(tx.conn, channel=channel, ts=ts)
    return run_id


def open_in(tx: Tx, lane: str) -> list[Run]:
    return [Run(**row) for row in _OPEN.rows(tx.conn, lane=lane)]


def last_in(tx: Tx, lane: str) -> Run:
    return Run(**_LAST.rows(tx.conn, lane=lane)[0])


def earlier_in_dm(tx: Tx, run: Run, since: float, count: int) -> list[Run]:
    """The asker's last messages before this one, in the same DM or the same thread of it."""
    place = {"channel": run.channel, "lane": run.lane, "thread": run.thread_ts}
    rows = _EARLIER.rows(tx.conn, user=run.requester, since=since, run=run.id, count=count, **place)
    return [Run(**row) for row in rows]


def before(tx: Tx, run: Run, since: float) -> Run | None:
    """The same person's last one in this thread or DM."""
    rows = _BEFORE.rows(tx.conn, lane=run.lane, user=run.requester, run=run.id, since=since)
    return Run(**rows[0]) if rows else None


def has_asked_in(tx: Tx, lane: str, user_id: str) -> bool:
    return bool(_ASKED_IN.rows(tx.conn, lane=lane, user=user_id))


def count_since(tx: Tx, user_id: str, since: float) -> int:
    return int(_COUNT.value(tx.conn, user=user_id, since=since))


def add_step(tx: Tx, run: Run, number: int, data: dict[str, Any], seconds: float = 0) -> None:
    _ADD_STEP.run(tx.conn, run_id=run.id, number=number, data=data, seconds=seconds, at=tx.now)


def transcript(tx: Tx, run: Run) -> list[dict[str, Any]]:
    """The initial prompt, then each reply of the model. Empty before the first step."""
    return [row["data"] for row in _STEPS.rows(tx.conn, run=run.id)] if run.steps else []


def spend(tx: Tx, tokens: int) -> None:
    _SPEND.run(tx.conn, day=int(tx.now // 86400), tokens=tokens)


def spent_today(tx: Tx) -> int:
    return _SPENT.value(tx.conn, day=int(tx.now // 86400)) or 0
