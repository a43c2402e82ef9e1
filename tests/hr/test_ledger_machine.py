"""One person's years of leave, held against a model that counts day by day and shares no code with it."""

from collections import Counter
from datetime import date, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from types import SimpleNamespace

from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from hypothesis.stateful import run_state_machine_as_test as run
from pytest import approx, raises
from sqlalchemy import delete

from hr.acme import add_person, directory, noon, user
from sayso import ToolError
from sayso.hr import Directory
from sayso.packs.hr import tables
from sayso.packs.hr.leave.ledger import Books
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.view import View

DAY = timedelta(days=1)
FIRST = date(2026, 11, 16)
HALVES = ("morning", "afternoon")
HALF_HOLIDAYS = [date(year, 12, 24) for year in range(2026, 2040)]
NAMES = ["Mon", "Tue", "Wed", "Thu", "Fri"]
RULES = st.fixed_dictionaries(
    {
        "allowance": st.sampled_from([25, 12]),
        "accrual": st.sampled_from(["yearly", "monthly"]),
        "carry_over": st.sampled_from([5, None, 40]),
        "carry_over_until": st.sampled_from(["01-31", None]),
    }
)
OFFSETS = [1, 3, 0, 8, -2, -9, 30, 44, 70]
STEPS = ["book"] * 6 + ["cancel", "fall_ill"] * 3 + ["move", "wait", "go_to_the_years_end"] * 2
STEPS += [
    "adjust",
    "declare_or_drop_a_holiday",
    "bring_a_count",
    "bring_a_count",
    "offboard",
    "change_work_days",
    "undo",
]


def between(first, last):
    return [first + n * DAY for n in range((last - first).days + 1)]


def slots(first, last, half=None):
    left_out = {"morning": (last, "afternoon"), "afternoon": (first, "morning")}.get(half)
    return [(day, part) for day in between(first, last) for part in HALVES if (day, part) != left_out]


class Model:
    def __init__(self, rule, month, hired):
        self.rule, self.month, self.hired = rule, month, hired
        self.vacation = {}  # What each half day cost when it was approved.
        self.sick = {}  # What each half day of sickness gave back.
        self.weeks = {date.min: 5}
        self.holidays, self.adjustments, self.absorbed = set(), [], []
        self.count, self.counted_on, self.held = 0, None, {}
        self.exits, self.is_synced = [date.max], False

    def week(self, day):
        return self.weeks[max(since for since in self.weeks if since <= day)]

    def cost(self, slot):
        day, half = slot
        is_free = day in self.holidays or (day in HALF_HOLIDAYS and half == "afternoon")
        return 0.5 * (day.weekday() < self.week(day) and not is_free)

    def year_start(self, day):
        return date(day.year - (day.month < self.month), self.month, 1)

    def year_end(self, day):
        return date(self.year_start(day).year + 1, self.month, 1) - DAY

    def earned(self, on, last):
        """In the year of `on`. The rest of a period that has begun is credited as things stand that day."""
        is_monthly, periods = self.rule["accrual"] == "monthly", {}
        for day in between(self.year_start(on), self.year_end(on)):
            periods.setdefault(day.month if is_monthly else 0, []).append(day)
        total = 0
        for days in (days for days in periods.values() if days[0] <= on and not self.is_synced):
            for day in days:
                if self.hired <= min(day, on) and (day <= last or on < last):
                    total += self.rule["allowance"] * self.week(min(day, on)) / 5 / len(periods) / len(days)
        return total

    def balance(self, on, last):
        opened, spent = self.counted_on or self.year_start(FIRST), Counter()
        for (day, _), cost in self.vacation.items():
            spent[max(day, opened)] += cost * (day <= last and bool(self.counted_on or day >= opened))
        spent[opened] -= sum(self.held.values())
        left, carried = self.count - (self.earned(opened, last) if self.counted_on else 0), 0
        if self.counted_on and self.hired < self.year_start(opened):
            added = sum(days for when, days in self.absorbed if when >= self.year_start(opened))
            carried = min(left - added - spent[opened], self.rule["carry_over"] or 0) + max(spent[opened], 0)
        for day in between(opened, on):
            may_lapse = day <= last and not self.is_synced
            if day > opened and day == self.year_start(day):
                left += self.earned(day - DAY, last)
                if may_lapse:
                    left = carried = min(left, self.rule["carry_over"] or 0)
            if (
                self.rule["carry_over_until"]
                and (day.month, day.day) == (2, 1)
                and may_lapse
                and day > opened
            ):
                left -= max(carried, 0)
            left += sum(days for when, days in self.adjustments if max(when, opened) == day) - spent[day]
            carried -= max(spent[day], 0)
        ahead = sum(cost for day, cost in spent.items() if on < day <= self.year_end(on))
        return left + self.earned(on, last) - ahead


