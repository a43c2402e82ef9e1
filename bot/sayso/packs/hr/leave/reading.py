"""Reading leave: someone's bookings and balances, who is away, and everyone's leave for payroll."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, select

from sayso.domain.errors import ToolError
from sayso.domain.phrase import Phrase
from sayso.domain.records import Call
from sayso.packs.hr import overlay
from sayso.packs.hr.leave import spans
from sayso.packs.hr.leave.ledger import Books
from sayso.packs.hr.leave.spans import Span
from sayso.packs.hr.people import matching
from sayso.packs.hr.records import Absence, Balance, Leave, Person
from sayso.packs.hr.view import IDS, PEOPLE, Record, View, reports_to, to_person
from sayso.packs.hr.workdays import Calendar
from sayso.store import calls

_leave, _people = overlay.leave.c, overlay.people.c
_DAY = timedelta(days=1)
_WEEK = timedelta(days=7)
_YEAR = timedelta(days=366)
_OUT = PEOPLE.join(overlay.leave, _leave.person_id == _people.id).where(_people.standing == "active")
_NEAR = (
    select(
        *(_leave[name] for name in ("person_id", "start_date", "end_date", "half_start", "half_end", "half"))
    )
    .where(_leave.person_id.in_(IDS), _leave.status == "approved")
    .where(_leave.end_date >= bindparam("first"), _leave.start_date <= bindparam("last"))
    .order_by(_leave.person_id, _leave.start_date)
)


class Waiting(NamedTuple):
    """A request for leave, as its call holds it."""

    call_id: str
    type: str
    span: Span
    instead_of: date | None

    @classmethod
    def of(cls, call: Call) -> "Waiting":
        given = call.snapshot.arguments
        start = date.fromisoformat(given["start_date"])
        end, old = (
            given.get(name) and date.fromisoformat(given[name]) for name in ("end_date", "instead_of")
        )
        span = Span.asked(start, end or start, given["half_day"], given.get("half"))
        return cls(call.id, given["leave_type"], span, old)


def booked(view: View, person_id: str) -> list[Leave]:
    """Leave from the start of this leave year to their last day."""
    person, since = _visible(view, person_id), Books(view).this_year.start
    calendar, last = view.calendar(person), view.known_last_day(person) or date.max
    rows = standing(view, person_id, _leave.end_date >= since, _leave.start_date <= last)
    return [Leave(r.type, r.start_date, r.end_date, days_of(r, calendar), r.status, r.half) for r in rows]


def requested(view: View, person_id: str) -> list[Leave]:
    person = _visible(view, person_id)
    return [
        Leave(kind, span.start_date, span.end_date, span.days(view.calendar(person)), "waiting", span.half)
        for _, kind, span, _ in waiting(view, person)
    ]


def waiting(view: View, person: Record) -> list[Waiting]:
    return [
        Waiting.of(call)
        for call in (calls.unsettled(view.tx, person.slack_id) if person.slack_id else [])
        if (call.tool, call.state) == ("request_leave", "pending")
        and (call.snapshot.subject is None or call.snapshot.subject.id == person.id)
    ]


def balances(view: View, person_id: str, on: date | None = None) -> list[Balance]:
    if on and not -1 <= (on - view.today).days <= 3 * 366:
        raise ToolError(Phrase("A balance can be given for today, or a day in the next three years."))
    return [account.balance(on) for account in Books(view).of(_visible(view, person_id)).values()]


def balances_of_all(view: View, manager: str | None) -> list[tuple[Person, list[Balance]]]:
    """A manager's team, or with no manager, everyone for HR and one's own team for anyone else."""
    own_team = None if view.is_hr else view.user.employee_id
    boss = matching.find(view, manager, exact=False).id if manager else own_team
    if not view.is_hr:
        _visible(view, boss)
    query = PEOPLE.where(_people.standing == "active", *([reports_to(boss)] if boss else []))
    accounts = Books(view).accounts(view.rows(query.order_by(_people.name, _people.id)))
    return [(to_person(person), [account.balance() for account in own]) for person, own in accounts]


def away(
    view: View, start: date, end: date, *among: ColumnElement[bool], most: int | None = None
) -> list[Absence]:
    """`among` are conditions on people. `most` keeps to the bookings that began first."""
    check_span(start, end)
    query = _OUT.where(*_approved(start, end), *among)
    query = query.order_by(_leave.start_date, _people.name).limit(most) if most else query
    people = {row.id: row for row in view.rows(query)}
    view.load_terms(list(people))
    spells: list[Absence] = []
    # Leave on either side too, since it may be one absence with this. Few reach beyond a week.
    for margin in (_WEEK, _YEAR):
        first, last = start - margin, end + margin
        near = view.rows_for(list(people), _NEAR, first=first, last=last)
        for id_, rows in groupby(near, lambda row: row.person_id):
            calendar = view.calendar(people[id_])
            around = _spells(people[id_], calendar, list(map(Span.of, rows)))
            own = [spell for spell in around if spell.start <= end and spell.end >= start]
            before = _back(first - _DAY, calendar)
            if margin == _YEAR or all(before < spell.start and spell.back <= last for spell in own):
                spells += own
                del people[id_]
    return sorted(spells, key=lambda spell: (spell.start, spell.person.name, spell.person.id))


def count_away(view: View, day: date) -> int:
    heads = _OUT.where(*_approved(day, day)).with_only_columns(func.count(_people.id.distinct()))
    return int(view.rows(heads)[0][0])


def _approved(start: date, end: date) -> tuple[ColumnElement[bool], ...]:
    return _leave.status == "approved", _leave.end_date >= start, _leave.start_date <= end


def _spells(row: Record, calendar: Calendar, leave: list[Span]) -> list[Absence]:
    """Joined up, because where one kind of leave ends and the next begins is private too."""
    person, spells = to_person(row), list[Absence]()
    halves = Counter(span.start_date for span in leave if span.is_half_day)
    for span in leave:
        first, last = span.start_date, span.end_date
        is_half = span.is_half_day and halves[first] == 1
        # Someone who is in for half of a day has been back.
        if spells and (
            first <= spells[-1].end or (first <= spells[-1].back and not (is_half or spells[-1].half_day))
        ):
            earlier = spells.pop()
            first, last, is_half = earlier.start, max(last, earlier.end), False
        spells.append(
            Absence(person, first, last, _back(last, calendar), is_half, span.half if is_half else None)
        )
    return spells


def taken(view: View, start: date, end: date) -> list[tuple[Person, Leave]]:
    """Everyone's approved leave, cut to these days. Those who have left since are paid for it too."""
    if not view.is_hr:
        raise ToolError(Phrase("Only HR may see everyone's leave."))
    check_span(start, end)
    within = _approved(start, end)
    theirs = PEOPLE.where(_people.id.in_(select(_leave.person_id).where(*within)))
    people = {row.id: row for row in view.rows(theirs)}
    view.load_terms(list(people))
    found = []
    for row in view.rows(select(overlay.leave).where(*within)):
        person, whole = people[row.person_id], Span.of(row)
        last = min(end, view.known_last_day(person) or end)
        if last < start or not (part := whole.shared_with(Span(start, last))):
            continue
        calendar = view.calendar(person)
        days = sum(part.part_of(spans.costs_of(row, calendar)).values())
        # The HR system's own count is shared out, so that the months of one booking add up to it.
        if row.days is not None and not row.costs:
            days = (
                row.days
                if part == whole
                else round(row.days * part.days(calendar) / (whole.days(calendar) or 1), 2)
            )
        found.append(
            (to_person(person), Leave(row.type, part.start_date, part.end_date, days, "approved", row.half))
        )
    return sorted(found, key=lambda one: (one[0].name, one[0].id, one[1].start))


