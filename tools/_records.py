"""People and projects as records. A name that was given to the wrong tool is answered for what it is."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date
from typing import Annotated, Any

from pydantic import Field

from sayso import Context, Facts, Note, Phrase, Result, Table, ToolError
from sayso.hr import Person, Project, usual

Name = Annotated[str, Field(description="Name, id, @mention or 'me'")]
_NAMED_REPORTS = 8
_OWN_MANAGER = ("boss", "manager", "老板", "经理", "上级")
_OWNER = re.compile(r"(?:the )?(?:owner|lead) of (.+)|(.+?)(?:'s|’s|的)? ?(?:owner|负责人)", re.IGNORECASE)
_MANAGER = re.compile(
    r"(?:the )?(?:manager|boss) of (.+)|(.+?)(?:'s |’s |的)(?:manager|boss|经理|上级|主管|老板)",
    re.IGNORECASE,
)


def person(ctx: Context, text: str) -> Person:
    """Also "Ann's manager", "the owner of Atlas", and the one person with some title."""
    try:
        # A model drops the "my", and nobody's name is "boss".
        return ctx.directory.person(
            "my manager" if text.casefold() in _OWN_MANAGER else text or "me", exact=False
        )
    except ToolError:
        with suppress(ToolError):
            if (of := _MANAGER.fullmatch(text)) and (
                found := ctx.directory.manager_of(person(ctx, of[1] or of[2]).id)
            ):
                return found
        with suppress(ToolError):
            if (of := _OWNER.fullmatch(text)) and len(
                projects := ctx.directory.projects(of[1] or of[2])
            ) == 1:
                return ctx.directory.person(projects[0].owner_id or projects[0].owner or "")
        with suppress(ToolError):
            holders = ctx.directory.people(title=text, limit=1)
            # "Design" is a team, though only the Head of Design has the word in their title.
            if holders.count == 1 and text.casefold() != (holders.first[0].department or "").casefold():
                return holders.first[0]
        raise


def several(text: str) -> list[str]:
    """The names in "Ann and Bo"."""
    return [name for name in re.split(r"\s*(?:,? and | & | or |和|、|与|跟)\s*", text) if name][:5]


def count(number: float, unit: str) -> Phrase:
    return Phrase(f"{{count:g}} {unit}{'' if number == 1 else 's'}", count=number)


def as_of(ctx: Context, dataset: str) -> Note:
    day = ctx.directory.as_of(dataset)
    return Note(Phrase("As of {day}", day=day) if day else Phrase(f"No {dataset} file has been imported."))


def guessed(*people: Person | None) -> Note | None:
    """Owns up to a record that may not be of the person who was meant."""
    names = [one.name for one in people if one and one.note]
    return Note(Phrase("The closest match to that name: {names}", names=names)) if names else None


def about_people(ctx: Context, text: str, lead: str | None = None) -> Result:
    """`lead` is the label of the fact that was asked for."""
    try:
        people = [person(ctx, text)]
    except ToolError:
        if len(names := several(text)) < 2:
            raise
        people = [person(ctx, name) for name in names]
    managers = filter(None, (ctx.directory.manager_of(one.id) for one in people if not one.has_left))
    return Result(
        *(card(ctx, one, lead) for one in people),
        guessed(*people),
        _by_service(people),
        as_of(ctx, "people"),
        background=[
            *(f"{one.name} has the id {one.id}. {one.note or ''}" for one in people),
            *(card(ctx, manager) for manager in managers),
        ],
    )


def card(ctx: Context, one: Person, lead: str | None = None) -> Facts:
    today = ctx.now.date()
    job = [value for value in (one.title, one.department) if value]
    end = one.end_date if one.has_left else today
    facts: dict[str, object] = {
        "Left": (one.has_left and (one.end_date or Phrase("has left"))) or None,
        "Manager": None if one.has_left else one.manager,
        "Email": one.email,
        "Location": one.location or one.country,
        "Started": one.hire_date,
        "Service": _service(one.service_date, end)
        if one.service_date and end and one.service_date <= end
        else None,
        "Service counts from": None if one.service_date == one.hire_date else one.service_date,
    }
    if not one.has_left:
        team = ctx.directory.people(manager=one.id, limit=_NAMED_REPORTS)
        more = [Phrase("and {count} more", count=team.count - len(team.first))] * (
            team.count > len(team.first)
        )
        away = [each for each in ctx.directory.away(today, today, employee_id=one.id) if not each.half_day]
        facts["Direct reports"] = [*(report.name for report in team.first), *more]
        facts["Projects"] = [p.name for p in ctx.directory.projects() if p.owner_id == one.id]
        facts["Away, back on"] = away[0].back if away else None
    if lead is None:
        return Facts(one.name, facts, job or facts.pop("Left") or Phrase("No job title is on record"))
    asked = facts.pop(lead, None) or Phrase("not on record")
    return Facts(one.name, {"Job": job} | facts, Phrase("format.fact", label=Phrase(lead), value=asked))


def about_projects(ctx: Context, names: list[str | None]) -> Result:
    found = [project for name in names for project in ctx.directory.projects(name)]
    if len(found) != 1:
        rows = [
            (p.name, usual(p.status), p.owner, p.due_date)
            for p in sorted(found, key=lambda p: p.due_date or date.max)
        ]
        table = Table(
            ["Project", "Status", "Owner", "Due"], rows, count(len(rows), "project"), file="projects.csv"
        )
        return Result(table, as_of(ctx, "projects"))
    (project,) = found
    facts = Facts(
        project.name,
        {"Owner": project.owner, "Due": project.due_date},
        usual(project.status) or Phrase("No status is on record"),
    )
    return Result(facts, project.summary, as_of(ctx, "projects"), background=[_owner(ctx, project)])


def about_anything(ctx: Context, text: str) -> Result | None:
    """For a name that its own tool did not know: as a project, a person, a team, a place or a title."""
    with suppress(ToolError):
        if any(project.name.casefold() in text.casefold() for project in ctx.directory.projects(text)):
            return about_projects(ctx, [text])
    with suppress(ToolError):
        return about_people(ctx, text)
    for field in ("department", "location", "title"):
        with suppress(ToolError):
            return listed(ctx, None, **{field: text})
    # A model may pass the question itself: "the newest person in Sales".
    for team in ctx.directory.people(limit=0).by_department:
        if re.search(rf"(?<![a-z]){re.escape(team)}(?![a-z])", text, re.IGNORECASE):
            with suppress(ToolError):
                return listed(ctx, department=team)
    return None


def listed(ctx: Context, count_only: bool | None = None, **conditions: Any) -> Result:
    found = ctx.directory.people(**conditions, limit=0 if count_only else None)
    total = Phrase("1 person") if found.count == 1 else Phrase("{count:,} people", count=found.count)
    if not found.count:
        return Result(Phrase("Nobody matches."), as_of(ctx, "people"))
    if found.count == 1 and not count_only:
        return about_people(ctx, found.first[0].id)
    counts = [
        Table(
            [by, "People"],
            [
                (name if name != f"no {by.lower()}" else Phrase("not on record"), size)
                for name, size in sizes.items()
            ],
            file=f"by-{by.lower()}.csv",
        )
        for by, sizes in (("Department", found.by_department), ("Location", found.by_location))
        if set(sizes) != {f"no {by.lower()}"}
    ]
    if count_only:
        return Result(Facts(total), *counts, as_of(ctx, "people"))
    people = found.first
    since = "service_date" if conditions.get("anniversary_month") else "hire_date"
    rows = [
        (p.name, p.title, p.department, getattr(p, since), p.location, p.email, p.manager) for p in people
    ]
    label = "Started" if since == "hire_date" else "Service counts from"
    columns = ["Name", "Title", "Department", label, "Location", "Email", "Manager"]
    table = Table(columns, rows, total, shown=4, file="people.csv")
    return Result(table, _by_service(people), as_of(ctx, "people"), background=counts)


def _owner(ctx: Context, project: Project) -> Facts | None:
    # An owner who has yet to start is not found.
    with suppress(ToolError):
        return card(ctx, ctx.directory.person(project.owner_id)) if project.owner_id else None
    return None


def _by_service(people: list[Person]) -> Note | None:
    """Who of these has been here the longest and the shortest, which a model gets wrong."""
    days = {person.service_date for person in people if not person.has_left}
    if len(days) < 2 or None in days or any(person.has_left for person in people):
        return None
    ends = min(filter(None, days)), max(filter(None, days))
    first, last = ([p.name for p in people if p.service_date == day] for day in ends)
    return Note(Phrase("Here the longest: {first}. Newest: {last}.", first=first[:3], last=last[:3]))


def _service(start: date, end: date) -> Phrase:
    # Where a month lacks the start's day, its last day stands in: 28 February for the 29th.
    anniversary = min(start.day, monthrange(end.year, end.month)[1])
    years, months = divmod(
        (end.year - start.year) * 12 + end.month - start.month - (end.day < anniversary), 12
    )
    return Phrase("{years} and {months}", years=count(years, "year"), months=count(months, "month"))
