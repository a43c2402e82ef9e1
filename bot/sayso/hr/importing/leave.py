"""Planning an import of leave, or of balances."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from sayso.domain.errors import SetupError
from sayso.hr import tables
from sayso.hr.importing import headers, words
from sayso.hr.importing.finder import Finder, has_left
from sayso.hr.importing.plan import Conflict, OpenChanges, Plan, Row, pair, stated, stored_rows
from sayso.hr.importing.records import Record, full_name
from sayso.hr.names import fold
from sayso.store.db import Tx

_NO_LEAVE: Row = dict.fromkeys(tables.leave.c.keys()) | {"half_start": False, "half_end": False}
# Of several requests for the same days, the one that counts comes first.
_STATUSES = ("approved", "pending", "cancelled", "rejected")


def _with_people(tx: Tx, plan: Plan) -> Iterator[Record]:
    """The sound records, each with its "person_id"."""
    finder, findings = Finder(stored_rows(tx, tables.people)), plan.table.findings
    if not finder.by_id:
        raise SetupError("There are no people yet. Run `sayso import people FILE` first.")
    plan.names = {key: person["name"] for key, person in finder.by_id.items()}
    for record in plan.table.records:
        line, (name, tags) = record["line"], full_name(record, "employee")
        person_id, email = record.get("employee_id"), record.get("email")
        text = " ".join([words.read_id(name), *(f"({tag})" for tag in tags)]) if name else None
        found = finder.find(person_id, email, text)
        if len(found) > 1:
            day = (record.get("start_date") or plan.table.today).isoformat()
            found = list(islice((person for person in found if not has_left(person, day)), 2)) or found
        who = ", ".join(filter(None, (name, person_id, email)))
        if not who:
            findings.fault(line, "it names no employee")
        elif len(found) > 1:
            findings.fault(line, f'several people fit "{who}". Give an id or an email')
        elif not found or _is_another(found[0], person_id, email):
            findings.fault(line, f'nobody in the directory fits "{who}". Import the people first, or mend it')
        elif record.get("unit") and words.PERIODS.get(words.key(record["unit"]).rstrip("sen")) == "hour":
            findings.fault(line, "it counts in hours. Export it in days")
        elif line not in findings.faults:
            yield record | {"person_id": found[0]["id"]}


def _is_another(person: Row, person_id: str | None, email: str | None) -> bool:
    """Whether only the name fits, and the id is somebody else's."""
    if person_id is None or person["id_made_up"] or (email and email == person["email"]):
        return False
    return bool(person_id.lstrip("0") != person["id"].lstrip("0"))


def _days(row: Mapping[str, Any]) -> tuple[str, ...]:
    return row["person_id"], row["start_date"], row["end_date"]


def _request(row: Mapping[str, Any]) -> tuple[str, ...]:
    return *_days(row), fold(row.get("type") or "")


def _requests(tx: Tx, plan: Plan) -> list[Record]:
    findings = plan.table.findings
    requests: dict[tuple[str, ...], Record] = {}
    for record in _with_people(tx, plan):
        line, start = record["line"], record["start_date"]
        end = record["end_date"] = record.get("end_date", start)
        days = record.get("days")
        if start is None or end is None:
            findings.fault(line, "it lacks its first or its last day")
        elif end < start:
            findings.fault(line, f"it ends on {end}, before it starts on {start}")
        elif days is not None and not 0 <= days <= (end - start).days + 1:
            findings.fault(
                line, f"{days} days do not fit between {start} and {end}. Check the dates and the unit"
            )
        elif record.get("status", "approved") is None:
            findings.fault(line, f"it has no status. Use one of: {', '.join(_STATUSES)}")
        else:
            values = {"status": "approved"} | stated(record, tables.leave)
            if "id" in values:
                values["source_id"] = values.pop("id")
            values |= {half: bool(values[half]) for half in ("half_start", "half_end") if half in values}
            if days is not None:
                values["days"] = float(days)
                if start == end and days <= 0.5:
                    values |= {"half_start": True, "half_end": False}
            earlier = requests.setdefault(_request(values), values)
            if earlier is not values:
                findings.note("Of several requests for the same days, one is kept", f"line {line}")
                requests[_request(values)] = min(
                    earlier, values, key=lambda row: _STATUSES.index(row["status"])
                )
    return list(requests.values())


