"""What a client or a pack can do: ask, look, claim, report and withdraw. It never gets a second grant."""

import hashlib
import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, insert, select

from sayso.approvals import admission, transitions
from sayso.approvals.admission import Admission, Assessed, Refused
from sayso.approvals.execution import Executor
from sayso.approvals.jobs import Update
from sayso.approvals.members import Members
from sayso.approvals.permissions import Permissions
from sayso.domain import limits, moves, rules
from sayso.domain.errors import Refusal
from sayso.domain.kinds import Asker, Client, asker_of
from sayso.domain.moves import Outcome
from sayso.domain.people import Profile, Subject, User
from sayso.domain.phrase import Phrase
from sayso.domain.records import OPEN, Call, Origin
from sayso.store import calls, lanes, origins, runs, tables
from sayso.store.db import Database, Tx
from sayso.toolkit.action import ACTION

_keys = tables.request_keys.c


class Conflict(Exception):
    """The request is not in a state for this."""

    def __init__(self, call: Call) -> None:
        self.call = call


@dataclass(frozen=True)
class Submission:
    key: str
    action: str
    arguments: dict[str, Any]
    on_behalf_of: str | None
    includes: dict[str, list[Subject]] | None = None
    about: Subject | None = None

    @property
    def digest(self) -> str:
        return _sha256(json.dumps([self.action, self.arguments, self.on_behalf_of], sort_keys=True))


class Clients:
    """Each method raises `Refusal` or `Conflict` if it cannot comply."""

    def __init__(
        self,
        db: Database,
        members: Members,
        permissions: Permissions,
        admission: Admission,
        executor: Executor,
    ) -> None:
        self._db = db
        self._members = members
        self._permissions = permissions
        self._admission = admission
        self._executor = executor

    async def submit(self, client: Asker, asked: Submission) -> Call:
        """A refusal is on record, but does not use up the key, so that the client can try again."""
        return await self._submit(client, asked, lambda tx, call: None)

    async def ask_what_happened(
        self, client: Asker, asked: Submission, why: Phrase, keep: Callable[[Tx, str], None]
    ) -> None:
        """Give the approvers a card of unknown outcome. `keep` gets its id, in the same transaction."""

        def doubt(tx: Tx, call: Call) -> None:
            transitions.apply(tx, origins.get(tx, call.origin_id), call, moves.MarkUnknown(why))
            keep(tx, call.id)

        await self._submit(client, asked, doubt)

    async def approvers_of(self, tool: str) -> list[Profile] | None:
        """Who approves that tool. None if it needs no approval, and nobody if that goes by its subject."""
        rule = self._permissions.rule_of(tool)
        if rule and (rule.risk == "low" or rule.approvers == "requester"):
            return None
        return await self._members.of(rule.approvers) if rule else []

    def goes_by_subject(self, tool: str) -> bool:
        """Whether its changes to two people can have different approvers."""
        rule = self._permissions.rule_of(tool)
        return rule is not None and "manager" in rule.deciders

    async def withdraw_others(self, client: Asker, action: str, kept: Call | None) -> None:
        for call in await self._db.read(calls.unsettled, client.id):
            if call.tool == ACTION + action and not call.claim and not (kept and kept.id == call.id):
                await self.withdraw(client, call.id)

    async def _submit(self, client: Asker, asked: Submission, then: Callable[[Tx, Call], None]) -> Call:
        if earlier := await self._db.peek(_earlier, client, asked):
            return earlier
        call_id, tool = f"call_{secrets.token_hex(10)}", ACTION + asked.action
        is_private = self._permissions.is_private(tool)
        origin = Origin(
            kind="program",
            lane=lanes.PROGRAM + call_id,
            requester=client.id,
            channel=self._permissions.channel_of(tool),
            ts=call_id,
            on_behalf_of=asked.on_behalf_of,
            by_dm=is_private,
            holds_private_data=is_private,
            created_at=self._db.clock.now(),
        )
        user = User(client.id, client.name)
        proposal = await self._admission.assess(
            origin, user, frozenset(), call_id, tool, asked.arguments, asked.includes, asked.about
        )
        stored = await self._db.write(_store, origin, asked, proposal, then)
        if isinstance(stored, Phrase):
            raise Refusal(stored)
        return stored

    async def get(self, client: Asker, call_id: str) -> Call:
        return await self._db.peek(_own, client, call_id)

    async def claim(self, client: Asker, call_id: str, claim_id: str) -> Call:
        call = await self.get(client, call_id)
        if call.state == "approved":
            origin = await self._db.peek(origins.get, call.origin_id)
            found = await self._executor.objection_to(origin, call)
            if found and isinstance(found.move, moves.Postpone):
                raise Refusal(Phrase("refused.lookup_failed", cause="Slack did not say who the voters are"))
            rule = self._permissions.rule_of(call.tool)
            grant = Update(call, moves.Claim(_sha256(claim_id), rule.timeout if rule else 0))
            call = await self._db.write(_settle_claim, client, found or grant)
        if call.state != "started" or call.claim != _sha256(claim_id):
            raise Conflict(call)
        return call

    async def report(self, client: Asker, call_id: str, claim_id: str, outcome: Outcome) -> Call:
        def report(tx: Tx) -> Call:
            call = _own(tx, client, call_id)
            if call.claim != _sha256(claim_id) or call.stored_snapshot is None:
                raise Conflict(call)
            if call.state in ("started", "unknown") or call.decided_by:
                move = moves.Correct(outcome) if call.decided_by else moves.Settle(outcome)
                return transitions.apply(tx, origins.get(tx, call.origin_id), call, move)
            if call.state != outcome.state:
                raise Conflict(call)
            return call

        return await self._db.write(report)

    async def withdraw(self, client: Asker, call_id: str) -> Call:
        def withdraw(tx: Tx) -> Call:
            call = _own(tx, client, call_id)
            if call.claim:
                raise Conflict(call)
            if call.state not in OPEN:
                return call
            return transitions.apply(tx, origins.get(tx, call.origin_id), call, moves.Withdraw())

        return await self._db.write(withdraw)


