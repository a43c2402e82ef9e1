"""Entering leave in the HR system at most once. A job is in one of these states:

due         Nothing has been made yet, or the entry's id is known. So what is left is safe to repeat.
sent        Committed before the one request that makes the entry. From here, only its marker is looked for.
unknown     That did not find it, and a person is asked. If they say that it is not there, it is due again.
seen        They say that it is there.
done, refused, unfinished    The ends. The last is for an entry that is there but could not be completed.
"""

from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from sqlalchemy import select, update

from sayso.approvals.clients import Clients, Submission
from sayso.domain.errors import Refusal
from sayso.domain.kinds import Sayso
from sayso.domain.phrase import Phrase
from sayso.packs.hr import overlay, plans, tables
from sayso.packs.hr.leave import leave_types, reading, spans
from sayso.packs.hr.leave.spans import Span
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.source_section import SourceSection
from sayso.packs.hr.sync import log
from sayso.packs.hr.sync.planning import open_source
from sayso.packs.hr.sync.sources.base import Entry, NotSent, Refused, SourceError, WritableSource
from sayso.packs.hr.view import View
from sayso.packs.hr.workdays import each_day
from sayso.scheduler.lane import Fenced, Lane
from sayso.store import calls
from sayso.store.db import UNAVAILABLE, Tx
from sayso.threads import in_thread

ASKER = Sayso("HR sync")
ACTION = "Enter leave in the HR system"

_jobs, _leave = tables.write_backs.c, tables.leave.c
_OPEN = (
    select(tables.write_backs, _leave.person_id)
    .join(tables.leave, _leave.id == _jobs.leave_id)
    .where(_jobs.state.in_(["due", "sent", "unknown", "seen"]))
    .order_by(_jobs.id)
)
# With pauses that double from a minute, a quarter of an hour.
_TRIES = 5
_LONGEST_PAUSE = 1800
_LOOK_SECONDS = 20


@dataclass(frozen=True)
class _Job:
    row: Any
    """Of `write_backs`."""
    leave: Any
    person: Any
    span: Span
    days: dict[date, float]

    @property
    def about(self) -> dict[str, str]:
        return {"name": self.person.name, "leave": f"{self.leave.type or 'leave'}, {Span.of(self.leave)}"}