class Years(RuleBasedStateMachine):
    def __init__(self, db, seen):
        super().__init__()
        self.db, self.seen, self.ids, self.today = db, seen, count(), FIRST
        self.undoable, self.dealt = [], []
        db.clock = SimpleNamespace(now=lambda: noon(self.today).timestamp())

    @initialize(rule=RULES, month=st.sampled_from([1, 12]), hired=st.sampled_from([2020, 2026]))
    def open(self, rule, month, hired):
        self.model = Model(rule, month, date(hired, 5, 11))
        with self.db.writing() as tx:
            for table in (tables.changes, tables.leave, tables.balances, tables.leave_rules, tables.syncs):
                tx.conn.execute(delete(table))
            ida = tables.people.update().where(tables.people.c.id == "ida")
            tx.conn.execute(ida.values(hire_date=self.model.hired))
            Books(View(tx, user("hana"), self.today, self.policy)).keep_rules()

    @property
    def policy(self):
        model = self.model
        holidays = [{"date": day, "name": "Closed"} for day in model.holidays - set(HALF_HOLIDAYS)]
        holidays += [{"date": day, "name": "Eve", "half": True} for day in HALF_HOLIDAYS]
        return HrPolicy(
            leave_year_starts=f"{model.month:02}-01",
            leave_types={"Vacation": model.rule},
            holidays=holidays,
            source={"kind": "file", "balances": "balances.csv", "max_share": 1} if model.is_synced else None,
        )

    def by(self, who):
        return Directory(self.db, user(who), noon(self.today), f"c{next(self.ids)}", policy=self.policy)

    def did(self, name, change, *refusals):
        try:
            change()
        except ToolError as error:
            assert any(reason in str(error) for reason in refusals), error
            return False
        self.seen[name] += 1
        return True

    def some_day(self):
        return self.today + self.any(OFFSETS) * DAY

    def day_of(self, *leave):
        """A recent or a coming day of this leave, if there is one."""
        days = sorted({day for one in leave for day, _ in one if day > self.today - 80 * DAY})
        return self.any(days) if days else self.some_day()

    def days(self, first):
        last = first + self.any([0, 1, 4, 11]) * DAY
        return first, last, None if {first, last} & set(HALF_HOLIDAYS) else self.any([None] * 4 + [*HALVES])

    @rule(draw=st.integers(0, 2**32))
    def step(self, draw):
        """One rule: of several, Hypothesis leaves most out of each run, and these need each other."""
        self.any = Random(f"{draw} {next(self.ids)} {self.model.rule}").choice
        # Dealt as from a pack of cards, so that each run has every kind of step.
        left = Counter(STEPS * (1 + len(self.dealt) // len(STEPS))) - Counter(self.dealt)
        self.dealt.append(self.any(list(left.elements())))
        getattr(self, self.dealt[-1] if self.today <= self.model.exits[-1] else "wait")()

    def take(self, name, first, last, half=None, old=None):
        model, wanted = self.model, slots(first, last, half)
        if any(model.cost(slot) and model.sick.get(slot, 0) is None for slot in wanted):
            return  # It was no working day when they were ill, so the sickness may or may not cover it.
        before = model.balance(model.year_end(last), date.max)
        if self.did(
            name,
            lambda: self.by("dan").book_leave(
                first, last, "Vacation", half=half, instead_of=old, employee_id="ida"
            ),
            *("overlaps", "no leave is needed", "balance is"),
        ):
            self.drop(slots(old, old) if old else [])
            new = {slot: model.cost(slot) for slot in wanted if model.cost(slot) and slot not in model.sick}
            assert not new.keys() & model.vacation.keys()
            model.vacation |= new
            if not model.is_synced:
                assert model.balance(model.year_end(last), date.max) > min(0, before) - 0.03

    def drop(self, gone):
        for slot in gone:
            self.model.vacation.pop(slot, None)

    def book(self):
        self.take("book", *self.days(self.some_day()))

    def move(self):
        halves = Counter(day for day, _ in self.model.vacation if day >= self.today)
        if whole := sorted(day for day in halves if halves[day] == 2):
            self.take("move", new := self.some_day(), new, old=self.any(whole))

    def cancel(self):
        model, (first, last, _) = self.model, self.days(self.day_of(self.model.vacation, self.model.sick))
        cancel = self.by("dan").cancel_leave
        if self.did("cancel", lambda: cancel(first, until=last, employee_id="ida"), "has no leave"):
            self.drop(slots(first, last))
            for slot in slots(first, last):
                # A day that was no working day may stay inside what is left of the sickness.
                if model.sick.get(slot) is not None and (cost := model.sick.pop(slot)):
                    model.vacation[slot] = cost
        else:
            assert not any(slot in model.vacation for slot in slots(first, last))

    def fall_ill(self):
        model, days = self.model, self.days(self.day_of(self.model.vacation))
        if any(not model.cost(s) and (s in model.vacation or model.sick.get(s)) for s in slots(*days)):
            return
        report = self.by("dan").book_leave
        if self.did(
            "sick",
            lambda: report(*days[:2], "sick", half=days[2], employee_id="ida"),
            *("overlaps", "no leave is needed"),
        ):
            for slot in slots(*days):
                back = model.vacation.pop(slot, 0) or model.sick.get(slot) or 0
                model.sick[slot] = back if model.cost(slot) else None
        else:
            assert not any(slot in model.vacation for slot in slots(*days))

    def adjust(self):
        days = self.any([1, -2.5, 10, -15])
        self.did("adjust", lambda: self.by("hana").adjust_balance("ida", "Vacation", days, "Agreed"))
        self.model.adjustments.append((self.today, days))
        self.undoable.append((self.today, -days))

    def declare_or_drop_a_holiday(self):
        self.model.holidays ^= {self.day_of(self.model.vacation)} - set(HALF_HOLIDAYS)

    def bring_a_count(self):
        days, how = self.any([30, 30, 7.5, -1]), "sync" if len(self.dealt) > len(STEPS) else "import"
        # What was done here since yesterday cannot be in a file yet.
        self.today += 2 * DAY
        model, file = self.model, Path("balances.csv")
        file.write_text(f"employee id,leave type,balance,as of\nida,Vacation,{days},{self.today}\n")
        model.is_synced |= how == "sync"
        # The same figure in the same year has not taken the adjustments in.
        if model.count != days or model.counted_on < model.year_start(self.today):
            model.absorbed, model.adjustments = model.absorbed + model.adjustments, []
        model.count, model.counted_on = days, self.today
        model.held = {slot: cost for slot, cost in model.vacation.items() if slot[0] <= self.today}
        for _ in range(2):
            hana = self.by("hana")
            self.did(
                how,
                hana.sync
                if how == "sync"
                else partial(hana.import_file, file.name, file.read_bytes(), kind="balances"),
            )
            self.agrees()

    def offboard(self):
        last = self.today + self.any([200, 400, 700]) * DAY
        if self.did("offboard", lambda: self.by("hana").offboard("ida", last), "already"):
            self.model.exits.append(last)

    def change_work_days(self):
        since, days = self.some_day(), self.any([2, 4, 5])
        change, week = self.by("hana").change_work_days, " ".join(NAMES[:days])
        if self.did("work days", lambda: change("ida", week, effective=since), "already", "last day"):
            self.model.weeks[since] = days

    def undo(self):
        model, undo = self.model, self.by("hana").undo
        if self.undoable:
            self.did("undo", lambda: undo("ida", "balance", "A mistake"))
            model.adjustments.append(self.undoable.pop())
        elif len(model.exits) > 1:
            self.did("undo", lambda: undo("ida", "exit", "She stays"))
            model.exits.pop()

    def wait(self):
        self.today += self.any([3, 20, 45]) * DAY

    def go_to_the_years_end(self):
        days = self.any([-10, 0, 1, 32])
        self.today = max(self.today, self.model.year_end(self.today) + days * DAY)
        self.seen["year end"] += days > 0

    @invariant()
    def agrees(self):
        last = self.model.exits[-1]
        known = last if last <= self.today else date.max
        for who, on, end in (("ida", self.today, known), ("hana", self.today + 100 * DAY, last)):
            (balance,) = self.by(who).balances("ida", on)
            # Each year's allowance is rounded to hundredths.
            assert balance.days == approx(self.model.balance(on, end), abs=0.03), (who, on, balance)
            assert sum(entry.days for entry in balance.statement) == approx(balance.days)


def test_the_ledger_agrees_with_a_count_of_each_day(acme_on_sqlite):
    add_person(acme_on_sqlite, "ida", "Ida Voss", manager_id="dan")
    seen = Counter()
    machine = seed(1)(lambda: Years(acme_on_sqlite, seen))
    run(machine, settings=settings(max_examples=6, stateful_step_count=36, phases=[Phase.generate]))
    assert set(+seen) == {
        *("book", "move", "cancel", "sick", "adjust", "import", "sync"),
        *("work days", "offboard", "undo", "year end"),
    }


def test_vacation_that_was_cancelled_does_not_return_with_a_later_sickness(acme_on_sqlite):
    ids, monday, friday = count(), date(2026, 3, 9), date(2026, 3, 13)

    def maya():
        return directory(acme_on_sqlite, call_id=f"c{next(ids)}")

    maya().book_leave(monday, friday, "vacation")
    maya().book_leave(monday, friday, "sick")
    maya().cancel_leave(monday)
    assert maya().balances("maya")[0].days == 5
    maya().cancel_leave(monday)
    maya().book_leave(monday, friday, "sick")
    maya().cancel_leave(monday)
    assert (maya().leave("maya"), maya().balances("maya")[0].days) == ([], 10)


def test_leave_from_last_year_into_this_one_cannot_overdraw(acme_on_sqlite):
    policy = HrPolicy(leave_types={"Vacation": {"allowance": 12}})
    with acme_on_sqlite.writing() as tx:
        Books(View(tx, user("hana"), FIRST, policy)).keep_rules()
    Directory(acme_on_sqlite, user("hana"), noon(FIRST), "c1", policy=policy).adjust_balance(
        "maya", "Annual", -15, "Agreed"
    )
    maya = Directory(acme_on_sqlite, user("maya"), noon("2027-01-04"), "c2", policy=policy)
    with raises(ToolError, match="takes 8 days, and the Annual balance is 7 days"):
        maya.book_leave(date(2026, 12, 23), date(2027, 1, 5), "vacation")
