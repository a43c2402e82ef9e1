"""A visitor with a real browser, and their way through the tour."""

import re
from urllib.parse import urljoin

from playwright.sync_api import expect

DESKTOP, PHONE = {"width": 1400, "height": 860}, {"width": 390, "height": 780}
_TOO_WIDE = """() => [...document.querySelectorAll("html, body *")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth > 0)
    .filter((each) => each.tagName === "HTML" || getComputedStyle(each).overflowX === "auto")
    .filter((each) => !each.matches(".table"))
    .map((each) => each.id || each.tagName)"""

_KEY_TOWARDS = """(button) => {
    if (button.matches(":focus-visible")) return "Enter";
    const position = button.compareDocumentPosition(document.activeElement);
    return position & Node.DOCUMENT_POSITION_FOLLOWING ? "Shift+Tab" : "Tab";
}"""


class Visitor:
    def __init__(self, page):
        self.page = page
        self.by_keyboard = False
        self.content = page.locator("#content")
        self.panel = page.locator("#runs")
        self.tour = page.locator("#tour")
        self.waiting = page.locator("#waiting")
        self.dialog = page.get_by_role("dialog")
        self.card = page.locator(".card").last

    def become(self, name):
        self._choose("#people", name)

    def go(self, place):
        self._choose("#places", place)

    def say(self, text):
        self.page.get_by_label("Message", exact=True).fill(text)
        with self.page.expect_response("**/page/say"):
            self.page.keyboard.press("Enter")

    def ask_for(self, text, form):
        """Ask for a change in a channel, and send the form that is offered."""
        self.say(f"@Sayso {text}")
        expect(self.content.locator(".thread").last).to_contain_text(text[-10:])
        self.send_form(form)

    def suggest(self, words):
        self.press("More")
        button = self.page.locator("#prompts button", has_text=words)
        text = button.get_attribute("data-key")
        button.click()
        expect(self.content.get_by_text(text[-10:]).last).to_be_visible()

    def press(self, label):
        button = self.page.get_by_role("button", name=label, exact=True).last
        if not self.by_keyboard:
            return button.click()
        button.wait_for()
        for _ in range(80):
            key = button.evaluate(_KEY_TOWARDS)
            self.page.keyboard.press(key)
            if key == "Enter":
                return None
        raise AssertionError(f"Tab does not reach {label}")

    def send_form(self, offered=None):
        """Open the form whose button has these words, or else the tour's, and send it as it is."""
        if offered:
            thread = self.content.locator(".thread").last
            thread.get_by_role("button", name=offered).first.click()
        else:
            self.press("Open the form")
        self.dialog.locator(".primary").press("Enter")
        expect(self.dialog).to_be_hidden()

    def too_wide(self):
        return self.page.evaluate(_TOO_WIDE)

    def _choose(self, list, name):
        if self.page.locator("#panes").is_visible():
            self.press("People and places")
        button = self.page.locator(f"{list} button", has_text=name)
        button.click()
        expect(button).to_have_attribute("aria-current", "true")


