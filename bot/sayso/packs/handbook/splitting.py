"""From a page's sections to passages that can be read alone."""

from collections.abc import Iterator

from sayso.packs.handbook.pages import Section

_LONGEST = 1500
_LONGEST_LEAD = 300
_LONGEST_HEADING = 150
_BREAKS = (("\n",), (". ", "? ", "! ", "。", "？", "！"), (" ", "，", "；"))


def shorten(text: str, most: int = _LONGEST_HEADING) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def split(section: Section) -> Iterator[str]:
    text = ""
    for block in section.blocks:
        lead = shorten(block.lead, _LONGEST_LEAD)
        for part in _cut(block.text, _LONGEST - len(lead) - 1):
            if text and len(text) + len(part) >= _LONGEST:
                # A lead-in or a header row moves on with what it introduces.
                if rest := text.removesuffix(lead).rstrip():
                    yield rest
                text = lead
            text = f"{text}\n{part}" if text else part
    if text:
        yield text


def _cut(text: str, room: int) -> Iterator[str]:
    # The indent of a list's item says what it stands under.
    indent, text = text[: len(text) - len(text.lstrip(" "))], text.lstrip(" ")
    start, room = 0, room - len(indent)
    while len(text) - start > room:
        end = start + room
        for marks in _BREAKS:
            if (found := max(text.rfind(mark, start + room // 2, end) for mark in marks)) >= 0:
                end = found + 1
                break
        yield indent + text[start:end].strip()
        start = end
    yield indent + text[start:].strip()
