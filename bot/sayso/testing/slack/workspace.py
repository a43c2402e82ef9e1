"""What a workspace holds: people, channels, messages, files and views. And the ways in which it says no."""

import itertools
import mimetypes
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from sayso.testing.slack import blocks as kit
from sayso.testing.slack.blocks import Json

_BOT_SCOPES = (
    *("app_mentions:read", "chat:write", "reactions:write", "im:write", "im:history"),
    *("channels:history", "channels:read", "groups:history", "groups:read", "mpim:history", "mpim:read"),
    *("users:read", "users:read.email", "usergroups:read", "files:read", "files:write", "commands"),
)
_MOST_VIEWS = 3


class SlackError(Exception):
    """An ordinary `ok: false`, such as a channel that is archived or a person who is not found."""

    def __init__(self, code: str, detail: str = "", **extra: Any) -> None:
        super().__init__(f"{code}: {detail}" if detail else code)
        self.code = code
        self.body = {"ok": False, "error": code, **extra}
        if detail:
            self.body["response_metadata"] = {"messages": [f"[ERROR] {detail}"]}


class Refusal(SlackError):
    """A call that broke one of Slack's limits, which a careful app never does."""


class RateLimited(Refusal):
    def __init__(self, retry_after: int) -> None:
        super().__init__("ratelimited")
        self.retry_after = retry_after


@dataclass
class User:
    id: str
    name: str
    email: str | None
    tz: str
    guest: bool
    external: bool
    bot: bool
    deleted: bool
    locale: str


@dataclass
class Channel:
    id: str
    name: str
    members: set[str]
    private: bool = False
    shared: bool = False
    archived: bool = False
    about_to_be_shared: bool = False
    # For a DM, the person at the other end from the bot.
    dm_with: str | None = None

    @property
    def kind(self) -> str:
        """As events name it."""
        return "im" if self.dm_with else "group" if self.private else "channel"


@dataclass
class Upload:
    """A file that the app has announced, and not yet completed."""

    name: str
    length: int
    ticket: str
    content: bytes = field(default=b"", repr=False)


@dataclass(eq=False)
class File:
    id: str
    user: str
    name: str
    content: bytes = field(repr=False)
    deleted: bool = False
    # Given in one of the app's dialogs, so the app may read it though no message holds it.
    submitted: bool = False

    @property
    def mimetype(self) -> str:
        return mimetypes.guess_type(self.name)[0] or "application/octet-stream"


@dataclass(eq=False)
class Message:
    channel: str
    ts: str
    user: str
    text: str
    thread_ts: str | None = None
    blocks: list[Json] = field(default_factory=list, repr=False)
    metadata: Json | None = field(default=None, repr=False)
    files: list[File] = field(default_factory=list)
    # More of its payload, such as attachments or a `bot_id`.
    extras: Json = field(default_factory=dict, repr=False)
    reactions: list[str] = field(default_factory=list)
    # The one reader of an ephemeral message.
    only_for: str | None = None
    edits: int = 0
    # Whether the app acknowledged the event that this message caused.
    acked: bool = False

    @property
    def shown(self) -> str:
        return kit.shown(self.blocks) if self.blocks else kit.unescape(self.text)

    @property
    def buttons(self) -> list[str]:
        return kit.buttons(self.blocks)

    @property
    def pings(self) -> set[str]:
        """Whom Slack would notify: user ids, group ids, "channel", "here" and "everyone"."""
        return kit.pings(self.text, self.blocks)


