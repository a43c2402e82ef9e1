"""Carrying out a sync, in short transactions so that the bot keeps answering."""

import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import delete, insert, update

from sayso.domain.errors import SetupError, ToolError
from sayso.domain.people import User
from sayso.domain.phrase import Phrase
from sayso.packs.hr import leavers, tables
from sayso.packs.hr.importing import guarded, writing
from sayso.packs.hr.importing import plan as plans
from sayso.packs.hr.plans import SYNC_LANE
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.sync import log, planning
from sayso.packs.hr.sync.planning import SyncPlan
from sayso.packs.hr.sync.sources.base import SourceError
from sayso.store import lanes
from sayso.store.db import UNAVAILABLE, Database, Tx
from sayso.toolkit.context import Change

_ROWS = 1000
_STOPPED = "the sync has stopped"
# SQLite's waiting writers only look now and then, so the lock is left free for as long as it was held.
_LONGEST_PAUSE = 0.15


def apply(db: Database, made: SyncPlan, sync_id: int, call_id: str | None) -> None:
    """Each step leaves sound rows, and `log.Recovery` has a sync that was interrupted finished.

    A step stops if any other import or sync has written since the one before.
    """
    expected = made.plans[0].stamp[:2]
    try:
        for one in made.plans:
            parts = one.in_parts(_ROWS)
            for part in parts:
                write = writing.prepared(part, whole=one if part is parts[-1] else None)
                began = time.monotonic()
                with writing.transaction(db, _STOPPED) as tx:
                    writing.check_unchanged(plans.stamp(tx, one.kind)[:2], expected, _STOPPED)
                    write(tx)
                    if part is parts[-1]:
                        _finish(tx, made, one)
                    step = update(tables.syncs).where(tables.syncs.c.id == sync_id)
                    tx.conn.execute(step.values(steps=tables.syncs.c.steps + 1))
                    expected = plans.stamp(tx, one.kind)[:2]
                    # So that the bot looks on, or finds it at its next start, if this process dies.
                    lanes.wake(tx, SYNC_LANE)
                if part is not parts[-1]:
                    time.sleep(min(time.monotonic() - began, _LONGEST_PAUSE))
        with writing.transaction(db, _STOPPED) as tx:
            _end(tx, made, sync_id, call_id)
    except SetupError as error:
        raise SourceError(str(error)) from None


def _end(tx: Tx, made: SyncPlan, sync_id: int, call_id: str | None) -> None:
    if made.holidays is not None:
        tx.conn.execute(delete(tables.holidays))
        for day, name in made.holidays.items():
            tx.conn.execute(insert(tables.holidays).values(day=day, name=name))
    leavers.keep_only(tx, planning.exits(made.held))
    if gone := sorted(log.last_sizes(tx).keys() - made.sizes.keys()):
        log.tell_hr(tx, Phrase("sync.kinds_gone", kinds=", ".join(gone)))
    log.end(tx, sync_id, "done", made.summary, sizes=made.sizes, call_id=call_id)


def _finish(tx: Tx, made: SyncPlan, one: plans.Plan) -> None:
    if one.kind == "balances":
        balances = update(tables.datasets).where(tables.datasets.c.name == "balances")
        tx.conn.execute(balances.values(counts_booked_leave=made.counts_booked_leave))
    if one.absorbed:
        log.tell_hr(tx, Phrase("sync.absorbed", adjustments="; ".join(one.absorbed[:20])))


def run(
    db: Database,
    policy: HrPolicy,
    by: str,
    call_id: str | None,
    may_apply: Callable[[SyncPlan], bool],
    asker: User | None = None,
) -> SyncPlan | None:
    """One sync that a person has asked for. None if `may_apply` has held it. A failure is listed too."""
    with writing.transaction(db, "nothing changed") as tx:
        sync_id = log.begin(tx, by, call_id)
    try:
        if may_apply(made := planning.plan(db, policy, asker)):
            apply(db, made, sync_id, call_id)
            return made
    except Exception as error:
        # A database that is full cannot take the news either. The running bot then finds it.
        with suppress(*UNAVAILABLE), db.writing() as tx:
            log.end(tx, sync_id, "stale" if isinstance(error, ToolError) else "failed", log.cause_of(error))
        raise
    with writing.transaction(db, "nothing changed") as tx:
        log.end(tx, sync_id, "held", "; ".join(made.alarms))
    return None


def proposed(db: Database, policy: HrPolicy, asker: User, call_id: str | None) -> list[Change]:
    """The card of a sync that a person asks for in Slack."""
    made = planning.plan(db, policy, asker)
    if call_id:
        with db.writing() as tx:
            leavers.add(tx, made.last_days, call_id)
    return preview(made)


def preview(made: SyncPlan) -> list[Change]:
    lines = [Change("More than usual", after=alarm) for alarm in made.alarms]
    lines += [Change(kind.capitalize(), after=text) for kind, text in made.for_hr()]
    lines += guarded.lines(made.guarded)
    # The previews show only the first rows of each sort, and this stands for the rest.
    return [*lines, Change("Checksum of the changes", after=made.checksum())]
