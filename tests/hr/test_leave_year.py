"""A year of leave with its ordinary mishaps, and the balance that each leaves."""

from types import SimpleNamespace

import pytest
from sqlalchemy import update

from hr.acme import ROLES, add_leave, add_person, approve, ask, directory, noon, open_office, user
from sayso.hr import Directory
from sayso.packs.hr import tables
from sayso.packs.hr.policy import HrPolicy

ALLOWANCE = "[hr.leave_types.Annual]\nallowance = 24\ncarry_over = 5\n[hr.leave_types.Sick]\nallowance = 2"
MAYA = {"employee_name": "Maya Okafor"}


@pytest.fixture
def bot(start_on_sqlite):
    """Maya had 10 days on 1 March 2026, and today is Wednesday the 4th."""
    return open_office(start_on_sqlite, policy=ALLOWANCE)


def days(first, last=None):
    return {"start_date": f"2026-{first}", "end_date": f"2026-{last or first}"}


def book(bot, first, last=None, **more):
    ask(bot, "UMAYA", "request_leave", **days(first, last), **more)
    approve(bot, "UDAN")


def report_sick(bot, first, last=None, by="UMAYA", **more):
    return ask(bot, by, "request_leave", **days(first, last), leave_type="sick", **more)


def booked(bot):
    return [f"{one.type} {one.start:%d}-{one.end:%d}" for one in directory(bot.db).leave("maya")]


def left(bot, who="maya"):
    return directory(bot.db, who).balances("maya")[0].days


def offboard_maya(bot):
    card = ask(bot, "UHANA", "offboard", **MAYA, last_day="2026-06-30").card.shown
    approve(bot, "UROB", "ULINA")
    assert "Done" in bot.dm("UHANA").card.shown
    return card


def test_next_year_pays_for_its_own_days(start_on_sqlite):
    bot = open_office(start_on_sqlite, policy=ALLOWANCE, now=noon("2026-11-10"))
    add_leave(bot.db, "maya", "2026-08-03", "2026-08-06")
    ask(bot, "UMAYA", "request_leave", start_date="2027-02-01", end_date="2027-02-12")
    assert "29 days → 19 days" in bot.dm("UDAN").card.shown
    approve(bot, "UDAN")
    assert left(bot) == 6
    assert "Annual: 19 days left" in ask(bot, "UMAYA", "get_leave", on="2027-03-01").record


def test_the_statement_adds_up_and_says_what_lapses(bot):
    book(bot, "03-16", "03-17")
    shown = ask(bot, "UMAYA", "get_leave", statement=True).record
    assert "Mar 1, 2026 | Balance on record | +10 | 10" in shown
    assert "Leave, Mar 16, 2026 to Mar 17, 2026 | -2 | 8" in shown
    assert "Annual: 3 days after Dec 31, 2026" in shown and "Sick: 2 days after" not in shown


def test_leave_after_an_exit_is_not_charged_and_only_hr_can_tell(bot):
    book(bot, "08-03", "08-14")
    card = offboard_maya(bot)
    # The 10 days, less the 184 days of the year in which 24 a year are not earned.
    assert "2.1 days to take back" in card and "Aug 3, 2026 to Aug 14, 2026. It no longer counts" in card
    assert "Nobody has approved leave" in ask(bot, "UHANA", "leave_report", **days("08-01", "08-31")).record
    assert [left(bot, who) for who in ("hana", "dan", "maya")] == [10, 0, 0]
    for by in ("UMAYA", "UDAN"):
        shown = ask(bot, by, "get_leave", **MAYA, on="2027-02-01", statement=True).record
        assert "Annual: 24 days left" in shown and "Jun 30" not in shown
    assert "Maya Okafor | 0" in ask(bot, "UDAN", "list_balances").record


def test_a_card_that_hr_asks_for_shows_the_manager_no_exit(bot):
    offboard_maya(bot)
    bot.restart(policy=f'{ROLES}\n{ALLOWANCE}\n[tools.request_leave]\nrisk = "high"')
    ask(bot, "UHANA", "request_leave", **MAYA, **days("08-03"))
    assert "10 days → 9 days" in bot.dm("UDAN").card.shown


