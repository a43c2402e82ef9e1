"""The plans for booking, moving and cancelling leave.

No booking is ever shortened. It is cancelled whole, and what is left of it is booked anew, which is
also how HR systems take it.
"""

from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import select

from sayso.domain.errors import ToolError
from sayso.domain.notice import Notice
from sayso.hr import current, leave, leave_types, matching, spans
from sayso.hr.leave import in_days
from sayso.hr.plans import Edit, Plan, check_near
from sayso.hr.spans import Span
from sayso.hr.view import Record, View, last_day, to_person
from sayso.toolkit.context import Change, Remark

_leave = current.leave.c


@dataclass(frozen=True)
class Wish:
    span: Span
    type: str
    """As it was typed."""
    person_id: str | None = None
    """None for the asker."""
    instead_of: date | None = None


@dataclass(frozen=True)
class _Booked:
    """A booking as the plan leaves it so far. Without `row`, it is what the plan has left of one."""

    span: Span
    type: str | None
    days: float
    status: str
    row: Record | None = None


class _Diary:
    """One person's bookings, while a plan takes days out of them."""

    def __init__(self, view: View, person: Record) -> None:
        self.calendar = view.calendar(person)
        self.bookings = [
            _Booked(Span.of(row), row.type, leave.days_of(row, self.calendar), row.status, row)
            for row in leave.standing(view, person.id)
        ]
        self.freed: list[_Booked] = []
        self._rows = [booking.row for booking in self.bookings if booking.row]
        self._view, self._person = view, person

    def free(self, booking: _Booked, days: Span) -> None:
        parts = booking.span.without(days, self.calendar)
        if parts and (booking.status == "pending" or booking.span.end_date.year == date.max.year):
            raise ToolError(f"Only the HR system can shorten the {booking.status} leave of {booking.span}.")
        # Where the HR system counted otherwise than our calendar, what stays makes up the difference.
        shared = booking.span.shared_with(days) or days
        left, rest = max(booking.days - shared.days(self.calendar), 0), []
        for part in parts:
            kept = left if part == parts[-1] else min(part.days(self.calendar), left)
            rest.append(_Booked(part, booking.type, kept, "approved"))
            left -= kept
        self.bookings = [other for other in self.bookings if other is not booking] + rest
        self.freed.append(replace(booking, span=shared, days=booking.days - sum(b.days for b in rest)))

    def write_to(self, plan: Plan) -> None:
        kept = {booking.row.id for booking in self.bookings if booking.row}
        plan.edits += [
            Edit("leave", row.id, "status", row.status, "cancelled", self._view.today)
            for row in self._rows
            if row.id not in kept
        ]
        for booking in self.bookings:
            if booking.row is None:
                first, last = booking.span.slots
                _add(plan, f"{self._view.call_id}:{first}-{last}", self._person, booking)


def needs_approval(view: View, typed: str, person_id: str | None) -> bool:
    """A manager or HR who logs leave for someone is the one who would have approved it."""
    person = _person(view, person_id)
    if person.id != view.user.employee_id:
        return False
    held = [balance.type for balance in leave.balances(view, person.id)]
    return not leave_types.is_notice(view, leave_types.resolve(view, typed, held))


