"""Which language each message is drawn in."""

import asyncio
from contextlib import suppress

from sayso import wording
from sayso.domain.errors import LookupFailed
from sayso.slack.workspace import SlackWorkspace
from sayso.wording import Words

# A dialog must open within Slack's three seconds, in whatever language.
_PATIENCE = 0.5


class Languages:
    """The company's language, unless there is one reader and Sayso has the words for their Slack locale."""

    def __init__(self, workspace: SlackWorkspace, default: str) -> None:
        self._workspace = workspace
        self._default = default

    async def words(self, reader: str | None) -> Words:
        profile = None
        if reader:
            with suppress(LookupFailed, TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    profile = await self._workspace.profile(reader)
        return wording.for_person(wording.language_for(profile.locale if profile else None, self._default))
