"""What people decide. A click only proposes; this rules on it, and records the ruling either way."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from sayso.approvals import moves, states
from sayso.approvals.gate import Gate, Refusal
from sayso.domain.errors import ToolError
from sayso.domain.records import Call, Place, Run, Terms
from sayso.domain.workspace import LookupFailed
from sayso.hr.identity import datasets
from sayso.store import calls, outbox, runs
from sayso.store.db import Tx
from sayso.toolkit.base import InvalidArguments
from sayso.toolkit.context import User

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


@dataclass(frozen=True)
class _Edit:
    terms: Terms
    places: list[Place]
    is_stale: bool
    """The facts had moved on from the card that the editor was looking at."""
    is_by_voter: bool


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
        given = {k: v for k, v in {**call.shown.given, **changed}.items() if k not in cleared}
        try:
            async with asyncio.timeout(_EDIT_SECONDS):
                edit = await self._assess_edit(click, call, given)
        except InvalidArguments as error:
            faults = error.faults
        except (ToolError, Refusal) as error:
            faults = {"": str(error)}
        except (LookupFailed, TimeoutError):
            faults = {"": "The checks took too long or could not be made. Nothing was changed; try again."}
        else:
            await self._rule(click, partial(_apply_edit, click.user_id, edit))
            return {}
        await self._db.write(lambda tx: _record_refusal(tx, click, call, " ".join(faults.values())))
        return faults

    async def _assess_edit(self, click: Click, call: Call, given: dict[str, Any]) -> _Edit:
        gate, old = self._gate, call.shown
        run, known = await self._db.read(lambda tx: (runs.get(tx, call.run_id), datasets(tx)))
        requester = await gate.people.user(call.requester, known)
        if requester is None:
            raise Refusal("The requester is no longer a full member of the workspace.")
        tool = await gate.permitted(call.tool, requester)
        is_previewed = call.confirmed or not states.could_leak(run, tool.external)
        assess = partial(gate.assess, tool, user=requester, call_id=call.id, preview=is_previewed)
        terms = await assess(given, escalated_to=call.escalated_to)
        if terms.arguments == old.arguments:
            raise Refusal("Nothing is different. Change a value, or close this dialog.")
        if (terms.subject and terms.subject.id) != (old.subject and old.subject.id):
            raise Refusal("An edit cannot change whom the request is about. Ask anew for another person.")
        if _RISKS.index(terms.risk) < _RISKS.index(old.risk):
            raise Refusal("An edit cannot lower the risk. Withdraw or reject this, and ask anew.")
        is_stale = True
        with suppress(InvalidArguments, ToolError, Refusal):
            is_stale = (await assess(old.given, escalated_to=call.escalated_to)).changes != old.changes
        places = await gate.card_places(run, terms.voters)
        return _Edit(terms, places, is_stale, await gate.may_vote(click.user_id, call, terms))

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
        today = self._gate.policy.rule(tool).approvers if tool else terms.approvers or ""
        # Approvers whom the policy has replaced cannot end or alter a request. Their Approve is taken,
        # since the recheck then voids it and sends the card to those who decide now.
        is_harmless = click.action not in ("reject", "edit")
        named = terms.approvers if is_harmless or states.is_still_named(terms.approvers, today) else None
        if states.may_vote(user, call, [today, named]):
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
        approvers = named or today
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


def _apply_edit(editor: str, edit: _Edit, tx: Tx, run: Run, call: Call) -> None:
    terms, by_requester = edit.terms, editor == call.requester
    confirm = call.confirm if by_requester else "edited"
    moves.revise(tx, run, call, terms, edit.places, edited_by=editor, stale=edit.is_stale, confirm=confirm)
    moves.record_terms(tx, run, call, "edited", editor)
    # Nobody agrees, by editing, to facts that they have not seen.
    if edit.is_by_voter and not edit.is_stale:
        moves.vote(tx, run, call, editor)
    if by_requester and not edit.is_stale:
        _confirm(tx, run, call)
    if not by_requester:
        moves.ask_to_confirm(tx, run, call)
    elif not states.is_ready(call):
        others = [voter for voter in terms.voters if voter != editor]
        moves.tell(tx, run, call, others, f"“{terms.title}” was edited, and waits for approval.")
    moves.approve_if_ready(tx, run, call)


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
