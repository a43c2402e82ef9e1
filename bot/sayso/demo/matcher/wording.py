"""Laying out a tool's result as Markdown, whatever its shape."""

import json
import re
from typing import Any


def word(result: str) -> str:
    # The gate puts the outcome before the tool's own words, which say it better.
    result = result.removeprefix("Error: ")
    # These last words are an instruction to a model.
    result = result.removesuffix(", and the asker has been sent the reply. Say just that.")
    try:
        value = json.loads(result)
    except ValueError:
        # Without a blank line, Markdown takes the line after a list for part of its last item.
        return re.sub(r"(?m)^(- .*\n)(?!- )", r"\1\n", result)
    return _block(value)


def _block(value: Any) -> str:
    if isinstance(value, dict):
        return _record(value)
    return _table(value) if _is_table(value) else _inline(value)


def _record(record: dict[str, Any]) -> str:
    filled = {key: value for key, value in record.items() if value not in (None, "")}
    lines = [f"**{_label(key)}:** {_inline(value)}" for key, value in filled.items() if not _is_table(value)]
    tables = [f"**{_label(key)}**\n\n{_table(value)}" for key, value in filled.items() if _is_table(value)]
    return "\n\n".join(filter(None, ["  \n".join(lines), *tables])) or "Nothing."


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _table(rows: list[dict[str, Any]]) -> str:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [
        [_inline(row.get(key, "")).replace("|", "\\|").replace("\n", " ") for key in keys] for row in rows
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in [map(_label, keys), ["---"] * len(keys), *cells])


def _inline(value: Any) -> str:
    match value:
        case dict():
            return ", ".join(f"{key.replace('_', ' ')} {_inline(each)}" for key, each in value.items())
        case list():
            return "; ".join(map(_inline, value)) or "none"
        case bool():
            return "yes" if value else "no"
        case _:
            return "" if value is None else str(value)


def _label(key: str) -> str:
    return key[:1].upper() + key[1:].replace("_", " ")
