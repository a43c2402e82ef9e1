"""Queries on outgoing messages."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import bindparam, case, insert, select, update

from sayso.domain import rules
from sayso.domain.kinds import is_someone
from sayso.domain.moves import Attachment
from sayso.domain.phrase import Phrase, verbatim
from sayso.domain.records import OPEN, Call, Message, MessageKind, Origin, Place, Run, Status, storable
from sayso.domain.result import Result
from sayso.store import lanes
from sayso.store.db import Tx
from sayso.store.prepared import Prepared, changed_fields
from sayso.store.tables import outbox, runs

_PASSING_SECONDS = 0.3
_FAR_SECONDS = 1
_JUST_NOW = 60

_INSERT = Prepared(insert(outbox).inline())
_UPDATE = Prepared(update(outbox).where(outbox.c.id == bindparam("message")))
_SENT = Prepared(
    update(outbox).where(
        outbox.c.id == bindparam("message"),
        outbox.c.version == bindparam("drawn"),
        outbox.c.ts.is_(None) | (outbox.c.ts == bindparam("posted")),
    )
)
_GET = Prepared(select(outbox).where(outbox.c.id == bindparam("message")))
_OF_CALL = Prepared(select(outbox).where(outbox.c.call_id == bindparam("call")).order_by(outbox.c.id))
_POINTER = Prepared(
    select(outbox.c.id).where(
        outbox.c.origin_id == bindparam("origin"), outbox.c.kind == "pointer", ~outbox.c.is_dm
    )
)
_STATUS = Prepared(
    select(outbox).where(
        outbox.c.address == bindparam("address"),
        outbox.c.thread_ts == bindparam("thread"),
        outbox.c.kind == "status",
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
# Whoever records that send finds a new version, and queues the card again.
_REDRAW = Prepared(
    update(outbox)
    .where(outbox.c.call_id == bindparam("call"), outbox.c.kind == "card", outbox.c.state != "failed")
    .values(state=case((outbox.c.state == "sending", "sending"), else_="queued"), retry_at=None)
    .values(version=outbox.c.version + 1)
    .returning(outbox.c.address, outbox.c.is_dm)
)
_marks = (runs.c.holds_private_data, runs.c.outside_authors, runs.c.requester, runs.c.request)
_answers = (
    select(
        outbox.c.key,
        outbox.c.body,
        outbox.c.record,
        outbox.c.state,
        outbox.c.created_at,
        outbox.c.origin_id,
        *_marks,
    )
    .join(runs)
    .where(outbox.c.address == bindparam("address"), outbox.c.kind == "answer")
    .where(outbox.c.state != "failed", (outbox.c.body != "") | outbox.c.record.is_not(None))
    .order_by(outbox.c.id.desc())
    .limit(bindparam("count"))
)
_ANSWERS_IN_THREAD = Prepared(_answers.where(outbox.c.thread_ts == bindparam("thread")))
_ANSWERS_IN_DM = Prepared(_answers.where(outbox.c.thread_ts.is_(None)))
_ANSWER_AT = Prepared(_answers.where(outbox.c.thread_ts.is_(None), outbox.c.ts == bindparam("thread")))


@dataclass(frozen=True)
class EarlierAnswer:
    """An answer of Sayso's, with the marks that it hands on to a run that reads it."""

    key: str
    body: str
    record: Result | None
    created_at: float
    origin_id: int
    is_sent: bool
    holds_private_data: bool
    sources: list[str]
    """The asker, and whoever wrote the outside text that their run had read."""


def queue(
    tx: Tx,
    kind: MessageKind,
    place: Place,
    says: Phrase | str = "",
    *,
    origin_id: int | None = None,
    call_id: str | None = None,
    user_id: str | None = None,
    mentions: list[str] | None = None,
    not_for: list[str] | None = None,
) -> None:
    body, notice = ("", says) if isinstance(says, Phrase) else (storable(says), None)
    message = Message(
        kind=kind,
        **vars(place),
        body=body,
        notice=notice,
        mentions=mentions,
        not_for=not_for,
        origin_id=origin_id,
        call_id=call_id,
        user_id=user_id,
        created_at=tx.now,
    )
    add(tx, message)


def add(tx: Tx, message: Message) -> None:
    """Store it as a new message, which may be made from an old one."""
    # A client has no DM. It learns what it needs by asking.
    if not is_someone(message.address):
        return
    fresh = {"key": secrets.token_hex(12), "state": "queued", "attempts": 0, "retry_at": None, "error": None}
    columns = _columns(vars(message) | fresh)
    del columns["id"]
    _INSERT.run(tx.conn, **columns)
    lanes.wake(tx, lanes.OUTBOX + message.address)


def answer(tx: Tx, run: Run, words: str, record: Result | None, *, goes_on: bool = False) -> None:
    about: dict[str, Any] = {
        "origin_id": run.id,
        "language": run.language,
        "goes_on": goes_on,
        "created_at": tx.now,
    }
    add(tx, Message(kind="answer", **vars(run.reply_place), body=storable(words), record=record, **about))


def attach(tx: Tx, origin: Origin, file: Attachment) -> None:
    message = Message(
        kind="file",
        address=origin.requester,
        is_dm=True,
        thread_ts=origin.thread_ts if origin.is_dm else None,
        body=storable(file.text),
        notice=verbatim(file.name),
        roles=file.roles if origin.holds_private_data else None,
        origin_id=origin.id,
        created_at=tx.now,
    )
    add(tx, message)


