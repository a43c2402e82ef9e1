"""Guards on who a request is about and who decides it. Each test fails if its guard is taken out."""

import pytest

from fixtures import company
from fixtures.company import PEOPLE, ask
from sayso import Context, tool
from sayso.testing import APPROVER, ASKER, BYSTANDER, SECOND_APPROVER

# Riley, who asks, reports to Xia.
MANAGER = BYSTANDER


@pytest.fixture
def load(sqlite_url):
    return lambda people: company.load(sqlite_url, "people", people)


@pytest.fixture
def open_office(start_on_sqlite):
    def start(tools=None, policy=f'[roles]\nhr = ["{APPROVER}"]'):
        bot = start_on_sqlite(tools, policy=policy)
        bot.model.otherwise = company.echo
        return bot

    return start


@pytest.fixture
def granted():
    return []


@pytest.fixture
def grant(granted):
    @tool(risk="high", subject="person")
    def grant(person: str, hours: int) -> None:
        """Give someone access."""
        granted.append((person, hours))

    return grant


def ask_about_someone_whose_id_then_changes(bot, load):
    """With no roster, Xia is known by her Slack id. With one, that id leads to an employee's."""
    card = ask(bot, ASKER, "grant", person=f"<@{BYSTANDER}>", hours=1).card
    load(PEOPLE)
    bot.ask("hello", by=BYSTANDER)
    return card


def test_a_request_is_not_run_if_its_subject_has_become_another_record(open_office, load, grant, granted):
    bot = open_office([grant])
    card = ask_about_someone_whose_id_then_changes(bot, load)
    bot.click(card, "Approve")
    assert granted == []
    assert "Not run" in card.shown
    assert "no longer the same record" in card.shown


def test_an_edit_cannot_move_a_request_to_another_record(open_office, load, grant, granted):
    bot = open_office([grant])
    card = ask_about_someone_whose_id_then_changes(bot, load)
    bot.click(card, "Edit", by=ASKER)
    errors = bot.submit({"hours": 8}, by=ASKER)
    assert "cannot change whom the request is about" in errors.get("hours", "")
    assert "Edited by" not in card.shown
    assert granted == []


def test_a_subject_who_is_known_only_by_employee_id_is_not_asked_to_decide(open_office, load, grant):
    """When the request is made, nothing ties Ben's record to his Slack account: the roster has a typo."""
    load(PEOPLE.replace("ben@", "bne@"))
    bot = open_office([grant])
    thread = ask(bot, ASKER, "grant", person="E3", hours=1)
    load(PEOPLE)
    assert "Approve" in bot.home(APPROVER).buttons
    assert "Approve" not in bot.home(SECOND_APPROVER).buttons
    bot.click(thread.card, "Reject", by=SECOND_APPROVER)
    assert bot.notes(SECOND_APPROVER) == ["You cannot decide a change about yourself."]


def assert_leave_goes_to_hr(bot):
    ask(bot, ASKER, "request_leave", start_date="2026-03-09")
    assert bot.dm(MANAGER).messages == []
    bot.click(bot.dm(APPROVER).card, "Approve")
    assert "Done" in bot.dm(ASKER).card.shown


@pytest.mark.parametrize("standing", ["guest", "deleted"])
def test_leave_goes_to_hr_if_the_manager_is_not_a_full_member(open_office, load, standing):
    load(PEOPLE)
    bot = open_office()
    setattr(bot.slack.users[MANAGER], standing, True)
    assert_leave_goes_to_hr(bot)


def test_leave_goes_to_hr_if_the_managers_address_is_on_another_employees_account(open_office, load):
    load(PEOPLE)
    bot = open_office()
    # The account is first seen as Pat's, and then takes the manager's address.
    bot.slack.users[MANAGER].email = "pat@example.com"
    bot.ask("hello", by=MANAGER)
    bot.slack.users[MANAGER].email = "xia@example.com"
    bot.advance("5m")
    assert_leave_goes_to_hr(bot)


def test_an_error_after_a_write_to_the_directory_leaves_the_outcome_unknown(open_office, load):
    @tool(risk="high")
    def promote_both(ctx: Context) -> None:
        """Promote two people."""
        ctx.directory.change_job("E3", title="Chief")
        ctx.directory.change_job("E99", title="Chief")

    load(PEOPLE)
    bot = open_office([promote_both])
    card = ask(bot, ASKER, "promote_both").card
    bot.click(card, "Approve")
    assert card.shown.startswith("❓ *Outcome unknown") and 'has the id "E99"' in card.shown