def plan_leave(tx: Tx, plan: Plan) -> None:
    requests = sorted(_requests(tx, plan), key=lambda row: _STATUSES.index(row["status"]))
    changes = OpenChanges(tx, "leave")
    # Days that were booked, cancelled and booked again are matched to the booking that stands.
    rows = sorted(
        stored_rows(tx, tables.leave), key=lambda row: ("status" in changes.of(row["id"]), row["status"])
    )
    free = {row["id"]: row for row in rows}
    taken = set(free)
    rest = pair(requests, free, _request)
    rest = pair(
        rest, free, lambda row: row.get("source_id"), lambda a, b: bool(a["person_id"] == b["person_id"])
    )
    pair(rest, free, _days)
    for values in requests:
        old = values.pop("stored", None)
        if old is None:
            made = repr(_request(values))
            while (made := hashlib.sha256(made.encode()).hexdigest()[:12]) in taken:
                pass
            plan.put(None, _NO_LEAVE | values | {"id": made})
        else:
            moved = {"days": None} if _days(old) != _days(values) else {}
            plan.put(old, old | moved | values if _respect_changes(plan, old, values, changes) else old)
    plan.absent = len(free)
    _note_overlaps(plan, [row for row in free.values() if "status" not in changes.of(row["id"])])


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
            if old["start_date"] <= new["end_date"] and new["start_date"] <= old["end_date"]:
                plan.table.findings.note(
                    "New leave overlaps leave that the file lacks. If it moved, list that as cancelled",
                    f"{plan.names[old['person_id']]} ({old['start_date']} to {old['end_date']})",
                )


def plan_balances(tx: Tx, plan: Plan) -> None:
    findings = plan.table.findings
    given: dict[tuple[str, str], tuple[int, Row]] = {}
    for record in _with_people(tx, plan):
        line = record["line"]
        for leave_type, days in _balances(plan, record):
            values: Row = stated(record, tables.balances) | {"type": leave_type, "days": days}
            key = (record["person_id"], fold(leave_type))
            first, earlier = given.setdefault(key, (line, values))
            if (values.get("as_of") or "") > (earlier.get("as_of") or ""):
                given[key] = line, values
            elif values.get("as_of") == earlier.get("as_of") and days != earlier["days"]:
                for each in (first, line):
                    findings.fault(each, f"lines {first} and {line} are one balance, but differ. Keep one")
    stored = {(row["person_id"], fold(row["type"])): row for row in stored_rows(tx, tables.balances)}
    for key, (line, values) in given.items():
        old = stored.pop(key, None)
        if line in findings.faults:
            continue
        # The same figure keeps its day, or else leave taken since would no longer be subtracted.
        day = old["as_of"] if old and old["days"] == values["days"] else plan.table.today.isoformat()
        plan.put(old, values | {"as_of": values.get("as_of") or day, "type": (old or values)["type"]})
    plan.absent = len(stored)


def _balances(plan: Plan, record: Record) -> Iterator[tuple[str, float]]:
    findings = plan.table.findings
    if "days" not in record:
        for name, days in record.items():
            if name.startswith(headers.BALANCE_OF) and days is not None:
                yield name.removeprefix(headers.BALANCE_OF), float(days)
    elif record["days"] is None or record.get("type", "") is None:
        findings.fault(record["line"], "it lacks its days or its type of leave")
    else:
        if "type" not in record:
            findings.note('A balance with no type is taken for "vacation"', f"line {record['line']}")
        yield record.get("type", "vacation"), float(record["days"])
