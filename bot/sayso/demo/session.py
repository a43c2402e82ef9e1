"""The demo: the real bot, wired to the stand-ins, with its state in a temporary folder."""

import secrets
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from sayso.config import parse_settings
from sayso.demo import company, sandbox
from sayso.demo.clock import MovableClock
from sayso.demo.matcher import Matcher
from sayso.demo.page.routes import Page
from sayso.domain.errors import SetupError
from sayso.hr.policy import WEEKDAYS
from sayso.toolkit.loader import load_tools

# The visitor's own Slack, database and policy are never touched.
_MODEL_SETTINGS = ("OPENAI_", "SAYSO_MODEL_", "SAYSO_REASONING_")
_TERMS = """
[tools]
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
    taken = ("SAYSO_TOOLS", *(_MODEL_SETTINGS if has_model else ()))
    given = {name: value for name, value in environ.items() if name.startswith(taken)}
    theirs = parse_settings(given)
    clock = MovableClock()

    def today() -> date:
        return datetime.fromtimestamp(clock.now(), UTC).date()

    slack = sandbox.stand_in(clock)
    company.populate(slack)
    page = Page(slack, clock, theirs.openai_model if has_model else None)
    toolbox = load_tools(theirs.sayso_tools)
    if not has_model:
        Matcher(toolbox.all(), today).mount(slack.web_app)

    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-demo-")))
        try:
            await slack.start(port)
        except OSError:
            raise SetupError(f"Cannot listen on port {port}. Choose another with --port.") from None
        stack.push_async_callback(slack.stop)
        address = f"http://127.0.0.1:{slack.port}/"
        matcher = {} if has_model else {"OPENAI_BASE_URL": f"{address}v1"}
        policy = folder / "sayso.toml"
        token = secrets.token_hex(16)
        client = f'\n[clients.ci]\ntoken = "{token}"\nactions = ["deploy"]\n'
        policy.write_text(company.POLICY + _TERMS + _DIGEST + client, encoding="utf-8")
        settings = parse_settings(given | matcher | {"SAYSO_CONFIG": str(policy)})
        bot = await stack.enter_async_context(
            sandbox.running(settings, slack, clock, toolbox, lambda bot: company.load_data(bot.db, today()))
        )
        request = (
            f"SAYSO_URL=http://127.0.0.1:{bot.ports['PORT']} SAYSO_TOKEN={token} "
            "sayso request deploy sha=abc123 -- echo deployed"
        )
        page.db, page.request = bot.db, request
        yield Demo(address, request)
