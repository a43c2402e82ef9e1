"""A read costs what it shows. The measure is SQLite's steps, which are the same on any machine."""

from datetime import date

import pytest

from hr.acme import add_leave, add_person, day, directory, person_rows, user, write
from sayso import ToolError, wording
from sayso.packs.hr import names, tables
from sayso.packs.hr.leave import digest, reading
from sayso.packs.hr.people import matching, roster
from sayso.packs.hr.view import View

TODAY = day("2026-03-04")
READS = {
    "digest": lambda view: digest.text(wording.for_person(), view, TODAY),
    "typo": lambda view: matching.find(view, "Maya Okafro", exact=False),
    "joiners": lambda view: roster.milestones(view, TODAY, date.max),
    "planned": roster.planned,
    "out": lambda view: reading.away(view, TODAY, TODAY),
    "balance": lambda view: reading.balances(view, "maya"),
}


def steps(db, read):
    counted = []
    with db.reading() as tx:
        driver = tx.conn.connection.driver_connection
        driver.set_progress_handler(lambda: counted.append(1), 1)
        answer = read(View(tx, user("hana"), TODAY))
        driver.set_progress_handler(None, 1)
    return answer, len(counted)


def add_many(db, count, start, end):
    rows = []
    for n in range(count):
        rows += person_rows(f"p{n}", f"Person N{n:03}", hire_date="2019-07-01")
        rows.append(
            (tables.leave, {"id": f"l{n}", "person_id": f"p{n}", "start_date": start, "end_date": end})
        )
    write(db, *rows)


def test_no_read_costs_more_for_people_whom_it_does_not_show(acme_on_sqlite):
    add_leave(acme_on_sqlite, "maya", "2026-03-04", "2026-03-05")
    before = {name: steps(acme_on_sqlite, read) for name, read in READS.items()}
    add_many(acme_on_sqlite, 200, "2025-08-04", "2025-08-08")
    for name, read in READS.items():
        answer, count = steps(acme_on_sqlite, read)
        assert answer == before[name][0] and count < before[name][1] + 200, name


def test_the_digest_counts_those_whom_it_cannot_name(acme_on_sqlite):
    add_many(acme_on_sqlite, 120, "2026-03-04", "2026-03-04")
    said, _ = steps(acme_on_sqlite, READS["digest"])
    assert f"and {120 - said.count('Person')} more." in said


@pytest.mark.parametrize("name", ["Zoe Abernathy", "Анна Смирнова"])
def test_a_slip_is_forgiven_anywhere_in_a_name(acme_on_sqlite, name):
    add_person(acme_on_sqlite, "new", name)
    name = names.fold(name)
    for at in range(len(name) - 1):
        head, this, following, tail = name[:at], name[at], name[at + 1], name[at + 2 :]
        for middle in (following, following + this, f"x{following}", f"x{this}{following}"):
            if " " not in this + following:
                assert directory(acme_on_sqlite).person(head + middle + tail, exact=False).id == "new"


def test_two_slips_at_the_start_of_a_name_find_everyone_who_is_as_near(acme_on_sqlite):
    add_person(acme_on_sqlite, "c", "Christopher Nolan")
    add_person(acme_on_sqlite, "k", "Kristofer Nolan")
    with pytest.raises(ToolError, match="Several people match"):
        directory(acme_on_sqlite, "hana").person("Kristopher Nolan", exact=False)
