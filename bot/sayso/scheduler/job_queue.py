"""Procrastinate's queue, kept in a schema of its own. A job says only "look at this lane"."""

import hashlib
from collections.abc import Callable
from typing import Any

import psycopg
from procrastinate import PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from psycopg.conninfo import make_conninfo
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import URL

from sayso.store.db import LIBPQ_OPTIONS, for_libpq

SCHEMA = "sayso_jobs"
TASK = "work"
QUEUE_ERRORS = (psycopg.Error, ConnectorException)

_INSTALL_LOCK = 5346507
_INSTALLED = f"SELECT obj_description(to_regnamespace('{SCHEMA}'), 'pg_namespace')"


async def install(url: URL) -> None:
    """Create the schema, or replace one that another Procrastinate made: no job is worth migrating."""
    tables = SchemaManager.get_schema()
    digest = hashlib.sha256(tables.encode()).hexdigest()
    async with await psycopg.AsyncConnection.connect(_conninfo(url)) as conn:
        await conn.execute(f"SELECT pg_advisory_xact_lock({_INSTALL_LOCK})")
        # Its own statement, so that it sees what the last holder of the lock committed.
        if await (await conn.execute(_INSTALLED)).fetchone() != (digest,):
            await conn.execute(
                f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE; CREATE SCHEMA {SCHEMA};"
                f" COMMENT ON SCHEMA {SCHEMA} IS '{digest}'; SET LOCAL search_path = {SCHEMA}; {tables}"
            )


class Queue(JobManager):
    """Jobs whose locks outlast the worker that took them, because the work does."""

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        """Left to `release`: a worker would finish jobs as it stops, and would try each only once."""

    async def unregister_worker(self, worker_id: int) -> None:
        """That would make its jobs count as stalled. A later worker prunes it."""

    async def release(self, job: Job) -> None:
        try:
            await super().finish_job(job, Status.SUCCEEDED, delete_job=True)
        except ConnectorException as error:
            # Another process found it stalled, and was first.
            if not isinstance(error.__cause__, psycopg.errors.RaiseException):
                raise

    async def lanes(self, status: str) -> set[str | None]:
        return {job.lock for job in await self.list_jobs_async(status=status)}

    async def add(self, lanes: set[str]) -> None:
        # A queueing lock would put an error in the server's log for each repeat, and a spare job is harmless.
        await self.batch_defer_jobs_async(
            [Job(queue="lanes", task_name=TASK, lock=lane, queueing_lock=None) for lane in lanes]
        )


async def stand_in(url: URL, workers: set[int], gives_up: Callable[[str], bool]) -> None:
    """Send these workers' heartbeats and release some of their lanes, from another event loop than theirs."""
    async with new_pool(url) as pool:
        connector = PsycopgConnector()
        await connector.open_async(pool)
        queue = Queue(connector)
        for worker in workers:
            await queue.update_heartbeat(worker)
        for job in await queue.list_jobs_async(status="doing"):
            if job.worker_id in workers and gives_up(str(job.lock)):
                await queue.release(job)


def new_pool(url: URL) -> AsyncConnectionPool[Any]:
    # Left alone, the pool would let its pauses between attempts grow to minutes.
    return AsyncConnectionPool(
        _conninfo(url), min_size=1, timeout=2, reconnect_timeout=1, configure=_prepare, open=False
    )


def _conninfo(url: URL) -> str:
    return make_conninfo(for_libpq(url), **LIBPQ_OPTIONS)


async def _prepare(conn: psycopg.AsyncConnection[Any]) -> None:
    # With no open transaction, a frozen process holds no lock that could stop the others.
    await conn.set_autocommit(True)
    # A job need not wait for the disk: the first write that it leads to flushes it too.
    await conn.execute(f"SET search_path = {SCHEMA}; SET synchronous_commit = off")
