"""Asking Slack for facts: retried briefly, merged, and kept for a while."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential

from sayso.domain.clock import Clock
from sayso.domain.errors import LookupFailed
from sayso.slack.client import SlackError

T = TypeVar("T")

# How long a change of role or membership can go unnoticed, if no event tells of it.
KEPT_SECONDS = 35
_SIZE = 10_000


async def look_up(clock: Clock, fetch: Callable[..., Awaitable[T]], *arguments: Any) -> T:
    """Raises `LookupFailed`. The pauses are short, because a click may be waiting for its acknowledgement."""
    retrying = AsyncRetrying(
        sleep=clock.sleep,
        retry=retry_if_exception(lambda e: isinstance(e, SlackError) and not (e.lasting or e.retry_after)),
        stop=stop_after_attempt(3),
        wait=wait_exponential(0.1, exp_base=4),
        reraise=True,
    )
    try:
        return await retrying(fetch, *arguments)
    except SlackError as error:
        raise LookupFailed(
            f"Slack said {error.code}", code=error.code, lasting=error.lasting, retry_after=error.retry_after
        ) from None


class Cache(Generic[T]):
    """The answers to one kind of look-up. A burst of callers makes one look-up, and a failure is not kept."""

    def __init__(
        self, clock: Clock, fetch: Callable[[str], Awaitable[T]], seconds: float = KEPT_SECONDS
    ) -> None:
        self._clock = clock
        self._fetch = fetch
        self._seconds = seconds
        self._entries: dict[str, tuple[float, asyncio.Task[T]]] = {}

    def has(self, key: str) -> bool:
        asked_at, task = self._entries.get(key, (0, None))
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            return False
        return asked_at <= self._clock.now() < asked_at + self._seconds

    def start(self, key: str) -> asyncio.Task[T]:
        if not self.has(key):
            task = asyncio.create_task(look_up(self._clock, self._fetch, key))
            # Or asyncio would log a failure that nobody was waiting for.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self.forget(key)
            self._entries[key] = (self._clock.now(), task)
            if len(self._entries) > _SIZE:
                self.forget(next(iter(self._entries)))
        return self._entries[key][1]

    async def get(self, key: str) -> T:
        task = self.start(key)
        # A caller that gives up must not cancel the look-up for the others.
        return task.result() if task.done() else await asyncio.shield(task)

    def forget(self, key: str) -> None:
        self._entries.pop(key, None)
