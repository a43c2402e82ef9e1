"""The plan for taking back the latest hire, exit, job, salary or adjustment that was approved here.

A row of `changes` such as "exit undone" records it, with the call that made the change as `after`.
"""

from dataclasses import replace
from datetime import date
from typing import cast

from sqlalchemy import ColumnElement, delete, select, update

from sayso.domain.errors import ToolError
from sayso.domain.people import Subject
from sayso.domain.phrase import Phrase, series, titled, usual
from sayso.packs.hr import names, overlay, tables
from sayso.packs.hr.leave import leave_types, reading
from sayso.packs.hr.leave.ledger import Books
from sayso.packs.hr.leave.spans import Span
from sayso.packs.hr.people import employment, matching
from sayso.packs.hr.people.employment import LABELS, NAMED_REPORTS
from sayso.packs.hr.plans import UNDONE, Edit, Plan
from sayso.packs.hr.tables import changes
from sayso.packs.hr.view import PEOPLE, Record, View, reports_to, utc_day
from sayso.toolkit.context import Change, Includes

_TOOLS = {
    "hire": "add_hire",
    "exit": "offboard",
    "job": "change_job",
    "salary": "change_salary",
    "balance": "adjust_balance",
}
_change = changes.c
_OPEN = _change.settled.is_(None)
_STANDS = _change.settled.is_distinct_from("overruled")


def plan(view: View, person_id: str, kind: str, reason: str) -> Plan:
    if not view.is_hr:
        raise ToolError(Phrase("Only HR may undo a change."))
    if person_id == view.user.employee_id:
        raise ToolError(Phrase("Nobody undoes a change about themselves. Someone else in HR must."))
    if kind not in _TOOLS:
        raise ToolError(Phrase("Say what to undo: hire, exit, job, salary or balance."))
    if not (reason := " ".join(reason.split())):
        raise ToolError(Phrase("Undoing a change needs a reason."))
    person = employment.on_record(view, person_id)
    rows = _latest(view, person, kind)
    approved = utc_day(rows[0].at)
    made = Plan([Change("Employee", after=matching.on_a_card(view, person))])
    what = Phrase("{change}, approved on {day}", change=usual(kind), day=approved)
    subject = Subject(person.id, person.name, person.email, person.slack_id)
    made.lines.append(Includes("Undoes", after=what, tool=_TOOLS[kind], subjects=[subject]))
    for row in rows:
        if kind == "hire":
            _remove(view, made, person, row)
        elif kind == "balance":
            _counter(view, made, person, row, reason)
        elif kind == "exit":
            _take_back_exit(view, made, person, row, reason)
        else:
            _take_back(view, made, person, row, reason)
    record = Edit("people", person.id, kind + UNDONE, None, rows[0].call_id, view.today, reason)
    # Settled, since no file will ever hold it.
    made.edits.append(replace(record, settled="overruled"))
    return made


def _rows(view: View, *where: ColumnElement[bool]) -> list[Record]:
    return list(view.rows(select(changes).where(*where).order_by(_change.id)))


def _latest(view: View, person: Record, kind: str) -> list[Record]:
    """The rows of one call. What was undone is passed over, and so is what undid it."""
    theirs = _rows(view, _change.entity.in_(["people", "balances"]), _change.entity_id == person.id)
    passed = {call for row in theirs if row.field == kind + UNDONE for call in (row.call_id, row.after)}
    if kind == "job":
        # A hand-over belongs to the exit of their manager.
        of_exits = _change.field.in_(["end_date", "exit" + UNDONE])
        passed |= {
            row.call_id for row in _rows(view, of_exits, _change.call_id.in_({r.call_id for r in theirs}))
        }
    rows = [
        row
        for row in theirs
        if employment.kind_of(row) == kind and row.settled != "overruled" and row.call_id not in passed
    ]
    if not rows:
        raise ToolError(
            Phrase(
                "{name} has no such change to undo ({change}). Only what was approved in Slack can be "
                "undone here, so mend anything else in the HR system and import it.",
                name=person.name,
                change=usual(kind),
            )
        )
    return [row for row in rows if row.call_id == rows[-1].call_id]


def _take_back(view: View, made: Plan, person: Record, row: Record, reason: str) -> str | None:
    """Returns the value that holds again."""
    if row.settled is None:
        made.replaces.append(row.id)
        restored = _without(view, row)
    elif row.before and str(getattr(person, row.field)) == row.after:
        restored = row.before
        made.edits.append(_reversed(view, row, reason))
    else:
        raise _held(person)
    if row.field == "manager_id" and (manager := view.employee(restored)) and manager.id != person.id:
        then = replace(view, today=max(row.effective, view.today))
        if manager.standing == "left" or person.id in then.chain(manager.id):
            raise ToolError(
                Phrase(
                    "{manager} has left or now reports to {name}, so cannot be their manager again. "
                    "Change the job instead.",
                    manager=manager.name,
                    name=person.name,
                )
            )
    now, again = (employment.shown(view, person, row.field, value) for value in (row.after, restored))
    made.lines.append(Change(LABELS[row.field], now, again or Phrase("none")))
    return restored


