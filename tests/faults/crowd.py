"""The people and the model of a chaos run, and the verdict on what they saw."""

import asyncio
import itertools
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from faults.processes import until
from sayso.testing import call
from sayso.testing.bot import APPROVER, SECOND_APPROVER, Thread

_PER_THREAD = 4
_THREADS_AT_ONCE = 8
_CHANNELS = 50
_KINDS = {"approved": 3, "batch": 2, "delegated": 2, "withdrawn": 1, "question": 2}
# A batch pays its request's invoice, and the one that is this much higher.
_SECOND = 1_000_000
_DELEGATE = "UDELEGATE"


@dataclass
class Request:
    number: int
    kind: str
    approved_at: float | None = None
    clicks: Counter = field(default_factory=Counter)
    """Those that were acknowledged, by invoice."""

    @property
    def invoices(self):
        return [self.number, self.number + _SECOND] if self.kind == "batch" else [self.number]


class Crowd:
    def __init__(self, slack, size, rng):
        self._slack = slack
        kinds = rng.choices(list(_KINDS), list(_KINDS.values()), k=size)
        self.requests = [Request(number, kind) for number, kind in enumerate(kinds)]
        self.threads = []
        self._has_delegate = asyncio.Event()
        self.sent = self.resent = 0
        # No thread begins with a request of this number or above.
        self.allowed = 0
        groups = [self.requests[first : first + _PER_THREAD] for first in range(0, size, _PER_THREAD)]
        self._askers = {f"U{number}": group for number, group in enumerate(groups)}
        self.everyone = [APPROVER, SECOND_APPROVER, _DELEGATE, *self._askers]
        for person in self.everyone:
            slack.add_user(person, f"Person {person}")
        for number in range(_CHANNELS):
            slack.add_channel(f"C{number}", f"room-{number}", self.everyone)

    def think(self, asked):
        if "invoice" not in asked.question:
            last_day = str(datetime.now(UTC).date() + timedelta(days=7))
            return (
                "Ok." if asked.results else call("delegate_approvals", to=f"<@{_DELEGATE}>", until=last_day)
            )
        number = int(re.findall(r"invoice (\d+)", asked.question)[-1])
        if asked.results or self.requests[number].kind == "question":
            return f"About invoice {number}. {' '.join(asked.results)}"
        return [call("pay", invoice=invoice) for invoice in self.requests[number].invoices]

    async def talk(self):
        """Returns when every thread has as many answers as requests."""
        talking = set()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._delegate())
            for number, (asker, requests) in enumerate(self._askers.items()):
                first = requests[0].number
                await until(lambda first=first: len(talking) < _THREADS_AT_ONCE and first < self.allowed)
                task = tasks.create_task(self._converse(asker, f"C{number % _CHANNELS}", requests))
                talking.add(task)
                task.add_done_callback(talking.remove)

    async def _delegate(self):
        """A fault may end the request unmet, and then the approver asks again."""
        slack = self._slack
        dm = Thread(slack, slack.dm(APPROVER), None)
        while not any("*Done:*" in card.text for card in dm.cards):
            answered = len(dm.answers)
            await self.insist(slack.deliver, slack.event_for(slack.write(APPROVER, dm.channel, "I am away")))
            while len(dm.answers) == answered or any(
                card.buttons for card in dm.cards[-1:] if "❓" not in card.text
            ):
                for card in dm.cards:
                    if "Confirm" in card.buttons:
                        await self.insist(slack.interact, slack.click_payload(APPROVER, card, "Confirm"))
                await asyncio.sleep(0.25)
        self._has_delegate.set()

    async def _converse(self, asker, channel, requests):
        slack = self._slack
        thread = Thread(slack, channel, slack.write(asker, channel, "This month's bills").ts)
        self.threads.append((thread, requests))
        async with asyncio.TaskGroup() as tasks:
            for request in requests:
                text = f"<@{slack.bot_user_id}> see to invoice {request.number}"
                await self.insist(
                    slack.deliver, slack.event_for(slack.write(asker, channel, text, thread.ts))
                )
                self.sent += 1
                tasks.create_task(self._decide(asker, thread, requests, request))

    async def _decide(self, asker, thread, requests, request):
        again_at = 0
        if request.kind == "delegated":
            await self._has_delegate.wait()
        while len(self._answers(thread)) < len(requests):
            waiting = (m for m in self._posts(thread) if {"Approve", "Approve all"} & set(m.buttons))
            card = next((m for m in waiting if _about(m)[1] in request.invoices), None)
            if card and time.monotonic() > again_at:
                await self._click(asker, card, request)
                # A click can be declined, as when Slack will not say who made it.
                again_at = time.monotonic() + 15
            await asyncio.sleep(0.25)

    async def _click(self, asker, card, request):
        clicks = [(asker, "Withdraw")]
        items = [_invoice(block) for block in card.blocks if "accessory" in block]
        if request.kind != "withdrawn":
            voters = [APPROVER, (APPROVER, SECOND_APPROVER)[request.number % 2]]
            voters = [_DELEGATE] * 2 if request.kind == "delegated" else voters
            clicks = [(voter, "Approve all" if items else "Approve") for voter in voters]
            request.approved_at = request.approved_at or time.time()
        payloads = [self._slack.click_payload(person, card, label) for person, label in clicks]
        await asyncio.gather(*(self.insist(self._slack.interact, payload) for payload in payloads))
        request.clicks.update((items or [_about(card)[1]]) * len(clicks))

    async def insist(self, send, payload):
        while not (await send(payload)).acked:
            self.resent += 1
            await asyncio.sleep(0.5)

    def _posts(self, thread):
        timeline = self._slack.timeline(thread.channel, thread.ts)
        return [message for message in timeline if message.user == self._slack.bot_user_id]

    def _answers(self, thread):
        return [message for message in self._posts(thread) if _about(message)[0] == "answer"]

    def judge(self, payments, rulings):
        """Each broken promise, and a count of the endings.

        payments: when the tool paid, by invoice. rulings: how many clicks are on record, by invoice.
        """
        faults, endings = [], Counter()
        for thread, requests in self.threads:
            posts = [(*_about(message), message) for message in self._posts(thread)]
            faults += _thread_faults(posts, requests)
            cards = {number: message for kind, number, message in posts if kind == "card"}
            batches = [message for kind, _, message in posts if kind == "batch"]
            states = {invoice: state for batch in batches for invoice, state in _item_states(batch)}
            states |= {invoice: re.search(r"\*(.+?):\*", card.text)[1] for invoice, card in cards.items()}
            answers = {number: message.shown for kind, number, message in posts if kind == "answer"}
            endings["plain errors"] += sum(post[:2] == ("answer", None) for post in posts)
            endings["batches"] += len(batches)
            for request, invoice in ((r, invoice) for r in requests for invoice in r.invoices):
                state = states.get(invoice)
                ending = state or _without_a_card(request, answers.get(request.number))
                endings[ending] += 1
                if ending == "No card and no reason":
                    faults.append(f"invoice {invoice}: it had no card, and no reason was given")
                if request.kind == "delegated" and payments[invoice]:
                    endings["paid on a delegate's vote"] += 1
                    if f"<@{_DELEGATE}> in place of <@{APPROVER}>" not in cards[invoice].shown:
                        faults.append(f"invoice {invoice}: its card does not name both people")
                found = _request_faults(request, invoice, state, payments[invoice], rulings[invoice])
                faults += [f"invoice {invoice}: {fault}" for fault in found]
        return faults, endings


