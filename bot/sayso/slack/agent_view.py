"""Slack's agent view: suggested prompts, and a status on each thread of a DM."""

from typing import Any

from sayso import wording
from sayso.approvals.service import Approvals
from sayso.domain.errors import LookupFailed
from sayso.domain.records import Status
from sayso.domain.text import language_of
from sayso.logs import log
from sayso.slack.client import Client, SlackError
from sayso.slack.manifest import AGENT_SCOPE
from sayso.store import lanes, outbox, runs
from sayso.store.db import Tx

_MOST_PROMPTS = 4
_REFUSALS = {"not_agent_app", "feature_disabled", "missing_scope", "not_authorized"}


class AgentView:
    """Once the workspace refuses a part of it, it is off until a restart."""

    def __init__(self, approvals: Approvals, client: Client) -> None:
        self._approvals = approvals
        self._client = client
        self._is_refused = False

    @property
    def is_on(self) -> bool:
        return not self._is_refused and AGENT_SCOPE in (self._client.scopes or ())

    async def suggest(self, user_id: str, channel: str) -> None:
        """A courtesy, which is not tried again."""
        try:
            if self.is_on and (prompts := await self._prompts(user_id)):
                await self._send("assistant.threads.setSuggestedPrompts", channel_id=channel, prompts=prompts)
        except (LookupFailed, SlackError) as error:
            log.info("No prompts were suggested: %s", error)

    def queue_status(self, tx: Tx, lane: str, status: Status) -> None:
        """Through the outbox, since posting does not clear a status, and Slack keeps one for an hour."""
        is_wanted = self.is_on if status == "processing" else AGENT_SCOPE in (self._client.scopes or ())
        if is_wanted and lane.startswith(f"{lanes.THREAD}D") and (run := runs.last_in(tx, lane)).thread_ts:
            outbox.set_status(tx, run, status)

    async def send_status(self, channel: str, thread_ts: str | None, status: str) -> None:
        await self._send("agents.sessions.setStatus", channel_id=channel, thread_ts=thread_ts, status=status)

    async def _send(self, method: str, **arguments: Any) -> None:
        """Raises only what may pass."""
        try:
            await self._client.post(method, **arguments)
        except SlackError as error:
            if not error.lasting:
                raise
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
