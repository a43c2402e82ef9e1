"""A change, worked out once for the card and once more inside the transaction that makes it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Executable, Table, insert, select, update

from sayso.domain.errors import ToolError
from sayso.domain.phrase import Phrase, titled
from sayso.domain.records import ROLE, Place
from sayso.packs.hr import leavers, tables
from sayso.packs.hr.tables import changes
from sayso.packs.hr.view import Record, View
from sayso.store import lanes, outbox
from sayso.store.db import Tx
from sayso.toolkit.context import Change, Remark

SYNC_LANE = "sync:"
PEOPLE_LANE = "people:"
UNDONE = " undone"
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
    reason: str | None = None
    shows_from: date | None = None
    settled: str | None = None


@dataclass(frozen=True)
class _Note:
    address: str
    notice: Phrase
    not_for: list[str] | None = None


@dataclass
class Plan:
    lines: list[Change] = field(default_factory=list)
    """The preview. Its values come to text or None, so that they come back from JSON unaltered."""
    edits: list[Edit] = field(default_factory=list)
    rows: list[tuple[Table, dict[str, Any]]] = field(default_factory=list)
    """New rows of other tables."""
    replaces: list[int] = field(default_factory=list)
    """Rows of `changes` that have yet to take effect, and now never will."""
    statements: list[Executable] = field(default_factory=list)
    """What an undoing deletes or puts back."""
    notes: list[_Note] = field(default_factory=list)

    def tell(self, view: View, person: Record, notice: Phrase) -> bool:
        """False if they have not been seen in Slack, and have no email that is theirs alone."""
        holders = select(tables.people.c.id).where(tables.people.c.email == person.email)
        address = person.slack_id or (person.email and len(view.rows(holders.limit(2))) == 1 and person.email)
        self.notes += [_Note(address, notice)] if address else []
        return bool(address)

    def tell_manager(self, view: View, person: Record, notice: Phrase) -> None:
        """Or HR, who stand in for a manager who cannot be reached. Nobody is told of what they did."""
        manager = view.manager(person)
        if manager and manager.id == view.user.employee_id:
            return
        if (
            manager is None
            or leavers.is_suspended(view.tx, view.policy, manager.id, view.today)
            or not self.tell(view, manager, notice)
        ):
            self.notes.append(_Note(f"{ROLE}hr", notice, [view.user.id]))

    def tell_hr(self, about: Record, notice: Phrase) -> None:
        self.notes.append(_Note(f"{ROLE}hr", notice, [key for key in (about.slack_id, about.email) if key]))


def check_near(view: View, day: date) -> None:
    """A mistyped year is the usual way to be years off."""
    if abs((day - view.today).days) > _HORIZON_DAYS:
        raise ToolError(Phrase("{day} is more than two years from today. Check the year.", day=day))


def check_started(person: Record, day: date) -> None:
    if person.hire_date and day < person.hire_date:
        said = "{day} is before {name} started, on {hire_date}."
        raise ToolError(Phrase(said, day=day, name=person.name, hire_date=person.hire_date))


def is_done(view: View, call_id: str, entity_ids: Sequence[str], fields: Sequence[str]) -> bool:
    done = select(changes.c.id).where(changes.c.call_id == call_id, changes.c.entity_id.in_(entity_ids))
    return bool(view.rows(done.where(changes.c.field.in_(fields)).limit(1)))


def stale(lines: list[Change], approved: Sequence[Change]) -> list[str]:
    """The labels of the lines that are not as they were approved."""
    compared = (Change(line.label, line.before, line.after) for line in lines if not isinstance(line, Remark))
    return [str(line.label) for line in compared if line not in approved]


def check_as_approved(lines: list[Change], approved: Sequence[Change]) -> None:
    """A tool with no preview showed nothing."""
    if approved and (labels := stale(lines, approved)):
        raise ToolError(
            Phrase(
                "Nothing was done: this has changed since the approval: {labels}. Ask again.",
                labels=[line.worded[0] or titled(str(line.label)) for line in lines if line.label in labels],
            )
        )


def carry_out(view: View, plan: Plan, call_id: str, approved: Sequence[Change]) -> None:
    """Write the plan, unless it is no longer what was approved."""
    check_as_approved(plan.lines, approved)
    for table, row in plan.rows:
        view.tx.conn.execute(insert(table), row)
    send_notes(view.tx, plan)
    if view.policy.source and view.policy.source.write_back:
        _queue_write_backs(view.tx, plan)
    if plan.replaces:
        replaced = update(changes).where(changes.c.id.in_(plan.replaces))
        view.tx.conn.execute(replaced.values(settled="overruled", settled_at=view.tx.now))
    for statement in plan.statements:
        view.tx.conn.execute(statement)
    made = {"call_id": call_id, "requester": view.user.id, "at": view.tx.now}
    rows = [{**vars(edit), **made, "tell_on": _tell_on(plan, edit)} for edit in plan.edits]
    view.tx.conn.execute(insert(changes), rows)
    if any(row["tell_on"] for row in rows):
        lanes.wake(view.tx, PEOPLE_LANE)


def _tell_on(plan: Plan, edit: Edit) -> date | None:
    """Nothing is told before it shows in the directory, and an undoing is told as one thing."""
    is_undoing = any(one.field.endswith(UNDONE) for one in plan.edits)
    if edit.entity not in ("people", "balances") or is_undoing != edit.field.endswith(UNDONE):
        return None
    is_at_once = is_undoing or edit.entity == "balances"
    return edit.effective - timedelta(days=2) if is_at_once else edit.shows_from or edit.effective


def send_notes(tx: Tx, plan: Plan) -> None:
    for note in plan.notes:
        outbox.queue(tx, "note", Place(note.address, True), note.notice, not_for=note.not_for)


def _queue_write_backs(tx: Tx, plan: Plan) -> None:
    """Only leave ever goes back, and in the transaction that books it, so that none is lost."""
    for edit in [edit for edit in plan.edits if edit.entity == "leave"]:
        marker = "sayso-" + hashlib.sha256(edit.entity_id.encode()).hexdigest()[:16]
        job = {"leave_id": edit.entity_id, "is_cancellation": edit.field == "status", "marker": marker}
        tx.conn.execute(insert(tables.write_backs).values(**job, state="due", tries=0, retry_at=tx.now))
        lanes.wake(tx, SYNC_LANE)
