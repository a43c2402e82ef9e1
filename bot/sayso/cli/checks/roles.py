"""Whether each role resolves to people, and each quorum can be met."""

from collections.abc import AsyncIterator, Iterator, Mapping

from sayso.approvals.policy import Policy, Rule
from sayso.approvals.policy_file import RELATIONS
from sayso.cli import output
from sayso.cli.checks.finding import Finding
from sayso.domain import limits
from sayso.domain.errors import LookupFailed
from sayso.domain.people import Profile
from sayso.domain.workspace import Workspace
from sayso.toolkit.base import Tool

_NAMES_SHOWN = 5


async def check(workspace: Workspace, policy: Policy, tools: list[Tool]) -> AsyncIterator[Finding]:
    """`tools` are those that are offered today."""
    sizes: dict[str, int] = {}
    for role, entries in policy.roles.items():
        members: dict[str, str] = {}
        unseen = 0
        for entry in entries:
            try:
                found, rest = await _members(workspace, entry)
                unseen += rest
                fault = None if found else "it names no full member of the workspace. Correct or remove it"
            except LookupFailed as error:
                fix = "Check the id, and the app's scopes" if error.lasting else "Try again in a minute"
                found, fault = [], f"the look-up failed ({error}). {fix}"
            members |= {profile.id: profile.name for profile in found}
            if fault:
                yield Finding("FAIL", "roles", f"{entry} in {role}: {fault}.")
        sizes[role] = len(members)
        if members:
            more = f" Another {unseen:,} in its groups were not looked up." if unseen else ""
            yield Finding("ok", "roles", f"{role}: {_some(list(members.values()))}.{more}")

    # One line for all the tools that share a fault.
    affected: dict[Finding, list[str]] = {}
    for tool in tools:
        for finding in _faults(policy.rule(tool), sizes):
            affected.setdefault(finding, []).append(tool.name)
    for finding, names in affected.items():
        yield Finding(finding.level, finding.topic, f"{_some(names)}: {finding.text}")
    if not any(finding.level == "FAIL" for finding in affected):
        yield Finding("ok", "quorums", "Every tool on offer has enough approvers.")


async def _members(workspace: Workspace, entry: str) -> tuple[list[Profile], int]:
    """The full members, and how many people of a large group were not looked up."""
    keys = sorted(await workspace.group(entry)) if entry.startswith("S") else [entry]
    profiles = await workspace.profiles(keys[: limits.PEOPLE_OF_A_GROUP])
    return [profile for profile in profiles if profile.is_member], len(keys[limits.PEOPLE_OF_A_GROUP :])


def _faults(rule: Rule, sizes: Mapping[str, int]) -> Iterator[Finding]:
    if rule.allow and not sizes.get(rule.allow):
        yield Finding("warn", "roles", f"only for {rule.allow}, which has nobody. {_fill(rule.allow)}")
    if rule.risk not in ("high", "varies"):
        return
    if rule.escalate and not sizes.get(to := rule.escalate.to):
        yield Finding("warn", "roles", f"escalation goes to {to}, which has nobody. {_fill(to)}")
    role, size = rule.approvers, sizes.get(rule.approvers, 0)
    needs = f"{output.plural(rule.quorum, 'approval')} needed from {role}"
    if role in RELATIONS:
        if rule.quorum > 1:
            yield Finding("FAIL", "quorums", f"{needs}, who is one person. Set quorum = 1, or name a role.")
        elif role == "manager" and not sizes.get("hr"):
            text = f"where there is no manager, hr approves, which has nobody. {_fill('hr')}"
            yield Finding("warn", "quorums", text)
    elif size < rule.quorum:
        yield Finding("FAIL", "quorums", f"{needs}, which has {size or 'nobody'}. {_fill(role)}")
    elif size == rule.quorum and not rule.self_approval:
        text = f"{needs}, which has just {size}, so their own requests are refused."
        yield Finding("warn", "quorums", f"{text} Add a person, or set self_approval.")


def _fill(role: str) -> str:
    place = "SAYSO_APPROVERS" if role == "approvers" else f"{role} under [roles] in sayso.toml"
    return f"Add people to {place}."


def _some(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
