"""Reaching one server, over stdio or streamable HTTP, without letting its secrets out."""

import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TextIO

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from sayso import replies
from sayso.config import VARIABLE, is_loopback
from sayso.domain.errors import SetupError
from sayso.toolkit.mcp.section import McpServer

# Shorter values, such as "1" or "true", would be found in any text.
_SHORTEST_SECRET = 6
# By its variable's name, or a URL with a password.
_CREDENTIAL = re.compile(r"^\S*(TOKEN|KEY|SECRET|PASS|PWD|AUTH|CREDENTIAL|_PAT\b)|://[^/\s]*:[^/\s]*@", re.I)

# The SDK's warnings quote URLs and whatever a server wrote. It calls one of its loggers "client".
for _logger in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)


class Link:
    def __init__(self, name: str, section: McpServer) -> None:
        self._section = section
        self._status: int | None = None
        written = section.env | section.headers
        self._secrets = {
            variable: os.environ.get(variable, "").strip()
            for value in written.values()
            for variable in VARIABLE.findall(value)
        }
        if missing := [f"${{{variable}}}" for variable, value in self._secrets.items() if not value]:
            raise SetupError(
                f"mcp.{name} uses {', '.join(missing)}, for which there is no value. "
                "Set it in the environment or in .env."
            )
        self._values = {
            key: VARIABLE.sub(lambda found: self._secrets[found[1]], value) for key, value in written.items()
        }

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Client]:
        self._status = None
        async with AsyncExitStack() as stack:
            if self._section.url:
                http = await stack.enter_async_context(self._http_client(self._section.url))
                # Or one failed request would cut off every other, running changes included.
                transport = streamable_http_client(
                    self._section.url, http_client=http, keep_open_on_network_error=True
                )
            else:
                program, *arguments = self._section.command or []
                child = StdioServerParameters(command=program, args=arguments, env=self._values)
                transport = stdio_client(child, errlog=stack.enter_context(_nowhere()))
            # A result that misses its output schema is still the result of a change that was made.
            yield await stack.enter_async_context(Client(transport, cache=None, validate_tool_results=False))

    def without_secrets(self, text: str, *, is_result: bool = False) -> str:
        """A result keeps such values as an address or a folder, without which it would be wrong."""
        for variable, value in self._secrets.items():
            is_credential = self._section.url or _CREDENTIAL.search(f"{variable} {value}")
            if len(value) >= _SHORTEST_SECRET and (is_credential or not is_result):
                text = text.replace(value, f"${{{variable}}}")
        return text

    def explain(self, error: BaseException) -> str:
        """The cause and its fix, with none of the error's own text."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        command, kind = self._section.command, type(error.__cause__ or error).__name__
        if command and isinstance(error, FileNotFoundError | PermissionError):
            return f"{command[0]} cannot be started ({kind}). Install it, or give its full path in command."
        if isinstance(error, ValidationError):
            return (
                "Its answer breaks the protocol, such as a tool whose inputSchema is not of type object. "
                "Update the server, or tell its makers."
            )
        if command:
            return (
                f"{command[0]} stopped, hangs or does not speak MCP ({kind}). "
                "Run its command in a terminal to see what it says."
            )
        if self._status in (401, 403):
            return f"It answered HTTP {self._status}. Check the credentials in headers."
        if self._status and (self._status == 429 or self._status >= 500):
            return f"It answered HTTP {self._status}. The server is failing or overloaded: see its own log."
        if self._status:
            return f"It answered HTTP {self._status}. Check url, which usually ends in /mcp."
        return f"It gave no usable answer ({kind}). Check url, and that the server is running."

    def _http_client(self, url: str) -> httpx2.AsyncClient:
        async def on_response(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = None if response.is_success else response.status_code
            # A stream of events may last as long as the connection, and the SDK limits each of them.
            is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
            if not (is_stream and response.is_success):
                await replies.bound(response)

        return httpx2.AsyncClient(
            headers=self._values,
            # How long a call may take is the policy's business.
            timeout=httpx2.Timeout(10, read=None),
            event_hooks={"response": [on_response]},
            trust_env=not is_loopback(url),
        )


def _nowhere() -> TextIO:
    """For a server's stderr, where it may print arguments and tokens."""
    return Path(os.devnull).open("w")
