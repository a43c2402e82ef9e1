"""Matching a request against examples such as "is {service} up"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

from sayso.demo.matcher import slots
from sayso.toolkit.base import Tool

# Several free slots make a pattern backtrack, so a pasted essay is not tried at all.
_LONGEST = 600
_OPENING = re.compile(r"^(\W*(<@\w+>|@sayso\b|(hi|hey|please|can you|could you)\b|请问))*[\s,:，]*", re.I)
_CONTRACTION = re.compile(r"^(what|who|when|where|how)'s\b", re.I)
_AND = re.compile(r",? and (?:also )?|[;；，]\s*|(?<=[?？])\s*(?:and )?", re.I)
_ENDING = r"(?:,? please)?[\s?!.？！。]*"


@dataclass(frozen=True)
class Match:
    tool: Tool
    arguments: dict[str, Any]
    # How much of the request the example's own words explain.
    weight: int


def find_calls(request: str, tools: Sequence[Tool], today: date) -> list[Match]:
    """The calls that a request asks for: one, several that are joined by "and", or none."""
    if len(request) > _LONGEST:
        return []
    request = _CONTRACTION.sub(r"\1 is", _OPENING.sub("", request.replace("’", "'"))).strip()
    # What follows a colon is someone's own words, whatever they look like.
    joints = _AND.finditer(re.split("[:：]", request)[0])
    found: list[Match] = []
    for joint in reversed(list(joints)):
        last = _best(request[joint.end() :], tools, today)
        if last:
            found, request = [*_spread(last), *found], request[: joint.start()]
    first = _best(request, tools, today)
    return [*_spread(first), *found] if first else []


def _best(request: str, tools: Sequence[Tool], today: date) -> Match | None:
    return max(_matches(request, tools, today), key=lambda match: match.weight, default=None)


def _matches(request: str, tools: Sequence[Tool], today: date) -> Iterator[Match]:
    for tool in tools:
        properties = tool.schema.get("properties", {})
        for example in tool.examples:
            names, pattern = _compile(example)
            if (found := pattern.fullmatch(request)) is None:
                continue
            said = {
                name: words for name, words in zip(names, found.groups(), strict=True) if name in properties
            }
            try:
                arguments = {name: slots.read(words, properties[name], today) for name, words in said.items()}
            except ValueError:
                continue
            yield Match(tool, arguments, len(re.sub(r"\{\w+\}", "", example)))


def _spread(match: Match) -> list[Match]:
    """A read about "Paris and Tokyo" is two reads. A change is never multiplied on a guess."""
    if match.tool.risk == "read" and len(match.arguments) == 1:
        [(name, value)] = match.arguments.items()
        if isinstance(value, str) and (values := slots.split_list(value)):
            return [Match(match.tool, {name: each}, match.weight) for each in values]
    return [match]


@cache
def _compile(example: str) -> tuple[list[str], re.Pattern[str]]:
    parts = re.split(r"\{(\w+)\}", _CONTRACTION.sub(r"\1 is", example).rstrip("?!.？！。"))
    # What follows a colon is quoted whole, closing punctuation included.
    is_quote = re.search(r"[:：] ?\{\w+\}$", example)
    pattern = r"(\S.*?)".join(map(_literal, parts[::2])) + ("" if is_quote else _ENDING)
    return parts[1::2], re.compile(pattern, re.IGNORECASE | re.DOTALL)


def _literal(words: str) -> str:
    spaced = r"\s+".join(map(re.escape, words.split(" ")))
    return re.sub(r"\bthe\\s\+", lambda _: r"(?:the\s+)?", spaced)
