"""From Slack to BambooHR's stand-in and back, through the real bot."""

from hr.acme import TODAY, TOOLS, approve, ask, directory, noon
from hr.sync.bamboo import KEY, Bamboo


def open_office(start, bamboo):
    policy = f"""
        [roles]
        hr = ["UHANA"]
        [hr.source]
        kind = "bamboohr"
        url = "{bamboo.url}"
        key = "{KEY}"
        every = "1h"
        write_back = true
    """
    bot = start(TOOLS.all(), policy=policy, now=noon(TODAY))
    for each in bamboo.employees[:3]:
        bot.slack.add_user(f"U{each['firstName'].upper()}", each["firstName"], each["workEmail"])
    bot.model.otherwise = lambda request: "\n".join(request.results) or "Nothing to add."
    bot.settle()
    return bot


def book(bot, day, **more):
    ask(bot, "UMAYA", "request_leave", start_date=day, **more)
    approve(bot, "UDANIEL")


def test_leave_goes_there_once_and_comes_back_as_the_same_leave(start_on_sqlite):
    with Bamboo() as bamboo:
        bamboo.add_leave(3, {"2026-03-05": 8})
        bot = open_office(start_on_sqlite, bamboo)
        book(bot, "2026-03-09")
        book(bot, "2026-03-11", half="afternoon")
        book(bot, "2026-03-12")
        ask(bot, "UMAYA", "cancel_leave", start_date="2026-03-12")
        ask(bot, "UMAYA", "cancel_leave", start_date="2026-03-05")
        bamboo.fail("request", 403, reason="That week is closed")
        book(bot, "2026-03-16")
        assert "That week is closed" in bot.dm("UMAYA").shown
        assert "That week is closed" in bot.dm("UHANA").shown

        bot.advance("1h")
        assert len(bamboo.calls("whos_out")) == 2
        assert [(each["dates"], each["status"]["status"]) for each in bamboo.requests] == [
            ({"2026-03-05": 8}, "canceled"),
            ({"2026-03-09": 8}, "approved"),
            ({"2026-03-11": 4}, "approved"),
            ({"2026-03-12": 8}, "canceled"),
        ]
        maya = directory(bot.db, "3")
        assert [(each.start.day, each.days) for each in maya.leave("3")] == [(9, 1), (11, 0.5), (16, 1)]
        assert {each.type: each.days for each in maya.balances("3")} == {"Vacation": 10, "Sick": 5}
        assert "failed" not in ask(bot, "UHANA", "list_syncs").answer
