"""Holding back a scheduled sync's changes of pay, managers and exits, until their approvers agree."""

import hashlib
from contextlib import suppress

from sayso.approvals.clients import Clients, Conflict, Submission
from sayso.domain import rules
from sayso.domain.errors import Refusal
from sayso.domain.records import Call
from sayso.packs.hr import leavers
from sayso.packs.hr.importing import guarded
from sayso.packs.hr.importing.guarded import Guarded
from sayso.packs.hr.sync.planning import SyncPlan, exits
from sayso.packs.hr.sync.write_back import ASKER
from sayso.store import calls
from sayso.store.db import Database, Tx
from sayso.toolkit.action import ACTION

ACTIONS = {
    guarded.PAY: "Change pay, as the HR system has it",
    guarded.JOB: "Change managers or emails, as the HR system has them",
    guarded.EXIT: "Change last days, as the HR system has them",
}
_LINES_ON_A_CARD = 100
_REJECTIONS_KEPT = 500


class Holding:
    """One sync's requests. A card stays for as long as the HR system still says all that is on it."""

    def __init__(self, db: Database, clients: Clients, claim: str) -> None:
        self._db = db
        self._clients = clients
        self._claim = claim
        self.claimed: list[Call] = []
        self.is_stuck = False
        """Some could not even be asked for."""

    async def apply_to(self, made: SyncPlan) -> None:
        wanted, asked = {change.text for change in made.guarded}, set[str]()
        for call in await self._db.read(_requests):
            lines = _lines(call)
            if call.state != "rejected" and not lines <= wanted:
                with suppress(Conflict):
                    await self._clients.withdraw(ASKER, call.id)
                continue
            asked |= lines
            with suppress(Conflict, Refusal):
                if call.state == "approved":
                    self.claimed.append(await self._clients.claim(ASKER, call.id, self._claim))
        granted = set().union(*map(_lines, self.claimed))
        held: list[Guarded] = []
        for tool in ACTIONS:
            changes = [one for one in made.guarded if one.tool == tool and one.text not in granted]
            if changes and (approvers := await self._clients.approvers_of(tool)) is not None:
                held += changes
                new = [one for one in changes if one.text not in asked]
                # On a card with the rest, an approver's own change would bar them from all of it.
                own = [one for one in new if any(rules.is_subject(p, one.subject) for p in approvers)]
                rest = [one for one in new if one not in own]
                size = 1 if self._clients.goes_by_subject(tool) else _LINES_ON_A_CARD
                for card in [
                    *([one] for one in own),
                    *(rest[at : at + size] for at in range(0, len(rest), size)),
                ]:
                    await self._ask(tool, card)
        if made.guarded:
            guarded.hold_back(made.plans[0], held)
            guarded.put_in_force(made.plans[0], [one for one in made.guarded if one.text in granted])
        made.held = held

    async def _ask(self, tool: str, changes: list[Guarded]) -> None:
        text = "\n".join(change.text for change in changes)
        key = hashlib.sha256(f"{self._claim} {self._db.clock.now()} {text}".encode()).hexdigest()
        includes = {tool: guarded.subjects(changes)}
        try:
            await self._clients.submit(
                ASKER, Submission(key, ACTIONS[tool], {"changes": text}, None, includes)
            )
        except Refusal:
            self.is_stuck = True


def note_leavers(tx: Tx, made: SyncPlan, large: Call | None = None, *, is_asked: bool) -> None:
    """Until it `is_asked`, a card that waits may yet be withdrawn, so only the rejected ones count."""
    requests = [call for call in _requests(tx) if is_asked or call.state == "rejected"]
    by_line = {line: call.id for call in reversed(requests) for line in _lines(call)}
    asked = dict.fromkeys(made.last_days, large.id) if large else {}
    asked |= {id_: by_line[one.text] for id_, one in exits(made.guarded).items() if one.text in by_line}
    leavers.replace(tx, made.last_days, asked)


def waiting(tx: Tx) -> list[Call]:
    found = calls.unsettled(tx, ASKER.id)
    return [call for call in found if _is_ours(call) and call.state in ("pending", "approved")]


def _requests(tx: Tx) -> list[Call]:
    """Those that wait, and those that were rejected, which are not asked again."""
    ended = calls.lately_settled(tx, ASKER.id, _REJECTIONS_KEPT)
    return waiting(tx) + [call for call in ended if _is_ours(call) and call.state == "rejected"]


def _is_ours(call: Call) -> bool:
    return call.tool.removeprefix(ACTION) in ACTIONS.values()


def _lines(call: Call) -> set[str]:
    return set(call.snapshot.arguments["changes"].split("\n"))
