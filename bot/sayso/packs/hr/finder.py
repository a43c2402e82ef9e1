"""The people, teams, places, titles, projects and types of leave that a message names."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from sayso.domain.errors import ToolError
from sayso.domain.text import stems
from sayso.domain.things import Thing, apart
from sayso.packs.hr import countries, names, overlay, projects
from sayso.packs.hr.leave import leave_types
from sayso.packs.hr.people import matching, roster
from sayso.packs.hr.records import Project
from sayso.packs.hr.tables import name_keys
from sayso.packs.hr.view import PEOPLE, Record, View, reports_to, to_person

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
_HANDLE = re.compile(r"<@[UW]\w+>|[A-Za-z0-9._+'-]{1,64}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+")
_OF = r"(?:['’]?s | ?的)?"
_BOSS = r"(?:(?:line |direct )?(?:manager|boss|supervisor|mgr)|经理|老板|直属上级|上级|主管|领导)"
_OWN = re.compile(
    rf"\b(?:my|our)(?= (?:own )?{_BOSS}| team| dep| office| reports| direct)|(?<=to )me\b"
    rf"|我们?(?=的?(?:{_BOSS}|团队|组|部门|下属|手下))",
    re.I,
)
# The words after a thing or before it, by which a message leads from that to another.
_LEADS = {
    "manager": (re.compile(rf"{_OF} ?(?:own )?{_BOSS}", re.I), re.compile(rf"(?:the )?{_BOSS} of $", re.I)),
    "owner": (
        re.compile(rf"(?: project| ?项目)?{_OF} ?(?:owner|负责人)(?=['’]?s\b|的| ?(?!是谁|\W*$))", re.I),
        re.compile(
            r"(?:the )?(?:owner of|(?:person who|person that|whoever) (?:owns|runs|ran|leads)"
            r"|person (?:running|leading)) (?:the )?$",
            re.I,
        ),
    ),
    "place": (
        re.compile(rf"{_OF} ?(?:office|办公室)(?= |的|$)(?! is|在)", re.I),
        re.compile(r"same office as $", re.I),
    ),
    "team": (
        re.compile(rf"{_OF} ?(?:team|department|dept|团队|组|部门)", re.I),
        re.compile(r"same team as $", re.I),
    ),
}
_WHO = re.compile(r".*\bwho(?:['’]?s| is)? \|(?: is| again)?\W*|\W*\|(?:是谁|是哪位)?\w?\W*", re.IGNORECASE)
_ALSO = {
    **{"engineering": "eng 工程 研发 技术部", "design": "设计", "sales": "销售", "operations": "ops 运营"},
    **{"people": "hr 人事 人力", "human resources": "hr 人事 人力", "finance": "财务", "marketing": "市场"},
    **{
        "london": "伦敦",
        "new york": "nyc ny 纽约",
        "shanghai": "上海",
        "beijing": "北京",
        "shenzhen": "深圳",
    },
    **{"engineer": "工程师 dev developer", "designer": "设计师", "finance manager": "财务经理"},
    **{"chief executive": "ceo 首席执行官", "chief executive officer": "ceo 首席执行官"},
}
# Names that are words too count only where they are written as names.
_ALSO_WORDS = set(
    stems("will may mark bill grant april june august hope page long young best case sue art an do he")
)
# A team of such a name is meant only with a word such as "team" beside it.
_VAGUE = {
    "people",
    "hr",
    "人事",
    "人力",
    "it",
    "support",
    "product",
    "legal",
    "general",
    "office",
    "leadership",
}
_AS_A_TEAM = re.compile(r"\b(?:in|of|from|the) $|^ ?(?:team|dept|department|folks|部|团队|组)", re.IGNORECASE)
_MOST_WORDS = 5


class _Run(NamedTuple):
    """Some words of the message that stand together."""

    folded: str
    start: int
    end: int


def find(view: View, text: str, ordinary: Container[str]) -> list[Thing]:
    """A doubtful match is not sure, and holds the words as they were typed, so that a tool will ask."""
    runs = list(_runs(text))
    groups = [
        thing for field in ("department", "location", "title") for thing in _groups(view, text, runs, field)
    ]
    every_project = projects.search(view, None)
    named = [*_projects(every_project, runs), *groups]
    found = apart([*_people(view, text, runs, ordinary, groups), *named])
    if not any(thing.kind == "person" for thing in found):
        found = apart([*found, *_misspelt(view, text, runs, ordinary)])
    led = [_followed(view, text, thing) for thing in found]
    if not any(one.kind == "project" for thing in led for one in thing.readings()):
        led += _described(every_project, text, led, ordinary)
    return apart([*led, *(Thing("leave type", *said) for said in leave_types.named_in(view, text))])


def _runs(text: str) -> Iterator[_Run]:
    words = list(_WORD.finditer(text))
    for at, first in enumerate(words):
        for last in words[at : at + _MOST_WORDS]:
            folded = names.fold(text[first.start() : last.end()])
            yield _Run(folded, first.start(), last.end())
            # A possessive without its apostrophe, or a plural.
            if len(last[0]) > 3 and last[0].endswith("s"):
                yield _Run(folded[:-1], first.start(), last.end() - 1)


def _people(
    view: View, text: str, runs: list[_Run], ordinary: Container[str], groups: list[Thing]
) -> Iterator[Thing]:
    for handle in _HANDLE.finditer(text):
        with suppress(ToolError):
            yield Thing("person", _value(view, matching.find(view, handle[0], exact=True).id), *handle.span())
    for own in _OWN.finditer(text) if view.user.employee_id else ():
        yield Thing("person", "me", *own.span())
    keys = {run: [key for some in names.searches(run.folded) for key in some] for run in runs}
    known = select(name_keys.c.key).where(
        name_keys.c.key.in_({key for some in keys.values() for key in some})
    )
    held = set(view.tx.conn.scalars(known.distinct()))
    for run, some in keys.items():
        # Three words or more would match by their first and last, whatever stood between.
        some = [key for key in some[: 1 if run.folded.count(" ") > 1 else None] if key in held]
        if not some or (" " not in run.folded and _is_a_word(text, run, ordinary)):
            continue
        rows = matching.by_keys(view, some[:1] if some[0].startswith(names.FULL) else some)
        rows = [row for row in rows if row.standing != "left"] or rows
        told = [(row, group) for row in rows for group in groups if _is_in(row, group)] if rows[1:] else []
        if len({row.id for row, _ in told}) == 1:
            row, group = told[0]
            yield Thing("person", _value(view, row.id), min(run.start, group.start), max(run.end, group.end))
        elif rows:
            value = text[run.start : run.end] if rows[1:] else _value(view, rows[0].id)
            yield Thing("person", value, run.start, run.end)


def _is_a_word(text: str, run: _Run, ordinary: Container[str]) -> bool:
    if not run.folded.isascii():
        return len(run.folded) < 2
    if not all(stem in ordinary or stem in _ALSO_WORDS for stem in stems(run.folded)):
        return False
    is_capital = text[run.start].isupper() and re.search(r"[\w,] $", text[: run.start])
    return not (
        is_capital or (re.match(r"['’]s\b", text[run.end :]) and set(stems(run.folded)) & _ALSO_WORDS)
    )


def _is_in(row: Record, group: Thing) -> bool:
    held = names.fold(
        getattr(row, {"team": "department", "place": "location"}.get(group.named.kind, "title")) or ""
    )
    return names.fold(group.named.value) in held


def _value(view: View, person_id: str) -> str:
    """Their name, with enough to tell them from a namesake."""
    row = view.employee(person_id)
    assert row
    return str(to_person(row) if len(matching.named(view, row.name)) > 1 else row.name)


def _misspelt(view: View, text: str, runs: list[_Run], ordinary: Container[str]) -> Iterator[Thing]:
    words = [
        run for run in runs if re.fullmatch("[a-z]{4,}", run.folded) and not _is_a_word(text, run, ordinary)
    ]
    # Each costs a search, so those that are written as names go first.
    for run in sorted(words, key=lambda run: text[run.start].islower())[:3]:
        if any(
            run.folded[0] in (part[0] for part in names.fold(row.name).split())
            for row in matching.by_spelling(view, run.folded)
        ):
            yield Thing("person", text[run.start : run.end], run.start, run.end, is_sure=False)


def _groups(view: View, text: str, runs: list[_Run], field: str) -> Iterator[Thing]:
    values = roster.values_of(view, field)
    known = {also: value for value in values for also in _ALSO.get(names.fold(value), "").split()}
    if field == "title":
        # "Designers" are all who have that word last in their title.
        last = {names.fold(value).rpartition(" ")[2] for value in values if " of " not in value}
        known |= {also: word for word in last for also in _ALSO.get(word, "").split()}
        known |= {word: word for word in last if not re.fullmatch(f"{_BOSS}|lead|head|executive|", word)}
        # So is "finance", where only the Finance Manager has it.
        words = (word for value in values for word in names.fold(value).split()[:-1] if len(word) > 5)
        known |= {word: word for word in words if word not in ("senior", "junior", "people", "account")}
        for first, _, rest in (names.fold(value).partition(" ") for value in values):
            known |= {f"{also} {rest}": f"{first} {rest}" for also in _ALSO.get(first, "").split() if rest}
    if field == "location":
        known |= {name: one for one in roster.values_of(view, "country") for name in countries.spellings(one)}
    known |= {names.fold(value): value for value in values}
    kind = {"department": "team", "location": "place", "title": "title"}[field]
    for run in runs:
        if run.folded not in known:
            continue
        is_beside = _AS_A_TEAM.search(text[: run.start]) or _AS_A_TEAM.match(text[run.end :])
        if run.folded not in _VAGUE or (is_beside and "ask" not in text.lower()):
            thing = Thing(kind, known[run.folded], run.start, run.end)
            spelled = [value for value in values if names.fold(value) == names.fold(thing.value)]
            is_one = field == "title" and spelled and not text[run.end :].startswith("s")
            holders = _active(view, roster.one_of("title", spelled)) if is_one else []
            yield (
                replace(thing, kind="person", value=_value(view, holders[0].id), via=thing)
                if len(holders) == 1
                else thing
            )


def _active(view: View, condition: ColumnElement[bool]) -> list[Record]:
    return list(view.rows(PEOPLE.where(overlay.people.c.standing == "active", condition).limit(2)))


def _projects(every_project: list[Project], runs: list[_Run]) -> Iterator[Thing]:
    known = {projects.bare(project.name): project.name for project in every_project}
    for run in runs:
        if run.folded in known:
            yield Thing("project", known[run.folded], run.start, run.end)
        elif re.fullmatch("[a-z]{5,}", run.folded):
            close = [name for bare, name in known.items() if names.is_a_typo(run.folded, bare)]
            yield from (Thing("project", name, run.start, run.end, is_sure=False) for name in close[:1])


def _described(
    every_project: list[Project], text: str, found: list[Thing], ordinary: Container[str]
) -> list[Thing]:
    """A project by what it is about, or by whose it is."""
    said, is_asked_for = set(stems(text)), bool(re.search("project|项目", text, re.IGNORECASE))
    people = {thing.value for thing in found if thing.kind == "person"}
    fits: dict[str, int] = {}
    for project in every_project:
        shared = said.intersection(stems(project.summary or ""))
        telling = [stem for stem in shared if len(stem) > (3 if stem.isascii() else 1)]
        rare = sum(is_asked_for or stem not in ordinary for stem in telling)
        fits[project.name] = rare + 2 * (is_asked_for and project.owner in people)
    best = [name for name, fit in fits.items() if fit and fit == max(fits.values())]
    return [Thing("project", best[0], 0, 0, is_sure=False)] if len(best) == 1 else []


def _followed(view: View, text: str, thing: Thing) -> Thing:
    """What "the manager of" and the like make of a thing, as often as the message says so."""
    for lead, (after, before) in _LEADS.items():
        behind, ahead = after.match(text, thing.end), before.search(text[: thing.start])
        # Where the manager is all that is asked for, the record of the one who is named says it best.
        span = (thing.start, behind.end()) if behind else (ahead.start() if ahead else 0, thing.end)
        is_all = lead == "manager" and _WHO.fullmatch(f"{text[: span[0]]}|{text[span[1] :]}")
        if (behind or ahead) and not is_all and thing.kind == ("project" if lead == "owner" else "person"):
            with suppress(ToolError):
                kind, value = _led_to(view, lead, thing.value)
                if value:
                    return _followed(view, text, Thing(kind, value, *span, thing.is_sure, thing))
    return thing


def _led_to(view: View, lead: str, value: str) -> tuple[str, str | None]:
    if lead == "owner":
        owner = projects.search(view, value)[0].owner_id
        return "person", owner and _value(view, matching.find(view, owner, exact=True).id)
    row = view.employee(matching.find(view, value, exact=True).id)
    assert row
    if lead == "place":
        return "place", row.location
    if lead == "team":
        # A manager's team is those who report to them.
        return "team", None if _active(view, reports_to(row.id)) else row.department
    manager = view.manager(row)
    return "person", _value(view, manager.id) if manager else None
