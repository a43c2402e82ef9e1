"""A form in the terminal: its fields, asked for one by one."""

from datetime import date
from pathlib import Path
from typing import Any

from sayso.cli import output
from sayso.cli.terminal.chat import TerminalChat
from sayso.cli.terminal.keyboard import Keyboard
from sayso.demo import company
from sayso.testing.slack import forms
from sayso.testing.slack.blocks import Json

_KINDS = {
    "datepicker": "YYYY-MM-DD",
    "users_select": "a name",
    "file_input": "a file's path",
    "number_input": "a number",
}


async def fill_in(chat: TerminalChat, keyboard: Keyboard, user: str, view: Json) -> None:
    """Submit it, or close it. After a refusal, the fields are asked for again with what was typed."""
    blocks = forms.inputs(view)
    shown = {name: _first(chat, block["element"]) for name, block in blocks.items()}
    values: dict[str, Any] = {}
    output.show(f"{view['title']['text']}. Enter keeps what is in brackets, - empties, /cancel leaves.")
    while True:
        for name, block in blocks.items():
            while True:
                line = await keyboard.read(_prompt(block, shown[name]))
                if line is None or line == "/cancel":
                    return chat.close_form(user)
                try:
                    if line:
                        shown[name], values[name] = ("", None) if line == "-" else (line, _read(block, line))
                    break
                except ValueError as error:
                    output.show(f"  {error}")
        # With nothing to fill in, a stray number would otherwise be enough to ask for a change.
        if not blocks and await keyboard.read("  Press Enter to send it: ") != "":
            return chat.close_form(user)
        errors = await chat.submit(user, values)
        if not errors:
            return None
        for name, fault in errors.items():
            output.show(f"  {blocks[name]['label']['text']}: {fault}")


def _first(chat: TerminalChat, element: Json) -> str:
    value = forms.initial(element) or ""
    return chat.name(value) if value and element["type"] == "users_select" else str(value)


def _prompt(block: Json, held: str) -> str:
    element = block["element"]
    choices = " / ".join(option["text"]["text"] for option in element.get("options", []))
    about = ", ".join(
        filter(None, [choices or _KINDS.get(element["type"]), block.get("optional") and "optional"])
    )
    return f"  {block['label']['text']}{about and f' ({about})'}{held and f' [{held}]'}: "


def _read(block: Json, line: str) -> Any:
    """What the field's picker would give. The ValueError says what to type instead."""
    element = block["element"]
    match element["type"]:
        case "static_select":
            for option in element["options"]:
                if option["text"]["text"].casefold() == line.casefold():
                    return option["value"]
            raise ValueError("Type one of the choices.")
        case "datepicker":
            try:
                return date.fromisoformat(line).isoformat()
            except ValueError:
                raise ValueError("Type a date as YYYY-MM-DD.") from None
        case "users_select":
            return company.called(line).slack_id
        case "file_input":
            try:
                return Path(line).name, Path(line).read_bytes()
            except OSError as error:
                raise ValueError(f"Cannot read {line}: {error.strerror}.") from None
    return line
