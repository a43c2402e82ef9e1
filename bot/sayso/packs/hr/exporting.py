"""People, balances and approved changes as rows for a CSV file, the header first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sqlalchemy import select

from sayso.domain.people import User
from sayso.packs.hr import overlay, tables
from sayso.packs.hr.leave.ledger import Books
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.view import PEOPLE, View, utc_day
from sayso.store.db import Tx

_PEOPLE = ("id", "name", "email", "title", "department", "manager", "hire_date", "end_date", "status")
_PEOPLE_MORE = ("manager_id", "location", "country", "nickname", "service_date", "awaiting_entry")
_PAY = ("salary", "currency", "pay_period")
_CHANGES = (
    "approved_at",
    "effective",
    "kind",
    "id",
    "name",
    "field",
    "before",
    "after",
    "state",
    "requester",
    "call_id",
    "reason",
)

Rows = Iterator[Sequence[object]]


def people(tx: Tx, *, pay: bool) -> Rows:
    """Everyone as they stand today, with approved changes applied."""
    header = (*_PEOPLE, *_PEOPLE_MORE, *(_PAY if pay else ()), "work_days", "allowance")
    changes = tables.changes.c
    awaiting = defaultdict(set)
    unsettled = select(changes.entity_id, changes.field).where(
        changes.entity == "people", changes.settled.is_(None)
    )
    for person_id, field in tx.conn.execute(unsettled):
        if pay or field != "salary":
            awaiting[person_id].add(field)
    known = _labels(tx)
    today = {"today": utc_day(tx.now)}
    everyone = select(overlay.people).order_by(overlay.people.c.name, overlay.people.c.id)
    yield header
    for row in tx.conn.execute(everyone.execution_options(yield_per=2000), today).mappings():
        manager_id, manager = known.get(row["manager_id"], (None, row["manager_name"]))
        values = {
            **row,
            "id": None if row["id_made_up"] else row["id"],
            "manager": manager,
            "manager_id": manager_id,
            "status": row["standing"],
            "nickname": (row["aliases"] or "").replace("\n", "; "),
            "awaiting_entry": " ".join(sorted(awaiting.get(row["id"], ()))),
        }
        yield [values[name] for name in header]


def balances(tx: Tx, policy: HrPolicy) -> Rows:
    """What everyone has left today, as HR sees it. Leavers are among them, for their days to be paid out."""
    view = View(tx, User("", "", roles=frozenset({"hr"})), utc_day(tx.now), policy)
    everyone = view.rows(PEOPLE.order_by(overlay.people.c.name, overlay.people.c.id))
    yield "id", "name", "email", "type", "days_left", "lapsing_days", "lapsing_after"
    for person, accounts in Books(view).accounts(everyone):
        who = None if person.id_made_up else person.id, person.name, person.email
        for balance in (account.balance() for account in accounts):
            days, day = balance.lapsing or (None, None)
            yield *who, balance.type, f"{balance.days:g}", days and f"{days:g}", day


def changes(tx: Tx, *, settled: bool) -> Rows:
    """Approved changes in the order of their approval. `settled` adds those that an import has ended."""
    table, leave = tables.changes, tables.leave
    found = (
        select(table, leave.c.person_id, leave.c.start_date, leave.c.end_date, tables.projects.c.name)
        .outerjoin(leave, (table.c.entity == "leave") & (table.c.entity_id == leave.c.id))
        .outerjoin(
            tables.projects, (table.c.entity == "projects") & (table.c.entity_id == tables.projects.c.id)
        )
        .order_by(table.c.id)
    )
    known = _labels(tx)
    yield _CHANGES
    for row in tx.conn.execute(found if settled else found.where(table.c.settled.is_(None))):
        person_id, name = (
            (None, row.name)
            if row.entity == "projects"
            else known.get(row.person_id or row.entity_id, (None, ""))
        )
        field, values = row.field, [row.before, row.after]
        if field in ("manager_id", "owner"):
            field = field.removesuffix("_id")
            values = [_with_id(*known[value]) if value in known else value for value in values]
        elif row.entity == "leave" and field != "booked":
            field = f"{field} of {row.start_date} to {row.end_date}"
        at = datetime.fromtimestamp(row.at, UTC).isoformat(timespec="seconds")
        yield [
            at,
            row.effective,
            row.entity,
            person_id,
            name,
            field,
            *values,
            row.settled or "open",
            row.requester,
            row.call_id,
            row.reason,
        ]


def _labels(tx: Tx) -> dict[str, tuple[str | None, str]]:
    """Each person's id in the HR system, if they have one, and their name."""
    person = tables.people.c
    rows = tx.conn.execute(select(person.id, person.id_made_up, person.name))
    return {key: (None if made_up else key, name) for key, made_up, name in rows}


def _with_id(person_id: str | None, name: str) -> str:
    return f"{name} ({person_id})" if person_id else name
