"""Who has a checklist, and where each of its tasks stands."""

import secrets
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import Text, cast, delete, insert, select, update

from sayso.domain.kinds import Sayso
from sayso.domain.records import OPEN
from sayso.packs.hr import overlay, tables
from sayso.packs.hr.checklists.section import Checklists, Item
from sayso.packs.hr.tables import checklists
from sayso.packs.hr.view import IDS, PEOPLE, Record, View, last_day, utc_day
from sayso.store import calls as stored_calls
from sayso.store.db import Tx
from sayso.store.tables import calls, request_keys

ASKER = Sayso("checklist")
KINDS = ("hire", "exit")
# An HR system may be this late with a hire or an exit. Anything older is history.
_LATE = timedelta(days=30)

_list, _people = checklists.c, overlay.people.c
_PEOPLE = PEOPLE.where(_people.id.in_(IDS))
_GIVEN = (
    select(request_keys.c.key, calls.c.id, calls.c.state)
    .join_from(request_keys, calls)
    .where(request_keys.c.client == ASKER.name, request_keys.c.key.in_(IDS), calls.c.requester == ASKER.id)
)


@dataclass(frozen=True)
class Task:
    checklist: Record
    person: Record
    item: Item
    calls: list[Record]
    """One for each time that it was given out. All but one at most were withdrawn."""

    @property
    def due(self) -> date:
        day: date = self.checklist.day
        return day + self.item.due

    @property
    def key(self) -> str:
        return f"{self.checklist.id} {self.item.task} {len(self.calls)}"

    @property
    def open_call(self) -> str | None:
        return next((call.id for call in self.calls if call.state in OPEN), None)

    @property
    def outcome(self) -> str | None:
        return next((call.state for call in self.calls if call.state in ("done", "failed")), None)


def skip_all(tx: Tx) -> None:
    """For a first import, whose joiners and leavers were looked after without Sayso."""
    view_day, people = utc_day(tx.now), tables.people.c
    for kind, day in zip(KINDS, (people.hire_date, people.end_date), strict=True):
        for row in tx.conn.execute(select(people.id, day).where(day >= view_day - _LATE)).all():
            _add(tx, kind, *row, is_skipped=True)


def follow_people(view: View, section: Checklists) -> None:
    """Start, move and end checklists, so that they are as the roster has it."""
    conn = view.tx.conn
    for kind, column in zip(KINDS, (_people.hire_date, _people.end_date), strict=True):
        is_switch = (_list.kind == kind) & _list.person_id.is_(None)
        if not section.of(kind):
            conn.execute(delete(checklists).where(is_switch))
            continue
        if (since := conn.scalar(select(_list.day).where(is_switch))) is None:
            _add(view.tx, kind, None, since := view.today)
        since = max(since, view.today - _LATE)
        theirs = select(checklists).where(_list.kind == kind, _list.person_id.is_not(None))
        listed = _people.id.in_(theirs.with_only_columns(_list.person_id))
        days = {
            row.id: row.hire_date if kind == "hire" else last_day(row)
            for row in view.rows(PEOPLE.where(listed | (column >= since)))
        }
        for row in view.rows(theirs):
            day, this = days.get(row.person_id), _list.id == row.id
            is_second_time = day and day > row.day + _LATE and row.day < view.today - _LATE
            if day != row.day and (day is None or row.is_skipped or is_second_time):
                conn.execute(delete(checklists).where(this))
            elif days.pop(row.person_id) != row.day:
                conn.execute(update(checklists).where(this).values(day=day))
        for person_id, day in days.items():
            if day and day >= since:
                _add(view.tx, kind, person_id, day)


def _add(tx: Tx, kind: str, person_id: str | None, day: date, is_skipped: bool = False) -> None:
    row = {"kind": kind, "person_id": person_id, "first_id": person_id, "day": day, "is_skipped": is_skipped}
    tx.conn.execute(insert(checklists).values(**row, id=secrets.token_hex(8), stuck=[]))


def tasks(view: View, section: Checklists) -> list[Task]:
    """Those that are open or still to come, and those that ended lately. The earliest is first."""
    longest = max([timedelta(), *(item.due for _, items in section for item in items)])
    open_calls = [call.snapshot.arguments for call in stored_calls.unsettled(view.tx, ASKER.id)]
    open_days = {date.fromisoformat(one.get("first_day") or one["last_day"]) for one in open_calls}
    is_stuck = cast(_list.stuck, Text) != "[]"
    is_live = (_list.day >= view.today - _LATE - longest) | _list.day.in_(open_days) | is_stuck
    live = view.rows(select(checklists).where(is_live, ~_list.is_skipped))
    people = {row.id: row for row in view.rows_for([row.person_id for row in live], _PEOPLE)}
    found = unread = [
        Task(row, person, item, [])
        for row in live
        if (person := people.get(row.person_id)) and (row.kind, person.standing) != ("hire", "left")
        for item in section.of(row.kind)
    ]
    # A task's key counts the times that it was given out, so each call leads to the next.
    while by_key := {task.key: task for task in unread}:
        given = list(view.rows_for(list(by_key), _GIVEN))
        unread = [by_key[call.key] for call in given]
        for task, call in zip(unread, given, strict=True):
            task.calls.append(call)
    # A task that is added to the policy is not made for all who ever joined.
    current = (
        task
        for task in found
        if max(task.due, task.checklist.day) >= view.today - _LATE
        or task.open_call
        or (task.item.task in task.checklist.stuck and not task.outcome)
    )
    return sorted(current, key=lambda task: (task.due, task.person.name))