class Workspace:
    bot_token = "xoxb-stand-in"
    app_token = "xapp-stand-in"
    signing_secret = "stand-in-signing-secret"
    team_id = "THOME"
    app_id = "ASAYSO"
    bot_user_id = "UBOT"
    bot_id = "BBOT"

    def __init__(self, now: Callable[[], float]) -> None:
        self.now = now
        self.port = 0
        # Whether the app has subscribed to every message of its channels.
        self.sends_all_messages = False
        self.scopes = set(_BOT_SCOPES)
        self.has_agent_view = True
        self.prompts: dict[str, list[Json]] = {}
        self.statuses: dict[tuple[str, str], str] = {}
        self.users: dict[str, User] = {}
        self.channels: dict[str, Channel] = {}
        self.groups: dict[str, list[str]] = {}
        self.messages: list[Message] = []
        self.files: dict[str, File] = {}
        self.uploads: dict[str, Upload] = {}
        self.homes: dict[str, Json] = {}
        # The dialog that each person sees, and those that it was pushed over.
        self.dialogs: dict[str, Json] = {}
        self.covered: dict[str, list[Json]] = {}
        # Who clicked and when, by trigger id; None once it has been used.
        self.triggers: dict[str, tuple[str, float] | None] = {}
        self._by_place: dict[tuple[str, str], Message] = {}
        self._timelines: defaultdict[tuple[str, str | None], list[Message]] = defaultdict(list)
        self._last_micros = 0
        self._serial = itertools.count(1)
        self.add_user(self.bot_user_id, "Sayso", bot=True)

    def add_user(
        self,
        id: str,
        name: str,
        email: str | None = None,
        *,
        tz: str = "UTC",
        guest: bool = False,
        external: bool = False,
        bot: bool = False,
        deleted: bool = False,
        locale: str = "en-US",
    ) -> User:
        self.users[id] = User(id, name, email, tz, guest, external, bot, deleted, locale)
        return self.users[id]

    def add_channel(
        self,
        id: str,
        name: str,
        members: Iterable[str],
        *,
        private: bool = False,
        shared: bool = False,
        bot_is_member: bool = True,
    ) -> Channel:
        everyone = {*members, self.bot_user_id} if bot_is_member else set(members)
        self.channels[id] = Channel(id, name, everyone, private, shared)
        return self.channels[id]

    def add_file(self, user: str, name: str, content: bytes) -> File:
        file = File(self.next_id("F"), user, name, content)
        self.files[file.id] = file
        return file

    def dm(self, user_id: str) -> str:
        """The id of this person's DM with the bot."""
        id = f"D{user_id}"
        if id not in self.channels:
            self.channels[id] = Channel(id, "", {user_id, self.bot_user_id}, private=True, dm_with=user_id)
        return id

    def write(
        self, user: str, channel: str, text: str, thread_ts: str | None = None, *, only_for: str | None = None
    ) -> Message:
        """Store a message, and send no event."""
        if parent := self.find(channel, thread_ts or ""):
            thread_ts = parent.thread_ts or parent.ts
        message = Message(channel, self.next_ts(), user, text, thread_ts, only_for=only_for)
        self.messages.append(message)
        if only_for is None:
            self._by_place[channel, message.ts] = message
            self._timelines[channel, thread_ts].append(message)
        return message

    def remove(self, message: Message) -> None:
        self.messages.remove(message)
        del self._by_place[message.channel, message.ts]
        self._timelines[message.channel, message.thread_ts].remove(message)

    def find(self, channel: str, ts: str) -> Message | None:
        return self._by_place.get((channel, ts))

    def timeline(self, channel: str, thread_ts: str | None = None) -> list[Message]:
        """A channel's own messages or a thread's replies, oldest first, without ephemeral ones."""
        return self._timelines.get((channel, thread_ts), [])

    def next_ts(self) -> str:
        self._last_micros = max(self._last_micros + 1, int(self.now() * 1_000_000))
        seconds, micros = divmod(self._last_micros, 1_000_000)
        return f"{seconds}.{micros:06}"

    def next_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._serial):08}"

    def team_of(self, user_id: str) -> str:
        return "TOTHER" if user_id in self.users and self.users[user_id].external else self.team_id

    def stack(self, user: str) -> list[Json]:
        """This person's open dialogs. The last is the one that they see."""
        return [*self.covered.get(user, []), self.dialogs[user]] if user in self.dialogs else []

    def restack(self, user: str, views: list[Json]) -> None:
        if len(views) > _MOST_VIEWS:
            raise Refusal("push_limit_reached")
        self.covered[user] = views[:-1]
        if views:
            self.dialogs[user] = views[-1]
        else:
            self.dialogs.pop(user, None)

    def stamp(self, view: Json) -> Json:
        """A view, with what Slack adds on storing it."""
        # Never counted, since an app's database may outlast this workspace.
        added = {"id": f"V{secrets.token_hex(5).upper()}", "team_id": self.team_id}
        return {"callback_id": "", "private_metadata": "", "state": {"values": {}}, **view, **added}

    def describe(self, message: Message, *, with_metadata: bool = True) -> Json:
        """A message as the Web API and payloads give it."""
        team = self.team_of(message.user)
        data: Json = {"type": "message", "user": message.user, "text": message.text, "ts": message.ts}
        data["team"] = team
        if team != self.team_id:
            data |= {"user_team": team, "source_team": team}
        if message.user == self.bot_user_id:
            data |= {"bot_id": self.bot_id, "app_id": self.app_id}
        elif message.user in self.users and self.users[message.user].bot:
            data["bot_id"] = f"B{message.user}"
        if message.thread_ts:
            data["thread_ts"] = message.thread_ts
        elif replies := self.timeline(message.channel, message.ts):
            data |= {"thread_ts": message.ts, "reply_count": len(replies), "latest_reply": replies[-1].ts}
        if message.blocks:
            data["blocks"] = message.blocks
        if message.files:
            data["files"] = [self.describe_file(file) for file in message.files]
        if message.metadata:
            kind_only = {"event_type": message.metadata["event_type"]}
            data["metadata"] = message.metadata if with_metadata else kind_only
        return data | message.extras

    def describe_file(self, file: File) -> Json:
        if file.deleted:
            return {"id": file.id, "mode": "tombstone"}
        folder = f"http://127.0.0.1:{self.port}/files-pri/{self.team_id}-{file.id}"
        name = quote(file.name, safe="")
        return {
            "id": file.id,
            "name": file.name,
            "title": file.name,
            "size": len(file.content),
            "mimetype": file.mimetype,
            "user": file.user,
            "mode": "hosted",
            "is_external": False,
            "url_private": f"{folder}/{name}",
            "url_private_download": f"{folder}/download/{name}",
        }
