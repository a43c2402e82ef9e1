"""Retakes the pictures in docs/images. Run it as `python tests/demo/pictures.py [SCENE ...]`."""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

# As pytest has it.
sys.path.insert(0, str(Path(__file__).parents[1]))

from demo.conftest import serving
from demo.visitor import DESKTOP, PHONE, Visitor, take_the_tour

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def shoot(visitor, name, target, **options):
    visitor.page.mouse.move(0, 0)
    # Its command holds a path of the computer that takes the picture.
    visitor.page.locator("#request").evaluate("(note) => (note.style.display = `none`)")
    target.screenshot(path=IMAGES / name, **options)


def ask(visitor, text, form):
    cards = visitor.page.locator(".card")
    before = cards.count()
    visitor.ask_for(text, form)
    expect(cards).to_have_count(before + 1)


def main_path(visitor):
    visitor.press("Status of Atlas")
    expect(visitor.content).to_contain_text("Owner: Maya Okafor")
    ask(visitor, "mark Atlas as At risk", "Update project")
    visitor.become("Daniel Reyes")
    shoot(visitor, "card-waiting.png", visitor.card)
    visitor.press("Approve")
    expect(visitor.content).to_contain_text("Done: Update project")
    expect(visitor.panel.locator(".answered")).to_have_count(3)
    shoot(visitor, "demo.png", visitor.page)


def home_and_edit(visitor):
    ask(visitor, "move the due date of Beacon to 30 June", "Update project")
    visitor.become("Daniel Reyes")
    visitor.go("Home")
    expect(visitor.content).to_contain_text("Beacon")
    top = visitor.page.locator("main").bounding_box()
    top["height"] = visitor.content.locator(".header ~ .section", has_text="Get leave").bounding_box()["y"]
    shoot(visitor, "home.png", visitor.page, clip=top)
    visitor.press("Edit")
    expect(visitor.dialog).to_be_visible()
    shoot(visitor, "card-edit.png", visitor.dialog)


def form(visitor):
    visitor.page.set_viewport_size(DESKTOP | {"height": 1100})
    visitor.suggest(" off")
    visitor.content.get_by_role("button", name="Request leave").click()
    expect(visitor.dialog).to_be_visible()
    shoot(visitor, "form.png", visitor.dialog)


def states(visitor):
    for text in ("Lunch is at noon.", "Friday is a day off!", "The lift is out of order.", "Welcome, Alex!"):
        ask(visitor, f"announce in #announcements: {text}", "Post announcement")
    cards = visitor.page.locator(".card")
    cards.nth(2).get_by_role("button", name="Withdraw").click()
    visitor.become("Priya Nair")
    cards.nth(0).get_by_role("button", name="Approve").click()
    cards.nth(1).get_by_role("button", name="Reject").click()
    visitor.dialog.get_by_role("textbox").fill("It is not.")
    visitor.dialog.locator(".primary").click()
    for _ in range(3):
        visitor.press("+1 day")
    expect(cards).to_contain_text(["Done", "Rejected", "Withdrawn", "Expired"])
    visitor.page.evaluate("""() => {
        const sheet = document.createElement("div");
        sheet.id = "sheet";
        sheet.style.cssText = "position: fixed; display: grid; grid: auto / 480px 480px; gap: 4px 12px";
        sheet.append(...document.querySelectorAll(".card"));
        document.querySelectorAll("body > *").forEach((part) => (part.hidden = true));
        document.body.append(sheet);
    }""")
    shoot(visitor, "card-states.png", visitor.page.locator("#sheet"))


def tour(visitor):
    for stop in take_the_tour(visitor):
        if stop == "crash":
            shoot(visitor, "tour.png", visitor.page)


def phone(visitor):
    visitor.page.set_viewport_size(PHONE)
    for stop in take_the_tour(visitor):
        if stop == "changed":
            shoot(visitor, "phone.png", visitor.page)
            return


if __name__ == "__main__":
    os.environ["OPEN_METEO_URL"] = "http://127.0.0.1:1"
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for scene in (main_path, home_and_edit, form, states, tour, phone):
            if sys.argv[1:] and scene.__name__ not in sys.argv:
                continue
            with serving({}) as address:
                page = browser.new_page(viewport=DESKTOP, device_scale_factor=1.5)
                page.goto(address)
                expect(page.locator("#live")).to_have_text("Live")
                scene(Visitor(page))
                page.close()
