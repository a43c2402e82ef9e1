"""Finding, in a text, the things that a model might have made up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

Day = tuple[int | None, int | None, int | None]
"""Year, month and day, each None where the text does not say."""

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
# Matched as ASCII, or a Turkish "ı" would pass for "i".
_MONTH = (
    "(?P<name>(?a:"
    + "|".join(f"{m[:3]}(?:{m[3:]})?" for m in MONTHS if m != "may")
    + r"|sept|(?-i:May)))\b\.?"
)
_CURRENCIES = "USD|EUR|GBP|CNY|RMB|JPY|CAD|AUD|NZD|CHF|INR|SGD|HKD|SEK|NOK|DKK|PLN|BRL|MXN"
_MONEY = rf"(?:dollar|pound|euro)s?\b|(?-i:{_CURRENCIES})\b"
_DAY = r"(?P<d>\d{1,2})(?!\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<y>(?:19|20)\d\d)(?!\d)"
_DATES = [
    re.compile(rf"(?<![\d.]){pattern}", re.IGNORECASE)
    for pattern in (
        _YEAR + r"\s*[-/.年]\s*(?P<m>\d{1,2})\s*[-/.月]\s*(?P<d>\d{1,2})(?!\d)\s*[日号]?",
        r"(?P<a>\d{1,2})[/.](?P<b>\d{1,2})[/.]" + _YEAR,
        rf"{_DAY}(?: of |[ -]){_MONTH}(?:(?:,? |-){_YEAR})?",
        rf"\b{_MONTH} (?:the )?{_DAY}(?:(?:,| of)? {_YEAR})?",
        rf"\b{_MONTH},?(?: of)? {_YEAR}",
        rf"(?<=\bin ){_MONTH}",
        _YEAR + r"\s*年\s*(?P<m>\d{1,2})\s*月",
        r"(?P<m>\d{1,2})\s*月\s*(?P<d>\d{1,2})\s*[日号]?",
        r"(?<![\w,$£€¥-])" + _YEAR + rf"(?![\w%]|[.,]\d| (?:{_MONEY}))|(?<![\d,])(?P<y2>(?:19|20)\d\d)\s*年",
    )
]
_EMAIL = re.compile(r"[A-Za-z0-9._+'-]{1,64}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+")
_ONES = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()  # noqa: SIM905
_WORDS = {word: value for value, word in enumerate(_ONES + _TEENS)} | {
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
}
_DIGITS = "零一二三四五六七八九"
_NUMBER = re.compile(
    r"(?P<sign>[$£€¥]\s?)?(?:(?<![A-Za-z\d.,:_])(?P<n>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?)(?![\d:])"
    rf"|\b(?P<word>(?a:(?:(?:twen|thir|for)ty[ -])?(?:{'|'.join(_WORDS)})))\b"
    rf"|(?P<hanzi>[{_DIGITS}两]?十[{_DIGITS}]?|[{_DIGITS}两]))"
    r"\s?(?P<scale>k\b|million\b|万)?[\s-]?(?:(?:working|business|vacation|sick|more|full|direct) )?"
    rf"(?P<unit>(?:year|month|week|day|hour|report|employee)s?\b|people\b|{_MONEY}"
    r"|%|年|个月|周|个?工作日|天|小时|元|英镑|美元)?",
    re.IGNORECASE,
)
_UNITS = {
    "年": "year",
    "个月": "month",
    "周": "week",
    "天": "day",
    "工作日": "day",
    "个工作日": "day",
    "小时": "hour",
    **dict.fromkeys(("people", "employee", "report"), "person"),
}
_DONE = (
    "sent|passed|forwarded|told|notified|informed|submitted|requested|booked|logged|recorded|marked"
    "|cancell?ed|withdrawn|removed|updated|changed|moved|posted|delegated"
)
_CHANGE = re.compile(
    r"(?<!once )(?<!after )(?<!if )(?<!when )(?<!until )"
    r"\b(?:I(?:['’]ve| have)?|(?P<passive>your [\w -]{1,40}? ha(?:s|ve) (?:now )?been)) "
    rf"(?:(?:just|now|already|successfully) )?(?P<verb>{_DONE})\b"
    r"|(?:我已经?|已经?(?=[帮为][你您]))[^。，！？查找\n]{0,30}?"
    r"(?P<hanzi>发送|发给|转告|转交|通知|提交|申请|取消|更新|修改|改为|改到)",
    re.IGNORECASE,
)
_DENIED = re.compile(r"(?:\b(?:no|not|never|nothing)\b|n['’]t\b|[没未])[^.。\n]*", re.IGNORECASE)


@dataclass(frozen=True)
class Date:
    text: str
    readings: tuple[Day, ...]
    """More than one where day and month could be in either order."""


@dataclass(frozen=True)
class Number:
    text: str
    value: Decimal
    unit: str | None
    """Such as "day" or "money". None for a bare number."""
    followed_by: str = ""

    def may_be_in(self, unit: str | None) -> bool:
        """A unit can stand a few words on, as in "12 to 16 paid weeks", or in the head of a table."""
        if self.unit or unit in (None, "money", "person"):
            return unit in (None, self.unit) or not self.unit
        words = [unit, "percent" if unit == "%" else None, "|", *(k for k, v in _UNITS.items() if v == unit)]
        return any(word in self.followed_by for word in filter(None, words))


@dataclass(frozen=True)
class Claims:
    emails: list[str]
    dates: list[Date]
    numbers: list[Number]


def find(text: str) -> Claims:
    """Each part of the text is read once: the 11 of a date is not also a number."""
    emails, dates = _EMAIL.findall(text), []
    text = re.sub(r"https?://\S+|<[@#]\w+>", " ", _EMAIL.sub(" ", text))
    # "9-15 March" names two days.
    text = re.sub(
        rf"\b(\d{{1,2}})\s?(?:[-–]|to|and)\s?(\d{{1,2}}) ({'|'.join(MONTHS)})",
        r"\1 \3, \2 \3",
        text,
        flags=re.I,
    )
    for pattern in _DATES:
        dates += [Date(found[0], _readings(found.groupdict())) for found in pattern.finditer(text)]
        text = pattern.sub(" ; ", text)
    return Claims(emails, dates, list(_numbers(text)))


def unreported_changes(text: str, reports: str) -> list[str]:
    """Where the text tells of a change, as in "I've sent", and the reports tell of none."""
    told = _DENIED.sub("", reports).lower()
    return [
        found[0]
        for found in _CHANGE.finditer(text)
        # "Your leave has been booked" may be a look-up's "approved" in other words.
        if not (found["passive"] and re.search(r"\bapprov(?:ed|al)\b", told))
        and not re.search(rf"(?<![a-z]){(found['verb'] or found['hanzi']).lower()}(?![a-z])", told)
    ]


def _readings(parts: dict[str, str | None]) -> tuple[Day, ...]:
    number = {name: int(text) for name, text in parts.items() if text and name != "name"}
    year = number.get("y") or number.get("y2")
    if "a" in number:
        return (year, number["a"], number["b"]), (year, number["b"], number["a"])
    if name := parts.get("name"):
        number["m"] = 1 + [month[:3] for month in MONTHS].index(name[:3].lower())
    return ((year, number.get("m"), number.get("d")),)


def _numbers(text: str) -> Iterator[Number]:
    for found in _NUMBER.finditer(text):
        if found["n"]:
            value = Decimal(found["n"].replace(",", ""))
        elif found["word"]:
            value = Decimal(sum(_WORDS[word] for word in re.split("[ -]", found["word"].lower())))
        else:
            value = Decimal(_from_hanzi(found["hanzi"]))
        value *= {"k": 1000, "million": 10**6, "万": 10**4}.get((found["scale"] or "").lower(), 1)
        written = (found["unit"] or "").lower().removesuffix("s")
        unit = _UNITS.get(written, written) or None
        if found["sign"] or (unit and unit not in (*_UNITS.values(), "%")):
            unit = "money"
        yield Number(found[0].strip(" -\n"), value, unit, text[found.end() : found.end() + 30].lower())


def _from_hanzi(text: str) -> int:
    tens, ten, ones = text.replace("两", "二").rpartition("十")
    return (10 * _DIGITS.index(tens or "一") if ten else 0) + _DIGITS.index(ones or "零")
