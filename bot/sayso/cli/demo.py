"""`sayso demo`."""

import asyncio
import os
import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

from sayso import logs
from sayso.config import load_dotenv
from sayso.demo.session import running

app = typer.Typer()


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free port.")] = 8765,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
) -> None:
    """Try Sayso in a browser, with a fictional company. It needs no Slack and no keys."""
    load_dotenv()
    logs.configure("warning")
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(port, browser and _has_desktop()))


async def _serve(port: int, browser: bool) -> None:
    stop = asyncio.Event()
    # Windows has no such handlers; Ctrl+C still unwinds there.
    with suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with running(os.environ, port) as (address, request):
        typer.echo(
            f"The Sayso demo is at {address}\n\n"
            f"To ask for approval as a program would, run this in another terminal:\n  {request}\n\n"
            "Nothing is kept. Press Ctrl+C to stop."
        )
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        await stop.wait()


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in this very terminal."""
    has_display = sys.platform != "linux" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})
    return has_display and sys.stdout.isatty()
