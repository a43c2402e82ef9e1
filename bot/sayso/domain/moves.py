"""Every legal move of a call: the states that it may start from, and exactly what it changes.

`sayso.approvals.transitions` writes a move, with its audit row and its messages.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from sayso.domain import rules
from sayso.domain.kinds import BY_CLAIM
from sayso.domain.phrase import Phrase, verbatim
from sayso.domain.records import OPEN, WAITING, Call, CallState, ConfirmReason, Said, Snapshot
from sayso.domain.result import Result

_UNSTARTED: tuple[CallState, ...] = ("pending", "approved")


# An approval that came just in time is not lost to a slow recheck.
_TIME_TO_START = 900
_TIME_TO_ANSWER = 2 * 86400
REMIND_OF_A_TASK = 3 * 86400


class Moved(Exception):
    """The call is not, or is no longer, in a state from which this move can be made."""


@dataclass(frozen=True)
class Attachment:
    """A CSV file for the requester."""

    name: str
    text: str
    roles: list[str]
    """Theirs when it was made."""


@dataclass(frozen=True)
class Outcome:
    """How an entry into a tool ended."""

    state: Literal["done", "failed", "unknown"]
    result: str | None = None
    reason: Phrase | None = None
    seconds: float | None = None
    attachments: tuple[Attachment, ...] = ()
    record: Result | None = None
    is_drawn: bool = False


@dataclass(frozen=True)
class Timing:
    """How many seconds after a card is first shown it expires, reminds and escalates."""

    expires: float
    remind: float | None
    escalate: float | None


def with_card(call: Call, timing: Timing, now: float) -> Call:
    """A revision never extends a deadline, but it sets the escalation that a new need for votes brings."""
    if not call.has_card:
        remind_at = timing.remind and now + timing.remind
        call = replace(call, has_card=True, expires_at=now + timing.expires, remind_at=remind_at)
    if call.snapshot.is_task and not call.is_unsent:
        call = _as_task(call, now)
    if timing.escalate and call.snapshot.quorum and not (call.escalate_at or call.escalated_to):
        call = replace(call, escalate_at=now + timing.escalate)
    return call


class Move(ABC):
    """One change to a call."""

    starts_from: ClassVar[tuple[CallState, ...]]
    is_visible: ClassVar[bool] = True
    """False for bookkeeping that changes nothing on the card."""

    def applied_to(self, call: Call, now: float) -> Call:
        if call.state not in self.starts_from:
            raise Moved
        moved = self._change(call, now)
        return replace(moved, changed_at=now) if self.is_visible else moved

    @abstractmethod
    def _change(self, call: Call, now: float) -> Call: ...


# What people do.


@dataclass(frozen=True)
class Vote(Move):
    starts_from = ("pending",)
    by: str
    wrote_outside_text: bool
    """The voter wrote some of what the model read, so they could be approving their own words."""
    in_place_of: str | None = None

    def _change(self, call: Call, now: float) -> Call:
        if not call.counted.isdisjoint({self.by, self.in_place_of}):
            raise Moved
        call = _standing_in(replace(call, votes={**call.votes, self.by: now}), self.by, self.in_place_of)
        if self.by == call.requester:
            return _in_time(replace(call, confirmed=True), now)
        return _in_time(_also_confirm(call, "voter") if self.wrote_outside_text else call, now)


@dataclass(frozen=True)
class Confirm(Move):
    starts_from = ("pending",)

    def _change(self, call: Call, now: float) -> Call:
        if call.is_unsent:
            # A task's time starts when it is sent.
            late = now - call.created_at if call.revision == 1 else 0
            call = _as_task(replace(call, remind_at=call.remind_at and call.remind_at + late), now)
        return _in_time(replace(call, confirmed=True), now)


@dataclass(frozen=True)
class Reject(Move):
    starts_from = ("pending",)
    by: str
    why: str | None
    in_place_of: str | None = None

    def _change(self, call: Call, now: float) -> Call:
        reason = verbatim(self.why) if self.why else None
        call = _standing_in(call, self.by, self.in_place_of)
        return replace(call, state="rejected", decided_by=self.by, reason=reason)


@dataclass(frozen=True)
class Fulfil(Move):
    """A person ends a task: with a reply, as done, or as something that cannot be done."""

    starts_from = ("pending",)
    by: str
    text: str
    files: dict[str, str]
    is_done: bool = True
    in_place_of: str | None = None

    def _change(self, call: Call, now: float) -> Call:
        if not call.snapshot.is_task or call.is_unsent:
            raise Moved
        call = _with_files(
            _standing_in(replace(call, decided_by=self.by), self.by, self.in_place_of), self.files
        )
        if self.is_done:
            return replace(call, state="done", result=self.text)
        return replace(call, state="failed", reason=verbatim(self.text))


@dataclass(frozen=True)
class Say(Move):
    """A question to the requester, their answer, or a reply that came second."""

    starts_from = ("pending", "done")
    by: str
    text: str
    files: dict[str, str]

    def _change(self, call: Call, now: float) -> Call:
        expires_at = call.expires_at and max(call.expires_at, now + _TIME_TO_ANSWER)
        call = replace(call, talk=(*call.talk, Said(self.by, now, self.text)), expires_at=expires_at)
        return _with_files(call, self.files)


@dataclass(frozen=True)
class Withdraw(Move):
    starts_from = _UNSTARTED
    reason: Phrase | None = None

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, state="withdrawn", decided_by=call.requester, reason=self.reason)


@dataclass(frozen=True)
class Nudge(Move):
    """The requester's own reminder."""

    starts_from, is_visible = ("pending",), False

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, nudged_at=now)


