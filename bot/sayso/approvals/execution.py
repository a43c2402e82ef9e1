"""The one place where tools are entered."""

import asyncio
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json
from sqlalchemy.exc import OperationalError

from sayso import limits, metrics
from sayso.approvals import moves, states
from sayso.approvals.gate import Gate, Refusal
from sayso.errors import ToolError
from sayso.logs import log, log_fault
from sayso.store import calls, runs
from sayso.store.db import Tx
from sayso.store.lanes import Lane
from sayso.store.records import Call, CallState, Place, Run, Terms
from sayso.toolkit.base import Arguments, InDoubt, InvalidArguments, Tool
from sayso.toolkit.context import User
from sayso.workspace import LookupFailed

_ENTRIES = 3
_RECHECK_AGAIN_AFTER = 15
_SAVE_ATTEMPTS = 30


@dataclass(frozen=True)
class _Ready:
    tool: Tool
    arguments: Arguments
    user: User


@dataclass(frozen=True)
class _Outcome:
    state: CallState
    result: str
    seconds: float | None = None


class Executor:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._db = gate.db
        self._running: set[asyncio.Task[Any]] = set()
        self.closing = False

    async def read(self, call: Call, user: User) -> None:
        """Run a read that has just been admitted."""
        try:
            ready = await self._ready(call, user)
        except (ToolError, Refusal, LookupFailed) as error:
            await self._settle(call, _Outcome("failed", str(error)))
        else:
            await self._enter(call, ready)

    async def resume(self, lane: Lane, run: Run, call: Call) -> None:
        """Take on an approved call, or one that was left started by a worker that is gone."""
        try:
            if call.state == "approved":
                await self._start(lane, run, call)
            else:
                await self._recover(lane, run, call)
        except calls.Moved:
            # It was withdrawn or edited meanwhile. The loop reads the rows again.
            return

    async def close(self, grace: float) -> None:
        """Start nothing more, and let running changes finish."""
        self.closing = True
        if self._running:
            await asyncio.wait(self._running, timeout=max(grace, 0))
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _start(self, lane: Lane, run: Run, call: Call) -> None:
        shown = call.shown
        try:
            ready = await self._ready(call)
            today = await self._gate.assess(
                ready.tool, _source(ready.tool, shown), ready.user, call.id, call.escalated_to
            )
            if today.arguments != shown.arguments:
                raise ToolError("The person that it names is no longer the same record.")
        except (ToolError, Refusal, InvalidArguments) as error:
            reason = str(error)
            return await lane.write(lambda tx: moves.move(tx, run, call, "refused", result=reason))
        except LookupFailed as error:
            reason = f"A look-up failed ({error}), so nothing was run."
            if error.lasting or not moves.has_card(call):
                return await lane.write(lambda tx: moves.move(tx, run, call, "refused", result=reason))
            return await lane.write(lambda tx: calls.save(tx, call, retry_at=tx.now + _RECHECK_AGAIN_AFTER))

        standing = [voter for voter in call.votes if voter in today.voters]
        if len(standing) < today.quorum or (moves.has_card(call) and today.changes != shown.changes):
            places = await self._gate.card_places(run, today.voters)
            return await lane.write(lambda tx: self._ask_again(tx, run, call, ready.tool, today, places))

        def mark_started(tx: Tx) -> None:
            if states.is_overdue(call, tx.now):
                moves.expire(tx, run, call)
            else:
                # Nobody saw the preview of a call without a card, so today's is the one that counts.
                unseen: dict[str, Any] = {} if moves.has_card(call) else {"terms": today}
                moves.move(tx, run, call, "started", attempts=1, retry_at=None, **unseen)

        async def start() -> None:
            await lane.write(mark_started)
            if call.state == "started":
                await self._enter(call, ready)

        if not self.closing:
            await self._track(start())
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

    async def _recover(self, lane: Lane, run: Run, call: Call) -> None:
        lost = _Outcome("unknown" if call.is_change else "failed", "Sayso stopped while it was running.")
        if not _may_enter_again(call):
            return await lane.write(lambda tx: _save(tx, call, lost))
        try:
            ready = await self._ready(call)
        except (ToolError, Refusal, LookupFailed):
            return await lane.write(lambda tx: _save(tx, call, lost))

        def mark_entered(tx: Tx) -> None:
            calls.save(tx, call, attempts=call.attempts + 1)
            moves.record(tx, run, call, "reentered")

        await lane.write(mark_entered)
        return await self._track(self._enter(call, ready))

    async def _ready(self, call: Call, user: User | None = None) -> _Ready:
        """Check the requester's permission, and rebuild exactly the arguments that were shown."""
        user = user or await self._gate.people.user(call.requester)
        if user is None:
            raise Refusal("The requester is no longer a full member of the workspace.")
        tool = await self._gate.permitted(call.tool, user)
        if tool.schema_digest != call.shown.schema:
            raise ToolError("The tool's arguments have been redefined since this was asked for. Ask again.")
        return _Ready(tool, tool.validate(_source(tool, call.shown)), user)

    async def _enter(self, call: Call, ready: _Ready) -> None:
        timeout = self._gate.policy.rule(ready.tool).timeout
        entry = asyncio.create_task(self._invoke(call, ready))
        try:
            await asyncio.wait([entry], timeout=timeout)
        except asyncio.CancelledError:
            entry.cancel()
            raise
        overdue = f"It did not finish within {timeout:g} s."
        if entry.done():
            outcome = entry.result()
        elif call.is_change:
            # Cancelling would not undo it. Left alone, it may yet say how it ended.
            outcome = _Outcome("unknown", overdue)
            self._track(self._await_late_result(call, entry))
        else:
            entry.cancel()
            outcome = _Outcome("failed", overdue)
        # Left as started, an idempotent change is entered again on the loop's next turn.
        if outcome.state != "unknown" or not _may_enter_again(call):
            await self._settle(call, outcome)

    async def _invoke(self, call: Call, ready: _Ready) -> _Outcome:
        approved = call.shown if ready.tool.risk != "read" else None
        began = time.monotonic()
        state: CallState
        try:
            value = await ready.tool.invoke(
                self._gate.context(ready.user, call.id, approved), ready.arguments
            )
            state, result = "done", _render(value, call.is_change)
        except ToolError as error:
            state, result = "failed", _cut(str(error) or "The tool gave no reason.")
        except InDoubt as error:
            state, result = "unknown" if call.is_change else "failed", _cut(str(error))
        except (Exception, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            log_fault(f"The tool {call.tool} raised", error)
            state, result = "unknown" if call.is_change else "failed", "The tool hit an unexpected error."
        seconds = time.monotonic() - began
        metrics.tool_seconds.labels(call.tool).observe(seconds)
        return _Outcome(state, result, seconds)

    async def _await_late_result(self, call: Call, entry: asyncio.Task[_Outcome]) -> None:
        outcome = await entry
        if outcome.state != "unknown":
            await self._settle(call, outcome)

    async def _settle(self, call: Call, outcome: _Outcome) -> None:
        # Not fenced: what a tool did is true whichever worker holds the lane by now. And it is worth
        # waiting for the database, since this process is the only one that knows.
        for _ in range(_SAVE_ATTEMPTS - 1):
            try:
                return await self._db.write(lambda tx: _save(tx, call, outcome))
            except OperationalError:
                log.warning("The database is busy or down; holding on to a tool's result")
                await self._db.clock.sleep(1)
        return await self._db.write(lambda tx: _save(tx, call, outcome))

    def _track(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task


def _save(tx: Tx, entered: Call, outcome: _Outcome) -> None:
    call, run = calls.get(tx, entered.id), runs.get(tx, entered.run_id)
    if call is None:
        return
    if outcome.state in states.MOVES.get(call.state, ()):
        moves.move(tx, run, call, outcome.state, result=outcome.result, seconds=outcome.seconds)
        if outcome.state == "unknown":
            _ask_what_happened(tx, run, call)
    elif call.decided_by and outcome.state != "unknown":
        moves.record(tx, run, call, "late_result", outcome=outcome.state, result=outcome.result)


def _ask_what_happened(tx: Tx, run: Run, call: Call) -> None:
    if moves.has_card(call):
        text = f"it is not known whether “{call.shown.title}” happened. Please check, and say on its card."
        moves.tell(tx, run, call, list(call.votes) or [call.requester], text)
    else:
        calls.save(tx, call, expires_at=tx.now)
        moves.post_cards(tx, run, call, [run.reply_place])


def _may_enter_again(call: Call) -> bool:
    return (call.shown.idempotent or not call.is_change) and call.attempts < _ENTRIES


def _source(tool: Tool, shown: Terms) -> dict[str, Any]:
    """The input from which validation gives back just what the card showed.

    The model's own words do, unless a default or a validator depends on the time or on chance.
    The shown values do, unless a validator changes its input each time.
    """
    for given in (shown.given, shown.arguments):
        try:
            if tool.validate(given).shown == shown.arguments:
                return given
        except InvalidArguments:
            continue
        except Exception as error:
            log_fault(f"A validator of {tool.name} raised", error)
    raise ToolError("The tool no longer takes the arguments as they were shown. Ask again.")


def _render(value: object, is_change: bool) -> str:
    if value is None or (isinstance(value, str | list | dict | tuple | set) and not value):
        return "" if is_change else "Nothing found."
    return _cut(value if isinstance(value, str) else to_json(value, serialize_unknown=True).decode())


def _cut(text: str) -> str:
    if len(text) <= limits.RESULT_CHARACTERS:
        return text
    kept = limits.RESULT_CHARACTERS
    return f"{text[:kept]}\n[Cut: this is the first {kept:,} of {len(text):,} characters.]"
