"""Filling in a dialog, with the checks that Slack's client makes before it submits."""

import re
from collections.abc import Mapping
from typing import Any

from sayso.testing.slack.blocks import Json, block_id
from sayso.testing.slack.workspace import Workspace

# For each element, where it keeps its first value and where a submission reports it.
_KEYS = {
    "static_select": ("initial_option", "selected_option"),
    "datepicker": ("initial_date", "selected_date"),
    "users_select": ("initial_user", "selected_user"),
    "file_input": ("", "files"),
}
_TYPED = ("initial_value", "value")


def inputs(view: Json) -> dict[str, Json]:
    return {block_id(block, at): block for at, block in enumerate(view["blocks"]) if block["type"] == "input"}


def initial(element: Json) -> Any:
    """What it holds at first. A choice is given as its label, and a person as their id."""
    value = element.get(_KEYS.get(element["type"], _TYPED)[0])
    return value["text"]["text"] if isinstance(value, dict) else value


def fill(space: Workspace, user: str, given: Mapping[str, Any]) -> tuple[Json, dict[str, str]]:
    """The `state.values` of this person's dialog, and the client's own complaints by block id."""
    blocks = inputs(space.dialogs[user])
    if unknown := given.keys() - blocks.keys():
        raise LookupError(f"The dialog has no input {sorted(unknown)}, only {list(blocks)}.")
    values, errors = {}, {}
    for id, block in blocks.items():
        element = block["element"]
        first, key = _KEYS.get(element["type"], _TYPED)
        value: Any
        if key == "files" and given.get(id):
            file = space.add_file(user, *given[id])
            file.submitted = True
            value = [space.describe_file(file)]
        else:
            value = _entered(element, key, given[id]) if id in given else element.get(first)
        if key == "selected_user" and value and value not in space.users:
            raise LookupError(f"A people picker takes the id of someone in the workspace, not {value!r}.")
        value = value or ([] if key == "files" else None)
        values[id] = {element.get("action_id", id): {"type": element["type"], key: value}}
        if complaint := _complaint(block, value):
            errors[id] = complaint
    return values, errors


def _entered(element: Json, key: str, value: Any) -> Any:
    if value is None or value == "":
        return None
    options = {option["text"]["text"]: option for option in element.get("options", [])}
    options |= {option["value"]: option for option in element.get("options", [])}
    return options[value] if key == "selected_option" else str(value)


def _complaint(block: Json, value: Any) -> str | None:
    element = block["element"]
    if not value:
        return None if block.get("optional") else "Please complete this required field."
    if element["type"] == "number_input":
        decimal = element["is_decimal_allowed"]
        if not re.fullmatch(r"-?[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?" if decimal else r"-?[0-9]+", value):
            return "Enter a number." if decimal else "Enter a whole number."
    if element["type"] == "plain_text_input" and len(value) > (most := element.get("max_length", 3000)):
        return f"Enter at most {most} characters."
    return None
