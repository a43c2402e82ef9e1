"""Phrases that the directory's tools share."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import Field

from sayso import Change, Context
from sayso.hr import Person

Name = Annotated[str, Field(description="Name, id, @mention or 'me'")]
Rows = Iterable[Sequence[object]]


def answer(ctx: Context, dataset: str, *lines: str | None, about: Person | None = None) -> str:
    """The lines, led by any doubt about who was meant, and followed by the age of the data."""
    day = ctx.directory.as_of(dataset)
    age = f"({dataset.capitalize()} data as of {day}.)" if day else f"(No {dataset} file has been imported.)"
    return "\n".join(filter(None, (about.note if about else None, *lines, age)))


def done(changes: list[Change]) -> str:
    lines = (f"{c.label}: {c.after}" + (f" (was {c.before})" if c.before else "") for c in changes)
    return "\n".join(lines)


def count(number: float, unit: str) -> str:
    return f"{number:g} {unit}{'' if number == 1 else 's'}"


def fit(lines: list[str], room: int = 2600) -> list[str]:
    """As many items as leave room in a result for what follows them."""
    kept = []
    for line in lines:
        room -= len(line) + 3
        if room < 0:
            break
        kept.append(f"- {line}")
    return kept


def whole(ctx: Context, name: str, lines: list[str], rows: Rows | None = None, room: int = 2600) -> list[str]:
    """The items that fit. If some do not, all go to the asker as a file: `rows`, or else the lines."""
    kept = fit(lines, room)
    if len(kept) == len(lines):
        return kept
    return [*kept, sent(ctx, name, rows or ([line] for line in lines), len(lines) - len(kept))]


def sent(ctx: Context, name: str, rows: Rows, hidden: int) -> str:
    ctx.attach(f"{name}.csv", rows)
    return f"...and {hidden} more. The whole list has been sent to the asker by DM, as {name}.csv."
