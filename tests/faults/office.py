"""The people who pass steps and carry out tasks in a chaos run, and the verdict on their requests."""

import asyncio
import re
import time
from collections import Counter
from dataclasses import dataclass

from faults.crowd import is_answer
from faults.processes import until
from faults.routes import KIND, Route, cards_of, rows_of
from sayso.testing import call

ROUTE = Route("ULEAD", "UBOTH", "UFINANCE")
_REQUESTS_PER_CASE = 7
_ENDINGS = ("Done", "Outcome unknown", "Not run")


@dataclass
class Case:
    name: str
    asker: str
    tool: str
    approved_at: float = float("inf")
    """When its last step was first clicked by someone who may pass it."""


class Office:
    """Expenses and refunds in turn, each asked for by DM."""

    def __init__(self, slack, crowd):
        self._slack, self._crowd = slack, crowd
        count = len(crowd.requests) // _REQUESTS_PER_CASE
        self._cases = [Case(f"case-{n}", f"UCASE{n}", (KIND, "refund")[n % 2]) for n in range(count)]
        # A person has one dialog open at a time.
        self._screens = {person: asyncio.Lock() for person in ROUTE.payroll}
        for person in (ROUTE.both, *ROUTE.payroll, *(case.asker for case in self._cases)):
            slack.add_user(person, f"Person {person}")

    def think(self, asked):
        case = self._cases[int(re.findall(r"case-(\d+)", asked.question)[-1])]
        return f"Ok. {asked.results[0]}" if asked.results else call(case.tool, case=case.name)

    async def work(self):
        async with asyncio.TaskGroup() as tasks:
            for number, case in enumerate(self._cases):
                await until(lambda number=number: self._crowd.sent >= number * _REQUESTS_PER_CASE)
                tasks.create_task(self._see_through(case))

    async def _see_through(self, case):
        slack, first_click, again_at = self._slack, None, Counter()
        message = slack.write(case.asker, slack.dm(case.asker), f"see to {case.name}")
        await self._crowd.insist(slack.deliver, slack.event_for(message))
        while self._ending(case) is None:
            # Who has a card, and with which button, tells how far it has come.
            if any(self._click_of(case, person, "Mark done") for person in ROUTE.payroll):
                stage = "task"
            else:
                stage = "second" if self._click_of(case, ROUTE.finance, "Approve") else "first"
            first_click = first_click or self._click_of(case, ROUTE.both, "Approve")
            if first_click and time.monotonic() > again_at[stage]:
                if stage == "task":
                    await asyncio.gather(*(self._mark_done(case, person) for person in ROUTE.payroll))
                else:
                    # At the second step too, where it must count for nothing.
                    await asyncio.gather(*(self._crowd.insist(slack.interact, first_click) for _ in "12"))
                if stage == "second" and (click := self._click_of(case, ROUTE.finance, "Approve")):
                    case.approved_at = min(case.approved_at, time.time())
                    await self._crowd.insist(slack.interact, click)
                # A click can be declined, as when Slack will not say who made it.
                again_at[stage] = time.monotonic() + 15
            await asyncio.sleep(0.25)

    async def _mark_done(self, case, person):
        slack = self._slack
        async with self._screens[person]:
            if click := self._click_of(case, person, "Mark done"):
                slack.restack(person, [])
                await self._crowd.insist(slack.interact, click)
                if person in slack.dialogs and not (await slack.submit(person, {"note": "Paid."})).acked:
                    await self._crowd.insist(slack.interact, slack.submissions[person])

    def _dm(self, person):
        timeline = self._slack.timeline(self._slack.dm(person), None)
        return [message for message in timeline if message.user == self._slack.bot_user_id]

    def _click_of(self, case, person, label):
        cards = cards_of(case.name, (message for message in self._dm(person) if label in message.buttons))
        return self._slack.click_payload(person, cards[0], label) if cards else None

    def _ending(self, case):
        messages = self._dm(case.asker)
        if cards := cards_of(case.name, messages):
            return next((ending for ending in _ENDINGS if f"*{ending}:*" in cards[0].text), None)
        return "No card" if any(map(is_answer, messages)) else None

    def judge(self, record, refunds):
        """Each broken promise, and a count of the endings. refunds: when the tool ran, by case."""
        faults, endings = [], Counter()
        for case in self._cases:
            rows, ending, runs = rows_of(case.name, record), self._ending(case), refunds[case.name]
            events, is_kind = Counter(row["event"] for row in rows), case.tool == KIND
            endings[f"{'tasks' if is_kind else 'tools'} after two steps: {ending}"] += 1
            copies = [len(cards_of(case.name, self._dm(person))) for person in (case.asker, *ROUTE.payroll)]
            told = sum("as done" in message.shown for message in self._dm(case.asker))
            promises = {
                "it never ended": ending is not None,
                "it was asked for twice": len({row["call_id"] for row in rows}) <= 1,
                "its card was doubled": max(copies) <= 1,
                "its card was lost": ending != "No card" or not events["pending"],
                "its card and the record differ": (ending == "Done") == bool(events["done"]),
                "it ended before its last approval": ending != "Done" or case.approved_at < time.time(),
                "it ran before its last approval": all(at > case.approved_at for at in runs),
                f"it ran {len(runs)} times": is_kind or events["done"] <= len(runs) <= events["started"],
                "its task was lost": not is_kind or events["approved"] == events["done"] == told,
            }
            found = [fault for fault, holds in promises.items() if not holds]
            faults += [f"{case.name}: {fault}" for fault in (*found, *(ROUTE.faults(rows) if rows else ()))]
        return faults, endings
