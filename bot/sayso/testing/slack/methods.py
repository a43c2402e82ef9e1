"""The Web API's methods: each takes the workspace and the arguments, and gives the reply."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from sayso.testing.slack import limits
from sayso.testing.slack.blocks import Json
from sayso.testing.slack.workspace import Channel, Message, Refusal, SlackError, User, Workspace

T = TypeVar("T")
Handler = Callable[[Workspace, Json], Json]

_TRIGGER_SECONDS = 3
_SCOPE_PREFIX = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
_KINDS = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}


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


@api_method("auth.test", None, None)
def _auth_test(space: Workspace, args: Json) -> Json:
    ids = {"team_id": space.team_id, "user_id": space.bot_user_id, "bot_id": space.bot_id}
    return {"url": "https://example.slack.com/", "team": "Stand-in", "user": "sayso", **ids}


@api_method("chat.postMessage", "chat:write", None)
def _post_message(space: Workspace, args: Json) -> Json:
    channel = writable(space, args)
    text, blocks = _content(args)
    metadata = _metadata(args)
    message = space.write(space.bot_user_id, channel.id, text[:40_000], args.get("thread_ts") or None)
    message.blocks, message.metadata = blocks, metadata
    return {"channel": channel.id, "ts": message.ts, "message": space.describe(message)}


@api_method("chat.postEphemeral", "chat:write", 100)
def _post_ephemeral(space: Workspace, args: Json) -> Json:
    channel = writable(space, args)
    if args.get("user") not in channel.members:
        raise SlackError("user_not_in_channel")
    text, blocks = _content(args)
    thread_ts = args.get("thread_ts") or None
    message = space.write(space.bot_user_id, channel.id, text[:40_000], thread_ts, only_for=args["user"])
    message.blocks = blocks
    return {"message_ts": message.ts}


@api_method("chat.update", "chat:write", 50)
def _update(space: Workspace, args: Json) -> Json:
    message = _message(space, args, "ts")
    if message.user != space.bot_user_id:
        raise SlackError("cant_update_message")
    text, blocks = _content(args)
    # Bytes, though the method's page says characters.
    if len(text.encode()) > 4000:
        raise Refusal("msg_too_long")
    message.metadata = _metadata(args) or message.metadata
    message.text, message.blocks = text or message.text, blocks
    message.edits += 1
    return {"channel": message.channel, "ts": message.ts, "message": space.describe(message)}


@api_method("chat.delete", "chat:write", 50)
def _delete(space: Workspace, args: Json) -> Json:
    message = _message(space, args, "ts")
    if message.user != space.bot_user_id:
        raise SlackError("cant_delete_message")
    space.remove(message)
    return {"channel": message.channel, "ts": message.ts}


@api_method("reactions.add", "reactions:write", 50)
def _react(space: Workspace, args: Json) -> Json:
    message = _message(space, args, "timestamp")
    if not args.get("name"):
        raise Refusal("invalid_name")
    if args["name"] in message.reactions:
        raise SlackError("already_reacted")
    message.reactions.append(args["name"])
    return {}


@api_method("assistant.threads.setSuggestedPrompts", "assistant:write", 100)
def _suggest(space: Workspace, args: Json) -> Json:
    if not space.has_agent_view:
        raise SlackError("not_agent_app")
    if len(args["prompts"]) > 4:
        raise Refusal("invalid_arguments")
    space.prompts[args["channel_id"]] = args["prompts"]
    return {}


@api_method("agents.sessions.setStatus", "chat:write", 50)
def _set_status(space: Workspace, args: Json) -> Json:
    if not space.has_agent_view:
        raise SlackError("feature_disabled")
    if args["status"] not in ("processing", "active", "suspended", "closed") or not args.get("thread_ts"):
        raise Refusal("invalid_arguments")
    space.statuses[args["channel_id"], args["thread_ts"]] = args["status"]
    return {}


@api_method("conversations.history", None, 50)
def _history(space: Workspace, args: Json) -> Json:
    messages = space.timeline(_readable(space, args).id)
    # The cursor is a time, so that a message that arrives between two pages shifts nothing.
    bounds = args | {"latest": args["cursor"]} if args.get("cursor") else args
    span = _span(messages, bounds)
    if args.get("cursor") and span and messages[span[-1]].ts == args["cursor"]:
        span = span[:-1]
    page = [messages[index] for index in span[::-1][: _limit(args)]]
    return _messages(space, args, page, page[-1].ts if len(page) < len(span) else "")


@api_method("conversations.replies", None, 50)
def _replies(space: Workspace, args: Json) -> Json:
    channel, ts = _readable(space, args).id, args.get("ts", "")
    parent = space.find(channel, ts)
    thread = [*([parent] if parent else []), *space.timeline(channel, ts)]
    if not thread:
        raise SlackError("thread_not_found")
    span, cursor = _page(_span(thread, args), args)
    return _messages(space, args, [thread[index] for index in span], cursor)


@api_method("conversations.info", None, 50)
def _channel_info(space: Workspace, args: Json) -> Json:
    return {"channel": _describe_channel(space, _visible(space, args, "read"))}


@api_method("conversations.members", None, 100)
def _members(space: Workspace, args: Json) -> Json:
    members, cursor = _page(sorted(_visible(space, args, "read").members), args)
    return {"members": members, "response_metadata": {"next_cursor": cursor}}


@api_method("conversations.open", "im:write", 50)
def _open_dm(space: Workspace, args: Json) -> Json:
    return {"channel": {"id": _dm(space, str(args.get("users")))}}


@api_method("users.conversations", None, 20)
def _user_channels(space: Workspace, args: Json) -> Json:
    if int(args.get("limit") or 0) > 999:
        raise Refusal("invalid_limit")
    user = _user(space, args.get("user") or space.bot_user_id)
    kinds = [_KINDS.get(name.strip()) for name in args.get("types", "public_channel").split(",")]
    for kind in kinds:
        if kind is None:
            raise Refusal("invalid_types")
        need_scope(space, f"{_SCOPE_PREFIX[kind]}:read")
    found = [
        _describe_channel(space, channel)
        for channel in space.channels.values()
        if channel.kind in kinds and user.id in channel.members
        if space.bot_user_id in channel.members or not channel.private
        if not (channel.archived and _flag(args, "exclude_archived"))
    ]
    channels, cursor = _page(found, args)
    return {"channels": channels, "response_metadata": {"next_cursor": cursor}}


@api_method("users.info", "users:read", 100)
def _user_info(space: Workspace, args: Json) -> Json:
    return {"user": describe_user(space, _user(space, args.get("user", "")), _flag(args, "include_locale"))}


@api_method("users.list", "users:read", 20)
def _list_users(space: Workspace, args: Json) -> Json:
    if not args.get("limit"):
        raise Refusal("limit_required")
    users, cursor = _page([user for user in space.users.values() if not user.external], args)
    return {
        "members": [describe_user(space, user, _flag(args, "include_locale")) for user in users],
        "response_metadata": {"next_cursor": cursor},
    }


@api_method("users.lookupByEmail", "users:read.email", 50)
def _user_by_email(space: Workspace, args: Json) -> Json:
    for user in space.users.values():
        if user.email and user.email.lower() == args.get("email", "").lower() and not user.external:
            return {"user": describe_user(space, user)}
    raise SlackError("users_not_found")


@api_method("usergroups.list", "usergroups:read", 20)
def _list_groups(space: Workspace, args: Json) -> Json:
    """Slack's events cut a group at 500 people. Whether this does is not documented, so it is taken to."""
    groups = [{"id": id_, "date_delete": 0, "user_count": len(users)} for id_, users in space.groups.items()]
    if _flag(args, "include_users"):
        groups = [group | {"users": space.groups[str(group["id"])][:500]} for group in groups]
    return {"usergroups": groups}


