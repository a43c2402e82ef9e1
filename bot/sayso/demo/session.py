"""The demo: the real bot, wired to the stand-ins, with its state in a temporary folder."""

import secrets
import shlex
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from sayso.config import parse_settings
from sayso.demo import company, sandbox
from sayso.demo.bank import Bank
from sayso.demo.page.routes import Page
from sayso.demo.process import BotProcess
from sayso.demo.sandbox import MovableClock
from sayso.demo.tour import Tour
from sayso.domain.errors import SetupError
from sayso.packs.hr.policy import WEEKDAYS
from sayso.store.schema import open_database
from sayso.testing.slack import FakeSlack

# The visitor's own Slack, database and policy are never touched.
_MODEL_SETTINGS = ("OPENAI_", "SAYSO_MODEL_", "SAYSO_REASONING_", "SAYSO_PLANNER")
_TERMS = """
[tools]
get_weather = { enabled = true }
update_project = { remind = "4h", batch = true }
post_announcement = { remind = "4h" }
request_leave = { remind = "4h" }

[actions.deploy]
channel = "CGENERAL"
description = "Deploy a commit to production."
remind = "4h"

[actions.deploy.schema]
type = "object"
properties.sha = { type = "string", pattern = "^[0-9a-f]{6,40}$" }
required = ["sha"]
additionalProperties = false
"""
# At midnight on every day, so that one is there whenever the demo starts.
_DIGEST = f'\n[hr.digest]\nchannel = "CANNOUNCE"\nat = "00:00"\ndays = {list(WEEKDAYS)}\n'


class Demo(NamedTuple):
    address: str
    request: str
    """A shell command that asks as the sample client."""


@asynccontextmanager
async def running(environ: Mapping[str, str], port: int) -> AsyncIterator[Demo]:
    """Serve the demo. Port 0 takes any that is free."""
    has_model = any(environ.get(name, "").strip() for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"))
    taken = ("SAYSO_TOOLS", "SAYSO_SEARCH_MODEL", *(_MODEL_SETTINGS if has_model else ()))
    given = {name: value for name, value in environ.items() if name.startswith(taken)}
    theirs = parse_settings(given)
    clock = MovableClock()
    slack = sandbox.stand_in(clock)
    company.populate(slack)
    page = Page(slack, theirs.openai_model if has_model else None)

    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-demo-")))
        bank = Bank(folder)
        try:
            await slack.start(port)
        except OSError:
            raise SetupError(f"Cannot listen on port {port}. Choose another with --port.") from None
        stack.push_async_callback(slack.stop)
        address, token = f"http://127.0.0.1:{slack.port}/", secrets.token_hex(16)
        settings = given | _settings(slack, folder, token)
        db = open_database(settings["DATABASE_URL"], clock)
        stack.callback(db.close)
        company.load_data(db, clock.today())
        bot = BotProcess(slack, clock, settings, folder)
        stack.push_async_callback(bot.kill)
        await bot.start()
        # By its interpreter, since `make demo` puts no `sayso` on the PATH.
        request = (
            f"SAYSO_URL=http://127.0.0.1:{settings['PORT']} SAYSO_TOKEN={token} "
            f"{shlex.quote(sys.executable)} -m sayso request deploy sha=abc123 -- echo deployed"
        )
        page.db, page.bot, page.tour, page.request = db, bot, Tour(slack, db, bot, bank), request
        yield Demo(address, request)


def _settings(slack: FakeSlack, folder: Path, token: str) -> dict[str, str]:
    """Write the policy, and name it. `token` is the sample client's."""
    policy = folder / "sayso.toml"
    client = f'\n[clients.ci]\ntoken = "{token}"\nactions = ["deploy"]\n'
    requests = company.REQUESTS.read_text(encoding="utf-8")
    policy.write_text(
        company.ROLES + company.LEAVE_TYPES + requests + _TERMS + _DIGEST + client, encoding="utf-8"
    )
    # Chosen here, so that the command on the page still works after a crash.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return {
        **slack.settings,
        "DATABASE_URL": f"sqlite:///{folder / 'sayso.db'}",
        "PORT": str(port),
        "SAYSO_HOST": "127.0.0.1",
        "SAYSO_CONFIG": str(policy),
        "SAYSO_REQUESTS_PER_HOUR": str(10**9),
    }
