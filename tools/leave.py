"""Time off. Anyone may know who is away; only the private tools say why, or how much is left."""

from collections import defaultdict
from datetime import date, timedelta
from itertools import accumulate
from typing import Annotated, Any, Literal

from pydantic import Field

from sayso import Button, Change, Context, Facts, Note, Phrase, Result, Table, tool
from sayso.hr import Absence, Balance, Leave, usual

from . import _records
from ._examples import EXAMPLES
from ._records import Name, as_of, count, guessed

_YEAR = timedelta(days=365)
_DAY = timedelta(days=1)
_FEW = 20
_SOON = timedelta(days=14)


@tool(
    risk="read",
    needs="people",
    examples=EXAMPLES["who_is_out"],
    finds={
        "department": "team",
        "location": "place",
        "manager": "person",
        "holidays": {
            True: "public holiday, bank holiday, bank hol, public hol, "
            "公共假期, national holiday, company holiday, next holiday, "
            "a holiday, closed, easter, good friday, christmas, "
            "节假日, 法定, 公休, 公共假, 放假"
        },
    },
)
def who_is_out(
    ctx: Context,
    start_date: date | None = None,
    end_date: date | None = None,
    employee_name: str | None = None,
    department: str | None = None,
    holidays: Annotated[bool, Field(description="List the asker's public holidays instead")] = False,
    location: str | None = None,
    manager: Annotated[str | None, Field(description="Only their direct reports")] = None,
) -> Result:
    """Who is off work on leave (default today), when they are back, and public holidays.

    Not why, nor approvals.
    """
    start = start_date or ctx.now.date()
    if holidays:
        return _holidays(ctx, start, end_date or start + _YEAR, location)
    end = end_date or start
    person = _records.person(ctx, employee_name) if employee_name else None
    if person and person.has_left:
        return Result(
            Phrase("{name} has left the company.", name=person.name), guessed(person), as_of(ctx, "people")
        )
    among: dict[str, Any] = {
        "employee_id": person and person.id,
        "department": department,
        "location": location,
        "manager": manager,
    }
    away = ctx.directory.away(start, end, **among)
    # A model is shown only the first rows of a table, which of a large group would tell it nothing.
    ahead = ctx.directory.away(end + _DAY, end + _SOON, **among) if len(away) <= _FEW else []
    later = [each for each in ahead if each.start > end]
    when = (
        Phrase("on {day}", day=start)
        if start == end
        else Phrase("from {start} to {end}", start=start, end=end)
    )
    heads = len({each.person.id for each in away})
    team = department or location or (manager and Phrase("the team"))
    if person:
        title = "{name} is out {when}" if away else "{name} has no leave on record {when}"
    elif team:
        title = {0: "Nobody in {team} is out {when}", 1: "1 person in {team} is out {when}"}.get(
            heads, "{count} people in {team} are out {when}"
        )
    else:
        title = {0: "Nobody is out {when}", 1: "1 person is out {when}"}.get(
            heads, "{count} people are out {when}"
        )
    said = Phrase(title, name=person and person.name, team=team, when=when, count=heads)
    soon = _absences(later, Phrase("Out in the two weeks after that")) if later else None
    days = (
        Phrase("{name} ({country}, {day})", name=name, country=country, day=day)
        for country, named in ({} if person else ctx.directory.holidays(start, end)).items()
        for day, name in named.items()
    )
    return Result(
        _absences(away, said) if away else Facts(said),
        soon if person and not away else None,
        guessed(person),
        Note(Phrase("Public holidays: {days}", days=public)) if (public := list(days)) else None,
        as_of(ctx, "leave"),
        background=[
            person.note if person else None,
            None if person and not away else soon,
        ],
    )


