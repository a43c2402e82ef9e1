"""The real bot on the stand-in, with the user's own model, tools and policy, and a database of no account."""

import asyncio
import secrets
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path

from sayso.app import App
from sayso.approvals.policy_file import RELATIONS
from sayso.config import Settings
from sayso.demo import company
from sayso.domain.clock import Clock
from sayso.domain.errors import SetupError
from sayso.testing.slack import FakeSlack
from sayso.toolkit.loader import Toolbox

SAMPLE_ROLES = {"approvers": company.APPROVERS, "hr": company.HR}


class MovableClock(Clock):
    """It can be moved forward, to see reminders and expiry without the wait."""

    def __init__(self) -> None:
        self.ahead = 0.0
        self._moved = asyncio.Event()

    def now(self) -> float:
        return super().now() + self.ahead

    def today(self) -> date:
        return datetime.fromtimestamp(self.now(), UTC).date()

    async def sleep(self, seconds: float) -> None:
        until = self.now() + seconds
        await asyncio.sleep(0)
        while (left := until - self.now()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._moved.wait()

    def advance(self, seconds: float) -> None:
        self.ahead += seconds
        self._moved.set()
        self._moved.clear()


def stand_in(clock: Clock) -> FakeSlack:
    """An empty workspace. Its tokens are secret, since anything on this machine can reach its port."""
    slack = FakeSlack(clock.now)
    slack.record = False
    slack.bot_token, slack.app_token = (f"{kind}-{secrets.token_hex(16)}" for kind in ("xoxb", "xapp"))
    return slack


@asynccontextmanager
async def running(
    settings: Settings, slack: FakeSlack, clock: MovableClock, toolbox: Toolbox, fill: Callable[[App], None]
) -> AsyncIterator[App]:
    """`fill` puts data in the new database before the bot starts."""
    async with AsyncExitStack() as stack:
        await slack.start()
        stack.push_async_callback(slack.stop)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-")))
        ours = {
            **{name.lower(): value for name, value in slack.settings.items()},
            "database_url": f"sqlite:///{folder / 'sayso.db'}",
            # With clients in the policy, None would mean the live bot's own port, on every interface.
            "port": 0,
            "sayso_host": "127.0.0.1",
            "sayso_metrics_port": None,
            "sayso_requests_per_hour": 10**9,
            "sayso_daily_tokens": None,
        }
        bot = App(settings.model_copy(update=ours), clock, toolbox)
        stack.push_async_callback(bot.stop)
        # Leave that is tried out here must never reach the real HR system.
        bot.policy.sections["hr"] = bot.policy.sections["hr"].model_copy(update={"source": None})
        fill(bot)
        await bot.start()
        await slack.connected()
        yield bot


async def say(slack: FakeSlack, user: str, channel: str, text: str, thread_ts: str | None = None) -> str:
    """Write to the bot. A busy machine can miss Slack's three seconds, so retry as Slack does."""
    message = await slack.say(user, channel, text, thread_ts)
    for retry in (1, 2, 3):
        message.acked = message.acked or (await slack.deliver(slack.event_for(message), retry=retry)).acked
    if not message.acked:
        raise SetupError("The bot did not take the message. The log above may say why.")
    return message.ts


def cast_roles(bot: App, holders: Mapping[str, Sequence[str]], spares: Sequence[str]) -> None:
    """Give every role to people of the stand-in: its `holders`, and `spares` until any quorum can be met."""
    rules = [bot.policy.rule(tool) for tool in bot.toolbox.all()]
    named = {*bot.policy.roles, *holders, *(role for r in rules for role in (r.allow, r.approvers) if role)}
    for role in sorted(named - set(RELATIONS)):
        quorum = max((rule.quorum for rule in rules if rule.approvers == role), default=1)
        # Neither the asker nor the subject may vote.
        wanted = max(quorum + 1, len(holders[role])) if holders.get(role) else quorum + 2
        bot.policy.roles[role] = list(dict.fromkeys([*holders.get(role, ()), *spares]))[:wanted]
