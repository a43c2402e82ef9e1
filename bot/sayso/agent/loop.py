"""The loop of a thread: the jobs of its calls first, and then its next model step."""

from dataclasses import replace

from sayso.agent import citing, endings, prompt, step
from sayso.agent.step import AskModel, ModelSteps
from sayso.approvals import jobs
from sayso.approvals.service import Approvals, CallJob
from sayso.domain import limits
from sayso.domain.records import OPEN
from sayso.logs import current_run
from sayso.scheduler.lane import JobLoop, Lane
from sayso.store import origins, runs
from sayso.store.db import Tx
from sayso.toolkit.pack import Pack

_Job = CallJob | AskModel
_Result = list[jobs.Update] | step.Result


class Conversations(JobLoop[_Job, _Result]):
    """Works on a thread until every run in it has ended or waits."""

    def __init__(self, approvals: Approvals, steps: ModelSteps, pack: Pack) -> None:
        self._approvals = approvals
        self._steps = steps
        self._pack = pack

    def next_job(self, tx: Tx, lane: Lane) -> _Job | None:
        if self._approvals.executor.closing:
            return None
        found = runs.open_in(tx, lane.name)
        thread = [self._approvals.catch_up(tx, run) if run.steps else (run, []) for run in found]
        for run, own in thread:
            if job := self._approvals.job_for(tx, run, own):
                return job
        times = [jobs.next_time(own, tx.now) for _, own in thread]
        for run, own in thread:
            if any(call.state in OPEN for call in own):
                continue
            if run.retry_at and run.retry_at > tx.now:
                # Later runs wait behind it, to keep the thread in order.
                times.append(run.retry_at)
                break
            # Counted beforehand, so that a step which kills the process is not paid for again and again.
            run = origins.save(tx, run, replace(run, attempts=run.attempts + 1))
            if run.attempts > limits.ATTEMPTS_PER_STEP:
                endings.give_up(tx, run, "fault", "the step was interrupted each time")
                continue
            available = self._pack.available(tx)
            context = None if run.steps else prompt.stored_context(tx, run, self._pack, available)
            return AskModel(run, own, runs.transcript(tx, run), available, context)
        lane.sleep_until(tx, min((time for time in times if time is not None), default=None))
        return None

    async def perform(self, lane: Lane, job: _Job) -> _Result:
        current_run.set(_run_id(job))
        return await (
            self._steps.take(job) if isinstance(job, AskModel) else self._approvals.perform(lane, job)
        )

    def save(self, tx: Tx, job: _Job, result: _Result) -> None:
        if isinstance(job, CallJob) and isinstance(result, list):
            self._approvals.save(tx, job, result)
        elif isinstance(job, AskModel) and not isinstance(result, list):
            step.save(tx, job, result)
            if isinstance(result, step.Replied) and result.unanswered:
                known = self._pack.names_in(tx, result.unanswered)
                self._pack.handbook.note_unanswered(tx, citing.without_names(result.unanswered, known))

    def abandon(self, tx: Tx, job: _Job, error: Exception) -> None:
        run = runs.get(tx, _run_id(job))
        jobs.abandon(tx, run)
        endings.give_up(tx, run, "fault", type(error).__name__)


def _run_id(job: _Job) -> int:
    return job.run.id if isinstance(job, AskModel) else job.job.origin.id
