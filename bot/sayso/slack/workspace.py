"""The `Workspace` that is a Slack workspace."""

import asyncio
import re
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt, wait_exponential

from sayso import markdown
from sayso.domain.clock import Clock
from sayso.domain.errors import LookupFailed, ToolError
from sayso.domain.people import Profile
from sayso.domain.workspace import ThreadMessage
from sayso.slack import messages
from sayso.slack.client import Client, SlackError
from sayso.slack.text import Json, readable

T = TypeVar("T")

# How long a change of role or membership can go unnoticed. Slack allows 20 group look-ups a minute.
_CACHE_SECONDS = 35
_CACHE_SIZE = 10_000
# Short, because a click is waiting for its acknowledgement.
_PAUSES = wait_exponential(0.1, exp_base=4)
_LONGEST_WAIT_TO_POST = 30
_RECENT = 100


class SlackWorkspace:
    """Slack's answers about people and channels, kept for a short while."""

    def __init__(self, client: Client, clock: Clock, identity: Json) -> None:
        """`identity` is the answer to `auth.test`."""
        self._client = client
        self._clock = clock
        self._identity = identity
        self._cache: dict[tuple[str, str], tuple[float, asyncio.Task[Any]]] = {}

    async def profile(self, user_id: str) -> Profile | None:
        return (await self.profiles([user_id]))[0]

    async def profiles(self, user_ids: list[str]) -> list[Profile | None]:
        # Every look-up is under way before the first is awaited.
        started = [
            self._cached("user", id_, partial(self._profile, "users.info", user=id_)) for id_ in user_ids
        ]
        return [await found for found in started]

    async def profile_by_email(self, email: str) -> Profile | None:
        return await self._cached("email", email, partial(self._profile, "users.lookupByEmail", email=email))

    async def group(self, group_id: str) -> frozenset[str]:
        async def fetch() -> frozenset[str]:
            return frozenset((await self._client.get("usergroups.users.list", usergroup=group_id))["users"])

        return await self._cached("group", group_id, fetch)

    async def members(self, channel: str) -> frozenset[str]:
        async def fetch() -> frozenset[str]:
            pages = self._client.pages("conversations.members", "members", channel=channel, limit=1000)
            return frozenset([member async for page in pages for member in page])

        return await self._cached("members", channel, fetch)

    async def history(self, channel: str, thread_ts: str | None) -> list[ThreadMessage]:
        async def fetch() -> list[Json]:
            place = {"channel": channel, "include_all_metadata": True}
            if thread_ts is None:
                page = await self._client.get("conversations.history", **place, limit=_RECENT)
                return list(reversed(page["messages"]))
            first: list[Json] = []
            recent: deque[Json] = deque(maxlen=_RECENT)
            pages = self._client.pages("conversations.replies", "messages", **place, ts=thread_ts, limit=1000)
            async for replies in pages:
                first = first or replies[:1]
                recent.extend(reply for reply in replies if reply["ts"] != first[0]["ts"])
            return [*first, *recent]

        return [self._said(message) for message in await self._persist(fetch)]

    async def find_channel(self, channel: str, user_id: str) -> tuple[str, str]:
        wanted = re.sub(r"^<#(\w+)(\|.*)?>$|^#", lambda found: found[1] or "", channel.strip())

        async def fetch() -> list[Json]:
            kinds = {"types": "public_channel,private_channel", "exclude_archived": True}
            pages = self._client.pages("users.conversations", "channels", **kinds, limit=1000)
            return [found async for page in pages for found in page]

        try:
            for found in await self._persist(fetch):
                if wanted != found["id"] and wanted.lower() != found["name"]:
                    continue
                # The same words for a private channel as for none, so that its name is not confirmed.
                if found.get("is_private") and user_id not in await self.members(found["id"]):
                    break
                if found.get("is_ext_shared") or found.get("is_pending_ext_shared"):
                    raise ToolError(
                        f"#{found['name']} is shared with another organisation, so I do not post there."
                    )
                return found["id"], found["name"]
        except LookupFailed as error:
            raise ToolError(f"Slack did not list the channels ({error}). Try again later.") from None
        raise ToolError(
            f"I am not in a channel {channel} that you can see. Check its name, or invite me to it."
        )

    async def post(self, channel_id: str, text: str) -> None:
        pieces = markdown.messages(text)
        if not pieces:
            raise ToolError("There is no text to post.")
        for number, piece in enumerate(pieces):
            try:
                await self._post_piece(channel_id, piece)
            except SlackError as error:
                if number or error.in_doubt:
                    raise
                raise ToolError(f"Slack refused the post ({error.code}).") from None

    async def _post_piece(self, channel_id: str, piece: str) -> None:
        content = {"channel": channel_id, **messages.of_markdown(piece), **messages.NO_UNFURLS}
        retrying = AsyncRetrying(
            sleep=self._clock.sleep,
            retry=lambda state: 0 < _retry_after(state) <= _LONGEST_WAIT_TO_POST,
            stop=stop_after_attempt(2),
            wait=_retry_after,
            reraise=True,
        )
        await retrying(self._client.post, "chat.postMessage", **content)

    async def _profile(self, method: str, **which: str) -> Profile | None:
        try:
            user = (await self._client.get(method, **which))["user"]
        except SlackError as error:
            if error.code in ("user_not_found", "users_not_found", "user_not_visible"):
                return None
            raise
        # `is_stranger` misses outsiders who share a channel with us, so the ids are compared.
        organisation = self._identity.get("enterprise_id")
        is_ours = user.get("team_id") == self._identity["team_id"] or (
            organisation and (user.get("enterprise_user") or {}).get("enterprise_id") == organisation
        )
        flags = ("deleted", "is_bot", "is_restricted", "is_ultra_restricted", "is_stranger")
        details = user.get("profile") or {}
        name = details.get("real_name") or user.get("real_name") or user.get("name") or user["id"]
        return Profile(
            id=user["id"],
            name=" ".join(name.split())[:80],
            email=(details.get("email") or "").lower() or None,
            timezone=user.get("tz") or "UTC",
            is_member=bool(is_ours) and not any(user.get(flag) for flag in flags),
        )

    def _said(self, message: Json) -> ThreadMessage:
        own_id, bot_id = self._identity["user_id"], message.get("bot_id")
        if message.get("user") == own_id or (bot_id and bot_id == self._identity.get("bot_id")):
            return ThreadMessage(message["ts"], own_id, "", is_own=True, key=messages.key_of(message))
        # Alert bots often put all that they have to say in blocks or attachments.
        texts = [message.get("text") or ""]
        for block in message.get("blocks") or []:
            parts = [block.get("text"), *(block.get("fields") or [])]
            texts += [part.get("text", "") if isinstance(part, dict) else part or "" for part in parts]
        for attachment in message.get("attachments") or []:
            texts += [
                attachment.get("title") or "",
                attachment.get("text") or attachment.get("fallback") or "",
            ]
        text = readable("\n".join(dict.fromkeys(filter(None, texts))), own_id)
        name = (message.get("bot_profile") or {}).get("name") or message.get("username")
        label = None if message.get("user") and not name else f"{' '.join((name or 'An app').split())} (app)"
        author = message.get("user") or bot_id or "unknown"
        return ThreadMessage(
            message["ts"], author, text, label, has_attachments=bool(message.get("attachments"))
        )

    def _cached(self, kind: str, key: str, fetch: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        now = self._clock.now()
        until, task = self._cache.get((kind, key), (0, None))
        if task is None or until <= now or (task.done() and (task.cancelled() or task.exception())):
            # The task itself is kept, so that a burst of requests makes one look-up.
            task = asyncio.create_task(self._persist(fetch))
            task.add_done_callback(_mark_seen)
            self._cache.pop((kind, key), None)
            self._cache[kind, key] = (now + _CACHE_SECONDS, task)
            if len(self._cache) > _CACHE_SIZE:
                del self._cache[next(iter(self._cache))]
        shielded = asyncio.shield(task)
        # A caller that gives up at the first failure never asks for the others.
        if not shielded.done():
            shielded.add_done_callback(_mark_seen)
        return shielded

    async def _persist(self, fetch: Callable[[], Awaitable[T]]) -> T:
        retrying = AsyncRetrying(
            sleep=self._clock.sleep,
            retry=retry_if_exception(
                lambda e: isinstance(e, SlackError) and not (e.lasting or e.retry_after)
            ),
            stop=stop_after_attempt(3),
            wait=_PAUSES,
            reraise=True,
        )
        try:
            return await retrying(fetch)
        except SlackError as error:
            raise LookupFailed(f"Slack said {error.code}", lasting=error.lasting) from None


def _retry_after(state: RetryCallState) -> float:
    return getattr(state.outcome and state.outcome.exception(), "retry_after", None) or 0


def _mark_seen(future: asyncio.Future[Any]) -> None:
    """Or asyncio would log a failure that nobody was waiting for."""
    if not future.cancelled():
        future.exception()
