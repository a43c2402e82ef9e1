"""What becomes of a message that cannot, or must not, go where it was addressed."""

import re

from sayso import metrics
from sayso.approvals import moves
from sayso.domain.records import Call, Message, Place, Run
from sayso.logs import log
from sayso.store import calls, outbox, runs
from sayso.store.db import Tx


def leave_shared_channel(tx: Tx, message: Message) -> None:
    """The channel has become shared with another organisation: its run goes on by DM."""
    run = runs.get(tx, message.run_id or 0)
    runs.save(tx, run, private=True)
    if message.ts:
        moves.retire(tx, message.id, outbox.POINTER)
    else:
        outbox.save(tx, message, state="failed", error="shared_channel")
        outbox.point_to_dm(tx, run)
    call = calls.get(tx, message.call_id) if message.call_id else None
    if message.kind == "answer":
        outbox.queue(tx, "answer", run.reply_place, message.body, run_id=run.id)
    elif message.kind == "notice":
        for person in dict.fromkeys(re.findall(r"<@(\w+)>", message.body.partition(", ")[0])):
            outbox.queue(tx, "notice", Place(person, True), message.body, run_id=run.id)
    elif message.kind == "card" and call:
        people = call.shown.voters if call.state in ("pending", "unknown") else call.votes
        moves.post_cards(tx, run, call, [run.reply_place, *(Place(person, True) for person in people)])


def give_up(tx: Tx, message: Message, error: str) -> None:
    """End a message that Slack will never take, where someone will see that it ended."""
    outbox.save(tx, message, state="failed", error=error)
    values = {"kind": message.kind, "to": message.address, "error": error}
    tx.audit("undelivered", run_id=message.run_id, call_id=message.call_id, values=values)
    metrics.undelivered.inc()
    log.error("Gave up on a message: %s", error, extra={"run": message.run_id})
    if message.kind == "note" and not message.is_dm and message.user_id:
        outbox.queue(tx, "note", Place(message.user_id, True), message.body, user_id=message.user_id)
    if message.run_id is None or message.ts:
        return
    run = runs.get(tx, message.run_id)
    if message.kind == "answer" and not message.is_dm:
        outbox.queue(tx, "answer", Place(run.user_id, True), message.body, run_id=run.id)
    elif message.kind == "answer":
        text = f"<@{run.user_id}>, Slack would not deliver my answer to you ({error}). Please ask again."
        outbox.queue(tx, "pointer", run.origin, text, run_id=run.id)
    elif message.kind in ("card", "part") and (call := calls.get(tx, message.call_id or "")):
        _lose_card(tx, run, call, message, error)


def _lose_card(tx: Tx, run: Run, call: Call, lost: Message, error: str) -> None:
    reached = set()
    for other in outbox.of_call(tx, call.id):
        if other.kind in ("card", "part") and other.state != "failed":
            if other.address != lost.address:
                reached.add(other.address)
            elif other.id > lost.id:
                # Buttons must never follow arguments that are not all there.
                outbox.save(tx, other, state="failed", error=error)
    if call.state != "pending":
        return
    terms, in_thread = call.shown, not run.reply_place.is_dm and run.channel in reached
    voters = [voter for voter in terms.voters if in_thread or voter in reached or voter in call.votes]
    can_confirm = not call.confirm or call.confirmed or in_thread or call.requester in reached
    where = f"<@{lost.address}>" if lost.is_dm else "the thread"
    text = f"Slack would not deliver the card for “{terms.title}” to {where} ({error})."
    if len(voters) >= terms.quorum and can_confirm:
        moves.tell(tx, run, call, [call.requester], f"{text} It can still be decided elsewhere.")
    else:
        reason = f"Delivery error: Slack would not take the approval card ({error}), so nobody could decide."
        moves.move(tx, run, call, "refused", result=reason)
        moves.tell(tx, run, call, [call.requester], f"{text} This is a delivery error, and nothing was run.")
