"""The ways in which Slack says no."""

from typing import Any


class SlackError(Exception):
    """An ordinary `ok: false`, such as a channel that is archived or a person who is not found."""

    def __init__(self, code: str, detail: str = "", **extra: Any) -> None:
        super().__init__(f"{code}: {detail}" if detail else code)
        self.code = code
        self.body = {"ok": False, "error": code, **extra}
        if detail:
            self.body["response_metadata"] = {"messages": [f"[ERROR] {detail}"]}


class Refusal(SlackError):
    """A call that broke one of Slack's limits, which a careful app never does."""


class RateLimited(Refusal):
    def __init__(self, retry_after: int) -> None:
        super().__init__("ratelimited")
        self.retry_after = retry_after
