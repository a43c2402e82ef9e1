"""Which planner suits the model, by a few requests in each way. Nothing that it picks is run."""

import json
import time
from collections.abc import AsyncIterator
from typing import Literal

from sayso.agent.model import Model
from sayso.agent.transcript import InitialPrompt, Json, Transcript, Turn
from sayso.cli import output
from sayso.cli.checks import Finding
from sayso.config import Settings
from sayso.domain.clock import Clock
from sayso.domain.errors import UNTRUSTED_FIX, Cause, ModelError, SetupError
from sayso.toolkit.base import Tool
from sayso.toolkit.tool import tool

_INSTRUCTIONS = "Use a tool for any fact that is asked for. Answer briefly."
# Loosely worded, since even a model that is too weak for `native` can follow a plain request.
_REQUESTS: dict[str, tuple[str, Json]] = {
    "any news on 4217? it should have been delivered by now": ("track_parcel", {"number": 4217}),
    "me and five others need somewhere to meet": ("find_room", {"seats": 6}),
    "今天是星期二。明天食堂吃什么？": ("get_menu", {"day": "Wednesday"}),
    "thanks, that is all I needed": ("none", {}),
}
_WAYS = {"native": "Calling tools", "guided": "Choosing under a schema"}
_FIXES: dict[Cause, str] = {
    "down": "Check OPENAI_BASE_URL, which usually ends in /v1. For a slow server, raise SAYSO_MODEL_TIMEOUT.",
    "untrusted": UNTRUSTED_FIX,
    "quota": "The account is out of credit. Top it up, or raise its spending limit.",
    "access": "Check OPENAI_API_KEY, OPENAI_MODEL and OPENAI_BASE_URL, and that the key may use that model.",
    "bad_request": "Check OPENAI_MODEL, SAYSO_MODEL_API and SAYSO_REASONING_EFFORT.",
    "too_long": "Give the model a longer context, or disable tools in sayso.toml.",
    "blocked": "The provider's content filter refused a harmless request. Check its settings.",
}


@tool(risk="read")
def track_parcel(number: int) -> None:
    """The status of a parcel, by its number."""


@tool(risk="read")
def find_room(seats: int) -> None:
    """A free meeting room for so many people."""


@tool(risk="read")
def get_menu(day: Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]) -> None:
    """What the canteen serves on a day."""


_TOOLS: list[Tool] = [track_parcel, find_room, get_menu]


async def check(settings: Settings, broken: set[str], tools: list[Tool]) -> AsyncIterator[Finding]:
    if faulty := broken & {"OPENAI_API_KEY", "OPENAI_BASE_URL", "SAYSO_MODEL_API", "SAYSO_PLANNER"}:
        yield Finding("skip", "model", f"Mend {' and '.join(sorted(faulty))} first.")
        return
    if settings.planner == "none" or not settings.has_model:
        yield Finding("skip", "model", "None is used. Look-ups and forms work without one.")
        return
    name, model = f"{settings.openai_model} ({settings.model_api} API)", Model(settings, Clock())
    right: dict[str, dict[str, Turn]] = {"native": {}, "guided": {}}
    try:
        # Only the way in use can fail the check, so it goes first.
        for way in sorted(_WAYS, key=lambda way: way != settings.planner):
            is_used, began = way == settings.planner, time.monotonic()
            try:
                right[way] = {text: turn for text in _REQUESTS if (turn := await _right(model, way, text))}
            except ModelError as error:
                if is_used and error.cause != "bad_request":
                    raise
                said = f"{_WAYS[way]}, {name} failed: {error}."
                fix = _FIXES[error.cause] if is_used else "Your planner does not need that."
                yield Finding("FAIL" if is_used else "skip", "model", f"{said} {fix}")
                continue
            score = f"{len(right[way])} of {len(_REQUESTS)} right, in {time.monotonic() - began:.1f} s"
            said = f"{_WAYS[way]}, {name} got {score}."
            picked = [text for text in right[way] if _REQUESTS[text][0] != "none"]
            if is_used and not picked:
                fix = "Switch that on in its server, or choose another model or planner."
                yield Finding("FAIL", "model", f"{said} It never made the right call. {fix}")
                continue
            yield Finding("ok", "model", said)
            if is_used and way == "native":
                yield await _with_every_tool(model, picked[0], right[way][picked[0]], tools)
        yield _advice(len(right["native"]), len(right["guided"]), settings.planner)
    except ModelError as error:
        yield Finding("FAIL", "model", f"{name} failed: {error}. {_FIXES[error.cause]}")
    finally:
        await model.close()


