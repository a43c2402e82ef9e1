"""The changes in a plan for which a plain tool exists, and which therefore need that tool's approvers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any

from sqlalchemy import select

from sayso.domain import limits
from sayso.domain.people import Subject, User
from sayso.packs.hr import tables
from sayso.packs.hr.importing.finder import has_left
from sayso.packs.hr.importing.plan import OpenChanges, Plan, Row
from sayso.packs.hr.records import Pay
from sayso.store.db import Tx
from sayso.toolkit.context import Change, Includes

PAY, JOB, EXIT = "change_salary", "change_job", "offboard"
# A first day that is moved past a last day voids it.
EXIT_FIELDS = ("end_date", "status", "hire_date")
LABELS = {
    PAY: "Changes of pay",
    JOB: "Changes of job",
    EXIT: "Exits",
    "add_hire": "New employees",
    "adjust_balance": "Changes of balances",
    "update_project": "Changes of projects",
}
# The rest of a card is for the preview.
_ROOM = limits.CARD_CHARACTERS * 2 // 3
_LISTED, _LINE = 50, 100
_LEAVE = "leave from {start_date} to {end_date}, {status}"
_GROUPS = [
    (PAY, "pay", ("salary", "currency", "pay_period")),
    (JOB, "manager", ("manager_id", "manager_name")),
    (JOB, "title", ("title",)),
    (JOB, "department", ("department",)),
    # These two say what a day of leave costs.
    (JOB, "country", ("country",)),
    (JOB, "work days", ("work_days",)),
    ("adjust_balance", "allowance", ("allowance",)),
    # It says whose Slack account has this person's rights.
    (JOB, "email", ("email",)),
    (EXIT, "last day", EXIT_FIELDS),
]


@dataclass(frozen=True)
class Guarded:
    tool: str
    text: str
    """One line, with the values."""
    subject: Subject | None = None
    kept: Row = field(default_factory=dict)
    """The values that stay while it is held back."""
    settles: tuple[int, ...] = ()
    overrules: tuple[int, ...] = ()
    """Changes that were approved earlier, and would otherwise stay in force over this one."""
    sort: str = ""
    """Its name among many, as in "and 700 more raises". One that has none is always listed."""
    size: float = 0
    """Of one sort, the largest are listed first."""


def find(tx: Tx, plan: Plan, asker: User | None = None) -> list[Guarded]:
    accounts = {row.person_id: row.slack_id for row in tx.conn.execute(select(tables.bindings))}

    def subject(row: Row) -> Subject:
        return Subject(row["id"], row["name"], row["email"], accounts.get(row["id"]))

    if plan.kind == "people":
        hires = [Guarded("add_hire", f"{len(plan.added):,}")] if plan.added else []
        changes = OpenChanges(tx, "people")
        known = {row["email"]: row for row in plan.stored(tx, tables.people)} if plan.added else {}
        for row in plan.added:
            if row["email"] and (other := known.get(row["email"])):
                text = (
                    f"{other['name']} ({other['id']}): a second record, pay {_shown(plan, row, 'pay', set())}"
                )
                hires.append(Guarded(PAY if row["salary"] else JOB, text, subject(other)))
        renumbered = {old["id"]: new["id"] for old, new in plan.changed if old["id"] != new["id"]}
        for old, new in plan.changed:
            old = old | {"manager_id": renumbered.get(old["manager_id"], old["manager_id"])}
            hires += _of_person(plan, old, new, subject(old), changes)
        return hires
    if plan.kind == "projects":
        return [Guarded("update_project", f"{len(plan.changed):,}")] if plan.changed else []
    people = {row["id"]: row for row in plan.stored(tx, tables.people)}
    if plan.kind == "leave":
        # HR may log leave for anyone else with no approval.
        own = (row for row in plan.written if asker and row["person_id"] == asker.employee_id)
        return [_of_days(subject(people[row["person_id"]]), _LEAVE.format_map(row)) for row in own]
    # Too many to list, but none is approved by its own subject.
    holders = [people[id_] for id_ in sorted({row["person_id"] for row in plan.added})]
    found = [
        Guarded(
            "adjust_balance", f"New balances: {len(plan.added):,}", subject(row) if row["email"] else None
        )
        for row in holders
    ]
    for old, new in plan.changed:
        text = f"{new['type']} {old['days']:g} ({old['as_of']}) → {new['days']:g} ({new['as_of']})"
        one = _of_days(subject(people[new["person_id"]]), text)
        found.append(replace(one, sort="changes of balances", size=abs(new["days"] - old["days"])))
    return found


def _of_days(who: Subject, text: str) -> Guarded:
    return Guarded("adjust_balance", f"{who.name}: {text}", who)


def lines(found: list[Guarded]) -> list[Change]:
    """For a preview, which thereby gets those approvers."""
    by_tool = {tool: some for tool in LABELS if (some := [one for one in found if one.tool == tool])}
    fits = sum(len(text) + 2 for text in {one.text for one in found}) <= _ROOM
    most = min(_LISTED, _ROOM // _LINE // len({one.sort for one in found} | {""}))
    return [
        Includes(
            LABELS[tool],
            after="\n".join(dict.fromkeys((one.text for one in some) if fits else _largest(some, most))),
            tool=tool,
            subjects=subjects(some),
            is_secret=tool in (PAY, EXIT),
        )
        for tool, some in by_tool.items()
    ]


def _largest(found: list[Guarded], most: int) -> Iterator[str]:
    """For a file with more changes than a card holds. An odd one must not get lost among the ordinary."""
    by_sort = defaultdict(list)
    for one in sorted(found, key=lambda one: -one.size):
        by_sort[one.sort].append(one)
    for sort, some in by_sort.items():
        yield from (one.text for one in (some[:most] if sort else some))
        if sort and (rest := some[most:]):
            yield f"and {len(rest):,} more {sort}" + ", none larger than those" * bool(some[0].size)


def subjects(found: list[Guarded]) -> list[Subject]:
    return list(dict.fromkeys(one.subject for one in found if one.subject))


def put_in_force(plan: Plan, approved: list[Guarded]) -> None:
    plan.settled |= {change_id: "overruled" for one in approved for change_id in one.overrules}


def hold_back(plan: Plan, held: list[Guarded]) -> None:
    """Take these changes out of a plan for people, and leave the rest of each row in."""
    kept: dict[str, Row] = {}
    for one in held:
        kept.setdefault(one.subject.id if one.subject else "", {}).update(one.kept)
        for change_id in one.settles:
            del plan.settled[change_id]
    changed, plan.changed = plan.changed, []
    for old, new in changed:
        plan.put(old, new | kept.get(old["id"], {}))


def discreet(plan: Plan, found: list[Guarded]) -> Plan:
    """For a preview in Slack, whose readers must not come upon an exit of their own.

    An exit that is to be approved stays, since its subject gets no card.
    """
    if plan.kind != "people":
        return replace(plan, conflicts=[])
    named = {one.subject.id for one in found if one.tool == EXIT and one.subject}
    added = [row | {"end_date": None} for row in plan.added]
    shown = replace(plan, added=added, changed=[], conflicts=[], settled={})
    for old, new in plan.changed:
        hidden = {} if old["id"] in named else {"end_date": None, "status": "active"}
        shown.put(old | hidden, new | hidden)
    return shown


def _of_person(plan: Plan, old: Row, new: Row, who: Subject, changes: OpenChanges) -> Iterator[Guarded]:
    today, approved = plan.table.today, changes.of(old["id"])
    for tool, what, fields in _GROUPS:
        settled = [change for change in approved.get(fields[0], []) if change.id in plan.settled]
        differing = {name for name in fields if old[name] != new[name]}
        if any(change.after == new[fields[0]] and _counts(change, today) for change in settled):
            # The file has only caught up with what was approved here.
            differing -= {fields[0], "manager_name", "status"}
        if tool == EXIT:
            differing &= _about_employment(old, new, today.isoformat(), "end_date" in approved)
        if differing:
            standing = [
                change
                for change in approved.get(fields[0], [])
                if change.id not in plan.settled and fields[0] in differing and _counts(change, today)
            ]
            in_force = old | {fields[0]: standing[-1].after} if standing else old
            before, after = (_shown(plan, row, what, differing) for row in (in_force, new))
            text = " ".join(f"{who.name} ({new['id']}): {what} {before} → {after}".split())
            settles, overrules = (tuple(change.id for change in some) for some in (settled, standing))
            # An address that went before its owner's exit would leave nothing to know their account by.
            is_leaving = what == "email" and any(old[name] != new[name] for name in ("end_date", "status"))
            kept = {name: old[name] for name in fields}
            sort, size = _pay_change(in_force, new) if tool == PAY else (f"changes of {what}", 0)
            is_grave = tool == EXIT or what == "email"
            one = Guarded(EXIT if is_leaving else tool, text, who, kept, settles, overrules)
            yield one if is_grave else replace(one, sort=sort, size=size)


def _pay_change(old: Row, new: Row) -> tuple[str, float]:
    """Its sort and its size. Only amounts of one currency and period can be compared."""
    before, after = (float(row["salary"] or 0) for row in (old, new))
    was, unit = (" per ".join(filter(None, (row["currency"], row["pay_period"]))) for row in (old, new))
    if before and was == unit:
        return f"{'raises' if after > before else 'cuts'} (by percentage)", abs(after / before - 1)
    return f"new amounts {unit}".strip() if after else "amounts that are cleared", after


def _counts(change: Any, today: date) -> bool:
    """A job or a salary waits for its day, and a last day stands from its approval."""
    return bool(change.field == "end_date" or (change.shows_from or change.effective) <= today)


def _about_employment(old: Row, new: Row, today: str, has_approved_exit: bool) -> set[str]:
    """The fields whose change could end someone's rights or bring them back."""
    if has_left(old, today) and has_left(new, today):
        return set()
    fields = {"end_date"} | ({"status"} if "left" in (old["status"], new["status"]) else set())
    is_put_off = (new["hire_date"] or "") > today >= (old["hire_date"] or "")
    return fields | ({"hire_date"} if is_put_off or old["end_date"] or has_approved_exit else set())


def _shown(plan: Plan, row: Row, what: str, differing: set[str]) -> str:
    match what:
        case "pay" if row["salary"]:
            return str(Pay(Decimal(row["salary"]), row["currency"], row["pay_period"]))
        case "manager":
            return str(plan.names.get(row["manager_id"], row["manager_name"]) or "none")
        case "last day":
            ends = row["end_date"] or ("has left" if row["status"] == "left" else "none")
            return f"{ends} (first day {row['hire_date']})" if "hire_date" in differing else ends
    return str(row.get(what.replace(" ", "_")) or "none")
