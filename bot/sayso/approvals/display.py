"""A call's arguments and changes as plain text: all of them, with nothing hidden."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sayso.domain.characters import spelled_out
from sayso.domain.records import Snapshot

# Sized to Slack: a section holds 3,000 characters, and a message about 13,000 in 50 blocks.
_PIECE = 2_800
_PAGE_CHARACTERS = 7_000
_PAGE_LINES = 14
_LABEL = 150


@dataclass(frozen=True)
class Line:
    """One label and its value, safe to show as they are."""

    label: str
    text: str
    is_change: bool = False
    is_given: bool = True
    """False for an argument that was left out, and so has its default."""


def lines(snapshot: Snapshot) -> list[Line]:
    """Every argument, then every change, with long ones in several pieces."""
    whole = []
    # Apart from the rest, since "(none)" beside an owner would read as removing the owner.
    omitted = [
        name
        for name, value in snapshot.arguments.items()
        if value is None and name not in snapshot.raw_arguments
    ]
    for name, value in snapshot.arguments.items():
        if name in omitted:
            continue
        subject = snapshot.subject if name == _subject_argument(snapshot) else None
        text = show(f"{subject.name} ({subject.id})" if subject else value)
        whole.append(
            Line(show(name.replace("_", " ").capitalize()), text, is_given=name in snapshot.raw_arguments)
        )
    if omitted:
        whole.append(Line("Not given", show(", ".join(omitted).replace("_", " ")), is_given=False))
    for label, before, after in snapshot.changes:
        text = show(after) if before is None else f"{show(before)} → {show(after)}"
        whole.append(Line(show(label), text, is_change=True))
    whole += [Line(show(label), show(text), is_change=True) for label, text in snapshot.remarks]
    return [piece for line in whole for piece in _pieces(line)]


def for_approvers(snapshot: Snapshot) -> list[Line]:
    return [Line(show(label), show(text)) for label, text in snapshot.for_approvers]


def pages(snapshot: Snapshot) -> list[list[Line]]:
    """The last page goes on the card, and any others in messages before it."""
    result: list[list[Line]] = [[]]
    for line in lines(snapshot):
        page = result[-1]
        if page and (len(page) == _PAGE_LINES or size([*page, line]) > _PAGE_CHARACTERS):
            result.append([])
        result[-1].append(line)
    return result


def as_item(snapshot: Snapshot, *, is_for_approver: bool, term: Callable[[str], str] = str) -> str:
    """All of it, among the other items of a batch. A value's own line breaks must not start a line."""
    shown = [*lines(snapshot), *(for_approvers(snapshot) if is_for_approver else [])]
    return "\n".join(f"{term(line.label)}: {line.text}".replace("\n", " ⏎ ") for line in shown) or "(none)"


def in_one_line(snapshot: Snapshot, room: int) -> str:
    """What was given and what would change, for telling one request from another. It may be cut."""
    text = "; ".join(f"{line.label}: {line.text}" for line in lines(snapshot) if line.is_given)
    return " ".join((text if len(text) <= room else text[:room] + "…").split())


def arguments_in_one_line(snapshot: Snapshot, room: int) -> str:
    """Without the preview, which may hold what the requester did not know, or may no longer know."""
    return in_one_line(replace(snapshot, changes=[], remarks=[]), room)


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
    return spelled_out(text)


def _subject_argument(snapshot: Snapshot) -> str | None:
    if snapshot.subject is None or snapshot.subject_argument or snapshot.subject.id == snapshot.subject.name:
        return snapshot.subject_argument
    # An older row does not say. The subject's argument holds their id, which settles it if no other does.
    holders = [name for name, value in snapshot.arguments.items() if value == snapshot.subject.id]
    return holders[0] if len(holders) == 1 else None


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
            line.is_given,
        )
        for number, start in enumerate(starts, 1)
    ]
