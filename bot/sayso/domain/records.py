"""Rows as objects."""

from dataclasses import dataclass, field
from typing import Any, Literal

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

# answer: the model's words, or a plain error.   card, part: an approval, and what did not fit on it.
# notice: a line for those who read that place.   note: a line for one person alone.
# pointer: a line that gives nothing away, and so may stand in any channel.   double: a post to delete.
MessageKind = Literal["answer", "card", "part", "notice", "note", "pointer", "double"]


def storable(text: str) -> str:
    """Without the characters that a database would refuse: NUL and lone surrogates."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


@dataclass(frozen=True)
class Place:
    address: str
    """A channel's id, or for a DM the person's."""
    is_dm: bool
    thread_ts: str | None = None


@dataclass(kw_only=True)
class Run:
    id: int = 0
    lane: str
    channel: str
    ts: str
    thread_ts: str | None
    is_dm: bool
    user_id: str
    text: str
    state: Literal["open", "answered", "failed", "refused"] = "open"
    private: bool = False
    sensitive: bool = False
    outside: list[str] = field(default_factory=list)
    steps: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    attempts: int = 0
    retry_at: float | None = None
    created_at: float
    finished_at: float | None = None
    erased: bool = False

    @property
    def has_past(self) -> bool:
        return self.is_dm or self.thread_ts is not None

    @property
    def origin(self) -> Place:
        """Where a reply to the message would go."""
        if self.is_dm:
            return Place(self.user_id, True, self.thread_ts)
        return Place(self.channel, False, self.thread_ts or self.ts)

    @property
    def reply_place(self) -> Place:
        return Place(self.user_id, True) if self.private and not self.is_dm else self.origin


@dataclass(frozen=True)
class Subject:
    id: str
    name: str
    email: str | None
    slack_id: str | None


@dataclass(frozen=True, kw_only=True)
class Terms:
    """One revision of a call: all that its card shows and its approval covers. Stored as JSON."""

    title: str
    summary: str
    schema: str
    """A digest of the tool's schema."""
    given: dict[str, Any]
    """The arguments before validation, from which their Python values are rebuilt."""
    arguments: dict[str, Any]
    risk: Literal["read", "low", "high"]
    external: bool
    idempotent: bool
    changes: list[list[Any]] = field(default_factory=list)
    """Label, before and after."""
    subject: Subject | None = None
    approvers: str | None = None
    """A role, or `@` and one person's id."""
    quorum: int = 0
    self_approval: bool = False
    voters: list[str] = field(default_factory=list)
    """Who could vote when this revision was made. It addresses cards; it grants nothing."""

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "subject": self.subject and vars(self.subject)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Terms":
        return cls(**{**data, "subject": data["subject"] and Subject(**data["subject"])})


@dataclass(kw_only=True)
class Call:
    id: str
    run_id: int
    step: int
    position: int
    requester: str
    tool: str
    state: CallState
    revision: int = 1
    asked: dict[str, Any] | None = None
    terms: Terms | None = None
    approvers: str | None = None
    votes: dict[str, float] = field(default_factory=dict)
    """Who approved this revision, and when."""
    confirm: Literal["edited", "outside", "voter", "leak", "stale"] | None = None
    """Why the requester must confirm, if they must."""
    confirmed: bool = False
    edited_by: str | None = None
    stale: bool = False
    repeat: bool = False
    result: str | None = None
    """The tool's result, or the reason for any other ending."""
    decided_by: str | None = None
    attempts: int = 0
    seconds: float | None = None
    created_at: float
    changed_at: float
    expires_at: float | None = None
    remind_at: float | None = None
    escalate_at: float | None = None
    escalated_to: str | None = None
    retry_at: float | None = None

    @property
    def shown(self) -> Terms:
        """The terms of a call that passed the gate."""
        if self.terms is None:
            raise LookupError(f"call {self.id} was refused before it had terms")
        return self.terms

    @property
    def is_change(self) -> bool:
        return self.terms is not None and self.terms.risk != "read"


@dataclass(kw_only=True)
class Message:
    id: int = 0
    key: str
    kind: MessageKind
    address: str
    is_dm: bool
    thread_ts: str | None
    user_id: str | None = None
    body: str = ""
    run_id: int | None = None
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
