"""A database that is locked, full, or claimed by another worker."""

import asyncio
import selectors
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest
from sqlalchemy import Engine, event, func, insert, select
from sqlalchemy.exc import IntegrityError, OperationalError

from sayso import tool
from sayso.domain.errors import SetupError
from sayso.scheduler.lane import Fenced, Lane
from sayso.store import lanes
from sayso.store.db import Database
from sayso.store.schema import latest_revision, open_database
from sayso.store.tables import runs, steps, usage
from sayso.testing import Bot, call
from sayso.testing.bot import ASKER, CHANNEL, Thread


@contextmanager
def locked(db):
    with db.writing() as tx:
        if not db.is_sqlite:
            tx.conn.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield


@contextmanager
def full(db):
    if db.is_sqlite:
        # The limit belongs to a connection, and the database thread keeps its own.
        asyncio.run(db.read(lambda tx: tx.conn.exec_driver_sql("PRAGMA max_page_count = 1").all()))
        yield
        asyncio.run(db.read(lambda tx: tx.conn.exec_driver_sql("PRAGMA max_page_count = 1000000").all()))
        return
    # A disk cannot be filled to order, so a trigger raises what the server would, as late as it could.
    with db.writing() as tx:
        tx.conn.exec_driver_sql(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;"
            "CREATE CONSTRAINT TRIGGER no_room AFTER INSERT ON runs INITIALLY DEFERRED"
            " FOR EACH ROW EXECUTE FUNCTION no_room()"
        )
    try:
        yield
    finally:
        with db.writing() as tx:
            tx.conn.exec_driver_sql("DROP FUNCTION no_room CASCADE")


@pytest.mark.parametrize("trouble", [locked, full])
def test_an_event_that_cannot_be_stored_is_left_for_slack_to_send_again(start, trouble):
    # Over HTTP a refusal is a reply, so the test need not wait for silence.
    bot = start([], settings={"SLACK_APP_TOKEN": "", "PORT": "0"})
    slack, bot.slack.ack_timeout = bot.slack, 60
    message = slack.write(ASKER, CHANNEL, f"<@{slack.bot_user_id}> {'a long message ' * 700}")

    with trouble(bot.db):
        assert not bot.run(slack.deliver(slack.event_for(message))).acked
    with bot.db.reading() as tx:
        assert tx.conn.scalar(select(func.count()).select_from(runs)) == 0

    bot.model.will("Here I am.")
    assert bot.run(slack.deliver(slack.event_for(message), retry=1)).acked
    bot.settle()
    assert Thread(slack, CHANNEL, message.ts).answers == ["Here I am."]


def test_a_start_waits_for_another_process_that_holds_the_write_lock(start):
    bot, refusals = start([]), []
    bot.stop()

    def let_go(_):
        if isinstance(error := sys.exception(), OperationalError):
            refusals.append(error)
            holding.close()

    with closing(Database(bot.app.settings.database_url)) as other, ExitStack() as holding:
        holding.enter_context(locked(other))
        event.listen(Engine, "rollback", let_go)
        try:
            bot.start()
        finally:
            event.remove(Engine, "rollback", let_go)

    bot.model.will("Here I am.")
    assert (bot.ask("hello").answers, len(refusals)) == (["Here I am."], 1)


def test_a_start_that_cannot_write_names_the_database_and_the_cause(start_on_sqlite):
    bot = start_on_sqlite([])
    bot.stop()
    with closing(Database(bot.app.settings.database_url)) as db:
        with db.writing() as tx:
            tx.conn.exec_driver_sql("ALTER TABLE lanes RENAME TO gone")
        with pytest.raises(SetupError, match=r"Cannot open the database .*\.db: no such table: lanes"):
            bot.start()


