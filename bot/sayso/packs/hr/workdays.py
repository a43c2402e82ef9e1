"""Working weeks and holidays."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cache

from sayso.packs.hr import countries
from sayso.packs.hr.policy import WEEKDAYS, Holiday


class Calendar:
    """The days on which someone works: by their country, their own week and the company's holidays.

    Where the country is unknown, `country` is None and the usual week is Monday to Friday.
    """

    def __init__(
        self,
        country: str | None,
        work_days: str | None = None,
        company: Sequence[Holiday] = (),
        later_weeks: Sequence[tuple[date, str | None]] = (),
        *,
        usual_week: Sequence[str] | None = None,
        instead: Sequence[date] = (),
    ) -> None:
        """`later_weeks` take the place of `work_days`, each from its day on.

        `instead` are the days of a list that replaces the public holidays. In a year for which it has none
        of them, it is not yet filled in or holds only extras, so they stay.
        """
        self._place = place = countries.find(country)
        self.country = country if place else None
        self._replaced_years = {day.year for day in instead if day in self._public(day).holidays}
        self._weekend = set(countries.weekend(place)) if place else {5, 6}
        self.cost = cache(self._cost)
        if usual_week:
            self._weekend = {at for at, name in enumerate(WEEKDAYS) if name not in usual_week}
        elif len(self._weekend) == 1:
            # That is the law's day of rest. Offices close on the day before it too.
            self._weekend.add((min(self._weekend) - 1) % 7)
        self._weeks = [(since, self._own_week(days)) for since, days in [(date.min, work_days), *later_weeks]]
        # An entry for one country outweighs an entry for all.
        self._company = {
            entry.date: entry
            for entry in sorted(company, key=lambda entry: entry.country is not None)
            if (area := countries.find(entry.country)) is None or area.contains(place)
        }

    def is_working(self, day: date) -> bool:
        return self.cost(day) > 0

    def _cost(self, day: date) -> float:
        """What it takes to have this day off."""
        if (week := self._week_on(day)) is not None:
            is_in_week = day.weekday() in week
        else:
            makes_up = day not in self._company and day in self._public(day).make_up_days
            is_in_week = makes_up or day.weekday() not in self._weekend
        return is_in_week * (0.5 if self.is_half(day) else 0.0 if self._holiday(day) else 1.0)

    def is_half(self, day: date) -> bool:
        return day in self._company and self._company[day].half

    def share(self, day: date) -> float:
        """Their part of a full week."""
        week = self._week_on(day)
        return 1 if week is None else min(1, len(week) / (7 - len(self._weekend)))

    def is_usual(self, work_days: str | None) -> bool:
        return self._own_week(work_days) is None

    def holidays(self, start: date, end: date) -> dict[date, str]:
        return {day: name for day in each_day(start, end) if (name := self._holiday(day))}

    def _own_week(self, days: str | None) -> set[int] | None:
        """None for the usual week, since someone who works that also works its make-up days."""
        week = {WEEKDAYS.index(name) for name in days.split()} if days else None
        return None if week == set(range(7)) - self._weekend else week

    def _week_on(self, day: date) -> set[int] | None:
        return next(week for since, week in reversed(self._weeks) if since <= day)

    def _holiday(self, day: date) -> str | None:
        if entry := self._company.get(day):
            return None if entry.remove else entry.name
        return None if day.year in self._replaced_years else self._public(day).holidays.get(day)

    def _public(self, day: date) -> countries.PublicYear:
        return (
            countries.public_year(self._place, day.year) if self._place else countries.PublicYear({}, set())
        )


def each_day(start: date, end: date) -> Iterator[date]:
    return (start + timedelta(days=offset) for offset in range((end - start).days + 1))
