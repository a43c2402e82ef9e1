"""The Odoo connector against its stand-in."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime

import httpx2
import pytest

from hr.sync.odoo_stand_in import KEY, FakeOdoo, error, leave, leave_type, person
from sayso.cli.checks.data import check_source
from sayso.packs.hr.leave.spans import Span
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.source_section import SourceSection
from sayso.packs.hr.sync import applying, planning
from sayso.packs.hr.sync.sources import odoo, odoo_connection, web
from sayso.packs.hr.sync.sources.base import Entry, NotSent, Refused, SourceError
from sayso.store.schema import open_database
from sayso.testing.bot import StillClock

SECTION = SourceSection(kind="odoo", url="http://127.0.0.1", database="hr", login="sayso", key=KEY)
TODAY = date(2027, 3, 1)
MORNING = Entry("2", "1", Span(date(2027, 4, 6), date(2027, 4, 6), True), {}, "sayso-12")


@pytest.fixture
def server():
    return FakeOdoo()


@pytest.fixture
def source(server, monkeypatch):
    monkeypatch.setattr(odoo_connection, "_PAGE", 2)
    monkeypatch.setattr(web, "client", lambda url: httpx2.Client(transport=httpx2.MockTransport(server)))
    with closing(odoo.Odoo(SECTION)) as opened:
        yield opened


def test_people_balances_and_holidays_are_read(source):
    export = source.export(TODAY, None)
    _, maya, otto = export.tables["people"]
    assert maya == {
        "id": "2",
        "name": "Maya",
        "email": "maya@acme.example",
        "title": None,
        "department": "Design",
        "manager_id": "1",
        "hire_date": "2020-01-15",
        "end_date": None,
        "status": "active",
        "work_days": "Mon Wed Thu",
    }
    assert (otto["status"], otto["end_date"]) == ("left", "2024-07-14")
    assert export.tables["balances"] == [{"employee_id": "2", "type": "Annual", "days": 7}]
    assert export.holidays == {date(2027, 5, 1): "Labour Day"}
    assert (export.counts_booked_leave, export.all_leave_since) == (True, date(2026, 1, 25))
    assert list(source.lacking_rights(TODAY, to_write=True)) == []


def test_leave_says_which_halves_it_takes(server, source):
    server.models["hr.leave"] += [
        leave(2, "2027-03-16", "2027-03-16", 1, state="validate1"),
        leave(3, "2027-03-17", "2027-03-19", 2, ("pm", "am"), state="refuse"),
        leave(4, "2025-03-17", "2025-03-17", 1),
    ]
    rows = source.export(TODAY, None).tables["leave"]
    assert [(row["start_date"], row["half_start"], row["half_end"], row["status"]) for row in rows] == [
        ("2027-03-15 PM", False, False, "approved"),
        ("2027-03-16", False, False, "pending"),
        ("2027-03-17", True, True, "rejected"),
    ]


def test_the_importer_reads_every_column(server, source, sqlite_url):
    server.models["hr.leave"].append(leave(2, "2027-03-17", "2027-03-19", 2, ("pm", "am")))
    with closing(open_database(sqlite_url)) as db:
        db.clock = StillClock(datetime(2027, 3, 1, tzinfo=UTC))
        people, booked, balances = (plan.added for plan in planning.plan(db, HrPolicy(source=SECTION)).plans)
    maya = [people[1][name] for name in ("id", "manager_id", "hire_date", "work_days")]
    assert (maya, people[2]["end_date"], balances[0]["days"]) == (
        ["2", "1", "2020-01-15", "Mon Wed Thu"],
        "2024-07-14",
        7,
    )
    assert [(row["source_id"], row["half"], row["half_start"], row["half_end"]) for row in booked] == [
        ("1", "afternoon", True, False),
        ("2", None, True, True),
    ]


@pytest.mark.parametrize(
    ("allocation", "days"), [({"date_to": "2027-02-28"}, 0), ({"accrual_plan_id": [1, "Monthly"]}, 6.5)]
)
def test_a_balance_runs_out_and_one_that_accrues_loses_future_leave(server, source, allocation, days):
    server.models["hr.leave.allocation"][0] |= allocation
    assert source.export(TODAY, None).tables["balances"][0]["days"] == days


def test_a_deletion_between_pages_hides_nobody(server, source):
    people = server.models["hr.employee"]
    server.after_page = lambda model: model == "hr.employee" and len(people) == 3 and people.pop(0)
    assert [row["name"] for row in source.export(TODAY, None).tables["people"]] == ["Dan", "Maya", "Otto"]


def test_what_the_key_may_not_read_is_missing_and_not_empty(server, source):
    server.has_rights = False
    export = source.export(TODAY, None)
    assert (list(export.tables), export.all_leave_since) == (["people"], None)
    assert export.tables["people"][0].keys().isdisjoint({"hire_date", "end_date"})
    assert "Time Off: Officer" in next(source.lacking_rights(TODAY, to_write=True))
    for action in (source.find, source.create, lambda entry: source.cancel("1", entry)):
        with pytest.raises(NotSent, match="Time Off: Officer"):
            action(MORNING)


def test_leave_is_entered_found_and_cancelled_and_each_repeat_is_safe(source):
    made = source.create(MORNING)
    assert (source.complete(MORNING, made), source.complete(MORNING, made)) == (0.5, 0.5)
    source.cancel(made, MORNING)
    source.cancel(made, MORNING)
    source.cancel("99", MORNING)
    assert (source.find(MORNING), source.find(replace(MORNING, marker="sayso-1"))) == (made, None)
    row = source.export(TODAY, None).tables["leave"][-1]
    assert (row["start_date"], row["status"]) == ("2027-04-06 AM", "cancelled")


def test_leave_that_was_refused_there_is_not_approved_again(server, source):
    server.models["hr.leave"][0]["state"] = "refuse"
    with pytest.raises(Refused, match="rejected in Odoo"):
        source.complete(MORNING, "1")


@pytest.mark.parametrize("leave_id", ["1", "REQ-1"])
def test_an_id_that_names_other_leave_cancels_nothing(server, source, leave_id):
    with pytest.raises(Refused):
        source.cancel(leave_id, MORNING)
    assert server.models["hr.leave"][0]["state"] == "validate"


def test_half_a_day_is_not_sent_for_a_type_of_whole_days(server, source):
    server.models["hr.leave.type"][0]["request_unit"] = "day"
    with pytest.raises(Refused, match="half days"):
        source.create(MORNING)
    assert len(server.models["hr.leave"]) == 1


@pytest.mark.parametrize(
    ("method", "answer", "kind", "said"),
    [
        ("create", error("odoo.exceptions.ValidationError", "It\n overlaps."), Refused, "It overlaps."),
        ("create", error("odoo.exceptions.AccessDenied"), NotSent, "expired"),
        ("create", error("psycopg2.OperationalError", KEY), SourceError, "OperationalError"),
        ("create", httpx2.Response(429), NotSent, "429"),
        ("create", httpx2.Response(504), SourceError, "504"),
        ("create", httpx2.Response(200, text="<html>"), SourceError, "not from Odoo"),
        ("create", httpx2.ConnectError(KEY), NotSent, "cannot be reached"),
        ("create", httpx2.ReadTimeout(KEY), SourceError, "never came"),
        ("has_group", httpx2.ReadTimeout(KEY), NotSent, "never came"),
        ("authenticate", httpx2.Response(200, json={"jsonrpc": "2.0", "result": False}), NotSent, "login"),
    ],
)
def test_a_failure_says_whether_the_leave_may_have_been_made(server, source, method, answer, kind, said):
    server.answers[method] = answer
    with pytest.raises(SourceError, match=said) as raised:
        source.create(MORNING)
    assert raised.type is kind
    assert KEY not in str(raised.value)


def test_an_old_version_is_named(server, source):
    server.version = "14.0"
    with pytest.raises(SourceError, match="17 or later"):
        source.export(TODAY, None)


@pytest.mark.parametrize("names", [(), ("time_type_id", "hr.time.type")])
def test_a_newer_odoo_gives_the_same_rows_and_takes_leave(server, source, names):
    with closing(odoo.Odoo(SECTION)) as older:
        before = older.export(TODAY, None)
    server.upgrade(*names)
    after = source.export(TODAY, None)
    assert (after.tables, after.holidays) == (before.tables, {date(2027, 5, 1): "Labour Day"})
    assert source.leave_types("2") == {"Annual": "1"}
    assert source.complete(MORNING, source.create(MORNING)) == 0.5
    assert [finding.level for finding in check_source(SECTION.model_copy(update={"write_back": True}))] == [
        "ok"
    ]


@pytest.mark.parametrize(
    ("model", "field"), [("hr.leave", "holiday_status_id"), ("hr.leave.allocation", "leaves_taken")]
)
def test_doctor_finds_a_server_that_a_sync_could_not_use(server, source, model, field):
    del server.models[model][0][field]
    (finding,) = check_source(SECTION)
    assert finding.level == "FAIL" and f"no {field} in {model}," in finding.text


@pytest.mark.parametrize(("result", "said"), [(7, "not what its API gives"), ([{"id": 0}], "same page")])
def test_a_senseless_page_is_an_error(server, source, result, said):
    server.answers["search_read"] = httpx2.Response(200, json={"jsonrpc": "2.0", "result": result})
    with pytest.raises(SourceError, match=said):
        source.export(TODAY, None)


@pytest.mark.parametrize("is_newer", [False, True])
def test_each_company_has_its_own_type_of_a_name(server, source, is_newer):
    france, paris = {"country_id": [75, "France"]}, {"company_id": [2, "Acme Paris"]}
    server.models["res.company"].append({"id": 2, **france})
    server.models["hr.employee"].append(person(4, "Luc", **paris))
    server.models["hr.leave.type"] += [
        leave_type(2, "Paid Time Off", company_id=[1, "Acme"], country_id=[48, "China"]),
        leave_type(3, "Paid Time Off", **paris, **france),
        leave_type(4, "Paid Time Off"),
        leave_type(5, "Annual"),
    ]
    if is_newer:
        server.upgrade()
    # Maya has days of the first Annual. Nothing tells Luc's two apart.
    assert source.leave_types("2") == {"Annual": "1", "Paid Time Off": "2"}
    assert source.leave_types("4") == {"Annual #1": "1", "Annual #5": "5", "Paid Time Off": "3"}


def test_leave_that_odoo_takes_but_will_not_approve_is_said_to_wait_there(server, source):
    server.answers["action_approve"] = error("odoo.exceptions.ValidationError", "Not a working day.")
    with pytest.raises(Refused, match=r"Not a working day. It waits there as request 2"):
        source.complete(MORNING, source.create(MORNING))


def test_leave_of_a_company_that_the_key_no_longer_sees_is_not_cancelled(server, source, sqlite_url):
    server.models["hr.leave"] += [
        leave(n, f"2027-04-0{n}", f"2027-04-0{n}", 1, employee_id=[1, "Dan"]) for n in (2, 5)
    ]
    with closing(open_database(sqlite_url)) as db:
        db.clock = StillClock(datetime(2027, 3, 1, tzinfo=UTC))
        applying.run(db, HrPolicy(source=SECTION), "the command", None, lambda made: True)
        del server.models["hr.employee"][1], server.models["hr.leave"][:2]
        changed = planning.plan(db, HrPolicy(source=SECTION)).plans[1].changed
    assert [(new["source_id"], new["status"]) for _, new in changed] == [("2", "cancelled")]
