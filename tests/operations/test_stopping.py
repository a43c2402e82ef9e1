"""A stop gives work its time, and always ends the process."""

import asyncio
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from faults.processes import Sayso, settings, until
from sayso.scheduler.postgres import PostgresDispatcher
from sayso.store.db import Database
from sayso.testing import call
from sayso.testing.bot import ASKER, CHANNEL

pytestmark = pytest.mark.slow

IMPATIENT = (sys.executable, "-c", "from sayso.cli import main, run; run._EXIT_SECONDS = 0.3; main(['run'])")
HANGING = '''
import asyncio, pathlib, threading
from sayso import tool

@tool(risk="read")
async def hang() -> None:
    """Call a library that never answers."""
    await asyncio.to_thread(lambda: pathlib.Path("began").touch() or threading.Event().wait())
'''


@pytest.fixture
def bot(start_on_sqlite):
    """For its Slack and its model."""
    bot = start_on_sqlite([], now=datetime.now(UTC))
    bot.slack.ack_timeout = 60
    bot.stop()
    return bot


def stop(bot, process):
    process.terminate()
    bot.run(until(lambda: process.poll() is not None))
    assert "Traceback" not in process.log
    return process.returncode


def test_a_start_that_cannot_open_its_socket_can_be_stopped(bot, sqlite_url, tmp_path, monkeypatch):
    # As behind a firewall that lets the Web API through, but no WebSocket.
    monkeypatch.setattr(bot.slack.sockets, "invite", lambda host: f"ws://{host}/link")
    environ = settings(bot.slack, bot.model, sqlite_url) | {"SAYSO_GRACE": "0.1s"}
    with Sayso(tmp_path, environ, IMPATIENT) as process:
        bot.run(until(lambda: "WSServerHandshakeError" in process.log))

        assert stop(bot, process) == 0


def test_a_tool_that_hangs_in_a_pool_thread_does_not_prevent_the_exit(bot, sqlite_url, tmp_path):
    (tmp_path / "hanging.py").write_text(HANGING)
    environ = settings(bot.slack, bot.model, sqlite_url) | {"SAYSO_GRACE": "0.1s", "SAYSO_TOOLS": "."}
    bot.model.will(call("hang"))
    with Sayso(tmp_path, environ, IMPATIENT) as process:
        bot.run(until(lambda: process.is_up() and len(bot.slack.sockets)))
        bot.run(bot.slack.say(ASKER, CHANNEL, f"<@{bot.slack.bot_user_id}> hang"))
        bot.run(until((tmp_path / "began").exists))

        assert stop(bot, process) == 0


def test_work_that_another_process_queued_gets_its_time_to_finish(postgres_url):
    begun, finished = [], []

    async def scenario(db):
        dispatcher, go = PostgresDispatcher(db), asyncio.Event()

        async def work(lane):
            begun.append(lane)
            await go.wait()
            # Real work, such as a post to Slack, takes many turns of the loop.
            await db.read(lambda tx: tx.conn.exec_driver_sql("SELECT count(*) FROM runs").all())
            finished.append(lane)

        await dispatcher.start(work)
        with db.engine.begin() as conn:
            conn.exec_driver_sql(
                "SET LOCAL search_path = sayso_jobs; INSERT INTO procrastinate_jobs"
                " (queue_name, task_name, lock) VALUES ('lanes', 'work', 'theirs')"
            )
        await until(lambda: begun)
        go.set()
        await dispatcher.stop(10)

    with closing(Database(postgres_url)) as db:
        asyncio.run(scenario(db))
    assert finished == ["theirs"]