def _without(view: View, row: Record) -> str | None:
    """What the overlay gives on a change's day once the change is gone."""
    same = (_change.entity == "people", _change.entity_id == row.entity_id, _change.field == row.field)
    others = _rows(view, *same, _OPEN, _change.id != row.id)
    if row.field != "end_date":
        others = sorted((one for one in others if one.effective <= row.effective), key=lambda r: r.effective)
    if others:
        return str(others[-1].after)
    ((imported,),) = view.rows(select(tables.people.c[row.field]).where(tables.people.c.id == row.entity_id))
    return None if imported is None else str(imported)


def _reversed(view: View, row: Record, reason: str) -> Edit:
    edit = Edit("people", row.entity_id, row.field, row.after, row.before, view.today, reason)
    if row.field == "end_date":
        return replace(edit, effective=date.fromisoformat(row.before))
    return employment.at_once(view, edit)


def _held(person: Record) -> ToolError:
    return ToolError(
        Phrase(
            "The HR system already holds this change to {name}'s record, and it cannot be reversed from "
            "here. Mend it there, and then import or sync.",
            name=person.name,
        )
    )


def _take_back_exit(view: View, made: Plan, leaver: Record, row: Record, reason: str) -> None:
    restored = _take_back(view, made, leaver, row, reason)
    stays = not restored or restored < str(leaver.hire_date or "")
    if stays and leaver.status == "left":
        raise _held(leaver)
    handed = (_change.field == "manager_id", _change.before == leaver.id)
    back: dict[str, list[str]] = {}
    moves = _rows(view, *handed, _change.call_id == row.call_id, _STANDS)
    for move in moves:
        report = replace(view, today=max(move.effective, view.today)).employee(move.entity_id)
        made.replaces += [] if move.settled else [move.id]
        # Someone who has been moved again since stays where they are.
        if stays and report and report.manager_id == move.after:
            made.edits += [_reversed(view, move, reason)] if move.settled else []
            back.setdefault(move.after, []).append(report.name)
    for heir, moved in back.items():
        label = Phrase("Manager of {moved}", moved=names.listed(moved, NAMED_REPORTS))
        made.lines.append(Change(label, employment.shown(view, leaver, "manager_id", heir), leaver.name))
    exits = _rows(view, _change.entity_id == leaver.id, _change.field == "end_date", _STANDS)
    if earlier := [one for one in exits if one.id < row.id and one.after == restored]:
        # The last day had been moved, so the hand-over that this replaced holds again.
        theirs = _change.entity_id.in_([move.entity_id for move in moves if not move.settled])
        again = update(changes).where(*handed, theirs, _change.call_id == earlier[-1].call_id)
        made.statements.append(again.values(settled=None, settled_at=None))


def _counter(view: View, made: Plan, person: Record, row: Record, reason: str) -> None:
    """On the day of the mistake, so that days which have lapsed since are not taken a second time."""
    edit = Edit("balances", person.id, row.field, None, f"{-float(row.after):g}", row.effective, reason)
    made.edits.append(edit)
    accounts = Books(view).of(person)
    for name in leave_types.among(view, row.field, list(accounts))[:1]:
        account = accounts[name]
        mended = replace(account, adjustments=[*account.adjustments, cast(Record, edit)])
        before, after = (reading.in_days(one.balance().days) for one in (account, mended))
        made.lines.append(Change(Phrase("{type} balance", type=usual(name)), before, after))


def _remove(view: View, made: Plan, person: Record, row: Record) -> None:
    if row.settled:
        raise _held(person)
    if obstacles := _in_the_way(view, person):
        raise ToolError(
            Phrase(
                "{name} cannot be removed yet. {obstacles}. Move or cancel these first.",
                name=person.name,
                obstacles=series(obstacles),
            )
        )
    leave = select(tables.leave.c.id).where(tables.leave.c.person_id == person.id)
    theirs = (_change.entity_id == person.id) | ((_change.entity == "leave") & _change.entity_id.in_(leave))
    # The same hire gets the same id if it is added again, and must then start afresh.
    made.replaces += [one.id for one in _rows(view, theirs, _STANDS)]
    for table in (tables.name_keys, tables.leave, tables.balances, tables.lapse_notices, tables.bindings):
        made.statements.append(delete(table).where(table.c.person_id == person.id))
    made.statements.append(delete(tables.people).where(tables.people.c.id == person.id))
    made.lines.append(Change("Record", row.after, Phrase("removed")))
    made.lines.append(Change("First day", person.hire_date, Phrase("none")))


def _in_the_way(view: View, person: Record) -> list[Phrase]:
    ahead = select(_change.entity_id).where(
        _change.field == "manager_id", _change.after == person.id, _change.effective > view.today, _OPEN
    )
    reports = PEOPLE.where(reports_to(person.id) | overlay.people.c.id.in_(ahead))
    projects = select(overlay.projects.c.name).where(overlay.projects.c.owner == person.id)
    found: dict[str, list[object]] = {
        "Direct reports": [*sorted(one.name for one in view.rows(reports) if one.standing != "left")],
        "Projects": [*sorted(one.name for one in view.rows(projects))],
        "Leave": [Span.of(one).dates for one in reading.standing(view, person.id)],
    }
    return [
        Phrase("{label}: {value}", label=titled(label), value=some) for label, some in found.items() if some
    ]
