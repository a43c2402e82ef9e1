"""From what someone typed to one employee."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Boolean, Select, bindparam, exists, func, literal_column, select

from sayso.domain.errors import Ambiguous, ToolError
from sayso.domain.people import ME, MY_MANAGER
from sayso.domain.phrase import Phrase, verbatim
from sayso.packs.hr import names, overlay, tables
from sayso.packs.hr.records import Person
from sayso.packs.hr.tables import KEY_START, bindings, name_keys
from sayso.packs.hr.view import PEOPLE, Record, View, each_value, to_person

_MENTION = re.compile(r"<@([A-Z0-9]+)(?:\|[^>]*)?>")
_EMAIL = re.compile(r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
# How `Person` prints, which a model may hand back whole after a choice.
_PRINTED_ID = re.compile(r"(?:^|\(|, )id:? (.+?)\)?$", re.IGNORECASE)
# How people tell namesakes apart: "Alex Kim (Design)", "Alex Kim in Sales".
_DESCRIBED = re.compile(r"(.+?)(?: ?[(（]| in | from )(.+)")
_LONGEST = 300
_CHOICES = 8
# Bounds the cost of a common name. Someone whom the limit hides is still found by email or id.
_CANDIDATES = 12

_people = overlay.people.c
# Some systems mark a hire as inactive until their first day, which an import reads as "left".
_STARTED = func.coalesce(_people.hire_date <= overlay.TODAY, _people.standing != "future")
_SEEN = PEOPLE.where(_STARTED | bindparam("sees_hires", type_=Boolean)).limit(_CANDIDATES)
_BY_ID = _SEEN.where(_people.id == bindparam("id"))
_BY_EMAIL = _SEEN.where(_people.email == bindparam("email"))
_BY_SLACK_ID = _SEEN.where(bindings.c.slack_id == bindparam("slack_id"))
_BY_KEY = _SEEN.join(name_keys, name_keys.c.person_id == _people.id).where(
    name_keys.c.key == bindparam("key")
)
_manager_name = each_value(tables.people.c.manager_name).c.value
_UNLINKED = select(_manager_name).where(
    exists().where(_people.manager_name == _manager_name, _people.standing == "active")
)


class NobodyError(Ambiguous):
    """Nobody matches, as opposed to several people. Some may be close."""

    def __init__(self, message: str | Phrase, typed: str = "", close: Sequence[Record] = ()) -> None:
        super().__init__(message, typed, _labels(close))


def find(view: View, text: str, *, exact: bool) -> Person:
    """The one person meant. Someone who has yet to start is nobody, unless the view `sees_hires`."""
    text = text.replace("\0", "").strip()[:_LONGEST]
    rows = _by_handle(view, text)
    if rows is not None:
        return _only(text, rows, exact)
    sure, near = names.searches(text)
    if rows := by_keys(view, sure):
        return _only(text, rows, exact)
    if (described := _DESCRIBED.fullmatch(text)) and (rows := by_keys(view, names.searches(described[1])[0])):
        wanted = names.fold(described[2])
        fitting = [row for row in rows if wanted in map(names.fold, (row.department or "", row.title or ""))]
        if fitting and len(rows) < _CANDIDATES:
            return _only(text, fitting, exact)
        said = '"{text}" could be: {choices} Which one do you mean?'
        raise NobodyError(Phrase(said, text=text, choices=_choice(rows)), text, rows)
    rows = by_keys(view, near)
    # A manager who has no row is still a better match than a typo.
    if not rows and (managers := managers_without_a_row(view, text)):
        raise NobodyError(
            Phrase("{name} is named as a manager, but has no record of their own.", name=managers[0])
        )
    note = None if rows else f'Nobody is named exactly "{text}"; this is the closest match.'
    rows = rows or by_spelling(view, text)
    if rows and not exact:
        return _only(text, rows, exact, note)
    if rows:
        said = 'Nobody is named exactly "{text}". Close: {choices} Who do you mean?'
    elif rows := by_keys(view, [names.PART + word for word in reversed(names.fold(text).split()[-4:])]):
        said = 'Nobody named "{text}" is in the directory. Similar names: {choices}'
    else:
        raise NobodyError(
            Phrase('Nobody matching "{text}" is in the directory. Try a full name or an email.', text=text)
        )
    raise NobodyError(Phrase(said, text=text, choices=_choice(rows)), text, rows)


def named(view: View, name: str) -> list[Record]:
    """Everyone of exactly this name."""
    return by_keys(view, names.searches(name)[0])


def on_a_card(view: View, row: Record) -> Phrase:
    """Their name, with more only where they have a namesake. All of it is compared and audited."""
    person, others = to_person(row), [other for other in named(view, row.name) if other.id != row.id]
    if not others:
        return verbatim(str(person), person.name)
    facts = [person.title, person.department, Phrase("has left") if person.has_left else None]
    return Phrase(
        "{name} ({facts})", name=person.name, facts=[*filter(None, facts), Phrase("id {id}", id=person.id)]
    )


def managers_without_a_row(view: View, text: str) -> list[str]:
    """The spellings of this name under which current employees have a manager who is not linked."""
    sure = names.searches(text)[0]
    return [name for (name,) in view.rows(_UNLINKED) if names.searches(name)[0] == sure]


def own_record(view: View) -> Record:
    row = view.employee(view.user.employee_id)
    if row is None:
        raise ToolError(
            Phrase(
                "{name}'s Slack account is not linked to an employee. HR can mend that: exactly one "
                "current employee in the roster must have the account's email.",
                name=view.user.name,
            )
        )
    return row


def _by_handle(view: View, text: str) -> Sequence[Record] | None:
    """The people behind anything that is not a name; None if the text should be read as one."""
    if rows := view.rows(_BY_ID, id=text):
        return rows
    if (folded := names.fold(text)) in ME:
        return [own_record(view)]
    if folded in MY_MANAGER:
        own = own_record(view)
        if own.manager_id in (None, own.id):
            said = (
                "{name}'s manager, {manager}, has no record."
                if own.manager
                else "{name}'s manager has no record."
            )
            raise ToolError(Phrase(said, name=own.name, manager=own.manager))
        return view.rows(_BY_ID, id=own.manager_id)
    if mentioned := set(_MENTION.findall(text)):
        if len(mentioned) > 1:
            raise ToolError(Phrase("That mentions several people. Name one at a time."))
        # The name beside a mention is no fallback: people choose their own display names.
        return view.rows(_BY_SLACK_ID, slack_id=mentioned.pop())
    if printed := _PRINTED_ID.search(text):
        return view.rows(_BY_ID, id=printed[1]) or None
    if email := _EMAIL.search(text):
        return view.rows(_BY_EMAIL, email=email[0].lower())
    return view.rows(_BY_SLACK_ID, slack_id=text.removeprefix("@")) or None


def by_keys(view: View, keys: list[str]) -> list[Record]:
    found = (row for key in keys for row in view.rows(_BY_KEY, key=key))
    return list({row.id: row for row in found}.values())


def by_spelling(view: View, text: str) -> list[Record]:
    """The people whose name is fewest keystrokes away."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    words = names.fold(text).split()
    if len(words) > 5 or len("".join(words)) < (4 if text.isascii() else 3):
        return []
    limit = 2 if len("".join(words)) > 9 else 1
    # A typo in a first letter changes how the words sort, so each order is tried.
    orders = [words[turn:] + words[:turn] for turn in range(len(words))] + [sorted(words)]
    typed = {" ".join(order) for order in orders} | {"".join(words)}
    length = (func.length(name_keys.c.key) - 1).between(
        len("".join(words)) - limit, len(" ".join(words)) + limit
    )
    index = select(name_keys.c.key).where(length).distinct().execution_options(yield_per=5000)

    def nearest(among: Select[Any], most: int) -> list[Record]:
        by_distance: dict[float, list[str]] = {}
        for keys in view.tx.conn.scalars(among).partitions():
            spellings = [key[1:] for key in keys]
            for form in typed:
                for _, distance, at in extract(form, spellings, scorer=OSA.distance, score_cutoff=most):
                    by_distance.setdefault(distance, []).append(keys[at])
        found = (by_keys(view, closest[:_CANDIDATES]) for _, closest in sorted(by_distance.items()))
        return next(filter(None, found), [])

    # Other scripts, and a second slip, give too many beginnings to try each, so then all names are read.
    if all(map(str.isascii, words)):
        starts = {slip[:4] for form in typed for slip in names.slips(form[:5])}
        rows = nearest(index.where(literal_column(KEY_START).in_(starts)), 1)
        if rows or limit == 1:
            return rows
    return nearest(index, limit)


