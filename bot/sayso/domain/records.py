"""Rows as values. A change makes a new value, and the store writes the difference."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar, dataclass_transform

from sayso.domain.kinds import BY_TOOL, FULFILMENTS, Asker, Fulfilment, asker_of
from sayso.domain.people import Subject
from sayso.domain.phrase import Phrase
from sayso.domain.result import Result

CallState = Literal[
    "pending",
    "approved",
    "started",
    "done",
    "failed",
    "unknown",
    "rejected",
    "expired",
    "withdrawn",
    "refused",
]
OPEN: tuple[CallState, ...] = ("pending", "approved", "started")
# In these, the card asks a person for something.
WAITING: tuple[CallState, ...] = ("pending", "unknown")

# Why a call may not be its requester's own wish. The wording file says each in full.
ConfirmReason = Literal["leak", "outside", "voter", "edited", "stale", "again", "sending", "own", "unseen"]

# answer: the model's words, and records.   card, part: an approval, and what did not fit on it.
# notice: a line that mentions people.   note: a line for one person alone.
# pointer: a line that gives nothing away, and so may stand in any channel.   double: a post to delete.
# file: a table for one person's DM.   status: that of a thread in the agent view, which has one such row.
MessageKind = Literal["answer", "card", "part", "notice", "note", "pointer", "double", "file", "status"]
Status = Literal["processing", "suspended", "active"]

CardButton = Literal[
    "approve",
    "reply",
    "done",
    "cannot",
    "ask",
    "answer",
    "reject",
    "edit",
    "confirm",
    "withdraw",
    "remind",
    "stop",
    "happened",
    "did_not_happen",
]


ROLE = "role:"
BATCH = "batch"
"""The body of a batch's card, whose call is the batch's first."""

T = TypeVar("T")


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def _row(cls: type[T]) -> type[T]:
    """Frozen for the type checker alone: a class that really is takes three times as long to make."""
    return dataclass(kw_only=True)(cls)


def storable(text: str) -> str:
    """Without the characters that a database would refuse: NUL and lone surrogates."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


@dataclass(frozen=True)
class Place:
    """Where a message goes."""

    address: str
    """A channel's id, or for a DM the person's. A note may also go to an email, or to `ROLE` and a name."""
    is_dm: bool
    thread_ts: str | None = None


@dataclass(frozen=True)
class Click:
    """A person's wish for one revision of a call. Open dialogs hold it as JSON."""

    action: CardButton
    call_id: str
    revision: int
    user_id: str
    place: Place
    """Where a note to the clicker goes."""
    why: str | None = None
    """Their words: a reason, a reply, a note or a question."""
    file: str | None = None
    """The id of a file that came with those, which has been stored."""
    at: float | None = None
    """When it was made, if it could not be ruled on at once."""


@_row
class Origin:
    """Where calls come from: who asks, where their cards go, and the lane that is woken when one moves."""

    id: int = 0
    kind: Literal["chat", "program"]
    lane: str
    requester: str
    channel: str
    ts: str
    """Its name within the channel: the asker's message, or a key of the program's choosing."""
    thread_ts: str | None = None
    is_dm: bool = False
    state: Literal["open", "answered", "failed", "refused"] = "open"
    by_dm: bool = False
    """Its answers and cards go by DM, wherever it was asked."""
    holds_private_data: bool = False
    """Then it is `by_dm` too."""
    roles_used: list[str] | None = None
    """The requester's roles when the model was last shown what a private read found."""
    outside_authors: list[str] = field(default_factory=list)
    """Who wrote the outside text that it has read: Slack ids, and the names of external tools."""
    on_behalf_of: str | None = None
    """An email, by a client's word."""
    created_at: float
    finished_at: float | None = None

    @property
    def asked_in(self) -> Place:
        if self.is_dm:
            return Place(self.requester, True, self.thread_ts)
        return Place(self.channel, False, self.thread_ts or (self.ts if self.kind == "chat" else None))

    @property
    def reply_place(self) -> Place:
        return Place(self.requester, True) if self.by_dm and not self.is_dm else self.asked_in


@_row
class Run(Origin):
    """One person's message, and all that the model does to answer it."""

    text: str
    files: dict[str, str] | None = None
    """The names of the files that came with it, by their ids."""
    request: dict[str, Any] | None = None
    """The tool and its arguments, if a button or a form asked for them and no planner is needed."""
    language: str = "en"
    """For what Sayso itself says in place of the model's answer."""
    steps: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    attempts: int = 0
    retry_at: float | None = None
    erased: bool = False

    @property
    def is_form(self) -> bool:
        """Then no model is shown its values or its answer."""
        return bool(self.request and self.request.get("is_form"))

    @property
    def has_past(self) -> bool:
        return self.is_dm or self.thread_ts is not None


