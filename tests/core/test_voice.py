"""The company's own instructions, channels and languages."""

import asyncio
import json
import threading
from pathlib import Path

import pytest

from command_line import sayso
from core.office import echo
from sayso.domain.errors import SetupError
from sayso.testing import APPROVER, ASKER, BYSTANDER, SECOND_APPROVER, call
from sayso.testing.bot import CHANNEL, Thread

SCALE = call("scale", service="web", replicas=5)
OPS = """
[agent]
instructions = "We say holiday."
[channels.COPS]
instructions = "This is the on-call channel."
tools = ["get_status", "scale"]
"""


@pytest.fixture
def ops(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, policy=OPS)
    bot.slack.add_channel("COPS", "ops", [ASKER, APPROVER])
    return bot


def test_the_system_message_is_the_same_for_everyone_and_what_varies_comes_after(ops):
    ops.model.will("Hi.", "Hi.")
    ops.ask("hi tomorrow", channel="COPS")
    ops.ask("你好", by=BYSTANDER, dm=True)
    (system, in_ops), (same, by_dm) = (request.items for request in ops.model.requests)
    assert system == same and system["content"].endswith("We say holiday.")
    assert "on-call channel" in in_ops["content"] and "on-call" not in by_dm["content"]
    assert '"tomorrow" is 2026-03-03.' in in_ops["content"]


def test_a_channel_offers_and_runs_only_its_own_tools_also_after_a_wait(ops, office):
    ops.model.will([call("refund", amount=1), SCALE], echo)
    thread = ops.ask("go", channel="COPS")
    assert ops.model.requests[0].tools == ["get_status", "scale"]
    ops.restart(policy=OPS.replace(', "scale"', ""))
    ops.click(thread.card, "Approve")
    assert thread.answer.count("cannot be used in this channel") == 2 and office.ran == []


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ('[channels.COPS]\ntools = ["scael"]', "unknown tool 'scael'. Did you mean scale?"),
        ("[channels.ops]", "write the channel's id"),
        ('[agent]\nlanguage = "fr"', "no wording for 'fr'. Known: en, en-US, zh"),
        ("[agent]\nfollowups = true", "Did you mean follow_ups?"),
    ],
)
def test_a_mistake_in_these_sections_is_named(start_on_sqlite, office, policy, said):
    with pytest.raises(SetupError) as caught:
        start_on_sqlite(office.tools, policy=policy)
    assert said in str(caught.value)


@pytest.mark.parametrize("is_on", [True, False])
def test_only_the_askers_replies_need_no_mention(start_on_sqlite, office, is_on):
    bot = start_on_sqlite(office.tools, policy=f"[agent]\nfollow_ups = {str(is_on).lower()}")
    bot.slack.sends_all_messages = True
    bot.model.otherwise = lambda request: f"About {request.question}"
    thread = bot.ask("first")
    elsewhere = bot.slack.write(BYSTANDER, CHANNEL, "Lunch?")
    for who, text, ts in [
        (BYSTANDER, "CHAT", thread.ts),
        (ASKER, f"<@{BYSTANDER}> CHAT", thread.ts),
        (ASKER, "CHAT", elsewhere.ts),
        (ASKER, "CHAT", None),
        (ASKER, "second", thread.ts),
    ]:
        assert bot.run(bot.slack.say(who, CHANNEL, text, ts)).acked
        bot.settle()
    bot.ask("third", thread=thread)
    assert thread.answers == ["About first", *["About second"] * is_on, "About third"]
    assert "CHAT" not in str(bot.audit())


def test_the_manifest_asks_for_every_message_only_with_follow_ups():
    def events():
        return json.loads(sayso("manifest"))["settings"]["event_subscriptions"]["bot_events"]

    assert "message.channels" not in events()
    Path("sayso.toml").write_text("[agent]\nfollow_ups = true")
    assert {"message.channels", "message.groups", "message.mpim"} <= set(events())


def test_each_reader_gets_their_own_language_and_a_channel_the_companys(lite):
    lite.slack.users[APPROVER].locale = "zh-CN"
    lite.slack.channels[CHANNEL].members.remove(APPROVER)
    lite.model.will(SCALE, "No.")
    thread = lite.ask("scale web to 5")
    copy = lite.dm(APPROVER).card
    assert (thread.card.buttons[0], copy.buttons) == ("Approve", ["批准", "拒绝", "修改", "提问"])
    assert "等你处理" in lite.home(APPROVER).shown
    lite.click(copy, "拒绝")
    assert lite.slack.dialogs[APPROVER]["title"]["text"] == "拒绝申请"
    lite.submit({"reason": "Not now"})
    assert "原因：Not now" in copy.shown and "Reason: Not now" in thread.card.shown


def test_a_chinese_company_has_chinese_channels_and_an_english_reader_english_notes(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, policy='[agent]\nlanguage = "zh-CN"')
    bot.slack.users[SECOND_APPROVER].locale = "fr-FR"
    bot.model.will(SCALE, 401, 401, 401)
    thread = bot.ask("scale web to 5")
    bot.click(thread.card, "批准", by=BYSTANDER)
    assert bot.notes(BYSTANDER)[0].startswith("Only people in the role")
    assert "批准" in bot.home(SECOND_APPROVER).buttons
    bot.click(thread.card, "批准")
    assert "语言模型" in thread.answer and "已完成" in thread.card.shown
    assert "language model" in bot.ask("hi", dm=True).answer
    assert "语言模型" in bot.ask("你好，在吗", dm=True).answer


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "scale", "arguments": {}}',
        '```json\n[{"name": "scale"}]\n```',
        'scale(service="web", replicas=5)',
    ],
)
def test_a_call_written_as_text_is_never_the_answer_even_after_a_result(lite, text):
    lite.model.will(call("get_status", service="db"), text)
    assert "no usable answer" in lite.ask("scale").answer


def test_a_follow_up_that_comes_before_its_mention_is_stored_is_answered(start_on_sqlite):
    bot, is_free = start_on_sqlite([], policy="[agent]\nfollow_ups = true"), threading.Event()
    slack, bot.model.otherwise = bot.slack, lambda request: f"About {request.question}"
    first = slack.write(ASKER, CHANNEL, f"<@{slack.bot_user_id}> first")
    events = [
        slack.event_for(first),
        slack.event_for(slack.write(ASKER, CHANNEL, "second", first.ts), "message"),
    ]

    async def while_the_database_is_busy():
        busy = asyncio.create_task(bot.db.write(lambda tx: is_free.wait()))
        sent = [asyncio.create_task(slack.deliver(event)) for event in events]
        # It needs no database, and is taken after the other two.
        await asyncio.create_task(slack.user_changed(ASKER))
        is_free.set()
        await asyncio.gather(busy, *sent)

    bot.run(while_the_database_is_busy())
    bot.settle()
    assert Thread(slack, CHANNEL, first.ts).answers == ["About first", "About second"]
