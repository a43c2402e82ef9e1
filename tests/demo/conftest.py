"""The demo in a thread of its own, and a browser to visit it with."""

import asyncio
import shutil
import threading
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from demo.visitor import DESKTOP, Visitor
from sayso.demo.session import running


@contextmanager
def serving(environ):
    environ = {"SAYSO_SEARCH_MODEL": "none", **environ}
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


@pytest.fixture(scope="module")
def demo():
    """One for a module, since its bot is a process. So each test keeps to requests of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPEN_METEO_URL", "http://127.0.0.1:1")
        with serving({"SAYSO_TOOLS": str(Path(__file__).with_name("own_tools"))}) as address:
            yield address


@pytest.fixture(scope="module")
def page():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-software-rasterizer"]
        ).new_page(reduced_motion="reduce")


@pytest.fixture
def visit(page, demo):
    """Loads the page afresh. The tab is shared, since a new one costs more than most tests do."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error.message),
        "console": lambda message: message.type == "error" and faults.append(message.text),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def visit(size=DESKTOP):
        page.set_viewport_size(size)
        # A form that an earlier test left open would cover the page.
        page.request.post(f"{demo}page/cancel", data={"user": "UMAYA"})
        page.goto(demo)
        expect(page.locator("#live")).to_have_text("Live")
        return Visitor(page)

    yield visit
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []


@pytest.fixture
def visitor(visit):
    return visit()
