"""Which part of its first and last day a leave takes, from a yes, a word such as "PM", or a time."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from functools import cache
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo

from sayso.packs.hr import countries
from sayso.packs.hr.importing.cell_values import DAY_PARTS, YES_NO, key

IN_HOURS = "it counts in hours. Export it in days"

Part = bool | str | time
"""Whether the day is a half one; or "morning" or "afternoon"; or the time on the clock."""

_CLOCK = re.compile(r"(上午|下午)? ?(\d\d?)[:h](\d\d)(?::\d\d(?:\.\d+)?)? ?(?:([ap])m)?", re.IGNORECASE)
_AFTER_DATE = re.compile(r"(.{6,}?[\d日号])(?:[ ,T]+|(?=[(（上下全]))[(（]?(\D+?|\D*\d\d?:\d\d.*?)[)）]?")
_UTC = re.compile(r"[T ](\d\d?:\d\d)(?::\d\d(?:[.,]\d+)?)?( ?[ap]m)? ?(?:Z|UTC|GMT|[+-]00:?(?:00)?)$", re.I)
_MIDDAY = time(11), time(14, 30)


def read_part(text: str) -> Part:
    if clock := _CLOCK.fullmatch(text):
        hour, half = int(clock[2]), (clock[1] or clock[4] or "").lower()
        if half:
            hour = hour % 12 + 12 * (half in ("p", "下午"))
        if hour < 24 and int(clock[3]) < 60:
            return time(hour, int(clock[3]))
    if text in ("0.5", "0,5", "½"):
        return True
    meaning = DAY_PARTS.get(key(text)) or YES_NO.get(key(text))
    if meaning is None:
        raise ValueError("is not a word that Sayso knows. Use one of: yes, no, morning, afternoon")
    return meaning if meaning in ("morning", "afternoon") else meaning in ("yes", "half")


def split_date(text: str) -> tuple[str, str]:
    """A cell such as "2027-03-15 下午" as its date and its part of the day, which may be ""."""
    if match := _AFTER_DATE.fullmatch(text):
        try:
            read_part(match[2])
        except ValueError:
            return text, ""
        return match[1], match[2]
    return text, ""


def utc_clock(cell: str) -> str:
    found = _UTC.search(cell)
    return found[1] + (found[2] or "") if found else ""


def localise(record: dict[str, Any]) -> None:
    """Move times in UTC to where the person works. Raises ValueError if that leaves the days in doubt."""
    clocks = {
        end: clock
        for end in ("start", "end")
        if (clock := record.get(f"{end}_utc")) and record[f"{end}_date"] not in (None, date.max)
    }
    # Whole days of UTC are how many systems write a plain date.
    if set(clocks.values()) <= {time(0), time(23, 59)}:
        return
    moments = [datetime.combine(record[f"{end}_date"], clock, UTC) for end, clock in clocks.items()]
    country = countries.find(record["person"]["country"])
    readings = {
        tuple(moment.astimezone(zone).replace(tzinfo=None) for moment in moments)
        for zone in _zones(country.code if country else None)
    }
    if len({tuple(moment.date() for moment in reading) for reading in readings}) != 1:
        raise ValueError(
            "its times are in UTC, and the person's country does not say which days those are. "
            "Export it in local time, or with dates alone"
        )
    for end, moment in zip(clocks, min(readings), strict=True):
        record[f"{end}_date"] = moment.date()
        if len(readings) == 1:
            record[f"{end}_part"] = moment.time()


@cache
def _zones(code: str | None) -> list[ZoneInfo]:
    lines = files("tzdata").joinpath("zoneinfo/zone.tab").read_text(encoding="utf-8").splitlines()
    return [ZoneInfo(line.split("\t")[2]) for line in lines if line.startswith(f"{code}\t")]


def settle(record: Mapping[str, Any]) -> dict[str, Any]:
    """`half_start`, `half_end` and `half`, as far as the row speaks of them. Raises ValueError."""
    single, days = record["start_date"] == record["end_date"], record.get("days")
    first, last = (record.get(f"half_{end}") or record.get(f"{end}_part") for end in ("start", "end"))
    if isinstance(first, time) or isinstance(last, time):
        first, last = _by_clock(first, last, single, days)
    if not single:
        if days is None and first == "morning" and not last:
            raise ValueError("it has several days and only a morning. Give the half day a row of its own")
        found = {"half_start": first in (True, "afternoon"), "half_end": last in (True, "morning")}
        return {name: half for name, half in found.items() if half or name in record} | {"half": None}
    if (first, last) == ("afternoon", "morning"):
        raise ValueError("it ends in the morning, before it starts in the afternoon")
    named = {part for part in (first, last) if isinstance(part, str)}
    is_half = days <= 0.5 if days is not None else len(named) == 1 or True in (first, last)
    if is_half:
        return {"half_start": True, "half_end": False} | ({"half": named.pop()} if len(named) == 1 else {})
    speaks = days is not None or named or record.keys() & {"half_start", "half_end"}
    return {"half_start": False, "half_end": False, "half": None} if speaks else {}


def _by_clock(first: Any, last: Any, single: bool, days: float | None) -> tuple[Part | None, Part | None]:
    # Many systems stamp both days with one time, or shift the times to another zone.
    if first == last or not (isinstance(first, time) and isinstance(last, time)) or (days and days % 1 == 0):
        return (None if isinstance(first, time) else first), (None if isinstance(last, time) else last)
    hours = last.hour - first.hour + (last.minute - first.minute) / 60
    late, early = (_MIDDAY[0] <= moment <= _MIDDAY[1] for moment in (first, last))
    if not single:
        return late, early
    if not 0 < hours < 6:
        return None, None
    if days is None and (hours < 3 or late == early):
        raise ValueError(IN_HOURS)
    half = "afternoon" if first >= _MIDDAY[0] else "morning"
    return half, half