def is_answer(message):
    """In the model's words or, when it has timed out for good, as a record alone."""
    first = message.blocks[0]
    return first["type"] == "markdown" or first.get("block_id", "").startswith("record")


def _about(message):
    """Its kind, and the invoice that it names."""
    if is_answer(message):
        named = re.match(r"About invoice (\d+)", message.shown)
        return "answer", named and int(named[1])
    if fields := next((block["fields"] for block in message.blocks if "fields" in block), None):
        return "card", int(fields[1]["text"])
    if items := _item_states(message):
        return "batch", items[0][0] % _SECOND
    return "notice", None


def _invoice(block):
    named = re.fullmatch(r"\d\. Invoice: (\d+)", block["text"]["text"]) if "text" in block else None
    return named and int(named[1])


def _item_states(batch):
    """The invoice and the state of each item, but for those that have moved to cards of their own."""
    return [
        (invoice, re.match(r"\d\. \S+ ([\w ]+)", below["elements"][0]["text"])[1].strip())
        for block, below in itertools.pairwise(batch.blocks)
        if (invoice := _invoice(block)) is not None
    ]


def _without_a_card(request, answer):
    if answer is None:
        # `_thread_faults` sees to it that there is a plain error instead.
        return "Ended in a plain error"
    if request.kind == "question":
        return "Questions answered"
    return "Refused, as a look-up failed" if "A look-up failed" in answer else "No card and no reason"


def _thread_faults(posts, requests):
    where = f"the thread of invoice {requests[0].number}"
    named = [(kind, number) for kind, number, _ in posts if number is not None]
    for (kind, number), times in Counter(named).items():
        if times > 1:
            yield f"invoice {number}: its {kind} was doubled"
    if (answers := sum(kind == "answer" for kind, *_ in posts)) != len(requests):
        yield f"{where}: {answers} answers to {len(requests)} requests"
    # A request gives way to the next once it has an answer or a card.
    order = list(dict.fromkeys(number % _SECOND for _, number in named))
    if order != sorted(order):
        yield f"{where}: out of order, {order}"


def _request_faults(request, invoice, state, payments, rulings):
    if len(payments) > 1:
        yield "paid twice"
    if payments and (request.approved_at is None or min(payments) < request.approved_at):
        yield "paid without approval"
    if rulings < request.clicks[invoice]:
        yield "an acknowledged click was lost"
    if state == "Done" and not payments:
        yield "shown as done, but never paid"
    if payments and state not in ("Done", "Outcome unknown"):
        yield f"paid, but shown as {state}"
    if state not in (None, "Done", "Outcome unknown", "Withdrawn", "Not run"):
        yield f"left as {state}"