class WriteBacks:
    def __init__(self, clients: Clients, policy: HrPolicy, section: SourceSection) -> None:
        self._clients = clients
        self._policy = policy
        self._section = section

    async def work(self, lane: Lane) -> None:
        while job := await lane.write(self._take):
            if job.row.state == "unknown":
                await self._ask(job)
                continue
            try:
                with closing(await in_thread(lambda: open_source(self._section))) as source:
                    assert isinstance(source, WritableSource)
                    await self._attempt(lane, source, job)
            except (Fenced, *UNAVAILABLE):
                raise
            except Exception as error:
                await lane.write(self._failed, job, error)

    def next_time(self, tx: Tx) -> float | None:
        return min((row.retry_at for row in self._firsts(tx)), default=None)

    def _firsts(self, tx: Tx) -> list[Any]:
        """One person's go in order, since a moved booking overlaps the old one until that is cancelled."""
        rows = tx.conn.execute(_OPEN).all() if self._section.write_back else []
        return list({row.person_id: row for row in reversed(rows)}.values())[::-1]

    def _take(self, tx: Tx) -> _Job | None:
        for row in self._firsts(tx):
            if row.retry_at > tx.now:
                continue
            call = calls.get(tx, row.call_id) if row.call_id else None
            if row.state == "unknown" and call:
                state = {"done": "seen", "failed": "due"}.get(call.state, "unknown")
                wait = _LOOK_SECONDS if state == "unknown" else 0
                _set(tx, row, state=state, tries=0, retry_at=tx.now + wait)
                continue
            # Beforehand, so that one which kills the process does not do so again at once.
            pause = min(60 * 2 ** min(row.tries, 9), _LONGEST_PAUSE)
            _set(tx, row, tries=row.tries + 1, retry_at=tx.now + pause)
            return self._job(tx, row)
        return None

    def _job(self, tx: Tx, row: Any) -> _Job:
        view = View.unasked(tx, self._policy)
        (leave,) = view.rows(select(tables.leave).where(_leave.id == row.leave_id))
        person, span = view.employee(leave.person_id), Span.of(leave)
        assert person is not None
        if span.is_half_day and not span.half:
            # The HR system wants a half, so it gets one that an earlier booking has not taken.
            entered = reading.standing(view, person.id, overlay.leave.c.source_id.is_not(None))
            others = [Span.of(other) for other in entered if other.id != leave.id]
            span = spans.beside(span, [replace(other, half=other.half or "morning") for other in others])[0]
        days = {}
        for day in [] if row.is_cancellation else each_day(span.start_date, span.end_date):
            days[day] = (span.shared_with(Span(day, day)) or span).days(view.calendar(person))
        return _Job(row, leave, person, span, {day: length for day, length in days.items() if length})

    async def _attempt(self, lane: Lane, source: WritableSource, job: _Job) -> None:
        row, leave = job.row, job.leave
        if job.person.id_made_up:
            raise Refused(f"{job.person.name} has no id of the HR system yet.")
        entry = Entry(job.person.id, "", job.span, job.days, row.marker)
        found = leave.source_id or await in_thread(lambda: source.find(entry))
        if row.is_cancellation:
            if found:
                await in_thread(lambda: source.cancel(found, entry))
            elif not await lane.write(_was_never_entered, leave.id):
                raise Refused("Sayso does not know which entry it is.")
            await lane.write(self._ended, job, "done")
            return
        types = await in_thread(lambda: source.leave_types(job.person.id))
        fitting = await lane.write(
            lambda tx: leave_types.among(View.unasked(tx, self._policy), leave.type, list(types))
        )
        if len(fitting) != 1:
            raise Refused(f"No one type of leave there fits. It has: {', '.join(types)}.")
        entry = replace(entry, type_id=types[fitting[0]])
        if not found and row.state == "seen":
            await lane.write(self._ended, job, "unfinished", cause="I cannot find it myself.")
            return
        if not found and row.state == "sent":
            raise SourceError("It gave no clear answer, and the entry is not to be found.")
        if not found:
            await lane.write(_set, row, state="sent", tries=1, call_id=None)
            try:
                found = await in_thread(lambda: source.create(entry))
            except (NotSent, Refused):
                await lane.write(_set, row, state="due", tries=row.tries + 1)
                raise
        leave_id = found
        await lane.write_unfenced(_link, job, leave_id)
        days = await in_thread(lambda: source.complete(entry, leave_id))
        await lane.write(self._ended, job, "done", days)

    def _failed(self, tx: Tx, job: _Job, error: Exception) -> None:
        state, tries = tx.conn.execute(select(_jobs.state, _jobs.tries).where(_jobs.id == job.row.id)).one()
        is_linked = tx.conn.scalar(select(_leave.source_id).where(_leave.id == job.leave.id))
        cause = log.cause_of(error)
        if isinstance(error, Refused) and state == "due":
            self._ended(tx, job, "refused", cause=cause)
            if job.row.is_cancellation:
                self._refuse_replacements(tx, job)
        elif tries < _TRIES:
            return
        elif state == "sent":
            _set(tx, job.row, state="unknown", retry_at=tx.now)
            _record(tx, job, "unknown", cause)
        elif state == "seen" or (is_linked and not job.row.is_cancellation):
            self._ended(tx, job, "unfinished", cause=cause)
        elif tries == _TRIES:
            log.tell_hr(tx, Phrase("write_back.late", cause=cause, **job.about))

    def _refuse_replacements(self, tx: Tx, cancellation: _Job) -> None:
        """While the old leave stands there, what was to take its place would be taken twice."""
        changes = tables.changes.c
        by = select(changes.call_id).where(
            changes.entity_id == cancellation.leave.id, changes.field == "status"
        )
        for row in tx.conn.execute(_OPEN.where(~_jobs.is_cancellation, _leave.call_id.in_(by))).all():
            cause = "It takes the place of leave that could not be cancelled there, so it was not sent."
            self._ended(tx, self._job(tx, row), "refused", cause=cause)

    def _ended(
        self, tx: Tx, job: _Job, state: str, days: float | None = None, cause: str | None = None
    ) -> None:
        _set(tx, job.row, state=state)
        _record(tx, job, state, cause)
        told = plans.Plan()
        if state == "unfinished":
            log.tell_hr(tx, Phrase("write_back.unfinished", cause=cause, **job.about))
        elif cause:
            key = "write_back.not_cancelled" if job.row.is_cancellation else "write_back.refused"
            told.tell(
                View.unasked(tx, self._policy), job.person, notice := Phrase(key, cause=cause, **job.about)
            )
            told.tell_hr(job.person, notice)
        elif days is not None and abs(days - job.leave.days) > 0.01:
            told.tell_hr(
                job.person, Phrase("write_back.other_length", days=days, ours=job.leave.days, **job.about)
            )
        plans.send_notes(tx, told)

    async def _ask(self, job: _Job) -> None:
        """If nobody can be asked just now, it is tried again later."""
        shown = {"employee": job.person.name, "leave": job.about["leave"], "note holds": job.row.marker}
        asked = Submission(f"{job.row.marker} {job.row.tries} {job.row.retry_at}", ACTION, shown, None)
        with suppress(Refusal):
            await self._clients.ask_what_happened(
                ASKER,
                asked,
                Phrase("write_back.unknown"),
                lambda tx, id_: _set(tx, job.row, call_id=id_, retry_at=tx.now),
            )


def _set(tx: Tx, /, row: Any, **values: Any) -> None:
    tx.conn.execute(update(tables.write_backs).where(_jobs.id == row.id).values(values))


def _link(tx: Tx, job: _Job, leave_id: str) -> None:
    """With its id known, it can never be made again, so what is left to do is safe to repeat."""
    tx.conn.execute(update(tables.leave).where(_leave.id == job.leave.id).values(source_id=leave_id))
    _set(tx, job.row, state="due")


def _was_never_entered(tx: Tx, leave_id: str) -> bool:
    refused = select(_jobs.id).where(
        _jobs.leave_id == leave_id, ~_jobs.is_cancellation, _jobs.state == "refused"
    )
    return tx.conn.scalar(refused) is not None


def _record(tx: Tx, job: _Job, state: str, cause: str | None) -> None:
    what = {"marker": job.row.marker, "cancels": job.row.is_cancellation, "state": state, "cause": cause}
    tx.audit("written_back", call_id=job.leave.call_id, private=True, values=what)
