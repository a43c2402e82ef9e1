"""The gate: whether a call may be asked for, and on what terms."""

import asyncio
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import combinations
from typing import Any, Literal

from pydantic_core import to_json

from sayso.approvals import display
from sayso.approvals.audiences import Audiences
from sayso.approvals.invocation import Contexts, own_words
from sayso.approvals.members import Members
from sayso.approvals.permissions import Permissions
from sayso.approvals.policy import Rule
from sayso.domain import limits
from sayso.domain.errors import LookupFailed, PolicyRefusal, Refusal, ToolError
from sayso.domain.kinds import BY_REPLY, is_someone
from sayso.domain.people import ME, Subject, User
from sayso.domain.phrase import Phrase, encoded, series
from sayso.domain.records import Origin, Passed, Snapshot
from sayso.domain.workspace import Workspace
from sayso.logs import log_fault
from sayso.toolkit.base import Arguments, InvalidArguments, Tool, is_cancelling
from sayso.toolkit.context import Change, Context, Includes, Remark
from sayso.toolkit.pack import Packs
from sayso.toolkit.signature import in_order

# The ways in which a call can fail the checks.
REFUSALS = (InvalidArguments, ToolError, Refusal, LookupFailed)


def reason_for(error: Exception) -> Phrase:
    """`error` is one of `REFUSALS`."""
    match error:
        case Refusal():
            return error.reason
        case LookupFailed():
            return Phrase("refused.lookup_failed", cause=str(error))
        case InvalidArguments():
            faults = (
                Phrase("format.fact", label=n, value=why) if n else why for n, why in error.reasons.items()
            )
            return Phrase("refused.invalid", faults=own_words(error, series(faults)))
    return own_words(error)


