"""Filling in a dialog, with the checks that Slack's client makes before it submits."""

import re
from collections.abc import Mapping
from typing import Any

from sayso.testing.slack.blocks import Json, block_id

# For each element, where it keeps its first value and where a submission reports it.
_KEYS = {
    "static_select": ("initial_option", "selected_option"),
    "radio_buttons": ("initial_option", "selected_option"),
    "multi_static_select": ("initial_options", "selected_options"),
    "checkboxes": ("initial_options", "selected_options"),
    "datepicker": ("initial_date", "selected_date"),
    "timepicker": ("initial_time", "selected_time"),
    "users_select": ("initial_user", "selected_user"),
}
_TYPED = ("initial_value", "value")


def fill(view: Json, given: Mapping[str, Any]) -> tuple[Json, dict[str, str]]:
    """A submission's `state.values`, and the client's own complaints by block id."""
    inputs = {
        block_id(block, at): block for at, block in enumerate(view["blocks"]) if block["type"] == "input"
    }
    if unknown := given.keys() - inputs.keys():
        raise LookupError(f"The dialog has no input {sorted(unknown)}, only {list(inputs)}.")
    values, errors = {}, {}
    for id, block in inputs.items():
        element = block["element"]
        initial, key = _KEYS.get(element["type"], _TYPED)
        value = _entered(element, key, given[id]) if id in given else element.get(initial)
        value = value or ([] if key == "selected_options" else None)
        values[id] = {element.get("action_id", id): {"type": element["type"], key: value}}
        if complaint := _complaint(block, value):
            errors[id] = complaint
    return values, errors


def _entered(element: Json, key: str, value: Any) -> Any:
    if value is None or value == "":
        return None
    options = {option["value"]: option for option in element.get("options", [])}
    if key == "selected_options":
        return [options[each] for each in value]
    return options[value] if key == "selected_option" else str(value)


def _complaint(block: Json, value: Any) -> str | None:
    element = block["element"]
    if not value:
        return None if block.get("optional") else "Please complete this required field."
    if element["type"] == "number_input":
        decimal = element["is_decimal_allowed"]
        if not re.fullmatch(r"-?[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?" if decimal else r"-?[0-9]+", value):
            return "Enter a number." if decimal else "Enter a whole number."
        if (
            not float(element.get("min_value", "-inf"))
            <= float(value)
            <= float(element.get("max_value", "inf"))
        ):
            return "This number is out of range."
    if element["type"] == "plain_text_input" and len(value) > (most := element.get("max_length", 3000)):
        return f"Enter at most {most} characters."
    return None
