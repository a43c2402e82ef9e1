"""Taking in the calls of one model step."""

import json
from dataclasses import dataclass, field
from typing import Any

from sayso.approvals import moves, states
from sayso.approvals.entry import cut
from sayso.approvals.gate import Gate, Refusal
from sayso.approvals.policy import Rule
from sayso.domain import limits
from sayso.domain.errors import ToolError
from sayso.domain.records import Call, Place, Run, Terms
from sayso.domain.workspace import LookupFailed
from sayso.store import calls, outbox
from sayso.store.db import Tx
from sayso.toolkit.base import InvalidArguments, Tool
from sayso.toolkit.context import User


@dataclass
class Proposal:
    """A call that the model asked for, and what the gate made of it."""

    id: str
    tool: str
    position: int
    is_external: bool = False
    asked: dict[str, Any] | None = None
    terms: Terms | None = None
    rule: Rule | None = None
    places: list[Place] = field(default_factory=list)
    error: str = ""
    tell_requester: bool = False


async def propose(
    gate: Gate, run: Run, user: User, datasets: frozenset[str], proposal: Proposal, arguments: str
) -> Proposal:
    """Fill in the proposal's terms, or its error."""
    tool = None
    try:
        if proposal.position >= limits.CALLS_PER_STEP:
            raise ToolError(f"One step may hold {limits.CALLS_PER_STEP} calls. Ask for this one in the next.")
        given = _parse(arguments)
        tool = await gate.permitted(proposal.tool, user)
        if tool.needs and tool.needs not in datasets:
            raise ToolError(f"No {tool.needs} data has been imported, so {tool.name} cannot be used.")
        proposal.is_external = tool.external
        # The preview of an external tool may well call out too, so it waits for the confirmation.
        preview = not states.could_leak(run, tool.external)
        terms = await gate.assess(tool, given, user, proposal.id, preview=preview)
    except InvalidArguments as error:
        proposal.error = f"Invalid arguments. {error}. Correct them and call again."
    except (ToolError, Refusal) as error:
        proposal.error, proposal.tell_requester = str(error), isinstance(error, Refusal)
        proposal.asked = _canonical(tool, given) if tool else None
    except LookupFailed as error:
        proposal.error = f"A look-up failed ({error}), so nothing was run. Try again later."
        proposal.tell_requester = True
    else:
        proposal.terms, proposal.asked, proposal.rule = terms, terms.arguments, gate.policy.rule(tool)
        proposal.places = await gate.card_places(run, terms.voters)
    return proposal


def admit(tx: Tx, run: Run, proposals: list[Proposal], earlier: list[Call]) -> list[Call]:
    """Store a step's calls: reads as started, cards for what must wait, and the rest as refused."""
    admitted: list[Call] = []
    told: set[str] = set()
    for proposal in proposals:
        call = Call(
            id=proposal.id,
            run_id=run.id,
            step=run.steps,
            position=proposal.position,
            requester=run.user_id,
            tool=proposal.tool,
            state="refused",
            asked=proposal.asked,
            created_at=tx.now,
            changed_at=tx.now,
        )
        _judge(tx, run, call, proposal, [*earlier, *admitted])
        calls.add(tx, call)
        if call.state == "refused":
            event = "repeated" if call.repeat else "refused"
            reason = None if call.repeat else call.result
            moves.record(tx, run, call, event, run.user_id, arguments=call.asked, reason=reason)
            if proposal.tell_requester and not call.repeat and proposal.error not in told:
                told.add(proposal.error)
                outbox.note_to_asker(tx, run, proposal.error)
        else:
            moves.record_terms(tx, run, call, call.state, run.user_id)
        if call.state == "pending":
            moves.post_cards(tx, run, call, proposal.places)
        admitted.append(call)
    return admitted


def _judge(tx: Tx, run: Run, call: Call, proposal: Proposal, earlier: list[Call]) -> None:
    terms = proposal.terms
    confirm = states.why_confirm(run, terms) if terms else None
    is_plain_read = terms is not None and terms.risk == "read" and not confirm
    unsettled = [] if is_plain_read else calls.unsettled(tx, run.user_id)
    if twin := _twin(call, earlier, unsettled):
        # Only a status crosses from another run: its result may be for other eyes.
        call.repeat = True
        call.result = describe(twin) if twin.run_id == run.id and twin.step < call.step else _status(twin)
        return
    if terms is None or proposal.rule is None:
        call.result = cut(proposal.error)
        return
    waits = bool(terms.quorum or confirm)
    if waits and sum(other.state != "unknown" for other in unsettled) >= limits.OPEN_REQUESTS_PER_PERSON:
        proposal.tell_requester = True
        call.result = proposal.error = (
            f"You have {limits.OPEN_REQUESTS_PER_PERSON} open requests, which is the limit. "
            "Withdraw one in Sayso's Home tab, or wait for a decision."
        )
        return
    call.terms, call.approvers, call.confirm = terms, terms.approvers, confirm
    call.state = "pending" if waits else "started" if is_plain_read else "approved"
    if waits:
        vars(call).update(moves.deadlines(tx.now, proposal.rule, terms))


def _twin(call: Call, earlier: list[Call], unsettled: list[Call]) -> Call | None:
    if call.asked is None:
        return None
    changed_at = max((c.step for c in earlier if c.is_change and c.state in ("done", "unknown")), default=0)
    # A read or a refusal may come out differently once something has changed. A change never runs twice.
    binding = [
        c for c in earlier if not c.repeat and (c.is_change or c.confirm or changed_at < c.step < call.step)
    ]
    for other in (*binding, *unsettled):
        if other.tool == call.tool and call.asked in (other.asked, other.terms and other.terms.arguments):
            return other
    return None


def describe(call: Call) -> str:
    """How a settled call ended, as the model is told."""
    if call.repeat:
        return f"{call.result}\nYou already made this call. Do not make it again: answer now."
    reason = call.result or ""
    text = {
        "done": f"Done. {reason}".rstrip() if call.is_change else reason,
        "failed": f"Error: {reason}",
        "refused": f"Error: {reason}",
        "unknown": f"Outcome unknown: {reason} It may or may not have happened. Say so, and do not retry.",
        "rejected": f"Not done: an approver rejected it. Reason: {reason or 'none given'}",
        "expired": "Not done: the request expired before it was approved.",
        "withdrawn": "Not done: the requester withdrew it.",
    }[call.state]
    if call.edited_by:
        final = json.dumps(call.shown.arguments, ensure_ascii=False)
        return f"{text}\nA person edited the call first. Its final arguments, which stand: {final}"
    return text


def quoted_people(call: Call) -> set[str]:
    """Whose words `describe` passes on to the model."""
    rejecter = call.decided_by if call.state == "rejected" and call.result else None
    return {person for person in (rejecter, call.edited_by) if person and person != call.requester}


def _status(twin: Call) -> str:
    if twin.state == "unknown":
        return "Not asked again: the same request was run earlier, and its outcome is still unknown."
    return "Not asked again: the same request had already been made, and has its own card or result."


def _parse(arguments: str) -> dict[str, Any]:
    try:
        given = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        raise InvalidArguments({"": "They are not valid JSON"}) from None
    if not isinstance(given, dict):
        raise InvalidArguments({"": "They must be a JSON object"})
    return given


def _canonical(tool: Tool, given: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments of a refused call, as far as they can be had, so that a repeat of it is known."""
    try:
        shown = tool.validate(given).shown
        return shown if len(json.dumps(shown, allow_nan=False)) <= limits.ARGUMENT_CHARACTERS else None
    except Exception:
        return None
