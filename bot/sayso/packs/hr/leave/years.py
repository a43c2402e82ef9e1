"""The leave year, and what the policy gives and takes in it. All of it is worked out from dates."""

from calendar import monthrange
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sayso.domain.phrase import Phrase
from sayso.packs.hr import countries
from sayso.packs.hr.policy import LeaveRule
from sayso.packs.hr.records import Entry

DAY = timedelta(days=1)


class Year(NamedTuple):
    start: date
    end: date

    @classmethod
    @lru_cache
    def of(cls, day: date, starts: str) -> "Year":
        """`starts` is a month and a day, such as "04-01"."""
        start = _on(day.year - (day < _on(day.year, starts)), starts)
        return cls(start, _on(start.year + 1, starts) - DAY)

    def following(self) -> "Year":
        return Year.of(self.end + DAY, f"{self.start:%m-%d}")

    def holds(self, day: date) -> bool:
        return self.start <= day <= self.end


def allowance_in(rule: LeaveRule, country: str | None) -> float | None:
    """A region's figure outweighs its country's, and that the default."""
    place = countries.find(country)
    areas = ((countries.find(name), days) for name, days in rule.allowance.items() if name != "default")
    fitting = [(area.region is not None, days) for area, days in areas if area and area.contains(place)]
    return max(fitting)[1] if fitting else rule.allowance.get("default")


def earned(year: Year, rule: LeaveRule, rate: Callable[[date], float], steps: Iterable[date]) -> list[Entry]:
    """`rate` is someone's days a year, which change only at `steps`.

    A year or a month is credited on its first day. A step within it adds or takes its share of the rest.
    """
    starts = [*(_months(year) if rule.accrual == "monthly" else [year.start]), year.end + DAY]
    entries, total = [], 0.0
    for start, after in pairwise(starts):
        before = 0.0
        for day in sorted({start, *(step for step in steps if start < step < after)}):
            days = (rate(day) - before) / (len(starts) - 1) * (after - day).days / (after - start).days
            # The sum is what is rounded, so that twelve twelfths make the whole.
            rounded = round(round(total + days, 2) - round(total, 2), 2)
            if rounded and not rate(day):
                entries.append(
                    Entry(day - DAY, rounded, "allowance", Phrase("Not earned after the last day"))
                )
            elif rounded:
                what = Phrase("Change of work days or allowance") if before else Phrase("Allowance")
                entries.append(Entry(day, rounded, "allowance", what))
            before, total = rate(day), total + days
    return entries


def lapses(
    year: Year, rule: LeaveRule, cap: float | None, brought: float, own: list[Entry]
) -> Iterator[Entry]:
    """What is lost of the days that are `brought` into this year. They are the first to be used."""
    carried = brought if cap is None else min(brought, cap)
    if carried < brought:
        yield Entry(year.start, round(carried - brought, 2), "lapse", Phrase("Not carried over"))
    if rule.carry_over_until:
        last = next(filter(year.holds, (_on(day.year, rule.carry_over_until) for day in year)))
        unused = round(carried + sum(one.days for one in own if one.kind == "leave" and one.day <= last), 2)
        if unused > 0 and carried > 0 and last < year.end:
            yield Entry(last + DAY, -min(unused, carried), "lapse", Phrase("Carried-over days lapsed"))


def _on(year: int, month_and_day: str) -> date:
    return date.fromisoformat(f"{year:04}-{month_and_day}")


def _months(year: Year) -> Iterator[date]:
    for ahead in range(12):
        years, month = divmod(year.start.month - 1 + ahead, 12)
        length = monthrange(year.start.year + years, month + 1)[1]
        yield date(year.start.year + years, month + 1, min(year.start.day, length))
