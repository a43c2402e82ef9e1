"""`sayso run` as a host would start and stop it."""

import asyncio
import os
import shlex
import sys
import urllib.request
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from faults.processes import Sayso, free_port, settings, until
from sayso.store.db import Database
from sayso.testing import call
from sayso.testing.bot import APPROVER, ASKER, CHANNEL, Thread

pytestmark = pytest.mark.slow

# `sayso run`, with ten seconds' patience for a silent process cut to one.
IMPATIENT = """
from sayso.cli import main
from sayso.scheduler import postgres
postgres._STALLED_SECONDS, postgres._HEARTBEAT_SECONDS, postgres._BLOCKED_SECONDS = 1, 0.1, 0.1
main(["run"])
"""


@pytest.fixture
def bot(start_on_sqlite):
    """For its Slack and its model."""
    bot = start_on_sqlite([], now=datetime.now(UTC))
    bot.slack.ack_timeout = 60
    return bot


def wait(bot, condition):
    bot.run(until(condition))


def mention(bot, text):
    message = bot.run(bot.slack.say(ASKER, CHANNEL, f"<@{bot.slack.bot_user_id}> {text}"))
    return message.acked, Thread(bot.slack, CHANNEL, message.ts)


def test_sigterm_stops_intake_and_lets_a_running_change_finish(bot, sqlite_url, tmp_path):
    bot.stop()
    os.mkfifo("pipe")
    ledger = tmp_path / "ledger"
    environ = settings(bot.slack, bot.model, sqlite_url)
    environ |= {"SAYSO_TOOLS": str(Path(__file__).parent / "tools"), "SAYSO_GRACE": "2m"}
    bot.model.will(call("deploy"), "It is out.")
    with Sayso(tmp_path, environ) as process:
        wait(bot, lambda: process.is_up() and len(bot.slack.sockets))
        _, thread = mention(bot, "deploy")
        wait(bot, lambda: thread.cards)
        assert bot.run(bot.slack.click(APPROVER, thread.card, "Approve")).acked
        wait(bot, ledger.exists)

        process.terminate()
        wait(bot, lambda: not len(bot.slack.sockets))
        assert (mention(bot, "hello")[0], process.poll()) == (False, None)
        Path("pipe").write_text("go")
        wait(bot, lambda: process.poll() is not None)

    assert (process.returncode, ledger.read_text().split()) == (0, ["began", "ended"])
    assert "Done" in thread.card.shown
    bot.clock.time = datetime.now(UTC).timestamp()
    bot.restart()
    assert thread.answers == ["It is out."]


def test_a_second_process_on_sqlite_is_refused(bot, sqlite_url, tmp_path):
    with Sayso(tmp_path, settings(bot.slack, bot.model, sqlite_url)) as second:
        wait(bot, lambda: second.poll() is not None)

    assert second.returncode == 1
    assert "Another `sayso run` is using" in second.log
    assert "Traceback" not in second.log


def test_the_procfile_serves_on_the_hosts_port(bot, tmp_path):
    kind, command = (Path(__file__).parents[2] / "Procfile").read_text().strip().split(": ")
    port = free_port()
    environ = settings(bot.slack, bot.model, "") | {"PORT": str(port)}
    environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environ['PATH']}"

    with Sayso(tmp_path, environ, shlex.split(command)) as process:
        wait(bot, process.is_up)
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz") as reply:
            assert (kind, reply.read()) == ("web", b"ready\n")


def test_processes_that_start_together_migrate_once(bot, empty_postgres_url, tmp_path):
    bot.stop()
    as_hosts_give_it = empty_postgres_url.replace("postgresql://", "postgres://")
    environ = settings(bot.slack, bot.model, as_hosts_give_it) | {"DYNO": "web.1"}
    waiting = (
        "SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database"
        " WHERE NOT granted AND datname = current_database()"
    )
    with ExitStack() as stack:
        db = stack.enter_context(closing(Database(empty_postgres_url)))
        # Both find the database empty, and queue for the write lock, before either can begin.
        with db.writing() as tx:
            tx.conn.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            processes = [stack.enter_context(Sayso(tmp_path, environ)) for _ in range(2)]
            wait(bot, lambda: tx.conn.exec_driver_sql(waiting).scalar() == 2)
        wait(bot, lambda: all(process.is_up() for process in processes) and len(bot.slack.sockets) == 2)

        for answer in ("One.", "Two."):
            bot.model.will(answer)
            _, thread = mention(bot, "hello")
            wait(bot, lambda thread=thread: thread.answers)
            assert thread.answers == [answer]
        for process in processes:
            process.terminate()
        wait(bot, lambda: all(process.poll() is not None for process in processes))

    assert [process.returncode for process in processes] == [0, 0]
    assert not any('"error"' in process.log for process in processes)


def test_a_process_that_a_tool_blocks_holds_up_no_other(bot, postgres_url, tmp_path):
    bot.stop()
    os.mkfifo("pipe")
    environ = settings(bot.slack, bot.model, postgres_url) | {
        "SAYSO_TOOLS": str(Path(__file__).parent / "blocking_tools"),
        # Over HTTP, the test chooses which process Slack reaches.
        "SLACK_APP_TOKEN": "",
        "SLACK_SIGNING_SECRET": bot.slack.signing_secret,
    }
    posting, blocked = asyncio.Event(), asyncio.Event()

    async def hold_a_post(method, arguments):
        if method == "chat.postMessage":
            posting.set()
            await blocked.wait()

    async def think_until_blocked(request):
        await blocked.wait()
        return "Never read."

    def entries():
        return [path.name for path in tmp_path.glob("entered-*")]

    with ExitStack() as stack:

        def start():
            port = free_port()
            process = Sayso(tmp_path, environ | {"PORT": str(port)}, (sys.executable, "-c", IMPATIENT))
            wait(bot, stack.enter_context(process).is_up)
            bot.slack.request_url = f"http://127.0.0.1:{port}/slack/events"
            return process

        # When the tool blocks it, the first is sending to the channel and is at work on another thread.
        first = start()
        bot.slack.before_call = hold_a_post
        bot.model.will("Hello.", think_until_blocked, call("jam"), "Taken over.")
        _, greeted = mention(bot, "hello")
        wait(bot, posting.is_set)
        _, interrupted = mention(bot, "think")
        wait(bot, lambda: len(bot.model.requests) == 2)
        _, jammed = mention(bot, "jam")
        wait(bot, entries)
        blocked.set()

        start()
        wait(bot, lambda: interrupted.answers)
        bot.model.will(call("pay"), "Paid.", "Seen.")
        _, paying = mention(bot, "pay")
        wait(bot, lambda: paying.cards)
        assert bot.run(bot.slack.click(APPROVER, paying.card, "Approve")).acked
        wait(bot, lambda: paying.answers)
        assert (jammed.answers, entries()) == ([], [f"entered-{first.pid}"])

        Path("pipe").write_text("go")
        wait(bot, lambda: jammed.answers)

    answers = [thread.answers for thread in (greeted, interrupted, paying, jammed)]
    assert answers == [["Hello."], ["Taken over."], ["Paid."], ["Seen."]]
    assert "The tool jam blocked the event loop" in first.log
