"""`sayso import` and `sayso sync`."""

import io
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.prompt import Prompt

from sayso.cli import handbook, output
from sayso.config import load_settings
from sayso.domain.errors import SetupError
from sayso.packs import built_in
from sayso.packs.handbook.importing import read as read_book
from sayso.packs.hr.importing import Options, Plan, apply, prepare
from sayso.packs.hr.importing.files import MAX_CELLS, MAX_COLUMNS, MAX_MEGABYTES, MAX_ROWS
from sayso.packs.hr.importing.headers import FIELDS
from sayso.packs.hr.importing.options import Unsettled
from sayso.packs.hr.importing.report import describe
from sayso.packs.hr.plans import SYNC_LANE
from sayso.packs.hr.sync import applying, planning
from sayso.packs.hr.sync.sources.base import SourceError
from sayso.store import lanes
from sayso.store.db import Database
from sayso.store.disks import lasting
from sayso.store.schema import open_database

app = typer.Typer()

_HELP = (
    "Import people, projects, leave or balances from a CSV, TSV or XLSX file, or a handbook.\n\n"
    "Shows how each column is read and what would be added and changed, then asks. It is all or nothing, "
    "and importing a file twice changes nothing. Import people before leave and balances.\n\n"
    "People are matched by id, then by email, then by name. A missing row removes nothing and is not a "
    "leaver. An empty cell clears a value; a missing column leaves it. Columns that hold no field are never "
    "stored. A change that was approved in Slack stays in force until a file agrees with it; a file that "
    "differs is reported as a conflict.\n\n"
    f"The limits are {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns, {MAX_MEGABYTES} MB, 1 MB a row and, in a "
    f"workbook, {MAX_CELLS:,} cells a sheet. "
    "A running bot cannot write while an import does, which is some seconds for 100,000 new people.\n\n"
    f"{handbook.HELP}"
)
_EPILOG = "".join(f"Fields of {kind}: {', '.join(fields)}.\n\n" for kind, fields in FIELDS.items()) + (
    '"manager" and "employee" may hold a name, an id or an email. "active" and "left" hold yes or no. '
    '"valid_from" and "valid_to" bound one row of a job history, and are never a hire date or an exit. '
    'New "work_days" or a new "allowance" hold from "valid_from". '
    'Balances may instead have a column for each type, such as "Vacation balance"; '
    '--map "COLUMN=days:TYPE" names one. "work_days" names days, as in "Tue Wed Thu". '
    '"decision", "cancelled" and "rejected" hold yes or no. '
    "Leave counts as approved if no column looks like a status."
)
_MAP = (
    'Say which field a column holds, as in --map "Joined=hire_date". COLUMN=ignore drops a column. '
    "Repeat it as needed. It is remembered for later files; COLUMN=auto forgets it."
)
_URL = (
    "Handbook: where its pages are published. Each file's path is added to it, "
    "unless it holds {path}, {page} (the path without its ending) or {id} (Notion's or Confluence's)."
)
_HELD = 3


