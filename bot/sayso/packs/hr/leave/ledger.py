"""A balance is the sum of dated entries: a count, allowances, adjustments, days of leave, and lapses.

No entry is stored as such. Each is read from a fact that is only ever added to, so no timer can miss one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, cached_property
from itertools import accumulate

from sqlalchemy import bindparam, exists, insert, select, true

from sayso.domain.phrase import Phrase
from sayso.packs.hr import overlay, tables
from sayso.packs.hr.leave import leave_types, spans, years
from sayso.packs.hr.leave.spans import Costs, Span
from sayso.packs.hr.leave.years import DAY, Year
from sayso.packs.hr.policy import LeaveRule
from sayso.packs.hr.records import Balance, Entry
from sayso.packs.hr.tables import balances, changes, leave_rules
from sayso.packs.hr.view import IDS, Record, View, each_value

_leave = overlay.leave.c
_COUNTS = select(balances).where(balances.c.person_id.in_(IDS))
_LEAVE = select(overlay.leave).where(
    _leave.person_id.in_(IDS),
    # What ended before an account was opened matters only if something was done to it here.
    (_leave.end_date >= bindparam("opened")) | exists().where(changes.c.entity_id == _leave.id),
    _leave.status.in_(("approved", "cancelled")),
)
_ADJUSTED = (
    select(changes)
    .where(changes.c.entity_id.in_(IDS), changes.c.entity == "balances")
    .where(changes.c.settled.is_distinct_from("overruled"))
)
_DONE_HERE = (
    select(changes)
    .join(tables.leave, tables.leave.c.id == changes.c.entity_id)
    .where(tables.leave.c.person_id.in_(IDS), changes.c.entity == "leave")
    .where(changes.c.before.is_distinct_from("pending"))
)
_type = each_value(balances.c.type).c.value
_SYNCED = select(_type).where(exists().where(balances.c.type == _type, balances.c.is_synced == true()))
_AT_A_TIME = 500
_VACATION = "vacation"


class Books:
    """What everyone's accounts share."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.this_year = self.year(view.today)
        # Asked for each month of each year of each person.
        self.rule = cache(self._rule)

    def year(self, day: date) -> Year:
        return Year.of(day, self.view.policy.leave_year_starts)

    def accounts(self, people: Sequence[Record]) -> Iterator[tuple[Record, list["Account"]]]:
        """Each person with an account for every type in which they have a count or an allowance."""
        view = self.view
        for at in range(0, len(people), _AT_A_TIME):
            some = people[at : at + _AT_A_TIME]
            ids = [person.id for person in some]
            view.load_terms(ids)
            counts = _by("person_id", view.rows(_COUNTS, ids=ids))
            held = {person.id: self._open(person, counts[person.id]) for person in some}
            opened = min((one.opened for own in held.values() for one in own.values()), default=date.max)
            done = _by("entity_id", view.rows(_DONE_HERE, ids=ids))
            for row in view.rows(_LEAVE, ids=ids, opened=opened):
                own = held[row.person_id]
                if len(drawn := leave_types.among(view, row.type, list(own))) == 1:
                    own[drawn[0]].leave.append((row, done[row.id]))
            for change in view.rows(_ADJUSTED, ids=ids):
                own = held[change.entity_id]
                for name in leave_types.among(view, change.field, list(own))[:1]:
                    (own[name].absorbed if change.settled else own[name].adjustments).append(change)
            yield from ((person, list(held[person.id].values())) for person in some)

    def _open(self, person: Record, counts: list[Record]) -> dict[str, "Account"]:
        accounts = [Account(self, person, count.type, count) for count in counts]
        counted = [account.type for account in accounts]
        uncounted = (name for name in self.types if not leave_types.among(self.view, name, counted))
        given = (Account(self, person, name) for name in uncounted)
        accounts += [account for account in given if account.has_allowance(self.this_year)]
        return {account.type: account for account in sorted(accounts, key=lambda one: one.type)}

    def of(self, person: Record) -> dict[str, "Account"]:
        return {account.type: account for _, accounts in self.accounts([person]) for account in accounts}

    @cached_property
    def types(self) -> dict[str, LeaveRule]:
        """Vacation is always among them, since the roster may hold its allowance."""
        own = {
            name: LeaveRule(**{key: getattr(one, key) for key in LeaveRule.model_fields})
            for name, one in self.view.policy.leave_types.items()
        }
        return own if leave_types.among(self.view, _VACATION, list(own)) else own | {"Vacation": LeaveRule()}

    def _rule(self, name: str, year: Year) -> LeaveRule | None:
        """None before Sayso knew the type, and for one that the HR system owns."""
        kind = leave_types.kind_of(self.view, name)
        if kind in self._synced:
            return None
        if year.end >= self.view.today:
            return next(
                (self.types[own] for own in leave_types.among(self.view, name, list(self.types))), None
            )
        return next(
            (LeaveRule(**row.rule) for row in reversed(self.past[kind]) if row.since <= year.end), None
        )

    def keep_rules(self) -> None:
        """Put the policy on record, so that changing it later leaves this year's ledger alone."""
        for name, rule in self.types.items():
            kind, today = leave_types.kind_of(self.view, name), self.view.today
            if not self.past[kind] or self.past[kind][-1].rule != rule.model_dump():
                same_day = (leave_rules.c.kind == kind) & (leave_rules.c.since == today)
                self.view.tx.conn.execute(leave_rules.delete().where(same_day))
                self.view.tx.conn.execute(
                    insert(leave_rules).values(kind=kind, since=today, rule=rule.model_dump())
                )

    @cached_property
    def past(self) -> defaultdict[str, list[Record]]:
        return _by("kind", self.view.rows(select(leave_rules).order_by(leave_rules.c.since)))

    @cached_property
    def figures(self) -> Record | None:
        return next(
            iter(self.view.rows(select(tables.datasets).where(tables.datasets.c.name == "balances"))), None
        )

    @cached_property
    def _synced(self) -> set[str]:
        rows = self.view.rows(_SYNCED) if self.view.policy.source else []
        return {leave_types.kind_of(self.view, name) for (name,) in rows}


