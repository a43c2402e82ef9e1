"""The two wire formats. Replies are read with suspicion: compatible servers bend both."""

import json
import re
import secrets
from dataclasses import dataclass, field
from typing import Any, Protocol

from sayso.agent.transcript import Json, ToolCall, Transcript
from sayso.domain.records import storable

_CHAT_FIELDS = {"role", "content", "tool_calls", "refusal", "annotations", "audio", "function_call"}


@dataclass
class Reply:
    """A reply as either API gives it."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    echo: Any = None
    input_tokens: int = 0
    output_tokens: int = 0
    is_cut: bool = False
    is_blocked: bool = False

    def add_call(self, wire_id: object, name: object, arguments: object, extra: Json) -> None:
        ours = f"call_{secrets.token_hex(10)}"
        self.calls.append(
            ToolCall(
                id=ours,
                wire_id=wire_id if isinstance(wire_id, str) and wire_id else ours,
                name=re.sub(r"[^a-zA-Z0-9_-]", "_", str(name or "unnamed"))[:64],
                arguments=storable(arguments) if isinstance(arguments, str) else json.dumps(arguments or {}),
                extra=extra,
            )
        )


class Api(Protocol):
    path: str
    most_tokens: str

    def choice(self, messages: list[Json], schema: Json, effort: str | None) -> Json: ...

    def request(self, transcript: Transcript, origin: str, tools: list[Json], effort: str | None) -> Json: ...

    def read(self, body: Any) -> Reply:
        """May raise any of `LookupError`, `TypeError`, `ValueError` and `AttributeError` on nonsense."""


class ChatCompletions:
    path, most_tokens = "chat/completions", "max_tokens"

    def choice(self, messages: list[Json], schema: Json, effort: str | None) -> Json:
        form = {"type": "json_schema", "json_schema": {"name": "call", "strict": True, "schema": schema}}
        return {"messages": messages, "response_format": form} | (
            {"reasoning_effort": effort} if effort else {}
        )

    def request(self, transcript: Transcript, origin: str, tools: list[Json], effort: str | None) -> Json:
        body: Json = {"messages": transcript.for_chat(origin)}
        if tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        if effort:
            body["reasoning_effort"] = effort
        return body

    def read(self, body: Any) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message = choice["message"]
        content = message.get("content") or message.get("refusal") or ""
        reply = Reply(
            text=content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
            echo={
                key: value for key, value in message.items() if key not in _CHAT_FIELDS and value is not None
            },
            input_tokens=int(usage.get("prompt_tokens") or 0),
            output_tokens=int(usage.get("completion_tokens") or 0),
            is_cut=choice.get("finish_reason") == "length",
            is_blocked=choice.get("finish_reason") == "content_filter",
        )
        # Calls count by their presence: some servers send them under `finish_reason: stop`.
        for call in message.get("tool_calls") or []:
            function = call.get("function") or {}
            extra = {
                key: value for key, value in call.items() if key not in ("id", "type", "function", "index")
            }
            reply.add_call(call.get("id"), function.get("name"), function.get("arguments"), extra)
        return reply


class Responses:
    path, most_tokens = "responses", "max_output_tokens"

    def choice(self, messages: list[Json], schema: Json, effort: str | None) -> Json:
        form = {"type": "json_schema", "name": "call", "strict": True, "schema": schema}
        body = {"input": messages, "store": False, "text": {"format": form}}
        return body | ({"reasoning": {"effort": effort}} if effort else {})

    def request(self, transcript: Transcript, origin: str, tools: list[Json], effort: str | None) -> Json:
        # Nothing is kept at the provider, so the reasoning travels with us, across any wait for approval.
        body: Json = {"input": transcript.for_responses(origin), "store": False}
        if tools:
            body["tools"] = [{"type": "function", **tool} for tool in tools]
        if effort:
            body |= {"reasoning": {"effort": effort}, "include": ["reasoning.encrypted_content"]}
        return body

    def read(self, body: Any) -> Reply:
        if body.get("status") == "failed":
            raise ValueError("the response failed")
        usage = body.get("usage") or {}
        is_blocked = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
        reply = Reply(
            # Without its encrypted content, a reasoning item would be looked up in a store that is off.
            echo=[i for i in body["output"] if i.get("type") != "reasoning" or i.get("encrypted_content")],
            input_tokens=int(usage.get("input_tokens") or 0),
            output_tokens=int(usage.get("output_tokens") or 0),
            is_cut=body.get("status") == "incomplete" and not is_blocked,
            is_blocked=is_blocked,
        )
        for item in body["output"]:
            if item.get("type") == "function_call":
                reply.add_call(item.get("call_id"), item.get("name"), item.get("arguments"), {})
            elif item.get("type") == "message" and item.get("phase") != "commentary":
                reply.text += "".join(
                    part.get("text") or part.get("refusal") or "" for part in item["content"]
                )
        return reply
