"""From the rows of a roster to one record for each person."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import date

from sayso.packs.hr.importing import amounts, headers
from sayso.packs.hr.importing.cell_values import PERIODS, STATUSES, key
from sayso.packs.hr.importing.finder import name_key
from sayso.packs.hr.importing.options import Unsettled
from sayso.packs.hr.importing.records import PAY, Record, Table, full_name
from sayso.packs.hr.names import fold

TERMS = ("work_days", "allowance")
"""The fields that hold from a date."""
_NOT_A_NICKNAME = re.compile(r"[\d@]|/.*/|^(?:he|she|they)/", re.IGNORECASE)


def one_per_person(table: Table) -> list[Record]:
    units = {name: _pay_unit(table, name) for name in PAY if name in table.layout.columns}
    records = []
    for record in table.records:
        _name(record)
        _status(record)
        _pay(table, record, units)
        if record.get("status") == "nobody" or "#ext#" in (record.get("email") or ""):
            table.note("Guests and bots are not imported", record["line"])
        else:
            records.append(record)
    table.records = []
    groups = _group(table, records)
    _refuse_unclear_ends(table, groups)
    return [person for group in groups if (person := _merge(table, group))]


def _name(record: Record) -> None:
    has_aliases = "nickname" in record
    if record.keys() & {"name", "first_name", "last_name"}:
        record["name"], tags = full_name(record, "name")
    else:
        tags = []
    # Brackets hold a nickname in BambooHR, but a status or an id in Workday.
    aliases = [tag for tag in tags if key(tag) not in STATUSES and not _NOT_A_NICKNAME.search(tag)]
    aliases += [alias.strip() for alias in (record.pop("nickname", None) or "").split(";")]
    aliases = [alias for alias in dict.fromkeys(aliases) if alias and alias != record.get("name")]
    if aliases or has_aliases:
        record["aliases"] = "\n".join(aliases) or None


def _status(record: Record) -> None:
    if "active" in record or "left" in record:
        active, left = record.pop("active", None), record.pop("left", None)
        if record.get("status") in (None, "employed") and (active, left) != (None, None):
            record["status"] = "left" if left or active is False else "employed"
    if rehired := record.pop("rehire_date", None):
        record["service_date"] = record.get("service_date") or record.get("hire_date")
        record["hire_date"] = rehired


def _pay_unit(table: Table, name: str) -> tuple[str | None, str | None]:
    currency, period = headers.pay_unit(table.layout.title(name))
    return currency and amounts.read_currency(currency), "hour" if name == "hourly_rate" else period


def _pay(table: Table, record: Record, units: dict[str, tuple[str | None, str | None]]) -> None:
    currency, period = record.pop("currency", None), record.pop("pay_period", None)
    if not units:
        return
    given = [(money, units[name]) for name in units if (money := record.pop(name))]
    if not given:
        record.update(salary=None, currency=None, pay_period=None)
        return
    money, (header_currency, header_period) = given[0]
    record["salary"] = f"{money.amount.normalize():f}"
    # A code says more than a sign. A file that names no unit leaves the one that is known.
    if currencies := [each for each in (money.currency, header_currency, currency) if each]:
        record["currency"] = max(currencies, key=len)
    if found := money.period or header_period or (period and PERIODS.get(key(period))):
        record["pay_period"] = found
    elif period:
        record["pay_period"] = None
        table.note(f'The pay period "{period}" is not known, and left out', record["line"])


def _marks(record: Record) -> list[Hashable]:
    """What shows that two rows are one person, where an id does not."""
    name = name_key(record.get("name") or "")
    return [(name, record[field]) for field in ("email", "hire_date") if record.get(field)]


def _group(table: Table, records: list[Record]) -> list[list[Record]]:
    groups: defaultdict[Hashable, list[Record]] = defaultdict(list)
    is_history = "valid_from" in table.layout.columns
    owners: dict[Hashable, str] = {}
    needs_owners = is_history or not all(record.get("id") for record in records)
    for record in records:
        if person := record.get("id"):
            marks = _marks(record) if needs_owners else []
            # A warehouse gives each row of a person's history a key of its own.
            if is_history and len(marks) == 2:
                person = owners.setdefault(tuple(marks), person)
            groups[person].append(record)
            owners.update(dict.fromkeys(marks, person))
    for record in records:
        if not record.get("id"):
            marks = _marks(record)
            own: Hashable = (
                marks[0]
                if record.get("email") or (marks and is_history)
                else (
                    name_key(record.get("name") or ""),
                    *map(record.get, ("hire_date", "department", "title", "location", "salary")),
                )
            )
            groups[owners.get(marks[0], own) if marks else own].append(record)
    return list(groups.values())


def _refuse_unclear_ends(table: Table, groups: list[list[Record]]) -> None:
    """In a file of job histories, a last row that has ended may or may not be an exit."""
    if not table.layout.guessed_from("end_date", headers.SOME_END):
        return
    if not any(len({record["end_date"] for record in group}) > 1 for group in groups):
        return
    for group in groups:
        if all(record["end_date"] and not record.get("status") for record in group):
            column = table.layout.title("end_date")
            question = f'"{column}" on line {group[-1]["line"]} may end one job of several, or them all.'
            raise Unsettled(question, "map", {"valid_to": "a job", "end_date": "the employment"}, column)


def _merge(table: Table, group: list[Record]) -> Record | None:
    faults = table.faults
    if bad := [record["line"] for record in group if record["line"] in faults]:
        # The bad row may be the current one, so the others cannot stand in for it.
        for record in group:
            table.fault(record["line"], f"it is the same person as the bad row on line {bad[0]}")
        return None
    current = _current_rows(table, group) if len(group) > 1 else group
    person = current[0]
    for record in current[1:]:
        if field := ", ".join(_disagreements(person, record)):
            for each in group:
                lines = f"lines {person['line']} and {record['line']}"
                table.fault(each["line"], f"{lines} are one person, but differ in {field}. Keep one")
            return None
        person |= {field: value for field, value in record.items() if person.get(field) is None}
        table.note("Rows that repeat a person are merged", record["line"])
    if len(current) < len(group):
        _add_history(table, person, group)
    if (ended := person.get("valid_to")) and ended < table.today and not person.get("status"):
        column = table.layout.title("valid_to")
        table.note(
            f'A history that has ended is not taken for an exit. If it is one, add --map "{column}=end_date"',
            person["line"],
        )
    return person


def _current_rows(table: Table, group: list[Record]) -> list[Record]:
    """Of a person's rows, those that hold today. They are several if nothing orders them."""
    columns = table.layout.columns
    start = "valid_from" if "valid_from" in columns else "hire_date"
    end = "end_date" if table.layout.guessed_from("end_date", headers.SOME_END) else "valid_to"
    starts = {record[start] for record in group if record.get(start)}
    # Two hire dates with no exit between them are a contradiction, and no history.
    is_dated = start == "valid_from" or table.layout.guessed_from("hire_date", headers.SOME_START)
    if len(starts) > 1 and (
        is_dated or any(record.get("end_date") or record.get("status") == "left" for record in group)
    ):
        latest = max((day for day in starts if day <= table.today), default=min(starts))
        group = [record for record in group if record[start] == latest]
    last = max(record.get(end) or date.max for record in group)
    return [record for record in group if (record.get(end) or date.max) == last]


