"""Acme, a fictional company, written straight into the tables so that no importer is under test."""

import asyncio
from contextlib import closing
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import insert

from sayso import User
from sayso.hr import Directory
from sayso.packs.hr import names, tables
from sayso.packs.hr.people import identity
from sayso.store.schema import open_database
from sayso.testing import call
from sayso.toolkit.loader import load_tools

TOOLS = load_tools()
TODAY = "2026-03-04"  # A Wednesday.
ROLES = '[roles]\nhr = ["UHANA", "UROB", "ULINA"]'

PEOPLE = [
    ("ceo", "Grace Hall", "Chief Executive", "Leadership", None, {"hire_date": "2016-02-29"}),
    ("dan", "Daniel Reyes", "Engineering Lead", "Engineering", "ceo", {}),
    ("maya", "Maya Okafor", "Engineer", "Engineering", "dan", {"salary": "84500"}),
    ("jose", "José Müller", "Engineer", "Engineering", "dan", {"country": "Deutschland", "location": "Köln"}),
    ("wei", "张伟", "工程师", "技术部", "dan", {"country": "CN", "aliases": "Tony"}),
    ("zeng", "曾小明", "设计师", "技术部", "ceo", {"country": None}),
    ("hana", "Hana Berg", "Head of People", "People", "ceo", {}),
    ("rob", "Robert J Smith", "People Partner", "People", "hana", {"aliases": "Bob"}),
    ("lina", "Lina Park", "People Partner", "People", "hana", {"service_date": "2012-06-01"}),
    ("ak1", "Alex Kim", "Designer", "Design", "ceo", {"email": "alex@acme.example"}),
    ("ak2", "Alex Kim", "Account Executive", "Sales", "ceo", {"email": "alex@acme.example"}),
    ("gone", "Otto Lang", "Clerk", "Sales", "ceo", {"end_date": "2024-07-14", "status": "left"}),
    ("soon", "Nadia Futura", "Analyst", "Skunkworks", "dan", {"hire_date": "2026-05-04"}),
    ("exit", "Evan Stone", "Buyer", "Sales", None, {"end_date": "2026-04-17", "manager_name": "Mo Albert"}),
]


def day(text):
    return date.fromisoformat(text)


def write(db, *rows):
    with db.writing() as tx:
        for table, row in rows:
            days = {name: day(text) for name, text in row.items() if name.endswith(("_date", "as_of"))}
            tx.conn.execute(insert(table), row | days)


def person_rows(id, name, **more):
    yield tables.people, {"id": id, "name": name, **more}
    for key in names.keys(name, more.get("aliases", "").splitlines()):
        yield tables.name_keys, {"key": key, "person_id": id}


def add(db, table, **row):
    write(db, (table, row))


def add_person(db, id, name, **more):
    write(db, *person_rows(id, name, **more))


def add_leave(db, person_id, start, end, type="Annual", **more):
    row = {"person_id": person_id, "type": type, "start_date": start, "end_date": end, **more}
    add(db, tables.leave, id=f"{person_id}{start}", **row)


def company_rows():
    usual = {"country": "US", "hire_date": "2020-01-15", "currency": "USD", "pay_period": "year"}
    for id, name, title, department, manager, more in PEOPLE:
        job = {"title": title, "department": department, "manager_id": manager}
        yield from person_rows(id, name, **{"email": f"{id}@acme.example", **usual, **job, **more})
    for id in ("maya", "wei", "jose"):
        yield tables.balances, {"person_id": id, "type": "Annual", "days": 10, "as_of": "2026-03-01"}
    for name, status in (("Atlas", "On track"), ("Beacon Web", "At risk"), ("Beacon App", "Done")):
        yield (
            tables.projects,
            {"id": names.fold(name), "name": name, "owner": "maya", "status": status},
        )
    for name in ("people", "pay", "projects", "leave", "balances"):
        yield tables.datasets, {"name": name, "imported_at": noon("2026-03-01").timestamp()}


@pytest.fixture
def acme(database_url):
    db = open_database(database_url)
    write(db, *company_rows())
    yield db
    db.close()


@pytest.fixture
def acme_on_sqlite(sqlite_url):
    with closing(open_database(sqlite_url)) as db:
        write(db, *company_rows())
        yield db


def open_office(start, tools=None, policy="", now=None):
    """A bot at Acme. A Slack id is U and the employee id in capitals; the model repeats each result."""
    bot = start(tools or TOOLS.all(), policy=f"{ROLES}\n{policy}", now=now or noon(TODAY))
    write(bot.db, *company_rows())
    for id, name, *_ in PEOPLE[:9]:
        bot.slack.add_user(f"U{id.upper()}", name, f"{id}@acme.example")
        bot.slack.channels["CGENERAL"].members.add(f"U{id.upper()}")
    bot.model.otherwise = lambda request: "\n".join(request.results) or "Nothing to add."
    return bot


def ask(bot, by, tool, text="Go on.", **arguments):
    """The answer in their DM, to a request for which the model makes this call."""
    bot.model.will(call(tool, **arguments))
    return bot.ask(text, by=by, dm=True)


def approve(bot, *voters):
    for voter in voters:
        bot.click(bot.dm(voter).card, "Approve", by=voter)


def noon(today):
    return datetime.fromisoformat(f"{today}T12:00").replace(tzinfo=UTC)


def user(who):
    roles = {"hr"} if who in ("hana", "rob", "lina") else set()
    return User(f"U{who}".upper(), str(who), roles=frozenset(roles), employee_id=who)


def directory(db, who="maya", today=TODAY, call_id=None, changes=()):
    return Directory(db, user(who), noon(today), call_id, changes)


def employee_for(db, slack_id, email):
    return asyncio.run(identity.employee_for(db, slack_id, email))
