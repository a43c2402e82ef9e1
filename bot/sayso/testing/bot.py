"""The real bot between a Slack stand-in and a scripted model, driven one line at a time."""

import asyncio
import tempfile
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from sayso.app import App
from sayso.config import parse_settings
from sayso.domain.clock import Clock, parse_duration
from sayso.store import audit, lanes
from sayso.store.db import Database
from sayso.testing.model import ScriptedModel
from sayso.testing.slack import FakeSlack, Message, Reply, buttons, forms, shown
from sayso.toolkit.base import Tool
from sayso.toolkit.loader import Toolbox

T = TypeVar("T")

ASKER, APPROVER, SECOND_APPROVER, BYSTANDER = "URILEY", "UADA", "UBEN", "UXIA"
CHANNEL = "CGENERAL"
# All fictional.
_PEOPLE = {ASKER: "Riley Moss", APPROVER: "Ada Okafor", SECOND_APPROVER: "Ben Castro", BYSTANDER: "Xia Lin"}
_START = datetime(2026, 3, 2, 9, tzinfo=UTC)
# Waits shorter than this (pacing, backoff) are passed over while the bot settles.
_SHORT_WAIT = 10
_MOST_WAITING = 600


class StillClock(Clock):
    """Moves only when told to, or when something sleeps."""

    def __init__(self, start: datetime) -> None:
        self.time = start.timestamp()
        self.slept: list[float] = []

    def now(self) -> float:
        return self.time

    async def sleep(self, seconds: float) -> None:
        self.slept.append(seconds)
        self.time += seconds
        await asyncio.sleep(0)

    def advance(self, seconds: float) -> None:
        self.time += seconds


async def until_quiet(app: App, skip: Callable[[float], None]) -> None:
    """Let the bot do all that it will do. `skip` moves its clock on by so many seconds."""
    now = app.db.clock.now
    # Or something that is tried again for ever would never let it return.
    last = now() + _MOST_WAITING
    while True:
        await app.drain()
        wake_at = await app.db.read(lanes.next_wake)
        if wake_at is None or wake_at > min(now() + _SHORT_WAIT, last):
            return
        skip(max(wake_at - now(), 0))


@dataclass(frozen=True)
class Thread:
    """A live view of what the bot has posted in a thread or a DM."""

    _slack: FakeSlack
    channel: str
    ts: str | None

    @property
    def messages(self) -> list[Message]:
        """What everyone there can see."""
        return [
            message
            for message in self._slack.messages
            if (message.user, message.channel, message.only_for)
            == (self._slack.bot_user_id, self.channel, None)
            and self.ts in (None, message.thread_ts)
        ]

    @property
    def cards(self) -> list[Message]:
        return [message for message in self.messages if _is_card(message)]

    @property
    def card(self) -> Message:
        """The latest card."""
        assert self.cards, f"There is no card here, only: {self.shown!r}"
        return self.cards[-1]

    @property
    def answers(self) -> list[str]:
        """The model's words. Where code drew an answer with no words above it, what that shows."""
        return [
            message.blocks[0]["text"] if message.blocks[0]["type"] == "markdown" else shown(_record(message))
            for message in self.messages
            if _is_answer(message) and not _goes_on(message)
        ]

    @property
    def answer(self) -> str:
        """The latest answer."""
        assert self.answers, f"There is no answer here, only: {self.shown!r}"
        return self.answers[-1]

    @property
    def record(self) -> str:
        """All that code drew for the latest answer."""
        last = max(at for at, one in enumerate(self.messages) if _is_answer(one) and not _goes_on(one))
        return shown([block for message in self.messages[last:] for block in _record(message)])

    @property
    def files(self) -> dict[str, bytes]:
        """The files that the bot has sent, by name. Of two with one name, the later."""
        return {file.name: file.content for message in self.messages for file in message.files}

    @property
    def shown(self) -> str:
        return "\n".join(message.shown for message in self.messages)


@dataclass(frozen=True)
class Home:
    shown: str
    buttons: list[str]


@dataclass(frozen=True)
class Dialog:
    title: str
    shown: str
    buttons: list[str]
    values: dict[str, Any]
    """What each field holds at first, or None. A choice is its label, and a person is their Slack id."""


