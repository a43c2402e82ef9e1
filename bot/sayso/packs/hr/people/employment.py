"""Pay, the plans for a new job, a new salary and an exit, and the history of those that were approved."""

from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from sqlalchemy import func, select

from sayso.domain.errors import ToolError
from sayso.domain.phrase import Phrase, titled, usual
from sayso.packs.hr import names, overlay
from sayso.packs.hr.people import matching, roster
from sayso.packs.hr.plans import UNDONE, Edit, Plan, check_near, check_started
from sayso.packs.hr.records import Pay
from sayso.packs.hr.tables import changes
from sayso.packs.hr.view import PEOPLE, Record, View, last_day, reports_to, utc_day
from sayso.toolkit.context import Change, Remark

LABELS = {"title": "Title", "department": "Department", "manager_id": "Manager", "salary": "Salary"}
LABELS |= {"end_date": "Last day", "hired": "Hired", "work_days": "Working days", "allowance": "Allowance"}
_KINDS = {"hired": "hire", "end_date": "exit", "salary": "salary"}
_KINDS |= dict.fromkeys(("title", "department", "manager_id"), "job")
_MOST_PAY = 10**12
NAMED_REPORTS = 20
_DOLLARS = {"$", "USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "TWD"}
_SIGNS = {"$": _DOLLARS, "£": {"GBP"}, "€": {"EUR"}, "¥": {"CNY", "JPY"}, "RMB": {"CNY"}, "₹": {"INR"}}
_STATES = {
    None: Phrase("not yet in the HR system"),
    "caught_up": Phrase("in the HR system"),
    "overruled": Phrase("no longer in force"),
}


def pay(view: View, person_id: str) -> Pay | None:
    _check_sees_pay(view, person_id)
    row = view.employee(person_id)
    return Pay(Decimal(row.salary), row.currency, row.pay_period) if row and row.salary else None


def plan_job(
    view: View,
    person_id: str,
    title: str | None,
    department: str | None,
    manager: str | None,
    day: date | None,
) -> Plan:
    wanted = {}
    if title := " ".join((title or "").split()):
        wanted["title"] = title
    remarks: list[Change] = []
    if department and department.strip():
        wanted["department"], remarks = spelled_as_known(view, department)
    if manager:
        wanted["manager_id"] = new = new_manager(view, manager, person_id)
        if person_id in replace(view, today=max(day or view.today, view.today)).chain(new):
            raise ToolError(Phrase("The new manager reports to this person. Move the new manager first."))
    if not wanted:
        raise ToolError(Phrase("Give a new title, department or manager."))
    plan = _plan_fields(view, person_id, wanted, day)
    plan.lines += remarks
    return plan


def spelled_as_known(view: View, department: str) -> tuple[str, list[Change]]:
    """Keeps "sales" from becoming a second team beside "Sales", and marks a team that is new."""
    department, known = " ".join(department.split()), roster.values_of(view, "department")
    if same := [name for name in known if names.fold(name) == names.fold(department)]:
        return same[0], []
    close = names.closest(department, known)
    said = 'Nobody is in "{team}" yet.'
    if close:
        said = 'Nobody is in "{team}" yet. If {close} is meant, edit or reject this.'
    return department, [
        Remark("New department", after=Phrase(said, team=department, close=" or ".join(close[:3])))
    ]


def plan_salary(
    view: View, person_id: str, amount: float, day: date | None, currency: str | None, or_manager: bool
) -> Plan:
    row = view.employee(person_id)
    if not (or_manager and row and row.manager_id and row.manager_id == view.user.employee_id):
        _check_sees_pay(view, person_id)
    if row and row.currency and currency and not _may_be_same_currency(currency, row.currency):
        raise ToolError(
            Phrase(
                "{name} is paid in {own}, and {currency} is another currency. Nothing is converted, so "
                "ask again with the amount in {own}.",
                name=row.name,
                own=row.currency,
                currency=currency,
            )
        )
    if not 0 < amount < _MOST_PAY or round(amount, 2) != amount:
        raise ToolError(
            Phrase("A salary is a number above 0 and below a trillion, with at most two decimals.")
        )
    return _plan_fields(view, person_id, {"salary": f"{amount:.2f}".rstrip("0").rstrip(".")}, day)


def plan_exit(view: View, person_id: str, day: date, heir: str | None) -> Plan:
    if not view.is_hr:
        raise ToolError(Phrase("Only HR may record an exit."))
    if person_id == view.user.employee_id:
        # The card would show them any exit that is already planned.
        raise ToolError(Phrase("Nobody records their own exit. Someone else in HR must."))
    row = employed(view, person_id, day)
    if last_day(row) == day:
        raise ToolError(Phrase("{name}'s last day is already {day}.", name=row.name, day=day))
    before = str(last_day(row) or "") or None
    plan = Plan(
        [Change("Employee", after=matching.on_a_card(view, row)), Change("Last day", last_day(row), day)],
        [Edit("people", person_id, "end_date", before, str(day), day)],
    )
    _hand_over(view, plan, row, day, heir)
    plan.lines.append(Change("Accounts", after=Phrase("None are closed. That must be done separately.")))
    return plan


def _hand_over(view: View, plan: Plan, leaver: Record, day: date, heir: str | None) -> None:
    """Move the leaver's reports, from the day after, so that nothing shows before then."""
    people = overlay.people.c
    theirs = PEOPLE.where(reports_to(leaver.id), people.standing != "left").order_by(people.name, people.id)
    planned = last_day(leaver)
    if planned:
        # The last day is being moved, and the hand-over moves with it.
        handed = select(changes.c.id).where(changes.c.field == "manager_id", changes.c.before == leaver.id)
        handed = handed.where(changes.c.effective > planned, changes.c.settled.is_(None))
        plan.replaces = [change.id for change in view.rows(handed)]
    reports = replace(view, today=max(min(day, planned or day), view.today)).rows(theirs)
    if not reports:
        return
    above_id = above.id if (above := view.manager(leaver)) else None
    heir_id = new_manager(view, heir, leaver.id) if heir else above_id
    if heir_id is None:
        raise ToolError(
            Phrase(
                "{name} has reports and no manager to take them. Name their new manager.", name=leaver.name
            )
        )
    ids = {report.id for report in reports}
    if ids & set(view.chain(heir_id)):
        raise ToolError(
            Phrase("The new manager reports to one of these people. Choose another, or move them first.")
        )
    # A report who takes over the team moves up, rather than reporting to themselves.
    moves = {report.id: above_id if report.id == heir_id else heir_id for report in reports}
    for new in dict.fromkeys(filter(None, moves.values())):
        moved = names.listed([report.name for report in reports if moves[report.id] == new], NAMED_REPORTS)
        plan.lines.append(
            Change(
                Phrase("Manager of {moved}", moved=moved), leaver.name, shown(view, leaver, "manager_id", new)
            )
        )
    after = day + timedelta(days=1)
    plan.edits += [
        Edit("people", who, "manager_id", leaver.id, new, after) for who, new in moves.items() if new
    ]


def _plan_fields(view: View, person_id: str, wanted: dict[str, str], day: date | None) -> Plan:
    effective = day or view.today
    row = employed(view, person_id, day)
    then = replace(view, today=effective).employee(person_id) or row
    plan = Plan([Change("Employee", after=matching.on_a_card(view, row))])
    for field, after in wanted.items():
        # A job's card is not private, and what is lined up may betray an exit, a hire or a quiet move.
        is_private = field == "salary"
        before, known = getattr(then, field), getattr(then if is_private else row, field)
        # Even "nothing to change" would tell a manager the pay that they may not see.
        is_hidden = is_private and not _sees_pay(view, person_id)
        if before == known == after and not is_hidden:
            continue
        old = row.manager if field == "manager_id" else shown(view, row, field, known)
        plan.lines.append(Change(LABELS[field], None if is_hidden else old, shown(view, row, field, after)))
        edit = Edit("people", person_id, field, before, after, effective)
        plan.edits.append(edit if day else at_once(view, edit))
        later = _later(view, row, field, effective) if is_private else []
        if is_hidden:
            facts: list[tuple[str | Phrase, object]] = [
                ("Present salary", old or Phrase("not on record")),
                *later,
            ]
            plan.lines += [Remark(label, after=value, for_approvers=True) for label, value in facts]
        else:
            plan.lines += [Change(label, after=value) for label, value in later]
    if not plan.edits:
        raise ToolError(
            Phrase("{name}'s record already says that, so there is nothing to change.", name=row.name)
        )
    plan.lines.append(Change("Effective", after=day or Phrase("on approval")))
    return plan


def at_once(view: View, edit: Edit) -> Edit:
    """It must show where today is still yesterday, and outrank one that was made where it is tomorrow."""
    earlier = select(func.max(changes.c.effective)).where(
        changes.c.entity_id == edit.entity_id,
        changes.c.field == edit.field,
        changes.c.shows_from.is_not(None),
    )
    effective = max(edit.effective, view.rows(earlier)[0][0] or edit.effective)
    return replace(edit, effective=effective, shows_from=view.today - timedelta(days=2))


def _later(view: View, row: Record, field: str, day: date) -> list[tuple[Phrase, object]]:
    """Approved changes that will replace this one, which an approver should know of."""
    later = (
        select(changes.c.effective, changes.c.after)
        .where(changes.c.entity == "people", changes.c.entity_id == row.id, changes.c.field == field)
        .where(changes.c.settled.is_(None), changes.c.effective > day)
        .order_by(changes.c.effective, changes.c.id)
    )
    said = "{label} already approved from {effective}"
    return [
        (Phrase(said, label=titled(LABELS[field]), effective=effective), shown(view, row, field, after))
        for effective, after in {change.effective: change.after for change in view.rows(later)}.items()
    ]


def shown(view: View, row: Record, field: str, value: str | None) -> object:
    if value and field == "salary":
        return Pay(Decimal(value), row.currency, row.pay_period).worded
    if field == "work_days":
        return value or Phrase("the usual week")
    if value and field == "end_date":
        return date.fromisoformat(value)
    if field == "manager_id" and (manager := view.employee(value)):
        return matching.on_a_card(view, manager)
    return value


def on_record(view: View, person_id: str) -> Record:
    row = view.employee(person_id)
    is_ahead = row and (row.standing == "future" or (row.hire_date or view.today) > view.today)
    if row is None or (is_ahead and not view.sees_hires):
        raise ToolError(Phrase('No current employee has the id "{person_id}".', person_id=person_id))
    return row


def employed(view: View, person_id: str, day: date | None = None) -> Record:
    check_near(view, day or view.today)
    row = on_record(view, person_id)
    if row.standing == "left":
        raise ToolError(Phrase("{name} has left, so their record cannot be changed here.", name=row.name))
    if day:
        check_started(row, day)
    return row


def new_manager(view: View, text: str, person_id: str) -> str:
    # A team would be without a manager until that hire starts.
    manager = matching.find(replace(view, sees_hires=False), text, exact=True)
    if manager.has_left:
        raise ToolError(Phrase("{name} has left. Name another manager.", name=manager.name))
    if manager.id == person_id:
        raise ToolError(Phrase("{name} is the person concerned. Name another manager.", name=manager.name))
    return manager.id


def _sees_pay(view: View, person_id: str) -> bool:
    return view.is_hr or person_id == view.user.employee_id


def _check_sees_pay(view: View, person_id: str) -> None:
    if not _sees_pay(view, person_id):
        raise ToolError(Phrase("Not allowed: pay is shown only to the person and to HR."))


def _may_be_same_currency(named: str, on_record: str) -> bool:
    """Each is a code or a sign."""
    one, other = (_SIGNS.get(text, {text}) for text in (named.strip().upper(), on_record.upper()))
    return not one.isdisjoint(other)


def history(view: View, person_id: str) -> list[tuple[object, Phrase]]:
    if not view.is_hr:
        raise ToolError(Phrase("Only HR may see someone's history."))
    person, own = view.employee(person_id), view.user.employee_id
    theirs = select(changes).where(
        changes.c.entity.in_(["people", "balances"]), changes.c.entity_id == person_id
    )
    lines: list[tuple[object, Phrase]] = []
    rows = view.rows(theirs.order_by(changes.c.effective.desc(), changes.c.id.desc()))
    for change in rows:
        is_ahead = (change.shows_from or change.effective) > view.today
        # Being in HR is no way to learn what is planned for oneself, or for one's team after that.
        is_own = person_id == own or (change.field == "manager_id" and change.before == own)
        approved = utc_day(change.at)
        if person and change.field.endswith(UNDONE):
            undone = [
                r for r in rows if r.call_id == change.after and f"{kind_of(r)}{UNDONE}" == change.field
            ]
            if not (is_own and any(is_secret(view, row) for row in undone)):
                said = "Undone: {what}. Approved on {day}. Reason: {reason}"
                what = [described(view, person, row) for row in undone]
                lines.append((change.effective, Phrase(said, what=what, day=approved, reason=change.reason)))
        elif person and not (is_own and is_secret(view, change)):
            said = "{what}. Approved on {day}; {state}."
            if change.reason:
                said = "{what}. Approved on {day}; {state}. Reason: {reason}"
            about = {"day": approved, "state": _STATES[change.settled], "reason": change.reason}
            when = Phrase("{day} (ahead)", day=change.effective) if is_ahead else change.effective
            lines.append((when, Phrase(said, what=described(view, person, change), **about)))
    return lines


def kind_of(change: Record) -> str | None:
    """As `undo_change` names it."""
    return "balance" if change.entity == "balances" else _KINDS.get(change.field)


def is_secret(view: View, change: Record) -> bool:
    """From the person concerned. What was called off before its day never becomes theirs to know."""
    shows = change.shows_from or change.effective
    ended = change.settled == "overruled" and change.settled_at
    until = min(view.today, utc_day(ended)) if ended else view.today
    return bool(change.field == "end_date" or shows > until)


def described(view: View, person: Record, change: Record) -> Phrase:
    if change.entity == "balances":
        return Phrase("{type} balance {days:+g} days", type=usual(change.field), days=float(change.after))
    before, after = (shown(view, person, change.field, value) for value in (change.before, change.after))
    after = after or Phrase("none")
    said = "{label} {after} (was {before})" if before else "{label} {after}"
    return Phrase(said, label=titled(LABELS[change.field]), before=before, after=after)
