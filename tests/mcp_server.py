"""An MCP server on loopback that can be made to misbehave. It speaks the handshake era's JSON over HTTP."""

import asyncio
import threading

from aiohttp import web


def listed(name, description="", required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema}


def said(text, is_error=False):
    return {"result": {"content": [{"type": "text", "text": text}], "isError": is_error}}


class Tickets:
    """`reply` is what a call gets: a JSON-RPC body, "drop", or "hold" until `release`."""

    def __init__(self):
        self.tools = [
            listed("search", "Find tickets by their words.", ["text"], text={"type": "string"}),
            listed("close", "Close one ticket.", ["number"], number={"type": "integer"}, note={}),
        ]
        self.reply = said("ok")
        self.status = 200
        self.is_silent = False
        self.calls = []
        self.requests = 0
        self.handshakes = 0
        self.authorization = None

    def __enter__(self):
        # A thread of its own, since the bot's loop stands still between steps and a command brings its own.
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.release()
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def policy(self):
        return f'[mcp.tickets]\nurl = "{self.url}"\nread = ["search"]\n'

    def release(self):
        self.is_silent = False
        self._loop.call_soon_threadsafe(self._released.set)

    async def _start(self):
        self._released = asyncio.Event()
        app = web.Application()
        app.router.add_route("*", "/mcp", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/mcp"

    async def _serve(self, request):
        self.requests += 1
        if request.method != "POST":
            return web.Response(status=405)
        message = await request.json()
        self.authorization = request.headers.get("Authorization")
        if self.status != 200:
            return web.Response(status=self.status)
        if "id" not in message:
            return web.Response(status=202)
        if self.is_silent:
            await self._released.wait()
        body = await self._answer(message["method"], message.get("params") or {})
        if body == "drop":
            request.transport.abort()
            return web.Response()
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], **body})

    async def _answer(self, method, params):
        if method == "initialize":
            self.handshakes += 1
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tickets", "version": "1"}}
            return {"result": {"protocolVersion": "2025-06-18", **about}}
        if method == "tools/list":
            # One a page, so that every test needs paging.
            at = int(params.get("cursor") or 0)
            more = {"nextCursor": str(at + 1)} if at + 1 < len(self.tools) else {}
            return {"result": {"tools": self.tools[at : at + 1], **more}}
        if method != "tools/call":
            return {"error": {"code": -32601, "message": "Method not found"}}
        self.calls.append((params["name"], params.get("arguments")))
        if self.reply == "hold":
            await self._released.wait()
            return said("late")
        return self.reply
