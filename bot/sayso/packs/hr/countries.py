"""From what a roster calls a country to its code."""

from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from sayso.packs.hr import names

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
    "HK": "hongkongsar 香港",
    "CZ": "czechrepublic",
    "TR": "turkiye",
    "AE": "uae",
    "NL": "holland nederland",
    "KR": "korearepublicof republicofkorea 韩国",
    "RU": "russianfederation",
}
_NATIONS = {"scotland": "GB-SCT", "wales": "GB-WLS", "northernireland": "GB-NIR"}
# Where offices close on more days than the law's least, which is the package's default.
_CATEGORIES = {"HK": ("optional",), "SE": ("public", "de_facto")}


class Country(NamedTuple):
    code: str
    region: str | None

    def contains(self, other: "Country | None") -> bool:
        return other is not None and other.code == self.code and self.region in (None, other.region)


class PublicYear(NamedTuple):
    holidays: dict[date, str]
    make_up_days: set[date]
    """Weekend days that are worked in return for a holiday, as in China."""


@lru_cache
def find(text: str | None) -> Country | None:
    """By name or ISO code, with a region if wanted: "Germany", "DE", "DE-BY", "US-California"."""
    if not text:
        return None
    if code := _codes().get(_key(text)):
        return Country(code, None)
    name, _, region = _NATIONS.get(_key(text), text).partition("-")
    if not (code := _codes().get(_key(name))):
        return None
    return Country(code, _regions(code).get(_key(region), region.strip()).upper() or None)


def region_of(country: Country) -> str | None:
    """As the holidays package spells it. None if it has no such region."""
    return _regions(country.code).get(_key(country.region)) if country.region else None


@lru_cache
def public_year(country: Country, year: int) -> PublicYear:
    # A day may make up for a holiday of the year before or after.
    found = _public_holidays(country, range(year - 1, year + 2))
    return PublicYear({day: name for day, name in found.items() if day.year == year}, found.weekend_workdays)


@lru_cache
def weekend(country: Country) -> frozenset[int]:
    return frozenset(_public_holidays(country).weekend)


def _public_holidays(country: Country, years: range | None = None) -> "HolidayBase":
    """Those of the whole country, if the region is unknown."""
    from holidays import country_holidays

    # The days that the whole UK shares leave out two of England's bank holidays.
    region = region_of(country) or ("ENG" if country.code == "GB" else None)
    return country_holidays(
        country.code, subdiv=region, years=years, language="en_US", categories=_CATEGORIES.get(country.code)
    )


@lru_cache
def differs_by_region(code: str, year: int) -> bool:
    def days(region: str | None) -> int:
        found = _public_holidays(Country(code, region))
        return found.get_working_days_count(date(year, 1, 1), date(year, 12, 31))

    # The holidays of a US state close its own offices, and not those of companies.
    return code != "US" and any(days(one) != days(None) for one in sorted(set(_regions(code).values())))


def spellings(text: str) -> list[str]:
    """What people call the country that a roster calls so. Its code is too often a word."""
    found = find(text)
    return [name for name, code in _codes().items() if found and code == found.code and name != code.lower()]


def _key(text: str) -> str:
    return names.fold(text).removeprefix("the ").replace(" ", "")


@lru_cache
def _regions(code: str) -> dict[str, str]:
    from holidays import country_holidays

    known = country_holidays(code)
    spelt = {**known.subdivisions_aliases, **{region: region for region in known.subdivisions}}
    return {_key(name): region for name, region in spelt.items()}


@lru_cache(maxsize=1)
def _codes() -> dict[str, str]:
    from holidays.registry import COUNTRIES

    codes = {name.lower(): entry[1] for entry in COUNTRIES.values() for name in entry}
    return codes | {name: code for code, others in _OTHER_NAMES.items() for name in others.split()}
