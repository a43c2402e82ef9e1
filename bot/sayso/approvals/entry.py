"""The one function that enters a tool, and what it makes of each way in which a tool can end."""

import asyncio
import time
from dataclasses import dataclass

from pydantic_core import to_json

from sayso import metrics
from sayso.domain import limits
from sayso.domain.errors import ToolError
from sayso.domain.records import Call, CallState
from sayso.logs import log_fault
from sayso.toolkit.base import Arguments, InDoubt, Tool, is_cancelling
from sayso.toolkit.context import Context


@dataclass(frozen=True)
class Outcome:
    state: CallState
    result: str
    seconds: float | None = None


async def enter(call: Call, tool: Tool, arguments: Arguments, ctx: Context) -> Outcome:
    """The call must have been committed as started."""
    in_doubt: CallState = "unknown" if call.is_change else "failed"
    began = time.monotonic()
    state: CallState
    try:
        value = await tool.invoke(ctx, arguments)
    except ToolError as error:
        # "Nothing changed" speaks for this entry alone, and is untrue once it has posted.
        state = "failed" if call.attempts == 1 and not ctx._posted else in_doubt
        result = str(error) or "The tool gave no reason."
    except InDoubt as error:
        state, result = in_doubt, str(error)
    except (Exception, asyncio.CancelledError) as error:
        if is_cancelling():
            raise
        log_fault(f"The tool {call.tool} raised", error)
        state, result = in_doubt, "The tool hit an unexpected error."
    else:
        state, result = "done", _render(call, value)
    seconds = time.monotonic() - began
    metrics.tool_seconds.labels(call.tool).observe(seconds)
    return Outcome(state, cut(result), seconds)


def cut(text: str) -> str:
    if len(text) <= limits.RESULT_CHARACTERS:
        return text
    kept = limits.RESULT_CHARACTERS
    return f"{text[:kept]}\n[Cut: this is the first {kept:,} of {len(text):,} characters.]"


def _render(call: Call, value: object) -> str:
    if value is None or (isinstance(value, str | list | dict | tuple | set) and not value):
        return "" if call.is_change else "Nothing found."
    try:
        return value if isinstance(value, str) else to_json(value, serialize_unknown=True).decode()
    except Exception as error:
        log_fault(f"The result of {call.tool} has no JSON form", error)
        return "The tool finished, but its result cannot be shown."
