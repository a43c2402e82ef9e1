"""How the cost of each read grows with what is stored: `python -m benchmarks.scale [FOLDER]`.

The people are made up. Each has three years of leave, six bookings a year, and one request a year. A tenth
of them joined in each of those years and as many left, each with a checklist. Ten are about to join or leave.
With a folder, the databases are kept there for the next run.
"""

import gc
import random
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import insert

from benchmarks import handbook, lookup
from sayso import User, wording
from sayso.packs.handbook import importing
from sayso.packs.hr import finder, tables
from sayso.packs.hr.checklists import lists
from sayso.packs.hr.leave import digest
from sayso.packs.hr.view import View
from sayso.store.tables import calls, request_keys
from sayso.testing import ASKER, Bot, call

SIZES = (2_000, 20_000)
TRIES = 7
MOST_SECONDS = 3
"""A read that has taken this long in all is not tried again."""
TODAY = date(2026, 3, 2)
# The source is never read, since nothing asks for a sync.
POLICY = f"""
roles.hr = ["{ASKER}"]
hr.source = {{ kind = "file", people = "people.csv" }}
checklists.hire = [{{ task = "Welcome", by = "hr" }}]
checklists.exit = [{{ task = "Farewell", by = "hr" }}]
"""
UNLIMITED = {"SAYSO_REQUESTS_PER_HOUR": "1000"}
TEAMS = ("Engineering", "Design", "Sales", "Finance", "Marketing", "Operations", "Support", "Legal")
PLACES = (("London", "GB"), ("New York", "US"), ("Berlin", "DE"), ("Shanghai", "CN"))
READS = {
    "One look-up": call("get_person", employee_name="E100"),
    "A name with a typo": call("get_person", employee_name=lookup.roster(102)[101]["name"][:-1] + "x"),
    "Start date": call("get_onboard_date", employee_name="E100"),
    "Years of service": call("calculate_years_of_service", employee_name="E100"),
    "Pay": call("get_pay"),
    "History": call("get_history", employee_name="E100"),
    "Own leave": call("get_leave"),
    "A team's balances": call("list_balances", manager="me"),
    "Everyone's balances": call("list_balances"),
    "Headcount": call("list_people", count_only=True),
    "A team's people": call("list_people", manager="me"),
    "A department's people": call("list_people", department="Design"),
    "A project": call("get_project_status", project_name="Atlas 1"),
    "All projects": call("get_project_status"),
    "Handbook": call("search_handbook", query=" ".join(handbook.WORDS[100:104])),
    "Unanswered questions": call("list_unanswered_questions"),
    "Syncs": call("list_syncs"),
    "Checklists": call("list_checklists"),
    "Own requests": call("list_requests"),
    "Request report": call("request_report"),
    "Joiners and leavers": call("list_joiners_and_leavers"),
    "Who is out: one person": call("who_is_out", employee_name="E100"),
    "Who is out: a team": call("who_is_out", manager="me"),
    "Who is out: a department": call("who_is_out", department="Design"),
    "Who is out: everyone": call("who_is_out"),
    "Leave report of a month": call("leave_report"),
}
MESSAGES = {
    "Finder: a person and a team": "is p100@example.com in the Design team in London?",
    "Finder: an unknown word": "what is zorblat?",
}


