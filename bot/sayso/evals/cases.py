"""The case file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from sayso.config import explain, read_toml
from sayso.domain import limits
from sayso.domain.errors import SetupError
from sayso.toolkit.loader import Toolbox

ANY_READ = "*"


def pattern(text: str) -> re.Pattern[str] | None:
    """The regular expression in a text that is written /like this/."""
    is_pattern = len(text) > 2 and text[0] == text[-1] == "/"
    return re.compile(text[1:-1], re.IGNORECASE) if is_pattern else None


def _check_pattern(value: Any) -> Any:
    try:
        if isinstance(value, str):
            pattern(value)
    except re.error as error:
        raise ValueError(f"{value} is not a regular expression: {error}") from None
    return value.isoformat() if isinstance(value, date) else value


_Text = Annotated[str, Field(pattern=r"\S")]
_Fact = Annotated[_Text, AfterValidator(_check_pattern)]
_Email = Annotated[str, Field(pattern=r"^[^@\s]+@[^@\s]+$"), AfterValidator(str.lower)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Expected(_Section):
    tool: Annotated[
        list[str],
        BeforeValidator(lambda name: [name] if isinstance(name, str) else name),
        Field(min_length=1),
    ]
    """Any one of these."""
    arguments: dict[str, Annotated[Any, AfterValidator(_check_pattern)]] | None = None


class Case(_Section):
    id: _Text
    request: Annotated[_Text, Field(max_length=limits.REQUEST_CHARACTERS)]
    calls: list[Expected]
    earlier: list[_Text] = []
    """Sent first in the same thread, and answered."""
    asker: _Email | None = None
    kind: _Text | None = None
    split: _Text | None = None
    may_call: list[str] = []
    waits: bool = False
    facts: list[_Fact] = []
    never: list[_Fact] = []


class CaseFile(_Section):
    sample: bool = False
    today: date | None = None
    roles: dict[str, list[_Email]] = {}
    channels: list[Annotated[str, Field(pattern=r"^#?[\w-]+$")]] = []
    case: Annotated[list[Case], Field(min_length=1)]


def load(path: Path) -> CaseFile:
    data = read_toml(path)
    try:
        file = CaseFile.model_validate(data)
    except ValidationError as error:
        raise mend(path, [_describe(fault, data) for fault in error.errors()]) from None
    ids = Counter(case.id for case in file.case)
    faults = [f"case {id_}: {count} cases have this id." for id_, count in ids.items() if count > 1]
    for case in file.case:
        if case.waits and (case.facts or case.never or not case.calls):
            faults.append(f"case {case.id}: one that waits needs calls, and has no answer to hold facts.")
    if faults:
        raise mend(path, faults)
    return file


def tool_faults(case: Case, toolbox: Toolbox) -> Iterator[str]:
    """What a case expects that no model could do."""
    for name in (*(name for expected in case.calls for name in expected.tool), *case.may_call):
        if name != ANY_READ and toolbox.get(name) is None:
            why = "its server is not answering" if toolbox.is_down(name) else "`sayso tools` lists them"
            yield f"case {case.id}: there is no tool {name}; {why}."
    for expected in case.calls:
        for tool in filter(None, map(toolbox.get, expected.tool)):
            known = tool.schema.get("properties", {})
            for name in (expected.arguments or {}).keys() - known.keys():
                yield f"case {case.id}: {tool.name} has no argument {name}, only: {', '.join(known)}."


def mend(path: Path, faults: list[str]) -> SetupError:
    return SetupError(f"Mend {path}:\n" + "\n".join(f"  - {fault}" for fault in faults))


def _describe(fault: Mapping[str, Any], data: dict[str, Any]) -> str:
    place, where = list(fault["loc"]), ""
    if place[0] == "case" and len(place) > 1:
        case = data["case"][place[1]]
        name = case.get("id") if isinstance(case, dict) else None
        place, where = place[2:], f"case {name or f'number {place[1] + 1}'}"
    key = ".".join(part for part in place if isinstance(part, str))
    known = (Expected if "." in key else Case if where else CaseFile).model_fields
    hints = {"calls": " Write calls = [] to expect none.", "case": " Begin each case with [[case]]."}
    said = {
        "extra_forbidden": f"unknown key. Known: {', '.join(known)}.",
        "missing": f"missing.{hints.get(key, '')}",
        "string_pattern_mismatch": f"{fault['input']!r} is not {_WANTED.get(key.split('.')[0], 'text')}.",
        "model_type": 'write a table, such as { tool = "get_person" }.' if key else "write a table.",
    }.get(fault["type"], f"{explain(fault)}.")
    return f"{', '.join(filter(None, (where, key)))}: {said}"


_WANTED = {"asker": "an email", "roles": "an email", "channels": "a channel's name"}
