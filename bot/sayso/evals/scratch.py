"""What an eval gets in place of the real things: a copy of the data, a workspace and disarmed tools."""

from copy import copy
from functools import cache

from sqlalchemy import insert, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import sort_tables

from sayso.domain.errors import SetupError
from sayso.packs import built_in
from sayso.packs.hr import tables
from sayso.store.db import Database, cause_of, location, sqlite_file
from sayso.store.schema import latest_revision, stored_revision
from sayso.testing.slack import FakeSlack
from sayso.toolkit.base import Arguments, Runnable, Tool
from sayso.toolkit.context import Context
from sayso.toolkit.loader import Toolbox

_BATCH = 5000
_ADVICE = "Check DATABASE_URL, or use --sample."


def copy_data(url: str, scratch: Database, toolbox: Toolbox) -> None:
    """Copy the packs' tables. Runs, approvals and unsent messages stay behind, so none is resumed here."""
    if (file := sqlite_file(url)) and not file.is_file():
        raise SetupError(f"There is no database at {file}. `sayso migrate` makes one. {_ADVICE}")
    if stored_revision(url) != latest_revision():
        raise SetupError(f"The database {location(url)} is of another version. Run `sayso migrate`.")
    ours = [table for pack in toolbox.packs for table in pack.tables]
    live = Database(url)
    try:
        with live.reading() as source, scratch.writing() as target:
            # One snapshot, though the bot or an import may be writing.
            snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
            source.conn.exec_driver_sql("BEGIN" if live.is_sqlite else snapshot)
            built_in.create_tables(target, toolbox)
            for table in sort_tables(ours):
                for rows in source.conn.execute(select(table)).partitions(_BATCH):
                    target.conn.execute(insert(table), [row._asdict() for row in rows])
    except DBAPIError as error:
        raise SetupError(
            f"Cannot read the database {location(live.url)}: {cause_of(error)}. {_ADVICE}"
        ) from None
    finally:
        live.close()


def add_staff(slack: FakeSlack, scratch: Database) -> None:
    """An account for each email of the roster, under its real Slack id where Sayso has learnt that."""
    people, bindings = tables.people.c, tables.bindings.c
    query = (
        select(people.name, people.email, bindings.slack_id)
        .outerjoin_from(tables.people, tables.bindings)
        .where(people.email.is_not(None))
        .order_by(bindings.slack_id.is_(None), people.status == "left", people.id)
    )
    seen = set()
    with scratch.reading() as tx:
        for name, email, slack_id in tx.conn.execute(query):
            if email not in seen:
                seen.add(email)
                slack.add_user(slack_id or slack.next_id("UEVAL"), name, email)


class DisarmedToolbox(Toolbox):
    """No change can be had from it. This, and not the cases or the policy, keeps an eval safe.

    It disarms tools as they are handed out, so that those which an MCP server adds later are covered.
    """

    def get(self, name: str) -> Tool | None:
        tool = super().get(name)
        return tool and _disarm(tool)

    def all(self) -> list[Tool]:
        return [_disarm(tool) for tool in super().all()]


@cache
def _disarm(tool: Tool) -> Tool:
    """The same tool to the model and to the gate, but entering it does nothing."""
    if tool.risk == "read" or not isinstance(tool, Runnable):
        return tool

    async def nothing(ctx: Context, arguments: Arguments) -> None: ...

    disarmed = copy(tool)
    vars(disarmed)["invoke"] = nothing
    return disarmed
