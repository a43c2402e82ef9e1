"""Lists of people."""

from collections import Counter
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Executable, Select, Text, func, or_, select, type_coerce

from sayso.domain.errors import ToolError
from sayso.domain.phrase import Phrase, usual
from sayso.packs.hr import names, overlay, tables
from sayso.packs.hr.people import matching
from sayso.packs.hr.records import People, Person
from sayso.packs.hr.view import PEOPLE, View, each_value, last_day, reports_to, to_person

_people, _imported, _changes = overlay.people.c, tables.people.c, tables.changes.c
_ACTIVE = _people.standing == "active"
_SERVICE_DATE = type_coerce(func.coalesce(_people.service_date, _people.hire_date), Text)
_OFFERED = 30


def search(
    view: View,
    among: list[ColumnElement[bool]],
    joined_since: date | None,
    anniversary_month: int | None,
    limit: int | None,
) -> People:
    where = [_ACTIVE, *among]
    order: ColumnElement[object] = _people.name
    if joined_since:
        where.append(_people.hire_date >= joined_since)
        order = _people.hire_date.desc()
    if anniversary_month:
        # Someone who joined in that month of this year has no anniversary in it, unless it has passed.
        year = view.today.year + (anniversary_month < view.today.month)
        where += [func.substr(_SERVICE_DATE, 6, 2) == f"{anniversary_month:02}", f"{year}" > _SERVICE_DATE]
        order = func.substr(_SERVICE_DATE, 9, 2)
    matches = select(_people.department, _people.location).where(*where).subquery()
    by_department: Counter[str] = Counter()
    by_location: Counter[str] = Counter()
    for team, place, count in view.rows(
        select(matches, func.count()).group_by(*matches.c).order_by(*matches.c)
    ):
        by_department[team or "no department"] += count
        by_location[place or "no location"] += count
    first = [
        to_person(row) for row in view.rows(PEOPLE.where(*where).order_by(order, _people.id).limit(limit))
    ]
    return People(
        by_department.total(), dict(by_department.most_common()), first, dict(by_location.most_common())
    )


def conditions(
    view: View, department: str | None, location: str | None, manager: str | None, title: str | None = None
) -> list[ColumnElement[bool]]:
    return [
        *([named(view, "department", department)] if department else []),
        *([named(view, "location", location, "country")] if location else []),
        *([_under(view, manager)] if manager else []),
        *([_titled(view, title)] if title else []),
    ]


def planned(view: View) -> list[Person]:
    """Future hires and planned exits, soonest first."""
    _check_sees_plans(view)
    ahead = (_people.standing == "future") | (_ACTIVE & (_people.end_date >= view.today))
    ahead &= _may_have_a_day(view.today, date.max)
    # Being in HR is no way to learn of one's own exit.
    rows = [row for row in view.rows(PEOPLE.where(ahead)) if row.id != view.user.employee_id]
    people = [replace(to_person(row), end_date=last_day(row)) for row in rows]
    return sorted(people, key=lambda person: (person.end_date or person.hire_date or date.max, person.id))


def milestones(
    view: View, start: date, end: date
) -> list[tuple[Person, date | None, date | None, date | None]]:
    _check_sees_plans(view)
    if end < start:
        raise ToolError(Phrase("The last day, {end}, is before the first, {start}.", end=end, start=start))
    columns = (_people.hire_date, _people.end_date, _people.probation_end_date)
    is_undated = (_people.standing == "future") & _people.hire_date.is_(None) & (end == date.max)
    found = []
    likely = PEOPLE.where(_may_have_a_day(start, end))
    for row in view.rows(likely.where(or_(is_undated, *(day.between(start, end) for day in columns)))):
        last = last_day(row) if row.standing == "left" or row.id != view.user.employee_id else None
        probation = None if last and last < (row.probation_end_date or last) else row.probation_end_date
        days = [day if day and start <= day <= end else None for day in (row.hire_date, last, probation)]
        if any(days) or (row.standing == "future" and not row.hire_date):
            found.append((to_person(row), days[0], days[1], days[2]))
    return sorted(found, key=lambda one: (min(filter(None, one[1:]), default=date.max), one[0].id))


