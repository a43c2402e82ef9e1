"""Leave and balances, and the plans for booking and cancelling."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache

from sqlalchemy import ColumnElement, select

from sayso.domain.errors import ToolError
from sayso.hr import current, matching, names, roster, tables
from sayso.hr.plans import Edit, Plan, check_near
from sayso.hr.records import Absence, Balance, Leave
from sayso.hr.tables import changes
from sayso.hr.view import PEOPLE, Record, View, to_person
from sayso.hr.workdays import Calendar
from sayso.toolkit.context import Change

_leave = current.leave.c
_DAY = timedelta(days=1)
_YEAR = timedelta(days=366)
# People say "vacation" whatever their HR system calls it. The first kind that fits is taken.
_KINDS = {
    "unpaid": re.compile(r"unpaid|unbezahlt|sans solde|无薪|事假"),
    "sick": re.compile(r"sick|krank|maladie|病假"),
    "vacation": re.compile(r"vacation|annual|holiday|\bpto\b|paid time off|urlaub|conges? paye|年假|年休"),
}


def booked(view: View, person_id: str) -> list[Leave]:
    """Leave from the start of this year on."""
    calendar = Calendar(_visible(view, person_id).country)
    rows = _standing(view, person_id, _leave.end_date >= view.today.replace(month=1, day=1))
    return [Leave(row.type, row.start_date, row.end_date, _days(row, calendar), row.status) for row in rows]


def balances(view: View, person_id: str) -> list[Balance]:
    calendar = Calendar(_visible(view, person_id).country)
    theirs = select(tables.balances).where(tables.balances.c.person_id == person_id)
    imported = {row.type: row for row in view.rows(theirs.order_by(tables.balances.c.type))}
    left = {name: row.days for name, row in imported.items()}
    for row in _standing(view, person_id, _leave.status == "approved"):
        drawn = _types_for(row.type or "", list(imported))
        if len(drawn) == 1:
            left[drawn[0]] -= _days_since(view, row, imported[drawn[0]].as_of, calendar)
    return [Balance(name, round(days, 2), imported[name].as_of) for name, days in left.items()]


def away(view: View, start: date, end: date, person_id: str | None, department: str | None) -> list[Absence]:
    check_span(start, end)
    people = current.people.c
    query = (
        PEOPLE.add_columns(_leave.start_date.label("first"), _leave.end_date.label("last"))
        .add_columns((_leave.half_start | _leave.half_end).label("half"))
        .join(current.leave, _leave.person_id == people.id)
        .where(people.standing == "active", _leave.status == "approved")
        # Later leave too, since it may put off the day on which someone is back.
        .where(_leave.end_date >= start, _leave.start_date <= end + _YEAR)
        .order_by(people.id, _leave.start_date)
    )
    if person_id:
        query = query.where(people.id == person_id)
    if department:
        query = query.where(roster.named(view, "department", department))
    calendar_of = cache(Calendar)
    spells: list[Absence] = []
    for row in view.rows(query):
        first, last, half_day = row.first, row.last, bool(row.half) and row.first == row.last
        # Joined up, because where one kind of leave ends and the next begins is private too.
        if spells and spells[-1].person.id == row.id and first <= spells[-1].back:
            earlier = spells.pop()
            first, last, half_day = earlier.start, max(last, earlier.end), False
        spells.append(Absence(to_person(row), first, last, _back(last, calendar_of(row.country)), half_day))
    return sorted((spell for spell in spells if spell.start <= end), key=lambda s: (s.start, s.person.name))


def plan_booking(view: View, leave_id: str, start: date, end: date, kind: str, half_day: bool) -> Plan:
    row = matching.own_record(view)
    check_near(view, start)
    check_span(start, end)
    if row.hire_date and start < row.hire_date:
        raise ToolError(f"{start} is before {row.name} started, on {row.hire_date}.")
    if clashes := _standing(view, row.id, _leave.start_date <= end, _leave.end_date >= start):
        raise ToolError(f"That overlaps {clashes[0].status} leave: {_span(clashes[0])}. Choose other days.")
    calendar = Calendar(row.country)
    halves = {"half_start": half_day and start == end, "half_end": half_day and start < end}
    days = calendar.count(start, end, **halves)
    if not days:
        raise ToolError("Those days are all weekends or public holidays, so no leave is needed.")
    kind, balance_line = _draw(view, row.id, kind, days)
    summary = f"{kind}, {start}{'' if start == end else f' to {end}'}, {_in_days(days)}"
    lines = [Change("Employee", after=str(to_person(row))), Change("Leave", after=summary), balance_line]
    if calendar.country is None:
        lines.append(Change("Public holidays", after="not allowed for, as no known country is on record"))
    elif holidays := calendar.holidays(start, end):
        lines.append(Change("Not counted", after=", ".join(f"{name} ({d})" for d, name in holidays.items())))
    booking = {"id": leave_id, "person_id": row.id, "type": kind, "start_date": start, "end_date": end}
    edit = Edit("leave", leave_id, "booked", None, summary, start)
    return Plan(lines, [edit], {**booking, **halves, "days": days})


def own_ids_on(view: View, day: date) -> list[str]:
    """The asker's leave that covers a day, cancelled or not."""
    covering = select(_leave.id).where(_leave.start_date <= day, _leave.end_date >= day)
    return [row.id for row in view.rows(covering.where(_leave.person_id == view.user.employee_id))]


