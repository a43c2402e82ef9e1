"""Lanternfish Labs, a fictional company. Every person, project and figure here is made up."""

import csv
import tempfile
import tomllib
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from sayso.domain.people import User
from sayso.packs.handbook import importing as handbook
from sayso.packs.hr import importing, tables
from sayso.packs.hr.leave.ledger import Books
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.view import PEOPLE as PEOPLE_ON_RECORD
from sayso.packs.hr.view import View
from sayso.packs.hr.workdays import Calendar, each_day
from sayso.store.db import Database
from sayso.testing.slack import FakeSlack

NAME = "Lanternfish Labs"

ROLES = """\
[roles]
approvers = ["SAPPROVERS"]
hr = ["SHR"]
finance = ["SFINANCE"]
it = ["SIT"]
"""
REQUESTS = Path(__file__).with_name("requests.toml")
LEAVE_TYPES = """
[hr.leave_types.Annual]
allowance = 25
carry_over = 5
carry_over_until = "03-31"

[hr.leave_types.Sick]
allowance = 10

[hr.leave_types.Volunteering]
names = ["charity day"]
"""

# The user groups behind the roles. Three are in HR, so that two remain to approve when one asks.
APPROVERS = ("UDANIEL", "UPRIYA")
HR = ("UHANNAH", "ULINA", "UTOM")
FINANCE = ("UJING", "UPRIYA")
IT = ("UWEI", "UFANG")
GUEST = "USAM"
OUTSIDER = "UNORA"


class Person(NamedTuple):
    """`handle` gives the Slack id (U and the handle in capitals), the employee id and the email."""

    handle: str
    name: str
    title: str
    department: str
    location: str
    manager: str
    hire_date: str
    salary: str
    nickname: str = ""

    @property
    def slack_id(self) -> str:
        return f"U{self.handle.upper()}"

    @property
    def email(self) -> str:
        return f"{self.handle}@lanternfish.example"


_ROSTER = """\
grace,Grace Holloway,Chief Executive,Leadership,London,,2016-02-29,185000
daniel,Daniel Reyes,Engineering Lead,Engineering,London,grace,2018-06-11,118000
maya,Maya Okafor,Software Engineer,Engineering,London,daniel,2021-03-15,84500
wei,张伟,Staff Engineer,Engineering,Shanghai,daniel,2019-09-02,720000
fang,王芳,Data Engineer,Engineering,Shanghai,daniel,2023-05-08,480000,Fiona
priya,Priya Nair,Head of Operations,Operations,London,grace,2017-10-23,124000
jing,陈静,Finance Manager,Operations,Shanghai,priya,2020-11-16,540000
hannah,Hannah Berg,Head of People,People,London,grace,2018-01-08,109000
lina,李娜,People Partner,People,Shanghai,hannah,2022-04-18,390000
tom,Thomas Whitaker,People Partner,People,New York,hannah,2022-08-01,98000,Tom
sofia,Sofia Marino,Head of Design,Design,New York,grace,2019-04-01,162000
alexk,Alex Kim,Product Designer,Design,New York,sofia,2024-02-12,121000
oliver,Oliver Grant,Head of Sales,Sales,New York,grace,2020-07-06,158000
akim,Alex Kim,Account Executive,Sales,London,oliver,2025-01-13,67000
"""
PEOPLE = tuple(Person(*row) for row in csv.reader(_ROSTER.splitlines()))

_PART_TIME = {"alexk": "Tue Wed Thu"}
_LOCALES = {"fang": "zh-CN"}

# Country, currency and time zone.
_OFFICES = {
    "London": ("GB", "GBP", "Europe/London"),
    "New York": ("US", "USD", "America/New_York"),
    "Shanghai": ("CN", "CNY", "Asia/Shanghai"),
}

# The numbers are days from today.
_PROJECTS = (
    ("Atlas", "Maya Okafor", "On track", 45, "Move billing to the new payments platform."),
    ("Beacon", "张伟", "At risk", 20, "Live alerts for field sensors. Waiting on a hardware supplier."),
    ("Compass", "Sofia Marino", "On track", 90, "Redesign of the customer dashboard."),
    ("Driftwood", "Priya Nair", "Done", -12, "Move the London office to the new building."),
    ("灯塔", "王芳", "On track", 60, "面向中国客户的数据平台。"),
)
PROJECTS = tuple(name for name, *_ in _PROJECTS)
# Maya's days are counted from last year's end, so that her statement has a carry-over.
_MAYA_CARRIES, _MAYA_HAS_TAKEN, _MAYAS_LAST = 4, 10, (-60, -54)
_LEAVE = (
    ("sofia", "Annual", -2, 6),
    ("jing", "Sick", -1, 2),
    ("oliver", "Annual", 7, 13),
    ("wei", "Annual", 24, 30),
    ("maya", "Annual", 70, 76),
    ("maya", "Annual", *_MAYAS_LAST),
)

_HEADERS = {
    "people": "id,name,email,title,department,location,country,manager,hire_date,end_date,status,nickname,"
    "salary,currency,pay_period,work days",
    "projects": "name,owner,status,due_date,summary",
    "leave": "employee,type,start_date,end_date,status",
    "balances": "employee,type,days,as_of",
}


