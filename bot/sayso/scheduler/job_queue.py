"""Procrastinate's tables, kept in a schema of their own, and one connection to them."""

import hashlib
from collections.abc import Iterable
from typing import Any, Self

import psycopg
from procrastinate import PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from psycopg.conninfo import make_conninfo
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import URL

from sayso.store.db import LIBPQ_OPTIONS, for_libpq

SCHEMA = "sayso_jobs"
QUEUE_ERRORS = (psycopg.Error, ConnectorException)

_INSTALL_LOCK = 5346507
_INSTALLED = f"SELECT obj_description(to_regnamespace('{SCHEMA}'), 'pg_namespace')"

# Procrastinate's own calls for these three raise, and so fill the server's log, where we expect to find
# a job already waiting or already gone; or say nothing where we need to know that a worker was dropped.
_ADD = """
    INSERT INTO procrastinate_jobs (queue_name, task_name, lock, queueing_lock)
    SELECT 'lanes', 'work', lane, lane FROM unnest(%(lanes)s::text[]) AS lane ON CONFLICT DO NOTHING
"""
_RELEASE = """
    DELETE FROM procrastinate_jobs WHERE id IN (
        SELECT id FROM procrastinate_jobs
        WHERE status = 'doing'
            AND (worker_id IS NULL OR worker_id = %(worker)s AND id <> ALL(%(keep)s::bigint[]))
        FOR UPDATE SKIP LOCKED
    )
"""
_BEAT = "UPDATE procrastinate_workers SET last_heartbeat = now() WHERE id = %(worker)s RETURNING id"


async def install(url: URL) -> None:
    """Create the schema, or replace one that another Procrastinate made: no job is worth migrating."""
    tables = SchemaManager.get_schema()
    digest = hashlib.sha256(tables.encode()).hexdigest()
    async with await psycopg.AsyncConnection.connect(_conninfo(url)) as conn:
        await conn.execute(f"SELECT pg_advisory_xact_lock({_INSTALL_LOCK})")
        # Its own statement, so that it sees what the last holder of the lock committed.
        if await (await conn.execute(_INSTALLED)).fetchone() != (digest,):
            # Ids start from the clock, so that a process which outlives the old tables owns nothing new.
            await conn.execute(
                f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE; CREATE SCHEMA {SCHEMA};"
                f" COMMENT ON SCHEMA {SCHEMA} IS '{digest}'; SET LOCAL search_path = {SCHEMA}; {tables};"
                " SELECT setval(pg_get_serial_sequence(name, 'id'), (extract(epoch FROM now()) * 1e6)::int8)"
                " FROM unnest(ARRAY['procrastinate_workers', 'procrastinate_jobs']) AS name"
            )


class Queue:
    """Use it in an `async with` block. After an error, make a new one."""

    def __init__(self, url: URL) -> None:
        self._pool: AsyncConnectionPool[Any] = AsyncConnectionPool(
            _conninfo(url), min_size=1, timeout=2, num_workers=1, configure=_prepare, open=False
        )
        self._connector = PsycopgConnector()
        self._jobs = JobManager(self._connector)

    async def __aenter__(self) -> Self:
        await self._pool.open()
        await self._connector.open_async(self._pool)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close(timeout=1)

    async def beat(self, worker: int | None) -> int:
        """Say that this worker is alive. One that is new, or was dropped, gets a new id."""
        if worker is not None and await self._connector.execute_query_all_async(_BEAT, worker=worker):
            return worker
        return await self._jobs.register_worker()

    async def drop_silent_workers(self, seconds: float) -> None:
        await self._jobs.prune_stalled_workers(seconds)

    async def leave(self, worker: int) -> None:
        await self._jobs.unregister_worker(worker)

    async def add(self, lanes: Iterable[str]) -> None:
        """Queue a job for each lane that has none waiting."""
        # In one order everywhere, or two processes could each wait for the other's row.
        await self._connector.execute_query_async(_ADD, lanes=sorted(lanes))

    async def take(self, worker: int) -> tuple[int, str] | None:
        """The oldest job whose lane is free, and that lane."""
        job = await self._jobs.fetch_job(None, worker)
        return (job.id, job.lock) if job and job.id and job.lock else None

    async def release(self, worker: int, keep: list[int]) -> None:
        """Delete the jobs that this worker has taken, but for `keep`, and those whose worker has gone."""
        await self._connector.execute_query_async(_RELEASE, worker=worker, keep=keep)


def _conninfo(url: URL) -> str:
    return make_conninfo(for_libpq(url), **LIBPQ_OPTIONS)


async def _prepare(conn: psycopg.AsyncConnection[Any]) -> None:
    # With no open transaction, a frozen process holds no lock that could stop the others.
    await conn.set_autocommit(True)
    # A job need not wait for the disk: the first write that it leads to flushes it too.
    await conn.execute(f"SET search_path = {SCHEMA}; SET synchronous_commit = off")