def roster(size: int) -> list[dict[str, Any]]:
    chance, people = random.Random(3), list[dict[str, Any]](lookup.roster(size + 3 * size // 10))
    for number, row in enumerate(people):
        row["location"], row["country"] = chance.choice(PLACES)
        row |= {"department": chance.choice(TEAMS), "salary": "50000"}
        row["title"] = f"{row['department']} {chance.choice(('Analyst', 'Lead', 'Specialist'))}"
        lately, long_ago = (TODAY - timedelta(chance.randrange(*days)) for days in ((40, 1100), (1100, 5000)))
        row["hire_date"] = lately if 0.7 * size <= number < size else long_ago
        row["end_date"] = lately if number >= size else None
    for ahead, row in enumerate(people[size - 10 : size], 20):
        row["hire_date" if ahead % 2 else "end_date"] = TODAY + timedelta(ahead)
    people[9]["email"] = "riley@example.com"
    return people


def build(path: Path, size: int) -> None:
    with Bot(policy=POLICY, settings={"DATABASE_URL": f"sqlite:///{path}"}) as bot:
        bot.model.otherwise = lambda _: "Here it is."
        people = roster(size)
        lookup.fill(bot.db, people)
        add_leave_and_projects(bot, people[:size])
        add_handbook(bot, size // 40)
        bot.restart()
        add_requests(bot, size)
        add_past_checklists(bot, people)


def add_leave_and_projects(bot: Bot, people: list[dict[str, Any]]) -> None:
    chance, days = random.Random(4), [str(TODAY + timedelta(offset)) for offset in range(-1020, 70)]
    leave = [
        (f"{row['id']}:{turn}", row["id"], days[first], days[first + chance.randrange(5)])
        for row in people
        for turn in range(18)
        for first in [turn * 60 + chance.randrange(60)]
    ]
    balances = [{"person_id": row["id"], "type": "vacation", "days": 25, "as_of": TODAY} for row in people]
    projects = [
        {"id": f"atlas {n}", "name": f"Atlas {n}", "owner": f"E{n}"} for n in range(len(people) // 100)
    ]
    datasets = ("people", "leave", "balances", "projects", "pay")
    held = [{"name": name, "imported_at": bot.clock.now()} for name in datasets]
    with bot.db.writing() as tx:
        tx.conn.exec_driver_sql("PRAGMA cache_size = -200000")
        tx.conn.exec_driver_sql("DELETE FROM bindings WHERE person_id = 'E9'")
        tx.conn.exec_driver_sql(
            "INSERT INTO leave (id, person_id, start_date, end_date, type, half_start, half_end, status)"
            " VALUES (?, ?, ?, ?, 'vacation', 0, 0, 'approved')",
            leave,
        )
        tx.conn.execute(insert(tables.balances), balances)
        tx.conn.execute(insert(tables.projects), projects)
        tx.conn.execute(insert(tables.datasets), held)


def add_handbook(bot: Bot, pages: int) -> None:
    chance = random.Random(5)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(pages):
            Path(folder, f"{number}.md").write_text(handbook.page(chance))
        importing.store(bot.db, importing.read(Path(folder)), None, None)


def add_requests(bot: Bot, size: int) -> None:
    """One real request is the pattern for everyone else's."""
    bot.slack.add_user("UE1", "Riley's manager", "p1@example.com")
    bot.model.will(call("request_leave", start_date=TODAY, leave_type="sick"))
    bot.ask("I am ill", dm=True)
    requester = f"CASE n % {size} WHEN 9 THEN '{ASKER}' ELSE 'UE' || (n % {size}) END"
    copy_request(bot, "old", 3 * size, requester)


def add_past_checklists(bot: Bot, people: list[dict[str, Any]]) -> None:
    past = [
        {"kind": kind, "person_id": row["id"], "day": row[day], "is_skipped": False, "stuck": []}
        for row in people
        for kind, day in (("hire", "hire_date"), ("exit", "end_date"))
        if row[day] and 0 < (TODAY - row[day]).days < 1100
    ]
    copy_request(bot, "task", len(past), f"'{lists.ASKER.id}'")
    tasks = {"hire": "Welcome", "exit": "Farewell"}
    keys = [{"key": f"{n} {tasks[row['kind']]} 0", "call_id": f"task{n}"} for n, row in enumerate(past, 1)]
    with bot.db.writing() as tx:
        tx.conn.execute(insert(tables.checklists), [row | {"id": str(n)} for n, row in enumerate(past, 1)])
        tx.conn.execute(insert(request_keys).values(client=lists.ASKER.name, digest=""), keys)


def copy_request(bot: Bot, name: str, count: int, requester: str) -> None:
    """Done, and spread over three years. `requester` is SQL, in which `n` is the number of the copy."""
    own = {"id": f"'{name}' || n", "state": "'done'", "has_card": "1", "requester": requester}
    own["created_at"] = f"created_at - n * 3 * 365.0 * 86400 / {count}"
    columns = [column.name for column in calls.c]
    many = f"WITH RECURSIVE many(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM many WHERE n < {count})"
    copies = ", ".join(own.get(column, column) for column in columns)
    pattern = "(SELECT * FROM calls ORDER BY rowid LIMIT 1)"
    with bot.db.writing() as tx:
        tx.conn.exec_driver_sql(
            f"{many} INSERT INTO calls ({', '.join(columns)}) SELECT {copies} FROM {pattern}, many"
        )


def reads(bot: Bot) -> dict[str, Callable[[], list[str]]]:
    """Each gives what it shows, and then any files."""

    def ask(step: object) -> list[str]:
        bot.model.will(step)
        before = len(bot.slack.messages)
        # Each in a thread of its own, so that no answer is the history of the next.
        bot.ask("?")
        said = bot.slack.messages[before:]
        return [
            repr(sorted((one.shown for one in said), key=len, reverse=True)),
            *(f.content.decode() for one in said for f in one.files),
        ]

    def viewing(read: Callable[[View], object]) -> list[str]:
        with bot.db.reading() as tx:
            return [repr(read(View(tx, User(ASKER, "Riley Moss"), TODAY)))]

    found: dict[str, Callable[[], list[str]]] = {
        name: partial(viewing, partial(finder.find, text=text, ordinary={"what", "team"}))
        for name, text in MESSAGES.items()
    }
    found["Home"] = lambda: [bot.home(ASKER).shown]
    found["Digest"] = partial(viewing, partial(digest.text, wording.for_person("en"), since=TODAY))
    return found | {name: partial(ask, step) for name, step in READS.items()}


def measure(stored: Path, size: int) -> dict[str, tuple[float, int]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sayso.db")
        if stored.exists():
            shutil.copy(stored, path)
        else:
            build(path, size)
            shutil.copy(path, stored)
        with Bot(policy=POLICY, settings={"DATABASE_URL": f"sqlite:///{path}"} | UNLIMITED) as bot:
            bot.model.otherwise = lambda _: "Here it is."
            # The stand-in makes the same message ids again, unless the time differs.
            bot.advance("1h")
            return costs(reads(bot))


def costs(every_read: dict[str, Callable[[], list[str]]]) -> dict[str, tuple[float, int]]:
    """The least CPU milliseconds of each, and the rows of its files.

    They take turns, so that a busy moment of the machine spoils one try of many and not all tries of one.
    """
    spent: dict[str, list[float]] = {name: [] for name in every_read}
    answers = {}
    for _ in range(TRIES):
        for name, read in every_read.items():
            if sum(spent[name]) < MOST_SECONDS:
                # Or a read would pay for the garbage of the one before.
                gc.collect()
                began = time.process_time()
                answers[name] = read()
                spent[name].append(time.process_time() - began)
    found = {}
    for name, (shown, *files) in answers.items():
        # A refusal is cheap, so the start of each answer is there to be read. Checksums compare two versions.
        print(f"{name}: {zlib.crc32(repr(answers[name]).encode()):08x}, {shown[:160]!r}", file=sys.stderr)
        found[name] = min(spent[name]) * 1000, sum(file.count("\n") - 1 for file in files)
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(sys.argv[1] if sys.argv[1:] else temporary)
        folder.mkdir(parents=True, exist_ok=True)
        small, large = (measure(folder / f"{size}.db", size) for size in SIZES)
    sizes = " | ".join(f"{size:,} people, CPU ms" for size in SIZES)
    print(f"| Read | {sizes} | Over one look-up | Rows in its file |\n|---|---|---|---|---|")
    for name, (spent, rows) in large.items():
        ratio = spent / large["One look-up"][0]
        in_file = f"{small[name][1]:,}; {rows:,}" if rows else ""
        print(f"| {name} | {small[name][0]:.0f} | {spent:.0f} | {ratio:.1f} | {in_file} |")


if __name__ == "__main__":
    main()