class Gate:
    """Turns a tool and its raw arguments into the snapshot that people approve. It changes nothing."""

    def __init__(
        self,
        permissions: Permissions,
        members: Members,
        audiences: Audiences,
        contexts: Contexts,
        workspace: Workspace,
        packs: Packs,
    ) -> None:
        self._permissions = permissions
        self._members = members
        self._audiences = audiences
        self._contexts = contexts
        self._workspace = workspace
        self._packs = packs

    async def assess(
        self,
        origin: Origin,
        tool: Tool,
        raw_arguments: dict[str, Any],
        user: User,
        call_id: str,
        escalated_to: str | None = None,
        *,
        preview: bool = True,
        includes: dict[str, list[Subject]] | None = None,
        about: Subject | None = None,
        passed: Sequence[Passed] = (),
    ) -> Snapshot:
        """The call at the stage after those `passed`. Raises one of `REFUSALS`, and nothing else.

        `includes` and `about` are for an action, which has no preview and no subject of its own.
        """
        rule = self._permissions.rule(tool)
        try:
            async with asyncio.timeout(rule.timeout):
                ctx = self._contexts.make(origin, user, call_id, is_preview=True, kept_to=rule.kept_to)
                snapshot, arguments = await self._describe(tool, rule, raw_arguments, ctx)
                lines: list[Change] = []
                if snapshot.risk != "read" and preview:
                    snapshot = _with_preview(snapshot, lines := await tool.changes(ctx, arguments))
                elif snapshot.risk != "read":
                    snapshot = replace(snapshot, awaits_preview=tool.has_preview)
                if included := snapshot.includes or includes:
                    snapshot = await self._with_included(replace(snapshot, includes=included), tool, user)
                if email := origin.on_behalf_of:
                    word = ["On behalf of, by the client's word", email]
                    snapshot = replace(snapshot, subject=Subject(email, email, email, None), remarks=[word])
                snapshot = self._routed(replace(snapshot, subject=about or snapshot.subject), tool, passed)
                pages = display.pages(snapshot)
                if sum(map(display.size, pages)) > limits.CARD_CHARACTERS:
                    reason = Phrase("refused.card_too_large", title=tool.title, limit=limits.CARD_CHARACTERS)
                    raise PolicyRefusal(reason)
                if len(pages) > limits.CARD_MESSAGES:
                    reason = Phrase("refused.card_too_long", title=tool.title, limit=limits.CARD_MESSAGES)
                    raise PolicyRefusal(reason)
                if snapshot.has_next_stage:
                    snapshot = await self._with_later_stages(snapshot, tool.name, user.id)
                if snapshot.quorum:
                    snapshot = await self._audiences.addressed(snapshot, tool.name, user.id, escalated_to)
                if snapshot.seats < snapshot.quorum and (shared := self._among_subjects(snapshot, lines)):
                    shared = await self._audiences.addressed(shared, tool.name, user.id, escalated_to)
                    snapshot = shared if shared.seats >= shared.quorum else snapshot
                if snapshot.seats < snapshot.quorum:
                    raise PolicyRefusal(self._too_few(snapshot))
                return snapshot
        except REFUSALS:
            raise
        except (Exception, asyncio.CancelledError) as error:
            if is_cancelling():
                raise
            log_fault(f"The checks of {tool.name} failed", error)
            raise Refusal(Phrase("refused.checks_failed", title=tool.title)) from None

    async def _describe(
        self, tool: Tool, rule: Rule, raw: dict[str, Any], ctx: Context
    ) -> tuple[Snapshot, Arguments]:
        _check_size(raw)
        user, arguments, subject = ctx.user, tool.validate(raw), None
        if (
            tool.subject
            and rule.risk != "read"
            and (named := arguments.shown[tool.subject]) not in (None, "")
        ):
            subject = await self._subject(named, user, rule.kept_to)
            raw = {**raw, tool.subject: subject.id}
            arguments = tool.validate(raw)
        if tool.fulfilment is BY_REPLY:
            subject = await self._packs.people.alluded_to(
                " ".join(map(str, arguments.shown.values())), user, ctx.now
            )
        if rule.or_manager:
            await self._check_asker(tool, rule, user, subject)
        _check_size(arguments.shown)
        risk: Literal["read", "low", "high"]
        risk = (
            rule.risk
            if rule.risk != "varies"
            else "low"
            if await tool.is_low_risk(ctx, arguments)
            else "high"
        )
        snapshot = Snapshot(
            title=tool.title,
            summary=tool.summary,
            schema=tool.schema_digest,
            raw_arguments=raw,
            arguments=arguments.shown,
            risk=risk,
            external=tool.external,
            idempotent=tool.idempotent,
            can_stop=tool.can_stop,
            can_edit=tool.can_edit,
            always_confirm=tool.confirm,
            fulfilment=tool.fulfilment,
            in_preview=list(tool.in_preview),
            worded=_dates(tool, arguments)
            | {f"arguments.{name}": encoded(Phrase("card.attached")) for name in tool.kept_files},
            requester_name=user.name,
            subject=subject,
            subject_argument=tool.subject if subject else None,
            quorum=rule.quorum if risk == "high" else 0,
        )
        return snapshot, arguments

    async def _with_included(self, snapshot: Snapshot, tool: Tool, user: User) -> Snapshot:
        """Every way to a change has the guard of the plain tool for it."""
        for name in snapshot.includes:
            if (other := self._permissions.find(name)) is None:
                raise Refusal(Phrase("refused.no_tool", tool=name))
            role = self._permissions.rule(other).allow
            if role and is_someone(user.id) and not await self._members.holds(user, role):
                raise PolicyRefusal(Phrase("refused.not_allowed", role=role, title=other.title))
        deciding = self._permissions.deciding(tool.name, snapshot.includes)
        deciders, routes = {rule.approvers for rule in deciding}, {repr(r.steps) for r in deciding if r.steps}
        everyone = {name for rule in deciding for name in rule.deciders}
        if (
            len(deciders) > 1
            or len(routes) > 1
            or ("manager" in everyone and len({one.id for one in snapshot.concerned}) != 1)
        ):
            raise PolicyRefusal(Phrase("refused.mixed", title=tool.title, roles=", ".join(sorted(everyone))))
        rule = self._permissions.strictest(tool.name, snapshot.includes)
        return replace(snapshot, risk="high", quorum=rule.quorum) if rule and deciders else snapshot

    def _routed(self, snapshot: Snapshot, tool: Tool, passed: Sequence[Passed]) -> Snapshot:
        rule = self._permissions.strictest(tool.name, snapshot.includes) or self._permissions.rule(tool)
        if not (rule.done_by or (rule.steps and snapshot.risk == "high")):
            return snapshot
        route = rule.route(snapshot.arguments) if snapshot.risk == "high" else []
        snapshot = replace(snapshot, route=route, done_by=rule.done_by)
        if not (route or rule.done_by):
            return replace(snapshot, risk="read" if tool.risk == "read" else "low", quorum=0)
        # The route may have become shorter, which the recheck then finds.
        return _at(
            replace(snapshot, risk="high"), passed if len(passed) < len(route) + bool(rule.done_by) else []
        )

    async def _with_later_stages(self, snapshot: Snapshot, tool: str, requester: str) -> Snapshot:
        """Refuses a route that cannot be passed to its end, given that nobody approves twice."""
        blank, stages = Passed({}, None, None), []
        for ahead in range(len(snapshot.route) + bool(snapshot.done_by) - len(snapshot.passed)):
            stage = await self._audiences.addressed(
                _at(snapshot, [*snapshot.passed, *[blank] * ahead]), tool, requester, None
            )
            if stage.seats < stage.quorum:
                raise PolicyRefusal(self._too_few(stage))
            stages += [] if stage.is_task else [(set(stage.voters) - set(stage.stand_ins), stage.quorum)]
        needed: set[str] = set()
        scarce = []
        for some in (
            some for size in range(1, len(stages) + 1) for some in combinations(range(len(stages)), size)
        ):
            people = set().union(*(stages[at][0] for at in some))
            spare = len(people) - sum(stages[at][1] for at in some)
            if spare < 0:
                raise PolicyRefusal(Phrase("refused.same_people", title=snapshot.title))
            needed |= people if not spare and 0 not in some else set()
            scarce += [(sorted(people), spare)] if 0 < spare < snapshot.quorum and 0 not in some else []
        return replace(snapshot, needed_later=sorted(needed), scarce=scarce)

    def _among_subjects(self, snapshot: Snapshot, lines: list[Change]) -> Snapshot | None:
        """For a file about every approver. With one vote more, each change has enough from the others."""
        rules = {
            line.tool: rule
            for line in lines
            if isinstance(line, Includes)
            and line.subjects
            and not line.is_secret
            and (rule := self._permissions.rule_of(line.tool))
        }
        includes = {tool: [] if tool in rules else people for tool, people in snapshot.includes.items()}
        quorum = max([snapshot.quorum, *(rule.quorum + 1 for rule in rules.values())])
        return replace(snapshot, includes=includes, quorum=quorum) if rules and not snapshot.route else None

    async def _check_asker(self, tool: Tool, rule: Rule, user: User, subject: Subject | None) -> None:
        holds_role = not rule.allow or await self._members.holds(user, rule.allow)
        if not holds_role and not await self._audiences.manages(user.id, subject):
            raise PolicyRefusal(Phrase("refused.not_their_manager", role=rule.allow, title=tool.title))

    async def _subject(self, named: str, user: User, kept_to: str | None) -> Subject:
        """Someone whom the pack knows; failing that, a Slack user, so that `subject` needs no pack."""
        try:
            return await self._packs.people.subject(named, user, self._contexts.now(user), kept_to)
        except ToolError:
            mention = re.search(r"<@([UW][A-Z0-9]+)>|^([UW][A-Z0-9]+)$", named)
            slack_id = user.id if named.lower() in ME else mention and (mention[1] or mention[2])
            profile = await self._workspace.profile(slack_id) if slack_id else None
            if profile is None:
                raise
            return Subject(profile.id, profile.name, profile.email, profile.id)

    def _too_few(self, snapshot: Snapshot) -> Phrase:
        role, is_one = snapshot.approvers or "", snapshot.quorum == 1
        if snapshot.includes and self._members.is_configured(role):
            key = "included_barred"
        elif role.startswith("@"):
            key = "person_barred" if is_one else "one_person"
        elif self._members.is_configured(role):
            key = "role_barred" if is_one else "role_too_small"
        else:
            key = "no_approvers" if role == "approvers" else "empty_role"
        counts = {"quorum": snapshot.quorum, "count": snapshot.seats}
        return Phrase(snapshot.fulfilment.word(f"refused.{key}"), title=snapshot.title, role=role, **counts)


