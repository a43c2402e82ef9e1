"""Every way to change pay, a manager or an exit has the guard of the plain tool.

Hana asks, and it is about Rob, who is in HR himself. Lina and Zeng are the rest of HR.
"""

from dataclasses import dataclass
from pathlib import Path

import pytest

from hr.acme import PEOPLE, TOOLS, approve, ask, directory, open_office
from sayso.packs.hr import importing
from sayso.testing import call

ROB = {"employee_name": "rob"}
SOURCE = '[hr.source]\nkind = "file"\npeople = "people.csv"\n'


@dataclass
class Kind:
    tool: str
    arguments: dict
    draft: dict
    """Other arguments, which an edit turns into those."""
    column: str
    cell: str
    shown: str
    quorum: int

    @property
    def file(self):
        return f"id,name,{self.column}\nrob,Robert J Smith,{self.cell}\n"

    def is_in(self, text):
        """A tool's card has the reader's dates, and an import's report has ISO dates."""
        return self.shown in text.replace("Sep 30, 2026", "2026-09-30")

    def is_in_force(self, bot):
        records = directory(bot.db, "hana")
        exits = {str(person.end_date) for person in records.planned()}
        return self.shown in f"{records.pay('rob')} {records.person('rob').manager} {exits}"


KINDS = {
    "pay": Kind("change_salary", {"salary": 900000}, {"salary": 1}, "salary", "900000", "900,000", 2),
    "manager": Kind(
        "change_job", {"manager": "exit"}, {"manager": "ceo"}, "manager id", "exit", "Evan Stone", 1
    ),
    "exit": Kind(
        "offboard",
        {"last_day": "2026-09-30"},
        {"last_day": "2026-08-31"},
        "termination date",
        "2026-09-30",
        "2026-09-30",
        2,
    ),
}


def by_tool(bot, kind):
    ask(bot, "UHANA", kind.tool, **ROB, **kind.arguments)


def by_edit(bot, kind):
    bot.click(ask(bot, "UHANA", kind.tool, **ROB, **kind.draft).card, "Edit", by="UHANA")
    assert bot.submit(kind.arguments, by="UHANA") == {}


def by_batch(bot, kind):
    bot.restart(policy=f"{ROLES}\n[tools.{kind.tool}]\nbatch = true")
    bot.model.will(
        [call(kind.tool, **ROB, **kind.arguments), call(kind.tool, employee_name="maya", **kind.draft)]
    )
    bot.ask("Both.", by="UHANA", dm=True)


def by_dropped_file(bot, kind):
    bot.ask("", by="UHANA", dm=True, files={"people.csv": kind.file.encode()})


def by_asking_for_a_sync(bot, kind):
    Path("people.csv").write_text(kind.file)
    bot.restart(policy=f"{ROLES}\n{SOURCE}")
    ask(bot, "UHANA", "sync_hr_system")


def by_scheduled_sync(bot, kind):
    Path("people.csv").write_text(kind.file)
    bot.restart(policy=f'{ROLES}\n{SOURCE}every = "1h"\nmax_share = 1.0')


def by_delegate(bot, kind):
    """Lina leaves her vote to Rob himself."""
    bot.restart(policy=f"{ROLES}\n[tools.{kind.tool}]\ndelegate_outside_role = true")
    bot.click(
        ask(bot, "ULINA", "delegate_approvals", to="rob", until="2026-03-20").card, "Confirm", by="ULINA"
    )
    by_tool(bot, kind)


WAYS = {
    by_tool: None,
    by_edit: None,
    by_batch: None,
    by_delegate: None,
    by_dropped_file: "import_file",
    by_asking_for_a_sync: "sync_hr_system",
    by_scheduled_sync: None,
}
ROLES = '[roles]\nhr = ["UHANA", "UROB", "ULINA", "UZENG"]'


@pytest.fixture
def bot(start_on_sqlite):
    bot = open_office(start_on_sqlite)
    with bot.db.writing() as tx:
        tx.conn.exec_driver_sql("UPDATE people SET salary = '90000' WHERE id = 'rob'")
    bot.restart(policy=ROLES)
    return bot


