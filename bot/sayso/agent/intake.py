"""Accepting a message: one run for it, however often it arrives."""

from sayso.config import Settings
from sayso.domain import limits
from sayso.domain.records import Run
from sayso.store import lanes, outbox, runs
from sayso.store.db import Tx


def accept(tx: Tx, run: Run, settings: Settings) -> bool:
    """Store the run and wake its thread. False if it was known already, or is refused."""
    if runs.id_at(tx, run.channel, run.ts) is not None:
        return False
    why = _over_a_limit(tx, run, settings)
    run.text = run.text[: limits.REQUEST_CHARACTERS]
    runs.add(tx, run)
    # Private, because nobody knows yet whether it is.
    values = {"channel": run.channel, "ts": run.ts, "text": run.text}
    tx.audit("asked", actor=run.user_id, requester=run.user_id, run_id=run.id, private=True, values=values)
    if why:
        refuse(tx, run, why)
    else:
        lanes.wake(tx, run.lane)
    return why is None


def refuse(tx: Tx, run: Run, why: str) -> None:
    runs.save(tx, run, state="refused", finished_at=tx.now)
    tx.audit("refused", actor=run.user_id, requester=run.user_id, run_id=run.id, values={"reason": why})
    outbox.note_to_asker(tx, run, why)


def _over_a_limit(tx: Tx, run: Run, settings: Settings) -> str | None:
    if len(run.text) > limits.REQUEST_CHARACTERS:
        return (
            f"Sorry, that message has {len(run.text):,} characters, and I can take "
            f"{limits.REQUEST_CHARACTERS:,}. Please send a shorter one."
        )
    if runs.count_since(tx, run.user_id, tx.now - 3600) >= settings.sayso_requests_per_hour:
        return (
            f"Sorry, you have reached the limit of {settings.sayso_requests_per_hour} requests an hour. "
            "Please try again a little later."
        )
    if settings.sayso_daily_tokens and runs.spent_today(tx) >= settings.sayso_daily_tokens:
        return "Sorry, today's budget for the language model is used up. It renews at midnight UTC."
    return None
