"""A Monday morning, with each of Slack's limits on and the clock in our hands."""

import asyncio

import pytest

from core.office import echo, events
from sayso import Context, tool
from sayso.slack.pacing import Pacer
from sayso.testing import APPROVER, ASKER, BYSTANDER, SECOND_APPROVER, call
from sayso.testing.bot import CHANNEL

SCALE = call("scale", service="web", replicas=5)
SCALED = ("scale", "web", 5)


def crowd(bot, size, channel=None):
    bot.slack.tier_limits = True
    people = [bot.slack.add_user(f"U{n:03}", f"Person {n}", f"p{n}@example.com").id for n in range(size)]
    if channel:
        bot.slack.channels[channel].members.update(people)
    return people


def called(bot, method):
    return [arguments for name, arguments in bot.slack.requests if name == method]


@pytest.mark.parametrize("channels", [0, 10])
def test_two_hundred_people_who_ask_within_ten_seconds_are_answered_within_ninety(lite, channels):
    people, slack, began = crowd(lite, 200), lite.slack, lite.clock.now()
    rooms = [slack.add_channel(f"CROOM{n}", f"room{n}", people).id for n in range(channels)]
    ticked = asyncio.Condition()

    async def a_second_later(request):
        asked_at = lite.clock.now()
        async with ticked:
            await ticked.wait_for(lambda: lite.clock.now() >= asked_at + 1)
        return f"Answer to {request.question}"

    async def ask_for_a_second(some):
        for who in some:
            place = rooms[int(who[1:]) % channels] if rooms else slack.dm(who)
            assert (await slack.say(who, place, f"<@{slack.bot_user_id}> {who}")).acked

    async def tick():
        lite.clock.time += 1
        async with ticked:
            ticked.notify_all()

    lite.model.otherwise = a_second_later
    for second in range(10):
        lite.run(ask_for_a_second(people[20 * second :][:20]))
        lite.until(lambda second=second: len(lite.model.requests) == 20 * (second + 1))
        lite.run(tick())
    lite.settle()
    answers = [message.shown for message in slack.messages if message.user == slack.bot_user_id]
    assert sorted(answers) == [f"Answer to {who}" for who in people]
    assert lite.clock.now() - began < 90


@pytest.mark.parametrize(("size", "entry"), [(200, "U{:03}"), (60, "p{}@example.com")])
def test_a_large_role_gets_a_card_and_its_last_member_can_approve(start_on_sqlite, office, size, entry):
    bot = start_on_sqlite(
        office.tools, settings={"SAYSO_APPROVERS": ",".join(map(entry.format, range(size)))}
    )
    people = crowd(bot, size, CHANNEL)
    bot.model.will(SCALE, "Done.")
    card = bot.ask("scale web to 5").card
    bot.advance("10m")
    bot.click(card, "Approve", by=people[-1])
    assert office.ran == [SCALED]


def test_a_workspace_too_large_to_list_still_gets_its_card(start_on_sqlite, office):
    bot = start_on_sqlite(
        office.tools, settings={"SAYSO_APPROVERS": ",".join(f"U{n:03}" for n in range(200))}
    )
    crowd(bot, 11_500, CHANNEL)
    bot.model.will(SCALE, "Done.")
    bot.click(bot.ask("scale web to 5").card, "Approve", by="U199")
    assert (office.ran, len(called(bot, "users.list"))) == ([SCALED], 11)


def test_the_last_of_twenty_five_groups_can_use_its_tool(start_on_sqlite, office):
    roles = "".join(f'team{n} = ["STEAM{n}"]\n' for n in range(25))
    bot = start_on_sqlite(office.tools, policy=f'[roles]\n{roles}[tools.get_status]\nallow = "team24"')
    bot.slack.groups.update({f"STEAM{n}": [ASKER if n == 24 else BYSTANDER] for n in range(25)})
    bot.slack.tier_limits = True
    bot.model.will(call("get_status", service="db"), echo)
    assert "replicas" in bot.ask("is db up").answer


def test_a_group_that_the_list_cuts_short_is_asked_for_whole(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, policy='[roles]\nall = ["SALL"]\n[tools.get_status]\nallow = "all"')
    bot.slack.groups["SALL"] = [*(f"U{n}" for n in range(600)), ASKER]
    bot.model.will(call("get_status", service="db"), echo)
    assert "replicas" in bot.ask("is db up").answer


