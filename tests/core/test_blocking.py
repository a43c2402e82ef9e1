"""An `async` tool that holds up the event loop."""

import asyncio
from types import SimpleNamespace

import pytest

from sayso import Change, ToolError, tool
from sayso.testing import call
from sayso.toolkit import blocking


@pytest.fixture
def watch(monkeypatch):
    """Code blocks by moving this on."""
    watch = SimpleNamespace(seconds=0)
    monkeypatch.setattr(blocking, "monotonic", lambda: watch.seconds)
    return watch


def named(caplog):
    return [message.partition(",")[0] for message in caplog.messages if "blocked" in message]


def test_a_tool_and_a_preview_that_block_are_named_with_the_fix(start_on_sqlite, watch, caplog):
    @tool(risk="high")
    async def deploy() -> str:
        """Deploy."""
        await asyncio.sleep(0)
        watch.seconds += 3
        raise ToolError("It is locked.")

    @deploy.preview
    async def _():
        watch.seconds += 0.75
        return [Change("version", "1", "2")]

    bot = start_on_sqlite([deploy])
    bot.model.will(call("deploy"), "No luck.")
    thread = bot.ask("deploy")
    assert named(caplog) == ["The preview of deploy blocked the event loop for 0.8 s"]
    bot.click(thread.card, "Approve")
    assert named(caplog)[-1] == "The tool deploy blocked the event loop for 3.0 s"
    assert "Make it a plain `def`" in caplog.text
    assert "It is locked." in thread.card.shown


def test_a_slow_tool_that_awaits_or_has_a_thread_is_not_named(start_on_sqlite, watch, caplog):
    @tool(risk="read")
    def threaded() -> str:
        """Look slowly."""
        watch.seconds += 60
        return "one"

    @tool(risk="read")
    async def patient() -> str:
        """Look slowly."""
        for _ in range(3):
            watch.seconds += 0.4
            asyncio.get_running_loop().call_soon(threaded)
            await asyncio.sleep(0)
        return "two"

    bot = start_on_sqlite([threaded, patient])
    bot.model.will(call("threaded"), call("patient"), "Seen.")
    bot.ask("look")
    assert (bot.model.requests[-1].results, named(caplog)) == (["one", "two"], [])


def test_a_cancellation_reaches_the_watched_work():
    async def work():
        try:
            asyncio.current_task().cancel()
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.sleep(0)
            return "tidied up"

    async def main():
        return await blocking.watched(work(), "tool work")

    assert asyncio.run(main()) == "tidied up"
