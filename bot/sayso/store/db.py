"""Connections and transactions.

Writers go one at a time on both databases. The audit chain needs that order in any case, and it
means that whatever a write transaction has read stays true until it commits.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.exc import DBAPIError, InterfaceError, InternalError, OperationalError

from sayso.config import parse_url
from sayso.domain.clock import Clock
from sayso.domain.errors import SetupError
from sayso.store import audit
from sayso.store.prepared import Prepared

T = TypeVar("T")
P = ParamSpec("P")

# Locked, full, down or cut off: the same transaction may succeed later.
UNAVAILABLE = (OperationalError, InterfaceError, InternalError)
# Without the TCP time-out, a server that vanishes in a failover holds a connection for minutes.
LIBPQ_OPTIONS: dict[str, Any] = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "client_encoding": "utf8"}

# Under Slack's three seconds, so that a locked database leaves an event unacknowledged in good time.
_LOCK_WAIT_MS = 2500
# A frozen process must not keep the write lock for longer than this.
_IDLE_WRITER_MS = 5000
_SQLITE_WRITE = Prepared(text("BEGIN IMMEDIATE"))
_POSTGRES_WRITE = (
    f"SELECT set_config('lock_timeout', '{_LOCK_WAIT_MS}', true),"
    f" set_config('idle_in_transaction_session_timeout', '{_IDLE_WRITER_MS}', true),"
    " pg_advisory_xact_lock(5346506)"
)


@dataclass
class Tx:
    """One transaction, with one idea of the time."""

    conn: Connection
    now: float
    entries: list[audit.Entry] = field(default_factory=list)
    woken: dict[str, None] = field(default_factory=dict)
    riders: list[Callable[["Tx"], object]] = field(default_factory=list)
    """Work that goes at its end, to be spared a commit. If one fails, this is made again without them."""
    once_committed: list[Callable[[], object]] = field(default_factory=list)

    def audit(self, event: str, **fields: Any) -> None:
        """Put a row on the record when this commits. The fields are those of `audit.Entry`."""
        self.entries.append(audit.Entry(event, **fields))


class _RiderFailed(Exception):
    pass


class Database:
    """The one database. `reading` and `writing` block; `read` and `write` do the same on its own thread."""

    def __init__(self, url: str, clock: Clock | None = None) -> None:
        self.url = parse_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.clock = clock or Clock()
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)
        self.on_wake: Callable[[str], None] = lambda lane: None
        self.last_rider: Callable[[Tx], None] = lambda tx: None
        # Workers queue here and not for the thread, so an event or a click is never behind more than one.
        self.workers_turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sayso-db")
        self._kept: Connection | None = None
        self._loops: Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[Tx]:
        with self.engine.connect() as conn:
            yield Tx(conn, self.clock.now())

    @contextmanager
    def writing(self) -> Iterator[Tx]:
        with self.engine.connect() as conn, self._locked(conn) as tx:
            yield tx

    async def read(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def hop() -> T:
            with self._threads_connection() as conn, conn.begin():
                return work(Tx(conn, self.clock.now()), *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._thread, hop)

    async def peek(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Read a few rows by their keys. SQLite's readers wait for nobody, and the hop would cost more.

        Unlike `read`, it can overtake the writes that other tasks have begun.
        """
        if not self.is_sqlite:
            return await self.read(work, *args, **kwargs)
        self._loops = self._loops or self.engine.connect()
        return work(Tx(self._loops, self.clock.now()), *args, **kwargs)

    async def write(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def hop(*, with_riders: bool = True) -> tuple[T, Tx]:
            try:
                with self._threads_connection() as conn, self._locked(conn) as tx:
                    result = work(tx, *args, **kwargs)
                    if with_riders:
                        self._carry_riders(tx)
            except _RiderFailed:
                return hop(with_riders=False)
            for effect in tx.once_committed:
                effect()
            return result, tx

        result, tx = await asyncio.get_running_loop().run_in_executor(self._thread, hop)
        for lane in tx.woken:
            self.on_wake(lane)
        return result

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        for conn in filter(None, [self._kept, self._loops]):
            conn.close()
        self.engine.dispose()

    def _carry_riders(self, tx: Tx) -> None:
        try:
            for rider in (*tx.riders, self.last_rider):
                rider(tx)
        except UNAVAILABLE:
            raise
        except Exception:
            # Its lane will meet the same fault in a transaction of its own, and report it.
            raise _RiderFailed from None

    @contextmanager
    def _locked(self, conn: Connection) -> Iterator[Tx]:
        with conn.begin():
            if self.is_sqlite:
                _SQLITE_WRITE.run(conn)
            else:
                conn.exec_driver_sql(_POSTGRES_WRITE)
            tx = Tx(conn, self.clock.now())
            yield tx
            if tx.entries:
                audit.append(conn, tx.now, tx.entries)

    @contextmanager
    def _threads_connection(self) -> Iterator[Connection]:
        """The pool costs a tenth of a request's CPU. PostgreSQL needs it, to find a dead connection."""
        if not self.is_sqlite:
            with self.engine.connect() as conn:
                yield conn
            return
        self._kept = self._kept or self.engine.connect()
        try:
            yield self._kept
        except BaseException:
            # As the pool would: a commit that fails can leave its transaction open.
            self._kept.connection.rollback()
            raise


def location(url: str | URL) -> str:
    """For messages: without the password, which the query string can hold too."""
    parsed = parse_url(url) if isinstance(url, str) else url
    if parsed.get_backend_name() == "sqlite":
        return str(Path(str(parsed.database)).absolute())
    return repr(parsed.set(drivername="postgresql", query={}))


def sqlite_file(url: str) -> Path | None:
    """None for PostgreSQL."""
    parsed = parse_url(url)
    return Path(str(parsed.database)) if parsed.get_backend_name() == "sqlite" else None


def cause_of(error: DBAPIError) -> str:
    return str(error.orig).strip().splitlines()[0]


def for_libpq(url: URL) -> str:
    """With the password. In the query SQLAlchemy writes a space as a plus, which libpq takes literally."""
    written = url.set(drivername="postgresql").render_as_string(hide_password=False)
    address, mark, parameters = written.partition("?")
    return address + mark + parameters.replace("+", "%20")


def _sqlite_engine(url: URL) -> Engine:
    path = Path(str(url.database))
    try:
        if not path.exists():
            # It will hold pay and transcripts. SQLite gives its side files the same mode.
            path.touch(mode=0o600)
    except OSError as error:
        raise SetupError(
            f"Cannot create the database {path}: {error.strerror}. Create its folder, or change DATABASE_URL."
        ) from None
    # Without isolation_level=None the driver would begin late, and take the write lock too late.
    arguments = {"isolation_level": None, "timeout": _LOCK_WAIT_MS / 1000}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres_engine(url: URL) -> Engine:
    try:
        return create_engine(url, connect_args=LIBPQ_OPTIONS, hide_parameters=True, pool_pre_ping=True)
    except ImportError:
        raise SetupError(
            'DATABASE_URL names PostgreSQL, which needs an extra: pip install ".[postgres]" in the checkout.'
        ) from None
