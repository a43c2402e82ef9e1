"""Slack's agent view: suggested prompts, and a status on each thread of a DM."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from sayso import wording
from sayso.approvals.service import Approvals
from sayso.domain.errors import LookupFailed
from sayso.domain.records import Run
from sayso.domain.text import language_of
from sayso.logs import log
from sayso.slack.client import Client, SlackError
from sayso.slack.manifest import AGENT_SCOPE
from sayso.store import runs

_MOST_PROMPTS = 4
_REFUSALS = {"not_agent_app", "feature_disabled", "missing_scope", "not_authorized"}


class AgentView:
    """Courtesies, which are not tried again. Once the workspace refuses one, all are off until a restart."""

    def __init__(self, approvals: Approvals, client: Client) -> None:
        self._approvals = approvals
        self._client = client
        self._is_refused = False

    @property
    def is_on(self) -> bool:
        return not self._is_refused and AGENT_SCOPE in (self._client.scopes or ())

    async def suggest(self, user_id: str, channel: str) -> None:
        try:
            if self.is_on and (prompts := await self._prompts(user_id)):
                await self._send("assistant.threads.setSuggestedPrompts", channel_id=channel, prompts=prompts)
        except LookupFailed as error:
            log.info("No prompts were suggested: %s", error)

    @asynccontextmanager
    async def working_on(self, run: Run) -> AsyncIterator[None]:
        """Posting does not clear a status. Work that is cut short is taken up again, and clears it then."""
        if not (self.is_on and run.is_dm and run.thread_ts):
            yield
            return
        thread = {"channel_id": run.channel, "thread_ts": run.thread_ts}
        shown = asyncio.create_task(self._send("agents.sessions.setStatus", **thread, status="processing"))
        try:
            yield
            # Or it could land after the status that is to replace it.
            await shown
        finally:
            shown.cancel()
        if self.is_on:
            waits = await self._approvals.db.peek(runs.open_in, run.lane)
            await self._send("agents.sessions.setStatus", **thread, status="suspended" if waits else "active")

    async def _send(self, method: str, **arguments: Any) -> None:
        try:
            await self._client.post(method, **arguments)
        except SlackError as error:
            self._is_refused |= error.code in _REFUSALS
            log.info("Slack did not take %s: %s", method, error.code)

    async def _prompts(self, user_id: str) -> list[dict[str, str]]:
        approvals = self._approvals
        if (user := await approvals.members.user(user_id, as_employee=True)) is None:
            return []
        profile = await approvals.workspace.profile(user_id)
        language = wording.language_for(profile.locale if profile else None, approvals.policy.agent.language)
        offered = approvals.permissions.offered(user, await approvals.db.peek(approvals.packs.available))
        # A press sends the prompt, so look-ups come first. Many examples are a sign of much use.
        tools = sorted(offered, key=lambda tool: (tool.risk != "read", -len(tool.examples)))
        whole = ([text for text in tool.examples if "{" not in text] for tool in tools)
        best = (min(texts, key=lambda text: language_of(text) != language) for texts in whole if texts)
        return [{"title": text, "message": text} for text in best][:_MOST_PROMPTS]
