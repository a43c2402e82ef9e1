"""A plan in words, for the person who decides on it. Pay is never printed."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len, set_cell_size

from sayso.packs.hr.importing.plan import Plan, Row

_SHOWN = 10
_MAIN_FIELDS = {"people": ("email", "title", "department", "manager", "hire_date")}
_EXIT_FIELDS = {"end_date", "status", "active", "left"}


def describe(plan: Plan, *, everything: bool = False) -> Iterator[str]:
    most = None if everything else _SHOWN
    table = plan.table
    yield f"Read {table.rows:,} rows ({table.layout.sheet.description}; header on line {table.layout.line})."
    yield from _mapping(plan)
    notes = [*_remarks(plan), *(_note(*note, most) for note in table.notes.items())]
    yield from _section("Notes", notes, len(notes))
    yield from differences(plan, most)
    outcome = "the file wins" if plan.prefer_file else "the approved change stays; --prefer-file drops it"
    conflicts = [
        f"{each.about}: {each.field} was approved as {_value(plan, each.field, each.approved)}, "
        f"but the file has {'another' if each.field == 'salary' else _value(plan, each.field, each.in_file)}"
        for each in plan.conflicts
    ]
    yield from _section(f"Conflicts with approved changes ({outcome})", conflicts, len(conflicts))
    title = "Approved adjustments that the new figures are taken to include"
    yield from _section(title, plan.absorbed, len(plan.absorbed))
    faults = sorted(table.faults.items())
    bad = [f"line {line}: {cause}." for line, cause in faults[: most and 10 * most]]
    yield from _section("Bad rows", bad, len(faults))
    yield ""
    yield f"{len(plan.added):,} to add, {len(plan.changed):,} to change, {plan.unchanged:,} unchanged."
    if plan.missing:
        yield f"Not in this file, and kept as they are: {len(plan.missing):,}."
    if caught_up := Counter(plan.settled.values())["caught_up"]:
        yield f"Approved changes that the file now holds: {caught_up:,}."


def differences(plan: Plan, most: int | None = _SHOWN) -> Iterator[str]:
    added = [_label(plan, row) + _details(plan, row) for row in plan.added[:most]]
    yield from _section("To add", added, len(plan.added))
    changed = [f"{_label(plan, old)}: {_differences(plan, old, new)}" for old, new in plan.changed[:most]]
    fields = Counter(name for old, new in plan.changed for name in new if old[name] != new[name])
    tally = ", ".join(f"{name} {count:,}" for name, count in fields.most_common())
    yield from _section(f"To change ({tally})", changed, len(plan.changed))


def _mapping(plan: Plan) -> Iterator[str]:
    layout = plan.table.layout
    width = max(cell_len(layout.title(name)) for name in layout.columns)
    yield "\nColumns:"
    for name in sorted(layout.columns, key=layout.columns.__getitem__):
        ground = "by --map" if name in layout.told else "by its values" * (name in layout.adopted)
        how = ", ".join(filter(None, (ground, plan.table.formats.get(name))))
        yield f"  {set_cell_size(layout.title(name), width)} -> {name}" + (f" ({how})" if how else "")
    used = set(layout.columns.values())
    if unused := [header for at, header in enumerate(layout.header) if header and at not in used]:
        yield f"  Not stored: {', '.join(unused)}"
    main = _MAIN_FIELDS.get(plan.kind, ())
    if lacking := [name for name in main if not any(found.startswith(name) for found in layout.columns)]:
        yield f'  No column for: {", ".join(lacking)}. If there is one, add --map "COLUMN={lacking[-1]}".'


def _remarks(plan: Plan) -> Iterator[str]:
    layout = plan.table.layout
    yield from layout.remarks
    if guess := layout.sheet.guess:
        texts = (text for row in plan.written for text in row.values() if isinstance(text, str))
        example = next((text.partition("\n")[0] for text in texts if not text.isascii()), None)
        check = f' If "{example}" is garbled, name the right one with --encoding.' if example else ""
        yield f"The encoding is a guess.{check} Beside --yes, it needs --encoding {guess.lower()}."
    if plan.kind == "people" and plan.added and not layout.columns.keys() & _EXIT_FIELDS:
        yield (
            "No column says who has left, so everyone who is added counts as employed. "
            'If one does, add --map "COLUMN=end_date" (or status, active or left).'
        )


def _section(title: str, lines: list[str], total: int) -> Iterator[str]:
    if lines:
        yield f"\n{title}:"
        yield from (f"  {line}" for line in lines)
    if total > len(lines):
        yield f"  and {total - len(lines):,} more; --verbose lists them"


def _note(decision: str, places: list[str], most: int | None) -> str:
    places = list(dict.fromkeys(places))
    shown = places[:most]
    more = f" and {len(places) - len(shown):,} more" if len(places) > len(shown) else ""
    return f"{decision}: {'; '.join(shown)}{more}."


def _label(plan: Plan, row: Row) -> str:
    if plan.kind == "people" and not row["id_made_up"]:
        return f"{row['name']} ({row['id']})"
    if "name" in row:
        return str(row["name"])
    when = f"{row['start_date']} to {row['end_date']}" if plan.kind == "leave" else row["type"]
    return f"{plan.names[row['person_id']]}, {when}"


def _details(plan: Plan, row: Row) -> str:
    worded = {"hire_date": "hired ", "end_date": "last day ", "due_date": "due ", "as_of": "as of "}
    worded["allowance"] = "allowance "
    shown = {
        "people": ("title", "department", "hire_date", "end_date", "work_days", "allowance"),
        "projects": ("owner", "status", "due_date"),
        "leave": ("half", "type", "days", "status"),
        "balances": ("days", "as_of"),
    }[plan.kind]
    if plan.kind == "projects":
        row = row | {"owner": plan.names.get(row["owner"], row["owner"])}
    elif plan.kind == "leave" and row["days"] is not None:
        row = row | {"days": f"{row['days']:g} day{'' if row['days'] == 1 else 's'}"}
    elif plan.kind == "leave" and row["half_start"] and row["start_date"] == row["end_date"]:
        row = row | {"days": "half a day"}
    return "".join(f", {worded.get(name, '')}{row[name]}" for name in shown if row[name] is not None)


def _differences(plan: Plan, old: Row, new: Row) -> str:
    return "; ".join(
        "salary changes"
        if name == "salary"
        else f"{name} {_value(plan, name, old[name])} -> {_value(plan, name, value)}"
        for name, value in new.items()
        if value != old[name] and name != "id_made_up"
    )


def _value(plan: Plan, name: str, value: Any) -> str:
    if value is None:
        return "nothing"
    if name == "salary":
        return "one amount"
    return f'"{plan.names.get(value, value) if name in ("manager_id", "owner") else value}"'.replace(
        "\n", "; "
    )
