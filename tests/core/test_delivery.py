"""Getting messages to Slack: once, in order, within its limits."""

import pytest

from core.office import events
from sayso.testing import APPROVER, ASKER, BYSTANDER, SECOND_APPROVER, call
from sayso.testing.bot import CHANNEL

SCALE = call("scale", service="web", replicas=5)


@pytest.mark.parametrize("dm", [False, True])
@pytest.mark.parametrize("fault", ["drop", 500, 429, "internal_error"])
def test_a_post_that_goes_wrong_arrives_exactly_once(bot, fault, dm):
    bot.slack.fail("chat.postMessage", fault)
    bot.model.will("Hello.")
    thread = bot.ask("hi", dm=dm)
    bot.advance("1m")
    assert thread.answers == ["Hello."]


def test_a_post_in_doubt_waits_until_it_can_be_looked_for(bot):
    bot.slack.fail("chat.postMessage", "drop")
    bot.slack.fail("conversations.replies", 500, times=2)
    bot.model.will("Hello.")
    assert bot.ask("hi").answers == ["Hello."]


def test_a_card_that_is_decided_while_its_post_is_in_doubt_is_still_settled(bot, office):
    bot.slack.fail("chat.postMessage", "drop")
    bot.model.will(SCALE, "Done.")
    thread = bot.ask("scale web to 5", wait=False)
    bot.until(lambda: thread.cards)
    bot.click(thread.card, "Approve")
    assert [card.shown[0] for card in thread.cards] == ["✅"]
    assert thread.answers == ["Done."]


def test_a_burst_keeps_to_the_rate_limit_and_to_its_order(bot):
    bot.model.otherwise = lambda request: request.question
    began = bot.clock.now()
    thread = bot.ask("0", wait=False)
    for number in range(1, 16):
        bot.ask(str(number), thread=thread, wait=False)
    bot.settle()
    assert thread.answers == [str(number) for number in range(16)]
    assert sum(method == "chat.postMessage" for method, _ in bot.slack.requests) == 16
    assert bot.clock.now() - began >= 12


def test_a_throttled_channel_holds_up_no_other(bot):
    bot.slack.add_channel("COTHER", "other", [ASKER])
    bot.slack.fail("chat.postMessage", 429, times=None, when=lambda args: args["channel"] == CHANNEL)
    bot.model.will("First.", "Second.")
    throttled = bot.ask("hi", wait=False)
    bot.run(bot.app.drain())
    other = bot.ask("hi", channel="COTHER", wait=False)
    bot.run(bot.app.drain())
    assert (throttled.answers, other.answers) == ([], ["Second."])
    assert sum(method == "chat.postMessage" for method, _ in bot.slack.requests) == 2


def test_an_answer_for_an_archived_channel_goes_by_dm(bot):
    def archive(request):
        bot.slack.fail("chat.postMessage", "is_archived")
        return "Hello."

    bot.model.will(archive)
    assert bot.ask("hi").messages == []
    assert bot.dm(ASKER).answers == ["Hello."]


@pytest.mark.parametrize("fault", ["invalid_blocks", 500])
def test_a_message_that_can_never_be_sent_ends_visibly_and_blocks_nothing(bot, fault):
    bot.slack.fail("chat.postMessage", fault, times=None, when=lambda args: "poison" in args["text"])
    bot.model.will("poison", "Fine.")
    thread = bot.ask("one")
    bot.ask("two", thread=thread)
    for _ in range(32 * (fault == 500)):
        bot.advance("10m")
    assert thread.answers == ["Fine."]
    assert "would not deliver my answer" in thread.shown
    assert len(events(bot, "undelivered")) == 2


def test_a_note_that_cannot_be_shown_in_the_channel_goes_by_dm(bot):
    bot.model.will(SCALE)
    card = bot.ask("scale web to 5").card
    bot.slack.fail("chat.postEphemeral", "user_not_in_channel")
    bot.click(card, "Approve", by=BYSTANDER)
    assert "Only people in the role" in bot.dm(BYSTANDER).shown


def test_one_lost_copy_of_a_card_does_not_end_the_request(bot, office):
    bot.slack.fail("chat.postMessage", "user_disabled", when=lambda args: args["channel"] == SECOND_APPROVER)
    bot.model.will(SCALE, "Done.")
    thread = bot.ask("scale web to 5", dm=True)
    assert "can still be decided" in thread.shown
    bot.click(bot.dm(APPROVER).card, "Approve")
    assert thread.answer == "Done."


def test_slack_look_ups_that_keep_failing_end_in_a_plain_error(bot):
    bot.slack.fail("users.info", 500, times=None)
    thread = bot.ask("hi")
    for _ in range(3):
        bot.advance("30s")
    assert "Slack is not answering" in thread.answer
    assert bot.model.requests == []
