"""From approved to settled: the recheck, the start, time-outs and recovery."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from sayso.approvals import moves, states
from sayso.approvals.entry import Outcome, cut, enter
from sayso.approvals.gate import Gate, Refusal
from sayso.domain import limits
from sayso.domain.errors import ToolError
from sayso.domain.records import Call, Place, Run, Terms
from sayso.domain.workspace import LookupFailed
from sayso.logs import log, log_fault
from sayso.store import calls, runs
from sayso.store.db import UNAVAILABLE, Tx
from sayso.store.lanes import Lane, Save
from sayso.toolkit.base import Arguments, InvalidArguments, Tool
from sayso.toolkit.context import User

_ENTRIES = 3
_RECHECK_AGAIN_AFTER = 15
_SAVE_ATTEMPTS = 30
_LOST = "Sayso stopped while it was running."


@dataclass(frozen=True)
class _Ready:
    tool: Tool
    given: dict[str, Any]
    arguments: Arguments
    user: User


class Executor:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._db = gate.db
        self._running: set[asyncio.Task[Any]] = set()
        self.closing = False

    def plan_reads(
        self, tx: Tx, run: Run, reads: list[Call], datasets: frozenset[str]
    ) -> Callable[[], Awaitable[Save]]:
        """The job that runs a step's reads side by side."""
        # Counted beforehand, so that a read which kills the process is not entered for ever.
        for call in reads:
            calls.save(tx, call, attempts=call.attempts + 1)

        async def read(call: Call, user: User | None) -> Outcome:
            try:
                ready = await self._ready(call, user)
            except (ToolError, Refusal, LookupFailed) as error:
                return Outcome("failed", str(error))
            # The policy or the tool may have changed during a restart.
            if self._gate.policy.rule(ready.tool).risk != "read":
                return Outcome("failed", "This tool now needs approval. Ask for it again.")
            return await self._enter(call, ready) if call.attempts <= _ENTRIES else Outcome("failed", _LOST)

        async def job() -> Save:
            try:
                user = await self._gate.people.user(run.user_id, datasets)
                outcomes = await asyncio.gather(*(read(call, user) for call in reads))
            except LookupFailed as error:
                outcomes = [Outcome("failed", f"A look-up failed ({error}).")] * len(reads)

            def save(tx: Tx) -> None:
                for call, outcome in zip(reads, outcomes, strict=True):
                    moves.move(tx, run, call, outcome.state, result=outcome.result, seconds=outcome.seconds)

            return save

        return job

    def plan_call(
        self, tx: Tx, lane: Lane, run: Run, call: Call, datasets: frozenset[str]
    ) -> Callable[[], Awaitable[Save]]:
        """The job that takes on an approved call, or a change left started by a worker that is gone."""
        if call.state == "started":
            return partial(self._recover, lane, run, call, datasets)
        # Counted beforehand, so that a preview which kills the process does not kill it at every start.
        calls.save(tx, call, attempts=call.attempts + 1)
        return partial(self._start, lane, run, call, datasets)

    async def close(self, grace: float) -> None:
        """Start nothing more, and let running changes finish."""
        self.closing = True
        if self._running:
            await asyncio.wait(self._running, timeout=max(grace, 0))
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _start(self, lane: Lane, run: Run, call: Call, datasets: frozenset[str]) -> Save:
        shown = call.shown
        if call.attempts > limits.ATTEMPTS_PER_STEP:
            return partial(_refuse, run, call, "Its last checks were interrupted each time. Nothing was run.")
        try:
            ready = await self._ready(call, await self._gate.people.user(call.requester, datasets))
            today = await self._gate.assess(ready.tool, ready.given, ready.user, call.id, call.escalated_to)
            if today.arguments != shown.arguments:
                raise ToolError("The person that it names is no longer the same record.")
            standing = [await self._gate.may_vote(voter, call, today) for voter in call.votes]
        except (ToolError, Refusal, InvalidArguments) as error:
            return partial(_refuse, run, call, str(error))
        except LookupFailed as error:
            if error.lasting or not moves.has_card(call):
                return partial(_refuse, run, call, f"A look-up failed ({error}), so nothing was run.")
            return lambda tx: calls.save(tx, call, attempts=0, retry_at=tx.now + _RECHECK_AGAIN_AFTER)

        if sum(standing) < today.quorum or (moves.has_card(call) and today.changes != shown.changes):
            places = await self._gate.card_places(run, today.voters)
            return lambda tx: self._ask_again(tx, run, call, ready.tool, today, places)

        def mark_started(tx: Tx) -> None:
            if states.is_overdue(call, tx.now):
                moves.expire(tx, run, call)
            else:
                # Nobody saw the preview of a call without a card, so today's is the one that counts.
                unseen: dict[str, Any] = {} if moves.has_card(call) else {"terms": today}
                moves.move(tx, run, call, "started", attempts=1, retry_at=None, **unseen)

        return await self._change(lane, call, ready, mark_started)

    async def _change(self, lane: Lane, call: Call, ready: _Ready, mark: Callable[[Tx], None]) -> Save:
        """Commit that the tool is about to be entered, and only then enter it."""

        async def to_the_end() -> None:
            await lane.write(mark)
            if call.state == "started":
                outcome = await self._enter(call, ready)
                # Left as started, an idempotent change is entered again on the loop's next turn.
                if outcome.state != "unknown" or not _may_enter_again(call):
                    await self._insist(partial(lane.testify, partial(_save, call, outcome)))

        if not self.closing:
            await self._track(to_the_end())
        return None

    def _ask_again(self, tx: Tx, run: Run, call: Call, tool: Tool, today: Terms, places: list[Place]) -> None:
        had_card = moves.has_card(call)
        deadlines = {} if had_card else moves.deadlines(tx.now, self._gate.policy.rule(tool), today)
        moves.revise(tx, run, call, today, places, stale=had_card, **deadlines)
        moves.record_terms(tx, run, call, "stale")
        if states.is_ready(call):
            # The policy no longer asks for approval, but people saw other facts than these.
            moves.update(tx, run, call, confirm="stale")
        if had_card:
            people = [*today.voters, *([call.requester] if call.confirm else [])]
            text = f"things changed before “{today.title}” could run. Its card shows today's values."
            moves.tell(tx, run, call, list(dict.fromkeys(people)), text)

    async def _recover(self, lane: Lane, run: Run, call: Call, datasets: frozenset[str]) -> Save:
        lost = partial(_save, call, Outcome("unknown", _LOST))
        if not _may_enter_again(call):
            return lost
        try:
            ready = await self._ready(call, await self._gate.people.user(call.requester, datasets))
        except (ToolError, Refusal, LookupFailed):
            return lost

        def mark_entered(tx: Tx) -> None:
            calls.save(tx, call, attempts=call.attempts + 1)
            moves.record(tx, run, call, "reentered")

        return await self._change(lane, call, ready, mark_entered) if ready.tool.idempotent else lost

    async def _ready(self, call: Call, user: User | None) -> _Ready:
        """Check the requester's permission, and rebuild exactly the arguments that were shown."""
        if user is None:
            raise Refusal("The requester is no longer a full member of the workspace.")
        tool = await self._gate.permitted(call.tool, user)
        if tool.schema_digest != call.shown.schema:
            raise ToolError("The tool's arguments have been redefined since this was asked for. Ask again.")
        return _Ready(tool, *_as_shown(tool, call.shown), user)

    async def _enter(self, call: Call, ready: _Ready) -> Outcome:
        timeout = self._gate.policy.rule(ready.tool).timeout
        ctx = self._gate.context(ready.user, call.id, call.shown if ready.tool.risk != "read" else None)
        entry = asyncio.create_task(enter(call, ready.tool, ready.arguments, ctx))
        try:
            await asyncio.wait([entry], timeout=timeout)
        except asyncio.CancelledError:
            entry.cancel()
            raise
        if entry.done():
            return entry.result()
        if call.is_change:
            # Cancelling would not undo it. Left alone, it may yet say how it ended.
            self._track(self._await_late_result(call, entry))
        else:
            entry.cancel()
        return Outcome("unknown" if call.is_change else "failed", f"It did not finish within {timeout:g} s.")

    async def _await_late_result(self, call: Call, entry: asyncio.Task[Outcome]) -> None:
        outcome = await entry
        if outcome.state != "unknown":
            await self._insist(partial(self._db.write, partial(_save, call, outcome)))

    async def _insist(self, write: Callable[[], Awaitable[None]]) -> None:
        """Wait for the database, since this process is the only one that knows how the change ended."""
        for _ in range(_SAVE_ATTEMPTS - 1):
            try:
                return await write()
            except UNAVAILABLE:
                log.warning("The database is busy or down; holding on to a tool's result")
                await self._db.clock.sleep(1)
        return await write()

    def _track(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task


def _refuse(run: Run, call: Call, reason: str, tx: Tx) -> None:
    moves.move(tx, run, call, "refused", result=cut(reason))


def _save(entered: Call, outcome: Outcome, tx: Tx) -> None:
    call, run = calls.get(tx, entered.id), runs.get(tx, entered.run_id)
    if call is None:
        return
    if outcome.state in states.MOVES.get(call.state, ()):
        moves.move(tx, run, call, outcome.state, result=outcome.result, seconds=outcome.seconds)
        if outcome.state == "unknown":
            _ask_what_happened(tx, run, call)
    elif call.decided_by and outcome.state != "unknown":
        moves.record(tx, run, call, "late_result", outcome=outcome.state, result=outcome.result)
        if outcome.state != call.state:
            truth = "did happen after all" if outcome.state == "done" else "did not happen after all"
            text = f"a correction: “{call.shown.title}” {truth}. Its tool has only now answered."
            moves.tell(tx, run, call, list(dict.fromkeys([call.decided_by, call.requester])), text)


def _ask_what_happened(tx: Tx, run: Run, call: Call) -> None:
    if moves.has_card(call):
        text = f"it is not known whether “{call.shown.title}” happened. Please check, and say on its card."
        moves.tell(tx, run, call, list(call.votes) or [call.requester], text)
    else:
        calls.save(tx, call, expires_at=tx.now)
        moves.post_cards(tx, run, call, [run.reply_place])


def _may_enter_again(call: Call) -> bool:
    return call.shown.idempotent and call.attempts < _ENTRIES


def _as_shown(tool: Tool, shown: Terms) -> tuple[dict[str, Any], Arguments]:
    """The input from which validation gives back just what the card showed, and what it gives.

    The model's own words do, unless a default or a validator depends on the time or on chance.
    The shown values do, unless a validator changes its input each time.
    """
    for given in (shown.given, shown.arguments):
        try:
            if (arguments := tool.validate(given)).shown == shown.arguments:
                return given, arguments
        except InvalidArguments:
            continue
        except Exception as error:
            log_fault(f"A validator of {tool.name} raised", error)
    raise ToolError("The tool no longer takes the arguments as they were shown. Ask again.")
