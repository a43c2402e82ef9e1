"""HR as a pack, and its answers to the core's questions about people."""

import re
from collections.abc import Container
from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Table, bindparam, func, select

from sayso.approvals.service import Approvals
from sayso.domain.errors import ToolError
from sayso.domain.people import Profile, Subject, User
from sayso.domain.phrase import Phrase, usual
from sayso.domain.result import Button, Facts, Result
from sayso.domain.things import Thing
from sayso.domain.workspace import Workspace
from sayso.packs.hr import countries, finder, leavers, names, overlay, tables
from sayso.packs.hr.directory import Directory
from sayso.packs.hr.leave import digest, reading, yearly
from sayso.packs.hr.people import identity
from sayso.packs.hr.plans import SYNC_LANE
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.view import PEOPLE, View, reports_to, utc_day
from sayso.store.db import Database, Tx
from sayso.store.prepared import Prepared
from sayso.threads import in_thread
from sayso.toolkit.pack import Manager, Pack, Served, Staff, Worker

_OWN_MANAGER = re.compile(
    r"\b(?:my|our) (?:\w+ )?(?:manager|boss|supervisor|lead)|我的?(?:经理|老板|上级|主管|领导)", re.IGNORECASE
)

_people, _columns = overlay.people.c, PEOPLE.selected_columns
_MANAGER_ID = Prepared(select(_people.manager_id).where(_people.id == bindparam("id")))
_MANAGER = Prepared(
    PEOPLE.with_only_columns(_people.email, _columns.slack_id).where(
        _people.id == bindparam("id"), _people.standing == "active"
    )
)
_TEAM = Prepared(select(_people.id).where(reports_to(bindparam("id"))).order_by(_people.id))
_A_REPORT = Prepared(
    select(_people.id).where(reports_to(bindparam("id")), _people.standing == "active").limit(1)
)
_leave = overlay.leave.c
_AWAY = Prepared(
    select(_leave.end_date)
    .where(_leave.person_id == bindparam("id"), _leave.status == "approved")
    .where(_leave.start_date <= overlay.TODAY, _leave.end_date >= overlay.TODAY)
)
_LAST_CHANGES = Prepared(
    select(
        select(tables.datasets.c.imported_at)
        .where(tables.datasets.c.name == "people")
        .scalar_subquery()
        .label("a"),
        select(func.max(tables.changes.c.id))
        .where(tables.changes.c.field == "manager_id")
        .scalar_subquery()
        .label("b"),
    )
)


class _OnRecord(NamedTuple):
    """Someone's manager, as the roster has it."""

    mark: str
    id: str | None = None
    email: str | None = None
    slack_id: str | None = None
    away_until: date | None = None


class HrPack(Pack):
    name = "hr"
    section = HrPolicy
    tables = tuple(value for value in vars(tables).values() if isinstance(value, Table))
    needs = ("people", "projects", "leave", "balances", "pay", "source")
    core: Approvals
    policy: HrPolicy

    def __init__(self, core: Approvals, policy: HrPolicy) -> None:
        super().__init__(core, policy)
        self.people = _Employees(core.db, core.workspace, policy)

    def available(self, tx: Tx) -> frozenset[str]:
        held = identity.datasets(tx)
        has_allowance = any(one.allowance for one in self.policy.leave_types.values()) and "people" in held
        return held.union(["source"] if self.policy.source else [], ["balances"] if has_allowance else [])

    async def find(self, text: str, user: User, now: datetime, ordinary: Container[str]) -> list[Thing]:
        def found() -> list[Thing]:
            with self.core.db.reading() as tx:
                return finder.find(View(tx, user, now.date(), self.policy), text, ordinary)

        return await in_thread(found) if await self.core.db.peek(identity.datasets) else []

    async def home(self, user: User, now: datetime, offered: Container[str]) -> Result:
        if "get_leave" not in offered:
            return Result()
        directory = Directory(self.core.db, user, now, policy=self.policy)
        return await in_thread(lambda: _own_leave(directory, user.employee_id, now.date()))

    def lanes(self) -> dict[str, Worker]:
        core, policy = self.core, self.policy
        found: dict[str, Worker] = {yearly.LANE: yearly.Yearly(core.db, policy).work}
        if policy.digest:
            found[digest.LANE] = digest.Digests(policy, policy.digest, core.policy.agent.language).work
        if policy.source:
            # Only a bot that syncs pays for loading the importer.
            from sayso.packs.hr.sync import schedule

            schedule.add_actions(core.policy)
            found[SYNC_LANE] = schedule.Schedule(core, policy, policy.source).work
        return found


def _own_leave(directory: Directory, employee_id: str | None, today: date) -> Result:
    if employee_id is None:
        return Result()
    left = [
        Phrase("{type}: {days:g} left", type=usual(one.type), days=one.days)
        for one in directory.balances(employee_id)
    ]
    coming = min(
        (one for one in directory.leave(employee_id) if one.end >= today),
        key=lambda one: one.start,
        default=None,
    )
    when = coming and (
        coming.start
        if coming.start == coming.end
        else Phrase("from {start} to {end}", start=coming.start, end=coming.end)
    )
    return Result(
        Facts(
            Phrase("Your days of leave"),
            {"Next leave": when or Phrase("none is booked")},
            left or Phrase("No balance is on record"),
        ),
        Button(Phrase("Book time off"), "request_leave"),
        Button(Phrase("Report sickness"), "request_leave", {"start_date": today, "leave_type": "sick"}),
        Button(Phrase("Who is out"), "who_is_out"),
        Button(Phrase("Ask HR"), "ask_hr"),
    )


