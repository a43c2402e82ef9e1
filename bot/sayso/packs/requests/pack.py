"""What a person can learn about, and do to, their own requests by asking in words. Words never approve."""

import re
from collections.abc import Collection, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from sayso.approvals import display, notifications, transitions
from sayso.approvals.service import Approvals
from sayso.domain import moves, rules
from sayso.domain.errors import ToolError
from sayso.domain.kinds import is_someone
from sayso.domain.people import ME, User, local_time
from sayso.domain.phrase import Phrase, series, titled
from sayso.domain.records import OPEN, Call, Message, Origin, Place
from sayso.domain.result import Facts, Note, Part, Result
from sayso.domain.things import Thing
from sayso.packs.requests import kinds, taking_back
from sayso.packs.requests.delegating import Delegating
from sayso.packs.requests.report import Report
from sayso.store import calls, origins, outbox, runs
from sayso.store.db import Tx
from sayso.toolkit.base import Tool
from sayso.toolkit.context import Context
from sayso.toolkit.pack import Pack, Served, Worker

_SHOWN = 8
_PAST = 4
_INBOX = 200
_BROUGHT = 3
_VALUES = 220
_FACTS = 6
_WORD = re.compile(r"\d+[月日号]?|[^\W\d_]+")
_OF_MANY = re.compile(r"\b(?:all|reports?|approvals|requests|export|totals?)\b|报表|所有|导出", re.IGNORECASE)
_FILLERS = {"my", "the", "request", "of", "on", "for", "in", "from", "to", "st", "nd", "rd", "th"}
_MONTHS = {f"{date(2000, month, 1):%B}".lower() for month in range(1, 13)}


@dataclass(frozen=True)
class _Request:
    call: Call
    cards: list[Message]
    is_from_form: bool


@dataclass(frozen=True)
class _Open:
    origin: Origin
    call: Call
    name: Phrase


class RequestsPack(Pack):
    name = "requests"
    section = kinds.Kinds

    def __init__(self, core: Approvals, policy: kinds.Kinds) -> None:
        super().__init__(core, policy)
        self._taking_back = taking_back.TakingBack(core, policy.root)

    @classmethod
    def declared(cls, policy: kinds.Kinds) -> list[tuple[Tool, Any]]:
        return [kinds.declared(name, section) for name, section in policy.root.items()]

    @classmethod
    def faults(cls, policy: kinds.Kinds, roles: Collection[str]) -> Iterable[str]:
        return (
            fault for name, section in policy.root.items() for fault in kinds.faults(name, section, roles)
        )

    def for_tools(self, served: Served) -> "Requests":
        return Requests(self.core, served, self.policy.root)

    async def find(self, text: str, user: User, now: datetime, ordinary: Container[str]) -> list[Thing]:
        """A kind, where many requests are spoken of. Elsewhere its name is a wish for one."""
        return [
            Thing("request kind", name, *match.span())
            for name, section in (self.policy.root.items() if _OF_MANY.search(text) else ())
            for words in {name.replace("_", " "), section.title.lower()} - {""}
            for match in re.finditer(rf"(?<![a-z]){re.escape(words)}s?(?![a-z])", text, re.IGNORECASE)
        ]

    def lanes(self) -> dict[str, Worker]:
        return {taking_back.LANE: self._taking_back.work} if self._taking_back.fields else {}

    def keeps(self, tx: Tx) -> list[int]:
        return [call.origin_id for call, _ in self._taking_back.owed(tx)]


