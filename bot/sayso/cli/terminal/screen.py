"""Steps, messages and cards as lines. What others wrote stays text, and is never an escape sequence."""

import itertools
from collections.abc import Iterator
from textwrap import indent

import typer
from rich.cells import cell_len

from sayso.cli.output import aligned, show, visible
from sayso.demo.page.blockkit import draw
from sayso.demo.page.markup import Node, Reader
from sayso.testing.slack import Message, buttons
from sayso.testing.slack.blocks import Json, unescape

_COLOURS = {"model": "magenta", "tool": "cyan", "wait": "yellow", "good": "green", "bad": "red"}


def step(event: Json) -> None:
    """One event of the demo's side panel."""
    title = typer.style(visible(f"  · {event['title']}"), fg=_COLOURS.get(event["tone"]))
    typer.echo(title + typer.style(visible(f" ({event['aside']})") if event["aside"] else "", dim=True))
    for line in visible(event["detail"]).splitlines():
        typer.secho(f"      {line}", dim=True)


def message(author: str, said: Message, reader: Reader, first_button: int) -> None:
    lines = [*_lines(reader, said.blocks)] if said.blocks else [reader.plain(said.shown)]
    lines += [f"File: {file.name}" for file in said.files]
    lines += [f"/{number}  {label}" for number, label in enumerate(said.buttons, first_button)]
    _under(author, lines)


def listing(view: Json, reader: Reader, first_button: int) -> None:
    """A dialog of buttons, each numbered beside what it is for."""
    numbers, lines = itertools.count(first_button), []
    for block in view["blocks"]:
        text = " · ".join("".join(_lines(reader, [block])).splitlines())
        lines += [f"/{next(numbers)}  {text or label}" for label in buttons([block])] or [text]
    _under(view["title"]["text"], lines)


def card(blocks: list[Json], reader: Reader) -> None:
    typer.secho("╭─", fg="yellow")
    for line in _lines(reader, blocks):
        # A value's own lines are set in, so that they cannot pass for another argument.
        for number, piece in enumerate(visible(line).splitlines()):
            typer.echo(typer.style("│ ", fg="yellow") + "    " * bool(number) + piece)
    typer.secho("╰─", fg="yellow")


def _under(heading: str, lines: list[str]) -> None:
    typer.secho(visible(f"{heading}:"), bold=True)
    # Indented, so that no line can pass for a card or a question of ours.
    show(indent(visible("\n".join(filter(None, lines))), "    "))


def _lines(reader: Reader, blocks: list[Json]) -> Iterator[str]:
    def read(text: Json) -> str:
        return _flatten(reader.mrkdwn(text["text"])) if text["type"] == "mrkdwn" else str(text["text"])

    for block in blocks:
        match block:
            case {"type": "table", "rows": rows}:
                head, *body = aligned(
                    [visible(" ".join(cell["text"].split())) for cell in row] for row in rows
                )
                yield from (head, "─" * max(map(cell_len, (head, *body))), *body)
            case {"type": "markdown", "text": text}:
                yield reader.plain(unescape(text))
            case {"type": "context", "elements": elements}:
                yield " · ".join(map(read, elements))
            case {"type": "section", "fields": fields}:
                yield from (f"{read(a)}: {read(b)}" for a, b in zip(fields[::2], fields[1::2], strict=True))
            case {"type": "section", "text": text}:
                is_value = text["type"] == "plain_text"
                yield "    " * is_value + read(text)
            case {"type": "rich_text" | "header"}:
                yield _flatten(draw(reader, [block]))


def _flatten(nodes: list[Node]) -> str:
    return "".join(map(_text, nodes))


def _text(node: Node) -> str:
    if isinstance(node, str):
        return node
    text = _flatten(node["children"])
    return indent(text, "> ") if node["tag"] == "blockquote.text" else text
