"""The imported rows as they stand on a given day, with approved changes laid over them.

Select from `people`, `projects` or `leave` here, and execute with `{"today": day}`.
"""

from typing import Any

from sqlalchemy import ColumnElement, Subquery, Table, bindparam, case, func, or_, select, type_coerce

from sayso.packs.hr import tables
from sayso.packs.hr.tables import Day, changes

CHANGEABLE = {
    "people": ("title", "department", "manager_id", "salary", "end_date", "work_days"),
    "projects": ("owner", "status", "due_date", "summary"),
    "leave": ("status",),
}

TODAY = bindparam("today", type_=Day)


def _value(table: Table, field: str) -> ColumnElement[Any]:
    column = table.c[field]
    if field not in CHANGEABLE[table.name]:
        return column
    latest = (
        select(changes.c.after)
        .where(changes.c.entity_id == table.c.id, changes.c.field == field)
        .where(changes.c.entity == table.name, changes.c.settled.is_(None))
        .correlate(table)
        .limit(1)
    )
    # Only a job or a salary waits for its day. A last day says by itself when it counts.
    if table is tables.people and field != "end_date":
        shows = func.coalesce(changes.c.shows_from, changes.c.effective) <= TODAY
        latest = latest.where(shows).order_by(changes.c.effective.desc())
    overlaid = func.coalesce(latest.order_by(changes.c.id.desc()).scalar_subquery(), column)
    return type_coerce(overlaid, column.type)


def _overlaid(table: Table, *more: ColumnElement[Any]) -> Subquery:
    return select(*(_value(table, column.name).label(column.name) for column in table.c), *more).subquery()


def _standing() -> ColumnElement[str]:
    row, end = tables.people.c, _value(tables.people, "end_date")
    ends = or_(row.hire_date.is_(None), end >= row.hire_date) & end.is_not(None)
    # Each use of `end` is a look-up, so what rules most people out comes first.
    return case(
        ((end < TODAY) & ends, "left"),
        ((row.status == "left") & ~ends, "left"),
        (row.hire_date > TODAY, "future"),
        (row.hire_date.is_(None) & (row.status == "future"), "future"),
        else_="active",
    )


people = _overlaid(tables.people, _standing().label("standing"))
"""Has one more column, `standing`: "active", "left" or "future" on that day."""
projects = _overlaid(tables.projects)
leave = _overlaid(tables.leave)
