"""What may stand in a built-in tool's slots. Without this, "set my alarm to 7" would change a project."""

import re
from collections.abc import Iterable

from sayso.demo import company
from sayso.demo.matcher import slots

STATUSES = ("On track", "At risk", "Off track", "Blocked", "On hold", "Paused", "Cancelled", "Done")
_LEAVE_TYPES = ("Annual", "Sick", "Volunteering", "Parental", "Unpaid", "年假", "病假")
_LISTS: dict[str, Iterable[str]] = {
    "status": (*STATUSES, "正常", "有风险", "已完成", "完成", "暂停"),
    "leave_type": _LEAVE_TYPES,
    "department": {person.department for person in company.PEOPLE},
    "location": {person.location for person in company.PEOPLE},
}
_PEOPLE = {
    name.casefold()
    for person in company.PEOPLE
    for name in (person.name, person.nickname, *person.name.split())
} - {""} | {"i", "me", "myself", "my manager", "my boss", "nobody", "我"}
_NOT_PEOPLE = {name.casefold() for names in (company.PROJECTS, *_LISTS.values()) for name in names}
# Someone who was hired or imported during the demo is in no list here.
_NAME = re.compile(r"[A-Z][\w.-]+(?: [A-Z][\w.'-]+){0,2}|[一-鿿]{2,3}|<@\w+>|\S+@\S+")
_MORE_THAN_A_TITLE = re.compile(r"[\d,;]|\b(on|from|and|starting|effective|next|tomorrow|with)\b", re.I)


def read(slot: str, words: str, *, is_change: bool) -> str:
    """The words as the company spells them. Raises `ValueError` if they cannot be meant for this slot."""
    if slot in _LISTS:
        return _one_of(words, _LISTS[slot])
    if slot == "project_name":
        return " and ".join(_project(each, is_change) for each in slots.split_list(words))
    if slot in ("employee_name", "manager", "owner", "to") and not all(
        map(_is_person, slots.split_list(words))
    ):
        raise ValueError(words)
    if slot == "title" and is_change and _MORE_THAN_A_TITLE.search(words):
        raise ValueError(words)
    if slot == "channel" and not re.fullmatch(r"#?[\w-]+|<#[^<>]+>", words):
        raise ValueError(words)
    return words


def _one_of(words: str, names: Iterable[str]) -> str:
    for name in names:
        if name.casefold() == words.casefold().replace("-", " "):
            return name
    raise ValueError(words)


def _project(words: str, is_change: bool) -> str:
    words = re.sub(r"^(the )?(project )?|( project|项目)$", "", words, flags=re.IGNORECASE)
    if not is_change and re.fullmatch(r"[A-Z]\w+", words) and words.casefold() not in _PEOPLE:
        return words
    return _one_of(words, company.PROJECTS)


def _is_person(words: str) -> bool:
    name = re.sub(r" \([^()]+\)$", "", words)
    return name.casefold() in _PEOPLE or (bool(_NAME.fullmatch(name)) and name.casefold() not in _NOT_PEOPLE)