def test_every_tool_that_can_change_a_person_is_in_the_table():
    elsewhere = {"request_leave", "cancel_leave", "adjust_balance", "add_hire", "update_project"}
    elsewhere |= {"change_work_days", "undo_change"}
    not_records = {"post_announcement", "withdraw_request", "delegate_approvals", "ask_hr"}
    changes = {tool.name for tool in TOOLS.all() if tool.risk != "read"}
    assert changes - elsewhere - not_records == {
        *filter(None, WAYS.values()),
        *(k.tool for k in KINDS.values()),
    }


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("way", WAYS, ids=lambda way: way.__name__)
def test_it_needs_the_tools_approvers_who_see_the_values_and_never_its_subject(bot, way, kind):
    way(bot, kind)
    label = "Approve all" if way is by_batch else "Approve"
    card = bot.dm("ULINA").card
    assert kind.is_in(card.shown)

    for too_close in ["UROB"] + ["UHANA"] * (way is not by_scheduled_sync):
        bot.click(card, label, by=too_close)
    for voter in ("ULINA", "UZENG")[: kind.quorum]:
        bot.advance("30s")
        assert not kind.is_in_force(bot)
        assert not kind.is_in(bot.dm("UROB").shown + bot.home("UROB").shown)
        bot.click(bot.dm(voter).card, label, by=voter)
    bot.advance("30s")

    assert kind.is_in_force(bot)
    # He is told of new pay or a new manager once it is in force, and never of an exit.
    is_told = kind.tool != "offboard" and way in (by_tool, by_edit, by_batch, by_delegate)
    assert kind.is_in(bot.dm("UROB").shown + bot.home("UROB").shown) == is_told
    assert kind.shown in str([row["values"] for row in bot.audit() if row["event"] in ("pending", "edited")])


def test_two_files_do_not_undo_a_pay_cut_that_two_people_approved(bot):
    ask(bot, "UHANA", "change_salary", **ROB, salary=50000)
    approve(bot, "ULINA", "UZENG")
    for amount in (50000, 90000):
        file = f"id,name,salary\nrob,Robert J Smith,{amount}\n".encode()
        card = bot.ask("", by="UROB", dm=True, files={"people.csv": file}).card
        bot.click(bot.dm("UROB").card if amount == 50000 else bot.dm("ULINA").card, "Approve", by="UROB")
    assert "0 of 2 approvals" in card.shown
    assert directory(bot.db, "hana").pay("rob").amount == 50000


def test_a_pay_round_for_a_thousand_people_shows_its_largest_changes_and_counts_the_rest(bot):
    def pay(amounts):
        rows = (f"p{n},Fictional Person {n},{amounts.get(n, amounts[0])} USD\n" for n in range(1000))
        return "id,name,annual salary\n" + "".join(rows)

    Path("pay.csv").write_text(pay({0: 50000}))
    importing.load(bot.db, "people", Path("pay.csv"))
    bot.ask("", by="UHANA", dm=True, files={"pay.csv": pay({0: 51000, 900: 99000, 950: 49900}).encode()})
    shown = bot.dm("ULINA").shown
    assert "99,000" in shown and "49,900" in shown
    assert "and 949 more raises (by percentage), none larger than those" in shown
    approve(bot, "ULINA", "UZENG")
    assert [directory(bot.db, "hana").pay(id_).amount for id_ in ("p999", "p900")] == [51000, 99000]


def test_a_file_about_all_of_hr_is_refused_with_what_to_do(bot):
    file = b"id,name,salary\nrob,Robert J Smith,1\nlina,Lina Park,1\n"
    dm = bot.ask("", by="UHANA", dm=True, files={"people.csv": file})
    assert dm.cards == [] and "send those by themselves" in dm.shown


def own_row(bot, last_day):
    file = f"id,name,title,termination date\nrob,Robert J Smith,People Partner,{last_day}\n".encode()
    card = bot.ask("", by="UROB", dm=True, files={"people.csv": file}).card
    lines = card.shown.partition("*What changes*")[2].partition("Asked by")[0]
    bot.click(card, "Approve", by="UROB")
    return lines


def test_a_file_neither_gives_away_nor_erases_its_senders_own_exit(bot):
    unplanned = own_row(bot, "")
    ask(bot, "UHANA", "offboard", **ROB, last_day="2026-09-30")
    approve(bot, "ULINA", "UZENG")
    assert {own_row(bot, guess) for guess in ("", "2026-09-29", "2026-09-30")} == {unplanned}
    assert KINDS["exit"].is_in_force(bot)


def test_a_sync_holds_back_only_what_needs_approval_and_a_rejection_stands(bot):
    Path("people.csv").write_text(
        "id,name,title,salary\nrob,Robert J Smith,Lead,1\nmaya,Maya Okafor,Lead,2\n"
    )
    bot.restart(policy=f'{ROLES}\n{SOURCE}every = "1h"\nmax_share = 1.0')
    assert directory(bot.db).person("rob").title == "Lead"
    # Rob's own pay has a card apart, so he can decide Maya's.
    (card,) = bot.dm("UROB").cards
    bot.click(card, "Reject", by="UROB")
    bot.submit(by="UROB")
    bot.advance("2h")
    assert len(bot.dm("ULINA").cards) == 2 and directory(bot.db).pay("maya").amount == 84500


def drop(bot, text, name="people.csv"):
    return bot.ask("", by="UHANA", dm=True, files={name: text.encode()}).card


