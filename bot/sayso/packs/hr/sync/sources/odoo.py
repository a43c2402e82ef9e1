"""Odoo 17 or later, with its Time Off app: what its records mean here."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from sayso.packs.hr.policy import WEEKDAYS
from sayso.packs.hr.source_section import SourceSection
from sayso.packs.hr.sync.sources import web
from sayso.packs.hr.sync.sources.base import Entry, Export, NotSent, Refused, Row, SourceError, WritableSource
from sayso.packs.hr.sync.sources.odoo_connection import Connection, Record

_HISTORY = timedelta(days=400)
_PEOPLE = {
    "name": "name",
    "work_email": "email",
    "job_title": "title",
    "department_id": "department",
    "work_location_id": "location",
    "first_contract_date": "hire_date",
    "departure_date": "end_date",
}
_STATUSES = {"validate": "approved", "refuse": "rejected", "cancel": "cancelled"}
# Only its owner can cancel a leave. An officer refuses it, and this note tells that from a rejection.
_CANCELLED = "(cancelled in Slack)"
_NO_OFFICER = 'Give its user the right "Time Off: Officer" in Odoo.'
# What a leave calls its type: up to 19.0, in 19.3, and after that.
_TYPE_FIELDS = ("holiday_status_id", "work_entry_type_id", "time_type_id")

_understood = partial(web.understood, "Odoo's answer is not what its API gives. Check hr.source.url.")


class Odoo(WritableSource):
    def __init__(self, section: SourceSection) -> None:
        self._odoo = Connection(section)
        self._wants_holidays = section.holidays

    def close(self) -> None:
        self._odoo.client.close()

    @_understood()
    def export(self, today: date, folder: Path) -> Export:
        fields = [*_PEOPLE, "active", "parent_id", "company_id", "resource_calendar_id"]
        # Without HR rights, some fields that the full record offers fail when they are read.
        model = (
            "hr.employee" if self._odoo.readable("hr.employee", ["departure_date"]) else "hr.employee.public"
        )
        staff = list(self._odoo.read(model, [], self._odoo.readable(model, fields)))
        tables, since = {"people": self._people(staff)}, today - _HISTORY
        known = {row["id"] for row in tables["people"]}
        if self._is_officer():
            leave = self._leave(since)
            # Someone hired since the people were read waits for the next sync.
            for kind, rows in (("leave", leave), ("balances", self._balances(today, leave))):
                tables[kind] = [row for row in rows if row["employee_id"] in known]
        return Export(
            {kind: rows for kind, rows in tables.items() if rows},
            holidays=(self._holidays(staff, since) or None) if self._wants_holidays else None,
            all_leave_since=since if tables.get("leave") else None,
            # The key sees nothing of a company that is not among its user's.
            sees_leave=lambda person, _: person in known,
            counts_booked_leave=True,
        )

    def lacking_rights(self, today: date, *, to_write: bool) -> Iterator[str]:
        # Each version renames something, so only reading it all shows that a sync can.
        people = self.export(today, Path()).tables.get("people", ())
        if to_write and isinstance(people, list) and self._is_officer():
            self.leave_types(people[0]["id"])
            self._one("0")
        if not self._is_officer():
            also = ", nor enter leave" if to_write else ""
            yield f"The key may not read other people's leave and balances{also}. {_NO_OFFICER}"
        if not self._odoo.readable("hr.employee", ["departure_date"]):
            yield 'The key may not read end dates. Give its user the right "Employees: Officer" in Odoo.'
        if self._odoo.version >= 19 and not self._odoo.readable("hr.employee", ["contract_date_start"]):
            yield 'The key may not read hire dates. They need the right "Employees: Administrator" in Odoo.'

    @_understood()
    def leave_types(self, employee_id: str) -> dict[str, str]:
        """Companies and countries each have their own "Paid Time Off", so the closest of a name is taken."""
        self._must_be_officer()
        person = _number(employee_id)
        employee = next(self._odoo.read("hr.employee.public", [["id", "=", person]], ["company_id"]), None)
        if not employee:
            raise Refused(f"The key sees no employee {person} in Odoo. Give its user that person's company.")
        company = _id(employee["company_id"])
        (firm,) = self._odoo.read("res.company", [["id", "=", employee["company_id"][0]]], ["country_id"])
        country = _id(firm["country_id"])
        granted = [["employee_id", "=", person], ["state", "=", "validate"]]
        held = {_id(r[self._type]) for r in self._odoo.read("hr.leave.allocation", granted, [self._type])}
        by_name: defaultdict[str, dict[str, tuple[bool, ...]]] = defaultdict(dict)
        for id_, kind in self._types.items():
            owner, place = _id(kind.get("company_id")), _id(kind.get("country_id"))
            is_theirs = owner == company if owner else place in (None, country)
            if is_theirs and kind["active"] and kind.get("time_off_selectable", True):
                by_name[kind["name"]][str(id_)] = id_ in held, bool(owner), bool(place)
        types: dict[str, str] = {}
        for name, ranks in by_name.items():
            best = [id_ for id_, rank in ranks.items() if rank == max(ranks.values())]
            # Two that are alike both stay, so that neither is guessed.
            types |= {name if len(best) == 1 else f"{name} #{id_}": id_ for id_ in best}
        return types

    @_understood()
    def find(self, entry: Entry) -> str | None:
        self._must_be_officer()
        domain = [["employee_id", "=", _number(entry.employee_id)], ["name", "ilike", f"[{entry.marker}]"]]
        return next((str(record["id"]) for record in self._odoo.read("hr.leave", domain, ["state"])), None)

    @_understood()
    def create(self, entry: Entry) -> str:
        try:
            self._must_be_officer()
            values = {
                "employee_id": _number(entry.employee_id),
                self._type: _number(entry.type_id),
                "name": f"Approved in Slack [{entry.marker}]",
                "request_date_from": entry.span.start_date.isoformat(),
                "request_date_to": entry.span.end_date.isoformat(),
            } | self._halves(entry)
        except Refused:
            raise
        except SourceError as error:
            raise NotSent(str(error)) from None
        return str(int(self._odoo.call("hr.leave", "create", values)))

    @_understood()
    def complete(self, entry: Entry, leave_id: str) -> float:
        leave = self._one(leave_id)
        if leave and leave["state"] == "confirm":
            leave = self._approve(leave_id, "action_approve")
        if leave and leave["state"] == "validate1":
            leave = self._approve(
                leave_id, "action_approve" if self._odoo.version >= 19 else "action_validate"
            )
        if not leave or _status(leave) != "approved":
            raise Refused(f"The leave is {_status(leave) if leave else 'deleted'} in Odoo. Check it there.")
        return float(leave["number_of_days"])

    @_understood()
    def cancel(self, leave_id: str, entry: Entry) -> None:
        leave = self._one(leave_id)
        if not leave or _status(leave) == "cancelled":
            return
        # The id may come from a file of another system, or the leave have been moved since the last sync.
        expected = entry.employee_id, str(entry.span.start_date), str(entry.span.end_date)
        if (_id(leave["employee_id"]), leave["request_date_from"], leave["request_date_to"]) != expected:
            raise Refused(f"Leave {leave_id} in Odoo is for other days or someone else. Cancel it there.")
        if leave["state"] != "refuse":
            self._odoo.call("hr.leave", "action_refuse", [leave["id"]])
        if _CANCELLED not in (name := leave["name"] or ""):
            self._odoo.call("hr.leave", "write", [leave["id"]], {"name": f"{name} {_CANCELLED}".strip()})

    def _approve(self, leave_id: str, step: str) -> Record | None:
        try:
            self._odoo.call("hr.leave", step, [int(leave_id)])
        except Refused as error:
            raise Refused(f"{error} It waits there as request {leave_id}, so decide it in Odoo.") from None
        return self._one(leave_id)

    def _people(self, staff: list[Record]) -> list[Row]:
        weeks: defaultdict[str | None, set[int]] = defaultdict(set)
        headings = self._odoo.readable("resource.calendar.attendance", ["display_type"])
        hours = [[name, "=", False] for name in headings]
        for record in self._odoo.read("resource.calendar.attendance", hours, ["calendar_id", "dayofweek"]):
            weeks[_id(record["calendar_id"])].add(int(record["dayofweek"]))
        hired, rows = self._hire_dates(), list[Row]()
        for record in staff:
            row = {ours: _plain(record[theirs]) for theirs, ours in _PEOPLE.items() if theirs in record}
            row |= {"id": str(record["id"]), "status": "active" if record["active"] else "left"}
            if "parent_id" in record:
                row["manager_id"] = _id(record["parent_id"])
            if "resource_calendar_id" in record:
                days = sorted(weeks[_id(record["resource_calendar_id"])])
                row["work_days"] = " ".join(WEEKDAYS[day] for day in days) or None
            rows.append(row if hired is None else row | {"hire_date": hired.get(row["id"])})
        return rows

    def _hire_dates(self) -> dict[str | None, str] | None:
        """Odoo 19 shows only the current contract on the employee, which a renewal would make a new hire."""
        if not self._odoo.readable("hr.employee", ["contract_date_start"]):
            return None
        domain = [["contract_date_start", "!=", False], ["active", "=", True]]
        found = self._odoo.read("hr.version", domain, ["employee_id", "contract_date_start"])
        latest_first = sorted(found, key=lambda record: record["contract_date_start"], reverse=True)
        return {_id(record["employee_id"]): record["contract_date_start"] for record in latest_first}

    def _leave(self, since: date) -> list[Record]:
        fields = ["employee_id", self._type, "state", "number_of_days"]
        fields += ["request_date_from", "request_date_to", "request_date_from_period"]
        fields += self._odoo.readable("hr.leave", ["active", "request_unit_half", "request_date_to_period"])
        recent = [["request_date_to", ">=", since.isoformat()], ["employee_id", "!=", False]]
        rows = [
            _leave_row(record, self._type_of(record))
            for record in self._odoo.read("hr.leave", recent, fields)
        ]
        noted = [*recent, ["state", "=", "refuse"], ["name", "ilike", _CANCELLED]]
        cancelled = {str(record["id"]) for record in self._odoo.read("hr.leave", noted, ["state"])}
        return [row | {"status": "cancelled"} if row["request_id"] in cancelled else row for row in rows]

    def _balances(self, today: date, leave: list[Record]) -> list[Record]:
        fields = ["employee_id", self._type, "state", "date_from", "date_to", "accrual_plan_id"]
        fields += ["number_of_days", "max_leaves", "leaves_taken"]
        left: defaultdict[tuple[str | None, str], float] = defaultdict(float)
        accruing, day = set(), today.isoformat()
        for record in self._odoo.read("hr.leave.allocation", [["employee_id", "!=", False]], fields):
            key = _id(record["employee_id"]), self._type_of(record)["name"]
            # An allocation that has run out still gets a row, or its last figure would stay.
            left[key] += 0
            if record["state"] == "validate" and record["date_from"] <= day <= (record["date_to"] or day):
                # As a share, since these two are hours for some types.
                used = record["leaves_taken"] / record["max_leaves"] if record["max_leaves"] else 0
                left[key] += record["number_of_days"] * (1 - used)
                accruing |= {key} if record["accrual_plan_id"] else set()
        # Odoo takes future leave off every balance but one that accrues.
        for row in leave:
            key = row["employee_id"], row["type"]
            if key in accruing and row["status"] == "approved" and row["start_date"][:10] > day:
                left[key] -= row["days"]
        return [{"employee_id": who, "type": kind, "days": round(n, 2)} for (who, kind), n in left.items()]

    def _holidays(self, staff: list[Record], since: date) -> dict[date, str]:
        """The days that are closed for every company and working schedule that has staff."""
        # From 19.3 the zone is the company's, and no longer the schedule's.
        by_hours = self._odoo.readable("resource.calendar", ["tz"])
        zones = {
            str(r["id"]): r["tz"]
            for r in self._odoo.read("resource.calendar" if by_hours else "res.company", [], ["tz"])
        }
        is_renamed = self._odoo.readable("resource.calendar.leaves", ["count_as"])
        closed = ["count_as", "=", "absence"] if is_renamed else ["time_type", "=", "leave"]
        domain = [["resource_id", "=", False], closed, ["date_to", ">=", str(since)]]
        fields = ["name", "company_id", "calendar_id", "date_from", "date_to"]
        closures = list(self._odoo.read("resource.calendar.leaves", domain, fields))
        groups = {(_id(r["company_id"]), _id(r.get("resource_calendar_id"))) for r in staff if r["active"]}
        each = [
            {
                day: record["name"] or "Holiday"
                for record in closures
                if _id(record["company_id"]) in (None, company)
                and _id(record["calendar_id"]) in (None, hours)
                for day in _closed_days(record, ZoneInfo(zone))
            }
            for company, hours in groups
            if hours and (zone := zones.get(hours if by_hours else str(company)))
        ]
        return {day: name for days in each for day, name in days.items() if all(day in d for d in each)}

    def _halves(self, entry: Entry) -> Record:
        span, (first, last) = entry.span, (("am", "pm")[slot % 2] for slot in entry.span.slots)
        kind = self._types.get(entry.type_id)
        # Odoo would book the whole day, and say nothing.
        if (span.half_start or span.half_end) and kind and kind["request_unit"] != "half_day":
            raise Refused(f'"{kind["name"]}" is not taken in half days in Odoo. Allow that there.')
        if self._odoo.version >= 19:
            return {"request_date_from_period": first, "request_date_to_period": last}
        if not span.is_half_day and (span.half_start or span.half_end):
            raise Refused("Before version 19, Odoo needs the half day as a leave of its own. Enter it there.")
        return {"request_unit_half": span.is_half_day, "request_date_from_period": first}

    def _one(self, leave_id: str) -> Record | None:
        self._must_be_officer()
        fields = ["employee_id", "state", "name", "number_of_days", "request_date_from", "request_date_to"]
        fields += ["active"] if self._odoo.version < 18 else []
        return next(self._odoo.read("hr.leave", [["id", "=", _number(leave_id)]], fields), None)

    @cached_property
    def _type(self) -> str:
        """The field by which leave and allocations name their type."""
        return next(iter(self._odoo.readable("hr.leave", list(_TYPE_FIELDS))), _TYPE_FIELDS[0])

    @cached_property
    def _types(self) -> dict[str | None, Record]:
        self._odoo.must_have("hr.leave", [self._type])
        model = self._odoo.fields("hr.leave")[self._type]["relation"]
        fields = ["name", "active", "request_unit"]
        fields += self._odoo.readable(model, ["company_id", "country_id", "time_off_selectable"])
        return {str(record["id"]): record for record in self._odoo.read(model, [], fields)}

    def _type_of(self, record: Record) -> Record:
        """The name in a link can have the type's country added, so it serves only for a hidden type."""
        link = record[self._type]
        return self._types.get(_id(link), {"name": link[1], "request_unit": "half_day"})

    def _is_officer(self) -> bool:
        """Anyone else is shown no leave of others, and no error either."""
        user = [[self._odoo.user]] if self._odoo.version >= 18 else []
        return bool(self._odoo.call("res.users", "has_group", *user, "hr_holidays.group_hr_holidays_user"))

    def _must_be_officer(self) -> None:
        if not self._is_officer():
            raise NotSent(f"The key may not see or enter other people's leave. {_NO_OFFICER}")