@app.command("import", help=_HELP, epilog=_EPILOG)
def import_file(
    ctx: typer.Context,
    kind: Annotated[
        Literal["people", "projects", "leave", "balances", "handbook"],
        typer.Argument(help="What the file holds."),
    ],
    file: Annotated[
        Path | None,
        typer.Argument(
            help="The file, as the HR system or a spreadsheet saved it. A handbook may be a folder."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Needed without a terminal.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")] = False,
    maps: Annotated[list[str] | None, typer.Option("--map", metavar="COLUMN=FIELD", help=_MAP)] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Import the other rows if some are bad.")
    ] = False,
    prefer_file: Annotated[
        bool,
        typer.Option(
            "--prefer-file",
            help="Let the file overrule approved changes, and give a known id to another name.",
        ),
    ] = False,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        typer.Option(help="The order of dates such as 03/04/2024, where a column does not prove it."),
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark of pay such as 23.125.")
    ] = None,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Balances: the day of new figures that have none in the file."),
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(help="The sheet to read. Default: the one whose header fits best.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(
            help="Of text that is not UTF-8 or UTF-16, such as cp1252. With --yes, none is guessed."
        ),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every row, not just the first few.")
    ] = False,
    url: Annotated[str | None, typer.Option(metavar="ADDRESS", help=_URL)] = None,
    country: Annotated[
        str | None,
        typer.Option(help="Handbook: only for people in this country or region, such as DE or US-CA."),
    ] = None,
    role: Annotated[str | None, typer.Option(help="Handbook: only for this role of the policy.")] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Handbook: remove the book for that --country and --role.")
    ] = False,
) -> None:
    for_tables: dict[str, object] = {
        "--map": maps,
        "--skip-bad-rows": skip_bad_rows,
        "--prefer-file": prefer_file,
        "--as-of": as_of,
    }
    for_tables |= {"--date-order": date_order, "--decimal": decimal, "--sheet": sheet}
    for_books: dict[str, object] = {"--url": url, "--country": country, "--role": role, "--remove": remove}
    for flag, value in (for_tables if kind == "handbook" else for_books).items():
        if value:
            ctx.fail(f"{flag} does not apply to {kind}. Leave it out.")
    if remove and (file or url):
        ctx.fail("--remove takes no file and no --url. Name the book with --country and --role.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show is no reason to stop.
        sys.stdout.reconfigure(errors="replace")
    can_ask = sys.stdin is not None and sys.stdin.isatty() and not yes
    consent = partial(_consent, dry_run=dry_run, yes=yes, can_ask=can_ask)
    if remove:
        handbook.remove(country, role, partial(consent, "remove", "removed"))
    elif file is None:
        ctx.fail("Missing argument 'FILE'.")
    elif kind == "handbook":
        read = partial(read_book, file, url, encoding, is_seen=not yes)
        handbook.add(read, country, role, verbose, partial(consent, "import", "imported"))
    else:
        options = Options(
            maps or [],
            sheet,
            encoding,
            date_order,
            decimal,
            prefer_file,
            skip_bad_rows,
            as_of,
            is_seen=not yes,
        )
        _import_table(kind, file, options, verbose=verbose, dry_run=dry_run, yes=yes, can_ask=can_ask)


def _import_table(
    kind: str, file: Path, options: Options, *, verbose: bool, dry_run: bool, yes: bool, can_ask: bool
) -> None:
    with closing(open_database(lasting(load_settings().database_url))) as db:
        plan = _prepare(db, kind, file, options, can_ask)
        typer.echo("\n".join(describe(plan, everything=verbose)))
        bad = len(plan.table.faults)
        if bad and not (plan.added or plan.changed or plan.unchanged):
            raise SetupError("Nothing was imported: every row is bad. Mend them, or check the columns above.")
        if (
            bad
            and not options.skip_bad_rows
            and not (can_ask and not dry_run and typer.confirm(f"Skip the bad rows ({bad:,})?"))
        ):
            raise SetupError(f"Nothing was imported. Mend the bad rows ({bad:,}), or pass --skip-bad-rows.")
        if not _consent("import", "imported", dry_run=dry_run, yes=yes, can_ask=can_ask):
            return
        with Console(stderr=True).status("Writing"):
            apply(db, plan)
    skipped = f" Bad rows skipped: {bad:,}." if bad else ""
    typer.echo(f"Imported {kind}: {len(plan.added):,} added, {len(plan.changed):,} changed.{skipped}")


def _consent(do: str, done: str, *, dry_run: bool, yes: bool, can_ask: bool) -> bool:
    """False for a dry run. Any other no is an error."""
    if dry_run:
        typer.echo(f"This was a dry run: nothing was {done}.")
        return False
    if not yes and not can_ask:
        raise SetupError(f"Nothing was {done}: there is no terminal to ask at. Pass --yes to {do}.")
    if not yes and not typer.confirm(f"{do.capitalize()}?"):
        raise SetupError(f"Nothing was {done}.")
    return True


def _prepare(db: Database, kind: str, file: Path, options: Options, can_ask: bool) -> Plan:
    policy = built_in.load(load_settings())[1].sections["hr"]
    while True:
        try:
            with Console(stderr=True).status("Reading"):
                return prepare(db, kind, file, options, policy=policy)
        except Unsettled as doubt:
            if not can_ask:
                raise
            typer.echo(doubt.question)
            for answer, meaning in doubt.answers.items():
                typer.echo(f"  {answer}: {meaning}")
            options = doubt.answered(options, Prompt.ask("Which is it?", choices=list(doubt.answers)))


@app.command()
def sync(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Apply it even if it would wait for HR's approval.")
    ] = False,
) -> None:
    """Sync once with the HR system that sayso.toml names. Exits 1 if it fails, and 3 if it waits for HR."""
    settings = load_settings()
    policy = built_in.load(settings)[1].sections["hr"]
    if policy.source is None:
        raise SetupError("No HR system is named. Add [hr.source] to sayso.toml; docs/sync.md says how.")

    def show(made: planning.SyncPlan) -> bool:
        for plan in made.plans:
            output.show("\n".join([f"== {plan.kind.capitalize()}", *describe(plan), ""]))
        for alarm in made.alarms:
            output.show(f"More than usual: {alarm}.")
        return force or not made.alarms

    with closing(open_database(lasting(settings.database_url))) as db:
        try:
            if dry_run:
                show(planning.plan(db, policy))
                output.show("This was a dry run: nothing was changed.")
            elif made := applying.run(db, policy, "the command" + " with --force" * force, None, show):
                output.show(f"Synced. {made.summary}.")
            else:
                with db.writing() as tx:
                    lanes.wake(tx, SYNC_LANE)
                output.show("Nothing was changed. The running bot will ask HR; --force applies it now.")
                raise typer.Exit(_HELD)
        except SourceError as error:
            raise SetupError(f"The sync failed. {error}") from None
