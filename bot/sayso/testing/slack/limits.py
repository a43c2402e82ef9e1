"""Block Kit's limits. Where Slack documents none, the strictest reported figure holds.

It knows the blocks and elements that Sayso sends, and refuses any other until its limits are added here.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from sayso.testing.slack.blocks import Json, elements
from sayso.testing.slack.workspace import Refusal

_MESSAGE_CHARACTERS = 13_200
_MARKDOWN_CHARACTERS = 12_000
_TABLE_CHARACTERS = 10_000
_VIEW_BYTES = 250_000


class _Fault(Exception):
    pass


def check_message(text: str, blocks: Any) -> None:
    if not blocks:
        if not text:
            raise Refusal("no_text")
        return
    try:
        _check_blocks(blocks, 50)
    except _Fault as fault:
        raise Refusal("invalid_blocks", str(fault)) from None
    if sum(block["type"] == "table" for block in blocks) > 1:
        raise Refusal("only_one_table_allowed")
    if sum(len(block["text"]) for block in blocks if block["type"] == "markdown") > _MARKDOWN_CHARACTERS:
        raise Refusal("msg_blocks_too_long", f"markdown over {_MARKDOWN_CHARACTERS} characters")
    if len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))) > _MESSAGE_CHARACTERS:
        raise Refusal("msg_blocks_too_long", f"blocks over {_MESSAGE_CHARACTERS} characters, as JSON")


def check_view(view: Any, kind: str) -> None:
    try:
        _need(isinstance(view, dict) and view.get("type") == kind, f"the view must be of type {kind}")
        _check_blocks(view.get("blocks"), 100)
        kinds = {block["type"] for block in view["blocks"]}
        _need(kinds.isdisjoint(["markdown", "table"]), "markdown and tables are for messages only")
        _string(view.get("private_metadata", ""), "private_metadata", 3000, least=0)
        _string(view.get("callback_id", ""), "callback_id", 255, least=0)
        if kind == "modal":
            _need("submit" in view or "input" not in kinds, "a modal with inputs needs submit")
            for key in {"title"} | (view.keys() & {"submit", "close"}):
                _text(view.get(key), key, 24, plain=True)
    except _Fault as fault:
        raise Refusal("invalid_arguments", str(fault)) from None
    if len(json.dumps(view, ensure_ascii=False).encode()) > _VIEW_BYTES:
        raise Refusal("view_too_large")


def _check_blocks(blocks: Any, most: int) -> None:
    for position, block in enumerate(_objects(blocks, "blocks", most, least=0)):
        try:
            _need(block.get("type") in _BLOCKS, f"unsupported type {block.get('type')!r}")
            _BLOCKS[block["type"]](block)
            _unique(elements(block), "action_id")
        except _Fault as fault:
            raise _Fault(f"blocks/{position}: {fault}") from None
    _unique(blocks, "block_id")


def _section(block: Json) -> None:
    _need("text" in block or "fields" in block, "a section needs text or fields")
    if "text" in block:
        _text(block["text"], "text", 3000)
    if "fields" in block:
        for field in _objects(block["fields"], "fields", 10):
            _text(field, "a field", 2000)
    if "accessory" in block:
        _element(block["accessory"])


def _context(block: Json) -> None:
    for element in _objects(block.get("elements"), "elements", 10):
        _text(element, "an element", 3000)


def _rich_text(block: Json) -> None:
    for line in _objects(block.get("elements"), "elements", _MESSAGE_CHARACTERS):
        _need(
            line.get("type") in ("rich_text_section", "rich_text_quote"),
            f"unsupported element {line.get('type')!r}",
        )
        for element in _objects(line.get("elements"), "elements", _MESSAGE_CHARACTERS):
            kind = element.get("type")
            _need(kind in ("text", "user", "channel", "link"), f"unsupported element {kind!r}")
            key = {"text": "text", "link": "url"}.get(kind or "", f"{kind}_id")
            _string(element.get(key), key, _MESSAGE_CHARACTERS)


def _table(block: Json) -> None:
    _need(isinstance(block.get("rows"), list) and 0 < len(block["rows"]) <= 100, "a table has 1 to 100 rows")
    cells = [cell for row in block["rows"] for cell in _objects(row, "a row", 20)]
    for cell in cells:
        _need(cell.get("type") == "raw_text", f"unsupported cell {cell.get('type')!r}")
        _string(cell.get("text"), "a cell", _TABLE_CHARACTERS)
    _need(sum(len(cell["text"]) for cell in cells) <= _TABLE_CHARACTERS, "the table is too large")


def _actions(block: Json) -> None:
    for element in _objects(block.get("elements"), "elements", 25):
        _element(element)


def _input(block: Json) -> None:
    _text(block.get("label"), "label", 2000, plain=True)
    if "hint" in block:
        _text(block["hint"], "hint", 2000, plain=True)
    _element(block.get("element"))


_BLOCKS: dict[str, Callable[[Json], None]] = {
    "section": _section,
    "context": _context,
    "rich_text": _rich_text,
    "table": _table,
    "actions": _actions,
    "input": _input,
    "header": lambda block: _text(block.get("text"), "text", 150, plain=True),
    "markdown": lambda block: _string(block.get("text"), "text", _MARKDOWN_CHARACTERS),
    "divider": lambda block: None,
}


def _element(element: Any) -> None:
    _need(isinstance(element, dict), "an element must be an object")
    match kind := element.get("type"):
        case "button":
            _text(element.get("text"), "a button's text", 75, plain=True)
            _need(element.get("style", "primary") in ("primary", "danger"), "style must be primary or danger")
        case "static_select":
            _options(element)
        case "number_input":
            _need("is_decimal_allowed" in element, "a number input needs is_decimal_allowed")
        case "file_input":
            _need(1 <= element.get("max_files", 10) <= 10, "max_files takes 1 to 10")
        case _:
            _need(kind in ("plain_text_input", "datepicker", "users_select"), f"unsupported element {kind!r}")
    for key, shape in (("initial_user", r"[UW]\w+"), ("initial_date", r"\d{4}-\d\d-\d\d")):
        _need(key not in element or bool(re.fullmatch(shape, str(element[key]))), f"{key} is malformed")
    for key, least, most in (("value", 1, 2000), ("url", 1, 3000), ("initial_value", 0, 3000)):
        if key in element:
            _string(element[key], key, most, least=least)
    _need(element.keys().isdisjoint(["confirm", "placeholder"]), "confirm and placeholder are unsupported")


def _options(element: Json) -> None:
    options = _objects(element.get("options"), "options", 100)
    for option in options:
        _text(option.get("text"), "an option's text", 75)
        _string(option.get("value"), "an option's value", 150)
    _unique(options, "value")
    _need(element.get("initial_option", options[0]) in options, "the initial option must be one of them")


def _text(text: Any, name: str, most: int, *, plain: bool = False) -> None:
    kinds = ("plain_text",) if plain else ("plain_text", "mrkdwn")
    _need(isinstance(text, dict) and text.get("type") in kinds, f"{name} must be {' or '.join(kinds)}")
    misplaced = "verbatim" if text["type"] == "plain_text" else "emoji"
    _need(misplaced not in text, f"{text['type']} takes no {misplaced}")
    _string(text.get("text"), name, most)


def _string(value: Any, name: str, most: int, *, least: int = 1) -> None:
    _need(
        isinstance(value, str) and least <= len(value) <= most, f"{name} takes {least} to {most} characters"
    )


def _objects(items: Any, name: str, most: int, *, least: int = 1) -> list[Json]:
    _need(isinstance(items, list) and least <= len(items) <= most, f"{name} takes {least} to {most} items")
    _need(all(isinstance(item, dict) for item in items), f"{name} must hold objects")
    return list(items)


def _unique(items: list[Json], key: str) -> None:
    ids = [item[key] for item in items if key in item]
    for each in ids:
        _string(each, key, 255)
    _need(len(ids) == len(set(ids)), f"duplicate {key}")


def _need(holds: bool, otherwise: str) -> None:
    if not holds:
        raise _Fault(otherwise)
