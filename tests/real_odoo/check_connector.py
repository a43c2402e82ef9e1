"""The connector alone, against a real Odoo."""

from datetime import timedelta

import pytest

from sayso.packs.hr.leave.spans import Span
from sayso.packs.hr.sync.sources.base import Entry, NotSent, Refused

OFFICER = "hr_holidays.group_hr_holidays_user"


def entry(office, first, last, type=None, **halves):
    span = Span(office.day(first), office.day(last), **halves)
    return Entry(str(office.maya), str(type or office.type), span, {}, f"sayso-{office.tag}-{first}")


def rows(office, odoo, kind, who=None):
    key = "id" if kind == "people" else "employee_id"
    return [
        row for row in odoo.export(office.today, None).tables[kind] if row[key] == str(who or office.maya)
    ]


def test_people_come_with_leavers_managers_weeks_and_their_first_contract(office, connect, monkeypatch):
    monkeypatch.setattr("sayso.packs.hr.sync.sources.odoo_connection._PAGE", 7)
    hours = [(0, 0, {"name": "Day", "dayofweek": day, "hour_from": 8, "hour_to": 12}) for day in "13"]
    week = office.call("resource.calendar", "create", {"name": "Two days", "attendance_ids": hours})
    contract = {"date_version": "2020-01-15", "contract_date_start": "2020-01-15"}
    otto = office.hire("Otto", resource_calendar_id=week, contract_date_end="2021-01-14", **contract)
    renewal = {"employee_id": otto, "date_version": "2021-01-15", "contract_date_start": "2021-01-15"}
    office.call("hr.version", "create", renewal | {"resource_calendar_id": week})
    office.call("hr.employee", "write", [otto], {"active": False, "departure_date": "2024-07-14"})
    [maya], [gone] = (rows(office, connect(), "people", who) for who in (office.maya, otto))
    assert (maya["manager_id"], maya["title"], maya["status"]) == (str(office.dan), "Engineer", "active")
    assert (maya["work_days"], maya["department"], maya["location"]) == ("Mon Tue Wed Thu Fri", None, None)
    assert (gone["status"], gone["hire_date"], gone["end_date"]) == ("left", "2020-01-15", "2024-07-14")
    assert gone["work_days"] == "Tue Thu"


def test_a_balance_has_approved_leave_taken_off_whatever_its_kind(office, connect):
    office.book(0, 1)
    office.book(2, 2, approve=False)
    office.allocate(5, date_to=str(office.today - timedelta(days=1)))
    hourly, accruing = office.add_type("Hourly", request_unit="hour"), office.add_type("Accruing")
    plan = office.call("hr.leave.accrual.plan", "create", {"name": "Monthly"})
    office.allocate(4, holiday_status_id=hourly)
    office.allocate(6, holiday_status_id=accruing, allocation_type="accrual", accrual_plan_id=plan)
    office.book(3, 3, holiday_status_id=hourly, request_hour_from=8, request_hour_to=10)
    office.book(4, 4, holiday_status_id=accruing)
    left = {row["type"]: row["days"] for row in rows(office, connect(), "balances")}
    assert left == {office.type_name: 8, "Hourly": 3.75, "Accruing": 5}


def test_only_a_whole_day_for_everyone_is_a_holiday(office, connect):
    other = office.call("resource.calendar", "create", {"name": "Nights"})
    made = [
        office.call(
            "resource.calendar.leaves",
            "create",
            {"name": "Closed", "date_from": f"{day} {hour}:00:00", "date_to": f"{day} 21:59:59", **more},
        )
        for day, hour, more in (
            (office.day(21), "00", {}),
            (office.day(22), "12", {}),
            (office.day(23), "00", {"calendar_id": other}),
        )
    ]
    try:
        assert connect().export(office.today, None).holidays == {office.day(21): "Closed"}
    finally:
        office.call("resource.calendar.leaves", "unlink", made)


def test_an_officer_enters_finds_and_cancels_leave_and_each_repeat_is_safe(office, connect):
    odoo = connect(**office.add_user(OFFICER))
    assert odoo.leave_types(str(office.maya))[office.type_name] == str(office.type)
    assert ["hire dates" in line for line in odoo.lacking_rights(office.today, to_write=True)] == [True]
    assert "hire_date" not in rows(office, odoo, "people")[0]
    entries = {
        0.5: entry(office, 0, 0, half_start=True, half="afternoon"),
        1: entry(office, 1, 1),
        2: entry(office, 2, 4, half_start=True, half_end=True),
    }
    for days, each in entries.items():
        assert odoo.find(each) is None
        made = odoo.create(each)
        assert (odoo.complete(each, made), odoo.complete(each, made), odoo.find(each)) == (days, days, made)
    odoo.cancel(made, each)
    odoo.cancel(made, each)
    assert office.leave() == [(0, 0.5, "validate"), (1, 1, "validate"), (2, 2, "refuse")]
    assert odoo.find(each) == made
    half, _, long = rows(office, odoo, "leave")
    assert half["start_date"] == f"{office.monday} PM"
    assert (long["status"], long["half_start"], long["half_end"]) == ("cancelled", True, True)
    with pytest.raises(Refused, match="rejected in Odoo"):
        odoo.complete(each, made)


def test_what_odoo_refuses_leaves_nothing_behind(office, connect):
    odoo, booked = connect(), office.book(0, 0)
    whole_days = office.add_type("Whole days", request_unit="day", requires_allocation=False)
    for refused, reason in (
        (entry(office, 0, 0), "overlap"),
        (entry(office, 1, 25), "allocation"),
        (entry(office, 1, 1, whole_days, half_start=True), "half days"),
    ):
        with pytest.raises(Refused, match=reason):
            odoo.create(refused)
    with pytest.raises(Refused, match="other days"):
        odoo.cancel(str(booked), entry(office, 1, 1))
    assert office.leave() == [(0, 1, "validate")]


def test_a_key_without_rights_gives_people_but_never_an_empty_list_of_leave(office, connect):
    booked = office.book(0, 0)
    odoo = connect(**office.add_user("base.group_user"))
    export = odoo.export(office.today, None)
    assert (list(export.tables), export.all_leave_since) == (["people"], None)
    assert rows(office, odoo, "people")[0].keys().isdisjoint({"hire_date", "end_date"})
    assert len(list(odoo.lacking_rights(office.today, to_write=False))) == 3
    with pytest.raises(NotSent, match="Time Off: Officer"):
        odoo.cancel(str(booked), entry(office, 0, 0))


@pytest.mark.parametrize(("wrong", "said"), [("key", "login and key"), ("database", "hr.source.database")])
def test_a_wrong_setting_is_named(office, connect, wrong, said):
    with pytest.raises(NotSent, match=said):
        connect(**{wrong: "wrong"}).export(office.today, None)
