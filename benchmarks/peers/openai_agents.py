"""The OpenAI Agents SDK. Its run state holds the history, so a session would only add cost."""

import json

from agents import Agent, OpenAIChatCompletionsModel, Runner, RunState, function_tool, set_tracing_disabled

from benchmarks import job
from benchmarks.peers import bot


class Engine:
    def __init__(self) -> None:
        self._paused = bot.Paused()
        self._agent = Agent(
            name="assistant",
            instructions=bot.INSTRUCTIONS,
            model=OpenAIChatCompletionsModel(bot.MODEL, bot.model_client()),
            tools=[function_tool(job.get_status), function_tool(job.scale, needs_approval=True)],
        )

    async def start(self, key: str, messages: list[str]) -> bot.Proposed:
        result = await Runner.run(self._agent, [{"role": "user", "content": text} for text in messages])
        self._paused.put(key, result.to_state().to_string())
        (call,) = result.interruptions
        return bot.Proposed(call.name, json.loads(call.arguments))

    async def approve(self, key: str) -> str:
        state = await RunState.from_string(self._agent, self._paused.take(key))
        (call,) = state.get_interruptions()
        state.approve(call)
        return (await Runner.run(self._agent, state)).final_output


async def make() -> Engine:
    set_tracing_disabled(True)
    return Engine()


if __name__ == "__main__":
    bot.run(make)
