"""Long polls. One task watches the record for them all, so a thousand cost no more than one."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import func, select

from sayso.store.db import UNAVAILABLE, Database, Tx
from sayso.store.tables import audit

_SECONDS = 0.2


class Polls:
    """Every move that matters is on the record, in one order, whichever process has made it."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: dict[asyncio.Event, str] = {}
        self._watcher: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    @contextmanager
    def moves_of(self, call_id: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever the call may have moved."""
        moved = asyncio.Event()
        self._waiting[moved] = call_id
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            yield moved
        finally:
            del self._waiting[moved]

    def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    async def _watch(self) -> None:
        seen = None
        while self._waiting:
            with suppress(*UNAVAILABLE):
                seen, ids = await self._db.read(_moved_since, seen)
                for moved, call_id in self._waiting.items() if ids is None or ids else ():
                    if ids is None or call_id in ids:
                        moved.set()
            await asyncio.sleep(_SECONDS)


def _moved_since(tx: Tx, seen: int | None) -> tuple[int, set[str] | None]:
    """The last row's number, and the calls since `seen`. At the first look, any may have moved."""
    if seen is None:
        return tx.conn.scalar(select(func.max(audit.c.seq))) or 0, None
    rows = tx.conn.execute(select(audit.c.seq, audit.c.call_id).where(audit.c.seq > seen)).all()
    return max((row.seq for row in rows), default=seen), {row.call_id for row in rows}
