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
from sayso.store import calls, delegations
from sayso.store.db import Database, Tx
from sayso.toolkit.pack import Packs


class Audiences:
    """Works out a call's audience from today's policy, roles and managers. Raises `LookupFailed`."""

    def __init__(
        self, db: Database, permissions: Permissions, members: Members, workspace: Workspace, packs: Packs
    ) -> None:
        self._db = db
        self._permissions = permissions
        self._members = members
        self._workspace = workspace
        self._packs = packs

    async def addressed(
        self, snapshot: Snapshot, tool: str, requester: str, escalated_to: str | None
    ) -> Snapshot:
        """The snapshot with today's approvers, its voters listed, and the key for those facts."""
        today, mark = await self._named(snapshot, tool, requester)
        named = [approvers for approvers in (today.approvers, today.cover, escalated_to) if approvers]
        members = {approvers: await self._members.of(approvers) for approvers in named}
        people = {person.id: person for group in members.values() for person in group}
        voters = [id_ for id_, person in people.items() if not rules.is_barred(person, requester, today)]
        delegates = {g: d for g, d in (await self._db.peek(delegations.in_force)).items() if g in people}
        stand_ins: dict[str, list[str]] = {}
        open_to_delegates = {
            p.id for name in named if self._can_be_delegated(tool, name) for p in members[name]
        }
        for giver in voters:
            if giver in open_to_delegates and (
                delegate := await self._delegate(delegates.get(giver), requester, today)
            ):
                stand_ins.setdefault(delegate, []).append(giver)
        stand_ins = {delegate: givers for delegate, givers in stand_ins.items() if delegate not in voters}
        askers = [person.id for role in self._roles_to_see(tool) for person in await self._members.of(role)]
        facts = repr(
            [
                tool,
                named,
                today.self_approval,
                sorted(people),
                sorted(askers),
                mark,
                *([today.route, len(today.passed)] if today.route else []),
                sorted(person.id for person in await self._members.among(list(delegates.values()))),
                *((*pair, pair[0] in open_to_delegates) for pair in delegates.items()),
            ]
        )
        key = hashlib.sha256(facts.encode()).hexdigest()[:24]
        voters += stand_ins
        all_away = today.is_task and await self._are_away(voters)
        return replace(today, voters=voters, stand_ins=stand_ins, audience_key=key, all_away=all_away)

    async def today(self, call: Call) -> Snapshot:
        """The call's snapshot with today's approvers. Listing them would cost more look-ups."""
        return (await self._named(call.snapshot, call.tool, call.requester))[0]

    async def person(self, user_id: str, call: Call, today: Snapshot) -> User | None:
        """Someone, with all that `rules.may_vote` needs to know of them."""
        user = await self._members.user(user_id, as_employee=bool(today.concerned))
        if user is None or rules.may_vote(user, call, today):
            return user
        # A role that could not be looked up is missing from `user`, and must not pass for a no.
        unsure = {today.approvers, today.cover, call.escalated_to} - user.roles
        held = [role for role in unsure if role and await self._members.holds(user, role)]
        return replace(user, roles=user.roles.union(held))

    async def givers(self, user: User, call: Call, today: Snapshot) -> list[str]:
        """Those in whose place this person may decide. What was delegated to those does not pass on."""
        found = []
        for giver_id, delegate in (await self._db.peek(delegations.in_force)).items():
            if (
                delegate == user.id
                and giver_id != call.requester
                and rules.may_stand_in(user, call.requester, today)
            ):
                giver = await self.person(giver_id, call, today)
                theirs = (
                    set(rules.addresses(giver)) if giver and rules.may_vote(giver, call, today) else set()
                )
                held = theirs & {today.approvers, today.cover, call.escalated_to}
                found += [giver_id] if any(self._can_be_delegated(call.tool, name) for name in held) else []
        return found

    async def may_vote(self, user_id: str, call: Call, today: Snapshot) -> bool:
        """In their own right, or in another's place."""
        user = await self.person(user_id, call, today)
        return user is not None and (
            rules.may_vote(user, call, today) or bool(await self.givers(user, call, today))
        )

    async def vote_stands(self, voter: str, call: Call, today: Snapshot) -> bool:
        """Whether the right with which it was cast still holds."""
        if (user := await self.person(voter, call, today)) is None:
            return False
        giver = (call.voted_for or {}).get(voter)
        return giver in await self.givers(user, call, today) if giver else rules.may_vote(user, call, today)

    async def passed_stages_stand(self, call: Call, today: Snapshot) -> bool:
        """Whether those who passed the earlier stages still could. Standing in counts as it did then."""
        for at, stage in enumerate(today.passed):
            shown = replace(today, passed=today.passed[:at], needed_later=[])
            then = replace(call, stored_snapshot=shown, voted_for=None, escalated_to=stage.escalated_to)
            named = replace(await self.today(then), cover=stage.cover)
            holders = [(stage.voted_for or {}).get(voter, voter) for voter in stage.votes]
            if sum([await self.vote_stands(one, then, named) for one in holders]) < today.route[at].quorum:
                return False
        return True

    async def addresses(self, user: User) -> list[str]:
        """Those of this person, and of all whom they stand in for."""
        in_force = await self._db.peek(delegations.in_force)
        givers = [
            await self._members.user(giver) for giver, delegate in in_force.items() if delegate == user.id
        ]
        return list(dict.fromkeys(a for person in (user, *givers) if person for a in rules.addresses(person)))

    async def may_see(self, user_id: str, call: Call) -> bool:
        """Whether this person may be sent the call's card, or be told of it."""
        if user_id in call.snapshot.earlier_voters and await self._members.user(user_id):
            return True
        if user_id != call.requester:
            return await self.may_vote(user_id, call, await self.today(call))
        if await self.holds(user_id, self._roles_to_see(call.tool)):
            return True
        rule = self._permissions.rule_of(call.tool)
        return bool(rule and rule.or_manager) and await self.manages(user_id, call.snapshot.subject)

    async def manages(self, user_id: str, subject: Subject | None) -> bool:
        return (
            subject is not None and (await self._packs.people.manager(subject.id)).approvers == f"@{user_id}"
        )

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

    async def is_kept_from_guests(self, channel: str, origin_id: int | None) -> bool:
        """Whether this would show the company's records to a guest, who could not ask for them.

        A message of no origin is a pack's own post.
        """

        def has_records(tx: Tx) -> bool:
            if origin_id is None or not self._packs.available(tx):
                return origin_id is None
            tools = (self._permissions.find(call.tool) for call in calls.of_origin(tx, origin_id))
            return any(tool and tool.takes_context for tool in tools)

        if self._permissions.guests_may_read(channel) or not await self._db.peek(has_records):
            return False
        return await self._workspace.has_guest(channel)

    def _can_be_delegated(self, tool: str, approvers: str) -> bool:
        """What is private to the role that decides it, or that may ask for it, is not delegated."""
        rule = self._permissions.rule_of(tool)
        if rule is None or rule.delegate_outside_role or not rule.private:
            return rule is not None
        return approvers.startswith("@") and not rule.allow

    async def _delegate(self, user_id: str | None, requester: str, today: Snapshot) -> str | None:
        """This delegate's id, if they could decide this call."""
        profile = await self._members.profile(user_id) if user_id else None
        return user_id if profile and rules.may_stand_in(profile, requester, today) else None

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
        rule = self._permissions.strictest(tool, snapshot.includes)
        if rule is None or not snapshot.quorum:
            return snapshot, ""
        # By today's route. If that differs from the one shown, the recheck starts it again.
        at = len(snapshot.passed)
        ahead = rule.route(snapshot.arguments)[at:] or (snapshot.route[at:] if rule.steps else [])
        named = ahead[0].approvers if ahead else rule.approvers
        named = (rule.done_by or snapshot.done_by or named) if snapshot.is_task else named
        self_approval = rule.self_approval or named == "requester"
        approvers = f"@{requester}" if named == "requester" else named
        today = replace(
            snapshot, approvers=approvers, self_approval=self_approval, cover=None, away_until=None
        )
        if approvers != "manager":
            return today, ""
        manager = await self._packs.people.manager(await self._employee_concerned(snapshot, requester))
        today = replace(today, approvers=manager.approvers)
        if manager.cover:
            delegate = (await self._db.peek(delegations.in_force)).get(manager.approvers[1:])
            if not (
                self._can_be_delegated(tool, manager.approvers)
                and await self._is_in(await self._delegate(delegate, requester, today))
            ):
                cover = (
                    (await self._packs.people.manager(None)).approvers
                    if manager.cover == f"@{requester}"
                    else manager.cover
                )
                today = replace(today, cover=cover, away_until=manager.away_until)
        return today, f"{manager.mark} {manager.cover}" if manager.cover else manager.mark

    async def _are_away(self, people: list[str]) -> bool:
        for person in people:
            if await self._is_in(person):
                return False
        return bool(people)

    async def _is_in(self, user_id: str | None) -> bool:
        profile = await self._members.profile(user_id) if user_id else None
        return profile is not None and not await self._packs.people.is_away(profile)

    async def _employee_concerned(self, snapshot: Snapshot, requester: str) -> str | None:
        if snapshot.concerned:
            return snapshot.concerned[0].id
        profile = await self._workspace.profile(requester)
        return await self._packs.people.employee_id(profile) if profile else None