class Requests:
    """The asker's own. Tools find it at `ctx.packs["requests"]`. It raises `ToolError` to refuse."""

    def __init__(self, core: Approvals, served: Served, declared: dict[str, kinds.KindSection]) -> None:
        self._core, self._kinds = core, declared
        self._db = core.db
        self._audiences = core.audiences
        self._workspace = core.workspace
        self._served = served
        self._origin = served.origin
        self._user = served.user
        self.delegation = Delegating(core, served)

    async def listed(self, to_decide: str | None) -> Result:
        """Their own and their inbox. The cards of the people in `to_decide` come to the end of their DM."""
        user = self._user
        own, inbox = await self._db.read(_requests, user, await self._audiences.addresses(user))
        own = [request for request in own if await self._audiences.may_see(user.id, request.call)]
        inbox = [request for request in inbox if await self._audiences.may_see(user.id, request.call)]
        shown = [request.call for request in (*own, *inbox)]
        ids = (id_ for c in shown for id_ in (c.requester, *_deciders(c), *rules.awaited_voters(c)[:3]))
        people = await self._workspace.profiles(list(filter(is_someone, ids)))
        names = {call.requester: call.asker.name for call in shown} | {p.id: p.name for p in people}
        wanted = [request.call for request in inbox if _is_of(request.call, to_decide, names)][:_BROUGHT]
        await self._db.write(_bring, self._origin.id, wanted, shown)
        inbox.sort(key=lambda request: request.call not in wanted)

        is_final = await self._is_final()

        def facts(request: _Request) -> Facts:
            call = request.call
            readable = (c for c in request.cards if c.ts and (c.address == user.id or not c.is_dm))
            card = min(readable, key=lambda card: card.address != user.id, default=None)
            is_linked = (call.state in OPEN or request.is_from_form) and call not in wanted
            link = self._workspace.link(card) if card and is_linked else None
            told = {} if request.is_from_form and not is_final else display.facts(call.snapshot)
            values = dict(list(told.items())[:_FACTS]) | {"Reason": call.reason}
            return Facts(_standing(call, user, names), values, titled(call.snapshot.title), link)

        theirs: list[Part] = [*map(facts, own)] or [Phrase("requests.no_own")]
        if not inbox:
            return Result(*theirs, Note(Phrase("requests.no_inbox")))
        more = Note(Phrase("requests.more", count=len(inbox) - _SHOWN)) if len(inbox) > _SHOWN else None
        waiting = [
            Phrase("requests.inbox"),
            *map(facts, inbox[:_SHOWN]),
            more,
            Note(Phrase("requests.click")),
        ]
        return Result(*waiting, *theirs) if wanted or not own else Result(*theirs, *waiting)

    async def report(self, ctx: Context, first: date | None, last: date | None, kind: str | None) -> Result:
        report = Report(self._core, self._kinds, ctx)
        result, quoted = await report.make(first, last, kind, is_for_a_model=not await self._is_final())
        await self._db.write(_bring, self._origin.id, [], quoted)
        return result

    async def _is_final(self) -> bool:
        """A final step's result is read by no model."""
        steps = await self._db.read(lambda tx: runs.transcript(tx, runs.get(tx, self._origin.id)))
        return bool(steps and steps[-1].get("is_final"))

    async def name_of(self, person: str) -> str:
        """Someone in the roster, or failing that, a Slack account."""
        try:
            return (await self._core.packs.people.subject(person, self._user, self._served.now, None)).name
        except ToolError:
            mention = re.search(r"<@(\w+)>", person)
            key = self._user.id if person.lower() in ME else mention and mention[1]
            if not (profile := key and await self._workspace.profile(key)):
                raise
            return profile.name

    async def name(self, words: str | None) -> Phrase:
        """The request that `withdraw` would end, as far as it may be named where this was asked."""
        sure, _ = await self._db.read(_meant, self._origin, words, await self._hidden())
        return sure.name if sure else Phrase("one of your requests, which you will be asked to choose")

    async def withdraw(self, words: str | None, shown_as: object) -> None:
        """Only a sure match is withdrawn. Otherwise the asker gets the cards, each with its button."""
        if self._served.grant is None:
            raise ToolError(Phrase("A read or a preview cannot withdraw a request."))
        hidden = await self._hidden()

        def withdraw(tx: Tx) -> Phrase | None:
            sure, choices = _meant(tx, self._origin, words, hidden)
            if sure is None:
                for each in choices:
                    _to_the_end_of_dm(tx, self._origin, each.call)
                return Phrase(
                    "I am not sure which request you mean, so none was withdrawn. "
                    "Each is in your DM with its Withdraw button: {choices}.",
                    choices=series(each.name for each in choices),
                )
            if str(sure.name) != shown_as:
                return Phrase("Your requests changed just now, so none was withdrawn. Please ask again.")
            transitions.apply(tx, sure.origin, sure.call, moves.Withdraw())
            return None

        if why_not := await self._db.write(withdraw):
            raise ToolError(why_not)

    async def _hidden(self) -> set[str]:
        """The ids of their own requests whose values they have lost the right to see."""
        own = await self._db.read(calls.unsettled, self._user.id)
        return {call.id for call in own if not await self._audiences.may_see(self._user.id, call)}


def _requests(tx: Tx, user: User, addresses: list[str]) -> tuple[list[_Request], list[_Request]]:
    own = [call for call in calls.unsettled(tx, user.id) if call.has_card][-_SHOWN:]
    addressed = calls.addressed_to(tx, addresses, _INBOX)
    inbox = [call for call in addressed if rules.waits_for(user, call) and call.requester != user.id]
    own += calls.lately_settled(tx, user.id, _PAST)
    return [_request(tx, call) for call in own], [_request(tx, call) for call in inbox]


def _request(tx: Tx, call: Call) -> _Request:
    return _Request(call, notifications.cards(tx, call), _is_from_form(tx, call))


def _is_from_form(tx: Tx, call: Call) -> bool:
    """A model may read what these tools say, so a form's values stay on its card."""
    return runs.get(tx, call.origin_id).is_form