@api_method("usergroups.users.list", "usergroups:read", 20)
def _group_members(space: Workspace, args: Json) -> Json:
    if args.get("usergroup") not in space.groups:
        raise SlackError("no_such_subteam")
    return {"users": list(space.groups[args["usergroup"]])}


@api_method("views.open", None, 100)
def _open_view(space: Workspace, args: Json) -> Json:
    user, view = _triggered(space, args)
    space.restack(user, [view])
    return {"view": view}


@api_method("views.push", None, 100)
def _push_view(space: Workspace, args: Json) -> Json:
    user, view = _triggered(space, args)
    if user not in space.dialogs:
        raise SlackError("not_found")
    space.restack(user, [*space.stack(user), view])
    return {"view": view}


@api_method("views.update", None, 100)
def _update_view(space: Workspace, args: Json) -> Json:
    for user in space.dialogs:
        views = space.stack(user)
        for at, old in enumerate(views):
            if old["id"] == args.get("view_id"):
                if args.get("hash") not in (None, old["hash"]):
                    raise SlackError("hash_conflict")
                views[at] = space.stamp(_modal(space, args), old["id"])
                space.restack(user, views)
                return {"view": views[at]}
    raise SlackError("not_found")


def _modal(space: Workspace, args: Json) -> Json:
    view: Json = structured(args, "view")
    limits.check_view(view, "modal")
    if any(block.get("element", {}).get("type") == "file_input" for block in view["blocks"]):
        need_scope(space, "files:read")
    return view


