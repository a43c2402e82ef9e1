"""Several dispatchers on one PostgreSQL, each standing for a process."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager, closing

import pytest

from faults.processes import until
from sayso.scheduler import postgres
from sayso.scheduler.postgres import PostgresDispatcher
from sayso.store.db import Database


class Turns:
    """Work that lasts until it is let go."""

    def __init__(self):
        self.begun, self.running = Counter(), Counter()
        self.overlapped = False
        self.go = asyncio.Event()

    async def work(self, lane):
        self.begun[lane] += 1
        self.running[lane] += 1
        self.overlapped |= self.running[lane] > 1
        try:
            await self.go.wait()
        finally:
            self.running[lane] -= 1


@pytest.fixture
def db(postgres_url):
    with closing(Database(postgres_url)) as db:
        yield db


@asynccontextmanager
async def dispatching(db, turns):
    dispatcher = PostgresDispatcher(db)
    await dispatcher.start(turns.work)
    try:
        yield dispatcher
    finally:
        await dispatcher.stop(0)


def sql(db, statement):
    with db.engine.begin() as conn:
        result = conn.exec_driver_sql(statement)
        return result.scalars().all() if result.returns_rows else None


def jobs(db, lane):
    return sql(db, f"SELECT status::text FROM sayso_jobs.procrastinate_jobs WHERE lock = '{lane}' ORDER BY 1")


def test_a_lane_has_one_worker_and_one_waiting_job_however_often_it_is_woken(db):
    async def scenario():
        turns = Turns()
        async with dispatching(db, turns) as one, dispatching(db, turns) as other:
            for number in range(6):
                dispatcher = (one, other)[number % 2]
                dispatcher.wake("busy")
                # Once this lane has begun, the wake-up beside it has been dealt with.
                dispatcher.wake(f"free{number}")
                await until(lambda number=number: turns.begun[f"free{number}"])
            assert jobs(db, "busy") == ["doing", "todo"]
            turns.go.set()
            await until(lambda: not jobs(db, "busy"))
        assert (turns.begun["busy"], turns.overlapped) == (2, False)

    asyncio.run(scenario())


def test_many_lanes_wait_side_by_side(db):
    async def scenario():
        turns = Turns()
        async with dispatching(db, turns) as dispatcher:
            for number in range(120):
                dispatcher.wake(str(number))
            await until(lambda: len(turns.begun) == 120)
            assert turns.running.total() == 120
        assert turns.running.total() == 0

    asyncio.run(scenario())


def test_a_process_that_stops_frees_its_lanes_without_being_judged_dead(db, monkeypatch):
    monkeypatch.setattr(postgres, "_STALLED_SECONDS", 3600)

    async def scenario():
        turns = Turns()
        for turn in (1, 2):
            async with dispatching(db, turns) as dispatcher:
                dispatcher.wake("lane")
                await until(lambda turn=turn: turns.begun["lane"] == turn)
        assert not turns.overlapped

    asyncio.run(scenario())


def test_only_a_silent_process_loses_its_lanes(db):
    async def scenario():
        turns = Turns()
        async with dispatching(db, turns) as dispatcher:
            sql(
                db,
                "SET LOCAL search_path = sayso_jobs;"
                "INSERT INTO procrastinate_workers OVERRIDING SYSTEM VALUE"
                " VALUES (-1, now() - interval '1 minute'), (-2, now() + interval '1 hour');"
                "INSERT INTO procrastinate_jobs (queue_name, task_name, status, lock, worker_id)"
                " VALUES ('lanes', 'work', 'doing', 'dead', -1), ('lanes', 'work', 'doing', 'alive', -2)",
            )
            dispatcher.wake("alive")
            dispatcher.wake("dead")
            await until(lambda: turns.begun)
            assert (list(turns.begun), jobs(db, "alive")) == (["dead"], ["doing", "todo"])

    asyncio.run(scenario())


def test_a_process_taken_for_dead_joins_again_and_does_not_overtake_itself(db):
    async def scenario():
        turns = Turns()
        async with dispatching(db, turns) as dispatcher:
            dispatcher.wake("lane")
            await until(lambda: turns.begun)
            sql(db, "DELETE FROM sayso_jobs.procrastinate_workers")
            # As the process that took it for dead would.
            sql(db, "SET LOCAL search_path = sayso_jobs; DELETE FROM procrastinate_jobs")
            sql(
                db,
                "SET LOCAL search_path = sayso_jobs; INSERT INTO procrastinate_jobs"
                " (queue_name, task_name, lock) VALUES ('lanes', 'work', 'lane')",
            )
            dispatcher.wake("later")
            await until(lambda: turns.begun["later"])
            turns.go.set()
            await until(lambda: turns.begun["lane"] == 2)
        assert not turns.overlapped

    asyncio.run(scenario())


def test_running_work_outlives_a_lost_connection(db):
    async def scenario():
        turns = Turns()
        async with dispatching(db, turns) as dispatcher:
            dispatcher.wake("before")
            await until(lambda: turns.begun)
            others = "datname = current_database() AND pid <> pg_backend_pid()"
            assert sql(db, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
            # As the sweep would.
            await until(lambda: dispatcher.wake("after") or turns.begun["after"])
            assert (turns.running["before"], jobs(db, "before")) == (1, ["doing"])

    asyncio.run(scenario())


def test_work_keeps_its_lock_while_the_worker_is_restarted(db, postgres_server, monkeypatch, caplog):
    monkeypatch.setattr(postgres, "_HEARTBEAT_SECONDS", 0.05)
    name = db.url.database
    first_beat = "SELECT last_heartbeat FROM sayso_jobs.procrastinate_workers ORDER BY id LIMIT 1"

    async def scenario():
        turns = Turns()
        async with dispatching(db, turns) as dispatcher:
            dispatcher.wake("before")
            await until(lambda: turns.begun)
            db.engine.dispose()
            postgres_server.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            try:
                postgres_server.exec_driver_sql(
                    f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
                )
                await until(lambda: caplog.text.count("The job queue is not answering") > 1)
            finally:
                postgres_server.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
            await until(lambda: dispatcher.wake("after") or turns.begun["after"])
            assert (turns.running["before"], jobs(db, "before")) == (1, ["doing"])
            assert len(sql(db, "SELECT DISTINCT worker_id FROM sayso_jobs.procrastinate_jobs")) == 2
            beat = sql(db, first_beat)
            await until(lambda: sql(db, first_beat) > beat)
            turns.go.set()
            await until(lambda: not jobs(db, "before"))
        assert turns.begun["before"] == 1

    asyncio.run(scenario())
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []


def test_the_queue_of_another_procrastinate_is_replaced(db):
    async def scenario():
        turns = Turns()
        async with dispatching(db, turns):
            pass
        sql(db, "COMMENT ON SCHEMA sayso_jobs IS 'older'; DROP TABLE sayso_jobs.procrastinate_jobs CASCADE")
        async with dispatching(db, turns) as dispatcher:
            dispatcher.wake("lane")
            await until(lambda: turns.begun)
            assert jobs(db, "lane") == ["doing"]

    asyncio.run(scenario())
