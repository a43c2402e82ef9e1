"""The demo's page in a real browser, with the real bot behind it."""

import os
import re
import shlex
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from demo.visitor import DESKTOP, PHONE, claim_an_expense, take_the_tour

pytestmark = pytest.mark.slow


def test_an_expense_goes_from_its_form_to_paid_and_into_the_report(visitor):
    for _ in claim_an_expense(visitor):
        assert visitor.too_wide() == []
    for step in ("Daniel Reyes opens a file", "Step 1 is passed", "陈静 marks it done"):
        expect(visitor.panel).to_contain_text(step)
    visitor.say("/sayso request_report")
    visitor.dialog.locator(".primary").click()
    with visitor.page.expect_download() as download:
        visitor.content.get_by_role("link", name=".csv").click()
    report = Path(download.value.path()).read_text(encoding="utf-8-sig")
    [row] = [line for line in report.splitlines() if "Trade fair" in line]
    assert [part for part in ("Maya Okafor", "800", "Daniel Reyes", "陈静") if part not in row] == []


def test_a_hire_starts_a_task_for_it_finance_and_the_manager(visitor):
    visitor.become("Hannah Berg")
    visitor.go("Messages")
    visitor.say("/sayso add_hire")
    start = datetime.now(UTC).date() + timedelta(days=1)
    for label, value in {"Name": "Ivy Stone", "Email": "ivy@lanternfish.example", "Start": start}.items():
        visitor.dialog.get_by_label(label).first.fill(str(value))
    visitor.dialog.get_by_label("Manager").select_option(label="Sofia Marino")
    visitor.dialog.locator(".primary").click()
    visitor.waiting.get_by_role("button", name="李娜").click()
    visitor.press("Approve")
    tasks = {"张伟": "Order a laptop", "陈静": "Add to payroll", "Sofia Marino": "Plan the first week"}
    for name, task in tasks.items():
        visitor.waiting.get_by_role("button", name=name).click()
        card = visitor.page.locator(".card", has_text=task)
        expect(card).to_contain_text("Ivy Stone")
        card.get_by_role("button", name="Mark done").click()
        visitor.dialog.locator(".primary").click()
        expect(card).to_contain_text("Done")
    expect(visitor.panel).to_contain_text("Its card goes only to those who must act")
    expect(visitor.waiting.get_by_role("button")).to_have_count(0)


@pytest.mark.parametrize(("size", "by_keyboard"), [(DESKTOP, False), (PHONE, True)], ids=["desktop", "phone"])
def test_the_tour(visit, size, by_keyboard):
    visitor = visit(size)
    visitor.by_keyboard = by_keyboard
    for _ in take_the_tour(visitor, is_contrary=not by_keyboard):
        assert visitor.too_wide() == []
        assert visitor.page.evaluate("document.activeElement !== document.body")
        if killed := re.search(r"Process (\d+) was killed", visitor.tour.inner_text()):
            with pytest.raises(ProcessLookupError):
                os.kill(int(killed[1]), 0)


@pytest.mark.parametrize(("size", "weeks"), [(DESKTOP, 6), (PHONE, 8)], ids=["desktop", "phone"])
def test_leave_is_booked_by_form_with_no_model(visit, size, weeks):
    visitor = visit(size)
    today = datetime.now(UTC).date()
    first = today + timedelta(weeks=weeks, days=1 - today.weekday())
    last = first + timedelta(days=1)
    visitor.say("@Sayso /sayso")
    assert visitor.too_wide() == []
    visitor.dialog.locator(".section", has_text="Request leave").get_by_role("button").click()
    visitor.dialog.get_by_label("Start date").fill(str(first))
    visitor.dialog.get_by_label("End date").fill(str(first - timedelta(days=1)))
    visitor.dialog.locator(".primary").click()
    expect(visitor.dialog.locator(".error:not(:empty)")).to_contain_text("before")
    expect(visitor.dialog.get_by_label("Start date")).to_have_value(str(first))
    assert visitor.too_wide() == []
    visitor.dialog.get_by_label("End date").fill(str(last))
    visitor.dialog.locator(".primary").click()
    expect(visitor.dialog).to_be_hidden()

    visitor.waiting.get_by_role("button", name="Daniel Reyes").click()
    expect(visitor.card).to_contain_text("2 days")
    visitor.press("Approve")
    expect(visitor.card).to_contain_text("Done")
    visitor.become("Maya Okafor")
    visitor.go("Messages")
    visitor.say("My leave balance")
    expect(visitor.content.locator("tr", has_text=f"{first:%b} {first.day},")).to_be_visible()