class Stage(NamedTuple):
    """One step of a request's route. The policy and the cards call it a step."""

    approvers: str
    quorum: int


class Passed(NamedTuple):
    """A stage that has been approved, with the fields that its call had then."""

    votes: dict[str, float]
    voted_for: dict[str, str] | None
    escalated_to: str | None
    cover: str | None = None


class Said(NamedTuple):
    """What someone wrote on a request without ending it."""

    by: str
    at: float
    text: str


@_row
class Snapshot:
    """One revision of a call: all that its card shows and its approval covers, and who may give that."""

    title: str
    summary: str
    schema: str
    """A digest of the tool's schema."""
    raw_arguments: dict[str, Any]
    """The arguments before validation, from which their Python values are rebuilt."""
    arguments: dict[str, Any]
    risk: Literal["read", "low", "high"]
    external: bool
    idempotent: bool
    can_stop: bool = False
    can_edit: bool = True
    fulfilment: Fulfilment = BY_TOOL
    always_confirm: bool = False
    requester_name: str | None = None
    in_preview: list[str] = field(default_factory=list)
    """The arguments whose values the changes show, so that the card does not show them twice."""
    changes: list[list[Any]] = field(default_factory=list)
    """Label, before and after."""
    remarks: list[list[str]] = field(default_factory=list)
    """Label and text. They explain the changes, and are not compared at the recheck."""
    for_approvers: list[list[str]] = field(default_factory=list)
    """Facts that the requester is never shown. They are compared at the recheck."""
    worded: dict[str, Any] = field(default_factory=dict)
    """The phrases and dates behind those texts, by where they stand: "changes.0". They are only drawn."""
    replaces: list[str] = field(default_factory=list)
    """The requester's waiting calls that this one corrects."""
    awaits_preview: bool = False
    """The preview could itself leak, so it is made only once the requester has confirmed."""
    subject: Subject | None = None
    subject_argument: str | None = None
    includes: dict[str, list[Subject]] = field(default_factory=dict)
    """The tools whose changes it makes, as a file may, each with whom those are about."""
    route: list[Stage] = field(default_factory=list)
    """Empty where the policy names no steps, and the request has one."""
    passed: list[Passed] = field(default_factory=list)
    done_by: str | None = None
    needed_later: list[str] = field(default_factory=list)
    """Those without whom a later stage could not be passed, and who therefore sit this one out."""
    scarce: list[tuple[list[str], int]] = field(default_factory=list)
    """Groups that later stages draw on, each with how many of them this stage may use up."""
    quorum: int = 0
    """This and all that follows are of the present stage."""
    approvers: str | None = None
    """A role, or `@` and one person's id."""
    cover: str | None = None
    """Who may decide too, since the one approver is away and has no delegate."""
    away_until: str | None = None
    all_away: bool = False
    """It is a task or a question, and all who could end it are on leave today."""
    self_approval: bool = False
    voters: list[str] = field(default_factory=list)
    """Who could vote when this was last worked out. It addresses cards; it grants nothing."""
    stand_ins: dict[str, list[str]] = field(default_factory=dict)
    """Those of the voters who are only delegates, each with whom they stand in for."""
    audience_key: str = ""
    """A digest of the facts that decided who may vote, shared by all calls with those facts."""

    @property
    def is_task(self) -> bool:
        """It has all its approvals, and waits for a person to fulfil it."""
        return bool(self.fulfilment.buttons) and len(self.passed) >= len(self.route)

    @property
    def acts_at_once(self) -> bool:
        """No approver stands between asking for it and its having an effect."""
        return self.risk == "low" or bool(self.replaces) or self.is_task

    @property
    def has_next_stage(self) -> bool:
        return len(self.passed) + 1 < len(self.route) + bool(self.fulfilment.buttons)

    @property
    def earlier_voters(self) -> set[str]:
        """With those in whose place they voted."""
        return {who for stage in self.passed for who in (*stage.votes, *(stage.voted_for or {}).values())}

    @property
    def seats(self) -> int:
        """How many votes there could be. A delegate adds none."""
        return len(self.voters) - len(self.stand_ins)

    @property
    def concerned(self) -> list[Subject]:
        """Everyone whom it is about."""
        included = [subject for subjects in self.includes.values() for subject in subjects]
        return [self.subject, *included] if self.subject else included

    def to_json(self) -> dict[str, Any]:
        data = {
            **vars(self),
            "subject": self.subject and vars(self.subject),
            "fulfilment": self.fulfilment.name,
        }
        data["includes"] = {tool: list(map(vars, people)) for tool, people in self.includes.items()}
        data["given"] = data.pop("raw_arguments")
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Snapshot":
        fields = {**data, "subject": data["subject"] and Subject(**data["subject"])}
        fields["includes"] = {
            tool: [Subject(**one) for one in people] for tool, people in data["includes"].items()
        }
        fields["route"] = [Stage(*stage) for stage in data.get("route", [])]
        fields["scarce"] = [(people, spare) for people, spare in data.get("scarce", [])]
        fields["passed"] = [Passed(*stage) for stage in data.get("passed", [])]
        fields["fulfilment"] = FULFILMENTS[data["fulfilment"]]
        return cls(raw_arguments=fields.pop("given"), **fields)


