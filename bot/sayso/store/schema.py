"""Opening a database, which brings its schema up to date."""

import re

from sqlalchemy import inspect
from sqlalchemy.exc import DBAPIError, OperationalError
from tenacity import retry, retry_if_exception, stop_after_delay

from sayso import bundled
from sayso.domain.clock import Clock
from sayso.domain.errors import SetupError
from sayso.store.db import Database, cause_of, location, sqlite_file

_LOCK_PATIENCE = 60


def _is_locked(error: BaseException) -> bool:
    return isinstance(error, OperationalError) and (
        getattr(error.orig, "sqlstate", None) == "55P03"
        or getattr(error.orig, "sqlite_errorname", None) == "SQLITE_BUSY"
    )


# For a process that is starting. Another may hold the write lock for a while, if it is frozen or importing.
waits_for_the_lock = retry(
    retry=retry_if_exception(_is_locked), stop=stop_after_delay(_LOCK_PATIENCE), reraise=True
)


def open_database(url: str, clock: Clock | None = None) -> Database:
    db = Database(url, clock)
    try:
        if _revision(db) != latest_revision():
            _upgrade(db)
    except DBAPIError as error:
        db.close()
        raise cannot_open(db, error) from None
    return db


def stored_revision(url: str) -> str | None:
    """None if Sayso has never opened this database. Unlike `open_database`, it creates nothing."""
    if (file := sqlite_file(url)) and not file.exists():
        return None
    db = Database(url)
    try:
        return _revision(db)
    except DBAPIError as error:
        raise cannot_open(db, error) from None
    finally:
        db.close()


def latest_revision() -> str:
    return max(_known_revisions())


def cannot_open(db: Database, error: DBAPIError) -> SetupError:
    return SetupError(f"Cannot open the database {location(db.url)}: {cause_of(error)}. Check DATABASE_URL.")


def _known_revisions() -> list[str]:
    # Read from the file names, so that a start with nothing to migrate does not load Alembic.
    files = (bundled.folder("migrations") / "versions").iterdir()
    return [file.name[:4] for file in files if re.fullmatch(r"\d{4}_.*\.py", file.name)]


# The first connection turns a new file to WAL, for which SQLite itself does not wait.
@waits_for_the_lock
def _revision(db: Database) -> str | None:
    with db.reading() as tx:
        if not inspect(tx.conn).has_table("alembic_version"):
            return None
        revision: str | None = tx.conn.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision is not None and revision not in _known_revisions():
        raise SetupError(
            f"The database {location(db.url)} has schema {revision}, which this Sayso does not know. "
            "Upgrade Sayso, or point DATABASE_URL at another database."
        )
    return revision


@waits_for_the_lock
def _upgrade(db: Database) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(bundled.folder("migrations")).replace("%", "%%"))
    # Under the write lock, so that processes which start together migrate once.
    with db.writing() as tx:
        if not db.is_sqlite:
            tx.conn.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        config.attributes["connection"] = tx.conn
        command.upgrade(config, "head")
