"""`sayso demo` and `sayso chat`: the fictional company, in a browser and in the terminal."""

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
from sayso.cli import output
from sayso.cli.terminal.chat import open_chat
from sayso.cli.terminal.dialogue import Dialogue
from sayso.cli.terminal.keyboard import Keyboard
from sayso.config import Settings, load_dotenv, load_settings
from sayso.demo import company, sandbox
from sayso.demo.session import running
from sayso.domain.errors import SetupError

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


@app.command()
def chat(who: Annotated[str, typer.Option("--as", help="Who you are at first.")] = "maya") -> None:
    """Talk to the agent in the terminal, with your tools and a fictional company. It needs no Slack."""
    settings = load_settings()
    try:
        person = company.called(who)
    except ValueError as error:
        raise SetupError(output.visible(str(error))) from None
    logs.configure("warning")
    keyboard = Keyboard()
    keyboard.serve(_chat(settings, keyboard, person))


async def _chat(settings: Settings, keyboard: Keyboard, person: company.Person) -> None:
    async with open_chat(settings) as terminal:
        output.show(f"Sayso, at the fictional {company.NAME}. Your Slack and your database are not touched.")
        if settings.has_model:
            output.show(f"Model: {settings.openai_model} ({settings.model_api} API).")
        else:
            output.show(
                "No model is set: Sayso answers clear lookups, and offers a form for anything else.\n"
                "Set OPENAI_API_KEY or OPENAI_BASE_URL to use a model."
            )
        output.show("Tools run for real: what you approve here in a tool of your own does happen.")
        for role, holders in terminal.roles.items():
            if role not in sandbox.SAMPLE_ROLES:
                output.show(f"The role {role} is played by {', '.join(map(terminal.name, holders))}.")
        output.show(f"You are {person.name}, {person.title}. /as switches person; /help lists the commands.")
        await Dialogue(terminal, keyboard, person.slack_id).hold()
