"""Matching a request against examples such as "is {service} up"."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import dropwhile
from typing import Any

from sayso.demo.matcher import phrases, slots, vocabulary
from sayso.toolkit.base import Tool

# Several free slots make a pattern backtrack, so a pasted essay is not tried at all.
_LONGEST = 600
_OPENING = re.compile(
    r"^(\W*(<@\w+>|@sayso\b|(hi|hey|hello|please|pls|can you|could you|would you)\b|请问))*[\s,:，]*", re.I
)
_ASKING = re.compile(
    r"^(?:show me|show|tell me(?! about)|do you know|check) (?=my |the |all |who|wh[ae]|how)", re.I
)
_CONTRACTION = re.compile(r"^(what|who|when|where|how)'?s\b", re.I)
_AND = re.compile(r",? and (?:also )?|[;；，]\s*|(?<=[?？])\s*(?:and )?", re.I)
_ENDING = r"(?:,? (?:please|thanks|thank you))?[\s?!.？！。]*"
_STATEMENT = re.compile(r"\{|I am |我")
# A condition or a second thought, which a slot would swallow as part of its value.
_HEDGE = re.compile(r"\b(?:if|unless|not|never|but|or|maybe|except|when|after|then)\b|n't\b|如果|不要", re.I)
_FREE_TEXT = ("text", "question", "reason", "summary")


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
    request = re.sub(r"^I'm\b", "I am", request, flags=re.IGNORECASE)
    # What follows a colon is someone's own words, whatever they look like.
    joints = _AND.finditer(re.split("[:：]", request)[0])
    found: list[Match] = []
    for joint in reversed(list(joints)):
        last = _best(request[joint.end() :], tools, today)
        if last:
            found, request = [*_spread(last), *found], request[: joint.start()]
    first = _best(request, tools, today)
    if first is None:
        reads = [tool for tool in tools if tool.risk == "read"]
        first = _best(_ASKING.sub("", request), reads, today)
    found = [*_spread(first), *found] if first else []
    # "Ask HR if I can work Monday and take Friday off" may be one question, or a question and a booking.
    after_free_text = list(dropwhile(lambda match: match.arguments.keys().isdisjoint(_FREE_TEXT), found))[1:]
    return [] if any(match.tool.risk != "read" for match in after_free_text) else found


def _best(request: str, tools: Sequence[Tool], today: date) -> Match | None:
    found = sorted(_matches(request, tools, today), key=lambda match: -match.weight)
    rivals = {match.tool for match in found if match.weight == found[0].weight}
    if len(rivals) > 1 and any(tool.risk != "read" for tool in rivals):
        return None
    return found[0] if found else None


def _matches(request: str, tools: Sequence[Tool], today: date) -> Iterator[Match]:
    for tool in tools:
        for phrase in phrases.of(tool):
            with suppress(ValueError):
                arguments = _arguments(request, tool, phrase, today)
                yield Match(tool, arguments, len(re.sub(r"\{\w+\}", "", phrase)))


def _arguments(request: str, tool: Tool, phrase: str, today: date) -> dict[str, Any]:
    """Raises `ValueError` unless the request is this phrase, with a fitting value in each slot."""
    names, pattern = _compile(phrase, phrases.is_built_in(tool))
    if (found := pattern.fullmatch(request)) is None:
        raise ValueError(request)
    is_change, properties, arguments = tool.risk != "read", tool.schema.get("properties", {}), {}
    # "Maya is leaving on Friday?" asks, though the same words with a full stop would tell.
    if is_change and _STATEMENT.match(phrase) and re.search(r"[?？][\s!.！。]*$", request):
        raise ValueError(request)
    for name, words in zip(names, found.groups(), strict=True):
        is_quoted = name in _FREE_TEXT or re.search(rf"[:：] ?\{{{name}\}}$", phrase)
        if is_change and not is_quoted and _HEDGE.search(words):
            raise ValueError(words)
        if is_quoted:
            # The prompt spells a mention as "Maya Okafor (<@UMAYA>)", which would name her twice.
            words = re.sub(r" \(<@\w+>\)|<(#)\w+\|([^<>]+)>", r"\1\2", words)
        if phrases.is_built_in(tool):
            words = vocabulary.read(name, words, is_change=is_change)
        if name in properties:
            arguments[name] = slots.read(words, properties[name], today)
    return arguments


def _spread(match: Match) -> list[Match]:
    """A read about "Paris and Tokyo" is two reads. A change is multiplied only over projects that exist."""
    is_simple_read = match.tool.risk == "read" and len(match.arguments) == 1
    for name, value in match.arguments.items():
        is_list = (
            name != "query" if is_simple_read else name == "project_name" and phrases.is_built_in(match.tool)
        )
        if is_list and isinstance(value, str) and (values := slots.split_list(value)):
            return [Match(match.tool, match.arguments | {name: each}, match.weight) for each in values]
    return [match]


@cache
def _compile(example: str, is_built_in: bool) -> tuple[list[str], re.Pattern[str]]:
    parts = re.split(r"\{(\w+)\}", _CONTRACTION.sub(r"\1 is", example).rstrip("?!.？！。"))
    # What follows a colon is quoted whole, closing punctuation included.
    is_quote = re.search(r"[:：] ?\{\w+\}$", example)
    pattern = _literal(parts[0])
    for name, after in zip(parts[1::2], parts[2::2], strict=True):
        # With no word between two slots, only the known statuses say where the first one ends.
        is_bare_status = is_built_in and name == "status" and "} {status}" in example
        pattern += f"({'|'.join(vocabulary.STATUSES)})" if is_bare_status else r"(\S.*?)"
        pattern += _literal(after)
    pattern += "" if is_quote else _ENDING
    return parts[1::2], re.compile(pattern, re.IGNORECASE | re.DOTALL)


def _literal(words: str) -> str:
    spaced = r"\s+".join(map(re.escape, words.split(" ")))
    return re.sub(r"\bthe\\s\+", lambda _: r"(?:the\s+)?", spaced)
