"""The demo in a thread of its own, and a visitor with a real browser."""

import asyncio
import shutil
import threading
from contextlib import AsyncExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from sayso.demo.session import running


class Visitor:
    def __init__(self, page):
        self.page = page
        self.content = page.locator("#content")
        self.panel = page.locator("#runs")
        self.dialog = page.get_by_role("dialog")
        self.card = page.locator(".card").last

    def become(self, name):
        self._choose(self.page.locator("#people").get_by_role("button", name=name))

    def go(self, place):
        self._choose(self.page.locator("#places").get_by_role("button", name=place))

    def say(self, text):
        self.page.get_by_label("Message", exact=True).fill(text)
        self.page.keyboard.press("Enter")

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).last.click()

    def _choose(self, button):
        button.click()
        expect(button).to_have_attribute("aria-current", "true")


@contextmanager
def serving(environ):
    # Playwright's sync API keeps a loop of its own running in this thread.
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield (
            asyncio.run_coroutine_threadsafe(stack.enter_async_context(running(environ, 0)), loop)
            .result()
            .address
        )
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@pytest.fixture
def environ():
    return {}


@pytest.fixture
def demo(environ, monkeypatch):
    monkeypatch.setenv("OPEN_METEO_URL", "http://127.0.0.1:1")
    with serving(environ) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visitor(browser, demo):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    faults = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.goto(demo)
    expect(page.locator("#live")).to_have_text("Live")
    yield Visitor(page)
    page.close()
    assert faults == []