def test_cards_with_forty_copies_are_redrawn_within_the_limit_and_the_clicked_one_first(
    start_on_sqlite, office
):
    bot = start_on_sqlite(office.tools, settings={"SAYSO_APPROVERS": "SALL"})
    people = bot.slack.groups["SALL"] = crowd(bot, 40)
    bot.model.will([call("publish", text=str(number)) for number in range(3)], "Published.")
    bot.ask("publish three")
    clicker = people[-1]
    for card in bot.dm(clicker).cards:
        bot.click(card, "Approve", by=clicker, wait=False)
        bot.run(bot.app.drain())
        assert card.shown.startswith("✅")
        bot.clock.time += 2
    assert {update["channel"] for update in called(bot, "chat.update")[:2]} == {
        bot.slack.dm(clicker),
        CHANNEL,
    }
    for _ in range(4):
        bot.advance("30s")
    assert [card.shown[0] for who in people for card in bot.dm(who).cards] == ["✅"] * 120
    assert bot.slack.throttled.total() < 40


def test_forty_managers_who_are_waited_for_use_a_fraction_of_the_allowance(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, policy='[tools.publish]\napprovers = "requester"')
    bot.model.otherwise = lambda request: call("publish", text="x")
    for who in crowd(bot, 40):
        bot.ask("publish", by=who, dm=True)
    bot.slack.requests.clear()
    for _ in range(9):
        bot.advance("20s")
    assert len(bot.slack.requests) <= 3 * 20


def throttle(bot, user):
    """Slack refuses to say who this is, until the list that is returned is emptied."""
    lasting = [True]
    bot.clock.time += 60
    bot.slack.fail("users.info", 429, times=None, when=lambda args: bool(lasting) and args["user"] == user)
    return lasting


def test_an_approval_during_a_throttle_is_stored_and_outlives_a_restart(bot, office):
    bot.model.will(SCALE, "Done.")
    card = bot.ask("scale web to 5").card
    lasting = throttle(bot, APPROVER)
    bot.click(card, "Approve", wait=False)
    bot.run(bot.app.drain())
    assert "Your click is saved" in bot.notes(APPROVER)[0]
    assert office.ran == []
    lasting.clear()
    bot.restart()
    assert (office.ran, len(events(bot, "voted"))) == ([SCALED], 1)


def test_an_approval_does_not_overtake_a_rejection_that_is_stored(lite, office):
    lite.model.will(SCALE, "No.")
    card = lite.ask("scale web to 5").card
    lite.clock.time += 60
    lite.slack.fail(
        "users.info", 500, times=None, when=lambda args: lite.clock.now() < ends and args["user"] == APPROVER
    )
    ends = lite.clock.now() + 60
    lite.click(card, "Reject")
    lite.submit({"reason": "Not today"})
    lite.click(card, "Approve", by=SECOND_APPROVER)
    lite.advance("2m")
    assert office.ran == []
    assert "Reason: Not today" in card.shown and "already been rejected" in lite.notes(SECOND_APPROVER)[-1]


def test_an_edit_during_a_throttle_keeps_its_dialog_open(lite):
    lite.model.will(SCALE)
    lite.click(lite.ask("scale web to 5").card, "Edit")
    throttle(lite, APPROVER)
    assert "try again" in lite.submit({"replicas": "6"})["service"]


def test_a_throttled_list_of_groups_delays_a_request_and_takes_no_tool_away(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, policy='[roles]\nops = ["SOPS"]\n[tools.get_status]\nallow = "ops"')
    bot.slack.groups["SOPS"] = [ASKER]
    bot.slack.fail("usergroups.list", 429)
    bot.model.will(call("get_status", service="db"), echo)
    assert "replicas" in bot.ask("is db up").answer


def test_a_role_is_whole_each_time_in_a_workspace_of_several_pages(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, settings={"SAYSO_APPROVERS": ",".join(f"U{n:03}" for n in range(60))})
    crowd(bot, 6_500, CHANNEL)
    bot.model.will(SCALE)
    card = bot.ask("scale web to 5").card
    for _ in range(4):
        bot.advance("40s")
    assert "and 45 more" in card.shown


@pytest.mark.parametrize(
    ("event", "method"),
    [
        ({"type": "member_left_channel", "user": APPROVER, "channel": CHANNEL}, "conversations.members"),
        ({"type": "member_joined_channel", "user": APPROVER, "channel": CHANNEL}, "conversations.members"),
        ({"type": "subteam_updated", "subteam": {"id": "SOPS"}}, "usergroups.list"),
        (
            {"type": "team_join", "user": {"id": "UNEW", "profile": {"email": "new@example.com"}}},
            "users.lookupByEmail",
        ),
    ],
)
def test_each_change_event_has_its_facts_looked_up_again(start_on_sqlite, office, event, method):
    bot = start_on_sqlite(office.tools, settings={"SAYSO_APPROVERS": "SOPS,new@example.com"})
    bot.slack.groups["SOPS"] = [APPROVER]
    bot.model.will(SCALE, call("publish", text="x"))
    bot.ask("scale web to 5")
    assert bot.run(bot.slack.deliver(event)).acked
    bot.ask("publish")
    assert len(called(bot, method)) == 2