def plan_cancellation(view: View, day: date) -> Plan:
    person = matching.own_record(view)
    own = _standing(view, person.id)
    covering = [row for row in own if row.start_date <= day <= row.end_date]
    if not covering:
        ahead = "; ".join(_span(row) for row in own if row.start_date >= view.today) or "none"
        raise ToolError(f"{person.name} has no leave on {day}. Coming leave: {ahead}.")
    if len(covering) > 1:
        raise ToolError(f"{person.name} has {len(covering)} bookings on {day}. HR can cancel one of them.")
    (row,) = covering
    if row.start_date < view.today:
        raise ToolError(f"That leave began on {row.start_date}. Only HR can alter it now, in the HR system.")
    return Plan(
        [Change(f"Leave, {_span(row)}", row.status, "cancelled")],
        [Edit("leave", row.id, "status", row.status, "cancelled", view.today)],
    )


def check_span(start: date, end: date) -> None:
    if end < start:
        raise ToolError(f"The last day, {end}, is before the first, {start}.")
    if end - start > _YEAR or not 1900 < start.year < 2100:
        raise ToolError(
            f"{start} to {end} is out of range. Check the years; the limit is one year at a time."
        )


def _visible(view: View, person_id: str) -> Record:
    asker = view.user.employee_id
    row = view.employee(person_id)
    if row is None or not (view.is_hr or asker == person_id or asker in view.chain(person_id)):
        raise ToolError("Not allowed: leave is shown only to the person, their managers and HR.")
    return row


def _standing(view: View, person_id: str, *where: ColumnElement[bool]) -> Sequence[Record]:
    """Someone's leave that is neither rejected nor cancelled."""
    theirs = select(current.leave).where(_leave.person_id == person_id, *where)
    return view.rows(theirs.where(_leave.status.in_(("approved", "pending"))).order_by(_leave.start_date))


def _draw(view: View, person_id: str, kind: str, days: float) -> tuple[str, Change]:
    """The type's name in the HR system, and what the leave does to its balance."""
    held = {balance.type: balance for balance in balances(view, person_id)}
    kind = " ".join(kind.split()) or "vacation"
    drawn = _types_for(kind, list(held))
    if len(drawn) > 1 or (held and not drawn and _kind(kind) == "vacation"):
        raise ToolError(f"Which type of leave do you mean: {', '.join(drawn or held)}?")
    if not drawn:
        return kind, Change("Balance", after=f"not checked, as none is on record for {kind}")
    balance = held[drawn[0]]
    if days > balance.days:
        raise ToolError(
            f"That takes {_in_days(days)}, and the {balance.type} balance is {_in_days(balance.days)}."
        )
    return balance.type, Change("Balance", _in_days(balance.days), _in_days(balance.days - days))


def _types_for(kind: str, types: list[str]) -> list[str]:
    same = [name for name in types if names.fold(name) == names.fold(kind)]
    return same or [name for name in types if _kind(name) == _kind(kind)]


def _kind(name: str) -> str:
    folded = names.fold(name)
    known = (kind for kind, pattern in _KINDS.items() if pattern.search(folded))
    return next(known, folded.removesuffix(" leave"))


def _days(row: Record, calendar: Calendar) -> float:
    if row.days is not None:
        return float(row.days)
    return calendar.count(
        row.start_date, min(row.end_date, row.start_date + 3 * _YEAR), row.half_start, row.half_end
    )


def _days_since(view: View, row: Record, as_of: date, calendar: Calendar) -> float:
    """The days of this leave that a balance taken on `as_of` does not yet reflect."""
    if row.start_date > as_of or (row.call_id and _booked_since(view, row.id, as_of)):
        return _days(row, calendar)
    rest = calendar.count(as_of + _DAY, min(row.end_date, as_of + 3 * _YEAR), half_end=row.half_end)
    return min(rest, _days(row, calendar)) if rest else 0


def _booked_since(view: View, leave_id: str, day: date) -> bool:
    when = select(changes.c.at).where(changes.c.entity_id == leave_id, changes.c.field == "booked")
    # A day's margin, since the balance's day has no time zone. In doubt, the leave is subtracted.
    midnight = (day - _DAY - date(1970, 1, 1)).total_seconds()
    return bool(view.rows(when.where(changes.c.at >= midnight)))


def _back(last: date, calendar: Calendar) -> date:
    # Exports write 9999-12-31 for leave with no end, and there is no day after that.
    if last.year == date.max.year:
        return last
    day = last + _DAY
    while not calendar.is_working(day):
        day += _DAY
    return day


def _span(row: Record) -> str:
    return str(row.start_date) if row.start_date == row.end_date else f"{row.start_date} to {row.end_date}"


def _in_days(days: float) -> str:
    return f"{round(days, 2):g} day{'' if days == 1 else 's'}"
