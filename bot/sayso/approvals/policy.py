"""The rule that the policy file leaves in force for each tool and action."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal
from weakref import WeakKeyDictionary

from sayso.approvals import policy_faults
from sayso.approvals.policy_file import (
    EXPIRES,
    Escalation,
    PolicyFile,
    Step,
    Terms,
    checked,
    mend,
    read_policy_file,
)
from sayso.config import Settings, from_environment
from sayso.domain.kinds import BY_REPLY, Asker, Client, Sayso
from sayso.domain.moves import Timing
from sayso.domain.records import Stage
from sayso.toolkit.action import ACTION, Action, Task
from sayso.toolkit.base import Risk, Tool
from sayso.toolkit.loader import Toolbox

_REPORT_WITHIN = 3600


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
    expires: float = EXPIRES
    remind: float | None = None
    escalate: Escalation | None = None
    steps: Sequence[Step] = ()
    """With these, `approvers` and `quorum` are the first one's."""
    done_by: str | None = None

    def route(self, arguments: Mapping[str, Any]) -> list[Stage]:
        """The steps whose conditions all hold. A program skips none by leaving an argument out."""
        wanted = (
            step
            for step in self.steps
            if all(name not in arguments or test.holds(arguments[name]) for name, test in step.when.items())
        )
        return [Stage(step.approvers, step.quorum) for step in wanted]

    @property
    def deciders(self) -> set[str]:
        """The approvers of every step, whatever its conditions."""
        return {self.approvers, *(step.approvers for step in self.steps)}

    @property
    def kept_to(self) -> str | None:
        """The one role that sees a call of it, or "requester". None if others may."""
        if not self.private:
            return None
        if self.risk == "read":
            return "requester"
        return self.allow if self.deciders <= {self.allow, "requester"} else None

    @property
    def timing(self) -> Timing:
        return Timing(self.expires, self.remind, self.escalate.after if self.escalate else None)


class Policy:
    """The roles, and what the operator has said about tools."""

    def __init__(self, file: PolicyFile, approvers: Iterable[str]) -> None:
        self.roles = {"approvers": [], **file.roles}
        self.roles["approvers"] = list(dict.fromkeys([*approvers, *self.roles["approvers"]]))
        self.mcp = file.mcp
        self.sections: dict[str, Any] = {}
        """Each pack's own, by its name."""
        self.agent = file.agent
        self.channels = file.channels
        self._rules: WeakKeyDictionary[Tool, Rule] = WeakKeyDictionary()
        self.overruled = list(file.tools)
        self._overrides = {
            name: {key: value for key, value in section if value is not None}
            for name, section in file.tools.items()
        }
        self.clients = file.clients
        self.actions_of: dict[Asker, list[str]] = {
            Client(name): one.actions for name, one in file.clients.items()
        }
        self.actions: dict[str, Tool] = {}
        self.action_channels = {ACTION + name: action.channel or "" for name, action in file.actions.items()}
        for name, action in file.actions.items():
            terms = {key: value for key, value in action if key in Terms.model_fields and value is not None}
            self._overrides[ACTION + name] = {"timeout": _REPORT_WITHIN, **terms}

    def rule(self, tool: Tool) -> Rule:
        """The author's options, as overruled by the operator."""
        return self._rules.get(tool) or self._rules.setdefault(tool, self._work_out(tool))

    def add_action(self, asker: Sayso, name: str, description: str, terms: dict[str, Any]) -> None:
        """For a pack's own requests. With a space in its name, no operator's action can be the same."""
        self.actions_of.setdefault(asker, []).append(name)
        self.actions[ACTION + name] = Action.of(name, description, None)
        self._overrides[ACTION + name] = {"timeout": _REPORT_WITHIN, **terms}

    def add_task(self, asker: Sayso, name: str, title: str, terms: dict[str, Any], dates: list[str]) -> None:
        """Something that a pack has people do, with no approval. `terms` name its `done_by`.

        `dates` are the arguments that its card shows as dates, in the reader's format.
        """
        self.add_action(asker, name, "", terms)
        schema = {
            "type": "object",
            "properties": {key: {"type": "string", "format": "date"} for key in dates},
        }
        self.actions[ACTION + name] = replace(Task.of(name, "", None), title=title, schema=schema)

    def declare(self, tool: Tool, terms: Terms) -> None:
        """A tool that a pack has made of a section. `[tools]` may still overrule it."""
        given = {key: value for key, value in terms if key in Rule.__dataclass_fields__ and value is not None}
        self._overrides[tool.name] = given | self._overrides.get(tool.name, {})

    def allows_in(self, channel: str | None, tool: str) -> bool:
        only = self.channels[channel].tools if channel in self.channels else None
        return only is None or tool in only

    def makes_private(self, name: str) -> bool:
        return bool(self._overrides.get(name, {}).get("private"))

    def _work_out(self, tool: Tool) -> Rule:
        fields: dict[str, Any] = {
            key: getattr(tool, key)
            for key in ("allow", "approvers", "quorum", "private", "remind", "enabled")
        }
        fields |= {"timeout": tool.timeout} if tool.timeout else {}
        overrides = self._overrides.get(tool.name, {})
        # An operator who has said who may ask has said all of it.
        fields |= {"risk": tool.risk, "or_manager": tool.or_manager and "allow" not in overrides, **overrides}
        if fields["risk"] == "read":
            fields["risk"] = tool.risk
        if tool.fulfilment is BY_REPLY:
            fields |= {"risk": "high", "quorum": 1, "private": True, "steps": ()}
        if steps := fields.get("steps"):
            fields |= {"approvers": steps[0].approvers, "quorum": steps[0].quorum}
            # Steps would mean nothing to a tool that needs no approval.
            fields["risk"] = (
                "high" if fields["risk"] in ("read", "low") and "risk" not in overrides else fields["risk"]
            )
        return Rule(**fields)


def load_policy(settings: Settings, toolbox: Toolbox) -> Policy:
    file = read_policy_file(settings)
    policy = Policy(file, settings.sayso_approvers)
    declared: list[tuple[Tool, Terms]] = []
    for pack in toolbox.packs:
        given = (file.model_extra or {}).get(pack.name, {})
        policy.sections[pack.name] = pack.section and checked(settings, pack.section, given, pack.name)
        declared += pack.declared(policy.sections[pack.name])
    faults = toolbox.declare([tool for tool, _ in declared])
    for tool, terms in declared:
        policy.declare(tool, terms)
    faults += policy_faults.find(file, toolbox, declared)
    faults += [
        fault for pack in toolbox.packs for fault in pack.faults(policy.sections[pack.name], policy.roles)
    ]
    for name, action in file.actions.items():
        try:
            policy.actions[ACTION + name] = Action.of(name, action.description, action.arguments)
        except (ValueError, TypeError) as error:
            faults.append(f"actions.{name}.schema: {error}.")
    if faults:
        raise mend(settings, faults)
    return policy


def client_tokens(settings: Settings, policy: Policy) -> dict[str, str]:
    """By the client's name. They are read apart, since most commands do not need them."""
    tokens = {name: from_environment(c.token, f"clients.{name}.token") for name, c in policy.clients.items()}
    if len(set(tokens.values())) < len(tokens):
        raise mend(settings, ["clients: two have the same token. Give each its own."])
    return tokens
