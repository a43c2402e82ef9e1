"""The bot as `sayso chat` drives it: messages and clicks go in through the stand-in, and steps come out."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from sayso import wording
from sayso.app import App
from sayso.approvals.policy_file import policy_path
from sayso.cli import output
from sayso.cli.terminal import screen
from sayso.config import Settings
from sayso.demo import company, sandbox
from sayso.demo.page import panel
from sayso.demo.page.markup import Reader
from sayso.demo.page.screen import is_card
from sayso.demo.sandbox import MovableClock
from sayso.domain.kinds import is_someone
from sayso.domain.records import Call
from sayso.packs.hr.checklists.lists import ASKER
from sayso.slack import cards
from sayso.store import calls
from sayso.store.db import Tx
from sayso.testing.bot import until_quiet
from sayso.testing.slack import FakeSlack, Message
from sayso.testing.slack.blocks import Json, escape, find_buttons
from sayso.testing.slack.fake import Place
from sayso.toolkit.loader import load_tools

# The first asker comes first, so that she may use a tool whose role the sample company lacks.
_SPARES = ["UMAYA", *(person.slack_id for person in company.PEOPLE)]
_REFRESH_SECONDS = 0.1


@asynccontextmanager
async def open_chat(settings: Settings) -> AsyncIterator["TerminalChat"]:
    clock, toolbox = MovableClock(), load_tools(settings.sayso_tools)
    slack = sandbox.stand_in(clock)
    company.populate(slack)
    holders: dict[str, tuple[str, ...]] = dict(sandbox.SAMPLE_ROLES)
    async with AsyncExitStack() as stack:
        if not settings.sayso_config and not policy_path(settings).exists():
            policy = _example_policy(stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-")))
            settings = settings.model_copy(update={"sayso_config": policy})
            holders |= {"finance": company.FINANCE, "it": company.IT}
        bot = await stack.enter_async_context(
            sandbox.running(
                settings, slack, clock, toolbox, lambda bot: company.load_data(bot.db, clock.today())
            )
        )
        sandbox.cast_roles(bot, holders, _SPARES)
        yield TerminalChat(bot, slack, clock)


def _example_policy(folder: str) -> Path:
    policy = Path(folder, "sayso.toml")
    policy.write_text(company.ROLES + company.REQUESTS.read_text(encoding="utf-8"), encoding="utf-8")
    return policy


def _reader(call: Call) -> str:
    """A checklist's task has no person as its requester."""
    return call.requester if is_someone(call.requester) else call.snapshot.voters[0]


