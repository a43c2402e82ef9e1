"""Checking an answer against what its run holds, before anyone reads it."""

import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

from sayso.agent import claims, names
from sayso.wording import Words

# Sums and differences are tried among so many of the sources' figures. More would explain any number.
_MOST_FIGURES = 12
_DAYS_IN = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
_CLAUSE = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.) +"
    r"|(?<=[。！？；])|(?=, and (?:he|she|they|his|her|their)\b)"
)


@dataclass(frozen=True)
class Doubt:
    """Something in an answer that has no source."""

    kind: Literal["date", "amount", "email", "name", "change"]
    text: str


class Sources:
    """The results, the thread and today's date: all that an answer may draw its facts from."""

    def __init__(self, text: str, policy: str | None = None, reports: str | None = None) -> None:
        """An answer from the handbook must take each figure from `policy` as it stands there.

        A run that has made no change gives `reports`: all that could tell of an earlier one.
        """
        self._text = text
        self._policy = policy
        self._reports = reports

    def doubts(self, answer: str) -> list[Doubt]:
        said = claims.find(answer)
        found = [Doubt("email", email) for email in said.emails if not self._has_email(email)]
        found += [Doubt("date", day.text.strip()) for day in said.dates if not self._has_date(day)]
        found += [Doubt("amount", number.text) for number in said.numbers if not self._has_number(number)]
        found += [Doubt("name", name) for name in names.find(answer) if not self._has_name(name)]
        if self._reports is not None:
            found += [Doubt("change", text) for text in claims.unreported_changes(answer, self._reports)]
        return list(dict.fromkeys(found))

    def without_doubts(self, say: Words, answer: str) -> str:
        """The answer less each sentence that has no source, and a line for what is missing in its place."""
        kinds, lines = [], []
        for line in answer.splitlines():
            doubts = {clause: self.doubts(clause) for clause in _CLAUSE.split(line)}
            kinds += [doubt.kind for found in doubts.values() for doubt in found]
            kept = " ".join(clause for clause, found in doubts.items() if not found).replace(" ,", ",")
            if not any(doubts.values()):
                lines.append(line)
            elif re.search(r"[^\W\d]", kept):
                lines.append(kept.strip(", ") + ("" if kept.rstrip()[-1] in ".!?。！？；" else "."))
        # A claim that spans two sentences shows in neither alone.
        if self.doubts(rest := "\n".join(lines)):
            kinds, rest = [doubt.kind for doubt in self.doubts(answer)], ""
        missing = " ".join(say(f"not_found.{kind}") for kind in dict.fromkeys(kinds))
        return f"{rest.strip()}\n\n{missing}".strip()

    @cached_property
    def _claims(self) -> claims.Claims:
        return claims.find(self._text)

    @cached_property
    def _policy_numbers(self) -> list[claims.Number]:
        return claims.find(self._policy or "").numbers

    @cached_property
    def _folded(self) -> str:
        return names.fold(self._text)

    @cached_property
    def _days(self) -> list[claims.Day]:
        return list(dict.fromkeys(reading for day in self._claims.dates for reading in day.readings))

    def _has_email(self, said: str) -> bool:
        return any(
            said.casefold().lstrip("'") == known.casefold().lstrip("'") for known in self._claims.emails
        )

    def _has_date(self, said: claims.Date) -> bool:
        # Four digits alone may be an amount, and not a year.
        if any(
            number.value == year
            for year, month, _ in said.readings
            if not month
            for number in self._claims.numbers
        ):
            return True
        years = {year for year, _, _ in self._days}
        whole = self._whole_days
        # Any day within a span that a source gives, such as a day of someone's leave.
        spans = [(a, b) for a, b in itertools.pairwise(whole) if 0 < (b - a).days <= 31]
        for year, month, day in said.readings:
            for known in self._days:
                same_year = year in (None, known[0]) or (known[0] is None and year in years)
                if same_year and month in (None, known[1]) and day in (None, known[2]):
                    return True
            with suppress(ValueError):
                if month and day and any(a < date(year or a.year, month, day) < b for a, b in spans):
                    return True
        return False

    @cached_property
    def _whole_days(self) -> list[date]:
        days = []
        for year, month, day in self._days:
            with suppress(ValueError):
                days += [date(year, month, day)] if year and month and day else []
        return days

    def _has_number(self, said: claims.Number) -> bool:
        # A small bare number is a count or a place in a list, and "one day" is mostly a manner of speaking.
        if (said.unit is None and said.value < 1000) or (said.unit != "money" and said.value <= 1):
            return True
        if self._policy is not None:
            return any(n.value == said.value and n.may_be_in(said.unit) for n in self._policy_numbers)
        # People can be counted in a list, and no figure need say how many it holds.
        if said.unit == "person" and said.value <= self._text.count("\n- "):
            return True
        known = self._claims.numbers
        if any(
            number.value == said.value and (not said.unit or number.unit in (said.unit, None))
            for number in known
        ):
            return True
        if said.unit in (None, "money") and any(
            said.value == year for year, month, _ in self._days if not month
        ):
            return True
        alike = [number.value for number in known if number.unit == said.unit][:_MOST_FIGURES]
        if any(said.value in (a + b, abs(a - b)) for a, b in itertools.combinations(alike, 2)):
            return True
        if said.unit not in _DAYS_IN or len(self._whole_days) > _MOST_FIGURES:
            return False
        # The time between two dates, rounded either way; in days, with both ends counted or only one.
        spans = (
            abs((a - b).days) / _DAYS_IN[said.unit] for a, b in itertools.combinations(self._whole_days, 2)
        )
        return any(float(said.value) in (int(span), round(span), round(span, 1), span + 1) for span in spans)

    def _has_name(self, name: str) -> bool:
        words = names.fold(name).split()
        if not name.isascii() and len(words) == 1:
            return words[0] in self._folded
        near = r"\W{1,3}(?:\w+\W{1,3})?".join(map(re.escape, words))
        turned = r"\W{1,3}".join(map(re.escape, reversed(words)))
        if re.search(rf"(?<![a-z])(?:{near}|{turned})(?![a-z])", self._folded):
            return True
        return any("".join(order) in self._pinyin for order in (words, words[::-1]))

    @cached_property
    def _pinyin(self) -> str:
        """Chinese names as an English answer would spell them."""
        if not (hanzi := re.findall(r"[一-鿿]+", self._text)):
            return ""
        # Its tables take some 50 MB, so they are loaded only when needed.
        from pypinyin import lazy_pinyin

        return " ".join("".join(lazy_pinyin(run)) for run in hanzi)
