"""What a sync would change. All is fetched and planned before anything is written."""

import csv
import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from sqlalchemy import select

from sayso.domain.errors import SetupError
from sayso.domain.people import User
from sayso.packs.hr import importing, tables
from sayso.packs.hr.importing import guarded, report
from sayso.packs.hr.importing.finder import has_left
from sayso.packs.hr.importing.guarded import Guarded
from sayso.packs.hr.importing.plan import OpenChanges, Plan, Row
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.source_section import KINDS, SourceSection
from sayso.packs.hr.sync import log
from sayso.packs.hr.sync.sources import base
from sayso.packs.hr.sync.sources.base import Export, Source, SourceError
from sayso.packs.hr.view import utc_day
from sayso.store.db import Database
from sayso.text_files import safe_cell

_VALUES = ("email", "title", "department", "location", "country", "manager_id", "hire_date", "salary")
_jobs = tables.write_backs.c
_ENTERED = (
    select(_jobs.leave_id)
    .join(tables.leave, tables.leave.c.id == _jobs.leave_id)
    .where(_jobs.state == "done", ~_jobs.is_cancellation, tables.leave.c.source_id.is_not(None))
)


@dataclass
class SyncPlan:
    plans: list[Plan]
    holidays: dict[date, str] | None
    counts_booked_leave: bool
    alarms: dict[str, object] = field(default_factory=dict)
    """Each reason why HR must approve it first, with whom or what it is about."""
    sizes: dict[str, tuple[int, bool]] = field(default_factory=dict)
    guarded: list[Guarded] = field(default_factory=list)
    """Its changes of pay, a manager, an email or an exit, which need the approvers of their tools."""
    last_days: dict[str, date] = field(default_factory=dict)
    """Of those whose exit is among them."""
    held: list[Guarded] = field(default_factory=list)

    @property
    def summary(self) -> str:
        parts = (
            f"{plan.kind}: {len(plan.added):,} added, {len(plan.changed):,} changed"
            + (f", {len(plan.table.faults):,} bad rows skipped" if plan.table.faults else "")
            + (f", {len(plan.conflicts):,} at odds with changes approved here" if plan.conflicts else "")
            for plan in self.plans
        )
        return "; ".join(parts) + (f"; {len(self.held):,} held back for approval" if self.held else "")

    def checksum(self, *, of_alarms: bool = False) -> str:
        digest = hashlib.sha256(repr(self.alarms if of_alarms else self.holidays).encode())
        for plan in [] if of_alarms else self._discreet():
            for row in plan.written:
                digest.update(repr({**row, "as_of": None}).encode())
        return digest.hexdigest()[:12]

    def for_hr(self) -> Iterator[tuple[str, str]]:
        """Each kind's preview."""
        for plan in self._discreet():
            text = "\n".join(report.differences(plan)).replace("; --verbose lists them", "").strip()
            yield plan.kind, text or "Nothing changes."

    def _discreet(self) -> list[Plan]:
        return [guarded.discreet(plan, self.guarded) for plan in self.plans]


def plan(db: Database, policy: HrPolicy, asker: User | None = None) -> SyncPlan:
    """Raises `SourceError`."""
    if (section := policy.source) is None:
        raise SourceError("No HR system is named. Add [hr.source] to sayso.toml.")
    today = utc_day(db.clock.now())
    # Before the source is read, or an entry that is made meanwhile would seem to have been deleted.
    with db.reading() as tx:
        entered = frozenset(tx.conn.scalars(_ENTERED))
    with _temporary_folder() as folder:
        try:
            with closing(open_source(section)) as source:
                export = source.export(today, folder)
                files = {kind: _saved(rows, folder / kind) for kind, rows in export.tables.items()}
            return _plan(db, policy, section, export, files, entered, asker)
        except SetupError as error:
            raise SourceError(str(error).replace(f"{folder}/", "the source's ")) from None


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="sayso-") as name:
            yield Path(name)
    except OSError as error:
        raise SourceError(
            f"The source's data cannot be kept in a temporary folder: {error.strerror}. "
            "Free some space, or set TMPDIR to another folder."
        ) from None


