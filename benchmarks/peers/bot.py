"""The Bolt app that the peers share: no more than the visible job needs."""

import asyncio
import json
import os
import sqlite3
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

import aiohttp
from openai import AsyncOpenAI, DefaultAioHttpClient
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

Json = dict[str, Any]

INSTRUCTIONS = os.environ["BENCH_INSTRUCTIONS"]
MODEL = os.environ["OPENAI_MODEL"]
MODEL_URL = os.environ["OPENAI_BASE_URL"]


@dataclass(frozen=True)
class Proposed:
    tool: str
    arguments: Json


class Engine(Protocol):
    async def start(self, key: str, messages: list[str]) -> Proposed:
        """Run until a call needs approval, and store the run under `key`."""

    async def approve(self, key: str) -> str:
        """Load the run, approve its call, and return the answer."""


class Paused:
    """One row for each waiting run. Called on the event loop, which costs less CPU than a thread."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("peer.db", isolation_level=None)
        self._db.execute("PRAGMA journal_mode=WAL")
        self._db.execute("CREATE TABLE paused (key TEXT PRIMARY KEY, state NOT NULL)")

    def put(self, key: str, state: str | bytes) -> None:
        self._db.execute("INSERT INTO paused VALUES (?, ?)", (key, state))

    def take(self, key: str) -> Any:
        return self._db.execute("DELETE FROM paused WHERE key = ? RETURNING state", (key,)).fetchall()[0][0]


def model_client() -> AsyncOpenAI:
    return AsyncOpenAI(base_url=MODEL_URL, http_client=DefaultAioHttpClient())


def run(make_engine: Callable[[], Awaitable[Engine]]) -> None:
    async def serve() -> None:
        async with aiohttp.ClientSession() as session:
            slack = AsyncWebClient(
                os.environ.pop("SLACK_BOT_TOKEN"), base_url=os.environ["SLACK_API_URL"], session=session
            )
            await AsyncSocketModeHandler(_app(slack, await make_engine())).start_async()

    asyncio.run(serve())


def _app(slack: AsyncWebClient, engine: Engine) -> AsyncApp:
    app = AsyncApp(client=slack, attaching_conversation_kwargs_enabled=False)

    @app.event("app_mention")
    async def on_mention(event: Json) -> None:
        channel, thread_ts = event["channel"], event.get("thread_ts")
        messages = [event["text"]]
        if thread_ts:
            # As one message, which the frameworks handle faster than one for each line.
            thread = (await slack.conversations_replies(channel=channel, ts=thread_ts))["messages"]
            earlier = (f"{said['user']}: {said['text']}" for said in thread if said["ts"] != event["ts"])
            messages.insert(0, "\n".join(earlier))
        key = f"{channel}:{event['ts']}"
        call = await engine.start(key, messages)
        text = f"{call.tool} {json.dumps(call.arguments)}"
        label = {"type": "plain_text", "text": "Approve"}
        button = {"type": "button", "text": label, "action_id": "approve", "value": key}
        blocks = [_section(text), {"type": "actions", "elements": [button]}]
        await slack.chat_postMessage(
            channel=channel, thread_ts=thread_ts or event["ts"], text=text, blocks=blocks
        )

    @app.action("approve")
    async def on_click(ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        channel, card = body["channel"]["id"], body["message"]
        answer = await engine.approve(action["value"])
        text = f"Done: {card['text']}, approved by <@{body['user']['id']}>"
        await slack.chat_update(channel=channel, ts=card["ts"], text=text, blocks=[_section(text)])
        await slack.chat_postMessage(channel=channel, thread_ts=card["thread_ts"], text=answer)

    return app


def _section(text: str) -> Json:
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}
