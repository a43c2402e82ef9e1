"""Records: what a tool found, as values that code draws for a person and lists for a model.

A value is text, a number, a date, a `Phrase`, or a list of those. Text is always shown as it is. Labels
and the heads of columns are translated where the language's file has them.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from textwrap import shorten
from typing import Any

from sayso.domain import limits
from sayso.domain.phrase import Phrase, decoded, encoded
from sayso.domain.text import spelled_out

# What drawing adds to a cell or a fact, and to a part.
_AROUND_A_VALUE = 90
_AROUND_A_PART = 250
_SHORT, _LONG = 300, 4_000
_COLUMNS = 12


@dataclass(frozen=True)
class Facts:
    """Facts about one thing, by their labels. Those that are None are left out."""

    title: object
    facts: Mapping[Any, object] = field(default_factory=dict)
    lead: object = None
    """The fact that was asked for. With one, the others are small."""
    link: str | None = None


@dataclass(frozen=True)
class Table:
    """If it is too long to show, the asker also gets all of it as a file."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: object = None
    shown: int = 5
    """How many of its columns a person sees. The file and the model get the rest too."""
    file: str = "list.csv"
    total: int | None = None
    """Sayso sets this where it has had to leave rows out."""


@dataclass(frozen=True)
class Quote:
    text: str
    source: object
    link: str | None = None


@dataclass(frozen=True)
class Note:
    """A small line, such as how old the data is."""

    text: object


@dataclass(frozen=True)
class Button:
    """A next request. It goes through the gate in the name of whoever presses it."""

    label: object
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


Part = str | Phrase | Facts | Table | Quote | Note | Button
"""Text or a phrase is a line of its own."""
_KINDS = {kind.__name__: kind for kind in (Facts, Table, Quote, Note, Button)}


