"""A pack is a guest: it plugs in from a tools folder, and the core knows none by name."""

import re
from pathlib import Path

import pytest

import sayso
from core.office import echo
from sayso.domain.errors import SetupError
from sayso.testing import Bot, call
from sayso.toolkit.loader import load_tools

CORE = ("domain", "store", "scheduler", "toolkit", "approvals", "agent", "slack", "api")
PACK = '''
import sqlalchemy as sa
from pydantic import BaseModel

from sayso import Context, Result, Table, tool
from sayso.toolkit.pack import Pack

rounds = sa.Table("rounds", sa.MetaData(), sa.Column("door", sa.Text), sa.Column("at", sa.Double))


class Section(BaseModel):
    door: str


class Watch(Pack):
    name, section, tables = "watch", Section, [rounds]

    def lanes(self):
        return {"watch:": lambda lane: lane.write(self.go_round, lane)}

    def go_round(self, tx, lane):
        tx.conn.execute(rounds.insert().values(door=self.policy.door, at=tx.now))
        lane.sleep_until(tx, tx.now + 86400)

    async def prompt_notes(self, offered):
        return ["- For doors, call list_rounds."] if "list_rounds" in offered else []

    def erase(self, tx, before):
        tx.conn.execute(rounds.delete().where(rounds.c.at < before))


@tool(risk="read")
async def list_rounds(ctx: Context) -> Result:
    """The rounds of the night watch."""
    rows = await ctx.packs["watch"].core.db.read(lambda tx: tx.conn.execute(sa.select(rounds.c.door)).all())
    return Result(Table(["Door"], [list(row) for row in rows]))
'''


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "watch.py").write_text(PACK, encoding="utf-8")
    return {"SAYSO_TOOLS": str(tmp_path / "own")}


def test_a_pack_in_a_tools_folder_brings_all_its_parts(start_on_sqlite, folder):
    bot = start_on_sqlite(policy='[watch]\ndoor = "North"', settings=folder | {"SAYSO_RETENTION": "2d"})
    bot.settle()

    def rounds():
        bot.model.will(call("list_rounds"), "Here they are.")
        return bot.ask("which rounds?").record.splitlines()

    assert rounds() == ["Door", "North"]
    assert "For doors, call list_rounds." in bot.model.requests[0].items[0]["content"]
    bot.advance("1d")
    assert rounds() == ["Door", "North", "North"]
    bot.restart(policy='[watch]\ndoor = "South"', down_for="3d")
    assert rounds() == ["Door", "South"]


def test_a_fault_in_a_packs_section_stops_the_start_and_is_named(folder):
    with pytest.raises(SetupError, match=r"watch\.door"), Bot(policy="[watch]\ndoor = 3", settings=folder):
        pass


def test_the_core_names_no_pack_and_no_built_in_tool():
    # `multiply` and the like are also plain words, so they count only in quotes.
    tools = [tool.name if "_" in tool.name else f'"{tool.name}"' for tool in load_tools().all()]
    named = re.compile(rf"(?<!\w)({'|'.join(tools)}|sayso\.packs|sayso\.hr|hr|handbook)(?!\w)", re.IGNORECASE)
    files = [file for part in CORE for file in (Path(sayso.__file__).parent / part).rglob("*.py")]
    assert len(files) > len(CORE)
    assert [(file.name, name) for file in files for name in named.findall(file.read_text("utf-8"))] == []


def test_a_company_with_only_its_own_tools_gets_no_word_about_hr(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools[:2])
    bot.model.will(call("get_status", service="web"), echo)
    bot.ask("is web up?")
    sent = str(bot.model.requests[-1].body)
    assert re.findall(r"(?i)\b(?:hr|handbook|employee|salary|manager|benefits|vacation)\b", sent) == []
