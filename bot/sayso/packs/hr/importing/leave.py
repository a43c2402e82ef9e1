"""Planning an import of leave: its requests, which of them are known, and which changes they settle."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from datetime import date, timedelta
from functools import cache
from typing import Any

from sayso.packs.hr import tables
from sayso.packs.hr.importing import halves, reshaped
from sayso.packs.hr.importing.finder import with_people
from sayso.packs.hr.importing.plan import Conflict, OpenChanges, Plan, Row, pair, stated
from sayso.packs.hr.importing.records import Record
from sayso.packs.hr.names import fold
from sayso.packs.hr.workdays import Calendar
from sayso.store.db import Tx

_NO_LEAVE: Row = dict.fromkeys(tables.leave.c.keys()) | {"half_start": False, "half_end": False}
# Of several requests for the same days, the one that counts comes first.
_STATUSES = ("approved", "pending", "cancelled", "rejected")
_DAY = timedelta(days=1)


def plan_leave(tx: Tx, plan: Plan) -> None:
    requests = _read_requests(tx, plan)
    changes = OpenChanges(tx, "leave")
    for leave_id in plan.entered:
        plan.settled |= {change.id: "caught_up" for change in changes.of(leave_id).pop("booked", [])}
    # Days that were booked, cancelled and booked again are matched to the booking that stands.
    rows = sorted(
        plan.stored(tx, tables.leave), key=lambda row: ("status" in changes.of(row["id"]), row["status"])
    )
    free = {row["id"]: row for row in rows}
    taken = set(free)
    _match(requests, free, changes)
    reshaped.match(tx, plan, requests, free, changes)
    for values in requests:
        old = values.pop("stored", None)
        if old is None:
            made = repr(_request_of(values))
            while (made := hashlib.sha256(made.encode()).hexdigest()[:12]) in taken:
                pass
            taken.add(made)
            plan.put(None, _NO_LEAVE | values | {"id": made})
        else:
            moved = (
                {"days": None, "costs": None, "paid_on": None} if _days_of(old) != _days_of(values) else {}
            )
            plan.put(old, old | moved | values if _respect_changes(plan, old, values, changes) else old)
    _settle_replaced(plan, rows, free, changes)
    plan.missing = list(free.values())
    _note_overlaps(plan, [row for row in free.values() if "status" not in changes.of(row["id"])])


def _match(requests: list[Record], free: dict[str, Row], changes: OpenChanges) -> None:
    """Give each request that is already known its row, as "stored"."""
    rest = requests
    # The two halves of a day must each find their own row again.
    for fields in (("half", "source_id", "status", "days"), ("source_id", "status"), ("half",)):

        def half_day(row: Mapping[str, Any], fields: tuple[str, ...] = fields) -> Hashable | None:
            known = _is_half_day(row) and (len(fields) > 2 or row.get(fields[0]))
            return (*_request_of(row), *map(row.get, fields)) if known else None

        rest = pair(rest, free, half_day)
    # An afternoon in the file is not the morning that was booked here.
    named = {(_days_of(row), row["half"]) for row in rest if row.get("half")}
    aside = {
        key: free.pop(key)
        for key, row in list(free.items())
        if row["call_id"]
        and row["half"]
        and (_days_of(row), "morning" if row["half"] == "afternoon" else "afternoon") in named
    }
    rest = pair(rest, free, _request_of)
    # What remains of a shortened leave may have kept the id of the whole.
    booked = {key: row for key, row in free.items() if changes.of(key).keys() == {"booked"}}
    waiting = set(booked)
    rest = pair(rest, booked, _days_of)
    for key in waiting - booked.keys():
        del free[key]
    rest = pair(
        rest, free, lambda row: row.get("source_id"), lambda a, b: bool(a["person_id"] == b["person_id"])
    )
    pair(rest, free, _days_of)
    free |= aside


def _settle_replaced(plan: Plan, rows: list[Row], free: dict[str, Row], changes: OpenChanges) -> None:
    """A file that holds all that replaced a leave, and lacks that leave, agrees that it is cancelled."""
    bookings = defaultdict(list)
    for row in rows:
        for change in changes.of(row["id"]).get("booked", []):
            bookings[change.call_id].append(change.id)
    cancellations = [changes.of(key)["status"][-1] for key in free if "status" in changes.of(key)]
    # The latest first, since what replaced one leave may have been replaced in its turn.
    for change in sorted(cancellations, key=lambda change: -change.id):
        if {plan.settled.get(booking) for booking in bookings[change.call_id]} == {"caught_up"}:
            old = free.pop(change.entity_id)
            plan.put(old, old | {"status": change.after})
            plan.settled |= {
                each.id: "caught_up" for field in changes.of(old["id"]).values() for each in field
            }


def _respect_changes(plan: Plan, old: Row, values: Row, changes: OpenChanges) -> bool:
    """Whether the file's values may replace the stored ones."""
    about = f"{plan.names[old['person_id']]}, {old['start_date']} to {old['end_date']}"
    changes.compare(plan, old, about, values)
    pending = changes.of(old["id"])
    if "booked" not in pending:
        return True
    agrees = values["status"] == "approved" or "status" in pending
    if not agrees:
        plan.conflicts.append(Conflict(about, "status", "approved", values["status"]))
    if agrees or plan.prefer_file:
        plan.settled |= {change.id: "caught_up" if agrees else "overruled" for change in pending["booked"]}
    return agrees or plan.prefer_file


