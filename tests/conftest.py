import gc
import ipaddress
import os
import signal
import socket
import tempfile
import uuid
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import create_engine

from sayso import app, bundled
from sayso.config import parse_url
from sayso.store import db
from sayso.store.disks import HOSTS
from sayso.store.schema import open_database
from sayso.testing import Bot
from sayso.toolkit import loader

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

POSTGRES = os.environ.get("TEST_POSTGRES_URL")
MEMORY = "/dev/shm"
OURS = ("SLACK_", "OPENAI_", "SAYSO_", "OPEN_METEO_", "DATABASE_URL", "PORT")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Run every test, and fail one that would skip.")
    parser.addoption("--slow", action="store_true", help="Run the tests that are marked slow too.")


def pytest_xdist_auto_num_workers():
    # The chaos runs and the tests of processes mostly wait, which would leave a core idle.
    return (os.cpu_count() or 1) + 1


def pytest_configure():
    # Until the tests are collected, since loading them makes no garbage.
    gc.disable()
    # A shell's background job ignores Ctrl+C, and so would the processes to which tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Every commit is synced, as shipped. In memory that costs nothing, and no test cuts the power.
    if "TMPDIR" not in os.environ and _has_room_in_memory():
        os.environ["TMPDIR"] = tempfile.tempdir = MEMORY


def _has_room_in_memory():
    """A container's is small, and runs no programs."""
    disk = os.access(MEMORY, os.W_OK) and os.statvfs(MEMORY)
    return disk and disk.f_bavail * disk.f_frsize > 2**30 and not disk.f_flag & os.ST_NOEXEC


def pytest_collection_modifyitems(config, items):
    # The chaos runs mostly wait, so they go first and the rest is done meanwhile.
    items.sort(key=lambda item: item.path.name != "test_chaos.py")
    config.hook.pytest_deselected(items=[item for item in items if _is_left_out(config, item)])
    items[:] = [item for item in items if not _is_left_out(config, item)]
    # What is loaded by now lives to the end, so the collector need not walk it again and again.
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


def pytest_terminal_summary(terminalreporter, config):
    if _leaves_postgres_out(config):
        terminalreporter.line(
            "Tests that need a PostgreSQL server are left out. Set TEST_POSTGRES_URL to run them."
        )
    if _leaves_slow_out(config):
        terminalreporter.line(
            "Tests that drive a browser or whole processes are left out. Pass --slow to run them."
        )


def _is_left_out(config, item):
    return (_leaves_postgres_out(config) and _needs_postgres(item)) or (
        _leaves_slow_out(config) and item.get_closest_marker("slow")
    )


def _leaves_slow_out(config):
    return not (config.getoption("--slow") or config.getoption("--no-skips"))


def _leaves_postgres_out(config):
    return not POSTGRES and not config.getoption("--no-skips")


def _needs_postgres(item):
    is_twin = hasattr(item, "callspec") and item.callspec.params.get("database_url") == "postgres"
    return is_twin or "postgres_server" in item.fixturenames


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skips are not allowed here: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True, scope="session")
def only_loopback():
    """No test, and no default address in the product, may reach beyond this machine."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in (None, "localhost") and not (
            name[0].isdigit() and ipaddress.ip_address(name).is_loopback
        ):
            raise OSError(f"Tests stay on loopback, and {name} is not")
        return resolve(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", guarded)
        for name in list(os.environ):
            if name.startswith(OURS) or name in HOSTS or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("SAYSO_SEARCH_MODEL", "none")
        yield


@pytest.fixture(autouse=True, scope="session")
def built_in_tools_loaded_once():
    """Declaring them anew is most of what it costs to start a `Bot`."""
    load, own = loader._load_folder, bundled.folder("tools")

    @cache
    def built_in(*weather_settings):
        return load(own)

    def load_folder(folder):
        # Whether the weather tool is on is decided as it is loaded.
        weather_settings = map(os.environ.get, ("OPEN_METEO_API_KEY", "OPEN_METEO_URL"))
        return list(built_in(*weather_settings)) if folder == own else load(folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loader, "_load_folder", load_folder)
        yield


class Compiled(dict):
    """SQLAlchemy files a statement under its engine's own dialect. This goes by the dialect's name."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, statement):
        super().__setitem__((key[0].name, *key[1:]), statement)