@dataclass(frozen=True)
class RecordOutcome(Move):
    starts_from = ("unknown",)
    by: str
    happened: bool
    in_place_of: str | None = None

    def _change(self, call: Call, now: float) -> Call:
        call = _standing_in(call, self.by, self.in_place_of)
        reason = Phrase("ended.happened" if self.happened else "ended.did_not_happen")
        return replace(call, state="done" if self.happened else "failed", decided_by=self.by, reason=reason)


@dataclass(frozen=True)
class Stop(Move):
    """A wish, which the process that is running the tool finds and acts on."""

    starts_from = ("started",)
    by: str

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, stopped_by=self.by)


# New revisions, which nobody has approved.


@dataclass(frozen=True)
class Revise(Move):
    starts_from = _UNSTARTED
    snapshot: Snapshot
    timing: Timing

    def _change(self, call: Call, now: float) -> Call:
        # Back at its first stage, it has that stage's time and no later one's escalation.
        old, new = call.snapshot, self.snapshot
        call = (
            _without_timers(call) if len(old.passed) > len(new.passed) or old.is_task > new.is_task else call
        )
        call = replace(call, state="pending", revision=call.revision + 1, stored_snapshot=self.snapshot)
        return with_card(
            replace(call, votes={}, voted_for=None, confirmed=False, rechecks=0, retry_at=None),
            self.timing,
            now,
        )


@dataclass(frozen=True)
class Edit(Revise):
    by: str
    is_stale: bool
    """The facts had moved on from the card that the editor was looking at."""
    could_leak: bool

    def _change(self, call: Call, now: float) -> Call:
        call = replace(super()._change(call, now), edited_by=self.by, stale=self.is_stale)
        call = _also_confirm(call, "leak") if self.could_leak else call
        # A client agrees to an edit by running the arguments that its claim is given.
        return (
            call
            if self.by == call.requester or call.snapshot.fulfilment is BY_CLAIM
            else _also_confirm(call, "edited")
        )


@dataclass(frozen=True)
class AskAgain(Revise):
    """The recheck found other facts, or too few votes that still count."""

    def _change(self, call: Call, now: float) -> Call:
        call = replace(super()._change(call, now), stale=call.has_card)
        # The policy no longer asks for approval, but people saw other facts than these.
        return _also_confirm(call, "stale") if rules.is_ready(call) else call


@dataclass(frozen=True)
class ShowPreview(Revise):
    """The requester has confirmed, so the preview that had to wait has been made."""

    def _change(self, call: Call, now: float) -> Call:
        # Someone must agree to the preview: the approvers, or where there are none, the requester.
        return replace(super()._change(call, now), confirmed=self.snapshot.quorum > 0)


# What time and the company do.


@dataclass(frozen=True)
class Expire(Move):
    starts_from = _UNSTARTED

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, state="expired")


@dataclass(frozen=True)
class Remind(Move):
    starts_from, is_visible = ("pending",), False

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, remind_at=now + REMIND_OF_A_TASK if call.snapshot.is_task else None)


@dataclass(frozen=True)
class Escalate(Move):
    starts_from = ("pending",)
    to: str
    snapshot: Snapshot

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, escalate_at=None, escalated_to=self.to, stored_snapshot=self.snapshot)


@dataclass(frozen=True)
class PutOffEscalation(Move):
    starts_from, is_visible = ("pending",), False
    seconds: float | None

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, escalate_at=self.seconds and now + self.seconds)


@dataclass(frozen=True)
class Readdress(Move):
    """Those who may decide have been worked out afresh. What is to be decided stays the same."""

    starts_from, is_visible = WAITING, False
    snapshot: Snapshot
    lapsed_votes: list[str]
    requester_may_see: bool = True

    def _change(self, call: Call, now: float) -> Call:
        votes = {voter: at for voter, at in call.votes.items() if voter not in self.lapsed_votes}
        voted_for = {voter: giver for voter, giver in (call.voted_for or {}).items() if voter in votes}
        return replace(call, stored_snapshot=self.snapshot, votes=votes, voted_for=voted_for or None)


# From approved to settled.


@dataclass(frozen=True)
class Approve(Move):
    """Made together with the vote or confirmation that completes the call, which redraws the card."""

    starts_from, is_visible = ("pending",), False

    def _change(self, call: Call, now: float) -> Call:
        if not rules.is_ready(call):
            raise Moved
        return replace(
            call, state="approved", expires_at=call.expires_at and max(call.expires_at, now + _TIME_TO_START)
        )