def _note_overlaps(plan: Plan, kept: list[Row]) -> None:
    by_person = defaultdict(list)
    for row in kept:
        if row["status"] == "approved":
            by_person[row["person_id"]].append(row)
    for new in plan.added:
        for old in by_person[new["person_id"]] if new["status"] == "approved" else ():
            overlaps = old["start_date"] <= new["end_date"] and new["start_date"] <= old["end_date"]
            if overlaps and not _are_two_halves(old, new):
                plan.table.note(
                    "New leave overlaps leave that the file lacks. If it moved, list that as cancelled",
                    f"{plan.names[old['person_id']]} ({old['start_date']} to {old['end_date']})",
                )


def _days_of(row: Mapping[str, Any]) -> tuple[str, ...]:
    return row["person_id"], row["start_date"], row["end_date"]


def _request_of(row: Mapping[str, Any]) -> tuple[str, ...]:
    return *_days_of(row), fold(row.get("type") or "")


def _is_half_day(row: Mapping[str, Any]) -> bool:
    return bool(row.get("half_start") and row["start_date"] == row["end_date"])


def _are_two_halves(one: Row, other: Row) -> bool:
    """Whether two rows for one date make a day, and are not one request twice."""
    if not (_is_half_day(one) and _is_half_day(other)):
        return False
    telling = "half" if one.get("half") and other.get("half") else "source_id"
    return not one.get(telling) or one[telling] != other.get(telling)


def _read_requests(tx: Tx, plan: Plan) -> list[Record]:
    """The sound requests as values of the table `leave`, those that count first."""
    table, calendar_of = plan.table, cache(Calendar)
    groups: defaultdict[tuple[str, ...], list[tuple[int, Row]]] = defaultdict(list)
    for record in with_people(tx, plan):
        try:
            values = _values(record, calendar_of)
        except ValueError as error:
            table.fault(record["line"], str(error))
        else:
            groups[_request_of(values)].append((record["line"], values))
    requests = []
    for group in groups.values():
        (_, first), *others = sorted(group, key=lambda entry: _STATUSES.index(entry[1]["status"]))
        kept = [first]
        for line, values in others:
            if len(kept) == 1 and _are_two_halves(first, values):
                kept.append(values)
                table.note("Two half days on one date are both kept", line)
            else:
                table.note("Of several requests for the same days, one is kept", line)
        requests += kept
    return sorted(requests, key=lambda row: _STATUSES.index(row["status"]))


def _values(record: Record, calendar_of: Callable[[str | None, str | None], Calendar]) -> Row:
    """Raises ValueError with what is wrong with the row."""
    halves.localise(record)
    start, days = record["start_date"], record.get("days")
    if start and record.get("return_date") and not record.get("end_date"):
        calendar = calendar_of(record["person"]["country"], record["person"]["work_days"])
        record["end_date"] = _last_day(start, record["return_date"], calendar)
    end = record.setdefault("end_date", None if "return_date" in record else start)
    if start is None or end is None:
        raise ValueError("it lacks its first or its last day")
    if end < start:
        raise ValueError(f"it ends on {end}, before it starts on {start}")
    if days is not None and not 0 <= days <= (end - start).days + 1:
        raise ValueError(f"{days} days do not fit between {start} and {end}. Check the dates and the unit")
    values = stated(record, tables.leave) | halves.settle(record) | {"status": _status(record)}
    if "id" in values:
        values["source_id"] = values.pop("id")
    if days is not None:
        values["days"] = float(days)
    return values


def _last_day(start: date, back: date, calendar: Calendar) -> date:
    """The last working day before the return, which is how the same leave is booked in Slack."""
    day = back - _DAY
    while day > start and not calendar.is_working(day):
        day -= _DAY
    return day


def _status(record: Record) -> str:
    """A file may say in several columns how far a request has come and how it ended."""
    status, decision = record.get("status"), record.get("decision")
    if record.get("cancelled"):
        return "cancelled"
    if record.get("rejected"):
        return "rejected"
    if not record.keys() & {"status", "decision"}:
        return "approved" if record.get("approver", True) else "pending"
    if status in ("pending", "rejected", "cancelled"):
        return "rejected" if (status, decision) == ("pending", "rejected") else str(status)
    verdict = {"yes": "approved", "no": "rejected"}.get(decision or "", decision) or status
    if verdict == "decided":
        raise ValueError(
            'it is decided, but not how. Name the column that says so with --map "COLUMN=decision"'
        )
    if verdict is None:
        raise ValueError(f"it has no status. Use one of: {', '.join(_STATUSES)}")
    return str(verdict)
