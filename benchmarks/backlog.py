"""Building a large database in bulk, from the rows that Sayso itself wrote for one waiting approval."""

import itertools
import re
import secrets
from collections.abc import Callable
from contextlib import closing
from dataclasses import fields, replace
from typing import Any

from sqlalchemy import func, select

from sayso.store import audit, tables
from sayso.store.db import Database, Tx

_AUDIT_ROWS_EACH = 10
_WAITING_EACH_PERSON = 10
_CHUNK = 5000
# Parents before the rows that refer to them.
_TABLES = ("lanes", "runs", "steps", "calls", "outbox")

Row = dict[str, Any]


def size(url: str) -> tuple[int, int]:
    """How many approvals wait, and how many audit rows there are."""
    with closing(Database(url)) as db, db.reading() as tx:
        waiting = select(func.count()).where(tables.calls.c.state == "pending")
        rows = select(func.count()).select_from(tables.audit)
        return tx.conn.execute(waiting).scalar_one(), tx.conn.execute(rows).scalar_one()


def multiply(url: str, count: int, channels: list[str]) -> None:
    """Copy the one run until there are `count`, each in a thread of its own, and extend the audit chain."""
    with closing(Database(url)) as db, db.writing() as tx:
        # Random ids touch the indexes all over. This lasts only as long as the connection.
        tx.conn.exec_driver_sql("PRAGMA cache_size=-1000000")
        original = {table: _rows(tx, table) for table in _TABLES}
        # A channel's lane is shared by its threads.
        original["lanes"] = [lane for lane in original["lanes"] if lane["id"] == original["runs"][0]["lane"]]
        for first in range(2, count + 1, _CHUNK):
            numbers = range(first, min(first + _CHUNK, count + 1))
            copies = [_copy(original, number, channels) for number in numbers]
            for table in _TABLES:
                _insert(tx, table, [row for copy in copies for row in copy[table]])
        _extend_audit(tx, count)


def _rows(tx: Tx, table: str) -> list[Row]:
    return [row._asdict() for row in tx.conn.exec_driver_sql(f"SELECT * FROM {table}")]


def _insert(tx: Tx, table: str, rows: list[Row]) -> None:
    names, marks = ", ".join(f'"{name}"' for name in rows[0]), ", ".join("?" * len(rows[0]))
    values = [tuple(row.values()) for row in rows]
    tx.conn.exec_driver_sql(f"INSERT INTO {table} ({names}) VALUES ({marks})", values)


def _copy(original: dict[str, list[Row]], number: int, channels: list[str]) -> dict[str, list[Row]]:
    (run,) = original["runs"]
    rename = _renamer(
        {
            run["ts"]: f"{int(float(run['ts'])) - number}.000000",
            run["channel"]: channels[number % len(channels)],
            run["user_id"]: _requester(number),
            **{call["id"]: f"call_{secrets.token_hex(10)}" for call in original["calls"]},
            **{message["key"]: secrets.token_hex(12) for message in original["outbox"]},
        }
    )
    numbered = {"runs": {"id": number}, "lanes": {}, "outbox": {"id": None, "run_id": number}}
    return {
        table: [
            {name: rename(value) if isinstance(value, str) else value for name, value in row.items()}
            | numbered.get(table, {"run_id": number})
            for row in rows
        ]
        for table, rows in original.items()
    }


def _renamer(names: dict[str, str]) -> Callable[[str], str]:
    """Names are also replaced inside JSON, where a transcript refers to its calls."""
    pattern = re.compile("|".join(map(re.escape, names)))
    return lambda text: pattern.sub(lambda found: names[found[0]], text)


def _requester(number: int) -> str:
    return f"UWAITING{number // _WAITING_EACH_PERSON}"


def _extend_audit(tx: Tx, count: int) -> None:
    names = [field.name for field in fields(audit.Entry)]
    real = [audit.Entry(**{name: row[name] for name in names}) for row in audit.read(tx.conn)]
    runs = (1 + row // _AUDIT_ROWS_EACH for row in range(len(real), count * _AUDIT_ROWS_EACH))
    entries = (
        replace(entry, run_id=run, requester=_requester(run))
        for run, entry in zip(runs, itertools.cycle(real))
    )
    while chunk := list(itertools.islice(entries, _CHUNK)):
        audit.append(tx.conn, tx.now, chunk)
