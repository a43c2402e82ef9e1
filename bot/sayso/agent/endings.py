"""How a run ends: with the model's answer, or with a plain error."""

from sayso import markdown, metrics
from sayso.agent import phrases
from sayso.approvals import moves
from sayso.domain.records import OPEN, CallState, Run
from sayso.logs import log
from sayso.store import calls, outbox, runs
from sayso.store.db import Tx


def answer(tx: Tx, run: Run, text: str) -> None:
    _end(tx, run, "answered", text)
    tx.audit("answered", requester=run.user_id, run_id=run.id)


def give_up(tx: Tx, run: Run, cause: str, detail: str) -> None:
    """`cause` names a phrase. What became of the run's changes is said first."""
    outcomes = phrases.outcomes(calls.of_run(tx, run.id), run.text)
    _end(tx, run, "failed", f"{outcomes}\n\n{phrases.phrase(cause, run.text)}".strip())
    tx.audit("unanswered", requester=run.user_id, run_id=run.id, values={"cause": cause, "detail": detail})


def abandon(run_id: int, error: Exception, tx: Tx) -> None:
    """After a fault of our own: leave no call open, and tell the asker."""
    run = runs.get(tx, run_id)
    for call in calls.of_run(tx, run_id):
        if call.state in OPEN:
            entered: CallState = "unknown" if call.is_change else "failed"
            state = entered if call.state == "started" else "refused"
            moves.move(tx, run, call, state, result="Sayso hit an unexpected error.")
    give_up(tx, run, "fault", type(error).__name__)


def _end(tx: Tx, run: Run, state: str, text: str) -> None:
    runs.save(tx, run, state=state, finished_at=tx.now)
    outbox.point_to_dm(tx, run)
    for piece in markdown.messages(text):
        outbox.queue(tx, "answer", run.reply_place, piece, run_id=run.id)
    metrics.runs.labels(state).inc()
    log.info("Run %s", state, extra={"run": run.id})