def note_to_requester(tx: Tx, origin: Origin, notice: Phrase) -> None:
    # An ephemeral message in a thread that has no replies cannot be seen, so it goes beside the question.
    beside = Place(origin.channel, False, origin.thread_ts)
    place = origin.reply_place if origin.holds_private_data or origin.is_dm else beside
    queue(tx, "note", place, notice, user_id=origin.requester, origin_id=origin.id)


def point_to_dm(tx: Tx, origin: Origin) -> None:
    """Give the channel of a private run its one neutral line."""
    if origin.by_dm and not origin.is_dm and not _POINTER.rows(tx.conn, origin=origin.id):
        queue(tx, "pointer", origin.asked_in, Phrase("pointer.to_dm"), origin_id=origin.id)


def set_status(tx: Tx, run: Run, status: Status) -> None:
    """In place of the last, so that one which is tried again can never land after a newer one."""
    place = run.asked_in
    old = next(map(_message, _STATUS.rows(tx.conn, address=place.address, thread=place.thread_ts)), None)
    if old is None:
        queue(tx, "status", place, status, origin_id=run.id)
    elif old.body != status:
        new = replace(old, body=status, origin_id=run.id, state="queued", attempts=0, retry_at=None)
        save(tx, old, replace(new, version=old.version + 1, created_at=tx.now))
        lanes.wake(tx, lanes.OUTBOX + place.address)


def retire(tx: Tx, card: Message, notice: Phrase) -> None:
    """Turn a card into one plain line, and with it the messages that hold the rest of its values."""
    for part in of_call(tx, card.call_id) if card.call_id and card.kind == "card" else []:
        if (part.kind, part.address) == ("part", card.address) and part.state != "failed":
            retire(tx, part, Phrase("pointer.old_part"))
    line = replace(card, kind="pointer", notice=notice, version=card.version + 1)
    save(tx, card, line if card.state == "sending" else replace(line, state="queued"))
    lanes.wake(tx, lanes.OUTBOX + card.address)


def redraw(tx: Tx, call: Call) -> None:
    """Slack allows some 50 updates a minute. So a passing state is drawn only if it lasts, and the
    copies of those who have not acted come after the others.
    """
    is_passing = call.state in OPEN and rules.is_ready(call)
    ids = dict.fromkeys([call.id, call.batch or call.id])
    for card in [card for id_ in ids for card in _REDRAW.rows(tx.conn, call=id_)]:
        lane = lanes.OUTBOX + card["address"]
        if card["is_dm"] and card["address"] not in rules.involved(call):
            lanes.wake_later(tx, lane, _FAR_SECONDS)
        elif is_passing:
            lanes.wake_later(tx, lane, _PASSING_SECONDS)
        else:
            lanes.wake(tx, lane)


def save(tx: Tx, before: Message, after: Message) -> Message:
    if fields := changed_fields(before, after):
        _UPDATE.run(tx.conn, message=before.id, **_columns(fields))
    return after


def mark_sent(tx: Tx, drawn: Message, channel: str, ts: str | None) -> bool:
    """False, with nothing written, if the message has changed since it was drawn or was posted elsewhere."""
    sent = {"state": "sent", "channel": channel, "ts": ts, "attempts": 0, "retry_at": None}
    # Nothing reads a file again, and it can be large.
    sent |= {"body": ""} if drawn.kind == "file" else {}
    return _SENT.run(tx.conn, message=drawn.id, drawn=drawn.version, posted=ts, **sent) == 1


def get(tx: Tx, message_id: int) -> Message:
    return _message(_GET.rows(tx.conn, message=message_id)[0])


def of_call(tx: Tx, call_id: str) -> list[Message]:
    return [_message(row) for row in _OF_CALL.rows(tx.conn, call=call_id)]


def has_just_told(tx: Tx, origin_id: int, place: Place, notice: Phrase, mentions: list[str]) -> bool:
    recent = select(outbox).where(outbox.c.origin_id == origin_id, outbox.c.created_at > tx.now - _JUST_NOW)
    told = map(
        _message, tx.conn.execute(recent.with_only_columns(*(c.label(c.key) for c in outbox.c))).mappings()
    )
    return any((old.place, old.notice, old.mentions) == (place, notice, mentions) for old in told)


def unsent(tx: Tx, address: str) -> list[Message]:
    return [_message(row) for row in _UNSENT.rows(tx.conn, address=address)]


def earlier_answers(tx: Tx, place: Place, count: int) -> list[EarlierAnswer]:
    """The last answers that were addressed to this place, oldest first, without those to forms."""
    where = {"address": place.address, "thread": place.thread_ts, "count": count}
    rows = (_ANSWERS_IN_THREAD if place.thread_ts else _ANSWERS_IN_DM).rows(tx.conn, **where)
    if place.is_dm and place.thread_ts:
        # The answer under which a thread hangs was itself posted outside it.
        rows += _ANSWER_AT.rows(tx.conn, **where)
    return [
        EarlierAnswer(
            row["key"],
            row["body"],
            row["record"] and Result.from_json(row["record"]),
            row["created_at"],
            row["origin_id"],
            row["state"] == "sent",
            row["holds_private_data"],
            [row["requester"], *row["outside_authors"]],
        )
        for row in reversed(rows)
        if not (row["request"] or {}).get("is_form")
    ]


def _columns(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {name: fields[name].to_json() for name in ("notice", "record") if fields.get(name)}


def _message(row: Mapping[Any, Any]) -> Message:
    notice, record = (
        row["notice"] and Phrase.from_json(row["notice"]),
        row["record"] and Result.from_json(row["record"]),
    )
    return Message(**{**row, "notice": notice, "record": record})
