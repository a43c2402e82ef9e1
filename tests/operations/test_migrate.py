import asyncio
import socket
from contextlib import closing
from datetime import date

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, make_url, select, update

from operations.waiting import assert_resumes, leave_waiting, scaler, verdict
from sayso.demo import company
from sayso.domain.errors import SetupError
from sayso.packs.hr.tables import changes, people
from sayso.scheduler.postgres import PostgresDispatcher
from sayso.store.db import Database
from sayso.store.schema import latest_revision
from sayso.store.tables import audit_values, metadata, runs, usage
from sayso.testing import Bot

CHANGE = {"call_id": "c", "entity": "people", "entity_id": "p", "field": "title", "after": "Chef"}
CHANGE |= {"effective": date(2026, 3, 2), "requester": "URILEY", "at": 0.1 + 0.2}


def contents(url):
    with closing(Database(url)) as db, db.reading() as tx:
        tables = metadata.sorted_tables
        return {table.name: sorted(map(repr, tx.conn.execute(select(table)))) for table in tables}


def execute(url, statement):
    with closing(Database(url)) as db, db.writing() as tx:
        return tx.conn.execute(statement)


def test_migrate_creates_the_schema_and_can_be_repeated(sayso):
    first, second = sayso("sqlite:///new.db", "migrate"), sayso("sqlite:///new.db", "migrate")

    assert first == second == (0, f"sqlite:///new.db is up to date, at schema {latest_revision()}.\n")
    assert not any(contents("sqlite:///new.db").values())


def test_migrate_names_the_database_without_its_secrets(sayso, postgres_url):
    url = make_url(postgres_url).update_query_dict({"sslpassword": "hunter2"})

    code, said = sayso(url.render_as_string(False), "migrate")

    assert (code, url.database in said, "hunter2" in said) == (0, True, False)


@pytest.mark.parametrize("command", ["migrate", "trace", "audit", "doctor"])
def test_a_database_that_cannot_be_reached_is_named_without_its_secrets(sayso, command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"postgresql://sayso@127.0.0.1:{deaf.getsockname()[1]}/sayso"
        code, said = sayso(f"{place}?password=hunter2", command)

    assert (code, place in said, "hunter2" in said) == (1, True, False)


def test_a_url_whose_options_hold_a_space_serves_requests(postgres_url):
    url = make_url(postgres_url).update_query_dict({"options": "-c search_path=public"})
    with Bot([], settings={"DATABASE_URL": url.render_as_string(False).replace("-c+", "-c%20")}) as bot:
        bot.model.will("Hello.")
        assert bot.ask("hi").answer == "Hello."


def test_a_client_encoding_in_the_environment_loses_no_text(postgres_url, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    with Bot([], settings={"DATABASE_URL": postgres_url}) as bot:
        bot.model.will("你好。")
        assert bot.ask("你好").answer == "你好。"


def test_a_queue_that_cannot_be_set_up_is_reported_without_secrets():
    url = "postgresql://sayso@127.0.0.1:{}/sayso?password=hunter2"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with closing(Database(url.format(deaf.getsockname()[1]))) as db, pytest.raises(SetupError) as raised:
            asyncio.run(PostgresDispatcher(db).start(None))

    assert "Check DATABASE_URL" in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_build_exactly_the_tables_that_the_code_uses(database_url):
    with closing(Database(database_url)) as db, db.reading() as tx:
        context = MigrationContext.configure(tx.conn, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []


def test_a_move_to_postgres_keeps_everything(sayso, start_on_sqlite, sqlite_url, empty_postgres_url):
    scale, done = scaler()
    bot = start_on_sqlite([scale])
    company.load_data(bot.db, date(2026, 3, 2))
    execute(sqlite_url, insert(changes).values(CHANGE))
    thread = leave_waiting(bot)
    head = verdict(bot).head
    bot.stop()

    code, said = sayso(sqlite_url, "migrate", "--to", empty_postgres_url)

    assert (code, head in said) == (0, True)
    assert "has been moved to PostgreSQL" in sayso(sqlite_url, "import", "handbook", "--remove")[1]
    moved = contents(empty_postgres_url)
    assert moved == contents(sqlite_url)
    assert all(moved[name] for name in ("people", "name_keys", "leave", "balances", "calls", "outbox"))
    assert execute(empty_postgres_url, insert(changes).values(CHANGE)).inserted_primary_key == (2,)
    assert_resumes(bot, empty_postgres_url, thread, done)
    bot.stop()


def test_a_source_in_use_is_refused(sayso, start_on_sqlite, sqlite_url, postgres_url):
    leave_waiting(start_on_sqlite([scaler()[0]]))

    code, said = sayso(sqlite_url, "migrate", "--to", postgres_url)

    assert (code, "Stop it first" in said) == (1, True)
    assert not any(contents(postgres_url).values())


def test_a_target_with_data_is_refused(sayso, sqlite_url, postgres_url):
    execute(sqlite_url, insert(changes).values(CHANGE))
    execute(postgres_url, insert(usage).values(day=1, tokens=1))
    before = contents(postgres_url)

    code, said = sayso(sqlite_url, "migrate", "--to", postgres_url)

    assert (code, "already holds data, in usage" in said) == (1, True)
    assert contents(postgres_url) == before


def test_a_row_that_postgres_refuses_undoes_the_whole_move(sayso, sqlite_url, postgres_url):
    execute(sqlite_url, insert(changes).values(CHANGE))
    execute(sqlite_url, insert(people).values(id="p", name="A\0B"))

    code, said = sayso(sqlite_url, "migrate", "--to", postgres_url)

    assert (code, "Nothing was moved" in said) == (1, True)
    assert not any(contents(postgres_url).values())


def test_a_row_that_arrives_altered_undoes_the_whole_move(sayso, sqlite_url, empty_postgres_url):
    execute(sqlite_url, insert(changes).values(CHANGE))
    sayso(empty_postgres_url, "migrate")
    with closing(Database(empty_postgres_url)) as db, db.writing() as tx:
        tx.conn.exec_driver_sql("ALTER TABLE changes ALTER at TYPE real")

    code, said = sayso(sqlite_url, "migrate", "--to", empty_postgres_url)

    assert (code, "changes did not arrive as it left" in said) == (1, True)
    assert not any(contents(empty_postgres_url).values())


def test_a_broken_chain_is_moved_as_it_is_and_reported(sayso, start_on_sqlite, sqlite_url, postgres_url):
    bot = start_on_sqlite([scaler()[0]])
    leave_waiting(bot)
    bot.stop()
    execute(sqlite_url, update(audit_values).values(data="{}"))

    code, said = sayso(sqlite_url, "migrate", "--to", postgres_url)

    assert (code, "The values of row 1 were altered" in said) == (0, True)
    assert len(contents(postgres_url)[runs.name]) == 1


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        ("sqlite:///missing.db", "postgresql://127.0.0.1/sayso", "There is no database at missing.db"),
        ("postgresql://127.0.0.1/old", "postgresql://127.0.0.1/new", "names PostgreSQL already"),
        ("sqlite:///test.db", "sqlite:///other.db", "--to takes a PostgreSQL URL"),
        ("sqlite:///test.db", "postgres", "--to is not a database URL"),
    ],
)
def test_a_move_that_makes_no_sense_is_refused(sayso, sqlite_url, tmp_path, source, target, words):
    code, said = sayso(source, "migrate", "--to", target)

    assert (code, words in said) == (1, True)
    assert [path.name for path in tmp_path.glob("*.db")] == ["test.db"]
