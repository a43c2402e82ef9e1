"""Queries on outgoing messages."""

import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, case, insert, select, update

from sayso.domain.records import Message, MessageKind, Place, Run, storable
from sayso.store import lanes
from sayso.store.db import Tx
from sayso.store.prepared import Prepared
from sayso.store.tables import outbox, runs

POINTER = "I'll answer by direct message."
_PASSING_SECONDS = 0.3

_INSERT = Prepared(insert(outbox).inline())
_UPDATE = Prepared(update(outbox).where(outbox.c.id == bindparam("message")))
_GET = Prepared(select(outbox).where(outbox.c.id == bindparam("message")))
_OF_CALL = Prepared(select(outbox).where(outbox.c.call_id == bindparam("call")).order_by(outbox.c.id))
_POINTER = Prepared(
    select(outbox.c.id).where(
        outbox.c.run_id == bindparam("run"), outbox.c.kind == "pointer", outbox.c.body == POINTER
    )
)
_UNSENT = Prepared(
    select(outbox)
    .where((outbox.c.state == "queued") | (outbox.c.state == "sending"))
    .where(outbox.c.address == bindparam("address"))
    .order_by(outbox.c.id)
    .limit(200)
)
# A card that is being sent keeps its state, or its send could no longer be seen to be in doubt.
# Whoever records that send compares the call, and queues the card again.
_REDRAW = Prepared(
    update(outbox)
    .where(outbox.c.call_id == bindparam("call"), outbox.c.kind == "card", outbox.c.state != "failed")
    .values(state=case((outbox.c.state == "sending", "sending"), else_="queued"))
    .returning(outbox.c.address)
)
_answers = (
    select(outbox.c.key, outbox.c.body, outbox.c.state, runs.c.sensitive, runs.c.outside, runs.c.user_id)
    .join(runs)
    .where(outbox.c.address == bindparam("address"), outbox.c.kind == "answer")
    .where(outbox.c.state != "failed", outbox.c.body != "")
    .order_by(outbox.c.id.desc())
    .limit(bindparam("count"))
)
_ANSWERS_IN_THREAD = Prepared(_answers.where(outbox.c.thread_ts == bindparam("thread")))
_ANSWERS_IN_DM = Prepared(_answers.where(outbox.c.thread_ts.is_(None)))
_ANSWER_AT = Prepared(_answers.where(outbox.c.thread_ts.is_(None), outbox.c.ts == bindparam("thread")))


@dataclass(frozen=True)
class EarlierAnswer:
    key: str
    body: str
    is_sent: bool
    sensitive: bool
    sources: list[str]
    """The asker, and whoever wrote the outside text that their run had read."""


def queue(tx: Tx, kind: MessageKind, place: Place, body: str = "", **links: Any) -> None:
    """`links` are more fields of `Message`, such as run_id and call_id."""
    message = Message(
        key=secrets.token_hex(12), kind=kind, **vars(place), body=storable(body), created_at=tx.now, **links
    )
    _INSERT.run(tx.conn, **{name: value for name, value in vars(message).items() if name != "id"})
    lanes.wake(tx, lanes.OUTBOX + place.address)


def note_to_asker(tx: Tx, run: Run, text: str) -> None:
    # An ephemeral message in a thread that has no replies cannot be seen, so it goes beside the question.
    place = run.reply_place if run.sensitive or run.is_dm else Place(run.channel, False, run.thread_ts)
    queue(tx, "note", place, text, user_id=run.user_id, run_id=run.id)


def point_to_dm(tx: Tx, run: Run) -> None:
    """Give the channel of a private run its one neutral line."""
    if run.private and not run.is_dm and not _POINTER.rows(tx.conn, run=run.id):
        queue(tx, "pointer", run.origin, POINTER, run_id=run.id)


def redraw(tx: Tx, call_id: str, *, is_passing: bool = False) -> None:
    """A passing state is drawn only if it lasts: Slack allows some 50 updates a minute."""
    for card in _REDRAW.rows(tx.conn, call=call_id):
        if is_passing:
            lanes.wake_later(tx, lanes.OUTBOX + card["address"], _PASSING_SECONDS)
        else:
            lanes.wake(tx, lanes.OUTBOX + card["address"])


def save(tx: Tx, message: Message, **changes: Any) -> None:
    _UPDATE.run(tx.conn, message=message.id, **changes)
    vars(message).update(changes)


def get(tx: Tx, message_id: int) -> Message:
    return Message(**_GET.rows(tx.conn, message=message_id)[0])


def of_call(tx: Tx, call_id: str) -> list[Message]:
    return [Message(**row) for row in _OF_CALL.rows(tx.conn, call=call_id)]


def unsent(tx: Tx, address: str) -> list[Message]:
    return [Message(**row) for row in _UNSENT.rows(tx.conn, address=address)]


def earlier_answers(tx: Tx, place: Place, count: int) -> list[EarlierAnswer]:
    """The last answers that were addressed to this place, oldest first."""
    where = {"address": place.address, "thread": place.thread_ts, "count": count}
    rows = (_ANSWERS_IN_THREAD if place.thread_ts else _ANSWERS_IN_DM).rows(tx.conn, **where)
    if place.is_dm and place.thread_ts:
        # The answer under which a thread hangs was itself posted outside it.
        rows += _ANSWER_AT.rows(tx.conn, **where)
    return [
        EarlierAnswer(
            row["key"],
            row["body"],
            row["state"] == "sent",
            row["sensitive"],
            [row["user_id"], *row["outside"]],
        )
        for row in reversed(rows)
    ]