def _saved(rows: Iterable[base.Row] | Path, path: Path) -> Path | None:
    """As a file, so that every source goes through the importer's one reading. None if there are no rows."""
    if isinstance(rows, Path):
        return rows
    if not (kept := list(rows)):
        return None
    columns = [name for name in kept[0] if all(name in row for row in kept)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([safe_cell(row[name]) for name in columns] for row in kept)
    return path


def _plan(
    db: Database,
    policy: HrPolicy,
    section: SourceSection,
    export: Export,
    files: dict[str, Path | None],
    entered: frozenset[str],
    asker: User | None,
) -> SyncPlan:
    if not any(files.values()):
        raise SourceError("The source gave no rows at all. `sayso doctor` checks what its key may read.")
    is_net = (
        export.counts_booked_leave if section.counts_booked_leave is None else section.counts_booked_leave
    )
    made = SyncPlan([], export.holidays if section.holidays else {}, is_net)
    options = importing.Options(
        encoding=section.encoding, date_order=section.date_order, decimal=section.decimal, unattended=True
    )
    if section.kind != "file":
        options = importing.Options(encoding="utf-8", date_order="ymd", decimal="point", unattended=True)
    with db.reading() as tx:
        people, last = None, log.last_sizes(tx)
    for kind in KINDS:
        if not (path := files.get(kind)):
            continue
        one = importing.prepare(
            db, kind, path, options, after=people, entered=entered, asker=asker, policy=policy
        )
        if is_net:
            # Such a source takes leave off as it is entered, so even the same figure holds it.
            one.uncounted = []
        last_line = _unended_line(path) if one.table.layout.sheet.separator else ""
        _check_whole(one, last_line, section)
        made.plans.append(one)
        size, is_unended = made.sizes[kind] = one.table.rows, bool(last_line)
        last_size, was_unended = last.get(kind, (None, True))
        if is_unended and (not was_unended or size < (last_size or 0)):
            made.alarms[
                f"the {kind} file ends with no line break after {size:,} rows, so it may be cut off"
            ] = None
        if kind == "people":
            people = one
            with db.reading() as tx:
                made.guarded = list(filter(_needs_approval, guarded.find(tx, one)))
            made.last_days = dict(_last_days(one, made.guarded))
            guarded.put_in_force(one, made.guarded if asker else [])
            made.alarms |= _alarms(one, section.max_share, last_size)
        # A row that was skipped is not one that was deleted.
        elif kind == "leave" and export.all_leave_since and not one.table.faults:
            gone = [row for row in one.missing if export.sees_leave(row["person_id"], row["type"] or "")]
            deleted = _cancel_deleted(db, one, gone, export.all_leave_since)
            if len(deleted) > max(5, section.max_share * (one.table.rows + len(deleted))):
                made.alarms[f"{len(deleted):,} bookings are gone from the source, and would be cancelled"] = (
                    deleted
                )
    return made


def _needs_approval(change: Guarded) -> bool:
    """Hires, titles, and a first pay, manager or email are what a company has an HR system to tell us."""
    return change.tool == guarded.EXIT or any(
        change.kept.get(name) for name in ("salary", "manager_id", "email")
    )


def exits(changes: list[Guarded]) -> dict[str, Guarded]:
    """The changes of a last day, by the person's id."""
    return {one.subject.id: one for one in changes if one.subject and "end_date" in one.kept}


def _last_days(people: Plan, changes: list[Guarded]) -> Iterator[tuple[str, date]]:
    leaving = exits(changes)
    for old, new in people.changed:
        if old["id"] in leaving and has_left(new, str(date.max)):
            is_dated = new["end_date"] and new["end_date"] >= (new["hire_date"] or "")
            yield old["id"], date.fromisoformat(new["end_date"]) if is_dated else date.min


def _check_whole(one: Plan, last_line: str, section: SourceSection) -> None:
    layout, faults = one.table.layout, one.table.faults
    if layout.sheet.separator and last_line:
        (cells,) = csv.reader([last_line], delimiter=layout.sheet.separator)
        if len(cells) < len(layout.header):
            raise SourceError(
                f"The {one.kind} file is cut off in its last row. Check how it is made or sent."
            )
    if faults and (not section.skip_bad_rows or len(faults) == one.table.rows):
        raise SourceError(
            f"The source's {one.kind} has bad rows ({len(faults):,}). "
            f"Line {min(faults)}: {faults[min(faults)]}. "
            "Mend them, or set skip_bad_rows = true under [hr.source]."
        )


def _unended_line(path: Path) -> str:
    """The file's last line, if no line break follows it. Only its separators matter."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 10_000, 0))
        line = file.read().replace(b"\0", b"").replace(b"\r", b"\n").rpartition(b"\n")[2]
    # With an odd number of quotes, the row began on an earlier line.
    return "" if line.count(b'"') % 2 else line.decode("latin-1").strip()


def _alarms(people: Plan, share: float, last_size: int | None) -> dict[str, object]:
    today, size = people.table.today.isoformat(), people.table.rows
    known = len(people.changed) + people.unchanged + len(people.missing)
    # One person is never a mass exit, however small the company.
    most = max(1, share * known)
    hit = sorted(
        old["id"] for old, new in people.changed if not has_left(old, today) and _ends_or_blanks(old, new)
    )
    alarms: dict[str, object] = {}
    if len(hit) > most:
        alarms[f"{len(hit):,} of {known:,} people would get a last day or lose a value"] = hit
    back = sorted(old["id"] for old, new in people.changed if _has_exit(old) and not _has_exit(new))
    if len(back) > most:
        alarms[f"{len(back):,} of {known:,} people would lose their last day, and be employed again"] = back
    missing = sorted(row["id"] for row in people.missing if not has_left(row, today))
    if (lacking := len(missing) if last_size is None else last_size - size) > most:
        alarms[f"the source lacks {lacking:,} people, so it may be cut off"] = missing
    return alarms


def _has_exit(row: Row) -> bool:
    return bool(row["end_date"] or row["status"] == "left")


def _ends_or_blanks(old: Row, new: Row) -> bool:
    ends = (new["end_date"] and new["end_date"] != old["end_date"]) or new["status"] == "left"
    return bool(ends) or any(old[name] and not new[name] for name in _VALUES)


def _cancel_deleted(db: Database, leave: Plan, gone: list[Row], since: date) -> list[str]:
    with db.reading() as tx:
        changes, deleted = OpenChanges(tx, "leave"), []
    for row in gone:
        # An open booking may have been written back since the source was read.
        is_settled = row["source_id"] and (
            row["id"] in leave.entered or "booked" not in changes.of(row["id"])
        )
        if is_settled and row["status"] in ("approved", "pending") and row["end_date"] >= since.isoformat():
            leave.put(row, row | {"status": "cancelled"})
            leave.settled |= {change.id: "caught_up" for change in changes.of(row["id"]).get("status", [])}
            deleted.append(row["id"])
    return deleted


def open_source(section: SourceSection) -> Source:
    """Raises `SetupError` if a secret is not set."""
    from sayso.packs.hr.sync.sources import bamboohr, file, odoo

    kinds: dict[str, Callable[[SourceSection], Source]]
    kinds = {"file": file.Files, "bamboohr": bamboohr.BambooHr, "odoo": odoo.Odoo}
    return kinds[section.kind](section)
