"""One step of a run: have a planner propose calls, put them to the gate, and save what came of it."""

import asyncio
import json
import time
from dataclasses import dataclass, replace

from sayso import metrics
from sayso.agent import finder, repeats
from sayso.agent.finish import Finish, refuse
from sayso.agent.planners import Planner, Situation, ranking
from sayso.agent.planners.none import WithoutModel
from sayso.agent.prompt import Prompts, StoredContext
from sayso.agent.transcript import InitialPrompt, Json, ToolCall, Transcript, Turn, quoted_people, results_of
from sayso.approvals import admission
from sayso.approvals.admission import Assessed, Refused
from sayso.approvals.service import Approvals
from sayso.domain import limits
from sayso.domain.errors import LookupFailed, ModelError
from sayso.domain.people import User, local_time
from sayso.domain.phrase import Phrase
from sayso.domain.records import Call, Run
from sayso.store import origins, outbox, runs
from sayso.store.db import Tx
from sayso.toolkit.base import Tool


@dataclass(frozen=True)
class Plan:
    """The job of a run whose calls have all ended: find out what comes next."""

    run: Run
    calls: list[Call]
    stored_steps: list[Json]
    available: frozenset[str]
    context: StoredContext | None
    """For a run's first step only."""


@dataclass(frozen=True)
class _Replied:
    """`run` has the marks that this step added."""

    run: Run
    situation: Situation
    turn: Turn | ModelError
    seconds: float = 0
    proposals: tuple[Assessed | Refused, ...] = ()


class _NotAMember:
    """The asker is a guest, an outsider or a leaver, so no planner was asked."""


Planned = _Replied | LookupFailed | _NotAMember


