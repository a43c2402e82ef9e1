"""What people decide. A click only proposes; this rules on it, and records the ruling either way."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sayso.approvals import notifications, transitions
from sayso.approvals.audiences import Audiences
from sayso.approvals.click_rules import Standing, is_second_reply, not_allowed, too_late
from sayso.approvals.gate import REFUSALS, Gate, reason_for
from sayso.approvals.members import Members
from sayso.approvals.permissions import Permissions
from sayso.domain import moves, rules
from sayso.domain.errors import LookupFailed, Refusal, ToolError
from sayso.domain.people import ME, MY_MANAGER
from sayso.domain.phrase import Phrase, verbatim
from sayso.domain.records import Call, CardButton, Click, Message, Origin, Place, Snapshot
from sayso.scheduler.lane import Lane
from sayso.store import calls, clicks, files, lanes, origins, outbox
from sayso.store.db import Database, Tx
from sayso.toolkit.base import InvalidArguments
from sayso.toolkit.pack import Packs

# A click and a dialog must be answered within Slack's three seconds.
_LOOKUP_SECONDS = 2
_EDIT_SECONDS = 2.5
_AGAIN_AFTER = 15
_ENDS_A_TASK = ("reply", "done", "cannot")
_RISKS = ("read", "low", "high")


@dataclass(frozen=True)
class _Revision:
    """An edit that has passed the gate."""

    move: moves.Edit
    places: list[Place]
    standing: Standing
    """The editor's, as a voter on the new revision."""


