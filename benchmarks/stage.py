"""One contender's Slack and model, and the people who ask and approve there."""

import asyncio
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.model import REPLICAS, Model, Plan
from sayso import Button, Result, wording
from sayso.slack import records
from sayso.testing.model import Json
from sayso.testing.slack import FakeSlack, Message, Reply

APPROVER = "UAPPROVER"
ASKERS = [f"UASKER{number}" for number in range(20)]
_COLLEAGUE = "UCOLLEAGUE"
_PATIENCE = 60
# Across stages, or Sayso would take a request for a repeat of one that waits in its database.
_services = itertools.count()


class Failed(Exception):
    """A contender did not do the job, so its figures would mean nothing."""


@dataclass
class Asked:
    plan: Plan
    mention: Message
    ack: Reply
    by_form: bool = False

    def is_answer(self, message: Message) -> bool:
        """With no model, the answer is the line that states the outcome."""
        if self.by_form:
            return "Done" in message.shown and not message.edits
        return self.plan.answer in message.shown

    @property
    def thread_ts(self) -> str | None:
        return self.mention.thread_ts or (None if self.mention.channel.startswith("D") else self.mention.ts)


class Stage:
    """With 100 channels in turn, Slack's limit of a post a second in each holds nobody up."""

    def __init__(self, channels: int = 100, model_seconds: float = 0) -> None:
        self.slack, self.model = FakeSlack(), Model(model_seconds)
        self.asked: list[Asked] = []
        self.slack_calls: Counter[str] = Counter()
        self.channels = [f"CROOM{number}" for number in range(channels)]
        self._numbers = itertools.count()
        self._changed: defaultdict[str, asyncio.Condition] = defaultdict(asyncio.Condition)
        self.slack.record = False
        self.slack.after_call = self._note
        # A late acknowledgement is measured, not cut off.
        self.slack.ack_timeout = _PATIENCE
        people = [APPROVER, _COLLEAGUE, *ASKERS]
        for person in people:
            self.slack.add_user(person, person[1:].title(), f"{person.lower()}@example.com")
        for channel in self.channels:
            self.slack.add_channel(channel, channel.lower(), people)

    async def ask(
        self, *, earlier: int = 0, reads: int = 1, changes: bool = True, by: str = "", dm: bool = False
    ) -> Asked:
        """Mention the bot in a thread of its own or a DM, and wait for the acknowledgement."""
        slack, number = self.slack, next(self._numbers)
        plan = Plan(f"svc{next(_services):06}", earlier, reads, changes)
        self.model.plans[plan.service] = plan
        asker = by or ASKERS[number % len(ASKERS)]
        channel = slack.dm(asker) if dm else self.channels[number % len(self.channels)]
        thread_ts = None
        for author, line in zip(itertools.cycle([_COLLEAGUE, asker]), plan.thread):
            written = slack.write(author, channel, line, thread_ts)
            thread_ts = thread_ts or written.ts
        mention = slack.write(asker, channel, f"<@{slack.bot_user_id}> {plan.question}", thread_ts)
        self.asked.append(asked := Asked(plan, mention, await slack.deliver(slack.event_for(mention))))
        return asked

    async def ask_by_form(self) -> Asked:
        """Press a record's button in a channel, and submit the form that it opens."""
        slack, number = self.slack, next(self._numbers)
        plan, asker = Plan(f"svc{next(_services):06}"), ASKERS[number % len(ASKERS)]
        record = slack.write(slack.bot_user_id, self.channels[number % len(self.channels)], "")
        record.blocks = records.blocks(wording.for_person(), Result(Button("Scale", "scale")), "record")
        await slack.click(asker, record, "Scale")
        ack = await slack.submit(asker, {"service": plan.service, "replicas": str(REPLICAS)})
        self.asked.append(asked := Asked(plan, record, ack, by_form=True))
        return asked

    async def card(self, asked: Asked) -> Message:
        return await self._until(asked, "card", lambda message: "Approve" in message.buttons)

    async def answer(self, asked: Asked) -> Message:
        return await self._until(asked, "answer", asked.is_answer)

    async def approved_requests(self, count: int, earlier: int = 0, *, by_form: bool = False) -> None:
        """The whole job, one step at a time.

        Every card is posted before the first click, so that each request is really put away and taken
        up again, as it is when a person takes seconds to decide.
        """
        waiting = []
        for _ in range(count):
            asked = await (self.ask_by_form() if by_form else self.ask(earlier=earlier))
            waiting.append((asked, await self.card(asked)))
        for asked, card in waiting:
            if not (await self.slack.click(APPROVER, card, "Approve")).acked:
                raise Failed(f"The click for {asked.plan.service} was not acknowledged.")
            await self.answer(asked)
            await self._until(asked, "updated card", _is_done)

    def answers(self, asked: Asked) -> int:
        return sum(map(asked.is_answer, self._posts(asked)))

    def verify(self, changes: list[str]) -> None:
        """`changes` names the service of each change that ran."""
        faults = [*self.model.faults, *map(str, self.slack.refusals)]
        ran = Counter(changes)
        for asked in self.asked:
            plan, posts = asked.plan, self._posts(asked)
            seen = {
                "acknowledgements": (asked.ack.acked, 1),
                "changes": (ran[plan.service], plan.changes),
                "answers": (self.answers(asked), 1),
                "updated cards": (sum(map(_is_done, posts)), plan.changes),
                "posts": (len(posts), 1 + plan.changes),
            }
            faults += [
                f"{plan.service} had {got:d} {what}" for what, (got, due) in seen.items() if got != due
            ]
        if faults:
            raise Failed(f"{len(faults)} faults, beginning with: {faults[:3]}")

    def _posts(self, asked: Asked) -> list[Message]:
        replies = self.slack.timeline(asked.mention.channel, asked.thread_ts)
        return [message for message in replies if message.user == self.slack.bot_user_id]

    async def _until(self, asked: Asked, what: str, is_it: Callable[[Message], bool]) -> Message:
        changed = self._changed[asked.mention.channel]
        try:
            async with asyncio.timeout(_PATIENCE), changed:
                while (found := next(filter(is_it, self._posts(asked)), None)) is None:
                    await changed.wait()
        except TimeoutError:
            shown = [message.shown for message in self._posts(asked)]
            raise Failed(
                f"No {what} for {asked.plan.service}. Posted: {shown}. The model: {self.model.faults[:3]}"
            ) from None
        return found

    async def _note(self, method: str, arguments: Json) -> None:
        self.slack_calls[method] += 1
        if method.startswith("chat."):
            async with (changed := self._changed[arguments["channel"]]):
                changed.notify_all()


def _is_done(message: Message) -> bool:
    return message.edits > 0 and not message.buttons and "Done" in message.shown
