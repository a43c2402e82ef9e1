"""Whom a cell means when it names a manager or an employee. It never guesses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from sayso.domain.errors import SetupError
from sayso.packs.hr import tables
from sayso.packs.hr.importing import halves
from sayso.packs.hr.importing.cell_values import read_id, split_name
from sayso.packs.hr.importing.plan import Plan, Row
from sayso.packs.hr.importing.records import Record, full_name
from sayso.packs.hr.importing.value_tests import is_hours
from sayso.packs.hr.names import fold
from sayso.store.db import Tx


def name_key(name: str) -> str:
    """The same for either order of a name, and for "张 伟" and "张伟"."""
    parts = fold(name).split()
    return "".join(parts) if parts and parts[0] >= "\u3400" else " ".join(sorted(parts))


def _short_key(name: str) -> str:
    parts = [part for part in fold(name).split() if part not in ("dr", "prof", "jr", "sr", "ii", "iii")]
    return " ".join(sorted(parts[:1] + parts[1:][-1:]))


class Finder:
    def __init__(self, people: Iterable[Row]) -> None:
        self.by_id = {person["id"]: person for person in people}
        self.former_ids: dict[str, str] = {}
        self._found: dict[tuple[str | None, ...], list[Row]] = {}

    def find(self, person_id: str | None, email: str | None, text: str | None) -> list[Row]:
        """Everyone who fits. `text` may be a name, an id or an email."""
        asked = (person_id, email, text)
        if asked not in self._found:
            self._found[asked] = self._find(person_id, email, text)
        return self._found[asked]

    def _find(self, person_id: str | None, email: str | None, text: str | None) -> list[Row]:
        name, tags = split_name(text or "")
        for each in filter(None, (text, *tags)):
            if "@" in each and " " not in each:
                email = email or each.lower()
            elif self._with_id(each) or each.isdigit():
                person_id = person_id or each
            else:
                continue
            name = "" if each == text else name
        by_id, by_email = self._with_id(person_id), self._emails.get(email, []) if email else []
        if not name:
            return by_email if by_email and by_id and by_id[0] not in by_email else by_id or by_email
        # An id from another numbering can match a stranger, so the name must agree with it.
        parts = set(fold(name).split())
        for found in (by_id, by_email):
            if agreeing := [person for person in found if self._answers_to(person, name, parts)]:
                return agreeing
        return by_email or self._named(name)

    def _answers_to(self, person: Row, name: str, parts: set[str]) -> bool:
        known = set(fold(f"{person['name']} {person['aliases'] or ''}").split())
        return len(parts & known) >= min(2, len(parts)) or name_key(name) == name_key(person["name"])

    def _with_id(self, person_id: str | None) -> list[Row]:
        if person_id is None:
            return []
        if person := self.by_id.get(self.former_ids.get(person_id, person_id)):
            return [person]
        # A spreadsheet drops the zeros of "00012".
        return self._numbers.get(person_id.lstrip("0"), []) if person_id.isdigit() else []

    def _named(self, name: str) -> list[Row]:
        if exact := self._names.get(name_key(name)):
            return exact
        # A middle name may be missing on one side, but two different ones are two people.
        parts = fold(name).removeprefix("prof ").removeprefix("dr ").split()
        return [
            person
            for person in self._short_names.get(_short_key(name), [])
            if min(len(own := fold(person["name"]).split()), len(parts)) <= 2 or own[1][0] == parts[1][0]
        ]

    @cached_property
    def _numbers(self) -> dict[str, list[Row]]:
        return _index((key.lstrip("0"), person) for key, person in self.by_id.items() if key.isdigit())

    @cached_property
    def _emails(self) -> dict[str, list[Row]]:
        return _index((person["email"], person) for person in self.by_id.values() if person["email"])

    @cached_property
    def _names(self) -> dict[str, list[Row]]:
        return _index((name_key(person["name"]), person) for person in self.by_id.values())

    @cached_property
    def _short_names(self) -> dict[str, list[Row]]:
        return _index(
            (_short_key(person["name"]), person) for person in self.by_id.values() if " " in person["name"]
        )


def _index(entries: Iterable[tuple[str, Row]]) -> dict[str, list[Row]]:
    index = defaultdict(list)
    for key, person in entries:
        index[key].append(person)
    return index


def has_left(person: Row, today: str) -> bool:
    end = person["end_date"]
    if end and end >= (person["hire_date"] or ""):
        return bool(end < today)
    return bool(person["status"] == "left")


def with_people(tx: Tx, plan: Plan) -> Iterator[Record]:
    """The sound records, each with its "person" and "person_id"."""
    finder, table = Finder(plan.stored(tx, tables.people)), plan.table
    if not finder.by_id:
        raise SetupError("There are no people yet. Run `sayso import people FILE` first.")
    plan.names = {key: person["name"] for key, person in finder.by_id.items()}
    for record in plan.table.records:
        line, (name, tags) = record["line"], full_name(record, "employee")
        person_id, email = record.get("employee_id"), record.get("email")
        text = " ".join([read_id(name), *(f"({tag})" for tag in tags)]) if name else None
        found = finder.find(person_id, email, text)
        if len(found) > 1:
            day = (record.get("start_date") or plan.table.today).isoformat()
            found = list(islice((person for person in found if not has_left(person, day)), 2)) or found
        who = ", ".join(filter(None, (name, person_id, email)))
        if not who:
            table.fault(line, "it names no employee")
        elif len(found) > 1:
            table.fault(line, f'several people fit "{who}". Give an id or an email')
        elif not found and name and (holder := finder.by_id.get(person_id)):
            table.fault(line, f'the id "{person_id}" belongs to {holder["name"]}, not {name}. Mend one')
        elif not found or _is_another(found[0], person_id, email):
            table.fault(line, f'nobody in the directory fits "{who}". Import the people first, or mend it')
        elif _is_in_hours(record):
            table.fault(line, halves.IN_HOURS)
        elif line not in table.faults:
            yield record | {"person": found[0], "person_id": found[0]["id"]}


def _is_another(person: Row, person_id: str | None, email: str | None) -> bool:
    """Whether only the name fits, and the id is somebody else's."""
    if person_id is None or person["id_made_up"] or (email and email == person["email"]):
        return False
    return bool(person_id.lstrip("0") != person["id"].lstrip("0"))


def _is_in_hours(record: Record) -> bool:
    if record.get("unit") and is_hours(record["unit"]):
        return True
    return (record.get("hours") or "").strip("0.,:") != "" and not record.get("days")
