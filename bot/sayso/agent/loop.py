"""The loop: load a thread's rows, do one job, save. Starting and resuming are the same code."""

from collections.abc import Awaitable, Callable
from functools import partial

from sayso.agent import endings, prompt
from sayso.agent.model import Model
from sayso.agent.step import Step
from sayso.approvals import moves, timers
from sayso.approvals.execution import Executor
from sayso.approvals.gate import Gate
from sayso.domain import limits
from sayso.domain.records import OPEN, Run
from sayso.hr.identity import datasets
from sayso.logs import current_run, log_fault
from sayso.store import calls, runs
from sayso.store.db import UNAVAILABLE, Tx
from sayso.store.lanes import Fenced, Lane, Save

# A job does its slow work outside any transaction, and returns what is left to write.
_Job = tuple[Run, Callable[[], Awaitable[Save]]]


class Loop:
    def __init__(self, gate: Gate, executor: Executor, model: Model) -> None:
        self._gate = gate
        self._executor = executor
        self._model = model

    async def work(self, lane: Lane) -> None:
        """Work on a thread until every run in it has ended or waits."""
        job = await lane.write(partial(self._advance, lane, None))
        while job:
            run, do = job
            current_run.set(run.id)
            try:
                job = await lane.write(partial(self._advance, lane, await do()))
            except calls.Moved:
                # A person withdrew or edited the call meanwhile, so the rows are read again.
                job = await lane.write(partial(self._advance, lane, None))
            except (Fenced, *UNAVAILABLE):
                raise
            except Exception as error:
                # Trying again would fail again, and might pay for a model call each time.
                log_fault("A step failed", error)
                job = await lane.write(partial(self._advance, lane, partial(endings.abandon, run.id, error)))

    def _advance(self, lane: Lane, save: Save, tx: Tx) -> _Job | None:
        if save:
            save(tx)
        return None if self._executor.closing else self._next(lane, tx)

    def _next(self, lane: Lane, tx: Tx) -> _Job | None:
        thread = [(run, calls.of_run(tx, run.id) if run.steps else []) for run in runs.open_in(tx, lane.name)]
        for run, own in thread:
            # The policy may have made a tool private during a wait.
            if not run.sensitive and any(self._gate.is_private(call.tool) for call in own):
                moves.make_private(tx, run, own)
            for call in own:
                timers.fire(tx, run, call)
            if reads := [call for call in own if call.state == "started" and not call.is_change]:
                return run, self._executor.plan_reads(tx, run, reads, datasets(tx))
            for call in own:
                if call.state == "started" or (call.state == "approved" and (call.retry_at or 0) <= tx.now):
                    return run, self._executor.plan_call(tx, lane, run, call, datasets(tx))
                if timers.is_escalation_due(call, tx.now):
                    return run, partial(timers.escalate, self._gate, run, call)
        times = [timers.next_time(call) for _, own in thread for call in own]
        for run, own in thread:
            if any(call.state in OPEN for call in own):
                continue
            if run.retry_at and run.retry_at > tx.now:
                # Later runs wait behind it, to keep the thread in order.
                times.append(run.retry_at)
                break
            # Counted beforehand, so that a step which kills the process is not paid for again and again.
            runs.save(tx, run, attempts=run.attempts + 1)
            if run.attempts > limits.ATTEMPTS_PER_STEP:
                endings.give_up(tx, run, "fault", "the step was interrupted each time")
                continue
            known = None if run.steps else prompt.from_rows(tx, run)
            step = Step(self._gate, self._model, run, own, runs.transcript(tx, run), datasets(tx), known)
            return run, step.take
        lane.rest(tx, min((time for time in times if time is not None), default=None))
        return None
