"""Hires, adjustments, proposals, history, and files in both directions."""

import csv
import io
import re

import pytest
from openpyxl import Workbook

from hr.acme import (
    ROLES,
    add_leave,
    add_person,
    approve,
    ask,
    day,
    directory,
    noon,
    open_office,
    person_rows,
    write,
)
from sayso.packs.hr import tables

MAYA = {"employee_name": "Maya Okafor"}


@pytest.fixture
def bot(start_on_sqlite):
    return open_office(start_on_sqlite)


def table(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_hr_adds_a_hire_who_is_hidden_until_their_first_day(start):
    bot = open_office(start)
    hire = {"name": "Ida Novak", "email": "Ida@acme.example", "start_date": "2026-03-09"}
    ask(bot, "UHANA", "add_hire", **hire, department="engineering", manager="Daniel Reyes", country="DE")
    approve(bot, "UROB")
    assert "Ida Novak" in ask(bot, "UHANA", "list_joiners_and_leavers").answer
    assert "Nobody" in ask(bot, "UJOSE", "get_person", employee_name="Ida Novak").answer
    assert "already has the email" in ask(bot, "ULINA", "add_hire", **hire).answer
    bot.advance("5d")
    answer = ask(bot, "UJOSE", "get_person", employee_name="Ida Novak").record
    assert answer.startswith("Ida Novak\nEngineering\nManager: Daniel Reyes\n")


def test_hr_adjusts_a_balance_with_a_reason_and_sees_the_history(bot):
    assert "needs a reason" in ask(bot, "UHANA", "adjust_balance", **MAYA, days=2, reason=" ").answer
    ask(bot, "UHANA", "adjust_balance", **MAYA, days=2, reason="Worked the launch weekend")
    assert "10 days → 12 days" in bot.dm("UROB").card.shown
    approve(bot, "UROB")
    assert "Annual: 12 days left" in ask(bot, "UMAYA", "get_leave").answer
    ask(bot, "UHANA", "change_salary", **MAYA, salary=90000, effective_date="2026-06-01")
    approve(bot, "UROB", "ULINA")
    history = ask(bot, "UROB", "get_history", **MAYA).record
    assert "Jun 1, 2026 (ahead) | Salary 90,000 USD per year (was 84,500 USD per year)" in history
    assert "Annual balance +2 days" in history and "Reason: Worked the launch weekend" in history
    assert "Only people in the role hr" in ask(bot, "UDAN", "get_history", **MAYA).answer


def test_an_adjustment_opens_a_balance_for_someone_who_has_none(bot):
    ask(bot, "UHANA", "adjust_balance", employee_name="Daniel Reyes", days=25, reason="New year")
    approve(bot, "UROB")
    assert "Annual: 25 days left" in ask(bot, "UDAN", "get_leave").answer


def test_history_does_not_tell_someone_in_hr_of_their_own_exit(bot):
    directory(bot.db, "rob", call_id="exit").offboard("hana", day("2026-06-30"))
    for name in ("me", "Lina Park"):
        assert "No change" in ask(bot, "UHANA", "get_history", employee_name=name).answer
    assert "Last day 2026-06-30" in ask(bot, "ULINA", "get_history", employee_name="Hana Berg").answer


def test_a_manager_proposes_pay_and_learns_none(bot):
    # The same as today's, which must not be told by a refusal either.
    for salary in (84500, 91000):
        ask(bot, "UDAN", "change_salary", **MAYA, salary=salary)
    assert ["Withdraw" in card.buttons for card in bot.dm("UDAN").cards] == [True, True]
    bot.click(bot.dm("UDAN").cards[0], "Withdraw", by="UDAN")
    assert "Present salary" in bot.dm("UROB").card.shown and "84,500" in bot.dm("UROB").card.shown
    seen = len(bot.model.requests)
    approve(bot, "UROB", "ULINA")
    assert str(directory(bot.db).pay("maya")) == "91,000 USD per year"
    dm = bot.dm("UDAN")
    for text in (dm.card.shown, dm.card.text, dm.answer, bot.model.requests[seen].results[-1]):
        assert "91,000" in text or "private" in text
        assert "84,500" not in text
    assert "Present salary" not in bot.home("UDAN").shown + ask(bot, "UDAN", "list_requests").shown


def test_only_their_own_manager_may_propose(bot):
    for by in ("UCEO", "UJOSE"):
        for tool, value in (("change_salary", {"salary": 1}), ("change_job", {"title": "Lead"})):
            assert "Only people in the role hr" in ask(bot, by, tool, **MAYA, **value).answer
    assert "change_job" not in bot.model.requests[-1].tools
    assert "role hr" in ask(bot, "UDAN", "change_salary", employee_name="me", salary=1).answer
    ask(bot, "UDAN", "change_job", **MAYA, title="Senior Engineer")
    assert "change_job" in bot.model.requests[-1].tools
    approve(bot, "UHANA")
    assert directory(bot.db).person("me").title == "Senior Engineer"


def test_a_proposal_lapses_when_its_maker_is_no_longer_the_manager(bot):
    ask(bot, "UDAN", "change_job", **MAYA, title="Senior Engineer")
    directory(bot.db, "hana", call_id="move").change_job("maya", manager="ceo")
    approve(bot, "UHANA")
    assert directory(bot.db).person("me").title == "Engineer"


def test_an_operator_who_says_who_may_ask_shuts_managers_out(bot):
    bot.restart(policy=f'{ROLES}\n[tools.change_job]\nallow = "hr"')
    assert "Only people in the role hr" in ask(bot, "UDAN", "change_job", **MAYA, title="Lead").answer


def test_a_change_on_approval_shows_at_once_in_every_time_zone(acme):
    directory(acme, "hana", "2026-03-05", "east").change_job("maya", title="Lead")
    assert directory(acme, today="2026-03-04").person("me").title == "Lead"
    directory(acme, "rob", "2026-03-04", "west").change_job("maya", title="Head")
    assert {directory(acme, today=f"2026-03-0{n}").person("me").title for n in (4, 5, 6)} == {"Head"}


def test_a_new_department_is_marked(bot):
    card = ask(bot, "UHANA", "change_job", **MAYA, department="Enginering").card.shown
    assert "New department" in card and "If Engineering is meant" in card
    assert "New department" not in ask(bot, "UHANA", "change_job", **MAYA, department="sales").card.shown


def test_pay_in_another_currency_is_refused_and_only_the_argument_says_which(bot):
    dm = ask(bot, "UHANA", "change_salary", "From 1 April.", **MAYA, salary=100000, currency="£")
    assert "paid in USD" in dm.answer and dm.cards == []

    words = "Raise Maya to $100,000, she has an offer of €120,000"
    card = ask(bot, "UHANA", "change_salary", words, **MAYA, salary=100000, currency="$").card
    bot.click(card, "Edit", by="UHANA")
    assert bot.submit({"salary": 120000}, by="UHANA") == {}
    approve(bot, "UROB", "ULINA")
    assert directory(bot.db).pay("maya").amount == 120000


def test_a_long_list_comes_whole_as_a_file_that_is_safe_to_open(start):
    bot = open_office(start)
    places = {"department": "Support", "location": "Leeds"}
    write(bot.db, *(row for n in range(40) for row in person_rows(f"s{n}", f"Agent {n:02}", **places)))
    add_person(bot.db, "x", "=HYPERLINK(1)", **places)
    counted = ask(bot, "UJOSE", "list_people", count_only=True)
    assert "Support | 41" in counted.record and "Location | People\nLeeds | 41" in counted.record
    assert counted.files == {}
    dm = ask(bot, "UJOSE", "list_people", department="Support")
    assert "the first 20 of 41.\nThe whole list is in your DM" in dm.record
    names = [row["Name"] for row in table(dm.files["people.csv"])]
    assert len(names) == 41 and "'=HYPERLINK(1)" in names


def test_without_the_scope_the_asker_is_told_why_no_file_came(bot):
    bot.slack.scopes.remove("files:write")
    add_leave(bot.db, "maya", "2026-02-09", "2026-02-09")
    assert "add the scope files:write" in ask(bot, "UHANA", "leave_report").shown
    bot.slack.refusals.clear()


def test_hr_gets_last_months_leave_for_payroll(bot):
    add_leave(bot.db, "maya", "2026-02-26", "2026-03-03")
    add_leave(bot.db, "wei", "2026-02-09", "2026-02-09", "Sick", half_start=True)
    add_leave(bot.db, "jose", "2026-02-10", "2026-02-10", status="rejected")
    dm = ask(bot, "UHANA", "leave_report")
    rows = table(dm.files["leave-2026-02-01-to-2026-02-28.csv"])
    assert [(row["id"], row["type"], row["to"], row["days"]) for row in rows] == [
        ("maya", "Annual", "2026-02-28", "2"),
        ("wei", "Sick", "2026-02-09", "0.5"),
    ]


def test_a_private_file_is_not_sent_to_someone_who_has_lost_the_right(bot):
    add_leave(bot.db, "maya", "2026-02-09", "2026-02-09")
    bot.slack.fail(
        "upload", 503, times=None, when=lambda _: bot.clock.time < noon("2026-03-04").timestamp() + 3000
    )
    ask(bot, "UHANA", "leave_report")
    bot.restart(policy='[roles]\nhr = ["UROB"]', down_for="1h")
    assert bot.dm("UHANA").files == {}


LEAVE = b"Employee,Leave type,Start date,End date,Status\nMaya Okafor,Annual,2026-04-06,2026-04-07,Approved\n"


def test_hr_drops_a_file_into_a_dm_and_approves_its_import_there(start):
    bot = open_office(start)
    dm = bot.ask("", by="UHANA", dm=True, files={"export.csv": LEAVE})
    assert (
        "export.csv, as leave" in dm.card.shown and "Maya Okafor, 2026-04-06 to 2026-04-07" in dm.card.shown
    )
    assert (bot.model.requests, directory(bot.db).leave("maya")) == ([], [])
    approve(bot, "UHANA")
    assert "✅ Done: Import file" in dm.record and "1 to add" in dm.card.shown
    assert directory(bot.db).balances("maya")[0].days == 8


def test_a_dropped_workbook_that_aborts_its_reader_is_refused_and_the_bot_goes_on(bot):
    book, data = Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD5000"] = "name"
    book.save(data)
    dm = bot.ask("", by="UHANA", dm=True, files={"people.xlsx": data.getvalue()})
    assert "people.xlsx is damaged, or needs more than 1,000 MB of memory" in dm.answer
    assert "export.csv, as leave" in bot.ask("", by="UHANA", dm=True, files={"export.csv": LEAVE}).card.shown


def test_a_doubt_about_a_dropped_file_is_settled_in_the_conversation(bot):
    dm = bot.ask(
        "",
        by="UHANA",
        dm=True,
        files={"l.csv": LEAVE.replace(b"2026-04-06,2026-04-07", b"06/04/2026,07/04/2026")},
    )
    assert "--date-order" in dm.answer and dm.cards == []
    (file,) = (file.id for message in bot.slack.messages for file in message.files)
    ask(bot, "UHANA", "import_file", file=file, options="--date-order dmy")
    assert f"The id of l.csv is {file}" in bot.model.requests[-1].text
    assert "2026-04-06 to 2026-04-07" in dm.card.shown
    assert "not an option here" in ask(bot, "UHANA", "import_file", file=file, options="--prefer-file").answer
    assert "did not give me that file" in ask(bot, "UROB", "import_file", file=file).answer


def test_a_dropped_file_whose_encoding_is_a_guess_shows_a_name_to_check(bot):
    file = "id,name\nnew,Renée Dubois\n".encode("cp1252")
    dm = bot.ask("", by="UHANA", dm=True, files={"people.csv": file})
    assert 'If "Renée Dubois" is garbled' in dm.card.shown
    approve(bot, "UROB")
    assert directory(bot.db, "hana").person("new").name == "Renée Dubois"


def test_a_file_from_anyone_else_is_not_read(bot):
    assert bot.ask("Import this", by="UDAN", dm=True, files={"export.csv": LEAVE}).cards == []
    assert "files.info" not in [method for method, _ in bot.slack.requests]


def test_an_import_asks_again_if_it_would_now_do_something_else(bot):
    dm = bot.ask("", by="UHANA", dm=True, files={"export.csv": LEAVE})
    add_leave(bot.db, "maya", "2026-04-06", "2026-04-07", status="pending")
    approve(bot, "UHANA")
    assert "Things have changed" in dm.card.shown
    assert directory(bot.db).leave("maya")[0].status == "pending"


DIGEST = '[hr.digest]\nchannel = "CGENERAL"\nat = "09:00"\ntimezone = "America/New_York"'


def test_the_digest_fires_once_also_after_downtime_and_never_says_why(start):
    bot = open_office(start, policy=DIGEST, now=noon("2026-03-06"))
    add_leave(bot.db, "maya", "2026-03-05", "2026-03-06", "Sick")
    add_person(bot.db, "n", "Nia <!channel> New", hire_date="2026-03-09", title="Clerk")
    add_person(bot.db, "o", "Olaf Old", hire_date="2021-03-08")

    def posts():
        return [message.text for message in bot.slack.messages if message.channel == "CGENERAL"]

    bot.advance("119m")
    assert posts() == []
    bot.advance("2m")
    bot.restart()
    assert posts() == ["Out on 6 Mar 2026: Maya Okafor (back on 9 Mar 2026)"]
    bot.restart(down_for="99h")
    bot.restart()
    assert posts()[1:] == [
        "Nobody is out on 10 Mar 2026.\nWelcome to Nia &lt;!channel&gt; New (Clerk)\n"
        "Work anniversaries: Olaf Old (5 yr)"
    ]


def test_a_title_stays_text_in_the_digest(start_on_sqlite):
    bot = open_office(start_on_sqlite, policy=DIGEST, now=noon("2026-03-06"))
    add_person(bot.db, "n", "Nia New", hire_date="2026-03-06", title="*Boss* of <@UMAYA>")
    bot.advance("3h")
    [digest] = bot.slack.messages
    [words] = digest.blocks[0]["elements"][0]["elements"]
    assert words["text"].endswith("Welcome to Nia New (*Boss* of <@UMAYA>)") and not digest.pings


def test_no_digest_goes_to_a_channel_that_outsiders_can_read(start_on_sqlite):
    bot = open_office(start_on_sqlite, policy=DIGEST.replace("CGENERAL", "CSHARED"))
    bot.slack.add_channel("CSHARED", "partners", ["UMAYA"], shared=True)
    bot.advance("3h")
    assert bot.slack.messages == []
    assert bot.audit()[-1]["values"]["error"] == "shared_channel"


def test_a_pay_proposal_asks_again_if_the_present_pay_has_changed(bot):
    ask(bot, "UDAN", "change_salary", **MAYA, salary=90000)
    directory(bot.db, "hana", call_id="raise").change_salary("maya", 120000)
    approve(bot, "UROB", "ULINA")
    assert "Things have changed" in bot.dm("UROB").card.shown and "120,000" in bot.dm("UROB").card.shown
    assert "120,000" not in bot.dm("UDAN").shown


def test_a_dropped_roster_neither_shows_nor_clears_the_askers_own_exit(bot):
    with bot.db.writing() as tx:
        tx.conn.execute(
            tables.people.update().where(tables.people.c.id == "hana").values(end_date=day("2026-06-30"))
        )
    roster = b"Employee ID,Name,Email,Job title,Termination date\nhana,Hana Berg,hana@acme.example,CPO,\n"
    dm = bot.ask("", by="UHANA", dm=True, files={"roster.csv": roster})
    approve(bot, "UROB")
    assert "CPO" in dm.shown and not re.search("2026-06-30|30 Jun|Jun 30", dm.shown)
    assert "Hana Berg" in [person.name for person in directory(bot.db, "rob").planned()]