class Decisions:
    """Rules on clicks. The look-ups come first; the ruling is then made inside one transaction."""

    def __init__(
        self,
        db: Database,
        members: Members,
        permissions: Permissions,
        gate: Gate,
        audiences: Audiences,
        packs: Packs,
    ) -> None:
        self._db = db
        self._members = members
        self._permissions = permissions
        self._gate = gate
        self._audiences = audiences
        self._packs = packs

    async def decide(self, click: Click) -> None:
        """Apply any click but an edit, or tell its maker why not. If that cannot be known yet, keep it."""
        try:
            standing = await self._standing(click)
        except LookupFailed:
            await self._db.write(_keep, click)
        else:
            await self._db.write(self._decide_in_turn, click, standing)

    async def decide_all(self, batch: list[Click]) -> None:
        """One click on a batch's card. Items that its maker may not decide are skipped, and they are told."""
        try:
            async with asyncio.timeout(_EDIT_SECONDS):
                standings = [await self._standing(click) for click in batch]
        except (LookupFailed, TimeoutError):
            await self._db.write(_keep, *batch)
        else:
            await self._db.write(self._decide_all, batch, standings)

    async def leave_out(self, click: Click) -> None:
        """Of an item of a batch: its requester withdraws it, and anyone else would reject it."""
        call = await self._db.peek(calls.get, click.call_id)
        await self.decide(
            replace(click, action="withdraw" if call and call.requester == click.user_id else "reject")
        )

    async def work(self, lane: Lane) -> None:
        """Rule on the clicks that were kept for one call, in their order."""
        while kept := await lane.write(_next_kept, lane):
            number, click = kept
            try:
                standing = await self._standing(click)
            except LookupFailed as error:
                pause = error.retry_after or _AGAIN_AFTER
                await lane.write(lane.sleep_until, self._db.clock.now() + pause)
                return
            await lane.write(self._decide_kept, number, click, standing)

    async def check(self, click: Click) -> Call | None:
        """The call, if this click would be taken: asked before a dialog is opened for it.

        Raises `LookupFailed` for an edit whose maker cannot be looked up just now.
        """
        try:
            standing = await self._standing(click)
        except LookupFailed:
            if click.action == "edit":
                raise
            # Any other dialog shows nothing new, and what it sends can be kept.
            standing = Standing()
        found = await self._db.write(self._take, click, standing)
        return found and found[1]

    async def send_file(self, click: Click) -> None:
        """A copy of one of a request's files, by DM, to someone who may see that request now."""
        call = await self._db.peek(calls.get, click.call_id)
        name = call and call.stored_snapshot and (call.files or {}).get(click.file or "")
        if not (call and name):
            return await self.decline(click, Phrase("click.gone"))
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                may_see = await self._audiences.may_see(click.user_id, call)
        except (LookupFailed, TimeoutError):
            return await self.decline(click, Phrase("click.unknown_person"))
        if not may_see:
            return await self.decline(click, Phrase("click.not_your_file"))
        return await self._db.write(_send_file, click, call, name)

    async def decline(self, click: Click, why: Phrase) -> None:
        await self._db.write(_decline, click, why)

    async def edit(
        self, click: Click, call: Call, changed: dict[str, Any], cleared: set[str]
    ) -> dict[str, Phrase]:
        """Make a new revision of a call that `check` returned. Gives the faults of the arguments, if any."""
        try:
            async with asyncio.timeout(_EDIT_SECONDS):
                if click.user_id != call.requester:
                    changed = {name: await self._as_meant(click.user_id, v) for name, v in changed.items()}
                raw = {
                    k: v for k, v in {**call.snapshot.raw_arguments, **changed}.items() if k not in cleared
                }
                revision = await self._assess_edit(click.user_id, call, raw)
                standing = await self._standing(click)
        except InvalidArguments as error:
            reason, faults = reason_for(error), error.reasons
        except (ToolError, Refusal, LookupFailed, TimeoutError) as error:
            reason = reason_for(error) if isinstance(error, ToolError | Refusal) else Phrase("edit.slow")
            faults = {"": reason}
        else:
            await self._db.write(self._revise, click, standing, revision)
            return {}
        await self._db.write(_record_refusal, click, reason)
        return faults

    async def _as_meant(self, editor: str, typed: Any) -> Any:
        """A tool reads "me" as the requester, so an editor's "me" becomes a mention of them."""
        words = typed.strip().casefold() if isinstance(typed, str) else None
        if words in MY_MANAGER:
            raise Refusal(Phrase("edit.whose"))
        user = await self._members.user(editor, as_employee=True) if words in ME else None
        return f"{user.name} (<@{user.id}>)" if user else typed

    async def _standing(self, click: Click) -> Standing:
        """Raises a passing `LookupFailed`."""
        call = await self._db.peek(calls.get, click.call_id)
        if call is None or call.stored_snapshot is None:
            return Standing(Phrase("click.gone"))
        if click.action in ("confirm", "withdraw", "remind", "answer") and click.user_id != call.requester:
            return Standing(Phrase(f"click.{click.action}", requester=call.requester))
        if click.action in ("withdraw", "remind"):
            # A withdrawal must never wait for a look-up, or the change could start meanwhile.
            return Standing()
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                return await self._standing_on(
                    click.action, click.user_id, call, await self._audiences.today(call)
                )
        except TimeoutError:
            raise LookupFailed("Slack is slow") from None
        except LookupFailed as error:
            if not error.lasting:
                raise
            return Standing(Phrase("click.unknown_person"))

    async def _standing_on(self, action: CardButton, user_id: str, call: Call, today: Snapshot) -> Standing:
        user = await self._audiences.person(user_id, call, today)
        if user is None:
            return Standing(Phrase("click.not_a_member"))
        if action in ("confirm", "answer"):
            return Standing()
        is_own_edit = action == "edit" and user.id == call.requester
        fits = action in today.fulfilment.buttons if today.is_task else action not in _ENDS_A_TASK
        if not (fits or action == "ask" or (is_own_edit and not today.passed)):
            return Standing(Phrase("click.changed"))
        if rules.may_vote(user, call, today):
            return Standing(stage=len(today.passed))
        if givers := await self._audiences.givers(user, call, today):
            return Standing(givers=givers, stage=len(today.passed))
        return Standing(not_allowed(action, user, call, today))

    def _take(self, tx: Tx, click: Click, standing: Standing) -> tuple[Origin, Call] | None:
        found = self._open_to(tx, click, standing)
        if isinstance(found, Phrase):
            _decline(tx, click, found)
            return None
        return found

    def _open_to(self, tx: Tx, click: Click, standing: Standing) -> tuple[Origin, Call] | Phrase:
        call = calls.get(tx, click.call_id)
        if call is None or call.stored_snapshot is None:
            return Phrase("click.gone")
        origin = origins.get(tx, call.origin_id)
        # Both hold even if no worker has come round yet.
        if self._permissions.is_private(call.tool) and not origin.holds_private_data:
            origin = notifications.make_private(tx, origin)
        made_at = click.at or tx.now
        if rules.is_overdue(call, made_at):
            transitions.expire(tx, origin, call)
            return standing.objection or Phrase("too_late.expired")
        return standing.objection or too_late(click, call, standing, made_at) or (origin, call)

    def _decide_all(self, tx: Tx, batch: list[Click], standings: list[Standing]) -> None:
        skipped: dict[str, tuple[Phrase, list[str]]] = {}
        for click, standing in zip(batch, standings, strict=True):
            found = self._open_to(tx, click, standing)
            if not isinstance(found, Phrase):
                self._decide_in_turn(tx, click, standing)
            elif call := calls.get(tx, click.call_id):
                _record_refusal(tx, click, found)
                skipped.setdefault(repr(found), (found, []))[1].append(str(call.position + 1))
        for why, numbers in skipped.values():
            notice = Phrase("batch.skipped", items=", ".join(numbers), why=why)
            outbox.queue(tx, "note", batch[0].place, notice, user_id=batch[0].user_id)

    def _decide_in_turn(self, tx: Tx, click: Click, standing: Standing) -> None:
        # Or an approval could overtake a rejection that has been acknowledged.
        if standing.objection is None and click.action != "withdraw" and clicks.first(tx, click.call_id):
            _keep(tx, click)
        else:
            self._decide(tx, click, standing)

    def _decide_kept(self, tx: Tx, number: int, click: Click, standing: Standing) -> None:
        clicks.remove(tx, number)
        self._decide(tx, click, standing)

    def _decide(self, tx: Tx, click: Click, standing: Standing) -> None:
        if found := self._take(tx, click, standing):
            origin, call = found
            name = click.file and files.name(tx, call.id, click.file)
            attached = {click.file: name} if click.file and name else {}
            click = replace(click, action="ask") if is_second_reply(click, call) else click
            call = transitions.apply(
                tx, origin, call, _move_for(click, origin, standing.giver_for(call), attached)
            )
            if call.state == "pending":
                transitions.approve_if_ready(tx, origin, call)

    async def _assess_edit(self, editor: str, call: Call, raw: dict[str, Any]) -> _Revision:
        old = call.snapshot
        # An edit starts the route again, and a later stage's escalation gives no say in the first.
        call = replace(call, escalated_to=None) if old.passed else call
        origin, available = await self._db.peek(
            lambda tx: (origins.get(tx, call.origin_id), self._packs.available(tx))
        )
        requester = await self._permissions.requester(call.requester, available)
        tool = await self._permissions.permitted(call.tool, requester, origin.channel)
        could_leak = rules.could_leak(origin, tool.external) and not call.confirmed

        async def assess(arguments: dict[str, Any]) -> Snapshot:
            return await self._gate.assess(
                origin, tool, arguments, requester, call.id, call.escalated_to, preview=not could_leak
            )

        new = await assess(raw)
        if new.arguments == old.arguments:
            raise Refusal(Phrase("edit.same"))
        if tool.subject and (new.subject and new.subject.id) != (old.subject and old.subject.id):
            raise Refusal(Phrase("edit.subject"))
        if _RISKS.index(new.risk) < _RISKS.index(old.risk) or new.is_task > old.is_task:
            raise Refusal(Phrase("edit.risk"))
        is_stale = True
        with suppress(*REFUSALS):
            is_stale = not could_leak and (await assess(old.raw_arguments)).changes != old.changes
        move = moves.Edit(new, self._permissions.rule(tool).timing, editor, is_stale, could_leak)
        places = await self._audiences.places(origin, new.voters)
        return _Revision(move, places, await self._standing_on("approve", editor, call, new))

    def _revise(self, tx: Tx, click: Click, standing: Standing, revision: _Revision) -> None:
        if clicks.first(tx, click.call_id):
            standing = Standing(standing.objection or Phrase("click.behind_others"))
        if not (found := self._take(tx, click, standing)):
            return
        (origin, call), edit = found, revision.move
        call = transitions.apply(tx, origin, call, edit, revision.places)
        # Nobody agrees, by editing, to facts that they have not seen.
        if not (revision.standing.objection or edit.is_stale or edit.snapshot.awaits_preview):
            vote = _move_for(replace(click, action="approve"), origin, revision.standing.giver_for(call), {})
            call = transitions.apply(tx, origin, call, vote)
        if edit.by != call.requester:
            notifications.notify(tx, origin, call, [call.requester], "notice.confirm")
        elif not edit.is_stale:
            call = transitions.apply(tx, origin, call, moves.Confirm())
        if edit.by == call.requester and not (
            edit.snapshot.is_task or rules.is_ready(call) or edit.snapshot.awaits_preview
        ):
            others = [voter for voter in edit.snapshot.voters if voter != edit.by]
            notifications.notify(tx, origin, call, others, "notice.edited")
        transitions.approve_if_ready(tx, origin, call)


