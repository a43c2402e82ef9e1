"""Importing a file that was dropped into a DM: the importer's plan, as the lines of a card."""

import argparse
import hashlib
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

from sayso.domain.errors import SetupError, ToolError
from sayso.domain.people import User
from sayso.packs.hr import importing
from sayso.packs.hr.importing import amounts, columns, dates, files, guarded, layout, report
from sayso.packs.hr.importing.plan import Row
from sayso.packs.hr.policy import HrPolicy
from sayso.store.db import Database
from sayso.toolkit.context import Change

_KINDS = ("people", "leave", "balances", "projects")


def plan(
    db: Database,
    name: str,
    data: bytes,
    kind: str | None,
    options: importing.Options,
    asker: User,
    policy: HrPolicy,
) -> tuple[importing.Plan, list[Change]]:
    with tempfile.TemporaryDirectory(prefix="sayso-") as folder:
        path = Path(folder, "file" + Path(name).suffix.lower()[:6].replace("\0", ""))
        path.write_bytes(data)
        try:
            made = importing.prepare(
                db, kind or _kind_of(path, name, options), path, options, asker=asker, policy=policy
            )
        except SetupError as error:
            raise ToolError(str(error).replace(str(path), name)) from None
    if (faults := made.table.faults) and not options.skip_bad_rows:
        first = " ".join(f"Line {line}: {cause}." for line, cause in sorted(faults.items())[:5])
        raise ToolError(f"{name} has bad rows ({len(faults):,}). {first} Mend them, or say --skip-bad-rows.")
    with db.reading() as tx:
        found = guarded.find(tx, made, asker)
    guarded.put_in_force(made, found)
    shown = guarded.discreet(made, found)
    preview = "\n".join(report.describe(shown)).replace("; --verbose lists them", "")
    lines = [Change("Imports", after=f"{name}, as {made.kind}"), Change("Preview", after=preview.strip())]
    return made, [*lines, *guarded.lines(found), Change("Checksum of the changes", after=_checksum(shown))]


def _checksum(made: importing.Plan) -> str:
    """Stands for the rows that the preview has no room for. Owners count by name, as on stored cards."""

    def shown(row: Row) -> Row:
        return row | {"owner": made.names.get(row["owner"], row["owner"])} if "owner" in row else row

    rows = list(map(shown, made.added)), [(shown(old), shown(new)) for old, new in made.changed]
    return hashlib.sha256(repr((*rows, made.settled)).encode()).hexdigest()[:12]


def read_flags(flags: str, *, is_seen: bool) -> importing.Options:
    """The command's flags, since those are what the importer's errors advise. Not `--prefer-file`, with
    which one person could undo what two have approved.
    """
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--map", action="append", default=[])
    parser.add_argument("--sheet")
    parser.add_argument("--encoding")
    parser.add_argument("--date-order", choices=dates.ORDERS)
    parser.add_argument("--decimal", choices=amounts.MARKS)
    parser.add_argument("--as-of")
    parser.add_argument("--skip-bad-rows", action="store_true")
    try:
        # Slack turns quotes into curly ones, and two hyphens into a dash.
        known, rest = parser.parse_known_args(
            shlex.split(flags.translate({8220: '"', 8221: '"', 8212: "--"}))
        )
    except (argparse.ArgumentError, ValueError) as error:
        raise ToolError(f"The options cannot be read: {error}.") from None
    if rest:
        raise ToolError(
            f"{rest[0]} is not an option here. There are --map, --sheet, --encoding, --date-order, "
            "--decimal, --as-of and --skip-bad-rows."
        )
    return importing.Options(**vars(known), is_seen=is_seen)


def _kind_of(path: Path, name: str, options: importing.Options) -> str:
    """The kind of which the most columns are recognised. In a tie, the file's name must say."""
    sheets, sizes = files.open_sheets(path, options), {}
    for kind in _KINDS:
        with suppress(SetupError):
            found = layout.find_layout(path, sheets, kind, {}, options.sheet)
            columns.assign(found, kind, {})
            if not layout.missing(kind, set(found.columns)):
                sizes[kind] = len(found.columns)
    best = [kind for kind, size in sizes.items() if size == max(sizes.values())]
    if len(best) != 1:
        best = [kind for kind in best or _KINDS if kind.removesuffix("s") in name.casefold()] or best
    if len(best) != 1:
        raise ToolError(
            f"Its columns do not say what {name} holds. Which is it: {', '.join(best or _KINDS)}?"
        )
    return best[0]
