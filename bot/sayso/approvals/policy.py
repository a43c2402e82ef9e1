"""The policy file, and the rule that it leaves in force for each tool."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args
from weakref import WeakKeyDictionary

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from sayso import wording
from sayso.config import Duration, Member, Settings, explain, from_environment, read_toml
from sayso.domain.errors import SetupError
from sayso.domain.moves import Timing
from sayso.toolkit.action import ACTION, Action
from sayso.toolkit.base import NAME, Risk, Tool
from sayso.toolkit.loader import Toolbox
from sayso.toolkit.mcp.section import McpServer

RELATIONS = ("requester", "manager")
_REPORT_WITHIN = 3600
_CHANNEL = r"[CG][A-Z0-9]+"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Escalation(Section):
    after: Duration
    to: str


class _Terms(Section):
    """What tools and actions share."""

    approvers: str | None = None
    quorum: Annotated[int, Field(ge=1)] | None = None
    private: bool | None = None
    delegate_outside_role: bool | None = None
    timeout: Duration | None = None
    expires: Duration | None = None
    remind: Duration | None = None
    escalate: Escalation | None = None


class _ToolSection(_Terms):
    enabled: bool | None = None
    risk: Risk | None = None
    allow: str | None = None
    or_manager: bool | None = None
    self_approval: bool | None = None
    batch: bool | None = None


class _ActionSection(_Terms):
    channel: str | None = None
    description: Annotated[str, Field(max_length=300)] = ""
    arguments: dict[str, Any] | None = Field(None, alias="schema")


class Client(Section):
    token: Annotated[str, Field(min_length=1, repr=False)]
    actions: list[str]


_Instructions = Annotated[str, Field(max_length=4000)]


class Agent(Section):
    instructions: _Instructions = ""
    language: Annotated[str, AfterValidator(wording.check_language)] = "en"
    follow_ups: bool = False


class Channel(Section):
    instructions: _Instructions = ""
    tools: list[str] | None = None


class _File(Section):
    agent: Agent = Agent()
    channels: dict[str, Channel] = {}
    roles: dict[str, list[Member]] = {}
    tools: dict[str, _ToolSection] = {}
    mcp: dict[str, McpServer] = {}
    clients: dict[str, Client] = {}
    actions: dict[str, _ActionSection] = {}
    hr: dict[str, Any] = {}
    """The pack checks its own section, through `checked`."""


Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Rule:
    """What is in force for one tool."""

    risk: Risk | Literal["varies"]
    allow: str | None
    approvers: str
    quorum: int
    private: bool
    or_manager: bool = False
    enabled: bool = True
    self_approval: bool = False
    batch: bool = False
    delegate_outside_role: bool = False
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
        self.hr = file.hr
        self.agent = file.agent
        self.channels = file.channels
        self._rules: WeakKeyDictionary[Tool, Rule] = WeakKeyDictionary()
        self.overruled = list(file.tools)
        self._overrides = {
            name: {key: value for key, value in section if value is not None}
            for name, section in file.tools.items()
        }
        self.clients = file.clients
        self.own_clients: dict[str, list[str]] = {}
        self.actions: dict[str, Tool] = {}
        self.action_channels = {ACTION + name: action.channel or "" for name, action in file.actions.items()}
        for name, action in file.actions.items():
            terms = {key: value for key, value in action if key in _Terms.model_fields and value is not None}
            self._overrides[ACTION + name] = {"timeout": _REPORT_WITHIN, **terms}

    def rule(self, tool: Tool) -> Rule:
        """The author's options, as overruled by the operator."""
        return self._rules.get(tool) or self._rules.setdefault(tool, self._work_out(tool))

    def add_action(self, client: str, name: str, description: str, terms: dict[str, Any]) -> None:
        """For a pack that asks as a client does. With a space in each name, no operator's can be the same."""
        self.own_clients.setdefault(client, []).append(name)
        self.actions[ACTION + name] = Action.of(name, description, None)
        self._overrides[ACTION + name] = {"timeout": _REPORT_WITHIN, **terms}

    def actions_of(self, client: str) -> list[str]:
        return self.clients[client].actions if client in self.clients else self.own_clients.get(client, [])

    def allows_in(self, channel: str | None, tool: str) -> bool:
        only = self.channels[channel].tools if channel in self.channels else None
        return only is None or tool in only

    def makes_private(self, name: str) -> bool:
        return bool(self._overrides.get(name, {}).get("private"))

    def _work_out(self, tool: Tool) -> Rule:
        fields: dict[str, Any] = {
            key: getattr(tool, key) for key in ("allow", "approvers", "quorum", "private", "remind")
        }
        fields |= {"timeout": tool.timeout} if tool.timeout else {}
        overrides = self._overrides.get(tool.name, {})
        # An operator who has said who may ask has said all of it.
        fields |= {"risk": tool.risk, "or_manager": tool.or_manager and "allow" not in overrides, **overrides}
        if fields["risk"] == "read":
            fields["risk"] = tool.risk
        if tool.wants_reply:
            fields |= {"risk": "high", "quorum": 1, "private": True}
        return Rule(**fields)