def _is_of(call: Call, named: str | None, names: dict[str, str]) -> bool:
    people = [
        call.requester,
        names[call.requester],
        *(subject.name for subject in call.snapshot.concerned[:1]),
    ]
    return bool(named) and (named == "all" or bool(_words(named or "") & _words(" ".join(people))))


def _bring(tx: Tx, origin_id: int, wanted: list[Call], shown: list[Call]) -> None:
    origin = origins.get(tx, origin_id)
    # Other people's values and reasons are about to reach the model.
    authors = {id_ for c in shown for id_ in (c.requester, c.edited_by, c.reason and c.decided_by) if id_}
    authors.update(f"tool:{call.tool}" for call in shown if call.snapshot.external and call.reason)
    authors = authors.union(origin.outside_authors) - {origin.requester}
    origins.save(tx, origin, replace(origin, outside_authors=sorted(authors)))
    for call in wanted:
        if (current := calls.get(tx, call.id)) and current.state == call.state:
            _to_the_end_of_dm(tx, origin, current)


def _to_the_end_of_dm(tx: Tx, asking: Origin, call: Call) -> None:
    for card in notifications.cards(tx, call):
        if card.address == asking.requester and card.ts and card.created_at <= asking.created_at:
            outbox.retire(tx, card, Phrase("pointer.moved"))
    notifications.post_cards(tx, origins.get(tx, call.origin_id), call, [Place(asking.requester, True)])


def _deciders(call: Call) -> list[str]:
    return [call.decided_by] if call.decided_by else list(call.votes)[:3] if call.state == "done" else []


def _standing(call: Call, reader: User, names: dict[str, str]) -> Phrase:
    icon = display.ICONS[call.state]
    if call.requester != reader.id:
        return Phrase("requests.from", icon=icon, name=names[call.requester])
    if call.state == "pending":
        voters = [names.get(voter, voter) for voter in rules.awaited_voters(call)[:3]]
        if voters and call.snapshot.is_task:
            return Phrase("requests.with", icon=icon, state=display.state(call), names=voters)
        return Phrase("requests.waits_for" if voters else "requests.waits_for_you", icon=icon, names=voters)
    deciders = [names.get(who, who) for who in _deciders(call)]
    state = (
        Phrase("requests.approved_and_done") if call.state == "done" and call.votes else display.state(call)
    )
    day = local_time(reader, call.changed_at).date()
    return Phrase(
        "requests.ended_by" if deciders else "requests.ended", icon=icon, state=state, day=day, names=deciders
    )


def _meant(tx: Tx, asking: Origin, words: str | None, hidden: set[str]) -> tuple[_Open | None, list[_Open]]:
    """The one request that is surely meant, if any, and those that might be."""
    found = []
    for call in calls.unsettled(tx, asking.requester):
        if call.state in moves.Withdraw.starts_from and call.has_card and call.tool != "withdraw_request":
            origin = origins.get(tx, call.origin_id)
            # Without the preview, which may hold what the requester did not know, or may no longer know.
            values = display.in_brief(replace(call.snapshot, changes=[], remarks=[]), _VALUES)
            name = Phrase("{name} ({facts})", name=titled(call.snapshot.title), facts=values)
            name = titled(call.snapshot.title) if _is_from_form(tx, call) else name
            is_named = rules.may_be_named(origin, asking) and call.id not in hidden
            found.append(_Open(origin, call, name if is_named else Phrase("a private request")))
    if not found:
        raise ToolError(Phrase("You have no request that is waiting."))
    if wanted := _words(words or "") - _FILLERS:
        fitting = [each for each in found if _is_described(each.call, wanted)]
    else:
        fitting = [
            e for e in found if e.origin.lane == asking.lane or (asking.is_dm and e.origin.reply_place.is_dm)
        ]
    return fitting[0] if len(fitting) == 1 else None, fitting or found


def _words(text: str) -> set[str]:
    return {word.lstrip("0") for word in _WORD.findall(text.casefold())}


def _is_described(call: Call, wanted: set[str]) -> bool:
    """By whole words of what was asked for. A day and a month must be those of one date."""
    shown = call.snapshot
    known = _words(f"{shown.title} {shown.subject.name if shown.subject else ''}")
    months: dict[int, set[str]] = {}
    for value in filter(None, shown.arguments.values()):
        with suppress(ValueError):
            day = date.fromisoformat(str(value))
            spelled = f"{day:%Y %B %b %A %a %d} {day.month}月 {day.day}日 {day.day}号"
            months.setdefault(day.month, set()).update(
                _words(spelled), _words(str(day)) if str(day.year) in wanted else ()
            )
            continue
        known |= _words(str(value))
    # "May" in a name or a text does not make it the request for May.
    known -= _MONTHS if months else set()
    return any(wanted <= known | dated for dated in months.values() or [set()])