@tool(
    risk="read",
    private=True,
    needs="people",
    examples=EXAMPLES["get_leave"],
    finds={"statement": {True: "statement, breakdown, ledger, add up, calculated, worked out, 明细, 怎么算"}},
)
def get_leave(
    ctx: Context,
    employee_name: Name = "me",
    on: Annotated[date | None, Field(description="A later day")] = None,
    statement: bool = False,
) -> Result:
    """Someone's leave balance and bookings. Not who is out."""
    person = _records.person(ctx, employee_name)
    on = on if on and on > ctx.now.date() else None
    balances = ctx.directory.balances(person.id, on)
    left = [
        Phrase("{type}: {days} left", type=usual(each.type), days=count(each.days, "day"))
        for each in balances
    ]
    lapsing = [
        Phrase(
            "{type}: {days} after {day}",
            type=usual(each.type),
            days=count(each.lapsing[0], "day"),
            day=each.lapsing[1],
        )
        for each in balances
        if each.lapsing
    ]
    facts = {
        "On": on,
        "Counted from": None if statement else min((each.as_of for each in balances), default=None),
        "Lapses unless taken": lapsing,
    }
    leave = [*ctx.directory.leave_requests(person.id), *reversed(ctx.directory.leave(person.id))]
    table = Table(["From", "To", "Type", "Days", "Status"], list(map(_booking, leave)), file="leave.csv")
    bookings = table if leave else Note(Phrase("No leave is booked this year or later."))
    again = {"employee_name": person.id, "on": on, "statement": True}
    is_own = person.id == ctx.user.employee_id
    return Result(
        Facts(person.name, facts, left or Phrase("No balance is on record")),
        *(map(_statement, balances) if statement else [bookings]),
        guessed(person),
        as_of(ctx, "leave"),
        Button(Phrase("Statement"), "get_leave", again) if balances and not statement else None,
        Button(Phrase("Book time off"), "request_leave") if is_own else None,
        background=[person.note, "What waits is not yet taken from the balance."],
    )


@tool(
    risk="read",
    private=True,
    needs="balances",
    offered_to=lambda user: user.is_manager or "hr" in user.roles,
    examples=EXAMPLES["list_balances"],
    finds={"manager": "person"},
)
def list_balances(ctx: Context, manager: str | None = None) -> Result:
    """The leave balances of a manager's team, or for HR, of everyone."""
    found = ctx.directory.team_balances(manager)
    types = sorted({each.type for _, balances in found for each in balances})
    rows = [
        (
            person.name,
            *(next((each.days for each in balances if each.type == kind), None) for kind in types),
            person.department,
            person.id,
        )
        for person, balances in found
    ]
    table = Table(
        ["Name", *types, "Department", "Id"],
        rows,
        Phrase("Days left"),
        shown=min(2 + len(types), 7),
        file="balances.csv",
    )
    return Result(table if rows else Phrase("Nobody matches."))


def _risk_of_leave(
    ctx: Context, leave_type: str, employee_name: str | None, start_date: date, end_date: date | None
) -> str:
    days = (start_date, end_date or start_date)
    return "high" if ctx.directory.needs_approval(leave_type, employee_id=employee_name, days=days) else "low"


@tool(
    risk=_risk_of_leave,
    approvers="manager",
    subject="employee_name",
    remind="1d",
    private=True,
    idempotent=True,
    needs="people",
    previews_itself=True,
    in_preview=["start_date", "end_date", "leave_type", "half_day", "half", "instead_of", "employee_name"],
    examples=EXAMPLES["request_leave"],
    finds={
        "leave_type": "leave type",
        "instead_of": "former date",
        "half_day": {True: "half day, half-day, half a day, 半天"},
        "half": {"morning": "morning, 上午, 早上", "afternoon": "afternoon, 下午"},
    },
)
def request_leave(
    ctx: Context,
    start_date: date,
    end_date: Annotated[date | None, Field(description="Last day off")] = None,
    leave_type: str = "vacation",
    half_day: Annotated[bool, Field(description="Only half of the last day")] = False,
    half: Literal["morning", "afternoon"] | None = None,
    instead_of: Annotated[date | None, Field(description="Old date, to move or correct leave")] = None,
    employee_name: Annotated[str | None, Field(description="Only if it is for someone else")] = None,
) -> list[Change]:
    """Book or move time off, or report sickness. For one day, omit end_date. 年假 is vacation."""
    return ctx.directory.book_leave(
        start_date,
        end_date or start_date,
        leave_type,
        half_day=half_day,
        half=half,
        instead_of=instead_of,
        employee_id=employee_name,
        preview=ctx.is_preview,
    )


def _risk_of_cancelling(
    ctx: Context, start_date: date, end_date: date | None, employee_name: str | None
) -> str:
    is_high = ctx.directory.needs_approval_to_cancel(
        start_date, end_date or start_date, employee_id=employee_name
    )
    return "high" if is_high else "low"


