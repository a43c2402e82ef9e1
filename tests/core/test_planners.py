"""The planners `guided` and `none`."""

import json
from pathlib import Path

import pytest

from hr.acme import ask, noon, open_office
from sayso import tool
from sayso.packs.handbook import importing
from sayso.testing import ASKER
from sayso.toolkit.schema import walk

BOOK = """# Handbook

## Annual leave

You get 25 days of annual leave a year. The policy is to ask two weeks ahead.

## Bereavement leave

You get five paid days when a close relative dies.

## Leaving us

Your notice period is one month.
"""


def under(start, planner, **settings):
    return lambda tools, **options: start(tools, settings={"SAYSO_PLANNER": planner, **settings}, **options)


@pytest.fixture
def guided(start_on_sqlite):
    bot = open_office(under(start_on_sqlite, "guided"))
    bot.model.otherwise = None
    return bot


@pytest.fixture
def alone(start_on_sqlite):
    """With no model set at all, on a Wednesday."""
    bot = open_office(under(start_on_sqlite, "", OPENAI_BASE_URL=""), now=noon("2026-12-30"))
    Path("book.md").write_text(BOOK, encoding="utf-8")
    importing.load(bot.db, Path("book.md"))
    return bot


def picks(name, **arguments):
    return json.dumps({"call": {"tool": name, **arguments}})


def schema_of(request):
    return request.response_format.get("json_schema", request.response_format)["schema"]


def options(request):
    offered = (option["properties"] for option in schema_of(request)["properties"]["call"]["anyOf"])
    return {option["tool"]["enum"][0]: option for option in offered}


def first_form(bot, thread, by="UMAYA"):
    bot.click(thread.messages[-1], thread.messages[-1].buttons[0], by=by)
    return bot.dialog(by)


def changes(bot):
    tools = {one.name for one in bot.app.toolbox.all() if one.risk != "read"}
    return [row for row in bot.audit() if row["tool"] in tools]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_one_reply_under_a_closed_schema_picks_the_call_and_the_record_is_the_answer(start_on_sqlite, api):
    bot = open_office(under(start_on_sqlite, "guided", SAYSO_MODEL_API=api))
    bot.model.will("He is the king of Spain. " + picks("get_person", employee_name="Grace Hall"))
    shown = bot.ask("whats joses email", by="UMAYA").shown
    assert "jose@acme.example" in shown and "Spain" not in shown
    (request,) = bot.model.requests
    assert not request.tools and {"get_person", "none"} <= options(request).keys()
    for node in walk(schema_of(request)):
        if node.get("type") == "object":
            assert node["additionalProperties"] is False and node["required"] == list(node["properties"])


def test_the_model_chooses_only_among_the_people_whom_the_message_names(guided):
    guided.model.will(picks("change_job", employee_name="Grace Hall", manager="Lina Park"))
    thread = guided.ask("so Jose should really sit under Lina going forward", by="UHANA", dm=True)
    asked = options(guided.model.requests[0])["change_job"]["employee_name"]
    assert asked["anyOf"][1]["enum"] == ["José Müller", "Lina Park"]
    assert "Nothing has been asked for yet" in thread.answer and not changes(guided)


@pytest.mark.parametrize(
    "reply", [picks("none"), picks("offboard"), "Sure! It is 42.", '{"call": 7}', "[]", ""]
)
def test_none_of_these_or_a_reply_that_ignores_the_schema_runs_nothing(guided, reply):
    guided.model.will(reply)
    thread = guided.ask("gimme 16 March off", by="UMAYA")
    assert thread.answer.startswith("Ask me in a sentence") and "42" not in thread.shown
    assert not changes(guided)


def test_follow_ups_go_on_from_the_last_request(guided):
    guided.model.will(picks("get_person"))
    dm = guided.ask("who is Lina?", by="UMAYA", dm=True)
    assert "Manager: Hana Berg" in guided.ask("and her manager?", by="UMAYA", dm=True).record
    guided.ask("book 17 March off", by="UMAYA", dm=True)
    guided.ask("make it Thursday", by="UMAYA", dm=True)
    assert "Mar 19" in dm.card.shown


def test_a_guess_at_whom_or_how_much_gets_the_form(guided):
    guided.model.otherwise = lambda request: picks("change_salary")

    def buttons(text):
        return guided.ask(text, by="UHANA", dm=True).messages[-1].buttons

    assert "Withdraw" in buttons("set Maya's salary to 91000")
    for text, label in {
        "what about Bob?": "Robert J Smith",
        "change Maya's salary from 80000 to 90000": "Maya Okafor",
        "raise Maya's salary 5000": "Maya Okafor",
        "set Maya's salary to 8000 a month": "Maya Okafor",
        "set the salary of Maya's manager to 99000": "Daniel Reyes",
    }.items():
        assert buttons(text)[0].startswith(f"Change salary: {label}"), text


def test_whoever_reports_an_exit_is_not_the_one_who_leaves(guided):
    guided.model.will(picks("offboard", employee_name=None))
    answer = guided.ask("Maya says Bob is leaving on 20 March", by="UHANA", dm=True)
    assert "Nothing has been asked for yet" in answer.shown


