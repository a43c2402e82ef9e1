"""The one job loop: find a job in the rows, do it outside any transaction, save its result, and look again.

Jobs and results are plain data, so starting and resuming after a crash are the same code.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sayso.agent import prompt
from sayso.agent.finish import Finish
from sayso.agent.step import Plan, Planned, Steps
from sayso.approvals import jobs
from sayso.approvals.service import Approvals
from sayso.domain import limits
from sayso.domain.moves import Moved
from sayso.domain.records import OPEN, Call, Run, Status
from sayso.logs import current_run, log_fault
from sayso.scheduler.lane import Fenced, JobWorker, Lane
from sayso.store import origins, runs
from sayso.store.db import UNAVAILABLE, Tx


@dataclass(frozen=True)
class _CallJob:
    run: Run
    job: jobs.Job
    available: frozenset[str]


_Job = _CallJob | Plan


class Loop(JobWorker[_Job]):
    """Works on a lane, which holds a thread or a program's request, until all in it has ended or waits."""

    def __init__(
        self, approvals: Approvals, steps: Steps, finish: Finish, show: Callable[[Tx, str, Status], None]
    ) -> None:
        """`show` is told how a lane stands, each time that it has been looked at."""
        self._approvals = approvals
        self._steps = steps
        self._finish = finish
        self._show = show

    async def do(self, lane: Lane, job: _Job) -> _Job | None:
        current_run.set(job.run.id)
        try:
            if isinstance(job, Plan):
                return await lane.write(self._save_step, lane, job, await self._steps.take(job))
            if updates := await self._approvals.executor.perform(lane, job.job, job.available):
                return await lane.write(self._save_updates, lane, job, updates)
            return await self.next_job(lane)
        except Moved:
            # A person withdrew or edited the call meanwhile, so the rows are read again.
            pass
        except (Fenced, *UNAVAILABLE):
            raise
        except Exception as error:
            log_fault("A step failed", error)
            await lane.write(self._abandon, job.run.id, error)
        return await self.next_job(lane)

    def _save_step(self, tx: Tx, lane: Lane, job: Plan, planned: Planned) -> _Job | None:
        self._steps.save(tx, job, planned)
        return self.take(tx, lane)

    def _save_updates(self, tx: Tx, lane: Lane, job: _CallJob, updates: list[jobs.Update]) -> _Job | None:
        # Delivery may have made the origin private while the job ran.
        jobs.save(tx, origins.get(tx, job.run.id), updates)
        return self.take(tx, lane)

    def take(self, tx: Tx, lane: Lane) -> _Job | None:
        approvals = self._approvals
        if approvals.executor.closing:
            return None
        thread: list[tuple[Run, list[Call]]] = [
            (run, []) if run.kind == "chat" and not run.steps else approvals.catch_up(tx, run)
            for run in runs.open_in(tx, lane.name)
        ]
        job = self._next_job(tx, lane, thread)
        self._show(tx, lane.name, "processing" if job else _at_rest(thread, tx.now))
        return job

    def _next_job(self, tx: Tx, lane: Lane, thread: list[tuple[Run, list[Call]]]) -> _Job | None:
        """The jobs of calls come before any further step. With nothing to do, the lane sleeps."""
        approvals = self._approvals
        for run, own in thread:
            if job := jobs.next_job(tx, run, own, approvals.executor.running_apart):
                return _CallJob(run, job, approvals.packs.available(tx))
        times = [jobs.next_time(own, tx.now) for _, own in thread]
        for run, own in thread:
            if any(call.state in OPEN for call in own):
                continue
            if run.retry_at and run.retry_at > tx.now:
                # Later runs wait behind it, to keep the thread in order.
                times.append(run.retry_at)
                break
            if plan := self._next_step(tx, run, own):
                return plan
        lane.sleep_until(tx, min((time for time in times if time is not None), default=None))
        return None

    def _next_step(self, tx: Tx, run: Run, own: list[Call]) -> Plan | None:
        if run.kind == "program":
            origins.save(tx, run, replace(run, state="answered", finished_at=tx.now))
            return None
        # Counted beforehand, so that a step which kills the process is not paid for again and again.
        run = origins.save(tx, run, replace(run, attempts=run.attempts + 1))
        if run.attempts > limits.ATTEMPTS_PER_STEP:
            self._finish.give_up(tx, run, "fault", "the step was interrupted each time")
            return None
        context = None if run.steps else prompt.stored_context(tx, run)
        return Plan(run, own, runs.transcript(tx, run), self._approvals.packs.available(tx), context)

    def _abandon(self, tx: Tx, run_id: int, error: Exception) -> None:
        """After a fault of our own, which would only happen again."""
        run = runs.get(tx, run_id)
        jobs.abandon(tx, run)
        if run.kind == "chat":
            self._finish.give_up(tx, run, "fault", type(error).__name__)


def _at_rest(thread: list[tuple[Run, list[Call]]], now: float) -> Status:
    """How a lane with no job stands. A slow change, or a pause before another try, is still work."""
    states = {call.state for _, own in thread for call in own}
    if states & {"approved", "started"} or any((run.retry_at or 0) > now for run, _ in thread):
        return "processing"
    return "suspended" if "pending" in states else "active"
