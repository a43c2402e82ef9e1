"""What the Web API's methods share: their table, and reading a call's arguments."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from sayso.testing.slack.blocks import Json
from sayso.testing.slack.workspace import Channel, Message, Refusal, SlackError, User, Workspace

T = TypeVar("T")
Handler = Callable[[Workspace, Json], Json]

SCOPE_PREFIX = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}


class Method(NamedTuple):
    run: Handler
    # None where it needs no scope, or one that depends on the kind of channel.
    scope: str | None
    per_minute: int | None


METHODS: dict[str, Method] = {}


def api_method(name: str, scope: str | None, per_minute: int | None) -> Callable[[Handler], Handler]:
    def register(run: Handler) -> Handler:
        METHODS[name] = Method(run, scope, per_minute)
        return run

    return register


def need_scope(space: Workspace, scope: str) -> None:
    if scope not in space.scopes:
        raise Refusal("missing_scope", needed=scope, provided=",".join(sorted(space.scopes)))


def user_of(space: Workspace, id: str) -> User:
    if id not in space.users:
        raise SlackError("user_not_found")
    return space.users[id]


def dm_of(space: Workspace, user_id: str) -> str:
    user = user_of(space, user_id)
    if user.deleted or user.bot:
        raise SlackError("user_disabled" if user.deleted else "cannot_dm_bot")
    return space.dm(user.id)


def visible(space: Workspace, args: Json, access: str | None = None) -> Channel:
    channel = space.channels.get(args.get("channel", ""))
    if channel is None or (channel.private and space.bot_user_id not in channel.members):
        raise SlackError("channel_not_found")
    if access:
        need_scope(space, f"{SCOPE_PREFIX[channel.kind]}:{access}")
    return channel


def readable(space: Workspace, args: Json) -> Channel:
    channel = visible(space, args, "history")
    if space.bot_user_id not in channel.members:
        raise SlackError("not_in_channel")
    return channel


def writable(space: Workspace, args: Json) -> Channel:
    if args.get("channel") in space.users:
        return space.channels[dm_of(space, args["channel"])]
    by_name = str(args.get("channel")).removeprefix("#")
    if by_name not in space.channels:
        args = {"channel": next((c.id for c in space.channels.values() if c.name and c.name == by_name), "")}
    channel = visible(space, args)
    if channel.archived:
        raise SlackError("is_archived")
    if space.bot_user_id not in channel.members:
        raise SlackError("not_in_channel")
    return channel


def message_of(space: Workspace, args: Json, key: str) -> Message:
    channel = visible(space, args)
    if channel.archived:
        raise SlackError("is_archived")
    message = space.find(channel.id, args.get(key, ""))
    if message is None:
        raise SlackError("message_not_found")
    return message


def structured(args: Json, key: str) -> Any:
    """In a query or a form, an object travels as JSON text."""
    try:
        return json.loads(args[key]) if isinstance(args.get(key), str) else args.get(key)
    except ValueError:
        raise Refusal("invalid_arguments", f"{key} is not JSON") from None


def flag(args: Json, key: str) -> bool:
    return args.get(key) in (True, "1", "true")


def limit(args: Json) -> int:
    return min(int(args.get("limit") or 0) or 100, 1000)


def page_of(items: Sequence[T], args: Json) -> tuple[list[T], str]:
    if not str(args.get("cursor") or 0).isdigit():
        raise Refusal("invalid_cursor")
    start = int(args.get("cursor") or 0)
    end = start + limit(args)
    return list(items[start:end]), str(end) if end < len(items) else ""
