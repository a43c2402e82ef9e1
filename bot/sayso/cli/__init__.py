"""The `sayso` command. Each module here holds an `app` with one group of commands."""

import gc
import io
import sys
from importlib import import_module

import typer

from sayso.domain.errors import SetupError

_MODULES = {
    "init": "init",
    "demo": "demo",
    "chat": "demo",
    "run": "run",
    "request": "request",
    "doctor": "doctor",
    "manifest": "manifest",
    "tools": "tools",
    "import": "imports",
    "sync": "imports",
    "export": "database",
    "trace": "trace",
    "audit": "audit",
    "eval": "evaluate",
    "migrate": "database",
    "backup": "database",
}


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What a terminal's encoding lacks is escaped, and is no error.
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="A Slack agent whose risky actions wait for a person's say-so.")(lambda: None)
    # Only the command at hand is loaded: the bot should not carry the importer, nor `export` the bot.
    wanted = [_MODULES[arguments[0]]] if arguments and arguments[0] in _MODULES else _MODULES.values()
    # Loading makes many objects and no garbage, and collecting meanwhile is a tenth of the start.
    gc.disable()
    for module in dict.fromkeys(wanted):
        app.add_typer(import_module(f"sayso.cli.{module}").app)
    gc.enable()
    try:
        app(arguments, prog_name="sayso")
    except SetupError as error:
        typer.echo(str(error), err=True)
        sys.exit(1)
