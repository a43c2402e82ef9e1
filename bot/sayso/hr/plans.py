"""A change, worked out once for the card and once more inside the transaction that makes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from sqlalchemy import insert, select, update

from sayso.domain.errors import ToolError
from sayso.hr import tables
from sayso.hr.tables import changes
from sayso.hr.view import View
from sayso.toolkit.context import Change

_HORIZON_DAYS = 731


@dataclass(frozen=True)
class Edit:
    """A row of `changes`."""

    entity: str
    entity_id: str
    field: str
    before: str | None
    after: str
    effective: date


@dataclass
class Plan:
    lines: list[Change] = field(default_factory=list)
    """The preview. Its values are text or None, so that they come back from JSON unaltered."""
    edits: list[Edit] = field(default_factory=list)
    booking: dict[str, Any] | None = None
    """A new row of `leave`."""
    replaces: list[int] = field(default_factory=list)
    """Rows of `changes` that have yet to take effect, and now never will."""


def check_near(view: View, day: date) -> None:
    """A mistyped year is the usual way to be years off."""
    if abs((day - view.today).days) > _HORIZON_DAYS:
        raise ToolError(f"{day} is more than two years from today. Check the year.")


def is_done(view: View, call_id: str, entity_ids: Sequence[str], fields: Sequence[str]) -> bool:
    done = select(changes.c.id).where(changes.c.call_id == call_id, changes.c.entity_id.in_(entity_ids))
    return bool(view.rows(done.where(changes.c.field.in_(fields)).limit(1)))


def carry_out(view: View, plan: Plan, call_id: str, approved: Sequence[Change]) -> None:
    """Write the plan, unless it is no longer what was approved. A tool with no preview showed nothing."""
    if approved and (stale := [line.label for line in plan.lines if line not in approved]):
        raise ToolError(
            f"Nothing was done: this has changed since the approval: {', '.join(stale)}. Ask again."
        )
    if plan.booking:
        view.tx.conn.execute(insert(tables.leave), {**plan.booking, "call_id": call_id})
    if plan.replaces:
        replaced = update(changes).where(changes.c.id.in_(plan.replaces))
        view.tx.conn.execute(replaced.values(settled="overruled", settled_at=view.tx.now))
    made = {"call_id": call_id, "requester": view.user.id, "at": view.tx.now}
    view.tx.conn.execute(insert(changes), [{**vars(edit), **made} for edit in plan.edits])
