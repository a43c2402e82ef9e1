"""Turning the words in a slot into the value that the argument's schema asks for."""

import re
from datetime import date, timedelta
from typing import Any

from sayso.toolkit.schema import Schema

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NEAR = {"yesterday": -1, "today": 0, "tomorrow": 1, "昨天": -1, "今天": 0, "明天": 1, "后天": 2}
_TRUTH = {"yes": True, "true": True, "on": True, "no": False, "false": False, "off": False}


def read(words: str, schema: Schema, today: date) -> Any:
    """Raises `ValueError` if the words are not of that type."""
    # Of a union, the first member that is not null: the most exact, as pydantic lists them.
    schema = next((each for each in schema.get("anyOf", []) if each.get("type") != "null"), schema)
    kind = schema.get("type")
    kind = next(each for each in kind if each != "null") if isinstance(kind, list) else kind
    if "enum" in schema:
        return _choose(words, {_fold(str(choice)): choice for choice in schema["enum"]})
    if schema.get("format") == "date":
        return _date(words.lower(), today).isoformat()
    match kind:
        case "integer" | "number":
            return _number(words)
        case "boolean":
            return _choose(words, _TRUTH)
        case "array":
            return [read(each, schema.get("items", {}), today) for each in split_list(words)]
        case _:
            return words[1:-1] if re.fullmatch(r'["“][^"“”]+["”]', words) else words


def split_list(words: str) -> list[str]:
    """Commas alone make no list: "Paris, France" is one place."""
    separator = r",? and |, |、|和" if re.search(r" and |、|和", words) else r"$^"
    return [each.strip() for each in re.split(separator, words) if each.strip()]


def _fold(words: str) -> str:
    return words.lower().replace("_", " ").replace("-", " ")


def _choose(words: str, choices: dict[str, Any]) -> Any:
    if _fold(words) not in choices:
        raise ValueError(words)
    return choices[_fold(words)]


def _number(words: str) -> int | float:
    match = re.fullmatch(r"[$£€¥]?(-?(?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)(\.[0-9]+)?)(k)?", words)
    # "92.000" is ninety-two to some and ninety-two thousand to others.
    if match is None or re.search(r"[1-9][0-9]*\.[0-9]{2}0$", words):
        raise ValueError(words)
    return (float if match[2] else int)(match[1].replace(",", "")) * (1000 if match[3] else 1)


def _date(words: str, today: date) -> date:
    is_next_week = "next " in words
    words = re.sub(r"^(on |next |this )+|(?<=[0-9])(st|nd|rd|th)\b|,", "", words)
    if words in _NEAR:
        return today + timedelta(days=_NEAR[words])
    if words in _WEEKDAYS:
        ahead = _WEEKDAYS.index(words) - today.weekday()
        return today + timedelta(days=ahead + 7 if is_next_week else ahead % 7)
    ordered = re.sub(r"^([a-z]+) ([0-9]{1,2})\b", r"\2 \1", words)
    if named := re.fullmatch(r"([0-9]{1,2}) ([a-z]{3})[a-z]*(?: ([0-9]{4}))?", ordered):
        day = date(int(named[3] or today.year), _MONTHS.index(named[2]) + 1, int(named[1]))
        years = [day.year] if named[3] else [day.year - 1, day.year, day.year + 1]
        return min((day.replace(year=year) for year in years), key=lambda each: abs(each - today))
    return date.fromisoformat(words)
