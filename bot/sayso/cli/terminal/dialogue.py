"""What a typed line means: a request, a command, or the answer to a card."""

import re
from dataclasses import dataclass

from sayso.cli import output
from sayso.cli.terminal import form
from sayso.cli.terminal.chat import TerminalChat
from sayso.cli.terminal.keyboard import Keyboard
from sayso.demo import company
from sayso.domain.kinds import is_someone
from sayso.domain.records import Call

HELP = """\
/as NAME   be someone else; /as alone lists the people and their roles
/sayso     list what you can ask for; /sayso TOOL opens that tool's form
/1, /2     press the button that has this number
/new       start a conversation that remembers nothing earlier
/cards     ask again about the cards that still wait
/quit      leave, as Ctrl+D does
At a card, ? asks its requester something, and f opens its files."""

_YES = re.compile(r"y|yes|是", re.IGNORECASE)
_NO = re.compile(r"(?:n|no|否)(?:[\s,:，：]+(.*))?", re.IGNORECASE)
_REASON_CHARACTERS = 1000


@dataclass(frozen=True)
class _Question:
    user: str
    text: str
    yes: str
    no: str


class Dialogue:
    def __init__(self, chat: TerminalChat, keyboard: Keyboard, user: str) -> None:
        self._chat = chat
        self._keyboard = keyboard
        self._user = user
        self._put_off: set[str] = set()
        self._shown: tuple[object, ...] | None = None

    async def hold(self) -> None:
        while True:
            waiting = [call for call in await self._chat.waiting() if call.id not in self._put_off]
            if waiting:
                line = await self._ask_about(waiting[0])
            else:
                line = await self._keyboard.read(f"\n{self._chat.name(self._user)}> ")
            if line is None or line.lower() in ("/quit", "/exit"):
                return
            if line.startswith("/"):
                await self._obey(*line.partition(" ")[::2])
            elif line:
                await self._chat.say(self._user, line)
            if view := self._chat.form(self._user):
                await form.fill_in(self._chat, self._keyboard, self._user, view)

    async def _ask_about(self, call: Call) -> str | None:
        """Gives back a line that was no answer, to be taken as any other."""
        stands = (call.id, call.revision, call.state, len(call.snapshot.passed), len(call.talk))
        if self._shown != stands:
            self._shown = stands
            self._chat.show(call)
        question = _question(call)
        line = await self._keyboard.read(f"As {self._chat.name(question.user)}: {question.text} ")
        if line in ("?", "？"):
            clicked = await self._talk(question.user, call)
        elif line == "f" and call.files:
            clicked = await self._chat.open_files(question.user, call)
        elif line and question.yes == "reply" and not line.startswith("/"):
            clicked = await self._chat.click(question.user, call, "reply", line[:_REASON_CHARACTERS])
        elif line and _YES.fullmatch(line):
            clicked = await self._press(question.user, call, question.yes)
        elif line and (no := _NO.fullmatch(line)):
            reason = no[1] and no[1][:_REASON_CHARACTERS]
            clicked = await self._press(question.user, call, question.no, reason)
        else:
            self._put_off.update(other.id for other in ([call] if line == "" else await self._chat.waiting()))
            output.show("Left waiting. /cards asks again." if line is not None else "Nothing was decided.")
            return line
        if not clicked:
            self._put_off.add(call.id)
            output.show(f"{self._chat.name(question.user)} has no such button for this card.")
        return ""

    async def _press(self, user: str, call: Call, key: str, reason: str | None = None) -> bool:
        clicked = await self._chat.click(user, call, key, reason)
        if view := self._chat.form(user):
            await form.fill_in(self._chat, self._keyboard, user, view)
        return clicked

    async def _talk(self, user: str, call: Call) -> bool:
        """A question, and then the requester's answer to it."""
        if not await self._press(user, call, "ask"):
            return False
        for now in await self._chat.waiting():
            if now.id == call.id and len(now.talk) > len(call.talk):
                output.show(f"As {self._chat.name(call.requester)}:")
                await self._press(call.requester, now, "answer")
        return True

    async def _obey(self, command: str, rest: str) -> None:
        match command.lower():
            case "/as" if not rest.strip():
                self._list_people()
            case "/as":
                try:
                    person = company.called(rest)
                except ValueError as error:
                    output.show(str(error))
                    return
                self._user = person.slack_id
                output.show(f"You are {person.name}, {person.title}.")
            case "/sayso":
                await self._chat.command(self._user, rest.strip())
            case "/new":
                self._chat.start_afresh(self._user)
                output.show("This is a new conversation.")
            case "/cards":
                self._put_off, self._shown = set(), None
                if not await self._chat.waiting():
                    output.show("No card is waiting.")
            case _ if re.fullmatch(r"/\d{1,9}", command):
                if not await self._chat.press(self._user, int(command[1:])):
                    output.show(f"{self._chat.name(self._user)} has no button {command}.")
            case _:
                output.show(HELP if command == "/help" else f"There is no command {command}.\n{HELP}")

    def _list_people(self) -> None:
        for person in company.PEOPLE:
            roles = [role for role, holders in self._chat.roles.items() if person.slack_id in holders]
            held = f" [{', '.join(roles)}]" if roles else ""
            output.show(f"{person.handle:8}{person.name}, {person.title}{held}")


def _question(call: Call) -> _Question:
    """For the next person whom the card waits for. The gate still judges their click."""
    voters = [voter for voter in call.snapshot.voters if voter not in call.votes]
    if call.state == "unknown":
        user = next(iter(call.snapshot.voters), call.requester)
        return _Question(user, "did it happen? [y / n / Enter for later]", "happened", "did_not_happen")
    if call.needs_confirming or not voters:
        return _Question(call.requester, "confirm? [y / n / Enter for later]", "confirm", "withdraw")
    if call.snapshot.fulfilment.name == "reply":
        return _Question(voters[0], "reply? [your words / Enter for later]", "reply", "reply")
    more = " / ? to ask" * is_someone(call.requester) + " / f for files" * bool(call.files)
    keys = f"[y / n and a reason{more} / Enter for later]"
    if call.snapshot.is_task:
        return _Question(voters[0], f"done? {keys}", "done", "cannot")
    return _Question(voters[0], f"approve? {keys}", "approve", "reject")
