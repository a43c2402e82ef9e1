"""Random interleavings, judged only by what people saw and clicked: never by the bot's own rows."""

import asyncio
import re
from collections import Counter
from dataclasses import dataclass, field

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sayso import Change, Context, tool
from sayso.store import audit
from sayso.testing import APPROVER, ASKER, BYSTANDER, SECOND_APPROVER, Bot, call

DAY = 86400
PEOPLE = [ASKER, APPROVER, SECOND_APPROVER, BYSTANDER]
ROLES = [(ASKER, APPROVER, SECOND_APPROVER), (APPROVER, SECOND_APPROVER), (ASKER, SECOND_APPROVER, BYSTANDER)]
people = st.sampled_from(PEOPLE)
picks = st.integers(0, 3)
policies = st.tuples(st.sampled_from(ROLES), st.sampled_from([1, 1, 2]))


@dataclass
class Request:
    id: str
    card: object
    deadline: float
    approvals: set = field(default_factory=set)
    """Who approved, and which change they had in front of them."""
    confirmations: set = field(default_factory=set)
    edited_by_another: bool = False
    ended: bool = False
    old_clicks: list = field(default_factory=list)

    def change(self):
        return tuple(map(int, re.search(r"(\d+) → (\d+)", self.card.shown).groups()))


