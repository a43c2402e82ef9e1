"""Who may decide a call, and who may see it: always as of now, never from a stored list."""

import hashlib
from contextlib import suppress
from dataclasses import replace

from sayso.approvals.members import Members
from sayso.approvals.permissions import Permissions
from sayso.domain import rules
from sayso.domain.errors import LookupFailed
from sayso.domain.people import Subject, User
from sayso.domain.records import ROLE, Call, Origin, Place, Snapshot
from sayso.domain.workspace import Workspace
from sayso.toolkit.pack import Pack


class Audiences:
    """Works out a call's audience from today's policy, roles and managers. Raises `LookupFailed`."""

    def __init__(self, permissions: Permissions, members: Members, workspace: Workspace, pack: Pack) -> None:
        self._permissions = permissions
        self._members = members
        self._workspace = workspace
        self._pack = pack

    async def addressed(
        self, snapshot: Snapshot, tool: str, requester: str, escalated_to: str | None
    ) -> Snapshot:
        """The snapshot with today's approvers, its voters listed, and the key for those facts."""
        today, mark = await self._named(snapshot, tool, requester)
        named = [approvers for approvers in (today.approvers, escalated_to) if approvers]
        people = {person.id: person for approvers in named for person in await self._members.of(approvers)}
        askers = [person.id for role in self._roles_to_see(tool) for person in await self._members.of(role)]
        facts = repr([tool, named, today.self_approval, sorted(people), sorted(askers), mark])
        return replace(
            today,
            voters=[id_ for id_, person in people.items() if not rules.is_barred(person, requester, today)],
            audience_key=hashlib.sha256(facts.encode()).hexdigest()[:24],
        )

    async def today(self, call: Call) -> Snapshot:
        """The call's snapshot with today's approvers. Listing them would cost more look-ups."""
        return (await self._named(call.snapshot, call.tool, call.requester))[0]

    async def person(self, user_id: str, call: Call, today: Snapshot) -> User | None:
        """Someone, with all that `rules.may_vote` needs to know of them."""
        user = await self._members.user(user_id, as_employee=today.subject is not None)
        if user is None or rules.may_vote(user, call, today):
            return user
        # A role that could not be looked up is missing from `user`, and must not pass for a no.
        unsure = {today.approvers, call.escalated_to} - user.roles
        held = [role for role in unsure if role and await self._members.holds(user, role)]
        return replace(user, roles=user.roles.union(held))

    async def may_vote(self, user_id: str, call: Call, today: Snapshot) -> bool:
        user = await self.person(user_id, call, today)
        return user is not None and rules.may_vote(user, call, today)

    async def may_see(self, user_id: str, call: Call) -> bool:
        """Whether this person may be sent the call's card, or be told of it."""
        if user_id != call.requester:
            return await self.may_vote(user_id, call, await self.today(call))
        if await self.holds(user_id, self._roles_to_see(call.tool)):
            return True
        rule = self._permissions.rule_of(call.tool)
        return bool(rule and rule.or_manager) and await self.manages(user_id, call.snapshot.subject)

    async def manages(self, user_id: str, subject: Subject | None) -> bool:
        return subject is not None and (await self._pack.manager(subject.id)).approvers == f"@{user_id}"

    async def may_read(self, origin: Origin) -> bool:
        """Whether the requester still has all the rights with which private data was read for them."""
        return await self.holds(origin.requester, origin.roles_used or [])

    async def places(self, origin: Origin, voters: list[str]) -> list[Place]:
        """The requester's own place, and a DM for each voter who cannot read the card there."""
        readers = frozenset([origin.requester])
        if voters and not origin.reply_place.is_dm:
            # A copy too many is better than a card that nobody sees.
            with suppress(LookupFailed):
                readers = await self._workspace.members(origin.channel)
        return [origin.reply_place, *(Place(voter, True) for voter in voters if voter not in readers)]

    def _roles_to_see(self, tool: str) -> list[str]:
        """What a requester must still hold to be shown their own request."""
        rule = self._permissions.rule_of(tool)
        return [rule.allow] if rule and rule.private and rule.allow else []

    async def behind(self, address: str, not_for: list[str]) -> list[str]:
        """The ids of the full members whom an email, or `ROLE` and a role's name, stands for."""
        people = await self._members.of(
            address.removeprefix(ROLE) if address.startswith(ROLE) else f"@{address}"
        )
        return [person.id for person in people if person.id not in not_for and person.email not in not_for]

    async def holds(self, user_id: str, roles: list[str]) -> bool:
        user = await self._members.user(user_id)
        return user is not None and all([await self._members.holds(user, role) for role in roles])

    async def _named(self, snapshot: Snapshot, tool: str, requester: str) -> tuple[Snapshot, str]:
        rule = self._permissions.rule_of(tool)
        if rule is None or not snapshot.quorum:
            return snapshot, ""
        approvers, mark = rule.approvers, ""
        if approvers == "requester":
            approvers = f"@{requester}"
        elif approvers == "manager":
            approvers, mark = await self._pack.manager(await self._employee_concerned(snapshot, requester))
        self_approval = rule.self_approval or rule.approvers == "requester"
        return replace(snapshot, approvers=approvers, self_approval=self_approval), mark

    async def _employee_concerned(self, snapshot: Snapshot, requester: str) -> str | None:
        if snapshot.subject:
            return snapshot.subject.id
        profile = await self._workspace.profile(requester)
        return await self._pack.employee_id(profile) if profile else None
