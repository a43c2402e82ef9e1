"""Printing. Text from a model, a tool or a file stays text: never markup, never an escape sequence."""

import re

import typer

from sayso.demo.page.markup import Node, Reader
from sayso.testing.slack.blocks import Json

# Control characters but for newline and tab, and the marks that reorder text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"model": "magenta", "tool": "cyan", "wait": "yellow", "good": "green", "bad": "red"}


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str) -> None:
    typer.echo(harmless(text))


def step(event: Json) -> None:
    """One event of the demo's side panel."""
    title = typer.style(harmless(f"  · {event['title']}"), fg=_COLOURS.get(event["tone"]))
    typer.echo(title + typer.style(harmless(f" ({event['aside']})") if event["aside"] else "", dim=True))
    for line in harmless(event["detail"]).splitlines():
        typer.secho(f"      {line}", dim=True)


def message(author: str, text: str) -> None:
    # Indented, so that no line can pass for a card or a question of ours.
    typer.secho(harmless(f"{author}:"), bold=True)
    for line in harmless(text).splitlines():
        typer.echo(f"    {line}".rstrip())


def card(blocks: list[Json], reader: Reader) -> None:
    def read(text: Json) -> str:
        return _flatten(reader.mrkdwn(text["text"])) if text["type"] == "mrkdwn" else str(text["text"])

    lines = []
    for block in blocks:
        if fields := block.get("fields"):
            lines += [f"{read(a)}: {read(b)}" for a, b in zip(fields[::2], fields[1::2], strict=True)]
        elif block["type"] == "context":
            lines += map(read, block["elements"])
        elif block["type"] == "section":
            is_value = block["text"]["type"] == "plain_text"
            lines.append("    " * is_value + read(block["text"]))
    typer.secho("╭─", fg="yellow")
    for line in lines:
        # A value's own lines are set in, so that they cannot pass for another argument.
        for number, piece in enumerate(harmless(line).splitlines()):
            typer.echo(typer.style("│ ", fg="yellow") + "    " * bool(number) + piece)
    typer.secho("╰─", fg="yellow")


def _flatten(nodes: list[Node]) -> str:
    return "".join(node if isinstance(node, str) else _flatten(node["children"]) for node in nodes)
