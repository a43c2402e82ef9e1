"""Wiring: the one place where the parts meet."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError

from sayso import web
from sayso.agent.finish import Finish
from sayso.agent.loop import Loop
from sayso.agent.planners import Planner
from sayso.agent.planners.none import WithoutModel
from sayso.agent.step import Steps
from sayso.approvals.policy import client_tokens
from sayso.approvals.service import Approvals
from sayso.config import Settings
from sayso.domain.clock import Clock
from sayso.domain.errors import SetupError
from sayso.packs import built_in
from sayso.scheduler.dispatch import Dispatcher, LocalDispatcher
from sayso.scheduler.workers import Workers
from sayso.slack.agent_view import AgentView
from sayso.slack.client import Client
from sayso.slack.delivery import Delivery
from sayso.slack.home import AppHome
from sayso.slack.listeners import Listeners
from sayso.slack.transport import Transport, identify
from sayso.slack.workspace import SlackWorkspace
from sayso.store import lanes
from sayso.store.db import Tx
from sayso.store.schema import cannot_open, open_database, waits_for_the_lock
from sayso.toolkit.loader import Toolbox
from sayso.toolkit.pack import Worker

_HTTP_PORT = 3000
# After running changes have finished, time to send what they have to say.
_FLUSH_SECONDS = 2


class App:
    """Making one checks the tools, the policy and the database. `start` reaches out to Slack."""

    def __init__(
        self, settings: Settings, clock: Clock | None = None, toolbox: Toolbox | None = None
    ) -> None:
        self.settings = settings
        self.toolbox, self.policy = built_in.load(settings, toolbox)
        self._tokens = client_tokens(settings, self.policy)
        self.db = open_database(settings.database_url, clock)
        self.ports: dict[str, int] = {}
        self._stack = AsyncExitStack()
        self._stack.callback(self.db.close)
        self._grace = 0.0

    async def start(self) -> None:
        try:
            await self._start()
        except BaseException:
            await self._stack.aclose()
            raise

    async def stop(self, grace: float = 0) -> None:
        """Stop intake, give running changes `grace` seconds to finish, and close everything."""
        self._grace = grace
        await self._stack.aclose()

    async def drain(self) -> None:
        """Return when nothing is left to do at the present time."""
        await self._workers.drain()
        while running := list(self._executor.running_apart.values()):
            await asyncio.wait(running)
            await self._workers.drain()
        await asyncio.gather(*self._listeners.afterwards)

    async def _start(self) -> None:
        # The stack closes in reverse: intake first, then running changes, then the workers, then clients.
        settings, db, stack = self.settings, self.db, self._stack
        if db.is_sqlite:
            stack.callback(_lock(Path(str(db.url.database))).release)
        client = Client(settings, db.clock)
        stack.push_async_callback(client.close)
        identity = await identify(client)
        if self.policy.mcp:
            from sayso.toolkit.mcp import connected

            await stack.enter_async_context(
                connected(self.policy.mcp, self.toolbox, overruled=self.policy.overruled)
            )

        workspace = SlackWorkspace(client, db.clock, identity, self.policy.agent.language)
        approvals = Approvals(db, self.toolbox, self.policy, workspace)
        self._executor, finish = approvals.executor, Finish(approvals.permissions)
        agent_view = AgentView(approvals, client)
        loop = Loop(approvals, Steps(approvals, self._planner(), finish), finish, agent_view.queue_status)
        of_packs = {name: work for pack in approvals.packs.all for name, work in pack.lanes().items()}
        handlers: dict[str, Worker] = {
            lanes.THREAD: loop,
            lanes.PROGRAM: loop,
            lanes.AUDIENCES: approvals.watch.work,
            lanes.OUTBOX: Delivery(db, client, workspace, approvals.audiences, agent_view),
            lanes.CLICKS: approvals.decisions.work,
            lanes.HOME: AppHome(approvals, client, workspace).work,
            **of_packs,
        }
        self._workers = Workers(
            db, self._dispatcher(), handlers, settings.sayso_retention, approvals.packs.erase
        )
        self._listeners = Listeners(settings, approvals, workspace, client, agent_view, identity)
        transport = Transport(settings, client, self._listeners.bolt)
        await self._serve(transport, approvals)
        try:
            await self._apply_policy([lanes.AUDIENCES, *of_packs])
            await self._workers.start()
        except DBAPIError as error:
            raise cannot_open(db, error) from None

        async def wind_down() -> None:
            await transport.close()
            await approvals.executor.close(self._grace)
            await self._workers.stop(min(self._grace, _FLUSH_SECONDS))
            for task in self._listeners.afterwards:
                task.cancel()

        stack.push_async_callback(wind_down)
        await transport.open()

    @waits_for_the_lock
    async def _apply_policy(self, woken: list[str]) -> None:
        """Wake the work that follows the policy, which may be another than before this start."""

        def apply(tx: Tx) -> None:
            built_in.create_tables(tx, self.toolbox)
            for lane in woken:
                lanes.wake(tx, lane)

        await self.db.write(apply)

    async def _serve(self, transport: Transport, approvals: Approvals) -> None:
        settings, routes = self.settings, transport.routes
        if self._tokens:
            from sayso.api.routes import Api

            api = Api(self.db, approvals.clients, self._tokens)
            self._stack.callback(api.polls.close)
            routes += api.routes
        port = _HTTP_PORT if settings.port is None and routes else settings.port
        public = routes + web.health_routes(self.db, transport.is_ready)
        servers = {
            "PORT": (public, settings.sayso_host, port),
            "SAYSO_METRICS_PORT": (
                web.metrics_routes(self.db),
                settings.sayso_metrics_host,
                settings.sayso_metrics_port,
            ),
        }
        for setting, (served, host, number) in servers.items():
            if number is not None:
                runner = await web.serve(served, host, number, setting)
                self._stack.push_async_callback(runner.cleanup)
                self.ports[setting] = runner.addresses[0][1]

    def _planner(self) -> Planner:
        if self.settings.planner == "none":
            return WithoutModel()
        # A bot with no model is spared the client, which is a sixth of its memory.
        from sayso.agent.model import Model
        from sayso.agent.planners.guided import Guided
        from sayso.agent.planners.native import Native

        model = Model(self.settings, self.db.clock)
        self._stack.push_async_callback(model.close)
        return Guided(model) if self.settings.planner == "guided" else Native(model)

    def _dispatcher(self) -> Dispatcher:
        if self.db.is_sqlite:
            return LocalDispatcher()
        from sayso.scheduler.postgres import PostgresDispatcher

        return PostgresDispatcher(self.db)


def _lock(database: Path) -> FileLock:
    # A second process would take this one's running changes for ones that a crash had left behind.
    lock = FileLock(f"{database.resolve()}.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SetupError(
            f"Another `sayso run` is using {database}. Stop it first, or use PostgreSQL to run several."
        ) from None
    return lock
