"""Weekends and public holidays, by country."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from sayso.hr import names

if TYPE_CHECKING:
    from holidays import HolidayBase

# What rosters call countries, where the holidays package calls them something else.
_OTHER_NAMES = {
    "GB": "uk greatbritain england 英国",
    "US": "unitedstatesofamerica 美国",
    "CN": "prc mainlandchina 中国 中国大陆",
    "DE": "deutschland allemagne 德国",
    "AT": "osterreich",
    "CH": "schweiz suisse",
    "FR": "frankreich 法国",
    "JP": "日本",
    "SG": "新加坡",
}


class Calendar:
    """For a country given by name or ISO code, with a region if wanted: "Germany", "DE", "DE-BY".

    Where the country is unknown, `country` is None and only Saturday and Sunday are off.
    """

    def __init__(self, country: str | None) -> None:
        self._holidays = _load(country) if country else None
        self.country = country if self._holidays is not None else None

    def is_working(self, day: date) -> bool:
        """True also on a weekend day that makes up for a holiday, as in China."""
        if self._holidays is None:
            return day.weekday() < 5
        # The make-up days of a year are known only once a look-up has filled that year in.
        self._holidays.get(day)
        return self._holidays.is_working_day(day)

    def holidays(self, start: date, end: date) -> dict[date, str]:
        if self._holidays is None:
            return {}
        return {day: name for day in each_day(start, end) if (name := self._holidays.get(day))}

    def count(self, start: date, end: date, half_start: bool = False, half_end: bool = False) -> float:
        halves = {day for day, half in ((start, half_start), (end, half_end)) if half}
        return sum(0.5 if day in halves else 1.0 for day in each_day(start, end) if self.is_working(day))


def each_day(start: date, end: date) -> Iterator[date]:
    return (start + timedelta(days=offset) for offset in range((end - start).days + 1))


def _load(country: str) -> "HolidayBase | None":
    # Not cached: it fills itself in year by year, which is not safe across threads.
    from holidays import country_holidays

    code, region = _codes().get(names.fold(country).replace(" ", "")), None
    if code is None:
        name, _, region = country.upper().partition("-")
        code = _codes().get(name.strip().lower())
    if code is None:
        return None
    try:
        # The days that the whole UK shares leave out two of England's bank holidays.
        return country_holidays(code, subdiv=region or ("ENG" if code == "GB" else None), language="en_US")
    except NotImplementedError:
        return None


@lru_cache(maxsize=1)
def _codes() -> dict[str, str]:
    from holidays.registry import COUNTRIES

    codes = {name.lower(): entry[1] for entry in COUNTRIES.values() for name in entry}
    return codes | {name: code for code, others in _OTHER_NAMES.items() for name in others.split()}
