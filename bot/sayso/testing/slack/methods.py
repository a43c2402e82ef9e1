"""The Web API's methods: each takes the workspace and the arguments, and gives the reply."""

from bisect import bisect_right
from decimal import Decimal

from sayso.testing.slack import limits
from sayso.testing.slack.blocks import Json
from sayso.testing.slack.calls import (
    SCOPE_PREFIX,
    api_method,
    dm_of,
    flag,
    limit,
    message_of,
    need_scope,
    page_of,
    readable,
    structured,
    user_of,
    visible,
    writable,
)
from sayso.testing.slack.workspace import Channel, Message, Refusal, SlackError, User, Workspace

_TRIGGER_SECONDS = 3
_KINDS = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}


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
    message = message_of(space, args, "ts")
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
    message = message_of(space, args, "ts")
    if message.user != space.bot_user_id:
        raise SlackError("cant_delete_message")
    space.remove(message)
    return {"channel": message.channel, "ts": message.ts}


@api_method("reactions.add", "reactions:write", 50)
def _react(space: Workspace, args: Json) -> Json:
    message = message_of(space, args, "timestamp")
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
    messages = _since(space.timeline(readable(space, args).id), args)
    # The cursor is a time, so that a message that comes or goes between two pages shifts nothing.
    left = [one for one in reversed(messages) if not args.get("cursor") or one.ts < args["cursor"]]
    page = left[: limit(args)]
    return _messages(space, args, page, page[-1].ts if len(page) < len(left) else "")


@api_method("conversations.replies", None, 50)
def _replies(space: Workspace, args: Json) -> Json:
    channel, ts = readable(space, args).id, args.get("ts", "")
    parent = space.find(channel, ts)
    thread = [*([parent] if parent else []), *space.timeline(channel, ts)]
    if not thread:
        raise SlackError("thread_not_found")
    return _messages(space, args, *page_of(_since(thread, args), args))


@api_method("conversations.info", None, 50)
def _channel_info(space: Workspace, args: Json) -> Json:
    return {"channel": _describe_channel(space, visible(space, args, "read"))}


@api_method("conversations.members", None, 100)
def _members(space: Workspace, args: Json) -> Json:
    members, cursor = page_of(sorted(visible(space, args, "read").members), args)
    return {"members": members, "response_metadata": {"next_cursor": cursor}}


@api_method("conversations.open", "im:write", 50)
def _open_dm(space: Workspace, args: Json) -> Json:
    return {"channel": {"id": dm_of(space, str(args.get("users")))}}


@api_method("users.conversations", None, 20)
def _user_channels(space: Workspace, args: Json) -> Json:
    if int(args.get("limit") or 0) > 999:
        raise Refusal("invalid_limit")
    user = user_of(space, args.get("user") or space.bot_user_id)
    kinds = [_KINDS.get(name.strip()) for name in args.get("types", "public_channel").split(",")]
    for kind in kinds:
        if kind is None:
            raise Refusal("invalid_types")
        need_scope(space, f"{SCOPE_PREFIX[kind]}:read")
    found = [
        _describe_channel(space, channel)
        for channel in space.channels.values()
        if channel.kind in kinds and user.id in channel.members
        if space.bot_user_id in channel.members or not channel.private
        if not (channel.archived and flag(args, "exclude_archived"))
    ]
    channels, cursor = page_of(found, args)
    return {"channels": channels, "response_metadata": {"next_cursor": cursor}}


@api_method("users.info", "users:read", 100)
def _user_info(space: Workspace, args: Json) -> Json:
    return {"user": describe_user(space, user_of(space, args.get("user", "")), flag(args, "include_locale"))}


@api_method("users.list", "users:read", 20)
def _list_users(space: Workspace, args: Json) -> Json:
    if not args.get("limit"):
        raise Refusal("limit_required")
    users, cursor = page_of([user for user in space.users.values() if not user.external], args)
    return {
        "members": [describe_user(space, user, flag(args, "include_locale")) for user in users],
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
    if flag(args, "include_users"):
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
    view = structured(args, "view")
    limits.check_view(view, "modal")
    if any(block.get("element", {}).get("type") == "file_input" for block in view["blocks"]):
        need_scope(space, "files:read")
    space.triggers[args["trigger_id"]] = None
    return user, space.stamp(view)


@api_method("views.publish", None, 100)
def _publish(space: Workspace, args: Json) -> Json:
    user, view = user_of(space, args.get("user_id", "")), structured(args, "view")
    limits.check_view(view, "home")
    space.homes[user.id] = space.stamp(view)
    return {"view": space.homes[user.id]}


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


def _since(messages: list[Message], args: Json) -> list[Message]:
    oldest = Decimal(args.get("oldest") or 0)
    return messages[bisect_right(messages, oldest, key=lambda message: Decimal(message.ts)) :]


def _messages(space: Workspace, args: Json, page: list[Message], cursor: str) -> Json:
    whole = flag(args, "include_all_metadata")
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
    return {
        "id": user.id,
        "team_id": space.team_of(user.id),
        "name": user.name.lower().replace(" ", "."),
        "real_name": user.name,
        "tz": user.tz,
        "profile": profile,
        **({"locale": user.locale} if with_locale else {}),
        "deleted": user.deleted,
        "is_bot": user.bot,
        "is_restricted": user.guest,
        "is_ultra_restricted": False,
    }