def populate(slack: FakeSlack) -> None:
    """Add the company's people, channels and user groups to a workspace."""
    for person in PEOPLE:
        _, _, zone = _OFFICES[person.location]
        slack.add_user(
            person.slack_id, person.name, person.email, tz=zone, locale=_LOCALES.get(person.handle, "en-US")
        )
    slack.add_user(GUEST, "Sam Porter", "sam@freelance.example", guest=True)
    slack.add_user(OUTSIDER, "Nora Lind", "nora@harbour.example", external=True)
    staff = [person.slack_id for person in PEOPLE]
    slack.add_channel("CGENERAL", "general", staff)
    slack.add_channel("CANNOUNCE", "announcements", staff)
    slack.add_channel("CDESIGN", "design", ["USOFIA", "UALEXK", "UMAYA", GUEST], private=True)
    slack.add_channel("CPARTNERS", "partners", [*staff, OUTSIDER], shared=True)
    slack.groups.update(SAPPROVERS=list(APPROVERS), SHR=list(HR), SFINANCE=list(FINANCE), SIT=list(IT))


def load_data(db: Database, today: date) -> None:
    """Import the company's people, projects, leave, balances and handbook, as an operator would."""
    with tempfile.TemporaryDirectory(prefix="sayso-company-") as folder:
        for kind, rows in _rows(today).items():
            path = Path(folder, f"{kind}.csv")
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([_HEADERS[kind].split(","), *rows])
            importing.load(db, kind, path)
    with db.writing() as tx:
        # Her own, since the sample data also serves policies that have no allowance.
        tx.conn.execute(tables.people.update().where(tables.people.c.id == "maya").values(allowance="25"))
        policy = HrPolicy.model_validate(tomllib.loads(LEAVE_TYPES)["hr"])
        Books(View(tx, User("", ""), date(today.year - 1, 12, 31), policy)).keep_rules()
        # Late in a year, everyone's first screen would otherwise be a notice of lapsing days.
        view = View(tx, User("", ""), today, policy)
        for person, accounts in Books(view).accounts(view.rows(PEOPLE_ON_RECORD)):
            for account in accounts:
                if lapsing := account.balance().lapsing:
                    told = {"person_id": person.id, "type": account.type, "day": lapsing[1]}
                    tx.conn.execute(tables.lapse_notices.insert().values(told))
    handbook.load(db, Path(__file__).with_name("handbook"))


def called(name: str) -> Person:
    """By handle, name or a part of it. The ValueError says what to type instead."""
    wanted = name.strip().removeprefix("@").casefold()
    found = [one for one in PEOPLE if wanted == one.handle] or [
        one
        for one in PEOPLE
        if wanted in map(str.casefold, (one.name, one.email, one.nickname or "?", *one.name.split()))
    ]
    if len(found) != 1:
        fault = "Several people are" if found else "Nobody here is"
        handles = [one.handle for one in found or PEOPLE]
        raise ValueError(f"{fault} called {name.strip()}. Choose from: {', '.join(handles)}.")
    return found[0]


def calendar_of(slack_id: str) -> Calendar:
    for person in PEOPLE:
        if person.slack_id == slack_id:
            return Calendar(_OFFICES[person.location][0], _PART_TIME.get(person.handle))
    return Calendar(None)


def _rows(today: date) -> dict[str, list[Sequence[object]]]:
    def day(offset: int) -> date:
        return today + timedelta(days=offset)

    return {
        "people": [_person_row(person) for person in PEOPLE],
        "projects": [(name, owner, status, day(due), text) for name, owner, status, due, text in _PROJECTS],
        "leave": [
            *((who, kind, day(first), day(last), "approved") for who, kind, first, last in _LEAVE),
            *(("maya", "Annual", days[0], days[-1], "approved") for days in _mayas_winter(today) if days),
        ],
        "balances": [
            (person.handle, kind, _MAYA_CARRIES, date(today.year - 1, 12, 31))
            if (person.handle, kind) == ("maya", "Annual")
            else (person.handle, kind, days, today)
            for position, person in enumerate(PEOPLE)
            for kind, days in (("Annual", 16 + position % 5 * 1.5), ("Sick", 10))
        ],
    }


def _mayas_winter(today: date) -> tuple[list[date], list[date]]:
    """The year's first working days, before and after her last booking, that make up what she has taken."""
    first, last = (today + timedelta(days=offset) for offset in _MAYAS_LAST)
    past = each_day(date(today.year, 1, 1), today - timedelta(days=8))
    worked = list(filter(calendar_of("UMAYA").is_working, past))
    booked = [day for day in worked if first <= day <= last]
    days = [day for day in worked if day not in booked][: _MAYA_HAS_TAKEN - len(booked)]
    return [day for day in days if day < first], [day for day in days if day > last]


def _person_row(person: Person) -> Sequence[object]:
    country, currency, _ = _OFFICES[person.location]
    job = (person.title, person.department, person.location, country, person.manager)
    standing = (person.hire_date, "", "active")
    pay = (person.salary, currency, "year")
    return (
        person.handle,
        person.name,
        person.email,
        *job,
        *standing,
        person.nickname,
        *pay,
        _PART_TIME.get(person.handle),
    )
