"""A consistent copy of a database that is in use."""

import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from sayso.config import parse_url
from sayso.domain.errors import SetupError
from sayso.store.db import for_libpq


def back_up(database_url: str, file: Path) -> None:
    """The database is not migrated first, so this can be run just before an upgrade."""
    url = parse_url(database_url)
    taken = SetupError(f"{file} exists already. Choose another name, or remove it first.")
    if os.path.lexists(file):
        raise taken
    try:
        # Under another name until it is whole, so that half a backup never passes for one.
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".sayso-backup-") as folder:
            draft = Path(folder) / "draft"
            draft.touch(mode=0o600)
            if url.get_backend_name() == "sqlite":
                _copy_sqlite(Path(str(url.database)), draft)
            else:
                _dump_postgres(url, draft)
            file.touch(mode=0o600, exist_ok=False)
            draft.replace(file)
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise SetupError(f"Cannot write {file}: {error.strerror}.") from None


def _copy_sqlite(database: Path, draft: Path) -> None:
    if not database.is_file():
        raise SetupError(f"There is no database at {database}. Check DATABASE_URL.")
    try:
        with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
            # One file that can be read anywhere, with no side files.
            copy.execute("PRAGMA journal_mode=DELETE")
            (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        raise SetupError(f"Cannot back up {database}: {error}.") from None
    if verdict != "ok":
        raise SetupError(f"Cannot back up {database}, which is damaged: {verdict}")


def _dump_postgres(url: URL, draft: Path) -> None:
    # Any user of the machine can read a command line, so the password goes by the environment.
    password = url.password or url.query.get("password")
    environ = os.environ | ({"PGPASSWORD": str(password)} if password else {})
    query = url.difference_update_query(["password"]).query
    public = URL.create("postgresql", url.username, None, url.host, url.port, url.database, query)
    # The job queue is rebuilt at the next start.
    options = ["--format=custom", "--no-password", "--exclude-schema=sayso_jobs", f"--file={draft}"]
    try:
        dump = subprocess.run(
            ["pg_dump", *options, f"--dbname={for_libpq(public)}"],
            env=environ,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except FileNotFoundError:
        raise SetupError(
            "Backing up PostgreSQL needs pg_dump. Install PostgreSQL's client, no older than the server."
        ) from None
    if dump.returncode:
        raise SetupError(f"No backup was made. {dump.stderr.strip()}")
