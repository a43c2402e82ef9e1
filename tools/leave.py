"""Time off. Anyone may know who is away; only the private tools say why, or how much is left."""

from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from sayso import Change, Context, tool
from sayso.hr import Absence, Project

from . import _finding
from ._wording import Name, answer, count, done, fit

_YEAR = timedelta(days=365)
_SOON = timedelta(days=14)


@tool(
    risk="read",
    needs="people",
    examples=[
        "is {employee_name} off today",
        "who is off from {start_date} to {end_date}",
        "when is {employee_name} back",
        "今天谁休假",
        "who is out",
        "who is out today",
        "who's out today",
        "who is away today",
        "who is out on {start_date}",
        "who is out from {start_date} to {end_date}",
        "who is out in {department}",
        "is {employee_name} out today",
        "when is the next public holiday",
        "今天谁请假",
        "今天谁不在",
        "{start_date}谁休假",
        "{employee_name}什么时候回来",
    ],
)
def who_is_out(
    ctx: Context,
    start_date: date | None = None,
    end_date: date | None = None,
    employee_name: str | None = None,
    department: str | None = None,
) -> str:
    """Who is off work on leave (default today), when they are back, and public holidays.

    Not why, nor approvals.
    """
    start = start_date or ctx.now.date()
    end = end_date or start
    person = _finding.person(ctx, employee_name) if employee_name else None
    if person and person.has_left:
        return answer(ctx, "people", f"{person.name} has left the company.", about=person)
    away = ctx.directory.away(start, end, employee_id=person.id if person else None, department=department)
    when = f"on {start}" if start == end else f"between {start} and {end}"
    if away:
        head = f"Away {when}:"
    else:
        head = (
            f"{person.name} has no leave on record {when}."
            if person
            else f"Nobody has leave on record {when}."
        )
    projects = ctx.directory.projects()
    lines = fit([_absence(absence, projects) for absence in away], room=2200)
    soon = ctx.directory.away(
        end + timedelta(days=1), end + _SOON, employee_id=person.id if person else None, department=department
    )
    if later := fit([_absence(absence, projects) for absence in soon if absence.start > end], room=400):
        lines += ["Away later:", *later]
    holidays = [] if person else _holidays(ctx, start, end)
    return answer(ctx, "leave", head, *lines, *holidays, about=person)


@tool(
    risk="read",
    private=True,
    needs="people",
    examples=[
        "my leave balance",
        "我还有几天年假",
        "what is my leave balance",
        "what's my leave balance",
        "how much leave do I have",
        "how much leave do I have left",
        "how many vacation days do I have left",
        "what leave have I booked",
        "how much leave does {employee_name} have",
        "how much leave does {employee_name} have left",
        "what is {employee_name}'s leave balance",
        "{employee_name}还有几天年假",
        "{employee_name}还有多少天假",
        "{employee_name}的假期余额",
    ],
)
def get_leave(ctx: Context, employee_name: Name = "me") -> str:
    """Someone's leave balance and bookings. Not who is out."""
    person = _finding.person(ctx, employee_name)
    balances = [
        f"{balance.type}: {count(balance.days, 'day')} left (from the balance of {balance.as_of})"
        for balance in ctx.directory.balances(person.id)
    ]
    bookings = [
        f"{leave.start} to {leave.end}: {leave.type or 'leave'}, {count(leave.days, 'day')}, {leave.status}"
        for leave in reversed(ctx.directory.leave(person.id))
    ]
    return answer(
        ctx,
        "leave",
        f"{person.name}'s balances:" if balances else f"No balance is on record for {person.name}.",
        *fit(balances, room=1000),
        "Leave this year and ahead:" if bookings else "No leave is booked this year or later.",
        *fit(bookings),
        about=person,
    )


@tool(
    risk="high",
    approvers="manager",
    private=True,
    idempotent=True,
    needs="people",
    examples=[
        "book {start_date} off",
        "book leave from {start_date} to {end_date}",
        "我{start_date}请假",
        "request leave from {start_date} to {end_date}",
        "book {leave_type} leave from {start_date} to {end_date}",
        "request {leave_type} leave from {start_date} to {end_date}",
        "I'd like to take leave from {start_date} to {end_date}",
        "I want to take {start_date} to {end_date} off",
        "book {start_date} to {end_date} off",
        "request leave on {start_date}",
        "我想从{start_date}到{end_date}请假",
        "我要请假，从{start_date}到{end_date}",
        "我想从{start_date}到{end_date}请{leave_type}",
    ],
)
def request_leave(
    ctx: Context,
    start_date: date,
    end_date: Annotated[date | None, Field(description="Last day off")] = None,
    leave_type: str = "vacation",
    half_day: Annotated[bool, Field(description="Only half of the last day")] = False,
) -> str:
    """Book time off for the person asking. Not for others. For one day, omit end_date. 年假 is vacation."""
    return done(ctx.directory.book_leave(start_date, end_date or start_date, leave_type, half_day=half_day))


@request_leave.preview
def _(ctx: Context, start_date: date, end_date: date | None, leave_type: str, half_day: bool) -> list[Change]:
    return ctx.directory.book_leave(
        start_date, end_date or start_date, leave_type, half_day=half_day, preview=True
    )


@tool(
    risk="low",
    private=True,
    idempotent=True,
    needs="people",
    examples=[
        "cancel my leave on {start_date}",
        "取消{start_date}的假",
        "cancel my leave from {start_date}",
        "cancel my leave starting {start_date}",
        "取消我{start_date}的假",
        "取消我{start_date}的休假",
    ],
)
def cancel_leave(ctx: Context, start_date: date) -> str:
    """Cancel leave that the person asking has booked. Not for pending requests."""
    return done(ctx.directory.cancel_leave(start_date))


@cancel_leave.preview
def _(ctx: Context, start_date: date) -> list[Change]:
    return ctx.directory.cancel_leave(start_date, preview=True)


def _absence(away: Absence, projects: list[Project]) -> str:
    owned = [f"owner of {p.name}" for p in projects if p.owner == away.person.name]
    about = ", ".join(filter(None, [away.person.department, *owned[:2]]))
    who = away.person.name + (f" ({about})" if about else "")
    if away.half_day:
        return f"{who}: half of {away.start}"
    return f"{who}: {away.start} to {away.end}, back on {away.back}"


def _holidays(ctx: Context, start: date, end: date) -> list[str]:
    """Each country's holidays on these days, or else its next one."""
    during, upcoming = [], []
    for country, holidays in ctx.directory.holidays(start, max(end, start + _YEAR)).items():
        named = [(day, f"{name} ({day})") for day, name in holidays.items()]
        if within := [text for day, text in named if day <= end]:
            during.append(f"{country}: {', '.join(within)}")
        elif named:
            upcoming.append(f"{country}: none; the next is {named[0][1]}")
    if not during and not upcoming:
        return ["Public holidays are unknown, as the roster names no countries."]
    return ["Public holidays:", *fit(during + upcoming, room=1200)]
