"""Finding a project, and the plan for updating one."""

from collections.abc import Mapping

from sqlalchemy import select

from sayso.domain.errors import ToolError
from sayso.hr import current, identity, matching, names
from sayso.hr.plans import Edit, Plan
from sayso.hr.records import Project
from sayso.hr.view import Record, View
from sayso.toolkit.context import Change

_ALL = select(current.projects).order_by(current.projects.c.id)
_OFFERED = 30


def search(view: View, text: str | None) -> list[Project]:
    rows = list(view.rows(_ALL)) if text is None else _matching(view, text)
    return [Project(row.name, row.owner, row.status, row.due_date, row.summary) for row in rows]


def exists(view: View, text: str) -> bool:
    return any(_bare(row.name) == _bare(text) for row in view.rows(_ALL))


def named(view: View, text: str) -> Record:
    """The project of exactly this name, give or take the word "project"."""
    rows = _matching(view, text)
    if len(rows) > 1 or _bare(rows[0].name) != _bare(text):
        choice = names.listed([row.name for row in rows], _OFFERED)
        raise ToolError(f'No project is named exactly "{text}". Which do you mean: {choice}?')
    return rows[0]


def plan_update(view: View, row: Record, wanted: Mapping[str, object]) -> Plan:
    given = {field: str(value).strip() for field, value in wanted.items() if str(value or "").strip()}
    if not given:
        raise ToolError("Give a new status, owner, due date or summary.")
    if "owner" in given and "people" in identity.datasets(view.tx):
        owner = matching.find(view, given["owner"], exact=True)
        if owner.has_left:
            raise ToolError(f"{owner.name} has left. Name another owner.")
        given["owner"] = owner.name
    if "status" in given:
        spellings = {names.fold(other.status): other.status for other in view.rows(_ALL) if other.status}
        given["status"] = spellings.get(names.fold(given["status"]), given["status"])
    plan = Plan()
    for field, after in given.items():
        before = str(getattr(row, field) or "") or None
        if before != after:
            plan.lines.append(Change(f"{row.name} {field.replace('_', ' ')}", before, after))
            plan.edits.append(Edit("projects", row.id, field, before, after, view.today))
    if not plan.edits:
        raise ToolError(f"{row.name} already says that, so there is nothing to change.")
    return plan


def _matching(view: View, text: str) -> list[Record]:
    if rows := view.rows(_ALL.where(current.projects.c.id == names.fold(text))):
        return list(rows)
    rows = view.rows(_ALL)
    if found := names.closest(_bare(text), [_bare(row.name) for row in rows]):
        return [row for row in rows if _bare(row.name) in found]
    known = names.listed([row.name for row in rows], _OFFERED) or "none"
    raise ToolError(f'No project matches "{text}". There are: {known}.')


def _bare(name: str) -> str:
    words = names.fold(name).removesuffix("项目").split()
    return " ".join(word for word in words if word not in ("the", "project")) or names.fold(name)