def _triggered(space: Workspace, args: Json) -> tuple[str, Json]:
    """Spend the trigger id. Gives whose it was, and the view to show them."""
    if args.get("trigger_id") not in space.triggers:
        raise Refusal("invalid_trigger_id")
    trigger = space.triggers[args["trigger_id"]]
    if trigger is None:
        raise Refusal("exchanged_trigger_id")
    user, clicked_at = trigger
    if space.now() - clicked_at > _TRIGGER_SECONDS:
        raise Refusal("expired_trigger_id")
    view = _modal(space, args)
    space.triggers[args["trigger_id"]] = None
    return user, space.stamp(view)


@api_method("views.publish", None, 100)
def _publish(space: Workspace, args: Json) -> Json:
    user, view = _user(space, args.get("user_id", "")), structured(args, "view")
    limits.check_view(view, "home")
    space.homes[user.id] = space.stamp(view)
    return {"view": space.homes[user.id]}


def _user(space: Workspace, id: str) -> User:
    if id not in space.users:
        raise SlackError("user_not_found")
    return space.users[id]


def _dm(space: Workspace, user_id: str) -> str:
    user = _user(space, user_id)
    if user.deleted or user.bot:
        raise SlackError("user_disabled" if user.deleted else "cannot_dm_bot")
    return space.dm(user.id)


def _visible(space: Workspace, args: Json, access: str | None = None) -> Channel:
    channel = space.channels.get(args.get("channel", ""))
    if channel is None or (channel.private and space.bot_user_id not in channel.members):
        raise SlackError("channel_not_found")
    if access:
        need_scope(space, f"{_SCOPE_PREFIX[channel.kind]}:{access}")
    return channel


def _readable(space: Workspace, args: Json) -> Channel:
    channel = _visible(space, args, "history")
    if space.bot_user_id not in channel.members:
        raise SlackError("not_in_channel")
    return channel


def writable(space: Workspace, args: Json) -> Channel:
    if args.get("channel") in space.users:
        return space.channels[_dm(space, args["channel"])]
    by_name = str(args.get("channel")).removeprefix("#")
    if by_name not in space.channels:
        args = {"channel": next((c.id for c in space.channels.values() if c.name and c.name == by_name), "")}
    channel = _visible(space, args)
    if channel.archived:
        raise SlackError("is_archived")
    if space.bot_user_id not in channel.members:
        raise SlackError("not_in_channel")
    return channel