def _leave_row(record: Record, kind: Record) -> Record:
    start, end = record["request_date_from"], record["request_date_to"]
    first, last = "am", "pm"
    if record.get("request_unit_half", kind["request_unit"] == "half_day"):
        first = record["request_date_from_period"] or "am"
        last = record.get("request_date_to_period") or first
    half = f" {first.upper()}" if start == end and first == last else ""
    return {
        # The importer leaves a bare "id" of leave unread, since that may be the person's.
        "request_id": str(record["id"]),
        "employee_id": _id(record["employee_id"]),
        "type": kind["name"],
        "start_date": start + half,
        "end_date": end + half,
        "days": round(record["number_of_days"], 2),
        "status": _status(record),
        "half_start": start != end and first == "pm",
        "half_end": start != end and last == "am",
    }


def _status(leave: Record) -> str:
    """Odoo 17 archives a leave to cancel it."""
    return _STATUSES.get(leave["state"], "pending") if leave.get("active", True) else "cancelled"


def _closed_days(record: Record, zone: ZoneInfo) -> Iterator[date]:
    """An afternoon off is no holiday, and nor are the hours that spill over from another zone's day."""
    start, end = (datetime.fromisoformat(record[f]).replace(tzinfo=UTC) for f in ("date_from", "date_to"))
    for number in range(start.toordinal() - 1, end.toordinal() + 2):
        day = date.fromordinal(number)
        if start <= datetime.combine(day, time(10), zone) and datetime.combine(day, time(15), zone) <= end:
            yield day


def _plain(value: Any) -> Any:
    """Empty is false, and a link is an id with a name."""
    return value[1] if isinstance(value, list) else value or None


def _id(link: Any) -> str | None:
    return str(link[0]) if link else None


def _number(text: str) -> int:
    if not text.isdecimal():
        raise Refused(f'"{text}" is not an id in Odoo. Enter the record there, then sync.')
    return int(text)
