"""The stand-in as a whole, and what people do in it."""

import asyncio
import copy
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal

import aiohttp
from aiohttp import web

from sayso.testing.slack import forms
from sayso.testing.slack.api import WebApi
from sayso.testing.slack.blocks import Json, buttons, find_buttons
from sayso.testing.slack.methods import describe_user
from sayso.testing.slack.transports import Reply, post_signed
from sayso.testing.slack.workspace import Message

Place = Message | Literal["home", "dialog"]


class FakeSlack(WebApi):
    """`now` is the clock for rate limits, trigger ids and timestamps."""

    _runner: web.AppRunner
    _session: aiohttp.ClientSession

    def __init__(self, now: Callable[[], float] = time.time) -> None:
        super().__init__(now)
        # In real seconds, since it is the app's real speed that is on trial.
        self.ack_timeout = 3.0
        # When set, events and clicks go there as signed HTTP instead of over a socket.
        self.request_url: str | None = None
        # Each person's latest submission, which `interact` can deliver again.
        self.submissions: dict[str, Json] = {}
        self.web_app = web.Application()
        self.web_app.router.add_route("*", "/api/{method}", self.serve_call)
        self.web_app.router.add_get("/link", self.sockets.serve)
        self.web_app.router.add_post("/upload/v1/{file}/{ticket}", self.serve_upload)
        self.web_app.router.add_get("/files-pri/{team}-{file}/{name:.*}", self.serve_download)

    @property
    def api_url(self) -> str:
        return f"http://127.0.0.1:{self.port}/api/"

    @property
    def settings(self) -> dict[str, str]:
        """What points a bot here, by their names in the environment."""
        return {
            "SLACK_API_URL": self.api_url,
            "SLACK_BOT_TOKEN": self.bot_token,
            "SLACK_APP_TOKEN": self.app_token,
        }

    async def start(self, port: int = 0) -> None:
        self._runner = web.AppRunner(self.web_app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, "127.0.0.1", port, backlog=1024).start()
        except OSError:
            await self._runner.cleanup()
            raise
        self.port = self._runner.addresses[0][1]
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def stop(self) -> None:
        await self.sockets.close()
        await self._session.close()
        await self._runner.cleanup()

    async def connected(self) -> None:
        await self.sockets.any_open.wait()

    async def say(
        self,
        user: str,
        channel: str,
        text: str,
        thread_ts: str | None = None,
        *,
        uploads: Mapping[str, bytes] | None = None,
        **extras: Any,
    ) -> Message:
        """Write a message and, if Slack would tell the app, wait for the acknowledgement.

        `uploads` are files to share with it, by name.
        """
        place = self.channels[channel]
        message = self.write(user, channel, text, thread_ts)
        message.files = [self.add_file(user, name, content) for name, content in (uploads or {}).items()]
        message.extras = extras
        if self.sends_all_messages and not place.dm_with and self.bot_user_id in place.members:
            message.acked = (await self.deliver(self.event_for(message, "message"))).acked
        if place.dm_with or self.bot_user_id in message.pings & place.members:
            message.acked = (await self.deliver(self.event_for(message))).acked
        return message

    def event_for(self, message: Message, type: str | None = None) -> Json:
        channel = self.channels[message.channel]
        event = self.describe(message) | {"channel": channel.id, "event_ts": message.ts}
        event["type"] = type or ("message" if channel.dm_with else "app_mention")
        if event["type"] == "message":
            event["channel_type"] = channel.kind
            if message.files:
                event["subtype"] = "file_share"
        return event

    async def deliver(self, event: Json, *, event_id: str | None = None, retry: int = 0) -> Reply:
        channel = self.channels.get(str(event.get("channel")))
        installed = {"team_id": self.team_id, "user_id": self.bot_user_id, "is_bot": True}
        envelope = {
            "type": "event_callback",
            "team_id": self.team_id,
            "api_app_id": self.app_id,
            "event_id": event_id or self.next_id("Ev"),
            "event_time": int(self.now()),
            "authorizations": [{**installed, "enterprise_id": None, "is_enterprise_install": False}],
            "is_ext_shared_channel": bool(channel and channel.shared),
            "event": event,
        }
        return await self._send(envelope, retry)

    async def share(self, channel: str) -> Reply:
        """Share a channel with another organisation, and tell the app."""
        self.channels[channel].shared = True
        return await self.deliver(
            {"type": "channel_shared", "connected_team_id": "TOTHER", "channel": channel}
        )

    async def user_changed(self, user: str) -> Reply:
        return await self.deliver({"type": "user_change", "user": describe_user(self, self.users[user])})

    async def group_changed(self, group: str) -> Reply:
        return await self.deliver({"type": "subteam_members_changed", "subteam_id": group})

    async def open_home(self, user: str, tab: str = "home") -> Reply:
        event = {"type": "app_home_opened", "user": user, "channel": self.dm(user), "tab": tab}
        return await self.deliver(event | {"event_ts": self.next_ts()})

    async def command(self, user: str, channel: str, text: str = "") -> Reply:
        """Type a slash command. Only this person sees what the acknowledgement says."""
        if "commands" not in self.scopes:
            raise LookupError("/sayso is not a valid command, since the app lacks the scope `commands`.")
        payload = {
            "command": "/sayso",
            "text": text,
            "user_id": user,
            "team_id": self.team_of(user),
            "channel_id": channel,
            "channel_name": self.channels[channel].name or "directmessage",
            "api_app_id": self.app_id,
            "is_enterprise_install": "false",
            "trigger_id": self._trigger(user),
        }
        reply = await self._send(payload)
        if reply.body.get("text") or reply.body.get("blocks"):
            note = self.write(self.bot_user_id, channel, reply.body.get("text", ""), only_for=user)
            note.blocks = reply.body.get("blocks", [])
        return reply

    async def click(self, user: str, where: Place, label: str, *, value: str | None = None) -> Reply:
        return await self.interact(self.click_payload(user, where, label, value=value))

    def click_payload(self, user: str, where: Place, label: str, *, value: str | None = None) -> Json:
        """A click on the button as it is now, which `interact` can send late, or twice."""
        blocks = where.blocks if isinstance(where, Message) else self._view(user, where)["blocks"]
        for block_id, button in find_buttons(blocks):
            if button["text"]["text"] == label and value in (None, button.get("value")):
                action = {"action_id": block_id, **button, "block_id": block_id, "action_ts": self.next_ts()}
                payload = self._payload("block_actions", user) | self._container(user, where)
                return copy.deepcopy(payload | {"actions": [action]})
        raise LookupError(f"There is no button {label!r} here, only {buttons(blocks)}.")

    async def interact(self, payload: Json) -> Reply:
        return await self._send(payload | {"trigger_id": self._trigger(payload["user"]["id"])})

    async def submit(self, user: str, values: Mapping[str, Any] | None = None) -> Reply:
        """Submit the open dialog. Inputs that are not named keep their initial values.

        What Slack's client would refuse, such as an empty required field, never reaches the app: the
        reply holds the errors, and is not acknowledged.
        """
        view = self.dialogs[user]
        state, errors = forms.fill(self, user, values or {})
        if errors:
            return Reply(False, {"response_action": "errors", "errors": errors})
        filled = view | {"state": {"values": state}}
        self.submissions[user] = self._payload("view_submission", user) | {"view": filled}
        reply = await self.interact(self.submissions[user])
        action = reply.body.get("response_action")
        if action == "errors":
            if not reply.body["errors"].keys() <= state.keys():
                self.refusals.append(("view_submission", "errors_name_no_input"))
        elif action == "clear":
            self.restack(user, [])
        elif action:
            self.refusals.append(("view_submission", "unsupported_response_action"))
        elif reply.acked and self.dialogs.get(user) is view:
            self.close_dialog(user)
        return reply

    def close_dialog(self, user: str) -> None:
        """One that was pushed gives way to the one under it."""
        self.restack(user, self.stack(user)[:-1])

    def _trigger(self, user: str) -> str:
        id = self.next_id("trigger")
        self.triggers[id] = (user, self.now())
        return id

    def _view(self, user: str, where: str) -> Json:
        return (self.homes if where == "home" else self.dialogs)[user]

    def _payload(self, type: str, user: str) -> Json:
        who = {"id": user, "team_id": self.team_of(user)}
        return {"type": type, "user": who, "team": {"id": self.team_id}, "api_app_id": self.app_id}

    def _container(self, user: str, where: Place) -> Json:
        if not isinstance(where, Message):
            view = self._view(user, where)
            return {"container": {"type": "view", "view_id": view["id"]}, "view": view}
        container: Json = {"type": "message", "message_ts": where.ts, "channel_id": where.channel}
        container["is_ephemeral"] = where.only_for is not None
        if where.thread_ts:
            container["thread_ts"] = where.thread_ts
        channel = {"id": where.channel, "name": self.channels[where.channel].name or "directmessage"}
        message = {} if where.only_for else {"message": self.describe(where)}
        return {"container": container, "channel": channel, **message}

    async def _send(self, payload: Json, retry: int = 0) -> Reply:
        began = time.perf_counter()
        try:
            async with asyncio.timeout(self.ack_timeout):
                if self.request_url:
                    body = await post_signed(
                        self._session, self.request_url, self.signing_secret, payload, retry
                    )
                else:
                    body = await self.sockets.send(payload, retry)
        except TimeoutError:
            body = None
        return Reply(body is not None, body or {}, time.perf_counter() - began)
