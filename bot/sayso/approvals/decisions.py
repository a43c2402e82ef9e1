"""What people decide. A click only proposes; this rules on it, and records the ruling either way."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from sayso.approvals import moves, states
from sayso.approvals.gate import Gate, Refusal
from sayso.errors import ToolError
from sayso.hr.identity import datasets
from sayso.store import calls, outbox, runs
from sayso.store.db import Tx
from sayso.store.records import Call, Place, Run, Terms
from sayso.toolkit.base import InvalidArguments
from sayso.toolkit.context import User
from sayso.workspace import LookupFailed

Action = Literal["approve", "reject", "edit", "confirm", "withdraw", "happened", "did_not_happen"]

# The dialog must be answered within Slack's three seconds.
_EDIT_SECONDS = 2.5
_RISKS = ("read", "low", "high")
_ENDINGS = {
    "pending": "is still waiting",
    "approved": "has already been approved",
    "started": "has already been approved, and is running",
    "done": "is already done",
    "failed": "has already run, and failed",
    "unknown": "has already been run",
    "rejected": "has already been rejected",
    "expired": "has expired",
    "withdrawn": "has been withdrawn",
    "refused": "can no longer be run",
}


@dataclass(frozen=True)
class Click:
    action: Action
    call_id: str
    revision: int
    user_id: str
    place: Place
    """Where a note to the clicker goes."""


class Decisions:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._db = gate.db

    async def decide(self, click: Click, reason: str | None = None) -> None:
        """Apply any click but an edit, or tell its maker why not."""

        def apply(tx: Tx, run: Run, call: Call) -> None:
            if click.action == "approve":
                moves.vote(tx, run, call, click.user_id)
                moves.approve_if_ready(tx, run, call)
            elif click.action == "confirm":
                _confirm(tx, run, call)
                moves.approve_if_ready(tx, run, call)
            elif click.action == "reject":
                moves.move(tx, run, call, "rejected", click.user_id, result=reason)
            elif click.action == "withdraw":
                moves.move(tx, run, call, "withdrawn", click.user_id)
            elif click.action == "happened":
                moves.move(tx, run, call, "done", click.user_id, result="A person checked: it happened.")
            elif click.action == "did_not_happen":
                moves.move(
                    tx, run, call, "failed", click.user_id, result="A person checked: it did not happen."
                )

        await self._rule(click, apply)

    async def check(self, click: Click) -> Call | None:
        """The call, if this click would be taken: asked before a dialog is opened for it."""
        return await self._rule(click, lambda tx, run, call: None)

    async def decline(self, click: Click, why: str) -> None:
        await self._db.write(lambda tx: _decline(tx, click, calls.get(tx, click.call_id), why))

    async def edit(
        self, click: Click, call: Call, changed: dict[str, Any], cleared: set[str]
    ) -> dict[str, str]:
        """Make a new revision of a call that `check` returned. Gives the faults of the arguments, if any."""
        old = call.shown
        given = {k: v for k, v in {**old.given, **changed}.items() if k not in cleared}
        try:
            async with asyncio.timeout(_EDIT_SECONDS):
                terms = await self._edited_terms(call, given)
                run = await self._db.read(lambda tx: runs.get(tx, call.run_id))
                places = await self._gate.card_places(run, terms.voters)
        except InvalidArguments as error:
            return error.faults
        except (ToolError, Refusal) as error:
            why = str(error)
            await self._db.write(lambda tx: _record_refusal(tx, click, call, why))
            return {"": why}
        except (LookupFailed, TimeoutError):
            return {"": "The checks took too long or could not be made. Nothing was changed; try again."}
        if terms.arguments == old.arguments:
            return {"": "Nothing is different. Change a value, or close this dialog."}

        def apply(tx: Tx, run: Run, call: Call) -> None:
            by_requester = click.user_id == call.requester
            confirm = call.confirm if by_requester else "edited"
            moves.revise(tx, run, call, terms, places, edited_by=click.user_id, stale=False, confirm=confirm)
            moves.record_terms(tx, run, call, "edited", click.user_id)
            if click.user_id in terms.voters:
                moves.vote(tx, run, call, click.user_id)
            if by_requester:
                _confirm(tx, run, call)
                if not states.is_ready(call):
                    others = [voter for voter in terms.voters if voter != click.user_id]
                    moves.tell(tx, run, call, others, f"“{terms.title}” was edited, and waits for approval.")
            else:
                moves.ask_to_confirm(tx, run, call)
            moves.approve_if_ready(tx, run, call)

        await self._rule(click, apply)
        return {}

    async def _edited_terms(self, call: Call, given: dict[str, Any]) -> Terms:
        old = call.shown
        requester = await self._gate.people.user(call.requester, await self._db.read(datasets))
        if requester is None:
            raise Refusal("The requester is no longer a full member of the workspace.")
        tool = await self._gate.permitted(call.tool, requester)
        terms = await self._gate.assess(tool, given, requester, call.id, call.escalated_to)
        if (terms.subject and terms.subject.id) != (old.subject and old.subject.id):
            raise Refusal("An edit cannot change whom the request is about. Ask anew for another person.")
        if _RISKS.index(terms.risk) < _RISKS.index(old.risk):
            raise Refusal("An edit cannot lower the risk. Withdraw or reject this, and ask anew.")
        return terms

    async def _rule(self, click: Click, apply: Callable[[Tx, Run, Call], None]) -> Call | None:
        try:
            user = await self._gate.people.user(click.user_id)
        except LookupFailed:
            await self.decline(click, "Slack did not say who you are, so nothing was changed. Try again.")
            return None

        def rule(tx: Tx) -> Call | None:
            call = calls.get(tx, click.call_id)
            if call is None or call.terms is None:
                _decline(tx, click, call, "That request is no longer on file.")
                return None
            run = runs.get(tx, call.run_id)
            # The deadline holds even if the sweep has not come round yet.
            if states.is_overdue(call, tx.now):
                moves.expire(tx, run, call)
            if why := self._not_allowed(click, user, call) or _too_late(click, call):
                _decline(tx, click, call, why)
                return None
            apply(tx, run, call)
            return call

        return await self._db.write(rule)

    def _not_allowed(self, click: Click, user: User | None, call: Call) -> str | None:
        if user is None:
            return "Only full members of this workspace can decide requests."
        terms, is_requester = call.shown, user.id == call.requester
        if click.action in ("confirm", "withdraw"):
            return None if is_requester else f"Only <@{call.requester}>, who asked, can {click.action} this."
        tool = self._gate.toolbox.get(call.tool)
        if states.may_vote(user, call, also=self._gate.policy.rule(tool).approvers if tool else None):
            return None
        # With no approvers, the requester is the one who can say how it ended.
        if is_requester and (click.action == "edit" or (terms.quorum == 0 and call.state == "unknown")):
            return None
        if is_requester:
            return "You cannot decide your own request. You can edit or withdraw it."
        if terms.quorum == 0:
            return f"Only <@{call.requester}>, who asked, can decide this."
        if states.is_barred(user, call.requester, terms):
            return "You cannot decide a change about yourself."
        approvers = terms.approvers or ""
        if approvers.startswith("@"):
            return f"Only <{approvers}> can decide this request."
        return f"Only people in the role {approvers} can decide this request, and I could not find you in it."


def _too_late(click: Click, call: Call) -> str | None:
    open_to: tuple[str, ...] = {
        "happened": ("unknown",),
        "did_not_happen": ("unknown",),
        "withdraw": ("pending", "approved"),
        "edit": ("pending", "approved"),
    }.get(click.action, ("pending",))
    if call.state not in open_to:
        return f"This request {_ENDINGS[call.state]}, so your click changed nothing."
    if click.revision != call.revision and click.action != "withdraw":
        return "This request has changed since you saw it. Please read its card again."
    if click.action == "approve" and click.user_id in call.votes:
        return "You have already approved this. It is waiting for someone else."
    if click.action == "confirm" and (call.confirm is None or call.confirmed):
        return "This request needs no further confirmation from you."
    return None


def _confirm(tx: Tx, run: Run, call: Call) -> None:
    moves.update(tx, run, call, confirmed=True)
    moves.record(tx, run, call, "confirmed", call.requester)


def _decline(tx: Tx, click: Click, call: Call | None, why: str) -> None:
    outbox.queue(tx, "note", click.place, why, user_id=click.user_id)
    _record_refusal(tx, click, call, why)


def _record_refusal(tx: Tx, click: Click, call: Call | None, why: str) -> None:
    if call is None:
        tx.audit("click_refused", actor=click.user_id, values={"action": click.action, "reason": why})
    else:
        run = runs.get(tx, call.run_id)
        moves.record(tx, run, call, "click_refused", click.user_id, action=click.action, reason=why)