def test_a_change_that_would_need_no_card_is_confirmed_first(start_on_sqlite, office):
    bot = under(start_on_sqlite, "guided")(office.tools)
    bot.model.will(picks("bookmark", url="example.com/a"))
    thread = bot.ask("save the link example.com/a")
    assert office.ran == [] and "example.com/a" in thread.card.shown
    bot.click(thread.card, "Confirm", by=ASKER)
    assert office.ran == [("bookmark", "example.com/a")] and len(bot.model.requests) == 1


@pytest.mark.parametrize(("text", "is_copied"), [("we close at noon", True), ("Closed all week!", False)])
def test_text_that_the_model_made_up_goes_to_a_form(start_on_sqlite, office, text, is_copied):
    bot = under(start_on_sqlite, "guided")(office.tools)
    bot.model.will(picks("publish", text=text))
    thread = bot.ask("publish that we close at noon")
    assert len(thread.cards) == is_copied
    if not is_copied:
        assert first_form(bot, thread, ASKER).values == {"text": None}


def test_a_hundred_tools_stay_within_the_prompt(start_on_sqlite):
    def numbered(number):
        def check() -> str:
            return f"Check {number} passed"

        check.__name__, check.__doc__ = f"check_{number}", "Run a check. " + "It is thorough. " * 50
        return tool(risk="read", examples=["is the boiler warm"] if number == 99 else [])(check)

    bot = under(start_on_sqlite, "guided")(map(numbered, range(100)))
    bot.model.will(picks("check_99"))
    assert "Check 99 passed" in bot.ask("how warm is our boiler?").answer
    # About 2,500 tokens, where Ollama's default window is 4,096.
    assert len(json.dumps(bot.model.requests[0].body)) < 10_000


def test_with_no_model_a_clear_look_up_runs(alone):
    for text, says in {
        "what is Hana's email address?": "hana@acme.example",
        "who reports to my manager": "José Müller",
        "how is atlas going": "On track",
        "help": "/sayso",
        "What is my notice period?": "one month",
        "What is the policy on bereavement leave?": "five paid days",
    }.items():
        assert says in alone.ask(text, by="UMAYA").shown, text
    assert alone.model.requests == []


def test_with_no_model_a_change_gets_its_form_filled_in_and_is_never_asked_for(alone):
    for text, expected in {
        "I'm sick today": ("2026-12-30", None, "sick"),
        "thu + fri off next wk": ("2027-01-07", "2027-01-08", "vacation"),
        "book 3 days starting tue 19 jan": ("2027-01-19", "2027-01-21", "vacation"),
        "Book 10 to 14 August off": ("2027-08-10", "2027-08-14", "vacation"),
        "我下周一请假": ("2027-01-04", None, "vacation"),
    }.items():
        values = first_form(alone, alone.ask(text, by="UMAYA")).values
        assert (values["start_date"], values["end_date"], values["leave_type"]) == expected, text
    assert not changes(alone)
    assert alone.submit(by="UMAYA") == {}
    assert "Jan 4" in alone.dm("UDAN").card.shown


def test_with_no_model_chinese_is_answered_in_chinese(alone):
    assert alone.ask("我下周一请假", by="UMAYA").answer.startswith("请打开表单")


def test_a_request_for_a_tool_that_is_not_offered_is_not_taken_for_another(alone):
    thread = alone.ask("offboard Lina on 29 January", by="UMAYA")
    assert "not offered to you" in thread.answer and not thread.messages[-1].buttons


def test_with_no_model_a_companys_tools_are_found_by_their_examples(start_on_sqlite, office):
    bot = under(start_on_sqlite, "none")(office.tools)
    assert "2" in bot.ask("is web up?").answer
    assert first_form(bot, bot.ask("refund a customer 20"), ASKER).values == {"amount": "20"}
    assert office.ran == [("get_status", "web")]


@pytest.mark.parametrize("planner", ["native", "guided"])
def test_when_the_model_is_down_it_says_so_and_goes_on_without(start_on_sqlite, planner):
    bot = open_office(under(start_on_sqlite, planner))
    bot.model.otherwise = lambda request: 503
    shown = bot.ask("got Hana's email handy?", by="UMAYA").shown
    assert "I can't reach the language model" in shown and "hana@acme.example" in shown
    thread = bot.ask("the boiler man comes, so book me a day off on 16 March", by="UMAYA")
    assert first_form(bot, thread).values["start_date"] == "2026-03-16"
    assert not changes(bot)


def test_asking_whether_the_manager_has_approved_gets_the_request_and_not_the_manager(start_on_sqlite):
    bot = open_office(start_on_sqlite)
    ask(bot, "UMAYA", "request_leave", start_date="2026-04-13")
    bot.restart(settings={"SAYSO_PLANNER": "none"})
    assert "Not approved yet" in bot.ask("Has my manager approved it yet?", by="UMAYA", dm=True).record