@_row
class Call:
    """One request to run a tool, from the moment it is asked for to its outcome."""

    id: str
    origin_id: int
    step: int
    position: int
    requester: str
    tool: str
    state: CallState
    revision: int = 1
    first_arguments: dict[str, Any] | None = None
    """As they were first asked for, validated."""
    stored_snapshot: Snapshot | None = None
    """None if it was refused before it had one, or has been erased."""
    has_card: bool = False
    votes: dict[str, float] = field(default_factory=dict)
    """Who approved this revision, and when."""
    voted_for: dict[str, str] | None = None
    """For each of those who voted or decided as a delegate, in whose place."""
    batch: str | None = None
    """The id of the first of the calls with which it was to share a card."""
    claim: str | None = None
    """A digest of the claim id that got a client's one grant."""
    nudged_at: float | None = None
    confirm_reasons: tuple[ConfirmReason, ...] = ()
    confirmed: bool = False
    edited_by: str | None = None
    stale: bool = False
    """The facts moved under an earlier revision."""
    repeat: bool = False
    """Refused because the same had been asked for already."""
    result: str | None = None
    """What the tool returned, as text."""
    record: Result | None = None
    """The same as values, unless it was text. Or if it could not tell what was meant, the choices."""
    is_drawn: bool = False
    """The tool made that record itself, so it is shown even beneath a model's words."""
    reason: Phrase | None = None
    """Why it ended as it did, where there is no result to say so."""
    talk: tuple[Said, ...] = ()
    files: dict[str, str] | None = None
    """The names of those that are kept with it, by their ids."""
    progress: str | None = None
    stopped_by: str | None = None
    decided_by: str | None = None
    rechecks: int = 0
    entries: int = 0
    """How often the tool has been entered."""
    seconds: float | None = None
    created_at: float
    changed_at: float
    expires_at: float | None = None
    remind_at: float | None = None
    escalate_at: float | None = None
    escalated_to: str | None = None
    retry_at: float | None = None
    """When a worker should look again. A process that is running the change keeps putting this off."""

    @property
    def snapshot(self) -> Snapshot:
        if self.stored_snapshot is None:
            raise LookupError(f"call {self.id} has no snapshot")
        return self.stored_snapshot

    @property
    def is_change(self) -> bool:
        return self.stored_snapshot is not None and self.stored_snapshot.risk != "read"

    @property
    def is_batched(self) -> bool:
        """A call that asks anything anew has a card of its own."""
        return self.batch is not None and self.revision == 1 and self.state != "unknown"

    @property
    def asker(self) -> Asker:
        return asker_of(self.requester)

    @property
    def counted(self) -> set[str]:
        """Those who have voted, and those in whose place they have."""
        return {*self.votes, *(self.voted_for or {}).values()}

    @property
    def is_unsent(self) -> bool:
        """A task that nobody has approved is its asker's alone until they have confirmed it."""
        return self.snapshot.is_task and self.needs_confirming

    @property
    def needs_confirming(self) -> bool:
        return bool(self.confirm_reasons) and not self.confirmed


@_row
class Message:
    """A row of the outbox: something to be posted, or redrawn."""

    id: int = 0
    key: str = ""
    kind: MessageKind
    address: str
    is_dm: bool
    thread_ts: str | None
    user_id: str | None = None
    """The one reader of a note."""
    body: str = ""
    """An answer's words, a file's text, or which part of a card this is."""
    record: Result | None = None
    """What code draws beneath an answer's words."""
    goes_on: bool = False
    """It holds the rest of an answer, which has said already what it is about."""
    language: str | None = None
    """That of the run whose answer it is."""
    notice: Phrase | None = None
    mentions: list[str] | None = None
    roles: list[str] | None = None
    """Its reader must still hold all of these when it is sent."""
    not_for: list[str] | None = None
    """Ids and emails of those in a role who are not to get it."""
    version: int = 0
    """Raised whenever what it should show has changed."""
    origin_id: int | None = None
    call_id: str | None = None
    state: Literal["queued", "sending", "sent", "failed"] = "queued"
    channel: str | None = None
    ts: str | None = None
    """Set once posted. A queued message that has one is to be redrawn."""
    attempts: int = 0
    retry_at: float | None = None
    error: str | None = None
    created_at: float

    @property
    def place(self) -> Place:
        return Place(self.address, self.is_dm, self.thread_ts)