@pytest.fixture(autouse=True, scope="session")
def sql_compiled_once():
    """Each test has engines of its own, and compiling for them is much of a short test's work."""
    shared = partial(create_engine, execution_options={"compiled_cache": Compiled()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(db, "create_engine", shared)
        yield


@pytest.fixture(autouse=True)
def clean_slate(tmp_path, monkeypatch):
    """An empty working folder, so that a developer's .env is never read, and no settings left behind."""
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    yield
    for name in os.environ.keys() - before.keys():
        del os.environ[name]


@pytest.fixture(scope="session")
def postgres_server():
    if not POSTGRES:
        pytest.skip("Set TEST_POSTGRES_URL to a PostgreSQL server on which tests may create databases.")
    engine = create_engine(parse_url(POSTGRES), isolation_level="AUTOCOMMIT")
    with engine.connect() as conn:
        yield conn
    engine.dispose()


def _new_database(server):
    name = f"sayso_test_{uuid.uuid4().hex}"
    server.exec_driver_sql(f"CREATE DATABASE {name}")
    return name, parse_url(POSTGRES).set(drivername="postgresql", database=name).render_as_string(False)


@pytest.fixture
def empty_postgres_url(postgres_server):
    """A database that Sayso has never opened."""
    name, url = _new_database(postgres_server)
    yield url
    postgres_server.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def reused_postgres_url(postgres_server):
    name, url = _new_database(postgres_server)
    open_database(url).close()
    yield url
    postgres_server.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_url(reused_postgres_url):
    """A migrated database with no rows. Emptying one is several times quicker than creating one."""
    engine = create_engine(parse_url(reused_postgres_url))
    with engine.begin() as conn:
        # As a replica, neither foreign keys nor the audit's triggers apply.
        conn.exec_driver_sql("SET LOCAL session_replication_role = replica")
        tables = conn.exec_driver_sql("SELECT relid::regclass::text FROM pg_stat_user_tables").scalars()
        emptied = [f"DELETE FROM {table}" for table in tables if table != "alembic_version"]
        restart = "SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'"
        conn.exec_driver_sql("; ".join([*emptied, restart]))
    engine.dispose()
    return reused_postgres_url


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "sayso.db"
    open_database(f"sqlite:///{path}").close()
    return path.read_bytes()


@pytest.fixture(autouse=True)
def scratch_databases_migrated_once(migrated_sqlite, monkeypatch):
    """Those that `Bot`, `sayso chat` and `sayso eval` make for themselves. Any other is really migrated."""

    def open_scratch(url, clock):
        file = db.sqlite_file(url)
        if file and file.parent.parent == Path(tempfile.gettempdir()) and not file.exists():
            file.write_bytes(migrated_sqlite)
        return open_database(url, clock)

    monkeypatch.setattr(app, "open_database", open_scratch)


@pytest.fixture
def sqlite_url(tmp_path, migrated_sqlite):
    (tmp_path / "test.db").write_bytes(migrated_sqlite)
    return f"sqlite:///{tmp_path / 'test.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


def _starter(url):
    with ExitStack() as stack:

        def start(tools=None, *, settings=None, **options):
            settings = {"DATABASE_URL": url, **(settings or {})}
            return stack.enter_context(Bot(tools, settings=settings, **options))

        yield start


@pytest.fixture
def start(database_url):
    """Starts a `Bot`, once on each database."""
    yield from _starter(database_url)


@pytest.fixture
def start_on_sqlite(sqlite_url):
    """The same, for behaviour in which the database plays no part."""
    yield from _starter(sqlite_url)
