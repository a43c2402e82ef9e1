"""Queueing a call's cards, and the lines that draw people's attention to them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sayso.approvals import display
from sayso.domain.notice import Notice
from sayso.domain.records import OPEN, Call, Message, Origin, Place
from sayso.store import calls, origins, outbox
from sayso.store.db import Tx
from sayso.store.origins import AnyOrigin

_MENTIONS = 50


def post_cards(tx: Tx, origin: Origin, call: Call, places: Sequence[Place]) -> None:
    """Put the card in each place that lacks one."""
    places = [origin.reply_place] if call.is_unsent else places
    taken = {card.address for card in cards(tx, call)}
    *parts, _ = display.pages(call.snapshot)
    for place in {place.address: place for place in reversed(places)}.values():
        # The places were chosen before this transaction, and the origin may have turned private since.
        place = place if place.is_dm else origin.reply_place
        if place.address not in taken:
            taken.add(place.address)
            for number in range(len(parts)):
                outbox.queue(
                    tx, "part", place, f"{call.revision}:{number}", origin_id=origin.id, call_id=call.id
                )
            outbox.queue(tx, "card", place, origin_id=origin.id, call_id=call.id)


def post_by_dm(tx: Tx, origin: Origin, call: Call, people: Iterable[str]) -> None:
    post_cards(tx, origin, call, [origin.reply_place, *(Place(person, True) for person in people)])


def notify(tx: Tx, origin: Origin, call: Call, people: Iterable[str], key: str, **values: Any) -> None:
    """Mention each person beside their copy of the card, since a redrawn card notifies nobody."""
    by_dm = {card.address for card in cards(tx, call)}
    groups: dict[Place, list[str]] = {}
    for person in dict.fromkeys(people):
        in_thread = not origin.reply_place.is_dm and person not in by_dm
        place = origin.reply_place if in_thread or person == call.requester else Place(person, True)
        groups.setdefault(place, []).append(person)
    notice = Notice(key, title=call.snapshot.title, **values)
    for place, group in groups.items():
        outbox.queue(
            tx, "notice", place, notice, mentions=group[:_MENTIONS], origin_id=origin.id, call_id=call.id
        )


def make_private(tx: Tx, origin: AnyOrigin) -> AnyOrigin:
    """Move an origin to DMs, with those of its cards that are still open."""
    origin = origins.save(tx, origin, replace(origin, by_dm=True, holds_private_data=True))
    for call in calls.of_origin(tx, origin.id):
        if call.state in OPEN and call.has_card:
            for card in cards(tx, call):
                if not card.is_dm:
                    outbox.retire(tx, card, Notice("pointer.to_dm"))
            post_by_dm(tx, origin, call, call.snapshot.voters)
    return origin


def cards(tx: Tx, call: Call) -> list[Message]:
    """The copies of a call's card that are posted, or will be."""
    messages = outbox.of_call(tx, call.id)
    return [message for message in messages if message.kind == "card" and message.state != "failed"]
