"""The prompts that Slack's agent view suggests to whoever opens the Messages tab."""

from sayso.approvals.service import Approvals
from sayso.domain.errors import LookupFailed
from sayso.logs import log
from sayso.slack.client import Client, SlackError
from sayso.slack.manifest import AGENT_SCOPE

_MOST = 4
_REFUSALS = {"not_agent_app", "feature_disabled", "missing_scope"}


class Suggestions:
    """A courtesy, which is not tried again. Once the workspace refuses it, it is off until a restart."""

    def __init__(self, approvals: Approvals, client: Client) -> None:
        self._approvals = approvals
        self._client = client
        self._is_refused = False

    async def show(self, user_id: str, channel: str) -> None:
        if self._is_refused or AGENT_SCOPE not in (self._client.scopes or ()):
            return
        try:
            if prompts := await self._prompts(user_id):
                await self._client.post(
                    "assistant.threads.setSuggestedPrompts", channel_id=channel, prompts=prompts
                )
        except (SlackError, LookupFailed) as error:
            self._is_refused |= isinstance(error, SlackError) and error.code in _REFUSALS
            log.info("No prompts were suggested: %s", error)

    async def _prompts(self, user_id: str) -> list[dict[str, str]]:
        approvals = self._approvals
        if (user := await approvals.members.user(user_id, as_employee=True)) is None:
            return []
        offered = approvals.permissions.offered(user, await approvals.db.peek(approvals.packs.available))
        # A press sends the prompt, so look-ups come first. Many examples are a sign of much use.
        tools = sorted(offered, key=lambda tool: (tool.risk != "read", -len(tool.examples)))
        whole = (next((text for text in tool.examples if "{" not in text), None) for tool in tools)
        return [{"title": text, "message": text} for text in whole if text][:_MOST]
