"""Our own HTTP endpoints: health, readiness and metrics."""

import asyncio
import errno
import os
from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from sayso import metrics
from sayso.domain.errors import SetupError
from sayso.store.db import Database, Tx
from sayso.store.tables import calls, outbox

_GAUGES = {
    "sayso_waiting_approvals": ("Calls that wait for a person.", calls.c.state == "pending"),
    "sayso_unknown_outcomes": ("Changes whose outcome nobody has recorded.", calls.c.state == "unknown"),
    "sayso_delivery_backlog": ("Messages not yet sent to Slack.", outbox.c.state.in_(["queued", "sending"])),
}
# As long as Slack waits for an acknowledgement.
_READY_SECONDS = 3
_HOST_SETTINGS = {"PORT": "SAYSO_HOST", "SAYSO_METRICS_PORT": "SAYSO_METRICS_HOST"}


def health_routes(db: Database, slack_is_ready: Callable[[], Awaitable[bool]]) -> list[web.RouteDef]:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if not await slack_is_ready():
            return web.Response(status=503, text="not taking events from Slack\n")
        try:
            async with asyncio.timeout(_READY_SECONDS):
                await db.read(lambda tx: tx.conn.execute(select(calls.c.id).limit(1)).first())
        except (SQLAlchemyError, TimeoutError):
            return web.Response(status=503, text="the database is not answering\n")
        return web.Response(text="ready\n")

    return [web.get("/healthz", healthz), web.get("/readyz", readyz)]


def metrics_routes(db: Database) -> list[web.RouteDef]:
    def from_rows(tx: Tx) -> bytes:
        registry = CollectorRegistry()
        for name, (meaning, condition) in _GAUGES.items():
            count = tx.conn.execute(select(func.count()).where(condition)).scalar_one()
            Gauge(name, meaning, registry=registry).set(count)
        return generate_latest(registry)

    async def scrape(_: web.Request) -> web.Response:
        body = generate_latest(metrics.registry) + await db.read(from_rows)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/metrics", scrape)]


async def serve(routes: list[web.RouteDef], host: str, port: int, setting: str) -> web.AppRunner:
    app = web.Application()
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, backlog=1024).start()
    except (OSError, UnicodeError) as error:
        await runner.cleanup()
        if isinstance(error, OSError) and error.errno in (errno.EADDRINUSE, errno.EACCES):
            fix = f"{os.strerror(error.errno)}. Change {setting}"
        else:
            fix = f"{getattr(error, 'strerror', None) or error}. Change {_HOST_SETTINGS[setting]}"
        raise SetupError(f"Cannot listen on {host}:{port}: {fix}.") from None
    return runner