def test_an_approved_file_takes_the_place_of_an_earlier_approval(bot):
    ask(bot, "UHANA", "change_salary", employee_name="maya", salary=90000)
    approve(bot, "UROB", "ULINA")
    assert "pay 90,000 USD per year → 95,000" in drop(bot, "id,name,salary\nmaya,Maya Okafor,95000\n").shown
    approve(bot, "UROB", "ULINA")
    assert directory(bot.db).pay("maya").amount == 95000


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("id,name,work days\nrob,Robert J Smith,Mon\n", "people.csv"),
        ("id,name,email,salary\nnew,Robert J Smith,rob@acme.example,777000\n", "people.csv"),
        ("employee id,type,days\nrob,Annual,99\n", "balances.csv"),
    ],
)
def test_no_other_row_about_an_approver_is_theirs_to_approve(bot, text, name):
    drop(bot, text, name)
    assert bot.dm("UROB").cards == [] and "Approve" in bot.dm("ULINA").card.buttons


def test_everyones_balances_are_approved_by_one_more_so_that_none_rests_on_its_subject(bot):
    rows = "".join(f"{who},Annual,30\n" for who in ("rob", "lina", "zeng"))
    card = drop(bot, f"employee id,type,days\n{rows}", "balances.csv")
    approve(bot, "UROB")
    assert "1 of 2 approvals" in card.shown
    approve(bot, "ULINA")
    assert directory(bot.db, "rob").balances("rob")[0].days == 30


def test_a_sync_that_blanks_a_leavers_address_still_ends_their_rights(bot):
    ask(bot, "UROB", "get_leave")
    Path("people.csv").write_text("id,name,email,termination date\nrob,Robert J Smith,,2026-03-03\n")
    bot.restart(policy=f'{ROLES}\n{SOURCE}every = "1h"\nmax_share = 1.0')
    approve(bot, "ULINA", "UZENG")
    bot.advance("30s")
    assert "who work here" in bot.ask("Who is out?", by="UROB", dm=True).shown


def works_here(bot, who):
    return "who work here" not in bot.ask("Hello.", by=who, dm=True).messages[-1].shown


def reject(bot, by):
    bot.click(bot.dm(by).card, "Reject", by=by)
    bot.submit(by=by)


def sync_of_leavers(bot, way, *who, last_day="2026-03-03"):
    names = {id_: name for id_, name, *_ in PEOPLE}
    rows = "".join(f"{id_},{names[id_]},{last_day}\n" for id_ in who)
    Path("people.csv").write_text(f"id,name,termination date\n{rows}")
    bot.restart(policy=f"{ROLES}\n{SOURCE}{way}")
    if not way:
        ask(bot, "UHANA", "sync_hr_system")


SCHEDULED, LARGE = 'every = "1h"\nmax_share = 1.0', 'every = "1h"'


@pytest.mark.parametrize("way", [SCHEDULED, LARGE, ""], ids=["scheduled", "large", "asked for"])
def test_a_leaver_has_no_rights_while_their_exit_waits_and_a_rejection_gives_them_back(bot, way):
    sync_of_leavers(bot, way, "dan", "rob")
    assert not directory(bot.db).person("dan").has_left and bot.dm("UROB").cards == []
    assert not works_here(bot, "UROB") and not works_here(bot, "UDAN")
    card = bot.dm("ULINA").card
    ask(bot, "UMAYA", "request_leave", start_date="2026-03-04", leave_type="sick")
    ask(bot, "UMAYA", "request_leave", start_date="2026-04-13")
    assert "Maya" not in bot.dm("UDAN").shown and bot.dm("UZENG").shown.count("Maya Okafor") > 1
    assert "Apr 13" in bot.dm("UZENG").card.shown

    bot.click(card, "Reject", by="ULINA")
    bot.submit(by="ULINA")
    assert works_here(bot, "UROB")
    bot.advance("61m")
    assert works_here(bot, "UDAN") and "Apr 13" in bot.dm("UDAN").card.shown


def test_a_waiting_exit_ends_rights_only_after_its_day_and_while_the_source_has_it(bot):
    sync_of_leavers(bot, SCHEDULED, "dan", last_day="2026-03-04")
    assert works_here(bot, "UDAN")
    bot.advance("1d")
    assert not works_here(bot, "UDAN")
    Path("people.csv").write_text("id,name,termination date\ndan,Daniel Reyes,\n")
    bot.advance("61m")
    assert works_here(bot, "UDAN")


def test_hr_can_reject_an_export_which_says_that_all_of_them_have_left(bot):
    sync_of_leavers(bot, LARGE, "hana", "rob", "lina", "zeng", "dan")
    assert not works_here(bot, "UDAN")
    reject(bot, "ULINA")
    assert works_here(bot, "UDAN")


def test_a_sync_that_nobody_can_approve_is_refused_once_and_not_for_each_person(bot):
    Path("people.csv").write_text(KINDS["pay"].file + "maya,Maya Okafor,900000\n")
    nobody = 'nobody = []\n[tools.change_salary]\napprovers = "nobody"'
    bot.restart(policy=f'{ROLES}\n{nobody}\n{SOURCE}every = "1h"\nmax_share = 1.0')
    assert sum(row["event"] == "refused" for row in bot.audit()) == 1
    assert not KINDS["pay"].is_in_force(bot)
    assert "held back" in bot.dm("ULINA").shown