def _own(tx: Tx, client: Asker, call_id: str) -> Call:
    call = calls.get(tx, call_id)
    if call is None or call.requester != client.id:
        raise Refusal(Phrase("api.not_found"))
    return call


def _earlier(tx: Tx, client: Asker, asked: Submission) -> Call | None:
    row = tx.conn.execute(
        select(tables.request_keys).where(_keys.client == client.name, _keys.key == asked.key)
    ).first()
    if row and row.digest != asked.digest:
        raise Refusal(Phrase("api.key_reused"))
    return calls.get(tx, row.call_id) if row else None


def _store(
    tx: Tx, origin: Origin, asked: Submission, proposal: Assessed | Refused, then: Callable[[Tx, Call], None]
) -> Call | Phrase:
    client = asker_of(origin.requester)
    # Another process may have taken the same request meanwhile.
    if earlier := _earlier(tx, client, asked):
        return earlier
    is_open = (tables.calls.c.requester == origin.requester) & tables.calls.c.state.in_(OPEN)
    if isinstance(proposal, Refused):
        why = proposal.reason
    elif (
        isinstance(client, Client)
        and tx.conn.execute(select(func.count()).where(is_open)).scalar_one()
        >= limits.OPEN_REQUESTS_PER_CLIENT
    ):
        why = Phrase("api.open_limit", limit=limits.OPEN_REQUESTS_PER_CLIENT)
    elif (
        isinstance(client, Client)
        and runs.count_since(tx, origin.requester, tx.now - 60) >= limits.NEW_REQUESTS_PER_CLIENT_MINUTE
    ):
        why = Phrase("api.rate_limit", limit=limits.NEW_REQUESTS_PER_CLIENT_MINUTE)
    else:
        origin = origins.add(tx, origin)
        lanes.wake(tx, origin.lane)
        (call,) = admission.submit(tx, origin, 0, [proposal])
        key = {"client": client.name, "key": asked.key, "digest": asked.digest, "call_id": call.id}
        tx.conn.execute(insert(tables.request_keys), key)
        then(tx, call)
        return call
    who = {"actor": origin.requester, "requester": origin.requester}
    tx.audit("refused", **who, tool=proposal.tool, private=origin.by_dm, values={"reason": why})
    return why


def _settle_claim(tx: Tx, client: Asker, update: Update) -> Call:
    """The call as it then stands. Of claims that race, the first to write wins, and the rest find that."""
    call = _own(tx, client, update.call.id)
    if (call.state, call.revision) == ("approved", update.call.revision):
        move = moves.Expire() if rules.is_overdue(call, tx.now) else update.move
        return transitions.apply(tx, origins.get(tx, call.origin_id), call, move, update.places)
    return call


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
