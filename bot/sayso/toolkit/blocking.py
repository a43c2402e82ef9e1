"""Naming the `async` code that holds up the event loop."""

import threading
import types
from collections.abc import Awaitable, Callable, Generator
from time import monotonic
from typing import Any

from sayso.logs import log
from sayso.threads import current_lane, tool_steps

_LONGEST_STEP_SECONDS = 0.5


@types.coroutine
def watched(work: Awaitable[Any], name: str) -> Generator[Any, Any, Any]:
    """As `await work`, but it times each stretch between two waits, in which nothing else can run."""
    steps = work.__await__()
    resume: Callable[[Any], Any] = steps.send
    given = None
    thread, lane = threading.get_ident(), current_lane.get()
    while True:
        began = monotonic()
        tool_steps[thread] = began, lane
        try:
            waiting_for = resume(given)
        except StopIteration as end:
            return end.value
        finally:
            tool_steps.pop(thread, None)
            if (seconds := monotonic() - began) > _LONGEST_STEP_SECONDS:
                log.warning(
                    "The %s blocked the event loop for %.1f s, so this process could answer nobody. "
                    "Make it a plain `def`, which runs in a thread, or await its slow calls.",
                    name,
                    seconds,
                )
        try:
            resume, given = steps.send, (yield waiting_for)
        except BaseException as error:
            # A cancellation, such as a time-out's, is for the work to handle.
            resume, given = steps.throw, error
