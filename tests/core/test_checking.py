"""An answer states no date, amount, email or name that its run does not hold."""

from datetime import date

import pytest

from sayso import ToolError, tool
from sayso.agent import relative_dates
from sayso.agent.checking import Sources
from sayso.testing import call

# All fictional.
SOURCES = Sources(
    """Sofia Marino (id E7) is Head of Design in Design, based in New York, email sofia@example.com,
and started on 2023-04-11 (2 years and 10 months of service). Her manager is 张伟, who started on 2019-09-02.
José Müller is paid 84,500 GBP per year. Annual: 14.5 days left. Sick: 10 days left.
Oliver Grant: 2026-03-09 to 2026-03-15, back on 2026-03-16. Atlas: status On track.
Today is Monday 2026-03-02. The asker is Maya Okafor (<@UMAYA>)."""
)


@pytest.mark.parametrize(
    "answer",
    [
        *(
            "She started on 11 April 2023.",
            "April 11th, 2023",
            "2023年4月11日入职。",
            "On 11/04/2023.",
            "In Apr 2023.",
        ),
        *(
            "She joined in 2023, on the 11th of April.",
            "Oliver is away 9-15 March.",
            "He is out on March 10.",
        ),
        *("That is £84,500 a year.", "84.5k", "年薪8.45万英镑", "You have 14.5 days, and 24.5 days in all."),
        *(
            "Nearly three years.",
            "她已经工作了两年十个月。",
            "He is away for 7 days.",
            "1. Sofia\n2. Oliver\nThat is 2.",
            "2.9 years, since 11-Apr-2023.",
            "Ask Human Resources at 10 UTC. 状态：高危。",
            "fıve days in Aprıl",
        ),
        *(
            "Write to **Sofia@Example.com**.",
            "Her manager is Zhang Wei.",
            "Wei Zhang manages her.",
            "Jose Muller is here.",
        ),
        *(
            "**Start Date:** 2023-04-11\n**Project Status:** On Track",
            "Good Morning! You may ask me anything.",
        ),
        *(
            "她的经理是张伟。",
            "他是高级工程师，周一回来。",
            "Thanks, <@UMAYA>! Is Sofia's manager who you meant?",
        ),
    ],
)
def test_a_true_answer_is_not_doubted_however_it_is_spelled(answer):
    assert SOURCES.doubts(answer) == []


@pytest.mark.parametrize(
    ("answer", "kind", "text"),
    [
        ("She started on 12 April 2023.", "date", "12 April 2023"),
        ("She joined in 2015.", "date", "2015"),
        ("她于2021年5月入职。", "date", "2021年5月"),
        ("It is due 2026-06-30.", "date", "2026-06-30"),
        ("She has been here for five years.", "amount", "five years"),
        ("He earns $95,000.", "amount", "$95,000"),
        ("你还有 20 天年假。", "amount", "20 天"),
        ("Write to sofia.marino@example.com.", "email", "sofia.marino@example.com"),
        ("Atlas is owned by John Smith.", "name", "John Smith"),
        ("- **Sofia Grant**: Designer", "name", "Sofia Grant"),
        ("The owner of Atlas is Kevin.", "name", "Kevin"),
        ("Sarah started last week.", "name", "Sarah"),
        ("Atlas 的负责人是李明。", "name", "李明"),
        ("Write to fia@example.com.", "email", "fia@example.com"),
        ("Will Smith is on it.", "name", "Will Smith"),
        ("The owner is Lawrence.", "name", "Lawrence"),
        ("Her team includes Oliver and Priya.", "name", "Priya"),
        ("She has 40 direct reports.", "amount", "40 direct reports"),
        ("You have twenty-two days left.", "amount", "twenty-two days"),
        ("She started in October", "date", "October"),
        ("Ask <@UNOBODY>.", "name", "<@UNOBODY>"),
    ],
)
def test_what_has_no_source_is_doubted(answer, kind, text):
    assert [(doubt.kind, doubt.text) for doubt in SOURCES.doubts(answer)] == [(kind, text)]


@pytest.fixture
def checked(start_on_sqlite):
    @tool(risk="read")
    def look(name: str) -> str:
        """Look someone up."""
        if name != "Pat":
            raise ToolError(f'Nobody is called "{name}".')
        return "Pat Doe started on 2023-04-11."

    return start_on_sqlite([look], settings={"SAYSO_CHECK_ANSWERS": "true"})


def test_a_true_answer_costs_no_further_call_and_gets_no_caveat(checked):
    checked.model.will(call("look", name="Pat"), "Pat Doe started on 11 April 2023.")
    assert checked.ask("when did Pat start?").answers == ["Pat Doe started on 11 April 2023."]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_model_is_told_what_has_no_source_and_may_look_it_up(checked, api):
    checked.restart(settings={"SAYSO_MODEL_API": api})
    checked.model.will("In 2015.", call("look", name="Pat"), "In 2023.")
    assert checked.ask("when did Pat start?").answers == ["In 2023."]
    retry = checked.model.requests[1]
    assert "no source, so do not state them: 2015" in retry.text and retry.question == "when did Pat start?"