@dataclass(frozen=True)
class NextStage(Move):
    """The recheck has found the stage passed. The next has its own people, votes and time."""

    starts_from = ("pending",)
    snapshot: Snapshot
    timing: Timing

    def _change(self, call: Call, now: float) -> Call:
        if not rules.has_passed_stage(call) or len(self.snapshot.passed) != len(call.snapshot.passed) + 1:
            raise Moved
        call = replace(
            call, stored_snapshot=self.snapshot, votes={}, voted_for=None, rechecks=0, retry_at=None
        )
        return with_card(_without_timers(call), self.timing, now)


@dataclass(frozen=True)
class Refuse(Move):
    starts_from = _UNSTARTED
    reason: Phrase

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, state="refused", reason=self.reason)


@dataclass(frozen=True)
class CountAttempt(Move):
    """Made beforehand, so that a preview or a read which kills the process does not do so for ever."""

    starts_from, is_visible = OPEN, False

    def _change(self, call: Call, now: float) -> Call:
        if call.state == "started":
            return replace(call, entries=call.entries + 1)
        return replace(call, rechecks=call.rechecks + 1)


@dataclass(frozen=True)
class Postpone(Move):
    starts_from, is_visible = _UNSTARTED, False
    seconds: float

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, rechecks=0, retry_at=now + self.seconds)


@dataclass(frozen=True)
class Start(Move):
    starts_from = ("approved",)
    today: Snapshot

    def _change(self, call: Call, now: float) -> Call:
        # Nobody saw the preview of a call without a card, so today's is the one that counts.
        snapshot = call.snapshot if call.has_card else self.today
        return replace(call, state="started", stored_snapshot=snapshot, entries=1, retry_at=None)


@dataclass(frozen=True)
class Claim(Move):
    """A client's start. If it has not reported after so many seconds, the outcome is unknown."""

    starts_from = ("approved",)
    claim: str
    seconds: float

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, state="started", claim=self.claim, entries=1, retry_at=now + self.seconds)


@dataclass(frozen=True)
class KeepRunning(Move):
    """The change is under way outside its lane. For so many seconds, nobody is to take it for lost."""

    starts_from, is_visible = ("started",), False
    seconds: float

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, retry_at=now + self.seconds if self.seconds else None)


@dataclass(frozen=True)
class ShowProgress(Move):
    starts_from = ("started",)
    text: str

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, progress=self.text, has_card=True)


@dataclass(frozen=True)
class Reenter(CountAttempt):
    starts_from = ("started",)


@dataclass(frozen=True)
class Reread(Move):
    """A private read is made again after a wait, in case its requester has lost the right to it."""

    starts_from = ("done",)

    def _change(self, call: Call, now: float) -> Call:
        if call.is_change:
            raise Moved
        return replace(call, state="started", entries=0)


@dataclass(frozen=True)
class Settle(Move):
    starts_from: ClassVar[tuple[CallState, ...]] = ("started", "unknown")
    outcome: Outcome

    def _change(self, call: Call, now: float) -> Call:
        ended = self.outcome
        return replace(
            call,
            state=ended.state,
            result=ended.result,
            reason=ended.reason,
            seconds=ended.seconds,
            record=ended.record,
            is_drawn=ended.is_drawn,
            progress=None,
            # Only a person can say what became of it, so even a low-risk change now gets a card.
            has_card=call.has_card or ended.state == "unknown",
            decided_by=None,
        )


@dataclass(frozen=True)
class MarkUnknown(Move):
    """Made together with the request, for something that has been tried already and needed no approval."""

    starts_from = ("pending",)
    reason: Phrase

    def _change(self, call: Call, now: float) -> Call:
        return replace(call, state="unknown", reason=self.reason)


@dataclass(frozen=True)
class Correct(Settle):
    """The tool has answered after a person recorded the outcome, and its word outweighs theirs."""

    starts_from = ("done", "failed")


def _in_time(call: Call, now: float) -> Call:
    """A stage that was passed at the last moment does not expire before the next one begins."""
    if call.expires_at and call.snapshot.has_next_stage and rules.has_passed_stage(call):
        return replace(call, expires_at=max(call.expires_at, now + _TIME_TO_START))
    return call


def _as_task(call: Call, now: float) -> Call:
    """A task never expires. It reminds."""
    return replace(call, expires_at=None, remind_at=call.remind_at or now + REMIND_OF_A_TASK)


def _without_timers(call: Call) -> Call:
    """`with_card` then sets them afresh."""
    return replace(call, has_card=False, escalate_at=None, escalated_to=None, nudged_at=None)


def _with_files(call: Call, files: dict[str, str]) -> Call:
    return replace(call, files=(call.files or {}) | files) if files else call


def _standing_in(call: Call, by: str, giver: str | None) -> Call:
    return replace(call, voted_for={**(call.voted_for or {}), by: giver}) if giver else call


def _also_confirm(call: Call, reason: ConfirmReason) -> Call:
    return replace(call, confirm_reasons=tuple(dict.fromkeys([*call.confirm_reasons, reason])))
