"""Slack's agent view."""

import asyncio

from sayso import tool
from sayso.slack.manifest import manifest
from sayso.testing import call
from sayso.testing.bot import APPROVER, ASKER, Thread


def visit(bot):
    bot.run(bot.slack.open_home(ASKER, tab="messages"))
    bot.settle()
    return bot.slack.prompts.pop(bot.slack.dm(ASKER), [])


def test_only_the_manifest_with_the_agent_view_asks_for_its_scope():
    plain, agent = manifest("Sayso", None), manifest("Sayso", None, agent_view=True)
    assert "agent_view" in agent["features"]
    assert "agent_view" not in plain["features"]
    assert "assistant:write" in agent["oauth_config"]["scopes"]["bot"]
    assert "assistant:write" not in plain["oauth_config"]["scopes"]["bot"]


def test_prompts_are_suggested_until_the_workspace_refuses_them(start_on_sqlite):
    bot = start_on_sqlite()
    assert visit(bot) == []
    bot.slack.scopes.add("assistant:write")
    bot.restart()
    prompts = visit(bot)
    assert 1 <= len(prompts) <= 4
    assert not any("{" in prompt["message"] for prompt in prompts)
    bot.slack.users[ASKER].locale = "zh-CN"
    bot.advance("2h")
    assert not all(prompt["message"].isascii() for prompt in visit(bot))
    bot.slack.has_agent_view = False
    assert visit(bot) == []
    bot.slack.has_agent_view = True
    assert visit(bot) == []
    bot.model.will("Hello.")
    assert bot.ask("hi").answer == "Hello."


def test_a_thread_shows_that_sayso_works_waits_and_is_done(start_on_sqlite):
    @tool(risk="high")
    async def restart() -> str:
        """Restart the server."""
        await is_back.wait()
        return "restarted"

    def think(request):
        return "It is back." if request.results else call("restart")

    bot, is_back = start_on_sqlite([restart]), asyncio.Event()
    bot.slack.scopes.add("assistant:write")
    bot.restart()
    bot.model.otherwise, dm = think, bot.slack.dm(ASKER)
    asked = bot.run(bot.slack.say(ASKER, dm, "restart the server"))
    bot.settle()
    thread = Thread(bot.slack, dm, asked.ts)
    assert (len(thread.cards), bot.slack.statuses) == (1, {(dm, asked.ts): "suspended"})
    bot.click(bot.dm(APPROVER).card, "Approve", wait=False)
    bot.until(lambda: bot.app._executor.running_apart)
    bot.run(bot.app._workers.drain())
    assert bot.slack.statuses == {(dm, asked.ts): "processing"}
    bot.slack.fail("agents.sessions.setStatus", 500)
    is_back.set()
    bot.settle()
    assert (thread.answer, bot.slack.statuses) == ("It is back.", {(dm, asked.ts): "active"})
    sent = [args["status"] for method, args in bot.slack.requests if method == "agents.sessions.setStatus"]
    assert sent[:3] == ["processing", "suspended", "processing"]


def test_where_a_status_is_refused_the_answers_are_plain_messages(start_on_sqlite):
    bot = start_on_sqlite()
    bot.slack.scopes.add("assistant:write")
    bot.slack.has_agent_view = False
    bot.restart()
    bot.model.will("Hello.", "Hello again.")
    first = bot.run(bot.slack.say(ASKER, bot.slack.dm(ASKER), "hi"))
    bot.settle()
    assert Thread(bot.slack, first.channel, first.ts).answer == "Hello."
    bot.run(bot.slack.say(ASKER, first.channel, "hi again"))
    bot.settle()
    assert (bot.dm(ASKER).answer, bot.slack.statuses) == ("Hello again.", {})
