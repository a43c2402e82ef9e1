"""A card is with those who may decide it now, and nothing new reaches anyone else."""

import pytest

from core.office import echo, events
from sayso import tool
from sayso.testing import APPROVER, ASKER, BYSTANDER, SECOND_APPROVER, call

SCALE = call("scale", service="web", replicas=5)
POLICY = '[roles]\nops = ["SOPS"]\n[tools.scale]\napprovers = "ops"\nprivate = true\nremind = "1h"\n'
CLOSED = "This request is no longer with you."


@pytest.fixture
def waiting(start, office):
    bot = start(office.tools, policy=POLICY)
    bot.slack.groups["SOPS"] = [APPROVER, SECOND_APPROVER]
    bot.model.will(SCALE)
    bot.ask("scale web to 5")
    return bot


def leave_the_group(bot):
    bot.slack.groups["SOPS"].remove(APPROVER)


def become_a_guest(bot):
    bot.slack.users[APPROVER].guest = True


def be_left_out_of_the_policy(bot):
    bot.restart(policy=POLICY.replace('"SOPS"', f'"{SECOND_APPROVER}"'))


@pytest.mark.parametrize("lose", [leave_the_group, become_a_guest, be_left_out_of_the_policy])
def test_who_has_lost_the_right_gets_no_value_reminder_or_vote(waiting, office, lose):
    bot = waiting
    old_click = bot.slack.click_payload(APPROVER, bot.dm(APPROVER).card, "Approve")
    lose(bot)
    bot.advance("60s")
    assert bot.dm(APPROVER).shown == CLOSED

    office.replicas["web"] = 41
    bot.advance("1h")
    bot.click(bot.dm(SECOND_APPROVER).card, "Approve", by=SECOND_APPROVER)
    assert "41 → 5" in bot.dm(SECOND_APPROVER).shown and "reminder" in bot.dm(SECOND_APPROVER).shown
    assert bot.dm(APPROVER).shown == CLOSED
    assert "Scale" not in bot.home(APPROVER).shown.partition("What you can ask")[0]
    bot.run(bot.slack.interact(old_click))
    bot.settle()
    assert (office.ran, len(events(bot, "click_refused"))) == ([], 1)


def test_what_was_queued_before_the_right_was_lost_is_not_sent(start, office):
    bot = start(office.tools, policy=POLICY)
    bot.slack.groups["SOPS"], outage = [APPROVER, SECOND_APPROVER], [True]
    bot.slack.fail("chat.postMessage", "token_revoked", times=None, when=lambda _: bool(outage))
    bot.model.will(SCALE)
    bot.ask("scale web to 5")
    bot.advance("2h")
    leave_the_group(bot)
    bot.advance("1m")
    outage.clear()
    bot.advance("2m")
    assert bot.dm(APPROVER).messages == []
    assert "reminder" in bot.dm(SECOND_APPROVER).shown
    assert {row["values"]["kind"] for row in events(bot, "withheld")} == {"card", "notice"}


def test_who_has_gained_the_right_gets_the_card(waiting, office):
    waiting.slack.groups["SOPS"].append(BYSTANDER)
    waiting.advance("60s")
    waiting.model.will("Done.")
    waiting.click(waiting.dm(BYSTANDER).card, "Approve", by=BYSTANDER)
    assert office.ran == [("scale", "web", 5)]


def test_a_new_approver_who_can_read_the_card_is_mentioned_beside_it(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, settings={"SAYSO_APPROVERS": "SOPS"})
    bot.slack.groups["SOPS"] = [APPROVER]
    bot.model.will(SCALE)
    thread = bot.ask("scale web to 5")
    bot.slack.groups["SOPS"] = [BYSTANDER]
    bot.advance("60s")
    assert f"May approve: <@{BYSTANDER}>\n" in thread.card.shown
    assert thread.messages[-1].pings == {BYSTANDER}


def test_the_requester_hears_when_nobody_is_left_and_the_card_returns_with_the_right(waiting):
    waiting.slack.groups["SOPS"] = []
    waiting.advance("60s")
    assert "too few people are left" in waiting.dm(ASKER).shown
    waiting.slack.groups["SOPS"] = [APPROVER]
    waiting.advance("60s")
    assert "Approve" in waiting.dm(APPROVER).card.buttons


def test_a_failed_look_up_closes_no_card(waiting):
    waiting.slack.fail("usergroups.list", 500, times=None)
    waiting.advance("5m")
    assert "Approve" in waiting.dm(APPROVER).card.buttons


SECRET_FOR_OPS = '[roles]\nops = ["SOPS"]\noncall = ["SONCALL"]\n[tools.get_secret]\nallow = "ops"'


@pytest.mark.parametrize(("left", "is_told"), [("SOPS", False), ("SONCALL", True)])
def test_after_a_wait_the_answer_holds_only_what_its_asker_may_still_read(
    start_on_sqlite, office, left, is_told
):
    bot = start_on_sqlite(office.tools, policy=SECRET_FOR_OPS)
    bot.slack.groups.update(SOPS=[ASKER], SONCALL=[ASKER])
    bot.model.will(call("get_secret"), SCALE, echo)
    bot.ask("look, then scale")
    bot.slack.groups[left] = []
    bot.advance("60s")
    bot.click(bot.dm(APPROVER).card, "Approve")
    assert ("SECRET" in bot.dm(ASKER).answer) == is_told
    assert "Done. web has 5" in bot.dm(ASKER).answer


def test_a_private_answer_that_slack_held_up_is_withheld_from_one_who_lost_the_role(start_on_sqlite, office):
    bot, outage = start_on_sqlite(office.tools, policy=SECRET_FOR_OPS), [True]
    bot.slack.groups.update(SOPS=[ASKER], SONCALL=[])
    bot.slack.fail("chat.postMessage", "token_revoked", times=None, when=lambda _: bool(outage))
    bot.model.will(call("get_secret"), echo)
    bot.ask("look", dm=True)
    bot.slack.groups["SOPS"] = []
    outage.clear()
    bot.advance("2m")
    assert bot.dm(ASKER).shown.startswith("Your access has changed") and "SECRET" not in bot.dm(ASKER).shown


def test_a_requester_who_may_no_longer_ask_has_their_private_card_closed(start_on_sqlite, office):
    bot = start_on_sqlite(
        office.tools, policy='[roles]\nops = ["SOPS"]\n[tools.scale]\nallow = "ops"\nprivate = true'
    )
    bot.slack.groups["SOPS"] = [ASKER]
    bot.model.will(SCALE)
    bot.ask("scale web to 5")
    bot.slack.groups["SOPS"] = []
    bot.advance("60s")
    assert bot.dm(ASKER).shown == CLOSED


def test_a_round_of_the_watch_costs_the_same_however_many_calls_wait(start_on_sqlite):
    @tool(risk="high")
    def note(number: int) -> None:
        """Note."""

    bot, costs = start_on_sqlite([note]), []
    for numbers in (range(1), range(1, 11)):
        bot.model.will([call("note", number=number) for number in numbers])
        bot.ask("note")
        bot.advance("5m")
        statements = []
        bot.run(bot.db.read(lambda tx, seen=statements: tx.conn.connection.set_trace_callback(seen.append)))
        bot.advance("1m")
        costs.append(sum("FROM calls" in statement for statement in statements))
    assert costs[0] == costs[1] > 0