def test_a_second_invention_is_replaced_by_plain_words_and_the_true_part_stays(checked):
    invented = "Pat Doe started on 2023-04-11. Their manager is John Smith."
    checked.model.will(call("look", name="Pat"), invented, invented)
    assert checked.ask("Pat's start and manager?").answers == [
        "Pat Doe started on 2023-04-11.\n\nI could not find that person's name."
    ]


def test_an_error_that_quotes_an_invented_name_is_no_source_for_it(checked):
    checked.model.will(call("look", name="John Smith"), *["Atlas 的负责人是 John Smith。"] * 2)
    assert checked.ask("谁负责 Atlas 这个项目？").answers == ["我没有找到这个人的姓名。"]


@pytest.mark.parametrize(
    "claim",
    [
        "I've sent this to HR.",
        "I have just booked it.",
        "I cancelled that day.",
        "Your sick leave has been logged.",
        "我已经通知了你的经理。",
        "已帮您提交申请。",
    ],
)
def test_a_change_that_no_tool_made_is_never_reported_as_made(checked, claim):
    checked.model.will(*[f"Get well soon! {claim}"] * 2)
    assert checked.ask("fever, staying home").answers == [
        "Get well soon!\n\nI have not sent or changed anything for this message."
    ]


@pytest.mark.parametrize(
    ("answer", "reports", "is_doubted"),
    [
        ("I have not sent it.", "", False),
        ("他已经提交了申请。", "", False),
        ("已为您查询到年假申请记录。", "", False),
        ("Once your claim has been submitted, it is paid.", "", False),
        ("Yes, your leave has been booked.", "Annual: approved", False),
        ("Your request has been submitted.", "Request leave: waiting for approval", False),
        ("I've booked your leave.", "No leave is booked this year or later.", True),
        ("I've sent this on.", "Pat is absent.", True),
    ],
)
def test_talk_of_a_change_is_doubted_only_if_nothing_reports_one(answer, reports, is_doubted):
    assert bool(Sources("", reports=reports).doubts(answer)) == is_doubted


def test_a_change_that_was_made_may_be_reported_then_and_later(start_on_sqlite):
    @tool(risk="low")
    def page() -> str:
        """Page whoever is on call."""
        return "OK"

    bot = start_on_sqlite([page], settings={"SAYSO_CHECK_ANSWERS": "true"})
    bot.model.will(call("page"), "I've sent the page.", "Yes, I sent it.")
    thread = bot.ask("page them")
    bot.ask("did that go out?", thread=thread)
    assert thread.answers == ["I've sent the page.", "Yes, I sent it."]


def test_the_test_kit_leaves_scripted_answers_alone(lite):
    lite.model.will("John Smith, in 2015.")
    assert lite.ask("who?").answer == "John Smith, in 2015."


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("tomorrow, or 后天, 大后天", ["2026-12-31", "2027-01-01", "2027-01-02"]),
        ("on monday", ["2027-01-04"]),
        ("I was sick on monday", ["2027-01-04, or 2026-12-28 if the past is meant"]),
        ("this monday", ["2026-12-28"]),
        ("next Thursday to Friday", ["from 2027-01-07 to 2027-01-08"]),
        ("next Friday to Monday", ["from 2027-01-08 to 2027-01-11"]),
        ("friday next week, 下周三, 上上周五", ["2027-01-08", "2027-01-06", "2026-12-18"]),
        ("out last week; book Friday off", ["from 2026-12-21 to 2026-12-27", "2027-01-01"]),
        ("下个月", ["from 2027-01-01 to 2027-01-31"]),
        ("last month", ["from 2026-11-01 to 2026-11-30"]),
        ("in two weeks", ["2027-01-13"]),
        ("一周一次, frıday, the last friday of march", []),
        ("money for the wedding this time", []),
    ],
)
def test_relative_dates_are_worked_out_by_code(text, days):
    assert [note.partition(" is ")[2][:-1] for note in relative_dates.notes(text, date(2026, 12, 30))] == days


def test_a_change_is_reported_even_if_the_sentence_about_it_is_taken_out(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, settings={"SAYSO_CHECK_ANSWERS": "true"})
    bot.model.will(call("bookmark", url="u"), "Saved on 3 May 2027.", "Saved on 3 May 2027.")
    answer = bot.ask("bookmark it").answer
    assert "Bookmark" in answer and answer.endswith("I could not find that date.") and "2027" not in answer


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "unheard_of", "arguments": {"name": "x"}}',
        "<function=scale><parameter=service>web</parameter></function>",
        '[TOOL_CALLS]scale[ARGS]{"service":"web"}',
        'scale{"service":"web"}',
        'Sure, here it is: scale {\n  "service": "web" } Anything else?',
    ],
)
def test_a_call_written_as_text_is_never_posted(start_on_sqlite, office, text):
    bot = start_on_sqlite(office.tools)
    bot.model.will(text)
    assert "usable answer" in bot.ask("scale it").answer
