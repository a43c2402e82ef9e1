"""Who someone is, and who holds a role."""

from contextlib import suppress
from dataclasses import replace

from sayso.approvals.policy import Policy
from sayso.domain import limits
from sayso.domain.workspace import LookupFailed, Profile, Workspace
from sayso.hr.identity import employee_for
from sayso.store.db import Database
from sayso.threads import in_thread
from sayso.toolkit.context import User


class People:
    def __init__(self, db: Database, workspace: Workspace, policy: Policy) -> None:
        self._db = db
        self._workspace = workspace
        self._policy = policy

    async def user(self, user_id: str, datasets: frozenset[str] = frozenset()) -> User | None:
        """None for anyone but a full member. A role that could not be looked up is not granted.

        Their employee id is looked up only if `datasets` says that there are people to find them among.
        """
        profile = await self._workspace.profile(user_id)
        if profile is None or not profile.is_member:
            return None
        user = User(profile.id, profile.name, profile.email, profile.timezone)
        roles = set()
        for role in self._policy.roles:
            with suppress(LookupFailed):
                if await self.holds(user, role):
                    roles.add(role)
        employee_id = await self.employee_id(profile) if "people" in datasets else None
        return replace(user, roles=frozenset(roles), employee_id=employee_id)

    async def employee_id(self, profile: Profile) -> str | None:
        return await in_thread(lambda: employee_for(self._db, profile.id, profile.email))

    async def holds(self, user: User, role: str) -> bool:
        """Raises `LookupFailed` where the answer is not known, so that callers can tell that from a no."""
        entries = self._policy.roles.get(role, [])
        if user.id in entries or user.email in entries:
            return True
        failure = None
        for group in filter(_is_group, entries):
            try:
                if user.id in await self._workspace.group(group):
                    return True
            except LookupFailed as error:
                failure = error
        if failure:
            raise failure
        return False

    async def members(self, audience: str) -> list[Profile]:
        """The full members in a role, or the one person that `@id` names. Of a large group, only some."""
        entries = [audience[1:]] if audience.startswith("@") else self._policy.roles.get(audience, [])
        profiles: list[Profile | None] = []
        for entry in entries:
            if "@" in entry:
                profiles.append(await self._workspace.profile_by_email(entry))
            else:
                ids = sorted(await self._workspace.group(entry)) if _is_group(entry) else [entry]
                profiles += await self._workspace.profiles(ids[: limits.PEOPLE_OF_A_GROUP])
        return list({profile.id: profile for profile in profiles if profile and profile.is_member}.values())


def _is_group(entry: str) -> bool:
    # Emails are kept in lower case.
    return entry.startswith("S")