class Bot:
    """Use it in a `with` block. Each method returns when the bot has done all that it will do.

    tools: just these tools. By default, the built-in ones and those of `SAYSO_TOOLS` in `settings`.
    policy: the text of a `sayso.toml`.
    settings: by their names in the environment, which itself is never read.

    The workspace has #general, with `ASKER`, `BYSTANDER`, and `APPROVER` and `SECOND_APPROVER`, who
    hold the role `approvers`. Leaving the block fails if the script was not followed to the letter.
    """

    def __init__(
        self,
        tools: Iterable[Tool] | None = None,
        *,
        policy: str = "",
        settings: Mapping[str, str] | None = None,
        now: datetime = _START,
    ) -> None:
        self.clock = StillClock(now)
        self.model = ScriptedModel()
        self.slack = FakeSlack(self.clock.now)
        for user_id, name in _PEOPLE.items():
            self.slack.add_user(user_id, name, f"{name.split()[0].lower()}@example.com")
        self.slack.add_channel(CHANNEL, "general", list(_PEOPLE))
        self._tools = None if tools is None else list(tools)
        self._policy = policy
        self._settings = dict(settings or {})

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._runner = stack.enter_context(asyncio.Runner())
            for server in (self.slack, self.model):
                self.run(server.start())
                stack.callback(lambda stop: self.run(stop()), server.stop)
            self.start()
            stack.callback(self.stop)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._stack.close()
        if kind is None:
            assert not self.model.faults, f"The model refused a request: {self.model.faults}"
            assert not self.model.steps, f"Steps of the script were never used: {list(self.model.steps)}"
            assert not self.slack.refusals, f"Slack refused a call: {self.slack.refusals}"

    @property
    def db(self) -> Database:
        return self.app.db

    def ask(
        self,
        text: str,
        *,
        by: str = ASKER,
        channel: str = CHANNEL,
        thread: Thread | None = None,
        dm: bool = False,
        files: Mapping[str, bytes] | None = None,
        wait: bool = True,
    ) -> Thread:
        """Mention the bot, in a new thread or in `thread`; or with `dm`, write to it directly.

        `files` are attached to the message, by name.
        """
        thread = thread or (self.dm(by) if dm else None)
        channel, thread_ts = (thread.channel, thread.ts) if thread else (channel, None)
        mention = "" if self.slack.channels[channel].dm_with else f"<@{self.slack.bot_user_id}> "
        message = self.run(self.slack.say(by, channel, mention + text, thread_ts, uploads=files))
        assert message.acked, "The bot did not acknowledge the message."
        if wait:
            self.settle()
        return thread or Thread(self.slack, channel, message.ts)

    def click(self, card: Message, label: str, *, by: str = APPROVER, wait: bool = True) -> None:
        self._interact(self.slack.click(by, card, label), wait)

    def command(self, text: str = "", *, by: str = ASKER, channel: str = CHANNEL) -> None:
        """Type `/sayso` and this text. What it says back is among the person's `notes`."""
        self._interact(self.slack.command(by, channel, text), True)

    def dialog(self, by: str = ASKER) -> Dialog:
        """The dialog that this person has open."""
        assert by in self.slack.dialogs, f"{by} has no dialog open. Their notes: {self.notes(by)}"
        view = self.slack.dialogs[by]
        values = {name: forms.initial(block["element"]) for name, block in forms.inputs(view).items()}
        return Dialog(view["title"]["text"], shown(view["blocks"]), buttons(view["blocks"]), values)

    def press(self, label: str, *, by: str = ASKER, value: str | None = None) -> None:
        """Click a button in the open dialog. `value` tells apart those with one label."""
        self._interact(self.slack.click(by, "dialog", label, value=value), True)

    def submit(self, values: Mapping[str, Any] | None = None, *, by: str = APPROVER) -> dict[str, str]:
        """Submit the open dialog, whose fields are named as the arguments are. Returns its errors.

        A people picker takes a Slack id, a choice its label, and a file is `(name, bytes)`.
        """
        reply = self.run(self.slack.submit(by, values))
        self.settle()
        errors: dict[str, str] = reply.body.get("errors", {})
        assert reply.acked or errors, "The bot did not acknowledge the dialog."
        return errors

    def submit_again(self, *, by: str = APPROVER) -> None:
        """Deliver this person's latest submission a second time, as Slack may."""
        self._interact(self.slack.interact(self.slack.submissions[by]), True)

    def home(self, user: str, click: str | None = None) -> Home:
        """Open App Home, or click the first such button on the one that is open."""
        self._interact(self.slack.click(user, "home", click) if click else self.slack.open_home(user), True)
        blocks = self.slack.homes[user]["blocks"]
        return Home(shown(blocks), buttons(blocks))

    def dm(self, user: str) -> Thread:
        return Thread(self.slack, self.slack.dm(user), None)

    def notes(self, user: str) -> list[str]:
        """What this person alone was shown in a channel."""
        return [message.shown for message in self.slack.messages if message.only_for == user]

    def audit(self) -> list[dict[str, Any]]:
        with self.db.reading() as tx:
            return list(audit.read(tx.conn))

    def advance(self, duration: str) -> None:
        """Move the clock on by, say, "3d"."""
        self.clock.time += parse_duration(duration)
        self.settle()

    def restart(
        self,
        *,
        tools: Iterable[Tool] | None = None,
        policy: str | None = None,
        settings: Mapping[str, str] | None = None,
        down_for: str | None = None,
    ) -> None:
        """Stop without warning, and start again on the same database."""
        self.stop()
        self._tools = self._tools if tools is None else list(tools)
        self._policy = self._policy if policy is None else policy
        self._settings |= settings or {}
        self.clock.time += parse_duration(down_for) if down_for else 0
        self.start()
        self.settle()

    def settle(self) -> None:
        self.run(until_quiet(self.app, self.clock.advance))

    def until(self, condition: Callable[[], object]) -> None:
        """Let the bot work until the condition holds: for looking at it in the middle of something."""

        async def watch() -> None:
            async with asyncio.timeout(30):
                while not condition():  # noqa: ASYNC110 - any condition at all has no event to wait on
                    await asyncio.sleep(0.002)

        self.run(watch())

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the bot's event loop, which stands still between calls."""
        return self._runner.run(work)

    def start(self) -> None:
        config = self._folder / "sayso.toml"
        config.write_text(self._policy, encoding="utf-8")
        environ = {
            **self.slack.settings,
            "SLACK_SIGNING_SECRET": self.slack.signing_secret,
            "OPENAI_BASE_URL": self.model.url,
            "OPENAI_MODEL": "scripted",
            "DATABASE_URL": f"sqlite:///{self._folder / 'sayso.db'}",
            "SAYSO_APPROVERS": f"{APPROVER},{SECOND_APPROVER}",
            "SAYSO_CONFIG": str(config),
            "SAYSO_HOST": "127.0.0.1",
            "SAYSO_SEARCH_MODEL": "none",
        }
        environ |= {"PORT": "0"} if "[clients" in self._policy else {}
        settings = parse_settings(environ | self._settings)
        self.app = App(settings, self.clock, None if self._tools is None else Toolbox(self._tools))
        self.run(self.app.start())
        if settings.slack_app_token:
            self.run(self.slack.connected())
        else:
            self.slack.request_url = f"http://127.0.0.1:{self.app.ports['PORT']}/slack/events"

    def stop(self) -> None:
        self.run(self.app.stop())

    def _interact(self, action: Coroutine[Any, Any, Reply], wait: bool) -> None:
        assert self.run(action).acked, "The bot did not acknowledge the click or command."
        if wait:
            self.settle()


def _is_answer(message: Message) -> bool:
    return bool(message.blocks) and (message.blocks[0]["type"] == "markdown" or bool(_record(message)))


def _record(message: Message) -> list[dict[str, Any]]:
    return [block for block in message.blocks if block.get("block_id", "").startswith(("record", "more"))]


def _goes_on(message: Message) -> bool:
    """It holds the rest of a record that did not fit the message before."""
    return message.blocks[0].get("block_id") == "more0"


def _is_card(message: Message) -> bool:
    # A line is one section, and a part that precedes a card starts with a context block.
    return len(message.blocks) > 1 and message.blocks[0]["type"] == "section"
