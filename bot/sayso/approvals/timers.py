"""Expiry, reminders and escalation. Each is a time on the call's row, cleared as it fires."""

from dataclasses import replace

from sayso.approvals import moves, states
from sayso.approvals.gate import Gate
from sayso.domain.records import Call, Run
from sayso.domain.workspace import LookupFailed
from sayso.store import calls
from sayso.store.db import Tx
from sayso.store.lanes import Save

_LOOK_UP_AGAIN_AFTER = 60


def fire(tx: Tx, run: Run, call: Call) -> None:
    """Apply the timers that need no look-up."""
    if states.is_overdue(call, tx.now):
        moves.expire(tx, run, call)
    elif call.state == "pending" and call.remind_at is not None and call.remind_at <= tx.now:
        calls.save(tx, call, remind_at=None)
        terms = call.shown
        people = [voter for voter in terms.voters if voter not in call.votes]
        people = people if len(call.votes) < terms.quorum else []
        if call.confirm and not call.confirmed and call.requester not in people:
            people.append(call.requester)
        moves.tell(tx, run, call, people, f"a reminder: “{terms.title}” is waiting for you.")
        moves.record(tx, run, call, "reminded", people=people)


def is_escalation_due(call: Call, now: float) -> bool:
    return call.state == "pending" and call.escalate_at is not None and call.escalate_at <= now


def next_time(call: Call) -> float | None:
    """When this call will next need a worker, if no person acts."""
    times = {
        "pending": [call.expires_at, call.remind_at, call.escalate_at],
        "approved": [call.expires_at, call.retry_at],
    }.get(call.state, [])
    return min((time for time in times if time is not None), default=None)


async def escalate(gate: Gate, run: Run, call: Call) -> Save:
    tool = gate.toolbox.get(call.tool)
    escalation = gate.policy.rule(tool).escalate if tool else None
    terms = call.shown
    try:
        if tool is None and gate.toolbox.is_down(call.tool):
            raise LookupFailed("the tool's server is not answering")
        added = await gate.voters(escalation.to, call.requester, terms) if escalation else []
    except LookupFailed:
        added = None
    places = await gate.card_places(run, added or [])

    def apply(tx: Tx) -> None:
        current = calls.get(tx, call.id)
        if current != call:
            return
        if added is None:
            calls.save(tx, call, escalate_at=tx.now + _LOOK_UP_AGAIN_AFTER)
        elif escalation is None or len(call.votes) >= terms.quorum:
            calls.save(tx, call, escalate_at=None)
        else:
            widened = replace(terms, voters=list(dict.fromkeys([*terms.voters, *added])))
            moves.update(tx, run, call, escalate_at=None, escalated_to=escalation.to, terms=widened)
            moves.record(tx, run, call, "escalated", to=escalation.to, people=added)
            moves.post_cards(tx, run, call, places)
            moves.tell(
                tx, run, call, added, f"“{terms.title}” has waited too long, and you may now decide it."
            )

    return apply
