"""`sayso run`."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import typer

from sayso import logs
from sayso.app import App
from sayso.config import load_settings
from sayso.logs import log
from sayso.store.disks import lasting
from sayso.store.schema import latest_revision, stored_revision

app = typer.Typer()

# Beyond the grace period: more than an orderly stop needs, and less than compose.yaml allows.
_EXIT_SECONDS = 8


@app.command()
def run() -> None:
    """Connect to Slack and answer, until SIGTERM or Ctrl-C."""
    settings = load_settings(slack=True)
    logs.configure(settings.sayso_log_level)
    lasting(settings.database_url)
    if stored_revision(settings.database_url) != latest_revision():
        # Apart, or Alembic would hold a tenth of the bot's memory for good. `App` reports any failure.
        subprocess.run([sys.executable, "-P", "-m", "sayso", "migrate"], capture_output=True, check=False)
    bot = App(settings)
    if not bot.policy.roles["approvers"]:
        log.warning("No approver is configured, so changes will be refused. Set SAYSO_APPROVERS.")
    asyncio.run(_serve(bot))


async def _serve(bot: App) -> None:
    stopping = asyncio.Event()

    def stop() -> None:
        if not stopping.is_set():
            log.info("Stopping")
            stopping.set()
            _exit_within(bot.settings.sayso_grace + _EXIT_SECONDS)

    for number in (signal.SIGTERM, signal.SIGINT):
        # Windows has no such handlers; there, Ctrl-C cancels this task instead.
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, stop)
    await bot.start()
    # What has been loaded by now lives for ever, so the collector need not walk it again and again.
    gc.collect()
    gc.freeze()
    # A request makes thousands of objects and almost no cycles.
    gc.set_threshold(5000)
    # An acknowledgement needs the interpreter's lock many times. At the default of 5 ms each, a thread
    # that plans a large sync delays it by seconds.
    sys.setswitchinterval(0.0005)
    try:
        how = "Socket Mode" if bot.settings.slack_app_token else f"HTTP on port {bot.ports['PORT']}"
        log.info(
            "Sayso is running over %s with %d tools and the planner %s",
            how,
            len(bot.toolbox.all()),
            bot.settings.planner,
        )
        await stopping.wait()
    finally:
        stop()
        await bot.stop(bot.settings.sayso_grace)


def _exit_within(seconds: float) -> None:
    """Python would wait for ever for a tool's hung thread, a silent database or a socket that never opens."""

    def leave() -> None:
        log.warning("Something did not stop in time, so Sayso exits without it")
        # As safe as a crash: all that matters is in rows.
        os._exit(0)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    timer.start()