def _message(space: Workspace, args: Json, key: str) -> Message:
    channel = _visible(space, args)
    if channel.archived:
        raise SlackError("is_archived")
    message = space.find(channel.id, args.get(key, ""))
    if message is None:
        raise SlackError("message_not_found")
    return message


def _content(args: Json) -> tuple[str, list[Json]]:
    text, blocks = args.get("text") or "", structured(args, "blocks") or []
    limits.check_message(text, blocks)
    return text, blocks


def _metadata(args: Json) -> Json | None:
    metadata = structured(args, "metadata")
    if metadata is None:
        return None
    if not isinstance(metadata, dict) or not {"event_type", "event_payload"} <= metadata.keys():
        raise Refusal("invalid_metadata_format")
    return metadata


def structured(args: Json, key: str) -> Any:
    """In a query or a form, an object travels as JSON text."""
    try:
        return json.loads(args[key]) if isinstance(args.get(key), str) else args.get(key)
    except ValueError:
        raise Refusal("invalid_arguments", f"{key} is not JSON") from None


def _flag(args: Json, key: str) -> bool:
    return args.get(key) in (True, "1", "true")


def _limit(args: Json) -> int:
    return min(int(args.get("limit") or 0) or 100, 1000)


def _page(items: Sequence[T], args: Json) -> tuple[list[T], str]:
    if not str(args.get("cursor") or 0).isdigit():
        raise Refusal("invalid_cursor")
    start = int(args.get("cursor") or 0)
    end = start + _limit(args)
    return list(items[start:end]), str(end) if end < len(items) else ""


def _span(messages: list[Message], args: Json) -> range:
    """The positions of the messages between `oldest` and `latest`."""
    inclusive = _flag(args, "inclusive")
    after, before = (bisect_left, bisect_right) if inclusive else (bisect_right, bisect_left)
    try:
        oldest, latest = Decimal(str(args.get("oldest") or 0)), Decimal(str(args.get("latest") or "inf"))
    except InvalidOperation:
        raise Refusal("invalid_arguments", "oldest and latest must be timestamps") from None
    return range(
        after(messages, oldest, key=lambda message: Decimal(message.ts)),
        before(messages, latest, key=lambda message: Decimal(message.ts)),
    )


def _messages(space: Workspace, args: Json, page: list[Message], cursor: str) -> Json:
    whole = _flag(args, "include_all_metadata")
    return {
        "messages": [space.describe(message, with_metadata=whole) for message in page],
        "has_more": bool(cursor),
        "response_metadata": {"next_cursor": cursor},
    }


def _describe_channel(space: Workspace, channel: Channel) -> Json:
    if channel.dm_with:
        return {"id": channel.id, "is_im": True, "user": channel.dm_with, "is_archived": channel.archived}
    return {
        "id": channel.id,
        "name": channel.name,
        "is_channel": True,
        "is_im": False,
        "is_mpim": False,
        "is_private": channel.private,
        "is_archived": channel.archived,
        "is_shared": channel.shared,
        "is_ext_shared": channel.shared,
        "is_pending_ext_shared": channel.about_to_be_shared,
        "is_member": space.bot_user_id in channel.members,
    }


def describe_user(space: Workspace, user: User, with_locale: bool = False) -> Json:
    profile = {"real_name": user.name, "display_name": user.name}
    if user.email and "users:read.email" in space.scopes:
        profile["email"] = user.email
    offset = datetime.fromtimestamp(space.now(), ZoneInfo(user.tz)).utcoffset()
    return {
        "id": user.id,
        "team_id": space.team_of(user.id),
        "name": user.name.lower().replace(" ", "."),
        "real_name": user.name,
        "tz": user.tz,
        "tz_offset": int(offset.total_seconds()) if offset else 0,
        "profile": profile,
        **({"locale": user.locale} if with_locale else {}),
        "deleted": user.deleted,
        "is_bot": user.bot,
        "is_restricted": user.guest,
        "is_ultra_restricted": False,
    }
