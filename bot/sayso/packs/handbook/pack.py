"""The handbook as a pack, and what it offers to tools."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import delete, insert, select, update

from sayso.approvals.service import Approvals
from sayso.domain.people import User
from sayso.packs.handbook.meaning import LANE, Meaning
from sayso.packs.handbook.search import Index, Passage
from sayso.packs.handbook.tables import books, passages, unanswered
from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.threads import in_thread
from sayso.toolkit.pack import Pack, Worker

_A_BOOK = Prepared(select(books.c.id).limit(1))
_LANGUAGES = {"xx": "the asker's own", "en": "English", "zh": "Chinese"}
_KEPT_SECONDS = 366 * 86400
_QUESTION_CHARACTERS = 250
_WITH_A_BOOK = (
    "- For company policy, benefits or what is allowed, call search_handbook with {languages} keywords. "
    "Answer from its passages alone. If they do not cover it, say so."
)
_WITHOUT = "- You have no handbook. Asked about policy, say so and offer to ask HR. Give no general advice."


class HandbookPack(Pack):
    """Tools find it at `ctx.packs["handbook"]`."""

    name = "handbook"
    tables = (books, passages, unanswered)
    needs = ("handbook",)
    core: Approvals

    def __init__(self, core: Approvals, policy: str) -> None:
        """It has no section of the policy file, and is given `SAYSO_SEARCH_MODEL` instead."""
        super().__init__(core, policy)
        self._meaning = None if policy == "none" else Meaning(core.db, policy)
        self._index = Index(core.db, self._meaning)

    def lanes(self) -> dict[str, Worker]:
        return {LANE: self._meaning.work} if self._meaning else {}

    def available(self, tx: Tx) -> frozenset[str]:
        return frozenset(self.needs if _A_BOOK.rows(tx.conn) else ())

    async def prompt_notes(self, offered: Sequence[str]) -> list[str]:
        if "search_handbook" not in offered:
            return [_WITHOUT] if "ask_hr" in offered else []
        codes = await self.core.db.peek(lambda tx: set(tx.conn.scalars(select(books.c.language))))
        return [_WITH_A_BOOK.format(languages=" and ".join(_LANGUAGES[code] for code in sorted(codes)))]

    def erase(self, tx: Tx, before: float) -> None:
        # A question has only its month, so it goes as soon as it might be too old.
        tx.conn.execute(delete(unanswered).where(unanswered.c.month <= _month(before)))

    async def search(self, query: str, user: User) -> list[Passage]:
        """Among the books that are for this person, the best first."""
        country = await self.core.packs.people.country(user)
        return await in_thread(lambda: self._index.search(query, country=country, roles=user.roles))

    async def unanswered(self) -> list[tuple[str, str, int]]:
        """Month, question and how often it was asked."""
        row = unanswered.c
        rows = select(unanswered).order_by(row.month.desc(), row.times.desc(), row.question)
        return await self.core.db.read(
            lambda tx: [(r.month, r.question, r.times) for r in tx.conn.execute(rows)]
        )

    async def note_unanswered(self, query: str, user: User) -> None:
        """For HR's list, which must not lead back to anyone."""
        await self.core.db.write(self._note, " ".join(query.split()), user)

    def _note(self, tx: Tx, text: str, user: User) -> None:
        text = re.sub(r"\S+@\S+", "…", text)
        for name in sorted(
            {*user.name.split(), *self.core.packs.people.names_in(tx, text)}, key=len, reverse=True
        ):
            text = re.sub(rf"(?<![a-z]){re.escape(name)}(?![a-z])", "…", text, flags=re.IGNORECASE)
        month, row, question = _month(tx.now), unanswered.c, text[:_QUESTION_CHARACTERS]
        again = update(unanswered).where(row.month == month, row.question == question)
        if not tx.conn.execute(again.values(times=row.times + 1)).rowcount:
            tx.conn.execute(insert(unanswered).values(month=month, question=question, times=1))
        tx.conn.execute(delete(unanswered).where(row.month < _month(tx.now - _KEPT_SECONDS)))


def _month(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m}"
