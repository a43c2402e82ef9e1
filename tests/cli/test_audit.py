import csv
import io
import json
import os
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import event
from sqlalchemy.exc import DBAPIError

from command_line import sayso
from sayso.store import audit
from sayso.store.db import Database
from sayso.testing.bot import StillClock

NASTY = "[red]x\x1b[2J\x9b\u202e 你好"


def recorded(url):
    """Four rows, a day apart from 2 March."""
    os.environ["DATABASE_URL"] = url
    db = Database(url, StillClock(datetime(2026, 3, 2, 9, tzinfo=UTC)))
    for name, fields in [
        ("pending", {"actor": "URILEY", "requester": "URILEY", "tool": "scale", "values": {"to": NASTY}}),
        ("voted", {"actor": "UADA", "requester": "URILEY", "tool": "scale"}),
        ("done", {"requester": "UXIA", "tool": "pay", "private": True, "values": {"result": "91,000"}}),
        ("refused", {"actor": "UXIA", "tool": "-cmd"}),
    ]:
        with db.writing() as tx:
            tx.audit(name, **fields)
        db.clock.time += 86400
    return closing(db)


@pytest.fixture
def db(database_url):
    with recorded(database_url) as db:
        yield db


@pytest.fixture
def sqlite(sqlite_url):
    with recorded(sqlite_url) as db:
        yield db


def rows(*arguments):
    return [json.loads(line) for line in sayso("audit", "--format", "jsonl", *arguments).splitlines()]


def execute(db, *statements):
    with db.engine.begin() as conn:
        if not db.is_sqlite:
            conn.exec_driver_sql("SET LOCAL session_replication_role = replica")
        triggers = [f"DROP TRIGGER IF EXISTS audit_no_{verb}" for verb in ("update", "delete")]
        for statement in [*(triggers if db.is_sqlite else []), *statements]:
            conn.exec_driver_sql(statement)


def head():
    return sayso("audit", "verify").splitlines()[1].removeprefix("Head: ")


def test_filters(db):
    for arguments, expected in {
        "": [1, 2, 3, 4],
        "--person UADA": [2],
        "--person URILEY": [1, 2],
        "--tool scale --state voted": [2],
        "--state expired": [],
        "--since 2026-03-03 --until 2026-03-04": [2, 3],
        "--until 2026-03-03T16:00+08:00": [1],
        "--since 1s": [],
    }.items():
        assert [row["seq"] for row in rows(*arguments.split())] == expected, arguments


def test_a_filter_that_cannot_be_meant_is_an_error(sqlite):
    for arguments, said in {
        "--tool scael": "Did you mean scale?",
        "--state finished": "Known: approved, done,",
        "--person Riley": "Copy member ID",
        "--person UNOBODY": "No row of the record is by or for UNOBODY",
        "--since yesterday": "Write 2026-03-02",
        "--since 2026-03-05 --until 2026-03-02": "Swap them",
        "--tool scale verify": "Leave the filters out",
        "verify --head 4": "64 hex digits",
    }.items():
        assert said in sayso("audit", *arguments.split(), status=1)


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_private_values_need_the_flag_and_no_text_controls_the_terminal(sqlite, form):
    printed = sayso("audit", "--format", form)
    assert "91,000" not in printed
    assert "hidden" in printed
    assert "[red]x\\u001b[2J\\u009b\\u202e 你好" in printed
    assert "91,000" in sayso("audit", "--format", form, "--private")


def test_exports_keep_values_whole_and_hold_no_formula(sqlite):
    first, *_, last = csv.DictReader(io.StringIO(sayso("audit", "--format", "csv")))
    assert json.loads(first["values"]) == rows()[0]["values"] == {"to": NASTY}
    assert (first["at"], last["tool"]) == ("2026-03-02T09:00:00.000+00:00", "'-cmd")


def test_the_table_itself_refuses_changes(db):
    for statement in ("UPDATE audit SET actor = 'UBEN'", "DELETE FROM audit WHERE seq = 4"):
        with pytest.raises(DBAPIError, match="append-only"), db.engine.begin() as conn:
            conn.exec_driver_sql(statement)
    assert "verifies: 4 rows, and it holds the head" in sayso("audit", "verify", "--head", head())


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("UPDATE audit SET actor = 'UBEN' WHERE seq = 2", "Row 2 was altered."),
        ("UPDATE audit_values SET data = '{}' WHERE seq = 3", "The values of row 3 were altered."),
        ("DELETE FROM audit WHERE seq = 2", "Row 2 was removed."),
        ("DELETE FROM audit WHERE seq = 4", "Row 4 was removed."),
        ("DELETE FROM audit_values WHERE seq = 1", "The values of row 1 were removed."),
        ("DELETE FROM audit_values WHERE seq = 3", "The values of row 3 were removed."),
    ],
)
def test_verify_names_the_row(db, statement, said):
    execute(db, statement)
    assert said in sayso("audit", "verify", status=1)


def test_only_a_kept_head_shows_a_cleanly_cut_end(db):
    kept = head()
    execute(db, "DELETE FROM audit WHERE seq = 4", "DELETE FROM audit_values WHERE seq = 4")
    assert head().startswith("3:")
    assert "not in this chain" in sayso("audit", "verify", "--head", kept, status=1)


def test_erased_values_say_so_and_still_verify(sqlite):
    with sqlite.writing() as tx:
        audit.erase_private(tx.conn, tx.now, tx.now, 10)
    assert [row["withheld"] for row in rows("--private", "--tool", "pay")] == ["erased"]
    assert head().startswith("5:")


def test_damaged_values_point_to_verify(sqlite):
    execute(sqlite, "UPDATE audit_values SET data = '{' WHERE seq = 2")
    assert "`sayso audit verify` names it" in sayso("audit", status=1)


def test_rows_that_a_running_bot_adds_meanwhile_are_no_fault(db):
    def add_a_row(*_):
        with db.writing() as other:
            other.audit("asked")

    with db.reading() as tx:
        event.listen(tx.conn, "before_cursor_execute", add_a_row)
        assert audit.verify(tx.conn).fault is None


def test_no_database_is_made_where_there_was_none():
    for command in ("audit", "audit verify", "trace"):
        assert "There is no Sayso database at" in sayso(*command.split(), status=1)
    assert list(Path().iterdir()) == []


def test_an_empty_postgres_database_is_left_empty(empty_postgres_url):
    os.environ["DATABASE_URL"] = empty_postgres_url
    for _ in range(2):
        assert "There is no Sayso database at" in sayso("audit", "verify", status=1)