def test_past_days_are_taken_back_by_a_manager_or_with_their_approval(bot):
    add_leave(bot.db, "maya", "2026-03-02", "2026-03-03")
    assert "Not allowed" in ask(bot, "UJOSE", "cancel_leave", **MAYA, **days("03-02")).answer
    ask(bot, "UHANA", "cancel_leave", **MAYA, **days("03-02"))
    assert left(bot) == 8
    approve(bot, "UDAN")
    ask(bot, "UDAN", "cancel_leave", **MAYA, **days("03-03"))
    assert (booked(bot), left(bot)) == ([], 10)
    for by in ("Hana Berg", "Daniel Reyes"):
        assert f"{by} has taken back this leave of yours" in bot.dm("UMAYA").shown


def test_sickness_is_recorded_at_once_beyond_its_balance_and_hr_is_told(bot):
    report_sick(bot, "03-04", "03-06")
    assert (booked(bot), bot.dm("UDAN").cards) == (["Sick 04-06"], [])
    assert "It takes 3 days, and their Sick balance was 2 days" in bot.dm("UHANA").shown


def test_only_the_refund_of_past_vacation_waits_for_approval(bot):
    add_leave(bot.db, "maya", "2026-03-02", "2026-03-04")
    assert "2026-03-03 was booked as time off" in report_sick(bot, "03-03", "03-05").answer
    assert (booked(bot), left(bot)) == (["Annual 02-03", "Sick 04-05"], 8)
    report_sick(bot, "03-03", "03-05")
    assert left(bot) == 8
    approve(bot, "UDAN")
    assert (booked(bot), left(bot)) == (["Annual 02-02", "Sick 03-05"], 9)


def test_a_waiting_request_goes_round_sickness(bot):
    ask(bot, "UMAYA", "request_leave", **days("03-04", "03-06"))
    report_sick(bot, "03-05")
    approve(bot, "UDAN")
    assert "Mar 4, 2026 to Mar 6, 2026, 2 days" in bot.dm("UDAN").card.shown
    bot.advance("1m")
    approve(bot, "UDAN")
    assert (booked(bot), left(bot)) == (["Annual 04-04", "Sick 05-05", "Annual 06-06"], 8)


def test_a_vacation_day_returns_when_its_sickness_is_moved_or_cancelled(bot):
    book(bot, "03-04", "03-06")
    report_sick(bot, "03-04")
    report_sick(bot, "03-05", instead_of="2026-03-04")
    assert (booked(bot), left(bot)) == (["Annual 04-04", "Sick 05-05", "Annual 06-06"], 8)
    ask(bot, "UMAYA", "cancel_leave", **days("03-05"))
    assert (booked(bot), left(bot)) == (["Annual 04-04", "Annual 05-05", "Annual 06-06"], 7)


def test_two_days_of_ten_are_moved(bot):
    book(bot, "03-09", "03-20")
    book(bot, "03-26", "03-27", instead_of="2026-03-12")
    assert (booked(bot), left(bot)) == (["Annual 09-11", "Annual 16-20", "Annual 26-27"], 0)


def test_two_requests_take_one_click_each_while_both_fit(bot):
    for week in (days("03-09", "03-13"), days("03-16", "03-20"), days("03-23")):
        ask(bot, "UMAYA", "request_leave", **week)
    for card in bot.dm("UDAN").cards:
        bot.click(card, "Approve", by="UDAN")
    assert (booked(bot), left(bot)) == (["Annual 09-13", "Annual 16-20"], 0)


def test_days_keep_the_cost_at_which_they_were_approved(bot):
    book(bot, "06-08", "06-12")
    with bot.db.writing() as tx:
        tx.conn.execute(update(tables.people).values(work_days="Mon Tue"))
    bot.restart(policy=f'{ROLES}\n[[hr.holidays]]\ndate = 2026-06-10\nname = "Outing"')
    ask(bot, "UMAYA", "cancel_leave", **days("06-10"))
    ask(bot, "UMAYA", "cancel_leave", **days("06-08", "06-09"))
    assert (booked(bot), left(bot)) == (["Annual 11-12"], 8)


