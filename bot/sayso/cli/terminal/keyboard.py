"""Reading lines while the bot goes on working.

The bot gets a thread of its own, because Ctrl+C and line editing work properly only in the main one.
"""

import asyncio
import sys
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any

from sayso.cli import output


class Keyboard:
    def __init__(self) -> None:
        self._wanted: SimpleQueue[tuple[str, Future[str | None]] | None] = SimpleQueue()
        self._has_ended = False

    async def read(self, prompt: str) -> str | None:
        """A line, or None at the end of the input."""
        line: Future[str | None] = Future()
        self._wanted.put((prompt, line))
        return await asyncio.wrap_future(line)

    def serve(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work`, which may `read`, until it ends or Ctrl+C is pressed."""
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            task = runner.get_loop().create_task(work)
            task.add_done_callback(lambda _: self._wanted.put(None))
            thread = Thread(target=runner.run, args=[asyncio.wait([task])])
            thread.start()
            try:
                while wanted := self._wanted.get():
                    wanted[1].set_result(self._line(wanted[0]))
            except KeyboardInterrupt:
                output.show()
            finally:
                runner.get_loop().call_soon_threadsafe(task.cancel)
                thread.join()
        if not task.cancelled():
            task.result()

    def _line(self, prompt: str) -> str | None:
        if self._has_ended:
            return None
        line = _typed(prompt) if sys.stdin.isatty() else _piped(prompt)
        self._has_ended = line is None
        return line and line.strip()


def _typed(prompt: str) -> str | None:
    # Loading it gives `input` history and editing. Windows has neither the module nor the need.
    with suppress(ImportError):
        import_module("readline")
    try:
        return input(output.visible(prompt)).encode(errors="replace").decode()
    except EOFError:
        output.show()
        return None


def _piped(prompt: str) -> str | None:
    line = sys.stdin.buffer.readline().decode("utf-8-sig", errors="replace")
    # Echoed, so that the output reads as the conversation that it was.
    if line:
        output.show(prompt + line.strip())
    return line or None
