"""The policy file, and the rule that it leaves in force for each tool."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sayso.config import Duration, Member, Settings, explain, read_text
from sayso.domain.errors import SetupError
from sayso.domain.moves import Timing
from sayso.toolkit.base import Risk, Tool
from sayso.toolkit.loader import Toolbox
from sayso.toolkit.mcp.section import McpServer

RELATIONS = ("requester", "manager")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Escalation(_Section):
    after: Duration
    to: str


class _ToolSection(_Section):
    enabled: bool | None = None
    risk: Risk | None = None
    allow: str | None = None
    approvers: str | None = None
    quorum: Annotated[int, Field(ge=1)] | None = None
    private: bool | None = None
    self_approval: bool | None = None
    timeout: Duration | None = None
    expires: Duration | None = None
    remind: Duration | None = None
    escalate: Escalation | None = None


class _File(_Section):
    roles: dict[str, list[Member]] = {}
    tools: dict[str, _ToolSection] = {}
    mcp: dict[str, McpServer] = {}


@dataclass(frozen=True)
class Rule:
    """What is in force for one tool."""

    risk: Risk | Literal["varies"]
    allow: str | None
    approvers: str
    quorum: int
    private: bool
    enabled: bool = True
    self_approval: bool = False
    timeout: float = 60
    expires: float = 3 * 86400
    remind: float | None = None
    escalate: Escalation | None = None

    @property
    def timing(self) -> Timing:
        return Timing(self.expires, self.remind, self.escalate.after if self.escalate else None)


class Policy:
    """The roles, and what the operator has said about tools."""

    def __init__(self, file: _File, approvers: Iterable[str]) -> None:
        self.roles = {"approvers": [], **file.roles}
        self.roles["approvers"] = list(dict.fromkeys([*approvers, *self.roles["approvers"]]))
        self.mcp = file.mcp
        self._rules: WeakKeyDictionary[Tool, Rule] = WeakKeyDictionary()
        self.overruled = list(file.tools)
        self._overrides = {
            name: {key: value for key, value in section if value is not None}
            for name, section in file.tools.items()
        }

    def rule(self, tool: Tool) -> Rule:
        """The author's options, as overruled by the operator."""
        return self._rules.get(tool) or self._rules.setdefault(tool, self._work_out(tool))

    def makes_private(self, name: str) -> bool:
        return bool(self._overrides.get(name, {}).get("private"))

    def _work_out(self, tool: Tool) -> Rule:
        fields: dict[str, Any] = {
            key: getattr(tool, key) for key in ("allow", "approvers", "quorum", "private")
        }
        fields |= {"risk": tool.risk, **self._overrides.get(tool.name, {})}
        if fields["risk"] == "read":
            fields["risk"] = tool.risk
        return Rule(**fields)


def load_policy(settings: Settings, toolbox: Toolbox) -> Policy:
    path = settings.sayso_config or Path("sayso.toml")
    if settings.sayso_config and not path.exists():
        raise SetupError(f"SAYSO_CONFIG names {path}, which does not exist. Create it, or unset the setting.")
    try:
        data = tomllib.loads(read_text(path) if path.exists() else "")
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from None
    try:
        file = _File.model_validate(data)
    except ValidationError as error:
        faults = [_describe(fault) for fault in error.errors()]
    else:
        policy = Policy(file, settings.sayso_approvers)
        faults = [*_name_faults(file), *_tool_faults(file, policy, toolbox)]
    if faults:
        raise SetupError(f"Mend {path}:\n" + "\n".join(f"  - {fault}" for fault in faults))
    return policy


def _describe(fault: Mapping[str, Any]) -> str:
    place = [str(part) for part in fault["loc"] if not isinstance(part, int)]
    if fault["type"] != "extra_forbidden":
        return f"{'.'.join(place)}: {explain(fault)}."
    section = _File if len(place) == 1 else McpServer if place[0] == "mcp" else _ToolSection
    known = (Escalation if len(place) == 4 else section).model_fields
    return f"{'.'.join(place)}: unknown key. {_suggest(place[-1], known)}"


def _suggest(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"Did you mean {close[0]}?" if close else f"Known: {', '.join(sorted(known))}."


def _name_faults(file: _File) -> Iterator[str]:
    for role in file.roles:
        if role in RELATIONS:
            yield f"roles.{role}: {role} has a meaning of its own. Choose another name."
        elif not re.fullmatch(r"\w[\w-]{0,63}", role):
            yield f"roles.{role}: a role's name is up to 64 letters, digits, - and _."
    for server in file.mcp:
        if not re.fullmatch(r"[a-zA-Z0-9-]+(_[a-zA-Z0-9-]+)*", server):
            yield f"mcp.{server}: a server's name is ASCII letters, digits, - and single underscores."


def _tool_faults(file: _File, policy: Policy, toolbox: Toolbox) -> Iterator[str]:
    for name, section in file.tools.items():
        tool = toolbox.get(name)
        # A server's tools are not known until it answers, and one that is down must not stop the start.
        server, _, remote = name.partition("__")
        if tool is None and not (remote and server in file.mcp):
            yield f"tools.{name}: unknown tool. {_suggest(name, [tool.name for tool in toolbox.all()])}"
            continue
        is_read = tool.risk == "read" if tool else remote in file.mcp[server].read
        if section.risk == "read" and not is_read:
            yield f'tools.{name}.risk: a change cannot be made a read. Use "low" to waive approval.'
        named = {
            "allow": section.allow,
            "approvers": None if section.approvers in RELATIONS else section.approvers,
            "escalate.to": section.escalate.to if section.escalate else None,
        }
        for key, role in named.items():
            if role is not None and role not in policy.roles:
                hint = _suggest(role, policy.roles)
                yield f"tools.{name}.{key}: unknown role {role!r}. Add it under [roles]. {hint}"
        expires = section.expires or Rule.expires
        for key, delay in (
            ("remind", section.remind),
            ("escalate", section.escalate and section.escalate.after),
        ):
            if delay and delay >= expires:
                yield f"tools.{name}.{key}: the request would expire first. Shorten it, or raise expires."
