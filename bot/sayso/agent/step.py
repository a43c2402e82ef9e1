"""One model step of a run: ask, put the calls to the gate, and say what is to be saved."""

import asyncio
import re
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from sayso import metrics
from sayso.agent import endings, intake, phrases, prompt
from sayso.agent.model import Model, ModelError
from sayso.agent.transcript import Json, Opening, Transcript, Turn
from sayso.approvals import admission
from sayso.approvals.admission import Proposal
from sayso.approvals.gate import Gate
from sayso.domain import limits
from sayso.domain.records import Call, Run
from sayso.domain.workspace import LookupFailed
from sayso.store import outbox, runs
from sayso.store.db import Tx
from sayso.store.lanes import Save
from sayso.toolkit.context import User

_NOT_A_MEMBER = "Sorry, I can only help full members of this workspace, not guests or other organisations."


@dataclass
class Step:
    gate: Gate
    model: Model
    run: Run
    calls: list[Call]
    stored: list[Json]
    datasets: frozenset[str]
    known: prompt.Known | None
    """For a run's first step only."""

    async def take(self) -> Save:
        try:
            user = await self.gate.people.user(self.run.user_id, self.datasets)
            if user is None:
                return lambda tx: intake.refuse(tx, self.run, _NOT_A_MEMBER)
            transcript = await self._transcript(user)
        except LookupFailed as error:
            return partial(self._defer, error)
        began = time.monotonic()
        try:
            turn = await self.model.ask(transcript, self.gate.offered(user, self.datasets))
        except ModelError as error:
            return partial(self._save_failure, transcript.opening, error)
        seconds = time.monotonic() - began
        metrics.model_seconds.observe(seconds)
        metrics.tokens.labels("input").inc(turn.input_tokens)
        metrics.tokens.labels("output").inc(turn.output_tokens)
        # A cut reply may hold half a call, and after the last step nobody could report a result.
        goes_on = turn.calls and not turn.is_cut and self.run.steps + 1 < limits.STEPS_PER_RUN
        proposals = await self._propose(user, turn) if goes_on else []
        return partial(self._save_turn, transcript.opening, turn, seconds, proposals)

    async def _transcript(self, user: User) -> Transcript:
        if self.known is None:
            opening, *turns = self.stored
            self.run.outside = sorted(set(self.run.outside).union(*map(admission.quoted_people, self.calls)))
            results = {call.id: admission.describe(call) for call in self.calls}
            return Transcript(Opening(**opening), [Turn.from_json(turn) for turn in turns], results)
        start = await prompt.start(self.gate, self.run, user, self.known)
        self.run.outside = start.outside
        if start.sensitive:
            self.run.private = self.run.sensitive = True
        return Transcript(start.opening, [], {})

    async def _propose(self, user: User, turn: Turn) -> list[Proposal]:
        gate, run = self.gate, self.run
        # Before any call is gated, so that no card or refusal of this step reaches the channel.
        if any(gate.is_private(call.name) for call in turn.calls):
            run.private = run.sensitive = True
        propose = partial(admission.propose, gate, run, user, self.datasets)
        return await asyncio.gather(
            *(propose(Proposal(call.id, call.name, at), call.arguments) for at, call in enumerate(turn.calls))
        )

    def _defer(self, error: LookupFailed, tx: Tx) -> None:
        run = self.run
        if error.lasting or run.attempts >= limits.ATTEMPTS_PER_STEP:
            endings.give_up(tx, run, "slack", str(error))
        else:
            runs.save(tx, run, retry_at=tx.now + min(2 ** (run.attempts - 1), 30))

    def _save_failure(self, opening: Opening, error: ModelError, tx: Tx) -> None:
        self._save_run(tx, opening)
        endings.give_up(tx, self.run, error.cause, str(error))

    def _save_turn(
        self, opening: Opening, turn: Turn, seconds: float, proposals: list[Proposal], tx: Tx
    ) -> None:
        run = self.run
        self._save_run(
            tx,
            opening,
            steps=run.steps + 1,
            input_tokens=run.input_tokens + turn.input_tokens,
            output_tokens=run.output_tokens + turn.output_tokens,
        )
        runs.add_step(tx, run, run.steps, turn.to_json(), seconds)
        runs.spend(tx, turn.input_tokens + turn.output_tokens)
        if proposals:
            self._admit(tx, proposals)
        elif turn.calls:
            dropped = ", ".join(call.name for call in turn.calls[: limits.CALLS_PER_STEP])
            endings.give_up(tx, run, "unusable" if turn.is_cut else "steps", f"not run: {dropped}")
        elif not turn.text or self._only_wrote_a_call(turn):
            endings.give_up(tx, run, "unusable", "no answer")
        elif turn.is_cut:
            endings.answer(tx, run, f"{turn.text}\n\n{phrases.phrase('cut', run.text)}")
        else:
            endings.answer(tx, run, turn.text)

    def _only_wrote_a_call(self, turn: Turn) -> bool:
        """A call that the server did not parse as one. The text beside it is a guess."""
        # After a result, such JSON is mostly an aside in a real answer.
        named = [] if self.calls else re.findall(r'"name":\s*"([\w-]+)"', turn.text)
        return "<tool_call>" in turn.text or not set(named).isdisjoint(turn.tools)

    def _save_run(self, tx: Tx, opening: Opening, **changes: Any) -> None:
        run = self.run
        if run.steps == 0:
            runs.add_step(tx, run, 0, vars(opening))
        # Only ever switched on: delivery may have made the run private while the model was thinking.
        privacy = {name: True for name in ("private", "sensitive") if getattr(run, name)}
        runs.save(tx, run, outside=run.outside, attempts=0, **privacy, **changes)

    def _admit(self, tx: Tx, proposals: list[Proposal]) -> None:
        run = self.run
        outbox.point_to_dm(tx, run)
        admitted = admission.admit(tx, run, proposals, self.calls)
        # A preview's refusal is outside text as much as a result is.
        external = {f"tool:{proposal.tool}" for proposal in proposals if proposal.is_external}
        if external - set(run.outside):
            runs.save(tx, run, outside=sorted({*run.outside, *external}))
        last = [call for call in self.calls if call.step == run.steps - 1]
        if last and all(call.repeat for call in [*last, *admitted]):
            endings.give_up(tx, run, "circles", "repeated calls")
