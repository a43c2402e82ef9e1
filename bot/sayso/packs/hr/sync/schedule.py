"""The running bot's syncs and write-backs. One lane has both, so one process does them, in turn."""

from sayso import wording
from sayso.approvals.clients import Conflict, Submission
from sayso.approvals.policy import Policy
from sayso.approvals.service import Approvals
from sayso.domain import rules
from sayso.domain.errors import Refusal
from sayso.domain.moves import Outcome
from sayso.domain.phrase import Phrase, verbatim
from sayso.domain.records import Call
from sayso.packs.hr.importing.guarded import EXIT
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.source_section import SourceSection
from sayso.packs.hr.sync import applying, holding, log, planning, write_back
from sayso.packs.hr.sync.planning import SyncPlan
from sayso.packs.hr.sync.sources.base import SourceError
from sayso.packs.hr.sync.write_back import ASKER
from sayso.scheduler.lane import Lane
from sayso.store import calls
from sayso.store.db import UNAVAILABLE, Tx
from sayso.threads import in_thread

_LARGE = "Apply a large sync"
_ALL_WAITS = (
    "The HR system's data changes more than usual, so it waits. Its leavers already have no rights here."
)
_EXITS_WAIT = "The rest of the sync is in force. Unless this is rejected, rights end with each last day."
# While a card waits for HR, it is looked at this often.
_LOOK_SECONDS = 20


def add_actions(policy: Policy) -> None:
    """A sync asks people as any program does, so its cards, votes and record are the gate's own."""
    terms = {"approvers": "hr", "private": True}
    policy.add_action(ASKER, _LARGE, _ALL_WAITS, terms)
    for tool, action in holding.ACTIONS.items():
        summary = _EXITS_WAIT if tool == EXIT else "The rest of the sync is in force."
        # Its approvers are those of the tool whose change it includes.
        policy.add_action(
            ASKER, action, summary, {"approvers": "requester", "private": True, "remind": 86400}
        )
    policy.add_action(
        ASKER, write_back.ACTION, "Look for this leave in the HR system, and say if it is there.", terms
    )


class Schedule:
    def __init__(self, core: Approvals, policy: HrPolicy, section: SourceSection) -> None:
        self._db, self._clients, self._members = core.db, core.clients, core.members
        self._policy, self._section = policy, section
        self._write_backs = write_back.WriteBacks(core.clients, policy, section)
        self._recovery = log.Recovery()
        self._has_told = False

    async def work(self, lane: Lane) -> None:
        while True:
            await self._write_backs.work(lane)
            if (sync_id := await lane.write(self._begin_or_sleep, lane)) is None:
                return
            if sync_id:
                await self._sync(sync_id)

    def _begin_or_sleep(self, tx: Tx, lane: Lane) -> int | None:
        """A new sync's id. 0 if a write-back has come due meanwhile, and None if the lane now sleeps."""
        looks = self._recovery.watch(tx)
        last, every = log.latest(tx), self._section.every
        times = [] if every is None else [min(last.started_at, tx.now) + every if last else tx.now]
        times += [] if looks else log.next_try(tx)
        if last and last.state == "held":
            call = calls.get(tx, last.call_id or "")
            # One that the command has held has no card yet.
            times += [tx.now] if not last.call_id or (call and call.state == "approved") else []
            if call and call.state == "pending" and min(times, default=tx.now + 1) > tx.now:
                times.append(tx.now + _LOOK_SECONDS)
        for held in holding.waiting(tx):
            # A sync that has tried since the approval has failed, and is not repeated at once.
            is_new = held.state == "approved" and last.started_at <= held.changed_at < tx.now
            times.append(tx.now if is_new else tx.now + _LOOK_SECONDS)
        if min(times, default=tx.now + 1) <= tx.now:
            return log.begin(tx, log.SCHEDULE)
        times += filter(None, [self._write_backs.next_time(tx), *looks])
        if min(times, default=tx.now + 1) <= tx.now:
            return 0
        lane.sleep_until(tx, min(times, default=None))
        return None

    async def _sync(self, sync_id: int) -> None:
        call, claim = None, f"sync {sync_id}"
        held = holding.Holding(self._db, self._clients, claim)
        try:
            made = await in_thread(lambda: planning.plan(self._db, self._policy))
            await self._spare_the_last_of_hr(made)
            # Before anyone is asked, so that no card goes to a leaver.
            await self._db.write(holding.note_leavers, made, is_asked=False)
            call = await self._approval(made, claim)
            if call and call.state != "started":
                await self._db.write(holding.note_leavers, made, call, is_asked=True)
                await self._db.write(log.end, sync_id, "held", "; ".join(made.alarms), call_id=call.id)
                return
            await held.apply_to(made)
            await self._db.write(holding.note_leavers, made, is_asked=True)
            approved_by = next((one.id for one in (call, *held.claimed) if one), None)
            await in_thread(lambda: applying.apply(self._db, made, sync_id, approved_by))
            outcome = Outcome("done", made.summary)
            if held.is_stuck and not self._has_told:
                # It does not say which, since any reader in HR might be the one whom they are about.
                await self._db.write(log.tell_hr, Phrase("sync.cannot_ask"))
            self._has_told = held.is_stuck
        except UNAVAILABLE:
            raise
        except Exception as error:
            cause = log.cause_of(error)
            await self._db.write(log.end, sync_id, "failed", cause)
            outcome = Outcome("failed", reason=verbatim(cause))
        for claimed in filter(None, [call, *held.claimed]):
            await self._clients.report(ASKER, claimed.id, claim, outcome)

    async def _spare_the_last_of_hr(self, made: SyncPlan) -> None:
        """A faulty export may say that everyone has left, and then somebody must be able to reject it."""
        hr = await self._members.of("hr") if made.alarms and made.last_days else []
        leaving = {id_: one for id_, one in planning.exits(made.guarded).items() if id_ in made.last_days}
        theirs = [[id_ for id_, one in leaving.items() if rules.is_subject(p, one.subject)] for p in hr]
        for id_ in set().union(*theirs) if all(theirs) else ():
            del made.last_days[id_]

    async def _approval(self, made: SyncPlan, claim: str) -> Call | None:
        """None if it needs none. The same alarms give the same request, so HR is asked about them once."""
        call, key = None, made.checksum(of_alarms=True)
        try:
            while made.alarms and (call is None or call.state not in ("pending", "approved", "rejected")):
                shown = {"because": "; ".join(made.alarms), "checksum": made.checksum(of_alarms=True)}
                call = await self._clients.submit(ASKER, Submission(key, _LARGE, shown, None))
                key = call.id
                if call.state == "done" and made.guarded:
                    # HR has let it in. What still looks large is held back for approvers of its own.
                    return None
            await self._clients.withdraw_others(ASKER, _LARGE, call)
            return await self._clients.claim(ASKER, call.id, claim) if call else None
        except Conflict as conflict:
            return conflict.call
        except Refusal as refusal:
            why = wording.for_person()(refusal.reason)
            raise SourceError(f"It needs HR's approval, since {'; '.join(made.alarms)}. {why}") from None
