"""What Block Kit means to its reader: the text, the buttons, and who is notified."""

import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_TOKEN = re.compile(r"<(?:@([UW]\w+)|!(channel|here|everyone)|!subteam\^(\w+))(?:\|[^>]*)?>")
_SIGNS = {"user": "@", "channel": "#"}
_BARE = re.compile(r"(?<![\w@])@(channel|here|everyone)\b")


def shown(blocks: list[Json]) -> str:
    """All the text but button labels. Markup and tokens such as `<@U1>` stay as they were written."""
    return "\n".join(
        unescape(text["text"]) if text["type"] == "mrkdwn" else text["text"] for text in _texts(blocks)
    )


def buttons(blocks: list[Json]) -> list[str]:
    return [button["text"]["text"] for _, button in find_buttons(blocks)]


def find_buttons(blocks: list[Json]) -> Iterator[tuple[str, Json]]:
    """Each button, with the id of its block."""
    for position, block in enumerate(blocks):
        for element in elements(block):
            if element.get("type") == "button":
                yield block_id(block, position), element


def block_id(block: Json, position: int) -> str:
    """Slack makes up an id for a block that has none."""
    return str(block.get("block_id", f"auto{position}"))


def elements(block: Json) -> list[Json]:
    return [*block.get("elements", []), *(block[key] for key in ("accessory", "element") if key in block)]


def pings(text: str, blocks: list[Json]) -> set[str]:
    """Slack does not document whether markdown blocks notify, so they are taken to."""
    found: set[str] = set()
    for part in [{"type": "mrkdwn", "text": text, "verbatim": True}, *_texts(blocks)]:
        if part["type"].startswith("rich_text"):
            found.update(each["user_id"] for each in part["elements"] if each["type"] == "user")
        elif part["type"] != "plain_text":
            found.update("".join(groups) for groups in _TOKEN.findall(part["text"]))
            if not part.get("verbatim"):
                found.update(_BARE.findall(part["text"]))
    return found


def written(element: Json) -> str:
    """An element of rich text, with a mention as its token."""
    kind = element["type"]
    if kind == "link":
        return str(element["url"])
    return str(element["text"]) if kind == "text" else f"<{_SIGNS[kind]}{element[f'{kind}_id']}>"


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _texts(blocks: list[Json]) -> Iterator[Json]:
    for block in blocks:
        if block["type"] == "markdown":
            yield block
        elif block["type"] == "rich_text":
            for line in block["elements"]:
                yield {**line, "text": "".join(map(written, line["elements"]))}
        elif block["type"] == "table":
            yield from (
                {"type": "plain_text", "text": " | ".join(c["text"] for c in row)} for row in block["rows"]
            )
        elif block["type"] == "context":
            yield from block["elements"]
        else:
            yield from (block[key] for key in ("text", "label", "hint") if key in block)
            yield from block.get("fields", [])