class Steps:
    """Does each `Plan` outside any transaction, and then saves it."""

    def __init__(self, approvals: Approvals, planner: Planner, finish: Finish) -> None:
        self._approvals = approvals
        self._permissions = approvals.permissions
        self._prompts = Prompts(approvals)
        self._planner = planner
        self._finish = finish

    async def take(self, job: Plan) -> Planned:
        try:
            user = await self._approvals.members.user(job.run.requester, as_employee=bool(job.available))
            if user is None:
                return _NotAMember()
            tools = self._permissions.offered(user, job.available, job.run.channel)
            run, situation = await self._situation(job, user, tools)
        except LookupFailed as error:
            return error
        began = time.monotonic()
        try:
            turn = _given(run, situation) or await self._plan(situation)
        except ModelError as error:
            return _Replied(run, situation, error)
        seconds = time.monotonic() - began
        if turn.origin:
            metrics.model_seconds.observe(seconds)
            metrics.tokens.labels("input").inc(turn.input_tokens)
            metrics.tokens.labels("output").inc(turn.output_tokens)
        # A cut reply may hold half a call, and after the last step nobody could report a result.
        if not turn.calls or turn.is_cut or run.steps + 1 >= limits.STEPS_PER_RUN:
            return _Replied(run, situation, turn, seconds)
        run, proposals = await self._propose(run, user, job.available, turn)
        return _Replied(run, situation, turn, seconds, tuple(proposals))

    def save(self, tx: Tx, job: Plan, planned: Planned) -> None:
        run = job.run
        match planned:
            case _NotAMember():
                refuse(tx, run, Phrase("refused.not_a_member"))
            case LookupFailed() if planned.retry_after:
                # However long Slack throttles us, that is no fault of this run's.
                origins.save(tx, run, replace(run, attempts=0, retry_at=tx.now + planned.retry_after))
            case LookupFailed() if planned.lasting or run.attempts >= limits.ATTEMPTS_PER_STEP:
                self._finish.give_up(tx, run, "slack", str(planned))
            case LookupFailed():
                origins.save(tx, run, replace(run, retry_at=tx.now + min(2 ** (run.attempts - 1), 30)))
            case _Replied():
                if not run.steps:
                    runs.add_step(tx, run, 0, vars(planned.situation.transcript.prompt))
                self._save_reply(tx, job, planned)

    def _save_reply(self, tx: Tx, job: Plan, reply: _Replied) -> None:
        run, turn, finish = replace(reply.run, attempts=0), reply.turn, self._finish
        if isinstance(turn, ModelError):
            finish.give_up(tx, origins.save(tx, job.run, run), turn.cause, str(turn), job.calls)
            return
        run = replace(
            run,
            steps=run.steps + 1,
            input_tokens=run.input_tokens + turn.input_tokens,
            output_tokens=run.output_tokens + turn.output_tokens,
        )
        origins.save(tx, job.run, run)
        runs.add_step(tx, run, run.steps, turn.to_json(), reply.seconds)
        runs.spend(tx, turn.input_tokens + turn.output_tokens)
        if turn.stands_in_for:
            tx.audit("model_failed", requester=run.requester, run_id=run.id, values=turn.stands_in_for)
        if reply.proposals:
            outbox.point_to_dm(tx, run)
            admitted = admission.submit(tx, run, run.steps, repeats.checked(reply.proposals, job.calls))
            last = [call for call in job.calls if call.step == run.steps - 1]
            if last and all(call.repeat for call in [*last, *admitted]):
                finish.give_up(tx, run, "circles", "repeated calls", job.calls)
        elif turn.calls:
            dropped = ", ".join(call.name for call in turn.calls[: limits.CALLS_PER_STEP])
            finish.give_up(tx, run, "unusable" if turn.is_cut else "steps", f"not run: {dropped}", job.calls)
        elif turn.is_garbled or not (turn.text or turn.record or any(not call.repeat for call in job.calls)):
            finish.give_up(tx, run, "unusable", "no answer", job.calls)
        else:
            finish.answer(tx, run, job.calls, turn, reply.situation)

    async def _plan(self, situation: Situation) -> Turn:
        try:
            return await self._planner.plan(situation)
        except ModelError as error:
            metrics.model_failures.labels(error.cause).inc()
            if situation.transcript.turns or error.cause == "blocked":
                raise
            return replace(
                await WithoutModel().plan(situation),
                stands_in_for={"cause": error.cause, "detail": str(error)},
            )

    async def _situation(self, job: Plan, user: User, tools: list[Tool]) -> tuple[Run, Situation]:
        run, all_tools = job.run, self._permissions.usable(job.available)
        if job.context is None:
            run, transcript = self._resumed(job, user)
            return run, Situation(tools, all_tools, transcript, "", [], None)
        earlier, now = job.context.earlier, local_time(user, self._approvals.db.clock.now())
        things = (
            []
            if run.request
            else await finder.find(
                self._approvals.packs, run.text, user, now, ranking.vocabulary(all_tools), earlier
            )
        )
        run, prompt = await self._prompts.start(run, user, job.context, [tool.name for tool in tools], things)
        return run, Situation(
            tools, all_tools, Transcript(prompt, [], {}), run.text[: finder.READ], things, earlier
        )

    def _resumed(self, job: Plan, user: User) -> tuple[Run, Transcript]:
        first, *turns = job.stored_steps
        transcript = Transcript(
            InitialPrompt(**first), list(map(Turn.from_json, turns)), results_of(job.calls)
        )
        authors = sorted(set(job.run.outside_authors).union(*map(quoted_people, job.calls)))
        has_read = any(self._permissions.is_private(call.tool) and not call.is_change for call in job.calls)
        run, roles = replace(job.run, outside_authors=authors), set(user.roles) if has_read else None
        if needed := {role for call in job.calls if call.record for role in call.record.roles}:
            run, roles = replace(run, by_dm=True, holds_private_data=True), needed.union(roles or ())
        return replace(run, roles_used=None if roles is None else sorted(roles)), transcript

    async def _propose(
        self, run: Run, user: User, available: frozenset[str], turn: Turn
    ) -> tuple[Run, list[Assessed | Refused]]:
        # Before any call is gated, so that no card or refusal of this step reaches the channel.
        if any(self._permissions.is_private(call.name) for call in turn.calls):
            run = replace(run, by_dm=True, holds_private_data=True)

        async def assess(position: int, call: ToolCall) -> Assessed | Refused:
            rule = self._permissions.rule_of(call.name)
            most = limits.CALLS_PER_STEP_IN_BATCHES if rule and rule.batch else limits.CALLS_PER_STEP
            if position >= most:
                return Refused(call.id, call.name, Phrase("refused.step_limit", limit=most))
            if isinstance(raw := _parse(call.arguments), Phrase):
                return Refused(call.id, call.name, raw)
            proposal = await self._approvals.admission.assess(run, user, available, call.id, call.name, raw)
            return _to_confirm(proposal) if turn.is_unseen else proposal

        proposals = await asyncio.gather(
            *(assess(position, call) for position, call in enumerate(turn.calls))
        )
        # A preview's refusal is outside text as much as a result is.
        external = {f"tool:{c.name}" for c in turn.calls if self._permissions.brings_outside_text(c.name)}
        return replace(run, outside_authors=sorted(external.union(run.outside_authors))), proposals


def _given(run: Run, situation: Situation) -> Turn | None:
    """A step that needs no planner: for a button or a form, or for a file that some tool opens."""
    tools, turns = situation.tools, situation.transcript.turns
    if turns and (turns[-1].is_final or run.request):
        return Turn()
    if run.request:
        call = ToolCall.of(run.request["tool"], run.request["arguments"])
        return Turn(calls=[call], is_final=True, is_unseen=not run.is_form)
    openers = (
        (next((tool for tool in tools if name.lower().endswith(tool.opens)), None), file_id)
        for file_id, name in ((run.is_dm and run.files) or {}).items()
    )
    calls = [] if run.steps else [ToolCall.of(tool.name, {"file": id_}) for tool, id_ in openers if tool]
    return Turn(calls=calls) if calls else None


def _to_confirm(proposal: Assessed | Refused) -> Assessed | Refused:
    """Nothing acts at once on values that its asker has not seen."""
    if isinstance(proposal, Refused) or proposal.confirm_reasons:
        return proposal
    return replace(proposal, confirm_reasons=("unseen",)) if proposal.snapshot.acts_at_once else proposal


def _parse(arguments: str) -> Json | Phrase:
    try:
        raw = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return Phrase("refused.not_json")
    return raw if isinstance(raw, dict) else Phrase("refused.not_an_object")