class _Employees(Staff):
    def __init__(self, db: Database, workspace: Workspace, policy: HrPolicy) -> None:
        self._db = db
        self._workspace = workspace
        self._policy = policy

    def directory(self, served: Served) -> Directory:
        about: dict[str, Any] = {
            "policy": self._policy,
            "serving": served.call_id,
            "by_dm": served.origin.reply_place.is_dm,
            "kept_to": served.kept_to,
        }
        if (grant := served.grant) is None:
            return Directory(self._db, served.user, served.now, **about)
        return Directory(
            self._db, served.user, served.now, grant.call_id, grant.changes, on_write=grant.use, **about
        )

    async def employee_id(self, profile: Profile) -> str | None:
        return await identity.employee_for(self._db, profile.id, profile.email)

    async def leavers(self, people: list[Profile]) -> set[str]:
        return await self._db.peek(identity.those_who_left, self._policy, people)

    async def is_manager(self, employee_id: str) -> bool:
        today = utc_day(self._db.clock.now())
        return bool(await self._db.peek(lambda tx: _A_REPORT.rows(tx.conn, id=employee_id, today=today)))

    async def is_away(self, profile: Profile) -> bool:
        employee_id = await self.employee_id(profile)
        return bool(employee_id and await self._db.peek(_away_until, self._policy, employee_id))

    async def country(self, user: User) -> str | None:
        row = await self._db.peek(lambda tx: View.unasked(tx, self._policy).employee(user.employee_id))
        found = countries.find(self._policy.place(row.country, row.location)) if row else None
        return "-".join(filter(None, found)) if found else None

    def names_in(self, tx: Tx, text: str) -> list[str]:
        words = re.findall(r"[^\W\d_\u4e00-\u9fff]{2,}", text)
        words += [
            word for size in (2, 3, 4) for word in re.findall(rf"(?=([\u4e00-\u9fff]{{{size}}}))", text)
        ]
        keys = {word: {names.PART + names.fold(word), names.FULL + names.fold(word)} for word in words}
        known = select(tables.name_keys.c.key).where(tables.name_keys.c.key.in_(set().union(*keys.values())))
        found = set(tx.conn.scalars(known.distinct()))
        return [word for word in keys if keys[word] & found]

    async def subject(self, named: str, asker: User, now: datetime, kept_to: str | None = None) -> Subject:
        directory = Directory(self._db, asker, now, kept_to=kept_to)
        person = await in_thread(lambda: directory.person(named, exact=True))
        return Subject(person.id, person.name, person.email, person.slack_id)

    async def alluded_to(self, text: str, asker: User, now: datetime) -> Subject | None:
        with suppress(ToolError):
            return await self.subject("my manager", asker, now) if _OWN_MANAGER.search(text) else None
        return None

    async def manager(self, employee_id: str | None) -> Manager:
        """Their manager, if that is a current employee whose own Slack account is a full member's."""
        manager = await self._db.peek(_on_record, self._policy, employee_id)
        if (account := await self._account(manager)) is None:
            return Manager("hr", manager.mark)
        if manager.away_until is None:
            return Manager(account, manager.mark)
        above, passed, cover = manager, {employee_id, manager.id}, None
        while not cover and (above := await self._db.peek(_on_record, self._policy, above.id)).id not in {
            None,
            *passed,
        }:
            passed.add(above.id)
            cover = None if above.away_until else await self._account(above)
        return Manager(account, manager.mark, cover or "hr", str(manager.away_until))

    async def _account(self, manager: _OnRecord) -> str | None:
        key = manager.slack_id or manager.email
        profile = await self._workspace.profile(key) if key else None
        is_theirs = (
            profile
            and profile.is_member
            and (manager.slack_id or await self.employee_id(profile) == manager.id)
        )
        return f"@{profile.id}" if profile and is_theirs else None


def _away_until(tx: Tx, policy: HrPolicy, employee_id: str | None) -> date | None:
    """The last day of today's absence, however many bookings it is made of."""
    today = utc_day(tx.now)
    # Nearly everyone is in, which one prepared statement shows.
    if not _AWAY.value(tx.conn, id=employee_id, today=today):
        return None
    spells = reading.away(View.unasked(tx, policy), today, today, _people.id == employee_id)
    # Half a day away is no reason to go over someone's head.
    return next((spell.end for spell in spells if not spell.half_day), None)


def _on_record(tx: Tx, policy: HrPolicy, employee_id: str | None) -> _OnRecord:
    today = utc_day(tx.now)
    if employee_id and employee_id.startswith("auto-"):
        lists = tables.checklists.c
        renamed = select(lists.person_id).where(lists.first_id == employee_id).limit(1)
        employee_id = tx.conn.scalar(renamed) or employee_id
    manager_id = employee_id and _MANAGER_ID.value(tx.conn, id=employee_id, today=today)
    if manager_id in (None, employee_id):
        # Those without a manager are no team, so any import, move or new day may be what gives one theirs.
        return _OnRecord(f"{_LAST_CHANGES.rows(tx.conn)} {today}")
    team = [row["id"] for row in _TEAM.rows(tx.conn, id=manager_id, today=today)]
    is_suspended = leavers.is_suspended(tx, policy, manager_id, today)
    found = [] if is_suspended else _MANAGER.rows(tx.conn, id=manager_id, today=today)
    away = _away_until(tx, policy, manager_id)
    return _OnRecord(f"{manager_id} {team}", manager_id, **found[0] if found else {}, away_until=away)