class TerminalChat:
    def __init__(self, bot: App, slack: FakeSlack, clock: MovableClock) -> None:
        self.roles = bot.policy.roles
        self._bot = bot
        self._slack = slack
        self._clock = clock
        self._askers: list[str] = []
        self._threads: dict[str, str] = {}
        self._steps_shown: dict[int, int] = {}
        self._messages_shown: set[Message] = set()
        # For each number, whose button it is and the click that presses it.
        self._buttons: list[tuple[str, Json]] = []
        # For a form that a card's button opened, whose request it is about.
        self._requesters: dict[str, str] = {}

    def name(self, user: str) -> str:
        return self._slack.users[user].name

    def start_afresh(self, user: str) -> None:
        """Move to a new thread of this person's DM, where the model sees nothing earlier."""
        parent = self._slack.write(self._slack.bot_user_id, self._slack.dm(user), "A new conversation")
        self._messages_shown.add(parent)
        self._threads[user] = parent.ts

    async def say(self, user: str, text: str) -> None:
        await sandbox.say(self._slack, user, self._slack.dm(user), escape(text), self._threads.get(user))
        await self._settle(user)

    async def command(self, user: str, text: str) -> None:
        await self._slack.command(user, self._slack.dm(user), text)
        await self._settle(user)
        view = self._slack.dialogs.get(user)
        if view and not self.form(user):
            screen.listing(view, Reader(self._slack, user), len(self._buttons) + 1)
            self._offer(user, "dialog", view["blocks"])
            self._slack.restack(user, [])

    async def press(self, user: str, number: int) -> bool:
        """Press a button of a record or a list. False if this person was shown none of that number."""
        owner, click = dict(enumerate(self._buttons, 1)).get(number, (None, {}))
        if owner != user:
            return False
        # The terminal has no window to close, so a list's numbers work for as long as a record's do.
        if view := click.get("view"):
            self._slack.restack(user, [view])
        await self._slack.interact(click)
        if not self.form(user):
            self._slack.restack(user, [])
        await self._settle(user)
        return True

    def form(self, user: str) -> Json | None:
        """The dialog that waits for this person to submit it."""
        view = self._slack.dialogs.get(user)
        return view if view and "submit" in view else None

    async def submit(self, user: str, values: Mapping[str, object]) -> dict[str, str]:
        """Gives the errors, by field."""
        errors: dict[str, str] = (await self._slack.submit(user, values)).body.get("errors", {})
        if not errors:
            self._slack.restack(user, [])
            await self._settle(self._requesters.pop(user, user), user)
        return errors

    def close_form(self, user: str) -> None:
        self._slack.restack(user, [])
        self._requesters.pop(user, None)
        output.show("Nothing was sent.")

    async def waiting(self) -> list[Call]:
        """Every call whose card has a question open, oldest first."""
        askers = (*self._askers, ASKER.id)
        found = await self._bot.db.read(lambda tx: [c for u in askers for c in calls.unsettled(tx, u)])
        return sorted((c for c in found if c.state in ("pending", "unknown")), key=lambda c: c.origin_id)

    def show(self, call: Call) -> None:
        screen.card(
            cards.row(wording.for_person(), call, _reader(call), with_buttons=False)[:-1],
            Reader(self._slack, _reader(call)),
        )

    async def click(self, user: str, call: Call, key: str, reason: str | None = None) -> bool:
        """Press a button on this person's copy of the card. False if it has no such button.

        A form that asks for more than a reason or a reply stays open.
        """
        if call.is_batched and key not in ("ask", "answer"):
            # The terminal asks item by item, so it sends what "all" would for a card with just this one.
            action = {"action_id": f"{key}_all", "value": call.id}
            card = next(copy for copy in reversed(self._slack.messages) if copy.buttons)
            payload = self._slack.click_payload(user, card, card.buttons[0])
            await self._slack.interact(payload | {"actions": [payload["actions"][0] | action]})
            await self._settle(_reader(call), user)
            return True
        names = {wording.for_person(language)(f"button.{key}") for language in wording.languages()}
        for copy in self._slack.messages:
            labels = {
                b["text"]["text"]
                for _, b in find_buttons(copy.blocks)
                if b.get("value") == cards.reference(call)
            }
            if copy.channel == self._slack.dm(user) and (found := labels & names):
                await self._slack.click(user, copy, found.pop())
                if self.form(user) and key not in ("reject", "reply") and not reason:
                    self._requesters[user] = _reader(call)
                elif self.form(user):
                    await self._slack.submit(user, {"reply" if key == "reply" else "reason": reason})
                await self._settle(_reader(call), user)
                return True
        return False

    async def open_files(self, user: str, call: Call) -> bool:
        """Press each file's button on this person's copy of the card. False if it has none."""
        files = {f"{call.id}:{file_id}" for file_id in call.files or {}}
        clicks = {
            button["value"]: self._slack.click_payload(
                user, copy, button["text"]["text"], value=button["value"]
            )
            for copy in self._slack.messages
            for _, button in find_buttons(copy.blocks)
            if copy.channel == self._slack.dm(user) and button.get("value") in files
        }
        for click in clicks.values():
            await self._slack.interact(click)
        await self._settle(_reader(call), user)
        return bool(clicks)

    def _offer(self, user: str, where: Place, blocks: list[Json]) -> None:
        for _, button in find_buttons(blocks):
            click = self._slack.click_payload(user, where, button["text"]["text"], value=button.get("value"))
            self._buttons.append((user, click))

    async def _settle(self, *readers: str) -> None:
        if readers[0] not in self._askers:
            self._askers.append(readers[0])
        work = asyncio.create_task(until_quiet(self._bot, self._clock.advance))
        try:
            while not work.done():
                await asyncio.wait([work], timeout=_REFRESH_SECONDS)
                self._show_steps(await self._bot.db.read(self._runs))
        finally:
            work.cancel()
        work.result()
        self._show_steps(await self._bot.db.read(self._runs))
        self._show_messages(readers)

    def _runs(self, tx: Tx) -> list[Json]:
        return [
            run
            for user in self._askers
            for run in panel.runs(tx, Reader(self._slack, user))
            if run["user"] == user
        ]

    def _show_steps(self, runs: list[Json]) -> None:
        for run in sorted(runs, key=lambda run: run["id"]):
            for event in run["events"][self._steps_shown.get(run["id"], 0) :]:
                screen.step(event)
            self._steps_shown[run["id"]] = len(run["events"])

    def _show_messages(self, readers: tuple[str, ...]) -> None:
        """What the bot has said to these people or posted in a channel. Cards are shown when asked about."""
        reader = Reader(self._slack, readers[0])
        for message in self._slack.messages:
            if message.user != self._slack.bot_user_id or message in self._messages_shown:
                continue
            self._messages_shown.add(message)
            channel = self._slack.channels[message.channel]
            if not is_card(message) and channel.dm_with in (None, *readers):
                where = f"to {self.name(channel.dm_with)}" if channel.dm_with else f"in #{channel.name}"
                first = len(self._buttons) + 1
                self._offer(channel.dm_with or readers[0], message, message.blocks)
                screen.message(f"Sayso, {where}", message, reader, first)