def test_a_form_takes_a_person_and_a_file(visitor):
    visitor.say("/sayso get_person")
    visitor.dialog.get_by_role("combobox").first.select_option(label="Alex Kim (Product Designer)")
    visitor.dialog.locator(".primary").click()
    visitor.go("Messages")
    expect(visitor.content).to_contain_text("alexk@lanternfish.example")

    visitor.become("Hannah Berg")
    visitor.say("/sayso import_file")
    picker = visitor.dialog.locator("[type=file]")
    picker.set_input_files({"name": "empty.csv", "mimeType": "text/csv", "buffer": b""})
    visitor.press("Send")
    expect(visitor.dialog).to_contain_text("That file is empty.")
    picker.dispatch_event("cancel")
    people = b"name,email\nIvy Stone,ivy@lanternfish.example\n"
    picker.set_input_files({"name": "people.csv", "mimeType": "text/csv", "buffer": people})
    visitor.press("Send")
    expect(visitor.content).to_contain_text("Ivy Stone")


def test_an_edit_on_a_phone_shows_its_errors_keeps_the_focus_and_needs_confirming(visit):
    visitor = visit(PHONE)
    visitor.say("/sayso scale")
    for label, value in {"Service": "api", "Replicas": "10", "Until": "2040-01-01"}.items():
        visitor.dialog.get_by_label(label).fill(value)
    visitor.dialog.get_by_label("Region").select_option(label="europe")
    visitor.dialog.locator(".primary").click()
    visitor.waiting.get_by_role("button", name="Priya Nair").click()
    expect(visitor.content.locator(".message:focus")).to_contain_text("Waiting for approval")
    visitor.by_keyboard = True
    visitor.press("Edit")
    expect(visitor.dialog.get_by_label("Service")).to_be_focused()
    visitor.dialog.get_by_label("Replicas").fill("5")
    visitor.dialog.get_by_label("Region").select_option(label="asia")
    visitor.dialog.get_by_label("Until").fill("2040-02-02")
    visitor.dialog.locator(".primary").press("Enter")
    expect(visitor.dialog.locator(".input", has_text="Replicas")).to_contain_text("multiple of 2")
    expect(visitor.dialog.get_by_label("Replicas")).to_be_focused()
    assert visitor.too_wide() == []
    visitor.dialog.get_by_label("Replicas").fill("4")
    visitor.page.keyboard.press("Enter")
    expect(visitor.card).to_contain_text("must confirm")
    expect(visitor.content.locator(":focus")).to_have_count(1)

    visitor.by_keyboard = False
    visitor.become("Maya Okafor")
    visitor.go("Messages")
    visitor.press("Confirm")
    expect(visitor.content).to_contain_text("api runs 4 copies in asia until 2040-02-02.")
    visitor.press("Behind the scenes")
    expect(visitor.panel.get_by_text("Priya Nair edits the call")).to_be_visible()
    assert visitor.too_wide() == []


def test_an_approver_rejects_from_app_home_with_a_reason(visitor):
    visitor.suggest("Cake at 3pm")
    visitor.send_form("Post announcement")
    expect(visitor.card).to_contain_text("Cake at 3pm")
    visitor.become("Daniel Reyes")
    visitor.go("Home")
    visitor.press("Reject")
    visitor.dialog.get_by_role("textbox").fill("It is at 4pm.")
    visitor.dialog.locator(".primary").click()
    expect(visitor.content).to_contain_text("Rejected: Post announcement")


