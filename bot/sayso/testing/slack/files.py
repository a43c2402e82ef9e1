"""Files: the Web API's methods for them, and the addresses that take and give their bytes."""

import secrets

from aiohttp import web

from sayso.testing.slack.blocks import Json
from sayso.testing.slack.calls import api_method, structured, writable
from sayso.testing.slack.workspace import File, Refusal, SlackError, Upload, Workspace

_SIGN_IN = "<!DOCTYPE html><html><head><title>Slack</title></head><body>Sign in to Stand-in</body></html>"


@api_method("files.getUploadURLExternal", "files:write", 100)
def _begin_upload(space: Workspace, args: Json) -> Json:
    if not args.get("filename") or not str(args.get("length")).isdecimal():
        raise Refusal("invalid_arguments", "filename and length are required")
    if int(args["length"]) == 0:
        raise Refusal("missing_argument", "length must be greater than 0")
    id, ticket = space.next_id("F"), secrets.token_hex(16)
    space.uploads[id] = Upload(args["filename"], int(args["length"]), ticket)
    return {"file_id": id, "upload_url": f"http://127.0.0.1:{space.port}/upload/v1/{id}/{ticket}"}


async def take_bytes(space: Workspace, request: web.Request) -> web.Response:
    """The address is its own credential. Slack takes a multipart form too, which its SDK never sends."""
    upload = space.uploads.get(request.match_info["file"])
    if upload is None or upload.ticket != request.match_info["ticket"]:
        raise web.HTTPNotFound
    # Not `request.read()`, which stops at a megabyte.
    content = await request.content.read()
    if len(content) != upload.length:
        raise web.HTTPBadRequest(text=f"Expected {upload.length} bytes, and got {len(content)}.")
    upload.content = content
    return web.Response(text=f"OK - {len(content)}")


@api_method("files.completeUploadExternal", "files:write", 100)
def _complete_upload(space: Workspace, args: Json) -> Json:
    """Slack shares the files a moment after it replies, so the reply names no message."""
    ids = _file_ids(args)
    channel = args.get("channel_id")
    if channel:
        # Unlike `chat.postMessage`, this takes neither a person's id nor a channel's name.
        if channel[0] not in "CGDZ":
            raise Refusal("invalid_arguments", "input must match regex pattern [json-pointer:/channel_id]")
        writable(space, {"channel": channel})
    for id in ids:
        # Slack says only that completing twice is an error, and not which.
        if id not in space.uploads:
            raise SlackError("file_not_found")
        if not space.uploads[id].content:
            raise Refusal("file_not_found", "no bytes were posted to the upload_url")
    for id in ids:
        upload = space.uploads.pop(id)
        space.files[id] = File(id, space.bot_user_id, upload.name, upload.content)
    files = [space.files[id] for id in ids]
    if channel:
        comment, thread_ts = args.get("initial_comment") or "", args.get("thread_ts") or None
        space.write(space.bot_user_id, channel, comment, thread_ts).files = files
    return {"files": [space.describe_file(file) for file in files]}


@api_method("files.info", "files:read", 100)
def _file_info(space: Workspace, args: Json) -> Json:
    file = _visible(space, args.get("file", ""))
    if file is None or file.deleted:
        raise SlackError("file_deleted" if file else "file_not_found")
    return {"file": space.describe_file(file)}


def give_bytes(space: Workspace, request: web.Request) -> web.Response:
    # The 200 is Slack's own trap: an app that checks only the status takes this page for the file.
    if (
        request.headers.get("Authorization") != f"Bearer {space.bot_token}"
        or "files:read" not in space.scopes
    ):
        return web.Response(text=_SIGN_IN, content_type="text/html")
    file = _visible(space, request.match_info["file"])
    if file is None or file.deleted:
        raise web.HTTPNotFound
    return web.Response(
        body=file.content, content_type=file.mimetype, headers={"Content-Disposition": "attachment"}
    )


def _file_ids(args: Json) -> list[str]:
    files = structured(args, "files")
    if not files or not isinstance(files, list) or not all(isinstance(f, dict) and "id" in f for f in files):
        raise Refusal("invalid_arguments", "files must be a list of objects, each with an id")
    return list(dict.fromkeys(str(file["id"]) for file in files))


def _visible(space: Workspace, id: str) -> File | None:
    """The bot's own, one given in its dialogs, or one in a message that it can see."""
    file = space.files.get(id)
    places = (space.channels[message.channel] for message in space.messages if file in message.files)
    is_shared = any(space.bot_user_id in place.members for place in places)
    return file if file and (file.user == space.bot_user_id or file.submitted or is_shared) else None