def plan_booking(view: View, leave_id: str, wish: Wish) -> Plan:
    person, span = _person(view, wish.person_id), wish.span
    check_near(view, span.start_date)
    leave.check_span(span.start_date, span.end_date)
    if person.hire_date and span.start_date < person.hire_date:
        raise ToolError(f"{span.start_date} is before {person.name} started, on {person.hire_date}.")
    held = {balance.type: balance for balance in leave.balances(view, person.id)}
    kind = leave_types.resolve(view, wish.type, list(held))
    diary, corrected = _Diary(view, person), _corrected(view, person, wish, kind)
    if wish.instead_of and not (
        _move(view, diary, wish.instead_of, span) or corrected or _has_replaced(view)
    ):
        raise ToolError(f"{person.name} has no leave on {wish.instead_of}. {_coming(view, diary)}")
    moved = len(diary.freed)
    span = _make_room(diary, span, kind, list(held))
    if not (days := span.days(diary.calendar)):
        which = "days off" if person.work_days else "weekends"
        raise ToolError(f"Those days are all {which} or public holidays, so no leave is needed.")

    booking = _Booked(span, kind, days, "approved")
    # A type with no balance stands on the card as it was typed.
    named = kind if kind in held else " ".join(wish.type.split()) or kind
    shown = _summary(replace(booking, type=named))
    plan = Plan([Change("Employee", after=str(to_person(person))), Change("Leave", after=shown)])
    for at, freed in enumerate(diary.freed):
        plan.lines.append(Change("Instead of" if at < moved else "Given back", after=_summary(freed)))
    if balance := held.get(kind):
        back = [
            b.days
            for b in diary.freed
            if b.status == "approved" and leave_types.among(b.type, list(held)) == [kind]
        ]
        if days > (left := balance.days + sum(back)):
            raise ToolError(f"That takes {in_days(days)}, and the {kind} balance is {in_days(left)}.")
        plan.lines.append(Change("Balance", in_days(balance.days), in_days(left - days)))
        if span.end_date.year > balance.as_of.year:
            years = f"The balance is from {balance.as_of.year}; this leave is in {span.end_date.year}."
            plan.lines.append(Remark("Later year", after=years))
    else:
        plan.lines.append(Change("Balance", after=f"not checked, as none is on record for {named}"))
    plan.lines += [*_about_the_days(view, person, span), *corrected]
    diary.write_to(plan)
    _add(plan, leave_id, person, booking)
    _tell(view, plan, person, booking)
    return plan


def own_ids_between(view: View, start: date, end: date) -> list[str]:
    """The asker's leave that touches these days, cancelled or not."""
    touching = select(_leave.id).where(_leave.start_date <= end, _leave.end_date >= start)
    return [row.id for row in view.rows(touching.where(_leave.person_id == view.user.employee_id))]


def plan_cancellation(view: View, start: date, end: date | None) -> Plan:
    """With no `end`, the whole of each booking that covers `start`."""
    end = None if view.predates("cancel_leave", "end_date") else end
    person, days = matching.own_record(view), Span(start, end or start)
    leave.check_span(days.start_date, days.end_date)
    diary, plan = _Diary(view, person), Plan()
    for booking in list(diary.bookings):
        if shared := booking.span.shared_with(days):
            shared = shared if end else booking.span
            if shared.start_date < view.today:
                raise ToolError(
                    f"That leave began on {booking.span.start_date}. Only HR can alter the days before today, "
                    "in the HR system."
                )
            if shared == booking.span or shared.days(diary.calendar):
                diary.free(booking, shared)
    if not diary.freed:
        raise ToolError(f"{person.name} has no leave on {days}. {_coming(view, diary)}")
    plan.lines += [Change(f"Leave, {b.span.dates}", b.status, "cancelled") for b in diary.freed]
    if rest := [str(booking.span) for booking in diary.bookings if booking.row is None]:
        plan.lines.append(Change("Still booked", after="; ".join(rest)))
    diary.write_to(plan)
    dates = "; ".join(str(booking.span) for booking in diary.freed)
    plan.tell_manager(view, person, Notice("leave.cancelled", name=person.name, days=dates))
    return plan


def _person(view: View, person_id: str | None) -> Record:
    if person_id in (None, view.user.employee_id):
        return matching.own_record(view)
    row = view.employee(person_id)
    if row is None or not (view.is_hr or view.user.employee_id in view.chain(row.id)):
        raise ToolError("Not allowed: only their managers and HR can log leave for someone else.")
    if row.standing == "left":
        raise ToolError(f"{row.name} has left, so no leave can be logged for them here.")
    return row


def _corrected(view: View, person: Record, wish: Wish, kind: str) -> list[Remark]:
    """The asker's waiting requests that this one replaces. Falling ill corrects no plan for a vacation."""
    own = view.stored_call()
    if person.id != view.user.employee_id or (own and own.state != "pending"):
        return []
    others = [request for request in leave.waiting(view, person) if request.call_id != view.call_id]
    span, placed = spans.beside(wish.span, [request.span for request in others])
    is_sick = leave_types.kind_of(kind) == "sick"
    return [
        Remark("Replaces the request", after=f"{request.type}, {request.span}", replaces=request.call_id)
        for request, theirs in zip(others, placed, strict=True)
        if (wish.instead_of and theirs.start_date <= wish.instead_of <= theirs.end_date)
        or (theirs.shared_with(span) and (not is_sick or leave_types.kind_of(request.type) == "sick"))
    ]