def _check_sees_plans(view: View) -> None:
    if not view.is_hr:
        raise ToolError(Phrase("Only HR may see future hires and planned exits."))


def _may_have_a_day(start: date, end: date) -> ColumnElement[bool]:
    """The imported days narrow the search, since laying changes over everyone's is what costs."""
    days = (_imported.hire_date, _imported.end_date, _imported.probation_end_date)
    is_undated = _imported.hire_date.is_(None) & (_imported.status == "future")
    dated = select(_imported.id).where(or_(is_undated, *(day.between(start, end) for day in days)))
    return _people.id.in_(dated.union(_changed("end_date")))


def values_of(view: View, field: str) -> list[str]:
    """The departments, say, that current employees are in."""
    return sorted(value for (value,) in view.rows(_values(field)) if value)


@cache
def _values(field: str) -> Executable:
    """Every message asks for these."""
    column = _imported[field]
    steps = each_value(column)
    holder = select(_people.id).join(tables.people, _imported.id == _people.id)
    holder = holder.where(column == steps.c.value, _people[field] == column, _ACTIVE)
    changed = select(_people[field]).where(_people.id.in_(_changed(field)), _ACTIVE)
    return select(steps.c.value).where(holder.exists()).union(changed)


def _changed(field: str) -> Select[Any]:
    return select(_changes.entity_id).where(_changes.field == field, _changes.settled.is_(None))


def one_of(field: str, values: list[str]) -> ColumnElement[bool]:
    # No index serves an overlaid column, so two that do narrow the search first.
    imported = select(_imported.id).where(_imported[field].in_(values))
    changed = _changed(field).where(_changes.after.in_(values))
    return _people.id.in_(imported.union(changed)) & _people[field].in_(values)


def named(view: View, field: str, text: str, fallback: str | None = None) -> ColumnElement[bool]:
    """A condition on `field` that forgives case, accents, a missing word and a typo."""
    known = values_of(view, field)
    if found := names.closest(text, known):
        return one_of(field, found)
    if fallback and (found := names.closest(text, values_of(view, fallback))):
        return _people[fallback].in_(found)
    if not known:
        raise ToolError(Phrase("The directory does not record anyone's {field}.", field=usual(field)))
    raise ToolError(
        Phrase(
            'No {field} matches "{text}". There are: {known}.',
            field=usual(field),
            text=text,
            known=names.listed(known, _OFFERED),
        )
    )


def _titled(view: View, text: str) -> ColumnElement[bool]:
    """Titles that hold each word, or a word that starts with it: "engineers" finds "Engineering Lead"."""
    wanted = [
        word.removesuffix("s") if len(word) > 4 else word
        for word in names.fold(text).split()
        if word not in ("the", "our", "a")
    ]
    known = values_of(view, "title")

    def fits(title: str) -> bool:
        folded = f" {names.fold(title)} "
        # Short words are abbreviations, and "IT" must not find "Item Clerk". Chinese has no spaces to go by.
        return all((w if not w.isascii() else f" {w}" if len(w) > 3 else f" {w} ") in folded for w in wanted)

    if wanted and (
        found := [title for title in known if fits(title) or names.fold(title) == names.fold(text)]
    ):
        return one_of("title", found)
    raise ToolError(
        Phrase(
            'No title matches "{text}". There are: {known}.',
            text=text,
            known=names.listed(known, _OFFERED) or Phrase("none"),
        )
    )


def _under(view: View, manager: str) -> ColumnElement[bool]:
    try:
        return reports_to(matching.find(view, manager, exact=True).id)
    except matching.NobodyError:
        # A manager who has no row is still a better match than a guess.
        if found := matching.managers_without_a_row(view, manager):
            return _people.manager_id.is_(None) & _people.manager_name.in_(found)
    return reports_to(matching.find(view, manager, exact=False).id)