@dataclass(frozen=True, init=False)
class Result:
    """What a tool returns to have it drawn. A part that is None is left out."""

    parts: tuple[Part, ...]
    background: tuple[Part, ...]
    """For the model alone: what a next question may need."""
    roles: tuple[str, ...]
    """Its reader needs these roles, so it goes by DM."""

    def __init__(
        self, *parts: Part | None, background: Iterable[Part | None] = (), roles: Iterable[str] = ()
    ) -> None:
        given = {"parts": parts, "background": background, "roles": roles}
        vars(self).update({name: tuple(filter(None, some)) for name, some in given.items()})

    def to_json(self) -> dict[str, Any]:
        return {name: list(map(_encoded, some)) for name, some in vars(self).items()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Result":
        parts, background = (map(_decoded, data[name]) for name in ("parts", "background"))
        return cls(*parts, background=background, roles=data["roles"])

    @classmethod
    def of_json(cls, value: Any) -> "Result":
        """Any JSON value, laid out by its shape."""
        if _is_rows(value):
            return cls(*_laid_out(value))
        if not isinstance(value, dict):
            return cls(_word(value))
        facts = {_label(key): _flat(each) for key, each in value.items() if not _is_rows(each)}
        tables = (t for key, each in value.items() if _is_rows(each) for t in _laid_out(each, _label(key)))
        return cls(Facts(None, facts) if facts else None, *tables)

    def bounded(self) -> "Result":
        """With no part that is too large for a message, and not too many. It says what it leaves out."""
        parts = [_bounded(part) for part in self.parts[: limits.PARTS]]
        more = Note(Phrase("record.more", count=len(self.parts) - len(parts)))
        background = map(_bounded, self.background[: limits.PARTS])
        return Result(
            *parts, more if len(parts) < len(self.parts) else None, background=background, roles=self.roles
        )

    def pages(self, used: int = 0) -> Iterator["Result"]:
        """Its parts, as many at a time as fit a message. `used` characters of the first are taken."""
        page: list[Part] = []
        for part in self.parts:
            # Slack allows one table in a message.
            has_two = isinstance(part, Table) and any(isinstance(other, Table) for other in page)
            if (
                has_two
                or len(page) == limits.PARTS_OF_A_MESSAGE
                or used + _size(part) > limits.RECORD_CHARACTERS
            ):
                yield Result(*page)
                page, used = [], 0
            page.append(part)
            used += _size(part)
        yield Result(*page)


def _bounded(part: Part) -> Part:
    """A part is bounded when it is stored and again when it is sent, so its counts must survive that."""
    match part:
        case Table():
            rows = [[_clipped(cell) for cell in row[:_COLUMNS]] for row in part.rows[: limits.ROWS_SHOWN]]
            columns = [_clipped(column) for column in part.columns[:_COLUMNS]]
            kept = replace(part, title=_clipped(part.title), columns=columns, rows=rows)
            while rows and _size(kept) > limits.RECORD_CHARACTERS:
                rows.pop()
            is_whole = len(rows) == len(part.rows) and encoded(rows) == encoded(list(map(list, part.rows)))
            return kept if is_whole else replace(kept, total=part.total or len(part.rows))
        case Facts() if _is_more(part.facts.get("…")):
            return part
        case Facts():
            given = {label: value for label, value in part.facts.items() if value not in (None, "", [])}
            facts = {_clipped(label): _clipped(given[label]) for label in list(given)[: limits.PARTS]}
            link = part.link if len(part.link or "") <= _SHORT else None
            some = Facts(_clipped(part.title), facts, _clipped(part.lead), link)
            while facts and _size(some) > limits.RECORD_CHARACTERS - _SHORT:
                facts.popitem()
            if len(facts) < len(given):
                facts["…"] = Phrase("record.more", count=len(given) - len(facts))
            return some
        case Quote():
            link = part.link if len(part.link or "") <= _SHORT else None
            return Quote(_clipped(part.text, _LONG), _clipped(part.source), link)
        case Note():
            return Note(_clipped(part.text, 2 * _SHORT))
        case Button():
            return replace(part, label=_clipped(part.label))
    line: Part = _clipped(part, _LONG)
    return line


def _clipped(value: Any, most: int = _SHORT) -> Any:
    """Text is cut between words, where it has any."""
    if isinstance(value, Phrase):
        return Phrase(value.key, **{name: _clipped(each, most) for name, each in value.values.items()})
    if isinstance(value, list | tuple):
        if len(value) == _COLUMNS + 1 and _is_more(value[-1]):
            return value
        more = [Phrase("record.more", count=len(value) - _COLUMNS)] * (len(value) > _COLUMNS)
        return [*(_clipped(each, most // 2) for each in value[:_COLUMNS]), *more]
    if not isinstance(value, str) or len(text := spelled_out(value)) <= most:
        return value
    return (
        cut if len(cut := shorten(text[: most + 1], most, placeholder="…")) > most // 2 else text[:most] + "…"
    )


def _is_more(value: object) -> bool:
    return isinstance(value, Phrase) and value.key == "record.more"


def _size(part: Part) -> int:
    """At least what it takes to draw."""
    if isinstance(part, Table):
        part = replace(part, rows=[row[: part.shown] for row in part.rows])
        values = sum(map(len, part.rows)) + len(part.columns)
        values //= 2
    else:
        values = len(part.facts) if isinstance(part, Facts) else 0
    text = spelled_out(json.dumps(_encoded(part), ensure_ascii=False))
    return len(text) + values * _AROUND_A_VALUE + _AROUND_A_PART


def _encoded(part: Part) -> Any:
    if isinstance(part, str | Phrase):
        return encoded(part)
    fields = vars(part).copy()
    if isinstance(part, Facts):
        fields["facts"] = list(part.facts.items())
    if isinstance(part, Button):
        fields["arguments"] = json.dumps(part.arguments, default=str, ensure_ascii=False)
    return {"part": type(part).__name__} | {name: encoded(value) for name, value in fields.items()}


def _decoded(data: Any) -> Any:
    if not isinstance(data, dict) or "part" not in data:
        return decoded(data)
    fields = {name: decoded(value) for name, value in data.items() if name != "part"}
    if "facts" in fields:
        fields["facts"] = dict(fields["facts"])
    if "arguments" in fields:
        fields["arguments"] = json.loads(fields["arguments"])
    return _KINDS[data["part"]](**fields)


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) and row for row in value)


def _laid_out(rows: list[dict[str, Any]], title: str | None = None) -> Sequence[Part]:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if len(keys) > _COLUMNS:
        return [Facts(title, {_label(key): _flat(each) for key, each in row.items()}) for row in rows]
    cells = [[_flat(row.get(key)) for key in keys] for row in rows]
    return [Table(list(map(_label, keys)), cells, title, _COLUMNS)]


def _flat(value: Any) -> Any:
    if isinstance(value, dict):
        return ", ".join(f"{key.replace('_', ' ')} {_word(each)}" for key, each in value.items())
    return "; ".join(map(_word, value)) if isinstance(value, list) else value


def _word(value: Any) -> str:
    return (
        ("yes" if value else "no")
        if isinstance(value, bool)
        else "none"
        if value is None
        else str(_flat(value))
    )


def _label(key: str) -> str:
    return key[:1].upper() + key[1:].replace("_", " ")
