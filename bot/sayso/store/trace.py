"""A run as a timeline, for `sayso trace` and the demo's side panel. Callers hide what is private."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from sayso.domain.records import Run
from sayso.store import audit, calls, tables
from sayso.store.db import Tx


@dataclass(frozen=True)
class Moment:
    at: float
    event: str
    """`prompt`, `model`, or an event of the audit chain."""
    actor: str | None = None
    tool: str | None = None
    call_id: str | None = None
    seconds: float | None = None
    values: dict[str, Any] = field(default_factory=dict)


def recent(tx: Tx, limit: int, user_id: str | None = None) -> list[Run]:
    """Newest first."""
    query = select(*(column.label(column.key) for column in tables.runs.c))
    query = query.order_by(tables.runs.c.id.desc()).limit(limit)
    if user_id:
        query = query.where(tables.runs.c.requester == user_id)
    return [Run(**row._asdict()) for row in tx.conn.execute(query)]


def timeline(tx: Tx, run_id: int) -> list[Moment]:
    by_id = {call.id: call for call in calls.of_origin(tx, run_id)}
    query = select(tables.steps).where(tables.steps.c.run_id == run_id).order_by(tables.steps.c.number)
    steps = list(tx.conn.execute(query))
    moments = []

    def add_steps(through: float) -> None:
        while steps and steps[0].number <= through:
            step = steps.pop(0)
            values = {name: value for name, value in step.data.items() if name != "echo"}
            event, seconds = ("model", step.seconds) if step.number else ("prompt", None)
            moments.append(Moment(step.at, event, seconds=seconds, values={"step": step.number, **values}))

    # Times can tie, so the chain gives the order, and each step goes before the first row that it caused.
    for row in audit.read(tx.conn, tables.audit.c.run_id == run_id):
        call, values, seconds = by_id.get(row["call_id"]), row["values"] or {}, None
        if call:
            add_steps(call.step)
            if row["event"] == call.state and call.seconds is not None:
                # Once retention has erased the call's result, the record may still hold it.
                result = values.get("result") if call.result is None else call.result
                values, seconds = {**values, "result": result}, call.seconds
        elif row["event"] in ("answered", "unanswered"):
            add_steps(float("inf"))
        moments.append(
            Moment(row["at"], row["event"], row["actor"], row["tool"], row["call_id"], seconds, values)
        )
    add_steps(float("inf"))
    return moments
