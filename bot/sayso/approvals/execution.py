"""Doing the jobs of calls: the recheck, the start, time-outs and recovery."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from sayso.approvals import jobs, transitions
from sayso.approvals.audiences import Audiences
from sayso.approvals.gate import REFUSALS, Gate, reason_for
from sayso.approvals.invocation import Contexts, invoke_tool
from sayso.approvals.jobs import Update
from sayso.approvals.permissions import Permissions
from sayso.domain import limits, moves, rules
from sayso.domain.errors import LookupFailed, Refusal
from sayso.domain.kinds import BY_CLAIM
from sayso.domain.moves import Moved, Outcome
from sayso.domain.people import User
from sayso.domain.phrase import Phrase
from sayso.domain.records import Call, Origin, Passed, Snapshot, storable
from sayso.logs import log, log_fault
from sayso.scheduler.lane import Lane
from sayso.store import calls, lanes, origins
from sayso.store.db import UNAVAILABLE, Database, Tx
from sayso.toolkit.base import Arguments, InvalidArguments, Runnable, Tool
from sayso.toolkit.context import Context

_ENTRIES = 3
_RECHECK_AGAIN_AFTER = 15
_ESCALATE_AGAIN_AFTER = 60
_SAVE_ATTEMPTS = 30
# A change that takes longer lets go of its lane, and is then looked in on this often.
_QUICK_SECONDS = 0.25
_PROGRESS_CHARACTERS = 300


@dataclass(frozen=True)
class _Ready:
    """All that is needed to enter a tool."""

    tool: Tool
    raw_arguments: dict[str, Any]
    arguments: Arguments
    user: User

    def enter(self, call: Call, ctx: Context) -> asyncio.Task[Outcome]:
        assert isinstance(self.tool, Runnable), "No job starts a call that is claimed or replied to."
        return asyncio.create_task(invoke_tool(call, self.tool, self.arguments, ctx))


class Executor:
    """Does each `Job`, and keeps track of the changes that are running in this process."""

    def __init__(
        self, db: Database, permissions: Permissions, gate: Gate, audiences: Audiences, contexts: Contexts
    ) -> None:
        self._db = db
        self._permissions = permissions
        self._gate = gate
        self._audiences = audiences
        self._contexts = contexts
        self._running: set[asyncio.Task[Any]] = set()
        self.running_apart: dict[str, asyncio.Task[None]] = {}
        """By call id: the changes that are running here and have let go of their lanes."""
        self.closing = False

    async def perform(self, lane: Lane, job: jobs.Job, available: frozenset[str]) -> list[Update]:
        """What is left to be written. A change writes its own start and outcome, which cannot wait."""
        match job:
            case jobs.RunReads():
                return await asyncio.gather(*(self._read(job.origin, call, available) for call in job.calls))
            case jobs.StartCall() | jobs.GoOn():
                return await self._recheck(lane, job.origin, job.call, available)
            case jobs.Recover():
                return await self._recover(lane, job.origin, job.call, available)
            case jobs.EscalateCall():
                return [await self._escalate(job.origin, job.call)]

    async def close(self, grace: float) -> None:
        """Start nothing more, and let running changes finish."""
        self.closing = True
        if self._running:
            await asyncio.wait(self._running, timeout=max(grace, 0))
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _read(self, origin: Origin, call: Call, available: frozenset[str]) -> Update:
        try:
            ready = await self._ready(origin, call, available)
            # The policy or the tool may have changed during a restart.
            if self._permissions.rule(ready.tool).risk != "read":
                raise Refusal(Phrase("refused.no_longer_a_read"))
            if call.entries > _ENTRIES:
                raise Refusal(Phrase("ended.lost"))
        except REFUSALS as error:
            return Update(call, moves.Settle(Outcome("failed", reason=reason_for(error))))
        rule = self._permissions.rule(ready.tool)
        timeout, ctx = rule.timeout, self._contexts.make(origin, ready.user, call.id, kept_to=rule.kept_to)
        entry = ready.enter(call, ctx)
        try:
            await asyncio.wait([entry], timeout=timeout)
            outcome = (
                entry.result()
                if entry.done()
                else Outcome("failed", reason=Phrase("ended.timed_out", seconds=timeout))
            )
        finally:
            entry.cancel()
        if call.result is not None:
            # It is a `Reread`, and any files have been sent.
            outcome = replace(outcome, attachments=())
        return Update(call, moves.Settle(outcome))

    async def _recheck(
        self, lane: Lane, origin: Origin, call: Call, available: frozenset[str]
    ) -> list[Update]:
        checked = await self._check(origin, call, available)
        if isinstance(checked, Update):
            return [checked]
        return await self._change(lane, origin, call, checked[0], moves.Start(checked[1]))

    async def objection_to(self, origin: Origin, call: Call) -> Update | None:
        """What is to become of a client's approved call instead, if it may not be granted now."""
        checked = await self._check(origin, call, frozenset())
        return checked if isinstance(checked, Update) else None

    async def _check(
        self, origin: Origin, call: Call, available: frozenset[str]
    ) -> Update | tuple[_Ready, Snapshot]:
        """Assess the call afresh. It may go ahead only if that gives what people approved."""
        shown = call.snapshot
        try:
            if call.rechecks > limits.ATTEMPTS_PER_STEP:
                raise Refusal(Phrase("refused.interrupted"))
            ready = await self._ready(origin, call, available)

            async def assess(passed: list[Passed], escalated_to: str | None = None) -> Snapshot:
                includes = shown.includes if shown.fulfilment is BY_CLAIM else None
                given = (origin, ready.tool, ready.raw_arguments, ready.user, call.id, escalated_to)
                return await self._gate.assess(*given, includes=includes, passed=passed)

            today = await assess(shown.passed, call.escalated_to)
            if today.arguments != shown.arguments:
                raise Refusal(Phrase("refused.subject_changed"))
            timing, facts = (
                self._permissions.rule(ready.tool).timing,
                attrgetter("changes", "for_approvers", "route"),
            )
            is_stale = (
                call.has_card and facts(today) != facts(shown)
            ) or not await self._audiences.passed_stages_stand(call, today)
            standing = [await self._audiences.vote_stands(voter, call, today) for voter in call.votes]
            if shown.awaits_preview or is_stale or sum(standing) < today.quorum:
                today = await assess([]) if is_stale and shown.passed else today
                revise = moves.ShowPreview if shown.awaits_preview else moves.AskAgain
                return Update(call, revise(today, timing), await self._audiences.places(origin, today.voters))
            if today.has_next_stage:
                stage = Passed(call.votes, call.voted_for, call.escalated_to, today.cover)
                today = await assess([*shown.passed, stage])
                return Update(
                    call, moves.NextStage(today, timing), await self._audiences.places(origin, today.voters)
                )
        except REFUSALS as error:
            can_wait = (
                isinstance(error, LookupFailed) and not error.lasting and (call.has_card or error.retry_after)
            )
            move = moves.Postpone(_RECHECK_AGAIN_AFTER) if can_wait else moves.Refuse(reason_for(error))
            return Update(call, move)

        return ready, today

    async def _recover(
        self, lane: Lane, origin: Origin, call: Call, available: frozenset[str]
    ) -> list[Update]:
        ready = None
        with suppress(*REFUSALS):
            ready = await self._ready(origin, call, available) if _may_enter_again(call) else None
        if ready and ready.tool.idempotent:
            return await self._change(lane, origin, call, ready, moves.Reenter())
        reason = Phrase(call.snapshot.fulfilment.word("ended.lost"))
        await lane.write(_mark, origin, call, moves.Settle(Outcome("unknown", reason=reason)))
        return []

    async def _escalate(self, origin: Origin, call: Call) -> Update:
        rule = self._permissions.rule_of(call.tool)
        if rule is None and self._permissions.is_down(call.tool):
            return Update(call, moves.PutOffEscalation(_ESCALATE_AGAIN_AFTER))
        if rule is None or rule.escalate is None or len(call.votes) >= call.snapshot.quorum:
            return Update(call, moves.PutOffEscalation(None))
        try:
            widened = await self._audiences.addressed(
                call.snapshot, call.tool, call.requester, rule.escalate.to
            )
        except LookupFailed:
            return Update(call, moves.PutOffEscalation(_ESCALATE_AGAIN_AFTER))
        places = await self._audiences.places(origin, widened.voters)
        return Update(call, moves.Escalate(rule.escalate.to, widened), places)

    async def _change(
        self, lane: Lane, origin: Origin, call: Call, ready: _Ready, mark: moves.Move
    ) -> list[Update]:
        """Commit that the tool is about to be entered, and only then enter it."""

        if not self.closing:
            let_go = asyncio.get_running_loop().create_future()
            task = self._track(self._to_the_end(lane, origin, call, ready, mark, let_go))
            await asyncio.wait([task, let_go], return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                task.result()
        return []

    async def _to_the_end(
        self,
        lane: Lane,
        origin: Origin,
        call: Call,
        ready: _Ready,
        mark: moves.Move,
        let_go: asyncio.Future[None],
    ) -> None:
        call = await lane.write(_mark, origin, call, mark)
        if call.state != "started":
            return
        rule = self._permissions.rule(ready.tool)
        approved = call.snapshot if ready.tool.risk != "read" else None
        ctx = self._contexts.make(origin, ready.user, call.id, approved, kept_to=rule.kept_to)
        entry = ready.enter(call, ctx)
        try:
            outcome = await self._attend(call, ctx, entry, rule.timeout, let_go)
            await self._save_with_retry(None if let_go.done() else lane, call, outcome)
        except asyncio.CancelledError:
            entry.cancel()
            if let_go.done():
                with suppress(*UNAVAILABLE):
                    await self._db.write(_vouch, call.id, 0, None)
            raise
        finally:
            self.running_apart.pop(call.id, None)

    async def _attend(
        self,
        call: Call,
        ctx: Context,
        entry: asyncio.Task[Outcome],
        timeout: float,
        let_go: asyncio.Future[None],
    ) -> Outcome:
        """Wait for a change, and meanwhile vouch for it, show its progress and pass on a wish to stop it."""
        ends_at, seen = time.monotonic() + timeout, call
        while (left := ends_at - time.monotonic()) > 0:
            await asyncio.wait([entry], timeout=min(left, _QUICK_SECONDS))
            if entry.done():
                return (
                    Outcome("unknown", reason=Phrase("ended.stopped"))
                    if entry.cancelled()
                    else entry.result()
                )
            progress = (
                ctx._grant and ctx._grant.progress and storable(ctx._grant.progress[:_PROGRESS_CHARACTERS])
            )
            with suppress(*UNAVAILABLE, Moved):
                is_due = (seen.retry_at or 0) < self._db.clock.now() + jobs.LEASE_SECONDS * 2 / 3
                if is_due or (progress and progress != seen.progress):
                    row = await self._db.write(_vouch, call.id, jobs.LEASE_SECONDS, progress or None)
                else:
                    row = await self._db.peek(calls.get, call.id)
                seen = row or seen
                if not let_go.done() and (task := asyncio.current_task()):
                    self.running_apart[call.id] = task
                    let_go.set_result(None)
            if seen.stopped_by and not entry.cancelling():
                entry.cancel()
        # Cancelling would not undo it. Left alone, it may yet say how it ended.
        self._track(self._await_late_result(call, entry))
        return Outcome("unknown", reason=Phrase("ended.timed_out", seconds=timeout))

    async def _ready(self, origin: Origin, call: Call, available: frozenset[str]) -> _Ready:
        """Check the requester's permission, and rebuild exactly the arguments that were shown."""
        user = await self._permissions.requester(call.requester, available)
        tool = await self._permissions.permitted(call.tool, user, origin.channel)
        if (tool.schema_digest, tool.fulfilment) != (call.snapshot.schema, call.snapshot.fulfilment):
            raise Refusal(Phrase("refused.redefined"))
        return _Ready(tool, *_as_shown(tool, call.snapshot), user)

    async def _await_late_result(self, call: Call, entry: asyncio.Task[Outcome]) -> None:
        outcome = await entry
        if outcome.state != "unknown":
            await self._save_with_retry(None, call, outcome)

    async def _save_with_retry(self, lane: Lane | None, call: Call, outcome: Outcome) -> None:
        """Wait for the database, since this process is the only one that knows how the change ended."""
        retrying = AsyncRetrying(
            sleep=self._db.clock.sleep,
            retry=retry_if_exception_type(UNAVAILABLE),
            stop=stop_after_attempt(_SAVE_ATTEMPTS),
            wait=wait_fixed(1),
            before_sleep=lambda _: log.warning("The database is busy or down; holding on to a tool's result"),
            reraise=True,
        )
        await retrying(lane.write_unfenced if lane else self._db.write, _settle, call, outcome)

    def _track(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task


def _mark(tx: Tx, origin: Origin, call: Call, move: moves.Move) -> Call:
    if call.state == "started" and calls.get(tx, call.id) != call:
        # Its worker has vouched for it after all, or someone has stopped it.
        raise Moved
    # The deadline may have passed during the recheck.
    return transitions.apply(tx, origin, call, moves.Expire() if rules.is_overdue(call, tx.now) else move)


def _vouch(tx: Tx, call_id: str, seconds: float, progress: str | None) -> Call | None:
    call = calls.get(tx, call_id)
    if call and call.state == "started":
        origin = origins.get(tx, call.origin_id)
        call = transitions.apply(tx, origin, call, moves.KeepRunning(seconds))
        if progress and progress != call.progress:
            call = transitions.apply(tx, origin, call, moves.ShowProgress(progress))
        if not seconds:
            lanes.wake(tx, origin.lane)
    return call


def _settle(tx: Tx, entered: Call, outcome: Outcome) -> None:
    """Another worker may have given the call up as unknown meanwhile, and a person may have settled that."""
    call = calls.get(tx, entered.id)
    if call is None or call.stored_snapshot is None:
        return
    if outcome.state != "done" and call.entries > entered.entries:
        # It has been entered again since, and this says nothing of that entry.
        return
    origin, is_known = origins.get(tx, call.origin_id), outcome.state != "unknown"
    if call.state == "started" and not is_known and _may_enter_again(call):
        # Left as started with nobody vouching for it, an idempotent change is entered again.
        _vouch(tx, call.id, 0, None)
    elif call.state == "started" or (call.state == "unknown" and is_known):
        transitions.apply(tx, origin, call, moves.Settle(outcome))
    elif call.decided_by and is_known:
        transitions.apply(tx, origin, call, moves.Correct(outcome))


def _may_enter_again(call: Call) -> bool:
    return call.snapshot.idempotent and call.entries < _ENTRIES and not call.stopped_by


def _as_shown(tool: Tool, shown: Snapshot) -> tuple[dict[str, Any], Arguments]:
    """The input from which validation gives back just what the card showed, and what it gives.

    The raw arguments do, unless a default or a validator depends on the time or on chance.
    The shown values do, unless a validator changes its input each time.
    """
    for raw in (shown.raw_arguments, shown.arguments):
        try:
            if (arguments := tool.validate(raw)).shown == shown.arguments:
                return raw, arguments
        except InvalidArguments:
            continue
        except Exception as error:
            log_fault(f"A validator of {tool.name} raised", error)
    raise Refusal(Phrase("refused.not_as_shown"))
