"""Slack's allowance for each method, shared by every caller in this process."""

from dataclasses import dataclass, field

from sayso.domain.clock import Clock

# The least that Slack promises a workspace each minute. Posts are limited by channel, and paced by its lane.
_PER_MINUTE = {
    **dict.fromkeys(["users.list", "usergroups.list", "usergroups.users.list", "users.conversations"], 20),
    **dict.fromkeys(["conversations.info", "conversations.history", "conversations.replies"], 50),
    **dict.fromkeys(["conversations.open", "users.lookupByEmail", "reactions.add"], 50),
    **dict.fromkeys(["chat.update", "chat.delete"], 50),
}
_USUAL = 100
# The part of an allowance that calls which can wait leave to those that cannot.
_RESERVE = 0.3
_WARY_SECONDS = 10


@dataclass
class _Allowance:
    left: float
    counted_at: float
    closed_until: float = 0
    wary_until: float = 0
    promised_to: dict[bool, float] = field(default_factory=dict)
    """The last time at which a caller was told to come back, for those who can wait and those who cannot."""


class Pacer:
    """Says when a call may go. It never sleeps: whoever is told to wait stores that in a row.

    Slack often allows more than it promises, so an urgent call is held back only once Slack has refused one.
    A call that can wait always keeps to the promise.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._allowances: dict[tuple[str, str | None], _Allowance] = {}

    def delay(self, method: str, channel: str | None, *, can_wait: bool) -> float:
        """0 if the call may go, and it is then counted. Otherwise, the seconds after which to ask again."""
        now, size = self._clock.now(), _PER_MINUTE.get(method, _USUAL)
        if method == "chat.postMessage":
            closed = self._allowances.get((method, channel))
            return max(closed.closed_until - now, 0) if closed and closed.counted_at <= now else 0
        allowance = self._allowance(method, None, now)
        allowance.left = min(size, allowance.left + (now - allowance.counted_at) * size / 60)
        allowance.counted_at = now
        needed = 1 + size * _RESERVE if can_wait else 1 if now < allowance.wary_until else 0
        free_at = max(allowance.closed_until, now + (needed - allowance.left) * 60 / size)
        if free_at <= now + 0.001:
            allowance.left = max(allowance.left - 1, 0)
            return 0
        # Callers are told to come back one after another, or all would wake for each call that is free.
        turn = max(free_at, allowance.promised_to.get(can_wait, 0) + 60 / size)
        allowance.promised_to[can_wait] = turn = min(turn, free_at + 60)
        return turn - now

    def refused(self, method: str, channel: str | None, retry_after: float) -> None:
        now = self._clock.now()
        allowance = self._allowance(method, channel if method == "chat.postMessage" else None, now)
        allowance.counted_at, allowance.closed_until = now, now + retry_after
        allowance.wary_until = allowance.closed_until + _WARY_SECONDS

    def _allowance(self, method: str, channel: str | None, now: float) -> _Allowance:
        known = self._allowances.get((method, channel))
        # One from the future was counted before the clock stepped back.
        if known is None or known.counted_at > now:
            known = self._allowances[method, channel] = _Allowance(_PER_MINUTE.get(method, _USUAL), now)
        return known
