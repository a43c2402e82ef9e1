"""Which employee a Slack user is, and which datasets there are to ask about."""

from sqlalchemy import bindparam, delete, insert, select

from sayso.domain.people import Profile, local_time
from sayso.packs.hr import leavers, overlay, tables
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.tables import bindings
from sayso.packs.hr.view import utc_day
from sayso.store.db import Database, Tx
from sayso.store.prepared import Prepared

_people = overlay.people.c
_DATASETS = Prepared(select(tables.datasets.c.name))
_BOUND = Prepared(
    select(bindings.c.person_id, bindings.c.email, _people.standing)
    .join(overlay.people, (_people.id == bindings.c.person_id) & (_people.email == bindings.c.email))
    .where(bindings.c.slack_id == bindparam("slack_id"))
)
_HOLDERS = Prepared(
    select(_people.id, bindings.c.slack_id)
    .outerjoin(bindings, (_people.id == bindings.c.person_id) & (_people.email == bindings.c.email))
    .where(_people.email == bindparam("email"), _people.standing != "left")
    .limit(2)
)


_mine = bindings.c.slack_id == bindparam("slack_id")
_RECORDS = Prepared(
    select(
        _people.id, _people.standing, _people.hire_date, _people.email, bindings.c.email.label("linked_by")
    )
    .outerjoin(bindings, _mine & (bindings.c.person_id == _people.id))
    .where(
        _people.id.in_(
            select(bindings.c.person_id)
            .where(_mine)
            .union(select(tables.people.c.id).where(tables.people.c.email == bindparam("email")))
        )
    )
)


def those_who_left(tx: Tx, policy: HrPolicy, accounts: list[Profile]) -> set[str]:
    return {one.id for one in accounts if has_left(tx, policy, one)} if datasets(tx) else set()


def has_left(tx: Tx, policy: HrPolicy, account: Profile) -> bool:
    """Whether this account is that of someone whose last day has ended, where they are."""
    today = local_time(account, tx.now).date()
    rows = _RECORDS.rows(tx.conn, slack_id=account.id, email=account.email, today=today)
    if linked := [row for row in rows if row["linked_by"] and row["linked_by"] == row["email"]]:
        # Taking another address in Slack does not make a leaver somebody else.
        rows = [row for row in rows if row["email"] == linked[0]["email"]]
    # Some systems mark a hire as inactive until their first day, which an import reads as "left".
    started = [row for row in rows if (row["hire_date"] or today) <= today]
    return bool(started) and all(
        row["standing"] == "left" or leavers.is_suspended(tx, policy, row["id"], today) for row in started
    )


def datasets(tx: Tx) -> frozenset[str]:
    """Which of "people", "projects", "leave", "balances" and "pay" hold data."""
    return frozenset(row["name"] for row in _DATASETS.rows(tx.conn))


async def employee_for(db: Database, slack_id: str, email: str | None) -> str | None:
    """The id of the employee that this Slack user is, or None. Someone who has left is nobody.

    The first match by a unique email is kept, so a later change of address in Slack changes nothing.
    """
    email = (email or "").strip().lower()
    person_id, is_new = await db.peek(_match, slack_id, email)
    return await db.write(_bind, slack_id, email) if is_new else person_id


def release(tx: Tx) -> None:
    """Undo the bindings of people whose email the roster has changed. This is how to rebind someone.

    HR systems often blank a leaver's address, and then only the binding says whose account has left.
    """
    stale = select(bindings.c.slack_id).join(overlay.people, _people.id == bindings.c.person_id)
    stale = stale.where(_people.email.is_distinct_from(bindings.c.email))
    staying = stale.where(_people.end_date.is_(None), _people.status != "left")
    _unbind(tx, list(tx.conn.scalars(staying, {"today": utc_day(tx.now)})))


def _match(tx: Tx, slack_id: str, email: str) -> tuple[str | None, bool]:
    """The employee, and whether the binding has yet to be made."""
    today = utc_day(tx.now)
    bound = next(iter(_BOUND.rows(tx.conn, slack_id=slack_id, today=today)), None)
    if bound and bound["standing"] != "left":
        return bound["person_id"], False
    # A leaver may come back under a new employee id, but only with the address that they had.
    if not email or (bound and bound["email"] != email):
        return None, False
    holders = _HOLDERS.rows(tx.conn, email=email, today=today)
    if len(holders) != 1 or holders[0]["slack_id"] is not None:
        return None, False
    return holders[0]["id"], True


def _bind(tx: Tx, slack_id: str, email: str) -> str | None:
    person_id, is_new = _match(tx, slack_id, email)
    if is_new:
        replaced = (bindings.c.slack_id == slack_id) | (bindings.c.person_id == person_id)
        _unbind(tx, list(tx.conn.scalars(select(bindings.c.slack_id).where(replaced))))
        tx.conn.execute(insert(bindings).values(slack_id=slack_id, person_id=person_id, email=email))
        tx.audit("bound", actor=slack_id, values={"employee": person_id, "email": email})
    return person_id


def _unbind(tx: Tx, slack_ids: list[str]) -> None:
    for slack_id in slack_ids:
        gone = delete(bindings).where(bindings.c.slack_id == slack_id).returning(bindings.c.person_id)
        tx.audit("unbound", values={"user": slack_id, "employee": tx.conn.scalar(gone)})