def _only(text: str, rows: Sequence[Record], exact: bool, note: str | None = None) -> Person:
    if not rows:
        raise NobodyError(
            Phrase('Nobody matching "{text}" is in the directory. Try their full name.', text=text)
        )
    if len(rows) == 1:
        return to_person(rows[0], note)
    staying = [row for row in rows if row.standing != "left"]
    if len(staying) == 1 and not exact and len(rows) < _CANDIDATES:
        others = _choice([row for row in rows if row.standing == "left"])
        return to_person(staying[0], f"{note or ''} Also matching: {others}".strip())
    raise Ambiguous(
        Phrase(
            'Several people match "{text}": {choices} Which one do you mean?',
            text=text,
            choices=_choice(rows),
        ),
        text,
        _labels(rows),
    )


def _labels(rows: Sequence[Record]) -> dict[str, str]:
    """By id, which stands in a label only where nothing else tells two people apart."""
    people = _first_few(rows)
    plain = [
        str(person).replace(f", id {person.id})", ")").removesuffix(f" (id {person.id})") for person in people
    ]
    return {
        p.id: label if plain.count(label) == 1 else str(p) for p, label in zip(people, plain, strict=True)
    }


def _choice(rows: Sequence[Record]) -> str:
    return "; ".join(map(str, _first_few(rows))) + ("; and more." if len(rows) > _CHOICES else ".")


def _first_few(rows: Sequence[Record]) -> list[Person]:
    return sorted(map(to_person, rows), key=lambda one: (one.has_left, one.name, one.id))[:_CHOICES]
