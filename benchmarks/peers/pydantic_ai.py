"""Pydantic AI, with a deferred tool."""

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelMessagesTypeAdapter, Tool
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks import job
from benchmarks.peers import bot


class Engine:
    def __init__(self) -> None:
        self._paused = bot.Paused()
        self._agent = Agent(
            OpenAIChatModel(bot.MODEL, provider=OpenAIProvider(openai_client=bot.model_client())),
            instructions=bot.INSTRUCTIONS,
            tools=[Tool(job.get_status), Tool(job.scale, requires_approval=True)],
            output_type=[str, DeferredToolRequests],
        )

    async def start(self, key: str, messages: list[str]) -> bot.Proposed:
        result = await self._agent.run("\n\n".join(messages))
        self._paused.put(key, result.all_messages_json())
        (call,) = result.output.approvals
        return bot.Proposed(call.tool_name, call.args_as_dict())

    async def approve(self, key: str) -> str:
        history = ModelMessagesTypeAdapter.validate_json(self._paused.take(key))
        (call,) = history[-1].tool_calls
        results = DeferredToolResults(approvals={call.tool_call_id: True})
        return (await self._agent.run(message_history=history, deferred_tool_results=results)).output


async def make() -> Engine:
    return Engine()


if __name__ == "__main__":
    bot.run(make)