def _move_for(click: Click, origin: Origin, giver: str | None, attached: dict[str, str]) -> moves.Move:
    match click.action:
        case "approve":
            return moves.Vote(click.user_id, click.user_id in origin.outside_authors, giver)
        case "confirm":
            return moves.Confirm()
        case "reply" | "done" | "cannot":
            return moves.Fulfil(click.user_id, click.why or "", attached, click.action != "cannot", giver)
        case "ask" | "answer":
            return moves.Say(click.user_id, click.why or "", attached)
        case "reject":
            return moves.Reject(click.user_id, click.why, giver)
        case "withdraw":
            return moves.Withdraw()
        case "remind":
            return moves.Nudge()
        case "stop":
            return moves.Stop(click.user_id)
        case "happened" | "did_not_happen":
            return moves.RecordOutcome(click.user_id, click.action == "happened", giver)
    raise ValueError("an edit needs its arguments")


def _send_file(tx: Tx, click: Click, call: Call, name: str) -> None:
    transitions.record(tx, origins.get(tx, call.origin_id), call, "file_opened", click.user_id, name=name)
    about: dict[str, Any] = {"origin_id": call.origin_id, "call_id": call.id, "created_at": tx.now}
    place = Place(click.user_id, True)
    outbox.add(tx, Message(kind="file", **vars(place), body=click.file or "", notice=verbatim(name), **about))


def _keep(tx: Tx, *batch: Click) -> None:
    for click in batch:
        clicks.keep(tx, replace(click, at=tx.now))
    outbox.queue(tx, "note", batch[0].place, Phrase("click.kept"), user_id=batch[0].user_id)


def _next_kept(tx: Tx, lane: Lane) -> tuple[int, Click] | None:
    kept = clicks.first(tx, lane.name.removeprefix(lanes.CLICKS))
    if kept is None:
        lane.sleep_until(tx, None)
    return kept


def _decline(tx: Tx, click: Click, why: Phrase) -> None:
    outbox.queue(tx, "note", click.place, why, user_id=click.user_id)
    _record_refusal(tx, click, why)


def _record_refusal(tx: Tx, click: Click, why: Phrase) -> None:
    if call := calls.get(tx, click.call_id):
        origin = origins.get(tx, call.origin_id)
        transitions.record(tx, origin, call, "click_refused", click.user_id, action=click.action, reason=why)
    else:
        tx.audit("click_refused", actor=click.user_id, values={"action": click.action, "reason": why})
