"""The report of requests: one row for each that its asker may see."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from textwrap import shorten

from sayso import wording
from sayso.approvals import display
from sayso.approvals.policy_file import suggest
from sayso.approvals.service import Approvals
from sayso.domain import rules
from sayso.domain.errors import ToolError
from sayso.domain.kinds import BY_REPLY, is_someone
from sayso.domain.people import local_time
from sayso.domain.phrase import Phrase, titled
from sayso.domain.records import Call, Passed
from sayso.domain.result import Facts, Note, Result, Table
from sayso.packs.requests.kinds import PREFIX, KindSection, label, money
from sayso.packs.requests.taking_back import task_of, values
from sayso.store import calls
from sayso.toolkit.action import ACTION
from sayso.toolkit.context import Context

_USUAL = timedelta(days=90)
_SHOWN = 10
_Row = dict[tuple[int, str], object]
"""By the group and the head of each column, so that no field's name can take another column's place."""


class Report:
    def __init__(self, core: Approvals, kinds: Mapping[str, KindSection], ctx: Context) -> None:
        self._core, self._ctx, self._user = core, ctx, ctx.user
        self._kinds = {PREFIX + name: section for name, section in kinds.items()}
        self._names: dict[str, str] = {}

    async def make(
        self, first: date | None, last: date | None, kind: str | None, *, is_for_a_model: bool
    ) -> tuple[Result, list[Call]]:
        """With the calls whose values it quotes. A model gets none, since they may come from forms."""
        last = last or max(self._ctx.now.date(), first or date.min)
        first = first or max(last, date.min + _USUAL) - _USUAL
        if last < first:
            raise ToolError(Phrase("report.backwards", start=first, end=last))
        zone = self._ctx.now.tzinfo
        period = datetime.combine(first, time.min, zone), datetime.combine(last, time.max, zone)
        watched = [tool for name in self._kinds if self._watches(name) for tool in _with_task(name)]
        found = await self._core.db.read(
            calls.of_period,
            (period[0].timestamp(), period[1].timestamp()),
            self._user.id,
            watched,
            list(self._kinds),
            self._tools(kind) if kind else None,
        )
        erased = sum(call.stored_snapshot is None for call in found)
        me = {self._user.name, await self._ctx.packs["requests"].name_of("me")}
        seen = [c for c in found if c.stored_snapshot and await self._may_see(c, watched, me)]
        gone = Note(Phrase("report.erased", count=erased)) if erased else None
        if not seen:
            return Result(Phrase("report.none", start=first, end=last), gone), []
        people = {who for call in seen for who in (call.requester, *_acted(call)) if is_someone(who)}
        self._names = {one.id: one.name for one in await self._core.workspace.profiles(sorted(people))}

        name, rows = f"requests-{first}-to-{last}.csv", list(map(self._row, seen))
        columns = sorted(dict.fromkeys(column for row in rows for column in row), key=lambda it: it[0])
        self._ctx.attach(name, [[head for _, head in columns], *([*map(row.get, columns)] for row in rows)])
        totals = self._totals(seen)
        heads = ["Request", "Field", "Approved or done", "All others"]
        if totals and is_for_a_model:
            self._ctx.attach(f"totals-{first}-to-{last}.csv", [heads, *totals])
        latest = seen[-_SHOWN:]
        shown = ["Request", "Asked by", "Asked on", "State", "Details"][: 4 if is_for_a_model else 5]
        result = Result(
            Facts(
                Phrase("report.period", start=first, end=last), lead=Phrase("report.count", count=len(seen))
            ),
            Table(shown, [self._brief(call)[: len(shown)] for call in latest]),
            Table(heads, totals, file="totals.csv") if totals and not is_for_a_model else None,
            Note(Phrase("report.in_file", name=name)),
            Note(Phrase("report.totals_in_file")) if totals and is_for_a_model else None,
            gone,
        )
        return result, [] if is_for_a_model else latest

    def _tools(self, kind: str) -> list[str]:
        wanted = kind.strip().casefold().replace(" ", "_")
        for name, section in self._kinds.items():
            known = (name, name.removeprefix(PREFIX), section.title.casefold().replace(" ", "_"))
            if wanted in known or wanted.removesuffix("s") in known:
                return _with_task(name)
        if others := [
            n for n in (wanted, PREFIX + wanted, ACTION + wanted) if self._core.permissions.find(n)
        ]:
            return others
        names = [name.removeprefix(PREFIX) for name in self._kinds]
        raise ToolError(Phrase("report.no_kind", kind=kind, hint=suggest(kind, names) if names else ""))

    def _watches(self, tool: str) -> bool:
        rule = self._core.permissions.rule_of(tool)
        roles = [*rule.deciders, rule.done_by] if rule else []
        return not self._user.roles.isdisjoint([*roles, self._kinds[tool].seen_by])

    async def _may_see(self, call: Call, watched: list[str], me: set[str]) -> bool:
        user, shown = self._user, call.snapshot
        if call.requester == user.id:
            return await self._core.audiences.may_see(user.id, call)
        if shown.fulfilment is BY_REPLY or any(rules.is_subject(user, one) for one in shown.concerned):
            return False
        if user.id not in _acted(call):
            fields = self._kinds[call.tool].fields if call.tool in self._kinds else {}
            told = values(call)
            named = {told.get(label(name)) for name, field in fields.items() if field.type == "person"}
            return call.tool in watched and not call.is_unsent and me.isdisjoint(named)
        rule = self._core.permissions.rule_of(call.tool)
        if call.tool in self._kinds or (rule and not rule.private):
            return True
        # A private tool's values go with the right that they decided by.
        for at, stage in enumerate(shown.passed):
            if user.id in stage.votes:
                then = replace(shown, passed=shown.passed[:at], needed_later=[])
                call = replace(call, stored_snapshot=then, escalated_to=stage.escalated_to)
        return await self._core.audiences.may_see(user.id, call)

    def _name(self, call: Call, who: str) -> str:
        stored = (call.snapshot.requester_name or call.asker.name) if who == call.requester else who
        return self._names.get(who, stored)

    def _when(self, at: float) -> str:
        return f"{local_time(self._user, at):%Y-%m-%d %H:%M}"

    def _brief(self, call: Call) -> list[object]:
        day = local_time(self._user, call.created_at).date()
        asker, details = self._name(call, call.requester), shorten(_details(call), 120, placeholder="…")
        return [titled(call.snapshot.title), asker, day, display.state(call), details]

    def _row(self, call: Call) -> _Row:
        shown, say = call.snapshot, wording.for_model()
        row: _Row = {
            (0, "Request"): shown.title,
            (0, "Asked by"): self._name(call, call.requester),
            (0, "Asked on"): self._when(call.created_at),
            (0, "State"): say.value(display.state(call)),
        }
        if call.tool in self._kinds:
            told = values(call)
            for field, amount, currency in self._amounts(call):
                del told[field]
                told[f"{field} ({currency})"] = f"{amount:.2f}"
            row |= {(1, head): text for head, text in told.items()}
        else:
            row[2, "Details"] = _details(call)
        for number, stage in enumerate(_stages(call), 1):
            givers = {
                who: f" for {self._name(call, giver)}" for who, giver in (stage.voted_for or {}).items()
            }
            if stage.votes:
                voters = (self._name(call, who) + givers.get(who, "") for who in stage.votes)
                row[2 + number, f"Step {number} approved by"] = "; ".join(voters)
                row[2 + number, f"Step {number} approved on"] = "; ".join(
                    map(self._when, stage.votes.values())
                )
        if call.decided_by:
            is_done = call.state == "done" and shown.is_task
            group, verb = (98, "Carried out") if is_done else (99, "Ended")
            row[group, f"{verb} by"] = self._name(call, call.decided_by)
            row[group, f"{verb} on"] = self._when(call.changed_at)
            row[100, "Note"] = call.result if is_done else say.value(call.reason)
        return row

    def _amounts(self, call: Call) -> list[tuple[str, Decimal, str]]:
        """In the currency that the card showed, which may no longer be the policy's."""
        fields = self._kinds[call.tool].fields if call.tool in self._kinds else {}
        told, given = values(call), call.snapshot.arguments
        return [
            (label(name), Decimal(str(given[name])), told[label(name)].partition(" ")[2])
            for name, field in fields.items()
            if field.type == "money" and isinstance(given.get(name), int | float) and label(name) in told
        ]

    def _totals(self, seen: list[Call]) -> list[list[str]]:
        sums: defaultdict[tuple[str, str, str], list[Decimal]] = defaultdict(lambda: [Decimal(), Decimal()])
        for call in seen:
            waits_to_be_done = call.state == "pending" and call.snapshot.is_task and not call.is_unsent
            is_approved = waits_to_be_done or call.state in ("approved", "started", "done")
            for field, amount, currency in self._amounts(call):
                sums[call.snapshot.title, field, currency][not is_approved] += amount
        return [
            [title, field, *(money(float(total), currency) for total in pair)]
            for (title, field, currency), pair in sorted(sums.items())
        ]


def _with_task(tool: str) -> list[str]:
    return [tool, ACTION + task_of(tool.removeprefix(PREFIX))]


def _stages(call: Call) -> list[Passed]:
    return [*call.snapshot.passed, Passed(call.votes, call.voted_for, None)]


def _acted(call: Call) -> set[str]:
    return {*call.snapshot.earlier_voters, *call.counted, *filter(None, [call.decided_by])}


def _details(call: Call) -> str:
    subject = call.snapshot.subject
    text = "; ".join(f"{line.label}: {line.text}" for line in display.lines(call.snapshot) if line.is_given)
    return text.replace(f"{subject.name} ({subject.id})", subject.name) if subject else text
