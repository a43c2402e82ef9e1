"""Working out the days that a request means by "tomorrow" or "next Friday", which a model gets wrong."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_NEAR = {
    **{"day before yesterday": -2, "yesterday": -1, "day after tomorrow": 2, "tomorrow": 1, "tmrw": 1},
    **{"前天": -2, "昨天": -1, "后天": 2, "明天": 1},
}
_SHIFT = {
    "last": -1,
    "this": 0,
    "next": 1,
    "上": -1,
    "这": 0,
    "本": 0,
    "下": 1,
    "下下": 2,
    "去": -1,
    "今": 0,
    "明": 1,
}
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri)(?:day)?|saturday|sunday"
_PHRASES = re.compile(
    rf"(?P<near>{'|'.join(_NEAR)})"
    rf"|\b(?:(?P<shift>last|this|next) (?:week,? (?:on )?)?)?(?P<weekday>{_WEEKDAY})\b"
    r"(?: (?:of )?(?P<after>last|this|next) week)?"
    r"|(?P<zh_shift>下下|[上这本下])?个?(?:周|星期|礼拜)(?P<zh_weekday>[一二三四五六日天])"
    r"|\b(?P<period_shift>last|this|next) (?P<period>week|month|year)\b"
    r"|(?P<zh_period_shift>下下|[上这本下]|[去今明](?=年))个?(?P<zh_period>周|星期|月|年)"
    r"|\b(?:in|next) (?P<count>\d{1,2}|a|two|three) (?P<unit>day|week)s?\b",
    re.IGNORECASE,
)


def notes(text: str, today: date) -> list[str]:
    """A line for each relative date in the text."""
    return list(dict.fromkeys(_notes(text, today)))


def _notes(text: str, today: date) -> Iterator[str]:
    monday, week = today - timedelta(days=today.weekday()), None
    for found in _PHRASES.finditer(text):
        part = {name: value.lower() for name, value in found.groupdict().items() if value}
        if "near" in part:
            first = last = today + timedelta(days=_NEAR[part["near"]])
        elif "count" in part:
            count = {"a": 1, "two": 2, "three": 3}.get(part["count"]) or int(part["count"])
            last = today + timedelta(days=count * (7 if part["unit"] == "week" else 1))
            first = today if found[0].lower().startswith("next") else last
        elif period := part.get("period") or part.get("zh_period"):
            shift = _SHIFT[part.get("period_shift") or part["zh_period_shift"]]
            first, last = _period(period, shift, today)
            week = shift if (last - first).days == 6 else week
        else:
            name = part.get("zh_weekday", "").replace("天", "日")
            weekday = "一二三四五六日".index(name) if name else _WEEKDAYS.index(part["weekday"][:3])
            # In "next Monday to Wednesday", the second day is in the week of the first.
            week = _SHIFT.get(part.get("after") or part.get("shift") or part.get("zh_shift", ""), week)
            first = last = monday + timedelta(
                days=weekday, weeks=int(weekday < today.weekday()) if week is None else week
            )
        yield f'"{found[0]}" is {first:%A %Y-%m-%d}' + ("." if first == last else f" to {last:%A %Y-%m-%d}.")


def _period(name: str, shift: int, today: date) -> tuple[date, date]:
    if name in ("year", "年"):
        return date(today.year + shift, 1, 1), date(today.year + shift, 12, 31)
    if name in ("month", "月"):
        first, following = (
            date(today.year + months // 12, months % 12 + 1, 1)
            for months in (today.month + shift - 1, today.month + shift)
        )
        return first, following - timedelta(days=1)
    monday = today - timedelta(days=today.weekday(), weeks=-shift)
    return monday, monday + timedelta(days=6)
