"""The people and the model of a chaos run, and the verdict on what they saw."""

import asyncio
import re
import time
from collections import Counter
from dataclasses import dataclass

from faults.processes import until
from sayso.testing import call
from sayso.testing.bot import APPROVER, SECOND_APPROVER, Thread

_PER_THREAD = 4
_THREADS_AT_ONCE = 8
_CHANNELS = 50
_KINDS = {"approved": 7, "withdrawn": 1, "question": 2}


@dataclass
class Request:
    number: int
    kind: str
    approved_at: float | None = None
    clicks: int = 0
    """Those that were acknowledged."""


class Crowd:
    def __init__(self, slack, size, rng):
        self._slack = slack
        kinds = rng.choices(list(_KINDS), list(_KINDS.values()), k=size)
        self.requests = [Request(number, kind) for number, kind in enumerate(kinds)]
        self.threads = []
        self.sent = self.resent = 0
        # No thread begins with a request of this number or above.
        self.allowed = 0
        groups = [self.requests[first : first + _PER_THREAD] for first in range(0, size, _PER_THREAD)]
        self._askers = {f"U{number}": group for number, group in enumerate(groups)}
        everyone = [APPROVER, SECOND_APPROVER, *self._askers]
        for person in everyone:
            slack.add_user(person, f"Person {person}")
        for number in range(_CHANNELS):
            slack.add_channel(f"C{number}", f"room-{number}", everyone)

    def think(self, asked):
        number = int(re.findall(r"invoice (\d+)", asked.question)[-1])
        if asked.results or self.requests[number].kind == "question":
            return f"About invoice {number}. {' '.join(asked.results)}"
        return call("pay", invoice=number)

    async def talk(self):
        """Returns when every thread has as many answers as requests."""
        talking = set()
        async with asyncio.TaskGroup() as tasks:
            for number, (asker, requests) in enumerate(self._askers.items()):
                first = requests[0].number
                await until(lambda first=first: len(talking) < _THREADS_AT_ONCE and first < self.allowed)
                task = tasks.create_task(self._converse(asker, f"C{number % _CHANNELS}", requests))
                talking.add(task)
                task.add_done_callback(talking.remove)

    async def _converse(self, asker, channel, requests):
        slack = self._slack
        thread = Thread(slack, channel, slack.write(asker, channel, "This month's bills").ts)
        self.threads.append((thread, requests))
        async with asyncio.TaskGroup() as tasks:
            for request in requests:
                text = f"<@{slack.bot_user_id}> see to invoice {request.number}"
                await self._insist(
                    slack.deliver, slack.event_for(slack.write(asker, channel, text, thread.ts))
                )
                self.sent += 1
                tasks.create_task(self._decide(asker, thread, requests, request))

    async def _decide(self, asker, thread, requests, request):
        again_at = 0
        while len(self._answers(thread)) < len(requests):
            card = next((m for m in self._posts(thread) if _about(m) == ("card", request.number)), None)
            if card and "Approve" in card.buttons and time.monotonic() > again_at:
                await self._click(asker, card, request)
                # A click can be declined, as when Slack will not say who made it.
                again_at = time.monotonic() + 15
            await asyncio.sleep(0.25)

    async def _click(self, asker, card, request):
        clicks = [(asker, "Withdraw")]
        if request.kind == "approved":
            clicks = [(APPROVER, "Approve"), ((APPROVER, SECOND_APPROVER)[request.number % 2], "Approve")]
            request.approved_at = request.approved_at or time.time()
        payloads = [self._slack.click_payload(person, card, label) for person, label in clicks]
        await asyncio.gather(*(self._insist(self._slack.interact, payload) for payload in payloads))
        request.clicks += len(clicks)

    async def _insist(self, send, payload):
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
            answers = {number: message.shown for kind, number, message in posts if kind == "answer"}
            endings["plain errors"] += sum(post[:2] == ("answer", None) for post in posts)
            for request in requests:
                card = cards.get(request.number)
                state = card and re.search(r"\*(.+?):\*", card.text)[1]
                ending = state or _without_a_card(request, answers.get(request.number))
                endings[ending] += 1
                if ending == "No card and no reason":
                    faults.append(f"invoice {request.number}: it had no card, and no reason was given")
                found = _request_faults(request, state, payments[request.number], rulings[request.number])
                faults += [f"invoice {request.number}: {fault}" for fault in found]
        return faults, endings


def _about(message):
    """Its kind, and the invoice that it names."""
    if message.blocks[0]["type"] == "markdown":
        named = re.match(r"About invoice (\d+)", message.blocks[0]["text"])
        return "answer", named and int(named[1])
    if fields := next((block["fields"] for block in message.blocks if "fields" in block), None):
        return "card", int(fields[1]["text"])
    return "notice", None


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
    order = list(dict.fromkeys(number for _, number in named))
    if order != sorted(order):
        yield f"{where}: out of order, {order}"


def _request_faults(request, state, payments, rulings):
    if len(payments) > 1:
        yield "paid twice"
    if payments and (request.approved_at is None or min(payments) < request.approved_at):
        yield "paid without approval"
    if rulings < request.clicks:
        yield "an acknowledged click was lost"
    if state == "Done" and not payments:
        yield "shown as done, but never paid"
    if payments and state not in ("Done", "Outcome unknown"):
        yield f"paid, but shown as {state}"
    if state not in (None, "Done", "Outcome unknown", "Withdrawn", "Not run"):
        yield f"left as {state}"