def take_the_tour(visitor, is_contrary=False):
    """Yields a name at each stop, for a test to check more or for a picture to be taken.

    A contrary visitor withdraws a request on the way.
    """
    tour, card, thread = visitor.tour, visitor.card, visitor.content.locator(".thread").last
    visitor.press("Tour")
    visitor.press("Ask: “What is the status of Atlas?”")
    expect(thread).to_contain_text("Owner: Maya Okafor")
    visitor.press("Ask: “Does my leave carry over?”")
    expect(thread).to_contain_text("Up to 5 unused days carry over")
    expect(thread).to_contain_text("Source: Time off")
    expect(thread).not_to_contain_text("Parental")
    yield "handbook"

    visitor.press(re.compile("Ask: “Mark Atlas"))
    visitor.send_form()
    if is_contrary:
        expect(tour).to_contain_text("Nothing has changed yet")
        visitor.press("Withdraw")
        visitor.press("Ask again")
        visitor.send_form()
    visitor.press("Become Daniel Reyes")
    expect(card).to_contain_text("Waiting for approval")
    expect(tour).to_contain_text("Go to the card")
    yield "approval"
    visitor.press("Approve")
    expect(thread).to_contain_text("Done: Update project")

    visitor.press(re.compile("Ask: “Claim an expense"))
    visitor.press("Open the form")
    visitor.dialog.get_by_label("Amount").fill("800")
    visitor.dialog.get_by_label("Purpose").fill("Train to Hanover")
    visitor.dialog.get_by_label("Category").select_option(label="Travel")
    visitor.dialog.locator(".primary").press("Enter")
    for name in ("Daniel Reyes", "陈静"):
        visitor.press(f"Become {name}")
        expect(tour).to_contain_text("Go to the card")
        expect(card).to_contain_text("800 EUR")
        visitor.press("Approve")
    visitor.press("Mark done")
    visitor.dialog.locator(".primary").press("Enter")

    visitor.press(re.compile("Ask: “Pay invoice"))
    visitor.send_form()
    expect(card).to_contain_text("£1,200")
    visitor.press("Raise the invoice to £4,800")
    visitor.press("Become Daniel Reyes")
    expect(tour).to_contain_text("Go to the card")
    visitor.press("Approve")
    expect(card).to_contain_text("Things have changed")
    expect(card).to_contain_text("£4,800")
    expect(tour).to_contain_text("Payments at the bank: 0")
    expect(card.get_by_text("£4,800").last).to_be_in_viewport()
    yield "changed"

    # A card that has just asked again takes no approval until there has been time to read it.
    visitor.page.request.post(urljoin(visitor.page.url, "page/skip"), data={"user": "UDANIEL", "hours": 0.02})
    visitor.press("Approve")
    expect(card).to_contain_text("The money has left")
    visitor.press("Kill the bot and restart it")
    expect(card).to_contain_text("Outcome unknown")
    expect(tour).to_contain_text("was killed")
    yield "crash"
    visitor.press("It happened")
    expect(card).to_contain_text("Done")
    expect(tour).to_contain_text("That is the tour")
    expect(tour).to_contain_text("Payments at the bank: 1")
    yield "end"
    visitor.press("Finish")
    expect(tour).to_be_empty()


def claim_an_expense(visitor):
    """Yields a name at each stop, as the tour does."""
    card, dialog = visitor.card, visitor.dialog

    def write(button, words):
        visitor.press(button)
        dialog.get_by_role("textbox").fill(words)
        dialog.locator(".primary").click()
        expect(card).to_contain_text(words)

    visitor.suggest("Claim an expense")
    visitor.content.get_by_role("button", name="Expense").click()
    dialog.get_by_label("Amount").fill("800")
    dialog.get_by_label("Purpose").fill("Trade fair")
    dialog.get_by_label("Category").select_option(label="Travel")
    receipt = {"name": "hotel.pdf", "mimeType": "application/pdf", "buffer": b"%PDF"}
    dialog.locator("[type=file]").set_input_files(receipt)
    yield "form"
    dialog.locator(".primary").click()
    visitor.waiting.get_by_role("button", name="Daniel Reyes").click()
    expect(card).to_contain_text("800 EUR")
    visitor.press("📎 hotel.pdf")
    expect(visitor.content.get_by_role("link", name="hotel.pdf")).to_be_visible()
    write("Ask", "Which fair?")
    yield "question"
    visitor.become("Maya Okafor")
    visitor.go("Messages")
    write("Answer", "The one in Hanover.")
    visitor.waiting.get_by_role("button", name="Daniel Reyes").click()
    visitor.press("Approve")
    visitor.waiting.get_by_role("button", name="陈静").click()
    visitor.press("Approve")
    expect(card).to_contain_text("To be done")
    yield "task"
    write("Mark done", "Paid with the next salary.")
    visitor.become("Maya Okafor")
    visitor.go("Messages")
    expect(visitor.content).to_contain_text("has marked “Expense” as done. Paid")
    yield "paid"
