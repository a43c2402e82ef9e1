"""What an origin's calls need next, read from their rows."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from sayso.approvals import transitions
from sayso.domain import moves, rules
from sayso.domain.kinds import BY_TOOL
from sayso.domain.phrase import Phrase
from sayso.domain.records import OPEN, Call, Origin, Place
from sayso.store import calls
from sayso.store.db import Tx

# A change that runs outside its lane counts as lost once its process has been silent for this long.
LEASE_SECONDS = 15


@dataclass(frozen=True)
class RunReads:
    """Enter these reads, side by side."""

    origin: Origin
    calls: list[Call]


@dataclass(frozen=True)
class _OneCall:
    origin: Origin
    call: Call


class StartCall(_OneCall):
    """Recheck an approved call, and enter its tool."""


class Recover(_OneCall):
    """Deal with a change that was left started by a worker that is gone."""


class GoOn(_OneCall):
    """Take a pending call to its next stage, or make the preview that waited for a confirmation."""


class EscalateCall(_OneCall):
    """Look up the further role that may now decide."""


Job = RunReads | StartCall | Recover | GoOn | EscalateCall


@dataclass(frozen=True)
class Update:
    """A move that a job found to be due, and any places that need the card because of it."""

    call: Call
    move: moves.Move
    places: Sequence[Place] = ()


def fire_timers(tx: Tx, origin: Origin, call: Call) -> Call:
    """Expire or remind. Neither needs a look-up, since delivery checks whom a reminder may reach."""
    if rules.is_overdue(call, tx.now):
        return transitions.expire(tx, origin, call)
    if call.state == "pending" and _is_due(call.remind_at, tx.now) and not call.is_unsent:
        return transitions.apply(tx, origin, call, moves.Remind())
    return call


def next_job(tx: Tx, origin: Origin, its_calls: list[Call], running_here: Container[str]) -> Job | None:
    if reads := [call for call in its_calls if call.state == "started" and not call.is_change]:
        return RunReads(origin, [transitions.apply(tx, origin, call, moves.CountAttempt()) for call in reads])
    running = [call for call in its_calls if call.state == "started"]
    for call in running:
        # With no time on it, nobody vouches for it, though its task here may yet have to end.
        if call.retry_at is None or (call.retry_at <= tx.now and call.id not in running_here):
            return Recover(origin, call)
    for call in its_calls:
        # An origin's changes run one at a time, since each may rest on the one before.
        if not running and _needs_checking(call) and _is_due(call.retry_at or 0, tx.now):
            counted = transitions.apply(tx, origin, call, moves.CountAttempt())
            return StartCall(origin, counted) if call.state == "approved" else GoOn(origin, counted)
        if call.state == "pending" and _is_due(call.escalate_at, tx.now):
            return EscalateCall(origin, call)
    return None


def next_time(its_calls: list[Call], now: float) -> float | None:
    """When one of these calls will next need a worker, if no person acts."""
    times: list[float | None] = []
    for call in its_calls:
        if call.state == "pending" and rules.is_overdue(call, now):
            # It waits for a click that was made in time.
            times.append(now + LEASE_SECONDS)
        elif call.state == "pending":
            times += [call.expires_at, None if call.is_unsent else call.remind_at, call.escalate_at]
        times += [call.expires_at] if call.state == "approved" else []
        if call.retry_at and (call.state == "started" or _needs_checking(call)):
            # One that has passed belongs to a change that is running here, or waits behind one.
            times.append(call.retry_at if call.retry_at > now else now + LEASE_SECONDS)
    return min((time for time in times if time is not None), default=None)


def save(tx: Tx, origin: Origin, updates: list[Update]) -> None:
    for update in updates:
        transitions.apply(tx, origin, update.call, update.move, update.places)


def abandon(tx: Tx, origin: Origin) -> None:
    """After a fault of our own, leave no call open."""
    fault = Phrase("ended.own_fault")
    for call in calls.of_origin(tx, origin.id):
        if call.state == "started":
            outcome = moves.Outcome("unknown" if call.is_change else "failed", reason=fault)
            transitions.apply(tx, origin, call, moves.Settle(outcome))
        elif call.state in OPEN:
            transitions.apply(tx, origin, call, moves.Refuse(fault))


def _needs_checking(call: Call) -> bool:
    # Any other is checked when it is claimed, or ends with a reply.
    return (call.state == "approved" and call.snapshot.fulfilment is BY_TOOL) or (
        call.state == "pending"
        and ((call.confirmed and call.snapshot.awaits_preview) or rules.has_passed_stage(call))
    )


def _is_due(time: float | None, now: float) -> bool:
    return time is not None and time <= now
