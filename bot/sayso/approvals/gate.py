"""The gate: whether a call may be asked for, and on what terms. It looks things up and changes nothing."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic_core import to_json

from sayso.approvals import display, states
from sayso.approvals.members import People
from sayso.approvals.policy import Policy, Rule
from sayso.domain import limits
from sayso.domain.errors import ToolError
from sayso.domain.records import Call, Place, Run, Subject, Terms
from sayso.domain.workspace import LookupFailed, Workspace
from sayso.hr import Directory
from sayso.logs import log_fault
from sayso.store.db import Database
from sayso.threads import in_thread
from sayso.toolkit.base import Arguments, InvalidArguments, Tool, is_cancelling
from sayso.toolkit.context import Change, Context, User
from sayso.toolkit.loader import Toolbox
from sayso.toolkit.signature import in_order


class Refusal(Exception):
    """A refusal by policy or by a limit. The requester hears of it directly, not only from the model."""


class Gate:
    def __init__(self, db: Database, toolbox: Toolbox, policy: Policy, workspace: Workspace) -> None:
        self.db = db
        self.toolbox = toolbox
        self.policy = policy
        self.workspace = workspace
        self.people = People(db, workspace, policy)

    def offered(self, user: User, datasets: frozenset[str]) -> list[Tool]:
        return [
            tool
            for tool in self.toolbox.all()
            if (rule := self.policy.rule(tool)).enabled
            and rule.allow in (None, *user.roles)
            and tool.needs in (None, *datasets)
        ]

    def is_private(self, name: str) -> bool:
        tool = self.toolbox.get(name)
        # While a server is down its tools are gone, but a call to one still names its subject.
        return self.policy.rule(tool).private if tool else self.policy.makes_private(name)

    async def permitted(self, name: str, user: User) -> Tool:
        """The tool, if this person may use it."""
        tool = self.toolbox.get(name)
        if tool is None and self.toolbox.is_down(name):
            raise LookupFailed(f"the server of {name} is not answering")
        if tool is None or not (rule := self.policy.rule(tool)).enabled:
            raise ToolError(f"There is no tool called {name}.")
        if rule.allow and not await self.people.holds(user, rule.allow):
            raise Refusal(f"Only people in the role {rule.allow} may ask for “{tool.title}”.")
        return tool

    async def assess(
        self,
        tool: Tool,
        given: dict[str, Any],
        user: User,
        call_id: str,
        escalated_to: str | None = None,
        *,
        preview: bool = True,
    ) -> Terms:
        """Raises `InvalidArguments`, `ToolError`, `Refusal` or `LookupFailed`, and nothing else."""
        rule = self.policy.rule(tool)
        try:
            async with asyncio.timeout(rule.timeout):
                terms, arguments = await self._describe(tool, rule, given, user, call_id)
                if preview and terms.risk != "read":
                    changes = await tool.changes(self.context(user, call_id), arguments)
                    rows = [[change.label, change.before, change.after] for change in changes]
                    dumped = json.loads(to_json(rows, inf_nan_mode="strings"))
                    terms = replace(terms, changes=in_order(rows, dumped))
                if display.size(display.lines(terms)) > limits.CARD_CHARACTERS:
                    raise Refusal(
                        f"“{tool.title}” would need a card of over {limits.CARD_CHARACTERS:,} characters, "
                        "which cannot be shown whole. Ask for less at a time."
                    )
                if terms.risk == "high":
                    terms = await self._with_approvers(terms, rule, user, escalated_to)
                return terms
        except (InvalidArguments, ToolError, Refusal, LookupFailed):
            raise
        except (Exception, asyncio.CancelledError) as error:
            if is_cancelling():
                raise
            log_fault(f"The checks of {tool.name} failed", error)
            raise ToolError(f"The checks before “{tool.title}” failed, so it was not run.") from None

    def context(self, user: User, call_id: str, approved: Terms | None = None) -> Context:
        """Only the context of an approved change can write or post."""
        now = self.local_time(user)
        changes = tuple(Change(*change) for change in approved.changes) if approved else ()
        directory = Directory(self.db, user, now, call_id if approved else None, changes)
        return Context(user, call_id, now, changes, directory, self.workspace, approved is not None)

    def local_time(self, user: User) -> datetime:
        zone: tzinfo = UTC
        with suppress(ZoneInfoNotFoundError, ValueError):
            zone = ZoneInfo(user.timezone)
        return datetime.fromtimestamp(self.db.clock.now(), zone)

    async def card_places(self, run: Run, voters: list[str]) -> list[Place]:
        """The requester's own place, and a DM for each voter who cannot read the card there."""
        readers = frozenset([run.user_id])
        if voters and not run.reply_place.is_dm:
            # A copy too many is better than a card that nobody sees.
            with suppress(LookupFailed):
                readers = await self.workspace.members(run.channel)
        return [run.reply_place, *(Place(voter, True) for voter in voters if voter not in readers)]

    async def _describe(
        self, tool: Tool, rule: Rule, given: dict[str, Any], user: User, call_id: str
    ) -> tuple[Terms, Arguments]:
        _check_size(given)
        arguments, subject = tool.validate(given), None
        if tool.subject and rule.risk != "read" and (named := arguments.shown[tool.subject]) is not None:
            subject = await self._subject(named, user, call_id)
            given = {**given, tool.subject: subject.id}
            arguments = tool.validate(given)
        _check_size(arguments.shown)
        risk: Literal["read", "low", "high"]
        risk = rule.risk if rule.risk != "varies" else "low" if tool.is_low_risk(arguments) else "high"
        terms = Terms(
            title=tool.title,
            summary=tool.summary,
            schema=tool.schema_digest,
            given=given,
            arguments=arguments.shown,
            risk=risk,
            external=tool.external,
            idempotent=tool.idempotent,
            subject=subject,
        )
        return terms, arguments

    async def _subject(self, named: str, user: User, call_id: str) -> Subject:
        """An employee; failing that, a Slack user, so that `subject` works without HR data too."""
        directory = self.context(user, call_id).directory
        try:
            person = await in_thread(lambda: directory.person(named, exact=True))
        except ToolError:
            mention = re.search(r"<@([UW][A-Z0-9]+)>|^([UW][A-Z0-9]+)$", named)
            slack_id = user.id if named.lower() in ("me", "我") else mention and (mention[1] or mention[2])
            profile = await self.workspace.profile(slack_id) if slack_id else None
            if profile is None:
                raise
            return Subject(profile.id, profile.name, profile.email, profile.id)
        return Subject(person.id, person.name, person.email, person.slack_id)

    async def _with_approvers(self, terms: Terms, rule: Rule, user: User, escalated_to: str | None) -> Terms:
        approvers = f"@{user.id}" if rule.approvers == "requester" else rule.approvers
        if approvers == "manager":
            approvers = await self._manager(terms.subject.id if terms.subject else user.employee_id, user)
        self_approval = rule.self_approval or rule.approvers == "requester"
        terms = replace(terms, approvers=approvers, quorum=rule.quorum, self_approval=self_approval)
        voters = await self.voters(approvers, user.id, terms)
        if escalated_to:
            voters = list(dict.fromkeys(voters + await self.voters(escalated_to, user.id, terms)))
        if len(voters) < rule.quorum:
            raise Refusal(self._too_few(terms, len(voters)))
        return replace(terms, voters=voters)

    async def may_vote(self, user_id: str, call: Call, terms: Terms) -> bool:
        """Whether this person's vote counts under these terms, as of now. Raises `LookupFailed`."""
        user = await self.people.user(user_id)
        if user is None or not terms.quorum or states.is_barred(user, call.requester, terms):
            return False
        if not {terms.approvers, call.escalated_to}.isdisjoint(states.audiences(user)):
            return True
        # A role that could not be looked up is missing above too, and must not pass for a no.
        return any(
            [await self.people.holds(user, role) for role in (terms.approvers, call.escalated_to) if role]
        )

    async def voters(self, audience: str, requester: str, terms: Terms) -> list[str]:
        members = await self.people.members(audience)
        return [member.id for member in members if not states.is_barred(member, requester, terms)]

    async def _manager(self, employee_id: str | None, user: User) -> str:
        directory = self.context(user, "").directory
        manager = await in_thread(lambda: directory.manager_of(employee_id)) if employee_id else None
        profile = None
        if manager and manager.slack_id:
            profile = await self.workspace.profile(manager.slack_id)
        elif manager and manager.email:
            profile = await self.workspace.profile_by_email(manager.email)
        if manager and profile and profile.is_member and await self.people.employee_id(profile) == manager.id:
            return f"@{profile.id}"
        return "hr"

    def _too_few(self, terms: Terms, count: int) -> str:
        role = terms.approvers or ""
        if not role.startswith("@") and not self.policy.roles.get(role):
            how = "set SAYSO_APPROVERS" if role == "approvers" else f"add {role} under [roles] in sayso.toml"
            return (
                f"“{terms.title}” needs approval, but no approver is configured. Ask whoever runs Sayso "
                f"to {how}, with Slack user ids, user-group ids or emails."
            )
        needs = "1 approval" if terms.quorum == 1 else f"{terms.quorum} approvals"
        who = "one person" if role.startswith("@") else f"the role {role}"
        return (
            f"“{terms.title}” needs {needs} from {who}, but {count} could be given: nobody approves their "
            "own request or a change about themselves. Ask whoever runs Sayso to add approvers in "
            "sayso.toml, or to set self_approval for this tool."
        )


def _check_size(arguments: dict[str, Any]) -> None:
    level: list[Any] = [arguments]
    for _ in range(limits.ARGUMENT_DEPTH):
        inner = (value.values() if isinstance(value, dict) else value for value in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    if level:
        raise Refusal(f"The arguments are nested more than {limits.ARGUMENT_DEPTH} deep, which is the limit.")
    try:
        text = json.dumps(arguments, ensure_ascii=False, allow_nan=False)
        text.encode()
    except ValueError:
        raise InvalidArguments({"": "numbers must be finite, and text valid Unicode"}) from None
    if len(text) > limits.ARGUMENT_CHARACTERS:
        raise Refusal(
            f"The arguments come to {len(text):,} characters, and the limit is "
            f"{limits.ARGUMENT_CHARACTERS:,}. Ask for less at a time."
        )