def test_a_private_suggestion_opens_the_dm_and_others_see_none_of_it(visitor):
    visitor.press("My salary")
    expect(visitor.content).to_contain_text("84,500")
    expect(visitor.page.locator("#heading")).to_contain_text("Only you and Sayso")
    visitor.become("Priya Nair")
    visitor.go("general")
    expect(visitor.panel).to_contain_text("Only Maya Okafor sees")
    expect(visitor.content).not_to_contain_text("salary")
    assert "84,500" not in visitor.page.content()
    assert "get_pay" not in visitor.page.content()


def test_a_namesake_is_chosen_with_a_click(visitor):
    visitor.suggest("Who is Alex Kim?")
    visitor.press("Alex Kim (Account Executive, Sales)")
    expect(visitor.content).to_contain_text("akim@lanternfish.example")
    expect(visitor.panel).to_contain_text("Planner asks for a call")
    expect(visitor.panel).to_contain_text("Button asks for a call")
    expect(visitor.panel).not_to_contain_text("Model")


def test_the_command_on_the_page_runs_once_it_is_approved(visitor, tmp_path):
    url, token, *words = shlex.split(visitor.page.locator("#request code").inner_text())
    environ = os.environ | dict(setting.split("=") for setting in (url, token)) | {"PATH": os.defpath}
    with subprocess.Popen(words, cwd=tmp_path, env=environ, stdout=subprocess.PIPE) as asking:
        try:
            expect(visitor.panel).to_contain_text('Through the API: deploy {"sha": "abc123"}')
            visitor.waiting.get_by_role("button", name="Daniel Reyes").click()
            expect(visitor.card).to_contain_text("abc123")
            visitor.press("Approve")
            expect(visitor.panel).to_contain_text("The program reports success")
            assert (asking.stdout.read(), asking.wait()) == (b"deployed\n", 0)
        finally:
            asking.kill()


def test_a_suggestion_for_one_person_becomes_them_first(visitor):
    visitor.suggest("as Alex")
    visitor.send_form("Request leave")
    expect(visitor.content).to_contain_text("has also gone to @Grace Holloway")


def test_a_reply_is_answered_in_its_thread(visitor):
    visitor.go("announcements")
    visitor.say("No mention here")
    expect(visitor.page.get_by_role("status")).to_contain_text("only when you mention")
    visitor.press("Reply in thread")
    visitor.say("@Sayso what is 6 times 7?")
    expect(visitor.content.locator(".replies").last).to_contain_text("= 42")


def test_a_file_is_attached_shown_by_name_and_downloaded(visitor, tmp_path):
    page, name = visitor.page, "<b>名单.csv"

    def attach(content):
        (tmp_path / name).write_bytes(content)
        with page.expect_file_chooser() as chooser:
            visitor.press("Attach a file")
        chooser.value.set_files(tmp_path / name)

    visitor.go("Messages")
    attach(b"x" * (10 * 2**20 + 1))
    expect(page.get_by_role("status")).to_contain_text("up to 10 MB")
    attach(b"wrong")
    visitor.press(f"Remove {name}")
    attach(b"a,b\n\xff")
    expect(page.locator("#attached")).to_contain_text(name)
    visitor.press("Send")
    link = visitor.content.get_by_role("link", name=name)
    expect(link).to_contain_text("5 bytes")
    expect(page.locator("#attached")).to_be_hidden()
    with page.expect_download() as download:
        link.click()
    assert download.value.suggested_filename.endswith("名单.csv")
    assert Path(download.value.path()).read_bytes() == b"a,b\n\xff"


def test_markup_is_shown_as_text(visitor):
    markup = "<img src=x onerror=alert(1)> <b>bold</b> <!channel> [here](javascript:alert(1))"
    visitor.ask_for(f"announce in #general: {markup}", "Post announcement")
    expect(visitor.card).to_contain_text(markup)
    visitor.become("Priya Nair")
    visitor.go("general")
    visitor.press("Approve")
    posted = visitor.content.locator(".thread:not(:has(.replies))").last
    expect(posted.locator(".blocks")).to_have_text(markup)
    expect(posted.locator("header strong")).to_have_text("Sayso")
    expect(visitor.content.locator("img:not(.avatar), b, a")).to_have_count(0)


