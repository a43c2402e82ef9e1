"""The demo's page in a real browser, with the real bot behind it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

OWN_TOOLS = {"SAYSO_TOOLS": str(Path(__file__).with_name("own_tools"))}


def test_a_lookup_is_answered_and_a_change_waits_for_an_approver(visitor):
    expect(visitor.page.locator("#model")).to_contain_text("A pattern matcher")
    visitor.press("Status of Atlas")
    expect(visitor.content).to_contain_text("owner Maya Okafor")
    visitor.press("Mark Atlas at risk")
    expect(visitor.card).to_contain_text("On track → At risk")
    visitor.press("Approve")
    expect(visitor.content).to_contain_text("Only visible to you")
    expect(visitor.card).to_contain_text("Waiting for approval")

    visitor.become("Daniel Reyes")
    expect(visitor.content).not_to_contain_text("Only visible to you")
    visitor.press("Approve")
    expect(visitor.card).to_contain_text("Done")
    expect(visitor.content).to_contain_text("At risk (was On track)")
    expect(visitor.panel).to_contain_text("Daniel Reyes approves")


@pytest.mark.parametrize("environ", [OWN_TOOLS])
def test_an_edit_shows_its_errors_and_needs_the_requesters_confirmation(visitor):
    visitor.say("@Sayso scale api to 10 in Europe until 2040-01-01")
    expect(visitor.card).to_contain_text("Waiting for approval")
    visitor.become("Priya Nair")
    visitor.press("Edit")
    visitor.dialog.get_by_label("Replicas").fill("5")
    visitor.dialog.get_by_label("Region").select_option(label="asia")
    visitor.dialog.get_by_label("Until").fill("2040-02-02")
    visitor.dialog.locator(".primary").click()
    expect(visitor.dialog.locator(".input", has_text="Replicas")).to_contain_text("multiple of 2")
    visitor.dialog.get_by_label("Replicas").fill("4")
    visitor.dialog.locator(".primary").click()
    expect(visitor.card).to_contain_text("must confirm")

    visitor.become("Maya Okafor")
    visitor.press("Confirm")
    expect(visitor.content).to_contain_text("api runs 4 copies in asia until 2040-02-02.")


def test_an_approver_rejects_from_app_home_with_a_reason(visitor):
    visitor.press("Post an announcement")
    expect(visitor.card).to_contain_text("Waiting for approval")
    visitor.become("Daniel Reyes")
    visitor.go("Home")
    expect(visitor.content).to_contain_text("The office closes at 3pm")
    visitor.press("Reject")
    visitor.dialog.get_by_role("textbox").fill("It closes at 4pm.")
    visitor.dialog.locator(".primary").click()
    expect(visitor.content).to_contain_text("Rejected: Post announcement")
    visitor.go("general")
    expect(visitor.card).to_contain_text("Reason: It closes at 4pm.")


def test_a_salary_question_moves_to_a_dm(visitor):
    visitor.press("My salary")
    expect(visitor.page.locator("#places .im .badge")).to_have_text("1")
    expect(visitor.content.locator(".message")).to_have_count(2)
    expect(visitor.content).not_to_contain_text("84,500")
    visitor.go("Messages")
    expect(visitor.content).to_contain_text("84,500")
    expect(visitor.panel).to_contain_text("84,500")

    visitor.become("Daniel Reyes")
    expect(visitor.panel).to_contain_text("Only Maya Okafor sees")
    assert "84,500" not in visitor.page.content()
    assert "get_pay" not in visitor.page.content()


def test_a_leave_request_reaches_the_manager_and_expires_as_the_clock_moves(visitor):
    visitor.press("Book leave")
    expect(visitor.page.locator("#people button", has=visitor.page.locator(".badge"))).to_contain_text(
        ["Maya Okafor", "Daniel Reyes"]
    )
    visitor.become("Daniel Reyes")
    expect(visitor.card).to_contain_text("Request leave")
    expect(visitor.card.get_by_role("button", name="Approve")).to_be_visible()
    for _ in range(3):
        visitor.press("+1 day")
    expect(visitor.card).to_contain_text("Expired")


def test_the_command_on_the_page_runs_once_it_is_approved(visitor, tmp_path):
    url, token, *words = visitor.page.locator("#request code").inner_text().split()
    environ = os.environ | dict(setting.split("=") for setting in (url, token))
    with subprocess.Popen(
        [sys.executable, "-m", *words], cwd=tmp_path, env=environ, stdout=subprocess.PIPE
    ) as asking:
        try:
            expect(visitor.panel).to_contain_text('Through the API: deploy {"sha": "abc123"}')
            visitor.become("Daniel Reyes")
            visitor.press("Approve")
            expect(visitor.panel).to_contain_text("The program reports success")
            assert (asking.stdout.read(), asking.wait()) == (b"deployed\n", 0)
        finally:
            asking.kill()


def test_a_batch_a_delegate_an_absent_manager_and_a_reply_from_hr(visitor):
    visitor.press("Three changes, one card")
    visitor.press("Leave out")
    expect(visitor.card).to_contain_text("2 of 3 waiting")
    visitor.press("As Daniel: delegate")
    visitor.press("Confirm")
    expect(visitor.content).to_contain_text("now decides in the place of")
    visitor.become("张伟")
    visitor.go("general")
    visitor.press("Approve all")
    expect(visitor.panel).to_contain_text("in place of Daniel Reyes")
    expect(visitor.content).to_contain_text("On track (was At risk)")

    visitor.press("As Alex: manager away")
    expect(visitor.content).to_contain_text("has also gone to @Grace Holloway")
    visitor.press("Ask HR")
    visitor.press("Confirm")
    visitor.become("Hannah Berg")
    visitor.press("Reply")
    visitor.dialog.get_by_role("textbox").fill("Yes, by Friday.")
    visitor.dialog.locator(".primary").click()
    expect(visitor.card).to_contain_text("Yes, by Friday.")
    visitor.page.get_by_title("Product Designer").click()
    expect(visitor.content.get_by_text("Done. HR has replied", exact=True)).to_be_visible()


def test_a_card_is_in_each_readers_own_language(visitor):
    visitor.become("王芳")
    visitor.go("Messages")
    visitor.say("mark Atlas as At risk")
    expect(visitor.card).to_contain_text("撤回")
    visitor.become("Daniel Reyes")
    visitor.go("Messages")
    expect(visitor.card.get_by_role("button", name="Approve")).to_be_visible()


def test_a_reply_is_answered_in_its_thread(visitor):
    visitor.say("No mention here")
    expect(visitor.page.get_by_role("status")).to_contain_text("only when you mention")
    visitor.press("Reply in thread")
    visitor.say("@Sayso what is 6 times 7?")
    expect(visitor.content.locator(".replies")).to_contain_text("= 42")


def test_a_file_is_attached_shown_by_name_and_downloaded(visitor):
    page, name = visitor.page, "<b>名单.csv"

    def attach(content):
        with page.expect_file_chooser() as chooser:
            visitor.press("Attach a file")
        chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})

    visitor.go("Messages")
    attach(b"x" * (10 * 2**20 + 1))
    expect(page.get_by_role("status")).to_contain_text("up to 10 MB")
    attach(b"wrong")
    visitor.press(f"Remove {name}")
    attach(b"a,b\n\xff")
    expect(page.locator("#attached")).to_contain_text(name)
    visitor.press("Send")
    link = visitor.content.get_by_role("link", name=name)
    expect(link).to_contain_text("5 B")
    expect(page.locator("#attached")).to_be_hidden()
    with page.expect_download() as download:
        link.click()
    assert download.value.suggested_filename.endswith("名单.csv")
    assert Path(download.value.path()).read_bytes() == b"a,b\n\xff"


def test_markup_is_shown_as_text(visitor):
    markup = "<img src=x onerror=alert(1)> <b>bold</b> <!channel> [here](javascript:alert(1))"
    visitor.say(f"@Sayso announce in #general: {markup}")
    expect(visitor.card).to_contain_text(markup)
    expect(visitor.content.locator(".message").first).to_contain_text(markup)
    visitor.become("Daniel Reyes")
    visitor.press("Approve")
    expect(visitor.content.locator(".thread").nth(1)).to_contain_text("<b>bold</b>")
    expect(visitor.page.locator("img:not(.avatar), b, a")).to_have_count(0)
