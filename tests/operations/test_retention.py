from sqlalchemy import select

from operations.waiting import scaler
from sayso.store.tables import outbox
from sayso.testing import call
from sayso.testing.bot import ASKER


def test_a_refusal_that_had_to_go_by_dm_is_erased_too(start_on_sqlite):
    bot = start_on_sqlite([scaler()[0]], settings={"SAYSO_RETENTION": "1d", "SAYSO_APPROVERS": ASKER})
    bot.slack.fail("chat.postEphemeral", "user_not_in_channel")
    bot.model.will(call("scale", service="web", replicas=3), "Nobody can approve that.")
    bot.ask("scale web to 3")
    assert "approve" in bot.dm(ASKER).shown

    bot.advance("2d")

    with bot.db.reading() as tx:
        assert set(tx.conn.scalars(select(outbox.c.body))) == {""}