def test_a_question_for_hr_is_confirmed_and_the_reply_reaches_the_asker(visitor):
    visitor.suggest("letter for my bank")
    visitor.send_form("Ask HR")
    visitor.press("Confirm")
    visitor.waiting.get_by_role("button", name="Hannah Berg").click()
    visitor.press("Reply")
    visitor.dialog.get_by_role("textbox").fill("Yes, by Friday.")
    visitor.dialog.locator(".primary").click()
    expect(visitor.card).to_contain_text("Yes, by Friday.")
    visitor.become("Maya Okafor")
    visitor.go("Messages")
    expect(visitor.content).to_contain_text("Yes, by Friday.")
    expect(visitor.content).to_contain_text("@Hannah Berg has replied to your question")


def test_a_delegate_approves_in_the_place_of_an_approver(visitor):
    visitor.ask_for("Mark Beacon done", "Update project")
    expect(visitor.card).to_contain_text("Waiting for approval")
    visitor.suggest("Delegate my approvals")
    visitor.send_form("Delegate approvals")
    visitor.press("Confirm")
    expect(visitor.content).to_contain_text("now decides in the place of")
    visitor.become("张伟")
    visitor.go("general")
    visitor.press("Approve")
    expect(visitor.panel).to_contain_text("in place of Daniel Reyes")
    expect(visitor.card).to_contain_text("Done: Update project")


def test_a_card_in_a_managers_dm_is_one_click_away_in_his_language_and_expires(visitor):
    # Late, since the clock stays where this leaves it.
    visitor.become("王芳")
    visitor.suggest(" off")
    visitor.send_form("年")
    expect(visitor.card).to_contain_text("撤回")
    visitor.waiting.get_by_role("button", name="Daniel Reyes").click()
    expect(visitor.card).to_contain_text("Request leave")
    expect(visitor.card.get_by_role("button", name="Approve")).to_be_in_viewport()
    for _ in range(3):
        visitor.press("+1 day")
    expect(visitor.card).to_contain_text("Expired")


def test_homes_next_page_opens_at_its_top_and_loses_its_buttons_when_the_clock_moves(visitor, demo):
    def post(action, user, **fields):
        visitor.page.request.post(f"{demo}page/{action}", data={"user": user, "place": "CGENERAL", **fields})

    for number, user in enumerate(["UMAYA", "USOFIA", "UOLIVER"] * 8):
        post("say", user, text="/sayso scale")
        post(
            "submit",
            user,
            values={"service": f"s{number}", "replicas": "2", "region": "0", "until": "2040-01-01"},
        )
    visitor.become("Daniel Reyes")
    visitor.go("Home")
    visitor.press("Next")
    expect(visitor.content).to_contain_text("Page 2 of")
    assert visitor.page.locator("#scroller").evaluate(
        "(it) => [it.scrollTop, it.scrollHeight > it.clientHeight]"
    ) == [0, True]
    approve = visitor.content.get_by_role("button", name="Approve")
    expect(approve.first).to_be_visible()
    with visitor.page.expect_response("**/page/skip"):
        visitor.page.locator("[data-hours]").last.evaluate("(it) => { it.dataset.hours = 72; it.click(); }")
    expect(approve).to_have_count(0)


def test_a_double_click_on_a_person_or_a_place_draws_it(visitor):
    # Answers then come in the order of their requests, as they mostly do.
    visitor.page.evaluate("""() => {
        const send = fetch;
        let last = Promise.resolve();
        window.fetch = (...request) => (last = last.then(() => send(...request)));
    }""")

    def click_twice(selector, name):
        button = visitor.page.locator(f"{selector} button", has_text=name)
        # In one go, so that the second always comes before the server's answer to the first.
        button.evaluate("(button) => { button.click(); button.click(); }")
        expect(button).to_have_attribute("aria-current", "true")
        expect(visitor.content).not_to_be_empty()

    click_twice("#people", "Priya Nair")
    click_twice("#places", "Messages")
    visitor.say("Who is Daniel Reyes?")
    expect(visitor.content.locator(".message", has_text="Who is Daniel Reyes?")).to_contain_text("Priya Nair")
