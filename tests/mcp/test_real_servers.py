"""Against servers that others wrote: mcp-server-git over stdio, and the SDK's own over HTTP."""

import asyncio
import json
import socket
import subprocess
import sys

import uvicorn
from mcp.server import MCPServer

from sayso.testing import APPROVER, ASKER, call


def git(repository, *arguments):
    done = subprocess.run(["git", "-C", repository, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def test_git_status_runs_at_once_and_a_commit_waits_for_approval(start_on_sqlite, tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()
    (repository / "notes.txt").write_text("hello")
    git(repository, "init")
    git(repository, "config", "user.name", "Test")
    git(repository, "config", "user.email", "test@example.com")
    git(repository, "add", ".")
    command = json.dumps([sys.executable, "-m", "mcp_server_git", "--repository", str(repository)])
    bot = start_on_sqlite([], policy=f'[mcp.git]\ncommand = {command}\nread = ["git_status"]')
    bot.until(bot.app.toolbox.all)
    # The server calls several more read-only, which counts for nothing.
    assert [tool.name for tool in bot.app.toolbox.all() if tool.risk != "high"] == ["git__git_status"]

    bot.model.will(call("git__git_status", repo_path=repository), "One file is staged.")
    assert bot.ask("status?").cards == []
    assert "notes.txt" in bot.model.requests[-1].results[0]

    bot.model.will(call("git__git_commit", repo_path=repository, message="stuff"), "Committed.")
    thread = bot.ask("commit it")
    assert "stuff" in thread.card.shown
    bot.click(thread.card, "Edit")
    assert bot.submit({"message": "Add the notes"}) == {}
    assert git(repository, "log", "--all") == ""

    bot.click(thread.card, "Confirm", by=ASKER)
    assert git(repository, "log", "--format=%s") == "Add the notes"
    assert thread.answer == "Committed."
    rows = [row for row in bot.audit() if row["tool"] == "git__git_commit"]
    events = ["pending", "edited", "voted", "confirmed", "approved", "started", "done"]
    assert [row["event"] for row in rows] == events
    assert (rows[1]["actor"], rows[1]["values"]["arguments"]["message"]) == (APPROVER, "Add the notes")


def test_the_sdks_server_over_streamable_http(start_on_sqlite):
    server, added = MCPServer("notes", log_level="WARNING"), []

    @server.tool()
    def add(text: str, tags: list[str] | None = None) -> str:
        """Add a note."""
        added.append((text, tags))
        return "Added."

    bot = start_on_sqlite([])
    http = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None))

    async def serve(listener):
        return asyncio.create_task(http.serve([listener]))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = bot.run(serve(listener))
        bot.restart(policy=f'[mcp.notes]\nurl = "http://127.0.0.1:{listener.getsockname()[1]}/mcp"')
        bot.until(bot.app.toolbox.all)
        bot.model.will(call("notes__add", text="买牛奶", tags=["home"]), "Noted.")
        thread = bot.ask("note: milk")
        assert added == []
        bot.click(thread.card, "Approve")
        http.should_exit = True
        bot.until(serving.done)
    assert added == [("买牛奶", ["home"])]
    assert bot.model.requests[-1].results == ["Done. Added."]
