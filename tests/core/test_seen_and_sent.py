"""What people really send, and what they see beside a card's blocks."""

import pytest

from core import payloads
from sayso.testing import APPROVER, ASKER, BYSTANDER, SECOND_APPROVER, call
from sayso.testing.bot import CHANNEL, Thread

BOOKMARK = call("bookmark", url="u")
SCALE = call("scale", service="web", replicas=5)


def send(bot, payload, by=ASKER):
    extras = {name: value for name, value in payload.items() if name != "text"}
    assert bot.run(bot.slack.say(by, bot.slack.dm(by), payload["text"], **extras)).acked
    bot.settle()
    return bot.dm(by)


@pytest.mark.parametrize(
    ("payload", "read"),
    [
        (payloads.FORWARD, "Please scale *web* to 5"),
        (payloads.TABLE, "1,200"),
        (payloads.FILE, "cannot be read"),
        (payloads.THROUGH_AN_APP, payloads.TYPED["text"][:3]),
    ],
    ids=["forward", "table", "file", "through an app"],
)
def test_what_comes_with_a_request_is_read_and_is_outside_text(lite, office, payload, read):
    lite.model.will(BOOKMARK)
    assert "Confirm" in send(lite, payload).card.buttons
    assert read in lite.model.requests[0].question
    assert office.ran == []


def test_it_is_still_read_and_still_outside_text_in_the_next_request(lite):
    lite.model.will(500, 500, 500, BOOKMARK)
    send(lite, payloads.FORWARD)
    assert "Confirm" in lite.ask("do that", dm=True).card.buttons
    assert "Please scale" in lite.model.requests[-1].text
    assert "conversations.history" not in dict(lite.slack.requests)


def test_whoever_wrote_a_forwarded_message_cannot_approve_it_alone(lite, office):
    lite.model.will(SCALE)
    send(lite, payloads.FORWARD)
    lite.click(lite.dm(SECOND_APPROVER).card, "Approve", by=SECOND_APPROVER)
    assert ("Confirm" in lite.dm(ASKER).card.buttons, office.ran) == (True, [])


def test_a_long_forward_is_cut_and_the_request_is_not_refused(lite):
    lite.model.will("Short.")
    assert send(lite, {"text": "summarise", "attachments": [{"text": "word " * 9000}]}).answer == "Short."
    assert lite.model.requests[0].question.endswith("[cut]")


def test_a_thread_is_read_the_same_way_and_names_a_person_who_used_an_app(lite):
    lite.slack.add_user("UALERT", "Alerts", bot=True)
    parent = lite.slack.write("UALERT", CHANNEL, "")
    parent.extras = payloads.ALERT
    lite.slack.write(BYSTANDER, CHANNEL, "On it", parent.ts).extras = payloads.APP
    lite.model.will("A summary.")
    lite.ask("summarise", thread=Thread(lite.slack, CHANNEL, parent.ts))
    _, alert, person, *_ = lite.model.requests[0].items[1]["content"].splitlines()
    assert alert.startswith("Alerts (app): ") and all(
        part in alert for part in ("Firing", "db-2", "the runbook")
    )
    assert person == 'Xia Lin: "On it"'


def test_a_bots_mention_is_neither_answered_nor_stored(lite):
    lite.slack.add_user("UALERT", "Alerts", bot=True)
    lite.ask("hello", by="UALERT")
    assert (lite.audit(), lite.model.requests) == ([], [])


def test_a_mention_in_a_dm_is_a_dm_whichever_event_comes_first(lite):
    message = lite.slack.write(ASKER, lite.slack.dm(ASKER), "scale web to 5")
    lite.model.will(SCALE)
    for kind in ("app_mention", "message"):
        assert lite.run(lite.slack.deliver(lite.slack.event_for(message, kind))).acked
    lite.settle()
    assert [card.thread_ts for card in lite.dm(ASKER).cards] == [None]


def test_the_roles_alternate_when_there_is_a_thread(lite):
    lite.model.will("One.", "Two.")
    lite.ask("second", thread=lite.ask("first"))
    assert [item["role"] for item in lite.model.requests[1].items] == ["system", "user"]
    assert lite.model.requests[1].question == "second"


def test_no_section_of_a_card_can_fold(lite):
    lite.model.will([call("publish", text="long\n" * 3000), SCALE])
    posted = lite.ask("publish").messages
    lite.home(APPROVER)
    blocks = [
        *(block for message in posted for block in message.blocks),
        *lite.slack.homes[APPROVER]["blocks"],
    ]
    assert {block.get("expand") for block in blocks if block["type"] == "section"} == {True}


def test_a_notification_says_who_asks_for_what_and_mentions_the_approvers(lite):
    lite.model.will([SCALE, call("publish", text="<!channel> " + "&" * 5000)])
    short, long = lite.ask("go").cards
    assert short.text == (
        f"⏳ *Waiting for approval:* Scale. Asked by <@{ASKER}>. "
        f"May approve: <@{APPROVER}>, <@{SECOND_APPROVER}>. "
        "Service: web; Replicas: 5; web replicas: 2 → 5"
    )
    assert long.text.endswith("&amp; … The card has the rest.") and len(long.text) < 4000
    assert long.pings == {ASKER, APPROVER, SECOND_APPROVER}


def test_a_private_card_or_answer_puts_no_value_on_a_lock_screen(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, policy="[tools.publish]\nprivate = true")
    bot.model.will(call("publish", text="MARKER"), "MARKER is out.")
    bot.ask("publish")
    bot.click(bot.dm(APPROVER).card, "Approve")
    assert "MARKER" in bot.dm(ASKER).answer and "Publish" in bot.dm(APPROVER).card.text
    assert not any("MARKER" in arguments.get("text", "") for _, arguments in bot.slack.requests)


def test_an_answers_notification_is_the_whole_answer(lite):
    lite.model.will("word " * 200 + "end")
    assert lite.ask("hi").messages[0].text.endswith("word end")


def shown(bot, user):
    return str(bot.slack.homes[user]["blocks"])


def test_home_follows_its_rows_for_those_who_have_opened_it_lately(bot):
    bot.home(SECOND_APPROVER)
    bot.advance("2h")
    for who in (ASKER, APPROVER, BYSTANDER):
        bot.home(who)
    bot.slack.requests.clear()
    bot.model.will(SCALE, "No.")
    card = bot.ask("scale web to 5").card
    assert "2 → 5" in shown(bot, APPROVER) and "2 → 5" in shown(bot, ASKER)
    bot.click(card, "Reject", by=SECOND_APPROVER)
    bot.submit({"reason": "Too many"}, by=SECOND_APPROVER)
    assert "Too many" in shown(bot, APPROVER) and "'approve'" not in shown(bot, APPROVER)
    published = {
        arguments["user_id"] for method, arguments in bot.slack.requests if method == "views.publish"
    }
    assert published == {ASKER, APPROVER}
    finished = bot.home(ASKER).shown
    assert all(
        part in finished for part in ("Replicas: 5", "Reason: Too many", f"Rejected by <@{SECOND_APPROVER}>")
    )


def test_a_row_that_arrives_goes_below_the_buttons_that_are_shown(lite):
    lite.model.will(call("publish", text="mine"), SCALE)
    lite.ask("publish", by=APPROVER)
    lite.home(APPROVER)
    lite.ask("scale web to 5")
    assert shown(lite, APPROVER).index("mine") < shown(lite, APPROVER).index("2 → 5")
