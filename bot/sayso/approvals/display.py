"""A call's arguments and changes as plain text: all of them, with nothing hidden."""

import json
import unicodedata
from dataclasses import dataclass
from typing import Any

from sayso.domain.records import Terms

# Sized to Slack: a section holds 3,000 characters, and a message about 13,000 in 50 blocks.
_PIECE = 2_800
_PAGE_CHARACTERS = 7_000
_PAGE_LINES = 14
_LABEL = 150


@dataclass(frozen=True)
class Line:
    label: str
    text: str
    is_change: bool = False


def lines(terms: Terms) -> list[Line]:
    """Every argument, then every change, with long ones in several pieces."""
    whole = []
    # Apart from the rest, since "(none)" beside an owner would read as removing the owner.
    omitted = [name for name, value in terms.arguments.items() if value is None and name not in terms.given]
    for name, value in terms.arguments.items():
        if name in omitted:
            continue
        subject = terms.subject if terms.subject and terms.subject.id == value else None
        text = show(f"{subject.name} ({subject.id})" if subject else value)
        whole.append(Line(show(name.replace("_", " ").capitalize()), text))
    if omitted:
        whole.append(Line("Not given", show(", ".join(omitted).replace("_", " "))))
    for label, before, after in terms.changes:
        text = show(after) if before is None else f"{show(before)} → {show(after)}"
        whole.append(Line(show(label), text, is_change=True))
    return [piece for line in whole for piece in _pieces(line)]


def pages(terms: Terms) -> list[list[Line]]:
    """The last page goes on the card, and any others in messages before it."""
    result: list[list[Line]] = [[]]
    for line in lines(terms):
        page = result[-1]
        if page and (len(page) == _PAGE_LINES or size([*page, line]) > _PAGE_CHARACTERS):
            result.append([])
        result[-1].append(line)
    return result


def size(some: list[Line]) -> int:
    # As JSON, in which quotes and line breaks count double.
    return sum(len(json.dumps(line.label + line.text, ensure_ascii=False)) for line in some)


def show(value: Any) -> str:
    if value is None:
        return "(none)"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    is_text = isinstance(value, str) and value.strip() == value != ""
    # Quotes show up an empty or padded string.
    text = value if is_text else json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else "".join(map(_visible, text))


def _visible(character: str) -> str:
    # Invisible and direction-changing characters could make the card read differently from what runs.
    if character not in "\n\t" and unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp"):
        return character.encode("unicode_escape").decode()
    return character


def _pieces(line: Line) -> list[Line]:
    label, text = line.label, line.text
    if len(label) > _LABEL:
        label, text = label[: _LABEL - 1] + "…", f"{label}: {text}"
    starts = range(0, len(text), _PIECE)
    return [
        Line(
            label if len(starts) == 1 else f"{label} ({number} of {len(starts)})",
            text[start : start + _PIECE],
            line.is_change,
        )
        for number, start in enumerate(starts, 1)
    ]