def load_policy(settings: Settings, toolbox: Toolbox) -> Policy:
    file = read_policy_file(settings)
    policy = Policy(file, settings.sayso_approvers)
    faults = [*_name_faults(file), *_tool_faults(file, policy, toolbox), *_channel_faults(file, toolbox)]
    for name, action in file.actions.items():
        try:
            policy.actions[ACTION + name] = Action.of(name, action.description, action.arguments)
        except (ValueError, TypeError) as error:
            faults.append(f"actions.{name}.schema: {error}.")
    if faults := [*faults, *_client_faults(file, policy)]:
        raise _mend(settings, faults)
    return policy


def client_tokens(settings: Settings, policy: Policy) -> dict[str, str]:
    """By the client's name. They are read apart, since most commands do not need them."""
    tokens = {name: from_environment(c.token, f"clients.{name}.token") for name, c in policy.clients.items()}
    if len(set(tokens.values())) < len(tokens):
        raise _mend(settings, ["clients: two have the same token. Give each its own."])
    return tokens


def read_policy_file(settings: Settings) -> _File:
    """Checked in itself, and not yet against the tools."""
    path = _path(settings)
    if settings.sayso_config and not path.exists():
        raise SetupError(f"SAYSO_CONFIG names {path}, which does not exist. Create it, or unset the setting.")
    return checked(settings, _File, read_toml(path) if path.exists() else {})


def checked(settings: Settings, model: type[Model], data: dict[str, Any], *section: str) -> Model:
    """The policy file, or a section of it. Raises `SetupError` with every fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise _mend(settings, [_describe(fault, model, section) for fault in error.errors()]) from None


def _path(settings: Settings) -> Path:
    return settings.sayso_config or Path("sayso.toml")


def _mend(settings: Settings, faults: list[str]) -> SetupError:
    return SetupError(f"Mend {_path(settings)}:\n" + "\n".join(f"  - {fault}" for fault in faults))


def _describe(fault: Mapping[str, Any], model: type[BaseModel], section: tuple[str, ...]) -> str:
    place = [str(part) for part in fault["loc"] if not isinstance(part, int)]
    where = ".".join([*section, *place])
    if fault["type"] != "extra_forbidden":
        return f"{where}: {explain(fault)}."
    for name in place[:-1]:
        if field := model.model_fields.get(name):
            kinds = (field.annotation, *get_args(field.annotation))
            model = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), model)
    return (
        f"{where}: unknown key. {_suggest(place[-1], [f.alias or n for n, f in model.model_fields.items()])}"
    )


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


def _channel_faults(file: _File, toolbox: Toolbox) -> Iterator[str]:
    for channel, section in file.channels.items():
        if not re.fullmatch(_CHANNEL, channel):
            yield f"channels.{channel}: write the channel's id, such as C0123OPS. Its About tab has it."
        for name in section.tools or []:
            if toolbox.get(name) is None and name.partition("__")[0] not in file.mcp:
                hint = _suggest(name, [tool.name for tool in toolbox.all()])
                yield f"channels.{channel}.tools: unknown tool {name!r}. {hint}"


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
        if section.or_manager and not (tool and tool.subject):
            yield f"tools.{name}.or_manager: this tool is not about a person. Remove the key."
        if section.allow is not None and section.allow not in policy.roles:
            yield _unknown_role(f"tools.{name}.allow", section.allow, policy)
        yield from _term_faults(f"tools.{name}", section, policy)


def _client_faults(file: _File, policy: Policy) -> Iterator[str]:
    for kind, names in (("clients", file.clients), ("actions", file.actions)):
        for name in names:
            if not NAME.fullmatch(name):
                yield f"{kind}.{name}: a name is up to 64 ASCII letters, digits, - and _."
    for name, client in file.clients.items():
        for action in set(client.actions) - file.actions.keys():
            yield f"clients.{name}.actions: unknown action {action!r}. Add [actions.{action}]."
    for name, section in file.actions.items():
        if not section.private and not re.fullmatch(_CHANNEL, section.channel or ""):
            yield f"actions.{name}.channel: write a channel's id, such as C0123OPS, or private = true."
        if section.approvers in RELATIONS:
            yield f"actions.{name}.approvers: a client is no person and has no manager. Name a role."
        yield from _term_faults(f"actions.{name}", section, policy)


def _term_faults(place: str, section: _Terms, policy: Policy) -> Iterator[str]:
    named = {
        "approvers": None if section.approvers in RELATIONS else section.approvers,
        "escalate.to": section.escalate.to if section.escalate else None,
    }
    for key, role in named.items():
        if role is not None and role not in policy.roles:
            yield _unknown_role(f"{place}.{key}", role, policy)
    for key, delay in (("remind", section.remind), ("escalate", section.escalate and section.escalate.after)):
        if delay and delay >= (section.expires or Rule.expires):
            yield f"{place}.{key}: the request would expire first. Shorten it, or raise expires."


def _unknown_role(place: str, role: str, policy: Policy) -> str:
    return f"{place}: unknown role {role!r}. Add it under [roles]. {_suggest(role, policy.roles)}"
