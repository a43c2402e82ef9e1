import asyncio
import io
import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from dotenv import dotenv_values

from command_line import sayso
from sayso.config import read_toml
from sayso.slack.manifest import manifest


@pytest.fixture
def bot(start_on_sqlite, monkeypatch):
    bot = start_on_sqlite([])
    monkeypatch.setattr("sys.stdin", io.StringIO())
    os.environ.update(
        SLACK_API_URL=bot.slack.api_url,
        SLACK_BOT_TOKEN=bot.slack.bot_token,
        SLACK_APP_TOKEN=bot.slack.app_token,
        OPENAI_BASE_URL=bot.model.url,
    )
    return bot


def init(bot, *flags, status=0):
    printed = bot.run(asyncio.to_thread(sayso, "init", "--local-url", bot.model.url, *flags, status=status))
    assert not re.search(r"xoxb-\w|xapp-\w|sk-secret", printed)
    return printed


def test_flags_set_up_a_local_model_and_both_roles(bot):
    bot.model.will("Hello.")
    printed = init(bot, "--approvers", "ada okafor, ben@example.com", "--hr", "Ben Castro")
    assert json.loads(unquote(re.search(r"manifest_json=(\S+)", printed)[1])) == manifest("Sayso", None)
    assert Path(re.search(r"request are in (.+)\.\n", printed)[1]).is_file()
    assert read_toml(Path("sayso.toml")) == {"roles": {"approvers": ["UADA", "UBEN"], "hr": ["UBEN"]}}
    env = dotenv_values(".env")
    assert (env["OPENAI_MODEL"], env["SAYSO_PLANNER"]) == ("scripted", "guided")
    assert Path(".env").stat().st_mode & 0o777 == 0o600


def test_a_terminal_is_asked_again_after_each_mistake(bot, monkeypatch):
    del os.environ["SLACK_BOT_TOKEN"]
    os.environ["SLACK_APP_TOKEN"] = "xapp-stale"
    tokens = ["xoxb-wrong", "", "", "xoxb-swapped", bot.slack.app_token, "sk-wrong", "sk-secret"]
    typed = ["y", "9", "2", "", "", "2", "", "scripted", "Ada", "Ada Okafro", "@Ada Okafor，Xia Lin", ""]
    monkeypatch.setattr("getpass.getpass", lambda _: tokens.pop(0))
    keyboard = io.StringIO("\n".join([*typed, ""]))
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    old = f"SLACK_BOT_TOKEN={bot.slack.bot_token}\nOPENAI_API_KEY=sk-old\nSAYSO_APPROVERS=UBEN\n"
    Path(".env").write_text(f"{old}SAYSO_GRACE=9s\n")
    bot.model.will(401, "Hello.")
    printed = init(bot)
    for expected in (
        "refused SLACK_BOT_TOKEN",
        "should start with",
        "from 1 to 3",
        "unset SLACK_APP_TOKEN\n",
    ):
        assert expected in printed
    assert printed.count("- Ada Okafor, ada@example.com") == 2
    env = dotenv_values(".env")
    assert (env["SLACK_BOT_TOKEN"], env["SAYSO_GRACE"]) == (bot.slack.bot_token, "9s")
    assert (env["OPENAI_API_KEY"], env["OPENAI_MODEL"]) == ("sk-secret", "scripted")
    assert not env.keys() & {"SAYSO_APPROVERS", "SAYSO_PLANNER"}
    assert read_toml(Path("sayso.toml")) == {"roles": {"approvers": ["UADA", "UXIA"]}}


def test_nothing_is_written_after_a_fault_or_over_a_file(bot):
    bot.slack.add_user("UADA2", "Ada Okafor", "ada2@example.com")
    bot.slack.add_user("UVISITOR", "Gil Visitor", guest=True)
    assert "Several people" in init(bot, "--model", "none", "--approvers", "Ada Okafor", status=1)
    assert "No full member" in init(bot, "--model", "none", "--approvers", "Gil Visitor", status=1)
    bot.model.will(401)
    assert "scripted failed" in init(bot, "--approvers", "UADA", status=1)
    assert not Path(".env").exists()
    Path("sayso.toml").write_text("# Mine")
    assert "--force" in init(bot, "--model", "none", "--approvers", "UADA", status=1)
    assert Path("sayso.toml").read_text() == "# Mine"
    init(bot, "--model", "none", "--approvers", "UADA", "--force")
    assert dotenv_values(".env")["SAYSO_PLANNER"] == "none"