def _disagreements(one: Record, other: Record) -> Iterator[str]:
    for field, value in other.items():
        differs = (
            field not in ("line", "aliases") and None not in (value, one.get(field)) and value != one[field]
        )
        if differs and not (field == "name" and name_key(value) == name_key(one[field])):
            yield field


def _add_history(table: Table, person: Record, group: list[Record]) -> None:
    names = [record["name"] for record in group if record.get("name")]
    # A surname may change on marriage. A new given name is likelier an id that was used again.
    if len(set(map(name_key, names))) > 1 and len({fold(name).partition(" ")[0] for name in names}) > 1:
        for record in group:
            table.fault(record["line"], f'the id "{person.get("id")}" is given to different names')
    table.note("Of a person's history, the current row is used", person["line"])
    # The current row may have begun with a promotion, long after the week that it names.
    earlier = (
        r for r in group if r.get("valid_from") and r["valid_from"] < (person["valid_from"] or date.min)
    )
    latest_first = sorted(earlier, key=lambda record: record["valid_from"], reverse=True)
    for name in person.keys() & TERMS:
        for record in latest_first:
            if record[name] != person[name]:
                break
            person[f"{name}_from"] = record["valid_from"]
    person["former_ids"] = [record["id"] for record in group if record.get("id")]
    first = min((record["hire_date"] for record in group if record.get("hire_date")), default=None)
    if first and first != person["hire_date"]:
        layout = table.layout
        exited = not layout.guessed_from("end_date", headers.SOME_END) and any(
            r.get("end_date") for r in group
        )
        if exited or not layout.guessed_from("hire_date", headers.SOME_START):
            person["service_date"] = person.get("service_date") or first
        else:
            person["hire_date"] = first
