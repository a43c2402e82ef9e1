"""LangChain's agent on LangGraph, with its human-in-the-loop middleware and its SQLite checkpointer."""

import aiosqlite
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command
from openai import DefaultAioHttpClient

from benchmarks import job
from benchmarks.peers import bot


class Engine:
    def __init__(self, connection: aiosqlite.Connection) -> None:
        model = ChatOpenAI(
            model=bot.MODEL,
            base_url=bot.MODEL_URL,
            use_responses_api=False,
            http_async_client=DefaultAioHttpClient(),
        )
        self._agent = create_agent(
            model,
            tools=[job.get_status, job.scale],
            system_prompt=bot.INSTRUCTIONS,
            middleware=[HumanInTheLoopMiddleware(interrupt_on={"scale": True})],
            checkpointer=AsyncSqliteSaver(connection),
        )

    async def start(self, key: str, messages: list[str]) -> bot.Proposed:
        state = await self._invoke(key, {"messages": [("user", text) for text in messages]})
        (call,) = state["__interrupt__"][0].value["action_requests"]
        return bot.Proposed(call["name"], call["args"])

    async def approve(self, key: str) -> str:
        state = await self._invoke(key, Command(resume={"decisions": [{"type": "approve"}]}))
        return state["messages"][-1].content

    async def _invoke(self, key: str, given: bot.Json | Command) -> bot.Json:
        # "exit" saves at the pause and at the end, where the default saves after every node.
        return await self._agent.ainvoke(given, {"configurable": {"thread_id": key}}, durability="exit")


async def make() -> Engine:
    return Engine(await aiosqlite.connect("peer.db"))


if __name__ == "__main__":
    bot.run(make)
