"""`sayso demo`."""

import asyncio
import os
import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import Annotated
from urllib.request import getproxies_environment

import typer

from sayso import logs
from sayso.config import load_settings
from sayso.demo.session import running
from sayso.errors import SetupError

app = typer.Typer()


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free port.")] = 8765,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
) -> None:
    """Try Sayso in a browser, with a fictional company. It needs no Slack and no keys."""
    # This is only to read .env. The demo checks the few settings that it takes, and ignores the others.
    with suppress(SetupError):
        load_settings()
    # A company's proxy could not reach the matcher, which is on this machine.
    if (proxies := getproxies_environment()) and proxies.get("no") != "*":
        os.environ.update(no_proxy=f"127.0.0.1,{proxies.get('no', '')}".rstrip(","))
    logs.configure("warning")
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(port, browser and _has_desktop()))


async def _serve(port: int, browser: bool) -> None:
    stop = asyncio.Event()
    # Windows has no such handlers; Ctrl+C still unwinds there.
    with suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with running(os.environ, port) as address:
        typer.echo(f"The Sayso demo is at {address}\nNothing is kept. Press Ctrl+C to stop.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        await stop.wait()


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in this very terminal."""
    has_display = sys.platform != "linux" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})
    return has_display and sys.stdout.isatty()
