"""Running a plain function without blocking the event loop, and knowing whose code does block it."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

current_lane: contextvars.ContextVar[str | None] = contextvars.ContextVar("current_lane", default=None)
# By the id of an event loop's thread: since when a tool's code has been running on it, and for which lane.
tool_steps: dict[int, tuple[float, str | None]] = {}


async def in_thread(function: Callable[[], T]) -> T:
    """Each call gets a daemon thread: in a pool, a few hung tools would starve the rest and block exit."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except (StopIteration, SystemExit) as error:
                # Neither can cross into asyncio as itself.
                future.set_exception(RuntimeError(type(error).__name__).with_traceback(error.__traceback__))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return await asyncio.wrap_future(future)