def test_a_request_outlasts_any_throttle_of_its_look_ups(lite):
    lasting = throttle(lite, ASKER)
    lite.model.will("Hello.")
    thread = lite.ask("hi", wait=False)
    for _ in range(30):
        lite.clock.time += 60
        lite.run(lite.app.drain())
    lasting.clear()
    lite.advance("1m")
    assert thread.answers == ["Hello."]


def test_retry_after_holds_for_every_caller_of_that_method_and_no_other(lite):
    pacer = Pacer(lite.clock)
    pacer.refused("chat.update", "C1", 30)
    pacer.refused("chat.postMessage", "C1", 5)
    assert pacer.delay("chat.update", "C2", can_wait=False) == 30
    assert pacer.delay("chat.update", "C3", can_wait=False) == pytest.approx(31.2)
    assert [pacer.delay("chat.postMessage", channel, can_wait=False) for channel in ("C1", "C2")] == [5, 0]
    assert pacer.delay("users.info", None, can_wait=False) == 0


def test_one_look_at_a_channel_serves_for_fifteen_seconds_and_no_longer(lite):
    lite.model.otherwise = lambda request: "For our eyes."
    thread = lite.ask("one")
    lite.ask("two", thread=thread)
    assert len(called(lite, "conversations.info")) == 1
    lite.model.will(lambda request: setattr(lite.slack.channels[CHANNEL], "shared", True) or "Later.")
    lite.clock.time += 15
    lite.ask("three", thread=thread)
    assert lite.dm(ASKER).answers == ["Later."]


def test_an_events_own_flag_ends_that_at_once(lite):
    lite.model.will(SCALE, "Hello.", "Done.")
    card = lite.ask("scale web to 5").card
    lite.slack.channels[CHANNEL].shared = True
    lite.ask("hi", by=BYSTANDER)
    lite.click(card, "Approve")
    assert lite.dm(ASKER).answers == ["Done."]


def test_a_change_event_ends_a_right_at_once(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, settings={"SAYSO_APPROVERS": "SOPS"})
    bot.slack.groups["SOPS"] = [APPROVER, SECOND_APPROVER, *crowd(bot, 30, CHANNEL)]
    bot.model.will(SCALE)
    card = bot.ask("scale web to 5").card
    bot.slack.groups["SOPS"].remove(APPROVER)
    bot.slack.users["U007"].guest = True
    assert bot.run(bot.slack.group_changed("SOPS")).acked and bot.run(bot.slack.user_changed("U007")).acked
    for who in (APPROVER, "U007"):
        bot.click(card, "Approve", by=who)
    assert (office.ran, len(events(bot, "click_refused"))) == ([], 2)


@pytest.mark.parametrize("code", ["org_login_required", "team_added_to_org"])
def test_a_move_to_enterprise_grid_is_waited_out(lite, code):
    lite.slack.fail("chat.postMessage", code, times=3)
    lite.model.will("Hello.")
    assert lite.ask("hi").answers == ["Hello."]


@pytest.mark.parametrize("is_down", [False, True])
def test_a_clock_that_steps_back_delays_no_lane(lite, is_down):
    lite.model.otherwise = lambda request: request.question
    lite.slack.fail("chat.postMessage", 500)
    thread = lite.ask("0", wait=False)
    for number in range(1, 7):
        lite.ask(str(number), thread=thread, wait=False)
    lite.run(lite.app.drain())
    assert thread.answers == []
    if is_down:
        lite.stop()
    lite.clock.time = stepped_to = lite.clock.time - 3600
    if is_down:
        lite.start()
    lite.settle()
    assert thread.answers == list("0123456")
    assert lite.clock.now() - stepped_to < 10


def test_a_tool_can_find_a_channel_within_the_page_size_that_slack_allows(start_on_sqlite):
    @tool(risk="read")
    async def where(ctx: Context) -> str:
        """Where."""
        return await ctx.find_channel("general")

    bot = start_on_sqlite([where])
    bot.model.will(call("where"), echo)
    assert bot.ask("where").answer == "#general"
