"""Which calls of one step share a card."""

import json
from collections.abc import Sequence

from sayso.approvals import display
from sayso.domain.records import Snapshot

# Slack counts a message's blocks whole, so each item's state and button take their part of the card.
_ITEM_CHARACTERS = 2_500
_AROUND_AN_ITEM = 540
_CARD_CHARACTERS = 11_000


def group(items: Sequence[tuple[str, str, Snapshot]]) -> dict[str, str]:
    """The id of each batch's first call, by the ids of all its calls. Items are id, tool and snapshot.

    A call that is too long to stand among others has a card of its own.
    """
    groups: dict[str, list[list[tuple[str, int]]]] = {}
    for call_id, tool, snapshot in items:
        size = len(json.dumps(display.as_item(snapshot, is_for_approver=True), ensure_ascii=False))
        if size <= _ITEM_CHARACTERS and not snapshot.awaits_preview:
            size += _AROUND_AN_ITEM
            cards = groups.setdefault(tool, [[]])
            if sum(size for _, size in cards[-1]) + size > _CARD_CHARACTERS:
                cards.append([])
            cards[-1].append((call_id, size))
    batches = [card for cards in groups.values() for card in cards if len(card) > 1]
    return {call_id: card[0][0] for card in batches for call_id, _ in card}
