"""Each folder in `fixtures` is a release's database with a waiting approval, and what it had posted.

Once that release is out, its folder never changes: if this fails, write the migration.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from operations.waiting import scaler
from sayso.store import audit
from sayso.testing import Bot
from sayso.testing.bot import Thread

RELEASES = sorted(path.parent for path in Path(__file__).parents[1].glob("fixtures/*/database.sql"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_an_approval_that_a_release_left_waiting_is_resumed(release):
    kept = json.loads((release / "slack.json").read_text(encoding="utf-8"))
    with closing(sqlite3.connect("old.db")) as old:
        old.executescript((release / "database.sql").read_text(encoding="utf-8"))
    scale, done = scaler()

    with Bot([scale], settings={"DATABASE_URL": "sqlite:///old.db"}) as bot:
        for posted in kept["messages"]:
            bot.slack.next_ts = lambda posted=posted: posted["ts"]
            message = bot.slack.write(posted["user"], posted["channel"], posted["text"], posted["thread_ts"])
            message.blocks, message.metadata = posted["blocks"], posted["metadata"]
        del bot.slack.next_ts
        bot.advance("1h")
        thread = Thread(bot.slack, message.channel, message.thread_ts)

        bot.model.will("It runs 3 now.")
        bot.click(thread.card, "Approve")

        assert done == [("网关", 3)]
        assert "scale the gateway to 3" in bot.model.requests[0].question
        assert thread.answers == ["It runs 3 now."]
        assert "Done" in thread.card.shown
        with bot.db.reading() as tx:
            assert audit.verify(tx.conn, kept["audit_head"]).fault is None
