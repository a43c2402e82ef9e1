"""`sayso manifest`."""

import json
from typing import Annotated

import typer

from sayso.cli import output
from sayso.config import load_settings
from sayso.domain.errors import SetupError
from sayso.packs import built_in
from sayso.slack.manifest import manifest

app = typer.Typer()

_PATH = "/slack/events"


@app.command("manifest")
def print_manifest(
    url: Annotated[
        str | None, typer.Option(help="Your public address, for HTTP instead of Socket Mode.")
    ] = None,
    name: Annotated[
        str, typer.Option(help="The app's name in Slack. Its bot user gets the ASCII part.")
    ] = "Sayso",
    agent_view: Annotated[
        bool,
        typer.Option("--agent-view", help="Offer Slack's agent view, which guests cannot use."),
    ] = False,
) -> None:
    """Print the manifest from which Slack creates the app."""
    if url and not url.startswith("https://"):
        raise SetupError("--url must start with https://, since Slack sends events nowhere else.")
    if not 0 < len(name) <= 35:
        raise SetupError("--name must be 1 to 35 characters long.")
    request_url = url and url.rstrip("/").removesuffix(_PATH) + _PATH
    follow_ups = built_in.load(load_settings())[1].agent.follow_ups
    output.write_utf8()
    typer.echo(
        json.dumps(
            manifest(name, request_url, follow_ups=follow_ups, agent_view=agent_view),
            indent=2,
            ensure_ascii=False,
        )
    )