def check_span(start: date, end: date) -> None:
    if end < start:
        raise ToolError(Phrase("The last day, {end}, is before the first, {start}.", end=end, start=start))
    if end - start > _YEAR or not 1900 < start.year < 2100:
        raise ToolError(
            Phrase(
                "{start} to {end} is out of range. Check the years; the limit is one year at a time.",
                start=start,
                end=end,
            )
        )


def standing(view: View, person_id: str, *where: ColumnElement[bool]) -> Sequence[Record]:
    """Someone's leave that is neither rejected nor cancelled."""
    theirs = select(overlay.leave).where(_leave.person_id == person_id, *where)
    theirs = theirs.where(_leave.status.in_(("approved", "pending")))
    return view.rows(theirs.order_by(_leave.start_date, _leave.id))


def days_of(row: Record, calendar: Calendar) -> float:
    return Span.of(row).days(calendar) if row.days is None else float(row.days)


def in_days(days: float) -> Phrase:
    return Phrase("{count:g} day" if days == 1 else "{count:g} days", count=round(days, 2))


def _visible(view: View, person_id: str | None) -> Record:
    row = view.employee(person_id)
    if row is None or not (view.is_hr or view.user.employee_id == person_id or view.is_above(person_id)):
        raise ToolError(Phrase("Not allowed: leave is shown only to the person, their managers and HR."))
    return row


def _back(last: date, calendar: Calendar) -> date:
    # Exports write 9999-12-31 for leave with no end, and there is no day after that.
    if last.year == date.max.year:
        return last
    day = last + _DAY
    while not calendar.is_working(day):
        day += _DAY
    return day