class Approvals(RuleBasedStateMachine):
    def __init__(self, database):
        super().__init__()
        self.replicas, self.numbers = 0, iter(range(1, 10_000))
        self.requests, self.entries, self.broken = [], Counter(), []
        self.acts, self.hang = Counter(), False

        @tool(risk="high", approvers="ops")
        async def scale(ctx: Context, replicas: int) -> None:
            """Scale."""
            self.judge(ctx.call_id, replicas)
            self.replicas = replicas
            if self.hang:
                await asyncio.Event().wait()

        @scale.preview
        async def _(replicas: int):
            return [Change("replicas", self.replicas, replicas)]

        self.bot = Bot([scale], settings={"DATABASE_URL": database()}).__enter__()

    def judge(self, call_id, replicas):
        self.entries[call_id] += 1
        [request] = [request for request in self.requests if request.id == call_id]
        change = (self.replicas, replicas)
        voters = {
            who for who, saw in request.approvals if saw == change and who in self.role and who != ASKER
        }
        promises = {
            "enough approvers saw just this change": len(voters) >= self.quorum,
            "the requester confirmed an edit": not request.edited_by_another
            or change in request.confirmations,
            "it was not rejected or withdrawn": not request.ended,
            "it has not expired": self.bot.clock.now() < request.deadline,
            "it runs at most once": self.entries[call_id] == 1,
        }
        self.broken += [promise for promise, holds in promises.items() if not holds]

    def waiting(self):
        return [request for request in self.requests if "Withdraw" in request.card.buttons]

    def pick(self, number):
        if not self.waiting():
            self.ask()
        return self.waiting()[number % len(self.waiting())]

    def press(self, request, label, who, wait=True):
        if label not in request.card.buttons:
            return False
        self.bot.click(request.card, label, by=who, wait=wait)
        return True

    @initialize(policy=policies)
    def begin(self, policy):
        self.change_policy(policy)

    @rule(policy=policies)
    def change_policy(self, policy):
        self.role, self.quorum = policy
        self.bot.restart(policy=f"[roles]\nops = {list(self.role)}\n[tools.scale]\nquorum = {self.quorum}")

    @precondition(lambda self: len(self.waiting()) < 3)
    @rule()
    def ask(self):
        wanted = next(self.numbers)
        self.bot.model.otherwise = lambda request: (
            "Ok." if request.results else call("scale", replicas=wanted)
        )
        deadline = self.bot.clock.now() + 3 * DAY
        card = self.bot.ask("scale").card
        self.acts[ASKER, "asked"] += 1
        value = self.bot.slack.click_payload(ASKER, card, "Approve")["actions"][0]["value"]
        self.requests.append(Request(value.partition(":")[0], card, deadline))

    @rule(number=picks, voters=st.permutations(PEOPLE), count=st.integers(1, 6), crash=st.booleans())
    def approve(self, number, voters, count, crash):
        request = self.pick(number)
        for who in voters[:count]:
            if "Approve" in request.card.buttons:
                request.approvals.add((who, request.change()))
                self.acts[who, "clicked"] += 1
                self.hang, entered = crash, self.entries.total()
                self.press(request, "Approve", who, wait=False)
                self.bot.run(self.until_quiet_or_entered(entered))
                self.hang = False
                if crash:
                    self.bot.restart()
                self.bot.settle()

    async def until_quiet_or_entered(self, entered):
        quiet = asyncio.create_task(self.bot.app.drain())
        while not quiet.done() and self.entries.total() == entered:
            await asyncio.wait([quiet], timeout=0.002)
        quiet.cancel()

    @rule(number=picks, who=people)
    def click_now_and_deliver_later(self, number, who):
        request = self.pick(number)
        if "Approve" in request.card.buttons:
            payload = self.bot.slack.click_payload(who, request.card, "Approve")
            request.old_clicks.append((who, request.change(), payload))

    @rule()
    def deliver_old_clicks(self):
        for request in self.requests:
            for who, saw, payload in request.old_clicks:
                request.approvals.add((who, saw))
                self.acts[who, "clicked"] += 1
                assert self.bot.run(self.bot.slack.interact(payload)).acked
                self.bot.settle()

    @rule(number=picks, who=people)
    def edit(self, number, who):
        request = self.pick(number)
        if self.press(request, "Edit", who):
            self.acts[who, "clicked"] += 1
            if who in self.bot.slack.dialogs:
                change = (self.replicas, next(self.numbers))
                request.approvals.add((who, change))
                request.edited_by_another |= who != ASKER
                request.confirmations |= {change} if who == ASKER else set()
                assert self.bot.submit({"replicas": str(change[1])}, by=who) == {}

    @rule(number=picks, who=st.sampled_from([ASKER, ASKER, APPROVER]))
    def confirm(self, number, who):
        request = self.pick(number)
        request.confirmations |= (
            {request.change()} if who == ASKER and "Confirm" in request.card.buttons else set()
        )
        self.acts[who, "clicked"] += self.press(request, "Confirm", who)

    @rule(number=picks, who=people, label=st.sampled_from(["Reject", "Withdraw"]))
    def end(self, number, who, label):
        request = self.pick(number)
        if self.press(request, label, who):
            self.acts[who, "clicked"] += 1
            if who in self.bot.slack.dialogs:
                self.bot.submit(by=who)
            may = who == ASKER if label == "Withdraw" else who in self.role and who != ASKER
            assert may == (not request.card.buttons)
            request.ended |= may

    @rule()
    def change_the_record(self):
        self.replicas = next(self.numbers)

    @rule(duration=st.sampled_from(["1h", "2d"]), down=st.booleans())
    def jump(self, duration, down):
        if down:
            self.bot.restart(down_for=duration)
        else:
            self.bot.advance(duration)

    @invariant()
    def promises_hold(self):
        assert self.broken == []

    @invariant()
    def everything_is_on_record(self):
        rows = self.bot.audit()
        assert Counter(row["call_id"] for row in rows if row["event"] == "started") == self.entries
        ended = Counter(row["call_id"] for row in rows if row["event"] in ("done", "unknown"))
        assert ended == self.entries
        clicks = ("voted", "confirmed", "edited", "rejected", "withdrawn", "click_refused")
        recorded = Counter(
            (row["actor"], "clicked" if row["event"] in clicks else row["event"]) for row in rows
        )
        assert self.acts <= recorded

    def teardown(self):
        with self.bot.db.reading() as tx:
            fault = audit.verify(tx.conn).fault
        self.bot.__exit__(None)
        assert fault is None


def test_no_interleaving_breaks_a_promise(tmp_path, migrated_sqlite):
    machines = []

    def database():
        path = tmp_path / f"{len(machines)}.db"
        path.write_bytes(migrated_sqlite)
        return f"sqlite:///{path}"

    def machine():
        machines.append(Approvals(database))
        return machines[-1]

    # Shrinking would replay the whole bot hundreds of times; the steps that are printed are few enough.
    run_state_machine_as_test(
        machine, settings=settings(max_examples=25, stateful_step_count=25, phases=[Phase.generate])
    )
    assert sum(machine.entries.total() for machine in machines) >= 10
