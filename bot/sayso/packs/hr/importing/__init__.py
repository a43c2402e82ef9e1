"""Importing people, projects, leave and balances: `prepare` a plan, show it, then `apply` it."""

from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from sayso.domain.errors import SetupError
from sayso.domain.people import User
from sayso.packs.hr import tables
from sayso.packs.hr.importing import columns, unread_columns
from sayso.packs.hr.importing.balances import plan_balances
from sayso.packs.hr.importing.cell_values import key
from sayso.packs.hr.importing.files import open_sheets
from sayso.packs.hr.importing.layout import (
    AUTO,
    IGNORE,
    check_maps,
    find_layout,
    missing,
    no_column,
    parse_maps,
)
from sayso.packs.hr.importing.leave import plan_leave
from sayso.packs.hr.importing.options import Options
from sayso.packs.hr.importing.people import plan_people
from sayso.packs.hr.importing.plan import Plan, stamp
from sayso.packs.hr.importing.projects import plan_projects
from sayso.packs.hr.importing.records import read_table
from sayso.packs.hr.importing.writing import apply
from sayso.packs.hr.policy import NO_POLICY, HrPolicy
from sayso.packs.hr.view import utc_day
from sayso.store.db import Database

__all__ = ["Options", "Plan", "apply", "load", "prepare"]

_PLANNERS = {"people": plan_people, "projects": plan_projects, "leave": plan_leave, "balances": plan_balances}


def load(db: Database, kind: str, path: Path) -> Plan:
    """Import a file without asking. Raises SetupError, with nothing changed, at any doubt or bad row."""
    plan = prepare(db, kind, path, Options())
    if faults := plan.table.faults:
        raise SetupError(f"{path}, line {min(faults)}: {faults[min(faults)]}.")
    apply(db, plan)
    return plan


def prepare(
    db: Database,
    kind: str,
    path: Path,
    options: Options,
    *,
    after: Plan | None = None,
    entered: frozenset[str] = frozenset(),
    asker: User | None = None,
    policy: HrPolicy = NO_POLICY,
) -> Plan:
    """Read a file and compare it with the database, which is not changed."""
    if options.as_of and kind != "balances":
        raise SetupError(f"--as-of does not apply to {kind}. Leave it out.")
    given = parse_maps(kind, options.map)
    maps = {key(column): name for column, name in given.items()}
    mappings = tables.mappings.c
    with db.reading() as tx:
        today = utc_day(tx.now)
        has_people = tx.conn.scalar(select(tables.people.c.id).limit(1)) is not None
        remembered = tx.conn.execute(
            select(mappings.header, mappings.field).where(mappings.kind == kind)
        ).all()
    # A new column for a field replaces the remembered one.
    maps |= {
        header: AUTO
        for header, name in remembered
        if header not in maps and name != IGNORE and name in maps.values()
    }
    told = {row.header: row.field for row in remembered} | maps
    sheets = open_sheets(path, options)
    layout = find_layout(path, sheets, kind, told, options.sheet)
    del sheets
    columns.assign(layout, kind, told)
    check_maps(path, layout, list(given))
    fields = set(layout.columns)
    if kind == "people" and not has_people:
        # A file with ids or emails and no names can update people, but cannot add them.
        fields -= {"id", "email"}
    no_rows = SetupError(f"{path} has a header on line {layout.line}, but no rows below it. Export it again.")
    name = missing(kind, fields)
    if name in (None, "days"):
        unread_columns.ask(layout, kind, columns.unread(layout, told))
    if name:
        raise no_rows if fields and not any(layout.sample) else no_column(path, layout, name)
    table = read_table(layout, kind, options, today)
    # The plan outlives the file, and should not keep a workbook in memory.
    layout.sheet, layout.sample = replace(layout.sheet, rows=lambda: iter(())), []
    if not table.rows:
        raise no_rows
    with db.reading() as tx:
        plan = Plan(
            kind,
            table,
            options.prefer_file,
            stamp(tx, kind),
            maps,
            after=after,
            entered=entered,
            asker=asker,
            policy=policy,
            is_sync=options.unattended,
            as_of=options.as_of,
        )
        _PLANNERS[kind](tx, plan)
    return plan