@dataclass
class Account:
    """One person's days of one type."""

    books: Books
    person: Record
    type: str
    count: Record | None = None
    leave: list[tuple[Record, list[Record]]] = field(default_factory=list)
    """Each booking, with what was done to it here."""
    adjustments: list[Record] = field(default_factory=list)
    absorbed: list[Record] = field(default_factory=list)
    """The adjustments that the count holds."""
    planned: Costs = field(default_factory=dict)
    """For a card: what a request would take on each day, or give back."""
    planned_exit: date | None = None

    def balance(self, on: date | None = None) -> Balance:
        """What has come in by that day, less all the leave of its year."""
        on = max(on or self.books.view.today, self.opened)
        year = self.books.year(on)
        entries = self._entries(year.following())
        forward = round(sum(one.days for one in entries if one.day < year.start), 2)
        own = [one for one in entries if year.holds(one.day) and (one.day <= on or one.kind == "leave")]
        own[:0] = [Entry(year.start, forward, "forward", Phrase("Brought forward"))] if forward else []
        lapses = (one for one in entries if one.kind == "lapse" and on < one.day <= year.end + DAY)
        lapsing = next(((-one.days, one.day - DAY) for one in lapses), None)
        # Nobody is to be urged to use up their sick days.
        lapsing = None if leave_types.kind_of(self.books.view, self.type) == "sick" else lapsing
        days = round(sum(one.days for one in own), 2) + 0.0
        return Balance(self.type, days, self.count.as_of if self.count else year.start, lapsing, _joined(own))

    def lowest(self, since: date) -> float:
        """The least that is left on any day from then on, in the years whose days are known."""
        since = max(since, self.books.view.today, self.opened)
        last = self.books.year(max([since, *self._taken]))
        by_day: defaultdict[date, float] = defaultdict(float, {since: 0})
        for entry in self._entries(last):
            if self.is_known(entry.day):
                by_day[max(entry.day, since) if self.is_known(since) else since] += entry.days
        return round(min(accumulate(by_day[day] for day in sorted(by_day))), 2)

    def is_known(self, day: date) -> bool:
        """Without an allowance, nobody knows what a later year will bring."""
        year = self.books.year(day)
        return year.start <= max(self.books.view.today, self.opened) or self.has_allowance(year)

    def has_allowance(self, year: Year) -> bool:
        return self._allowance(year, year.end) is not None

    @cached_property
    def opened(self) -> date:
        if self.count:
            day: date = self.count.as_of
            return day
        books = self.books
        past = books.past[leave_types.kind_of(books.view, self.type)]
        year = books.year(min(past[0].since, books.view.today)) if past else books.this_year
        while year < books.this_year and not self.has_allowance(year):
            year = year.following()
        return year.start

    @cached_property
    def _last_day(self) -> date:
        return self.planned_exit or self.books.view.known_last_day(self.person) or date.max

    def _entries(self, last: Year) -> list[Entry]:
        today, opened = self.books.view.today, self.opened
        facts = [Entry(opened, self.count.days, "count", Phrase("Balance on record"))] if self.count else []
        for change in self.adjustments:
            what = (
                Phrase("Adjustment: {reason}", reason=change.reason)
                if change.reason
                else Phrase("Adjustment")
            )
            facts.append(
                Entry(max(min(change.effective, today), opened), float(change.after), "adjustment", what)
            )
        facts += [entry for entries in self._taken.values() for entry in entries]
        entries: list[Entry] = []
        year, before = self.books.year(opened), None
        while year <= last:
            # A count holds all that had been earned by its day.
            earned = [one for one in self._earned(year) if not self.count or one.day > opened]
            own = [entry for entry in facts if year.holds(entry.day)] + earned
            if before and (rule := self.books.rule(self.type, before)):
                cap = 0 if rule.carry_over is None and self.has_allowance(before) else rule.carry_over
                own[:0] = years.lapses(year, rule, cap, round(sum(one.days for one in entries), 2), own)
            elif self.count and not before:
                own[:0] = self._lapses_of_count(year, own)
            # A leaver's days are paid out or taken back, and do not lapse.
            entries += [one for one in own if one.kind != "lapse" or one.day <= self._last_day]
            year, before = year.following(), year
        return sorted(entries, key=lambda one: (one.day, one.kind == "leave"))

    def _lapses_of_count(self, year: Year, own: list[Entry]) -> list[Entry]:
        """Carried days are used first, so they are what a count holds beyond this year's own days.

        Without an allowance nothing tells the two apart, and no day is taken on a guess.
        """
        books, opened = self.books, self.opened
        rule = books.rule(self.type, books.year(year.start - DAY)) or books.rule(self.type, year)
        is_new = (self.person.hire_date or date.min) >= year.start
        if not (rule and rule.carry_over and rule.carry_over_until and self.has_allowance(year)) or is_new:
            return []
        counted = sum(one.days for one in own if one.day == opened and one.kind in ("count", "leave"))
        counted -= sum(one.days for one in self._earned(year) if one.day <= opened)
        counted -= sum(float(one.after) for one in self.absorbed if year.holds(one.effective))
        later = [one for one in own if one.day > opened]
        lapses = years.lapses(year, rule, None, round(min(counted, rule.carry_over), 2), later)
        return [one for one in lapses if one.day > opened]

    def _allowance(self, year: Year, day: date) -> float | None:
        """Their days a year. The roster's figure is their own, so it is not scaled to their week."""
        view, person = self.books.view, self.person
        if (rule := self.books.rule(self.type, year)) is None:
            return None
        own = next(days for since, days in reversed(view.terms(person, "allowance")) if since <= day)
        if own and leave_types.kind_of(view, self.type) == _VACATION:
            return float(own)
        days = years.allowance_in(rule, view.policy.place(person.country, person.location))
        return days and days * view.calendar(person).share(day)

    def _earned(self, year: Year) -> list[Entry]:
        view, first, last = self.books.view, self.person.hire_date or date.min, self._last_day
        if (rule := self.books.rule(self.type, year)) is None:
            return []
        steps = [since for name in ("work_days", "allowance") for since, _ in view.terms(self.person, name)]
        steps += [first, min(last, year.end) + DAY]
        return years.earned(
            year, rule, lambda day: (first <= day <= last and self._allowance(year, day)) or 0, steps
        )

    @cached_property
    def _taken(self) -> dict[date, list[Entry]]:
        """Each day of leave, unless the count holds it; and each that the count holds, but was given back."""
        calendar, opened = self.books.view.calendar(self.person), self.opened
        is_net = bool(self.books.figures and self.books.figures.counts_booked_leave)
        charged: defaultdict[date, list[float]] = defaultdict(list)
        counted: defaultdict[date, list[float]] = defaultdict(list)
        rows: dict[date, Record] = {}
        for row, done in self.leave:
            unseen, is_approved = self._unseen(done), row.status == "approved"
            is_held = self.count and "booked" not in unseen and (is_approved or "status" in unseen)
            if row.end_date < opened and not unseen:
                continue
            for day, cost in spans.costs_of(row, calendar).items():
                charged[day] += [cost] * (is_approved and day <= self._last_day)
                counted[day] += [cost] * bool(is_held and (is_net or day <= opened))
                rows[day] = row if is_approved else rows.get(day, row)
        taken: defaultdict[date, list[Entry]] = defaultdict(list)
        for day in sorted(rows.keys() | self.planned.keys()):
            days = _once(counted[day]) - _once(charged[day]) - self.planned.get(day, 0)
            if days and (self.count or day >= opened):
                paid_on, dates = (
                    (rows[day].paid_on, Span.of(rows[day]).worded) if day in rows else (None, day)
                )
                what = Phrase("Leave, {days}" if days < 0 else "Given back, {days}", days=dates)
                # A count of a later year starts afresh. One that was only dated ahead does not.
                is_paid = paid_on and self.count and opened <= self.books.year(paid_on).end < day
                entered = max(paid_on if paid_on and is_paid else day, opened)
                taken[entered].append(Entry(entered, days, "leave", what))
        return taken

    def _unseen(self, done: list[Record]) -> set[str]:
        """Which of "booked" and "status" were done here to a booking, and are not in the count."""
        if not (self.count and done):
            return set()
        figures = self.books.figures
        imported_at, is_net = (figures.imported_at, figures.counts_booked_leave) if figures else (0, False)
        # A day either way, since the count's day has no time zone.
        earliest = (self.opened - DAY - date(1970, 1, 1)).total_seconds()
        known_by = imported_at if is_net else min(imported_at, earliest + 2 * DAY.total_seconds())
        return {
            change.field
            for change in done
            if (change.settled_at is None or change.settled_at > known_by)
            and (is_net or change.at >= earliest)
        }


def _once(costs: list[float]) -> float:
    """A day is paid for once, however many bookings cover it."""
    return min(sum(costs), max([1, *costs]))


def _joined(entries: list[Entry]) -> tuple[Entry, ...]:
    """One line for the days of one booking."""
    lines: list[Entry] = []
    for entry in entries:
        same = next(
            (at for at, line in enumerate(lines) if line.kind == "leave" and line.what == entry.what), None
        )
        if same is None:
            lines.append(entry)
        else:
            lines[same] = replace(lines[same], days=round(lines[same].days + entry.days, 2))
    return tuple(lines)


def _by(key: str, rows: Sequence[Record]) -> defaultdict[str, list[Record]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[getattr(row, key)].append(row)
    return grouped
