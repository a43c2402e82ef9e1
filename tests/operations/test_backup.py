import os
import stat
import subprocess
from contextlib import closing

import pytest
from sqlalchemy import make_url

from operations.waiting import assert_resumes, leave_waiting, scaler
from sayso.store.db import Database
from sayso.testing import Bot


def test_a_sqlite_backup_made_while_running_resumes(sayso, sqlite_url, start_on_sqlite, tmp_path):
    scale, done = scaler()
    bot = start_on_sqlite([scale])
    thread = leave_waiting(bot)

    assert sayso(sqlite_url, "backup", "copy.db")[0] == 0

    assert stat.S_IMODE((tmp_path / "copy.db").stat().st_mode) == 0o600
    assert_resumes(bot, f"sqlite:///{tmp_path / 'copy.db'}", thread, done)


def test_a_postgres_backup_made_while_running_resumes(sayso, postgres_url, empty_postgres_url, tmp_path):
    scale, done = scaler()
    with Bot([scale], settings={"DATABASE_URL": postgres_url}) as bot:
        thread = leave_waiting(bot)

        assert sayso(postgres_url, "backup", "copy.dump")[0] == 0

        assert stat.S_IMODE((tmp_path / "copy.dump").stat().st_mode) == 0o600
        restore = ["pg_restore", "--no-owner", "--no-acl", "--single-transaction", "--dbname"]
        subprocess.run([*restore, empty_postgres_url, "copy.dump"], check=True)
        assert_resumes(bot, empty_postgres_url, thread, done)


def test_a_write_in_progress_neither_blocks_a_backup_nor_enters_it(sayso, sqlite_url):
    with closing(Database(sqlite_url)) as db, db.writing() as tx:
        tx.conn.exec_driver_sql("INSERT INTO usage VALUES (1, 1)")
        assert sayso(sqlite_url, "backup", "copy.db")[0] == 0

    with closing(Database("sqlite:///copy.db")) as copy, copy.reading() as tx:
        assert tx.conn.exec_driver_sql("SELECT count(*) FROM usage").scalar() == 0


def test_an_existing_file_is_kept(sayso, sqlite_url, tmp_path):
    (tmp_path / "copy.db").write_text("last night's")

    code, said = sayso(sqlite_url, "backup", "copy.db")

    assert (code, "exists already" in said) == (1, True)
    assert (tmp_path / "copy.db").read_text() == "last night's"


@pytest.mark.parametrize(
    ("database", "file", "words"),
    [
        ("missing.db", "copy.db", "There is no database"),
        ("notes.txt", "copy.db", "not a database"),
        ("notes.txt", "nowhere/copy.db", "Cannot write"),
    ],
)
def test_a_failed_backup_leaves_nothing_behind(sayso, tmp_path, database, file, words):
    (tmp_path / "notes.txt").write_text("not a database " * 20)

    code, said = sayso(f"sqlite:///{database}", "backup", file)

    assert (code, words in said) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_failed_dump_gives_its_cause(sayso, postgres_url, tmp_path):
    missing = make_url(postgres_url).set(database="sayso_test_missing").render_as_string(False)

    code, said = sayso(missing, "backup", "copy.dump")

    assert (code, "does not exist" in said) == (1, True)
    assert not list(tmp_path.iterdir())


def test_the_password_stays_off_the_command_line(sayso, tmp_path, monkeypatch):
    (tmp_path / "pg_dump").write_text('#!/bin/sh\necho "$@" > arguments\necho "$PGPASSWORD" > password\n')
    (tmp_path / "pg_dump").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    sayso("postgres://sayso:se%40cret@127.0.0.1/sayso?sslmode=require", "backup", "copy.dump")

    assert "postgresql://sayso@127.0.0.1/sayso?sslmode=require" in (tmp_path / "arguments").read_text()
    assert (tmp_path / "password").read_text() == "se@cret\n"


def test_a_missing_pg_dump_is_named(sayso, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    code, said = sayso("postgres://sayso@127.0.0.1/sayso", "backup", "copy.dump")

    assert (code, "needs pg_dump" in said) == (1, True)


def test_a_url_whose_options_hold_a_space_is_backed_up(sayso, postgres_url):
    url = make_url(postgres_url).update_query_dict({"options": "-c search_path=public"})

    code, said = sayso(url.render_as_string(False).replace("-c+", "-c%20"), "backup", "copy.dump")

    assert (code, said.startswith("Wrote copy.dump")) == (0, True), said
