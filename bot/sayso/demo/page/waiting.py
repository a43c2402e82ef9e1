"""Who has something to decide, and where its card is."""

from sayso.domain import rules
from sayso.domain.records import Call
from sayso.slack import cards
from sayso.store import calls
from sayso.store.db import Tx
from sayso.testing.slack import FakeSlack
from sayso.testing.slack.blocks import Json, find_buttons


def people(tx: Tx, slack: FakeSlack, place: str) -> list[Json]:
    """Only a call whose card has arrived counts. A copy in `place` is preferred to one elsewhere."""
    copies = [
        (message, {button.get("value") for _, button in find_buttons(message.blocks)})
        for message in sorted(slack.messages, key=lambda message: message.channel != place)
    ]
    ids = {value.partition(":")[0] for _, values in copies for value in values if value}
    found: dict[str, Json] = {}
    for call in sorted(filter(None, (calls.get(tx, id) for id in ids)), key=lambda call: -call.changed_at):
        holders = [message for message, values in copies if cards.reference(call) in values]
        for user in _awaited(call):
            if card := next((m for m in holders if user in slack.channels[m.channel].members), None):
                newest = {"id": user, "name": slack.users[user].name, "place": card.channel, "ts": card.ts}
                found.setdefault(user, newest | {"count": 0})["count"] += 1
    return sorted(found.values(), key=lambda person: person["id"])


def _awaited(call: Call) -> list[str]:
    if call.state == "unknown":
        return list(call.votes) or [call.requester]
    if call.state != "pending":
        return []
    return [call.requester] if call.needs_confirming else rules.awaited_voters(call)