async def greet(settings: Settings) -> None:
    """One short request, which shows that the address, the key and the model's name are right."""
    model = Model(settings, Clock())
    try:
        await model.ask(Transcript(InitialPrompt(_INSTRUCTIONS, "", "Hello"), [], {}), [])
    except ModelError as error:
        raise SetupError(f"{settings.openai_model} failed: {error}. {_FIXES[error.cause]}") from None
    finally:
        await model.close()


def _advice(native: int, guided: int, in_use: str) -> Finding:
    """`guided` may miss one, since code narrows its choices in real use."""
    best = "native" if native == len(_REQUESTS) else "guided" if guided >= len(_REQUESTS) - 1 else "none"
    if best == in_use:
        return Finding("ok", "planner", f"{best} suits this model, and is in use.")
    return Finding(
        "warn", "planner", f"{best} suits this model, but {in_use} is in use. Set SAYSO_PLANNER={best}."
    )


async def _right(model: Model, way: str, text: str) -> Turn | None:
    """The model's reply, if it is right."""
    name, arguments = _REQUESTS[text]
    try:
        if way == "guided":
            turn = await _choose(model, text)
            return turn if json.loads(turn.text) == {"tool": name} else None
        turn = await model.ask(Transcript(InitialPrompt(_INSTRUCTIONS, "", text), [], {}), _TOOLS)
        made = [(call.name, json.loads(call.arguments)) for call in turn.calls]
    except (ValueError, RecursionError):
        return None
    as_text = {key: str(value) for key, value in arguments.items()}
    wanted = [[]] if name == "none" else [[(name, arguments)], [(name, as_text)]]
    return turn if made in wanted and not (turn.is_cut or turn.is_garbled) else None


async def _choose(model: Model, text: str) -> Turn:
    listed = {one.name: one.description for one in _TOOLS} | {"none": "Small talk, or nothing above fits."}
    lines = "".join(f"\n- {name}: {description}" for name, description in listed.items())
    system = f'Route the message to one tool. Reply with JSON: {{"tool": NAME}}.\n\nTools:{lines}'
    schema = {"type": "object", "required": ["tool"], "additionalProperties": False}
    return await model.choose(
        [{"role": "system", "content": system}, {"role": "user", "content": text}],
        {**schema, "properties": {"tool": {"type": "string", "enum": [*listed]}}},
    )


async def _with_every_tool(model: Model, text: str, turn: Turn, tools: list[Tool]) -> Finding:
    """One schema that a provider dislikes fails every request."""
    results = {call.id: "Nothing was found." for call in turn.calls}
    transcript = Transcript(InitialPrompt(_INSTRUCTIONS, "", text), [turn], results)
    offered = f"a result and {output.plural(len(tools), 'tool')} of yours"
    began = time.monotonic()
    try:
        reply = await model.ask(transcript, [*{one.name: one for one in [*tools, *_TOOLS]}.values()])
    except ModelError as error:
        if error.cause != "bad_request":
            raise
        fix = "It may dislike a schema, or so many tools. Disable some in sayso.toml, MCP tools first."
        return Finding("FAIL", "model", f"It refused a request with {offered}: {error}. {fix}")
    cost = f"{reply.input_tokens:,} tokens, {time.monotonic() - began:.1f} s"
    return Finding("ok", "model", f"It took {offered} ({cost}).")
