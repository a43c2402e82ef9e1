"""Syncs of a large roster by the running bot, while people keep asking it things."""

import asyncio
import sqlite3
import tempfile
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from benchmarks import importing, report
from benchmarks.contender import SAYSO, Contender, running
from benchmarks.stage import Failed, Stage
from sayso.store.schema import open_database
from sayso.toolkit.loader import load_tools

_BETWEEN_MENTIONS = 0.25
_PHASES = {"first": 0, "unchanged": 0, "all changed": 1}


async def measure(options: Namespace) -> list[report.Verdict]:
    rows, slowest = [], 0.0
    # None is offered to the model, and a change of pay waits for nobody.
    tools = "".join(f'[tools.{one.name}]\nenabled = false\nrisk = "low"\n' for one in load_tools().all())
    for size in (options.people // 10, options.people):
        with tempfile.TemporaryDirectory(prefix="sayso-bench-") as name:
            roster, config, database = (Path(name, file) for file in ("people.csv", "sayso.toml", "sayso.db"))
            config.write_text(f'{tools}[hr.source]\nkind = "file"\npeople = "{roster}"\nevery = "1d"')
            open_database(f"sqlite:///{database}").close()
            # So that the bot starts with no sync due.
            begun = (
                "INSERT INTO syncs (started_at, started_by, state, steps) VALUES (unixepoch(), '', 'done', 0)"
            )
            _query(database, begun)
            settings = {"SAYSO_CONFIG": str(config), "DATABASE_URL": f"sqlite:///{database}"}
            async with running(SAYSO, stage := Stage(), **settings) as sayso:
                for phase, year in _PHASES.items():
                    await asyncio.to_thread(importing.write, roster, size, year)
                    seconds, megabytes, acks = await _sync(stage, sayso, database)
                    slowest = max(slowest, *acks)
                    figures = (f"{seconds:.1f}", f"{megabytes:.0f}", f"{len(acks)}", f"{max(acks):.2f}")
                    rows.append([f"{size:,}", phase, *figures])
    report.table(["People", "Sync", "Seconds", "Peak MB", "Mentions", "Slowest ack, s"], rows)
    return [report.at_most("Slowest ack during a sync", slowest, 1, " s")]


async def _sync(stage: Stage, sayso: Contender, database: Path) -> tuple[float, float, list[float]]:
    ((before,),) = _query(database, "SELECT max(id) FROM syncs")
    _query(database, "UPDATE syncs SET started_at = started_at - 86400")
    _query(database, "UPDATE lanes SET wake_at = 0 WHERE id = 'sync:'")
    began, megabytes, mentions = time.monotonic(), 0.0, []
    ended = f"SELECT state, summary FROM syncs WHERE id > {before} AND state != 'running'"
    while not (found := _query(database, ended)):
        # By the clock, so that a stalled bot cannot ease its own load.
        mentions.append(asyncio.create_task(stage.ask(reads=0, changes=False)))
        megabytes = max(megabytes, sayso.resident_mb())
        await asyncio.sleep(_BETWEEN_MENTIONS)
    seconds, asked = time.monotonic() - began, await asyncio.gather(*mentions)
    if found[0][0] != "done" or not all(one.ack.acked for one in asked):
        raise Failed(f"The sync ended as {found[0]}, or a mention was not acknowledged.")
    return seconds, megabytes, [one.ack.seconds for one in asked]


def _query(database: Path, sql: str) -> list[tuple]:
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()
