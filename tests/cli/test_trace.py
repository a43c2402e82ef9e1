import json
import os
from contextlib import closing
from types import SimpleNamespace

import pytest

from command_line import sayso
from sayso import tool
from sayso.store import retention
from sayso.store.db import Database
from sayso.testing import BYSTANDER, Bot, call
from sayso.testing.model import Raw


@tool(risk="read")
def get_status(service: str) -> str:
    """Whether a service is up."""
    return "[bold]up\x1b[2J\n   +0.00 s  approved"


@tool(risk="high")
def scale(service: str, replicas: int) -> str:
    """Set how many copies of a service run."""
    return "scaled"


@tool(risk="read", private=True)
def get_pay(who: str) -> str:
    """Someone's pay."""
    return "SECRET result"


def link(channel, ts):
    return f"https://example.slack.com/archives/{channel}/p{ts.replace('.', '')}?thread_ts=1.000001&cid=C1"


@pytest.fixture(scope="module")
def story(tmp_path_factory, migrated_sqlite):
    """Run 1 is an approved change, 2 is private, and 3 is a DM that the model failed."""
    file = tmp_path_factory.mktemp("trace") / "sayso.db"
    file.write_bytes(migrated_sqlite)
    with Bot([get_status, scale, get_pay], settings={"DATABASE_URL": f"sqlite:///{file}"}) as bot:
        bot.model.will(call("get_status", service="web"), call("scale", service="web", replicas=3), "Scaled.")
        thread = bot.ask("scale web")
        bot.advance("3h")
        bot.click(thread.card, "Approve")
        bot.model.will(["SECRET guess", call("get_pay", who="SECRET argument")], "SECRET answer", 401)
        bot.ask("SECRET request", by=BYSTANDER)
        bot.ask("SECRET message", dm=True)
    stamps = [thread.ts, thread.card.ts, thread.messages[-1].ts]
    return SimpleNamespace(data=file.read_bytes(), links=[link(thread.channel, ts) for ts in stamps])


@pytest.fixture(autouse=True)
def url(story, tmp_path, clean_slate):
    (tmp_path / "copy.db").write_bytes(story.data)
    os.environ["DATABASE_URL"] = f"sqlite:///{tmp_path / 'copy.db'}"
    return os.environ["DATABASE_URL"]


def test_the_list_has_the_newest_first():
    lines = sayso("trace").splitlines()
    assert [line.split()[0] for line in lines] == ["RUN", "3", "2", "1"]
    assert lines[-1].split()[3:] == ["URILEY", "answered", "3", "330", "scale", "web"]
    assert [run["id"] for run in json.loads(sayso("trace", "--json", "--person", BYSTANDER))] == [2]
    assert [run["id"] for run in json.loads(sayso("trace", "--json", "--limit", 1))] == [3]


def test_context_that_was_too_long_to_send_is_marked(url):
    with Bot([], settings={"DATABASE_URL": url}) as bot:
        bot.model.will("First.", Raw({"error": {"code": "context_length_exceeded"}}, 400), "Second.")
        bot.advance("1d")
        bot.ask("two", thread=bot.ask("one"))
    assert "not sent" not in sayso("trace", 4)
    assert "not sent: the context, which was too long" in sayso("trace", 5)


def test_a_run_is_shown_in_order():
    rest = sayso("trace", 1)
    for expected in (
        "answered after 3.0 h\n3 model steps, 300 tokens in, 30 out",
        "system: You are Sayso",
        "request: scale web",
        "tools offered: get_pay, get_status, scale",
        'call #1: get_status {"service": "web"}',
        # Neither markup, nor an escape, nor an entry of its own.
        "result: [bold]up\\u001b[2J\n              |    +0.00 s  approved",
        "#2 scale pending (URILEY)",
        "+3.0 h  #2 scale voted (UADA)",
        "result: scaled",
        "text: Scaled.",
    ):
        assert expected in rest
        rest = rest.partition(expected)[2]
    assert "cause: access" in sayso("trace", 3)


def test_the_link_of_the_request_the_card_or_the_answer_finds_the_run(story):
    assert [json.loads(sayso("trace", each, "--json"))["id"] for each in story.links] == [1, 1, 1]


@pytest.mark.parametrize(("arguments", "secrets"), [([], 2), (["2"], 6), (["3"], 1)])
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_private_runs_and_dms_need_the_flag(arguments, secrets, form):
    assert "SECRET" not in sayso("trace", *arguments, *form)
    assert sayso("trace", *arguments, *form, "--private").count("SECRET") >= secrets


def test_an_erased_run_shows_what_the_record_still_holds(url):
    with closing(Database(url)) as db, db.writing() as tx:
        retention.erase_some(tx, tx.now)
    printed = sayso("trace", 1)
    assert "has been erased" in printed
    assert "scale voted (UADA)" in printed
    assert "result: scaled" in printed
    assert "SECRET" not in sayso("trace", 2, "--private")


def test_damaged_values_point_to_verify(url):
    with closing(Database(url)) as db, db.writing() as tx:
        tx.conn.exec_driver_sql("UPDATE audit_values SET data = '{' WHERE seq = 1")
    assert "`sayso audit verify` names it" in sayso("trace", 1, status=1)


def test_a_run_that_cannot_be_found_is_explained():
    assert "There is no run 99" in sayso("trace", 99, status=1)
    assert "Copy link" in sayso("trace", "9" * 30, status=1)
    assert "belongs to no run" in sayso("trace", link("CGENERAL", "1.000002"), status=1)


def test_a_run_that_waits_in_a_running_bot(start, database_url):
    bot = start([scale])
    bot.model.will(call("scale", service="web", replicas=3))
    thread = bot.ask("scale web")
    os.environ["DATABASE_URL"] = database_url
    run = json.loads(sayso("trace", link(thread.channel, thread.card.ts), "--json"))
    assert run["state"] == "open"
    assert [moment["event"] for moment in run["timeline"]] == ["asked", "prompt", "model", "pending"]