def test_who_is_out_in_a_team_shows_afternoons_and_hides_where_sickness_begins(bot):
    for day in ("03-09", "03-10"):
        book(bot, day, half="afternoon")
    add_leave(bot.db, "jose", "2026-03-05", "2026-03-09")
    add_leave(bot.db, "jose", "2026-03-10", "2026-03-11", "Sick")
    add_leave(bot.db, "rob", "2026-03-09", "2026-03-09")
    shown = ask(bot, "UWEI", "who_is_out", **days("03-09", "03-10"), manager="Daniel Reyes").record
    assert "José Müller | Mar 5, 2026 | Mar 11, 2026 | Mar 12, 2026" in shown and "Robert" not in shown
    assert "Mar 9, 2026 | afternoon" in shown and "Mar 10, 2026 | afternoon" in shown
    ask(bot, "UWEI", "request_leave", **days("03-11"))
    card = bot.dm("UDAN").card.shown
    assert "Also out in the team" in card and "José Müller (Mar 5, 2026 to Mar 11, 2026)" in card


def test_balances_are_listed_for_managers_above_and_for_hr(bot):
    add_leave(bot.db, "jose", "2026-03-09", "2026-03-09")
    team = ask(bot, "UDAN", "list_balances").record
    assert "José Müller | 9" in team and "Hana" not in team and "Nadia" not in team
    assert "Maya Okafor | 10" in ask(bot, "UCEO", "list_balances", manager="Daniel Reyes").record
    assert "Grace Hall | 24" in ask(bot, "UROB", "list_balances").record
    assert "Not allowed" in ask(bot, "UDAN", "list_balances", manager="Hana Berg").answer
    assert "Maya" not in ask(bot, "UJOSE", "list_balances", manager="Daniel Reyes").shown


def test_a_manager_asks_for_a_day_in_lieu(bot):
    lieu = {**MAYA, "days": 1, "reason": "Worked on Saturday"}
    assert ask(bot, "UJOSE", "adjust_balance", **lieu).cards == []
    ask(bot, "UDAN", "adjust_balance", **lieu)
    approve(bot, "UHANA")
    assert "Worked on Saturday | +1 | 11" in ask(bot, "UMAYA", "get_leave", statement=True).record


def test_people_hear_once_of_days_that_will_lapse_and_never_of_sick_days(start_on_sqlite):
    bot = open_office(start_on_sqlite, policy=ALLOWANCE, now=noon("2026-11-17"))
    bot.advance("1d")
    assert bot.dm("UMAYA").shown == ""
    bot.advance("1d")
    bot.restart(down_for="1d")
    bot.advance("1d")
    said = "You will lose 5 days of Annual leave unless you take them by Dec 31, 2026."
    assert bot.dm("UMAYA").shown == said


@pytest.mark.parametrize(
    ("count", "more", "in_april"),
    [
        # Of the 3 days beyond the allowance, she takes one in time.
        (27, {}, 24),
        (22, {}, 21),
        # No more than 5 can have been carried.
        (34, {}, 29),
        (27, {"in_lieu": 1}, 25),
        (27, {"as_of": "2026-04-01"}, 27),
        (27, {"hired": "2026-01-01"}, 26),
        (27, {"allowance": {}}, 26),
        # Three months have brought 6, and April brings 2 more.
        (9, {"accrual": "monthly"}, 8),
    ],
)
def test_the_carried_days_in_a_count_lapse_on_their_day(acme_on_sqlite, count, more, in_april):
    db, rule = acme_on_sqlite, {"allowance": 24, "carry_over": 5, "carry_over_until": "03-31"}
    policy = HrPolicy(
        leave_types={"Annual": rule | {key: more[key] for key in ("allowance", "accrual") if key in more}}
    )
    add_person(db, "ida", "Ida Voss", hire_date=more.get("hired", "2020-01-15"))
    add_leave(db, "ida", "2026-03-16", "2026-03-16")
    if "in_lieu" in more:
        Directory(db, user("hana"), noon("2026-02-02"), "lieu", policy=policy).adjust_balance(
            "ida", "Annual", 1, "Release"
        )
    db.clock = SimpleNamespace(now=lambda: noon(more.get("as_of", "2026-03-04")).timestamp())
    hana = Directory(db, user("hana"), noon(more.get("as_of", "2026-03-04")), "count", policy=policy)
    file = f"employee id,leave type,balance,as of\nida,Annual,{count},{more.get('as_of', '2026-03-01')}\n"
    hana.import_file("balances.csv", file.encode(), kind="balances")
    assert hana.balances("ida", noon("2026-04-01").date())[0].days == in_april
