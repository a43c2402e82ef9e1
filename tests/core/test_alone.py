"""Approvals need no model and no Slack, and the bot needs no HR pack."""

import asyncio
from contextlib import closing
from pathlib import Path

from core.office import echo
from sayso.agent.loop import Loop
from sayso.approvals.clients import Submission
from sayso.approvals.policy import load_policy
from sayso.approvals.service import Approvals
from sayso.config import parse_settings
from sayso.domain.kinds import Client
from sayso.domain.moves import Outcome
from sayso.domain.people import Profile
from sayso.domain.records import Click, Place
from sayso.packs import built_in
from sayso.scheduler.lane import Lane
from sayso.store import audit, calls, lanes, origins
from sayso.store.schema import open_database
from sayso.testing import APPROVER, BYSTANDER, call
from sayso.toolkit.loader import Toolbox


class TwoPeople:
    """All that approvals need of a chat service."""

    async def profile(self, user_id):
        return Profile(user_id, user_id.title(), None, "UTC", is_member=True)

    async def profiles(self, user_ids):
        return [await self.profile(user_id) for user_id in user_ids]

    async def members(self, channel):
        return frozenset(["UASKS", "UDECIDES"])


def test_a_request_goes_from_submission_to_its_outcome_with_no_model_and_no_slack(database_url):
    Path("sayso.toml").write_text(
        '[clients.ci]\ntoken = "t"\nactions = ["go"]\n[actions.go]\nchannel = "COPS"'
    )
    policy = load_policy(parse_settings({"SAYSO_APPROVERS": "UDECIDES"}), Toolbox())

    ci = Client("ci")

    async def scenario(db):
        approvals = Approvals(db, Toolbox(), policy, TwoPeople())
        asked = await approvals.clients.submit(ci, Submission("key", "go", {"replicas": 5}, None))
        for who in ("UASKS", "UDECIDES"):
            await approvals.decisions.decide(Click("approve", asked.id, 1, who, Place(who, True)))
        granted = await approvals.clients.claim(ci, asked.id, "mine")
        assert granted.snapshot.arguments == {"replicas": 5}
        await approvals.clients.report(ci, asked.id, "mine", Outcome("done", "Scaled."))
        await Loop(approvals, None, None, lambda *_: None)(Lane(db, lanes.PROGRAM + asked.id))
        return await db.read(calls.get, asked.id)

    with closing(open_database(database_url)) as db:
        ended = asyncio.run(scenario(db))
        with db.reading() as tx:
            record = [row["event"] for row in audit.read(tx.conn)]
            assert origins.get(tx, ended.origin_id).finished_at
    assert (ended.state, ended.result) == ("done", "Scaled.")
    assert record == ["pending", "click_refused", "voted", "approved", "started", "done"]


def test_the_bot_runs_with_no_hr_pack(start_on_sqlite, office, monkeypatch):
    for pack in ("HrPack", "ChecklistsPack"):
        monkeypatch.setattr(built_in, pack, built_in.RequestsPack)
    bot = start_on_sqlite(office.tools, policy='[tools.book]\napprovers = "manager"')
    bot.model.will(call("book", person=f"<@{BYSTANDER}>", days=1, start="2026-04-06"), echo)
    thread = bot.ask("book Xia")
    assert "Xia Lin" in thread.card.shown
    bot.click(thread.card, "Approve", by=APPROVER)
    assert thread.answer == "Done. booked"
    assert "Get status" in bot.home(APPROVER).shown