@tool(
    risk=_risk_of_cancelling,
    approvers="manager",
    subject="employee_name",
    private=True,
    idempotent=True,
    needs="people",
    previews_itself=True,
    in_preview=["start_date", "end_date", "employee_name"],
    examples=EXAMPLES["cancel_leave"],
)
def cancel_leave(
    ctx: Context,
    start_date: date,
    end_date: date | None = None,
    employee_name: Annotated[str | None, Field(description="Only if it is for someone else")] = None,
) -> list[Change]:
    """Cancel leave that has been booked. Only the days given. Not for pending requests."""
    return ctx.directory.cancel_leave(
        start_date, until=end_date or start_date, employee_id=employee_name, preview=ctx.is_preview
    )


@tool(
    risk="high",
    allow="hr",
    approvers="hr",
    subject="employee_name",
    or_manager=True,
    private=True,
    idempotent=True,
    needs="balances",
    previews_itself=True,
    in_preview=["employee_name", "days", "leave_type"],
    examples=EXAMPLES["adjust_balance"],
    finds={"leave_type": "leave type"},
)
def adjust_balance(
    ctx: Context, employee_name: str, days: float, reason: str, leave_type: str = "vacation"
) -> list[Change]:
    """Add days to someone's leave balance; negative days take some away."""
    return ctx.directory.adjust_balance(employee_name, leave_type, days, reason, preview=ctx.is_preview)


@tool(
    risk="read",
    allow="hr",
    private=True,
    needs="people",
    examples=EXAMPLES["leave_report"],
)
def leave_report(ctx: Context, start_date: date | None = None, end_date: date | None = None) -> Result:
    """Send everyone's leave as a file, by default last month's."""
    first = start_date or (end_date or ctx.now.date().replace(day=1) - _DAY).replace(day=1)
    last = end_date or (first.replace(day=1) + timedelta(days=31)).replace(day=1) - _DAY
    when = Phrase("from {start} to {end}", start=first, end=last)
    if not (taken := ctx.directory.leave_taken(first, last)):
        return Result(Phrase("Nobody has approved leave {when}.", when=when), as_of(ctx, "leave"))
    name = f"leave-{first}-to-{last}.csv"
    rows = ((p.id, p.name, p.email, p.department, a.type, a.start, a.end, f"{a.days:g}") for p, a in taken)
    ctx.attach(name, [("id", "name", "email", "department", "type", "from", "to", "days"), *rows])
    days: defaultdict[str, float] = defaultdict(float)
    for _, leave in taken:
        days[leave.type or "No type"] += leave.days
    return Result(
        Facts(
            Phrase("Approved leave {when}", when=when),
            {usual(kind): count(round(total, 2), "day") for kind, total in sorted(days.items())},
        ),
        Note(Phrase("{name} is in your DM, with {rows}.", rows=count(len(taken), "row"), name=name)),
        as_of(ctx, "leave"),
    )


def _statement(balance: Balance) -> Table:
    totals = accumulate(entry.days for entry in balance.statement)
    rows = [
        (e.day, e.what, f"{e.days:+g}", round(total, 2))
        for e, total in zip(balance.statement, totals, strict=True)
    ]
    return Table(
        ["Day", "Entry", "Days", "Balance"], rows, usual(balance.type), file=f"statement-{balance.type}.csv"
    )


def _booking(leave: Leave) -> tuple[object, ...]:
    days = [leave.days, Phrase(leave.half)] if leave.half else leave.days
    return leave.start, leave.end, usual(leave.type), days, Phrase(leave.status)


def _absences(away: list[Absence], title: object) -> Table:
    rows = [
        (
            a.person.name,
            a.start,
            (usual(a.half) or Phrase("half of the day")) if a.half_day else a.end,
            None if a.half_day else a.back,
            a.person.department,
        )
        for a in away
    ]
    return Table(["Name", "From", "To", "Back on", "Department"], rows, title, shown=4, file="who-is-out.csv")


def _holidays(ctx: Context, start: date, end: date, location: str | None) -> Result:
    by_country = ctx.directory.holidays(start, end)
    person = ctx.directory.person("me") if ctx.user.employee_id else None
    if location:
        person = next(iter(ctx.directory.people(location=location, limit=1).first), None)
    country = ctx.directory.place_of(person) if person else None
    own = by_country.get(country or "", by_country.get("Elsewhere"))
    if own is None:
        return Result(Phrase("Your public holidays are not known, as no country is on record for you."))
    when = Phrase("from {start} to {end}", start=start, end=end)
    title = Phrase("Public holidays {when}: {count}", when=when, count=len(own))
    return Result(Table(["Day", "Holiday"], list(own.items()), title, file="holidays.csv"))
