"""The directory as one person sees it on one day."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import CTE, BindParameter, ColumnElement, Executable, Row, bindparam, func, select

from sayso.domain.people import User
from sayso.domain.records import Call
from sayso.packs.hr import countries, overlay, tables
from sayso.packs.hr.policy import NO_POLICY, Holiday, HrPolicy
from sayso.packs.hr.records import Person
from sayso.packs.hr.tables import bindings, changes
from sayso.packs.hr.workdays import Calendar
from sayso.store import calls
from sayso.store.db import Tx

Record = Row[*tuple[Any, ...]]

_people = overlay.people.c
_managers = tables.people.alias("managers")
# A team is often pointed at its next manager before that hire is announced.
_MANAGER_STARTED = func.coalesce(_managers.c.hire_date <= overlay.TODAY, _managers.c.status != "future")

PEOPLE = (
    select(
        overlay.people,
        bindings.c.slack_id,
        func.coalesce(_managers.c.name, _people.manager_name).label("manager"),
    )
    .outerjoin(bindings, (bindings.c.person_id == _people.id) & (bindings.c.email == _people.email))
    .outerjoin(_managers, (_managers.c.id == _people.manager_id) & _MANAGER_STARTED)
)
"""Rows for `to_person`. They hold pay and planned exits, so they never leave this package."""

IDS: BindParameter[str] = bindparam("ids", expanding=True)
"""For `View.rows_for`."""
_IDS_AT_A_TIME = 500

_BY_ID = PEOPLE.where(_people.id == bindparam("id"))
_TERMS = (
    select(changes)
    .where(changes.c.entity_id.in_(IDS), changes.c.entity == "people")
    .where(changes.c.field.in_(("work_days", "allowance")), changes.c.settled.is_distinct_from("overruled"))
    .order_by(changes.c.effective, changes.c.id)
)


@dataclass(frozen=True)
class View:
    tx: Tx
    user: User
    today: date
    policy: HrPolicy = NO_POLICY
    call_id: str | None = None
    sees_hires: bool = False
    """Only HR will read this, so those who have yet to start may be found."""
    _calendars: dict[object, Calendar] = field(default_factory=dict)
    _terms: dict[str, list[Record]] = field(default_factory=dict)

    @classmethod
    def unasked(cls, tx: Tx, policy: HrPolicy, today: date | None = None) -> "View":
        """For Sayso's own work, which has the rights of nobody. By default the day is UTC's."""
        return cls(tx, User("", ""), today or utc_day(tx.now), policy)

    @property
    def is_hr(self) -> bool:
        return "hr" in self.user.roles

    def rows(self, query: Executable, **values: Any) -> Sequence[Record]:
        return self.tx.conn.execute(
            query, {"today": self.today, "sees_hires": self.sees_hires, **values}
        ).all()

    def rows_for(self, ids: Sequence[str], query: Executable, **values: Any) -> Iterator[Record]:
        """A database takes only so many values in one statement."""
        for at in range(0, len(ids), _IDS_AT_A_TIME):
            yield from self.rows(query, ids=ids[at : at + _IDS_AT_A_TIME], **values)

    def employee(self, person_id: str | None) -> Record | None:
        return next(iter(self.rows(_BY_ID, id=person_id)), None) if person_id else None

    def manager(self, person: Record | None) -> Record | None:
        """None unless that is someone else, who works here today."""
        found = self.employee(person.manager_id) if person and person.manager_id != person.id else None
        return found if found and found.standing == "active" else None

    def stored_call(self) -> Call | None:
        """The call that is being served, unless this is its first assessment."""
        call = calls.get(self.tx, self.call_id or "")
        return call if call and call.stored_snapshot else None

    def has_approvers(self) -> bool:
        """False only for a call that is known to run with nobody's approval."""
        call = self.stored_call()
        return call is None or call.state != "started" or call.snapshot.quorum > 0

    def calendar(self, person: Record) -> Calendar:
        work_days, *later = self.terms(person, "work_days")
        return self.calendar_in(self.policy.place(person.country, person.location), work_days[1], later)

    def calendar_in(
        self, place: str | None, work_days: str | None = None, later: Sequence[tuple[date, str | None]] = ()
    ) -> Calendar:
        key = place, work_days, tuple(later)
        if key not in self._calendars:
            synced = self._synced_holidays
            self._calendars[key] = Calendar(
                place,
                work_days,
                # The policy's outweigh the HR system's.
                [*synced, *self.policy.holidays],
                later,
                usual_week=self.policy.work_days,
                instead=[one.date for one in synced] if synced and self._has_synced_list(place) else (),
            )
        return self._calendars[key]

    @cached_property
    def places(self) -> list[str]:
        """The countries and regions that have employees."""
        found: set[str] = set()
        anyone = select(_people.id).where(_people.standing == "active").limit(1)
        # The pairs come from an index, and standing is worked out only until one employee is found.
        for country, location in self.rows(select(_people.country, _people.location).distinct()):
            place = self.policy.place(country, location)
            there = (_people.country == country, _people.location == location)
            if place and place not in found and self.rows(anyone.where(*there)):
                found.add(place)
        return sorted(found)

    def _has_synced_list(self, place: str | None) -> bool:
        theirs, named = countries.find(place), self.policy.synced_holidays_replace
        if named is None:
            return set(map(countries.find, self.places)) == {theirs}
        return any(area and area.contains(theirs) for area in map(countries.find, named))

    def terms(self, person: Record, name: str) -> list[tuple[date, str | None]]:
        """Their work days or their own allowance: each value with the day from which it holds."""
        if person.id not in self._terms:
            self.load_terms([person.id])
        dated = [change for change in self._terms[person.id] if change.field == name]
        first = dated[0].before if dated else getattr(person, name)
        return [(date.min, first), *((change.effective, change.after) for change in dated)]

    def with_term(self, change: Record) -> "View":
        """For a card: as it would be with one more change of work days."""
        self.load_terms([change.entity_id])
        terms = sorted([*self._terms[change.entity_id], change], key=lambda one: one.effective)
        return replace(self, _terms={change.entity_id: terms})

    def load_terms(self, ids: Sequence[str]) -> None:
        """For many people at once."""
        missing = [id_ for id_ in ids if id_ not in self._terms]
        self._terms.update({id_: [] for id_ in missing})
        for change in self.rows_for(missing, _TERMS):
            self._terms[change.entity_id].append(change)

    @cached_property
    def _synced_holidays(self) -> list[Holiday]:
        return [Holiday(date=day, name=name) for day, name in self.rows(select(tables.holidays))]

    def known_last_day(self, person: Record) -> date | None:
        """A planned exit is known to HR alone, and not to the one in HR whose it is."""
        end = last_day(person)
        is_known = end and (end <= self.today or (self.is_hr and person.id != self.user.employee_id))
        return end if is_known else None

    def is_above(self, person_id: str | None) -> bool:
        """Whether the asker is their manager, or a manager further up."""
        return self.user.employee_id in self.chain(person_id)

    def chain(self, person_id: str | None) -> list[str]:
        """The ids of someone's manager, that person's manager, and so on."""
        above: list[str] = []
        row = self.employee(person_id)
        # Rosters do contain loops, and chiefs who report to themselves.
        while row and row.manager_id and row.manager_id not in (person_id, *above):
            above.append(row.manager_id)
            row = self.employee(row.manager_id)
        return above


