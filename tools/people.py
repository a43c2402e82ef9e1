"""Questions about people. These answers can land in a channel, unless the tool is `private`."""

from datetime import date
from typing import Annotated

from pydantic import Field

from sayso import Context, ToolError, tool

from . import _facts, _finding
from ._wording import Name, answer, whole


@tool(
    risk="read",
    needs="people",
    examples=["who is {employee_name}", "how long has {employee_name} been here"],
)
def get_person(ctx: Context, employee_name: Name) -> str:
    """A named person's title, team, email, manager, start date and years here. Not pay or leave."""
    try:
        return _finding.about_people(ctx, employee_name)
    except ToolError:
        if found := _finding.about_anything(ctx, employee_name):
            return found
        raise


@tool(
    risk="read",
    needs="people",
    examples=["who is in {department}", "who reports to {manager}"],
)
def list_people(
    ctx: Context,
    department: str | None = None,
    manager: Annotated[str | None, Field(description="Lists their direct reports")] = None,
    location: str | None = None,
    joined_since: date | None = None,
    anniversary_month: Annotated[int, Field(ge=1, le=12)] | None = None,
    title: Annotated[str | None, Field(description="Words of a job title")] = None,
    count_only: bool | None = None,
) -> str:
    """Find, list and count staff by team, manager, place, title or start date. Says who is newest."""
    texts = {"department": department, "manager": manager, "location": location, "title": title}
    try:
        dates = {"joined_since": joined_since, "anniversary_month": anniversary_month}
        return _finding.listed(ctx, count_only, **texts, **dates)
    except ToolError:
        given = [text for text in texts.values() if text]
        is_alone = len(given) == 1 and not (joined_since or anniversary_month)
        if is_alone and (found := _finding.about_anything(ctx, given[0])):
            return found
        raise


@tool(
    risk="read",
    needs="people",
    covered_by="get_person",
    examples=["when did {employee_name} start", "{employee_name}何时入职"],
)
def get_onboard_date(ctx: Context, employee_name: Name) -> str:
    """The date someone started. Not how long ago."""
    person = _finding.person(ctx, employee_name)
    if person.hire_date is None:
        text = f"{person.name} has no start date on record."
    else:
        text = f"{person.name} started on {person.hire_date}."
    if person.service_date != person.hire_date:
        text += f" Their service counts from {person.service_date}."
    return answer(
        ctx,
        "people",
        text,
        f"{person.name} {_facts.left(person)}." if person.has_left else None,
        about=person,
    )


@tool(
    risk="read",
    needs="people",
    covered_by="get_person",
    examples=["how long has {employee_name} worked here", "{employee_name}的司龄"],
)
def calculate_years_of_service(ctx: Context, employee_name: Name) -> str:
    """How long someone has worked here. Not for the start date."""
    person = _finding.person(ctx, employee_name)
    start, end = person.service_date, person.end_date if person.has_left else ctx.now.date()
    if start is None or (end and start > end):
        text = f"{person.name}'s service cannot be worked out: no usable start date is on record."
    elif end is None:
        text = f"{person.name} started on {start} and has left. No last day is on record to count to."
    else:
        span = _facts.service(start, end)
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
    examples=["what is {employee_name}'s salary", "我的工资"],
)
def get_pay(ctx: Context, employee_name: Name = "me") -> str:
    """Someone's salary. Not for changing it."""
    person = _finding.person(ctx, employee_name)
    pay = ctx.directory.pay(person.id)
    verb = "was last paid" if person.has_left else "is paid"
    text = f"{person.name} {verb} {pay}." if pay else f"No pay is on record for {person.name}."
    return answer(ctx, "pay", text, about=person)


@tool(
    risk="read",
    allow="hr",
    private=True,
    needs="people",
    examples=["who is leaving", "谁即将入职"],
)
def list_joiners_and_leavers(ctx: Context) -> str:
    """Future hires and planned exits, which other tools hide. Not past ones."""
    today = ctx.now.date()
    lines = []
    for person in ctx.directory.planned():
        starts = f"starts {person.hire_date}" if person.hire_date and person.hire_date > today else None
        ends = f"last day {person.end_date}" if person.end_date else None
        lines.append(f"{person}: {', '.join(filter(None, (starts, ends))) or 'start date not set'}")
    shown = whole(ctx, "joiners-and-leavers", lines)
    return answer(ctx, "people", *(shown or ["No future hires or planned exits are on record."]))


@tool(
    risk="read",
    allow="hr",
    private=True,
    needs="people",
    examples=["history of {employee_name}", "{employee_name}的变动记录"],
)
def get_history(ctx: Context, employee_name: Name) -> str:
    """Someone's past and approved future changes of job, pay and balance."""
    person = _finding.person(ctx, employee_name)
    lines = whole(ctx, "history", ctx.directory.history(person.id))
    head = f"{person.name} started on {person.hire_date}. " if person.hire_date else ""
    head += (
        "Changes approved in Slack:" if lines else f"No change to {person.name} has been approved in Slack."
    )
    return answer(ctx, "people", head, *lines, "Changes made in the HR system are not listed.", about=person)
