"""The loop: load a thread's rows, take one step, save. Starting and resuming are the same code."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from functools import partial

from sqlalchemy.exc import SQLAlchemyError

from sayso import limits, markdown, metrics
from sayso.agent import intake, phrases, prompt
from sayso.agent.model import Model, ModelError
from sayso.agent.transcript import Json, Opening, Transcript, Turn
from sayso.approvals import admission, timers
from sayso.approvals.admission import Proposal
from sayso.approvals.execution import Executor
from sayso.approvals.gate import Gate
from sayso.hr.identity import datasets
from sayso.logs import current_run, log, log_fault
from sayso.store import calls, outbox, runs
from sayso.store.db import Tx
from sayso.store.lanes import Fenced, Lane
from sayso.store.records import OPEN, Call, Run
from sayso.toolkit.context import User
from sayso.workspace import LookupFailed

_LOOKUP_ATTEMPTS = 8


@dataclass
class _Step:
    """All that one model step needs from the rows."""

    lane: Lane
    run: Run
    calls: list[Call]
    stored: list[Json]
    datasets: frozenset[str]
    waiting: list[str]
    earlier: list[outbox.EarlierAnswer]


class Loop:
    def __init__(self, gate: Gate, executor: Executor, model: Model) -> None:
        self._gate = gate
        self._executor = executor
        self._model = model

    async def work(self, lane: Lane) -> None:
        """Work on a thread until every run in it has ended or waits."""
        while not self._executor.closing and (found := await lane.write(partial(self._next, lane))):
            run, job = found
            current_run.set(run.id)
            await job()

    def _next(self, lane: Lane, tx: Tx) -> tuple[Run, Callable[[], Awaitable[None]]] | None:
        open_runs = {run.id: run for run in runs.open_in(tx, lane.name)}
        all_calls = calls.of_open_runs(tx, lane.name) if any(run.steps for run in open_runs.values()) else []
        for call in all_calls:
            run = open_runs[call.run_id]
            timers.fire(tx, run, call)
            if call.state == "started" or (call.state == "approved" and (call.retry_at or 0) <= tx.now):
                return run, partial(self._executor.resume, lane, run, call)
            if timers.is_escalation_due(call, tx.now):
                return run, partial(timers.escalate, self._gate, lane, run, call)
        times = [timers.next_time(call) for call in all_calls]
        for run in open_runs.values():
            own = [call for call in all_calls if call.run_id == run.id]
            if any(call.state in OPEN for call in own):
                continue
            if run.retry_at and run.retry_at > tx.now:
                # Later runs wait behind it, to keep the thread in order.
                times.append(run.retry_at)
                break
            waiting, earlier = ([], []) if run.steps else prompt.from_rows(tx, run)
            step = _Step(lane, run, own, runs.transcript(tx, run), datasets(tx), waiting, earlier)
            return run, partial(self._guarded, step)
        lane.rest(tx, min((time for time in times if time is not None), default=None))
        return None

    async def _guarded(self, step: _Step) -> None:
        """Whatever goes wrong in a step, the asker hears of it."""
        try:
            await self._take(step)
        except (Fenced, SQLAlchemyError):
            raise
        except ModelError as error:
            await step.lane.write(partial(_give_up, step, error.cause, str(error)))
        except LookupFailed as error:
            await step.lane.write(partial(_defer, step, error))
        except Exception as error:
            log_fault("A step failed", error)
            await step.lane.write(partial(_give_up, step, "fault", type(error).__name__))

    async def _take(self, step: _Step) -> None:
        run = step.run
        user = await self._gate.people.user(run.user_id)
        if user is None:
            why = "Sorry, I can only help full members of this workspace, not guests or other organisations."
            return await step.lane.write(lambda tx: intake.refuse(tx, run, why))
        transcript = await self._transcript(step, user)
        began = time.monotonic()
        turn = await self._model.ask(transcript, self._gate.offered(user, step.datasets))
        seconds = time.monotonic() - began
        metrics.model_seconds.observe(seconds)
        metrics.tokens.labels("input").inc(turn.input_tokens)
        metrics.tokens.labels("output").inc(turn.output_tokens)

        # A cut reply may hold half a call, and after the last step nobody could report a result.
        goes_on = turn.calls and not turn.is_cut and run.steps + 1 < limits.STEPS_PER_RUN
        proposals = await self._propose(step, user, turn) if goes_on else []

        def save(tx: Tx) -> list[Call]:
            _save_turn(tx, run, transcript.opening, turn, seconds)
            if goes_on:
                return _admit(tx, step, proposals)
            _conclude(tx, step, turn)
            return []

        reads = [call for call in await step.lane.write(save) if call.state == "started"]
        await asyncio.gather(*(self._executor.read(call, user) for call in reads))
        return None

    async def _transcript(self, step: _Step, user: User) -> Transcript:
        if step.stored:
            opening, *turns = step.stored
            results = {call.id: admission.describe(call) for call in step.calls}
            return Transcript(Opening(**opening), [Turn.from_json(turn) for turn in turns], results)
        start = await prompt.start(self._gate, step.run, user, step.waiting, step.earlier)
        step.run.outside = start.outside
        if start.sensitive:
            step.run.private = step.run.sensitive = True
        return Transcript(start.opening, [], {})

    async def _propose(self, step: _Step, user: User, turn: Turn) -> list[Proposal]:
        gate, run = self._gate, step.run
        # Before any call is gated, so that no card or refusal of this step reaches the channel.
        if any(
            (tool := gate.toolbox.get(call.name)) and gate.policy.rule(tool).private for call in turn.calls
        ):
            run.private = run.sensitive = True
        return await asyncio.gather(
            *(
                admission.propose(
                    gate, run, user, step.datasets, Proposal(call.id, call.name, position), call.arguments
                )
                for position, call in enumerate(turn.calls)
            )
        )


def _save_turn(tx: Tx, run: Run, opening: Opening, turn: Turn, seconds: float) -> None:
    if run.steps == 0:
        runs.add_step(tx, run, 0, asdict(opening))
    runs.add_step(tx, run, run.steps + 1, turn.to_json(), seconds)
    runs.spend(tx, turn.input_tokens + turn.output_tokens)
    runs.save(
        tx,
        run,
        steps=run.steps + 1,
        input_tokens=run.input_tokens + turn.input_tokens,
        output_tokens=run.output_tokens + turn.output_tokens,
        outside=run.outside,
        attempts=0,
        **_privacy(run),
    )
    outbox.point_to_dm(tx, run)


def _privacy(run: Run) -> dict[str, bool]:
    # Only ever switched on: delivery may have made the run private while the model was thinking.
    return {name: True for name in ("private", "sensitive") if getattr(run, name)}


def _admit(tx: Tx, step: _Step, proposals: list[Proposal]) -> list[Call]:
    run = step.run
    admitted = admission.admit(tx, run, proposals, step.calls)
    # A preview's refusal is outside text as much as a result is.
    external = {f"tool:{proposal.tool}" for proposal in proposals if proposal.is_external}
    if external - set(run.outside):
        runs.save(tx, run, outside=sorted({*run.outside, *external}))
    last = [call for call in step.calls if call.step == run.steps - 1]
    if last and all(call.repeat for call in [*last, *admitted]):
        _give_up(step, "circles", "repeated calls", tx)
    return admitted


def _conclude(tx: Tx, step: _Step, turn: Turn) -> None:
    if turn.calls:
        _give_up(step, "unusable" if turn.is_cut else "steps", "calls that could not be run", tx)
    elif not turn.text or "<tool_call>" in turn.text:
        # The tag is a call that the server failed to parse; the text beside it is a guess.
        _give_up(step, "unusable", "no answer", tx)
    else:
        cut = f"\n\n{phrases.phrase('cut', step.run.text)}" if turn.is_cut else ""
        _finish(tx, step.run, turn.text + cut)


def _defer(step: _Step, error: LookupFailed, tx: Tx) -> None:
    run = step.run
    if error.lasting or run.attempts + 1 >= _LOOKUP_ATTEMPTS:
        _give_up(step, "slack", str(error), tx)
    else:
        runs.save(tx, run, attempts=run.attempts + 1, retry_at=tx.now + min(2**run.attempts, 30))


def _give_up(step: _Step, cause: str, detail: str, tx: Tx) -> None:
    text = step.run.text
    said = f"{phrases.outcomes(step.calls, text)}\n\n{phrases.phrase(cause, text)}".strip()
    _finish(tx, step.run, said, {"cause": cause, "detail": detail})


def _finish(tx: Tx, run: Run, text: str, failure: dict[str, str] | None = None) -> None:
    state = "failed" if failure else "answered"
    runs.save(tx, run, state=state, finished_at=tx.now, **_privacy(run))
    outbox.point_to_dm(tx, run)
    for piece in markdown.messages(text):
        outbox.queue(tx, "answer", run.reply_place, piece, run_id=run.id)
    tx.audit(
        "unanswered" if failure else "answered", requester=run.user_id, run_id=run.id, values=failure or {}
    )
    metrics.runs.labels(state).inc()
    log.info("Run %s", state, extra={"run": run.id})