def _dates(tool: Tool, arguments: Arguments) -> dict[str, Any]:
    """By the schema, since text that only looks like a date stays text."""
    return {
        f"arguments.{name}": encoded(day)
        for name, schema in tool.schema["properties"].items()
        if isinstance(day := display.as_date(arguments.shown.get(name)), date)
        and isinstance(schema, dict)
        and any(
            isinstance(kind, dict) and kind.get("format") == "date" for kind in schema.get("anyOf", [schema])
        )
    }


def _at(snapshot: Snapshot, passed: Sequence[Passed]) -> Snapshot:
    quorum = snapshot.route[len(passed)].quorum if len(passed) < len(snapshot.route) else 1
    return replace(snapshot, passed=list(passed), quorum=quorum)


def _with_preview(snapshot: Snapshot, lines: list[Change]) -> Snapshot:
    remarks = [line for line in lines if isinstance(line, Remark)]
    sorts: dict[str, Sequence[Change]] = {
        "changes": [line for line in lines if not isinstance(line, Remark)],
        "remarks": [line for line in remarks if not line.for_approvers],
        "for_approvers": [line for line in remarks if line.for_approvers],
    }
    rows = [[line.label, line.before, line.after] for line in sorts["changes"]]
    worded = {
        f"{sort}.{at}": encoded(line.worded)
        for sort, some in sorts.items()
        for at, line in enumerate(some)
        if any(line.worded)
    }
    return replace(
        snapshot,
        changes=in_order(rows, json.loads(to_json(rows, inf_nan_mode="strings"))),
        remarks=[[str(line.label), line.after] for line in sorts["remarks"]],
        for_approvers=[[str(line.label), line.after] for line in sorts["for_approvers"]],
        worded=snapshot.worded | worded,
        includes={line.tool: list(line.subjects) for line in lines if isinstance(line, Includes)},
        replaces=[line.replaces for line in remarks if line.replaces],
    )


def _check_size(arguments: dict[str, Any]) -> None:
    level: list[Any] = [arguments]
    for _ in range(limits.ARGUMENT_DEPTH):
        inner = (value.values() if isinstance(value, dict) else value for value in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    if level:
        raise PolicyRefusal(Phrase("refused.too_deep", limit=limits.ARGUMENT_DEPTH))
    try:
        text = json.dumps(arguments, ensure_ascii=False, allow_nan=False)
        text.encode()
    except ValueError:
        raise InvalidArguments({"": "numbers must be finite, and text valid Unicode"}) from None
    if len(text) > limits.ARGUMENT_CHARACTERS:
        raise PolicyRefusal(Phrase("refused.too_large", size=len(text), limit=limits.ARGUMENT_CHARACTERS))
