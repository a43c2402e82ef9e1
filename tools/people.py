"""Questions about people. These answers can land in a channel, unless the tool is `private`."""

from calendar import monthrange
from datetime import date
from typing import Annotated

from pydantic import Field

from sayso import Context, tool
from sayso.hr import Person

from ._wording import Name, answer, count, fit

_DEPARTMENTS_SHOWN = 12


@tool(
    risk="read",
    needs="people",
    examples=[
        "who is {employee_name}",
        "{employee_name}是谁",
        "who manages {employee_name}",
        "who is {employee_name}'s manager",
        "who does {employee_name} report to",
        "what is {employee_name}'s email",
        "what does {employee_name} do",
        "tell me about {employee_name}",
        "{employee_name}的经理是谁",
        "{employee_name}在哪个部门",
    ],
)
def get_person(ctx: Context, employee_name: Name) -> str:
    """One person's title, team, manager and email. Not dates, pay or projects."""
    person = ctx.directory.person(employee_name, exact=False)
    facts = {
        "Title": person.title,
        "Department": person.department,
        "Location": person.location or person.country,
        "Manager": person.manager or "none on record",
        "Email": person.email,
    }
    head = f"{person.name} (id {person.id})" + (f" {_left(person)}." if person.has_left else "")
    lines = (f"- {name}: {value}" for name, value in facts.items() if value)
    return answer(ctx, "people", head, *lines, about=person)


@tool(
    risk="read",
    needs="people",
    examples=[
        "who reports to {manager}",
        "{department}有多少人",
        "who is in {department}",
        "who works in {department}",
        "who is on the {department} team",
        "how many people are in {department}",
        "how many people work here",
        "who is based in {location}",
        "who joined since {joined_since}",
        "who has joined since {joined_since}",
        "{department}有哪些人",
        "谁向{manager}汇报",
        "公司有多少人",
    ],
)
def list_people(
    ctx: Context,
    department: str | None = None,
    manager: Annotated[str | None, Field(description="Lists their direct reports")] = None,
    location: str | None = None,
    joined_since: date | None = None,
    anniversary_month: Annotated[int, Field(ge=1, le=12)] | None = None,
) -> str:
    """List and count current staff, new joiners or work anniversaries. Not for one person."""
    found = ctx.directory.people(
        department=department,
        manager=manager,
        location=location,
        joined_since=joined_since,
        anniversary_month=anniversary_month,
    )
    if not found.count:
        return answer(ctx, "people", "Nobody matches.")
    lines = []
    for person in found.first:
        started = f"started {person.hire_date}" if joined_since else None
        since = f"here since {person.service_date}" if anniversary_month else None
        facts = (person.title, person.department, person.location if location else None, started, since)
        lines.append(", ".join(filter(None, (person.name, *facts))))
    teams = [f"{name}: {size}" for name, size in found.by_department.items()]
    more = ", and others" if len(teams) > _DEPARTMENTS_SHOWN else ""
    head = "1 person" if found.count == 1 else f"{found.count} people"
    return answer(
        ctx, "people", f"{head} ({', '.join(teams[:_DEPARTMENTS_SHOWN])}{more}):", *fit(lines, found.count)
    )


@tool(
    risk="read",
    needs="people",
    examples=[
        "when did {employee_name} start",
        "{employee_name}何时入职",
        "when did {employee_name} join",
        "when was {employee_name} hired",
        "what is {employee_name}'s start date",
        "{employee_name}什么时候入职",
        "{employee_name}是什么时候入职的",
        "{employee_name}的入职日期",
    ],
)
def get_onboard_date(ctx: Context, employee_name: Name) -> str:
    """The date someone started. Not how long ago."""
    person = ctx.directory.person(employee_name, exact=False)
    if person.hire_date is None:
        text = f"{person.name} has no start date on record."
    else:
        text = f"{person.name} started on {person.hire_date}."
    if person.service_date != person.hire_date:
        text += f" Their service counts from {person.service_date}."
    return answer(
        ctx, "people", text, f"{person.name} {_left(person)}." if person.has_left else None, about=person
    )


@tool(
    risk="read",
    needs="people",
    examples=[
        "how long has {employee_name} worked here",
        "{employee_name}的司龄",
        "how long has {employee_name} been here",
        "how long have {employee_name} worked here",
        "how long have {employee_name} been here",
        "how many years has {employee_name} worked here",
        "years of service of {employee_name}",
        "{employee_name}入职多久了",
        "{employee_name}入职几年了",
        "{employee_name}在公司工作多久了",
    ],
)
def calculate_years_of_service(ctx: Context, employee_name: Name) -> str:
    """How long someone has worked here. Not for the start date."""
    person = ctx.directory.person(employee_name, exact=False)
    start, end = person.service_date, person.end_date if person.has_left else ctx.now.date()
    if start is None or (end and start > end):
        text = f"{person.name}'s service cannot be worked out: no usable start date is on record."
    elif end is None:
        text = f"{person.name} started on {start} and has left. No last day is on record to count to."
    else:
        years, months = divmod(_whole_months(start, end), 12)
        span = f"{count(years, 'year')} and {count(months, 'month')}"
        if person.has_left:
            text = f"{person.name} worked here for {span}, from {start} until leaving on {end}."
        else:
            text = f"{person.name} has worked here for {span}, since {start}."
        if person.hire_date and start != person.hire_date:
            text += f" That counts from their service date; their latest start was {person.hire_date}."
    return answer(ctx, "people", text, about=person)


@tool(
    risk="read",
    private=True,
    needs="pay",
    examples=[
        "what is {employee_name}'s salary",
        "我的工资",
        "what is my salary",
        "what's my salary",
        "how much does {employee_name} earn",
        "how much is {employee_name} paid",
        "how much am I paid",
        "{employee_name}的工资是多少",
        "{employee_name}的薪水是多少",
    ],
)
def get_pay(ctx: Context, employee_name: Name = "me") -> str:
    """Someone's salary. Not for changing it."""
    person = ctx.directory.person(employee_name, exact=False)
    pay = ctx.directory.pay(person.id)
    verb = "was last paid" if person.has_left else "is paid"
    text = f"{person.name} {verb} {pay}." if pay else f"No pay is on record for {person.name}."
    return answer(ctx, "pay", text, about=person)


@tool(
    risk="read",
    allow="hr",
    private=True,
    needs="people",
    examples=["who is leaving", "谁即将入职", "who is joining soon", "who is leaving soon", "谁即将离职"],
)
def list_joiners_and_leavers(ctx: Context) -> str:
    """Future hires and planned exits, which other tools hide. Not past ones."""
    today = ctx.now.date()
    lines = []
    for person in ctx.directory.planned():
        starts = f"starts {person.hire_date}" if person.hire_date and person.hire_date > today else None
        ends = f"last day {person.end_date}" if person.end_date else None
        lines.append(f"{person}: {', '.join(filter(None, (starts, ends))) or 'start date not set'}")
    return answer(ctx, "people", *(fit(lines) or ["No future hires or planned exits are on record."]))


def _left(person: Person) -> str:
    return f"left on {person.end_date}" if person.end_date else "has left"


def _whole_months(start: date, end: date) -> int:
    # Where a month lacks the start's day, its last day stands in: 28 February for the 29th.
    anniversary = min(start.day, monthrange(end.year, end.month)[1])
    return (end.year - start.year) * 12 + end.month - start.month - (end.day < anniversary)
