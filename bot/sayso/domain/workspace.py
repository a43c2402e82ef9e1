"""What the loop and the gate need to know from the chat service, without knowing that it is Slack."""

from dataclasses import dataclass
from typing import Protocol

from sayso.domain.people import Profile


@dataclass(frozen=True)
class ThreadMessage:
    """An earlier message of a thread."""

    ts: str
    author: str
    text: str
    bot_name: str | None = None
    has_attachments: bool = False
    """A forwarded message or an unfurled link: words that its author did not write."""
    is_own: bool = False
    key: str | None = None
    """Of the outbox row, if Sayso wrote it."""


class Workspace(Protocol):
    """The chat service. A look-up that gets no answer raises `LookupFailed`."""

    async def profile(self, user_id: str) -> Profile | None: ...

    async def profiles(self, user_ids: list[str]) -> list[Profile | None]: ...

    async def profile_by_email(self, email: str) -> Profile | None: ...

    async def group(self, group_id: str) -> frozenset[str]: ...

    async def members(self, channel: str) -> frozenset[str]: ...

    async def history(self, channel: str, thread_ts: str | None) -> list[ThreadMessage]:
        """A thread, or the end of a DM, oldest first."""

    async def find_channel(self, channel: str, user_id: str) -> tuple[str, str]:
        """The id and name of a channel in which a post may be made for this person, or `ToolError`."""

    async def post(self, channel_id: str, text: str) -> None:
        """Raises `ToolError` only if it is certain that nothing was posted."""