def _has_replaced(view: View) -> bool:
    """At the recheck, the request that this one corrected is no longer there to be found."""
    return bool((call := view.stored_call()) and call.snapshot.replaces)


def _move(view: View, diary: _Diary, day: date, new: Span) -> bool:
    """One new day takes the place of that one day. More take the place of its booking, from today on."""
    old = [booking for booking in diary.bookings if booking.span.shared_with(Span(day, day))]
    is_one_day = new.start_date == new.end_date
    for booking in old:
        if (day if is_one_day else booking.span.end_date) < view.today:
            raise ToolError(f"{day} has passed. Only HR can alter that leave, in the HR system.")
        diary.free(booking, Span(day, day) if is_one_day else Span(view.today, date.max))
    return bool(old)


def _make_room(diary: _Diary, span: Span, kind: str, held: list[str]) -> Span:
    """Sickness takes its days out of a vacation. Any other overlap is refused."""
    bookings = list(diary.bookings)
    placed, others = spans.beside(span, [booking.span for booking in bookings])
    for booking, theirs in zip(bookings, others, strict=True):
        if not theirs.shared_with(placed):
            continue
        other = leave_types.kind_of(booking.type)
        is_time_off = other == "vacation" or (other != "sick" and leave_types.among(booking.type, held))
        if leave_types.kind_of(kind) != "sick" or not is_time_off:
            raise ToolError(
                f"That overlaps {booking.status} leave: {booking.span}. Choose other days, or ask to move it."
            )
        if booking.status == "approved":
            diary.free(booking, booking.span if booking.span.is_half_day else placed)
    # The second half day of a date is the other half, which has a name only if the first had one.
    day = Span(span.start_date, span.start_date)
    is_named = any(
        b.span.shared_with(day) and (b.span.half or not b.span.is_half_day) for b in diary.bookings
    )
    return placed if is_named else span


def _about_the_days(view: View, person: Record, span: Span) -> list[Change]:
    calendar, lines = view.calendar(person), []
    if calendar.country is None:
        lines.append(Change("Public holidays", after="not allowed for, as no known country is on record"))
    if holidays := calendar.holidays(span.start_date, span.end_date):
        lines.append(Change("Not counted", after=", ".join(f"{name} ({d})" for d, name in holidays.items())))
    if person.work_days:
        lines.append(Remark("Working days", after=person.work_days))
    if span.start_date < view.today:
        which = "This leave lies" if span.end_date < view.today else "The start of this leave lies"
        lines.append(Remark("In the past", after=f"{which} in the past. Today is {view.today}."))
    return lines


def _tell(view: View, plan: Plan, person: Record, booking: _Booked) -> None:
    about = {"name": person.name, "days": str(booking.span)}
    if person.id != view.user.employee_id:
        if not plan.tell(view, person, Notice("leave.logged", by=view.user.name, leave=_summary(booking))):
            plan.lines.append(Remark("Not told", after=f"{person.name} has no email of their own on record."))
        plan.tell_manager(view, person, Notice("leave.logged_for_report", by=view.user.name, **about))
    elif leave_types.is_notice(view, booking.type or ""):
        plan.tell_manager(view, person, Notice("leave.given_notice", **about))
    # Neither a refusal nor a line on the card, since either would give a planned exit away.
    if (end := last_day(person)) and booking.span.end_date > end:
        plan.tell_hr(person, Notice("leave.after_exit", last_day=str(end), **about))


def _add(plan: Plan, leave_id: str, person: Record, booking: _Booked) -> None:
    row = {"id": leave_id, "person_id": person.id, "type": booking.type, "days": booking.days}
    plan.bookings.append(row | vars(booking.span))
    plan.edits.append(Edit("leave", leave_id, "booked", None, _summary(booking), booking.span.start_date))


def _summary(booking: _Booked) -> str:
    return f"{booking.type or 'leave'}, {booking.span}, {in_days(booking.days)}"


def _coming(view: View, diary: _Diary) -> str:
    ahead = "; ".join(str(b.span) for b in diary.bookings if b.span.end_date >= view.today)
    return f"Coming leave: {ahead or 'none'}."
