"""Moving a call: each move brings its audit row, its messages and its wake-up into one transaction."""

from typing import Any

from sayso.approvals import display, states
from sayso.approvals.policy import Rule
from sayso.domain.records import OPEN, Call, CallState, Message, Place, Run, Terms
from sayso.store import calls, lanes, outbox, runs
from sayso.store.db import Tx


def record(tx: Tx, run: Run, call: Call, event: str, actor: str | None = None, **values: Any) -> None:
    tx.audit(
        event,
        actor=actor,
        requester=call.requester,
        tool=call.tool,
        run_id=run.id,
        call_id=call.id,
        private=run.private,
        values={"revision": call.revision, **{k: v for k, v in values.items() if v is not None}},
    )


def record_terms(tx: Tx, run: Run, call: Call, event: str, actor: str | None = None) -> None:
    terms = call.shown
    record(
        tx,
        run,
        call,
        event,
        actor,
        arguments=terms.arguments,
        changes=terms.changes or None,
        risk=terms.risk,
        approvers=terms.approvers,
        quorum=terms.quorum or None,
    )


def update(tx: Tx, run: Run, call: Call, **changes: Any) -> None:
    state = changes.get("state")
    if state and state not in states.MOVES.get(call.state, ()):
        raise calls.Moved
    calls.save(tx, call, changed_at=tx.now, **changes)
    if has_card(call):
        outbox.redraw(tx, call.id, is_passing=call.state in OPEN and states.is_ready(call))
    lanes.wake(tx, run.lane)


def move(tx: Tx, run: Run, call: Call, state: CallState, actor: str | None = None, **changes: Any) -> None:
    if actor:
        changes["decided_by"] = actor
    update(tx, run, call, state=state, **changes)
    # What a read found is in the transcript, which retention can erase; the record says that it ran.
    result = changes.get("result") if call.is_change or state != "done" else None
    record(tx, run, call, state, actor, result=result)


def has_card(call: Call) -> bool:
    # Every call that is put before a person gets a deadline, and no other does.
    return call.expires_at is not None


def deadlines(now: float, rule: Rule, terms: Terms) -> dict[str, Any]:
    return {
        "expires_at": now + rule.expires,
        "remind_at": rule.remind and now + rule.remind,
        "escalate_at": now + rule.escalate.after if rule.escalate and terms.quorum else None,
    }


def vote(tx: Tx, run: Run, call: Call, voter: str) -> None:
    changes: dict[str, Any] = {"votes": {**call.votes, voter: tx.now}}
    if voter == call.requester:
        changes["confirmed"] = True
    elif voter in run.outside and call.confirm is None:
        # The voter wrote some of what the model read, so they could be approving their own words.
        changes["confirm"] = "voter"
    update(tx, run, call, **changes)
    record(tx, run, call, "voted", voter)
    if "confirm" in changes and not call.confirmed:
        ask_to_confirm(tx, run, call)


def approve_if_ready(tx: Tx, run: Run, call: Call) -> None:
    if states.is_ready(call):
        move(tx, run, call, "approved")


def expire(tx: Tx, run: Run, call: Call) -> None:
    move(tx, run, call, "expired")
    tell(tx, run, call, [call.requester], f"your request “{call.shown.title}” expired. Nothing was run.")


def revise(tx: Tx, run: Run, call: Call, terms: Terms, places: list[Place], **changes: Any) -> None:
    """Make a new revision, which nobody has approved."""
    # Pages before a card cannot be rewritten in step with it, so such a card is posted afresh.
    if has_card(call) and max(len(display.pages(call.shown)), len(display.pages(terms))) > 1:
        for card in _cards(tx, call):
            retire(tx, card.id, "This request has changed. Its new card is below.")
    fresh = {"votes": {}, "confirmed": False, "attempts": 0, "retry_at": None}
    update(tx, run, call, state="pending", revision=call.revision + 1, terms=terms, **fresh, **changes)
    post_cards(tx, run, call, places)


def make_private(tx: Tx, run: Run, its_calls: list[Call]) -> None:
    """Move a run to DMs, with those of its cards that are still open."""
    runs.save(tx, run, private=True, sensitive=True)
    for call in its_calls:
        if call.state in OPEN and has_card(call):
            for card in _cards(tx, call):
                if not card.is_dm:
                    retire(tx, card.id, outbox.POINTER)
            post_cards(tx, run, call, [run.reply_place, *(Place(voter, True) for voter in call.shown.voters)])


def retire(tx: Tx, message_id: int, text: str) -> None:
    """Turn a card into one plain line."""
    card = outbox.get(tx, message_id)
    outbox.save(tx, card, kind="pointer", body=text, state="sending" if card.state == "sending" else "queued")
    lanes.wake(tx, lanes.OUTBOX + card.address)


def post_cards(tx: Tx, run: Run, call: Call, places: list[Place]) -> None:
    """Put the card in each place that lacks one."""
    taken = _card_addresses(tx, call)
    *parts, _ = display.pages(call.shown)
    for place in {place.address: place for place in reversed(places)}.values():
        if place.address not in taken:
            for number in range(len(parts)):
                outbox.queue(tx, "part", place, f"{call.revision}:{number}", run_id=run.id, call_id=call.id)
            outbox.queue(tx, "card", place, run_id=run.id, call_id=call.id)


def ask_to_confirm(tx: Tx, run: Run, call: Call) -> None:
    tell(tx, run, call, [call.requester], f"please check “{call.shown.title}” and confirm it on its card.")


def tell(tx: Tx, run: Run, call: Call, people: list[str], text: str) -> None:
    """Mention each person beside their copy of the card, since a redrawn card notifies nobody."""
    by_dm = _card_addresses(tx, call)
    groups: dict[Place, list[str]] = {}
    for person in people:
        in_thread = not run.reply_place.is_dm and person not in by_dm
        place = run.reply_place if in_thread or person == call.requester else Place(person, True)
        groups.setdefault(place, []).append(f"<@{person}>")
    for place, mentions in groups.items():
        outbox.queue(
            tx, "notice", place, f"{' '.join(mentions[:50])}, {text}", run_id=run.id, call_id=call.id
        )


def _card_addresses(tx: Tx, call: Call) -> set[str]:
    return {card.address for card in _cards(tx, call)}


def _cards(tx: Tx, call: Call) -> list[Message]:
    """The copies of a call's card that are posted, or will be."""
    messages = outbox.of_call(tx, call.id)
    return [message for message in messages if message.kind == "card" and message.state != "failed"]