def test_a_commit_that_fails_leaves_nothing_behind(sqlite_url):
    def doomed(tx):
        # SQLite keeps a transaction open when its commit fails this way.
        tx.conn.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
        tx.conn.execute(insert(usage).values(day=1, tokens=1))
        tx.conn.execute(insert(steps).values(run_id=99, number=0, data={}, seconds=0, at=0))

    async def scenario(db):
        with pytest.raises(IntegrityError):
            await db.write(doomed)
        return await db.read(lambda tx: tx.conn.execute(select(usage)).all())

    with closing(Database(sqlite_url)) as db:
        assert asyncio.run(scenario(db)) == []


def test_a_fault_in_handing_work_over_does_not_undo_the_write_that_made_the_work(sqlite_url):
    def spend(day):
        return lambda tx: tx.conn.execute(insert(usage).values(day=day, tokens=1))

    def fail_half_way(tx):
        spend(2)(tx)
        raise LookupError

    async def scenario(db):
        db.last_rider = fail_half_way
        await db.write(spend(1))
        return await db.peek(lambda tx: list(tx.conn.scalars(select(usage.c.day))))

    with closing(Database(sqlite_url)) as db:
        assert asyncio.run(scenario(db)) == [1]


def test_an_approved_request_takes_eleven_commits(start_on_sqlite):
    @tool(risk="read")
    async def count() -> int:
        """How many copies run."""
        return 1

    @tool(risk="high")
    async def scale() -> str:
        """Add a copy."""
        return "scaled"

    def trace(tx):
        tx.conn.connection.driver_connection.set_trace_callback(statements.append)

    bot, statements = start_on_sqlite([count, scale]), []
    bot.settle()
    bot.run(bot.db.read(trace))
    bot.run(bot.db.peek(trace))
    bot.model.will(call("count"), call("scale"), "It is done.")
    thread = bot.ask("scale")
    bot.click(thread.card, "Approve")
    assert thread.answer == "It is done."
    assert statements.count("BEGIN IMMEDIATE") == 11


def test_a_worker_whose_lane_was_claimed_cannot_write(database_url):
    def spend(day):
        return lambda tx: tx.conn.execute(insert(usage).values(day=day, tokens=1))

    async def scenario(one, other):
        await one.write(lambda tx: lanes.wake(tx, "thread:1"))
        stale, successor = Lane(one, "thread:1"), Lane(other, "thread:1")
        await stale.write(spend(1))
        await successor.write(spend(2))
        with pytest.raises(Fenced):
            await stale.write(spend(3))
        await successor.write(spend(4))
        return await one.read(lambda tx: sorted(tx.conn.scalars(select(usage.c.day))))

    with closing(Database(database_url)) as one, closing(Database(database_url)) as other:
        assert asyncio.run(scenario(one, other)) == [1, 2, 4]


def test_a_result_is_saved_even_if_the_process_froze_while_saving_it(postgres_url):
    @tool(risk="low")
    def restart() -> str:
        """Restart the service."""
        return "restarted"

    frozen = []

    def freeze(conn):
        driver = conn.connection.driver_connection
        if not frozen and driver.execute("SELECT 1 FROM calls WHERE state = 'done'").fetchone():
            frozen.append(driver)
            driver.execute("SET LOCAL idle_in_transaction_session_timeout = 1")
            # Until the server says that it has lost patience.
            with selectors.DefaultSelector() as selector:
                selector.register(driver, selectors.EVENT_READ)
                selector.select()

    with Bot([restart], settings={"DATABASE_URL": postgres_url}) as bot:
        event.listen(bot.db.engine, "commit", freeze)
        bot.model.will(call("restart"), lambda request: request.results[0])

        assert (bot.ask("restart it").answers, len(frozen)) == (["Done. restarted"], 1)


def test_a_new_sqlite_file_can_be_opened_by_several_at_once():
    together = threading.Barrier(4)

    def open_it(_):
        together.wait()
        with closing(open_database("sqlite:///new.db")) as db, db.reading() as tx:
            return tx.conn.exec_driver_sql("SELECT version_num FROM alembic_version").scalars().all()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(open_it, range(4))) == [[latest_revision()]] * 4
