"""The two ways in which Slack reaches an app: Socket Mode and signed HTTP."""

import asyncio
import json
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

from sayso.testing.slack.blocks import Json

_MOST_CONNECTIONS = 10


@dataclass
class Reply:
    """The app's acknowledgement of an event or a click."""

    acked: bool
    body: Json = field(default_factory=dict)
    seconds: float = 0


@dataclass(eq=False)
class _Connection:
    socket: web.WebSocketResponse
    # Each gets the acknowledgement's payload, or None if the connection closes first.
    waiting: dict[str, asyncio.Future[Json | None]] = field(default_factory=dict)


class Sockets:
    """Socket Mode. Payloads go to the open connections in turn."""

    def __init__(self, app_id: str) -> None:
        self.any_open = asyncio.Event()
        # So many of the next addresses turn out to be stale, and are refused however often they are tried.
        self.stale_addresses = 0
        self._app_id = app_id
        self._tickets: set[str] = set()
        self._connections: deque[_Connection] = deque()

    def __len__(self) -> int:
        return len(self._connections)

    def invite(self, host: str) -> str:
        ticket = secrets.token_hex(16)
        self._tickets.add(ticket)
        return f"ws://{host}/link?ticket={ticket}"

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.query["ticket"])
        if self.stale_addresses:
            self.stale_addresses -= 1
            raise web.HTTPUnauthorized
        # aiohttp echoes each ping, which is all that the client's health check asks.
        socket = web.WebSocketResponse(timeout=1, compress=False)
        await socket.prepare(request)
        if len(self) >= _MOST_CONNECTIONS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        hello = {"num_connections": len(self) + 1, "connection_info": {"app_id": self._app_id}}
        await socket.send_json({"type": "hello", **hello})
        await self._listen(_Connection(socket))
        return socket

    async def _listen(self, connection: _Connection) -> None:
        self._connections.append(connection)
        self.any_open.set()
        try:
            async for frame in connection.socket:
                ack = frame.json() if frame.type is aiohttp.WSMsgType.TEXT else {}
                waiter = connection.waiting.get(ack.get("envelope_id", ""))
                if waiter and not waiter.done():
                    waiter.set_result(ack.get("payload") or {})
        finally:
            self._connections.remove(connection)
            if not self._connections:
                self.any_open.clear()
            for waiter in connection.waiting.values():
                if not waiter.done():
                    waiter.set_result(None)

    async def send(self, payload: Json, retry: int) -> Json | None:
        if not self._connections:
            return None
        self._connections.rotate()
        connection, id = self._connections[0], secrets.token_hex(16)
        envelope: Json = {"envelope_id": id, "type": "interactive", "payload": payload}
        envelope["accepts_response_payload"] = payload.get("type") == "view_submission"
        if "command" in payload:
            envelope |= {"type": "slash_commands", "accepts_response_payload": True}
        elif payload["type"] == "event_callback":
            reason = "timeout" if retry else ""
            envelope |= {"type": "events_api", "retry_attempt": retry, "retry_reason": reason}
        connection.waiting[id] = asyncio.get_running_loop().create_future()
        try:
            await connection.socket.send_json(envelope)
            return await connection.waiting[id]
        except ConnectionError:
            return None
        finally:
            del connection.waiting[id]

    async def close(self) -> None:
        await asyncio.gather(*(connection.socket.close() for connection in self._connections))


async def post_signed(
    session: aiohttp.ClientSession, url: str, secret: str, payload: Json, retry: int
) -> Json | None:
    """The body of the app's 200, or None."""
    body, content_type = json.dumps(payload), "application/json"
    if payload.get("type") != "event_callback":
        body = urlencode(payload if "command" in payload else {"payload": body})
        content_type = "application/x-www-form-urlencoded"
    # Bolt compares this with the real time, whatever the workspace's clock says.
    stamp = str(int(time.time()))
    headers = {
        "Content-Type": content_type,
        "X-Slack-Request-Timestamp": stamp,
        "X-Slack-Signature": SignatureVerifier(secret).generate_signature(timestamp=stamp, body=body) or "",
    }
    if retry:
        headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"}
    try:
        async with session.post(url, data=body, headers=headers) as response:
            if response.status != 200:
                return None
            if response.content_type == "application/json":
                return await response.json() or {}
            return {"text": text} if (text := await response.text()) else {}
    except aiohttp.ClientError:
        return None