def utc_day(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).date()


def each_value(column: ColumnElement[str]) -> CTE:
    """As `value`, and then one null. DISTINCT would read all of the index, and this steps through it."""
    steps = select(func.min(column).label("value")).cte(recursive=True)
    following = select(func.min(column)).where(column > steps.c.value).scalar_subquery()
    return steps.union_all(select(following).where(steps.c.value.is_not(None)))


def reports_to(manager_id: str | BindParameter[str]) -> ColumnElement[bool]:
    # No index serves an overlaid column, so two that do narrow the search first.
    imported = select(tables.people.c.id).where(tables.people.c.manager_id == manager_id)
    moved = select(changes.c.entity_id).where(changes.c.field == "manager_id", changes.c.after == manager_id)
    return (
        _people.id.in_(imported.union(moved))
        & (_people.manager_id == manager_id)
        & (_people.id != manager_id)
    )


def last_day(row: Record) -> date | None:
    """The end date, unless it is a rehire's earlier exit."""
    end: date | None = row.end_date
    return None if end and row.hire_date and end < row.hire_date else end


def to_person(row: Record, note: str | None = None) -> Person:
    has_left = row.standing == "left"
    return Person(
        id=row.id,
        name=row.name,
        email=row.email,
        slack_id=row.slack_id,
        title=row.title,
        department=row.department,
        location=row.location,
        country=row.country,
        manager=None if row.manager_id == row.id else row.manager,
        hire_date=row.hire_date,
        service_date=row.service_date or row.hire_date,
        end_date=last_day(row) if has_left else None,
        has_left=has_left,
        note=note,
    )
