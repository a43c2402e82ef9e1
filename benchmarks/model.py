"""The model's part in a request. It moves on only when it has been sent what it should have been."""

import asyncio
import itertools
import json
from dataclasses import dataclass

from sayso.testing.model import Json, Raw, Request, ScriptedModel

REPLICAS = 3
_TOOLS = ["get_status", "scale"]
_numbers = itertools.count()


@dataclass(frozen=True)
class Plan:
    """One request: this many reads in one step, then perhaps the change, then the answer."""

    service: str
    earlier: int = 0
    reads: int = 1
    changes: bool = True

    @property
    def question(self) -> str:
        return f"Please look after {self.service}"

    @property
    def answer(self) -> str:
        return f"All is well with {self.service}"

    @property
    def thread(self) -> list[str]:
        return [
            f"Note {number} on {self.service}: latency rose after the morning deploy, "
            "and the queue has been slow to drain since."
            for number in range(self.earlier)
        ]


class Model(ScriptedModel):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.plans: dict[str, Plan] = {}
        self.otherwise = self._step
        self._seconds = seconds

    async def _step(self, request: Request) -> Raw | int:
        # Kept, tens of thousands of transcripts would slow the driver.
        self.requests.clear()
        if self._seconds:
            await asyncio.sleep(self._seconds)
        plan = self.plans[request.question.split()[-1]]
        names = [f"{plan.service}-{number}" for number in range(plan.reads)]
        read = [f"{name} is up" for name in names]
        changed = [f"{plan.service} runs {REPLICAS} copies"] if plan.changes else []
        if fault := _fault(request, plan, read + changed):
            self.faults.append(f"{plan.service}: {fault}")
            return 400
        if len(request.results) < len(read):
            return _reply(calls=[_call("get_status", service=name) for name in names])
        if len(request.results) < len(read + changed):
            return _reply(calls=[_call("scale", service=plan.service, replicas=REPLICAS)])
        return _reply(text=plan.answer)


def _fault(request: Request, plan: Plan, expected: list[str]) -> str | None:
    if sorted(request.tools) != _TOOLS:
        return f"the tools offered were {request.tools}"
    text = request.text
    if not all(line in text for line in plan.thread):
        return "an earlier message did not reach the model"
    if not all(wanted in result for wanted, result in zip(expected, request.results, strict=False)):
        return f"the results were {request.results}"
    return None


def _call(name: str, **arguments: object) -> Json:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": f"call_{next(_numbers)}", "type": "function", "function": function}


def _reply(text: str | None = None, calls: list[Json] | None = None) -> Raw:
    """With every field of a real reply, since some of the peers validate it."""
    message = {"role": "assistant", "content": text, **({"tool_calls": calls} if calls else {})}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    about = {"id": f"chatcmpl-{next(_numbers)}", "object": "chat.completion", "created": 1, "model": "bench"}
    return Raw({**about, "choices": [choice], "usage": usage})
