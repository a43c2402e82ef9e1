"""The rules of a call's life, as pure functions."""

from collections.abc import Iterable
from typing import Literal

from sayso.domain.records import Call, CallState, Run, Subject, Terms
from sayso.domain.workspace import Profile
from sayso.toolkit.context import User

_UNRUN: set[CallState] = {"pending", "expired", "withdrawn", "refused"}
MOVES: dict[CallState, set[CallState]] = {
    "pending": {"approved", "rejected", *_UNRUN},
    "approved": {"started", *_UNRUN},
    "started": {"done", "failed", "unknown"},
    "unknown": {"done", "failed"},
}


def is_ready(call: Call) -> bool:
    return len(call.votes) >= call.shown.quorum and (call.confirm is None or call.confirmed)


def is_overdue(call: Call, now: float) -> bool:
    return call.state in ("pending", "approved") and call.expires_at is not None and call.expires_at <= now


def could_leak(run: Run, is_external: bool) -> bool:
    return is_external and run.sensitive and bool(run.outside)


def why_confirm(run: Run, terms: Terms) -> Literal["leak", "outside"] | None:
    """Why a new call may not be its requester's own wish. Edits and votes add two more reasons later."""
    if could_leak(run, terms.external):
        return "leak"
    if run.outside and terms.risk == "low":
        return "outside"
    return None


def is_subject(person: User | Profile, subject: Subject | None) -> bool:
    """Errs towards yes, since a yes only ever takes a vote away."""
    if subject is None:
        return False
    if person.id == subject.slack_id or (isinstance(person, User) and person.employee_id == subject.id):
        return True
    if subject.email:
        return subject.email.lower() == person.email
    return subject.name.casefold() == person.name.casefold()


def is_barred(person: User | Profile, requester: str, terms: Terms) -> bool:
    """Whether this person is too close to the call to decide it."""
    return not terms.self_approval and (person.id == requester or is_subject(person, terms.subject))


def audiences(user: User) -> list[str]:
    """Every value of `Terms.approvers` that takes in this person."""
    return [f"@{user.id}", *sorted(user.roles)]


def may_vote(user: User, call: Call, roles: Iterable[str | None]) -> bool:
    """`roles` are the values of `Terms.approvers` that count for what this person is about to do."""
    if call.shown.quorum == 0 or is_barred(user, call.requester, call.shown):
        return False
    return not {*roles, call.escalated_to}.isdisjoint(audiences(user))


def is_still_named(approvers: str | None, by_policy: str) -> bool:
    """Whether the approvers on a card are those that the policy means today."""
    if by_policy in ("requester", "manager"):
        return (approvers or "").startswith("@") or (by_policy, approvers) == ("manager", "hr")
    return approvers == by_policy
